//! Forces, Jacobians, rotations and plastic flow of a register's worth of elements.

use super::batch::{Group, Kernel, NodalRun};
use super::law::{Law, Linearization, Seeds, Strain};
use crate::material::Deformation;
use crate::math::{Lanes, Mat3, Real, dense, make_semidefinite};
use crate::model::Kinematics;
use crate::plasticity::{Permanent, Rule};
use crate::sparse::BlockColumns;
use pulp::Simd;

/// An elastic law reads no rate, so none is gathered for it.
#[inline(always)]
pub fn strain<L: Law, S: Simd>(group: &Group<S>, at: Kinematics) -> Strain<Lanes<S>> {
    let gradient = group.displacement_gradient(at.displacement);
    let rate = if L::DISSIPATIVE { group.gradient(at.velocity) } else { gradient };
    Strain { gradient, rate, gradient_in_rate: gradient, permanent: group.permanent() }
}

pub struct Forces<'a, L> {
    pub law: &'a L,
    pub at: Kinematics<'a>,
    pub out: NodalRun<'a>,
    pub potential: f64,
}

impl<L: Law> Kernel for Forces<'_, L> {
    const IS_HOT: bool = true;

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
    const IS_HOT: bool = L::DISSIPATIVE;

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
    pub is_transposed: bool,
    pub direction: &'a [f64],
    pub out: NodalRun<'a>,
}

impl<L: Law> Kernel for Product<'_, L> {
    #[inline(always)]
    fn visit<S: Simd>(&mut self, group: &Group<S>) {
        let (strain, direction) = (strain::<L, S>(group, self.at), group.gradient(self.direction));
        let [mut change] = self.law.linearize(strain, self.seeds).along([direction]);
        if L::DISSIPATIVE && self.is_transposed {
            change = change + self.law.transposed_rest(&strain, direction).scaled(self.seeds.gradient);
        }
        group.add_loads(group.corner_loads(change), &mut self.out);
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
        let linearized = self.law.linearize(strain::<L, S>(group, self.at), self.seeds);
        let mut tangent = [[group.volume; 9]; 9];
        for (k, rows) in tangent.as_chunks_mut::<3>().0.iter_mut().enumerate() {
            let mut directions = [group.shape_gradients; 3];
            for (l, direction) in directions.iter_mut().enumerate() {
                *direction = Mat3::from_fn(
                    #[inline(always)]
                    |i, j| group.volume.constant(f64::from((i, j) == (k, l))),
                );
            }
            for (row, change) in rows.iter_mut().zip(&linearized.along(directions)) {
                row.copy_from_slice(change.0.as_flattened());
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
    for (lane, corners) in group.corners.iter().enumerate() {
        for b in 0..4 {
            columns.add_four(
                corners,
                corners[b],
                #[inline(always)]
                |a, i, k| blocks[a][b].0[i][k].lane(lane),
            );
        }
    }
}

pub struct Rotations<'a> {
    pub displacement: &'a [f64],
    pub rotations: std::slice::IterMut<'a, Mat3<f64>>,
}

impl Kernel for Rotations<'_> {
    const IS_HOT: bool = true;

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

pub struct Flow<'a, L> {
    pub law: &'a L,
    pub rule: Rule,
    pub at: Kinematics<'a>,
    pub dt: f64,
    pub found: Flowed,
}

/// What has flowed in a run of elements.
#[derive(Default)]
pub struct Flowed {
    pub visited: usize,
    /// Each element that flowed, by its place in the run, with its column of a `PlasticBatch`.
    pub changes: Vec<(usize, [f64; 10])>,
    pub work: f64,
}

impl Flowed {
    pub fn merge(mut self, later: Self) -> Self {
        self.changes.extend(later.changes.into_iter().map(|(place, values)| (self.visited + place, values)));
        Self { visited: self.visited + later.visited, work: self.work + later.work, ..self }
    }
}

impl<L: Law> Kernel for Flow<'_, L> {
    #[inline(always)]
    fn visit<S: Simd>(&mut self, group: &Group<S>) {
        let (strain, found) = (strain::<L, S>(group, self.at), &mut self.found);
        if let Some((Permanent { tensor, equivalent }, work)) = self.law.flow(self.rule, &strain, self.dt) {
            let Mat3(tensor) = Mat3::from_fn(
                #[inline(always)]
                |i, j| tensor.0[i][j].to_array(),
            );
            let (works, grown) =
                ((work * group.volume).to_array(), (equivalent - strain.permanent.equivalent).to_array());
            let equivalent = equivalent.to_array();
            // A flow that would store more energy than it found does not happen.
            for lane in (0..group.corners.len()).filter(|&lane| works[lane] > 0.0 && grown[lane] > 0.0) {
                let values =
                    std::array::from_fn(|row| tensor.as_flattened().get(row).unwrap_or(&equivalent)[lane]);
                found.changes.push((found.visited + lane, values));
                found.work += works[lane];
            }
        }
        found.visited += group.corners.len();
    }
}
