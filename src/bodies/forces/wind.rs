//! The drag of moving air on a sheet.
//!
//! Air that passes a triangle at the velocity w has the dissipation ρ A s³ / 6, where s² = wₙ² + ε wₜ². So a sheet
//! that faces the wind bears ½ ρ A w², and one that lies along it has lift and skin friction.

use crate::linalg::BlockMatrix;
use crate::math::{Dual, Mat3, Real, Vec3, add_at_node, at_node, cross, dot, triple};
use crate::model::{Differentiable, Jacobian, Kinematics, Structure, Term, TermInfo, TermKind};

/// ε. Along the wind the drag coefficient is ε^1.5, or about 0.03, as for a flag.
const GRAZING: f64 = 0.1;

/// In m/s. Below this the drag is linear, which keeps it smooth in still air.
const CREEPING: f64 = 0.01;

#[derive(Clone, Copy)]
pub struct Air {
    pub velocity: Vec3,
    pub density: f64,
}

pub struct Wind {
    name: String,
    /// Its place among the model's loads.
    index: usize,
    air: Air,
    /// The corners of each triangle, and its edges from the first of them at rest.
    faces: Vec<([u32; 3], [Vec3; 2])>,
}

/// Two edges of a triangle, and its mean velocity.
type FaceMotion<T> = [[T; 3]; 3];

fn motion(nodes: [u32; 3], displacement: &[f64], velocity: &[f64]) -> [Vec3; 3] {
    let [a, b, c] = nodes.map(|node| at_node(displacement, node as usize));
    [b - a, c - a, nodes.map(|node| at_node(velocity, node as usize)).iter().sum::<Vec3>() / 3.0]
}

impl Wind {
    pub fn new(name: String, index: usize, air: Air, faces: &[[u32; 3]], rest: &[Vec3]) -> Self {
        let face = |&nodes: &[u32; 3]| {
            (nodes, [1, 2].map(|corner| rest[nodes[corner] as usize] - rest[nodes[0] as usize]))
        };
        Self { name, index, air, faces: faces.iter().map(face).collect() }
    }

    fn motions(&self, at: Kinematics) -> impl Iterator<Item = ([u32; 3], FaceMotion<f64>)> {
        self.faces.iter().map(move |&(nodes, edges)| {
            let [first, second, velocity] = motion(nodes, at.displacement, at.velocity);
            (nodes, [edges[0] + first, edges[1] + second, velocity].map(Into::into))
        })
    }

    /// The dissipation of a triangle, and the force on each of its corners.
    #[inline(always)]
    fn drag<T: Real>(&self, [first, second, velocity]: FaceMotion<T>, at: Kinematics) -> (T, [T; 3]) {
        let doubled = cross(first, second);
        let passing = triple(|i| -velocity[i] + self.air.velocity[i]);
        let size = (dot(doubled, doubled) + f64::MIN_POSITIVE).sqrt();
        let across = dot(passing, doubled) / size;
        let square =
            dot(passing, passing) * GRAZING + across * across * (1.0 - GRAZING) + CREEPING * CREEPING;
        let strength = size * square.sqrt() * (at.load_factor(self.index) * self.air.density / 12.0);
        let lift = across * (1.0 - GRAZING) / size;
        (strength * square, triple(|i| (passing[i] * GRAZING + doubled[i] * lift) * strength))
    }

    /// How the force on any corner of a triangle falls with the motion of each.
    fn blocks(&self, motion: FaceMotion<f64>, at: Kinematics, jacobian: Jacobian) -> [Mat3<f64>; 3] {
        let unit = |part, axis| std::array::from_fn(|entry| f64::from(entry == 3 * part + axis));
        let varying = triple(|part| {
            triple(|axis| Dual::<f64, 9> { value: motion[part][axis], slopes: unit(part, axis) })
        });
        let force = self.drag(varying, at).1;
        let [first, second, velocity] = triple(|part| Mat3::from_fn(|i, j| -force[i].slopes[3 * part + j]));
        [-(first + second), first, second]
            .map(|turning| turning.scaled(jacobian.stiffness) + velocity.scaled(jacobian.damping / 3.0))
    }
}

impl Term for Wind {
    fn info(&self) -> TermInfo<'_> {
        TermInfo::external(&self.name, TermKind::Dissipative)
    }

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        Some(self)
    }

    fn stencils(&self, couple: &mut dyn FnMut(&[u32])) {
        for (nodes, _) in self.faces.iter() {
            couple(nodes);
        }
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        let dissipations = self.motions(at).map(|(nodes, motion)| {
            let (dissipation, force) = self.drag(motion, at);
            for &node in nodes.iter() {
                add_at_node(forces, node as usize, force.into());
            }
            dissipation
        });
        dissipations.sum()
    }

    fn add_matrix(&self, at: Kinematics, jacobian: Jacobian, structure: Structure, matrix: &mut BlockMatrix) {
        let stiffness = if structure == Structure::Exact { jacobian.stiffness } else { 0.0 };
        let mut columns = matrix.columns_mut();
        for (nodes, motion) in self.motions(at) {
            for (column, block) in
                nodes.into_iter().zip(self.blocks(motion, at, Jacobian { stiffness, ..jacobian }))
            {
                for &row in nodes.iter() {
                    columns.add(row, column, &block);
                }
            }
        }
    }

    fn add_transposed_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        for (nodes, motion) in self.motions(at) {
            let total: Vec3 = nodes.iter().map(|&node| at_node(direction, node as usize)).sum();
            for (node, block) in nodes.into_iter().zip(self.blocks(motion, at, jacobian)) {
                add_at_node(out, node as usize, block.transpose().apply(total.into()).into());
            }
        }
    }

    fn add_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        let scales = [jacobian.stiffness, jacobian.stiffness, jacobian.damping];
        for (nodes, now) in self.motions(at) {
            let change = motion(nodes, direction, direction);
            let varying = triple(|part| {
                triple(|axis| Dual { value: now[part][axis], slopes: [change[part][axis] * scales[part]] })
            });
            let change = -Vec3::from(self.drag(varying, at).1.map(|entry| entry.slopes[0]));
            for &node in nodes.iter() {
                add_at_node(out, node as usize, change);
            }
        }
    }
}

impl Differentiable for Wind {
    fn constants(&self) -> Vec<f64> {
        self.air.velocity.iter().copied().chain([self.air.density]).collect()
    }
}
