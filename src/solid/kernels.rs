//! Forces, Jacobians and rotations of a register's worth of elements. Jacobians are the exact
//! derivatives of the stress, taken by dual numbers.

use super::batch::{Group, Kernel, NodalRun};
use super::law::{Law, Strain};
use crate::material::Deformation;
use crate::math::{Dual, Lanes, Mat3, Real, dense, make_semidefinite};
use crate::model::{Jacobian, Kinematics, Structure};
use crate::sparse::BlockColumns;
use pulp::Simd;

/// An elastic law reads no rate, so none is gathered for it.
#[inline(always)]
fn strain<L: Law, S: Simd>(group: &Group<S>, at: Kinematics) -> Strain<Lanes<S>> {
    let gradient = group.gradient(at.displacement);
    let rate = if L::DISSIPATIVE { group.gradient(at.velocity) } else { gradient };
    Strain { gradient, rate, gradient_in_rate: gradient }
}

/// How strongly a variation enters each part of a [`Strain`].
#[derive(Clone, Copy)]
pub struct Seeds {
    gradient: f64,
    rate: f64,
    gradient_in_rate: f64,
}

impl Seeds {
    pub fn new<L: Law>(Jacobian { stiffness, damping }: Jacobian, structure: Structure) -> Self {
        let (gradient, gradient_in_rate) = match structure {
            Structure::Exact => (stiffness, stiffness),
            Structure::Semidefinite if L::DISSIPATIVE => (0.0, 0.0),
            Structure::Symmetric | Structure::Semidefinite => (stiffness, 0.0),
        };
        Self { gradient, rate: damping, gradient_in_rate }
    }
}

#[inline(always)]
fn varying<T: Real, const N: usize>(
    value: &Mat3<T>,
    seed: f64,
    mut directions: [Mat3<T>; N],
) -> Mat3<Dual<T, N>> {
    for direction in &mut directions {
        *direction = direction.scaled(seed);
    }
    Mat3::varying(value, &directions)
}

/// The stress, with its change along each of `directions`.
#[inline(always)]
fn varied_stress<T: Real, const N: usize>(
    law: &impl Law,
    strain: &Strain<T>,
    seeds: Seeds,
    directions: [Mat3<T>; N],
) -> Mat3<Dual<T, N>> {
    let varied = Strain {
        gradient: varying(&strain.gradient, seeds.gradient, directions),
        rate: varying(&strain.rate, seeds.rate, directions),
        gradient_in_rate: varying(&strain.gradient_in_rate, seeds.gradient_in_rate, directions),
    };
    law.respond(&varied).1
}

pub struct Forces<'a, L> {
    pub law: &'a L,
    pub at: Kinematics<'a>,
    pub out: NodalRun<'a>,
    pub potential: f64,
}

impl<L: Law> Kernel for Forces<'_, L> {
    #[inline(always)]
    fn visit<S: Simd>(&mut self, group: &Group<S>) {
        let (density, stress) = self.law.respond(&strain::<L, S>(group, self.at));
        self.potential += (density * group.volume).sum();
        group.add_loads(-group.corner_loads(stress), &mut self.out);
    }
}

pub struct Work<'a, L> {
    pub law: &'a L,
    pub ends: [Kinematics<'a>; 2],
    pub work: f64,
}

impl<L: Law> Kernel for Work<'_, L> {
    #[inline(always)]
    fn visit<S: Simd>(&mut self, group: &Group<S>) {
        let (from, to) = (strain::<L, S>(group, self.ends[0]), strain::<L, S>(group, self.ends[1]));
        self.work += (self.law.work(&from, &to) * group.volume).sum();
    }
}

pub struct Product<'a, L> {
    pub law: &'a L,
    pub at: Kinematics<'a>,
    pub seeds: Seeds,
    pub direction: &'a [f64],
    pub out: NodalRun<'a>,
}

impl<L: Law> Kernel for Product<'_, L> {
    #[inline(always)]
    fn visit<S: Simd>(&mut self, group: &Group<S>) {
        let stress = varied_stress(
            self.law,
            &strain::<L, S>(group, self.at),
            self.seeds,
            [group.gradient(self.direction)],
        );
        group.add_loads(group.corner_loads(stress.slope(0)), &mut self.out);
    }
}

pub struct Assemble<'a, L> {
    pub law: &'a L,
    pub at: Kinematics<'a>,
    pub seeds: Seeds,
    pub project: bool,
    pub columns: BlockColumns<'a>,
}

impl<L: Law> Assemble<'_, L> {
    /// ∂P/∂F: entry [3k + l][3i + j] is the change of Pᵢⱼ with Fₖₗ.
    #[inline(always)]
    fn tangent<S: Simd>(&self, group: &Group<S>) -> [[Lanes<S>; 9]; 9] {
        let strain = strain::<L, S>(group, self.at);
        let mut tangent = [[group.volume; 9]; 9];
        for (k, rows) in tangent.as_chunks_mut::<3>().0.iter_mut().enumerate() {
            let mut directions = [strain.gradient; 3];
            for (l, direction) in directions.iter_mut().enumerate() {
                *direction = Mat3::from_fn(
                    #[inline(always)]
                    |i, j| group.volume.constant(f64::from((i, j) == (k, l))),
                );
            }
            let stress = varied_stress(self.law, &strain, self.seeds, directions);
            for (l, row) in rows.iter_mut().enumerate() {
                row.copy_from_slice(stress.slope(l).0.as_flattened());
            }
        }
        tangent
    }
}

impl<L: Law> Kernel for Assemble<'_, L> {
    #[inline(always)]
    fn visit<S: Simd>(&mut self, group: &Group<S>) {
        project_and_add(group, &mut self.tangent(group), self.project, &mut self.columns);
    }
}

/// The same for every law, and so compiled once, with a dispatch of its own.
#[inline(never)]
fn project_and_add<S: Simd>(
    group: &Group<S>,
    tangent: &mut [[Lanes<S>; 9]; 9],
    project: bool,
    columns: &mut BlockColumns,
) {
    dense::vectorized_with(
        group.simd,
        #[inline(always)]
        || {
            if project {
                make_semidefinite(tangent);
            }
            add_tangent(group, tangent, columns);
        },
    );
}

/// Contracts ∂P/∂F with the shape gradients into sixteen blocks, and adds those to the matrix.
#[inline(always)]
fn add_tangent<S: Simd>(group: &Group<S>, tangent: &[[Lanes<S>; 9]; 9], columns: &mut BlockColumns) {
    let mut blocks = [[group.shape_gradients; 4]; 4];
    for i in 0..3 {
        for k in 0..3 {
            let slice = Mat3::from_fn(
                #[inline(always)]
                |l, j| tangent[3 * k + l][3 * i + j],
            );
            let Mat3(entries) = group.corner_loads(group.shape_gradients * slice);
            for a in 0..3 {
                for b in 0..3 {
                    blocks[a + 1][b + 1].0[i][k] = entries[a][b];
                }
            }
        }
    }
    // A translation changes no force, and the forces sum to zero: that gives corner 0 its blocks.
    for row in &mut blocks[1..] {
        row[0] = -(row[1] + row[2] + row[3]);
    }
    let [first, second, third, fourth] = &mut blocks;
    for b in 0..4 {
        first[b] = -(second[b] + third[b] + fourth[b]);
    }
    for (a, row) in blocks.iter().enumerate() {
        for (b, block) in row.iter().enumerate() {
            let Mat3(entries) = Mat3::from_fn(
                #[inline(always)]
                |i, k| block.0[i][k].to_array(),
            );
            for (lane, corners) in group.corners.iter().enumerate() {
                columns.add(corners[a], corners[b], &Mat3::from_fn(|i, k| entries[i][k][lane]));
            }
        }
    }
}

pub struct Rotations<'a> {
    pub displacement: &'a [f64],
    pub rotations: std::slice::IterMut<'a, Mat3<f64>>,
}

impl Kernel for Rotations<'_> {
    #[inline(always)]
    fn visit<S: Simd>(&mut self, group: &Group<S>) {
        let rotation = Deformation::new(group.gradient(self.displacement)).rotation();
        let Mat3(entries) = Mat3::from_fn(
            #[inline(always)]
            |i, j| rotation.0[i][j].to_array(),
        );
        for (lane, rotation) in (0..group.corners.len()).zip(&mut self.rotations) {
            *rotation = Mat3::from_fn(|i, j| entries[i][j][lane]);
        }
    }
}
