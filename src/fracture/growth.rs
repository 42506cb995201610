//! Which nodes the stresses of one step split.
//!
//! A large step overloads a whole zone at once, and the first crack through it would have relieved the rest. So tips
//! run first, as far as elements are overloaded, and a piece then gains at most one new crack.

use super::stars::Stars;
use super::{Cracks, Stressed, Tip};
use crate::math::{Vec3, at_node};
use nalgebra::Matrix3;
use std::collections::{BTreeMap, BinaryHeap};

/// The stress at a tip is nearly the same in two directions. This share of it is added across the crack so far.
const STEERING: f64 = 0.5;

/// The overload that starts a new crack beside the face of an old one, whose stress takes some short steps to fall.
const BRANCHING: f64 = 2.0;

pub struct Growth<'a> {
    stars: Stars<'a>,
    origins: &'a mut Vec<u32>,
    sides: &'a mut [i32],
    tips: &'a mut BTreeMap<u32, Tip>,
    count: &'a mut i32,
    rest: &'a [Vec3],
    displacement: &'a [f64],
    elements: &'a [Stressed],
    /// Each node's number in `displacement`.
    earlier: Vec<u32>,
    /// By that number: the piece that the node was in, and whether it has been split in this step.
    pieces: Vec<usize>,
    is_fresh: Vec<bool>,
    /// By uncracked node: whether it has ever been split.
    is_cracked: Vec<bool>,
    /// For each piece, the largest overload that has split a node in this step.
    relieved: Vec<f64>,
    /// Overloaded tips. The bits of positive numbers are in their order.
    queue: BinaryHeap<(u64, u32)>,
}

impl<'a> Growth<'a> {
    pub fn new(
        cracks: &'a mut Cracks,
        earlier: Vec<u32>,
        rest: &'a [Vec3],
        displacement: &'a [f64],
        components: &[Vec<u32>],
        elements: &'a [Stressed],
    ) -> Self {
        let Cracks { tets, origins, sides, tips, count } = cracks;
        let (mut pieces, mut is_cracked) = (vec![0; earlier.len()], vec![false; rest.len()]);
        for (piece, nodes) in components.iter().enumerate() {
            nodes.iter().for_each(|&node| pieces[node as usize] = piece);
        }
        origins[rest.len()..].iter().for_each(|&origin| is_cracked[origin as usize] = true);
        Self {
            stars: Stars::new(earlier.len(), tets),
            is_fresh: vec![false; earlier.len()],
            relieved: vec![0.0; components.len()],
            queue: BinaryHeap::new(),
            origins,
            sides,
            tips,
            count,
            rest,
            displacement,
            elements,
            earlier,
            pieces,
            is_cracked,
        }
    }

    /// Returns `earlier`.
    pub fn run(mut self) -> Vec<u32> {
        self.tips.clone().into_keys().for_each(|node| self.enqueue(node));
        self.advance_tips();
        let elements = self.elements;
        let mut overloaded: Vec<usize> =
            (0..elements.len()).filter(|&element| elements[element].is_overloaded()).collect();
        overloaded.sort_by(|&a, &b| elements[b].overload.total_cmp(&elements[a].overload));
        for element in overloaded {
            let (overload, piece) = (elements[element].overload, self.piece(self.stars.tets[element][0]));
            if overload > self.relieved[piece] && self.relieve(element) {
                self.relieved[piece] = overload;
                self.advance_tips();
            }
        }
        self.earlier
    }

    fn piece(&self, node: u32) -> usize {
        self.pieces[self.earlier[node as usize] as usize]
    }

    fn position(&self, node: u32) -> Vec3 {
        self.rest[self.origins[node as usize] as usize]
    }

    fn centroid(&self, element: usize) -> Vec3 {
        self.stars.tets[element].iter().map(|&node| self.position(node)).sum::<Vec3>() / 4.0
    }

    fn enqueue(&mut self, node: u32) {
        let overload =
            self.stars.of(node).iter().map(|&element| self.elements[element].overload).fold(0.0, f64::max);
        if overload > 0.0 && self.tips.contains_key(&node) {
            self.queue.push((overload.to_bits(), node));
        }
    }

    fn advance_tips(&mut self) {
        while let Some((overload, node)) = self.queue.pop() {
            if self.advance(node) {
                let piece = self.piece(node);
                self.relieved[piece] = self.relieved[piece].max(f64::from_bits(overload));
            }
        }
    }

    fn advance(&mut self, node: u32) -> bool {
        let Some(tip) = self.tips.remove(&node) else { return false };
        let normal = self.tension(self.stars.of(node), Some(tip.normal.into())).1;
        self.split(node, Tip { normal: normal.into(), ..tip })
    }

    /// Takes a nearby tip toward an overloaded element, or else starts a crack at it. Returns whether it did.
    fn relieve(&mut self, element: usize) -> bool {
        let (corners, center) = (self.stars.tets[element], self.centroid(element));
        let nearby = self.stars.corners(corners.iter().flat_map(|&node| self.stars.of(node)).copied());
        if nearby.iter().any(|&node| self.is_fresh[self.earlier[node as usize] as usize]) {
            return false;
        }
        let distance = |node: u32| (self.position(node) - center).norm();
        let tips = nearby.iter().copied().filter(|node| self.tips.contains_key(node));
        if let Some(tip) = tips.min_by(|&a, &b| distance(a).total_cmp(&distance(b))) {
            return self.advance(tip);
        }
        if self.elements[element].overload < BRANCHING
            && nearby.iter().any(|&node| self.is_cracked[self.origins[node as usize] as usize])
        {
            return false;
        }
        let (own, crack) = (self.tension(&[element], None).1, *self.count + 1);
        let mut choices = corners.map(|node| (node, self.tension(self.stars.of(node), Some(own))));
        choices.sort_by(|(_, a), (_, b)| b.0.total_cmp(&a.0));
        let is_started = choices
            .into_iter()
            .any(|(node, (_, normal))| self.split(node, Tip { crack, normal: normal.into(), offset: 0.0 }));
        *self.count += i32::from(is_started);
        is_started
    }

    /// The largest principal value of the mean stress of `elements`, and the normal at rest of the plane across it.
    /// That normal is steered toward `hint`, and points the same way.
    fn tension(&self, elements: &[usize], hint: Option<Vec3>) -> (f64, Vec3) {
        let edges = |[a, b, c, d]: [Vec3; 4]| Matrix3::from_columns(&[b - a, c - a, d - a]);
        let (mut stress, mut gradient, mut volume) = (Matrix3::zeros(), Matrix3::zeros(), 0.0);
        for &element in elements {
            let corners = self.stars.tets[element];
            let rest = edges(corners.map(|node| self.position(node)));
            let moved =
                edges(corners.map(|node| at_node(self.displacement, self.earlier[node as usize] as usize)));
            gradient += moved * rest.try_inverse().unwrap_or_default() * rest.determinant();
            stress += self.elements[element].cauchy * rest.determinant();
            volume += rest.determinant();
        }
        let (stress, deformation) = (stress / volume, (gradient / volume + Matrix3::identity()).transpose());
        let across = hint
            .zip(deformation.try_inverse())
            .and_then(|(hint, inverse)| (inverse * hint).try_normalize(0.0))
            .unwrap_or_default();
        let eigen = (stress + across * across.transpose() * (STEERING * stress.norm())).symmetric_eigen();
        let (direction, hint) =
            (eigen.eigenvectors.column(eigen.eigenvalues.imax()), hint.unwrap_or(Vec3::x()));
        let normal = (deformation * direction).try_normalize(0.0).unwrap_or(hint);
        (direction.dot(&(stress * direction)), normal * normal.dot(&hint).signum())
    }

    /// The side of each element around `node`. One that this crack has passed keeps its side, so that the
    /// splits join up into one surface.
    fn choose_sides(&self, node: u32, tip: Tip) -> BTreeMap<usize, bool> {
        let is_passed = |element: usize| self.sides[element].abs() == tip.crack;
        let height =
            |element: usize| (self.centroid(element) - self.position(node)).dot(&Vec3::from(tip.normal));
        let side = |element: usize| {
            if is_passed(element) { self.sides[element] > 0 } else { height(element) > tip.offset }
        };
        let (mut sides, mut is_seen) = (BTreeMap::new(), [false; 2]);
        for group in self.stars.groups(node, side) {
            // Elements that the plane cuts off from their own side would become crumbs.
            let own = side(group[0]);
            let is_stray = std::mem::replace(&mut is_seen[usize::from(own)], true)
                && !group.iter().any(|&element| is_passed(element));
            sides.extend(group.into_iter().map(|element| (element, own != is_stray)));
        }
        sides
    }

    /// Returns false, and changes nothing, if all the elements lie on one side.
    fn split(&mut self, node: u32, tip: Tip) -> bool {
        let sides = self.choose_sides(node, tip);
        let [below, above] = [false, true]
            .map(|side| self.stars.corners(sides.keys().copied().filter(|element| sides[element] == side)));
        if below.is_empty() || above.is_empty() {
            return false;
        }
        sides
            .iter()
            .for_each(|(&element, &side)| self.sides[element] = if side { tip.crack } else { -tip.crack });
        self.share_out(node, self.stars.groups(node, |element| sides[&element]));
        for &other in below.iter().filter(|&other| *other != node && above.contains(other)) {
            let offset =
                tip.offset - (self.position(other) - self.position(node)).dot(&Vec3::from(tip.normal));
            self.tips.entry(other).or_insert(Tip { offset, ..tip });
            self.cut_hinge(other);
        }
        true
    }

    /// Parts the elements that only the tip `node`, or an edge from it, holds together.
    fn cut_hinge(&mut self, node: u32) {
        let groups = self.stars.groups(node, |_| true);
        if groups.len() == 1 {
            return self.enqueue(node);
        }
        let (copies, tip) = (self.share_out(node, groups), self.tips.remove(&node).expect("it is a tip"));
        for node in copies.chain([node]) {
            let has_side = |side: i32| self.stars.of(node).iter().any(|&element| self.sides[element] == side);
            if has_side(tip.crack) && has_side(-tip.crack) {
                self.tips.insert(node, tip);
                self.enqueue(node);
            }
        }
    }

    fn share_out(&mut self, node: u32, groups: Vec<Vec<usize>>) -> std::ops::Range<u32> {
        let (copies, origin, earlier) =
            (self.stars.share_out(node, groups), self.origins[node as usize], self.earlier[node as usize]);
        self.origins.resize(copies.end as usize, origin);
        self.earlier.resize(copies.end as usize, earlier);
        (self.is_cracked[origin as usize], self.is_fresh[earlier as usize]) = (true, true);
        copies
    }
}
