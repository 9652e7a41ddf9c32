//! Gives the result types of this package's functions, from which outputs get their columns.

use freshet_ops_core::result_types as core;
use freshet_plan::types::FieldType::{self, *};
use freshet_plan::types::Gives;

use crate::measures::is_measure;

/// The table for the functions that scripts call.
pub fn of_function(name: &str) -> Option<Gives> {
    Some(match name {
        "editDistance" | "exact" => Long.into(),
        "average" | "averageKnown" | "minimum" | "maximum" | "weighted" => Double.into(),
        "soundex" | "removeVowels" | "removeAccents" | "normalize_whitespaces" => Text.into(),
        "remove_all_characters" | "remove_all_strings" | "lower_case" | "upper_case" | "concat_strings" => {
            Text.into()
        }
        "qgrams" => FieldType::list(Text).into(),
        "diff" | "absDiff" => return core::of("-"),
        _ if is_measure(name) => Double.into(),
        _ => return None,
    })
}
