//! Which corners the stresses of one step split.
//!
//! A large step overloads a whole zone at once, and the first crack through it would have relieved the rest. So tips
//! run first, as far as elements are overloaded, and a piece then gains at most one new crack.

mod plane;

use super::stars::Stars;
use super::{Cracks, StepLoads, Tip};
use crate::math::{SortWith, Vec3};
use std::collections::{BTreeMap, BinaryHeap};

/// The overload that starts a new crack beside the face of an old one, whose stress takes some short steps to fall.
const BRANCHING: f64 = 2.0;

/// A new crack is tried at the most overloaded element, and at those so far down the list. Near a clamp the first
/// may only chip a corner. A later trial wins if it releases this many times the energy.
const TRIAL_RANKS: [f64; 4] = [0.0, 0.0625, 0.25, 0.5];
const TRIAL_MARGIN: f64 = 1.5;

#[derive(Clone)]
pub struct Growth<'a> {
    stars: Stars<4>,
    origins: Vec<u32>,
    sides: Vec<i32>,
    tips: BTreeMap<u32, Tip>,
    count: i32,
    loads: StepLoads<'a>,
    /// Each node's number in `loads`.
    earlier: Vec<u32>,
    /// By that number: the piece that the node was in, and whether it has been split in this step.
    pieces: Vec<usize>,
    is_fresh: Vec<bool>,
    /// By uncracked node: whether it has ever been split.
    is_cracked: Vec<bool>,
    /// For each piece, the largest overload that has split a node in this step.
    relieved: Vec<f64>,
    /// The sum of the squared overloads at the splits so far, which measures the energy that they release.
    released: f64,
    /// Overloaded tips. The bits of positive numbers are in their order.
    queue: BinaryHeap<(u64, u32)>,
}

impl<'a> Growth<'a> {
    pub fn new(cracks: &Cracks, earlier: Vec<u32>, loads: StepLoads<'a>) -> Self {
        let StepLoads { rest, components, .. } = loads;
        let mut pieces = vec![0; earlier.len()];
        let mut is_cracked = vec![false; rest.len()];
        for (piece, nodes) in components.iter().enumerate() {
            for &node in nodes.iter() {
                pieces[node as usize] = piece;
            }
        }
        for &origin in cracks.origins[rest.len()..].iter() {
            is_cracked[origin as usize] = true;
        }
        Self {
            stars: Stars::new(earlier.len(), cracks.tets.clone()),
            is_fresh: vec![false; earlier.len()],
            relieved: vec![0.0; components.len()],
            released: 0.0,
            queue: BinaryHeap::new(),
            origins: cracks.origins.clone(),
            sides: cracks.sides.clone(),
            tips: cracks.tips.clone(),
            count: cracks.count,
            loads,
            earlier,
            pieces,
            is_cracked,
        }
    }

    /// Grows the `cracks` that it was made from. Returns the number that each of their nodes had in `loads`.
    pub fn run(mut self, cracks: &mut Cracks) -> Vec<u32> {
        for node in self.tips.clone().into_keys() {
            self.enqueue(node);
        }
        self.advance_tips();
        let elements = self.loads.elements;
        let mut by_piece = vec![Vec::new(); self.relieved.len()];
        for element in (0..elements.len()).filter(|&element| elements[element].is_overloaded()) {
            by_piece[self.piece(self.stars.cells[element][0])].push(element);
        }
        for (piece, mut overloaded) in by_piece.into_iter().enumerate() {
            overloaded.sort_with(|&a, &b| elements[b].overload.total_cmp(&elements[a].overload));
            let unrelieved =
                overloaded.partition_point(|&element| elements[element].overload > self.relieved[piece]);
            for first in 0..unrelieved {
                if self.relieve(&overloaded[first..]) {
                    break;
                }
            }
        }
        cracks.tets = self.stars.cells;
        cracks.origins = self.origins;
        cracks.sides = self.sides;
        cracks.tips = self.tips;
        cracks.count = self.count;
        self.earlier
    }

    fn piece(&self, node: u32) -> usize {
        self.pieces[self.earlier[node as usize] as usize]
    }

    fn position(&self, node: u32) -> Vec3 {
        self.loads.rest[self.origins[node as usize] as usize]
    }

    fn centroid(&self, element: usize) -> Vec3 {
        self.stars.cells[element].iter().map(|&node| self.position(node)).sum::<Vec3>() / 4.0
    }

    fn overload(&self, node: u32) -> f64 {
        self.stars.of(node).iter().map(|&element| self.loads.elements[element].overload).fold(0.0, f64::max)
    }

    fn enqueue(&mut self, node: u32) {
        if self.overload(node) > 0.0 && self.tips.contains_key(&node) {
            self.queue.push((self.overload(node).to_bits(), node));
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

    /// Takes a nearby tip toward the first of the `overloaded` elements, or else starts a crack. Returns whether it did.
    fn relieve(&mut self, overloaded: &[usize]) -> bool {
        let nearby = self.nearby(overloaded[0]);
        let center = self.centroid(overloaded[0]);
        if nearby.iter().any(|&node| self.is_fresh[self.earlier[node as usize] as usize]) {
            return false;
        }
        let distance = |node: u32| (self.position(node) - center).norm();
        let tips = nearby.iter().copied().filter(|node| self.tips.contains_key(node));
        if let Some(tip) = tips.min_by(|&a, &b| distance(a).total_cmp(&distance(b))) {
            let has_advanced = self.advance(tip);
            self.advance_tips();
            return has_advanced;
        }
        if self.starts(overloaded[0]).is_empty() {
            return false;
        }
        let mut tried =
            TRIAL_RANKS.map(|rank| overloaded[(rank * overloaded.len() as f64) as usize]).to_vec();
        tried.dedup();
        let trials = tried.iter().enumerate().flat_map(|(rank, &element)| {
            self.starts(element).into_iter().take(if rank == 0 { 4 } else { 1 })
        });
        let trials = trials.map(|(node, tip)| {
            let mut trial = Self { released: 0.0, count: tip.crack, ..self.clone() };
            trial.split(node, tip);
            trial.advance_tips();
            trial
        });
        let best = trials
            .reduce(|best, trial| if trial.released > TRIAL_MARGIN * best.released { trial } else { best });
        *self = best.expect("the first element has a start");
        true
    }

    /// The corners of an element, and their neighbours.
    fn nearby(&self, element: usize) -> Vec<u32> {
        self.stars.corners(self.stars.cells[element].iter().flat_map(|&node| self.stars.of(node)).copied())
    }

    /// The corners of `element` at which a crack can start, the most stressed first.
    fn starts(&self, element: usize) -> Vec<(u32, Tip)> {
        let is_cracked = |&node: &u32| self.is_cracked[self.origins[node as usize] as usize];
        if self.loads.elements[element].overload < BRANCHING && self.nearby(element).iter().any(is_cracked) {
            return Vec::new();
        }
        let own = self.tension(&[element], None).1;
        let mut corners =
            self.stars.cells[element].map(|node| (node, self.tension(self.stars.of(node), Some(own))));
        corners.sort_with(|(_, a), (_, b)| b.0.total_cmp(&a.0));
        let starts = corners.map(|(node, (_, normal))| {
            (node, Tip { crack: self.count + 1, normal: normal.into(), offset: 0.0 })
        });
        starts
            .into_iter()
            .filter(|&(node, tip)| {
                !self.is_clamped(node) && self.choose_sides(node, self.deflected(node, tip)).is_some()
            })
            .collect()
    }

    /// Returns false, and changes nothing, if all the elements lie on one side.
    fn split(&mut self, node: u32, tip: Tip) -> bool {
        let tip = self.deflected(node, tip);
        let Some(sides) = self.choose_sides(node, tip) else { return false };
        self.released += self.overload(node).powi(2);
        let [below, above] = [false, true]
            .map(|side| self.stars.corners(sides.keys().copied().filter(|element| sides[element] == side)));
        for (&element, &side) in &sides {
            self.sides[element] = if side { tip.crack } else { -tip.crack };
        }
        self.duplicate(node, self.stars.groups(node, |element| sides[&element]));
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
        let copies = self.duplicate(node, groups);
        let tip = self.tips.remove(&node).expect("it is a tip");
        for node in copies.chain([node]) {
            let has_side = |side: i32| self.stars.of(node).iter().any(|&element| self.sides[element] == side);
            if has_side(tip.crack) && has_side(-tip.crack) {
                self.tips.insert(node, tip);
                self.enqueue(node);
            }
        }
    }

    fn duplicate(&mut self, node: u32, groups: Vec<Vec<usize>>) -> std::ops::Range<u32> {
        let copies = self.stars.duplicate(node, groups);
        let origin = self.origins[node as usize];
        let earlier = self.earlier[node as usize];
        self.origins.resize(copies.end as usize, origin);
        self.earlier.resize(copies.end as usize, earlier);
        self.is_cracked[origin as usize] = true;
        self.is_fresh[earlier as usize] = true;
        copies
    }
}
