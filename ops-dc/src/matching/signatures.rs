//! Blocking keys that lose no pair. Each value has a few signatures, and two values that are close enough share one.

use std::hash::{Hash, Hasher};

use freshet_ops_core::meteor::cast;
use freshet_plan::{Expr, Row, Span, Value, row};

use super::bounds::{Budget, Loss};
use super::screen::position;
use crate::measures::tokens::tokens;
use crate::steps::{call, step};

/// With more edits a text has too many segments to look for, and goes by its length alone.
const MOST_SEGMENTED_EDITS: usize = 4;

/// One loss that is at most `most`, which is below that of a null.
#[derive(Clone, Debug)]
pub struct Bound {
    pub loss: Loss,
    pub places: [i64; 2],
    most: f64,
}

impl Hash for Bound {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Bound { loss, places, most } = self;
        (loss, places, most.to_bits()).hash(state);
    }
}

/// The bounds to block by: all equalities, the tightest on texts or tokens, and the tightest on a distance.
pub fn chosen(budgets: &[Budget]) -> Vec<Bound> {
    let all = budgets.iter().flat_map(|budget| {
        budget.terms.iter().map(|it| Bound {
            loss: it.loss.clone(),
            places: it.places,
            most: budget.allowance / it.weight,
        })
    });
    let all: Vec<_> = all.filter(|it| it.most < 1.0 || it.loss == Loss::Edits).collect();
    /// To weigh a number of edits against a share of them.
    const USUAL_LENGTH: f64 = 12.0;
    let looseness = |it: &&Bound| if it.loss == Loss::Edits { it.most / USUAL_LENGTH } else { it.most };
    let tightest = |kind: fn(&Loss) -> bool| {
        all.iter().filter(|it| kind(&it.loss)).min_by(|a, b| looseness(a).total_cmp(&looseness(b)))
    };
    let of_text = tightest(|loss| match loss {
        Loss::Sets(measure) => measure != "overlap",
        other => matches!(other, Loss::Levenshtein | Loss::Edits),
    });
    let of_distance = tightest(|loss| matches!(loss, Loss::Distance(_)));
    all.iter().filter(|it| it.loss == Loss::Exact).chain(of_text).chain(of_distance).cloned().collect()
}

impl Bound {
    /// The name of its filter, as `explain` shows it.
    pub fn filter(&self) -> &'static str {
        match self.loss {
            Loss::Exact => "equality",
            Loss::Levenshtein | Loss::Edits => "segment_filter",
            Loss::Sets(_) => "prefix_filter",
            Loss::Distance(_) => "band_filter",
        }
    }

    fn signatures(&self, value: &Value) -> Vec<u64> {
        let most = self.most;
        let mut signatures = match &self.loss {
            _ if value.is_null() => Vec::new(),
            Loss::Exact => vec![hash_of(value)],
            Loss::Levenshtein => segments(&cast::to_text(value), |longer| (most * longer as f64) as usize),
            Loss::Edits => segments(&cast::to_text(value), |_| most as usize),
            Loss::Sets(measure) => prefix(value, measure, 1.0 - most),
            Loss::Distance(range) => bands(position(value), range * most),
        };
        signatures.sort_unstable();
        signatures.dedup();
        signatures
    }
}

/// The array of an item's signatures under all the bounds together.
pub fn of_item(bounds: &[Bound], item: Expr, side: usize, span: &Span) -> Expr {
    let name = bounds.iter().map(Bound::filter).collect::<Vec<_>>().join("_and_");
    let values: Vec<_> = bounds.iter().map(|it| item.clone().index(it.places[side])).collect();
    let (settings, bounds) = (bounds, bounds.to_vec());
    let signatures = step(&name, move |values| {
        let combined = bounds.iter().zip(values).fold(vec![0], |so_far, (bound, value)| {
            bound
                .signatures(value)
                .iter()
                .flat_map(|next| so_far.iter().map(|it| mixed(*it, *next)))
                .collect()
        });
        Ok(Value::array(combined.into_iter().map(|it| Value::Int(it as i64))))
    });
    call(signatures.depending_on(settings), values, span)
}

/// Signatures are hashes: two that collide only add candidates.
fn mixed(first: u64, second: u64) -> u64 {
    Row::stable_hash_of([first.to_le_bytes(), second.to_le_bytes()].as_flattened())
}

fn hash_of(value: &Value) -> u64 {
    let mut bytes = Vec::new();
    row::pack_key(value, &mut bytes);
    Row::stable_hash_of(&bytes)
}

/// A text that is cut into more segments than there are edits keeps one whole (Li et al., *Pass-Join*). So a text has
/// a signature for each of its segments, and for each substring that could be a segment of a text that is not longer.
/// `edits` gives the most edits between two texts, from the length of the longer.
fn segments(text: &str, edits: impl Fn(usize) -> usize) -> Vec<u64> {
    let borders: Vec<usize> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
    let length = borders.len() - 1;
    let (allowed, mut signatures) = (edits(length), Vec::new());
    for shorter in length.saturating_sub(allowed)..=length {
        // One more than the edits to the longest text that one of this length can match.
        let count = (0..=MOST_SEGMENTED_EDITS + 1)
            .filter(|more| edits(shorter + more) >= *more)
            .map(|more| edits(shorter + more).saturating_add(1))
            .max()
            .unwrap_or(1);
        if count > MOST_SEGMENTED_EDITS + 1 || (count > 1 && shorter < 2 * count) {
            signatures.push(length_class(shorter));
            continue;
        }
        for segment in 0..count {
            let (start, end) = (segment * shorter / count, (segment + 1) * shorter / count);
            // The first whole segment has as many edits before it as segments, and the others after it.
            let (before, after) = (segment as isize, allowed as isize - segment as isize);
            let surplus = (length - shorter) as isize;
            let shifts = (-before).max(surplus - after)..=before.min(surplus + after);
            for shift in shifts.chain((surplus == 0).then_some(0)) {
                let border = |at: usize| borders.get(at.checked_add_signed(shift)?);
                if let (Some(&start), Some(&end)) = (border(start), border(end)) {
                    let place = (shorter as u64) << 8 | segment as u64;
                    signatures.push(mixed(place, Row::stable_hash_of(&text.as_bytes()[start..end])));
                }
            }
        }
    }
    signatures
}

/// The length with all but its three leading bits cleared.
fn length_class(length: usize) -> u64 {
    let cleared = length.checked_ilog2().unwrap_or(0).saturating_sub(2);
    (length >> cleared << cleared) as u64
}

/// Sets that share enough tokens share one of their first few, in any fixed order. Long tokens come first, since
/// they tend to be rare, and an order by frequency would change with the data.
fn prefix(value: &Value, measure: &str, least: f64) -> Vec<u64> {
    let mut tokens = tokens(value).into_owned();
    tokens.dedup();
    let share = match measure {
        "dice" => least / (2.0 - least),
        "cosine" => least * least,
        _ => least,
    };
    let shared = ((share * tokens.len() as f64).ceil() as usize).clamp(1, tokens.len());
    let mut ranked: Vec<_> = tokens.iter().map(|it| (it.as_str().map_or(0, str::len), hash_of(it))).collect();
    ranked.sort_unstable();
    ranked[shared - 1..].iter().map(|(_, hash)| *hash).collect()
}

/// The stretches of the number line that hold the position, or one up to `reach` above it.
fn bands(position: f64, reach: f64) -> Vec<u64> {
    /// Wider bands mean fewer values in two of them, but more pairs in each.
    const REACHES_PER_BAND: f64 = 8.0;
    let width = (reach * REACHES_PER_BAND).clamp(f64::MIN_POSITIVE, f64::MAX);
    let [first, last] = [position, (position + reach).next_up()].map(|it| (it / width).floor() as i64 as u64);
    vec![first, last]
}
