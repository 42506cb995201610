//! Clumps of neighbouring nodes, each of which moves as a rigid body on the next level.

use super::MODES;
use super::blocks::{Block, Blocks};
use crate::math::dense;

/// A mode is dropped from a clump in which the others give all but this share of it, as a strand's twist is.
const DEPENDENT: f64 = 1e-7;

/// The nodes of each clump: first whole neighbourhoods, and then the nodes between them.
pub fn clumps<const N: usize>(matrix: &Blocks<f64, N, N>) -> Vec<Vec<u32>> {
    let (mut clumps, mut owners) = (Vec::<Vec<u32>>::new(), vec![None; matrix.height()]);
    for neighbours in (0..matrix.height()).map(|node| matrix.columns(node)) {
        if neighbours.iter().all(|&other| owners[other as usize].is_none()) {
            neighbours.iter().for_each(|&other| owners[other as usize] = Some(clumps.len()));
            clumps.push(neighbours.to_vec());
        }
    }
    for node in (0..matrix.height()).filter(|&node| owners[node].is_none()) {
        let beside = || matrix.columns(node).iter().filter_map(|&other| owners[other as usize]);
        let closest = beside().max_by_key(|&clump| beside().filter(|&other| other == clump).count());
        clumps[closest.expect("it would have begun a clump, had no neighbour been in one")].push(node as u32);
    }
    clumps
}

/// Factors the `modes` of the nodes into an orthonormal basis on each clump, and the modes in those bases.
pub fn bases<const N: usize>(
    clumps: &[Vec<u32>],
    modes: &[Block<f64, N, MODES>],
) -> (Blocks<f64, N, MODES>, Vec<Block<f64, MODES, MODES>>) {
    let (mut rows, mut coarse_modes) = (vec![(0, [[0.0; N]; MODES]); modes.len()], Vec::new());
    for (clump, nodes) in (0..).zip(clumps) {
        let (mut basis, mut shares) = (Vec::<Vec<f64>>::new(), [[0.0; MODES]; MODES]);
        for (mode, shares) in shares.iter_mut().enumerate() {
            let mut vector: Vec<f64> = nodes.iter().flat_map(|&node| modes[node as usize][mode]).collect();
            let whole = dense::norm(&vector);
            for (earlier, share) in basis.iter().zip(&mut *shares) {
                *share = dense::dot(earlier, &vector);
                dense::add_scaled(&mut vector, -*share, earlier);
            }
            let left = Some(dense::norm(&vector)).filter(|&left| left > DEPENDENT * whole);
            shares[mode] = left.unwrap_or(0.0);
            dense::scale(&mut vector, left.map_or(0.0, f64::recip));
            basis.push(vector);
        }
        for (place, &node) in nodes.iter().enumerate() {
            rows[node as usize] = (clump, std::array::from_fn(|mode| basis[mode].as_chunks().0[place]));
        }
        coarse_modes.push(shares);
    }
    (Blocks::from_rows(clumps.len(), rows.into_iter().map(|entry| [entry])), coarse_modes)
}
