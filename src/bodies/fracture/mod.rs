//! Cracks and tears, made by splitting nodes. Elements keep their order, so all that they carry stays in place.

mod growth;
mod mid_edge;
mod renumbering;
mod splitting;
mod stars;
mod tearing;

pub use renumbering::Renumbering;
pub use splitting::Splitting;

use crate::fem::Observation;
use crate::math::{Mat3, SortWith, Vec3, at_node};
use growth::Growth;
use std::collections::BTreeMap;

/// A body that can crack or tear.
pub trait Breakable {
    fn mode(&self) -> FractureMode;

    /// A cheap test, which is false only if none of its [`Self::element_loads`] is overloaded.
    fn may_be_overloaded(&self, _at: Observation) -> bool {
        false
    }

    /// The load on each of the tetrahedra among its cells.
    fn element_loads(&self, _at: Observation) -> Vec<ElementLoad> {
        Vec::new()
    }

    /// The edges of the triangles among its cells that are past the strain at which they tear.
    fn overstrained_edges(&self, _displacement: &[f64]) -> Vec<OverstrainedEdge> {
        Vec::new()
    }
}

/// How a body breaks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FractureMode {
    /// Tetrahedra part where the largest principal stress passes the strength (Rankine's criterion).
    Cracking,
    /// Triangles part where an edge passes a strain.
    Tearing,
}

/// An edge that is past the strain at which it tears.
pub struct OverstrainedEdge {
    pub ends: [u32; 2],
    /// Its strain over that limit.
    pub overload: f64,
}

/// How the elements are joined. Nodes are numbered as they were made, so the uncracked ones come first.
#[derive(Clone)]
pub struct Cracks {
    /// The corners of each tetrahedron, and its other nodes if it is quadratic.
    pub tets: Vec<[u32; 4]>,
    pub mid_edge_nodes: Vec<Option<[u32; 6]>>,
    /// The triangles of cloth.
    pub triangles: Vec<[u32; 3]>,
    /// For each node, the uncracked one that it comes from.
    pub origins: Vec<u32>,
    /// For each element, the number of the latest crack to pass it, negative on one side; or 0.
    pub sides: Vec<i32>,
    pub tips: BTreeMap<u32, Tip>,
    /// The number of cracks so far.
    pub count: i32,
}

/// A node that a crack has reached and not yet split, with the crack's plane there, in the rest shape.
#[derive(Clone, Copy)]
pub struct Tip {
    pub crack: i32,
    pub normal: [f64; 3],
    /// From the node to the plane, along the normal. Planes through the nodes would wander with the mesh.
    pub offset: f64,
}

/// What drives fracture at the end of a step. But for `rest`, its nodes are numbered as by [`Cracks::renumbering`].
#[derive(Clone, Copy)]
pub struct StepLoads<'a> {
    /// The rest positions of the uncracked nodes.
    pub rest: &'a [Vec3],
    pub displacement: &'a [f64],
    /// 0 for each pinned DOF.
    pub free: &'a [f64],
    pub components: &'a [Vec<u32>],
    /// Empty if no tetrahedron is overloaded.
    pub elements: &'a [ElementLoad],
    /// The edges of cloth that are past their strain, worst first.
    pub edges: &'a [[u32; 2]],
}

/// The load on one element.
#[derive(Clone, Copy)]
pub struct ElementLoad {
    cauchy: nalgebra::Matrix3<f64>,
    /// The largest principal stress over the strength, where that is above 1; or else 0.
    overload: f64,
}

impl ElementLoad {
    /// For an element of a body that never breaks, whose stress no crack reads.
    pub fn unloaded() -> Self {
        Self { cauchy: nalgebra::Matrix3::zeros(), overload: 0.0 }
    }

    /// From the Cauchy stress at each of its quadrature points. An element that is overloaded has the stress of its worst
    /// point, since bending leaves the mean near zero. Any other has the mean.
    pub fn new(points: &[Mat3<f64>], strength: f64) -> Self {
        let mut worst = Self::at_point(points[0], strength);
        let mut sum = worst.cauchy;
        for load in points[1..].iter().map(|&cauchy| Self::at_point(cauchy, strength)) {
            sum += load.cauchy;
            if load.overload > worst.overload {
                worst = load;
            }
        }
        if worst.is_overloaded() { worst } else { Self { cauchy: sum / points.len() as f64, overload: 0.0 } }
    }

    fn at_point(cauchy: Mat3<f64>, strength: f64) -> Self {
        let cauchy = nalgebra::Matrix3::from(cauchy.symmetric_part().0);
        let is_safe = !(cauchy.norm() > strength && cauchy.norm().is_finite());
        let overload = if is_safe { 0.0 } else { cauchy.symmetric_eigenvalues().max() / strength };
        Self { cauchy, overload: if overload > 1.0 { overload } else { 0.0 } }
    }

    pub fn overload(&self) -> f64 {
        self.overload
    }

    pub fn is_overloaded(&self) -> bool {
        self.overload > 0.0
    }
}

impl Cracks {
    /// With no crack yet. Each of `tets` is its four nodes or its ten.
    pub fn new(nodes: usize, tets: &[&[u32]], triangles: Vec<[u32; 3]>) -> Self {
        Self {
            sides: vec![0; tets.len()],
            tets: tets.iter().map(|nodes| [nodes[0], nodes[1], nodes[2], nodes[3]]).collect(),
            mid_edge_nodes: tets.iter().map(|nodes| nodes[4..].try_into().ok()).collect(),
            triangles,
            origins: (0..nodes as u32).collect(),
            tips: BTreeMap::new(),
            count: 0,
        }
    }

    /// Takes the cracks as far as the stresses of one step drive them.
    ///
    /// If any node is split, it returns the earlier number of each node in the new numbering.
    pub fn grow(&mut self, loads: StepLoads) -> Option<Vec<u32>> {
        let mut earlier = self.places();
        let count = earlier.len();
        if !loads.elements.is_empty() {
            earlier = Growth::new(self, earlier, loads).run(self);
            self.split_mid_edge_nodes(count, &mut earlier);
        }
        if !loads.edges.is_empty() {
            let mut positions = vec![Vec3::zeros(); count];
            for (&place, &origin) in earlier[..count].iter().zip(&self.origins) {
                positions[place as usize] =
                    loads.rest[origin as usize] + at_node(loads.displacement, place as usize);
            }
            self.tear(
                loads.edges,
                &positions,
                |node| at_node(loads.free, node as usize) != Vec3::zeros(),
                &mut earlier,
            );
        }
        (earlier.len() > count).then(|| self.order().into_iter().map(|node| earlier[node as usize]).collect())
    }

    /// The nodes in the model's order. Each copy follows its origin, which keeps that order banded.
    fn order(&self) -> Vec<u32> {
        let mut order: Vec<u32> = (0..self.origins.len() as u32).collect();
        order.sort_with_key(|&node| self.origins[node as usize]);
        order
    }

    /// Each node's place in [`Self::order`].
    fn places(&self) -> Vec<u32> {
        let mut places = vec![0; self.origins.len()];
        for (place, node) in (0..).zip(self.order()) {
            places[node as usize] = place;
        }
        places
    }

    pub fn renumbering(&self) -> Renumbering {
        let places = self.places();
        let births = self.order();
        let origins = births.iter().map(|&node| self.origins[node as usize]).collect();
        let place = |node: u32| places[node as usize];
        Renumbering::new(
            origins,
            births,
            self.tets.iter().map(|tet| tet.map(place)).collect(),
            self.mid_edge_nodes.iter().map(|nodes| nodes.map(|nodes| nodes.map(place))).collect(),
            self.triangles.iter().map(|triangle| triangle.map(place)).collect(),
        )
    }
}

#[cfg(test)]
mod tests;
