//! Meshes of triangles, as cloth and shells need them.

use super::Cells;
use crate::linalg::Graph;
use crate::math::{SortWith, Vec3};

/// A triangle is flat if its least height is below this fraction of its longest edge.
const FLAT: f64 = 1e-9;

/// The texture coordinates at the corners of a triangle.
pub type Texture = [[f64; 2]; 3];

#[derive(Default)]
pub struct Sheet {
    pub points: Vec<Vec3>,
    pub triangles: Vec<[u32; 3]>,
    pub textures: Vec<Texture>,
}

/// An edge, as one of its triangles has it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct HalfEdge {
    /// In order.
    pub ends: [u32; 2],
    pub triangle: u32,
    /// The triangle's third corner, and whether it goes round from the first end to the second.
    pub wing: u32,
    is_forward: bool,
}

/// The edges of some triangles, in order of their ends.
pub struct Edges(Vec<HalfEdge>);

impl Edges {
    pub fn new(triangles: &[[u32; 3]]) -> Self {
        let sides = (0..).zip(triangles).flat_map(|(triangle, &[a, b, c])| {
            [[a, b, c], [b, c, a], [c, a, b]].map(|[from, to, wing]| HalfEdge {
                ends: [from.min(to), from.max(to)],
                triangle,
                wing,
                is_forward: from < to,
            })
        });
        let mut sides: Vec<HalfEdge> = sides.collect();
        sides.sort_unstable();
        Self(sides)
    }

    /// The sides of each.
    pub fn iter(&self) -> impl Iterator<Item = &[HalfEdge]> {
        self.0.chunk_by(|a, b| a.ends == b.ends)
    }

    /// An edge at which the triangles fail to enclose a volume.
    pub fn leak(&self) -> Option<&[HalfEdge]> {
        self.iter().find(|sides| !matches!(sides, [first, second] if first.is_forward != second.is_forward))
    }

    /// A node at which the `triangles` form several fans, as in a bow tie.
    pub fn pinch(&self, triangles: &[[u32; 3]]) -> Option<u32> {
        let corners = triangles.as_flattened();
        let corner = |side: &HalfEdge, node: u32| {
            let first = 3 * side.triangle as usize;
            (first..first + 3).find(|&own| corners[own] == node).expect("an edge's end is a corner")
        };
        let mut fans = disjoint::DisjointSet::with_len(corners.len());
        for pair in self.iter().flat_map(|sides| sides.windows(2)) {
            for end in pair[0].ends {
                fans.join(corner(&pair[0], end), corner(&pair[1], end));
            }
        }
        let mut firsts = std::collections::HashMap::new();
        (0..corners.len())
            .find(|&own| !fans.is_joined(own, *firsts.entry(corners[own]).or_insert(own)))
            .map(|own| corners[own])
    }

    /// The triangles of each part that hangs together by edges of two triangles, each with whether it must be
    /// turned over to face as the first does.
    pub fn parts(&self) -> Vec<Vec<(usize, bool)>> {
        let mut neighbours = vec![Vec::new(); self.0.len() / 3];
        for sides in self.iter() {
            if let [a, b] = sides {
                neighbours[a.triangle as usize].push((b.triangle as usize, a.is_forward == b.is_forward));
                neighbours[b.triangle as usize].push((a.triangle as usize, a.is_forward == b.is_forward));
            }
        }
        let (mut parts, mut is_seen) = (Vec::new(), vec![false; neighbours.len()]);
        for seed in 0..neighbours.len() {
            if std::mem::replace(&mut is_seen[seed], true) {
                continue;
            }
            let (mut part, mut next) = (vec![(seed, false)], 0);
            while let Some(&(triangle, is_turned)) = part.get(next) {
                let unseen = neighbours[triangle]
                    .iter()
                    .filter(|(other, _)| !std::mem::replace(&mut is_seen[*other], true));
                part.extend(unseen.map(|&(other, disagrees)| (other, is_turned != disagrees)));
                next += 1;
            }
            parts.push(part);
        }
        parts
    }
}

impl Sheet {
    /// In the plane y = 0, facing up. Node i + k (n + 1) is the i-th along x in the k-th row along z, and each
    /// cell's diagonal runs from its lowest node to its highest.
    pub fn grid(size: [f64; 2], [n, m]: [u32; 2]) -> Self {
        let fractions =
            |node: u32| [f64::from(node % (n + 1)) / f64::from(n), f64::from(node / (n + 1)) / f64::from(m)];
        let points =
            (0..(n + 1) * (m + 1)).map(fractions).map(|[x, z]| Vec3::new(x * size[0], 0.0, z * size[1]));
        let corners = (0..m).flat_map(|k| (0..n).map(move |i| i + k * (n + 1)));
        let triangles: Vec<[u32; 3]> =
            corners.flat_map(|a| [[a, a + n + 2, a + 1], [a, a + n + 1, a + n + 2]]).collect();
        let textures =
            triangles.iter().map(|corners| corners.map(fractions).map(|[u, v]| [u, 1.0 - v])).collect();
        Self { points: points.collect(), triangles, textures }
    }

    /// Without `textures`, it is projected along its shortest axis into the unit square.
    pub fn new(points: Vec<Vec3>, triangles: Vec<[u32; 3]>, mut textures: Vec<Texture>) -> Self {
        if textures.len() != triangles.len() {
            let (low, high) =
                super::bounds(triangles.as_flattened().iter().map(|&node| &points[node as usize]));
            let axes = [[2, 1], [0, 2], [0, 1]][(high - low).imin()];
            let project =
                |node: u32| axes.map(|axis| (points[node as usize][axis] - low[axis]) / (high - low).max());
            textures = triangles.iter().map(|corners| corners.map(project)).collect();
        }
        Self { points, triangles, textures }
    }

    fn area_vector(&self, triangle: usize) -> Vec3 {
        let [a, b, c] = self.triangles[triangle].map(|node| self.points[node as usize]);
        0.5 * (b - a).cross(&(c - a))
    }

    /// The first triangle that has no area.
    pub fn first_flat(&self) -> Option<usize> {
        (0..self.triangles.len()).find(|&triangle| {
            let [a, b, c] = self.triangles[triangle].map(|node| self.points[node as usize]);
            let longest = (b - a).norm().max((c - a).norm()).max((c - b).norm());
            !(FLAT * longest * longest + 1e-100..f64::INFINITY).contains(&self.area_vector(triangle).norm())
        })
    }

    /// Joins the vertices that stand in one place. Returns the one that stands for each.
    pub fn weld(&mut self) -> Vec<u32> {
        let mut cells =
            Cells { points: self.points.clone(), triangles: self.triangles.clone(), ..Cells::default() };
        let heirs = cells.weld();
        self.triangles = cells.triangles;
        heirs
    }

    /// Drops the triangles that repeat an earlier one, and returns how many.
    pub fn drop_repeats(&mut self) -> usize {
        let firsts = super::tidy::firsts(&self.triangles);
        let kept = (0..firsts.len()).filter(|&triangle| firsts[triangle] as usize == triangle);
        self.triangles = kept.clone().map(|triangle| self.triangles[triangle]).collect();
        self.textures = kept.map(|triangle| self.textures[triangle]).collect();
        firsts.len() - self.triangles.len()
    }

    /// Makes neighbours face one way: outward if all of it is closed, and otherwise as most of them did.
    pub fn orient(&mut self) {
        let edges = Edges::new(&self.triangles);
        let is_closed = edges.iter().all(|sides| sides.len() == 2);
        for part in edges.parts() {
            let base = self.points[self.triangles[part[0].0][0] as usize];
            let vote = |&(triangle, is_turned): &(usize, bool)| {
                let volume = (self.points[self.triangles[triangle][0] as usize] - base)
                    .dot(&self.area_vector(triangle));
                (if is_closed { volume } else { 1.0 }) * if is_turned { -1.0 } else { 1.0 }
            };
            let is_backward = part.iter().map(vote).sum::<f64>() < 0.0;
            for (triangle, _) in part.into_iter().filter(|&(_, is_turned)| is_turned != is_backward) {
                self.triangles[triangle].swap(1, 2);
                self.textures[triangle].swap(1, 2);
            }
        }
    }

    /// Puts the triangles in the order of their lowest corners.
    pub fn sort_triangles(&mut self) {
        let mut order: Vec<usize> = (0..self.triangles.len()).collect();
        order.sort_with_key(|&triangle| self.triangles[triangle].into_iter().min());
        self.triangles = order.iter().map(|&triangle| self.triangles[triangle]).collect();
        self.textures = order.iter().map(|&triangle| self.textures[triangle]).collect();
    }

    /// Puts the nodes in banded order, without those that no triangle has. Returns the earlier number of each.
    pub fn renumber(&mut self) -> Vec<u32> {
        let graph = Graph::from_stencils(self.points.len(), |couple| {
            self.triangles.iter().for_each(|corners| couple(corners))
        });
        let mut order = graph.banded_order();
        order.retain(|&node| graph.neighbours(node as usize).len() > 1);
        let mut places = vec![0; self.points.len()];
        (0..).zip(&order).for_each(|(place, &node)| places[node as usize] = place);
        self.triangles.as_flattened_mut().iter_mut().for_each(|node| *node = places[*node as usize]);
        self.points = order.iter().map(|&node| self.points[node as usize]).collect();
        order
    }
}
