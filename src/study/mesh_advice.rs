//! What a run says of the error of its mesh, and what to do about it.

use super::warnings::naming;
use crate::analysis::{FrequencyError, MeshError, energy_error};
use crate::fem::ElementKind;
use crate::format::{point, short};
use crate::model::{Model, State};
use crate::scene::Scene;
use crate::sim::{Simulation, energy_of_solids};
use std::sync::Arc;

/// A larger error gets a warning.
const DOUBTFUL_ERROR: f64 = 0.1;

/// A smaller one needs no remedy.
const SLIGHT_ERROR: f64 = 1e-3;

/// An error is local if half of it lies in at most this fraction of the elements.
const LOCAL_SPREAD: f64 = 0.1;

pub struct MeshAdvice {
    pub fraction: f64,
    /// For the findings.
    pub line: Option<String>,
    pub warning: Option<String>,
}

/// Two digits, but never so few that it reads as all or nothing.
fn percent(fraction: f64) -> String {
    match 100.0 * fraction {
        ..0.01 => "under 0.01%".to_owned(),
        value @ ..0.995 => format!("about {value:.2}%"),
        value @ ..9.95 => format!("about {value:.1}%"),
        value @ ..99.0 => format!("about {value:.0}%"),
        _ => "over 99%".to_owned(),
    }
}

impl MeshAdvice {
    /// `None` unless `simulation` has solids, and has tracked its most strained state.
    pub fn of_run(simulation: &Simulation) -> Option<Self> {
        if !simulation.scene().bodies.has_solids() {
            return None;
        }
        let (time, error) = simulation.at_strain_peak(energy_error)?;
        let is_last = simulation.scene().is_static && time == simulation.state.time;
        Some(if is_last {
            Self::new(&error, "the stored energy")
        } else {
            Self::of_peak(simulation.scene(), time, &error)
        })
    }

    /// A start that the file prescribes is no solution on the mesh, and so has none of its error.
    fn of_peak(scene: &Scene, time: f64, error: &MeshError) -> Self {
        if time == 0.0
            && scene.bodies.iter().any(|body| body.data().starts_deformed && !body.solid_parts().is_empty())
        {
            let line = "Mesh error: none at the peak of the stored energy, which is the prescribed start. A `modes` study gives that of the motion.";
            return Self { fraction: 0.0, line: Some(line.to_owned()), warning: None };
        }
        Self::new(error, &format!("the stored energy at its peak (time {})", short(time)))
    }

    /// For a run without cracks whose `states` have all been kept, each with its model.
    pub fn of_states(scene: &Scene, states: &[(Arc<Model>, State)]) -> Option<Self> {
        let energies = states.iter().map(|(_, state)| energy_of_solids(&scene.bodies, state));
        let (_, (model, state)) = energies.zip(states).max_by(|a, b| a.0.total_cmp(&b.0))?;
        let advice =
            || Self::of_peak(scene, state.time, &energy_error(scene, model, state.kinematics().into()));
        scene.bodies.has_solids().then(advice)
    }

    /// For a study whose runs have these names and `errors`.
    pub fn of_worst(errors: impl IntoIterator<Item = (String, f64)>) -> Option<Self> {
        let errors: Vec<(String, f64)> = errors.into_iter().collect();
        let fraction = errors.iter().map(|(_, error)| *error).reduce(f64::max)?;
        let coarse = errors.iter().filter(|(_, error)| *error > DOUBTFUL_ERROR).map(|(run, _)| run.clone());
        let runs = naming(&coarse.collect(), errors.len());
        let (size, remedy) =
            (percent(fraction), "a higher `refine`, or quadratic elements in place of any linear ones");
        let mut line = format!("Mesh error: {size} at worst.");
        if fraction >= SLIGHT_ERROR {
            line += &format!(" To lessen it, use {remedy}.");
        }
        let warning =
            format!("study: the mesh is too coarse, and mesh_error is {size} at worst; use {remedy}{runs}");
        Some(Self { fraction, line: Some(line), warning: (fraction > DOUBTFUL_ERROR).then_some(warning) })
    }

    pub fn of_modes(worst: &FrequencyError) -> Self {
        Self::new(&worst.error, &format!("the frequency of mode {}, which is the worst", worst.mode + 1))
    }

    fn new(&MeshError { fraction, ref site, is_from_lumping }: &MeshError, quantity: &str) -> Self {
        let Some(site) = site else {
            let line = if fraction == 0.0 {
                "none, since no solid is strained"
            } else {
                "unknown, since the stress overflows"
            };
            return Self { fraction, line: Some(format!("Mesh error: {line}.")), warning: None };
        };
        let (size, solid) = (percent(fraction), &site.solid);
        let remedy = match site.element {
            ElementKind::Linear => format!(
                "set {solid}.element = \"quadratic\" if the method allows it, or add 1 to {solid}.refine"
            ),
            ElementKind::Quadratic if is_from_lumping => {
                format!("set {solid}.mass = \"consistent\", or add 1 to {solid}.refine")
            }
            ElementKind::Quadratic => format!("add 1 to {solid}.refine"),
        };
        let mut line = format!("Mesh error: {size} of {quantity}.");
        if fraction >= SLIGHT_ERROR {
            line += &format!(" To lessen it, {remedy}.");
            let center = point(&site.center);
            line += &if site.spread <= LOCAL_SPREAD {
                format!(
                    " Half of it lies in {} of the elements, and most near {center}.",
                    percent(site.spread)
                )
            } else {
                format!(" It is spread widely, and largest near {center}.")
            };
        }
        let warning = (fraction > DOUBTFUL_ERROR)
            .then(|| format!("{solid}: the mesh is too coarse, and mesh_error is {size}; {remedy}"));
        Self { fraction, line: Some(line), warning }
    }

    /// For a run that failed, where what went wrong matters more: only the summary has the error.
    pub fn without_text(self) -> Self {
        Self { line: None, warning: None, ..self }
    }
}
