//! A scene: the bodies of an experiment with their pins, loads and probes, as a model and its state at time 0.

mod applied;
mod clamp_jumps;
mod clash;
mod cracked;
mod file_order;
mod late_keys;
mod load;
mod passage;
mod pin;
mod pin_center;
mod probe;
mod spread;
mod start;
mod traction;
mod units;

pub use applied::AppliedLoads;
pub use clamp_jumps::refuse_clamp_jumps;
pub use clash::refuse_clashing_pins;
pub use file_order::{inverse, stored_order};
pub use load::LoadTable;
pub use pin::{PinTable, build_pins, clamping_pins};
pub use probe::{Probe, ProbeTable};
pub use start::{InitialState, warn_of_undone_starts};
pub use traction::FaceTraction;
pub use units::UnitCheck;

use crate::bodies::{Bodies, Footprint};
use crate::contact::impulse_refusal;
use crate::error::SolveFailure;
use crate::input::UnreadKey;
use crate::methods::{MethodEntry, SceneView};
use crate::model::{FastestMode, Model, State};
use crate::solver::Settings;
use std::sync::{Arc, OnceLock};

/// Everything that a run needs but the choice of its method and its steps.
pub struct Scene {
    pub model: Arc<Model>,
    pub bodies: Bodies,
    pub footprint: Footprint,
    pub probes: Vec<Probe>,
    /// The methods that its `[scheme.NAME]` tables define.
    pub schemes: Vec<MethodEntry>,
    pub settings: Settings,
    /// Whether its runs are equilibria.
    pub is_static: bool,
    pub warnings: Vec<String>,
    /// The keys that its builders have had no use for.
    pub unread_keys: Vec<UnreadKey>,
    /// Which bodies touched at the start, and have been moved apart.
    pub parted: Option<String>,
    /// What the model's loads were made from.
    applied: AppliedLoads,
    initial: InitialState,
    fastest_mode: OnceLock<FastestMode>,
}

impl Scene {
    /// A dynamic scene with the default settings, and with no probes or schemes.
    pub fn new(mut model: Model, bodies: Bodies, applied: AppliedLoads, initial: InitialState) -> Self {
        model.file_order = file_order::file_order(&bodies, &model.nodes).into();
        Self {
            model: Arc::new(model),
            bodies,
            footprint: Footprint::default(),
            probes: Vec::new(),
            schemes: Vec::new(),
            settings: Settings::default(),
            is_static: false,
            warnings: Vec::new(),
            unread_keys: Vec::new(),
            parted: None,
            applied,
            initial,
            fastest_mode: OnceLock::new(),
        }
    }

    /// The state at time 0, before any equilibrium is found.
    pub fn placed(&self) -> &State {
        &self.initial.placed
    }

    /// The state at time 0.
    pub fn start(&self) -> Result<&State, SolveFailure> {
        self.initial.get(&self.model, &self.settings)
    }

    pub fn starts_in_equilibrium(&self) -> bool {
        self.initial.is_equilibrium()
    }

    /// With the mass that a step would use.
    pub fn fastest_mode(&self) -> FastestMode {
        *self.fastest_mode.get_or_init(|| FastestMode::of(&self.model, &self.bodies.mass_in_steps()))
    }

    /// What a method's checks of compatibility see of it.
    pub fn view(&self) -> SceneView<'_> {
        SceneView {
            model: &self.model,
            bodies: &self.bodies,
            starts_displaced: self.placed().displacement.iter().any(|&moved| moved != 0.0),
        }
    }

    /// Why `method` cannot step it, if it cannot.
    pub fn refusal(&self, method: &MethodEntry) -> Option<String> {
        method.refusal(self.view()).or_else(|| {
            impulse_refusal(&method.name, method.takes_loads_implicitly(), &self.model, &self.bodies)
        })
    }

    /// Whether runs of `method` have a `residual` column.
    pub fn scores(&self, method: &MethodEntry) -> bool {
        method.is_scored(self.view())
    }
}
