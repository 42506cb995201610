//! The angle between two triangles that share an edge.

use super::{MeasureAtEnd, mean_gradient};
use crate::math::{Real, Vec3, cross, dot, triple};
use nalgebra::Matrix3;

#[derive(Clone)]
pub struct Hinge {
    /// The ends of the edge, then the far corner of each triangle.
    pub nodes: [u32; 4],
    /// From the first node to the others, at rest.
    arms: [Vec3; 3],
    /// sin θ₀ and cos θ₀, times one positive factor.
    rest: [f64; 2],
    /// In N·m: the energy is half of this times the squared change of angle.
    pub stiffness: f64,
}

fn sine_and_cosine([edge, first, second]: [Vec3; 3]) -> [f64; 2] {
    let normals = [edge.cross(&first), second.cross(&edge)];
    [-edge.norm() * normals[1].dot(&first), normals[0].dot(&normals[1])]
}

impl Hinge {
    /// Discrete shells (Grinspun et al. 2003): the energy is `bending` (θ − θ₀)² |e| / h, where h is a third of the
    /// triangles' mean height over the edge e.
    pub fn new(nodes: [u32; 4], rest: &[Vec3], bending: f64) -> Self {
        let arms @ [edge, first, second] =
            triple(|arm| rest[nodes[arm + 1] as usize] - rest[nodes[0] as usize]);
        let area = 0.5 * (edge.cross(&first).norm() + edge.cross(&second).norm());
        Self {
            nodes,
            arms,
            rest: sine_and_cosine(arms),
            stiffness: 6.0 * bending * edge.norm_squared() / area,
        }
    }

    /// The vectors from the first node to the others, once each node has moved by its `displacement`.
    #[inline(always)]
    pub fn arms(&self, displacement: impl Fn(usize) -> Vec3) -> [Vec3; 3] {
        let base = displacement(self.nodes[0] as usize);
        triple(|arm| self.arms[arm] + (displacement(self.nodes[arm + 1] as usize) - base))
    }

    /// θ − θ₀, within half a turn.
    #[inline(always)]
    pub fn angle(&self, arms: [Vec3; 3]) -> f64 {
        let ([sine, cosine], [rest_sine, rest_cosine]) = (sine_and_cosine(arms), self.rest);
        (sine * rest_cosine - cosine * rest_sine).atan2(cosine * rest_cosine + sine * rest_sine)
    }

    /// ∂θ/∂x at each node.
    #[inline(always)]
    pub fn gradient<T: Real>([edge, first, second]: [[T; 3]; 3]) -> [[T; 3]; 4] {
        let square = dot(edge, edge);
        let [c, d] = [cross(edge, first), cross(second, edge)].map(|normal| {
            let scale = -square.sqrt() / dot(normal, normal);
            triple(|i| normal[i] * scale)
        });
        let feet = [dot(first, edge) / square, dot(second, edge) / square];
        let b = triple(|i| -(c[i] * feet[0] + d[i] * feet[1]));
        [triple(|i| -(b[i] + c[i] + d[i])), b, c, d]
    }

    /// The [`mean_gradient`] at each node over a step, from the angle and the arms at each of its `ends`.
    pub fn mean_gradient(ends: [(f64, [Vec3; 3]); 2]) -> [Vec3; 4] {
        let shapes = ends.map(|(angle, arms @ [edge, first, second])| {
            let gradient = Self::gradient::<f64>(arms.map(Into::into)).map(Vec3::from);
            (angle, [Vec3::zeros(), edge, first, second], gradient)
        });
        let measured = shapes.each_ref().map(|(angle, places, gradient)| MeasureAtEnd {
            value: *angle,
            places,
            gradient,
        });
        let mut mean = [Vec3::zeros(); 4];
        mean_gradient(measured, |corner, own| mean[corner] = own);
        mean
    }

    /// ∂²θ/∂x², by blocks. The angle is the sum of what each triangle's normal n turns about the edge e. With m a
    /// node's direction across its opposite side, h its height over that, and w its weight in its triangle's part of the
    /// gradient, that part adds −w_i m_j nᵀ / h_j, and more at the ends of the edge (Tamstorf and Grinspun 2013).
    #[inline(always)]
    pub fn hessian([edge, first, second]: [Vec3; 3]) -> [[Matrix3<f64>; 4]; 4] {
        let mut blocks = [[Matrix3::zeros(); 4]; 4];
        let square = edge.norm_squared();
        for (tip, wing, sign) in [(2, first, -1.0), (3, second, 1.0)] {
            let foot = wing.dot(&edge) / square;
            let up = wing - edge * foot;
            let across = up / up.norm_squared();
            let normal = edge.cross(&up).normalize() * sign;
            let (along, tilt) = (edge / square, across.norm());
            // The gradients m / h of the barycentric coordinates.
            let slopes = [across * (foot - 1.0) - along, along - across * foot, across];
            let weights = [foot - 1.0, -foot, 1.0].map(|weight| weight * tilt);
            let twist = normal * (across / (tilt * square)).transpose();
            for (i, row) in [0, 1, tip].into_iter().enumerate() {
                for (j, column) in [0, 1, tip].into_iter().enumerate() {
                    let block = &mut blocks[row][column];
                    *block -= (slopes[j] * weights[i]) * normal.transpose()
                        + normal * (slopes[i] * weights[j]).transpose();
                    if i < 2 && j < 2 {
                        *block += if i == j { -twist } else { twist };
                    }
                }
            }
        }
        blocks
    }

    /// Laid flat, the gradient at each node is the normal times its weight.
    pub fn flat_weights(&self) -> [f64; 4] {
        let [edge, first, second] = self.arms;
        let [c, d] = [first, second].map(|wing| edge.norm() / edge.cross(&wing).norm());
        let b = -(c * first.dot(&edge) + d * second.dot(&edge)) / edge.norm_squared();
        [-(b + c + d), b, c, d]
    }
}
