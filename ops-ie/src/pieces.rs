//! The operators that make several records of one: `unnest` and `split into`.

use freshet_ops_core::meteor::argument::as_whole;
use freshet_plan::operator::effects::{ANNOTATIONS, Effects, Kind};
use freshet_plan::operator::{Application, Context, DataSet, Expansion, Operator, Property, Scope};
use freshet_plan::{Expr, Member, Value};

use crate::annotate::{filtered, properties};
use crate::annotation::{self, Offsets, offsets, shifted};
use crate::annotator::{effects, supplying};
use crate::cutting;
use crate::document::Document;
use crate::kinds::{SENTENCES, TOKENS};
use crate::records::{DOCUMENT, Path, TEXT, call, documents, items, step, with_annotations};
use crate::text::IndexedText;

const OFFSET: &str = "offset";
const ELEMENT: Expr = Expr::Column(1);

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
enum Piece {
    Sentence,
    Token,
    Ngram,
}

impl Piece {
    fn needs(self) -> &'static [Kind] {
        if self == Piece::Sentence { SENTENCES } else { TOKENS }
    }
}

pub fn operators() -> Vec<Operator> {
    let split = |name: &'static str, summary, piece: Piece, more: &[&'static str]| {
        Operator::new(name, summary, move |context, application| split(context, application, piece))
            .alias(name.trim_end_matches('s'))
            .declaring(Effects {
                reads: &[TEXT, ANNOTATIONS, OFFSET],
                writes: &[TEXT, ANNOTATIONS, OFFSET],
                ..effects(piece.needs(), &[])
            })
            .with(properties(more))
    };
    vec![
        Operator::new(
            "unnest",
            "A copy of the document for each annotation, or each element of an array",
            unnest,
        )
        .declaring(Effects { reads: &[ANNOTATIONS], writes: &[ANNOTATIONS], ..Effects::NONE })
        .with(["on", "where"].map(Property::expression)),
        Operator::new("unnest fields", "A copy of the record for each element of an array", unnest)
            .alias("unnest field")
            .with([Property::expression("on").required(), Property::expression("where")]),
        split("split into sentences", "A document for each sentence", Piece::Sentence, &["where"]),
        split("split into tokens", "A document for each token", Piece::Token, &["where"]),
        split("split into ngrams", "A document for each run of tokens", Piece::Ngram, &["where", "size"]),
    ]
}

fn unnest(context: &mut dyn Context, application: &Application) -> Expansion {
    let (input, settings, span) = (&application.inputs[0], &application.settings, &application.span);
    let (records, array, result) = if settings.get("on").is_some() {
        let path = Path::of(context, application)?;
        (input.data.records(), path.expr(), path.putting(DOCUMENT, ELEMENT, span))
    } else {
        (
            documents(input, span),
            DOCUMENT.field(ANNOTATIONS),
            with_annotations(DOCUMENT, Expr::Array(vec![ELEMENT])),
        )
    };
    let mut rows = records.extend(vec![array]).unnest(1, false);
    if let Some(condition) = settings.get("where") {
        rows = rows.filter(context.resolve(condition, &Scope::of(input).bind("value", ELEMENT))?);
    }
    Ok(vec![DataSet::new(rows.project(vec![result]))])
}

fn split(context: &mut dyn Context, application: &Application, piece: Piece) -> Expansion {
    let (settings, span) = (&application.settings, &application.span);
    let size = match settings.get("size") {
        Some(size) => {
            Some(context.count(size)?).filter(|it| *it > 0).ok_or_else(|| size.expected("a size from 1"))?
        }
        None => 2,
    };
    let path = Path::of(context, application)?;
    let annotations = match piece {
        _ if settings.terms("using").is_empty() => supplying(piece.needs(), path.expr(), span),
        Piece::Sentence => {
            cutting::sentences(context, application)?.annotating("annotate sentences", path.expr(), span)
        }
        _ => cutting::tokens(context, application)?.annotating("annotate tokens", path.expr(), span),
    };
    let cut =
        step("ie:pieces", move |it| Ok(pieces(&IndexedText::of(it[0]), items(it[1]), it[2], piece, size)));
    let cut = call(cut.depending_on((piece, size)), [path.expr(), annotations, DOCUMENT.field(OFFSET)], span);
    let rows = documents(&application.inputs[0], span).extend(vec![cut]).unnest(1, false);
    let result = Expr::Object(vec![
        Member::Spread(path.putting(DOCUMENT, ELEMENT.index(0), span)),
        Member::Named(ANNOTATIONS.into(), ELEMENT.index(1)),
        Member::Named(OFFSET.into(), ELEMENT.index(2)),
    ]);
    filtered(context, application, DataSet::from_rows(&rows, result))
}

/// For each piece, a tuple of its text, annotations and offset. The annotations must be sorted.
fn pieces(text: &IndexedText, annotations: &[Value], offset: &Value, piece: Piece, size: usize) -> Value {
    let document = Document::new(text, annotations, piece.needs());
    let spans: Vec<_> = match piece {
        Piece::Sentence => document.sentences.clone(),
        Piece::Token => document.tokens.iter().map(|token| token.bytes.clone()).collect(),
        Piece::Ngram => {
            let runs = document.sentences.iter().flat_map(|it| document.tokens_in(it).windows(size));
            runs.map(|run| run[0].bytes.start..run[size - 1].bytes.end).collect()
        }
    };
    let placed: Vec<(Offsets, &Value)> =
        annotations.iter().filter_map(|it| Some((offsets(it)?, it))).collect();
    Value::array(spans.into_iter().map(|bytes| {
        let (start, end) = text.offsets(&bytes);
        let later = placed[placed.partition_point(|it| it.0.0 < start)..].iter();
        let inside = later.take_while(|it| it.0.0 <= end).filter(|it| it.0.1 <= end);
        let annotations = annotation::tidied(inside.map(|it| shifted(it.1, -start)));
        let offset = start.saturating_add(as_whole(offset).unwrap_or(0));
        Value::tuple([text.content[bytes].into(), annotations, offset.into()])
    }))
}
