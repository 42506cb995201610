//! A factor stored in 16 bits an entry. Substitution is bound by memory, and this halves its traffic.
//!
//! Rounding L by δ changes a solve by about δ √κ in the energy norm, where rounding the matrix would
//! change it by δ κ. So 16 bits serve a factor that needed 32 to compute.

use super::frontal::Shelf;
use super::panel::{FactorPanel, FactorScalar, PADDING};
use super::substitution::Panels;
use super::tree::{Supernode, Tree};
use crate::math::{Prefetcher, dense};
use pulp::{Arch, Simd, WithSimd};
use std::ops::Range;

const ROWS: usize = PADDING;

/// How far ahead the factor is fetched, in bytes.
const AHEAD: isize = 4096;

/// Some rows of one node's three columns.
type Chunk = [[i16; ROWS]; 3];

/// What is kept of a node's columns in full precision.
#[derive(Clone, Copy, Default)]
struct Head {
    /// The diagonal block by columns, with the reciprocals of its diagonal.
    block: [[f32; 3]; 3],
    /// What a 1 in each column's chunks stands for.
    units: [f32; 3],
}

struct RoundedPanel<Heads, Chunks> {
    rows: usize,
    heads: Heads,
    /// Node by node, the rows below the diagonal block, padded with zeros.
    chunks: Chunks,
}

type Reading<'a> = RoundedPanel<&'a [Head], &'a [Chunk]>;

/// The panels lie in the order of elimination, so that a solve streams through them.
pub struct Rounded {
    panels: Vec<RoundedPanel<Range<usize>, Range<usize>>>,
    heads: Vec<Head>,
    chunks: Vec<Chunk>,
}

impl Rounded {
    pub fn new(tree: &Tree) -> Self {
        let mut chunks = 0..0;
        let room = |&Supernode { rows, ref nodes, .. }: &Supernode| {
            chunks =
                chunks.end..chunks.end + (0..nodes.len()).map(|node| chunks_below(rows, node)).sum::<usize>();
            RoundedPanel { rows, heads: nodes.clone(), chunks: chunks.clone() }
        };
        let panels = tree.supernodes.iter().map(room).collect();
        let heads = vec![Head::default(); tree.supernodes.last().map_or(0, |last| last.nodes.end)];
        Self { panels, heads, chunks: vec![Chunk::default(); chunks.end] }
    }

    pub fn shelves<T: FactorScalar>(&mut self) -> Vec<impl Shelf<T>> {
        let (mut heads, mut chunks) = (&mut self.heads[..], &mut self.chunks[..]);
        let part = |own: &RoundedPanel<Range<usize>, Range<usize>>| {
            let (heads, chunks) =
                (heads.split_off_mut(..own.heads.len())?, chunks.split_off_mut(..own.chunks.len())?);
            Some(RoundedPanel { rows: own.rows, heads, chunks })
        };
        self.panels.iter().filter_map(part).collect()
    }

    fn panel(&self, supernode: usize) -> Reading<'_> {
        let RoundedPanel { rows, heads, chunks } = &self.panels[supernode];
        RoundedPanel { rows: *rows, heads: &self.heads[heads.clone()], chunks: &self.chunks[chunks.clone()] }
    }
}

impl Panels<f32> for Rounded {
    fn eliminate(&self, supernode: usize, front: &mut [f32]) {
        Arch::new().dispatch(EliminateRounded(self.panel(supernode), front));
    }

    fn substitute(&self, supernode: usize, front: &mut [f32]) {
        Arch::new().dispatch(SubstituteRounded(self.panel(supernode), front));
    }
}

#[inline(always)]
fn chunks_below(rows: usize, node: usize) -> usize {
    (rows - 3 * node - 3).div_ceil(ROWS)
}

impl<T: FactorScalar> Shelf<T> for RoundedPanel<&mut [Head], &mut [Chunk]> {
    fn keep(&mut self, panel: FactorPanel<T>) {
        dense::vectorized(
            #[inline(always)]
            || self.fill(panel),
        );
    }
}

impl RoundedPanel<&mut [Head], &mut [Chunk]> {
    #[inline(always)]
    fn fill<T: FactorScalar>(&mut self, panel: FactorPanel<T>) {
        /// Adding 1.5 · 2²³ leaves the nearest whole number in the low bits.
        const ROUNDER: f32 = 12_582_912.0;
        let narrow = |entry: T| entry.into() as f32;
        let mut rest = &mut self.chunks[..];
        for (node, head) in self.heads.iter_mut().enumerate() {
            let (chunks, later) = rest.split_at_mut(chunks_below(self.rows, node));
            rest = later;
            for j in 0..3 {
                let (block, below) =
                    panel.values[(3 * node + j) * self.rows..][3 * node..self.rows].split_at(3);
                let largest = below.iter().fold(0, |bits, &entry| narrow(entry).abs().to_bits().max(bits));
                head.block[j] = [narrow(block[0]), narrow(block[1]), narrow(block[2])];
                head.units[j] = f32::from_bits(largest).max(1e-15) / f32::from(i16::MAX);
                let scale = head.units[j].recip();
                let round = |entry: T| (narrow(entry) * scale + ROUNDER).to_bits() as i16;
                let (whole, last) = below.as_chunks::<ROWS>();
                for (chunk, entries) in chunks.iter_mut().zip(whole) {
                    chunk[j].iter_mut().zip(entries).for_each(|(rounded, &entry)| *rounded = round(entry));
                }
                if let Some(chunk) = chunks.get_mut(whole.len()) {
                    chunk[j].iter_mut().zip(last).for_each(|(rounded, &entry)| *rounded = round(entry));
                }
            }
        }
    }
}

/// The entries that fill the register numbered `part` of a column's chunk.
#[inline(always)]
fn widen<S: Simd>(column: &[i16; ROWS], part: usize) -> S::f32s {
    let mut entries = [0.0; ROWS];
    for (entry, &rounded) in entries.iter_mut().zip(&column[part * S::F32_LANES..][..S::F32_LANES]) {
        *entry = f32::from(rounded);
    }
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(&entries[..S::F32_LANES]))
}

struct EliminateRounded<'a>(Reading<'a>, &'a mut [f32]);

impl WithSimd for EliminateRounded<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(panel, front) = self;
        let (mut rest, prefetcher) = (panel.chunks, Prefetcher::new());
        for (node, Head { block, units }) in panel.heads.iter().enumerate() {
            let (chunks, later) = rest.split_at(chunks_below(panel.rows, node));
            rest = later;
            let (own, below) = front[3 * node..].split_at_mut(3);
            let [x, y, z] = super::panel::eliminate_block([&block[0], &block[1], &block[2]], own);
            let (x, y, z) = (
                simd.splat_f32s(-x * units[0]),
                simd.splat_f32s(-y * units[1]),
                simd.splat_f32s(-z * units[2]),
            );
            for (below, [a, b, c]) in below.as_chunks_mut::<ROWS>().0.iter_mut().zip(chunks) {
                prefetcher.fetch(a, AHEAD);
                prefetcher.fetch(c, AHEAD);
                for (part, below) in bytemuck::cast_slice_mut::<_, S::f32s>(below).iter_mut().enumerate() {
                    let sum = simd.mul_add_e_f32s(widen::<S>(a, part), x, *below);
                    let sum = simd.mul_add_e_f32s(widen::<S>(b, part), y, sum);
                    *below = simd.mul_add_e_f32s(widen::<S>(c, part), z, sum);
                }
            }
        }
    }
}

struct SubstituteRounded<'a>(Reading<'a>, &'a mut [f32]);

impl WithSimd for SubstituteRounded<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(panel, front) = self;
        let (mut rest, prefetcher) = (panel.chunks, Prefetcher::new());
        for (node, Head { block, units }) in panel.heads.iter().enumerate().rev() {
            let (earlier, chunks) = rest.split_at(rest.len() - chunks_below(panel.rows, node));
            rest = earlier;
            let (own, below) = front[3 * node..].split_at_mut(3);
            let [mut x, mut y, mut z] = [simd.splat_f32s(0.0); 3];
            for (below, [a, b, c]) in below.as_chunks::<ROWS>().0.iter().zip(chunks).rev() {
                prefetcher.fetch(c, -AHEAD);
                prefetcher.fetch(a, -AHEAD);
                for (part, &below) in bytemuck::cast_slice::<_, S::f32s>(below).iter().enumerate() {
                    x = simd.mul_add_e_f32s(widen::<S>(a, part), below, x);
                    y = simd.mul_add_e_f32s(widen::<S>(b, part), below, y);
                    z = simd.mul_add_e_f32s(widen::<S>(c, part), below, z);
                }
            }
            let sums = [
                simd.reduce_sum_f32s(x) * units[0],
                simd.reduce_sum_f32s(y) * units[1],
                simd.reduce_sum_f32s(z) * units[2],
            ];
            super::panel::substitute_block([&block[0], &block[1], &block[2]], sums, own);
        }
    }
}
