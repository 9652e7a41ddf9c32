//! One use of an operator: its inputs, and its properties as written.

use super::{DataSet, Meaning, Scope, Syntax, Word};
use crate::diagnostic::Span;
use crate::expr::Expr;

#[derive(Clone)]
pub struct Application {
    /// The operator's name in the script.
    pub span: Span,
    pub inputs: Vec<Input>,
    /// The variables that the script assigns.
    pub outputs: Vec<Word>,
    pub settings: Settings,
}

#[derive(Clone)]
pub struct Input {
    pub data: DataSet,
    /// The variable that holds it.
    pub variable: Word,
    /// The variables that denote its current record: its alias, its own name, and that name's singular.
    pub names: Vec<String>,
    pub by: Option<Syntax>,
}

impl Scope {
    /// The usual scope of one input: its names and bare fields read column 0.
    pub fn of(input: &Input) -> Self {
        Scope::default().input(input, Expr::Column(0)).fields(Expr::Column(0))
    }

    /// Gives a meaning to those of an input's names that have none yet.
    pub fn input(self, input: &Input, meaning: impl Into<Meaning>) -> Self {
        self.names(&input.names, meaning)
    }
}

/// The properties that are given, each by its declared name.
#[derive(Clone, Default)]
pub struct Settings(pub Vec<(Word, Setting)>);

/// A property's value, by [`super::PropertyKind`].
#[derive(Clone)]
pub enum Setting {
    Expression(Syntax),
    Binding(Option<Word>, Syntax),
    Terms(Vec<Term>),
    Clauses(Vec<Clause>),
}

/// `word`, `word.name`, `word 'text'` or `word $variable`. The word may contain hyphens.
#[derive(Clone)]
pub struct Term {
    pub word: Word,
    /// What follows the dot.
    pub name: Option<Word>,
    /// A string literal or a variable.
    pub argument: Option<Syntax>,
}

#[derive(Clone)]
pub struct Clause {
    pub variable: Word,
    pub settings: Settings,
}

impl Settings {
    fn find(&self, name: &str) -> Option<&(Word, Setting)> {
        self.0.iter().find(|(word, _)| word.text == name)
    }

    /// Where the property's name stands, if it is given.
    pub fn span(&self, name: &str) -> Option<&Span> {
        self.find(name).map(|(word, _)| &word.span)
    }

    /// The value of an expression property, or of a binding.
    pub fn get(&self, name: &str) -> Option<&Syntax> {
        match self.find(name)? {
            (_, Setting::Expression(syntax) | Setting::Binding(_, syntax)) => Some(syntax),
            _ => None,
        }
    }

    /// As [`Settings::get`], for a property that is declared required.
    pub fn required(&self, name: &str) -> &Syntax {
        self.get(name).expect("the front end checks for required properties")
    }

    /// The variable that a binding names.
    pub fn bound(&self, name: &str) -> Option<&str> {
        match self.find(name)? {
            (_, Setting::Binding(variable, _)) => variable.as_ref().map(|word| word.text.as_str()),
            _ => None,
        }
    }

    pub fn terms(&self, name: &str) -> &[Term] {
        if let Some((_, Setting::Terms(terms))) = self.find(name) { terms } else { &[] }
    }

    pub fn clauses(&self, name: &str) -> &[Clause] {
        if let Some((_, Setting::Clauses(clauses))) = self.find(name) { clauses } else { &[] }
    }
}

impl Application {
    /// An application without properties, for another operator that this one is made of.
    pub fn passing(&self, inputs: impl IntoIterator<Item = DataSet>) -> Application {
        let variable = Word { text: "_".to_owned(), span: self.span.clone() };
        let input = |data| Input { data, variable: variable.clone(), names: Vec::new(), by: None };
        let inputs = inputs.into_iter().map(input).collect();
        Application { span: self.span.clone(), inputs, outputs: Vec::new(), settings: Settings::default() }
    }
}
