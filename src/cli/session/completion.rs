//! Completes the names of operators, functions, variables, fields and files.

use std::path::Path;

use super::{Lang, Session};

const PIG_WORDS: &str = "ACCUMULATE ALL AND AS ASC ASSERT BY CASE COGROUP CROSS CUBE DEFINE DENSE \
    DESC DESCRIBE DISPLAY DISTINCT DUMP ELSE END EXPLAIN FILTER FLATTEN FOREACH FULL GENERATE GROUP ILLUSTRATE IMPORT \
    INTO ITERATE JOIN LEFT LIMIT LOAD MATCHES MATCH_EVENT MATERIALIZE METEOR NOT NULL ONSCHEMA ORDER OTHERWISE OUTER RANK \
    RDFLOAD REGISTER RIGHT ROLLUP ROUNDS RSCRIPT SAMPLE SOCKET_READ SOCKET_WRITE SPLIT STORE STREAM THEN TUPLIFY UNION \
    USING WHEN WINDOW BGP_FILTER";
const PIG_NAMES: &str = "bigdecimal biginteger boolean bytearray chararray datetime double float int long JsonLoader \
    JsonStorage PigStorage TextLoader";
const METEOR_WORDS: &str = "using include return describe explain";

pub fn is_in_name(sign: char) -> bool {
    sign.is_alphanumeric() || matches!(sign, '_' | '$' | ':')
}

impl Session {
    /// Where the word that ends at `cursor` starts, and what it can become.
    pub fn complete(&self, text: &str, cursor: usize) -> (usize, Vec<String>) {
        let (lang, text) = self.language_of(text);
        let before = &text[..cursor];
        let line = before.rsplit('\n').next().unwrap_or_default();
        if line.matches('\'').count() % 2 == 1 {
            let typed = line.rsplit('\'').next().unwrap_or_default();
            return (cursor - typed.len(), paths(typed));
        }
        let mut start = before.trim_end_matches(is_in_name).len();
        // One colon parts a name from its value or type, and two are within a name.
        if let Some(colon) = before[start..].rfind(':').filter(|_| !before[start..].contains("::")) {
            start += colon + 1;
        }
        let typed = &before[start..];
        let statement = &text[before.rfind(';').map_or(0, |end| end + 1)..];
        let statement = statement.split(';').next().unwrap_or_default();
        let mut names = match before[..start].strip_suffix('.') {
            Some(owner) => self.members(lang, &owner[owner.trim_end_matches(is_in_name).len()..], statement),
            None => [self.variable_names(lang, before), self.fields_in(statement), self.words(lang, typed)]
                .concat(),
        };
        names.retain(|name| name.get(..typed.len()).is_some_and(|it| it.eq_ignore_ascii_case(typed)));
        if names.iter().any(|name| name.starts_with(typed)) {
            names.retain(|name| name.starts_with(typed));
        }
        names.sort_unstable();
        names.dedup();
        (start, names)
    }

    /// The word around the cursor.
    pub fn word_at(text: &str, cursor: usize) -> &str {
        let rest = &text[text[..cursor].trim_end_matches(is_in_name).len()..];
        rest.split(|sign| !is_in_name(sign)).next().unwrap_or_default()
    }

    /// Those of the variables that the statement names.
    fn fields_in(&self, statement: &str) -> Vec<String> {
        let fields =
            statement.split(|sign| !is_in_name(sign)).filter_map(|word| self.fields_of(word)).flatten();
        fields
            .flat_map(|name| [name.as_str(), name.rsplit("::").next().unwrap_or(name)])
            .map(str::to_owned)
            .collect()
    }

    fn members(&self, lang: Lang, owner: &str, statement: &str) -> Vec<String> {
        let (words, prefix) = (self.engine.words(lang.language()), format!("{owner}."));
        let functions = words.iter().filter_map(|word| Some(word.strip_prefix(&prefix)?.to_owned()));
        self.fields_of(owner).cloned().unwrap_or_else(|| functions.chain(self.fields_in(statement)).collect())
    }

    /// Those of earlier cells, and those that this one has assigned so far.
    fn variable_names(&self, lang: Lang, before: &str) -> Vec<String> {
        let assigned =
            before.split(';').filter_map(|statement| statement.split_once('=')?.0.split_whitespace().last());
        let known =
            self.variables.keys().map(String::as_str).chain(assigned.filter(|it| it.chars().all(is_in_name)));
        let spelled = |name: &str| match lang {
            Lang::Pig => Some(name.to_owned()).filter(|name| !name.starts_with('$')),
            Lang::Meteor => Some(format!("${}", name.trim_start_matches('$'))),
        };
        known.filter_map(spelled).collect()
    }

    fn words(&self, lang: Lang, typed: &str) -> Vec<String> {
        let is_lower = typed.starts_with(|first: char| first.is_lowercase());
        let keywords = match lang {
            Lang::Meteor => METEOR_WORDS.to_owned(),
            Lang::Pig if is_lower => format!("{} {PIG_NAMES}", PIG_WORDS.to_lowercase()),
            Lang::Pig => format!("{PIG_WORDS} {PIG_NAMES}"),
        };
        let phrases = self.engine.words(lang.language()).into_iter().chain([keywords]);
        phrases.flat_map(|phrase| Vec::from_iter(phrase.split_whitespace().map(str::to_owned))).collect()
    }
}

fn paths(typed: &str) -> Vec<String> {
    let (folder, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    let entries = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten();
    let path = |entry: std::fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let is_shown = (!name.starts_with('.') || !start.is_empty()) && !name.contains(char::is_control);
        let end = if entry.path().is_dir() { "/" } else { "" };
        (is_shown && name.starts_with(start)).then(|| format!("{folder}{name}{end}"))
    };
    let mut paths = Vec::from_iter(entries.filter_map(path));
    paths.sort_unstable();
    paths
}
