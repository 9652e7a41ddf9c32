//! The options that a loader takes in its last argument, such as `'-encoding windows-1252 -skip 2'`.
//!
//! They are the properties of Meteor's `read`. Apache Pig has none of them.

use freshet_plan::format::{CsvOptions, ReadFormat};
use freshet_plan::{ScriptFault, Text};

use crate::pig::Result;
use crate::pig::delimiter::delimiter;
use crate::pig::syntax::{Using, Word};
use crate::pig::typing::short_name;

/// Every loader takes the first two, and only AutoLoader the others.
const NAMES: [&str; 11] = [
    "encoding",
    "union",
    "delimiter",
    "quote",
    "header",
    "columns",
    "skip",
    "footer",
    "totals",
    "decimal",
    "nulls",
];

/// The name and the value of each.
#[derive(Clone, Default)]
pub(super) struct LoaderOptions(Vec<(&'static str, Word)>);

impl LoaderOptions {
    /// Takes the options off the arguments of a loader, if it has any.
    pub fn split(mut using: Option<Using>) -> Result<(Option<Using>, LoaderOptions)> {
        let mut options = LoaderOptions::default();
        let Some(Using { name, arguments }) = &mut using else { return Ok((using, options)) };
        let is_auto = short_name(&name.text) == "AutoLoader";
        let known = if is_auto { &NAMES[..] } else { &NAMES[..2] };
        let starts =
            |text: &str, name: &str| text.strip_prefix('-').is_some_and(|rest| rest.starts_with(name));
        let has_options = |last: &mut Word| {
            (is_auto && last.text.starts_with('-')) || known.iter().any(|name| starts(&last.text, name))
        };
        let Some(Word { text, span }) = arguments.pop_if(has_options) else { return Ok((using, options)) };
        let mut words = text.split(' ').filter(|word| !word.is_empty());
        while let Some(word) = words.next() {
            let unknown = || {
                ScriptFault::new(&span, format!("`{word}` is no option here"))
                    .suggesting(word, known.iter().map(|it| format!("-{it}")))
            };
            let name = known.iter().find(|name| word.strip_prefix('-') == Some(name)).ok_or_else(unknown)?;
            let value =
                words.next().ok_or_else(|| ScriptFault::new(&span, format!("`{word}` needs a value")))?;
            options.0.push((name, Word { text: value.to_owned(), span: span.clone() }));
        }
        options.parsed::<bool>("union")?;
        Ok((using, options))
    }

    fn get(&self, name: &str) -> Option<&Word> {
        self.0.iter().rfind(|(known, _)| *known == name).map(|(_, value)| value)
    }

    fn parsed<T: std::str::FromStr>(&self, name: &str) -> Result<Option<T>> {
        let unfit = |Word { text, span }: &Word| {
            ScriptFault::new(span, format!("`{text}` is no value for `-{name}`"))
        };
        self.get(name).map(|value| value.text.parse().map_err(|_| unfit(value))).transpose()
    }

    /// The format with the options that any format can have.
    pub fn around(&self, format: ReadFormat) -> ReadFormat {
        format.with(
            self.get("encoding").map(|it| it.text.clone()),
            self.get("union").is_some_and(|it| it.text == "true"),
        )
    }

    /// Those of a table whose separator is `usual`, unless it is detected or given.
    pub fn table(&self, usual: u8) -> Result<CsvOptions> {
        let list = |name| self.get(name).map(|value| value.text.split(','));
        let decimal = match self.get("decimal") {
            Some(Word { text, span }) if text != "." && text != "," => {
                return Err(ScriptFault::new(span, "`-decimal` takes `.` or `,`"));
            }
            point => point.map(|point| point.text.as_bytes()[0]),
        };
        Ok(CsvOptions {
            delimiter: self.get("delimiter").map_or(Ok(usual), delimiter)?,
            is_delimiter_given: self.get("delimiter").is_some(),
            quote: self.parsed("quote")?.unwrap_or(true),
            is_quote_given: self.get("quote").is_some(),
            header: self.parsed("header")?.unwrap_or(self.get("columns").is_none()),
            is_header_given: self.get("header").is_some(),
            columns: list("columns").map(|names| names.map(Text::from).collect()),
            nulls: list("nulls").map(|marks| marks.map(str::to_owned).collect()),
            skip: self.parsed("skip")?,
            footer: self.parsed("footer")?,
            totals: self.parsed("totals")?,
            decimal,
            ..CsvOptions::usual(usual)
        })
    }
}
