//! The internal variables of the terms that remember their past, such as a metal that has yielded.

use std::sync::Arc;

/// It is frozen within a step, so all the states of that step refer to one copy. [`Model::commit`](super::Model::commit)
/// updates it once the step is accepted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    /// The values of each such term, in a layout of its own. They are missing until it first commits any.
    slots: Option<Arc<Vec<Vec<f64>>>>,
    /// In J: what all the commits so far have dissipated.
    pub dissipated: f64,
}

impl History {
    pub fn from_slots(slots: Vec<Vec<f64>>, dissipated: f64) -> Self {
        Self { slots: (!slots.is_empty()).then(|| Arc::new(slots)), dissipated }
    }

    pub fn slots(&self) -> &[Vec<f64>] {
        self.slots.as_ref().map_or(&[], |slots| slots)
    }

    pub fn values(&self, slot: usize) -> &[f64] {
        self.slots().get(slot).map_or(&[], Vec::as_slice)
    }

    /// Other states keep what they had.
    pub fn values_mut(&mut self, slot: usize, length: usize) -> &mut [f64] {
        let slots = Arc::make_mut(self.slots.get_or_insert_default());
        slots.resize(slots.len().max(slot + 1), Vec::new());
        slots[slot].resize(length, 0.0);
        &mut slots[slot]
    }

    /// Whether both are one copy.
    pub fn is(&self, other: &Self) -> bool {
        self.slots.as_ref().map(Arc::as_ptr) == other.slots.as_ref().map(Arc::as_ptr)
    }
}
