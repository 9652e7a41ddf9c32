//! The pairs of items that share a key.
//!
//! The items of a key are gathered into a block, whose pairs one function screens. A large block is first cut into
//! cells that are dealt out to all workers. Cells go by the ids of records, so a change leaves most of them as they were.

use freshet_plan::bits::ones;
use freshet_plan::value::Filling;
use freshet_plan::{Expr, Fault, Grouped, Node, Outcome, Row, Span, Value, builtins};

use super::bounds::Budget;
use super::items::{ITEM_ID, ITEM_INPUT};
use super::{records, screen};
use crate::steps::{call, int, items, step};

/// The usual [`Blocks::small`].
pub const SMALL: usize = 512;
/// Each item of a large block is sent once for each part, so their number is bounded.
const MOST_PARTS: usize = 64;

/// Which two items make a pair.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Pairing {
    /// Any two of one input, in one orientation. An item that is there twice also pairs with itself.
    Unordered,
    /// The same, in both orientations.
    Ordered,
    /// An item and one of a later input.
    Across,
}

#[derive(Clone, Copy, Debug, Hash)]
pub struct Rule {
    pub pairing: Pairing,
    /// Whether items with one id count as one.
    pub merges_copies: bool,
}

pub struct Blocks<'a> {
    pub rule: Rule,
    pub max_pairs: u64,
    /// The most items on a side of a block that one worker takes whole.
    pub small: usize,
    pub span: &'a Span,
}

impl Blocks<'_> {
    /// A row for each small block and each cell, whose pairs [`pairs`] and [`Partners::in_cell`] give. `sides` gives the
    /// rows for either side: an item, then the columns of its key.
    pub fn screened_cells(&self, sides: impl Fn(usize) -> Node, budgets: &[Budget]) -> Node {
        let pairing = self.rule.pairing;
        let sides: Vec<_> = (0..if pairing == Pairing::Unordered { 1 } else { 2 }).map(sides).collect();
        let keys = sides[0].width() - 1;
        let grouped = |node| Grouped { node, keys: Expr::columns(1..=keys), item: Expr::Column(0) };
        let blocks = Node::group(sides.into_iter().map(grouped).collect());
        let bags = Expr::columns(keys..blocks.width());

        let is_small = self.is_small(bags.clone());
        let small = blocks.filter(is_small.clone()).project(vec![self.screened(bags.clone(), budgets)]);
        let key = Expr::Array(Expr::columns(0..keys));
        let cells =
            blocks.filter(builtins::not(is_small)).project(vec![self.cells(key, bags)]).unnest(0, false);
        // The rows of `distinct` are spread over the workers.
        let sides = vec![Expr::Column(0).index(0), Expr::Column(0).index(1)];
        let large = cells.distinct().project(vec![self.screened(sides, budgets)]);
        Node::concat(vec![small, large])
    }

    fn is_small(&self, bags: Vec<Expr>) -> Expr {
        let Blocks { rule, max_pairs, small, .. } = *self;
        let test = step("is_small_block", move |bags| {
            Ok((bags.iter().all(|bag| items(bag).len() <= small) && pair_count(rule, bags) <= max_pairs)
                .into())
        });
        call(test.depending_on((rule, max_pairs, small)), bags, self.span)
    }

    fn cells(&self, key: Expr, bags: Vec<Expr>) -> Expr {
        let Blocks { rule, max_pairs, small, .. } = *self;
        let cut = step("cells", move |it| {
            let (key, bags) = (it[0], &it[1..]);
            if pair_count(rule, bags) > max_pairs {
                refuse(key, bags, rule.pairing, max_pairs)
            } else {
                Ok(cells(bags, small))
            }
        });
        call(cut.may_fail().depending_on((rule, max_pairs, small)), [vec![key], bags].concat(), self.span)
    }

    /// For each left item with partners, a tuple of it, all right items, and a bit for each that is a partner.
    /// Without a second bag, or with null for it, the pairs are those within the first.
    fn screened(&self, bags: Vec<Expr>, budgets: &[Budget]) -> Expr {
        let (rule, budgets) = (self.rule, budgets.to_vec());
        let (name, settings) =
            (if budgets.is_empty() { "all_pairs" } else { "screened_pairs" }, (rule, budgets.clone()));
        let pairs = step(name, move |bags| {
            Ok(screened(bags[0], bags.get(1).copied().filter(|it| !it.is_null()), rule, &budgets))
        });
        call(pairs.depending_on(settings), bags, self.span)
    }
}

/// Rows of a left and a right item, from [`Blocks::screened_cells`].
pub fn pairs(cells: &Node, span: &Span) -> Node {
    // Partners are listed for a batch of items at a time, since a batch of blocks may have billions of pairs.
    let list = |it: &[&Value]| Ok(Partners::of(it[0]).map_or(Value::Null, |partners| partners.listed()));
    let found = Expr::Column(0);
    let partners = call(step("partners", list), [found.clone()], span);
    cells.unnest(0, false).project(vec![found.index(0), partners]).unnest(1, false)
}

/// A left item and those that it pairs with.
pub struct Partners<'a> {
    pub left: &'a Value,
    /// All right items of the cell.
    pub rights: &'a [Value],
    bits: &'a [u8],
}

impl<'a> Partners<'a> {
    pub fn in_cell(cell: &'a Value) -> impl Iterator<Item = Partners<'a>> {
        items(cell).iter().filter_map(Partners::of)
    }

    fn of(found: &'a Value) -> Option<Self> {
        let [left, rights, Value::Bytes(bits)] = items(found) else { return None };
        Some(Partners { left, rights: items(rights), bits })
    }

    /// The places of the partners among the right items.
    pub fn places(&self) -> impl Iterator<Item = usize> {
        self.bits
            .iter()
            .enumerate()
            .flat_map(|(at, byte)| ones(u64::from(*byte)).map(move |bit| 8 * at + bit))
    }

    fn listed(&self) -> Value {
        let mut partners = Filling::with_room(self.bits.iter().map(|byte| byte.count_ones() as usize).sum());
        self.places().for_each(|place| partners.push(self.rights[place].clone()));
        Value::Array(partners.finish())
    }
}

/// The runs of copies in a sorted bag.
fn copies(rule: Rule, bag: &Value) -> impl Iterator<Item = &[Value]> {
    items(bag).chunk_by(move |a, b| rule.merges_copies && a.element(ITEM_ID) == b.element(ITEM_ID))
}

fn pair_count(rule: Rule, bags: &[&Value]) -> u64 {
    let [left, right] = [bags[0], bags[bags.len() - 1]].map(|bag| copies(rule, bag).count() as u64);
    if rule.pairing == Pairing::Across { left * right } else { left * right.saturating_sub(1) / 2 }
}

fn refuse(key: &Value, bags: &[&Value], pairing: Pairing, max_pairs: u64) -> Outcome {
    let sizes = bags.iter().map(|bag| items(bag).len());
    let records = if pairing == Pairing::Across { sizes.sum() } else { sizes.max().unwrap_or(0) };
    let (subject, key) = match items(key) {
        [] => ("the condition needs all pairs to be compared, which are", Value::Missing),
        [only] => ("a block has", only.clone()),
        _ => ("a block has", key.clone()),
    };
    let example = Value::object([("records".into(), Value::Int(records as i64)), ("key".into(), key)]);
    let cause =
        format!("{subject} more than {max_pairs} pairs; use a finer `partition on`, or raise `--max-pairs`");
    Err(Fault::new(cause).with_example(&example).fatal())
}

/// Tuples of a part of the left items and a part of the right ones, or of one part and null.
fn cells(bags: &[&Value], small: usize) -> Value {
    let parts_of = |bag: &&Value| {
        let mut parts =
            vec![Vec::new(); items(bag).len().div_ceil(small).next_power_of_two().min(MOST_PARTS)];
        let count = parts.len() as u64;
        for item in items(bag) {
            parts[(records::spread(item.element(ITEM_ID)) % count) as usize].push(item.clone());
        }
        parts.into_iter().filter(|part| !part.is_empty()).map(Value::array).collect::<Vec<_>>()
    };
    let sides: Vec<_> = bags.iter().map(parts_of).collect();
    let cells = sides[0].iter().enumerate().flat_map(|(index, left)| {
        let rights = sides.get(1).map_or(&sides[0][index + 1..], |rights| rights);
        let within = (sides.len() == 1).then_some(&Value::Null);
        rights.iter().chain(within).map(|right| Value::tuple([left.clone(), right.clone()]))
    });
    Value::array(cells)
}

fn screened(left: &Value, right: Option<&Value>, rule: Rule, budgets: &[Budget]) -> Value {
    if right.map_or(items(left).len() < 2, |right| items(left).is_empty() || items(right).is_empty()) {
        return Value::Null;
    }
    let summed_up = |bag, side| {
        let runs: Vec<&[Value]> = copies(rule, bag).collect();
        let summaries: Vec<_> =
            runs.iter().flat_map(|run| screen::summaries(budgets, &run[0], side)).collect();
        (runs, summaries)
    };
    let (lefts, of_lefts) = &summed_up(left, 0);
    let other = right.map(|right| summed_up(right, 1));
    let (rights, of_rights) = other.as_ref().map_or((lefts, of_lefts), |(runs, summaries)| (runs, summaries));
    let terms = of_lefts.len() / lefts.len();
    let distinct_rights = match right.unwrap_or(left) {
        bag if items(bag).len() == rights.len() => bag.clone(),
        _ => Value::array(rights.iter().map(|run| run[0].clone())),
    };

    let (mut found, mut bits) = (Vec::new(), vec![0_u8; rights.len().div_ceil(8)]);
    for (i, run) in lefts.iter().enumerate() {
        let first = if right.is_some() { 0 } else { i + usize::from(run.len() == 1) };
        let mut any = false;
        for j in first..rights.len() {
            let pairs_up = || match rule.pairing {
                Pairing::Unordered => true,
                Pairing::Ordered => run.len() > 1 || run[0].element(ITEM_ID) != rights[j][0].element(ITEM_ID),
                Pairing::Across => int(run[0].element(ITEM_INPUT)) < int(rights[j][0].element(ITEM_INPUT)),
            };
            if screen::admits(budgets, &of_lefts[i * terms..], &of_rights[j * terms..]) && pairs_up() {
                bits[j / 8] |= 1 << (j % 8);
                any = true;
            }
        }
        if any {
            found.push(Value::tuple([
                run[0].clone(),
                distinct_rights.clone(),
                Value::Bytes(Row::new(&bits)),
            ]));
            bits.fill(0);
        }
    }
    Value::array(found)
}
