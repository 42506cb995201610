//! A scene on the nodes that its cracks have made. It is always built from the uncracked scene.

use super::{Body, Probe, Scene};
use crate::fracture::{Cracks, Renumbering, Stressed};
use crate::math::{Mat3, Vec3};
use crate::mesh::boundary;
use crate::model::{Kinematics, Model, Nodes, Pin};
use crate::solid::Elements;
use std::sync::{Arc, OnceLock};

impl Scene {
    pub fn can_crack(&self) -> bool {
        self.bodies.iter().flat_map(|body| &body.makeups).any(|makeup| makeup.strength.is_finite())
            || self.can_tear()
    }

    pub fn can_tear(&self) -> bool {
        self.bodies.iter().flat_map(|body| &body.cloth).any(|cloth| cloth.fabric.tear.is_finite())
    }

    /// Its elements, before any crack.
    pub fn no_cracks(&self) -> Cracks {
        Cracks::new(
            self.model.nodes.rest.len(),
            self.solids().flat_map(|solid| solid.elements().corners()).collect(),
            self.bodies
                .iter()
                .filter(|body| body.cloth.is_some())
                .flat_map(|body| &body.boundary)
                .copied()
                .collect(),
        )
    }

    /// The load on every element, if any is past its strength. An inverted element bears none.
    pub fn overloads(&self, at: Kinematics) -> Option<Vec<Stressed>> {
        let parts = || {
            self.bodies
                .iter()
                .flat_map(|body| body.solids.iter().zip(body.makeups.iter().map(|makeup| makeup.strength)))
        };
        parts()
            .find(|(solid, strength)| strength.is_finite() && solid.survey(at).tension_bound > *strength)?;
        let elements = parts().flat_map(|(solid, strength)| {
            solid.readings(at).into_iter().map(move |reading| {
                Stressed::new(if reading.volume_ratio > 0.0 { reading.stress } else { Mat3::ZERO }, strength)
            })
        });
        Some(elements.collect::<Vec<_>>()).filter(|elements| elements.iter().any(Stressed::is_overloaded))
    }

    /// The edges of cloth that are past their strain, worst first.
    pub fn overstrained(&self, displacement: &[f64]) -> Vec<[u32; 2]> {
        let mut edges = Vec::new();
        for (cloth, springs) in
            self.bodies.iter().filter_map(|body| body.cloth.as_ref().zip(body.springs.as_ref()))
        {
            let limit = cloth.fabric.tear;
            if limit.is_finite() && springs.strains(displacement)[1] > limit {
                let overloads =
                    springs.bonds().iter().map(|bond| (bond.strain(displacement) / limit, bond.ends));
                edges.extend(overloads.filter(|&(overload, _)| overload > 1.0));
            }
        }
        edges.sort_by(|a, b| b.0.total_cmp(&a.0));
        edges.into_iter().map(|(_, ends)| ends).collect()
    }

    pub fn cracked(&self, cracks: &Cracks) -> Self {
        let (renumbering, mut nodes) = (cracks.renumbering(), Nodes::default());
        let mut left = (&renumbering.tets[..], &renumbering.triangles[..]);
        let bodies: Vec<Body> = self
            .bodies
            .iter()
            .map(|body| body.cracked(&self.model.nodes, &renumbering, &mut left, &mut nodes))
            .collect();
        let applied: Vec<_> = self.applied.iter().map(|applied| applied.cracked(&renumbering)).collect();
        let pins = self.model.pins.iter().map(|pin| {
            let copies = |&unknown: &usize| {
                renumbering.copies(unknown / 3..unknown / 3 + 1).map(move |node| 3 * node + unknown % 3)
            };
            let mut selected: Vec<usize> = pin.selected.iter().flat_map(copies).collect();
            selected.sort_unstable();
            Pin { selected, ..pin.clone() }
        });
        let loads = super::load::loads(&applied, &nodes);
        let terms = bodies.iter().flat_map(|body| body.terms(&nodes)).collect();
        Self {
            model: Arc::new(self.with_same_contact(Model::new(nodes, terms, loads, pins.collect()), &bodies)),
            probes: self
                .probes
                .iter()
                .map(|probe| Probe::new(&probe.name, renumbering.heir(probe.node), &bodies))
                .collect(),
            placed: self.placed.gathered(&renumbering.origins),
            bodies,
            applied,
            schemes: Vec::new(),
            warnings: Vec::new(),
            parted: self.parted.clone(),
            equilibrium: None,
            fastest_mode: OnceLock::new(),
            ..*self
        }
    }
}

impl Body {
    /// Takes its elements from the front of the tetrahedra or the triangles, and appends its nodes to `nodes`.
    fn cracked(
        &self,
        whole: &Nodes,
        renumbering: &Renumbering,
        (tets, triangles): &mut (&[[u32; 4]], &[[u32; 3]]),
        nodes: &mut Nodes,
    ) -> Self {
        let range = renumbering.copies(self.nodes.clone());
        let points: Vec<Vec3> =
            renumbering.origins[range.clone()].iter().map(|&origin| whole.rest[origin as usize]).collect();
        // Copies are numbered after the source's nodes, in the order of their making, so frames only ever gain points.
        let source = |&birth: &u32| match (birth as usize).checked_sub(whole.rest.len()) {
            Some(copy) => (self.source_count + copy) as u32,
            None => self.source_nodes[birth as usize - self.nodes.start],
        };
        let source_nodes = renumbering.births[range.clone()].iter().map(source).collect();
        let body = Self { nodes: range.clone(), source_nodes, ..self.clone() };
        if let Some(cloth) = &self.cloth {
            let own = triangles.split_off(..self.elements()).expect("tears keep every triangle");
            let origin = |node: u32| renumbering.origins[node as usize];
            let Self { springs, cloth, boundary, .. } =
                cloth.fabric.weave(&self.name, &points, own.into(), origin, nodes);
            return Self { springs, cloth, boundary, ..body };
        }
        if let Some(springs) = &self.springs {
            nodes.rest.extend(points);
            nodes.masses.extend(&whole.masses[self.nodes.clone()]);
            nodes.clearances.extend(&whole.clearances[self.nodes.clone()]);
            return Self { springs: Some(Arc::new(springs.moved_to(range))), ..body };
        }
        let own = tets.split_off(..self.elements()).expect("cracks keep every element");
        let local: Vec<[u32; 4]> = own.iter().map(|tet| tet.map(|node| node - range.start as u32)).collect();
        let mut left = &local[..];
        let parts = self.solids.iter().zip(&self.makeups).map(|(solid, makeup)| {
            (left.split_off(..solid.elements().count).expect("the parts share the elements"), makeup.density)
        });
        let elements = Elements::in_parts(&points, &parts.collect::<Vec<_>>(), nodes, pulp::Arch::new());
        let solids = self.solids.iter().zip(elements).map(|(solid, elements)| solid.rejoined(elements));
        Self { solids: solids.collect(), boundary: boundary(own), ..body }
    }
}
