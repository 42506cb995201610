//! The volume within a closed surface.

use crate::math::Vec3;
use std::ops::Range;

#[derive(Clone)]
pub struct Enclosure {
    pub nodes: Range<usize>,
    /// Counter-clockwise from outside.
    pub faces: Vec<[u32; 3]>,
    /// The rest position of each node, relative to the first.
    arms: Vec<Vec3>,
    pub rest_volume: f64,
}

impl Enclosure {
    pub fn new(faces: Vec<[u32; 3]>, rest: &[Vec3]) -> Self {
        let used = || faces.as_flattened().iter().map(|&node| node as usize);
        let nodes = used().min().unwrap_or(0)..used().max().map_or(0, |last| last + 1);
        let arms = rest[nodes.clone()].iter().map(|point| point - rest[nodes.start]).collect();
        let mut enclosure = Self { nodes, faces, arms, rest_volume: 0.0 };
        enclosure.rest_volume = enclosure.measure(|_| Vec3::zeros()).0;
        enclosure
    }

    /// Where each of `nodes` is, relative to the first, once each has moved by its `displacement`.
    pub fn places(&self, displacement: impl Fn(usize) -> Vec3) -> Vec<Vec3> {
        let base = displacement(self.nodes.start);
        self.nodes.clone().zip(&self.arms).map(|(node, arm)| arm + (displacement(node) - base)).collect()
    }

    /// V = Σ a · (b × c) / 6 once each node has moved by its `displacement`, and its gradient at each of `nodes`.
    pub fn measure(&self, displacement: impl Fn(usize) -> Vec3) -> (f64, Vec<Vec3>) {
        let first = self.nodes.start;
        let places = self.places(displacement);
        let mut volume = 0.0;
        let mut gradient = vec![Vec3::zeros(); places.len()];
        for face in &self.faces {
            let [a, b, c] = face.map(|node| places[node as usize - first]);
            let area_third = (b - a).cross(&(c - a)) / 6.0;
            volume += a.dot(&area_third);
            for &node in face {
                gradient[node as usize - first] += area_third;
            }
        }
        (volume, gradient)
    }
}
