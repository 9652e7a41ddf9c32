//! Makes a layer from updates in ascending order. It keeps them in memory as long as the budget allows.

use std::sync::Arc;

use super::pages::PagesBuilder;
use super::run::SpilledRunWriter;
use super::{Layer, Place};
use crate::budget::Budget;
use crate::updates::Update;

pub struct LayerBuilder(Filling);

enum Filling {
    Memory(PagesBuilder),
    File(SpilledRunWriter),
}

impl LayerBuilder {
    pub fn new(budget: &Arc<Budget>) -> Self {
        LayerBuilder(Filling::Memory(PagesBuilder::new(budget.reservation())))
    }

    /// Makes one that writes to disk from the start.
    pub(crate) fn spilling(budget: &Budget) -> Self {
        LayerBuilder(Filling::File(SpilledRunWriter::new(&budget.scratch)))
    }

    #[inline(always)]
    pub fn push(&mut self, update: Update) {
        match &mut self.0 {
            Filling::Memory(pages) => {
                if !pages.push(update) {
                    self.spill();
                }
            }
            Filling::File(run) => run.push(update),
        }
    }

    #[cold]
    fn spill(&mut self) {
        let Filling::Memory(pages) = &mut self.0 else { return };
        let mut run = SpilledRunWriter::new(&pages.reservation.budget().scratch);
        pages.drain(|update| run.push(update));
        self.0 = Filling::File(run);
    }

    /// There is no layer without updates.
    pub fn done(mut self) -> Option<Layer> {
        if let Filling::Memory(pages) = &mut self.0
            && !pages.reserve()
        {
            self.spill();
        }
        match self.0 {
            Filling::Memory(pages) => pages.done().map(|pages| Layer(Place::Memory(Arc::new(pages)))),
            Filling::File(run) => run.finish().map(|run| Layer(Place::File(Arc::new(run)))),
        }
    }
}
