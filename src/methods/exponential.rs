//! The exponential integrators as methods.

use super::compatibility::needs_forces;
use super::{KeysError, Method, MethodInfo, NewMethod, SceneView};
use crate::format::short;
use crate::input::Files;
use crate::integrate::schemes::{RosenbrockEuler, Siere, SiereKeys};
use crate::linalg::vectors_kept;
use crate::machine::require_memory;
use crate::model::Model;
use std::sync::Arc;

/// Each step solves a dense eigenproblem of a few times this size.
const MOST_MODES: usize = 1000;

pub fn rosenbrock_euler() -> NewMethod {
    Arc::new(|| Box::new(RosenbrockEuler::default()))
}

pub fn siere(keys: SiereKeys, _: &Files) -> Result<NewMethod, KeysError> {
    let siere = Siere::new(&keys);
    Ok(Arc::new(move || Box::new(siere)))
}

impl Method for RosenbrockEuler {
    fn info(&self) -> MethodInfo {
        MethodInfo {
            solves_no_stage: true,
            // A basis for many oscillators would be as large as they are many, and dense.
            most_oscillators: Some(2),
            no_iterations: "builds a Krylov basis and solves no stage",
            ..MethodInfo::default()
        }
    }

    fn describe_peaks(&self, peaks: &[f64]) -> Option<String> {
        let unresolved = peaks.first().filter(|&&unresolved| unresolved > 0.0)?;
        Some(format!(
            "The fastest vibrations kept their energy but not their phase. They were up to {} of a step's motion.",
            short(*unresolved)
        ))
    }
}

impl Method for Siere {
    fn info(&self) -> MethodInfo {
        MethodInfo { most_oscillators: Some(self.modes), ..MethodInfo::default() }
    }

    fn refusal(&self, name: &str, scene: SceneView) -> Option<String> {
        let modes = self.modes_in(scene.model);
        if modes > MOST_MODES {
            return Some(format!(
                "{name} cannot follow {modes} `modes`, since the limit is {MOST_MODES}; `exponential` damps no mode at all"
            ));
        }
        if let Err(shortage) =
            require_memory((size_of::<f64>() * scene.model.dofs() * vectors_kept(modes)) as f64)
        {
            return Some(format!("{name} cannot follow {modes} `modes`: the search for them {shortage}"));
        }
        scene.refuse_bodies(name, &needs_forces)
    }

    fn range_warning(&self, _: &Model, peaks: &[f64]) -> Option<String> {
        let missing = peaks.first().filter(|&&missing| missing > 0.0)?;
        Some(format!(
            "siere: in some steps up to {missing} of its `modes` did not converge, and were damped like the higher ones. They are crowded, as in a slack sheet, or change fast; try a smaller time.dt"
        ))
    }
}
