//! The gradient over a whole step of a measure φ that no rigid motion changes, such as an angle or a volume.

use crate::math::Vec3;
use crate::model::work_correction;
use nalgebra::Matrix3;

/// A measure is uncertain by this fraction of Σ |∇φ| |x|.
const NOISE: f64 = 16.0 * f64::EPSILON;

/// A measure at one end of a step, with the place of each of its nodes and its gradient there.
pub struct MeasureAtEnd<'a> {
    pub value: f64,
    pub places: &'a [Vec3],
    pub gradient: &'a [Vec3],
}

/// Calls `visit` with each node's part of a gradient ḡ for which ḡ · Δx = Δφ, and which has no net force, nor any moment
/// about the mean places x̄.
///
/// The step is split as Δx = ω × x̄ + δ. The first part is exactly a finite rotation, by Cayley's formula. The gradients
/// at the two ends are turned to the middle by (I ∓ ω×/2)⁻¹, so their mean misses Δφ only by O(δ³), however far the nodes
/// turn. Gonzalez's correction along δ makes that up.
pub fn mean_gradient([first, last]: [MeasureAtEnd; 2], mut visit: impl FnMut(usize, Vec3)) {
    let nodes = 0..first.places.len();
    let [first_center, last_center] =
        [first.places, last.places].map(|places| places.iter().sum::<Vec3>() / places.len() as f64);
    let arm = |node: usize| 0.5 * ((first.places[node] - first_center) + (last.places[node] - last_center));
    let travel = |node: usize| (last.places[node] - last_center) - (first.places[node] - first_center);
    let spread: Matrix3<f64> = nodes.clone().map(|node| arm(node) * arm(node).transpose()).sum();
    let compliance =
        (Matrix3::from_diagonal_element(spread.trace()) - spread).try_inverse().unwrap_or_default();
    let spin_of = |field: &dyn Fn(usize) -> Vec3| {
        compliance * nodes.clone().map(|node| arm(node).cross(&field(node))).sum::<Vec3>()
    };

    let spin = spin_of(&travel);
    let deformation = |node: usize| travel(node) - spin.cross(&arm(node));
    let half = 0.5 * spin;
    let turned = |node: usize| {
        let (sum, change) =
            (first.gradient[node] + last.gradient[node], last.gradient[node] - first.gradient[node]);
        (sum + half * half.dot(&sum) - half.cross(&change)) * (0.5 / (1.0 + half.norm_squared()))
    };
    let twist = spin_of(&turned);
    let mean = |node: usize| turned(node) - twist.cross(&arm(node));

    let (mut defect, mut scale, mut squared_change) = (last.value - first.value, 0.0, 0.0);
    for node in nodes.clone() {
        defect -= mean(node).dot(&travel(node));
        scale += last.gradient[node].norm() * last.places[node].norm();
        squared_change += deformation(node).norm_squared();
    }
    let correction = work_correction(defect, NOISE * scale, squared_change, NOISE * spread.trace());
    for node in nodes.clone() {
        visit(node, mean(node) + deformation(node) * correction);
    }
}
