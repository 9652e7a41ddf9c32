//! The characters of a pattern, and the flags that hold at each.

/// What `(?flags)` sets.
#[derive(Clone, Copy, Default)]
pub struct Flags {
    pub ignores_case: bool,
    /// Case is ignored outside ASCII too.
    pub unicode_case: bool,
    /// `\w`, `\p{Alpha}` and their kin reach outside ASCII.
    pub unicode_classes: bool,
    /// Only the line feed ends a line.
    pub unix_lines: bool,
    pub multiline: bool,
    pub dot_all: bool,
    /// White space and comments are skipped, also within a class.
    pub comments: bool,
}

impl Flags {
    /// Gives false if the letter is no flag.
    pub fn set(&mut self, letter: char, on: bool) -> bool {
        match letter {
            'i' => self.ignores_case = on,
            'u' => self.unicode_case = on,
            'U' => (self.unicode_classes, self.unicode_case) = (on, on),
            'd' => self.unix_lines = on,
            'm' => self.multiline = on,
            's' => self.dot_all = on,
            'x' => self.comments = on,
            _ => return false,
        }
        true
    }
}

pub struct Reader {
    characters: Vec<char>,
    /// The place of the next character. Setting it goes back.
    pub at: usize,
    pub flags: Flags,
}

impl Reader {
    /// Each character between `\Q` and `\E` becomes an escape, so that nothing else need know of them.
    pub fn new(pattern: &str) -> Reader {
        let (mut characters, mut rest) = (Vec::new(), pattern);
        while let Some((before, escape)) = rest.split_once('\\') {
            characters.extend(before.chars());
            if let Some(quoted) = escape.strip_prefix('Q') {
                let (quoted, after) = quoted.split_once(r"\E").unwrap_or((quoted, ""));
                quoted
                    .chars()
                    .for_each(|it| characters.extend(format!(r"\x{{{:x}}}", u32::from(it)).chars()));
                rest = after;
            } else {
                let (escaped, after) = escape.split_at(escape.chars().next().map_or(0, char::len_utf8));
                characters.extend(['\\'].into_iter().chain(escaped.chars()));
                rest = after;
            }
        }
        characters.extend(rest.chars());
        Reader { characters, at: 0, flags: Flags::default() }
    }

    /// The next character, even if it is white space or starts a comment.
    pub fn next_exactly(&mut self) -> Option<char> {
        let character = self.characters.get(self.at).copied();
        self.at += usize::from(character.is_some());
        character
    }

    pub fn peek(&mut self) -> Option<char> {
        let mut in_comment = false;
        loop {
            let next = *self.characters.get(self.at)?;
            let ends_line =
                if self.flags.unix_lines { next == '\n' } else { super::LINE_ENDS.contains(&next) };
            in_comment = (in_comment && !ends_line) || next == '#';
            if !self.flags.comments || !(in_comment || matches!(next, ' ' | '\t'..='\r')) {
                return Some(next);
            }
            self.at += 1;
        }
    }

    pub fn take(&mut self) -> Option<char> {
        self.peek().and_then(|_| self.next_exactly())
    }

    /// Passes the text if it comes next.
    pub fn skip(&mut self, text: &str) -> bool {
        let start = self.at;
        let found = text.chars().all(|wanted| self.take() == Some(wanted));
        if !found {
            self.at = start;
        }
        found
    }

    /// The text before the next `end`, which is passed too.
    pub fn until(&mut self, end: char) -> Result<String, String> {
        let mut text = String::new();
        loop {
            match self.take().ok_or_else(|| format!("a `{end}` is missing"))? {
                last if last == end => return Ok(text),
                next => text.push(next),
            }
        }
    }

    /// The longest number of at most `digits` digits that is not above `most`, and how many digits it has.
    pub fn number(&mut self, radix: u32, digits: usize, most: u32) -> (u32, usize) {
        let (mut number, mut count) = (0_u32, 0);
        while count < digits
            && let Some(digit) = self.peek().and_then(|it| it.to_digit(radix))
            && let Some(longer) = number.checked_mul(radix).and_then(|it| it.checked_add(digit))
            && longer <= most
        {
            (number, count, self.at) = (longer, count + 1, self.at + 1);
        }
        (number, count)
    }
}
