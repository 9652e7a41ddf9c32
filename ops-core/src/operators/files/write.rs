//! The operator `write`.

use freshet_plan::format::WriteFormat;
use freshet_plan::operator::{Application, Context, DataSet, Expansion};
use freshet_plan::{Expr, Fault, Function, Output, ScriptFault, SortKey, Span, Text};

use super::{Format, csv_options, format_of};

pub(super) fn write(
    context: &mut dyn Context,
    application: &Application,
    named: Option<Format>,
) -> Expansion {
    let (settings, span, data) = (&application.settings, &application.span, &application.inputs[0].data);
    let to = settings.required("to");
    let path = context.text(to)?;
    let mut data = data.clone();
    let (format, columns) = match format_of(named, &path, settings)? {
        // The host refuses the name of a workbook.
        Format::Json | Format::OtherRdf | Format::Workbook => (WriteFormat::Json, None),
        Format::Triples => return context.apply("rdf", "write rdf", application),
        Format::JsonLines => (WriteFormat::JsonLines, None),
        Format::Parquet => (WriteFormat::Parquet, None),
        Format::Lines => {
            (WriteFormat::Lines, Some(vec![context.call("(string)", vec![Expr::Column(0)], span)?]))
        }
        Format::Csv(usual) => {
            let options = csv_options(context, settings, usual, true)?;
            let field = |name: &Text| Expr::Column(0).field(name.clone()).or_else(Expr::NULL);
            if let Some(names) = &options.columns {
                data = warn_of_empty_rows(&data, names, span)?;
            }
            let fields = options.columns.as_ref().map(|names| names.iter().map(field).collect());
            (WriteFormat::Csv(options), fields)
        }
    };
    let sink =
        context.host().sink(Some(&path), format).map_err(|message| ScriptFault::new(&to.span, message))?;
    let width = columns.as_ref().map_or(1, Vec::len);
    let node = columns
        .map_or_else(|| data.node.clone(), |it| data.node.project([it, data.hidden_columns()].concat()));
    let order = data.order.iter().map(|key| SortKey { column: key.column + width - 1, ..*key }).collect();
    context.write(Output { node, width, order, sink, span: span.clone() })?;
    Ok(Vec::new())
}

/// A record that is no object, or has other fields, would become a row of nulls without a word.
fn warn_of_empty_rows(data: &DataSet, columns: &[Text], span: &Span) -> Result<DataSet, ScriptFault> {
    let check = Function::new("has_a_column", .., "True, with a warning if all are missing", |fields| {
        if fields.iter().all(|field| field.is_missing()) {
            return Err(Fault::new("a record has none of the `columns`, so its row is empty")
                .with_result(true.into()));
        }
        Ok(true.into())
    });
    let fields = columns.iter().map(|name| Expr::Column(0).field(name.clone())).collect();
    Ok(data.filter(Expr::call(&check, fields, span)?))
}
