//! The information-extraction package: operators that annotate the text of documents.
//!
//! This crate is internal to freshet and makes no promise of stability.

mod annotate;
mod annotation;
mod document;
mod entities;
mod resource;
mod sentences;
mod text;
mod using;

use freshet_plan::Package;

pub fn package() -> Package {
    let mut package = Package::new("ie");
    package.add_operator(sentences::operator());
    package.add_operator(entities::operator());
    package.add_function(document::annotations_of());
    package.add_function(document::covered_text());
    package
}
