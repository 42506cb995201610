//! The counts that decide how much memory bodies take, from their keys alone.
//!
//! The bytes here and in [`footprint`](super::footprint) are fitted to measured peaks, and err low: see docs/limits.md.

use crate::fem::ElementKind;
use std::ops::AddAssign;

/// The bytes of a built scene: for each node, bond, cloth's hinge, rod's joint, shell's triangle, and linear and quadratic tetrahedron.
const NODE: f64 = 140.0;
const BOND: f64 = 120.0;
const HINGE: f64 = 110.0;
const JOINT: f64 = 220.0;
const SHELL_TRIANGLE: f64 = 1300.0;
const LINEAR_TET: f64 = 220.0;
const QUADRATIC_TET: f64 = 800.0;

/// The bytes that the estimate of the mesh's error takes for each tetrahedron.
const LINEAR_ENRICHMENT: f64 = 700.0;
const QUADRATIC_ENRICHMENT: f64 = 1900.0;

/// Of one body, or of several together. They are floats, since typed counts can multiply past any integer.
#[derive(Clone, Copy, Default)]
pub struct BodySize {
    pub nodes: f64,
    /// Bonds and tetrahedra.
    pub elements: f64,
    /// The triangles, edges or points that can collide.
    pub facets: f64,
    /// The 3 × 3 blocks of the stiffness matrix, and of its Cholesky factor.
    pub couplings: f64,
    pub fill: f64,
    /// In bytes: the body once built, and the estimate of its mesh's error.
    pub built: f64,
    pub enrichment: f64,
}

/// The blocks of the factor for each node of a grid of a ≥ b ≥ c nodes. Nested dissection fills in as c in a bar, and
/// as c log(b / c) in a plate (George 1973).
pub(super) fn fill_per_node(mut grid: [f64; 3]) -> f64 {
    grid.sort_unstable_by(f64::total_cmp);
    let [c, b, a] = grid;
    c * (14.0 - 4.5 * b / a + 4.3 * (b / c).log2())
}

impl BodySize {
    /// A box of these `cells`, with six tetrahedra in each.
    pub fn of_box(cells: [f64; 3], kind: ElementKind) -> Self {
        let order = if kind == ElementKind::Quadratic { 2.0 } else { 1.0 };
        let (grid, [l, m, n]) = (cells.map(|cells| order * cells + 1.0), cells);
        let nodes: f64 = grid.iter().product();
        Self {
            facets: 4.0 * order * order * (l * m + m * n + n * l),
            fill: nodes * fill_per_node(grid),
            ..Self::of_solid(nodes, 6.0 * l * m * n, kind)
        }
    }

    /// A mesh of unknown shape, which is taken to have the fewest nodes, and no fill.
    pub fn of_tets(tets: f64, kind: ElementKind) -> Self {
        Self::of_solid(tets / 6.0 * if kind == ElementKind::Quadratic { 8.0 } else { 1.0 }, tets, kind)
    }

    fn of_solid(nodes: f64, tets: f64, kind: ElementKind) -> Self {
        let (couplings, built, enrichment) = match kind {
            ElementKind::Linear => (3.0 * nodes + 2.0 * tets, LINEAR_TET, LINEAR_ENRICHMENT),
            ElementKind::Quadratic => (10.0 * nodes + 24.0 * tets, QUADRATIC_TET, QUADRATIC_ENRICHMENT),
        };
        Self {
            nodes,
            elements: tets,
            facets: 0.0,
            couplings,
            fill: couplings / 2.0,
            built: NODE * nodes + built * tets,
            enrichment: enrichment * tets,
        }
    }

    /// Strands with these `particles` in all.
    pub fn of_strands(particles: f64, bonds: f64) -> Self {
        Self {
            nodes: particles,
            elements: bonds,
            facets: particles,
            couplings: particles + 2.0 * bonds,
            fill: particles + bonds,
            built: NODE * particles + BOND * bonds,
            enrichment: 0.0,
        }
    }

    /// Rods with these `segments` in all. Each has a point, and a third of a block for its angle.
    pub fn of_rods(segments: f64) -> Self {
        let nodes = segments * 4.0 / 3.0;
        Self {
            nodes,
            elements: segments,
            facets: segments,
            couplings: 10.0 * segments,
            fill: 6.0 * segments,
            built: NODE * nodes + (BOND + JOINT) * segments,
            enrichment: 0.0,
        }
    }

    /// A cloth that is `width` nodes across. Hinges couple each node to its second neighbours, which doubles the width of
    /// every separator.
    pub fn of_sheet(triangles: f64, width: f64, bends: bool) -> Self {
        let (nodes, bonds) = (triangles / 2.0, 1.5 * triangles);
        let (hinges, filling) = if bends { (bonds, 2.3) } else { (0.0, 1.0) };
        Self {
            nodes,
            elements: bonds,
            facets: triangles,
            couplings: nodes + 2.0 * (bonds + hinges),
            fill: filling * nodes * fill_per_node([(nodes / width).max(1.0), width, 1.0]),
            built: NODE * nodes + BOND * bonds + HINGE * hinges,
            enrichment: 0.0,
        }
    }

    /// A shell that is `width` points across. It has about one block of angles for each point, which doubles every separator.
    pub fn of_shell(triangles: f64, width: f64) -> Self {
        let points = triangles / 2.0;
        Self {
            nodes: 2.0 * points,
            elements: triangles,
            facets: triangles,
            couplings: 26.0 * points,
            fill: 3.0 * points * fill_per_node([(points / width).max(1.0), width, 1.0]),
            built: NODE * 2.0 * points + SHELL_TRIANGLE * triangles,
            enrichment: 0.0,
        }
    }
}

impl AddAssign for BodySize {
    fn add_assign(&mut self, other: Self) {
        self.nodes += other.nodes;
        self.elements += other.elements;
        self.facets += other.facets;
        self.couplings += other.couplings;
        self.fill += other.fill;
        self.built += other.built;
        self.enrichment += other.enrichment;
    }
}
