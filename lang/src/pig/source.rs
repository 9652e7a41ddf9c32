//! Text that was put together by substitution, and knows where in the script each byte came from.

use std::ops::Range;
use std::sync::Arc;

use freshet_plan::{Script, Span};

#[derive(Clone)]
pub struct Source {
    script: Arc<Script>,
    text: String,
    /// For each byte of the text, the bytes of the script that it stands for.
    origins: Vec<Range<usize>>,
}

impl Source {
    pub fn of(script: &Arc<Script>) -> Source {
        let origins = (0..script.text.len()).map(|at| at..at + 1).collect();
        Source { script: Arc::clone(script), text: script.text.clone(), origins }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn slice(&self, range: Range<usize>) -> Source {
        let (text, origins) = (self.text[range.clone()].to_owned(), self.origins[range].to_vec());
        Source { script: Arc::clone(&self.script), text, origins }
    }

    /// Appends a part of another source of the same script.
    pub fn push_from(&mut self, other: &Source, range: Range<usize>) {
        self.text.push_str(&other.text[range.clone()]);
        self.origins.extend_from_slice(&other.origins[range]);
    }

    /// Appends text that stands for a part of another source of the same script.
    pub fn push_for(&mut self, text: &str, other: &Source, range: Range<usize>) {
        self.text.push_str(text);
        self.origins.resize(self.text.len(), other.origin(range));
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        Span::new(&self.script, self.origin(range))
    }

    fn origin(&self, range: Range<usize>) -> Range<usize> {
        let end_of_text = self.origins.last().map_or(0, |last| last.end);
        let start = self.origins.get(range.start).map_or(end_of_text, |first| first.start);
        start..if range.is_empty() { start } else { self.origins[range.end - 1].end }
    }
}
