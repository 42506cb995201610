//! The parameters of the constraint methods.

use crate::math::Vec3;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rules {
    pub family: Family,
    /// In each substep. They are all taken, and no more, however far they get.
    pub iterations: u64,
    pub substeps: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    Projective(Global),
    /// Each sweep takes this share of the stretch out of a bond.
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
    /// Of an iterative solver, in each global step.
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

/// The shares of the corrections d that particle i gives up.
#[derive(Clone, Copy, Default)]
pub struct Shares {
    /// From its velocity, of d_{i+1}.
    pub velocity: f64,
    /// From its prediction, of the d_i and the d_{i+1} of the step before.
    pub earlier: [f64; 2],
}

impl Leader {
    /// For a step that starts at this share of the run.
    pub fn shares(self, progress: f64) -> Shares {
        let (late, half) = (progress.min(1.0).powi(2), 0.5 * self.s_position);
        let (velocity, earlier) = match self.preset {
            Preset::Plain | Preset::Switch => (0.0, [0.0; 2]),
            Preset::Dynamic => (self.s_damping, [0.0; 2]),
            Preset::Fade => (self.s_damping * (1.0 - late), [0.0; 2]),
            Preset::Memory => (0.0, [half; 2]),
            Preset::Combined => (self.s_damping * (1.0 - late), [half * late; 2]),
            Preset::Carry => (0.0, [0.0, self.s_damping]),
        };
        Shares { velocity, earlier }
    }
}

impl Rules {
    pub fn new(family: Family) -> Self {
        Self { family, iterations: if matches!(family, Family::Leader(_)) { 1 } else { 10 }, substeps: 1 }
    }

    pub fn leader(preset: Preset) -> Self {
        Self::new(Family::Leader(Leader { preset, s_damping: 1.0, s_position: 1.0, energy_band: 30.0 }))
    }

    /// Whether it holds bonds in its own way, whatever their stiffness and damping.
    pub fn replaces_bonds(&self) -> bool {
        matches!(self.family, Family::Pbd { .. } | Family::Leader(_))
    }
}
