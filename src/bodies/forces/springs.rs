//! Springs that pull with k (l − l₀) + c l̇.

use crate::bodies::measures::{Bond, Stretched, Tuft};
use crate::linalg::BlockMatrix;
use crate::math::{Mat3, Vec3, add_at_node, nearest_rotation};
use crate::model::{
    Differentiable, DiscreteGradient, Jacobian, Kinematics, NodalKernel, StepEnds, Structure, Term, TermInfo,
    TermKind, stencils_at,
};
use nalgebra::Matrix3;
use std::ops::Range;
use std::sync::Arc;

/// Settles the turn of a node whose bonds do not span all three directions.
const TWIST_BIAS: f64 = 1e-6;

/// Adds `vector` at the second end of `bond`, and takes it from the first.
#[inline(always)]
fn spread(bond: &Bond, vector: Vec3, out: &mut [f64]) {
    add_at_node(out, bond.ends[1] as usize, vector);
    add_at_node(out, bond.ends[0] as usize, -vector);
}

/// The stiffness of a set of bonds, or their damping. If they cannot stretch, it has no forces.
#[derive(Clone)]
pub struct Springs {
    name: String,
    nodes: Range<usize>,
    bonds: Arc<[Bond]>,
    dissipative: bool,
    /// The layout of the nodes, where the bonds make strands.
    tuft: Option<Tuft>,
    /// Whether the rotations of its nodes are to be found from its bonds.
    gives_rotations: bool,
}

impl Springs {
    /// The elastic term of the `body` of that name.
    pub fn new(body: &str, nodes: Range<usize>, bonds: Vec<Bond>) -> Self {
        let springs = Self {
            name: String::new(),
            nodes,
            bonds: bonds.into(),
            dissipative: false,
            tuft: None,
            gives_rotations: true,
        };
        Self {
            name: format!("{body}.{}", if springs.is_inextensible() { "length" } else { "elastic" }),
            ..springs
        }
    }

    /// The term for the same bonds' damping, if they have any.
    pub fn damping(&self, name: String) -> Option<Self> {
        let is_damped = self.bonds.iter().any(|bond| bond.damping != 0.0);
        is_damped.then(|| Self { name, dissipative: true, ..self.clone() })
    }

    /// The same bonds, once their nodes have the numbers `nodes`.
    pub fn moved_to(&self, nodes: Range<usize>) -> Self {
        let moved = |bond: &Bond| Bond {
            ends: bond.ends.map(|end| (end as usize - self.nodes.start + nodes.start) as u32),
            ..*bond
        };
        let tuft = self.tuft.map(|tuft| Tuft { first_node: nodes.start, ..tuft });
        Self { bonds: self.bonds.iter().map(moved).collect(), tuft, nodes, ..self.clone() }
    }

    /// The same, for bonds that make the strands of `tuft`.
    pub fn in_tuft(self, tuft: Tuft) -> Self {
        Self { tuft: Some(tuft), ..self }
    }

    /// The same, for a body in which another term knows better how the nodes turn.
    pub fn without_rotations(self) -> Self {
        Self { gives_rotations: false, ..self }
    }

    /// This elastic term, then any damping term of the `body` of that name.
    pub fn terms(&self, body: &str) -> Vec<Arc<dyn Term>> {
        let mut terms: Vec<Arc<dyn Term>> = vec![Arc::new(self.clone())];
        if let Some(damping) = self.damping(format!("{body}.damping")) {
            terms.push(Arc::new(damping));
        }
        terms
    }

    pub fn nodes(&self) -> Range<usize> {
        self.nodes.clone()
    }

    pub fn tuft(&self) -> Option<Tuft> {
        self.tuft
    }

    /// The two ends of each bond.
    pub fn lines(&self) -> Vec<[u32; 2]> {
        self.bonds.iter().map(|bond| bond.ends).collect()
    }

    /// In m: the mean rest length, or 0 with no bonds.
    pub fn mean_length(&self) -> f64 {
        self.bonds.iter().map(|bond| bond.length).sum::<f64>() / self.bonds.len().max(1) as f64
    }

    /// Raises `strains` at both ends of each bond to its l / l₀ − 1, and to at least 0.
    pub fn nodal_strains(&self, displacement: &[f64], strains: &mut [f64]) {
        for bond in self.bonds.iter() {
            let strain = bond.strain(displacement).max(0.0);
            for end in bond.ends.map(|end| end as usize) {
                strains[end] = strains[end].max(strain);
            }
        }
    }

    pub fn bonds(&self) -> &[Bond] {
        &self.bonds
    }

    pub fn is_inextensible(&self) -> bool {
        self.bonds.first().is_some_and(|bond| bond.stiffness.is_infinite())
    }

    /// The bonds that have forces.
    fn elastic(&self) -> &[Bond] {
        if self.is_inextensible() { &[] } else { &self.bonds }
    }

    /// The least and the largest l / l₀ − 1.
    pub fn strain_range(&self, displacement: &[f64]) -> [f64; 2] {
        let growth =
            |bond: &Bond| bond.squared_growth(bond.difference(displacement)) / (bond.length * bond.length);
        let extremes = self.bonds.iter().map(growth).fold([0.0; 2], |[low, high], growth| {
            [if growth < low { growth } else { low }, if growth > high { growth } else { high }]
        });
        extremes.map(|growth| growth / ((1.0 + growth).max(0.0).sqrt() + 1.0))
    }

    /// The largest |l / l₀ − 1|.
    pub fn max_strain(&self, displacement: &[f64]) -> f64 {
        let [least, most] = self.strain_range(displacement);
        least.abs().max(most.abs())
    }

    /// The force on the second end of `bond`, and its energy or its dissipation potential.
    #[inline(always)]
    fn pull(&self, bond: &Bond, at: Kinematics) -> (Vec3, f64) {
        let Stretched { direction, extension, .. } = bond.stretched(at.displacement);
        let (coefficient, cause) = if self.dissipative {
            (bond.damping, direction.dot(&bond.difference(at.velocity)))
        } else {
            (bond.stiffness, extension)
        };
        (direction * (-coefficient * cause), 0.5 * coefficient * cause * cause)
    }

    /// How the pull on a bond's first end changes with the motion of its second.
    fn block(&self, bond: &Bond, at: Kinematics, jacobian: Jacobian, structure: Structure) -> Matrix3<f64> {
        let Stretched { direction, length, extension } = bond.stretched(at.displacement);
        let along = direction * direction.transpose();
        let across = Matrix3::identity() - along;
        if !self.dissipative {
            let strain =
                if structure == Structure::Semidefinite { extension.max(0.0) } else { extension } / length;
            return (along + across * strain) * (jacobian.stiffness * bond.stiffness);
        }
        let velocity = bond.difference(at.velocity);
        let turning = match structure {
            Structure::Exact => {
                across * direction.dot(&velocity) + direction * (across * velocity).transpose()
            }
            Structure::Symmetric => across * direction.dot(&velocity),
            Structure::Semidefinite => Matrix3::zeros(),
        };
        (along * jacobian.damping + turning * (jacobian.stiffness / length)) * bond.damping
    }
}

impl Term for Springs {
    fn info(&self) -> TermInfo<'_> {
        let kind = if self.dissipative { TermKind::Dissipative } else { TermKind::Conservative };
        TermInfo { wrinkles: true, ..TermInfo::internal(&self.name, kind) }
    }

    fn discrete_gradient(&self) -> Option<&dyn DiscreteGradient> {
        if self.dissipative { None } else { Some(self) }
    }

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        Some(self)
    }

    fn stand_in(&self) -> Option<Box<dyn Term>> {
        let unit = self.bonds.iter().map(|bond| Bond { stiffness: 1.0, ..*bond });
        self.is_inextensible()
            .then(|| Box::new(Self { bonds: unit.collect(), ..self.clone() }) as Box<dyn Term>)
    }

    fn energy_scale(&self) -> f64 {
        let scales = self.elastic().iter().map(|bond| bond.stiffness * bond.span.norm_squared());
        if self.dissipative { 0.0 } else { scales.sum() }
    }

    fn stencils(&self, couple: &mut dyn FnMut(&[u32])) {
        for bond in self.bonds.iter() {
            couple(&bond.ends);
        }
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        let mut potential = 0.0;
        for bond in self.elastic() {
            let (force, own) = self.pull(bond, at);
            spread(bond, force, forces);
            potential += own;
        }
        potential
    }

    fn at_nodes(&self, nodes: &[u32]) -> Option<NodalKernel> {
        let (springs, ends) =
            (self.clone(), stencils_at(nodes, self.elastic().iter().map(|bond| &bond.ends[..])));
        Some(Box::new(move |at, jacobian, responses| {
            for &[bond, end, place] in &ends {
                let bond = &springs.bonds[bond];
                responses[place].force += springs.pull(bond, at).0 * if end == 0 { -1.0 } else { 1.0 };
                responses[place].block += springs.block(bond, at, jacobian, Structure::Semidefinite);
            }
        }))
    }

    fn work_against(&self, from: Kinematics, to: Kinematics) -> f64 {
        let work = |bond: &Bond| {
            let [(first, first_rate), (last, last_rate)] = [from, to].map(|at| {
                let Stretched { direction, extension, .. } = bond.stretched(at.displacement);
                (extension, direction.dot(&bond.difference(at.velocity)))
            });
            0.5 * bond.damping * (first_rate + last_rate) * (last - first)
        };
        if self.dissipative { self.bonds.iter().map(work).sum() } else { 0.0 }
    }

    fn add_matrix(&self, at: Kinematics, jacobian: Jacobian, structure: Structure, matrix: &mut BlockMatrix) {
        let mut columns = matrix.columns_mut();
        for bond in self.elastic() {
            let block = self.block(bond, at, jacobian, structure);
            let [a, b] = bond.ends;
            for (row, column, sign) in [(a, a, 1.0), (b, b, 1.0), (a, b, -1.0), (b, a, -1.0)] {
                columns.add(row, column, &Mat3::from_fn(|i, j| sign * block[(i, j)]));
            }
        }
    }

    fn add_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        for bond in self.elastic() {
            spread(bond, self.block(bond, at, jacobian, Structure::Exact) * bond.difference(direction), out);
        }
    }

    fn add_transposed_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        for bond in self.elastic() {
            spread(
                bond,
                self.block(bond, at, jacobian, Structure::Exact).tr_mul(&bond.difference(direction)),
                out,
            );
        }
    }

    /// The rotation that best takes each node's bonds from their rest directions to their present ones.
    fn nodal_rotations(&self, displacement: &[f64], rotations: &mut [Mat3<f64>]) {
        if self.dissipative || !self.gives_rotations {
            return;
        }
        rotations[self.nodes.clone()].fill(Mat3::IDENTITY.scaled(TWIST_BIAS));
        for bond in self.elastic() {
            let (now, rest) = (bond.stretched(displacement).direction, bond.span.normalize());
            for end in bond.ends.map(|end| end as usize) {
                rotations[end] = rotations[end] + Mat3::from_fn(|i, j| now[i] * rest[j]);
            }
        }
        for rotation in &mut rotations[self.nodes.clone()] {
            // The bonds of a sheet say nothing of its normal. The cofactor adds that, and has the same rotation.
            let normal = rotation.cofactor().scaled(2.0 / rotation.norm_squared().sqrt());
            *rotation = nearest_rotation(
                (*rotation + normal).scaled(3f64.sqrt() / (*rotation + normal).norm_squared().sqrt()),
            );
        }
    }
}

/// The stress of a bond is its mean tension. It acts along (d₀ + d₁) / (l₀ + l₁), which takes the change of the span d
/// exactly to that of the length l.
impl DiscreteGradient for Springs {
    fn mean_stresses(&self, ends: StepEnds, stresses: &mut Vec<f64>) {
        let tension = |bond: &Bond| {
            let [first, last] = ends.map(|at| bond.stretched(at.displacement).extension);
            0.5 * bond.stiffness * (first + last)
        };
        stresses.clear();
        stresses.extend(self.elastic().iter().map(tension));
    }

    fn add_stress_forces(&self, ends: StepEnds, stresses: &[f64], forces: &mut [f64]) {
        for (bond, tension) in self.elastic().iter().zip(stresses) {
            let [first, last] = ends.map(|at| bond.span + bond.difference(at.displacement));
            spread(bond, (first + last) * (-tension / (first.norm() + last.norm())), forces);
        }
    }
}

impl Differentiable for Springs {
    fn constants(&self) -> Vec<f64> {
        self.bonds.iter().map(|bond| if self.dissipative { bond.damping } else { bond.stiffness }).collect()
    }

    fn with_constants(&self, constants: &[(usize, f64)]) -> Option<Arc<dyn Term>> {
        let bond =
            |&(bond, value): &(usize, f64)| Bond { stiffness: value, damping: value, ..self.bonds[bond] };
        Some(Arc::new(Self {
            name: String::new(),
            nodes: self.nodes(),
            bonds: constants.iter().map(bond).collect(),
            dissipative: self.dissipative,
            tuft: None,
            gives_rotations: false,
        }))
    }
}
