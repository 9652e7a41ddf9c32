//! A stack holds the layers of an index that grows by many small steps. It merges them so that they stay few.

use std::sync::Arc;

use crate::budget::Budget;
use crate::layer::Layer;
use crate::merge::Merge;

/// Each layer is more than twice as long as the next.
#[derive(Default)]
pub struct Stack(Vec<Layer>);

impl Stack {
    pub fn layers(&self) -> &[Layer] {
        &self.0
    }

    /// The sum of all layers, unless they cancel.
    pub fn into_layer(self, budget: &Arc<Budget>) -> Option<Layer> {
        Merge::sum_of(self.0, budget)
    }

    pub fn extend(&mut self, layers: impl IntoIterator<Item = Layer>, budget: &Arc<Budget>) {
        for layer in layers {
            let (mut count, mut newest) = (layer.count(), vec![layer]);
            while let Some(older) = self.0.pop_if(|older| older.count() <= 2 * count) {
                count += older.count();
                newest.push(older);
            }
            self.0.extend(Merge::sum_of(newest, budget));
        }
    }
}
