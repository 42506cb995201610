//! The edge-edge mollifier of Li et al. (2020). The distance of two edges is not smooth where they are parallel, so
//! their energy is multiplied by m(c) = (c/ε)(2 − c/ε) for c < ε, where c = ‖e₁ × e₂‖².

use crate::geometry::Corners;
use crate::math::Vec3;

/// ε over ‖e₁‖² ‖e₂‖² at rest: about the squared sine of the angle at which it starts.
const NEARLY_PARALLEL: f64 = 1e-3;

pub struct EdgeEdgeMollifier {
    edges: [Vec3; 2],
    /// m, m′ and m″.
    pub value: f64,
    pub slope: f64,
    pub second_derivative: f64,
}

/// The gradient of `vector` · (e₁ × e₂), for these edges.
fn cross_gradient([first, second]: [Vec3; 2], vector: Vec3) -> Corners {
    let [a, b] = [second.cross(&vector), vector.cross(&first)];
    [-a, a, -b, b]
}

fn edges(x: &Corners) -> [Vec3; 2] {
    [x[1] - x[0], x[3] - x[2]]
}

impl EdgeEdgeMollifier {
    /// `None` where m = 1.
    pub fn new(corners: &Corners, rest: &Corners) -> Option<Self> {
        let ([a, b], rest) = (edges(corners), edges(rest));
        let threshold = NEARLY_PARALLEL * rest[0].norm_squared() * rest[1].norm_squared();
        let ratio = a.cross(&b).norm_squared() / threshold;
        (ratio < 1.0).then(|| Self {
            edges: [a, b],
            value: ratio * (2.0 - ratio),
            slope: 2.0 * (1.0 - ratio) / threshold,
            second_derivative: -2.0 / threshold.powi(2),
        })
    }

    /// ∇c.
    pub fn gradient(&self) -> Corners {
        cross_gradient(self.edges, 2.0 * self.edges[0].cross(&self.edges[1]))
    }

    /// The product of ∇²c with a move: its semidefinite part, and the rest.
    pub fn curvature(&self, moves: &Corners) -> [Corners; 2] {
        let ([first, second], changes) = (self.edges, edges(moves));
        let change = changes[0].cross(&second) + first.cross(&changes[1]);
        [cross_gradient(self.edges, 2.0 * change), cross_gradient(changes, 2.0 * first.cross(&second))]
    }
}
