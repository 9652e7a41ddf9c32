//! The structure of a pattern: alternatives, groups, repetitions, anchors and references.

use super::classes::{DEEPEST, Member, written};
use super::reader::Reader;

const OTHER_ENDS: &str = r"\x{85}\x{2028}\x{2029}";
const NEVER: &str = r"[^\x{0}-\x{10ffff}]";

/// The pattern in the syntax of `fancy_regex`. With `is_one_line`, it need only be right for a text that is not empty and
/// has no line break.
pub fn rewritten(pattern: &str, is_one_line: bool) -> Result<String, String> {
    let pass = |all_groups| {
        let mut writer = Writer { reader: Reader::new(pattern), is_one_line, names: Vec::new(), all_groups };
        let text = writer.alternatives(0)?.text;
        if writer.reader.take().is_some() {
            Err("a `)` closes no group".to_owned())
        } else {
            Ok((text, writer))
        }
    };
    // A reference may come before its group, so the groups are counted first.
    Ok(pass(pass(0)?.1.names.len())?.0)
}

struct Writer {
    reader: Reader,
    is_one_line: bool,
    /// Of each capturing group so far. It is empty for one without a name.
    names: Vec<String>,
    all_groups: usize,
}

struct Piece {
    text: String,
    /// Whether it can match a character. `fancy_regex` refuses to repeat what cannot.
    has_width: bool,
}

impl Piece {
    fn wide(text: impl Into<String>) -> Piece {
        Piece { text: text.into(), has_width: true }
    }

    fn test(text: impl Into<String>) -> Piece {
        Piece { text: text.into(), has_width: false }
    }
}

impl Writer {
    /// All up to a `)` or the end.
    fn alternatives(&mut self, depth: usize) -> Result<Piece, String> {
        let mut all = Piece::test("");
        while let Some(next) = self.reader.peek().filter(|it| *it != ')') {
            // Java takes a count that follows nothing as one of the empty text.
            let atom = if next == '{' { Some(Piece::test("")) } else { self.atom(depth)? };
            let piece = match atom {
                Some(atom) => self.repeated(atom)?,
                None => Piece::test(if next == '|' { "|" } else { "" }),
            };
            all = Piece { text: all.text + &piece.text, has_width: all.has_width || piece.has_width };
        }
        Ok(all)
    }

    /// None for a `|` and for flags, which cannot be repeated.
    fn atom(&mut self, depth: usize) -> Result<Option<Piece>, String> {
        let flags = self.reader.flags;
        Ok(Some(match self.reader.take().unwrap_or('|') {
            '|' => return Ok(None),
            '(' => return self.group(depth + 1),
            '[' => Piece::wide(written(&self.reader.class(depth)?)),
            '\\' => self.escape()?,
            '^' => Piece::test(self.start_of_line()),
            '$' => Piece::test(self.end_of_line(flags.multiline)),
            '.' if flags.dot_all => Piece::wide("(?s:.)"),
            '.' if flags.unix_lines => Piece::wide(r"[^\n]"),
            '.' => Piece::wide(format!(r"[^\n\r{OTHER_ENDS}]")),
            sign @ ('*' | '+' | '?') => {
                return Err(format!("a `{sign}` follows nothing that it could repeat"));
            }
            other => Piece::wide(written(&Member::Code(other.into()).into_set(flags))),
        }))
    }

    fn repeated(&mut self, atom: Piece) -> Result<Piece, String> {
        let reader = &mut self.reader;
        let (count, least) = if let Some(sign) = ["*", "+", "?"].into_iter().find(|sign| reader.skip(sign)) {
            (sign.to_owned(), u32::from(sign == "+"))
        } else if reader.skip("{") {
            let text = reader.until('}')?;
            let (least, most) = text.split_once(',').unwrap_or((&text, &text));
            let number = |digits: &str| digits.parse::<u32>().ok().filter(|_| !digits.starts_with('+'));
            let least = number(least).filter(|least| most.is_empty() || number(most) >= Some(*least));
            (format!("{{{text}}}"), least.ok_or_else(|| format!("`{{{text}}}` is no count of repetitions"))?)
        } else {
            return Ok(atom);
        };
        let manner = ["?", "+"].into_iter().find(|sign| reader.skip(sign)).unwrap_or_default();
        Ok(match least {
            _ if atom.has_width => Piece::wide(format!("{}{count}{manner}", atom.text)),
            0 if manner == "?" => Piece::test(format!("(?:|{})", atom.text)),
            0 => Piece::test(format!("(?:{}|)", atom.text)),
            _ => atom,
        })
    }

    /// The rest of a group after its `(`. Flags that are set within it end with it.
    fn group(&mut self, depth: usize) -> Result<Option<Piece>, String> {
        if depth > DEEPEST {
            return Err("its groups nest too deep".to_owned());
        }
        let (reader, looks) = (&mut self.reader, ["?=", "?!", "?<=", "?<!"]);
        let outer = reader.flags;
        let opening = if let Some(kind) = looks.into_iter().chain(["?>"]).find(|kind| reader.skip(kind)) {
            kind.to_owned()
        } else if reader.skip("?<") {
            let name = reader.until('>')?;
            let is_valid = name.starts_with(|it: char| it.is_ascii_alphabetic())
                && name.bytes().all(|it| it.is_ascii_alphanumeric());
            if !is_valid || self.names.contains(&name) {
                return Err(format!("`{name}` is no name for a new group"));
            }
            self.names.push(name.clone());
            format!("?<{name}>")
        } else if reader.skip("?") {
            let mut on = true;
            loop {
                match reader.take().ok_or("a `)` is missing")? {
                    ')' => return Ok(None),
                    ':' => break "?:".to_owned(),
                    '-' if on => on = false,
                    flag if reader.flags.set(flag, on) => {}
                    other => return Err(format!("the flag `{other}` is not supported")),
                }
            }
        } else {
            self.names.push(String::new());
            String::new()
        };
        let inner = self.alternatives(depth)?;
        self.reader.take().ok_or("a `)` is missing")?;
        self.reader.flags = outer;
        let has_width = inner.has_width && !looks.contains(&&*opening);
        Ok(Some(Piece { text: format!("({opening}{})", inner.text), has_width }))
    }

    /// The rest of an escape after its backslash.
    fn escape(&mut self) -> Result<Piece, String> {
        let letter = self.reader.next_exactly().ok_or("it ends in a backslash")?;
        Ok(match letter {
            'b' if self.reader.skip("{g}") => return Err(r"`\b{g}` is not supported".to_owned()),
            'A' | 'b' | 'B' | 'G' | 'z' => Piece::test(format!(r"\{letter}")),
            'Z' => Piece::test(self.end_of_line(false)),
            'R' => Piece::wide(format!(r"(?:\r\n|[\n-\r{OTHER_ENDS}])")),
            'X' => Piece::wide(grapheme()),
            'k' => {
                let name = if self.reader.skip("<") { self.reader.until('>')? } else { String::new() };
                let group = self.names.iter().position(|known| *known == name && !name.is_empty());
                self.reference(group.ok_or_else(|| format!("no earlier group is named `{name}`"))? + 1)
            }
            '1'..='9' => {
                // The first digit always counts, and further ones while there is such a group.
                self.reader.at -= 1;
                let most = (self.names.len() as u32).max(9);
                let group = self.reader.number(10, usize::MAX, most).0;
                self.reference(group as usize)
            }
            _ => Piece::wide(written(&self.reader.escape(letter)?.into_set(self.reader.flags))),
        })
    }

    fn reference(&self, group: usize) -> Piece {
        let flag = if self.reader.flags.ignores_case { "i" } else { "" };
        Piece::wide(if group > self.all_groups {
            NEVER.to_owned()
        } else {
            format!(r"(?{flag}:\k<{group}>)")
        })
    }

    /// No line starts at the end of the text, or between `\r` and `\n`.
    fn start_of_line(&self) -> String {
        match self.reader.flags {
            flags if !flags.multiline || self.is_one_line => r"\A".to_owned(),
            flags if flags.unix_lines => r"(?:(?<![^\n])(?!\z))".to_owned(),
            _ => format!(r"(?:(?:(?<![^\n{OTHER_ENDS}])|(?<=\r)(?!\n))(?!\z))"),
        }
    }

    /// The end of the text, and the place before a line break: any with `multiline`, else only one that ends the text.
    fn end_of_line(&self, multiline: bool) -> String {
        let line_break = match self.reader.flags.unix_lines {
            _ if self.is_one_line => return r"\z".to_owned(),
            true => r"\n".to_owned(),
            false => format!(r"\r\n|(?<!\r)\n|[\r{OTHER_ENDS}]"),
        };
        format!(r"(?=\z|(?:{line_break}){})", if multiline { "" } else { r"\z" })
    }
}

/// What a reader sees as one character, by the rules of Unicode's annex 29.
fn grapheme() -> String {
    let [control, prepend, extend, spacing, lead, vowel, trail, open, closed] =
        ["Control", "Prepend", "Extend", "SpacingMark", "L", "V", "T", "LV", "LVT"]
            .map(|it| format!(r"\p{{gcb={it}}}"));
    let syllable = format!("{lead}*(?:{vowel}+|{open}{vowel}*|{closed}){trail}*|{lead}+|{trail}+");
    let emoji = format!(r"\p{{ExtPict}}(?:{extend}*\x{{200d}}\p{{ExtPict}})*|[\x{{1f1e6}}-\x{{1f1ff}}]{{2}}");
    let core = format!(r"{syllable}|{emoji}|[^\r\n{control}]");
    format!(r"(?>\r\n|[\r\n{control}]|{prepend}*(?:{core})[{extend}\x{{200d}}{spacing}]*)")
}
