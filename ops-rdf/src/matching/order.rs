//! The order of the joins. It depends on the estimates and the patterns' sorted order alone.

use super::statistics::Estimate;

/// How many of a component's smallest patterns are tried as its first.
const STARTS: usize = 8;

/// The patterns in groups that share no variable, the smallest first. Within a group each pattern shares a
/// variable with one before it, so only the groups meet in a cross product.
pub fn components(estimates: &[Estimate]) -> Vec<Vec<usize>> {
    let mut waiting = Vec::from_iter(0..estimates.len());
    waiting.sort_by(|&a, &b| estimates[a].rows.total_cmp(&estimates[b].rows));
    let mut components = Vec::new();
    while let Some(&first) = waiting.first() {
        let members = Order::greedy(first, &waiting, estimates).patterns;
        let members = Vec::from_iter(waiting.extract_if(.., |pattern| members.contains(pattern)));
        let orders = members.iter().take(STARTS).map(|&start| Order::greedy(start, &members, estimates));
        components.extend(orders.min_by(|a, b| a.cost.total_cmp(&b.cost)));
    }
    components.sort_by(|a, b| a.result.rows.total_cmp(&b.result.rows));
    components.into_iter().map(|order| order.patterns).collect()
}

struct Order {
    patterns: Vec<usize>,
    result: Estimate,
    /// The rows that one join gives to the next, in all.
    cost: f64,
}

impl Order {
    /// Adds the connected pattern that gives the fewest rows, while there is one.
    fn greedy(start: usize, candidates: &[usize], estimates: &[Estimate]) -> Order {
        let mut order = Order { patterns: vec![start], result: estimates[start].clone(), cost: 0.0 };
        loop {
            let connected = candidates.iter().copied().filter(|candidate| {
                !order.patterns.contains(candidate) && order.result.shares_a_variable(&estimates[*candidate])
            });
            let rows = connected.map(|next| (next, order.result.rows_joined(&estimates[next])));
            let Some((next, _)) = rows.min_by(|a, b| a.1.total_cmp(&b.1)) else { return order };
            if order.patterns.len() > 1 {
                order.cost += order.result.rows;
            }
            order.patterns.push(next);
            order.result = order.result.joined(&estimates[next]);
        }
    }
}
