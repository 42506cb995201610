//! A pinned solid under linear elasticity, and where each of its nodes lies from the pins.

use super::Reach;
use super::axis_angle::AxisAngle;
use crate::fem::Solid;
use crate::linalg::{BlockMatrix, Cholesky, Indefinite, LinearSolver};
use crate::math::{Vec3, at_node, dense};
use crate::model::{Jacobian, Model, Structure, Term};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

/// An equilibrium is found by turning the loads back and solving again, to this relative change.
const SETTLED: f64 = 1e-7;

/// A full update would overshoot where the load pulls the body straight.
const RELAXATION: f64 = 0.5;
const MOST_ROUNDS: usize = 300;

pub struct LinearBody {
    pub model: Arc<Model>,
    /// K at rest.
    stiffness: BlockMatrix,
    /// The vector c_ij for each edge of the graph. The rotation vector at node i is ½ curl u = Σ_j c_ij × u_j.
    curls: Vec<Vec3>,
    /// For each node: the length of the path along edges to the nearest pin, and the direction from that pin.
    pub distances: Vec<f64>,
    pub(super) outward: Vec<Vec3>,
    pub farthest: f64,
    pub(super) poisson: Vec<f64>,
    /// Young's modulus times volume.
    rigidity: f64,
}

/// A linear displacement, and what follows from it.
#[derive(Clone, Default)]
pub struct Response {
    pub displacement: Vec<f64>,
    /// Each node's rotation vector.
    pub spins: Vec<f64>,
    /// K u.
    pub resistance: Vec<f64>,
}

impl LinearBody {
    pub fn new(model: &Arc<Model>) -> Self {
        let (graph, count) = (model.graph(), model.nodes.rest.len());
        let (mut curls, mut volumes, mut poisson) =
            (vec![Vec3::zeros(); graph.start(count)], vec![0.0; count], vec![0.0; count]);
        let mut rigidity = 0.0;
        for solid in elastic_solids(model) {
            let moduli = solid.moduli();
            for tet in solid.elements().linear_geometry() {
                let last_three = tet.shape_gradients.transpose();
                let gradients = [
                    -last_three.column_sum(),
                    last_three.column(0).into(),
                    last_three.column(1).into(),
                    last_three.column(2).into(),
                ];
                rigidity += 2.0 * moduli.mu * (1.0 + moduli.poisson()) * tet.volume;
                for node in tet.corners.map(|node| node as usize) {
                    volumes[node] += tet.volume;
                    poisson[node] = moduli.poisson();
                    for (other, gradient) in tet.corners.iter().zip(gradients) {
                        let entry =
                            graph.start(node) + graph.neighbours(node).partition_point(|own| own < other);
                        curls[entry] += 0.5 * tet.volume * gradient;
                    }
                }
            }
        }
        for (node, &volume) in volumes.iter().enumerate() {
            for curl in &mut curls[graph.start(node)..graph.start(node + 1)] {
                *curl /= volume;
            }
        }
        let (distances, outward) = paths_from_pins(model);
        Self {
            model: model.clone(),
            stiffness: matrix_at_rest(model, Jacobian::STIFFNESS),
            curls,
            farthest: dense::max_abs(&distances),
            distances,
            outward,
            poisson,
            rigidity,
        }
    }

    /// K at rest.
    pub fn stiffness(&self) -> &BlockMatrix {
        &self.stiffness
    }

    /// Assembles a combination of K and D at rest.
    pub(super) fn matrix(&self, jacobian: Jacobian) -> BlockMatrix {
        matrix_at_rest(&self.model, jacobian)
    }

    /// Brings the rest of `response` up to date with its displacement.
    pub fn complete(&self, Response { displacement, spins, resistance }: &mut Response) {
        let graph = self.model.graph();
        spins.resize(displacement.len(), 0.0);
        resistance.resize(displacement.len(), 0.0);
        for (node, spin) in spins.as_chunks_mut::<3>().0.iter_mut().enumerate() {
            let parts = graph.neighbours(node).iter().zip(&self.curls[graph.start(node)..]);
            *spin = parts
                .map(|(&other, curl)| curl.cross(&at_node(displacement, other as usize)))
                .sum::<Vec3>()
                .into();
        }
        self.stiffness.multiply_transposed(displacement, resistance);
    }

    pub fn reach(&self, response: &Response) -> Reach {
        Reach {
            rotation: dense::max_nodal_norm(&response.spins).to_degrees(),
            strain: (2.0 * response.energy() / self.rigidity).max(0.0).sqrt(),
        }
    }

    pub fn static_factor(&self) -> Result<Cholesky<f64>, Indefinite> {
        let mut factor = Cholesky::new(self.model.symbolic_factor().clone());
        factor.factorize(&self.stiffness).map(|()| factor)
    }

    /// Iterates `response` to K u = s Rᵀ f for the `loads` f, and returns s, which `scale` chooses from the response to Rᵀ f.
    pub fn settle(
        &self,
        factor: &mut Cholesky<f64>,
        loads: &[f64],
        scale: impl Fn(&Response) -> f64,
        response: &mut Response,
    ) -> Option<f64> {
        let mut trial = Response::default();
        for _ in 0..MOST_ROUNDS {
            loads.clone_into(&mut trial.displacement);
            response.turn(-1.0, &mut trial.displacement);
            factor.solve(&self.stiffness, &mut trial.displacement, 0.0).ok()?;
            self.complete(&mut trial);
            let scale = scale(&trial);
            let change = dense::sum_of([&trial.displacement, &response.displacement], |[new, old]| {
                (scale * new - old).powi(2)
            })
            .sqrt();
            for part in [&mut response.displacement, &mut response.spins, &mut response.resistance] {
                dense::scale(part, 1.0 - RELAXATION);
            }
            response.add_scaled(RELAXATION * scale, &trial);
            if change <= SETTLED * dense::norm(&response.displacement) {
                return Some(scale);
            }
        }
        None
    }
}

impl Response {
    pub fn at_rest(dofs: usize) -> Self {
        Self { displacement: vec![0.0; dofs], spins: vec![0.0; dofs], resistance: vec![0.0; dofs] }
    }

    pub fn energy(&self) -> f64 {
        0.5 * dense::dot(&self.displacement, &self.resistance)
    }

    pub fn add_scaled(&mut self, scale: f64, other: &Self) {
        dense::add_scaled(&mut self.displacement, scale, &other.displacement);
        dense::add_scaled(&mut self.spins, scale, &other.spins);
        dense::add_scaled(&mut self.resistance, scale, &other.resistance);
    }

    /// Turns each node's vector with that node, or with a `sense` of −1 back again.
    pub fn turn(&self, sense: f64, vectors: &mut [f64]) {
        for (vector, &spin) in vectors.as_chunks_mut::<3>().0.iter_mut().zip(self.spins.as_chunks::<3>().0) {
            *vector = AxisAngle::new(Vec3::from(spin) * sense).apply((*vector).into()).into();
        }
    }
}

/// The solids of `model`, without their viscous terms.
pub(super) fn elastic_solids(model: &Model) -> impl Iterator<Item = &Solid> {
    model
        .terms
        .iter()
        .filter_map(|term| term.downcast::<Solid>())
        .filter(|solid| !solid.info().is_dissipative())
}

/// The nodes that are pinned on every axis.
pub(super) fn clamped_nodes(model: &Model) -> impl Iterator<Item = usize> {
    let nodes = model.free.as_chunks::<3>().0.iter().enumerate();
    nodes.filter(|(_, free)| **free == [0.0; 3]).map(|(node, _)| node)
}

fn matrix_at_rest(model: &Model, jacobian: Jacobian) -> BlockMatrix {
    let rest = model.unloaded();
    let mut matrix = model.new_matrix(rest.kinematics());
    for term in &model.terms {
        term.add_matrix(rest.kinematics(), jacobian, Structure::Symmetric, &mut matrix);
    }
    matrix
}

/// Dijkstra's search from the clamped nodes.
fn paths_from_pins(model: &Model) -> (Vec<f64>, Vec<Vec3>) {
    let rest = &model.nodes.rest;
    let (mut distances, mut outward) = (vec![f64::INFINITY; rest.len()], vec![Vec3::zeros(); rest.len()]);
    // Positive numbers are in the order of their bits.
    let mut queue: BinaryHeap<_> = clamped_nodes(model).map(|node| Reverse((0, node, node))).collect();
    while let Some(Reverse((bits, node, root))) = queue.pop() {
        if distances[node].is_infinite() {
            distances[node] = f64::from_bits(bits);
            outward[node] = (rest[node] - rest[root]).try_normalize(0.0).unwrap_or_default();
            let unseen = model
                .graph()
                .neighbours(node)
                .iter()
                .map(|&other| other as usize)
                .filter(|&other| distances[other].is_infinite());
            queue.extend(unseen.map(|other| {
                Reverse(((distances[node] + (rest[other] - rest[node]).norm()).to_bits(), other, root))
            }));
        }
    }
    (distances, outward)
}
