//! `annotate entities`: marks the names that a list of regexes finds in each sentence.

use std::cmp::Reverse;
use std::ops::Range;

use freshet_ops_core::meteor::compile_regex;
use freshet_plan::operator::{Application, Context, Operator};
use freshet_plan::{Fingerprint, ScriptFault};
use regex::Regex;

use crate::annotate::{self, Annotator};
use crate::annotation::Annotations;
use crate::resource::Resource;
use crate::sentences;
use crate::text::IndexedText;
use crate::using::{Role, Using};

const KIND: &str = "entity";

struct RegexEntities {
    regexes: Vec<Regex>,
    entity_type: String,
    fingerprint: Fingerprint,
}

pub fn operator() -> Operator {
    annotate::operator("annotate entities", "Marks the names in each document", choose)
        .alias("annotate entity")
}

fn choose(context: &mut dyn Context, application: &Application) -> Result<RegexEntities, ScriptFault> {
    let known = [("regex", Role::InstantiationWithFile), ("type", Role::Named), ("ignoreCase", Role::Flag)];
    let using = Using::check(application, &known)?;
    let Some(file) = using.instantiation.and_then(|term| term.argument.as_ref()) else {
        let fault =
            ScriptFault::new(&application.span, "`annotate entities` needs an instantiation in `using`");
        return Err(fault.with_help("add `using regex 'names.txt'`"));
    };
    let (resource, ignore_case) = (Resource::read(context, file)?, using.has("ignoreCase"));
    let regexes = resource.entries(|line| {
        compile_regex(line, ignore_case).map_err(|why| format!("`{line}` is no valid regex: {why}"))
    })?;
    let entity_type = using.name("type").unwrap_or(KIND).to_owned();
    let fingerprint = resource.fingerprint().then_bytes(&entity_type).then_number(ignore_case.into());
    Ok(RegexEntities { regexes, entity_type, fingerprint })
}

impl Annotator for RegexEntities {
    fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }

    fn annotate(&self, annotations: &mut Annotations) {
        let text = annotations.text;
        let sentences = sentences::required(annotations);
        let candidates = self.regexes.iter().flat_map(|regex| {
            sentences.iter().flat_map(move |sentence| whole_word_matches(regex, text, sentence))
        });
        for entity in without_overlaps(candidates.collect()) {
            let name = &text.content[entity.clone()];
            annotations.add(KIND, entity, &[("entity", name), ("type", &self.entity_type)]);
        }
    }
}

fn whole_word_matches(
    regex: &Regex,
    text: &IndexedText,
    sentence: &Range<usize>,
) -> impl Iterator<Item = Range<usize>> {
    regex
        .find_iter(&text.content[sentence.clone()])
        .map(|found| sentence.start + found.start()..sentence.start + found.end())
        .filter(|found| {
            !found.is_empty() && !text.is_inside_word(found.start) && !text.is_inside_word(found.end)
        })
}

/// From left to right, the longest candidate that starts first, less those that overlap it.
fn without_overlaps(mut candidates: Vec<Range<usize>>) -> Vec<Range<usize>> {
    candidates.sort_unstable_by_key(|candidate| (candidate.start, Reverse(candidate.end)));
    candidates.dedup_by(|later, taken| later.start < taken.end);
    candidates
}
