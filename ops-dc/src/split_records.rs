//! `split records`: cuts each record into fragments of several entities, and fuses the fragments that have one id.

use freshet_plan::operator::syntax::{Entry, Step};
use freshet_plan::operator::{
    Application, Clause, Context, DataSet, Expansion, Form, Operator, Property, PropertyKind, Scope, Syntax,
    Word,
};
use freshet_plan::{Expr, Grouped, Member, Node, ScriptFault, Span, builtins};

use crate::fusion::Fusion;
use crate::steps::listed_twice;

const ID: &str = "id";
/// The most parts that following references may add up to. Each field that names another twice doubles them.
const MOST_REFERENCES: usize = 10_000;
const LONGEST_CHAIN: usize = 32;

pub fn operator() -> Operator {
    let clause = vec![
        Property::expression("identified by"),
        Property::expression("with").required(),
        Property::expression("with resolutions"),
    ];
    Operator::new("split records", "Cuts records into linked entities", expand)
        .alias("transform records")
        .outputs(usize::MAX)
        .with([Property::new("into", PropertyKind::Clauses("entity", clause)).required()])
}

fn expand(context: &mut dyn Context, application: &Application) -> Expansion {
    let (input, span, clauses) =
        (&application.inputs[0], &application.span, application.settings.clauses("into"));
    let mut entities = Entities { context, clauses, scope: Scope::of(input), open: Vec::new(), followed: 0 };
    let mut fused = Vec::new();
    for (entity, clause) in clauses.iter().enumerate() {
        if entities.named(&clause.variable.text) != Some(entity) {
            return Err(listed_twice(&format!("${}", clause.variable.text), &clause.variable.span));
        }
        let fragment = entities.fragment(entity, span)?;
        let id = Expr::Column(0).field(ID);
        let node = input.data.node.project(vec![fragment]).filter(builtins::not_null(Expr::Column(0)));
        let clusters = Node::group(vec![Grouped { node, keys: vec![id], item: Expr::Column(0) }])
            .project(vec![Expr::Column(1)]);
        let scope = Scope::default().fields(Expr::Column(0));
        let fusion = Fusion::resolve(entities.context, &clause.settings, &scope, span)?.keeping(ID);
        fused.push(DataSet::new(fusion.apply(entities.context, &clusters)?));
    }
    let output = |variable: &Word| {
        let entity = entities.named(&variable.text).ok_or_else(|| {
            ScriptFault::new(&variable.span, format!("`${}` has no `entity` clause", variable.text))
                .with_help(format!("add `entity ${} with {{...}}`", variable.text))
        })?;
        Ok(fused[entity].clone())
    };
    application.outputs.iter().map(output).collect()
}

#[derive(Clone, PartialEq)]
enum Lookup {
    Id,
    Object,
    Field(String),
}

struct Entities<'a> {
    context: &'a mut dyn Context,
    clauses: &'a [Clause],
    scope: Scope,
    /// The parts of entities that are being resolved, each waiting for the next.
    open: Vec<(usize, Lookup)>,
    followed: usize,
}

impl Entities<'_> {
    fn named(&self, variable: &str) -> Option<usize> {
        self.clauses.iter().position(|it| it.variable.text == variable)
    }

    /// Null where the id is.
    fn fragment(&mut self, entity: usize, span: &Span) -> Result<Expr, ScriptFault> {
        let object = self.part(entity, Lookup::Object, span)?;
        Ok(self.part(entity, Lookup::Id, span)?.bind(|id| {
            let named = Member::Named(ID.into(), id.clone());
            Expr::choose(
                builtins::is_null(id),
                Expr::NULL,
                Expr::Object(vec![named.clone(), Member::Spread(object), named]),
            )
        }))
    }

    /// `$entity.name`, where it stands in a part of the entity `from`.
    fn reference(
        &mut self,
        from: usize,
        entity: usize,
        name: &str,
        span: &Span,
    ) -> Result<Expr, ScriptFault> {
        if name == ID {
            return Ok(self.part(entity, Lookup::Id, span)?.or_else(Expr::NULL));
        }
        let value = self.part(entity, Lookup::Field(name.to_owned()), span)?;
        if from == entity {
            return Ok(value);
        }
        Ok(Expr::choose(builtins::is_null(self.part(entity, Lookup::Id, span)?), Expr::NULL, value))
    }

    fn part(&mut self, entity: usize, part: Lookup, span: &Span) -> Result<Expr, ScriptFault> {
        self.followed += 1;
        if self.open.contains(&(entity, part.clone())) {
            let fault = ScriptFault::new(span, format!("the definition of `{}` is circular", span.text()));
            return Err(fault.with_help("define one of its parts from the input record"));
        } else if self.followed > MOST_REFERENCES || self.open.len() > LONGEST_CHAIN {
            let fault =
                ScriptFault::new(span, format!("`{}` leads through too many references", span.text()));
            return Err(fault.with_help("compute shared values in a `transform` first"));
        }
        let settings = &self.clauses[entity].settings;
        let object = settings.required("with");
        self.open.push((entity, part.clone()));
        let value = match (&part, settings.get("identified by"), &object.form) {
            (Lookup::Id, Some(id), _) => self.resolve(entity, id),
            (Lookup::Id, None, _) => self.context.call("hash", vec![Expr::Column(0)], span),
            (Lookup::Object, _, Form::Object(entries)) => {
                match entries.iter().find(|it| matches!(it, Entry::Named(name, _) if name.text == ID)) {
                    Some(Entry::Named(name, _)) => {
                        Err(ScriptFault::new(&name.span, "the field `id` is set by `identified by`")
                            .with_help("move its value there, or give it another name"))
                    }
                    _ => self.resolve(entity, object),
                }
            }
            (Lookup::Field(name), _, Form::Object(entries)) => {
                let may_set =
                    |entry: &&Entry| !matches!(entry, Entry::Named(other, _) if other.text != *name);
                let entries: Vec<_> = entries.iter().filter(may_set).cloned().collect();
                if entries.is_empty() {
                    Err(ScriptFault::new(span, format!("the entity has no field `{name}`"))
                        .with_help("add it to the entity's `with {...}`"))
                } else {
                    self.resolve(entity, &Syntax::new(Form::Object(entries), &object.span))
                        .map(|it| it.field(name.as_str()))
                }
            }
            _ => Err(object.expected("`{field: value, ...}`")),
        };
        self.open.pop();
        value
    }

    fn resolve(&mut self, from: usize, syntax: &Syntax) -> Result<Expr, ScriptFault> {
        let mut syntax = syntax.clone();
        self.follow_references(from, &mut syntax)?;
        self.context.resolve(&syntax, &self.scope)
    }

    fn follow_references(&mut self, from: usize, syntax: &mut Syntax) -> Result<(), ScriptFault> {
        let span = syntax.span.clone();
        match &mut syntax.form {
            Form::Variable(name) if let Some(entity) = self.named(name) => {
                *syntax = Syntax::resolved(self.fragment(entity, &span)?, &span)
            }
            Form::Path(base, steps)
                if let (Form::Variable(variable), Step::Field(field)) = (&base.form, &steps[0])
                    && let Some(entity) = self.named(variable) =>
            {
                **base = Syntax::resolved(self.reference(from, entity, &field.text, &span)?, &span);
                steps.remove(0);
                if steps.is_empty() {
                    *syntax = (**base).clone();
                }
            }
            _ => {}
        }
        let mut result = Ok(());
        syntax.for_each_part_mut(|part| {
            if result.is_ok() {
                result = self.follow_references(from, part);
            }
        });
        result
    }
}
