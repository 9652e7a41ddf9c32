//! The result types of this package's functions and steps, from which outputs get their columns.

use freshet_plan::Key;
use freshet_plan::operator::effects::Kind;
use freshet_plan::types::FieldType::{self, *};
use freshet_plan::types::{Gives, Operand};

use crate::kinds::TEXT;

/// The table for functions and steps that capture nothing that bears on their type.
pub fn of(name: &str) -> Option<Gives> {
    Some(match name {
        "coveredText" => Text.into(),
        "ie:pieces" => FieldType::list(Tuple(vec![Text, Any, Long])).into(),
        "ie:document" | "ie:record" => Gives::by(|it| match &it[0].ty {
            Text => FieldType::record([(TEXT, Text)]),
            Mixed => Any,
            record => record.clone(),
        }),
        _ => return None,
    })
}

/// The type of an array of new annotations of one kind.
pub fn of_annotations(kind: &Kind) -> FieldType {
    let ty = |name| match name {
        "start" | "end" => Long,
        "score" => Double,
        "from" | "to" => Any,
        _ => Text,
    };
    FieldType::list(FieldType::record(kind.fields.iter().map(|&name| (name, ty(name)))))
}

/// The type of a record with a new part at the path, or without that part if the new one is missing.
pub fn of_put(record: &FieldType, path: &[Key], new: &Operand) -> FieldType {
    match path.split_last() {
        Some((Key::Field(last), above)) if new.constant.as_ref().is_some_and(|it| it.is_missing()) => {
            let within = above.iter().fold(record.clone(), |ty, key| ty.get(key));
            record.with_part(above, within.without(|name| name == last.as_str()))
        }
        _ => record.with_part(path, new.ty.clone()),
    }
}
