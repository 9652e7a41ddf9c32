//! The operator `read`.

use freshet_plan::format::ReadFormat;
use freshet_plan::operator::{Application, Context, DataSet, Expansion};
use freshet_plan::{Expr, Member, Node, ScriptFault, Text, builtins};

use super::{Format, casts, csv_options, format_of, format_of_name};

/// For a folder or glob whose own name tells nothing: the format that the names of all its files agree on.
fn format_of_files(context: &dyn Context, path: &str) -> Option<Format> {
    let files = context.host().source(path, ReadFormat::Json).ok()?.files().ok()?;
    let mut formats = files.iter().map(|file| format_of_name(&file.path.to_string_lossy()));
    let first = formats.next()?;
    let is_rdf = |format| matches!(format, Some(Format::Triples | Format::OtherRdf));
    first.filter(|_| formats.all(|other| other == first || (is_rdf(other) && is_rdf(first))))
}

pub(super) fn read(context: &mut dyn Context, application: &Application, named: Option<Format>) -> Expansion {
    let settings = &application.settings;
    let from = settings.required("from");
    let path = context.text(from)?;
    let casts = settings.get("types").map(casts).transpose()?.unwrap_or_default();
    let named = named.or_else(|| format_of_name(&path)).or_else(|| format_of_files(context, &path));
    let format = match format_of(named, &path, settings)? {
        Format::Json => ReadFormat::Json,
        Format::JsonLines => ReadFormat::JsonLines,
        Format::Lines => ReadFormat::Lines,
        Format::Parquet => ReadFormat::Parquet,
        Format::Workbook => ReadFormat::Workbook {
            sheet: settings.get("sheet").map(|it| context.text(it)).transpose()?,
            options: csv_options(context, settings, b',', settings.get("columns").is_none())?,
        },
        Format::Triples | Format::OtherRdf => return context.apply("rdf", "read rdf", application),
        Format::Csv(usual) => {
            let mut options = csv_options(context, settings, usual, settings.get("columns").is_none())?;
            for (column, cast) in &casts {
                let name = Text::from(column.text.as_str());
                if let Some(listed) = options.columns.as_ref().filter(|listed| !listed.contains(&name)) {
                    let fault = ScriptFault::new(
                        &column.span,
                        format!("`{}` is not among the `columns`", column.text),
                    );
                    return Err(fault.suggesting(&column.text, listed.iter().map(|it| &**it)));
                }
                let is_number = matches!(*cast, "(int)" | "(double)" | "(decimal)");
                options.number_columns.extend(is_number.then(|| name.clone()));
                options.text_columns.push(name);
            }
            ReadFormat::Csv(options)
        }
    };
    let is_text = matches!(format, ReadFormat::Csv(_));
    let source =
        context.host().source(&path, format).map_err(|message| ScriptFault::new(&from.span, message))?;
    let rows = DataSet::new(Node::source(source, &application.span));

    let mut members = vec![Member::Spread(Expr::Column(0))];
    for (column, cast) in casts.into_iter().filter(|(_, cast)| !is_text || *cast != "(string)") {
        let text = Expr::Column(0).field(column.text.as_str());
        let typed = context.call(cast, vec![text.clone()], &column.span)?;
        members.push(Member::Named(
            column.text.as_str().into(),
            Expr::choose(builtins::exists(text), typed, Expr::MISSING),
        ));
    }
    Ok(vec![if members.len() == 1 { rows } else { rows.transform(Expr::Object(members)) }])
}
