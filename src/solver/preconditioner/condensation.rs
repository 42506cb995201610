//! Solving with a factor of the bodies alone, and the constraint as it is now.
//!
//! The stage's matrix is H = A + C, and the constraint's part C is zero but among the nodes T of its active stencils. So each part is
//! condensed onto T, and only the small matrix S + C is factorised in each iteration. The bodies' factor keeps its own
//! pattern, and is kept and turned as in free flight.
//!
//! A alone is singular for a loose body in an equilibrium, and indefinite for one that is squeezed. So the factor is of
//! F = A + K₀, where K₀ is a spring at each node that was active when it was made. The small matrix takes that out again.

use super::Corotation;
use super::backend::Backend;
use super::condensed_part::CondensedPart;
use super::matrix::StageMatrix;
use crate::linalg::{Indefinite, InverseColumns, NodeLink, SubstructureFactor};
use crate::math::{Mat3, dense, parallel, triple};
use crate::model::{Jacobian, Kinematics, Model, Structure};
use std::sync::Arc;

/// In rad: a turn that leaves the small matrix as good as it was.
const SLIGHT_TURN: f64 = 1e-3;

pub struct Condensation {
    model: Arc<Model>,
    /// The connected part that each node is in.
    part_of: Vec<usize>,
    parts: Vec<CondensedPart>,
    /// Those of each node that has been active since the factor was made.
    columns: Vec<Option<InverseColumns>>,
    /// C, on and below the diagonal.
    blocks: Vec<NodeLink>,
    /// For each node: the columns of the blocks in its rows, with their places among those.
    places: Vec<Vec<(u32, u32)>>,
    /// The factor of S + C − K₀, unless C or the rotations have changed since.
    small: Option<SubstructureFactor>,
    /// Those of T when it was made.
    rotations: Vec<Mat3<f64>>,
}

impl Condensation {
    pub fn new(model: &Arc<Model>) -> Self {
        let mut part_of = vec![0; model.nodes.rest.len()];
        for (part, nodes) in model.components().iter().enumerate() {
            nodes.iter().for_each(|&node| part_of[node as usize] = part);
        }
        Self {
            places: vec![Vec::new(); part_of.len()],
            model: model.clone(),
            part_of,
            parts: Vec::new(),
            columns: Vec::new(),
            blocks: Vec::new(),
            small: None,
            rotations: Vec::new(),
        }
    }

    /// For a new factor.
    pub fn reset(&mut self) {
        self.parts = self.model.components().iter().map(|_| CondensedPart::default()).collect();
        self.columns = self.part_of.iter().map(|_| None).collect();
        self.small = None;
    }

    /// Takes C from the constraint.
    pub fn follow(&mut self, at: Kinematics, jacobian: Jacobian, structure: Structure) {
        let Self { model, blocks, places, .. } = self;
        let free = model.free.as_chunks::<3>().0;
        blocks.drain(..).for_each(|link| places[link.nodes[0] as usize].clear());
        if let Some(constraint) = model.constraint_with_forces() {
            constraint.blocks(at, jacobian, structure, &mut |row, column, block| {
                if row < column || free[row as usize] == [0.0; 3] || free[column as usize] == [0.0; 3] {
                    return;
                }
                // Most nodes are in several stencils, and the sum of their blocks is turned and placed only once.
                let own = &mut places[row as usize];
                if let Some(&(_, place)) = own.iter().find(|&&(other, _)| other == column) {
                    let sum = &mut blocks[place as usize].block;
                    *sum = *sum + *block;
                } else {
                    own.push((column, blocks.len() as u32));
                    blocks.push(NodeLink { nodes: [row, column], block: *block });
                }
            });
        }
        self.small = None;
    }

    /// C is fixed in space, so the small matrix is given up once the bodies have turned away from it.
    pub fn follow_rotations(&mut self, corotation: &Corotation) {
        let has_turned = |(node, &then): (usize, &Mat3<f64>)| {
            (corotation.at(node) - then).norm_squared() > 2.0 * SLIGHT_TURN * SLIGHT_TURN
        };
        if self.nodes().zip(&self.rotations).any(has_turned) {
            self.small = None;
        }
    }

    /// Whether C has any blocks.
    pub fn is_active(&self) -> bool {
        !self.blocks.is_empty()
    }

    pub fn blocks(&self) -> &[NodeLink] {
        &self.blocks
    }

    /// The nodes of C and of these `springs`, part by part.
    pub fn active(&self, springs: &[(u32, f64)]) -> Vec<Vec<u32>> {
        let mut is_active = vec![false; self.part_of.len()];
        for node in
            self.blocks.iter().flat_map(|link| link.nodes).chain(springs.iter().map(|&(node, _)| node))
        {
            is_active[node as usize] = true;
        }
        let of_part =
            |nodes: &Vec<u32>| nodes.iter().copied().filter(|&node| is_active[node as usize]).collect();
        self.model.components().iter().map(of_part).collect()
    }

    /// The multiply-adds that factorising each part's S would take.
    pub fn operations(&self) -> f64 {
        self.active(&[]).iter().map(|nodes| (3.0 * nodes.len() as f64).powi(3) / 6.0).sum()
    }

    pub fn is_factorized(&self) -> bool {
        self.small.is_some()
    }

    /// Factorises S + C − K₀, in the frames of the bodies' factor. This fraction of K₀ is `kept` in it.
    pub fn factorize(
        &mut self,
        backend: &Backend,
        matrix: &StageMatrix,
        corotation: &Corotation,
        kept: f64,
    ) -> Result<(), Indefinite> {
        self.condense(backend, self.active(&matrix.springs))?;
        let (mut numbers, free) = (vec![0; self.part_of.len()], self.model.free.as_chunks::<3>().0);
        (0..).zip(self.nodes()).for_each(|(number, node)| numbers[node] = number);
        let springs = matrix.springs.iter().map(|&(node, stiffness)| NodeLink {
            nodes: [node; 2],
            block: Mat3::IDENTITY.scaled((kept - 1.0) * stiffness),
        });
        let turned = self.blocks.iter().map(|link| NodeLink { block: corotation.turned_back(link), ..*link });
        let numbered = |NodeLink { nodes: [row, column], block }: NodeLink| {
            let (rows, columns) = (free[row as usize], free[column as usize]);
            let block = Mat3::from_fn(|i, j| block.0[i][j] * rows[i] * columns[j]);
            NodeLink { nodes: [numbers[row as usize], numbers[column as usize]], block }
        };
        let links: Vec<NodeLink> = turned.chain(springs).map(numbered).collect();
        let active = self.parts.iter().filter(|part| !part.nodes.is_empty());
        let substructures: Vec<_> = active.map(CondensedPart::substructure).collect();
        self.small = Some(SubstructureFactor::new(&substructures, &links)?);
        self.rotations = self.nodes().map(|node| corotation.at(node)).collect();
        Ok(())
    }

    fn condense(&mut self, backend: &Backend, active: Vec<Vec<u32>>) -> Result<(), Indefinite> {
        let new: Vec<u32> =
            active.iter().flatten().copied().filter(|&node| self.columns[node as usize].is_none()).collect();
        for (&node, columns) in new.iter().zip(backend.inverse_columns(&new)) {
            self.columns[node as usize] = Some(columns);
        }
        let changed = self.parts.iter_mut().zip(active).filter(|(part, nodes)| part.nodes != *nodes);
        let outcomes = parallel::map(changed, |(part, nodes)| {
            part.onto(nodes, &self.columns, &self.model.free).map(|condensed| *part = condensed)
        });
        outcomes.into_iter().collect()
    }

    /// T.
    fn nodes(&self) -> impl Iterator<Item = usize> {
        self.parts.iter().flat_map(|part| &part.nodes).map(|&node| node as usize)
    }

    /// Overwrites `values` on T with S times them.
    fn multiply(&self, mut values: &mut [f64]) {
        for part in &self.parts {
            part.multiply(values.split_off_mut(..3 * part.nodes.len()).unwrap_or_default());
        }
    }

    /// Overwrites `x` with H⁻¹x, where `invert` applies F⁻¹. The bodies alone would move by y = F⁻¹x. In truth T moves
    /// by the q with (S + C − K₀) q = S y_T, which takes the further forces S (q − y_T).
    pub fn solve(&self, x: &mut [f64], invert: &mut dyn FnMut(&mut [f64])) {
        invert(x);
        let alone: Vec<[f64; 3]> = self.nodes().map(|node| x.as_chunks().0[node]).collect();
        let Some(small) = self.small.as_ref().filter(|_| !alone.is_empty()) else { return };
        let mut moves = alone.clone();
        self.multiply(moves.as_flattened_mut());
        small.solve(&mut moves);
        let mut forces: Vec<_> = moves.iter().zip(&alone).map(|(q, y)| triple(|i| q[i] - y[i])).collect();
        self.multiply(forces.as_flattened_mut());
        let mut response = vec![0.0; x.len()];
        self.nodes().zip(forces).for_each(|(node, force)| response.as_chunks_mut().0[node] = force);
        invert(&mut response);
        dense::add_scaled(x, 1.0, &response);
        // The constraint is stiff, and would magnify the round-off of that sum.
        self.nodes().zip(moves).for_each(|(node, own)| x.as_chunks_mut().0[node] = own);
    }
}
