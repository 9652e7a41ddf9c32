//! Meteor's core operators.

mod display;
mod files;
mod group;
mod join;
mod order;
mod records;
mod replace;
mod sets;

use freshet_plan::Package;

/// The operators and functions that every Meteor script sees.
pub fn core_package() -> Package {
    let mut package = Package::new(Package::CORE);
    let families = [
        files::operators,
        display::operators,
        records::operators,
        sets::operators,
        order::operators,
        join::operators,
        group::operators,
        replace::operators,
    ];
    families.into_iter().flat_map(|family| family()).for_each(|operator| package.add_operator(operator));
    crate::meteor::add_functions(&mut package);
    package.declare_types(crate::result_types::of);
    package
}
