//! Contact as a part of the model: its two terms, the motions of its obstacles, and its room in a matrix.

use super::{Jacobian, Kinematics, Model, Motion, Side, Structure, Term};
use crate::contact::{Contact, Key, Method, Placement, Touch};
use crate::linear::Analysis;
use crate::sparse::{BlockMatrix, Graph};
use std::sync::Arc;

struct Normal(Arc<Contact>);

struct Friction(Arc<Contact>);

impl Term for Normal {
    fn name(&self) -> &str {
        if self.0.is_barrier() { "contact.barrier" } else { "contact.penalty" }
    }

    fn is_contact(&self) -> bool {
        true
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        self.0.add_normal_forces(at.touch, at.displacement, forces)
    }

    fn add_jacobian(
        &self,
        at: Kinematics,
        jacobian: Jacobian,
        structure: Structure,
        matrix: &mut BlockMatrix,
    ) {
        self.0.add_normal_matrix(at.touch, at.displacement, jacobian.stiffness, structure, matrix);
    }

    fn add_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        self.0.add_normal_product(at.touch, at.displacement, jacobian.stiffness, direction, out);
    }
}

impl Term for Friction {
    fn name(&self) -> &str {
        "contact.friction"
    }

    fn is_dissipative(&self) -> bool {
        true
    }

    fn is_contact(&self) -> bool {
        true
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        self.0.add_friction_forces(at.touch, at.motion(), forces)
    }

    fn work_against(&self, from: Kinematics, to: Kinematics) -> f64 {
        self.0.friction_work(from.touch, from.motion(), to.motion())
    }

    fn add_jacobian(
        &self,
        at: Kinematics,
        jacobian: Jacobian,
        structure: Structure,
        matrix: &mut BlockMatrix,
    ) {
        let scales = [jacobian.stiffness, jacobian.damping];
        self.0.add_friction_matrix(at.touch, at.motion(), scales, structure == Structure::Exact, matrix);
    }

    fn add_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        self.0.add_friction_product(
            at.touch,
            at.motion(),
            [jacobian.stiffness, jacobian.damping],
            direction,
            out,
        );
    }
}

impl Model {
    /// With a motion for each obstacle.
    pub fn with_contact(mut self, contact: Contact, obstacle_motions: Vec<Motion>) -> Self {
        let contact = Arc::new(contact);
        if contact.law.method != Method::Projection {
            self.terms.push(Arc::new(Normal(contact.clone())));
            self.terms
                .extend(contact.has_friction().then(|| Arc::new(Friction(contact.clone())) as Arc<dyn Term>));
        }
        Self { contact: Some(contact), obstacle_motions, ..self }
    }

    /// Its contact, unless that acts only after each step.
    pub fn forceful_contact(&self) -> Option<&Arc<Contact>> {
        self.contact.as_ref().filter(|contact| contact.law.method != Method::Projection)
    }

    pub fn is_projected(&self) -> bool {
        self.contact.is_some() && self.forceful_contact().is_none()
    }

    pub fn obstacle_names(&self) -> impl Iterator<Item = &str> {
        self.contact.iter().flat_map(|contact| &contact.obstacles).map(|obstacle| obstacle.name.as_str())
    }

    pub fn placements(&self, time: f64, side: Side) -> Vec<Placement> {
        self.obstacle_motions.iter().map(|motion| motion.pose(time, side).placement()).collect()
    }

    /// At time 0, with no pairs.
    pub fn untouched(&self) -> Touch {
        let mut touch = Touch::default();
        touch.placements = self.placements(0.0, Side::After);
        touch
    }

    /// Its graph, with the nodes of each of these pairs coupled too.
    pub fn graph_with(&self, keys: &[Key]) -> Arc<Graph> {
        match self.forceful_contact() {
            Some(contact) if !keys.is_empty() => Arc::new(self.graph().with_stencils(|couple| {
                keys.iter().for_each(|&key| couple(&contact.nodes(key).collect::<Vec<_>>()))
            })),
            _ => self.graph().clone(),
        }
    }

    /// A zero matrix that has room for these pairs too, and its symbolic factorisation.
    pub fn matrix_with(&self, keys: &[Key]) -> (BlockMatrix, Arc<Analysis>) {
        let graph = self.graph_with(keys);
        let is_own = Arc::ptr_eq(&graph, self.graph());
        let analysis =
            if is_own { self.analysis().clone() } else { Arc::new(Analysis::new(&graph, &self.free)) };
        (BlockMatrix::new(graph), analysis)
    }
}
