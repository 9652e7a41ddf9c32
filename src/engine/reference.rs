//! Reference text, from what operators and functions declare.

use std::fmt::Write;

use freshet_plan::operator::effects::{Effects, Kind};
use freshet_plan::operator::{Operator, Property, PropertyKind};
use freshet_plan::{Function, Package, nearest};

use super::{Engine, Error, Language};

fn functions(package: &Package) -> Vec<(&str, Option<&Function>)> {
    let mut names = match package.name() {
        Package::PIG => Vec::from_iter(freshet_lang::pig::offered(package)),
        _ => Vec::from_iter(freshet_lang::meteor::offered(package)),
    };
    names.sort_unstable();
    names.dedup();
    names
        .into_iter()
        .map(|name| (name, package.function(name).filter(|_| package.second_order(name).is_none())))
        .collect()
}

impl Engine {
    /// Without a name, a list of all operators and functions. With the name of one, or of a package, its reference.
    pub fn reference(&self, name: Option<&str>) -> Result<String, Error> {
        let registry = self.registry();
        let Some(name) = name else { return Ok(joined(registry.packages().iter().map(overview))) };
        let (prefix, own) = name.split_once(':').map_or((None, name), |(prefix, own)| (Some(prefix), own));
        let mut entries = Vec::new();
        for package in registry.packages().iter().filter(|it| prefix.is_none_or(|prefix| prefix == it.name()))
        {
            let is_meant =
                |name: &String| name == own || name.strip_prefix(own).is_some_and(|it| it.starts_with(' '));
            let operators = package.operators().iter().filter(|operator| operator.names.iter().any(is_meant));
            entries.extend(operators.map(|operator| operator_entry(package, operator)));
            let functions = functions(package).into_iter().filter(|(name, _)| name.eq_ignore_ascii_case(own));
            entries.extend(functions.map(|(name, function)| function_entry(package, name, function)));
        }
        entries.extend(registry.package(name).map(|package| {
            let functions =
                functions(package).into_iter().map(|(name, it)| function_entry(package, name, it));
            joined(package.operators().iter().map(|it| operator_entry(package, it)).chain(functions))
        }));
        if entries.is_empty() {
            let words = [self.words(Language::Meteor), self.words(Language::Pig)].concat();
            let help = nearest(own, words.iter().map(String::as_str))
                .map_or("`freshet operators` lists them".to_owned(), |near| {
                    format!("did you mean `{near}`?")
                });
            return Err(Error::usage(format!(
                "there is no operator, function or package `{name}`\nhelp: {help}"
            )));
        }
        Ok(joined(entries.into_iter()))
    }

    /// The names that packages give to a language: of functions, and in Meteor of packages, operators and properties.
    pub fn words(&self, language: Language) -> Vec<String> {
        let (registry, mut words) = (self.registry(), Vec::new());
        for package in registry.packages() {
            let functions = functions(package).into_iter().map(|(name, _)| name.to_owned());
            match (language, package.name() == Package::PIG) {
                (Language::Pig, true) => words.extend(functions),
                (Language::Pig, false) => {
                    let names = functions.map(|name| format!("{}.{name}", package.name()));
                    words.extend(
                        names.filter(|name| self.packages.iter().any(|it| it.pig_function(name).is_some())),
                    );
                }
                (Language::Meteor, true) => {}
                (Language::Meteor, false) => {
                    words.extend(functions.chain([package.name().to_owned()]));
                    for operator in package.operators() {
                        words.extend(operator.names.iter().cloned());
                        words.extend(operator.properties.iter().map(|property| property.name().to_owned()));
                    }
                }
            }
        }
        words.sort_unstable();
        words.dedup();
        words
    }
}

fn joined(entries: impl Iterator<Item = String>) -> String {
    Vec::from_iter(entries).join("\n")
}

fn overview(package: &Package) -> String {
    let mut text = format!("Package {}\n", package.name());
    let width = package.operators().iter().map(|operator| operator.name().len()).max().unwrap_or(0);
    for operator in package.operators() {
        let _ = writeln!(text, "  {:width$}  {}", operator.name(), operator.summary);
    }
    let mut line = "  Functions:".to_owned();
    for (name, _) in functions(package) {
        if line.len() + name.len() >= 100 {
            let _ = writeln!(text, "{}", std::mem::replace(&mut line, "   ".to_owned()));
        }
        line = format!("{line} {name}");
    }
    if line.ends_with(':') { text } else { text + &line + "\n" }
}

fn operator_entry(package: &Package, operator: &Operator) -> String {
    let outputs = match operator.outputs {
        0 => "",
        1 => "$out = ",
        2 => "$out1 [, $out2] = ",
        _ => "$out1 [, $out2 ...] = ",
    };
    let (least, most) = (*operator.inputs.start(), *operator.inputs.end());
    let input = |number: &str| format!("$in{number}{}", if operator.keyed { " [by EXPRESSION]" } else { "" });
    let needed = (1..=least).map(|number| if most == 1 { input("") } else { input(&number.to_string()) });
    let mut inputs = Vec::from_iter(needed).join(", ");
    if most > least {
        let _ = write!(
            inputs,
            " [{}$in{}{}]",
            if least > 0 { ", " } else { "" },
            least + 1,
            if most > least + 1 { " ..." } else { "" }
        );
    }
    let mut text = format!("{outputs}{} {}", operator.name(), inputs.trim()).trim_end().to_owned();
    operator.properties.iter().for_each(|property| _ = write!(text, "\n        {}", usage(property)));
    let _ = writeln!(
        text,
        ";\n  {}. An operator of package {}.",
        operator.summary.trim_end_matches('.'),
        package.name()
    );
    let Effects { reads, writes, needs, gives } = operator.effects;
    let kinds = |kinds: &[Kind]| Vec::from_iter(kinds.iter().map(|kind| kind.name));
    for (heading, names) in [
        ("Reads the fields", reads.to_vec()),
        ("Writes the fields", writes.to_vec()),
        ("Needs the annotations", kinds(needs)),
        ("Gives the annotations", kinds(gives)),
    ] {
        if !names.is_empty() {
            let _ = writeln!(text, "  {heading}: {}.", names.join(", "));
        }
    }
    if operator.names.len() > 1 {
        let _ = writeln!(text, "  Also called: {}.", operator.names[1..].join(", "));
    }
    text
}

fn usage(property: &Property) -> String {
    let value = match &property.kind {
        PropertyKind::Expression => "EXPRESSION".to_owned(),
        PropertyKind::Binding => "[$name =] EXPRESSION".to_owned(),
        PropertyKind::Terms => "TERM [and TERM ...]".to_owned(),
        PropertyKind::Clauses(word, properties) => {
            format!("'[' {word} $name {}, ... ']'", Vec::from_iter(properties.iter().map(usage)).join(" "))
        }
    };
    let usage = format!("{} {value}", property.names.join(" | "));
    if property.required { usage } else { format!("[{usage}]") }
}

/// A function has no declaration if the compiler builds each call of it.
fn function_entry(package: &Package, name: &str, function: Option<&Function>) -> String {
    let place =
        if package.name() == Package::PIG { "Pig".to_owned() } else { format!("package {}", package.name()) };
    let Some(function) = function else {
        return format!("{name}(...)\n  A function of {place}. The manual describes its arguments.\n");
    };
    let (least, most) = (*function.arity().start(), *function.arity().end());
    let argument =
        |number: usize| if number <= least { format!("x{number}") } else { format!("[x{number}]") };
    let mut arguments = Vec::from_iter((1..=if most == usize::MAX { least } else { most }).map(argument));
    arguments.extend((most == usize::MAX).then(|| "...".to_owned()));
    format!(
        "{name}({})\n  {}. A function of {place}.\n",
        arguments.join(", "),
        function.summary().trim_end_matches('.')
    )
}
