//! A pattern as the plain sequences that it allows: one for each choice in an `OR` and each interleaving in an `AND`.

use freshet_plan::stream::Pattern;

/// Each order is searched by itself. This many are those of an `AND` of seven names.
pub const MOST_ORDERS: usize = 5040;

/// Names by their place in the pattern.
#[derive(Clone, Default)]
pub struct Order {
    pub names: Vec<usize>,
    pub negations: Vec<Negation>,
}

/// A negated name, with the last name of the part before it and the first of the part after it.
#[derive(Clone, Copy)]
pub struct Negation {
    pub name: usize,
    pub after: Option<usize>,
    pub before: Option<usize>,
}

/// None if there are too many. `next_name` counts the names so far.
pub fn orders(pattern: &Pattern, next_name: &mut usize) -> Option<Vec<Order>> {
    let parts = match pattern {
        Pattern::Event(_) | Pattern::Neg(_) => {
            let (name, mut order) = (*next_name, Order::default());
            *next_name += 1;
            match pattern {
                Pattern::Event(_) => order.names.push(name),
                _ => order.negations.push(Negation { name, after: None, before: None }),
            }
            return Some(vec![order]);
        }
        Pattern::Seq(parts) | Pattern::And(parts) | Pattern::Or(parts) => parts,
    };
    let parts: Vec<_> = parts.iter().map(|part| orders(part, next_name)).collect::<Option<_>>()?;
    let all = match pattern {
        Pattern::Or(_) => parts.concat(),
        Pattern::Seq(_) => choices(&parts)?.iter().map(|choice| in_sequence(choice)).collect(),
        _ => {
            let mut all = Vec::new();
            for choice in choices(&parts)? {
                let mut rests = Vec::from_iter(choice.iter().map(|part| &part.names[..]));
                let negations = choice.iter().flat_map(|part| part.negations.clone()).collect();
                interleave(&mut rests, &mut Order { names: Vec::new(), negations }, &mut all)?;
            }
            all
        }
    };
    (all.len() <= MOST_ORDERS).then_some(all)
}

/// Each way to take one order of each part.
fn choices(parts: &[Vec<Order>]) -> Option<Vec<Vec<&Order>>> {
    parts.iter().try_fold(vec![Vec::new()], |so_far: Vec<Vec<&Order>>, part| {
        let longer =
            so_far.iter().flat_map(|start| part.iter().map(move |next| [&start[..], &[next]].concat()));
        (so_far.len() * part.len() <= MOST_ORDERS).then(|| longer.collect())
    })
}

fn in_sequence(parts: &[&Order]) -> Order {
    let mut order = Order::default();
    for (place, part) in parts.iter().enumerate() {
        if part.names.is_empty() {
            let before = parts[place..].iter().find_map(|later| later.names.first().copied());
            order.negations.push(Negation {
                after: order.names.last().copied(),
                before,
                ..part.negations[0]
            });
        } else {
            order.names.extend(&part.names);
            order.negations.extend(&part.negations);
        }
    }
    order
}

fn interleave(rests: &mut [&[usize]], start: &mut Order, all: &mut Vec<Order>) -> Option<()> {
    if rests.iter().all(|rest| rest.is_empty()) {
        all.push(start.clone());
    }
    for part in 0..rests.len() {
        let whole @ [first, rest @ ..] = rests[part] else { continue };
        rests[part] = rest;
        start.names.push(*first);
        interleave(rests, start, all)?;
        start.names.pop();
        rests[part] = whole;
    }
    (all.len() <= MOST_ORDERS).then_some(())
}
