//! Parallel strands, numbered so that neighbouring nodes fill vector lanes.

use crate::math::{Vec3, WIDTH};

#[derive(Clone, Copy)]
pub struct Tuft {
    pub first_node: usize,
    pub strands: usize,
    /// The number of particles in each strand.
    pub particles: usize,
    /// From each particle to the next, at rest.
    pub span: Vec3,
}

/// Some strands whose nodes are numbered together: all their roots, then all their second particles, and so on.
#[derive(Clone, Copy)]
struct Bundle {
    first_strand: usize,
    /// [`WIDTH`], or 1 for each of the strands that are left over.
    width: usize,
}

impl Tuft {
    /// The strands that are in full bundles. They come first.
    pub fn bundled(&self) -> usize {
        self.strands - self.strands % WIDTH
    }

    fn bundle(&self, strand: usize) -> Bundle {
        let width = if strand < self.bundled() { WIDTH } else { 1 };
        Bundle { first_strand: strand - strand % width, width }
    }

    /// The strand that `node` is on, and its place along that.
    pub fn locate(&self, node: usize) -> (usize, usize) {
        let Bundle { first_strand, width } = self.bundle((node - self.first_node) / self.particles);
        let offset = node - self.first_node - first_strand * self.particles;
        (first_strand + offset % width, offset / width)
    }

    pub fn node(&self, strand: usize, particle: usize) -> usize {
        let Bundle { first_strand, width } = self.bundle(strand);
        self.first_node + first_strand * self.particles + particle * width + (strand - first_strand)
    }
}
