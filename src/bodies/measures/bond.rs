//! The distance between two nodes.

use crate::math::{Vec3, at_node};

#[derive(Clone)]
pub struct Bond {
    pub ends: [u32; 2],
    /// From the first end to the second, at rest.
    pub span: Vec3,
    /// l₀, the length of `span`.
    pub length: f64,
    /// k in N/m. It is infinite for a bond that cannot stretch.
    pub stiffness: f64,
    /// c in N·s/m.
    pub damping: f64,
}

/// A bond pulls with k (l − l₀) + c l̇.
#[derive(Clone, Copy)]
pub struct BondLaw {
    /// k in N/m. It is infinite for a bond that cannot stretch.
    pub stiffness: f64,
    /// c in N·s/m.
    pub damping: f64,
}

/// A bond at some displacement.
pub struct Stretched {
    /// The gradient of the extension at the second end.
    pub direction: Vec3,
    /// l.
    pub length: f64,
    /// l − l₀.
    pub extension: f64,
}

impl Bond {
    pub fn new(ends: [u32; 2], span: Vec3, stiffness: f64, damping: f64) -> Self {
        Self { ends, span, length: span.norm(), stiffness, damping }
    }

    #[inline(always)]
    pub fn difference(&self, values: &[f64]) -> Vec3 {
        at_node(values, self.ends[1] as usize) - at_node(values, self.ends[0] as usize)
    }

    /// l² − l₀², which does not cancel. The second end has moved by `change` more than the first.
    #[inline(always)]
    pub fn squared_growth(&self, change: Vec3) -> f64 {
        (2.0 * self.span + change).dot(&change)
    }

    #[inline(always)]
    pub fn stretched_by(&self, change: Vec3) -> Stretched {
        let length = (self.span + change).norm();
        let extension = self.squared_growth(change) / (length + self.length);
        Stretched { direction: (self.span + change) / length, length, extension }
    }

    #[inline(always)]
    pub fn stretched(&self, displacement: &[f64]) -> Stretched {
        self.stretched_by(self.difference(displacement))
    }

    /// l / l₀ − 1.
    pub fn strain(&self, displacement: &[f64]) -> f64 {
        self.stretched(displacement).extension / self.length
    }
}
