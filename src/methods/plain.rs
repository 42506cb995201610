//! Any [`Integrator`] as a [`Method`].

use super::{Adjoint, Method, MethodInfo, NewMethod};
use crate::error::SolveFailure;
use crate::integrate::schemes::is_general_linear;
use crate::integrate::{Integrator, System};
use crate::model::State;
use std::sync::Arc;

/// A scheme that steps by the forces alone, and so takes every term.
pub(super) struct PlainMethod {
    pub integrator: Box<dyn Integrator>,
    pub info: MethodInfo,
}

/// `integrator`, with the default [`MethodInfo`] and any adjoint that its type has.
pub fn plain(integrator: impl Integrator + 'static) -> Box<dyn Method> {
    let adjoint = if is_general_linear(&integrator) { Adjoint::OfStages } else { Adjoint::None };
    let info = MethodInfo { adjoint, ..MethodInfo::default() };
    Box::new(PlainMethod { integrator: Box::new(integrator), info })
}

/// The same for each integrator that `new` makes.
pub fn new_plain<I: Integrator + 'static>(new: impl Fn() -> I + Send + Sync + 'static) -> NewMethod {
    Arc::new(move || plain(new()))
}

/// The same for an integrator from outside the crate, whose type says nothing of its adjoint.
pub fn new_added<I: Integrator + 'static>(
    new: impl Fn() -> I + Send + Sync + 'static,
) -> (MethodInfo, NewMethod) {
    let info = MethodInfo { adjoint: Adjoint::IfGeneralLinear, ..MethodInfo::default() };
    (info, Arc::new(move || Box::new(PlainMethod { integrator: Box::new(new()), info })))
}

impl Method for PlainMethod {
    fn info(&self) -> MethodInfo {
        self.info
    }
}

#[deny(clippy::missing_trait_methods, reason = "a default here would hide the integrator's own answer")]
impl Integrator for PlainMethod {
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<(), SolveFailure> {
        self.integrator.step(system, from, to, dt)
    }

    fn is_implicit(&self) -> bool {
        self.integrator.is_implicit()
    }

    fn ends_on_solved_stage(&self) -> bool {
        self.integrator.ends_on_solved_stage()
    }

    fn order(&self) -> u32 {
        self.integrator.order()
    }

    fn estimate_error(&self, dt: f64, error: &mut State) -> Option<u32> {
        self.integrator.estimate_error(dt, error)
    }

    fn overshoot(&self) -> f64 {
        self.integrator.overshoot()
    }

    fn stable_up_to(&self) -> f64 {
        self.integrator.stable_up_to()
    }

    fn end_weight(&self) -> f64 {
        self.integrator.end_weight()
    }

    fn may_be_probed(&self) -> bool {
        self.integrator.may_be_probed()
    }
}
