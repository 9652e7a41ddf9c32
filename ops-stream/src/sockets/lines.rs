//! Rows from bytes that come a few at a time: one for each line, as soon as the line is whole.

use std::io::{ErrorKind, Read};

use freshet_plan::format::ReadFormat;
use freshet_plan::source::Receiver;
use freshet_plan::stream::Stop;
use freshet_plan::{BatchBuilder, Fault, Row, RunError, Value, json};

use super::failure;

/// What is asked for at once: it should stay in cache.
const READ_BYTES: usize = 64 << 10;
const BOM: &[u8] = "\u{feff}".as_bytes();

/// A format in which each line is a record.
#[derive(Clone)]
pub struct Lines {
    pub format: ReadFormat,
    max_record: usize,
}

impl Lines {
    pub fn new(format: ReadFormat, max_record: usize) -> Option<Lines> {
        let is_by_line =
            matches!(format, ReadFormat::Delimited { .. } | ReadFormat::Lines | ReadFormat::JsonLines);
        is_by_line.then_some(Lines { format, max_record })
    }

    pub fn width(&self) -> usize {
        match &self.format {
            ReadFormat::Delimited { width: Some(width), .. } => *width,
            _ => 1,
        }
    }

    /// Unless `is_strict`, a malformed line is skipped with a warning.
    pub fn reader(&self, name: String, is_strict: bool) -> Reader<'_> {
        Reader { lines: self, name, is_strict, count: 0, builder: BatchBuilder::new(self.width()) }
    }
}

pub struct Reader<'a> {
    lines: &'a Lines,
    name: String,
    is_strict: bool,
    /// The lines that were begun.
    count: u64,
    builder: BatchBuilder,
}

impl Reader<'_> {
    /// Lines end as in files: with LF, CRLF or CR.
    pub fn read(
        mut self,
        mut input: impl Read,
        receiver: &mut dyn Receiver,
        stop: &Stop,
    ) -> Result<(), RunError> {
        let (mut buffer, mut held, mut is_after_return) = (Vec::new(), 0, false);
        loop {
            buffer.resize(held + READ_BYTES, 0);
            let outcome = input.read(&mut buffer[held..]);
            let end = match outcome {
                _ if stop.is_triggered() => return Ok(()),
                Ok(0) if held == 0 => return Ok(()),
                Ok(0) => return self.line(&buffer[..held], receiver).and_then(|()| self.flush(receiver)),
                Ok(count) => held + count,
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) => return Err(failure("read on from", &self.name, &error)),
            };
            let mut start = 0;
            for at in memchr::memchr2_iter(b'\n', b'\r', &buffer[held..end]).map(|at| held + at) {
                if !(is_after_return && at == start && buffer[at] == b'\n') {
                    self.line(&buffer[start..at], receiver)?;
                }
                (start, is_after_return) = (at + 1, buffer[at] == b'\r');
            }
            self.flush(receiver)?;
            if start > 0 {
                buffer.copy_within(start..end, 0);
            }
            held = end - start;
            if held > self.lines.max_record {
                return self.line(&buffer[..held], receiver);
            }
        }
    }

    /// Takes one record, without its line end.
    #[inline]
    pub fn line(&mut self, mut line: &[u8], receiver: &mut dyn Receiver) -> Result<(), RunError> {
        self.count += 1;
        if self.count == 1 {
            line = line.strip_prefix(BOM).unwrap_or(line);
        }
        if line.len() > self.lines.max_record {
            let cause = format!("a record is longer than the limit of {} bytes", self.lines.max_record);
            return self.refuse(&cause, receiver);
        }
        if let ReadFormat::Delimited { delimiter, width } = self.lines.format {
            let field =
                |bytes: &[u8]| if bytes.is_empty() { Value::Null } else { Value::Bytes(Row::new(bytes)) };
            let mut fields = line.split(|byte| *byte == delimiter).map(field);
            match width {
                Some(width) => {
                    (0..width).for_each(|at| self.builder.set(at, fields.next().unwrap_or_default()))
                }
                None => self.builder.set(0, Value::tuple(fields)),
            }
            self.builder.end_row(1);
        } else if let Err(cause) = self.parse(line) {
            if self.is_strict {
                return self.refuse(&cause, receiver);
            }
            let example = Value::from(&*String::from_utf8_lossy(line));
            receiver.warn(Fault::new("a malformed line was skipped").with_example(&example));
        }
        if self.builder.is_full() { self.flush(receiver) } else { Ok(()) }
    }

    /// An error says what is wrong with the line.
    fn parse(&mut self, line: &[u8]) -> Result<(), String> {
        let text = str::from_utf8(line).map_err(|_| "the text is not UTF-8")?;
        let value = match self.lines.format {
            ReadFormat::JsonLines if text.trim_ascii().is_empty() => return Ok(()),
            ReadFormat::JsonLines => {
                json::parse(text).map_err(|error| format!("invalid JSON: {}", error.cause))?
            }
            _ => text.into(),
        };
        self.builder.push([value], 1);
        Ok(())
    }

    /// Fails, once the rows before this line are handed on.
    #[cold]
    fn refuse(&mut self, cause: &str, receiver: &mut dyn Receiver) -> Result<(), RunError> {
        self.flush(receiver)?;
        Err(RunError::new(format!("{}, line {}: {cause}", self.name, self.count)))
    }

    pub fn flush(&mut self, receiver: &mut dyn Receiver) -> Result<(), RunError> {
        if self.builder.is_empty() { Ok(()) } else { receiver.rows(self.builder.take()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives so many bytes at a time.
    struct Trickle<'a>(&'a [u8], usize);

    impl Read for Trickle<'_> {
        fn read(&mut self, room: &mut [u8]) -> std::io::Result<usize> {
            self.0.read(&mut room[..self.1])
        }
    }

    #[derive(Default)]
    struct Texts(Vec<String>);

    impl Receiver for Texts {
        fn rows(&mut self, batch: freshet_plan::Batch) -> Result<(), RunError> {
            self.0.extend((0..batch.len()).map(|row| batch.columns[0].get(row).as_str().unwrap().to_owned()));
            Ok(())
        }

        fn warn(&mut self, fault: Fault) {
            self.0.push(fault.cause().to_owned());
        }
    }

    fn read(input: impl Read) -> (Vec<String>, Result<(), RunError>) {
        let (lines, mut texts) = (Lines::new(ReadFormat::Lines, 10).unwrap(), Texts::default());
        let outcome = lines.reader("test".to_owned(), false).read(input, &mut texts, &Stop::default());
        (texts.0, outcome)
    }

    #[test]
    fn lines_do_not_depend_on_how_the_bytes_come() {
        for step in 1..12 {
            let (texts, outcome) = read(Trickle("\u{feff}a\r\n\r\nbé\rc\n\n\rlast".as_bytes(), step));
            assert_eq!(texts, ["a", "", "bé", "c", "", "", "last"]);
            assert!(outcome.is_ok());
        }
    }

    #[test]
    fn an_endless_line_is_refused_after_the_lines_before_it() {
        let (texts, outcome) = read(b"a\n".chain(std::io::repeat(b'x')));
        assert_eq!(texts, ["a"]);
        assert_eq!(
            outcome.unwrap_err().message,
            "test, line 2: a record is longer than the limit of 10 bytes"
        );
    }
}
