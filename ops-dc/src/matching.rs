//! Finds the records of one data set that match each other, as the edges of a graph.
//!
//! Copies of a record are one vertex, named by a hash of the record and its spelling.

use freshet_plan::operator::{Application, Context, Property, Scope};
use freshet_plan::{
    Expr, Fingerprint, Function, Grouped, Node, Row, ScriptFault, Span, Summary, Value, builtins,
};

use crate::pair_condition::PairCondition;

/// The columns of [`Graph::records`] and [`Graph::vertices`]. The record comes first, where scopes expect it.
pub const RECORD: usize = 0;
pub const ID: usize = 1;
pub const WIDTH: usize = 2;

pub struct Graph {
    /// Each copy of each record, with its id.
    pub records: Node,
    /// Each record once, with its id.
    pub vertices: Node,
    /// The ids of two records that match. A record has an edge to itself if it has copies, and they match.
    pub edges: Node,
}

/// The parts of a blocking key, each an expression on a record. Only records in which all are equal and not null
/// are compared.
type Pass = Vec<Expr>;

pub fn properties() -> [Property; 2] {
    [Property::expression("where").required(), Property::expression("partition on")]
}

impl Graph {
    pub fn of(context: &mut dyn Context, application: &Application) -> Result<Graph, ScriptFault> {
        let (input, span) = (&application.inputs[0], &application.span);
        let condition = PairCondition::resolve(context, application.settings.required("where"), input)?;
        let passes = passes(context, application)?;

        let records = input.data.records().extend(vec![id_of(Expr::Column(RECORD), span)?]);
        let vertices = records.distinct();
        let [left_id, right_id] = [ID, WIDTH + ID].map(Expr::Column);
        // The join forms each pair in both orientations, so an equality is a key even if it is not symmetric.
        let two_records = if condition.is_symmetric() { "<" } else { "!=" };
        let two_records = context.call(two_records, vec![left_id.clone(), right_id.clone()], span)?;
        let matches = two_records.and(condition.on(&Expr::Column(RECORD), &Expr::Column(WIDTH + RECORD)));
        let between = passes.iter().map(|pass| {
            let candidates = pass.iter().map(|part| {
                builtins::equal(part.clone(), part.clone().map_columns(|column| Expr::Column(WIDTH + column)))
            });
            Node::join(&[vertices.clone(), vertices.clone()], candidates.fold(matches.clone(), Expr::and))
                .project(vec![left_id.clone(), right_id.clone()])
        });

        let takes_part =
            |pass: &Pass| pass.iter().cloned().map(builtins::not_null).fold(Expr::TRUE, Expr::and);
        let is_candidate = passes.iter().map(takes_part).fold(Expr::constant(false), Expr::or);
        let loops = with_ids(&vertices, &repeated_ids(context, &records, span)?)
            .filter(is_candidate.and(condition.on(&Expr::Column(RECORD), &Expr::Column(RECORD))))
            .project(Expr::columns([ID, ID]));

        let edges = Node::concat(between.chain([loops]).collect());
        Ok(Graph { records, vertices, edges })
    }
}

/// Holds if the id of a record is in the first column of the row that it is joined with.
pub fn same_id() -> Expr {
    builtins::equal(Expr::Column(ID), Expr::Column(WIDTH))
}

/// Joins the vertices with rows that start with an id.
pub fn with_ids(vertices: &Node, rows: &Node) -> Node {
    Node::join(&[vertices.clone(), rows.clone()], same_id())
}

fn id_of(record: Expr, span: &Span) -> Result<Expr, ScriptFault> {
    let id = Function::new("cleansing:id", 1..=1, "A hash of a record and its spelling", |it| {
        Ok(Value::Bytes(Row::new(&Fingerprint::default().then_value(it[0]).0.to_be_bytes())))
    });
    Expr::call(&id, vec![record], span)
}

fn repeated_ids(context: &mut dyn Context, records: &Node, span: &Span) -> Result<Node, ScriptFault> {
    let copies =
        Node::group(vec![Grouped { node: records.clone(), keys: vec![Expr::Column(ID)], item: Expr::TRUE }]);
    let count = Expr::Column(1).summarise(Summary::Count, span);
    let repeated = context.call(">", vec![count, Expr::constant(1)], span)?;
    Ok(copies.filter(repeated).project(vec![Expr::Column(0)]))
}

/// Without `partition on` there is one pass, whose key has no parts.
fn passes(context: &mut dyn Context, application: &Application) -> Result<Vec<Pass>, ScriptFault> {
    let Some(keys) = application.settings.get("partition on") else { return Ok(vec![Pass::new()]) };
    let scope = Scope::of(&application.inputs[0]);
    if let Some(empty) = std::iter::once(keys).chain(keys.as_list()).find(|key| key.as_list().is_empty()) {
        return Err(empty
            .expected("a key")
            .with_help("write `partition on zip`, or `partition on [zip, [name, year]]`"));
    }
    let parts = keys
        .as_list()
        .iter()
        .map(|key| key.as_list().iter().map(|part| context.resolve(part, &scope)).collect());
    parts.collect()
}
