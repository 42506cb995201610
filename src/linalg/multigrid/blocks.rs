//! Rectangular sparse matrices of small dense blocks, by rows.

use crate::math::dense::vectorized;
use crate::math::parallel;

/// Rows are handed to threads in runs of about this many entries.
const ENTRIES_PER_TASK: usize = 100_000;

/// `R` rows and `C` columns, stored by columns.
pub type Block<T, const R: usize, const C: usize> = [[T; R]; C];

pub struct Blocks<T, const R: usize, const C: usize> {
    starts: Vec<usize>,
    columns: Vec<u32>,
    blocks: Vec<Block<T, R, C>>,
    /// In blocks.
    width: usize,
}

/// `sum` += a b.
#[inline(always)]
pub fn add_product<const R: usize, const K: usize, const C: usize>(
    a: &Block<f64, R, K>,
    b: &Block<f64, K, C>,
    sum: &mut Block<f64, R, C>,
) {
    for (sum, b) in sum.iter_mut().zip(b) {
        for (a, b) in a.iter().zip(b) {
            sum.iter_mut().zip(a).for_each(|(sum, a)| *sum += a * b);
        }
    }
}

#[inline(always)]
pub fn product<const R: usize, const K: usize, const C: usize>(
    a: &Block<f64, R, K>,
    b: &Block<f64, K, C>,
) -> Block<f64, R, C> {
    let mut sum = [[0.0; R]; C];
    add_product(a, b, &mut sum);
    sum
}

#[inline(always)]
pub fn transposed<const R: usize, const C: usize>(block: &Block<f64, R, C>) -> Block<f64, C, R> {
    let mut result = [[0.0; C]; R];
    for (j, column) in block.iter().enumerate() {
        column.iter().zip(&mut result).for_each(|(entry, row)| row[j] = *entry);
    }
    result
}

impl<T: Copy + Into<f64> + Send + Sync, const R: usize, const C: usize> Blocks<T, R, C> {
    pub fn from_rows<I: IntoIterator<Item = (u32, Block<T, R, C>)>>(
        width: usize,
        rows: impl Iterator<Item = I>,
    ) -> Self {
        let mut matrix = Self { starts: vec![0], columns: Vec::new(), blocks: Vec::new(), width };
        for row in rows {
            for (column, block) in row {
                matrix.columns.push(column);
                matrix.blocks.push(block);
            }
            matrix.starts.push(matrix.columns.len());
        }
        matrix
    }

    pub fn height(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    pub fn columns(&self, row: usize) -> &[u32] {
        &self.columns[self.starts[row]..self.starts[row + 1]]
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, &Block<T, R, C>)> {
        self.columns(row).iter().map(|&column| column as usize).zip(&self.blocks[self.starts[row]..])
    }

    fn rows_per_task(&self) -> usize {
        (ENTRIES_PER_TASK * self.height() / (R * C * self.blocks.len() + 1)).max(1)
    }

    /// Sets each entry of `out` to `formula` of its present value and of that entry of the product with `x`.
    pub fn multiply(&self, x: &[f64], out: &mut [f64], formula: impl Fn(f64, f64) -> f64 + Sync) {
        let (x, rows) = (x.as_chunks::<C>().0, self.rows_per_task());
        parallel::for_each_run(out.as_chunks_mut::<R>().0, rows, &|first, out| {
            vectorized(
                #[inline(always)]
                || {
                    for (row, out) in (first..).zip(out) {
                        // A sum for each entry of a block, so that none waits for another.
                        let mut sums = [[0.0; R]; C];
                        for (column, block) in self.row(row) {
                            for ((sums, entries), x) in sums.iter_mut().zip(block).zip(&x[column]) {
                                sums.iter_mut()
                                    .zip(entries)
                                    .for_each(|(sum, &entry)| *sum += entry.into() * x);
                            }
                        }
                        for (i, out) in out.iter_mut().enumerate() {
                            *out = formula(*out, sums.iter().map(|sums| sums[i]).sum());
                        }
                    }
                },
            );
        });
    }
}

impl<const R: usize, const C: usize> Blocks<f64, R, C> {
    /// Calls `change` with each block, after its row and its column.
    pub fn update(&mut self, change: impl Fn(usize, usize, &mut Block<f64, R, C>) + Sync) {
        let (starts, size) = (&self.starts, ENTRIES_PER_TASK / (R * C));
        parallel::for_each_run(&mut self.blocks, size, &|first, blocks| {
            let mut row = starts.partition_point(|&start| start <= first) - 1;
            for (place, (block, &column)) in (first..).zip(blocks.iter_mut().zip(&self.columns[first..])) {
                while starts[row + 1] <= place {
                    row += 1;
                }
                change(row, column as usize, block);
            }
        });
    }

    /// Of a square matrix.
    pub fn diagonal(&self) -> Vec<Block<f64, R, C>> {
        let own = |row: usize| *self.row(row).find(|entry| entry.0 == row).expect("it is stored").1;
        (0..self.height()).map(own).collect()
    }

    pub fn narrowed(self) -> Blocks<f32, R, C> {
        let narrow = |block: &Block<f64, R, C>| block.map(|column| column.map(|entry| entry as f32));
        let mut blocks = vec![[[0.0; R]; C]; self.blocks.len()];
        parallel::for_each_run(&mut blocks, ENTRIES_PER_TASK / (R * C), &|first, run| {
            run.iter_mut().zip(&self.blocks[first..]).for_each(|(narrowed, block)| *narrowed = narrow(block));
        });
        Blocks { starts: self.starts, columns: self.columns, blocks, width: self.width }
    }

    pub fn transposed(&self) -> Blocks<f64, C, R> {
        let mut starts = vec![0; self.width + 1];
        self.columns.iter().for_each(|&column| starts[column as usize + 1] += 1);
        (0..self.width).for_each(|column| starts[column + 1] += starts[column]);
        let (mut next, count) = (starts.clone(), self.columns.len());
        let (mut columns, mut blocks) = (vec![0; count], vec![[[0.0; C]; R]; count]);
        for row in 0..self.height() {
            for (column, block) in self.row(row) {
                columns[next[column]] = row as u32;
                blocks[next[column]] = transposed(block);
                next[column] += 1;
            }
        }
        Blocks { starts, columns, blocks, width: self.height() }
    }

    /// Gustavson's method: the pattern first, and then the values, with the rows in parallel.
    pub fn times<const D: usize>(&self, other: &Blocks<f64, C, D>) -> Blocks<f64, R, D> {
        let (mut starts, mut columns, mut seen_in) = (vec![0], Vec::new(), vec![usize::MAX; other.width]);
        for row in 0..self.height() {
            for &column in self.columns(row).iter().flat_map(|&inner| other.columns(inner as usize)) {
                if std::mem::replace(&mut seen_in[column as usize], row) != row {
                    columns.push(column);
                }
            }
            starts.push(columns.len());
        }
        let mut blocks = vec![[[0.0; R]; D]; columns.len()];
        let (size, mut rest, mut tasks) = (self.rows_per_task(), &mut blocks[..], Vec::new());
        for rows in (0..self.height()).step_by(size).map(|first| first..self.height().min(first + size)) {
            let own = rest.split_off_mut(..starts[rows.end] - starts[rows.start]);
            tasks.push((rows, own.expect("each block is in one row")));
        }
        parallel::for_each(tasks, |(rows, sums)| {
            let (skipped, mut places) = (starts[rows.start], vec![0; other.width]);
            vectorized(
                #[inline(always)]
                || {
                    for row in rows {
                        for place in starts[row]..starts[row + 1] {
                            places[columns[place] as usize] = (place - skipped) as u32;
                        }
                        for (inner, a) in self.row(row) {
                            for (column, b) in other.row(inner) {
                                add_product(a, b, &mut sums[places[column] as usize]);
                            }
                        }
                    }
                },
            );
        });
        Blocks { starts, columns, blocks, width: other.width }
    }
}
