//! The default method: TR-BDF2, in steps that the simulation [divides](crate::sim) where they go wrong.

use super::{Method, MethodInfo};
use crate::integrate::System;
use crate::integrate::schemes::SelfStartingTrBdf2;
use crate::model::State;

impl Method for SelfStartingTrBdf2 {
    fn info(&self) -> MethodInfo {
        MethodInfo { divides_steps: true, ..MethodInfo::default() }
    }

    fn unresolved_frequency(&self, system: &mut System, from: &State, to: &State) -> f64 {
        Self::unresolved_frequency(self, system, from, to)
    }
}

pub fn auto() -> Box<dyn Method> {
    Box::new(SelfStartingTrBdf2::default())
}
