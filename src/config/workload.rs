//! What an experiment will do with its bodies, so far as that takes memory.

use super::{Registry, Spec};
use crate::bodies::{Solves, Workload};
use crate::methods::{Adjoint, MethodEntry};
use crate::solver::LinearMethod;

/// In bytes for each pixel of a video: one picture as it is drawn, its backdrop, and the encoder's own.
const VIDEO_PIXEL: f64 = 70.0;

impl Spec {
    /// Unknown integrators are left for the study to report.
    pub(super) fn workload(&self, schemes: &[MethodEntry], registry: &Registry) -> Workload {
        let newton = Solves::Newton(self.solver.settings().linear);
        let solves_of = |method: MethodEntry| match method.info.fixed_effort {
            Some(_) if matches!(method.info.adjoint, Adjoint::OnConstantFactor { .. }) => {
                Some(Solves::ConstantMatrix)
            }
            // Its copies of the elements around each node take about as much as the levels of multigrid.
            Some(_) if method.info.sweeps_forces => Some(Solves::Newton(LinearMethod::Cg)),
            Some(effort) => effort.iterations.map(|_| Solves::Sweeps),
            None => method.is_implicit().then_some(newton),
        };
        let mut solves: Vec<Solves> = match self.demands.integrator_names(self.time.integrator.as_deref()) {
            Some(names) => {
                names.iter().filter_map(|name| solves_of(registry.integrator(name, schemes).ok()?)).collect()
            }
            None => vec![newton],
        };
        if self.starts_in_equilibrium() {
            solves.push(newton);
        }
        if self.demands.is_modal {
            solves.push(Solves::Modes);
        }
        let video = self.output.video().filter(|_| !self.bodies.is_empty());
        Workload {
            solves,
            has_contact: self.has_contact(),
            estimates_mesh_error: self.study.is_none() || self.is_static() || self.demands.is_modal,
            loads: self.load.len(),
            video: video.map_or(0.0, |video| VIDEO_PIXEL * (video.size[0].0 * video.size[1].0) as f64),
        }
    }
}
