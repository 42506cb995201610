//! A spatial hash (Teschner et al. 2003), for points that are near one another.

use crate::math::Vec3;

const PRIMES: [i64; 3] = [92_837_111, 689_287_499, 283_923_481];

/// Visits each two `points` that lie in the same or in adjacent cubic cells of this `side`, once, the later one
/// first. Points that are not finite have no neighbours.
#[inline(always)]
pub fn neighbouring_pairs(points: &[Vec3], side: f64, mut visit: impl FnMut([usize; 2])) {
    let size = (2 * points.len()).next_power_of_two();
    let cells: Vec<[i64; 3]> =
        points.iter().map(|point| (point / side).map(|along| along.floor() as i32 as i64).into()).collect();
    let bucket =
        |[x, y, z]: [i64; 3]| ((x * PRIMES[0]) ^ (y * PRIMES[1]) ^ (z * PRIMES[2])) as usize & (size - 1);
    // Each bucket is a chain of the points so far.
    let mut heads = vec![u32::MAX; size];
    let mut next = vec![u32::MAX; cells.len()];
    for (own, &[x, y, z]) in cells.iter().enumerate().filter(|&(own, _)| points[own].sum().is_finite()) {
        for offset in 0..27 {
            let cell = [x + offset % 3 - 1, y + offset / 3 % 3 - 1, z + offset / 9 - 1];
            let mut other = heads[bucket(cell)] as usize;
            while other < cells.len() {
                if cells[other] == cell {
                    visit([own, other]);
                }
                other = next[other] as usize;
            }
        }
        next[own] = std::mem::replace(&mut heads[bucket([x, y, z])], own as u32);
    }
}
