//! A pinned solid under linear elasticity, and where each of its nodes lies from the pins.

use super::Reach;
use super::turn::Turn;
use crate::linear::{Cholesky, Indefinite, LinearSolver};
use crate::material::Moduli;
use crate::math::{Vec3, at_node, dense};
use crate::mesh::edge_matrix;
use crate::model::{Jacobian, Model, Structure};
use crate::sparse::BlockMatrix;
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
    /// For each coupling of the graph: what the neighbour's displacement is crossed with, for half the mean curl at the node.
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
        let (graph, rest, count) = (model.graph(), &model.nodes.rest, model.nodes.rest.len());
        let (mut curls, mut volumes, mut poisson) =
            (vec![Vec3::zeros(); graph.start(count)], vec![0.0; count], vec![0.0; count]);
        let mut rigidity = 0.0;
        for tets in model.constraints().tets.iter().filter(|tets| !tets.is_viscous) {
            let moduli @ Moduli { mu, .. } = Moduli { lambda: tets.moduli[0], mu: tets.moduli[1] };
            for &corners in &tets.corners {
                let edges = edge_matrix(rest, corners);
                let (inverse, volume) =
                    (edges.try_inverse().unwrap_or_default().transpose(), edges.determinant() / 6.0);
                let slopes = [
                    -inverse.column_sum(),
                    inverse.column(0).into(),
                    inverse.column(1).into(),
                    inverse.column(2).into(),
                ];
                rigidity += 2.0 * mu * (1.0 + moduli.poisson()) * volume;
                for node in corners.map(|node| node as usize) {
                    (volumes[node], poisson[node]) = (volumes[node] + volume, moduli.poisson());
                    for (other, slope) in corners.iter().zip(slopes) {
                        curls[graph.start(node)
                            + graph.neighbours(node).partition_point(|own| own < other)] +=
                            0.5 * volume * slope;
                    }
                }
            }
        }
        (0..count).for_each(|node| {
            curls[graph.start(node)..graph.start(node + 1)].iter_mut().for_each(|curl| *curl /= volumes[node])
        });
        let ((distances, outward), stiffness) =
            (paths_from_pins(model), matrix_at_rest(model, Jacobian::STIFFNESS));
        Self {
            model: model.clone(),
            stiffness,
            curls,
            farthest: dense::max_abs(&distances),
            distances,
            outward,
            poisson,
            rigidity,
        }
    }

    /// K, D or a sum of them.
    pub fn matrix(&self, jacobian: Jacobian) -> BlockMatrix {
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
        let squares = response.spins.as_chunks::<3>().0.iter().map(|&spin| Vec3::from(spin).norm_squared());
        Reach {
            rotation: squares.fold(0.0, f64::max).sqrt().to_degrees(),
            strain: (2.0 * response.energy() / self.rigidity).max(0.0).sqrt(),
        }
    }

    pub fn static_factor(&self) -> Result<Cholesky<f64>, Indefinite> {
        let mut factor = Cholesky::new(self.model.analysis().clone());
        factor.factorize(&self.stiffness).map(|()| factor)
    }

    /// Takes `response` to where K u = s Rᵀ f for the `loads` f, and returns s. That is what `scale` makes of the response to f alone.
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
    pub fn at_rest(unknowns: usize) -> Self {
        Self {
            displacement: vec![0.0; unknowns],
            spins: vec![0.0; unknowns],
            resistance: vec![0.0; unknowns],
        }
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
            *vector = Turn::new(Vec3::from(spin) * sense).apply((*vector).into()).into();
        }
    }
}

fn matrix_at_rest(model: &Model, jacobian: Jacobian) -> BlockMatrix {
    let (mut matrix, rest) = (model.new_matrix(), model.unloaded());
    model
        .terms
        .iter()
        .for_each(|term| term.add_jacobian(rest.kinematics(), jacobian, Structure::Symmetric, &mut matrix));
    matrix
}

/// Dijkstra's search from the clamped nodes.
fn paths_from_pins(model: &Model) -> (Vec<f64>, Vec<Vec3>) {
    let rest = &model.nodes.rest;
    let (mut distances, mut outward) = (vec![f64::INFINITY; rest.len()], vec![Vec3::zeros(); rest.len()]);
    // Positive numbers are in the order of their bits.
    let mut queue: BinaryHeap<_> = model.clamped().map(|node| Reverse((0, node, node))).collect();
    while let Some(Reverse((bits, node, root))) = queue.pop() {
        if distances[node].is_infinite() {
            (distances[node], outward[node]) =
                (f64::from_bits(bits), (rest[node] - rest[root]).try_normalize(0.0).unwrap_or_default());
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
