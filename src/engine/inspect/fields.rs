//! The names of a variable's fields, for completion.

use std::collections::HashMap;

use freshet_plan::primitive::{Primitive, Step};
use freshet_plan::source::Source;
use freshet_plan::user_code::Dialect;
use freshet_plan::{Expr, Fingerprint, Member, Node, Value, Variable};

use super::first_rows;

const SAMPLE_ROWS: usize = 20;

/// Cutting a file can mean going through it, which a prompt must not wait for.
const MOST_BYTES: u64 = 256 << 20;

/// `known` keeps the names for each node from call to call.
pub fn field_names(variable: &Variable, known: &mut HashMap<Fingerprint, Vec<String>>) -> Vec<String> {
    if variable.dialect == Dialect::Pig {
        return variable.columns.clone().unwrap_or_default();
    }
    for node in Node::all_under([&variable.node]) {
        if known.contains_key(&node.fingerprint()) {
            continue;
        }
        let mut names = Vec::from_iter(node.inputs().iter().flat_map(|it| known[&it.fingerprint()].clone()));
        match node.primitive() {
            Primitive::Source(source, _) => names = of_records(&sample(&**source)),
            Primitive::Rows { rows, .. } => names = of_records(&rows[..rows.len().min(SAMPLE_ROWS)]),
            Primitive::Map(steps) => steps.iter().for_each(|step| follow(step, &mut names)),
            _ => {}
        }
        let unique = (0..names.len()).filter(|place| !names[..*place].contains(&names[*place]));
        known.insert(node.fingerprint(), unique.map(|place| names[place].clone()).collect());
    }
    known[&variable.node.fingerprint()].clone()
}

fn sample(source: &dyn Source) -> Vec<Vec<Value>> {
    // Reading a pipe would take its data from the script.
    let is_harmless = |file: &freshet_plan::source::InputFile| file.path.is_file() && file.size <= MOST_BYTES;
    match source.files() {
        Ok(files) if files.iter().all(is_harmless) => first_rows(source, SAMPLE_ROWS).unwrap_or_default(),
        _ => Vec::new(),
    }
}

fn of_records(rows: &[Vec<Value>]) -> Vec<String> {
    let objects =
        rows.iter().filter_map(|row| if let Some(Value::Object(it)) = row.first() { Some(it) } else { None });
    objects.flat_map(|fields| fields.iter().map(|(name, _)| name.to_string())).collect()
}

fn follow(step: &Step, names: &mut Vec<String>) {
    let Step::Project(columns) = step else { return };
    let Some(Expr::Object(members)) = columns.first() else { return };
    let earlier = std::mem::take(names);
    for member in members {
        match member {
            Member::Named(name, _) => names.push(name.to_string()),
            Member::Spread(_) => names.extend(earlier.iter().cloned()),
            Member::Computed(..) => {}
        }
    }
}
