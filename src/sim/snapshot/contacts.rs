//! The contact set, to and from its stored form. A stencil is stored by its corners, since the numbers of the collision
//! mesh's points, edges and triangles depend on the model's order of nodes.

use super::physical::{
    StoredContacts, StoredFriction, StoredMidEdgeLoad, StoredPair, StoredPlacement, StoredStencil,
    StoredStencilKind,
};
use super::{FileNumbering, Misfit, require};
use crate::contact::{
    ActivationDistances, CollisionMesh, Contact, ContactPair, ContactSet, FrictionLag, FrictionStencil,
    MidEdgeLoad, PairKey,
};
use crate::geometry::{PairKind, Placement};
use crate::math::{SortWith, Vec3};
use nalgebra::Matrix3;
use std::collections::HashMap;

/// The primitives of a collision mesh, by their corners.
struct Primitives<'a> {
    mesh: &'a CollisionMesh,
    /// The stored number of each point, and the point of each such number.
    numbers: Vec<u32>,
    points: HashMap<u32, u32>,
    /// The ascending corners of each triangle, with its index, in ascending order.
    triangles: Vec<([u32; 3], u32)>,
}

fn ascending(mut corners: [u32; 3]) -> [u32; 3] {
    corners.sort_unstable();
    corners
}

impl<'a> Primitives<'a> {
    fn new(mesh: &'a CollisionMesh, file_numbers: &[u32]) -> Self {
        let of_bodies = mesh.nodes.iter().map(|&node| file_numbers[node as usize]);
        let numbers: Vec<u32> = of_bodies.chain(file_numbers.len() as u32..).take(mesh.rest.len()).collect();
        let mut triangles: Vec<_> = mesh.triangles.iter().copied().map(ascending).zip(0..).collect();
        triangles.sort_unstable();
        Self { mesh, points: numbers.iter().copied().zip(0..).collect(), numbers, triangles }
    }

    /// The points of the bodies, in file order.
    fn body_points(&self) -> Vec<usize> {
        let mut points: Vec<usize> = (0..self.mesh.nodes.len()).collect();
        points.sort_with_key(|&point| self.numbers[point]);
        points
    }

    fn triangles_on(&self, corners: [u32; 3]) -> impl Iterator<Item = u32> {
        let corners = ascending(corners);
        let first = self.triangles.partition_point(|(own, _)| *own < corners);
        self.triangles[first..]
            .iter()
            .take_while(move |(own, _)| *own == corners)
            .map(|&(_, triangle)| triangle)
    }

    fn corners(&self, key: PairKey) -> [u32; 4] {
        self.mesh.points(key).map(|point| self.numbers[point as usize])
    }

    fn stencil(&self, key: PairKey) -> StoredStencil {
        let repeat = || {
            self.triangles_on(self.mesh.triangles[key.second as usize])
                .filter(|&other| other < key.second)
                .count()
        };
        let (kind, repeat) = match key.kind {
            PairKind::Plane => (StoredStencilKind::Plane, 0),
            PairKind::Ball => (StoredStencilKind::Ball, 0),
            PairKind::Face => (StoredStencilKind::Face, repeat() as u32),
            PairKind::Edges => (StoredStencilKind::Edges, 0),
            PairKind::Cylinder => (StoredStencilKind::Cylinder, 0),
        };
        StoredStencil { kind, corners: self.corners(key), repeat }
    }

    fn key(&self, stencil: StoredStencil) -> Result<PairKey, Misfit> {
        let [Some(&a), Some(&b), Some(&c), Some(&d)] = stencil.corners.map(|number| self.points.get(&number))
        else {
            return Err(Misfit);
        };
        let triangle = || self.triangles_on([b, c, d]).nth(stencil.repeat as usize).ok_or(Misfit);
        Ok(match stencil.kind {
            StoredStencilKind::Plane => PairKey { kind: PairKind::Plane, first: a, second: triangle()? },
            StoredStencilKind::Ball => PairKey { kind: PairKind::Ball, first: a, second: b },
            StoredStencilKind::Cylinder => PairKey { kind: PairKind::Cylinder, first: a, second: b },
            StoredStencilKind::Face => PairKey { kind: PairKind::Face, first: a, second: triangle()? },
            StoredStencilKind::Edges => self.mesh.pair_of_edges([a, b, c, d]).ok_or(Misfit)?.0,
        })
    }

    /// The factor on the side of a stored pair. In another order of nodes, an edge may run the other way.
    fn turn(&self, stencil: StoredStencil) -> f64 {
        let points = stencil.corners.map(|number| self.points[&number]);
        let edges =
            self.mesh.pair_of_edges(points).filter(|_| matches!(stencil.kind, StoredStencilKind::Edges));
        edges.map_or(1.0, |(_, turned)| turned)
    }

    fn export_friction(&self, friction: &FrictionStencil) -> StoredFriction {
        StoredFriction {
            stencil: self.stencil(friction.key),
            weights: friction.weights,
            normal: friction.normal.into(),
            max_force: friction.max_force,
            epsilon_v: friction.epsilon_v,
            offset: friction.offset.into(),
            anchor: friction.anchor.into(),
            is_static: friction.is_static,
            dual: friction.dual.map(Into::into),
            lag_tolerance: friction.lag.tolerance,
            lag_relaxation: friction.lag.relaxation,
            lag_last_change: friction.lag.last_change,
            lag_updates: friction.lag.updates,
        }
    }

    fn import_friction(&self, stored: &StoredFriction) -> Result<FrictionStencil, Misfit> {
        let key = self.key(stored.stencil)?;
        let (corners, earlier) = (self.corners(key), stored.stencil.corners);
        // In another order of nodes, the corners of a primitive may be permuted, and two edges may have swapped places.
        let sign = if earlier[..2].contains(&corners[0]) { 1.0 } else { -1.0 };
        let weight = |corner: usize| {
            let place = std::iter::once(corner).chain(0..4).find(|&place| earlier[place] == corners[corner]);
            sign * stored.weights[place.expect("the key was found by these corners")]
        };
        let vector = |own: [f64; 3]| Vec3::from(own) * sign;
        Ok(FrictionStencil {
            key,
            weights: std::array::from_fn(weight),
            normal: vector(stored.normal),
            max_force: stored.max_force,
            epsilon_v: stored.epsilon_v,
            offset: vector(stored.offset),
            anchor: vector(stored.anchor),
            is_static: stored.is_static,
            dual: stored.dual.map(vector),
            lag: FrictionLag {
                tolerance: stored.lag_tolerance,
                relaxation: stored.lag_relaxation,
                last_change: stored.lag_last_change,
                updates: stored.lag_updates,
            },
        })
    }
}

impl FileNumbering<'_> {
    pub(super) fn export_contacts(&self, contact: &Contact, set: &ContactSet) -> StoredContacts {
        let primitives = Primitives::new(&contact.mesh, &self.file_numbers);
        let pair = |&ContactPair { key, activation_distance, side, expected_force }| StoredPair {
            stencil: primitives.stencil(key),
            activation_distance,
            side,
            expected_force,
        };
        let distances =
            primitives.body_points().into_iter().filter_map(|point| set.activation.of_point(point));
        let load = |&MidEdgeLoad { point, force, bulge }| StoredMidEdgeLoad {
            node: primitives.numbers[point as usize],
            force: force.into(),
            bulge: bulge.into(),
        };
        StoredContacts {
            mid_edge_loads: set.mid_edge_loads.iter().map(load).collect(),
            time: set.time,
            placements: set.placements.iter().map(|&placement| placement.into()).collect(),
            pairs: set.pairs.iter().map(pair).collect(),
            friction: set.friction.iter().map(|friction| primitives.export_friction(friction)).collect(),
            activation_distances: distances.collect(),
            doublings: set.doublings,
            halvings: set.activation.halvings,
            min_gap: set.min_gap,
        }
    }

    pub(super) fn import_contacts(
        &self,
        contact: &Contact,
        stored: &StoredContacts,
    ) -> Result<ContactSet, Misfit> {
        let primitives = Primitives::new(&contact.mesh, &self.file_numbers);
        let mut distances = stored.activation_distances.clone();
        require(distances.is_empty() || distances.len() == contact.mesh.nodes.len())?;
        require(stored.placements.len() == contact.obstacles.len())?;
        for (point, own) in primitives.body_points().into_iter().zip(&stored.activation_distances) {
            distances[point] = *own;
        }
        let mut set = ContactSet {
            time: stored.time,
            placements: stored.placements.iter().map(|&placement| placement.into()).collect(),
            pairs: Vec::new(),
            friction: Vec::new(),
            mid_edge_loads: Vec::new(),
            activation: ActivationDistances::from_stored(distances, stored.halvings),
            doublings: stored.doublings,
            min_gap: stored.min_gap,
        };
        for &StoredPair { stencil, activation_distance, side, expected_force } in &stored.pairs {
            set.pairs.push(ContactPair {
                key: primitives.key(stencil)?,
                activation_distance,
                side: side.map(|side| side * primitives.turn(stencil)),
                expected_force,
            });
        }
        for friction in &stored.friction {
            set.friction.push(primitives.import_friction(friction)?);
        }
        for &StoredMidEdgeLoad { node, force, bulge } in &stored.mid_edge_loads {
            let point = *primitives.points.get(&node).ok_or(Misfit)?;
            set.mid_edge_loads.push(MidEdgeLoad { point, force: force.into(), bulge: bulge.into() });
        }
        set.mid_edge_loads.sort_with_key(|load| load.point);
        set.pairs.sort_with_key(|pair| pair.key);
        set.friction.sort_with_key(|friction| friction.key);
        Ok(set)
    }
}

impl From<Placement> for StoredPlacement {
    fn from(Placement { linear, offset, spin, drift }: Placement) -> Self {
        let entries = |matrix: Matrix3<f64>| std::array::from_fn(|entry| matrix[entry]);
        Self { linear: entries(linear), offset: offset.into(), spin: entries(spin), drift: drift.into() }
    }
}

impl From<StoredPlacement> for Placement {
    fn from(stored: StoredPlacement) -> Self {
        Self {
            linear: Matrix3::from_column_slice(&stored.linear),
            offset: stored.offset.into(),
            spin: Matrix3::from_column_slice(&stored.spin),
            drift: stored.drift.into(),
        }
    }
}
