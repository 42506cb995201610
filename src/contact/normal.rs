//! The forces that push pairs apart, and their Jacobians.

use super::distance::Corners;
use super::pair::Meeting;
use super::{Contact, Kind, Layout, Pair, Touch};
use crate::math::{Mat3, Vec3, add_at_node};
use crate::sparse::{BlockMatrix, Structure};
use nalgebra::Matrix3;

/// The energy of two edges fades once the squared sine of their angle is below about this, or it would not be smooth.
const NEARLY_PARALLEL: f64 = 1e-3;

/// A normal force as a function of the gap.
#[derive(Clone, Copy)]
pub struct Spring {
    is_barrier: bool,
    stiffness: f64,
    reach: f64,
}

impl Spring {
    /// The energy, the force, and how fast that falls as the gap grows.
    pub fn at(self, gap: f64) -> [f64; 3] {
        let depth = self.reach - gap;
        let unit = match self.is_barrier {
            _ if depth <= 0.0 => return [0.0; 3],
            false => [0.5 * depth * depth, depth, 1.0],
            true if gap <= 0.0 => [f64::INFINITY; 3],
            true => {
                let (log, ratio) = ((depth / gap).ln_1p(), depth / gap);
                [depth * depth * log, depth * (2.0 * log + ratio), 2.0 * log + ratio * (4.0 + ratio)]
            }
        };
        unit.map(|part| part * self.stiffness)
    }

    /// The gap at which a barrier has this force.
    fn gap_for(self, force: f64) -> f64 {
        // With q = depth / gap, the force over κ d̂ is 3q² for small q, and q for large.
        let scaled = force / (self.stiffness * self.reach);
        let mut ratio = (scaled / 3.0).sqrt().max(0.5 * scaled);
        for _ in 0..4 {
            let gap = self.reach / (1.0 + ratio);
            let [_, found, stiffness] = self.at(gap);
            if found > 0.0 {
                ratio *= (force / found).powf(found * self.reach / (stiffness * gap * gap * ratio));
            }
        }
        self.reach / (1.0 + ratio)
    }

    /// The slope from the force at `gap` to the `expected` one. A Newton step with it lands there at once,
    /// where the tangent would overshoot into the barrier, or creep out of it.
    pub fn secant(self, gap: f64, expected: Option<f64>) -> f64 {
        let [_, force, tangent] = self.at(gap);
        let Some(expected) = expected.filter(|_| self.is_barrier && self.stiffness > 0.0) else {
            return tangent;
        };
        let way = gap - self.gap_for(expected.max(0.0));
        if way.abs() > 1e-3 * gap.min((self.reach - gap).abs()) {
            ((expected.max(0.0) - force) / way).max(0.0)
        } else {
            tangent
        }
    }
}

/// The factor m(c) on the energy of nearly parallel edges, where c is the squared norm of their cross product.
struct Fade {
    edges: [Vec3; 2],
    /// m, and its first two derivatives.
    factor: [f64; 3],
}

impl Fade {
    /// The gradient of `vector` · (e₁ × e₂), for these `edges`.
    fn spread([first, second]: [Vec3; 2], vector: Vec3) -> Corners {
        let [a, b] = [second.cross(&vector), vector.cross(&first)];
        [-a, a, -b, b]
    }

    fn gradient(&self) -> Corners {
        Self::spread(self.edges, 2.0 * self.edges[0].cross(&self.edges[1]))
    }

    /// The product of the Hessian of c with a move: its semidefinite part, and the rest.
    fn curvature(&self, moves: &Corners) -> [Corners; 2] {
        let ([first, second], changes) = (self.edges, [moves[1] - moves[0], moves[3] - moves[2]]);
        let change = changes[0].cross(&second) + first.cross(&changes[1]);
        [Self::spread(self.edges, 2.0 * change), Self::spread(changes, 2.0 * first.cross(&second))]
    }
}

/// A pair with its law.
pub struct Push {
    pub meeting: Meeting,
    /// It includes the factor of any fade.
    pub spring: Spring,
    fade: Option<(Fade, Spring)>,
}

fn product(a: &Corners, b: &Corners) -> f64 {
    (0..4).map(|corner| a[corner].dot(&b[corner])).sum()
}

impl Push {
    pub fn force(&self) -> f64 {
        self.spring.at(self.meeting.gap)[1]
    }

    pub fn is_faded(&self) -> bool {
        self.fade.is_some()
    }

    pub fn gap_gradient(&self) -> Corners {
        self.meeting.nearest.weights.map(|weight| self.meeting.nearest.normal * weight)
    }

    pub fn energy_and_forces(&self) -> (f64, Corners) {
        let [energy, force, _] = self.spring.at(self.meeting.gap);
        let mut forces = self.gap_gradient().map(|gradient| gradient * force);
        if let Some((fade, whole)) = &self.fade {
            let slope = whole.at(self.meeting.gap)[0] * fade.factor[1];
            forces.iter_mut().zip(fade.gradient()).for_each(|(force, gradient)| *force -= gradient * slope);
            if !slope.is_finite() {
                return (f64::INFINITY, forces);
            }
        }
        (energy, forces)
    }

    /// The product of the energy's Hessian with a move.
    fn exact_product(&self, moves: &Corners) -> Corners {
        let ([_, force, stiffness], normal) = (self.spring.at(self.meeting.gap), self.gap_gradient());
        let (opening, curvature) = (product(&normal, moves), self.meeting.nearest.curvature(moves));
        let mut sum = [0, 1, 2, 3].map(|i| normal[i] * (stiffness * opening) - curvature[i] * force);
        if let Some((fade, whole)) = &self.fade {
            let ([energy, force, _], [_, slope, bend]) = (whole.at(self.meeting.gap), fade.factor);
            let (gradient, [convex, rest]) = (fade.gradient(), fade.curvature(moves));
            let turning = product(&gradient, moves);
            for i in 0..4 {
                sum[i] += (gradient[i] * (bend * turning) + (convex[i] + rest[i]) * slope) * energy
                    - (gradient[i] * opening + normal[i] * turning) * (slope * force);
            }
        }
        sum
    }

    /// The same for a semidefinite matrix with this normal `stiffness`. What it leaves out is of the order of the strain.
    fn convex_product(&self, stiffness: f64, moves: &Corners) -> Corners {
        let normal = self.gap_gradient();
        let push = stiffness * product(&normal, moves);
        let Some((fade, whole)) = &self.fade else { return normal.map(|gradient| gradient * push) };
        let (slope, [convex, _]) = (whole.at(self.meeting.gap)[0] * fade.factor[1], fade.curvature(moves));
        [0, 1, 2, 3].map(|i| normal[i] * push + convex[i] * slope)
    }
}

impl Contact {
    /// A pair's share of the area. Between bodies each side has pairs of its own, so they count half.
    fn weight(&self, pair: &Pair, points: [u32; 4]) -> f64 {
        let (surface, key) = (&self.surface, pair.key);
        let area = |point: u32| surface.point_areas[point as usize];
        let share = match key.kind {
            Kind::Edges => {
                0.5 * (surface.edge_areas[key.first as usize] + surface.edge_areas[key.second as usize])
            }
            _ if surface.node(key.first).is_some() => area(key.first),
            _ if surface.is_bond(key.second) => 1.0,
            _ => surface.area_vector(key.second, &surface.rest).norm() / (6.0 * surface.mean_area),
        };
        if self.obstacle_of(points).is_some() { share } else { 0.5 * share }
    }

    pub(super) fn push(&self, touch: &Touch, pair: &Pair, layout: Layout) -> Push {
        let (meeting, is_barrier) = (self.meeting(pair, layout), self.is_barrier());
        // A barrier with a short reach is as much stiffer as keeps its energy.
        let factor = || {
            self.weight(pair, meeting.points)
                * (self.law.distance / pair.reach).powi(2)
                * 2f64.powi(touch.doublings)
        };
        let spring = Spring {
            is_barrier,
            stiffness: self.law.stiffness * if is_barrier { factor() } else { 1.0 },
            reach: pair.reach,
        };
        if pair.key.kind == Kind::Edges {
            let edges = |x: Corners| [x[1] - x[0], x[3] - x[2]];
            let ([a, b], rest) =
                (edges(meeting.corners), edges(super::pair::gather(&self.surface.rest, meeting.points)));
            let threshold = NEARLY_PARALLEL * rest[0].norm_squared() * rest[1].norm_squared();
            let share = a.cross(&b).norm_squared() / threshold;
            if share < 1.0 {
                let factor =
                    [share * (2.0 - share), 2.0 * (1.0 - share) / threshold, -2.0 / threshold.powi(2)];
                let faded = Spring { stiffness: spring.stiffness * factor[0], ..spring };
                return Push { meeting, spring: faded, fade: Some((Fade { edges: [a, b], factor }, spring)) };
            }
        }
        Push { meeting, spring, fade: None }
    }

    pub(super) fn pushes<'a>(
        &'a self,
        touch: &'a Touch,
        displacement: &'a [f64],
    ) -> impl Iterator<Item = (&'a Pair, Push)> {
        touch.pairs.iter().map(move |pair| (pair, self.push(touch, pair, touch.layout(displacement))))
    }

    pub(super) fn scatter(&self, points: [u32; 4], values: &Corners, scale: f64, out: &mut [f64]) {
        self.moving_corners(points).for_each(|(corner, node)| add_at_node(out, node, values[corner] * scale));
    }

    /// Returns the energy.
    pub fn add_normal_forces(&self, touch: &Touch, displacement: &[f64], forces: &mut [f64]) -> f64 {
        let energies = self.pushes(touch, displacement).map(|(_, push)| {
            let (energy, own) = push.energy_and_forces();
            self.scatter(push.meeting.points, &own, 1.0, forces);
            energy
        });
        energies.sum()
    }

    pub fn add_normal_product(
        &self,
        touch: &Touch,
        displacement: &[f64],
        scale: f64,
        direction: &[f64],
        out: &mut [f64],
    ) {
        for (_, push) in self.pushes(touch, displacement) {
            let points = push.meeting.points;
            self.scatter(points, &push.exact_product(&self.at_corners(direction, points)), scale, out);
        }
    }

    pub fn add_normal_matrix(
        &self,
        touch: &Touch,
        displacement: &[f64],
        scale: f64,
        structure: Structure,
        matrix: &mut BlockMatrix,
    ) {
        let is_exact = structure == Structure::Exact;
        for (pair, push) in self.pushes(touch, displacement) {
            let Meeting { points, nearest, gap, .. } = push.meeting;
            let stiffness = push.spring.secant(gap, pair.expected);
            // The turning of the normal balances the stress that the force causes in a body that rolls. Around an edge or a
            // corner it is of the order of force over gap, and would only make the matrix indefinite.
            let is_curved = structure == Structure::Symmetric
                && pair.key.kind != Kind::Plane
                && nearest.freedom() == 2
                && push.fade.is_none();
            let bending = if is_curved {
                push.force().min(pair.expected.unwrap_or(f64::INFINITY)).max(0.0)
            } else {
                0.0
            };
            if !is_exact && push.fade.is_none() && bending == 0.0 {
                self.add_blocks(
                    points,
                    nearest.weights,
                    nearest.normal * nearest.normal.transpose() * (scale * stiffness),
                    matrix,
                );
                continue;
            }
            for (corner, column) in self.moving_corners(points) {
                let products = [0, 1, 2].map(|axis| {
                    let moves = std::array::from_fn(|other| {
                        Vec3::ith(axis, if other == corner { scale } else { 0.0 })
                    });
                    if is_exact {
                        return push.exact_product(&moves);
                    }
                    let (convex, curvature) =
                        (push.convex_product(stiffness, &moves), nearest.curvature(&moves));
                    [0, 1, 2, 3].map(|i| convex[i] - curvature[i] * bending)
                });
                for (other, row) in self.moving_corners(points) {
                    matrix.columns_mut().add(
                        row as u32,
                        column as u32,
                        &Mat3::from_fn(|i, j| products[j][other][i]),
                    );
                }
            }
        }
    }

    /// Adds w_i w_j `block` for each two nodes among the corners.
    pub(super) fn add_blocks(
        &self,
        points: [u32; 4],
        weights: [f64; 4],
        block: Matrix3<f64>,
        matrix: &mut BlockMatrix,
    ) {
        let (corners, mut columns) =
            (self.moving_corners(points).filter(|&(corner, _)| weights[corner] != 0.0), matrix.columns_mut());
        for (first, column) in corners.clone() {
            for (second, row) in corners.clone() {
                let weight = weights[first] * weights[second];
                columns.add(row as u32, column as u32, &Mat3::from_fn(|i, j| weight * block[(i, j)]));
            }
        }
    }
}
