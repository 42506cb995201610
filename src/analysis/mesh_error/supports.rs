//! Where forces act that are known only at the nodes: pins, contacts, and loads on points and lines.

use crate::bodies::Bodies;
use crate::model::{Kinematics, Model};

pub struct Supports {
    /// For each DOF, a bit for each pin that selects it.
    pins: Vec<u64>,
    /// For each node, whether a contact force acts on it.
    is_pushed: Vec<bool>,
    /// For each node, whether it lies on a surface, and a contact or a concentrated load acts on it.
    is_touched: Vec<bool>,
    /// For each node, whether it lies on a surface. It is filled in only if something touches one.
    is_outer: Vec<bool>,
}

impl Supports {
    /// `loaded` holds the nodes of the concentrated loads.
    pub fn new(model: &Model, bodies: &Bodies, at: Kinematics, loaded: &[usize]) -> Self {
        let mut pins = vec![0; model.dofs()];
        for (index, pin) in model.pins.iter().enumerate() {
            pin.selected.iter().for_each(|&dof| pins[dof] |= 1 << (index % 64));
        }
        let mut forces = vec![0.0; model.dofs()];
        for term in model.terms.iter().filter(|term| term.info().is_constraint) {
            term.add_forces(at, &mut forces);
        }
        let is_pushed: Vec<bool> = forces.chunks(3).map(|force| force != [0.0; 3]).collect();
        let mut is_touched = is_pushed.clone();
        if let Some(constraint) = model.constraint.as_ref().filter(|constraint| !constraint.has_forces()) {
            for node in constraint.stencils(at.active_set).iter().flat_map(|stencil| stencil.nodes()) {
                is_touched[node as usize] = true;
            }
        }
        loaded.iter().for_each(|&node| is_touched[node] = true);
        let mut is_outer = vec![false; is_touched.len()];
        if is_touched.contains(&true) {
            for face in bodies.iter().flat_map(|body| body.load_surface()) {
                face.nodes().for_each(|node| is_outer[node as usize] = true);
                // A six-node face rests on its mid-edge nodes, and its corners need not touch.
                for [start, middle, end] in face.quadratic_edges().map(|edge| edge.map(|node| node as usize))
                {
                    is_touched[start] |= is_touched[middle];
                    is_touched[end] |= is_touched[middle];
                }
            }
            is_touched.iter_mut().zip(&is_outer).for_each(|(is_touched, is_outer)| *is_touched &= is_outer);
        }
        Self { pins, is_pushed, is_touched, is_outer }
    }

    /// Along each axis, whether one pin holds all of `nodes`.
    fn pins_all(&self, nodes: [u32; 3]) -> [bool; 3] {
        let [a, b, c] = nodes.map(|node| &self.pins[3 * node as usize..]);
        [0, 1, 2].map(|axis| a[axis] & b[axis] & c[axis] != 0)
    }

    /// Along each axis, whether a pin or a contact would bear a further load on `node`.
    pub fn bears(&self, node: u32) -> [bool; 3] {
        self.pins_all([node; 3]).map(|is_pinned| is_pinned || self.is_pushed[node as usize])
    }

    /// Along each axis, whether any of them acts on `node`.
    pub fn acts_on(&self, node: u32) -> [bool; 3] {
        self.pins_all([node; 3]).map(|is_pinned| is_pinned || self.is_touched[node as usize])
    }

    /// Along each axis, whether the edge or the face of these `nodes` is held. The pressure around a node that is
    /// touched is unknown, so the surface there is held as if pinned.
    pub fn holds(&self, nodes: [u32; 3]) -> [bool; 3] {
        let is_touched = nodes.iter().any(|&node| self.is_touched[node as usize])
            && nodes.iter().all(|&node| self.is_outer[node as usize]);
        self.pins_all(nodes).map(|is_pinned| is_pinned || is_touched)
    }
}
