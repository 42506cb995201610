//! Where the loads of a scene act: tractions and pressures face by face, and forces on points and lines.

use super::Scene;
use super::applied::{AppliedLoad, LoadKind};
use super::spread::{self, Bearing};
use crate::math::{Vec3, at_node};
use crate::mesh::{FACE_QUADRATURE, Face};
use crate::model::{Kinematics, Model};

/// What one load puts on one face.
pub struct FaceTraction {
    pub face: Face,
    /// In N, at each point of [`FACE_QUADRATURE`].
    pub forces: [Vec3; 6],
}

impl Scene {
    /// Those of its `[load.NAME]` tables.
    pub fn tractions(&self, at: Kinematics) -> Vec<FaceTraction> {
        let loads = self.applied.indexed();
        loads
            .flat_map(|(index, load)| of_load(load, at.load_factor(index), &self.model, at.displacement))
            .collect()
    }

    /// The nodes of each `force` that acts, and has no faces to be spread over.
    pub fn nodes_under_point_loads(&self, at: Kinematics) -> Vec<usize> {
        let mut nodes = Vec::new();
        for (_, load) in self.applied.indexed().filter(|&(index, _)| at.load_factor(index) != 0.0) {
            if matches!(load.kind, LoadKind::Force(_)) {
                let is_concentrated =
                    |&node: &usize| matches!(load.bearings[node], Some(Bearing::Length | Bearing::Mass));
                nodes.extend((0..load.bearings.len()).filter(is_concentrated));
            }
        }
        nodes
    }
}

fn of_load(load: &AppliedLoad, factor: f64, model: &Model, displacement: &[f64]) -> Vec<FaceTraction> {
    let rest = &model.nodes.rest;
    let (traction, pressure) = match load.kind {
        LoadKind::Force(force) => {
            let area: f64 = spread::areas(&load.faces, rest).iter().sum();
            (force * load.fraction(Bearing::Area, &model.mass) / area, 0.0)
        }
        LoadKind::Traction(traction) => (traction, 0.0),
        LoadKind::Pressure(inward) => (Vec3::zeros(), inward),
        LoadKind::Acceleration(_) | LoadKind::Moment(_) | LoadKind::OfBody(_) => return Vec::new(),
    };
    let of_face = |&face: &Face| {
        let at_rest = six_places(face, &|node| rest[node]);
        let deformed = six_places(face, &|node| rest[node] + at_node(displacement, node));
        let forces = FACE_QUADRATURE.each_ref().map(|point| {
            (traction * point.area_vector(&at_rest).norm() - point.area_vector(&deformed) * pressure) * factor
        });
        FaceTraction { face, forces }
    };
    load.faces.iter().map(of_face).collect()
}

/// The corners, then the middles of the edges.
fn six_places(face: Face, position: &dyn Fn(usize) -> Vec3) -> [Vec3; 6] {
    let [a, b, c] = face.corners.map(|node| position(node as usize));
    let middles = face.mid_edge_nodes.map(|nodes| nodes.map(|node| position(node as usize)));
    let [ab, bc, ca] = middles.unwrap_or([(a + b) / 2.0, (b + c) / 2.0, (c + a) / 2.0]);
    [a, b, c, ab, bc, ca]
}
