//! Holds each crate to the rule that its files do not import each other in a circle.
//!
//! The one exception is a circle that passes through a module and stays among that module's own children. So a reader
//! can take the files of a folder in an order in which each needs only earlier ones and the folder's `mod.rs`.

mod imports;
mod tokens;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use imports::{Imports, ModulePath, imports};

type Files = BTreeSet<ModulePath>;

/// The files that can be reached from one, without leaving `within`.
fn reached(imports: &Imports, within: &Files, from: &ModulePath) -> Files {
    let (mut seen, mut next) = (Files::new(), vec![from]);
    while let Some(file) = next.pop() {
        next.extend(imports[file].keys().filter(|it| within.contains(*it) && seen.insert((*it).clone())));
    }
    seen
}

/// The largest sets of files in which each leads to all others, less those that the rule allows.
fn circles(imports: &Imports, within: &Files) -> BTreeSet<Files> {
    let reach = BTreeMap::from_iter(within.iter().map(|file| (file, reached(imports, within, file))));
    let circle_of =
        |file| Files::from_iter(reach[file].iter().filter(|it| reach[it].contains(file)).cloned());
    let mut found = BTreeSet::new();
    for mut circle in BTreeSet::from_iter(within.iter().map(circle_of)) {
        let Some(first) = circle.first().cloned() else { continue };
        if circle.iter().all(|file| file.starts_with(&first)) {
            circle.remove(&first);
            found.extend(circles(imports, &circle));
        } else {
            found.insert(circle);
        }
    }
    found
}

/// A line for each file of a forbidden circle, with what it takes from the others.
fn report(sources: &BTreeMap<ModulePath, String>) -> String {
    let imports = imports(sources);
    let mut report = String::new();
    for circle in circles(&imports, &sources.keys().cloned().collect()) {
        for file in &circle {
            let used = imports[file].iter().filter(|(other, _)| circle.contains(*other));
            let used = Vec::from_iter(used.map(|(other, name)| format!("{} ({name})", other.join("/"))));
            report += &format!("{} uses {}\n", file.join("/"), used.join(", "));
        }
        report += "\n";
    }
    report
}

fn module_of(file: &str) -> ModulePath {
    let names = file.trim_end_matches(".rs").split('/');
    names.filter(|name| !matches!(*name, "lib" | "mod")).map(str::to_owned).collect()
}

fn read_sources(root: &Path, folder: &Path, sources: &mut BTreeMap<ModulePath, String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let file = path.strip_prefix(root).unwrap().to_str().unwrap();
        if path.is_dir() {
            read_sources(root, &path, sources);
        } else if file.ends_with(".rs") {
            sources.insert(module_of(file), fs::read_to_string(&path).unwrap());
        }
    }
}

#[test]
fn no_files_of_a_crate_import_each_other_in_a_circle() {
    let project = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folders = fs::read_dir(project).unwrap().map(|entry| entry.unwrap().path()).chain([project.into()]);
    let roots = BTreeSet::from_iter(folders.map(|it| it.join("src")).filter(|it| it.join("lib.rs").exists()));
    assert!(roots.contains(&project.join("plan/src")));
    let mut all = String::new();
    for root in roots {
        let mut sources = BTreeMap::new();
        read_sources(&root, &root, &mut sources);
        let report = report(&sources);
        if !report.is_empty() {
            all += &format!("In {}:\n{report}", root.display());
        }
    }
    assert!(all.is_empty(), "files import each other in a circle\n{all}");
}

fn report_on(files: &[(&str, &str)]) -> String {
    report(&files.iter().map(|(file, source)| (module_of(file), source.to_string())).collect())
}

#[test]
fn a_circle_is_found_however_its_paths_are_written() {
    let root = "mod a; mod b; pub use a::{A as Renamed, A}; pub use self::b::*;";
    for (b, name) in [
        ("use crate::a::A;", "crate::a::A"),
        ("use super::{Renamed as Other};", "super::Renamed"),
        ("use crate::{a::{self}}; fn f() { a::A::new() }", "a::A::new"),
        ("use super::*; fn f<'a>(_: &'a A, _: [u8; '\"' as usize]) {}", "A"),
        ("mod inner { fn f() -> super::super::A {} }", "super::super::A"),
    ] {
        let b = format!("pub struct B; {b}");
        let report = report_on(&[("lib.rs", root), ("a.rs", "pub struct A(crate::B);"), ("b.rs", &b)]);
        assert_eq!(report, format!("a uses b (crate::B)\nb uses a ({name})\n\n"));
    }
}

#[test]
fn comments_strings_and_tests_make_no_circle() {
    let b = "/// [`crate::a::A`]\npub const B: &str = r#\"\" crate::a::A\"#; #[cfg(test)] mod tests { use crate::a::A; }";
    assert_eq!(report_on(&[("lib.rs", ""), ("a.rs", "pub struct A(crate::b::B);"), ("b.rs", b)]), "");
}

#[test]
fn only_a_module_may_form_a_circle_with_its_children() {
    let with = |first: &str, second: &str| {
        report_on(&[
            ("lib.rs", ""),
            ("other.rs", "pub struct Other(crate::parent::Parent);"),
            ("parent/mod.rs", "pub struct Parent(first::First, self::second::Second);"),
            ("parent/first.rs", &format!("pub struct First(super::Parent, {first});")),
            ("parent/second.rs", &format!("pub struct Second(super::Parent, {second});")),
        ])
    };
    assert_eq!(with("super::second::Second", ""), "");
    assert!(
        with("super::second::Second", "super::first::First").starts_with("parent/first uses parent/second")
    );
    assert!(with("crate::other::Other", "").starts_with("other uses parent"));
}
