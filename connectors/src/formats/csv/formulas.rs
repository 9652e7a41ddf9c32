//! Keeps a spreadsheet from running the text in a CSV file. Writers put `'` before such text, and readers take it off.
//!
//! Text that already has `'` before a formula gets one more, so that every text reads back as it was.

/// What stands before guarded text.
pub const GUARD: u8 = b'\'';

/// Whether the text is written with a [`GUARD`] before it.
#[inline]
pub fn needs_guard(text: &str) -> bool {
    matches!(text.as_bytes().first(), Some(b'=' | b'+' | b'-' | b'@' | b'\'' | ..=b' '))
        && is_formula(text.trim_start_matches(char::from(GUARD)))
}

/// The text that was written as this cell.
#[inline]
pub fn unguarded(text: &str) -> &str {
    text.strip_prefix(char::from(GUARD)).filter(|rest| needs_guard(rest)).unwrap_or(text)
}

/// Spreadsheets pass over blanks before the sign.
fn is_formula(text: &str) -> bool {
    let text = text.trim_start_matches(|letter| letter <= ' ');
    text.starts_with('=') || (text.starts_with(['+', '-', '@']) && (has_call(text) || has_link(text)))
}

/// A call is a name before a parenthesis. With blanks between them, a name that follows another word is prose.
fn has_call(text: &str) -> bool {
    let is_in_name = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '.');
    text.match_indices('(').any(|(at, _)| {
        let up_to_name = text[..at].trim_end();
        let before_name = up_to_name.trim_end_matches(is_in_name);
        let is_prose = up_to_name.len() < at && before_name.trim_end().ends_with(is_in_name);
        up_to_name[before_name.len()..].contains(char::is_alphabetic) && !is_prose
    })
}

/// A link leads to an address, to a shared folder, to another sheet (`Sheet!A1`) or to a program (`cmd|'x'!A1`).
fn has_link(text: &str) -> bool {
    let starts_a_reference =
        |rest: &str| rest.starts_with(|it: char| it.is_alphanumeric() || "$'_".contains(it));
    ["://", "\\\\", "'#"].iter().any(|mark| text.contains(mark))
        || text.split('!').skip(1).any(starts_a_reference)
        || text.split_once('|').is_some_and(|(_, rest)| rest.contains('!'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_could_run_is_guarded_and_all_reads_back() {
        let live = [
            "=1",
            " \t=A1",
            "@SUM(A1)",
            "-2+3+cmd|' /C calc'!A0",
            "+SUM (1)",
            "+[b.xlsx]S!A1",
            "'=1",
            "''=1",
        ];
        let plain = [
            "",
            "-5",
            "+44 (0) 20 7946 0000",
            "@handle",
            "@bo hi!",
            "- fix it (soon)",
            "'tis",
            "'-5",
            "'",
            "a=1",
        ];
        for text in live {
            assert!(needs_guard(text), "{text}");
            assert_eq!(unguarded(&format!("'{text}")), text);
        }
        for text in plain {
            assert!(!needs_guard(text), "{text}");
            assert_eq!(unguarded(text), text);
        }
    }
}
