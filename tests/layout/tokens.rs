//! Cuts Rust source into the words and marks that paths are made of. Comments, literals and test code are left out.

/// The tokens of a file: names, `::`, and single marks.
pub fn tokens(source: &str) -> Vec<&str> {
    let (mut all, mut rest) = (Vec::new(), source.trim_start());
    while !rest.is_empty() {
        let skipped = comment_length(rest).or_else(|| literal_length(rest));
        let length = skipped.unwrap_or_else(|| token_length(rest));
        all.extend(skipped.is_none().then(|| &rest[..length]));
        rest = rest[length..].trim_start();
    }
    without_tests(&all)
}

pub fn is_name(token: &str) -> bool {
    token.starts_with(|first: char| first.is_alphabetic() || first == '_')
}

/// The number of tokens up to the end of the first item: a `;` outside brackets, or the end of a block.
pub fn item_length(tokens: &[&str]) -> usize {
    let mut depth = 0;
    let last = tokens.iter().position(|token| {
        depth += i32::from(matches!(*token, "(" | "[" | "{")) - i32::from(matches!(*token, ")" | "]" | "}"));
        depth < 0 || depth == 0 && matches!(*token, ";" | "}")
    });
    last.map_or(tokens.len(), |last| last + usize::from(depth == 0))
}

fn without_tests<'a>(mut tokens: &[&'a str]) -> Vec<&'a str> {
    let mut kept = Vec::new();
    while let Some((first, rest)) = tokens.split_first() {
        if tokens.starts_with(&["#", "[", "cfg", "(", "test", ")", "]"]) {
            tokens = &tokens[item_length(tokens)..];
        } else {
            kept.push(*first);
            tokens = rest;
        }
    }
    kept
}

fn token_length(text: &str) -> usize {
    match text.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(text.len()) {
        0 if text.starts_with("::") => 2,
        0 => text.ceil_char_boundary(1),
        length => length,
    }
}

fn comment_length(text: &str) -> Option<usize> {
    let end = [("//", "\n"), ("/*", "*/")].into_iter().find(|(start, _)| text.starts_with(start))?.1;
    Some(text.find(end).map_or(text.len(), |at| at + end.len()))
}

fn literal_length(text: &str) -> Option<usize> {
    if let Some(raw) = text.strip_prefix("br").or(text.strip_prefix('r')) {
        let hashes = &raw[..raw.find(|it| it != '#')?];
        let content = raw[hashes.len()..].strip_prefix('"')?;
        return Some(text.len() - content.len() + content.find(&format!("\"{hashes}"))? + 1 + hashes.len());
    }
    let quote = text.chars().next().filter(|first| matches!(first, '"' | '\''))?;
    let is_lifetime = quote == '\'' && !text.starts_with("'\\") && text.chars().nth(2) != Some('\'');
    if is_lifetime {
        return None;
    }
    let mut is_escaped = true;
    let end = text.find(|it| {
        let is_end = it == quote && !is_escaped;
        is_escaped = it == '\\' && !is_escaped;
        is_end
    });
    Some(end? + 1)
}
