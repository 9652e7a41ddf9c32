//! `replace token`, `replace entity` and `replace fields`.

use freshet_plan::operator::effects::{ANNOTATIONS, Access, Effects, Kind};
use freshet_plan::operator::{Application, Context, DataSet, Expansion, Operator, Property, Scope};
use freshet_plan::{ArrayOp, Expr, Fingerprint, Lambda, Local, ScriptFault, Value};

use crate::annotate::properties;
use crate::annotation::{field, is_of_kind};
use crate::annotator::{effects, supplying};
use crate::edits;
use crate::kinds::{ENTITY, TOKEN, TOKENS};
use crate::records::{DOCUMENT, Path, TEXT, as_document, call, documents, items, step, with_annotations};
use crate::resource::{self, Lines};
use crate::text::lower;
use crate::using::{Role, Using};

pub fn operators() -> Vec<Operator> {
    let declare = |name, alias, summary, kind: &'static Kind, needs: &'static [Kind]| {
        Operator::new(name, summary, move |context, application| replace(context, application, kind, needs))
            .alias(alias)
            .declaring(Effects { writes: &[TEXT, ANNOTATIONS], ..effects(needs, &[]) })
            .with(properties(&["where", "with"]))
    };
    let fields = ["on", "with"].map(|name| Property::expression(name).required());
    vec![
        declare("replace token", "replace tokens", "Replaces or removes tokens in the text", &TOKEN, TOKENS),
        declare(
            "replace entity",
            "replace entities",
            "Replaces or removes entities in the text",
            &ENTITY,
            &[ENTITY],
        ),
        Operator::new("replace fields", "Sets a field of each record", replace_fields)
            .alias("replace field")
            .with(fields.into_iter().chain([Property::expression("where")])),
    ]
}

fn replace(
    context: &mut dyn Context,
    application: &Application,
    kind: &'static Kind,
    needs: &'static [Kind],
) -> Expansion {
    let (input, settings, span) = (&application.inputs[0], &application.settings, &application.span);
    let path = Path::of(context, application)?;
    let supplied = supplying(if kind.has_default { needs } else { &[] }, path.expr(), span);
    let documents = documents(input, span).project(vec![with_annotations(DOCUMENT, supplied)]);

    let local = Local::fresh();
    let (annotation, listed) = (Expr::Local(local).index(0), Expr::Local(local).index(1));
    let scope = Scope::of(input).bind(kind.name, annotation.clone());
    let mut resolved =
        |name, default| settings.get(name).map_or(Ok(default), |it| context.resolve(it, &scope));
    let (condition, replacement) = (resolved("where", Expr::TRUE)?, resolved("with", listed)?);
    let is_plain = matches!(replacement, Expr::Const(Value::Text(_) | Value::Null));
    let body = Expr::choose(condition, Expr::Tuple(vec![annotation, replacement]), Expr::MISSING);
    let each = ArrayOp::Each(Lambda { local, body });
    let selections = passing_terms(context, application, kind)?.over(each);

    let edit = step(&format!("replace {}", kind.name), move |it| {
        edits::apply(it[0], items(it[1]), items(it[2]), kind)
    });
    let edited = documents.extend(vec![call(
        edit.total(is_plain),
        [path.expr(), DOCUMENT.field(ANNOTATIONS), selections],
        span,
    )]);
    let with_text = path.putting(DOCUMENT, Expr::Column(1).index(0), span);
    Ok(vec![DataSet::from_rows(&edited, with_annotations(with_text, Expr::Column(1).index(1)))])
}

/// For each annotation of the kind that passes the terms of `using`, a tuple of it and what they put in its place.
fn passing_terms(
    context: &mut dyn Context,
    application: &Application,
    kind: &'static Kind,
) -> Result<Expr, ScriptFault> {
    let own = if *kind == TOKEN { ("stopwords", Role::InstantiationWithFile) } else { ("type", Role::Named) };
    let using = Using::check(application, &[own, ("dictionary", Role::InstantiationWithFile)])?;
    let has_replacement = application.settings.get("with").is_some();
    let (is_stop_list, types) = (using.has("stopwords"), using.names("type"));
    let list = match using.instantiation() {
        Some((_, Some(name))) => Some(resource::lookup(context, name, Lines::Keys)?),
        _ if has_replacement => None,
        _ => {
            let fault =
                ScriptFault::new(&application.span, format!("`replace {}` has no replacement", kind.name));
            return Err(fault.with_help("add `with ...` or `using dictionary 'file'`"));
        }
    };
    let settings = Fingerprint::of_value(&(kind.name, is_stop_list, list.as_ref().map(|it| it.fingerprint)));
    let settings = types.iter().fold(settings, Fingerprint::then_packed);
    let side = list.as_ref().and_then(|list| list.side.clone()).unwrap_or(Expr::NULL);
    let passing = step("ie:passing_terms", move |it| {
        let list = list.as_ref().map(|list| list.get(it[1]));
        let listed = |annotation: &Value| match (&list, field(annotation, kind.name)) {
            (None, _) => Some(Value::Null),
            (Some(list), Value::Text(word)) if is_stop_list => list.get(&lower(word)).map(|_| "".into()),
            (Some(list), Value::Text(word)) => list.get(word).cloned(),
            _ => None,
        };
        let of_kind = items(it[0]).iter().filter(|it| is_of_kind(it, kind.name));
        let typed = of_kind.filter(|it| types.iter().all(|wanted| field(it, "type") == wanted));
        Ok(Value::array(typed.filter_map(|it| Some(Value::tuple([it.clone(), listed(it)?])))))
    });
    let passing = passing.depending_on(settings).accessing(Access::Reads(std::slice::from_ref(kind)));
    Ok(call(passing, [DOCUMENT.field(ANNOTATIONS), side], &application.span))
}

fn replace_fields(context: &mut dyn Context, application: &Application) -> Expansion {
    let (input, settings, span) = (&application.inputs[0], &application.settings, &application.span);
    let path = Path::of(context, application)?;
    let scope = Scope::of(input).bind("value", path.expr());
    let mut record = path.putting(DOCUMENT, context.resolve(settings.required("with"), &scope)?, span);
    if let Some(condition) = settings.get("where") {
        record = Expr::choose(context.resolve(condition, &scope)?, record, DOCUMENT);
    }
    // Any record can have a part replaced, so one that is no document is no fault.
    let lenient = step("ie:record", |it| as_document("replace", it[0]).or_else(|_| Ok(it[0].clone())));
    let records =
        input.data.records().project(vec![call(lenient.accessing(Access::Wraps(TEXT)), [DOCUMENT], span)]);
    Ok(vec![DataSet::new(records.project(vec![record]))])
}
