//! `summary.json`.

use crate::solver::Counts;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How a run ended. A study completes even if some of its trials do not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// It took all its steps.
    Completed,
    /// Its energy blew up, or stopped being finite.
    Diverged,
    /// An implicit solve did not reach its tolerance.
    NotConverged,
    /// Some shards of a study failed on the cluster, or a run of a study was given up for its number of steps.
    Incomplete,
    /// A linkage could move no further.
    Locked,
}

impl Status {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Diverged => "diverged",
            Self::NotConverged => "not-converged",
            Self::Incomplete => "incomplete",
            Self::Locked => "locked",
        }
    }
}

/// Wall-clock times.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Seconds {
    /// Reading and building the scene, with the symbolic factorisation.
    pub setup: f64,
    /// Every step, with its assemblies, numeric factorisations and history columns.
    pub stepping: f64,
    /// Writing tables and plots.
    pub output: f64,
}

/// The largest von Mises stress that any solid had during a run.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PeakStress {
    /// In Pa.
    pub von_mises: f64,
    /// The first time at which it had it.
    pub time: f64,
    /// The solid's name. It is unknown if the peak came before a checkpoint of an earlier release.
    pub body: Option<String>,
    /// The rest position, which is unknown in the same case.
    pub at: Option<[f64; 3]>,
}

/// The point that a pin takes its moment about, and turns about by default.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PinSummary {
    /// The pin's name.
    pub name: String,
    /// The point at rest, in m. It moves with the pin.
    pub center: [f64; 3],
    /// Whether it is the centroid of the pin's faces. Otherwise it is the mean of its nodes.
    pub is_centroid: bool,
}

/// The state that natural modes are vibrations about.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ModalState {
    /// The time whose loads and pins it is the equilibrium of, or none for the unloaded rest shape.
    pub time: Option<f64>,
    /// In m: the furthest that a node is from its rest position.
    pub displacement: f64,
    /// The rest position of that node, if any has moved.
    pub at: Option<[f64; 3]>,
    /// The pins that have let go.
    pub released: Vec<String>,
    /// Whether no mode grows.
    pub stable: bool,
}

/// The steps that a fit ended with, and how far its values depend on them.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FitSummary {
    /// The integrator of its runs.
    pub integrator: String,
    /// In seconds: the step of the fitted run.
    pub dt: f64,
    /// How often it halved the experiment's step to get there.
    pub halvings: u32,
    /// Whether no value moves by more than its error at half that step. It is none if that was not found out.
    pub holds_at_half_step: Option<bool>,
    /// By key: the value at half that step, less the fitted one.
    pub half_step_shifts: BTreeMap<String, f64>,
}

/// What a run did. The fields are those of `summary.json`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The version of this file's format.
    pub format: u32,
    /// The version of stiffstep.
    pub version: String,
    /// The experiment's title.
    pub title: String,
    /// How the run ended.
    pub status: Status,
    /// The nodes in use, or the points of a linkage.
    pub nodes: usize,
    /// The tetrahedra, a cloth's triangles and other bonds, or the links of a linkage.
    pub elements: usize,
    /// The element of the solids: `quadratic` or `linear`, or `mixed` where solids or runs differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub element: Option<String>,
    /// The mass of the solids: `lumped` or `consistent`, or `mixed` where solids or runs differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mass: Option<String>,
    /// The triangles on the surfaces of the solids.
    pub boundary_triangles: usize,
    /// An estimate of |mesh − true| / max(mesh, true), for the solids' stored energy at its peak, or for the worst
    /// frequency of the modes. A study of several runs gives the largest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mesh_error: Option<f64>,
    /// The highest natural frequency in rad/s, from the modes study.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omega_max: Option<f64>,
    /// What the modes study is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modal_state: Option<ModalState>,
    /// The degrees of freedom of a linkage, without its drive.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mobility: Option<usize>,
    /// How far the drive of a linkage turned before it locked, in degrees.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub locked_at: Option<f64>,
    /// The root mean square distance from the target that a `design` or a `fit` study reached.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rms_error: Option<f64>,
    /// From a `fit` study.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fit: Option<FitSummary>,
    /// The peak of the solids' stress, from a simulation or a static study.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peak_stress: Option<PeakStress>,
    /// In J: what the integrator itself removed from a simulation. It is negative where it added energy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub energy_lost: Option<f64>,
    /// The centre of each pin.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pins: Vec<PinSummary>,
    /// The steps taken, over all the trials of a study.
    pub steps: u64,
    /// The step that the run started from.
    pub resumed_from: u64,
    /// The threads that it was given.
    pub threads: usize,
    /// Wall-clock times.
    pub seconds: Seconds,
    /// The work done.
    pub counts: Counts,
    /// What may make the results misleading.
    pub warnings: Vec<String>,
    /// What was found, as lines of text. For a run that failed: where, why and what to try.
    pub findings: Vec<String>,
    /// The results folder.
    #[serde(skip)]
    pub folder: std::path::PathBuf,
    /// The tables, plots and other results that it wrote, as paths within `folder`. Frames are not listed.
    #[serde(skip)]
    pub files: Vec<String>,
}
