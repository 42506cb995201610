//! The forces and moments that obstacles exert on the bodies, and their work.

use super::{Contact, ContactSet, PairPotential};
use crate::geometry::Corners;
use crate::math::Vec3;
use crate::model::{Constraint, State};

#[derive(Clone, Copy, Debug, Default)]
pub struct Wrench {
    /// In N.
    pub force: Vec3,
    /// In N·m, about the obstacle's centre.
    pub moment: Vec3,
}

/// The wrench of each obstacle's normal forces, then that of each one's friction.
pub fn obstacle_wrenches(contact: &Contact, state: &State) -> [Vec<Wrench>; 2] {
    let (mesh, set) = (&contact.mesh, ContactSet::of(state));
    let configuration = set.configuration(&state.displacement);
    let add = |wrenches: &mut [Wrench], obstacle: usize, points: [u32; 4], forces: Corners| {
        let center = set.placements[obstacle].carry(contact.obstacles[obstacle].center);
        for (corner, _) in mesh.moving_corners(points) {
            wrenches[obstacle].force += forces[corner];
            wrenches[obstacle].moment +=
                (mesh.position(configuration, points[corner]) - center).cross(&forces[corner]);
        }
    };
    let mut normal = vec![Wrench::default(); contact.obstacles.len()];
    let mut friction = normal.clone();
    if contact.has_forces() {
        for pair in &set.pairs {
            let points = mesh.points(pair.key);
            if let Some(obstacle) = mesh.obstacle_of(points) {
                let (_, forces) =
                    PairPotential::new(contact, pair, set, &state.displacement).energy_and_forces();
                add(&mut normal, obstacle, points, forces);
            }
        }
    }
    for stencil in &set.friction {
        let points = mesh.points(stencil.key);
        if let Some(obstacle) = mesh.obstacle_of(points) {
            let force = stencil.force(stencil.slip(mesh, state.kinematics().into()));
            add(&mut friction, obstacle, points, stencil.weights.map(|weight| force * weight));
        }
    }
    [normal, friction]
}

/// In J: the work of constant `wrenches` as the obstacles move between two states.
pub fn obstacle_work(contact: &Contact, wrenches: &[Wrench], from: &State, to: &State) -> f64 {
    let moves = ContactSet::of(from).placements.iter().zip(&ContactSet::of(to).placements);
    let moving = contact.obstacles.iter().zip(wrenches).zip(moves).filter(|(_, (from, to))| !from.is_at(to));
    let works = moving.map(|((obstacle, wrench), (from, to))| {
        let rotation = nalgebra::Rotation3::from_matrix_unchecked(to.linear * from.linear.transpose());
        let turn = nalgebra::UnitQuaternion::from_rotation_matrix(&rotation).scaled_axis();
        wrench.force.dot(&(to.carry(obstacle.center) - from.carry(obstacle.center)))
            + wrench.moment.dot(&turn)
    });
    works.sum()
}
