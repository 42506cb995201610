//! The hierarchical basis of one degree more than an element has, on the unit tetrahedron.
//!
//! With barycentric coordinates L, its functions are Lᵢ at the corners, 4 Lᵢ Lⱼ and Lᵢ Lⱼ (Lᵢ − Lⱼ) on the edges, and
//! Lᵢ Lⱼ Lₖ on the faces. Gradients and stresses are expanded in orthonormal polynomials, here called *moments*, so that
//! an integral is a plain sum over them. Moment 0 is the mean, and moments 1 to 3 are linear.

use crate::fem::ElementKind;
use crate::mesh::TET_EDGES;
use std::ops::Range;
use std::sync::LazyLock;

/// Those of the cubic basis, and of its gradients.
pub const MOST_SHAPES: usize = 20;
pub const MOST_MOMENTS: usize = 10;

/// The quadrature points of the quadratic element.
pub const MOST_POINTS: usize = 4;

/// Gauss and Legendre's rule of four points on [−1, 1]: the positive places, with their weights.
const GAUSS: [(f64, f64); 2] =
    [(0.339_981_043_584_856_3, 0.652_145_154_862_546_1), (0.861_136_311_594_052_6, 0.347_854_845_137_453_9)];

pub type Barycentric = [f64; 4];

#[derive(Clone, Copy, PartialEq)]
pub enum ShapeKind {
    Corner,
    Edge,
    CubicEdge,
    Face,
}

#[derive(Clone, Copy)]
pub struct HierarchicalShape {
    pub kind: ShapeKind,
    /// In rising order, with the last repeated.
    pub corners: [usize; 3],
}

impl HierarchicalShape {
    fn all() -> Vec<Self> {
        let corners = (0..4).map(|corner| Self { kind: ShapeKind::Corner, corners: [corner; 3] });
        let edges = |kind| TET_EDGES.map(|[a, b]| Self { kind, corners: [a.min(b), a.max(b), a.max(b)] });
        let faces = [[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]]
            .map(|corners| Self { kind: ShapeKind::Face, corners });
        corners.chain(edges(ShapeKind::Edge)).chain(edges(ShapeKind::CubicEdge)).chain(faces).collect()
    }

    pub fn value(self, place: Barycentric) -> f64 {
        let [a, b, c] = self.corners.map(|corner| place[corner]);
        match self.kind {
            ShapeKind::Corner => a,
            ShapeKind::Edge => 4.0 * a * b,
            ShapeKind::CubicEdge => a * b * (a - b),
            ShapeKind::Face => a * b * c,
        }
    }

    /// ∂/∂ξ, where ξ = (L₁, L₂, L₃).
    fn gradient(self, place: Barycentric) -> [f64; 3] {
        let [a, b, c] = self.corners.map(|corner| place[corner]);
        let partials = match self.kind {
            ShapeKind::Corner => [1.0, 0.0, 0.0],
            ShapeKind::Edge => [4.0 * b, 4.0 * a, 0.0],
            ShapeKind::CubicEdge => [b * (2.0 * a - b), a * (a - 2.0 * b), 0.0],
            ShapeKind::Face => [b * c, a * c, a * b],
        };
        let mut by_corner = [0.0; 4];
        for (corner, partial) in self.corners.into_iter().zip(partials) {
            by_corner[corner] += partial;
        }
        [1, 2, 3].map(|corner| by_corner[corner] - by_corner[0])
    }

    /// The corner, or the middle of the edge or the face.
    fn center(self) -> Barycentric {
        let mut place = [0.0; 4];
        self.corners.into_iter().for_each(|corner| place[corner] = 1.0);
        let count: f64 = place.iter().sum();
        place.map(|share| share / count)
    }
}

/// A product rule on the collapsed cube, exact to degree 5. Its weights sum to 1.
struct CollapsedRule(Vec<(Barycentric, f64)>);

impl CollapsedRule {
    fn new() -> Self {
        let line =
            GAUSS.map(|(x, weight)| [(0.5 - 0.5 * x, 0.5 * weight), (0.5 + 0.5 * x, 0.5 * weight)]).concat();
        let mut points = Vec::new();
        for &(a, weight_a) in &line {
            for &(b, weight_b) in &line {
                for &(c, weight_c) in &line {
                    let left = (1.0 - a) * (1.0 - b);
                    let weight = 6.0 * weight_a * weight_b * weight_c * (1.0 - a) * left;
                    points.push(([left * (1.0 - c), a, b * (1.0 - a), left * c], weight));
                }
            }
        }
        Self(points)
    }

    fn mean(&self, value: &dyn Fn(usize, Barycentric) -> f64) -> f64 {
        self.0.iter().enumerate().map(|(point, &(place, weight))| weight * value(point, place)).sum()
    }

    /// The first `count` orthonormal polynomials, by Gram and Schmidt: each at the rule's points, then at `others`.
    fn orthonormal(&self, count: usize, others: &[Barycentric]) -> Vec<Vec<f64>> {
        let places = || self.0.iter().map(|&(place, _)| place).chain(others.iter().copied());
        let monomials = |[_, x, y, z]: Barycentric| [1.0, x, y, z, x * x, y * y, z * z, x * y, y * z, x * z];
        let mut polynomials: Vec<Vec<f64>> = Vec::new();
        for index in 0..count {
            let mut next: Vec<f64> = places().map(|place| monomials(place)[index]).collect();
            for earlier in &polynomials {
                let overlap = self.mean(&|point, _| next[point] * earlier[point]);
                next.iter_mut().zip(earlier).for_each(|(value, earlier)| *value -= overlap * earlier);
            }
            let norm = self.mean(&|point, _| next[point] * next[point]).sqrt();
            polynomials.push(next.iter().map(|value| value / norm).collect());
        }
        polynomials
    }
}

type Rows = Vec<Vec<f64>>;

fn rows(height: usize, width: usize, entry: &dyn Fn(usize, usize) -> f64) -> Rows {
    (0..height).map(|row| (0..width).map(|column| entry(row, column)).collect()).collect()
}

pub struct HierarchicalBasis {
    /// The first `own` of them span the element's space. The others enrich it.
    pub shapes: Vec<HierarchicalShape>,
    pub own: usize,
    /// By moment and shape: that moment of ∂/∂ξ.
    pub slopes: Vec<Vec<[f64; 3]>>,
    /// By quadrature point of the element, and moment. The element's stress has as many moments as points.
    pub at_points: Rows,
    /// From moments to values at the nodes of a continuous field of their degree, and back. The nodes are at the
    /// centres of the first shapes.
    pub to_nodes: Rows,
    pub from_nodes: Rows,
    /// The shapes that are nodal functions of the element too, and have a positive integral: the corners of a linear
    /// element, and the edges of a quadratic one. Their nodes tell the body force.
    pub carriers: Range<usize>,
    /// By shape and carrier: the mean of the shape times the linear field that best fits 1 at that carrier alone.
    pub body_loads: Rows,
    /// By corner and carrier: what lumping adds to that mean.
    pub excess_loads: Rows,
    /// By two own shapes: the mean of their product as lumping has it, less its true mean.
    pub lumping_excess: Rows,
}

impl HierarchicalBasis {
    pub fn above(element: ElementKind) -> &'static Self {
        static QUADRATIC: LazyLock<HierarchicalBasis> = LazyLock::new(|| {
            HierarchicalBasis::new(ElementKind::Linear, ElementKind::Linear.nodes()..10, 0..4)
        });
        static CUBIC: LazyLock<HierarchicalBasis> = LazyLock::new(|| {
            HierarchicalBasis::new(ElementKind::Quadratic, ElementKind::Quadratic.nodes()..MOST_SHAPES, 4..10)
        });
        match element {
            ElementKind::Linear => &QUADRATIC,
            ElementKind::Quadratic => &CUBIC,
        }
    }

    fn new(element: ElementKind, enriching: Range<usize>, carriers: Range<usize>) -> Self {
        let shapes = HierarchicalShape::all()[..enriching.end].to_vec();
        // The gradients of the richer basis are of the element's own degree, so they have a moment for each node.
        let (own, rule) = (enriching.start, CollapsedRule::new());
        let nodes: Vec<Barycentric> = shapes[..own].iter().map(|shape| shape.center()).collect();
        let points =
            element.quadrature().iter().map(|point| point.place).map(|[x, y, z]| [1.0 - x - y - z, x, y, z]);
        let others: Vec<Barycentric> = nodes.iter().copied().chain(points).collect();
        let polynomials = rule.orthonormal(own, &others);
        let (first_node, first_point, points) =
            (rule.0.len(), rule.0.len() + own, element.quadrature().len());

        let nodal: Rows = rule.0.iter().map(|&([_, x, y, z], _)| element.shape_values([x, y, z])).collect();
        let slope = |polynomial: &[f64], shape: HierarchicalShape| {
            [0, 1, 2].map(|axis| rule.mean(&|point, place| polynomial[point] * shape.gradient(place)[axis]))
        };
        let fitted = |carrier: HierarchicalShape, place: Barycentric| match carrier.kind {
            ShapeKind::Corner => carrier.value(place),
            _ => place[carrier.corners[0]] + place[carrier.corners[1]] - 1.0 / 3.0,
        };
        // Lumping scales the diagonal of the consistent matrix to the whole mass.
        let diagonal: Vec<f64> =
            (0..own).map(|node| rule.mean(&|point, _| nodal[point][node].powi(2))).collect();
        let excess = |value: &dyn Fn(Barycentric) -> f64| {
            let lumped: f64 = nodes.iter().zip(&diagonal).map(|(&node, mass)| mass * value(node)).sum();
            lumped / diagonal.iter().sum::<f64>() - rule.mean(&|_, place| value(place))
        };
        Self {
            slopes: polynomials
                .iter()
                .map(|own| shapes.iter().map(|&shape| slope(own, shape)).collect())
                .collect(),
            at_points: rows(points, points, &|point, moment| polynomials[moment][first_point + point]),
            to_nodes: rows(own, own, &|node, moment| polynomials[moment][first_node + node]),
            from_nodes: rows(own, own, &|moment, node| {
                rule.mean(&|point, _| polynomials[moment][point] * nodal[point][node])
            }),
            body_loads: rows(shapes.len(), carriers.len(), &|shape, carrier| {
                rule.mean(&|_, place| {
                    shapes[shape].value(place) * fitted(shapes[carriers.start + carrier], place)
                })
            }),
            excess_loads: rows(4, carriers.len(), &|corner, carrier| {
                excess(&|place| place[corner] * fitted(shapes[carriers.start + carrier], place))
            }),
            lumping_excess: rows(own, own, &|a, b| {
                excess(&|place| shapes[a].value(place) * shapes[b].value(place))
            }),
            shapes,
            own,
            carriers,
        }
    }

    pub fn moments(&self) -> usize {
        self.slopes.len()
    }

    pub fn points(&self) -> usize {
        self.at_points.len()
    }

    /// The shapes before this one are of too low a degree for their gradients to have this `moment`.
    #[inline(always)]
    pub fn first_with(moment: usize) -> usize {
        match moment {
            0 => 0,
            1..4 => 4,
            _ => 10,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_moments_give_back_each_gradient_at_the_nodes() {
        for element in [ElementKind::Linear, ElementKind::Quadratic] {
            let basis = HierarchicalBasis::above(element);
            for (index, shape) in basis.shapes.iter().enumerate() {
                for (node, values) in basis.shapes.iter().zip(&basis.to_nodes) {
                    for (axis, expected) in shape.gradient(node.center()).into_iter().enumerate() {
                        let moments = (0..basis.moments())
                            .filter(|&moment| index >= HierarchicalBasis::first_with(moment));
                        let found: f64 =
                            moments.map(|moment| values[moment] * basis.slopes[moment][index][axis]).sum();
                        assert!((found - expected).abs() < 1e-11, "{found} against {expected}");
                    }
                }
            }
        }
    }
}
