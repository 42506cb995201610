//! The multifrontal method (Duff and Reid 1983), with faer's dense kernels and subtrees in parallel.
//!
//! faer's own sparse factorisation takes the supernodes one at a time, and gains little from a second thread.

use super::Indefinite;
use super::panel::{Panel, Scalar};
use super::tree::{Supernode, Task, Tree};
use crate::math::dense::vectorized;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, MatRef, Par};

/// Dense work of more multiply-adds than this is halved for other threads. The cuts depend on sizes alone.
const OPERATIONS_PER_TASK: usize = 30_000_000;

/// A panel of up to this many columns is factorised in one piece.
const NARROW: usize = 24;

/// Adds the matrix's own entries to the columns of a supernode.
pub type Load<'a, T> = dyn Fn(&Supernode, &mut [T]) + Sync + 'a;

/// Where a supernode's finished columns go.
pub trait Shelf<T>: Send {
    fn keep(&mut self, panel: Panel<T>);
}

impl<T: Scalar> Shelf<T> for &mut [T] {
    fn keep(&mut self, panel: Panel<T>) {
        self.copy_from_slice(panel.values);
    }
}

/// What a supernode leaves to its parent: the lower triangle of a square, by columns.
type Update<T> = Vec<T>;

impl Tree {
    /// There is one of the `shelves` for each supernode.
    pub fn factorize<T: Scalar>(
        &self,
        load: &Load<T>,
        shelves: &mut [impl Shelf<T>],
    ) -> Result<(), Indefinite> {
        self.factorize_task(&self.task, load, shelves).map(drop)
    }

    /// Returns the updates of the task's roots, in order.
    fn factorize_task<T: Scalar>(
        &self,
        task: &Task,
        load: &Load<T>,
        shelves: &mut [impl Shelf<T>],
    ) -> Result<Vec<Update<T>>, Indefinite> {
        let (mut updates, mut panel) = (Vec::new(), Vec::new());
        if let Some([low, high]) = task.halves.as_deref() {
            let (before, after) = shelves.split_at_mut(high.first - task.first);
            let (low, high) = rayon::join(
                || self.factorize_task(low, load, before),
                || self.factorize_task(high, load, after),
            );
            updates.extend(low?.into_iter().chain(high?));
        }
        for (supernode, shelf) in
            self.supernodes[task.top.clone()].iter().zip(&mut shelves[task.top.start - task.first..])
        {
            let (rows, columns) = (supernode.rows, supernode.columns());
            let (below, mut update) = (rows - columns, vec![T::default(); (rows - columns).pow(2)]);
            panel.clear();
            panel.resize(rows * columns, T::default());
            load(supernode, &mut panel);
            let of_children = updates.drain(updates.len() - self.children(supernode).len()..);
            for ((_, places), values) in self.children(supernode).zip(of_children) {
                extend_add(&values, places, supernode, [&mut panel, &mut update]);
            }
            let mut whole = MatMut::from_column_major_slice_mut(&mut panel, rows, columns);
            factorize_panel(whole.rb_mut())?;
            let update_square = MatMut::from_column_major_slice_mut(&mut update, below, below);
            subtract_square(update_square, whole.rb().subrows(columns, below));
            panel.iter_mut().step_by(rows + 1).for_each(|pivot| *pivot = T::narrow(1.0) / *pivot);
            shelf.keep(Panel { values: &panel, rows, nodes: supernode.nodes.len() });
            updates.push(update);
        }
        Ok(updates)
    }
}

/// Adds a child's `values`, whose nodes have these `places` in the front of `parent`, to its panel and its update.
fn extend_add<T: Scalar>(values: &[T], places: &[u32], parent: &Supernode, [panel, update]: [&mut [T]; 2]) {
    let (size, mut runs, mut start) = (3 * places.len(), Vec::new(), 0);
    for run in places.chunk_by(|a, b| a + 1 == *b) {
        runs.push((start..start + 3 * run.len(), 3 * run[0] as usize - start));
        start += 3 * run.len();
    }
    vectorized(
        #[inline(always)]
        || {
            for (first, (own, shift)) in runs.iter().enumerate() {
                for column in own.clone() {
                    let skipped = if column + shift < parent.columns() { 0 } else { parent.columns() };
                    let (target, height) =
                        (if skipped == 0 { &mut *panel } else { &mut *update }, parent.rows - skipped);
                    let target = &mut target[(column + shift - skipped) * height..][..height];
                    let source = &values[column * size..][..size];
                    for (rows, shift) in &runs[first..] {
                        let start = rows.start.max(column);
                        let sums = target[start + shift - skipped..].iter_mut();
                        sums.zip(&source[start..rows.end]).for_each(|(sum, &entry)| *sum += entry);
                    }
                }
            }
        },
    );
}

/// Factorises the square at the top, and solves for the rows below it. Halving leaves nearly all the work to products.
fn factorize_panel<T: Scalar>(panel: MatMut<T>) -> Result<(), Indefinite> {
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
fn subtract_square<T: Scalar>(sum: MatMut<T>, a: MatRef<T>) {
    let size = sum.nrows();
    if size * size * a.ncols() <= 2 * OPERATIONS_PER_TASK {
        return subtract(sum, BlockStructure::TriangularLower, a, a);
    }
    let ((first, _, between, last), (top, bottom)) =
        (sum.split_at_mut(size / 2, size / 2), a.split_at_row(size / 2));
    rayon::join(
        || rayon::join(|| subtract_square(first, top), || subtract_square(last, bottom)),
        || subtract_product(between, bottom, top),
    );
}

/// `sum` −= a bᵀ.
fn subtract_product<T: Scalar>(sum: MatMut<T>, a: MatRef<T>, b: MatRef<T>) {
    let (rows, columns) = sum.shape();
    if rows * columns * a.ncols() <= OPERATIONS_PER_TASK || rows.max(columns) < 256 {
        subtract(sum, BlockStructure::Rectangular, a, b);
    } else if rows >= columns {
        let ((upper, lower), (top, bottom)) = (sum.split_at_row_mut(rows / 2), a.split_at_row(rows / 2));
        rayon::join(|| subtract_product(upper, top, b), || subtract_product(lower, bottom, b));
    } else {
        let ((left, right), (top, bottom)) = (sum.split_at_col_mut(columns / 2), b.split_at_row(columns / 2));
        rayon::join(|| subtract_product(left, a, top), || subtract_product(right, a, bottom));
    }
}

fn subtract<T: Scalar>(sum: MatMut<T>, part: BlockStructure, a: MatRef<T>, b: MatRef<T>) {
    let whole = BlockStructure::Rectangular;
    matmul(sum, part, Accum::Add, a, whole, b.transpose(), whole, T::narrow(-1.0), Par::Seq);
}
