//! Aggregates of neighbouring nodes, each of which moves as a rigid body on the next level.

use super::MODES;
use super::blocks::{Block, Blocks};
use crate::math::dense;

/// A mode is dropped from an aggregate in which the others give all but this fraction of it, as a strand's twist is.
const DEPENDENT: f64 = 1e-7;

/// The nodes of each aggregate: first whole neighbourhoods, and then the nodes between them.
pub fn aggregates<const N: usize>(matrix: &Blocks<f64, N, N>) -> Vec<Vec<u32>> {
    let (mut aggregates, mut owners) = (Vec::<Vec<u32>>::new(), vec![None; matrix.height()]);
    for neighbours in (0..matrix.height()).map(|node| matrix.columns(node)) {
        if neighbours.iter().all(|&other| owners[other as usize].is_none()) {
            neighbours.iter().for_each(|&other| owners[other as usize] = Some(aggregates.len()));
            aggregates.push(neighbours.to_vec());
        }
    }
    for node in (0..matrix.height()).filter(|&node| owners[node].is_none()) {
        let beside = || matrix.columns(node).iter().filter_map(|&other| owners[other as usize]);
        let closest = beside().max_by_key(|&aggregate| beside().filter(|&other| other == aggregate).count());
        aggregates[closest.expect("it would have begun an aggregate, had no neighbour been in one")]
            .push(node as u32);
    }
    aggregates
}

/// Factors the `modes` of the nodes into an orthonormal basis on each aggregate, and the modes in those bases.
pub fn bases<const N: usize>(
    aggregates: &[Vec<u32>],
    modes: &[Block<f64, N, MODES>],
) -> (Blocks<f64, N, MODES>, Vec<Block<f64, MODES, MODES>>) {
    let (mut rows, mut coarse_modes) = (vec![(0, [[0.0; N]; MODES]); modes.len()], Vec::new());
    for (aggregate, nodes) in (0..).zip(aggregates) {
        let (mut basis, mut coefficients) = (Vec::<Vec<f64>>::new(), [[0.0; MODES]; MODES]);
        for (mode, coefficients) in coefficients.iter_mut().enumerate() {
            let mut vector: Vec<f64> = nodes.iter().flat_map(|&node| modes[node as usize][mode]).collect();
            let whole = dense::norm(&vector);
            for (earlier, coefficient) in basis.iter().zip(&mut *coefficients) {
                *coefficient = dense::dot(earlier, &vector);
                dense::add_scaled(&mut vector, -*coefficient, earlier);
            }
            let left = Some(dense::norm(&vector)).filter(|&left| left > DEPENDENT * whole);
            coefficients[mode] = left.unwrap_or(0.0);
            dense::scale(&mut vector, left.map_or(0.0, f64::recip));
            basis.push(vector);
        }
        for (place, &node) in nodes.iter().enumerate() {
            rows[node as usize] = (aggregate, std::array::from_fn(|mode| basis[mode].as_chunks().0[place]));
        }
        coarse_modes.push(coefficients);
    }
    (Blocks::from_rows(aggregates.len(), rows.into_iter().map(|entry| [entry])), coarse_modes)
}
