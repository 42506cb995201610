//! From a cloth's triangles to its masses, springs, hinges and filling. A torn cloth is made the same way.

use super::Body;
use crate::constraint::{Bond, Enclosure, Hinge};
use crate::force::{Bending, Bulk};
use crate::math::Vec3;
use crate::mesh::{Edges, Texture};
use crate::model::{Nodes, Term};
use std::collections::HashMap;
use std::sync::Arc;

/// What a cloth is made of. It stays the same as the cloth tears.
#[derive(Clone)]
pub struct Fabric {
    pub density: f64,
    /// The stiffness and the damping of an edge.
    pub spring: [f64; 2],
    pub bending: f64,
    pub bulk: f64,
    /// The strain at which an edge tears, which may be infinite.
    pub tear: f64,
    /// In 1/s: how fast its wind takes hold of it, which is ρ w over its density.
    pub wind_rate: f64,
    /// One for each triangle.
    pub textures: Arc<[Texture]>,
}

pub struct Cloth {
    pub fabric: Fabric,
    /// Its closed parts, if all of it is closed.
    pub enclosures: Vec<Enclosure>,
    /// Its bending and its filling.
    pub terms: Vec<Arc<dyn Term>>,
}

impl Fabric {
    /// Appends `points` to `nodes`. The `triangles` have the model's numbers, and `origin` tells the copies that tears have made of one node.
    pub fn weave(
        &self,
        name: &str,
        points: &[Vec3],
        triangles: Vec<[u32; 3]>,
        origin: impl Fn(u32) -> u32,
        nodes: &mut Nodes,
    ) -> Body {
        nodes.rest.extend(points);
        nodes.masses.resize(nodes.rest.len(), 0.0);
        let edges = Edges::new(&triangles);
        let (bonds, terms) =
            (self.bonds(&edges, origin, &nodes.rest), self.bending(name, &edges, &nodes.rest));
        let body = Body::bonded("cloth", name, bonds, nodes);
        for triangle in &triangles {
            let [a, b, c] = triangle.map(|node| nodes.rest[node as usize]);
            let doubled = (b - a).cross(&(c - a)).norm();
            let height = doubled / (b - a).norm().max((c - a).norm()).max((c - b).norm());
            for node in triangle.map(|node| node as usize) {
                nodes.masses[node] += self.density * doubled / 6.0;
                nodes.clearances[node] = nodes.clearances[node].min(height);
            }
        }
        let parts = if edges.leak().is_none() { edges.parts() } else { Vec::new() };
        let faces = parts.iter().map(|part| part.iter().map(|&(triangle, _)| triangles[triangle]).collect());
        let enclosures: Vec<Enclosure> = faces.map(|faces| Enclosure::new(faces, &nodes.rest)).collect();
        let fillings = enclosures.iter().filter(|_| self.bulk > 0.0).map(|enclosure| {
            Arc::new(Bulk::new(format!("{name}.bulk"), self.bulk, enclosure.clone(), &nodes.rest))
                as Arc<dyn Term>
        });
        let terms = terms.into_iter().chain(fillings).collect();
        Body {
            cloth: Some(Arc::new(Cloth { fabric: self.clone(), enclosures, terms })),
            boundary: triangles,
            ..body
        }
    }

    /// The two lips of a tear share the spring that their edge had, so tearing adds no energy.
    fn bonds(&self, edges: &Edges, origin: impl Fn(u32) -> u32, rest: &[Vec3]) -> Vec<Bond> {
        let whole = |ends: [u32; 2]| ends.map(&origin);
        let mut lips: HashMap<[u32; 2], f64> = HashMap::new();
        edges
            .iter()
            .filter(|sides| sides.len() == 1)
            .for_each(|sides| *lips.entry(whole(sides[0].ends)).or_default() += 1.0);
        let bonds = edges.iter().map(|sides| {
            let ends @ [a, b] = sides[0].ends;
            let [stiffness, damping] =
                self.spring.map(|part| if sides.len() == 1 { part / lips[&whole(ends)] } else { part });
            Bond::new(ends, rest[b as usize] - rest[a as usize], stiffness, damping)
        });
        bonds.collect()
    }

    fn bending(&self, name: &str, edges: &Edges, rest: &[Vec3]) -> Option<Arc<dyn Term>> {
        let hinges = edges.iter().filter(|sides| sides.len() == 2).map(|sides| {
            Hinge::new([sides[0].ends[0], sides[0].ends[1], sides[0].wing, sides[1].wing], rest, self.bending)
        });
        (self.bending > 0.0).then(|| {
            Arc::new(Bending { name: format!("{name}.bending"), hinges: hinges.collect() }) as Arc<dyn Term>
        })
    }
}
