//! Checks the terms of a `using` property against the words that an operator knows.

use freshet_plan::operator::{Application, Context, Syntax, Term, Word};
use freshet_plan::value::number;
use freshet_plan::{ScriptFault, Value};

/// What a word is, and what follows it.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// An algorithm.
    Instantiation,
    /// An algorithm and its resource file: `regex 'names.txt'`.
    InstantiationWithFile,
    /// An algorithm that may be followed by a string: `snowball 'german'`.
    InstantiationWithChoice,
    /// An option that stands alone.
    Flag,
    /// An option with a name: `type.person`.
    Named,
    /// The same, any number of times.
    NamedOften,
}

/// Terms that are known and well formed, with no word twice and at most one instantiation.
pub struct Using<'a> {
    terms: &'a [Term],
    instantiation: Option<&'a Term>,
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
            let named = matches!(role, Role::Named | Role::NamedOften);
            let argument_fits = role == Role::InstantiationWithChoice
                || term.argument.is_some() == (role == Role::InstantiationWithFile);
            if term.name.is_some() != named || !argument_fits {
                let (wanted, rest) = match role {
                    Role::Named | Role::NamedOften => ("a name after a dot", ".name"),
                    Role::InstantiationWithFile => match word {
                        "model" => ("the name of a model", " 'owner/name'"),
                        "pattern" => ("a regex", " '{from} joined {to}'"),
                        _ => ("the name of a file", " 'file.txt'"),
                    },
                    Role::InstantiationWithChoice => ("no name after a dot", ""),
                    Role::Instantiation | Role::Flag => ("no name or argument", ""),
                };
                return Err(
                    fault(format!("`{word}` takes {wanted}")).with_help(format!("write `{word}{rest}`"))
                );
            }
            if role != Role::NamedOften && terms[..index].iter().any(|earlier| earlier.word.text == word) {
                return Err(given_twice(&term.word));
            }
            if !named
                && role != Role::Flag
                && let Some(first) = instantiation.replace(term)
            {
                let second =
                    fault(format!("`{word}` is a second instantiation, after `{}`", first.word.text));
                return Err(second.with_help("keep one of them"));
            }
        }
        Ok(Using { terms, instantiation })
    }

    /// The word of the instantiation, and what follows it.
    pub fn instantiation(&self) -> Option<(&'a str, Option<&'a Syntax>)> {
        self.instantiation.map(|term| (term.word.text.as_str(), term.argument.as_ref()))
    }

    pub fn terms(&self, word: &'a str) -> impl Iterator<Item = &'a Term> + use<'a> {
        self.terms.iter().filter(move |term| term.word.text == word)
    }

    pub fn has(&self, word: &'a str) -> bool {
        self.terms(word).next().is_some()
    }

    /// What follows each `word.`.
    pub fn names(&self, word: &'a str) -> Vec<Value> {
        self.terms(word).filter_map(|term| Some(term.name.as_ref()?.text.as_str().into())).collect()
    }
}

pub fn given_twice(word: &Word) -> ScriptFault {
    ScriptFault::new(&word.span, format!("`{}` is given twice", word.text))
        .with_help("keep one, or use two operators")
}

/// Refuses the first of these properties that is given, since only `owner` has a use for it.
pub fn refuse_properties(application: &Application, names: &[&str], owner: &str) -> Result<(), ScriptFault> {
    match names.iter().find_map(|name| Some((name, application.settings.span(name)?))) {
        Some((name, span)) => {
            Err(ScriptFault::new(span, format!("`{name}` goes only with `using {owner}`"))
                .with_help("remove it"))
        }
        None => Ok(()),
    }
}

/// The `threshold` property, or 0.
pub fn threshold(context: &mut dyn Context, application: &Application) -> Result<f64, ScriptFault> {
    let Some(syntax) = application.settings.get("threshold") else { return Ok(0.0) };
    number::to_double(&context.constant(syntax)?).ok_or_else(|| syntax.expected("a number"))
}
