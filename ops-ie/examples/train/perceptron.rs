//! An averaged perceptron that also learns from right answers which win too narrowly.

use std::collections::HashMap;

use crate::table::Key;

struct Weights<const CLASSES: usize> {
    now: [i32; CLASSES],
    /// Each change times the step at which it was made, from which the average follows.
    timed: [i64; CLASSES],
}

pub struct Perceptron<const CLASSES: usize> {
    weights: HashMap<Key, Weights<CLASSES>>,
    steps: i64,
    margin: i32,
    random: u64,
}

impl<const CLASSES: usize> Perceptron<CLASSES> {
    pub fn new(margin: i32) -> Self {
        Perceptron { weights: HashMap::new(), steps: 0, margin, random: 1 }
    }

    fn random_below(&mut self, bound: usize) -> usize {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.random >> 33) as usize % bound
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).for_each(|at| items.swap(at, self.random_below(at + 1)));
    }

    /// Gives its guess, and learns the truth. Features are hidden at random, so that none is relied on alone.
    pub fn learn(&mut self, features: &[Key], truth: usize) -> usize {
        const ONE_HIDDEN_IN: usize = 6;
        let features: Vec<_> = features.iter().filter(|_| self.random_below(ONE_HIDDEN_IN) > 0).collect();
        let mut scores = [0; CLASSES];
        for weights in features.iter().filter_map(|feature| self.weights.get(feature)) {
            scores.iter_mut().zip(weights.now).for_each(|(score, weight)| *score += weight);
        }
        let rival = (0..CLASSES).filter(|it| *it != truth).max_by_key(|it| scores[*it]).unwrap_or(truth);
        self.steps += 1;
        if scores[truth] - scores[rival] <= self.margin {
            for feature in features {
                let weights = self
                    .weights
                    .entry(*feature)
                    .or_insert(Weights { now: [0; CLASSES], timed: [0; CLASSES] });
                for (class, change) in [(truth, 1), (rival, -1)] {
                    weights.now[class] += change;
                    weights.timed[class] += self.steps * i64::from(change);
                }
            }
        }
        if scores[truth] > scores[rival] { truth } else { rival }
    }

    /// The averaged weights as entries of a table, less those that are too small to matter.
    pub fn entries(&self) -> impl Iterator<Item = (Key, Vec<u8>)> {
        const SCALE: i64 = 32;
        const LEAST: i64 = 28;
        let entry = |weights: &Weights<CLASSES>| {
            let average =
                |it: usize| SCALE * i64::from(weights.now[it]) - SCALE * weights.timed[it] / self.steps;
            let kept = (0..CLASSES).filter(|class| average(*class).abs() >= LEAST);
            let bytes = kept.flat_map(|class| {
                let [low, high] = i16::try_from(average(class)).expect("weights stay small").to_le_bytes();
                [class as u8, low, high]
            });
            bytes.collect::<Vec<_>>()
        };
        self.weights.iter().map(move |(key, weights)| (*key, entry(weights))).filter(|it| !it.1.is_empty())
    }
}
