//! One connected part, condensed onto its active nodes T: the Schur complement S = ((F⁻¹)_TT)⁻¹ of its factor F.

use crate::linalg::{Indefinite, InverseColumns, Substructure};
use crate::math::Mat3;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::{factor, inverse};
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

/// A pivot of the compliance below this fraction of its diagonal has lost most of its digits to a rigid motion.
const LEAST_PIVOT: f64 = 1e-10;

#[derive(Default)]
pub struct CondensedPart {
    /// T, in rising order.
    pub nodes: Vec<u32>,
    /// (F⁻¹)_TT and S, by columns. A pinned DOF has a row of the identity in both.
    compliance: Vec<f64>,
    stiffness: Vec<f64>,
}

impl CondensedPart {
    /// For other `nodes`, under the same factor. `columns` has those of each node of the model that is among them.
    pub fn onto(
        &self,
        nodes: Vec<u32>,
        columns: &[Option<InverseColumns>],
        free: &[f64],
    ) -> Result<Self, Indefinite> {
        let (size, earlier_size) = (3 * nodes.len(), 3 * self.nodes.len());
        let earlier: Vec<_> = nodes.iter().map(|node| self.nodes.binary_search(node).ok()).collect();
        let columns_of =
            |place: usize| columns[nodes[place] as usize].as_ref().expect("they were found first");
        let mut compliance = vec![0.0; size * size];
        for (column, row) in
            (0..nodes.len()).flat_map(|column| (column..nodes.len()).map(move |row| (column, row)))
        {
            let block = match earlier[row].zip(earlier[column]) {
                Some((row, column)) => {
                    Mat3::from_fn(|i, j| self.compliance[(3 * column + j) * earlier_size + 3 * row + i])
                }
                None => columns_of(row).block_with(columns_of(column)),
            };
            for (j, entries) in block.transpose().0.iter().enumerate() {
                compliance[(3 * column + j) * size + 3 * row..][..3].copy_from_slice(entries);
            }
        }
        for dof in (0..size).filter(|dof| free[3 * nodes[dof / 3] as usize + dof % 3] == 0.0) {
            compliance[dof * (size + 1)] = 1.0;
        }
        Ok(Self { stiffness: inverted(&compliance, size)?, nodes, compliance })
    }

    pub fn substructure(&self) -> Substructure<'_> {
        Substructure { nodes: self.nodes.len(), matrix: &self.stiffness }
    }

    /// Overwrites the `moves` of its nodes with the forces that cause them.
    pub fn multiply(&self, moves: &mut [f64]) {
        let (given, size) = (moves.to_vec(), moves.len());
        let stiffness = MatRef::from_column_major_slice(&self.stiffness, size, size);
        let (forces, given) = (
            MatMut::from_column_major_slice_mut(moves, size, 1),
            MatRef::from_column_major_slice(&given, size, 1),
        );
        matmul(forces, Accum::Replace, stiffness, given, 1.0, Par::Seq);
    }
}

/// The whole inverse of a matrix of this `size`, from its `lower` triangle.
fn inverted(lower: &[f64], size: usize) -> Result<Vec<f64>, Indefinite> {
    let scratch = factor::cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default());
    let mut buffer = MemBuffer::new(scratch.or(inverse::inverse_scratch::<f64>(size, Par::Seq)));
    let (mut roots, mut whole) = (lower.to_vec(), vec![0.0; size * size]);
    let mut root = MatMut::from_column_major_slice_mut(&mut roots, size, size);
    factor::cholesky_in_place(
        root.as_mut(),
        Default::default(),
        Par::Seq,
        MemStack::new(&mut buffer),
        Default::default(),
    )
    .map_err(|_| Indefinite)?;
    if (0..size).any(|dof| root[(dof, dof)].powi(2) < LEAST_PIVOT * lower[dof * (size + 1)]) {
        return Err(Indefinite);
    }
    let out = MatMut::from_column_major_slice_mut(&mut whole, size, size);
    inverse::inverse(out, root.as_ref(), Par::Seq, MemStack::new(&mut buffer));
    for column in 0..size {
        for row in 0..column {
            whole[column * size + row] = whole[row * size + column];
        }
    }
    Ok(whole)
}
