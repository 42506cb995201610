//! The lowest natural vibrations: K φ = ω² M φ on the free DOFs.
//!
//! They are sought as y = L^½ φ, where L is the lumped mass. For a diagonal M that makes it a standard eigenproblem.

use crate::linalg::{
    BlockMatrix, Cholesky, LinearSolver, Operator, combine, lowest_eigenpairs, sorted_eigenpairs,
};
use crate::math::{Random, dense};
use crate::model::{Jacobian, Model, State, Structure};
use nalgebra::DMatrix;
use std::borrow::Cow;

/// As fractions of ω_max²: the least shift σ that lets a free body's K + σ M be factorised; and the accuracy that is
/// asked of any ω².
const SHIFT: f64 = 1e-12;
const NOISE: f64 = 1e-19;

/// Modes far below the shift all look alike to the factor, and would seem to have converged. They are sought
/// again with this one.
const SMALL_SHIFT: f64 = 1e-16;

/// The factor magnifies round-off along rigid motions by one over the shift. Where that stalls the search, this is tried.
const LARGE_SHIFT: f64 = 1e-8;

pub struct NaturalMode {
    /// In rad/s. It is 0 for a rigid motion or a mechanism, and negative for a mode that grows at that rate.
    pub omega: f64,
    /// (φᵀ M r)² / rᵀ M r, for the translation r of the free DOFs along each axis. Over all the modes it sums to 1.
    pub effective_mass: [f64; 3],
    /// φ, with φᵀ M φ = 1.
    pub shape: Vec<f64>,
}

/// In rad/s.
#[derive(Clone, Copy)]
pub struct FrequencyScales {
    /// The highest frequency, which sets the shift and the accuracy.
    pub omega_max: f64,
    /// Frequencies below this count as zero.
    pub resolution: f64,
}

/// A = L^-½ (K + σ M) L^-½, with the metric B = L^-½ M L^-½.
struct ShiftedPencil<'a> {
    model: &'a Model,
    matrix: BlockMatrix,
    factor: Cholesky<f64>,
    /// L^½ and L^-½ on the free DOFs, and zero on the others.
    roots: Vec<f64>,
    inverse_roots: Vec<f64>,
}

/// Entry by entry.
fn times(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}

impl Operator for ShiftedPencil<'_> {
    fn multiply(&mut self, x: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; x.len()];
        self.matrix.multiply_transposed(&times(x, &self.inverse_roots), &mut product);
        times(&product, &self.inverse_roots)
    }

    fn precondition(&mut self, x: &[f64]) -> Vec<f64> {
        let mut solution = times(x, &self.roots);
        self.factor.solve(&self.matrix, &mut solution, 0.0).expect("a solve with a factor cannot fail");
        times(&solution, &self.roots)
    }

    fn metric<'a>(&self, x: &'a [f64]) -> Cow<'a, [f64]> {
        if self.model.mass.is_diagonal() {
            return Cow::Borrowed(x);
        }
        let mut product = vec![0.0; x.len()];
        self.model.mass.apply(1.0, &times(x, &self.inverse_roots), &mut product);
        Cow::Owned(times(&product, &self.inverse_roots))
    }
}

impl<'a> ShiftedPencil<'a> {
    /// With the first σ, from `least_shift` up by factors of 10, at which it is definite. An unstable `state` needs one
    /// past its negative eigenvalues.
    fn new(model: &'a Model, state: &State, least_shift: f64) -> Option<Self> {
        let mut matrix = model.new_matrix(state.kinematics());
        let mut factor = Cholesky::new(model.symbolic_factor_of(matrix.graph()));
        (0..20).map(|power| least_shift * 10f64.powi(power)).find(|&shift| {
            model.assemble(state.kinematics(), Jacobian::STIFFNESS, Structure::Symmetric, &mut matrix);
            model.mass.add_to(shift, 0, &mut matrix);
            factor.factorize(&matrix).is_ok()
        })?;
        let roots =
            model.mass.lumped().iter().zip(&model.free).map(|(mass, free)| mass.sqrt() * free).collect();
        let inverse_roots = model.inverse_mass.iter().map(|inverse| inverse.sqrt()).collect();
        Some(Self { model, matrix, factor, roots, inverse_roots })
    }

    /// Rayleigh-Ritz within the span of the B-orthonormal `vectors`, with matrix-free products. Each entry of the
    /// assembled matrix has a round-off that can exceed the lowest ω². Element by element, a rigid motion cancels
    /// before it meets the stiffness.
    fn refine(&self, state: &State, vectors: &[Vec<f64>]) -> Option<Vec<(f64, Vec<f64>)>> {
        let dofs = self.model.dofs();
        let mut product = vec![0.0; dofs];
        let mut projected = DMatrix::zeros(vectors.len(), vectors.len());
        for (column, vector) in vectors.iter().enumerate() {
            let shape = times(vector, &self.inverse_roots);
            self.model.multiply(state.kinematics(), Jacobian::STIFFNESS, &shape, &mut product);
            let scaled = times(&product, &self.inverse_roots);
            for (row, other) in vectors.iter().enumerate() {
                projected[(row, column)] = dense::dot(other, &scaled);
            }
        }
        let pairs = sorted_eigenpairs((&projected + projected.transpose()) * 0.5)?;
        Some(pairs.into_iter().map(|(value, weights)| (value, combine(vectors, &weights, dofs))).collect())
    }
}

/// The `count` lowest modes about `state`, or `None` if they do not converge.
pub fn lowest_modes(
    model: &Model,
    state: &State,
    count: usize,
    scales: FrequencyScales,
) -> Option<Vec<NaturalMode>> {
    let still = State { velocity: vec![0.0; model.dofs()], ..state.clone() };
    let with_shift = |shift: f64| shifted_modes(model, &still, count, scales, shift);
    let modes = with_shift(SHIFT).or_else(|| with_shift(LARGE_SHIFT))?;
    let is_low =
        |mode: &NaturalMode| mode.omega != 0.0 && mode.omega.powi(2) < SHIFT * scales.omega_max.powi(2);
    if modes.iter().any(is_low) { with_shift(SMALL_SHIFT) } else { Some(modes) }
}

fn shifted_modes(
    model: &Model,
    state: &State,
    count: usize,
    FrequencyScales { omega_max, resolution }: FrequencyScales,
    least_shift: f64,
) -> Option<Vec<NaturalMode>> {
    let scale = if omega_max > 0.0 { omega_max * omega_max } else { 1.0 };
    let mut pencil = ShiftedPencil::new(model, state, least_shift * scale)?;
    let mut random = Random::new(0);
    let noise = (NOISE * scale).max(f64::EPSILON * stiffest_contact(model, state));
    let pairs =
        lowest_eigenpairs(&mut pencil, count, noise, || times(&random.vector(model.dofs()), &model.free))?;
    let vectors: Vec<Vec<f64>> = pairs.into_iter().map(|(_, vector)| vector).collect();
    let pairs = pencil.refine(state, &vectors)?;
    // For each axis: L^-½ M r, and rᵀ M r.
    let translations = [0, 1, 2].map(|axis| {
        let is_along = |dof: usize| dof % 3 == axis && model.nodes.is_point(dof / 3);
        let along: Vec<f64> =
            (0..).zip(&pencil.roots).map(|(dof, root)| root * f64::from(is_along(dof))).collect();
        let momentum = pencil.metric(&along).into_owned();
        let mass = dense::dot(&along, &momentum);
        (momentum, mass)
    });
    // All the eigenvalues have the round-off of the largest.
    let resolution = resolution.max((16.0 * f64::EPSILON * pairs.last()?.0).sqrt());
    let mode = |(square, vector): (f64, Vec<f64>)| NaturalMode {
        omega: if square.abs().sqrt() <= resolution { 0.0 } else { square.abs().sqrt().copysign(square) },
        effective_mass: translations
            .each_ref()
            .map(|(momentum, mass)| (dense::dot(momentum, &vector).powi(2) / mass).max(0.0)),
        shape: times(&vector, &pencil.inverse_roots),
    };
    Some(pairs.into_iter().map(mode).collect())
}

/// In 1/s²: the largest stiffness over mass that contact gives a node. A narrow barrier is far stiffer than any element.
fn stiffest_contact(model: &Model, state: &State) -> f64 {
    let couplings =
        model.constraint_with_forces().map(|own| own.couplings(state.kinematics(), Jacobian::STIFFNESS));
    let rates = couplings.iter().flatten().flat_map(|coupling| {
        coupling.stencil.nodes().map(|node| coupling.block.norm() / model.mass.lumped()[3 * node as usize])
    });
    rates.fold(0.0, f64::max)
}

/// Whether the stiffness at `state` is symmetric on the free DOFs. A pressure's is not, on a surface with a free edge,
/// nor is that of a moment on a section that is free to turn.
pub fn has_symmetric_stiffness(model: &Model, state: &State) -> bool {
    let mut random = Random::new(0);
    let directions = [(); 2].map(|()| times(&random.vector(model.dofs()), &model.free));
    let [first, second] = directions.each_ref().map(|direction| {
        let mut product = vec![0.0; direction.len()];
        for load in model.loads.terms() {
            load.add_product(state.kinematics(), Jacobian::STIFFNESS, direction, &mut product);
        }
        product
    });
    (dense::dot(&directions[0], &second) - dense::dot(&directions[1], &first)).abs()
        <= 1e-9 * dense::norm(&first)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fem::material::Moduli;
    use crate::fem::{BuiltinMaterial, ElementKind, Elements, Lumping, MeshPart, SolidDefinition};
    use crate::math::Vec3;
    use crate::mesh::RawMesh;
    use crate::model::{FastestMode, Loads, Nodes, Pin, Ramp};
    use std::f64::consts::PI;

    const DENSITY: f64 = 1000.0;

    fn modes_of(
        points: &[Vec3],
        tets: &[[u32; 4]],
        moduli: Moduli,
        lumping: Lumping,
        pinned: Vec<usize>,
        count: usize,
    ) -> Vec<NaturalMode> {
        let mut nodes = Nodes::default();
        let parts = [MeshPart { connectivity: tets.as_flattened(), density: DENSITY, shear_modulus: 0.0 }];
        let (mut elements, mass) =
            Elements::in_parts(ElementKind::Linear, lumping, points, &parts, &mut nodes, pulp::Arch::new());
        let solid = SolidDefinition::elastic(String::new(), elements.remove(0))
            .of_builtin(BuiltinMaterial::NeoHookean, moduli)
            .unwrap();
        let loads = Loads::gravity(&mass.weights(Vec3::zeros()), Ramp::Constant);
        let model = Model::new(nodes, mass, vec![solid], loads, vec![Pin::fixed(pinned)]);
        let omega_max = FastestMode::of(&model, &model.mass).omega;
        lowest_modes(
            &model,
            &model.unloaded(),
            count,
            FrequencyScales { omega_max, resolution: 1e-6 * omega_max },
        )
        .unwrap()
    }

    /// Its modes are the uniform strains G. With these corners, uᵀKu is V (2 μ |G|² + λ tr²G), and uᵀMu is ρ V |G|² if M
    /// is lumped, and a fifth of that if it is consistent.
    #[test]
    fn a_free_regular_tetrahedron_has_the_frequencies_of_its_closed_form() {
        let points =
            [[1.0, 1.0, 1.0], [1.0, -1.0, -1.0], [-1.0, -1.0, 1.0], [-1.0, 1.0, -1.0]].map(Vec3::from);
        let moduli = Moduli::from_young(1e6, 0.3);
        for (lumping, factor) in [(Lumping::Lumped, 1.0), (Lumping::Consistent, 5.0)] {
            let modes = modes_of(&points, &[[0, 1, 2, 3]], moduli, lumping, Vec::new(), 12);
            let (rigid, elastic) = modes.split_at(6);
            assert!(rigid.iter().all(|mode| mode.omega == 0.0));
            assert!((rigid.iter().map(|mode| mode.effective_mass[1]).sum::<f64>() - 1.0).abs() < 1e-9);
            for (mode, dilatations) in elastic.iter().zip([0.0, 0.0, 0.0, 0.0, 0.0, 3.0]) {
                let expected = (factor * (2.0 * moduli.mu + dilatations * moduli.lambda) / DENSITY).sqrt();
                assert!((mode.omega / expected - 1.0).abs() < 1e-9, "{} against {expected}", mode.omega);
            }
        }
    }

    /// A fixed-free bar has ω = (2 k − 1) π c / 2 L, and the effective mass 8 / ((2 k − 1) π)². A consistent M bounds ω from above.
    #[test]
    fn the_consistent_modes_of_a_bar_lie_just_above_the_exact_ones() {
        let (mesh, _) = RawMesh::kuhn_box([1.0, 0.02, 0.02], [100, 2, 2]).clean().unwrap();
        let wall = mesh.points.iter().map(|point| point.x).fold(f64::INFINITY, f64::min);
        let pinned =
            (0..3 * mesh.points.len()).filter(|dof| dof % 3 > 0 || mesh.points[dof / 3].x == wall).collect();
        let modes =
            modes_of(&mesh.points, &mesh.tets, Moduli::from_young(1e6, 0.0), Lumping::Consistent, pinned, 3);
        for (mode, odd) in modes.iter().zip([1.0, 3.0, 5.0]) {
            let excess = mode.omega / (odd * 0.5 * PI * (1e6 / DENSITY).sqrt()) - 1.0;
            assert!(excess > 0.0 && excess < 3e-4, "{excess}");
            assert!(
                (mode.effective_mass[0] * (odd * PI).powi(2) / 8.0 - 1.0).abs() < 0.01,
                "{}",
                mode.effective_mass[0]
            );
        }
    }
}
