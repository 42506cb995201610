//! The methods that an experiment can name: each is an [`Integrator`], with what runs and studies need to know of it.
//!
//! The schemes that step by the forces alone are in [`crate::integrate::schemes`]. Those here also look inside the
//! terms: the constraint methods, VBD and DeepWarp. One line of `builtin.rs` registers each of either sort.

mod auto;
mod builtin;
mod compatibility;
pub mod constraint;
mod coupled;
pub mod deepwarp;
mod entry;
mod exponential;
mod info;
mod keys;
mod plain;
#[cfg(test)]
mod tests;
pub mod vbd;

pub use builtin::{AUTO, BACKWARD_EULER, builtin_methods, runge_kutta};
pub use compatibility::{SceneView, needs_linear_elements};
pub use entry::{MethodEntry, NewMethod};
pub use info::{Adjoint, FixedEffort, MethodInfo};
pub use keys::{KeyFormat, KeysError};
pub use plain::{new_added, new_plain, plain};

use crate::contact;
use crate::integrate::{Integrator, System};
use crate::model::{Model, State};
use nalgebra::Complex;
use std::any::Any;

/// An integrator, with its properties and the checks of what it can step. The defaults are those of a scheme that
/// steps by the forces alone.
pub trait Method: Integrator + Any {
    fn info(&self) -> MethodInfo;

    /// Why it cannot step `scene`, as a sentence that starts with its `name`. A method that does not take the forces
    /// of every term must refuse each term that it does not know.
    fn refusal(&self, name: &str, scene: SceneView) -> Option<String> {
        scene.refuse_bodies(name, &compatibility::needs_forces)
    }

    /// A warning for each thing in `scene` that it does not take as given.
    fn caveats(&self, _name: &str, _scene: SceneView) -> Vec<String> {
        Vec::new()
    }

    /// Where its stress is Hooke's law of a linear displacement of its own: that displacement, at `state`.
    fn linear_displacement<'a>(&self, _state: &'a State) -> Option<&'a [f64]> {
        None
    }

    /// In rad/s, for a method that [divides its steps](MethodInfo::divides_steps): the frequency of the motion that its
    /// latest step, `from` one state `to` the next, failed to follow.
    fn unresolved_frequency(&self, _system: &mut System, _from: &State, _to: &State) -> f64 {
        0.0
    }

    /// For a method whose solve need not converge on a motion that grows, so that its region of stability cannot be
    /// measured: the factor by which a step multiplies y in ẏ = λ y, at z = λ h.
    fn stability_function(&self, _z: Complex<f64>) -> Option<Complex<f64>> {
        None
    }

    /// A line for the findings of a run, from the `peaks` of [`crate::integrate::Account::indicators`].
    fn describe_peaks(&self, _peaks: &[f64]) -> Option<String> {
        None
    }

    /// A warning, if those `peaks` lie outside the range in which the method holds.
    fn range_warning(&self, _model: &Model, _peaks: &[f64]) -> Option<String> {
        None
    }
}

/// Sets up `system` for a run of `method` that ends at `horizon`.
pub fn prepare_system(system: &mut System, method: &dyn Method, horizon: f64) {
    let info = method.info();
    system.horizon = horizon;
    system.is_replaced = info.is_replaced.unwrap_or(|_| false);
    system.constraint = contact::step_constraint(&system.model, info.projects_contact);
}
