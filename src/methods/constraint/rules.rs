//! The parameters of the constraint methods.

use crate::math::Vec3;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rules {
    pub family: Family,
    /// The iterations of each substep. All are taken, and no more, whatever the residual.
    pub iterations: u64,
    pub substeps: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    Projective(Global),
    /// Each sweep takes this fraction of the stretch out of a bond.
    Pbd {
        stiffness: f64,
    },
    Xpbd,
    Leader(Leader),
}

/// The global step of projective dynamics.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Global {
    pub solver: GlobalSolver,
    /// The sweeps of an iterative solver in each global step.
    pub sweeps: Option<u64>,
    /// The lowest and the highest position, for projected Gauss-Seidel.
    pub bounds: Option<[Vec3; 2]>,
}

/// How the global step of projective dynamics is solved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum GlobalSolver {
    /// L Lᵀ, factorised once.
    #[default]
    Cholesky,
    /// L D Lᵀ, factorised once.
    Ldlt,
    Jacobi,
    GaussSeidel,
    /// In parallel, colour by colour.
    #[serde(alias = "colored-gauss-seidel")]
    ColouredGaussSeidel,
    /// It clamps each position to `bounds`.
    ProjectedGaussSeidel,
    Cg,
}

impl GlobalSolver {
    pub const ALL: [(Self, &str); 7] = [
        (Self::Cholesky, "cholesky"),
        (Self::Ldlt, "ldlt"),
        (Self::Jacobi, "jacobi"),
        (Self::GaussSeidel, "gauss-seidel"),
        (Self::ColouredGaussSeidel, "coloured-gauss-seidel"),
        (Self::ProjectedGaussSeidel, "projected-gauss-seidel"),
        (Self::Cg, "cg"),
    ];

    pub fn is_direct(self) -> bool {
        matches!(self, Self::Cholesky | Self::Ldlt)
    }
}

/// Follow-the-leader, and how it makes up for moving only the follower.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Leader {
    pub preset: Preset,
    /// Scales the correction of the velocity, or what `Carry` carries.
    pub s_damping: f64,
    /// Scales the correction of the next prediction.
    pub s_position: f64,
    /// In J: how far `Switch` lets the energy of a strand stray.
    pub energy_band: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Preset {
    Plain,
    Dynamic,
    Fade,
    Memory,
    Switch,
    Combined,
    Carry,
}

/// The weights with which the position corrections d are subtracted at particle i.
#[derive(Clone, Copy, Default)]
pub struct CorrectionWeights {
    /// The weight of d_{i+1} / h in its velocity.
    pub velocity: f64,
    /// The weights of the previous substep's d_i and d_{i+1} in its prediction.
    pub earlier: [f64; 2],
}

impl Leader {
    pub fn new(preset: Preset) -> Self {
        Self { preset, s_damping: 1.0, s_position: 1.0, energy_band: 30.0 }
    }

    /// For a step that starts at this fraction of the run.
    pub fn weights(self, progress: f64) -> CorrectionWeights {
        let (late, half) = (progress.min(1.0).powi(2), 0.5 * self.s_position);
        let (velocity, earlier) = match self.preset {
            Preset::Plain | Preset::Switch => (0.0, [0.0; 2]),
            Preset::Dynamic => (self.s_damping, [0.0; 2]),
            Preset::Fade => (self.s_damping * (1.0 - late), [0.0; 2]),
            Preset::Memory => (0.0, [half; 2]),
            Preset::Combined => (self.s_damping * (1.0 - late), [half * late; 2]),
            Preset::Carry => (0.0, [0.0, self.s_damping]),
        };
        CorrectionWeights { velocity, earlier }
    }
}

impl Rules {
    pub fn new(family: Family) -> Self {
        Self { family, iterations: if matches!(family, Family::Leader(_)) { 1 } else { 10 }, substeps: 1 }
    }

    pub fn leader(preset: Preset) -> Self {
        Self::new(Family::Leader(Leader::new(preset)))
    }

    /// Whether it enforces bonds in its own way, whatever their stiffness and damping.
    pub fn replaces_bonds(&self) -> bool {
        matches!(self.family, Family::Pbd { .. } | Family::Leader(_))
    }
}
