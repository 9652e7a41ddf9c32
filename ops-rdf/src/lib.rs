//! The RDF package: graphs as triples of terms, and patterns over them.
//!
//! This crate is internal to freshet and makes no promise of stability.

mod functions;
mod graph;
mod makers;
mod matching;
mod meteor;
mod pattern;
mod read;
mod sparql;
mod tables;
mod term;

use freshet_plan::Package;

const NAME: &str = "rdf";

pub fn package() -> Package {
    let mut package = Package::new(NAME);
    functions::on_terms(["rdfValue", "rdfKind", "rdfLang", "rdfDatatype"])
        .chain(makers::functions(["rdfIri", "rdfLiteral"]))
        .for_each(|it| package.add_function(it.giving(freshet_plan::types::FieldType::Text)));
    meteor::operators().into_iter().for_each(|operator| package.add_operator(operator));
    tables::OPERATIONS.into_iter().for_each(|(name, operation)| package.add_table_operation(name, operation));
    package
}

/// Adds the functions on terms to those of Pig Latin.
pub fn with_pig_functions(mut pig: Package) -> Package {
    functions::on_terms(["RDF_VALUE", "RDF_KIND", "RDF_LANG", "RDF_DATATYPE"])
        .chain(makers::functions(["RDF_IRI", "RDF_LITERAL"]))
        .for_each(|it| pig.add_function(it));
    pig.add_function(functions::statement());
    pig.add_function(functions::triple());
    pig
}
