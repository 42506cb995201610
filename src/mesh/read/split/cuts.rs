//! How each quadrilateral is cut into triangles. The cut depends on the face alone, so both its cells agree.

use super::CellFace;
use crate::math::Vec3;
use crate::mesh::Simplex;
use fnv::FnvHashMap;
use std::cmp::Ordering;

/// The other diagonal is taken where the usual one leaves a triangle with less than this fraction of its least.
const LOPSIDED: f64 = 0.2;

/// How far a triangle of the file binds the quadrilateral that it is half of.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binding {
    Listed,
    OfSolid,
}

/// Orders nodes by their height along a direction that no mesh is likely to follow. So a mesh splits alike however it
/// is numbered, and so do two faces that touch and will be welded.
pub fn lower(points: &[Vec3], a: u32, b: u32) -> Ordering {
    let height = |node: u32| points[node as usize].dot(&Vec3::new(1.0, 0.754_877_666, 0.569_840_291));
    height(a).total_cmp(&height(b)).then(a.cmp(&b))
}

#[derive(Default)]
pub struct Cuts {
    halves: FnvHashMap<Simplex, Binding>,
    /// The added node in the middle of each quadrilateral that is cut into four.
    centres: FnvHashMap<Simplex, u32>,
}

impl Cuts {
    pub fn bind(&mut self, triangle: Simplex, binding: Binding) {
        let known = self.halves.entry(triangle).or_insert(binding);
        *known = binding.max(*known);
    }

    /// The bindings of the two triangles at the diagonal from `a` to `c`, the stronger first.
    fn bindings(&self, [a, b, c, d]: [u32; 4]) -> [Option<Binding>; 2] {
        if self.halves.is_empty() {
            return [None; 2];
        }
        let [one, other] = [b, d].map(|wing| self.halves.get(&Simplex::new([a, wing, c])).copied());
        [one.max(other), one.min(other)]
    }

    pub fn centre(&self, quad: [u32; 4]) -> Option<u32> {
        if self.centres.is_empty() { None } else { self.centres.get(&Simplex::new(quad)).copied() }
    }

    /// Whether a quadrilateral has no centre yet, and no triangle that forbids one.
    pub fn may_have_centre(&self, quad @ [a, b, c, d]: [u32; 4]) -> bool {
        self.centre(quad).is_none() && self.bindings(quad)[0].or(self.bindings([b, c, d, a])[0]).is_none()
    }

    pub fn set_centre(&mut self, quad: [u32; 4], node: u32) {
        self.centres.insert(Simplex::new(quad), node);
    }

    /// Appends the triangles of a face, which turn as it does.
    pub fn cut(&self, face: CellFace, points: &[Vec3], triangles: &mut Vec<[u32; 3]>) {
        match face {
            CellFace::Triangle(corners) => triangles.push(corners),
            CellFace::Quad(quad) if let Some(centre) = self.centre(quad) => {
                triangles.extend(face.sides().map(|[a, b]| [a, b, centre]))
            }
            CellFace::Quad(quad) => {
                let [a, b, c, d] = self.starting_on_diagonal(quad, points);
                triangles.extend([[a, b, c], [a, c, d]]);
            }
        }
    }

    /// The diagonal from the lowest node leaves every cell a corner to be split from (Dompierre, Labbé, Vallet and
    /// Camarero 1999, "How to subdivide pyramids, prisms and hexahedra into tetrahedra").
    fn starting_on_diagonal(&self, mut quad: [u32; 4], points: &[Vec3]) -> [u32; 4] {
        let lowest = (0..4).min_by(|&a, &b| lower(points, quad[a], quad[b])).unwrap_or(0);
        quad.rotate_left(lowest);
        let [a, b, c, d] = quad;
        let other = [b, c, d, a];
        let takes_other = match self.bindings(other).cmp(&self.bindings(quad)) {
            Ordering::Equal => {
                // In one order from either side, so that round-off is the same.
                let [a, b, c, d] = [a, b.min(d), c, b.max(d)].map(|node| points[node as usize]);
                let normal = (c - a).cross(&(d - b));
                let area = |p: Vec3, q: Vec3, r: Vec3| (q - p).cross(&(r - p)).dot(&normal);
                area(a, b, c).min(area(a, c, d)) < LOPSIDED * area(b, c, d).min(area(b, d, a))
            }
            order => order.is_gt(),
        };
        if takes_other { other } else { quad }
    }
}
