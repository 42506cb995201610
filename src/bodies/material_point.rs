//! A point that is fixed in a body, and the search for the one nearest to a place.

use super::Body;
use super::fracture::Renumbering;
use crate::fem::ElementKind;
use crate::geometry::ClosestPoints;
use crate::math::{Vec3, at_node};
use crate::mesh::{TET_EDGES, bounds};
use nalgebra::Matrix3;

/// Distances that differ by less than this fraction of a body's shortest edge are equal.
const TIE: f64 = 1e-9;

/// A smaller value of a shape function is round-off. Without it, a point on a face depends on that face alone.
const NEGLIGIBLE: f64 = 1e-12;

/// Of the search within a curved element, which converges quadratically to a point inside, and linearly otherwise.
const MOST_ITERATIONS: usize = 40;

#[derive(Clone)]
pub struct MaterialPoint {
    /// Which of its body's cells holds it, unless it is a node.
    pub cell: Option<usize>,
    /// Each node a on which it depends, with its shape function Nₐ there.
    pub shape_values: Vec<(usize, f64)>,
}

impl MaterialPoint {
    pub fn at_node(node: usize) -> Self {
        Self { cell: None, shape_values: vec![(node, 1.0)] }
    }

    /// The node of `body` nearest to `place`. A tie goes to the one that its file lists first.
    pub fn nearest_node(body: &dyn Body, rest: &[Vec3], place: Vec3) -> Self {
        let distance = |node: usize| (rest[node] - place).norm();
        let nearest =
            body.numbered_nodes().min_by(|a, b| distance(a.0).total_cmp(&distance(b.0)).then(a.1.cmp(&b.1)));
        Self::at_node(nearest.expect("a body has nodes").0)
    }

    /// The point of `body` at `place`, or else the nearest. A tie goes to a node, and then to the last cell.
    pub fn nearest(body: &dyn Body, rest: &[Vec3], place: Vec3) -> Self {
        let mut best = Self::nearest_node(body, rest, place);
        let tie = Self::tie(body);
        let mut to_beat = (best.position(rest) - place).norm() - tie;
        if to_beat <= 0.0 {
            return best;
        }
        let mut offsets = Vec::new();
        for (cell, nodes) in body.cells().connectivity().enumerate() {
            offsets.clear();
            offsets.extend(nodes.iter().map(|&node| rest[node as usize] - place));
            if distance_to_bounds(&offsets) >= to_beat {
                continue;
            }
            let values = shape_values_nearest_origin(&offsets);
            let distance = combine(&offsets, &values).norm();
            if distance < to_beat {
                to_beat = to_beat.min(distance + tie);
                let all = nodes.iter().map(|&node| node as usize).zip(values);
                let shape_values = all.filter(|(_, value)| value.abs() > NEGLIGIBLE).collect();
                best = Self { cell: Some(cell), shape_values };
            }
        }
        best
    }

    /// In m: distances to `body` that differ by less are equal.
    pub fn tie(body: &dyn Body) -> f64 {
        TIE * body.data().min_edge
    }

    /// The same point of the `cracked` body. It stays with its cell, or with the first copy of its node.
    pub fn cracked(&self, cracked: &dyn Body, renumbering: &Renumbering) -> Self {
        let Some(cell) = self.cell else {
            return Self::at_node(renumbering.first_copy(self.shape_values[0].0));
        };
        let cells = cracked.cells();
        let nodes = cells.connectivity().nth(cell).expect("cracks keep every cell");
        let copy = |&(origin, value): &(usize, f64)| {
            let copy = nodes.iter().find(|&&node| renumbering.origins[node as usize] as usize == origin);
            (*copy.expect("a cell has a copy of each of its nodes") as usize, value)
        };
        Self { cell: self.cell, shape_values: self.shape_values.iter().map(copy).collect() }
    }

    /// Where it is at rest.
    pub fn position(&self, rest: &[Vec3]) -> Vec3 {
        self.interpolate(&|node| rest[node])
    }

    /// The value there of a flat nodal vector, such as the displacement.
    pub fn read(&self, field: &[f64]) -> Vec3 {
        self.interpolate(&|node| at_node(field, node))
    }

    /// At a node this is the node's own value, to the bit.
    fn interpolate(&self, nodal: &dyn Fn(usize) -> Vec3) -> Vec3 {
        let terms = self.shape_values.iter().map(|&(node, value)| nodal(node) * value);
        terms.reduce(|sum, term| sum + term).expect("shape functions sum to 1")
    }
}

fn combine(points: &[Vec3], weights: &[f64]) -> Vec3 {
    points.iter().zip(weights).map(|(point, &weight)| point * weight).sum()
}

/// From the origin to a box around the cell of these `nodes`. A curved cell lies within its Bézier control points.
fn distance_to_bounds(nodes: &[Vec3]) -> f64 {
    let (mut low, mut high) = bounds(nodes);
    for (middle, [a, b]) in nodes.iter().skip(4).zip(TET_EDGES) {
        let control = 2.0 * middle - 0.5 * (nodes[a] + nodes[b]);
        low = low.inf(&control);
        high = high.sup(&control);
    }
    low.sup(&-high).sup(&Vec3::zeros()).norm()
}

/// The shape functions of a line, a triangle or a tetrahedron, at its point nearest to the origin.
fn shape_values_nearest_origin(nodes: &[Vec3]) -> Vec<f64> {
    match *nodes {
        [a, b] => {
            let along = (a.dot(&(a - b)) / (a - b).norm_squared()).clamp(0.0, 1.0);
            vec![1.0 - along, along]
        }
        [a, b, c] => nearest_in_triangle([a, b, c]).to_vec(),
        [a, b, c, d] => nearest_in_tetrahedron([a, b, c, d]).to_vec(),
        _ => nearest_in_curved_tetrahedron(nodes),
    }
}

/// The barycentric coordinates of the point nearest to the origin.
fn nearest_in_triangle([a, b, c]: [Vec3; 3]) -> [f64; 3] {
    let [_, weights @ ..] = ClosestPoints::of_point_and_triangle(&[Vec3::zeros(), a, b, c]).weights;
    weights.map(|weight| -weight)
}

/// The barycentric coordinates of the point nearest to the origin.
fn nearest_in_tetrahedron(corners @ [a, b, c, d]: [Vec3; 4]) -> [f64; 4] {
    if let Some(inverse) = Matrix3::from_columns(&[b - a, c - a, d - a]).try_inverse() {
        let place = inverse * -a;
        let coordinates = [1.0 - place.sum(), place.x, place.y, place.z];
        if coordinates.iter().all(|&coordinate| coordinate >= 0.0) {
            return coordinates;
        }
    }
    let on_faces = [[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]].map(|face: [usize; 3]| {
        let mut coordinates = [0.0; 4];
        for (corner, weight) in face.into_iter().zip(nearest_in_triangle(face.map(|corner| corners[corner])))
        {
            coordinates[corner] = weight;
        }
        coordinates
    });
    let distance = |coordinates: &[f64; 4]| combine(&corners, coordinates).norm();
    on_faces.into_iter().min_by(|a, b| distance(a).total_cmp(&distance(b))).expect("there are four faces")
}

/// The shape functions at the ξ that minimises ‖X(ξ)‖, by Gauss-Newton: each step goes towards the nearest point of
/// the straight tetrahedron that is tangent to the map, and is halved until it comes closer.
fn nearest_in_curved_tetrahedron(nodes: &[Vec3]) -> Vec<f64> {
    let kind = ElementKind::Quadratic;
    let position = |place: Vec3| combine(nodes, &kind.shape_values(place.into()));
    let mut place = Vec3::repeat(0.25);
    for _ in 0..MOST_ITERATIONS {
        let gradients = kind.shape_gradients(place.into());
        let jacobian: Matrix3<f64> =
            nodes.iter().zip(gradients).map(|(node, slope)| node * Vec3::from(slope).transpose()).sum();
        let here = position(place);
        let corners = [Vec3::zeros(), Vec3::x(), Vec3::y(), Vec3::z()];
        let [_, target @ ..] =
            nearest_in_tetrahedron(corners.map(|corner| here + jacobian * (corner - place)));
        let mut step = Vec3::from(target) - place;
        while step.norm() > f64::EPSILON && position(place + step).norm() >= here.norm() {
            step *= 0.5;
        }
        if step.norm() > f64::EPSILON {
            place += step;
        } else {
            break;
        }
    }
    kind.shape_values(place.into())
}
