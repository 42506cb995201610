//! What the parts of a model do to each other through its constraint, as forces or as impulses.

use crate::math::Vec3;
use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub struct Exchange {
    /// On the first of two parts from the second, which has the higher number. The constraint numbers them.
    pub between: BTreeMap<[usize; 2], Vec3>,
    /// For each node, up to the last that is pushed.
    normal: Vec<NormalLoad>,
}

/// The pushes on one node, without their friction.
#[derive(Clone, Copy, Default)]
pub struct NormalLoad {
    pub resultant: Vec3,
    /// The sum of their sizes. It exceeds the resultant's on a sheet that is pinched.
    pub total: f64,
}

impl Exchange {
    /// Adds a `push` on part `a` from part `b`. Those within one part cancel.
    pub fn add_between(&mut self, [a, b]: [usize; 2], push: Vec3) {
        if a != b && push != Vec3::zeros() {
            *self.between.entry([a.min(b), a.max(b)]).or_default() += if a < b { push } else { -push };
        }
    }

    pub fn add_normal(&mut self, node: usize, push: Vec3) {
        if node >= self.normal.len() {
            self.normal.resize(node + 1, NormalLoad::default());
        }
        self.normal[node].resultant += push;
        self.normal[node].total += push.norm();
    }

    pub fn normal_at(&self, node: usize) -> NormalLoad {
        self.normal.get(node).copied().unwrap_or_default()
    }

    /// Adds `other`, times a `scale` that is not negative.
    pub fn add_scaled(&mut self, scale: f64, other: &Self) {
        for (&parts, &push) in &other.between {
            self.add_between(parts, push * scale);
        }
        self.normal.resize(self.normal.len().max(other.normal.len()), NormalLoad::default());
        for (own, other) in self.normal.iter_mut().zip(&other.normal) {
            own.resultant += other.resultant * scale;
            own.total += other.total * scale;
        }
    }

    pub fn divided_by(&self, divisor: f64) -> Self {
        Self {
            between: self.between.iter().map(|(&parts, push)| (parts, push / divisor)).collect(),
            normal: self.normal.iter().map(|load| load.divided_by(divisor)).collect(),
        }
    }

    /// Each new node is a copy of its entry in `sources`. The copies of a node divide its load evenly.
    pub fn renumber(&mut self, sources: &[u32]) {
        let mut copies = vec![0.0; sources.len()];
        for &source in sources {
            copies[source as usize] += 1.0;
        }
        let inherited = |&source: &u32| self.normal_at(source as usize).divided_by(copies[source as usize]);
        self.normal = sources.iter().map(inherited).collect();
    }

    pub fn clear(&mut self) {
        self.between.clear();
        self.normal.clear();
    }
}

impl NormalLoad {
    fn divided_by(self, divisor: f64) -> Self {
        Self { resultant: self.resultant / divisor, total: self.total / divisor }
    }
}
