//! Tells from the text of a shell command which files it reads.

use std::path::Path;

/// These read nothing but their input and the files that their arguments name.
const FILTERS: [&str; 19] = [
    "awk", "cat", "comm", "cut", "egrep", "expand", "fgrep", "fold", "grep", "head", "join", "nl", "paste",
    "rev", "sort", "tac", "tail", "tr", "uniq",
];

/// The words of the command that name files, less those that it is seen to write.
pub fn files_named(line: &str) -> impl Iterator<Item = &Path> {
    let commands = line.split(['|', ';', '&']).filter(|it| it.split_whitespace().next() != Some("tee"));
    let words = commands.flat_map(|it| it.split('>').enumerate()).flat_map(|(position, part)| {
        let words = part.split(|it: char| it.is_whitespace() || "'\"=<()".contains(it));
        words.filter(|word| !word.is_empty()).skip(usize::from(position > 0))
    });
    words.map(Path::new).filter(|path| path.is_file())
}

/// Every word that may name a file which the command reads. This is known only for a pipeline of plain filters.
pub fn all_it_may_read(line: &str) -> Option<Vec<String>> {
    let mut paths = Vec::new();
    for command in pipeline(line)? {
        let (program, arguments) = command.split_first()?;
        let reads_more = |word: &String| match program.as_str() {
            "awk" => {
                ["getline", "system", "ARGV", "|", "@", "-f", "-i", "-E"].iter().any(|it| word.contains(it))
            }
            "sort" => word.starts_with("--files0") || word.starts_with("--compress"),
            _ => false,
        };
        // `grep` can search a folder, and can take the name of its patterns' file within an option.
        let is_option_with_file = |word: &String| word.starts_with('-') && word.contains(['r', 'R', 'f']);
        let searches = program.ends_with("grep") && arguments.iter().any(is_option_with_file);
        if !FILTERS.contains(&program.as_str()) || searches || arguments.iter().any(reads_more) {
            return None;
        }
        paths.extend(arguments.iter().filter(|word| !word.starts_with('-')).cloned());
    }
    Some(paths)
}

/// The words of each command, unless the shell does more with the line than to take off quotes and connect pipes.
fn pipeline(line: &str) -> Option<Vec<Vec<String>>> {
    let (mut commands, mut words, mut word, mut quote) = (Vec::new(), Vec::new(), String::new(), None);
    for character in line.trim().chars().chain(['|']) {
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (Some('"'), '$' | '`' | '\\') => return None,
            (Some(_), _) => word.push(character),
            (None, '\'' | '"') => quote = Some(character),
            (None, ' ' | '\t' | '|') => {
                words.extend((!word.is_empty()).then(|| std::mem::take(&mut word)));
                commands.extend((character == '|').then(|| std::mem::take(&mut words)));
            }
            (None, _) if character.is_alphanumeric() || "-_.,/:=+%^".contains(character) => {
                word.push(character)
            }
            (None, _) => return None,
        }
    }
    quote.is_none().then_some(commands)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_filters_are_seen_through() {
        let known = all_it_may_read("cut -f1,4 | awk '{ print $1 }' | join - 'my rates'");
        assert_eq!(known.unwrap(), ["{ print $1 }", "my rates"]);
        for line in [
            "sh tag.sh",
            "cat *.txt",
            "cat $F",
            "cat \"$F\"",
            "grep -r x",
            "awk -f a",
            "cat; ./x",
            "cat || x",
        ] {
            assert_eq!(all_it_may_read(line), None, "{line}");
        }
    }
}
