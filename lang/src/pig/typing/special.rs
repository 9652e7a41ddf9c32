//! The functions that depend on more than their arguments' values: on options, on field names, or on the row.

use std::cell::{Cell, RefCell};

use freshet_plan::stream::Bound;
use freshet_plan::{Expr, ScriptFault, Span, Value};

use super::{Fields, Scope, Typed, unzip};
use crate::pig::syntax::{Column, Word};
use crate::pig::types::{Field, Type};
use crate::pig::{Result, parse};

pub(super) const SPECIAL: [&str; 9] = [
    "BuildBloom",
    "Bloom",
    "RANDOM",
    "UniqueID",
    "PluckTuple",
    "Over",
    "Stitch",
    "WINDOW_START",
    "WINDOW_END",
];

/// What tells a row from the others of its relation.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Identity {
    /// Its number among the rows that equal it.
    Copy,
    /// Its number among all rows.
    Position,
}

/// Lets a statement be compiled once to learn that its rows need an identity, and once more with it.
#[derive(Default)]
pub struct Randomness {
    pub seed: u64,
    pub wanted: Cell<Option<Identity>>,
    /// Whether the inputs have their identity as a last column.
    pub is_given: bool,
    /// How many statements have used randomness so far.
    pub statements: u64,
    /// Where this statement calls RANDOM.
    pub places: RefCell<Vec<usize>>,
}

impl Scope<'_> {
    fn identity(&self, kind: Identity) -> Expr {
        let wanted = &self.definitions.randomness.wanted;
        wanted.set(wanted.get().max(Some(kind)));
        self.outer.map_or_else(|| self.identity.clone(), |outer| outer.identity(kind))
    }

    /// A number from 0 to below 1, by the seed, the place in the script, the row and its identity.
    pub fn random(&self, span: &Span) -> Result<Typed> {
        let Randomness { seed, statements, places, .. } = &self.definitions.randomness;
        let mut places = places.borrow_mut();
        if !places.contains(&span.start()) {
            places.push(span.start());
        }
        let place = places.iter().position(|place| *place == span.start()).unwrap_or_default() as u64;
        let mut arguments = [*seed, *statements, place].map(|it| Expr::constant(it as i64)).to_vec();
        arguments.push(self.identity(Identity::Copy));
        for scope in std::iter::successors(Some(self), |scope| scope.outer) {
            arguments.extend(scope.row.clone().into_values().into_iter().map(|value| value.expr));
        }
        Ok(Typed::new(self.library.call("(random)", arguments, span)?, Type::Double).never_null_if(true))
    }

    /// `options` are those of the DEFINE.
    pub(super) fn special(
        &self,
        name: &str,
        options: &[Word],
        arguments: Vec<Typed>,
        span: &Span,
    ) -> Result<Typed> {
        match (name, options, arguments.len()) {
            ("RANDOM", [], 0) => self.random(span),
            ("RANDOM", [seed], 0) => {
                let random = self.random(span)?;
                Ok(Typed {
                    expr: self.library.call(
                        "(random)",
                        vec![Expr::constant(seed.text.as_str()), random.expr],
                        span,
                    )?,
                    ..random
                })
            }
            ("WINDOW_START", [], 0) => self.window_bound(Bound::Start, span),
            ("WINDOW_END", [], 0) => self.window_bound(Bound::End, span),
            ("UniqueID", [], 0) => {
                let number =
                    self.library.call("(chararray)", vec![self.identity(Identity::Position)], span)?;
                Ok(Typed::new(
                    self.library.call("CONCAT", vec![Expr::constant("0-"), number], span)?,
                    Type::Chararray,
                ))
            }
            ("PluckTuple", [pattern], 1..) => self.pluck(pattern, true, arguments),
            ("PluckTuple", [pattern, keeps], 1..) => {
                self.pluck(pattern, keeps.text.eq_ignore_ascii_case("true"), arguments)
            }
            ("Over", [] | [_], 2..) => self.over(options.first(), arguments, span),
            // The options tune Hadoop's filter. This one takes its size from the keys.
            ("BuildBloom", _, 1) => {
                let bags = arguments.into_iter().map(|bag| Ok(self.as_bag(bag, name, span)?.expr));
                Ok(Typed::new(self.library.call(name, bags.collect::<Result<_>>()?, span)?, Type::Bytearray))
            }
            ("Bloom", [path], 1..) => {
                let lines = &self.definitions.bloom_filters[&path.text];
                let filter = self.scalar(&path.text, lines, &[Column::At(0, span.clone())], None, span)?;
                let arguments = vec![filter.expr, Typed::tuple(arguments).expr];
                Ok(Typed::new(self.library.call(name, arguments, span)?, Type::Boolean))
            }
            ("Stitch", [], 1..) => {
                let bags = arguments.into_iter().map(|bag| self.as_bag(bag, name, span));
                let (bags, fields) = unzip(bags.collect::<Result<_>>()?);
                let schemas = fields
                    .iter()
                    .map(|bag| bag.ty.schema().map(|it| it.to_vec()))
                    .collect::<Option<Vec<_>>>();
                let ty = Type::Bag(schemas.map(|it| it.concat().into()), None);
                Ok(Typed::new(self.library.call(name, bags, span)?, ty).named(Some("stitched".to_owned())))
            }
            _ => Err(ScriptFault::new(
                span,
                format!("`{name}` cannot be called with these options and arguments"),
            )
            .with_help(match name {
                "PluckTuple" => "after `DEFINE pluck PluckTuple('a::');`, write `FLATTEN(pluck(*))`",
                "Bloom" | "BuildBloom" => "STORE `BuildBloom(bag)` INTO 'path', then `DEFINE b Bloom('path');` and FILTER BY `b(key)`",
                "Over" | "Stitch" => "write it as in `FLATTEN(Stitch(sorted, Over(sorted.x, 'sum(int)')))`",
                _ => "it takes no arguments",
            })),
        }
    }

    /// The arguments whose names start with the pattern or match it, or else the others.
    fn pluck(&self, pattern: &Word, keeps: bool, arguments: Vec<Typed>) -> Result<Typed> {
        let mut plucked = Vec::new();
        for argument in arguments {
            let name = argument.field.name.as_deref().unwrap_or_default();
            let sides = vec![Expr::constant(name), Expr::constant(pattern.text.as_str())];
            let matches = self.library.call("x MATCHES y", sides, &pattern.span)?.constant_value();
            if (name.starts_with(&pattern.text) || matches == Some(Value::Bool(true))) == keeps {
                plucked.push(argument);
            }
        }
        if plucked.is_empty() {
            return Err(ScriptFault::new(
                &pattern.span,
                format!("`{}` leaves `PluckTuple` no field", pattern.text),
            ));
        }
        Ok(Typed::tuple(plucked).named(Some("plucked".to_owned())))
    }

    /// The option is the result's type, its `name:type`, or `true` for the type of the bag's first field.
    fn over(&self, option: Option<&Word>, mut arguments: Vec<Typed>, span: &Span) -> Result<Typed> {
        let bag = self.as_bag(arguments.remove(0), "Over", span)?;
        let mut result = match option {
            None => Field::unnamed(Type::Bytearray),
            Some(option) if option.text.eq_ignore_ascii_case("true") => {
                Field::unnamed(Fields::of_tuple(Expr::NULL, bag.ty().schema(), false).at(0).field.ty)
            }
            Some(option) => parse::schema_in(option)?[0].clone(),
        };
        result.name.get_or_insert_with(|| "result".to_owned());
        let is_number = |value: &&Typed| matches!(value.ty(), Type::Int | Type::Long);
        if let Some(bound) = arguments.iter().skip(1).take(3).find(|it| !is_number(it)) {
            let message =
                format!("`Over` needs ints as arguments 3 to 5, but is given {}", bound.ty().described());
            return Err(ScriptFault::new(span, message));
        }
        let exprs = [bag].into_iter().chain(arguments).map(|it| it.expr).collect();
        let results =
            Typed::new(self.library.call("Over", exprs, span)?, Type::bag([Field::unnamed(Type::Bytearray)]));
        self.library.cast(results, &Type::bag([result]), span)
    }
}
