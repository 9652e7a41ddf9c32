//! The data-cleansing package: similarity measures, and operators that find and merge duplicates.
//!
//! This crate is internal to freshet and makes no promise of stability.

mod combinators;
mod matching;
mod measures;
mod pair_condition;
mod remove_duplicates;
mod retain;
mod soundex;

use freshet_plan::Package;

const NAME: &str = "cleansing";

pub fn package() -> Package {
    let mut package = Package::new(NAME);
    for function in [measures::functions(), combinators::functions(), vec![soundex::function()]].concat() {
        package.add_function(function);
    }
    package.add_alias("identity", "exact");
    package.add_operator(remove_duplicates::operator());
    package
}
