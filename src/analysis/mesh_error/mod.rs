//! An estimate of the error that the mesh makes, as `docs/accuracy.md` describes it.
//!
//! The mesh's stress is tested against the shape functions of the next degree (`residual`). A few iterations find the
//! displacement that relieves it there (`correction`), and the jumps that are left in the stress tell what that misses
//! (`remainder`). `excess` joins the two. Nothing is factorised, so the work grows as the elements do.

mod basis;
mod body_force;
mod correction;
mod energy;
mod enriched;
mod excess;
mod frequency;
mod hooke;
mod lanes;
mod remainder;
mod residual;
mod space;
mod supports;

pub use energy::energy_error;
pub use frequency::{FrequencyError, frequency_error};

use crate::bodies::Body;
use crate::fem::ElementKind;
use crate::math::Vec3;
use excess::StiffnessExcess;

/// Errors of opposite signs are each known only to about this fraction, so their difference is not taken to be less.
const CANCELLATION: f64 = 1.0 / 3.0;

pub struct MeshError {
    /// |mesh − true| / max(mesh, true), from 0 to 1.
    pub fraction: f64,
    /// `None` where nothing is strained.
    pub site: Option<ErrorSite>,
    /// Whether most of it comes from lumping the mass.
    pub is_from_lumping: bool,
}

impl MeshError {
    /// A stress so large that the estimate overflows means that nothing can be trusted.
    fn new(fraction: f64, site: Option<ErrorSite>) -> Self {
        Self {
            fraction: if fraction.is_finite() { fraction.min(1.0) } else { 1.0 },
            site,
            is_from_lumping: false,
        }
    }
}

/// The size of the `difference` between what makes a mesh too `stiff` and what makes it too `soft`.
fn net_error(difference: f64, stiff: f64, soft: f64) -> f64 {
    let least = CANCELLATION * stiff.min(soft);
    if difference.abs() < least { least } else { difference.abs() }
}

/// Where the error sits.
pub struct ErrorSite {
    /// The key of the solid that has most of it.
    pub solid: String,
    pub element: ElementKind,
    /// The centre at rest of that solid's worst element.
    pub center: Vec3,
    /// The least fraction of its elements that hold half of its error.
    pub spread: f64,
}

impl ErrorSite {
    fn find(solids: &[(&dyn Body, StiffnessExcess)], rest: &[Vec3]) -> Option<Self> {
        let total = |excess: &StiffnessExcess| excess.elements.iter().sum::<f64>();
        let (body, excess) = solids.iter().max_by(|a, b| total(&a.1).total_cmp(&total(&b.1)))?;
        let (worst, _) = excess.elements.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1))?;
        let corners =
            body.solid_parts().iter().flat_map(|part| part.solid.elements().corners()).nth(worst)?;
        // Numbers that are not negative have the order of their bits.
        let mut errors: Vec<u64> = excess.elements.iter().map(|error| error.to_bits()).collect();
        errors.sort_unstable();
        let mut left = 0.5 * total(excess);
        let count = errors.iter().rev().position(|&bits| {
            left -= f64::from_bits(bits);
            left <= 0.0
        })?;
        Some(Self {
            solid: body.key(),
            element: body.solid_parts()[0].solid.elements().kind(),
            center: corners.iter().map(|&corner| rest[corner as usize]).sum::<Vec3>() / 4.0,
            spread: (count + 1) as f64 / errors.len() as f64,
        })
    }
}
