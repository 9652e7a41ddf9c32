//! The records of all inputs, each with an id, which tells spellings and inputs apart.

use freshet_plan::operator::Application;
use freshet_plan::{Expr, Fingerprint, Grouped, Node, Row, Span, Value, builtins, row};

use crate::steps::{call, int, step};

/// The columns. The record comes first, where scopes expect it.
pub const RECORD: usize = 0;
pub const ID: usize = 1;
pub const INPUT: usize = 2;
/// Which copy of the record it is, from 0. Where copies are not told apart, all have 0 and share an id.
pub const COPY: usize = 3;
pub const WIDTH: usize = 4;

/// Short enough to be packed inline, and long enough for billions of records.
const ID_BYTES: usize = 12;

/// What the id of a record is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ids {
    /// A hash that its copies share.
    Shared,
    /// A hash of the record and the number of the copy.
    OfCopies,
    /// The packed record. Such ids are in the order of their records, and each copy makes pairs of its own.
    Packed,
}

pub fn of_each_input(application: &Application, ids: Ids) -> Vec<Node> {
    let record = Expr::Column(0);
    let with_id = |(input, records): (i64, Node)| {
        let (rows, copy) = if ids == Ids::OfCopies {
            let keys = vec![builtins::identity(vec![record.clone()])];
            let copies = Node::group(vec![Grouped { node: records, keys, item: record.clone() }]);
            (copies.project(vec![Expr::Column(1)]).unnest(0, true), Expr::Column(1))
        } else {
            (records, Expr::constant(0))
        };
        let input = Expr::constant(input);
        let id = match ids {
            Ids::Packed => builtins::identity(vec![record.clone()]),
            _ => id_of([record.clone(), input.clone(), copy.clone()], &application.span),
        };
        rows.project(vec![record.clone(), id, input, copy])
    };
    (0..).zip(application.inputs.iter().map(|input| input.data.records())).map(with_id).collect()
}

fn id_of(record_input_and_copy: [Expr; 3], span: &Span) -> Expr {
    let id = step("record_id", |it| {
        let place = (int(it[1]) as u64) << 40 | int(it[2]) as u64;
        let hash = Fingerprint::default().then_value(it[0]).then_number(place);
        Ok(Value::Bytes(Row::new(&hash.0.to_be_bytes()[..ID_BYTES])))
    });
    call(id, record_input_and_copy, span)
}

/// The record of an id that is [`Ids::Packed`].
pub fn unpacked(id: Expr, span: &Span) -> Expr {
    let unpack = |it: &[&Value]| {
        Ok(if let Value::Bytes(id) = it[0] { row::unpack(&mut &id[..]) } else { Value::Null })
    };
    call(step("unpacked", unpack), [id], span)
}

/// An id as a number that is spread evenly.
pub fn spread(id: &Value) -> u64 {
    if let Value::Bytes(id) = id { id.stable_hash() } else { 0 }
}

/// Holds if the id of a record is in this column of the row that it is joined with.
pub fn has_id(column: usize) -> Expr {
    builtins::equal(Expr::Column(ID), Expr::Column(WIDTH + column))
}
