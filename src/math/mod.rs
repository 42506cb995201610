//! Numbers, small matrices and flat vectors. Nothing here knows about physics.

mod angles;
pub mod dense;
mod dispatch;
mod dual;
mod eigen;
mod lanes;
mod mat3;
mod pack;
pub mod parallel;
mod polar;
mod prefetch;
mod random;
mod real;
mod sort;
mod spatial;
mod svd;

pub use angles::{atan2, sin_cos};
pub use dispatch::dispatch_narrow;
pub use dual::Dual;
pub use eigen::make_semidefinite;
pub use lanes::{Lanes, WIDTH};
pub use mat3::{Mat3, cross, dot, triple};
pub use pack::Pack;
pub use prefetch::Prefetcher;
pub use random::Random;
pub use real::{Real, exp_m1};
pub use sort::SortWith;
pub use svd::Svd;

/// A point or direction in space.
pub type Vec3 = nalgebra::Vector3<f64>;

/// Multiples of this, less their whole parts, spread evenly and never line up with a period.
pub const GOLDEN: f64 = 0.618_033_988_749_895;

/// The three entries of a flat nodal vector that belong to `node`.
#[inline(always)]
pub fn at_node(values: &[f64], node: usize) -> Vec3 {
    values.as_chunks::<3>().0[node].into()
}

#[inline(always)]
pub fn add_at_node(values: &mut [f64], node: usize, vector: Vec3) {
    let own = &mut values.as_chunks_mut::<3>().0[node];
    *own = (Vec3::from(*own) + vector).into();
}

/// Two unit vectors whose cross product is `normal`.
pub fn tangents(normal: Vec3) -> [Vec3; 2] {
    let first = normal.cross(&Vec3::ith(normal.iamin(), 1.0)).normalize();
    [first, normal.cross(&first)]
}

/// The proper rotation nearest to `matrix`: the R of its polar decomposition.
pub fn nearest_rotation(matrix: Mat3<f64>) -> Mat3<f64> {
    real::Internal::nearest_rotation(&matrix)
}
