//! What the bodies of one scene accumulate while they are built.

use super::footprint::MemoryBudget;
use super::{ClampingPin, Context, DiscretizationDefaults};
use crate::error::Result;
use crate::fem::Materials;
use crate::format::short;
use crate::mesh::MAX_ELEMENTS;
use crate::model::Nodes;

pub struct BodyBuilder<'a> {
    pub context: Context<'a>,
    pub defaults: DiscretizationDefaults,
    /// Whether the experiment has contact, which keeps parts that touch from passing through one another.
    pub has_contact: bool,
    pub materials: &'a Materials,
    pub clamping_pins: Vec<ClampingPin<'a>>,
    /// The nodes of the bodies so far, and their displacements and velocities at time 0.
    pub nodes: Nodes,
    pub displacement: Vec<f64>,
    pub velocity: Vec<f64>,
    pub budget: MemoryBudget,
    pub(super) elements_left: usize,
    history_slots: usize,
}

impl<'a> BodyBuilder<'a> {
    pub fn new(context: Context<'a>, materials: &'a Materials) -> Self {
        Self {
            context,
            defaults: DiscretizationDefaults::default(),
            has_contact: false,
            materials,
            clamping_pins: Vec::new(),
            nodes: Nodes::default(),
            displacement: Vec::new(),
            velocity: Vec::new(),
            budget: MemoryBudget::default(),
            elements_left: MAX_ELEMENTS,
            history_slots: 0,
        }
    }

    /// Counts the elements that `field` of `table` is about to make against the limit.
    pub fn take_elements(&mut self, count: f64, table: &str, field: &str) -> Result<()> {
        if count > self.elements_left as f64 {
            let cause =
                format!("its {} elements take the experiment past the limit of 20 million", short(count));
            return Err(self.context.error(table, field, cause));
        }
        self.elements_left -= count as usize;
        Ok(())
    }

    /// A slot of the state's [`History`](crate::model::History), for a term that has internal variables.
    pub fn take_history_slot(&mut self) -> usize {
        self.history_slots += 1;
        self.history_slots - 1
    }
}
