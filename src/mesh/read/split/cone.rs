//! Filling one cell with tetrahedra that join its faces to one apex.

use super::cuts::{Cuts, lower};
use super::{CellFace, UnsplitCell};
use crate::math::Vec3;

/// A cone's evenness is the volume of its least tetrahedron over their mean. With this much, no other corner is tried.
const EVEN: f64 = 0.5;
/// With less than this, a node is added at the cell's centre, if that is twice as even.
const UNEVEN: f64 = 0.1;

/// Cutting the warped faces of a thin cell may change its volume by this fraction.
const MOST_VOLUME_CHANGE: f64 = 0.2;

/// A cell's surface, as triangles that face inward. Its buffers serve one cell after another.
#[derive(Default)]
pub struct CellSurface {
    pub faces: Vec<CellFace>,
    triangles: Vec<[u32; 3]>,
    /// The corners from which every face that they touch is cut, the lowest first.
    apexes: Vec<u32>,
    /// Six times that of the cell with bilinear faces.
    volume: f64,
    /// Six times that within the `triangles`.
    cut_volume: f64,
}

pub struct Cone {
    /// A corner, or else the centre.
    pub apex: Option<u32>,
    pub evenness: f64,
}

pub fn mean(points: &[Vec3], nodes: &[u32]) -> Vec3 {
    nodes.iter().map(|&node| points[node as usize]).sum::<Vec3>() / nodes.len() as f64
}

fn six_volumes([a, b, c]: [Vec3; 3], apex: Vec3) -> f64 {
    (b - a).cross(&(c - a)).dot(&(apex - a))
}

impl CellSurface {
    pub fn load(&mut self, cell: &UnsplitCell, cuts: &Cuts, points: &[Vec3]) {
        cell.distinct_corners(&mut self.apexes);
        self.faces.clear();
        self.faces.extend(cell.faces(&self.apexes));
        self.triangles.clear();
        self.volume = 0.0;
        let origin = points[self.apexes[0] as usize];
        for face in &self.faces {
            let first = self.triangles.len();
            cuts.cut(*face, points, &mut self.triangles);
            let own = &self.triangles[first..];
            self.apexes
                .retain(|apex| !face.corners().contains(apex) || own.iter().all(|half| half.contains(apex)));
            let middle = mean(points, face.corners());
            let sector =
                |[a, b]: [u32; 2]| six_volumes([points[a as usize], points[b as usize], middle], origin);
            self.volume += face.sides().map(sector).sum::<f64>();
        }
        self.apexes.sort_unstable_by(|&a, &b| lower(points, a, b));
        if self.volume < 0.0 {
            self.volume = -self.volume;
            self.triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
        }
        let volume = |base: &[u32; 3]| six_volumes(base.map(|node| points[node as usize]), origin);
        self.cut_volume = self.triangles.iter().map(volume).sum();
    }

    pub fn keeps_volume(&self) -> bool {
        (self.cut_volume - self.volume).abs() <= MOST_VOLUME_CHANGE * self.volume
    }

    fn evenness(&self, apex: Option<u32>, position: Vec3, points: &[Vec3]) -> f64 {
        let (mut least, mut count) = (f64::INFINITY, 0.0);
        for base in self.triangles.iter().filter(|base| apex.is_none_or(|apex| !base.contains(&apex))) {
            least = least.min(six_volumes(base.map(|node| points[node as usize]), position));
            count += 1.0;
        }
        if self.volume > 0.0 && count > 0.0 { least * count / self.volume } else { f64::NEG_INFINITY }
    }

    pub fn best_cone(&self, points: &[Vec3], centre: impl Fn() -> Vec3) -> Cone {
        let mut best = Cone { apex: None, evenness: f64::NEG_INFINITY };
        for &corner in &self.apexes {
            let evenness = self.evenness(Some(corner), points[corner as usize], points);
            if evenness > best.evenness {
                best = Cone { apex: Some(corner), evenness };
            }
            if evenness >= EVEN {
                break;
            }
        }
        if best.evenness < UNEVEN {
            let evenness = self.evenness(None, centre(), points);
            if best.apex.is_none() || evenness > 2.0 * best.evenness.max(0.0) {
                best = Cone { apex: None, evenness };
            }
        }
        best
    }

    pub fn tets(&self, apex: u32) -> impl Iterator<Item = [u32; 4]> {
        self.triangles.iter().filter(move |base| !base.contains(&apex)).map(move |&[a, b, c]| [a, b, c, apex])
    }
}
