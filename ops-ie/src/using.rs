//! Checks the terms of a `using` property against the words that an operator knows.

use freshet_plan::ScriptFault;
use freshet_plan::operator::{Application, Term};

/// What a word is, and what follows it.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// An algorithm.
    Instantiation,
    /// An algorithm and its resource file: `regex 'names.txt'`.
    InstantiationWithFile,
    /// An option that stands alone.
    Flag,
    /// An option with a name: `type.person`.
    Named,
}

/// Terms that are known and well formed, with no word twice and at most one instantiation.
pub struct Using<'a> {
    terms: &'a [Term],
    pub instantiation: Option<&'a Term>,
}

impl<'a> Using<'a> {
    pub fn check(application: &'a Application, known: &[(&str, Role)]) -> Result<Self, ScriptFault> {
        let terms = application.settings.terms("using");
        let mut instantiation = None;
        for (index, term) in terms.iter().enumerate() {
            let word = term.word.text.as_str();
            let fault = |message: String| ScriptFault::new(&term.word.span, message);
            let Some(&(_, role)) = known.iter().find(|(known, _)| *known == word) else {
                let unknown = fault(format!("`{word}` is no instantiation or option of this operator"));
                return Err(unknown.suggesting(word, known.iter().map(|(word, _)| word)));
            };
            let (named, with_file) = (role == Role::Named, role == Role::InstantiationWithFile);
            if term.name.is_some() != named || term.argument.is_some() != with_file {
                let (wanted, rest) = match role {
                    Role::Named => ("a name after a dot", ".name"),
                    Role::InstantiationWithFile => ("the name of a file", " 'file.txt'"),
                    Role::Instantiation | Role::Flag => ("no name or argument", ""),
                };
                return Err(
                    fault(format!("`{word}` takes {wanted}")).with_help(format!("write `{word}{rest}`"))
                );
            }
            if terms[..index].iter().any(|earlier| earlier.word.text == word) {
                return Err(
                    fault(format!("`{word}` is given twice")).with_help("keep one, or use two operators")
                );
            }
            if (with_file || role == Role::Instantiation)
                && let Some(first) = instantiation.replace(term)
            {
                let second =
                    fault(format!("`{word}` is a second instantiation, after `{}`", first.word.text));
                return Err(second.with_help("keep one of them"));
            }
        }
        Ok(Using { terms, instantiation })
    }

    pub fn has(&self, word: &str) -> bool {
        self.find(word).is_some()
    }

    /// What follows `word.`, if that is given.
    pub fn name(&self, word: &str) -> Option<&'a str> {
        Some(&self.find(word)?.name.as_ref()?.text)
    }

    fn find(&self, word: &str) -> Option<&'a Term> {
        self.terms.iter().find(|term| term.word.text == word)
    }
}
