//! The keys that each constraint method takes in a `[scheme.NAME]`.

use super::{Constrained, Family, Global, GlobalSolver, Leader, Preset, Rules};
use crate::bodies::Bounds;
use crate::format::short;
use crate::input::{Count, Fault, Files, NonNegative, UnitInterval};
use crate::math::Vec3;
use crate::methods::{KeysError, MethodEntry, NewMethod};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProjectiveKeys {
    /// In each substep. By default 10.
    iterations: Option<Count>,
    /// In each step. By default 1.
    substeps: Option<Count>,
    /// Its global solve. By default `cholesky`.
    solver: Option<GlobalSolver>,
    /// For an iterative global solve. By default 1, and for `cg` enough to cut its residual a thousandfold.
    sweeps: Option<Count>,
    /// For `projected-gauss-seidel`: the box that every free node is kept in.
    bounds: Option<Bounds>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PbdKeys {
    /// In each substep. By default 10.
    iterations: Option<Count>,
    /// In each step. By default 1.
    substeps: Option<Count>,
    /// The fraction of its stretch that a bond loses in each sweep. By default 1.
    stiffness: Option<UnitInterval>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct XpbdKeys {
    /// In each substep. By default 10.
    iterations: Option<Count>,
    /// In each step. By default 1.
    substeps: Option<Count>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LeaderKeys {
    /// In each step. By default 1.
    substeps: Option<Count>,
    /// Scales the correction of the velocities. By default 1.
    s_damping: Option<UnitInterval>,
    /// Scales the correction of the prediction. By default 1.
    s_position: Option<UnitInterval>,
    /// In J for each strand. By default 30.
    energy_band: Option<NonNegative>,
}

/// Substeps times iterations times sweeps.
const MOST_PASSES: f64 = 1e9;

pub fn require_few_passes(passes: f64) -> Result<(), Fault> {
    if passes > MOST_PASSES {
        let cause = format!(
            "each step would make {} passes over the constraints, and the limit is 1e9",
            short(passes)
        );
        return Err(Fault::new("", cause));
    }
    Ok(())
}

fn new_method(
    family: Family,
    iterations: Option<Count>,
    substeps: Option<Count>,
) -> Result<NewMethod, KeysError> {
    let defaults = Rules::new(family);
    let rules = Rules {
        family,
        iterations: iterations.map_or(defaults.iterations, |given| given.0),
        substeps: substeps.map_or(defaults.substeps, |given| given.0),
    };
    let sweeps = if let Family::Projective(global) = family { global.sweeps.unwrap_or(1) } else { 1 };
    require_few_passes(rules.substeps as f64 * rules.iterations as f64 * sweeps as f64)?;
    Ok(Arc::new(move || Box::new(Constrained::new(rules))))
}

fn is_empty_box([low, high]: [Vec3; 2]) -> bool {
    low.inf(&high) != low || low.max() == f64::INFINITY || high.min() == f64::NEG_INFINITY
}

pub fn projective(keys: ProjectiveKeys, _: &Files) -> Result<NewMethod, KeysError> {
    let global = Global {
        solver: keys.solver.unwrap_or_default(),
        sweeps: keys.sweeps.map(|given| given.0),
        bounds: keys.bounds.as_ref().map(Bounds::corners),
    };
    let fault = if global.solver.is_direct() && global.sweeps.is_some() {
        Fault::new("sweeps", "a factor solves at once; choose an iterative `solver`")
    } else if global.bounds.is_some() && global.solver != GlobalSolver::ProjectedGaussSeidel {
        Fault::new("bounds", "only solver = \"projected-gauss-seidel\" has bounds")
    } else if global.bounds.is_some_and(is_empty_box) {
        Fault::new("bounds", "`min` exceeds `max`, so there is no room")
    } else {
        return new_method(Family::Projective(global), keys.iterations, keys.substeps);
    };
    Err(fault.into())
}

pub fn pbd(keys: PbdKeys, _: &Files) -> Result<NewMethod, KeysError> {
    let stiffness = keys.stiffness.map_or(1.0, |given| given.0);
    new_method(Family::Pbd { stiffness }, keys.iterations, keys.substeps)
}

pub fn xpbd(keys: XpbdKeys, _: &Files) -> Result<NewMethod, KeysError> {
    new_method(Family::Xpbd, keys.iterations, keys.substeps)
}

impl Preset {
    /// Follow-the-leader with this preset, and with the keys that it has a use for.
    pub(in crate::methods) fn entry(self, name: &str, description: &str) -> MethodEntry {
        let entry = MethodEntry::with_keys(name, description, move |keys: LeaderKeys, _| {
            let defaults = Leader::new(self);
            let leader = Leader {
                preset: self,
                s_damping: keys.s_damping.map_or(defaults.s_damping, |given| given.0),
                s_position: keys.s_position.map_or(defaults.s_position, |given| given.0),
                energy_band: keys.energy_band.map_or(defaults.energy_band, |given| given.0),
            };
            new_method(Family::Leader(leader), None, keys.substeps)
        });
        entry.taking_only(match self {
            Self::Plain => &["substeps"],
            Self::Dynamic | Self::Fade | Self::Carry => &["substeps", "s_damping"],
            Self::Memory => &["substeps", "s_position"],
            Self::Switch => &["substeps", "s_damping", "energy_band"],
            Self::Combined => &["substeps", "s_damping", "s_position"],
        })
    }
}
