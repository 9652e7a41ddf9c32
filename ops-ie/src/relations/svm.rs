//! A linear support vector machine over the words around two mentions.

use std::collections::{BTreeMap, HashMap};

use freshet_plan::format::FormatSpec;
use freshet_plan::operator::{Application, Context, Syntax};
use freshet_plan::value::number;
use freshet_plan::{Expr, Fault, Fingerprint, Node, Outcome, Output, Row, ScriptFault, Value, json};

use super::Pair;
use crate::annotation::{self, MENTIONS, field};
use crate::document::{Document, Token};
use crate::kinds::TOKENS;
use crate::records::{TEXT, call, items, step};
use crate::resource::{self, Resource};
use crate::text::{IndexedText, lower};

const FORMAT: &str = "freshet relation svm";
const VERSION: i64 = 1;
/// The feature that every pair has.
const BIAS: &str = "bias";

#[derive(Default)]
pub struct Svm(HashMap<String, f64>);

/// The model that is read from `file` or trained, and saved if that is asked for.
pub fn model(
    context: &mut dyn Context,
    application: &Application,
    file: Option<&Syntax>,
) -> Result<Resource<Svm>, ScriptFault> {
    let (settings, span) = (&application.settings, &application.span);
    let (node, model) = match (file, settings.get("train on")) {
        (Some(file), None) => {
            let path = context.text(file)?;
            let text = resource::read(context, &path, &file.span)?;
            let value = json::parse(&text).unwrap_or_default();
            let model = Svm::from_value(&value).map_err(|why| {
                ScriptFault::new(&file.span, format!("`{path}` {why}"))
                    .with_help("make one with `save model`")
            })?;
            (Node::rows(1, vec![vec![value]]), Resource::fixed(model, Fingerprint::of(text)))
        }
        (None, Some(examples)) => {
            let all = Node::group_all(vec![(context.data_set(examples)?.records(), Expr::Column(0))]);
            let train = step("ie:train_svm", |it| train(items(it[0]))).may_fail();
            let node = all.project(vec![call(train, [Expr::Column(0)], &examples.span)]);
            let model = Resource::changing(&node, span, |value| Svm::from_value(value).unwrap_or_default());
            (node, model)
        }
        _ => {
            let fault = ScriptFault::new(span, "`svm` needs either a saved model or examples");
            return Err(fault.with_help("write `using svm 'model.json'` or `using svm train on $examples`"));
        }
    };
    if let Some(path) = settings.get("save model") {
        let location = context.text(path)?;
        let sink = context.host().sink(Some(&location), FormatSpec::named("jsonl"));
        let sink = sink.map_err(|message| ScriptFault::new(&path.span, message))?;
        context.write(Output::new(node, 1, Vec::new(), sink, path.span.clone()))?;
    }
    Ok(model)
}

impl Svm {
    fn from_value(value: &Value) -> Result<Svm, String> {
        let not_a_model = || "is no model of relations".to_owned();
        if field(value, "format").as_str() != Some(FORMAT) {
            return Err(not_a_model());
        } else if *field(value, "version") != Value::Int(VERSION) {
            return Err(format!("has version {}, but this freshet reads {VERSION}", field(value, "version")));
        }
        let Value::Object(weights) = field(value, "weights") else { return Err(not_a_model()) };
        let weights =
            weights.iter().map(|(name, weight)| Some((name.to_string(), number::to_double(weight)?)));
        weights.collect::<Option<_>>().map(Svm).ok_or_else(not_a_model)
    }

    /// `tokens` are those of the pair's sentence.
    pub fn margin(&self, tokens: &[Token], pair: &Pair) -> f64 {
        features(tokens, pair).iter().filter_map(|feature| self.0.get(feature)).sum()
    }
}

/// Sorted and distinct. Saved models name them, so a change needs a new [`VERSION`].
fn features(tokens: &[Token], pair: &Pair) -> Vec<String> {
    let is_forward = pair.from.start <= pair.to.start;
    let (first, second) = if is_forward { (pair.from, pair.to) } else { (pair.to, pair.from) };
    let words = |start: usize, end: usize| {
        let within = tokens.iter().filter(move |it| start <= it.bytes.start && it.bytes.end <= end);
        within.map(|token| lower(token.word))
    };
    let between: Vec<_> = words(first.end, second.start).collect();
    let distance = if between.len() < 6 { between.len() } else { between.len().next_power_of_two().min(32) };
    let mut features = vec![format!("distance {distance}")];
    features.extend(between.iter().map(|word| format!("between {word}")));
    features.extend(between.array_windows().map(|[a, b]| format!("between {a} {b}")));
    features.extend(words(0, first.start).rev().zip(1..=2).map(|(word, at)| format!("before {at} {word}")));
    features.extend(words(second.end, usize::MAX).zip(1..=2).map(|(word, at)| format!("after {at} {word}")));
    // Each also counts by direction, or "A hired B" and "B joined A" could not both be learnt.
    let direction = if is_forward { "forward" } else { "backward" };
    let directed: Vec<_> = features.iter().map(|feature| format!("{direction} {feature}")).collect();
    features.extend(directed.into_iter().chain([direction.to_owned(), BIAS.to_owned()]));
    features.sort_unstable();
    features.dedup();
    features
}

/// The features of an example, and its label.
fn example(record: &Value) -> Option<(Vec<String>, bool)> {
    let (Value::Bool(label), Value::Text(content)) = (field(record, "label"), field(record, TEXT)) else {
        return None;
    };
    let text = IndexedText::new(content);
    let [from, to] = MENTIONS.map(|name| {
        let (mention, bytes) = (field(record, name), annotation::span(field(record, name), &text)?);
        (!bytes.is_empty() && annotation::offsets(mention) == Some(text.offsets(&bytes))).then_some(bytes)
    });
    let (from, to, document) = (from?, to?, Document::new(&text, &[], TOKENS));
    let both = from.start.min(to.start)..from.end.max(to.end);
    let around = document.sentences.iter().filter(|it| it.start < both.end && both.start < it.end);
    let sentence = around.fold(both.clone(), |all, it| all.start.min(it.start)..all.end.max(it.end));
    Some((
        features(document.tokens_in(&sentence), &Pair { sentence: &sentence, from: &from, to: &to }),
        *label,
    ))
}

/// The model of the sorted examples, as it is saved.
fn train(records: &[Value]) -> Outcome {
    let (mut numbers, mut examples) = (BTreeMap::<String, usize>::new(), Vec::new());
    for record in records {
        let (features, label) = example(record).ok_or_else(|| {
            let shape = "an example needs `text`, `from: {start, end}` and `to: {start, end}` within it, and a \
                `label` that is true or false";
            Fault::new(shape).with_example(record).fatal()
        })?;
        let mut number = |feature| {
            let next = numbers.len();
            *numbers.entry(feature).or_insert(next)
        };
        examples.push((features.into_iter().map(&mut number).collect(), if label { 1.0 } else { -1.0 }));
    }
    for (sign, label) in [(1.0, true), (-1.0, false)] {
        if !examples.iter().any(|example| example.1 == sign) {
            return Err(Fault::new(format!(
                "`svm` needs examples of both labels, but none has the label {label}"
            ))
            .fatal());
        }
    }
    let weights = descend(&examples, numbers.len());
    let weights = numbers.into_iter().map(|(name, number)| (name, (weights[number] * 1e6).round() / 1e6));
    let weights =
        Value::Object(weights.filter(|it| it.1 != 0.0).map(|it| (it.0.into(), it.1.into())).collect());
    Ok(Value::object([
        ("format".into(), FORMAT.into()),
        ("version".into(), VERSION.into()),
        ("weights".into(), weights),
    ]))
}

/// Coordinate descent on the dual of the squared hinge loss, with a cost of 1.
fn descend(examples: &[(Vec<usize>, f64)], features: usize) -> Vec<f64> {
    const DIAGONAL: f64 = 0.5;
    const TOLERANCE: f64 = 1e-3;
    const MOST_ROUNDS: u64 = 1000;
    let (mut weights, mut multipliers) = (vec![0.0; features], vec![0.0_f64; examples.len()]);
    let mut order = Vec::from_iter(0..examples.len());
    for round in 1..=MOST_ROUNDS {
        let mut steepest = 0.0_f64;
        for &at in &order {
            let ((features, sign), old) = (&examples[at], multipliers[at]);
            let slope = sign * features.iter().map(|it| weights[*it]).sum::<f64>() - 1.0 + DIAGONAL * old;
            steepest = steepest.max(if old > 0.0 { slope.abs() } else { -slope });
            multipliers[at] = (old - slope / (features.len() as f64 + DIAGONAL)).max(0.0);
            features.iter().for_each(|it| weights[*it] += (multipliers[at] - old) * sign);
        }
        if steepest < TOLERANCE {
            break;
        }
        // Like examples are neighbours in the sorted order, and keeping to it would take far more rounds.
        order.sort_by_cached_key(|at| Row::stable_hash_of(&(round << 40 | *at as u64).to_le_bytes()));
    }
    weights
}
