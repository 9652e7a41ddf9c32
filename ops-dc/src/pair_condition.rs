//! The `where` of a matching operator with one input: a condition on a pair of its records.

use freshet_plan::operator::{Context, Form, Input, Meaning, Scope, Syntax};
use freshet_plan::{Expr, Function, ScriptFault};

use crate::measures;

const SIDES: [&str; 2] = ["left", "right"];

/// Reads `$left` from column 0 and `$right` from column 1.
pub struct PairCondition(Expr);

impl PairCondition {
    pub fn resolve(
        context: &mut dyn Context,
        condition: &Syntax,
        input: &Input,
    ) -> Result<Self, ScriptFault> {
        let refused = Meaning::Refused(
            "outside a measure, say which record of the pair is meant, as in `$left.year == $right.year`"
                .into(),
        );
        let mut condition = condition.clone();
        Measures { context, input, functions: measures::functions() }.direct(&mut condition);
        Ok(PairCondition(context.resolve(&condition, &with_pair(reading(input, refused)))?))
    }

    /// The condition on two records.
    pub fn on(&self, left: &Expr, right: &Expr) -> Expr {
        self.0.clone().map_columns(|column| [left, right][column].clone())
    }

    /// Whether its form shows that the order of the pair cannot matter.
    pub fn is_symmetric(&self) -> bool {
        let measures = measures::functions();
        let [forward, backward] = [(0, 1), (1, 0)].map(|(left, right)| {
            let mut condition = self.on(&Expr::Column(left), &Expr::Column(right));
            sort_operands(&mut condition, &measures);
            condition.fingerprint()
        });
        forward == backward
    }
}

/// Puts the operands of each equality and measure into a fixed order.
fn sort_operands(expr: &mut Expr, measures: &[Function]) {
    expr.for_each_part_mut(|part, _| sort_operands(part, measures));
    let Expr::Call(function, operands, _) = expr else { return };
    let is_measure = measures
        .iter()
        .any(|it| it.clone().depending_on(crate::NAME).fingerprint() == function.fingerprint());
    if is_measure || function.traits().equality.is_some() {
        operands[..2].sort_by_key(|operand| operand.reads_only(|column| column == 1));
    }
}

/// The scope in which the input's names and bare fields have this meaning.
fn reading(input: &Input, record: impl Into<Meaning> + Clone) -> Scope {
    Scope::default().input(input, record.clone()).fields(record)
}

fn with_pair(scope: Scope) -> Scope {
    scope.bind(SIDES[0], Expr::Column(0)).bind(SIDES[1], Expr::Column(1))
}

struct Measures<'a> {
    context: &'a mut dyn Context,
    input: &'a Input,
    functions: Vec<Function>,
}

impl Measures<'_> {
    /// Makes each measure read its first value from the left record and its second from the right. A single value
    /// serves as both.
    fn direct(&mut self, syntax: &mut Syntax) {
        let measure = self.called_by(syntax);
        let (Some(measure), Form::Call(_, arguments)) = (measure, &mut syntax.form) else {
            return syntax.for_each_part_mut(|part| self.direct(part));
        };
        let takes_parameters = *measure.arity().end() > 2;
        let one_value = match &mut arguments[..] {
            [value] => !names_a_side(value),
            [value, next] => takes_parameters && !names_a_side(value) && self.context.constant(next).is_ok(),
            _ => false,
        };
        if one_value {
            arguments.insert(1, arguments[0].clone());
        } else {
            arguments.iter_mut().for_each(|argument| self.direct(argument));
        }
        for (side, value) in arguments.iter_mut().take(2).enumerate() {
            *value = value.clone().within(&with_pair(reading(self.input, Expr::Column(side))));
        }
    }

    fn called_by(&self, syntax: &Syntax) -> Option<Function> {
        let Form::Call(name, _) = &syntax.form else { return None };
        let package = self.context.package_of(name).filter(|package| *package == crate::NAME)?;
        let called = self.context.function(package, &name.word.text)?;
        self.functions.iter().any(|measure| measure.name() == called.name()).then_some(called)
    }
}

fn names_a_side(syntax: &mut Syntax) -> bool {
    let mut found = matches!(&syntax.form, Form::Variable(name) if SIDES.contains(&name.as_str()));
    syntax.for_each_part_mut(|part| found |= names_a_side(part));
    found
}
