//! Finds which files of a crate use which others. A path counts for the file that defines its item, whatever re-exports
//! lie between.

use std::collections::{BTreeMap, BTreeSet};

use super::tokens::{is_name, item_length, tokens};

/// A module's path from the root of its crate, which is the empty path.
pub type ModulePath = Vec<String>;

/// For each file, by its module, the files that it uses and one name that it takes from each.
pub type Imports = BTreeMap<ModulePath, BTreeMap<ModulePath, String>>;

const DEFINING_WORDS: [&str; 7] = ["const", "enum", "fn", "static", "struct", "trait", "type"];

#[derive(Default)]
struct Module<'a> {
    /// The module whose file holds this one. That is another only for a `mod` with a block.
    file: ModulePath,
    defined: BTreeSet<&'a str>,
    /// The names that `use` binds, with their paths. A glob binds `*`.
    bound: Vec<(&'a str, Vec<&'a str>)>,
    /// The paths in its code. A re-export that the module has no use for itself is not among them.
    used: Vec<Vec<&'a str>>,
}

#[derive(PartialEq)]
enum Target {
    Module(ModulePath),
    ItemOf(ModulePath),
}

#[derive(Default)]
struct Crate<'a>(BTreeMap<ModulePath, Module<'a>>);

/// The imports among these files, which are given by their modules.
pub fn imports(sources: &BTreeMap<ModulePath, String>) -> Imports {
    let mut modules = Crate::default();
    sources.iter().for_each(|(file, source)| modules.read(file, file, &tokens(source)));
    let mut imports = Imports::new();
    for (place, module) in &modules.0 {
        let used = imports.entry(module.file.clone()).or_default();
        for path in BTreeSet::from_iter(&module.used) {
            for target in modules.resolve(place, path, &mut Vec::new()) {
                if let Target::ItemOf(owner) = target {
                    used.entry(modules.0[&owner].file.clone()).or_insert_with(|| path.join("::"));
                }
            }
        }
        used.remove(&module.file);
    }
    imports
}

impl<'a> Crate<'a> {
    fn read(&mut self, file: &ModulePath, place: &ModulePath, tokens: &[&'a str]) {
        let mut module = Module { file: file.clone(), ..Module::default() };
        let (mut at, mut depth) = (0, 0);
        while at < tokens.len() {
            let before = |back: usize| at.checked_sub(back).map_or("", |at| tokens[at]);
            at += match &tokens[at..] {
                ["use", rest @ ..] if rest[0] != "<" => {
                    let (mut bound, length) = (Vec::new(), rest.iter().position(|it| *it == ";").unwrap());
                    read_use(&mut &rest[..length], Vec::new(), &mut bound);
                    // A trait is used without being named again.
                    if !matches!(before(1), "pub" | ")") {
                        module.used.extend(bound.iter().map(|(_, path)| path.clone()));
                    }
                    module.bound.extend(bound);
                    length + 1
                }
                ["mod", _, ";", ..] => 3,
                rest @ ["mod", name, "{", ..] => {
                    let length = item_length(rest);
                    self.read(file, &child(place, name), &rest[3..length - 1]);
                    length
                }
                [word, name, ..] if DEFINING_WORDS.contains(word) && before(1) != "'" && *name != "fn" => {
                    module.defined.extend((depth == 0).then_some(name));
                    1 + usize::from(is_name(name))
                }
                ["macro_rules", "!", name, ..] => {
                    module.defined.insert(name);
                    3
                }
                rest @ [first, ..] if is_name(first) => {
                    let further =
                        rest[1..].chunks(2).take_while(|it| matches!(it, ["::", name] if is_name(name)));
                    let path = Vec::from_iter([*first].into_iter().chain(further.map(|it| it[1])));
                    let length = 2 * path.len() - 1;
                    let is_member = before(1) == "." && before(2) != "." || before(1) == "::";
                    module.used.extend((!is_member).then_some(path));
                    length
                }
                rest => {
                    depth += i32::from(rest[0] == "{") - i32::from(rest[0] == "}");
                    1
                }
            };
        }
        self.0.insert(place.clone(), module);
    }

    /// What a path means in a module: nothing if it leads out of the crate, and perhaps both a module and a function.
    fn resolve(
        &self,
        from: &ModulePath,
        path: &[&'a str],
        open: &mut Vec<(ModulePath, &'a str)>,
    ) -> Vec<Target> {
        let mut place = from.clone();
        for (at, name) in path.iter().enumerate() {
            match *name {
                "crate" => place.clear(),
                "super" => place.truncate(place.len() - 1),
                "self" => {}
                _ => {
                    let targets = self.look_up(&place, name, open);
                    let inner = targets
                        .iter()
                        .find_map(|it| if let Target::Module(it) = it { Some(it) } else { None });
                    match inner {
                        Some(inner) if at + 1 < path.len() => place = inner.clone(),
                        // Only a macro can have defined a name that a module is asked for and does not show.
                        None if at > 0 && targets.is_empty() && !self.passes_on(&place, name) => {
                            return vec![Target::ItemOf(place)];
                        }
                        _ => return targets,
                    }
                }
            }
        }
        vec![Target::Module(place)]
    }

    fn passes_on(&self, place: &ModulePath, name: &str) -> bool {
        self.0[place].bound.iter().any(|(bound, _)| [name, "*"].contains(bound))
    }

    /// `open` holds the look-ups that are under way, since two modules may take all names from each other.
    fn look_up(
        &self,
        place: &ModulePath,
        name: &'a str,
        open: &mut Vec<(ModulePath, &'a str)>,
    ) -> Vec<Target> {
        let (module, inner) = (&self.0[place], child(place, name));
        let mut targets = Vec::from_iter(self.0.contains_key(&inner).then_some(Target::Module(inner)));
        targets.extend(module.defined.contains(name).then(|| Target::ItemOf(place.clone())));
        if open.contains(&(place.clone(), name)) {
            return targets;
        }
        open.push((place.clone(), name));
        let paths =
            |wanted| module.bound.iter().filter(move |(bound, _)| *bound == wanted).map(|(_, path)| path);
        paths(name).for_each(|path| targets.extend(self.resolve(place, path, open)));
        if targets.is_empty() && paths(name).next().is_none() {
            for glob in paths("*") {
                for target in self.resolve(place, glob, open) {
                    if let Target::Module(other) = target {
                        targets.extend(self.look_up(&other, name, open));
                    }
                }
            }
        }
        open.pop();
        targets
    }
}

/// Takes one tree of a `use` off the tokens, and lists the names that it binds.
fn read_use<'a>(tokens: &mut &[&'a str], mut path: Vec<&'a str>, bound: &mut Vec<(&'a str, Vec<&'a str>)>) {
    let mut alias = None;
    while !matches!(tokens, [] | ["," | "}", ..]) {
        match *tokens.split_off_first().unwrap() {
            "{" => loop {
                if tokens[0] != "}" {
                    read_use(tokens, path.clone(), bound);
                }
                if tokens.split_off_first() == Some(&"}") {
                    return;
                }
            },
            "as" => alias = tokens.split_off_first().copied(),
            "*" => alias = Some("*"),
            "::" => {}
            "self" if !path.is_empty() => {}
            name => path.push(name),
        }
    }
    bound.push((alias.unwrap_or(path[path.len() - 1]), path));
}

fn child(place: &ModulePath, name: &str) -> ModulePath {
    [place, &[name.to_owned()][..]].concat()
}
