//! Functions that bring values into a form in which they can be compared.

use freshet_ops_core::meteor::argument::{array, needs, null_for_null, text, whole};
use freshet_ops_core::meteor::cast;
use freshet_plan::{Fault, Function, Outcome, Package, Text, Value};
use unicode_normalization::UnicodeNormalization;

pub fn functions() -> Vec<Function> {
    let mut core = Package::new(Package::CORE);
    freshet_ops_core::meteor::add_functions(&mut core);
    let core = |name| core.function(name).expect("it is a core function").clone();
    let renamed = |name: &str, original| {
        let original = core(original);
        Function::new(name, original.arity().clone(), original.summary(), move |it| original.body().call(it))
    };
    let (minus, abs) = (core("-"), core("abs"));
    vec![
        null_for_null("qgrams", 2..=2, "qgrams(s, q) gives all substrings of length q", qgrams),
        rewriting("removeVowels", "removeVowels(s) drops a, e, i, o and u", |it| {
            without(&String::from_iter(it.nfc()), "aeiouAEIOU")
        }),
        rewriting("removeAccents", "removeAccents(s) drops the accents of letters", without_accents),
        rewriting(
            "normalize_whitespaces",
            "normalize_whitespaces(s) trims, and leaves single spaces",
            |it| it.split_whitespace().collect::<Vec<_>>().join(" "),
        ),
        null_for_null("remove_all_characters", 2..=2, "remove_all_characters(s, chars) drops those", |it| {
            let name = "remove_all_characters";
            Ok(without(&printed(name, it[0])?, text(name, it[1])?).into())
        }),
        null_for_null("remove_all_strings", 2..=2, "remove_all_strings(s, array) drops each in turn", |it| {
            let name = "remove_all_strings";
            let mut rest = printed(name, it[0])?.to_string();
            for unwanted in array(name, it[1])?.iter().filter(|it| !it.is_null()) {
                rest = rest.replace(text(name, unwanted)?, "");
            }
            Ok(rest.into())
        }),
        renamed("lower_case", "lower"),
        renamed("upper_case", "upper"),
        renamed("concat_strings", "concat"),
        renamed("diff", "-"),
        Function::new("absDiff", 2..=2, "absDiff(a, b) gives abs(a - b)", move |it| {
            abs.body().call(&[&minus.body().call(it)?])
        }),
    ]
}

/// A string as it is, and a number or a date as it is written.
fn printed(function: &str, value: &Value) -> Result<Text, Fault> {
    if !value.is_number() && !matches!(value, Value::Date(_)) {
        text(function, value)?;
    }
    Ok(cast::to_text(value))
}

fn rewriting(name: &'static str, summary: &'static str, rewrite: fn(&str) -> String) -> Function {
    null_for_null(name, 1..=1, summary, move |it| Ok(rewrite(&printed(name, it[0])?).into()))
}

pub fn without(text: &str, characters: &str) -> String {
    text.chars().filter(|it| !characters.contains(*it)).collect()
}

/// Only the combining diacritical marks go: the vowel signs of Indic scripts are marks too, but no accents.
fn without_accents(text: &str) -> String {
    text.nfd().filter(|it| !('\u{300}'..='\u{36f}').contains(it)).nfc().collect()
}

fn qgrams(arguments: &[&Value]) -> Outcome {
    let length = usize::try_from(whole("qgrams", arguments[1])?).ok().filter(|length| *length > 0);
    let length = length.ok_or_else(|| needs("qgrams", "a length from 1", arguments[1]))?;
    let text = crate::comparable::text(arguments[0]).unwrap_or_default();
    let borders: Vec<usize> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
    let length = length.min(borders.len() - 1).max(1);
    Ok(Value::array(borders.windows(length + 1).map(|gram| text[gram[0]..gram[length]].into())))
}
