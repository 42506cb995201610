//! The broad phase: the candidates, which are the pairs that may come within d̂ during a move, found by a BVH.
//!
//! The candidates are kept, as a Verlet list is, until some point strays from the move that they were found for. Those
//! within one piece cost the most to find, and are kept until that piece strays from its own move in its shape. They
//! are sorted, and all who read them measure each pair again, so no result depends on when they were found.

use super::search::are_finite;
use super::{CollisionMesh, Contact, PairKey};
use crate::geometry::{PairKind, gather};
use crate::math::{Vec3, at_node, parallel};

/// How far a point may stray, as a fraction of the mean edge. Under the barrier, iterates move further than steps do elsewhere.
pub const SKIN: f64 = 0.08;
const BARRIER_SKIN: f64 = 0.14;

/// Fewer pairs than this are not worth measuring on another thread.
pub const PAIRS_PER_TASK: usize = 256;

/// The gaps are measured again once twice as many candidates may be near as were then, and this many more.
const SPARE: usize = 32;

struct CandidatePair {
    key: PairKey,
    points: [u32; 4],
    /// A lower bound on its gap, where that was last measured.
    gap: f64,
}

/// The straight move of some points, for which candidates were found. It has none until they have been.
#[derive(Clone, Default)]
struct SearchedMove(Vec<[Vec3; 2]>);

impl SearchedMove {
    fn new(points: &[u32], [from, to]: [&[Vec3]; 2]) -> Self {
        Self(
            points
                .iter()
                .map(|&point| [from[point as usize], to[point as usize] - from[point as usize]])
                .collect(),
        )
    }

    /// Whether its `points` are all within `skin` of it, at one moment of it and after one translation.
    fn covers(&self, points: &[u32], positions: &[Vec3], skin: f64) -> bool {
        if self.0.len() != points.len() {
            return false;
        }
        let moves = || {
            self.0
                .iter()
                .zip(points)
                .map(|([start, whole], &point)| (whole, positions[point as usize] - start))
        };
        let (mut mean_whole, mut mean_made, mut along, mut length) = (Vec3::zeros(), Vec3::zeros(), 0.0, 0.0);
        for (whole, made) in moves() {
            mean_whole += whole;
            mean_made += made;
            along += whole.dot(&made);
            length += whole.norm_squared();
        }
        let count = points.len() as f64;
        let (along, length) =
            (along - mean_whole.dot(&mean_made) / count, length - mean_whole.norm_squared() / count);
        let fraction: f64 = if length > 0.0 { (along / length).clamp(0.0, 1.0) } else { 0.0 };
        let shift = (mean_made - mean_whole * fraction) / count;
        moves().all(|(whole, made)| (made - whole * fraction - shift).norm_squared() <= skin * skin)
    }
}

#[derive(Default)]
pub struct BroadPhase {
    /// Whether each point is an obstacle's, or is pinned on every axis. Such points do not act on one another.
    is_held: Vec<bool>,
    /// The connected piece that each point is in. Those of a plane are in none.
    piece_of: Vec<usize>,
    /// The points of each piece of a body, with the move that its own candidates were found for.
    pieces: Vec<(Vec<u32>, SearchedMove)>,
    /// The same for all the points, and the candidates between pieces.
    whole: (Vec<u32>, SearchedMove),
    candidates: Vec<CandidatePair>,
    /// The positions at which their gaps were measured, unless they have not been, and how many were near there.
    measured: Option<(Vec<Vec3>, usize)>,
    /// The latest answer, and the positions that it is for if it is of no move. A line search ends where it last asked.
    near: Vec<PairKey>,
    near_at: Vec<Vec3>,
}

impl BroadPhase {
    /// `free` is 0 for each pinned DOF.
    pub fn new(mesh: &CollisionMesh, free: &[f64]) -> Self {
        let is_held = |point| mesh.node(point).is_none_or(|node| at_node(free, node) == Vec3::zeros());
        let points = 0..mesh.rest.len() as u32;
        let mut piece_of = vec![usize::MAX; mesh.rest.len()];
        for (piece, facets) in mesh.bvh_layout.pieces.iter().enumerate() {
            for point in mesh.bvh_layout.facets[facets.clone()].iter().flat_map(|facet| facet.corners) {
                piece_of[point as usize] = piece;
            }
        }
        let mut pieces = vec![(Vec::new(), SearchedMove::default()); mesh.body_pieces()];
        for point in mesh.body_points() {
            pieces[piece_of[point as usize]].0.push(point);
        }
        Self {
            is_held: points.clone().map(is_held).collect(),
            piece_of,
            pieces,
            whole: (points.collect(), SearchedMove::default()),
            ..Self::default()
        }
    }

    pub fn are_held(&self, points: &[u32]) -> bool {
        points.iter().all(|&point| self.is_held[point as usize])
    }

    /// Every pair that comes within 2 d̂, and some that do not.
    pub fn candidates(&mut self, contact: &Contact, from: &[Vec3], to: &[Vec3]) -> &[PairKey] {
        let is_still = std::ptr::eq(from, to);
        if is_still && self.near_at == from {
            return &self.near;
        }
        self.near_at.clear();
        if is_still {
            self.near_at.extend_from_slice(from);
        }
        let skin = if contact.is_barrier() { BARRIER_SKIN } else { SKIN } * contact.mesh.mean_edge;
        let has_strayed = |(points, searched): &(Vec<u32>, SearchedMove)| {
            !searched.covers(points, from, skin) || !(is_still || searched.covers(points, to, skin))
        };
        let stale: Vec<bool> =
            self.pieces.iter().map(|piece| contact.law.is_self_colliding && has_strayed(piece)).collect();
        if stale.contains(&true) || has_strayed(&self.whole) {
            self.renew(contact, [from, to], 2.0 * (contact.law.distance + skin), &stale);
        }
        self.list_near(contact, from, to);
        let were_near = self.measured.as_ref().map_or(0, |(_, count)| *count);
        if is_still && self.near.len() > 2 * were_near + SPARE {
            self.measure(contact, from);
        }
        &self.near
    }

    /// Lists the candidates whose points have moved far enough, since they were measured, to be within 2 d̂.
    fn list_near(&mut self, contact: &Contact, from: &[Vec3], to: &[Vec3]) {
        self.near.clear();
        let Some((measured, _)) = self.measured.as_ref().filter(|_| !self.candidates.is_empty()) else {
            return self.near.extend(self.candidates.iter().map(|candidate| candidate.key));
        };
        let travels: Vec<f64> = (measured.iter().zip(from).zip(to))
            .map(|((then, from), to)| (from - then).norm_squared().max((to - then).norm_squared()).sqrt())
            .collect();
        let is_near = |CandidatePair { key, points, gap }: &&CandidatePair| {
            let [a, b, c, d] = [0, 1, 2, 3].map(|corner| travels[points[corner] as usize]);
            let closing = match key.kind {
                PairKind::Edges => a.max(b) + c.max(d),
                // A plane or a cylinder that turns can move further than its corners do.
                PairKind::Plane | PairKind::Cylinder if b + c + d > 0.0 => f64::INFINITY,
                _ => a + b.max(c).max(d),
            };
            gap - closing <= 2.0 * contact.law.distance
        };
        self.near.extend(self.candidates.iter().filter(is_near).map(|candidate| candidate.key));
    }

    fn measure(&mut self, contact: &Contact, positions: &[Vec3]) {
        parallel::for_each_run(&mut self.candidates, PAIRS_PER_TASK, &|_, run| {
            for CandidatePair { key, points, gap } in run {
                *gap =
                    key.kind.nearest(&gather(positions, *points)).distance - contact.mesh.thickness(*points);
            }
        });
        let near = self.candidates.iter().filter(|candidate| candidate.gap <= 2.0 * contact.law.distance);
        self.near = near.map(|candidate| candidate.key).collect();
        self.measured = Some((positions.to_vec(), self.near.len()));
    }

    /// Finds the candidates between pieces again, and those within the `stale` ones.
    fn renew(&mut self, contact: &Contact, ends: [&[Vec3]; 2], margin: f64, stale: &[bool]) {
        let mesh = &contact.mesh;
        let is_kept = |[a, b]: [usize; 2]| a == b && stale.get(a) == Some(&false);
        let mut keys = self.search(contact, ends, margin, &|pieces| !is_kept(pieces));
        let pieces_of = |points: [u32; 4]| [points[0], points[3]].map(|point| self.piece_of[point as usize]);
        keys.extend(self.candidates.iter().filter(|own| is_kept(pieces_of(own.points))).map(|own| own.key));
        keys.sort_unstable();
        self.candidates =
            keys.into_iter().map(|key| CandidatePair { key, points: mesh.points(key), gap: 0.0 }).collect();
        self.measured = None;
        let renewed =
            self.pieces.iter_mut().zip(stale).filter(|(_, is_stale)| **is_stale).map(|(piece, _)| piece);
        for (points, searched) in renewed.chain([&mut self.whole]) {
            // The empty list of a runaway move must not serve a later one.
            *searched =
                if are_finite(ends[1]) { SearchedMove::new(points, ends) } else { SearchedMove::default() };
        }
    }
}

/// Whether two connected pieces, which may be the same, collide.
pub fn can_collide(contact: &Contact, pieces: [usize; 2]) -> bool {
    let mesh = &contact.mesh;
    let [a, b] = pieces.map(|piece| mesh.owner_of_piece(&mesh.bvh_layout.pieces[piece]));
    // Every pair has a triangle or an edge, so two clouds of points need no search.
    let has_triangles =
        |piece: &usize| mesh.bvh_layout.facets[mesh.bvh_layout.pieces[*piece].start].triangle.is_some();
    let meets_itself =
        || contact.law.is_self_colliding && !(mesh.is_for_particles && mesh.profiles[a].is_tuft);
    pieces.iter().any(has_triangles) && a.min(b) < mesh.bodies && (a != b || meets_itself())
}
