//! Event patterns, as both languages write them.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::Sequence;
use crate::diagnostic::{ScriptFault, Span};
use crate::expr::Expr;
use crate::operator::Word;

#[derive(Clone, Debug)]
pub enum Pattern {
    Event(Word),
    Neg(Word),
    Seq(Vec<Pattern>),
    And(Vec<Pattern>),
    Or(Vec<Pattern>),
}

impl Pattern {
    /// `word(parts)`, or the word alone if there are none.
    pub fn new(word: Word, parts: Vec<Pattern>) -> Result<Pattern, ScriptFault> {
        let fault = |message: &str| ScriptFault::new(&word.span, message);
        let negated = parts.iter().filter(|part| matches!(part, Pattern::Neg(_))).count();
        match (word.text.to_ascii_uppercase().as_str(), &parts[..]) {
            (_, []) => Ok(Pattern::Event(word)),
            ("NEG", [Pattern::Event(name)]) => Ok(Pattern::Neg(name.clone())),
            ("NEG", _) => Err(fault("`NEG` takes one name")),
            ("SEQ", _) if negated < parts.len() => Ok(Pattern::Seq(parts)),
            ("SEQ" | "AND" | "OR", _) if negated > 0 => Err(misplaced_negation(&word.span)),
            ("AND", _) => Ok(Pattern::And(parts)),
            ("OR", _) => Ok(Pattern::Or(parts)),
            _ => Err(fault(&format!("`{}` is no pattern", word.text))
                .suggesting(&word.text, ["SEQ", "AND", "OR", "NEG"])),
        }
    }

    /// Each name in the order of the pattern, and whether it is negated.
    pub fn names(&self) -> Vec<(&Word, bool)> {
        match self {
            Pattern::Event(name) => vec![(name, false)],
            Pattern::Neg(name) => vec![(name, true)],
            Pattern::Seq(parts) | Pattern::And(parts) | Pattern::Or(parts) => {
                parts.iter().flat_map(Pattern::names).collect()
            }
        }
    }

    /// Refuses what is wrong with it as a whole pattern.
    pub fn check(&self) -> Result<(), ScriptFault> {
        if let Pattern::Neg(name) = self {
            return Err(misplaced_negation(&name.span));
        }
        let names = self.names();
        let is_repeated =
            |at: &usize| names[..*at].iter().any(|(earlier, _)| earlier.text == names[*at].0.text);
        (0..names.len()).find(is_repeated).map_or(Ok(()), |at| {
            let Word { text, span } = names[at].0;
            Err(ScriptFault::new(span, format!("`{text}` occurs twice in the pattern"))
                .with_help("give each event a name of its own"))
        })
    }

    /// The name's place among [`Pattern::names`].
    pub fn place_of(&self, name: &Word) -> Result<usize, ScriptFault> {
        let names = self.names();
        names.iter().position(|(known, _)| known.text == name.text).ok_or_else(|| {
            ScriptFault::new(
                &name.span,
                format!("`{}` has a condition, but is not in the pattern", name.text),
            )
            .suggesting(&name.text, names.iter().map(|(known, _)| &known.text))
        })
    }
}

fn misplaced_negation(span: &Span) -> ScriptFault {
    ScriptFault::new(span, "`NEG` must stand directly in a `SEQ` that has another kind of part")
}

/// Where its names stand in the script does not count.
impl Hash for Pattern {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Pattern::Event(name) | Pattern::Neg(name) => name.text.hash(state),
            Pattern::Seq(parts) | Pattern::And(parts) | Pattern::Or(parts) => parts.hash(state),
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (word, parts) = match self {
            Pattern::Event(name) => return f.write_str(&name.text),
            Pattern::Neg(name) => return write!(f, "NEG({})", name.text),
            Pattern::Seq(parts) => ("SEQ", parts),
            Pattern::And(parts) => ("AND", parts),
            Pattern::Or(parts) => ("OR", parts),
        };
        write!(f, "{word}({})", Vec::from_iter(parts.iter().map(Pattern::to_string)).join(", "))
    }
}

/// Which candidates are matches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mode {
    /// For each row, the smallest that starts with it.
    #[default]
    Next,
    Any,
    /// For each row, the greatest that ends with it.
    Recent,
    /// The one that ends first, and so on among those that start after it.
    First,
    Contiguous,
}

impl Mode {
    const NAMES: [(&str, Mode); 6] = [
        ("skip_till_next_match", Mode::Next),
        ("skip_till_any_match", Mode::Any),
        ("recent_match", Mode::Recent),
        ("first_match", Mode::First),
        ("contiguous", Mode::Contiguous),
        ("cognitive_match", Mode::Contiguous),
    ];

    pub fn named(name: &str, span: &Span) -> Result<Mode, ScriptFault> {
        let known = Mode::NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        known.map(|(_, mode)| *mode).ok_or_else(|| {
            ScriptFault::new(span, format!("`{name}` is no mode of matching"))
                .suggesting(name, Mode::NAMES.map(|(known, _)| known))
        })
    }
}

/// A pattern to look for.
pub struct Events {
    pub sequence: Sequence,
    pub pattern: Pattern,
    /// Each with its name. Column `i` is the tuple of the input's columns for the `i`th of [`Pattern::names`].
    pub conditions: Vec<(Word, Expr)>,
    pub mode: Mode,
    /// In microseconds.
    pub within: Option<i64>,
    pub span: Span,
}
