//! The resolutions of one field. Each turns a sorted array of candidates into another.
//!
//! A candidate is a tuple of a value that is not null, its weight and its member. One that a resolution has made up
//! weighs 1 and has no member.

use std::collections::BTreeMap;

use freshet_ops_core::meteor::cast;
use freshet_plan::operator::syntax::keys_in_record;
use freshet_plan::operator::{Context, Scope, Syntax};
use freshet_plan::value::number;
use freshet_plan::{ArrayOp, Expr, Key, Lambda, Local, ScriptFault, Span, Text, Value, builtins};

use super::weights::source;
use super::{Fusion, Listed, Resolutions, as_value, at, check_order, on_member, value_at};
use crate::comparable::{known_of, same, same_of, untyped};
use crate::measures::score;
use crate::steps::{call, chain, checking_step, is_function, items, step, word_and_arguments};

const VALUE: i64 = 0;
const WEIGHT: i64 = 1;
const MEMBER: i64 = 2;

/// As each is written.
const RESOLUTIONS: [&str; 24] = [
    "coalesce",
    "consistent",
    "mostFrequent",
    "vote",
    "mostTrusted",
    "choose('source', ...)",
    "mostRecent(e)",
    "mean",
    "average",
    "median",
    "sum",
    "count",
    "chooseRandom",
    "mergeDistinct",
    "merge",
    "allPossibilities",
    "min",
    "max",
    "longest",
    "shortest",
    "concat(separator)",
    "chooseDepending(c)",
    "chooseCorresponding(f)",
    "defaultResolution(v)",
];

/// The paths of the fields whose resolution is being built, each waiting for the next.
type Open = Vec<Vec<Text>>;

impl Fusion<'_> {
    /// The alternatives for the field at a path. Without resolutions, it is put to the vote.
    pub(super) fn field(
        &self,
        context: &mut dyn Context,
        resolutions: Option<&Syntax>,
        path: Expr,
        open: &mut Open,
    ) -> Result<Expr, ScriptFault> {
        let weights = self.weights.clone();
        let gather = step("candidates", move |it| {
            let candidate = |member: &Value| {
                let value = Some(at(member, items(it[1]))).filter(|value| !value.is_null())?;
                Some(Value::tuple([value.clone(), weights.of(member, items(it[1])).into(), member.clone()]))
            };
            let mut all: Vec<_> = items(it[0]).iter().filter_map(candidate).collect();
            all.sort_by(|a, b| a.element(VALUE).cmp_spelled(b.element(VALUE)));
            Ok(Value::array(all))
        });
        let mut candidates = call(gather.depending_on(&self.weights), [Expr::Column(0), path], self.span);
        let Some(resolutions) = resolutions else {
            return Ok(smallest(most_frequent(candidates, self.span)));
        };
        let resolutions = chain(resolutions)?;
        for (index, resolution) in resolutions.iter().enumerate() {
            if keeps_all(resolution) && index + 1 < resolutions.len() {
                return Err(ScriptFault::new(&resolution.span, "`allPossibilities` must come last")
                    .with_help("move it to the end of the array"));
            } else if keeps_all(resolution) {
                let all = step("all_or_null", |it| {
                    Ok(if items(it[0]).is_empty() { Value::array([Value::Null]) } else { it[0].clone() })
                });
                return Ok(call(all, [distinct_values(candidates)], self.span));
            }
            candidates = self.resolved(context, resolution, candidates, open)?;
        }
        Ok(smallest(candidates))
    }

    fn resolved(
        &self,
        context: &mut dyn Context,
        resolution: &Syntax,
        candidates: Expr,
        open: &mut Open,
    ) -> Result<Expr, ScriptFault> {
        let span = &resolution.span;
        if is_function(resolution) {
            let no_member = Scope::default();
            return Ok(made_up(context.invoke(resolution, vec![values(candidates)], &no_member)?, span));
        }
        let unknown = || {
            resolution
                .expected("a resolution")
                .with_help("write one such as `longest`, or a function as `&f`")
        };
        let (name, arguments) = word_and_arguments(resolution).ok_or_else(unknown)?;
        let local = Local::fresh();
        let (candidate, value) = (Expr::Local(local), Expr::Local(local).index(VALUE));
        let member = candidate.clone().index(MEMBER);
        let lambda = |body| Lambda { local, body };
        let extreme = |rank: Expr, largest| {
            let ranked = lambda(Expr::Tuple(vec![rank, candidate.clone()]));
            extreme(candidates.clone().over(ArrayOp::Each(ranked)), largest, span)
        };
        let keep = |test| candidates.clone().over(ArrayOp::Keep(lambda(test)));
        // Here the local stands for all candidates.
        let unless_none = |result| {
            let any = Expr::choose(builtins::exists(Expr::Local(local).index(0)), result, Expr::NULL);
            made_up(Expr::Let(Box::new(candidates.clone()), Box::new(lambda(any))), span)
        };
        let of_member = |context: &mut dyn Context, syntax| {
            Ok::<_, ScriptFault>(on_member(&context.resolve(syntax, self.scope)?, &member))
        };
        Ok(match (name, arguments) {
            ("coalesce", []) => candidates,
            ("consistent", []) => call(
                step("consistent", |it| Ok(if agree(it[0]) { it[0].clone() } else { Value::array([]) })),
                [candidates],
                span,
            ),
            ("mostFrequent" | "vote", []) => most_frequent(candidates, span),
            ("mostTrusted", []) => {
                extreme(call(step("weight", |it| Ok(score(weight(it[0])))), [candidate.clone()], span), true)
            }
            ("choose", [_, ..]) => {
                let sources = arguments.iter().map(|it| context.text(it).map(Value::from)).collect::<Result<
                    Vec<_>,
                    _,
                >>(
                )?;
                let choose = step("choose", |it| Ok(of_first_source(items(it[0]), items(it[1]))));
                call(choose, [candidates, Expr::Const(Value::array(sources))], span)
            }
            ("mostRecent", [time]) => {
                let time = known_of(of_member(context, time)?, span);
                extreme(context.call("(date)", vec![time], span)?, true)
            }
            ("mean" | "average", []) => made_up(context.call("mean", vec![values(candidates)], span)?, span),
            ("median" | "count", []) => made_up(context.call(name, vec![values(candidates)], span)?, span),
            ("sum", []) => unless_none(context.call("sum", vec![values(Expr::Local(local))], span)?),
            ("chooseRandom", []) => {
                extreme(context.call("hash", vec![Expr::Array(vec![value, Expr::Column(0)])], span)?, false)
            }
            ("merge" | "mergeDistinct", []) => {
                let spliced = context.call("flatten", vec![values(candidates)], span)?;
                made_up(
                    context.call(if name == "merge" { "sort" } else { "distinct" }, vec![spliced], span)?,
                    span,
                )
            }
            ("min" | "max", []) => extreme(value, name == "max"),
            ("longest" | "shortest", []) => {
                let length =
                    step("text_length", |it| Ok(Value::Int(cast::to_text(it[0]).chars().count() as i64)));
                extreme(call(length, [value], span), name == "longest")
            }
            ("concat", [separator]) => {
                let arguments =
                    vec![distinct_values(Expr::Local(local)), Expr::constant(context.text(separator)?)];
                unless_none(context.call("joinText", arguments, span)?)
            }
            ("chooseDepending", [condition]) => keep(of_member(context, condition)?),
            ("chooseCorresponding", [field]) => {
                let own = of_member(context, field)?;
                let result = self.result_for(context, field, open)?;
                result.bind(|result| keep(same_of(vec![own, result], span)))
            }
            ("defaultResolution", [default]) => {
                let default = on_member(&context.resolve(default, self.scope)?, &Expr::Column(0).index(0));
                let agree = |all| call(step("agree", |it| Ok(agree(it[0]).into())), [all], span);
                candidates.bind(|all| Expr::choose(agree(all.clone()), all, made_up(default, span)))
            }
            _ => {
                let bare = |written: &'static str| written.split('(').next().unwrap_or(written);
                return Err(match RESOLUTIONS.into_iter().find(|written| bare(written) == name) {
                    Some(written) => resolution.expected(&format!("`{written}`")),
                    None => unknown().suggesting(name, RESOLUTIONS.map(bare)),
                });
            }
        })
    }

    /// The value that the fused record has in a field.
    fn result_for(
        &self,
        context: &mut dyn Context,
        field: &Syntax,
        open: &mut Open,
    ) -> Result<Expr, ScriptFault> {
        let name = |key| if let Key::Field(name) = key { Some(name) } else { None };
        let path = keys_in_record(&context.resolve(field, self.scope)?).filter(|keys| !keys.is_empty());
        let path: Vec<Text> = path
            .and_then(|keys| keys.into_iter().map(name).collect())
            .ok_or_else(|| field.expected("a field"))?;
        if open.contains(&path) {
            let fault = ScriptFault::new(
                &field.span,
                format!("the resolution of `{}` depends on itself", field.span.text()),
            );
            return Err(fault.with_help("resolve one field of the cycle in another way"));
        }
        let none = Resolutions::default();
        let (mut within, mut depth) = (self.resolutions.as_ref().unwrap_or(&none), 0);
        let resolutions = loop {
            depth += 1;
            match within.find(&path[depth - 1]) {
                Some(Listed::Object(nested)) if depth < path.len() => within = nested,
                Some(Listed::Object(_)) => return Err(field.expected("a field with a resolution of its own")),
                Some(Listed::Field(resolutions)) => break *resolutions,
                None if self.retain.is_some() => {
                    return Ok(value_at(Expr::Column(1), Expr::Const(as_value(&path)), self.span));
                }
                None => break within.others,
            }
        };
        if resolutions.is_some_and(|it| it.as_list().iter().any(keeps_all)) {
            return Err(field.expected("a field with one result, not `allPossibilities`"));
        }
        open.push(path.clone());
        let result = self.field(context, resolutions, Expr::Const(as_value(&path[..depth])), open)?.index(0);
        open.pop();
        Ok(path[depth..].iter().cloned().fold(result, Expr::field))
    }
}

/// Whether the resolutions give one of the candidates, and so a value of their type.
pub(super) fn only_chooses(resolutions: &Syntax) -> bool {
    const MAKING: [&str; 9] = [
        "mean",
        "average",
        "median",
        "sum",
        "count",
        "mergeDistinct",
        "merge",
        "concat",
        "defaultResolution",
    ];
    resolutions
        .as_list()
        .iter()
        .all(|it| word_and_arguments(it).is_some_and(|(name, _)| !MAKING.contains(&name)))
}

fn keeps_all(resolution: &Syntax) -> bool {
    matches!(word_and_arguments(resolution), Some(("allPossibilities", [])))
}

fn values(candidates: Expr) -> Expr {
    candidates.each(|it| it.index(VALUE))
}

fn distinct_values(candidates: Expr) -> Expr {
    values(candidates).over(ArrayOp::Distinct)
}

fn smallest(candidates: Expr) -> Expr {
    Expr::Array(vec![candidates.index(0).index(VALUE)])
}

fn made_up(value: Expr, span: &Span) -> Expr {
    let only = step("as_candidates", |it| {
        Ok(Value::array((!it[0].is_null()).then(|| Value::tuple([it[0].clone(), 1.0.into(), Value::Null]))))
    });
    call(only, [value], span)
}

fn weight(candidate: &Value) -> f64 {
    number::to_double(candidate.element(WEIGHT)).unwrap_or_default()
}

/// Whether there is exactly one distinct value.
fn agree(candidates: &Value) -> bool {
    let first = candidates.element(0).element(VALUE);
    !items(candidates).is_empty() && items(candidates).iter().all(|it| same(it.element(VALUE), first))
}

/// From tuples of a rank and a candidate, the candidates of the largest or smallest rank.
fn extreme(ranked: Expr, largest: bool, span: &Span) -> Expr {
    let best = checking_step(if largest { "with_largest" } else { "with_smallest" }, move |it| {
        let ranks = items(it[0]).iter().map(|it| it.element(0));
        check_order(ranks.clone())?;
        let best = if largest { ranks.max() } else { ranks.min() };
        Ok(Value::array(
            items(it[0]).iter().filter(|it| Some(it.element(0)) == best).map(|it| it.element(1).clone()),
        ))
    });
    call(best, [ranked], span)
}

fn most_frequent(candidates: Expr, span: &Span) -> Expr {
    let vote = step("vote", |it| {
        if let Some(mixed) = vote_across_types(items(it[0])) {
            return Ok(mixed);
        }
        let runs = || items(it[0]).chunk_by(|a, b| a.element(VALUE) == b.element(VALUE));
        let total = |run: &[Value]| score(run.iter().map(weight).sum());
        let most = runs().map(total).max();
        Ok(Value::array(runs().filter(|run| Some(total(run)) == most).flatten().cloned()))
    });
    call(vote, [candidates], span)
}

/// The winners of the vote, if the values are of several types. A number then votes with the text that spells it.
fn vote_across_types(candidates: &[Value]) -> Option<Value> {
    let type_of = |candidate: &Value| candidate.element(VALUE).type_name();
    if type_of(candidates.first()?) == type_of(candidates.last()?) {
        return None;
    }
    let keys = Vec::from_iter(candidates.iter().map(|it| untyped(it.element(VALUE))));
    let mut totals = BTreeMap::<&Value, f64>::new();
    keys.iter().zip(candidates).for_each(|(key, it)| *totals.entry(key).or_default() += weight(it));
    let most = totals.values().map(|total| score(*total)).max()?;
    let winners = keys.iter().zip(candidates).filter(|(key, _)| score(totals[key.as_ref()]) == most);
    Some(Value::array(winners.map(|(_, candidate)| candidate.clone())))
}

fn of_first_source(candidates: &[Value], sources: &[Value]) -> Value {
    let from = |wanted: &Value| {
        candidates
            .iter()
            .filter(|it| source(it.element(MEMBER)).as_deref() == wanted.as_str())
            .cloned()
            .collect::<Vec<_>>()
    };
    Value::array(sources.iter().map(from).find(|found| !found.is_empty()).unwrap_or_default())
}
