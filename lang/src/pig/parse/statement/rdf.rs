//! Reads the statements and operations of the RDF extension.

use super::input;
use crate::pig::Result;
use crate::pig::parse::expression::column;
use crate::pig::parse::{Rule, Tree};
use crate::pig::syntax::{Heading, Input, Operation, RdfOperation, RdfStatement, Statement, Word};

pub(super) fn prefix(tree: &Tree) -> Statement {
    let name = tree.the(Rule::prefix_name).text().trim_end_matches(':').to_owned();
    Statement::Rdf(RdfStatement::Prefix { name, iri: tree.the(Rule::iri).unquoted().to_owned() })
}

/// `call` is the tree as the call of a macro, which `a = RDFLOAD('path')` looks like.
pub(super) fn call_or_load(tree: &Tree, call: Statement) -> Result<Statement> {
    let Statement::CallMacro { outputs, name, arguments } = &call else { return Ok(call) };
    let path = tree.find(Rule::argument).and_then(|argument| argument.find(Rule::string));
    let (true, [alias], [_], Some(path)) =
        (name.text.eq_ignore_ascii_case("rdfload"), &outputs[..], &arguments[..], path)
    else {
        return Ok(call);
    };
    let keyword = Word { text: name.text.to_uppercase(), span: name.span.clone() };
    let heading = Heading { keyword, details: format!("({})", path.text()) };
    let operation = Operation::Rdf(RdfOperation::Load(path.string()?, None));
    let load = Box::new(Statement::Assign(alias.clone(), Input::Operation(heading, Box::new(operation))));
    Ok(Statement::Rdf(RdfStatement::CallOrLoad { name: name.text.clone(), load, call: Box::new(call) }))
}

pub(super) fn operation(tree: &Tree) -> Result<RdfOperation> {
    let the_input = || input(&tree.the(Rule::input));
    Ok(match tree.rule() {
        Rule::rdf_load => {
            RdfOperation::Load(tree.the(Rule::string).string()?, tree.optional(Rule::column, column)?)
        }
        Rule::tuplify => RdfOperation::Tuplify(the_input()?, column(&tree.the(Rule::column))?),
        _ => {
            let braces = tree.the(Rule::pattern_body).range();
            // With the closing brace, an empty pattern still has a place.
            RdfOperation::Match(the_input()?, tree.source.slice(braces.start + 1..braces.end))
        }
    })
}
