//! The mass matrix M, as an operator.
//!
//! Mass has three roles, and each has its own methods, since they differ once M is not diagonal:
//!
//! | role | methods |
//! |---|---|
//! | inertia | [`Mass::apply`], [`Mass::norm_squared`], [`Mass::add_to`], [`Mass::solve`] |
//! | a positive diagonal metric, for norms of errors and residuals | [`Mass::lumped`] |
//! | the weights of gravity, of momentum and of the centre of mass | [`Mass::row_sums`] |

use super::BlockKind;
use crate::linalg::{BlockMatrix, Graph, Pcg, PcgSystem, ScalarMatrix, SearchDirection};
use crate::math::{Mat3, Vec3, at_node, dense};
use std::sync::Arc;

/// The condition number of a consistent M against its lumping is a small constant, whatever the mesh. So PCG reaches
/// round-off in far fewer iterations than this.
const MOST_ITERATIONS: usize = 500;

/// A director is no matter. It has this fraction of a mean point's mass, which only keeps M definite.
const DIRECTOR_MASS: f64 = 1e-14;

/// A scalar matrix over the nodes, times the 3 × 3 identity. Every vector here has an entry for each DOF.
#[derive(Clone, Default)]
pub struct Mass {
    lumped: Vec<f64>,
    total: f64,
    /// Without one, M is `lumped`.
    consistent: Option<Arc<ConsistentMass>>,
    /// Without one, every node is a point.
    weightless: Option<Arc<Weightless>>,
}

/// The nodes that are no points, and the row sums with theirs set to zero.
struct Weightless {
    nodes: Vec<usize>,
    row_sums: Vec<f64>,
}

struct ConsistentMass {
    matrix: ScalarMatrix,
    row_sums: Vec<f64>,
}

fn for_each_axis(nodal: impl Iterator<Item = f64>) -> Vec<f64> {
    nodal.flat_map(|value| [value; 3]).collect()
}

impl Mass {
    /// From the mass of each node, in kg.
    pub fn diagonal(nodal: &[f64]) -> Self {
        Self { lumped: for_each_axis(nodal.iter().copied()), total: nodal.iter().sum(), ..Self::default() }
    }

    /// The same for nodes of these `kinds`. Those that are no points have inertia, but no weight.
    pub fn of_blocks(nodal: &[f64], kinds: &[BlockKind]) -> Self {
        let (points, others): (Vec<usize>, _) = (0..nodal.len()).partition(|&node| kinds[node].is_point());
        let mean = points.iter().map(|&node| nodal[node]).sum::<f64>() / points.len() as f64;
        let own = |(&mass, kind): (&f64, &BlockKind)| match kind {
            BlockKind::Director(_) => DIRECTOR_MASS * mean,
            _ => mass,
        };
        Self::diagonal(&nodal.iter().zip(kinds).map(own).collect::<Vec<_>>()).without_weight(others)
    }

    fn without_weight(self, nodes: Vec<usize>) -> Self {
        if nodes.is_empty() {
            return self;
        }
        let mut row_sums = self.row_sums().to_vec();
        nodes.iter().for_each(|&node| row_sums[3 * node..][..3].fill(0.0));
        let total = row_sums.iter().step_by(3).sum();
        Self { total, weightless: Some(Arc::new(Weightless { nodes, row_sums })), ..self }
    }

    fn weightless_nodes(&self) -> Vec<usize> {
        self.weightless.as_ref().map(|weightless| weightless.nodes.clone()).unwrap_or_default()
    }

    /// The consistent `matrix` whose lumping this is.
    pub fn with_consistent(self, matrix: ScalarMatrix) -> Self {
        let sums = (0..matrix.nodes()).map(|node| matrix.row(node).map(|(_, entry)| entry).sum());
        let row_sums = for_each_axis(sums);
        Self { consistent: Some(Arc::new(ConsistentMass { matrix, row_sums })), ..self }
    }

    /// The block diagonal matrix of `parts`, whose nodes follow one another.
    pub fn joined(parts: &[&Self]) -> Self {
        let whole = Self::diagonal(&parts.iter().flat_map(|part| part.nodal()).collect::<Vec<_>>());
        let (mut weightless, mut first) = (Vec::new(), 0);
        for part in parts {
            weightless.extend(part.weightless_nodes().iter().map(|node| first + node));
            first += part.nodes();
        }
        if parts.iter().all(|part| part.is_diagonal()) {
            return whole.without_weight(weightless);
        }
        let (mut entries, mut first) = (Vec::new(), 0);
        for part in parts {
            entries.extend(part.entries().map(|(ends, value)| (ends.map(|node| first + node), value)));
            first += part.nodes() as u32;
        }
        let graph =
            Graph::from_stencils(whole.nodes(), |couple| entries.iter().for_each(|(ends, _)| couple(ends)));
        let mut matrix = ScalarMatrix::new(Arc::new(graph));
        for ([row, column], value) in entries {
            matrix.add(row, column, value);
        }
        whole.with_consistent(matrix).without_weight(weightless)
    }

    /// The diagonal matrix of [`Self::lumped`].
    pub fn lumping(&self) -> Self {
        Self { consistent: None, weightless: None, ..self.clone() }.without_weight(self.weightless_nodes())
    }

    /// `factor` M.
    pub fn scaled(&self, factor: f64) -> Self {
        let lumped = Self::diagonal(&self.nodal().map(|mass| factor * mass).collect::<Vec<_>>());
        let scaled = match &self.consistent {
            Some(consistent) => lumped.with_consistent(consistent.matrix.scaled(factor)),
            None => lumped,
        };
        scaled.without_weight(self.weightless_nodes())
    }

    pub fn is_diagonal(&self) -> bool {
        self.consistent.is_none()
    }

    pub fn nodes(&self) -> usize {
        self.lumped.len() / 3
    }

    /// In kg, of the points.
    pub fn total(&self) -> f64 {
        self.total
    }

    /// A positive diagonal with the same total over the points. It is M itself where that is diagonal.
    pub fn lumped(&self) -> &[f64] {
        &self.lumped
    }

    /// The lumped mass of each node.
    pub fn nodal(&self) -> impl Iterator<Item = f64> + Clone {
        self.lumped.iter().step_by(3).copied()
    }

    /// M 1 at the points, and zero elsewhere. With a consistent M of higher order, some are negative.
    pub fn row_sums(&self) -> &[f64] {
        if let Some(weightless) = &self.weightless {
            return &weightless.row_sums;
        }
        self.consistent.as_ref().map_or(&self.lumped, |consistent| &consistent.row_sums)
    }

    /// The force on each node that gives all of them this `acceleration`.
    pub fn weights(&self, acceleration: Vec3) -> Vec<Vec3> {
        self.row_sums().iter().step_by(3).map(|&mass| acceleration * mass).collect()
    }

    /// The node and the value of each entry in the row of `node`.
    pub fn row(&self, node: usize) -> impl Iterator<Item = (usize, f64)> {
        let diagonal = self.is_diagonal().then(|| (node, self.lumped[3 * node]));
        self.consistent.iter().flat_map(move |consistent| consistent.matrix.row(node)).chain(diagonal)
    }

    /// The two nodes and the value of every entry.
    pub fn entries(&self) -> impl Iterator<Item = ([u32; 2], f64)> {
        let row =
            move |row: usize| self.row(row).map(move |(column, value)| ([row as u32, column as u32], value));
        (0..self.nodes()).flat_map(row)
    }

    /// out = `scale` M x.
    pub fn apply(&self, scale: f64, x: &[f64], out: &mut [f64]) {
        if self.is_diagonal() {
            return dense::assign(out, [&self.lumped, x], |[mass, x]| scale * mass * x);
        }
        dense::clear(out);
        self.add_product(scale, x, out);
    }

    /// out += `scale` M x.
    pub fn add_product(&self, scale: f64, x: &[f64], out: &mut [f64]) {
        let Some(consistent) = &self.consistent else {
            return dense::update(out, [&self.lumped, x], |sum, [mass, x]| sum + scale * mass * x);
        };
        for (node, sum) in out.as_chunks_mut::<3>().0.iter_mut().enumerate() {
            let product: Vec3 =
                consistent.matrix.row(node).map(|(other, mass)| at_node(x, other) * mass).sum();
            *sum = (Vec3::from(*sum) + product * scale).into();
        }
    }

    /// xᵀ M x.
    pub fn norm_squared(&self, x: &[f64]) -> f64 {
        if self.is_diagonal() {
            return dense::sum_of([&self.lumped, x], |[mass, x]| mass * x * x);
        }
        let mut product = vec![0.0; x.len()];
        self.add_product(1.0, x, &mut product);
        dense::dot(&product, x)
    }

    /// matrix += `scale` M, where M's first node is node `first` of the matrix.
    pub fn add_to(&self, scale: f64, first: u32, matrix: &mut BlockMatrix) {
        let mut columns = matrix.columns_mut();
        for ([row, column], mass) in self.entries() {
            columns.add(first + row, first + column, &Mat3::IDENTITY.scaled(scale * mass));
        }
    }

    /// Turns the forces `x` into M⁻¹x on the free DOFs, and zero on the others. `inverse_lumped` is one over the
    /// lumped mass of each free DOF, and zero for the others.
    pub fn solve(&self, inverse_lumped: &[f64], x: &mut [f64]) {
        if self.is_diagonal() {
            return dense::update(x, [inverse_lumped], |force, [inverse]| force * inverse);
        }
        let mut system = FreeMass { mass: self, inverse_lumped };
        if Pcg::default().solve(&mut system, x, MOST_ITERATIONS).is_err() {
            // M is definite, so only forces that are not finite lead here.
            x.fill(f64::NAN);
        }
    }
}

/// M on the free DOFs, preconditioned by its lumping.
struct FreeMass<'a> {
    mass: &'a Mass,
    inverse_lumped: &'a [f64],
}

impl PcgSystem for FreeMass<'_> {
    fn precondition(&mut self, residual: &[f64], out: &mut [f64]) {
        dense::assign(out, [residual, self.inverse_lumped], |[force, inverse]| force * inverse);
    }

    fn multiply(&mut self, direction: SearchDirection, out: &mut [f64]) {
        self.mass.apply(1.0, direction.p, out);
    }

    fn is_solved(&self, _: &[f64], size: f64, first: f64) -> bool {
        size <= f64::EPSILON.powi(2) * first
    }
}
