//! What all `annotate` operators share: their properties, and running an annotator over each document.

use freshet_ops_core::meteor::argument::array_or_empty;
use freshet_plan::operator::syntax::keys_in_record;
use freshet_plan::operator::{
    Application, Context, DataSet, Expansion, Operator, Property, PropertyKind, Scope,
};
use freshet_plan::{Expr, Fingerprint, Function, Member, ScriptFault};

use crate::annotation::Annotations;
use crate::document::{self, ANNOTATIONS, TEXT};
use crate::text::IndexedText;

/// An algorithm that annotates one document.
pub trait Annotator: Send + Sync + 'static {
    /// Differs between annotators of one operator that may give different results.
    fn fingerprint(&self) -> Fingerprint;

    fn annotate(&self, annotations: &mut Annotations);
}

/// The operator of this name, whose annotator `choose` makes from the `using` property.
pub fn operator<A: Annotator>(
    name: &'static str,
    summary: &'static str,
    choose: fn(&mut dyn Context, &Application) -> Result<A, ScriptFault>,
) -> Operator {
    Operator::new(name, summary, move |context, application| {
        let function = annotating(name, choose(context, application)?);
        expand(&function, context, application)
    })
    .with([Property::expression("on"), Property::new("using", PropertyKind::Terms)])
}

/// The function from a text and its annotations to the new annotations.
fn annotating(name: &'static str, annotator: impl Annotator) -> Function {
    let fingerprint = annotator.fingerprint();
    Function::new(name, 2..=2, "The annotations of a text, given the earlier ones", move |it| {
        let text = IndexedText::new(it[0].as_str().unwrap_or_default());
        let added_to = |present| {
            let mut annotations = Annotations::new(&text, present);
            annotator.annotate(&mut annotations);
            annotations.into_array()
        };
        array_or_empty(ANNOTATIONS, it[1]).map(added_to).map_err(|fault| fault.with_result(added_to(&[])))
    })
    .depending_on(fingerprint.0.to_le_bytes())
    .costly()
}

fn expand(annotating: &Function, context: &mut dyn Context, application: &Application) -> Expansion {
    let (record, span) = (Expr::Column(0), &application.span);
    let as_document =
        Function::new("ie:document", 1..=1, "The record as a document", |it| document::of("annotate", it[0]));
    let documents = application.inputs[0].data.records().project(vec![Expr::call(
        &as_document,
        vec![record.clone()],
        span,
    )?]);
    let arguments = vec![text_path(context, application)?, record.clone().field(ANNOTATIONS)];
    let annotations = Member::Named(ANNOTATIONS.into(), Expr::call(annotating, arguments, span)?);
    Ok(vec![DataSet::from_rows(&documents, Expr::Object(vec![Member::Spread(record), annotations]))])
}

fn text_path(context: &mut dyn Context, application: &Application) -> Result<Expr, ScriptFault> {
    let Some(syntax) = application.settings.get("on") else { return Ok(Expr::Column(0).field(TEXT)) };
    let path = context.resolve(syntax, &Scope::of(&application.inputs[0]))?;
    if keys_in_record(&path).is_none_or(|keys| keys.is_empty()) {
        return Err(syntax
            .expected("the path of a field")
            .with_help("write it as in `on body` or `on $d.page.body`"));
    }
    Ok(path)
}
