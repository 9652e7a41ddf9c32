//! SAMPLE, and the identity that RANDOM and UniqueID need of each row.

use freshet_plan::{Expr, Grouped, Node, ScriptFault, Value};

use super::Compiler;
use crate::pig::Result;
use crate::pig::relation::Relation;
use crate::pig::syntax::Expression;
use crate::pig::types::Type;
use crate::pig::typing::Identity;

/// The same rows in the same order, with their identity as a last column.
fn identified(input: &Relation, identity: Identity) -> Relation {
    let input = input.with_file_order();
    if identity == Identity::Position {
        return input.with_node(input.node.numbered(&input.order));
    }
    let (keys, row) = (input.width(), Expr::Tuple(input.node.columns()));
    let copies = Node::group(vec![Grouped { node: input.node.clone(), keys: input.columns(), item: row }]);
    let copies = copies.project(Expr::columns([keys])).unnest(0, true);
    let columns = (0..input.node.width() as i64).map(|at| Expr::Column(0).index(at));
    input.with_node(copies.project(columns.chain([Expr::Column(1)]).collect()))
}

impl Compiler<'_> {
    /// What `compile` makes of the inputs, which are given an identity if its expressions ask for one.
    pub(super) fn with_identities(
        &mut self,
        inputs: &[Relation],
        compile: impl Fn(&mut Self, &[Relation]) -> Result<Vec<Relation>>,
    ) -> Result<Vec<Relation>> {
        let outcome = compile(self, inputs);
        let Some(identity) = self.definitions.randomness.wanted.take().filter(|_| outcome.is_ok()) else {
            return outcome;
        };
        self.definitions.randomness.is_given = true;
        let outcome = compile(self, &Vec::from_iter(inputs.iter().map(|input| identified(input, identity))));
        let randomness = &mut self.definitions.randomness;
        (randomness.is_given, randomness.statements) = (false, randomness.statements + 1);
        randomness.wanted.take();
        randomness.places.take();
        Ok(outcome?.iter().map(|it| it.project(it.columns(), it.schema.clone())).collect())
    }

    pub(super) fn sample(&self, input: &Relation, share: &Expression) -> Result<Relation> {
        let (scope, span) = (self.scope(input), &share.span);
        let fault =
            || ScriptFault::new(span, format!("`SAMPLE` needs a share from 0 to 1, not `{}`", span.text()));
        let share = scope.value(share)?;
        if !share.ty().is_number() && !share.ty().is_open() {
            return Err(fault());
        }
        let share = self.library().convert(share, &Type::Double, span)?.expr;
        if share.constant_value().is_some_and(|it| !(Value::Int(0)..=Value::Int(1)).contains(&it)) {
            return Err(fault());
        }
        let is_drawn = self.library().call("<", vec![scope.random(span)?.expr, share], span)?;
        Ok(input.with_node(input.node.filter(is_drawn)))
    }
}
