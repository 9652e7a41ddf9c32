//! `fuse`: makes one record of the members of a cluster.
//!
//! A field resolves to an array of alternatives, which has one element unless `allPossibilities` is at work.

mod resolutions;
mod retain;
mod weights;

use freshet_plan::operator::syntax::Entry;
use freshet_plan::operator::{
    Application, Context, DataSet, Expansion, Form, Operator, Property, Scope, Settings, Syntax,
};
use freshet_plan::types::{FieldType, Gives};
use freshet_plan::{
    ArrayOp, Expr, Fault, Key, Lambda, Local, Node, Outcome, ScriptFault, Span, Text, Value, builtins,
};

use crate::steps::{call, checking_step, items, listed_twice, step};
use retain::Retain;
use weights::Weights;

/// The field that names a member's source.
const SOURCE: &str = "_source";
/// The most records that `allPossibilities` may make of one cluster. They are held in memory together.
const MOST_COMBINATIONS: usize = 1_000_000;

pub fn operator() -> Operator {
    Operator::new("fuse", "One record for each array of records", expand).with(properties())
}

pub fn properties() -> [Property; 3] {
    ["retain", "with resolutions", "with weights"].map(Property::expression)
}

fn expand(context: &mut dyn Context, application: &Application) -> Expansion {
    let (input, span) = (&application.inputs[0], &application.span);
    let scope = Scope::of(input);
    let fusion = Fusion::resolve(context, &application.settings, &scope, span)?;
    Ok(vec![DataSet::new(fusion.apply(context, &input.data.records())?)])
}

pub struct Fusion<'a> {
    retain: Option<Retain>,
    resolutions: Option<Resolutions<'a>>,
    weights: Weights,
    /// In it, column 0 is a member.
    scope: &'a Scope,
    span: &'a Span,
}

/// `{field: resolution, ...}`
#[derive(Default)]
struct Resolutions<'a> {
    listed: Vec<(Text, Listed<'a>)>,
    others: Option<&'a Syntax>,
}

enum Listed<'a> {
    /// Without resolutions, it is put to the vote.
    Field(Option<&'a Syntax>),
    Object(Resolutions<'a>),
}

impl<'a> Resolutions<'a> {
    fn of(syntax: &'a Syntax, retains: bool) -> Result<Self, ScriptFault> {
        let malformed = || syntax.expected("`{field: resolution, ...}`");
        let Form::Object(entries) = &syntax.form else { return Err(malformed()) };
        let mut all = Resolutions::default();
        for entry in entries {
            match entry {
                Entry::Named(name, _) if all.find(&name.text).is_some() => {
                    return Err(listed_twice(&name.text, &name.span));
                }
                Entry::Named(name, value) => {
                    let nested = matches!(value.form, Form::Object(_));
                    let listed = if nested {
                        Listed::Object(Resolutions::of(value, retains)?)
                    } else {
                        Listed::Field(Some(value))
                    };
                    all.listed.push((name.text.as_str().into(), listed));
                }
                Entry::Others(span, _) if retains => {
                    let fault = ScriptFault::new(
                        span,
                        "`*` has no fields to resolve, since `retain` gives all that are not listed",
                    );
                    return Err(fault.with_help("leave out one of the two"));
                }
                Entry::Others(span, _) if all.others.is_some() => return Err(listed_twice("*", span)),
                Entry::Others(_, value) => all.others = Some(value),
                _ => return Err(malformed()),
            }
        }
        Ok(all)
    }

    fn find(&self, name: &str) -> Option<&Listed<'a>> {
        self.listed.iter().find(|it| *it.0 == *name).map(|it| &it.1)
    }
}

impl<'a> Fusion<'a> {
    pub fn resolve(
        context: &mut dyn Context,
        settings: &'a Settings,
        scope: &'a Scope,
        span: &'a Span,
    ) -> Result<Self, ScriptFault> {
        let weights = Weights::resolve(context, settings.get("with weights"))?;
        let retain =
            settings.get("retain").map(|it| Retain::resolve(context, it, scope, &weights)).transpose()?;
        let resolutions =
            settings.get("with resolutions").map(|it| Resolutions::of(it, retain.is_some())).transpose()?;
        Ok(Fusion { retain, resolutions, weights, scope, span })
    }

    /// If the script says neither how to pick nor how to resolve.
    pub fn or_most_complete(mut self) -> Self {
        if self.retain.is_none() && self.resolutions.is_none() {
            self.retain = Some(Retain::most_complete(self.span));
        }
        self
    }

    /// Exempts a field in which all members agree from the entry `*`.
    pub fn keeping(mut self, field: &str) -> Self {
        if let Some(resolutions) = self.resolutions.as_mut().filter(|it| it.find(field).is_none()) {
            resolutions.listed.push((field.into(), Listed::Field(None)));
        }
        self
    }

    pub fn keeps_members_whole(&self) -> bool {
        self.retain.is_some() && self.resolutions.is_none()
    }

    /// The records for a node of clusters.
    pub fn apply(&self, context: &mut dyn Context, clusters: &Node) -> Result<Node, ScriptFault> {
        let (cluster, objects_only) = (Expr::Column(0), !self.keeps_members_whole());
        let members =
            checking_step("members", move |it| members(it[0], objects_only)).depending_on(objects_only);
        let clusters = clusters
            .project(vec![call(members, [cluster.clone()], self.span)])
            .filter(builtins::not_null(cluster));
        let retained = self.retain.as_ref().map_or(Expr::NULL, |retain| retain.best(self.span));
        if self.keeps_members_whole() {
            return Ok(clusters.project(vec![retained]));
        }
        let records =
            self.object(context, self.resolutions.as_ref().unwrap_or(&Resolutions::default()), &[])?;
        Ok(clusters.extend(vec![retained]).project(vec![records]).unnest(0, false))
    }

    /// The alternatives for the object at a path, from the members in column 0 and the retained one in column 1.
    fn object(
        &self,
        context: &mut dyn Context,
        resolutions: &Resolutions,
        path: &[Text],
    ) -> Result<Expr, ScriptFault> {
        let (span, path_value) = (self.span, Expr::Const(as_value(path)));
        let mut listed = Vec::new();
        for (name, how) in &resolutions.listed {
            let path = [path, std::slice::from_ref(name)].concat();
            let alternatives = match how {
                Listed::Object(nested) => self.object(context, nested, &path)?,
                Listed::Field(chain) => {
                    self.field(context, *chain, Expr::Const(as_value(&path)), &mut vec![path])?
                }
            };
            listed.push(Expr::Tuple(vec![Expr::constant(name.clone()), alternatives]));
        }
        let source = if self.retain.is_some() { Expr::Array(vec![Expr::Column(1)]) } else { Expr::Column(0) };
        let names = call(
            step("field_names", |it| Ok(field_names(items(it[0]), items(it[1])))),
            [source.clone(), path_value.clone()],
            span,
        );

        let (local, mut left_out) =
            (Local::fresh(), resolutions.listed.iter().map(|it| it.0.clone()).collect::<Vec<_>>());
        let append = step("append", |it| Ok(Value::array(items(it[0]).iter().chain([it[1]]).cloned())));
        let path_of_other = call(append, [path_value.clone(), Expr::Local(local)], span);
        let other = if self.retain.is_some() {
            Expr::Array(vec![value_at(Expr::Column(1), path_of_other, span)])
        } else {
            left_out.extend(path.is_empty().then(|| SOURCE.into()));
            self.field(context, resolutions.others, path_of_other, &mut Vec::new())?
        };
        let is_other = |name| {
            call(
                step("is_none_of", |it| Ok((!items(it[1]).contains(it[0])).into())),
                [name, Expr::Const(as_value(&left_out))],
                span,
            )
        };
        let others = names
            .clone()
            .keep(is_other)
            .over(ArrayOp::Each(Lambda { local, body: Expr::Tuple(vec![Expr::Local(local), other]) }));

        let combine =
            step("combine_fields", |it| combine(items(it[0]), items(it[1]), items(it[2]))).may_fail();
        let combine = combine.giving(self.type_of_objects(resolutions, path));
        let objects = call(combine, [names, Expr::Array(listed), others, source], span);
        let has_object = step("has_object", |it| {
            Ok(items(it[0]).iter().any(|member| matches!(at(member, items(it[1])), Value::Object(_))).into())
        });
        Ok(Expr::choose(
            call(has_object, [Expr::Column(0), path_value], span),
            objects,
            Expr::Array(vec![Expr::NULL]),
        ))
    }

    /// The type of the alternatives for the object at a path. The members are the last argument, for this alone.
    fn type_of_objects(&self, resolutions: &Resolutions, path: &[Text]) -> Gives {
        let (path, listed) =
            (path.to_vec(), Vec::from_iter(resolutions.listed.iter().map(|it| it.0.clone())));
        let keeps_types = resolutions.others.is_none_or(resolutions::only_chooses);
        let drops_source = path.is_empty() && self.retain.is_none() && resolutions.find(SOURCE).is_none();
        Gives::by(move |it| {
            let member = path.iter().fold(it[3].ty.element(), |ty, name| ty.field(name));
            let member = member.without(|name| drops_source && name == SOURCE);
            let other = |(name, ty): &(Text, FieldType)| {
                (name.clone(), if keeps_types { ty.clone() } else { FieldType::Any })
            };
            let others = member.with_fields(member.fields().iter().map(other).collect());
            FieldType::list(listed.iter().zip(0..).fold(others, |object, (name, at)| {
                object.with_field(name, it[1].ty.get(&Key::Index(at)).get(&Key::Index(1)).element())
            }))
        })
    }
}

fn as_value(path: &[Text]) -> Value {
    Value::array(path.iter().cloned().map(Value::Text))
}

/// What lies at a path of names.
fn at<'a>(value: &'a Value, path: &[Value]) -> &'a Value {
    path.iter().fold(
        value,
        |value, name| if let Value::Text(name) = name { value.field(name) } else { &Value::Missing },
    )
}

fn value_at(value: Expr, path: Expr, span: &Span) -> Expr {
    call(step("value_at", |it| Ok(at(it[0], items(it[1])).clone())), [value, path], span)
}

/// The sorted members; null if there are none.
fn members(cluster: &Value, objects_only: bool) -> Outcome {
    let is_object = |member: &Value| matches!(member, Value::Object(_));
    let given = if is_object(cluster) { Some(std::slice::from_ref(cluster)) } else { cluster.as_array() };
    let given = given.filter(|members| !objects_only || members.iter().all(is_object));
    let mut members = given
        .ok_or_else(|| Fault::new("only arrays of objects can be fused").with_example(cluster))?
        .to_vec();
    members.sort_by(Value::cmp_spelled);
    Ok(if members.is_empty() { Value::Null } else { Value::array(members) })
}

/// The names in the members' objects at a path, in the order in which they first appear.
fn field_names(members: &[Value], path: &[Value]) -> Value {
    let fields = members
        .iter()
        .flat_map(|member| if let Value::Object(fields) = at(member, path) { &fields[..] } else { &[] });
    let mut seen = std::collections::BTreeSet::new();
    Value::array(fields.filter(|(name, _)| seen.insert(name)).map(|(name, _)| Value::Text(name.clone())))
}

/// An object for each choice among the alternatives, from tuples of a name and its alternatives.
fn combine(order: &[Value], listed: &[Value], others: &[Value]) -> Outcome {
    let mut fields: Vec<_> =
        listed.iter().chain(others).map(|it| (it.element(0), items(it.element(1)))).collect();
    fields.sort_by_cached_key(|(name, _)| order.iter().position(|it| it == *name).unwrap_or(order.len()));
    let count =
        fields.iter().fold(1_usize, |count, (_, alternatives)| count.saturating_mul(alternatives.len()));
    if count > MOST_COMBINATIONS {
        let cause = format!("`allPossibilities` makes more than {MOST_COMBINATIONS} records of one cluster");
        return Err(Fault::new(cause).fatal());
    }
    Ok(Value::array((0..count).map(|mut choice| {
        Value::object(fields.iter().map(|(name, alternatives)| {
            let chosen = alternatives[choice % alternatives.len()].clone();
            choice /= alternatives.len();
            (freshet_ops_core::meteor::cast::to_text(name), chosen)
        }))
    })))
}

/// Refuses to pick the largest or smallest among text and numbers or dates, whose order means nothing.
fn check_order<'a>(mut ranks: impl Iterator<Item = &'a Value> + Clone) -> Result<(), Fault> {
    let Some(text) = ranks.clone().find(|rank| rank.as_str().is_some()) else { return Ok(()) };
    if ranks.any(|rank| rank.is_number() || matches!(rank, Value::Date(_))) {
        let cause = "a string is ordered against a number or a date; cast the field before it is fused";
        return Err(Fault::new(cause).with_example(text));
    }
    Ok(())
}

/// An expression on a member in column 0, for another member.
fn on_member(expr: &Expr, member: &Expr) -> Expr {
    expr.clone().map_columns(|_| member.clone())
}
