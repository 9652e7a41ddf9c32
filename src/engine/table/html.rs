//! A table as HTML.

use std::fmt::Write;

use super::Table;

/// Browsers slow down on more.
const MOST_ROWS: usize = 1000;
const MOST_CHARACTERS: usize = 2000;

/// Text that stays text in HTML and in XML, which allows few control characters.
pub(super) fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            // Zeppelin looks for its own orders at the start of each line.
            '&' | '<' | '>' | '"' | '\'' | '\n' => _ = write!(escaped, "&#{};", u32::from(character)),
            '\t' => escaped.push(character),
            '\u{fffe}' | '\u{ffff}' => escaped.push(char::REPLACEMENT_CHARACTER),
            _ if character.is_control() => escaped.extend(character.escape_default()),
            _ => escaped.push(character),
        }
    }
    escaped
}

impl Table {
    /// A `<figure>` with the chart that the script asks for, or else with the first 1,000 rows.
    pub fn to_html(&self) -> String {
        let (content, note) = match self.chart() {
            Some(Ok(svg)) => return format!("<figure class=\"freshet\" style=\"margin:0\">{svg}</figure>"),
            Some(Err(reason)) => (self.head(MOST_ROWS), format!("; no chart, since {reason}")),
            None => (self.head(MOST_ROWS), String::new()),
        };
        let caption = escaped(&format!("{}: {}{note}", self.name, content.extent()));
        // The classes keep Jupyter from reading the text between two `$` as a formula.
        format!(
            "<figure class=\"freshet tex2jax_ignore mathjax_ignore\" style=\"margin:0\">{}\
             <figcaption>{caption}</figcaption></figure>",
            content.html_table()
        )
    }

    fn html_table(&self) -> String {
        let rows = Vec::from_iter(self.rows());
        let numeric = Table::numeric_columns(&rows, self.columns.len());
        let cell = |tag: &str, column: usize, text: &str| {
            let end = text.char_indices().nth(MOST_CHARACTERS).map(|(end, _)| end);
            let text = end.map_or_else(|| escaped(text), |end| escaped(&text[..end]) + "…");
            format!(
                "<{tag} style=\"text-align:{}\">{text}</{tag}>",
                if numeric[column] { "right" } else { "left" }
            )
        };
        let head: String =
            self.columns.iter().enumerate().map(|(column, name)| cell("th", column, name)).collect();
        let mut html = format!("<table><thead><tr>{head}</tr></thead><tbody>\n");
        for row in &rows {
            let cells =
                row.iter().enumerate().map(|(column, it)| cell("td", column, it.as_deref().unwrap_or("")));
            let _ = writeln!(html, "<tr>{}</tr>", String::from_iter(cells));
        }
        html + "</tbody></table>"
    }
}
