//! Tells whether typed lines end a statement. It only counts quotes and brackets, and leaves faults to the compiler.

use super::Lang;

/// These end with their line.
const PIG_LINES: &str = "%declare %default cat cd copyfromlocal copytolocal cp describe display dump exec explain fs \
    illustrate ls mkdir mv pwd register rm rmf run set sh";

pub fn is_complete(lang: Lang, text: &str) -> bool {
    let (mut rest, mut depth, mut statement) = (text, 0_usize, "");
    while let Some(first) = rest.chars().next() {
        let enclosed = |opening: &str, closing: &str| {
            let inner = rest.strip_prefix(opening)?;
            Some(inner.find(closing).map(|end| opening.len() + end + closing.len()))
        };
        let line = rest.find('\n').unwrap_or(rest.len());
        let is_pig = lang == Lang::Pig;
        let (length, is_gap) = match first {
            _ if first.is_whitespace() => (Some(first.len_utf8()), true),
            _ if rest.starts_with(if is_pig { "--" } else { "//" }) => (Some(line), true),
            _ if let Some(length) = enclosed("/*", "*/") => (length, true),
            _ if is_pig && let Some(length) = enclosed("<%", "%>") => (length, statement.is_empty()),
            _ if is_pig && statement.is_empty() && is_command(&rest[..line]) => (Some(line), true),
            '\'' | '"' | '`' => (quoted_length(rest, first), false),
            _ => (Some(first.len_utf8()), false),
        };
        let Some(length) = length else { return false };
        if !is_gap {
            match first {
                '(' | '[' | '{' => depth += 1,
                ')' | ']' | '}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            statement = if statement.is_empty() { rest } else { statement };
            if depth == 0
                && (first == ';'
                    || (is_pig && first == '}' && ends_at_brace(&statement[..statement.len() - rest.len()])))
            {
                statement = "";
            }
        }
        rest = &rest[length..];
    }
    statement.is_empty()
}

fn is_command(line: &str) -> bool {
    let (word, rest) = line.split_once([' ', '\t', ';']).unwrap_or((line, ""));
    let takes_input =
        ["describe", "display", "dump", "explain", "illustrate"].contains(&&*word.to_lowercase());
    PIG_LINES.split(' ').any(|known| known.eq_ignore_ascii_case(word))
        && !rest.trim_start().starts_with(['=', ','])
        && !(takes_input && (rest.contains(['(', ';']) || rest.trim().is_empty()))
}

/// A macro and a nested FOREACH need no `;`.
fn ends_at_brace(statement: &str) -> bool {
    let start = statement.split('{').next().unwrap_or_default().to_lowercase();
    let has = |word| start.split(|it: char| !it.is_alphanumeric() && it != '_').any(|it| it == word);
    has("returns") || (has("foreach") && !has("generate"))
}

fn quoted_length(text: &str, quote: char) -> Option<usize> {
    let mut signs = text.char_indices().skip(1);
    loop {
        match signs.next()? {
            (at, sign) if sign == quote => return Some(at + 1),
            (_, '\\') => _ = signs.next(),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_ends_outside_quotes_comments_and_brackets() {
        let complete = [
            "",
            "a = LOAD 'x'; -- it's done",
            "dump a",
            "ls data/*.csv",
            "b = FOREACH a { c = DISTINCT x; GENERATE c; }",
            "<% def f(x: Int) = x %>",
            "%declare n 3",
        ];
        complete.iter().for_each(|text| assert!(is_complete(Lang::Pig, text), "{text}"));
        let open = [
            "a = LOAD 'x;",
            "a = LOAD 'x' -- ;",
            "b = FOREACH a { c = DISTINCT x;",
            "b = FOREACH a GENERATE {(x)}",
            "DUMP (FILTER a",
            "dump a; b =",
            "set = FILTER a",
            "<% def f(x: Int) = x;",
        ];
        open.iter().for_each(|text| assert!(!is_complete(Lang::Pig, text), "{text}"));
        assert!(is_complete(Lang::Meteor, "$a = [1, 2]; // it's done"));
        assert!(!is_complete(Lang::Meteor, "$b = transform $a into {x: ';'}"));
    }
}
