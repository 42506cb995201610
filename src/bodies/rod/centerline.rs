//! The rest shape of a rod: points, and the segments between them.

use crate::format::point;
use crate::math::{Vec3, tangents};
use crate::mesh::bounds;
use indexmap::IndexMap;
use std::f64::consts::TAU;

/// Points are in one place if they are closer than this fraction of the rod's extent.
const COINCIDENT: f64 = 1e-9;

/// Two segments lie on one another if their directions from a common point differ by less than this, in radians.
const FOLDED: f64 = 0.01;

/// Each two segments at a point have a joint, so their number must stay small.
const MOST_BRANCHES: usize = 64;

/// Points have the numbers of their source, and some may be on no segment.
#[derive(Default)]
pub struct Centerline {
    pub points: Vec<Vec3>,
    pub lines: Vec<[u32; 2]>,
    pub groups: IndexMap<String, Vec<u32>>,
}

/// The points of a right-handed helix around the line between two `ends`.
pub fn helix([from, to]: [Vec3; 2], radius: f64, turns: f64, segments: usize) -> Vec<Vec3> {
    let [across, along] = tangents((to - from).normalize());
    let place = |index: usize| {
        let fraction = index as f64 / segments as f64;
        let (sine, cosine) = (TAU * turns * fraction).sin_cos();
        from + (to - from) * fraction + (across * cosine + along * sine) * radius
    };
    (0..=segments).map(place).collect()
}

fn least_length(points: &[Vec3]) -> f64 {
    let (low, high) = bounds(points);
    (COINCIDENT * (high - low).norm()).max(1e-50)
}

impl Centerline {
    /// A copy of `path` at each of these `offsets`, numbered copy by copy. A path that ends where it began is a ring.
    pub fn of_path(path: &[Vec3], offsets: &[Vec3]) -> Self {
        let segments = path.len() - 1;
        let is_ring = segments > 1 && (path[segments] - path[0]).norm() <= least_length(path);
        let kept = &path[..path.len() - usize::from(is_ring)];
        let mut line = Self::default();
        for offset in offsets {
            let first = line.points.len();
            line.points.extend(kept.iter().map(|point| point + offset));
            let number = |index: usize| (first + index % kept.len()) as u32;
            line.lines.extend((0..segments).map(|index| [number(index), number(index + 1)]));
        }
        line
    }

    pub fn span(&self, [from, to]: [u32; 2]) -> Vec3 {
        self.points[to as usize] - self.points[from as usize]
    }

    /// The lines at each point.
    fn stars(&self) -> Vec<Vec<u32>> {
        let mut stars = vec![Vec::new(); self.points.len()];
        for (line, ends) in (0..).zip(&self.lines) {
            ends.iter().for_each(|&end| stars[end as usize].push(line));
        }
        stars
    }

    /// The end of `line` that is not `point`.
    fn across(&self, line: u32, point: u32) -> u32 {
        let [from, to] = self.lines[line as usize];
        if from == point { to } else { from }
    }

    /// Adds the groups `roots` and `tips`: the free ends at which a line starts, and those at which one stops.
    pub fn name_ends(&mut self) {
        let stars = self.stars();
        for (name, end) in [("roots", 0), ("tips", 1)] {
            let mut free: Vec<u32> = self.lines.iter().map(|ends| ends[end]).collect();
            free.retain(|&point| stars[point as usize].len() == 1);
            free.sort_unstable();
            if !free.is_empty() {
                self.groups.entry(name.to_owned()).or_insert(free);
            }
        }
    }

    /// Why it cannot be a rod, with the place.
    pub fn flaw(&self) -> Option<String> {
        let least = least_length(&self.points);
        let place = |index: u32| point(&self.points[index as usize]);
        if let Some(segment) = self.lines.iter().position(|&ends| self.span(ends).norm() <= least) {
            let [from, to] = self.lines[segment];
            return Some(format!(
                "segment {segment}, from point {from} to point {to} (all counted from 0), has no length: both are at {}",
                place(from)
            ));
        }
        (0..).zip(self.stars()).find_map(|(center, star)| {
            let at = || format!("at point {center} (counted from 0), at {}", place(center));
            if star.len() > MOST_BRANCHES {
                return Some(format!(
                    "{} segments meet {}, and the limit is {MOST_BRANCHES}",
                    star.len(),
                    at()
                ));
            }
            let direction = |line: u32| self.span([center, self.across(line, center)]).normalize();
            let is_folded = |(index, &line): (usize, &u32)| {
                star[..index].iter().any(|&other| (direction(line) - direction(other)).norm() < FOLDED)
            };
            star.iter().enumerate().any(is_folded).then(|| {
                format!("the rod doubles back on itself {}, where two segments lie on one another", at())
            })
        })
    }

    /// All the segments, in runs that follow on from one another. Free ends start theirs first.
    pub fn chains(&self) -> Vec<Vec<[u32; 2]>> {
        let (stars, mut is_taken, mut chains) = (self.stars(), vec![false; self.lines.len()], Vec::new());
        let points = 0..self.points.len() as u32;
        for start in points.clone().filter(|&point| stars[point as usize].len() == 1).chain(points) {
            loop {
                let (mut chain, mut here) = (Vec::new(), start);
                while let Some(&line) = stars[here as usize].iter().find(|&&line| !is_taken[line as usize]) {
                    is_taken[line as usize] = true;
                    chain.push([here, self.across(line, here)]);
                    here = self.across(line, here);
                }
                if chain.is_empty() {
                    break;
                }
                chains.push(chain);
            }
        }
        chains
    }
}
