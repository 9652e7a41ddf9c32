//! Long-lived child processes that call the user's functions, a batch at a time.
//!
//! A helper's standard input is a socket that it also answers on, so nothing that it prints can be taken for an
//! answer. Each message is a length of four bytes and a pickle:
//!
//! - First, what to load. The answer is `(None, functions, files)`, or `(message, line)` if that fails. A function
//!   is `(name, least arguments, most or None, parameter types, result)`, where the result is a schema, or the
//!   position of the function that computes one. A function without a name serves only for that.
//! - Then any number of `(position of a function, rows, column, ...)`. The answer is `(results, faults)`, where a
//!   fault is `(row, kind of exception, its message)`.

use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use freshet_plan::user_code::{Dialect, Returns, UserFunction};
use freshet_plan::{Body, Column, Fault, Fingerprint, Function, Outcome, Span, Value};

use crate::process::Process;
use crate::returned::adopt;
use crate::{NoteFile, content_of, fail, pickle};

/// How often a wait for a helper is interrupted to see whether it still lives.
const PATIENCE: Duration = Duration::from_millis(50);
const MAX_MESSAGE_BYTES: usize = i32::MAX as usize;
const NONSENSE: &str = "gave an answer that cannot be read";

/// How to start a helper and what to have it load.
pub struct Recipe {
    pub program: &'static str,
    /// Adds the arguments. It is given a folder that lasts until the code is loaded.
    pub prepare: fn(&mut Command, &Path) -> io::Result<()>,
    pub load: Value,
    pub dialect: Dialect,
    /// What is blamed if a helper fails.
    pub at: Span,
}

/// Why code could not be loaded.
pub struct Refusal {
    pub message: String,
    /// The line of the code, from 1.
    pub line: Option<usize>,
}

impl From<String> for Refusal {
    fn from(message: String) -> Self {
        Refusal { message, line: None }
    }
}

impl Recipe {
    /// The functions of the code, whose text or content `code` stands for.
    pub fn functions(self, code: Fingerprint, note: NoteFile) -> Result<Vec<UserFunction>, Refusal> {
        let (helper, answer) = self.start()?;
        let mut fingerprint = code.then_bytes(self.program).then_number(self.dialect as u64);
        for file in items(answer.element(2)) {
            fingerprint = fingerprint.then(content_of(&PathBuf::from(text(file)), note)?);
        }
        let described = items(answer.element(1));
        let pool = Arc::new(Pool { recipe: self, idle: Mutex::new(vec![helper]) });
        let function = |position: usize| {
            let it = described.get(position).unwrap_or(&Value::Null);
            let name = text(it.element(0));
            let arity = number(it.element(1)).unwrap_or(0)..=number(it.element(2)).unwrap_or(usize::MAX);
            let body = Call { pool: Arc::clone(&pool), position, name: name.to_owned() };
            let function = Function::new(name, arity, "see the function's definition", |_| Ok(Value::Null))
                .with_body(Arc::new(body))
                .depending_on(fingerprint.then_number(position as u64).to_string())
                .always_remembered();
            if pool.recipe.dialect == Dialect::Meteor { function.makes_dates() } else { function }
        };
        let named = described.iter().enumerate().filter(|(_, it)| !it.element(0).is_null());
        let functions = named.map(|(position, it)| UserFunction {
            function: function(position),
            parameters: items(it.element(3)).iter().map(|name| text(name).to_owned()).collect(),
            result: match number(it.element(4)) {
                Some(other) => Returns::SchemaBy(function(other)),
                None => Returns::Schema(text(it.element(4)).to_owned()),
            },
        });
        Ok(functions.collect())
    }

    fn start(&self) -> Result<(Helper, Value), Refusal> {
        let mut command = Command::new(self.program);
        let mut connect = || {
            let (folder, (socket, far_end)) = (tempfile::tempdir()?, UnixStream::pair()?);
            socket.set_read_timeout(Some(PATIENCE))?;
            socket.set_write_timeout(Some(PATIENCE))?;
            (self.prepare)(command.stdin(OwnedFd::from(far_end)), folder.path())?;
            Ok((folder, socket))
        };
        let (_folder, socket) =
            connect().map_err(|error: io::Error| format!("cannot start `{}`: {error}", self.program))?;
        let process = Process::start(&format!("`{}`", self.program), command, None)?;
        let mut helper = Helper { process, socket, buffer: Vec::new() };
        let answer = helper.ask(|out| pickle::write(&self.load, out))?;
        match answer.element(0).as_str() {
            Some(message) => Err(Refusal { message: message.to_owned(), line: number(answer.element(1)) }),
            None => Ok((helper, answer)),
        }
    }
}

fn items(value: &Value) -> &[Value] {
    if let Value::Array(items) | Value::Tuple(items) = value { items } else { &[] }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn number(value: &Value) -> Option<usize> {
    if let Value::Int(int) = value { usize::try_from(*int).ok() } else { None }
}

struct Helper {
    process: Process,
    socket: UnixStream,
    buffer: Vec<u8>,
}

impl Helper {
    fn ask(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Result<Value, String> {
        self.process.forgive_messages();
        self.buffer.clear();
        self.buffer.extend([0; 4]);
        write(&mut self.buffer);
        self.buffer.push(pickle::STOP);
        let length = self.buffer.len() - 4;
        if length > MAX_MESSAGE_BYTES {
            return Err("a function's arguments take more than 2 GiB".to_owned());
        }
        self.buffer[..4].copy_from_slice(&(length as u32).to_be_bytes());
        self.transfer(length + 4, |socket, bytes| socket.write(bytes))?;
        self.transfer(4, UnixStream::read)?;
        let length = self.buffer[..4].iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte));
        if length > MAX_MESSAGE_BYTES {
            return Err(self.process.failure("gave an answer of more than 2 GiB"));
        }
        self.buffer.resize(length, 0);
        self.transfer(length, UnixStream::read)?;
        pickle::read(&self.buffer).ok_or_else(|| self.process.failure(NONSENSE))
    }

    /// Reads or writes the start of the buffer.
    fn transfer(
        &mut self,
        length: usize,
        step: fn(&mut UnixStream, &mut [u8]) -> io::Result<usize>,
    ) -> Result<(), String> {
        use io::ErrorKind::{Interrupted, TimedOut, WouldBlock};
        let mut done = 0;
        while done < length {
            let is_well = match step(&mut self.socket, &mut self.buffer[done..length]) {
                Ok(count) => {
                    done += count;
                    count > 0
                }
                Err(it) => {
                    matches!(it.kind(), Interrupted | TimedOut | WouldBlock)
                        && self.process.status().is_none()
                }
            };
            if !is_well || self.process.is_flooding() {
                self.process.wait_briefly();
                return Err(self.process.failure("stopped answering"));
            }
        }
        Ok(())
    }
}

impl Drop for Helper {
    /// Lets it end by itself, and so close its files.
    fn drop(&mut self) {
        let _ = self.socket.shutdown(std::net::Shutdown::Both);
        self.process.wait_briefly();
    }
}

/// As many helpers as have been needed at once.
struct Pool {
    recipe: Recipe,
    idle: Mutex<Vec<Helper>>,
}

impl Pool {
    fn idle(&self) -> MutexGuard<'_, Vec<Helper>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Call {
    pool: Arc<Pool>,
    position: usize,
    name: String,
}

impl Call {
    fn outcomes(&self, arguments: &[Column], rows: usize) -> Result<Vec<Outcome>, String> {
        let (recipe, idle) = (&self.pool.recipe, self.pool.idle().pop());
        let mut helper = idle.map_or_else(|| recipe.start().map(|it| it.0).map_err(|it| it.message), Ok)?;
        let answer = helper.ask(|out| {
            out.push(pickle::MARK);
            [self.position, rows].iter().for_each(|it| pickle::write(&Value::Int(*it as i64), out));
            for column in arguments {
                pickle::write_all((0..rows).map(|row| column.get(row)), pickle::LIST, out);
            }
            out.push(pickle::TUPLE);
        })?;
        let mut outcomes: Vec<_> =
            items(answer.element(0)).iter().map(|it| adopt(it, recipe.dialect)).collect();
        if outcomes.len() != rows {
            return Err(helper.process.failure(NONSENSE));
        }
        self.pool.idle().push(helper);
        for fault in items(answer.element(1)) {
            if let Some(outcome) = number(fault.element(0)).and_then(|row| outcomes.get_mut(row)) {
                let name =
                    if self.name.is_empty() { "its schema function" } else { &format!("`{}`", self.name) };
                let cause = Fault::new(format!("{name} raised {}", text(fault.element(1))));
                *outcome = Err(cause.with_example(fault.element(2)));
            }
        }
        Ok(outcomes)
    }

    fn outcomes_or_fail(&self, arguments: &[Column], rows: usize) -> Vec<Outcome> {
        let failure =
            |message| fail(format!("in a call of `{}`, {message}", self.name), &self.pool.recipe.at);
        if rows == 0 { Vec::new() } else { self.outcomes(arguments, rows).unwrap_or_else(failure) }
    }
}

impl Body for Call {
    fn call(&self, arguments: &[&Value]) -> Outcome {
        let columns: Vec<_> = arguments.iter().map(|it| Column::constant(Value::clone(it))).collect();
        self.outcomes_or_fail(&columns, 1).remove(0)
    }

    fn call_batch(
        &self,
        arguments: &[Column],
        rows: usize,
        on_fault: &mut dyn FnMut(usize, Fault),
    ) -> Column {
        let outcomes = self.outcomes_or_fail(arguments, rows).into_iter().enumerate();
        outcomes
            .map(|(row, outcome)| outcome.map_err(|fault| on_fault(row, fault)).unwrap_or_default())
            .collect()
    }
}
