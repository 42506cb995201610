//! What the materials remember of their yielding.

use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// It is frozen within a step, and all the states of that step share one copy.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Plastic {
    /// The values of each term that yields, in a layout of its own. They are missing until it first does.
    slots: Option<Arc<Vec<Vec<f64>>>>,
    /// The energy that yielding has dissipated so far.
    pub work: f64,
}

impl Plastic {
    pub fn values(&self, slot: usize) -> &[f64] {
        self.slots.as_ref().and_then(|slots| slots.get(slot)).map_or(&[], Vec::as_slice)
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
