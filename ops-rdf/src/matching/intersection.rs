//! Closes a cycle: adds a variable that two patterns both constrain, by intersecting their lists of candidates.
//!
//! Two joins in a row would index every path of two edges, and one node with 30,000 edges in and out makes a
//! billion of those. Here each solution takes the *shorter* of its two lists to the worker that holds the longer,
//! which for `m` edges bounds a triangle's work by `m^1.5`. A list travels as 128-bit digests of its terms.

use freshet_plan::{Expr, Fingerprint, Function, Grouped, Node, Outcome, Row, Span, Value};

use super::solutions::Solutions;

/// Whether both patterns add the same one variable, and reach it from different ones.
pub fn applies(so_far: &Solutions, one: &Solutions, other: &Solutions) -> bool {
    let [(mut one_keys, added), (mut other_keys, also_added)] = [one, other].map(|it| it.split_by(so_far));
    one_keys.sort();
    other_keys.sort();
    added.len() == 1 && added == also_added && !other_keys.is_empty() && one_keys != other_keys
}

/// Equal to joining with both patterns' distinct matches.
pub fn join(so_far: &Solutions, patterns: [Solutions; 2], span: &Span) -> Solutions {
    let added = patterns[0].split_by(so_far).1;
    let [one, other] = patterns.map(|matches| Lists::of(&matches, so_far, span));
    let named = |names: &[&str]| names.iter().map(|it| (*it).to_owned()).collect::<Vec<_>>();

    let sized = so_far.join(&other.with(&[("(other size)", SIZE)]));
    let sized = sized.join(&one.with(&[("(size)", SIZE), ("(short)", DIGESTS)]));
    let at_most = Function::new("is_at_most", 2..=2, "Compares two sizes", |it| Ok((it[0] <= it[1]).into()));
    let is_shorter = Expr::Call(at_most, sized.columns(&named(&["(size)", "(other size)"])), span.clone());
    let where_one_is_shorter = (sized.with_node(sized.node.filter(is_shorter.clone())))
        .keeping(&[so_far.variables.clone(), named(&["(short)"])].concat());
    let where_other_is_shorter = (sized
        .with_node(sized.node.filter(freshet_plan::builtins::not(is_shorter))))
    .keeping(&so_far.variables)
    .join(&other.with(&[("(short)", DIGESTS)]));

    let common =
        Function::new("intersect", 3..=3, "The terms of a list whose digests are in another", common);
    let closed = [(where_one_is_shorter, other), (where_other_is_shorter, one)].map(|(carrying, longer)| {
        let met = carrying.join(&longer.with(&[("(long)", DIGESTS), ("(terms)", TERMS)]));
        let lists = met.columns(&named(&["(short)", "(long)", "(terms)"]));
        let terms = Expr::Call(common.clone(), lists, span.clone());
        met.node
            .project([met.columns(&so_far.variables), vec![terms]].concat())
            .unnest(so_far.node.width(), false)
    });
    Solutions {
        variables: [so_far.variables.clone(), added].concat(),
        ..so_far.with_node(Node::concat(closed.into()))
    }
}

/// The parts of what [`list`] gives.
const SIZE: i64 = 0;
const DIGESTS: i64 = 1;
const TERMS: i64 = 2;

/// For each value of a pattern's bound variables, the list of the values of its other one.
struct Lists {
    /// The keys, then the list.
    node: Node,
    keys: Vec<String>,
}

impl Lists {
    fn of(matches: &Solutions, so_far: &Solutions, span: &Span) -> Lists {
        let (keys, added) = matches.split_by(so_far);
        let (node, item) = (matches.node.clone(), matches.columns(&added).remove(0));
        let bags = Node::group(vec![Grouped { node, keys: matches.columns(&keys), item }]);
        let list =
            Function::new("candidate_list", 1..=1, "Distinct terms in the order of their digests", list);
        let list = Expr::Call(list, Expr::columns([keys.len()]), span.clone());
        Lists { node: bags.project([Expr::columns(0..keys.len()), vec![list]].concat()), keys }
    }

    /// The keys, and these parts of each list as variables.
    fn with(&self, parts: &[(&str, i64)]) -> Solutions {
        let (mut columns, mut variables) = (Expr::columns(0..self.keys.len()), self.keys.clone());
        for &(name, part) in parts {
            columns.push(Expr::Column(self.keys.len()).index(part));
            variables.push(name.to_owned());
        }
        Solutions {
            node: self.node.project(columns),
            variables,
            optional: Default::default(),
            repeating_factors: 0,
        }
    }
}

fn list(arguments: &[&Value]) -> Outcome {
    let bag = arguments[0].as_array().unwrap_or_default();
    let mut terms: Vec<_> = bag.iter().filter_map(|it| Some((Fingerprint::of(it.as_str()?), it))).collect();
    terms.sort_unstable_by_key(|(digest, _)| *digest);
    terms.dedup_by_key(|(digest, _)| *digest);
    let digests: Vec<u8> = terms.iter().flat_map(|(digest, _)| digest.0.to_be_bytes()).collect();
    // Rounded, so that a rerun seldom has to choose between two lists again.
    let size = (terms.len() as u128).pow(2).checked_ilog2().unwrap_or_default();
    let terms = Value::array(terms.into_iter().map(|(_, term)| term.clone()));
    Ok(Value::tuple([Value::Int(size.into()), Value::Bytes(Row::new(&digests)), terms]))
}

fn common(arguments: &[&Value]) -> Outcome {
    let [Value::Bytes(short), Value::Bytes(long), Value::Array(terms)] = arguments else {
        unreachable!("these are parts of lists")
    };
    let long = long.as_chunks::<16>().0;
    let place = |digest: &[u8; 16]| {
        long.binary_search_by_key(&u128::from_be_bytes(*digest), |it| u128::from_be_bytes(*it)).ok()
    };
    Ok(Value::array(short.as_chunks::<16>().0.iter().filter_map(place).map(|place| terms[place].clone())))
}
