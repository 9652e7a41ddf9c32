//! The checks that CSV options pass for reading and for writing alike.

use std::collections::HashSet;

use encoding_rs::Encoding;
use freshet_plan::format::CsvOptions;

/// The encoding that the options name, if they make sense.
pub fn check_csv(options: &CsvOptions) -> Result<Option<&'static Encoding>, String> {
    let delimiter = options.delimiter;
    if !delimiter.is_ascii() || matches!(delimiter, b'\n' | b'\r') || (options.quote && delimiter == b'"') {
        return Err(format!("`{}` cannot be the `delimiter`", delimiter.escape_ascii()));
    }
    if let Some(columns) = &options.columns {
        let mut seen = HashSet::new();
        if let Some(name) = columns.iter().find(|name| !seen.insert(name.as_str())) {
            return Err(format!("`columns` names `{name}` twice"));
        }
        if columns.is_empty() {
            return Err("`columns` is empty".to_owned());
        }
    }
    options.encoding.as_deref().map(encoding).transpose()
}

/// The encoding that has this WHATWG label.
pub fn encoding(label: &str) -> Result<&'static Encoding, String> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        format!("unknown encoding `{label}`; try `utf-8`, `utf-16`, `iso-8859-1` or `windows-1252`")
    })
}
