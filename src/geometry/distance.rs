//! The closest points of two primitives, with the gradient and the Hessian of their distance.
//!
//! The vector between them is r = x_i − x_j + Σ θ_m a_m, where each span a_m is an edge along which one of them can
//! slide. It is Σ w_i x_i, and the gradient of its length is w_i n.

use crate::math::{Mat3, Vec3};

/// Edges are parallel where the squared sine of their angle is below this.
const PARALLEL: f64 = 1e-20;

/// The corners of the first primitive, then those of the second.
pub type Corners = [Vec3; 4];

/// The edge x_head − x_tail, and the vector whose product with it is 1, and with any other span 0.
#[derive(Clone, Copy)]
struct SlidingEdge {
    head: usize,
    tail: usize,
    dual: Vec3,
}

#[derive(Clone, Copy)]
pub struct ClosestPoints {
    pub weights: [f64; 4],
    /// From the second primitive to the first.
    pub normal: Vec3,
    pub distance: f64,
    shape: PairShape,
}

#[derive(Clone, Copy)]
enum PairShape {
    /// Points, edges and triangles, with their spans.
    Straight([Option<SlidingEdge>; 2]),
    Curved(CurvedSurface),
}

/// A rigid curved surface as the second primitive. The first is a point, or an edge.
#[derive(Clone, Copy)]
pub(super) struct CurvedSurface {
    /// The Hessian of a point's distance from it is Σ b bᵀ over these.
    pub bends: [Vec3; 2],
    /// x_1 − x_0, if the closest point can slide along that.
    pub edge: Option<Vec3>,
}

impl ClosestPoints {
    #[inline(always)]
    fn new(
        [i, j]: [usize; 2],
        spans: [Option<SlidingEdge>; 2],
        x: &Corners,
        normal: Vec3,
        distance: f64,
    ) -> Self {
        let mut weights = [0.0; 4];
        (weights[i], weights[j]) = (1.0, -1.0);
        for span in &spans {
            if let Some(SlidingEdge { head, tail, dual }) = *span {
                let coordinate = dual.dot(&(x[j] - x[i]));
                weights[head] += coordinate;
                weights[tail] -= coordinate;
            }
        }
        Self { weights, normal, distance, shape: PairShape::Straight(spans) }
    }

    pub(super) fn on_curved(weights: [f64; 4], normal: Vec3, distance: f64, surface: CurvedSurface) -> Self {
        Self { weights, normal, distance, shape: PairShape::Curved(surface) }
    }

    fn spans(&self) -> &[Option<SlidingEdge>; 2] {
        match &self.shape {
            PairShape::Straight(spans) => spans,
            PairShape::Curved(_) => &[None; 2],
        }
    }

    #[inline(always)]
    fn along(between: Vec3, ends: [usize; 2], span: Option<SlidingEdge>, x: &Corners) -> Self {
        let distance = between.norm();
        Self::new(
            ends,
            [span, None],
            x,
            if distance > 0.0 { between / distance } else { Vec3::y() },
            distance,
        )
    }

    pub fn of_points(x: &Corners) -> Self {
        Self::along(x[0] - x[1], [0, 1], None, x)
    }

    /// Corner `point` and the edge between two others. The first primitive ends before corner `split`.
    #[inline(always)]
    fn of_point_and_edge(x: &Corners, point: usize, [start, end]: [usize; 2], split: usize) -> Self {
        let (edge, arm) = (x[end] - x[start], x[point] - x[start]);
        let (reach, length) = (arm.dot(&edge), edge.norm_squared());
        let base = if reach >= length { end } else { start };
        let (ends, [head, tail], sign) = if point < split {
            ([point, base], [start, end], 1.0)
        } else {
            ([base, point], [end, start], -1.0)
        };
        if reach <= 0.0 || reach >= length {
            return Self::along(x[ends[0]] - x[ends[1]], ends, None, x);
        }
        let span = SlidingEdge { head, tail, dual: edge * (-sign / length) };
        Self::along((arm - edge * (reach / length)) * sign, ends, Some(span), x)
    }

    /// Across two spans. The distance is negative behind their cross product. `None` if they are parallel.
    #[inline(always)]
    fn across(x: &Corners, ends: [usize; 2], spans: [[usize; 2]; 2]) -> Option<Self> {
        let [[a_head, a_tail], [b_head, b_tail]] = spans;
        let (a, b) = (x[a_head] - x[a_tail], x[b_head] - x[b_tail]);
        let area = a.cross(&b);
        let size = area.norm_squared();
        if size > PARALLEL * a.norm_squared() * b.norm_squared() {
            let (reciprocal, normal) = (area * size.recip(), area * size.sqrt().recip());
            let spans = [
                Some(SlidingEdge { head: a_head, tail: a_tail, dual: b.cross(&reciprocal) }),
                Some(SlidingEdge { head: b_head, tail: b_tail, dual: reciprocal.cross(&a) }),
            ];
            Some(Self::new(ends, spans, x, normal, normal.dot(&(x[ends[0]] - x[ends[1]]))))
        } else {
            None
        }
    }

    /// A point and the whole plane of a triangle, whose front is positive.
    #[inline]
    pub fn of_point_and_plane(x: &Corners) -> Option<Self> {
        Self::across(x, [0, 1], [[1, 2], [1, 3]])
    }

    pub fn of_point_and_triangle(x: &Corners) -> Self {
        let plane = Self::of_point_and_plane(x);
        if let Some(inner) = plane.filter(|plane| plane.weights[1..].iter().all(|&weight| weight <= 0.0)) {
            return inner.seen_from(inner.distance.signum());
        }
        let rim = [(1, [2, 3]), (2, [3, 1]), (3, [1, 2])].into_iter();
        let facing = rim.filter(|&(opposite, _)| plane.is_none_or(|plane| plane.weights[opposite] > 0.0));
        nearest(facing.map(|(_, edge)| Self::of_point_and_edge(x, 0, edge, 1)))
            .unwrap_or_else(|| Self::of_points(x))
    }

    /// The whole lines of two edges. The distance changes its sign as they cross, and when either is reversed.
    #[inline(always)]
    pub fn of_lines(x: &Corners) -> Option<Self> {
        Self::across(x, [0, 2], [[1, 0], [2, 3]])
    }

    pub fn of_edges(x: &Corners) -> Self {
        let lines = Self::of_lines(x);
        // The nearest points include the end whose opposite has a weight of the wrong sign.
        let is_past =
            |end: usize| lines.is_none_or(|lines| lines.weights[end ^ 1] * [1.0, -1.0][end / 2] < 0.0);
        let ends = (0..4).filter(|&end| is_past(end));
        let outer = nearest(ends.map(|end| Self::of_point_and_edge(x, end, [[2, 3], [0, 1]][end / 2], 2)));
        outer
            .or(lines.map(|lines| lines.seen_from(lines.distance.signum())))
            .expect("parallel edges have ends")
    }

    /// With the normal and the distance times `side`, which is 1 or −1.
    pub fn seen_from(self, side: f64) -> Self {
        Self { normal: self.normal * side, distance: self.distance * side, ..self }
    }

    /// How many ways the nearest points can slide along straight lines.
    pub fn freedom(&self) -> usize {
        match self.shape {
            PairShape::Straight(spans) => spans.iter().flatten().count(),
            PairShape::Curved(CurvedSurface { bends, edge }) => {
                bends.iter().filter(|&&bend| bend == Vec3::zeros()).count() + usize::from(edge.is_some())
            }
        }
    }

    /// Σ w_i `values`_i: the value on the first primitive less that on the second.
    pub fn relative(&self, values: &Corners) -> Vec3 {
        (0..4).map(|i| values[i] * self.weights[i]).sum()
    }

    /// For a point and a plane: how far outside the triangle's edge across from `corner` the point is.
    pub fn beyond(&self, corner: usize) -> f64 {
        let [a, b] = self.spans().map(|span| span.map_or(Vec3::zeros(), |span| span.dual));
        self.weights[corner + 1] / [a + b, a, b][corner].norm()
    }

    /// Where both can slide, so that they have a plane between them: the Hessian of the distance, by blocks. With τ_j the
    /// tilt of the normal as corner j moves along it, a block is −w_i τ_j nᵀ − w_j n τ_iᵀ − d (τ_i · τ_j) n nᵀ.
    #[inline(always)]
    pub fn planar_hessian(&self) -> impl Fn(usize, usize) -> Mat3<f64> {
        let (Self { weights, normal, distance, .. }, mut tilts) = (*self, [Vec3::zeros(); 4]);
        for span in self.spans().iter().flatten() {
            tilts[span.head] += span.dual;
            tilts[span.tail] -= span.dual;
        }
        move |row, column| {
            let left = tilts[column] * -weights[row] - normal * (distance * tilts[row].dot(&tilts[column]));
            let right = tilts[row] * -weights[column];
            Mat3::from_fn(|i, j| left[i] * normal[j] + normal[i] * right[j])
        }
    }

    /// For the lines of the edges `x`: how far past the end at `corner` the closest point of its line is.
    pub fn past_end(&self, x: &Corners, corner: usize) -> f64 {
        self.weights[corner ^ 1] * [-1.0, 1.0][corner / 2] * (x[corner] - x[corner ^ 1]).norm()
    }

    /// The product of the distance's Hessian with a move of the corners.
    pub fn curvature(&self, moves: &Corners) -> Corners {
        if let PairShape::Curved(surface) = self.shape {
            return self.curvature_on(surface, moves);
        }
        let (spans, relative) = (|| self.spans().iter().flatten(), self.relative(moves));
        let tilt: Vec3 =
            spans().map(|span| span.dual * self.normal.dot(&(moves[span.head] - moves[span.tail]))).sum();
        let swing = match self.spans() {
            [None, _] => relative - self.normal * self.normal.dot(&relative),
            [Some(span), None] => {
                let free = self.normal.cross(&span.dual).normalize();
                free * free.dot(&relative)
            }
            _ => Vec3::zeros(),
        };
        let turn = if self.freedom() < 2 { swing / self.distance - tilt } else { -tilt };
        let mut product = self.weights.map(|weight| turn * weight);
        for span in spans() {
            let slide = self.normal * -span.dual.dot(&(relative + tilt * self.distance));
            product[span.head] += slide;
            product[span.tail] -= slide;
        }
        product
    }

    /// The closest point of an edge slides so as to keep the normal across that edge.
    fn curvature_on(&self, CurvedSurface { bends, edge }: CurvedSurface, moves: &Corners) -> Corners {
        let bent = |vector: Vec3| bends.iter().map(|bend| bend * bend.dot(&vector)).sum::<Vec3>();
        let turn = bent(self.relative(moves));
        let Some(edge) = edge else { return self.weights.map(|weight| turn * weight) };
        let slide = -(turn.dot(&edge) + self.normal.dot(&(moves[1] - moves[0]))) / bent(edge).dot(&edge);
        let mut product = self.weights.map(|weight| (turn + bent(edge) * slide) * weight);
        product[0] -= self.normal * slide;
        product[1] += self.normal * slide;
        product
    }
}

fn nearest(choices: impl Iterator<Item = ClosestPoints>) -> Option<ClosestPoints> {
    choices.reduce(|best, other| if other.distance < best.distance { other } else { best })
}
