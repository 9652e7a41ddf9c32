//! Follows records from their sources through a plan, and notes each field that is read on the way.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use super::shape::Shape;
use super::{FieldRead, Origin};
use crate::diagnostic::{ScriptFault, Span};
use crate::expr::{ArrayOp, Expr, Key, Lambda, Local, Member, Summary};
use crate::fingerprint::Fingerprint;
use crate::output::Output;
use crate::primitive::{Measure, Node, Primitive, Step};
use crate::stream::Sequence;
use crate::value::{Text, Value};

/// The functions of Meteor that order their arguments, or the elements of those.
const ORDERING: [&str; 7] = ["<", "<=", ">", ">=", "sort", "median", "(around quantile)"];

/// A shape for each column.
type Row = Vec<Rc<Shape>>;

#[derive(Default)]
pub struct Lineage {
    rows: HashMap<Fingerprint, Row>,
    reads: BTreeMap<(Text, BTreeSet<Origin>, bool), FieldRead>,
    /// The columns that are ordered by, each with the place of that if an expression tells it.
    ordered: BTreeMap<(Fingerprint, Text), Option<Span>>,
}

impl Lineage {
    /// Notes the reads of the nodes that are new. `spelled` tells where the statement that made them has a name.
    pub fn follow(&mut self, node: &Node, spelled: &dyn Fn(&str) -> Option<Span>) {
        Walk { lineage: self, spelled, locals: Vec::new() }.row(node);
    }

    /// The fields that the node or one above it groups by, each blamed on the span. For a language that finds its
    /// fields when it loads them.
    pub fn keys_of(node: &Node, span: &Span) -> Vec<FieldRead> {
        let mut lineage = Lineage::default();
        lineage.follow(node, &|_| Some(span.clone()));
        let keys = lineage.reads.into_values().filter(|read| read.key.is_some());
        keys.map(|read| FieldRead { span: None, ..read }).collect()
    }

    /// Notes that a bare name meant a constant where it could have meant a field of the node's records. That is a
    /// fault at once if the script itself has given the records such a field.
    pub fn shadow(&mut self, records: &Node, name: Text, span: &Span) -> Result<(), ScriptFault> {
        let record = Walk { lineage: self, spelled: &|_| None, locals: Vec::new() }.row(records).remove(0);
        let is_listed = matches!(records.primitive(), Primitive::Rows { rows, .. }
            if rows.iter().any(|row| !row[0].field(&name).is_missing()));
        let is_built = is_listed || record.fields.contains_key(&name);
        let (origins, span) = (record.field(&name).origins.clone(), Some(span.clone()));
        let read = FieldRead { name, origins, built: Vec::new(), span, key: None, is_shadowed: true };
        if is_built {
            return Err(read.shadowing());
        }
        if !read.origins.is_empty() {
            self.note(read);
        }
        Ok(())
    }

    /// The sources whose whole records can reach an output, and the columns of sources that are ordered by.
    pub(super) fn uses(outputs: &[Output]) -> (BTreeSet<Fingerprint>, BTreeMap<(Fingerprint, Text), Span>) {
        let (mut lineage, mut copied, mut ordered) = (Lineage::default(), BTreeSet::new(), BTreeMap::new());
        for output in outputs {
            let mut walk = Walk { lineage: &mut lineage, spelled: &|_| None, locals: Vec::new() };
            let row = walk.row(&output.node);
            row[..output.width].iter().for_each(|shape| shape.add_sources(&mut copied));
            output.order.iter().for_each(|key| walk.note_order(&row[key.column], None));
            for (column, span) in std::mem::take(&mut lineage.ordered) {
                ordered.entry(column).or_insert_with(|| span.unwrap_or_else(|| output.span.clone()));
            }
        }
        (copied, ordered)
    }

    pub fn into_reads(self) -> Vec<FieldRead> {
        self.reads.into_values().collect()
    }

    fn note(&mut self, read: FieldRead) {
        let identity = (read.name.clone(), read.origins.clone(), read.is_shadowed);
        let known = self.reads.entry(identity).or_insert(read.clone());
        known.span = known.span.take().or(read.span);
        known.key = known.key.take().or(read.key);
    }
}

struct Walk<'a> {
    lineage: &'a mut Lineage,
    spelled: &'a dyn Fn(&str) -> Option<Span>,
    locals: Vec<(Local, Rc<Shape>)>,
}

impl Walk<'_> {
    fn row(&mut self, node: &Node) -> Row {
        if let Some(known) = self.lineage.rows.get(&node.fingerprint()) {
            return known.clone();
        }
        let inputs: Vec<Row> = node.inputs().iter().map(|input| self.row(input)).collect();
        let in_any = |column: usize| Shape::any_of(inputs.iter().map(|row| row[column].clone()));
        let mut row = match node.primitive() {
            Primitive::Source(..) if node.width() == 1 => vec![Shape::record_of(node.fingerprint())],
            Primitive::Map(steps) => steps.iter().fold(inputs[0].clone(), |row, step| self.step(step, row)),
            Primitive::Concat => (0..node.width()).map(in_any).collect(),
            Primitive::Join { keys } => inputs.iter().flat_map(|row| &row[*keys..]).cloned().collect(),
            Primitive::Reduce(reduce) => {
                if !reduce.aggregates.is_empty() {
                    inputs.iter().flat_map(|row| &row[..reduce.keys]).for_each(|key| self.note_key(key));
                }
                for aggregate in &reduce.aggregates {
                    let Measure::Top { order, .. } = &aggregate.measure else { continue };
                    order.iter().for_each(|key| self.note_order(&inputs[aggregate.input][key.column], None));
                }
                let measures = reduce.aggregates.iter().map(|it| measured(&it.measure, &inputs[it.input]));
                (0..reduce.keys).map(in_any).chain(measures).collect()
            }
            Primitive::Window(_) => inputs[0][Sequence::LEADING..].to_vec(),
            Primitive::Round { .. } => inputs[0].clone(),
            Primitive::Loop { level, .. } => {
                self.later_rounds(*level, &node.inputs()[1], (0..node.width()).map(in_any).collect())
            }
            Primitive::Components => vec![Shape::any_of(inputs.concat()); 2],
            Primitive::Negate | Primitive::Barrier | Primitive::Position | Primitive::Broadcast => {
                inputs.concat()
            }
            _ => vec![Shape::made_of(inputs.iter().flatten().map(|shape| &**shape)); node.width()],
        };
        row.resize(node.width(), Shape::unknown());
        self.lineage.rows.insert(node.fingerprint(), row.clone());
        row
    }

    /// Follows a loop's step again for the rounds after the first, whose records can come from its other inputs too.
    fn later_rounds(&mut self, level: usize, next: &Node, current: Row) -> Row {
        let within = Node::all_under([next]).into_iter().filter(|node| node.loop_level() >= level);
        let first_round = Vec::from_iter(within.map(|node| {
            let known = self.lineage.rows.remove(&node.fingerprint());
            if matches!(node.primitive(), Primitive::Round { level: own } if *own == level) {
                self.lineage.rows.insert(node.fingerprint(), current.clone());
            }
            (node.fingerprint(), known)
        }));
        let row = self.row(next);
        self.lineage.rows.extend(first_round.into_iter().filter_map(|(node, known)| Some((node, known?))));
        row
    }

    /// A compound key is an array of its parts.
    fn note_key(&mut self, key: &Shape) {
        for (source, path) in key.origins.iter().chain(&key.element().origins) {
            let Some(name) = path.last() else { continue };
            let origins = [(*source, path.clone())].into();
            let key = (self.spelled)(name);
            self.lineage.note(FieldRead {
                name: name.clone(),
                origins,
                built: Vec::new(),
                span: None,
                key,
                is_shadowed: false,
            });
        }
    }

    /// A compound key is an array of its parts.
    fn note_order(&mut self, key: &Shape, span: Option<&Span>) {
        for (source, path) in key.origins.iter().chain(&key.element().origins) {
            if let [column] = &path[..] {
                let known = self.lineage.ordered.entry((*source, column.clone())).or_default();
                *known = known.take().or(span.cloned());
            }
        }
    }

    fn step(&mut self, step: &Step, mut row: Row) -> Row {
        match step {
            Step::Filter(condition) => _ = self.value(condition, &row),
            Step::Project(exprs) => return exprs.iter().map(|expr| self.value(expr, &row)).collect(),
            Step::Unnest { column, numbered } => {
                row[*column] = row[*column].element();
                row.extend(numbered.then(Shape::unknown));
            }
        }
        row
    }

    fn value(&mut self, expr: &Expr, row: &Row) -> Rc<Shape> {
        match expr {
            Expr::Const(value) if value.is_null() => Rc::default(),
            Expr::Column(column) => row[*column].clone(),
            Expr::Local(local) => {
                let bound = self.locals.iter().rfind(|(known, _)| known == local);
                bound.map_or_else(Shape::unknown, |(_, shape)| shape.clone())
            }
            Expr::Get(base, Key::Field(name)) => self.field(base, name, row),
            // Where there may be dates, `.year` is such a call.
            Expr::Call(function, arguments, _)
                if let ("[]", [base, Expr::Const(Value::Text(name))]) = (function.name(), &arguments[..]) =>
            {
                self.field(base, name, row)
            }
            Expr::Call(function, ..) if let Some(origin) = crate::builtins::origin_of(function) => {
                self.row(origin).remove(0)
            }
            Expr::Call(function, arguments, _) if function.traits().passes_first => {
                self.any_of(&arguments[1..], row);
                self.value(&arguments[0], row)
            }
            // The bytes of a text are that text.
            Expr::Call(function, arguments, _) if function.name() == "(bytearray)" => {
                self.any_of(arguments, row)
            }
            // This is how `sort` and `sortBy` make their keys.
            Expr::Call(function, arguments, _)
                if let ("canonical", [key @ Expr::OrElse(_)]) = (function.name(), &arguments[..]) =>
            {
                let key = self.value(key, row);
                self.note_order(&key, None);
                key
            }
            Expr::Call(function, arguments, span) if ORDERING.contains(&function.name()) => {
                let compared = self.any_of(arguments, row);
                // Beside a date, a text is read as one, or else is a fault.
                if !arguments.iter().any(Expr::may_make_dates) {
                    self.note_order(&compared, Some(span));
                }
                Shape::made_of([&*compared])
            }
            Expr::Call(function, arguments, _) if crate::builtins::is_typed(function) => {
                self.any_of(arguments, row)
            }
            Expr::Get(base, Key::Index(_)) => self.value(base, row).element(),
            Expr::Array(items) | Expr::Tuple(items) => Shape::array_of(self.any_of(items, row)),
            Expr::Object(members) => self.object(members, row),
            Expr::If(parts) => {
                self.value(&parts[0], row);
                self.any_of(&parts[1..], row)
            }
            Expr::OrElse(parts) => self.any_of(&parts[..], row),
            Expr::Let(value, lambda) => {
                let value = self.value(value, row);
                self.applied(lambda, value, row)
            }
            Expr::Over(array, operation) => {
                let array = self.value(array, row);
                self.over(array, operation, row)
            }
            _ => {
                let mut parts = Vec::new();
                expr.for_each_part(|part, _| parts.push(self.value(part, row)));
                Shape::made_of(parts.iter().map(|shape| &**shape))
            }
        }
    }

    fn any_of(&mut self, exprs: &[Expr], row: &Row) -> Rc<Shape> {
        Shape::any_of(exprs.iter().map(|expr| self.value(expr, row)))
    }

    fn field(&mut self, base: &Expr, name: &Text, row: &Row) -> Rc<Shape> {
        let record = self.value(base, row);
        let (value, span) = (record.field(name), (self.spelled)(name));
        let read = |origins, span| FieldRead {
            name: name.clone(),
            origins,
            built: record.fields.keys().cloned().collect(),
            span,
            key: None,
            is_shadowed: false,
        };
        let is_built = record.fields.contains_key(name);
        if !is_built && span.is_some() && !record.hidden.is_empty() {
            let origins = record.hidden.iter().map(|source| (*source, vec![name.clone()]));
            self.lineage.note(read(origins.collect(), None));
        }
        let origins: BTreeSet<_> =
            value.origins.iter().filter(|(_, path)| path.last() == Some(name)).cloned().collect();
        let span = span.filter(|_| !is_built && !value.is_open);
        if !origins.is_empty() || (span.is_some() && !record.fields.is_empty()) {
            self.lineage.note(read(origins, span));
        }
        value
    }

    fn object(&mut self, members: &[Member], row: &Row) -> Rc<Shape> {
        let mut object = Shape::default();
        for member in members {
            let more = match member {
                Member::Named(name, value) => {
                    object.fields.insert(name.clone(), self.value(value, row));
                    continue;
                }
                Member::Spread(value) => self.value(value, row),
                Member::Computed(name, value) => {
                    Shape::made_of([&*self.value(name, row), &*self.value(value, row)])
                }
            };
            object = Rc::unwrap_or_clone(Shape::either(object.finished(), more));
        }
        object.finished()
    }

    fn applied(&mut self, lambda: &Lambda, argument: Rc<Shape>, row: &Row) -> Rc<Shape> {
        self.within(lambda.local, argument, |walk| walk.value(&lambda.body, row))
    }

    fn within<T>(&mut self, local: Local, shape: Rc<Shape>, then: impl FnOnce(&mut Self) -> T) -> T {
        self.locals.push((local, shape));
        let result = then(self);
        self.locals.pop();
        result
    }

    fn over(&mut self, array: Rc<Shape>, operation: &ArrayOp, row: &Row) -> Rc<Shape> {
        let element = array.element();
        match operation {
            ArrayOp::Each(lambda) => return Shape::array_of(self.applied(lambda, element, row)),
            ArrayOp::Keep(lambda) => _ = self.applied(lambda, element, row),
            ArrayOp::Sort(local, keys) => self.within(*local, element, |walk| {
                for (key, _) in keys {
                    let key = walk.value(key, row);
                    walk.note_order(&key, None);
                }
            }),
            ArrayOp::Take(_) | ArrayOp::Distinct => {}
            ArrayOp::Fold { start, so_far, step } => {
                let result = Shape::made_of([&*self.value(start, row), &*element]);
                self.within(*so_far, result.clone(), |walk| walk.applied(step, element, row));
                return result;
            }
            ArrayOp::Summarise(Summary::Min | Summary::Max, span) => {
                self.note_order(&element, Some(span));
                return element;
            }
            ArrayOp::Summarise(..) => return Shape::unknown(),
        }
        array
    }
}

fn measured(measure: &Measure, row: &Row) -> Rc<Shape> {
    match measure {
        Measure::Count(_) | Measure::Sum { .. } => Shape::unknown(),
        Measure::Best(key) => row[key.column].clone(),
        Measure::Bag(column) => Shape::array_of(row[*column].clone()),
        Measure::Top { order, .. } => {
            Shape::array_of(Shape::array_of(Shape::any_of(order.iter().map(|key| row[key.column].clone()))))
        }
    }
}
