//! How many triples fit each pattern: by a sample if one can be taken, else by the pattern's shape.
//!
//! The host keeps the counts, so every process and every rerun from saved state builds the same plan.

use std::collections::{BTreeMap, HashMap};

use freshet_plan::{Host, Node};
use oxrdf::vocab::rdf;

use super::sample::{Sample, sample};
use crate::pattern::{Pattern, Slot};

#[derive(Clone)]
pub struct Estimate {
    pub rows: f64,
    /// The distinct values of each variable.
    values: BTreeMap<String, f64>,
}

impl Estimate {
    fn new(pattern: &Pattern, [rows, values @ ..]: Counts) -> Self {
        let values = pattern.variables().map(|(place, name)| (name.clone(), values[place].max(1) as f64));
        Estimate { rows: rows.max(1) as f64, values: values.collect() }
    }

    pub fn shares_a_variable(&self, other: &Estimate) -> bool {
        other.values.keys().any(|name| self.values.contains_key(name))
    }

    /// Takes the fewer values of a shared variable to be among the more, and variables to be independent.
    pub fn rows_joined(&self, other: &Estimate) -> f64 {
        let shared =
            other.values.iter().filter_map(|(name, values)| Some(self.values.get(name)?.max(*values)));
        (self.rows * other.rows / shared.product::<f64>()).clamp(1.0, 1e100)
    }

    pub fn joined(&self, other: &Estimate) -> Estimate {
        let mut joined = Estimate { rows: self.rows_joined(other), values: BTreeMap::new() };
        for (name, values) in self.values.iter().chain(&other.values) {
            let least = joined.values.entry(name.clone()).or_insert(joined.rows);
            *least = least.min(*values);
        }
        joined
    }
}

/// The triples that fit a pattern, and the distinct terms at each of their places.
type Counts = [u64; 4];

pub struct Statistics {
    /// For each pattern.
    pub estimates: Vec<Estimate>,
    pub are_sampled: bool,
}

impl Statistics {
    pub fn of(host: &dyn Host, triples: &Node, patterns: &[Pattern]) -> Self {
        let question = triples.fingerprint().then_value(&("counts", patterns));
        let count = || {
            let Some(sample) = sample(triples) else { return String::new() };
            let counts = patterns.iter().flat_map(|pattern| counted(pattern, &sample));
            counts.map(|count| count.to_string()).collect::<Vec<_>>().join(" ")
        };
        let answer = if patterns.len() > 1 { host.choice(question, &count) } else { String::new() };
        let numbers: Vec<u64> = answer.split(' ').flat_map(str::parse).collect();
        let are_sampled = numbers.len() == 4 * patterns.len();
        let estimate = |(place, pattern)| {
            Estimate::new(pattern, if are_sampled { numbers.as_chunks().0[place] } else { guessed(pattern) })
        };
        Statistics { estimates: patterns.iter().enumerate().map(estimate).collect(), are_sampled }
    }
}

fn counted(pattern: &Pattern, sample: &Sample) -> Counts {
    let (mut rows, mut terms) = (0, [(); 3].map(|()| HashMap::new()));
    for (batch, weight) in sample {
        for triple in (0..batch.len()).map(|row| [0, 1, 2].map(|place| batch.columns[place].get(row))) {
            if pattern.fits(triple) {
                rows += weight;
                // A term seen once stands for many that were not seen; one seen again only for itself.
                for (place, _) in pattern.variables() {
                    terms[place].entry(triple[place].as_str()).and_modify(|it| *it = 1).or_insert(*weight);
                }
            }
        }
    }
    let [subjects, predicates, objects] = terms.map(|terms| terms.values().sum());
    [rows, subjects, predicates, objects]
}

/// As in a graph of a million triples. A subject says most, a class or a predicate least.
fn guessed(pattern: &Pattern) -> Counts {
    let is_class = pattern.0[1] == Slot::Term(rdf::TYPE.to_string());
    let rows = match pattern.0.each_ref().map(|slot| matches!(slot, Slot::Term(_))) {
        [true, true, _] | [true, _, true] => 1,
        [true, false, false] => 10,
        [false, true, true] if is_class => 10_000,
        [false, _, true] => 100,
        [false, true, false] => 100_000,
        [false, false, false] => 1_000_000,
    };
    [rows, rows.min(100_000), rows.min(100), rows.min(30_000)]
}
