//! The multifrontal method (Duff and Reid 1983), with faer's dense kernels and subtrees in parallel.
//!
//! faer's own sparse factorisation takes the supernodes one at a time, and gains little from a second thread.

use super::Indefinite;
use super::panel::{FactorPanel, FactorScalar};
use super::tree::{Subtree, Supernode, Tree};
use crate::interrupt;
use crate::math::dense::vectorized;
use crate::math::parallel;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, MatRef, Par};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Dense work of more multiply-adds than this is halved for other threads. The cuts depend on sizes alone.
const OPERATIONS_PER_TASK: usize = 30_000_000;

/// A panel of up to this many columns is factorised in one piece.
const NARROW: usize = 24;

/// Adds the matrix's own entries to the columns of a supernode.
pub type LoadEntries<'a, T> = dyn Fn(&Supernode, &mut [T]) + Sync + 'a;

/// Where a supernode's finished columns go.
pub trait Shelf<T>: Send {
    fn keep(&mut self, panel: FactorPanel<T>);
}

impl<T: FactorScalar> Shelf<T> for &mut [T] {
    fn keep(&mut self, panel: FactorPanel<T>) {
        self.copy_from_slice(panel.values);
    }
}

/// The Schur complement that a supernode leaves to its parent: the columns of a lower triangle, end to end.
type UpdateMatrix<T> = Vec<T>;

struct Factorization<'a, T> {
    tree: &'a Tree,
    load: &'a LoadEntries<'a, T>,
    /// Squares that no task is using. Fresh memory costs more to touch than a small front does to factorise.
    spare: Mutex<Vec<Vec<T>>>,
    most_rows: usize,
}

impl Tree {
    /// There is one of the `shelves` for each supernode.
    pub fn factorize<T: FactorScalar>(
        &self,
        load: &LoadEntries<T>,
        shelves: &mut [impl Shelf<T>],
    ) -> Result<(), Indefinite> {
        let most_rows = self.supernodes.iter().map(|supernode| supernode.rows).max().unwrap_or(0);
        Factorization { tree: self, load, spare: Mutex::default(), most_rows }
            .run(&self.task, shelves)
            .map(drop)
    }
}

impl<T: FactorScalar> Factorization<'_, T> {
    fn spare(&self) -> MutexGuard<'_, Vec<Vec<T>>> {
        self.spare.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the updates of the task's roots, in order.
    fn run(&self, task: &Subtree, shelves: &mut [impl Shelf<T>]) -> Result<Vec<UpdateMatrix<T>>, Indefinite> {
        let mut updates = Vec::new();
        if let Some([low, high]) = task.halves.as_deref() {
            let (before, after) = shelves.split_at_mut(high.first - task.first);
            let (low, high) = parallel::join(|| self.run(low, before), || self.run(high, after));
            updates.extend(low?.into_iter().chain(high?));
        }
        let mut square = self.spare().pop().unwrap_or_else(|| Vec::with_capacity(self.most_rows.pow(2)));
        let shelves = &mut shelves[task.top.start - task.first..];
        for (supernode, shelf) in self.tree.supernodes[task.top.clone()].iter().zip(shelves) {
            interrupt::check();
            square.resize(square.len().max(supernode.rows.pow(2)), T::default());
            let front = &mut square[..supernode.rows.pow(2)];
            self.assemble(supernode, &mut updates, front);
            updates.push(eliminate(supernode, front, shelf)?);
        }
        self.spare().push(square);
        Ok(updates)
    }

    /// Sums the matrix's entries and the children's `updates`, which are the last, in the lower triangle of `front`.
    fn assemble(&self, supernode: &Supernode, updates: &mut Vec<UpdateMatrix<T>>, front: &mut [T]) {
        let (panel, rest) = front.split_at_mut(supernode.rows * supernode.columns());
        panel.fill(T::default());
        for (place, column) in (supernode.columns()..).zip(rest.chunks_mut(supernode.rows)) {
            column[place..].fill(T::default());
        }
        (self.load)(supernode, panel);
        let children = self.tree.children(supernode);
        for (values, (_, places)) in updates.drain(updates.len() - children.len()..).zip(children) {
            extend_add(&values, places, front, supernode.rows);
        }
    }
}

/// Adds a child's `values` to a `front` of this `height`, in which its nodes have these `places`.
fn extend_add<T: FactorScalar>(mut values: &[T], places: &[u32], front: &mut [T], height: usize) {
    let (mut runs, mut size) = (Vec::new(), 0);
    for run in places.chunk_by(|a, b| a + 1 == *b) {
        runs.push((size..size + 3 * run.len(), 3 * run[0] as usize - size));
        size += 3 * run.len();
    }
    vectorized(
        #[inline(always)]
        || {
            for (first, (own, shift)) in runs.iter().enumerate() {
                for column in own.clone() {
                    let (target, source);
                    (target, (source, values)) =
                        (&mut front[(column + shift) * height..], values.split_at(size - column));
                    for (rows, shift) in &runs[first..] {
                        let start = rows.start.max(column);
                        let entries = &source[start - column..rows.end - column];
                        target[start + shift..]
                            .iter_mut()
                            .zip(entries)
                            .for_each(|(sum, &entry)| *sum += entry);
                    }
                }
            }
        },
    );
}

fn eliminate<T: FactorScalar>(
    supernode: &Supernode,
    front: &mut [T],
    shelf: &mut impl Shelf<T>,
) -> Result<UpdateMatrix<T>, Indefinite> {
    let (rows, columns) = (supernode.rows, supernode.columns());
    let (mut panel, rest) = MatMut::from_column_major_slice_mut(front, rows, rows).split_at_col_mut(columns);
    factorize_panel(panel.rb_mut())?;
    subtract_square(rest.split_at_row_mut(columns).1, panel.rb().split_at_row(columns).1);
    let (panel, rest) = front.split_at_mut(rows * columns);
    panel.iter_mut().step_by(rows + 1).for_each(|pivot| *pivot = T::narrow(1.0) / *pivot);
    shelf.keep(FactorPanel { values: panel, rows, nodes: supernode.nodes.len() });
    // With few sizes, the allocator can hand the same memory out again.
    let mut update = Vec::with_capacity(((rows - columns) * (rows - columns + 1) / 2).next_power_of_two());
    (columns..).zip(rest.chunks(rows)).for_each(|(place, column)| update.extend_from_slice(&column[place..]));
    Ok(update)
}

/// Factorises the square at the top, and solves for the rows below it. Halving leaves nearly all the work to products.
pub(super) fn factorize_panel<T: FactorScalar>(panel: MatMut<T>) -> Result<(), Indefinite> {
    let columns = panel.ncols();
    if columns <= NARROW {
        let (mut square, below) = panel.split_at_row_mut(columns);
        let mut scratch =
            MemBuffer::new(cholesky_in_place_scratch::<T>(columns, Par::Seq, Default::default()));
        cholesky_in_place(
            square.rb_mut(),
            Default::default(),
            Par::Seq,
            MemStack::new(&mut scratch),
            Default::default(),
        )
        .map_err(|_| Indefinite)?;
        solve_lower_triangular_in_place(square.rb(), below.transpose_mut(), Par::Seq);
        return Ok(());
    }
    let half = (columns / 2).next_multiple_of(12);
    let (mut left, right) = panel.split_at_col_mut(half);
    factorize_panel(left.rb_mut())?;
    let (done, mut right) = (left.rb().split_at_row(half).1, right.split_at_row_mut(half).1);
    let ((square, below), (beside, rest)) =
        (right.rb_mut().split_at_row_mut(columns - half), done.split_at_row(columns - half));
    subtract_square(square, beside);
    subtract_product(below, rest, beside);
    factorize_panel(right)
}

/// The lower triangle of `sum` −= a aᵀ.
pub(super) fn subtract_square<T: FactorScalar>(sum: MatMut<T>, a: MatRef<T>) {
    let size = sum.nrows();
    if size * size * a.ncols() <= 2 * OPERATIONS_PER_TASK {
        return subtract(sum, BlockStructure::TriangularLower, a, a);
    }
    let ((first, _, between, last), (top, bottom)) =
        (sum.split_at_mut(size / 2, size / 2), a.split_at_row(size / 2));
    parallel::join(
        || parallel::join(|| subtract_square(first, top), || subtract_square(last, bottom)),
        || subtract_product(between, bottom, top),
    );
}

/// `sum` −= a bᵀ.
fn subtract_product<T: FactorScalar>(sum: MatMut<T>, a: MatRef<T>, b: MatRef<T>) {
    let (rows, columns) = sum.shape();
    if rows * columns * a.ncols() <= OPERATIONS_PER_TASK || rows.max(columns) < 256 {
        subtract(sum, BlockStructure::Rectangular, a, b);
    } else if rows >= columns {
        let ((upper, lower), (top, bottom)) = (sum.split_at_row_mut(rows / 2), a.split_at_row(rows / 2));
        parallel::join(|| subtract_product(upper, top, b), || subtract_product(lower, bottom, b));
    } else {
        let ((left, right), (top, bottom)) = (sum.split_at_col_mut(columns / 2), b.split_at_row(columns / 2));
        parallel::join(|| subtract_product(left, a, top), || subtract_product(right, a, bottom));
    }
}

fn subtract<T: FactorScalar>(sum: MatMut<T>, part: BlockStructure, a: MatRef<T>, b: MatRef<T>) {
    let whole = BlockStructure::Rectangular;
    matmul(sum, part, Accum::Add, a, whole, b.transpose(), whole, T::narrow(-1.0), Par::Seq);
}
