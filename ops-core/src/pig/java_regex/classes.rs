//! All that matches one character: literals, escapes and classes in brackets. Each becomes a set of characters.

use regex_syntax::hir::ClassUnicode;

use super::properties::{self, range};
use super::reader::{Flags, Reader};

/// How deep groups or classes may nest.
pub const DEEPEST: usize = 60;

/// What an escape or a member of a class stands for.
pub enum Member {
    /// It may be half of a surrogate pair, which is in no text.
    Code(u32),
    Set(ClassUnicode),
}

impl Member {
    pub fn into_set(self, flags: Flags) -> ClassUnicode {
        match self {
            Member::Code(code) => range(code, code, flags),
            Member::Set(set) => set,
        }
    }
}

/// The set in the syntax of the regex crate.
pub fn written(set: &ClassUnicode) -> String {
    let code = |character: char| format!(r"\x{{{:x}}}", u32::from(character));
    match set.ranges() {
        [] => r"[^\x{0}-\x{10ffff}]".to_owned(),
        [only] if only.start() == only.end() => code(only.start()),
        all => {
            format!("[{}]", String::from_iter(all.iter().map(|it| code(it.start()) + "-" + &code(it.end()))))
        }
    }
}

impl Reader {
    /// The rest of an escape that starts with a backslash and this character.
    pub fn escape(&mut self, letter: char) -> Result<Member, String> {
        let malformed = || format!(r"`\{letter}` lacks its digits");
        Ok(Member::Code(match letter {
            'a' => 7,
            'e' => 0x1b,
            'f' => 0xc,
            'n' => 0xa,
            'r' => 0xd,
            't' => 9,
            'c' => u32::from(self.take().ok_or(r"`\c` needs a letter")?) ^ 64,
            '0' => Some(self.number(8, 3, 0xff)).filter(|it| it.1 > 0).ok_or_else(malformed)?.0,
            'x' if self.skip("{") => {
                let (code, digits) = self.number(16, usize::MAX, char::MAX.into());
                (digits > 0 && self.skip("}")).then_some(code).ok_or_else(malformed)?
            }
            'x' => self.hexadecimal(2).ok_or_else(malformed)?,
            'u' => self.code_point().ok_or_else(malformed)?,
            'd' | 'D' | 'h' | 'H' | 's' | 'S' | 'v' | 'V' | 'w' | 'W' | 'p' | 'P' => {
                return self.named_set(letter);
            }
            'N' => return Err(r"`\N{name}` is not supported; write the character, or `\x{code}`".to_owned()),
            _ if letter.is_ascii_alphanumeric() => return Err(format!(r"`\{letter}` has no meaning here")),
            _ => letter.into(),
        }))
    }

    fn hexadecimal(&mut self, digits: usize) -> Option<u32> {
        Some(self.number(16, digits, u32::MAX)).filter(|it| it.1 == digits).map(|it| it.0)
    }

    /// The digits after `\u`. Two such escapes that form a surrogate pair are one character.
    fn code_point(&mut self) -> Option<u32> {
        let (high, after) = (self.hexadecimal(4)?, self.at);
        if (0xd800..0xdc00).contains(&high)
            && self.skip(r"\u")
            && let Some(low @ 0xdc00..0xe000) = self.hexadecimal(4)
        {
            return Some(0x1_0000 + ((high - 0xd800) << 10) + (low - 0xdc00));
        }
        self.at = after;
        Some(high)
    }

    fn named_set(&mut self, letter: char) -> Result<Member, String> {
        let mut set = if letter.eq_ignore_ascii_case(&'p') {
            let name = if self.skip("{") { self.until('}')? } else { String::from_iter(self.take()) };
            properties::named(&name, self.flags)?
        } else {
            properties::of_letter(letter.to_ascii_lowercase(), self.flags)
        };
        if letter.is_ascii_uppercase() {
            set.negate();
        }
        Ok(Member::Set(set))
    }

    /// The rest of a class after its `[`. A `^` negates all of it, and `&&` binds less than listing does.
    pub fn class(&mut self, depth: usize) -> Result<ClassUnicode, String> {
        if depth > DEEPEST {
            return Err("its classes nest too deep".to_owned());
        }
        let start = self.at;
        let is_negated = self.next_exactly() == Some('^');
        self.at = start + usize::from(is_negated);
        let (mut operands, mut listed) = (Vec::new(), None::<ClassUnicode>);
        while (operands.is_empty() && listed.is_none()) || !self.skip("]") {
            if self.skip("&&") {
                operands.push(listed.take());
                continue;
            }
            let set = if self.skip("[") { self.class(depth + 1)? } else { self.member_or_range()? };
            listed.get_or_insert_with(ClassUnicode::empty).union(&set);
        }
        // Java gives such a class a meaning that its manual does not tell.
        let mut set = listed.ok_or("a class ends in `&&`")?;
        operands.into_iter().flatten().for_each(|other| set.intersect(&other));
        if is_negated {
            set.negate();
        }
        Ok(set)
    }

    fn member_or_range(&mut self) -> Result<ClassUnicode, String> {
        let (member, after) = (self.member()?, self.at);
        if let Member::Code(first) = member
            && self.skip("-")
            && !matches!(self.peek(), Some('[' | ']'))
        {
            return match self.member()? {
                Member::Code(last) if first <= last => Ok(range(first, last, self.flags)),
                _ => Err("a range of characters is not valid".to_owned()),
            };
        }
        self.at = after;
        Ok(member.into_set(self.flags))
    }

    fn member(&mut self) -> Result<Member, String> {
        const UNCLOSED: &str = "a `]` is missing";
        match self.take().ok_or(UNCLOSED)? {
            '\\' => match self.next_exactly().ok_or(UNCLOSED)? {
                // At the start of a range it keeps its older meaning, the vertical tab.
                'v' if self.peek() == Some('-') => Ok(Member::Code(0xb)),
                letter => self.escape(letter),
            },
            character => Ok(Member::Code(character.into())),
        }
    }
}
