//! Words the errors for columns that cannot be used as the script uses them. Each names a file, and a line if one is at fault.

use freshet_plan::format::Typing;
use freshet_plan::source::InputFile;
use freshet_plan::{RunError, Span, Text, Value, nearest};

use super::{Agreement, Joint};
use crate::columns::kind::Doubt;
use crate::columns::marks::Marks;
use crate::columns::terms::Slot;
use crate::location::name_of;
use crate::request::{ReadRequest, words};

/// Fails if a bare name in the script stands for a constant, although the records have a field of that name.
pub fn refuse_shadowing(request: &ReadRequest, has: impl Fn(&Text) -> bool) -> Result<(), RunError> {
    let Some(expected) = &request.expected else { return Ok(()) };
    let is_own = |(source, path): &(_, Vec<Text>)| {
        *source == expected.source && matches!(&path[..], [name] if has(name))
    };
    let Some(read) = expected.reads.iter().find(|read| read.is_shadowed && read.origins.iter().any(is_own))
    else {
        return Ok(());
    };
    let fault = read.shadowing();
    Err(RunError::new(format!("{}; {}", fault.message, fault.help.unwrap_or_default())).at(&fault.span))
}

impl Agreement<'_> {
    pub(super) fn refuse_lacking_files(&self, files: &[InputFile]) -> Result<(), RunError> {
        let request = self.request;
        let unknown =
            request.declared().iter().find(|(name, _)| self.columns.iter().all(|it| it.name != *name));
        if let Some((name, _)) = unknown.filter(|_| !request.is_untyped()) {
            let near = nearest(name, self.columns.iter().map(|it| it.name.as_str()));
            let help = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
            let path = name_of(&files[0].path);
            return Err(RunError::new(format!(
                "{path} has no column `{}`, which `types` names{help}",
                name.as_str()
            )));
        }
        if request.spec.flag("union") == Some(true) || request.typing == Typing::PerValue {
            return Ok(());
        }
        for column in self.columns.iter().filter(|column| self.is_used(column)) {
            let [Some(lacking), Some(having)] =
                [true, false].map(|lacks| column.places.iter().position(|it| it.is_none() == lacks))
            else {
                continue;
            };
            let [lacking, having] = [lacking, having].map(|file| name_of(&files[file].path));
            let words = self.words("union", "true");
            return Err(RunError::new(format!(
                "{lacking} has no column `{}`, which {having} has; to take it for null there, read with {words}",
                column.name.as_str()
            )));
        }
        Ok(())
    }

    /// The file and line of the first value that has any of the marks, and that value.
    fn example(&self, files: &[InputFile], column: &Joint, wanted: Marks) -> (String, String) {
        let mut found = None;
        for ((file, offer), place) in files.iter().zip(&self.offers).zip(&column.places) {
            let path = name_of(&file.path);
            match place {
                Some((Slot::Fixed(text), _)) if Marks::of(text, None).has(wanted) => {
                    found = Some((path.to_string(), text.clone()))
                }
                Some((Slot::Field(field), None)) => {
                    let example = (self.search)(file, offer, *field, wanted);
                    found = example.map(|(line, text)| (format!("{path}:{line}"), text));
                }
                _ => {}
            }
            if let Some((place, text)) = found {
                return (place, Value::from(text).excerpt());
            }
        }
        (name_of(&files[0].path).to_string(), "a value".to_owned())
    }

    fn words(&self, property: &str, value: &str) -> String {
        words(self.request.is_untyped(), property, value)
    }

    /// How the script gives the column a type.
    fn typing(&self, column: &Joint, ty: &str) -> String {
        let name = column.name.as_str();
        let is_bare = name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
            && !name.starts_with(|it: char| it.is_ascii_digit());
        match self.request.is_untyped() {
            true => "`chararray` in AS".to_owned(),
            false if is_bare => format!("`types {{{name}: {ty}}}`"),
            false => format!("`types {{'{name}': {ty}}}`"),
        }
    }

    pub(super) fn doubt(&self, files: &[InputFile], column: &Joint, doubt: Doubt) -> RunError {
        let wanted = match doubt {
            Doubt::Point(marks) => marks,
            Doubt::List => Marks::NEEDS_COMMA,
            Doubt::Error => Marks::ERROR,
        };
        let ((place, value), name) = (self.example(files, column, wanted), column.name.as_str());
        let [period, comma] = ["'.'", "','"].map(|point| self.words("decimal", point));
        let cause = match doubt {
            Doubt::Point(_) => format!(
                "{value} in `{name}` leaves the decimal point in doubt; name it with {period} or {comma}"
            ),
            Doubt::List => {
                format!("{value} in `{name}` may be a number or a list; read numbers with {comma}")
            }
            Doubt::Error => format!(
                "{value} in `{name}` is a formula that failed; take it for null with {}",
                self.words("nulls", &format!("['{}']", value.trim_matches('"')))
            ),
        };
        RunError::new(format!(
            "{place}: {cause}, or keep the column as text with {}",
            self.typing(column, "string")
        ))
    }

    /// Fails if the script takes a part of a column of text, or orders by one that only just misses being numbers or dates.
    pub(super) fn refuse_misuse_of_text(&self, files: &[InputFile], column: &Joint) -> Result<(), RunError> {
        let Some(expected) = &self.request.expected else { return Ok(()) };
        let is_part = |(source, path): &(_, Vec<Text>)| {
            *source == expected.source && path.len() == 2 && path[0] == column.name
        };
        let part = expected.reads.iter().find(|read| {
            !read.origins.is_empty()
                && read.origins.iter().all(is_part)
                && read.span.is_some()
                && !read.is_shadowed
        });
        let is_near_miss =
            !column.marks.has(Marks::TEXT) && column.marks.has(Marks::NUMBERS | Marks::DATES | Marks::ALMOST);
        let (harm, span): (_, &Span) =
            match (part, expected.ordered.get(&column.name).filter(|_| is_near_miss)) {
                (Some(read), _) if let Some(span) = &read.span => {
                    (format!("has no `{}`", read.name.as_str()), span)
                }
                (_, Some(span)) => ("would be ordered as such".to_owned(), span),
                _ => return Ok(()),
            };
        let odd = [
            Marks::TEXT | Marks::QUOTED,
            Marks::ALMOST | Marks::PLACEHOLDER | Marks::ERROR,
            Marks::DATES | Marks::NUMBERS,
        ];
        let (place, value) = self.example(
            files,
            column,
            odd.into_iter().find(|it| column.marks.has(*it)).unwrap_or(Marks::NULLS),
        );
        let fix = match column.marks {
            marks if marks.has(Marks::PLACEHOLDER | Marks::ERROR) && !marks.has(Marks::TEXT) => format!(
                "name its marks for null with {}",
                self.words("nulls", &format!("['{}']", value.trim_matches('"')))
            ),
            marks if marks.has(Marks::NUMBERS) => {
                format!("give it a type, as in {}", self.typing(column, "double"))
            }
            _ => format!(
                "if it holds dates, give their spelling, as in {}",
                self.typing(column, "date('%d/%m/%Y')")
            ),
        };
        let (name, text) = (column.name.as_str(), self.typing(column, "string"));
        let otherwise =
            if part.is_some() { String::new() } else { format!(", or order it as text with {text}") };
        Err(RunError::new(format!(
            "{place}: with {value}, `{name}` is a column of text, and {harm}; {fix}{otherwise}"
        ))
        .at(span))
    }
}
