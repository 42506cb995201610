//! How the blocks that are no points take part in a rigid rotation.

use super::{BlockKind, Model, Motion, Side, State};
use crate::linalg::NodePlace;
use crate::math::{Vec3, at_node};

/// A DOF that changes at the rate `axis` · ω in a rigid rotation ω. By virtual work, a force f on it is a moment f `axis`.
#[derive(Clone, Copy)]
pub struct SpinAxis {
    pub dof: usize,
    /// In m.
    pub axis: Vec3,
}

impl SpinAxis {
    /// The axis of `dof` among all the `axes` of a model. It is zero for a DOF that a rotation leaves as it is.
    pub fn of(dof: usize, axes: &[Self]) -> Vec3 {
        axes.binary_search_by_key(&dof, |own| own.dof).map_or(Vec3::zeros(), |place| axes[place].axis)
    }
}

impl Model {
    /// Those of the angles and the directors at `displacement`, in order of DOF. A model of points has none.
    pub fn spin_axes(&self, displacement: &[f64]) -> Vec<SpinAxis> {
        let mut axes = Vec::new();
        if self.has_only_points() {
            return axes;
        }
        for term in &self.terms {
            term.spin_axes(displacement, &mut |dof, axis| axes.push(SpinAxis { dof, axis }));
        }
        for director in self.nodes.directors() {
            let Some(turned) = director.at(displacement) else { continue };
            for part in 0..3 {
                let dof = 3 * director.block as usize + part;
                axes.push(SpinAxis { dof, axis: turned.cross(&Vec3::ith(part, 1.0)) });
            }
        }
        // The angles come in order, and so do the directors. A stable sort only merges such runs.
        axes.sort_by_key(|own| own.dof);
        axes
    }

    /// How each node takes part in rigid motions at `displacement`.
    pub fn places(&self, displacement: &[f64]) -> Vec<NodePlace> {
        let axes = self.spin_axes(displacement);
        let place = |node: usize| match self.nodes.kinds[node] {
            BlockKind::Point => NodePlace::Point(self.nodes.rest[node] + at_node(displacement, node)),
            _ => NodePlace::Axes([0, 1, 2].map(|part| SpinAxis::of(3 * node + part, &axes))),
        };
        (0..self.nodes.rest.len()).map(place).collect()
    }

    /// In kg·m²/s: the angular momentum of the angles.
    pub fn spin_momentum(&self, state: &State) -> Vec3 {
        let momentum = |dof: usize| self.mass.lumped()[dof] * state.velocity[dof];
        self.spin_axes(&state.displacement).iter().map(|own| own.axis * momentum(own.dof)).sum()
    }

    /// The blocks of the directors that no pin holds any more, and that have yet to collapse at `displacement`.
    pub fn released_directors(&self, displacement: &[f64]) -> Vec<u32> {
        let standing = self.nodes.directors().filter(|director| director.at(displacement).is_some());
        standing.map(|director| director.block).filter(|&block| !self.holds(block)).collect()
    }

    /// Collapses the directors that no pin holds any more, by which their terms know it.
    pub fn collapse_released_directors(&self, state: &mut State) {
        for director in self.nodes.directors().filter(|director| !self.holds(director.block)) {
            let dofs = 3 * director.block as usize..3 * (director.block as usize + 1);
            state.displacement[dofs.clone()].copy_from_slice((-director.rest).as_slice());
            state.velocity[dofs].fill(0.0);
        }
    }

    /// Whether a pin holds the `director`.
    fn holds(&self, director: u32) -> bool {
        self.pins.iter().any(|pin| pin.held.binary_search(&(3 * director as usize)).is_ok())
    }

    /// In rad: the most that a clamp turns from just after `start` to just before `end`.
    pub fn turn_of_clamps(&self, start: f64, end: f64) -> f64 {
        let clamps = self.pins.iter().filter(|pin| pin.is_clamp && pin.until > start);
        let turn =
            |motion: &Motion| motion.pose_on(start, Side::After).angle_to(&motion.pose_on(end, Side::Before));
        clamps.map(|pin| turn(&pin.motion)).fold(0.0, f64::max)
    }
}
