//! Operations on flat vectors. Sums run in a fixed order, so they give the same bits every time.

use std::ops::Add;

/// Independent partial sums, which let the compiler fill vector registers.
const PARTIALS: usize = 16;

/// Longer vectors are halved for other threads. Between solves they leave the cache, and each core can fetch only so fast.
const ENTRIES_PER_TASK: usize = 8192;

/// Runs `work` compiled for the best instruction set of this processor.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    super::dispatch_narrow(pulp::Arch::new(), work)
}

/// The entries at `index`. Unlike `array::map`, this is always inlined.
#[inline(always)]
fn entries_at<const N: usize>(vectors: &[&[f64]; N], index: usize) -> [f64; N] {
    let mut entries = [0.0; N];
    for (entry, vector) in entries.iter_mut().zip(vectors) {
        *entry = vector[index];
    }
    entries
}

#[inline(always)]
fn narrowed<const N: usize>(mut vectors: [&[f64]; N], start: usize, length: usize) -> [&[f64]; N] {
    for vector in &mut vectors {
        *vector = &vector[start..][..length];
    }
    vectors
}

/// Combines what `part` finds in each run of `length` entries from `start`. The runs depend on the length alone.
fn reduce_parts(
    start: usize,
    length: usize,
    part: &(dyn Fn(usize, usize) -> f64 + Sync),
    combine: fn(f64, f64) -> f64,
) -> f64 {
    if length <= ENTRIES_PER_TASK {
        return part(start, length);
    }
    let half = (length / 2).next_multiple_of(PARTIALS);
    let (low, high) = rayon::join(
        || reduce_parts(start, half, part, combine),
        || reduce_parts(start + half, length - half, part, combine),
    );
    combine(low, high)
}

/// Calls `part` with each run of `out`, and where that starts.
fn update_parts(start: usize, out: &mut [f64], part: &(dyn Fn(usize, &mut [f64]) + Sync)) {
    if out.len() <= ENTRIES_PER_TASK {
        return part(start, out);
    }
    let half = (out.len() / 2).next_multiple_of(PARTIALS);
    let (low, high) = out.split_at_mut(half);
    rayon::join(|| update_parts(start, low, part), || update_parts(start + half, high, part));
}

/// Folds `term` of corresponding entries with `combine`, starting from zero.
#[inline(always)]
fn fold<const N: usize>(
    vectors: [&[f64]; N],
    term: &impl Fn([f64; N]) -> f64,
    combine: impl Fn(f64, f64) -> f64,
) -> f64 {
    let length = vectors[0].len();
    vectorized(
        #[inline(always)]
        || {
            let mut partials = [0.0; PARTIALS];
            for chunk in 0..length / PARTIALS {
                let chunk = narrowed(vectors, chunk * PARTIALS, PARTIALS);
                for (k, partial) in partials.iter_mut().enumerate() {
                    *partial = combine(*partial, term(entries_at(&chunk, k)));
                }
            }
            let rest = (length - length % PARTIALS..length).map(|index| term(entries_at(&vectors, index)));
            partials.into_iter().chain(rest).fold(0.0, &combine)
        },
    )
}

#[inline(always)]
fn larger(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}

/// The sum of `term` over corresponding entries of `vectors`.
#[inline(always)]
pub fn sum_of<const N: usize>(vectors: [&[f64]; N], term: impl Fn([f64; N]) -> f64 + Sync) -> f64 {
    let part = |start, length| fold(narrowed(vectors, start, length), &term, f64::add);
    reduce_parts(0, vectors[0].len(), &part, f64::add)
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_of([a, b], |[a, b]| a * b)
}

pub fn norm(a: &[f64]) -> f64 {
    dot(a, a).sqrt()
}

/// The largest magnitude, ignoring NaN.
pub fn max_abs(a: &[f64]) -> f64 {
    max_of([a], |[a]| a.abs())
}

/// The largest `term` over corresponding entries of `vectors`, or zero. It ignores NaN.
#[inline(always)]
pub fn max_of<const N: usize>(vectors: [&[f64]; N], term: impl Fn([f64; N]) -> f64 + Sync) -> f64 {
    let part = |start, length| fold(narrowed(vectors, start, length), &term, larger);
    reduce_parts(0, vectors[0].len(), &part, larger)
}

/// Sets each entry of `out` to `formula` of its present value and the entries of `inputs`.
#[inline(always)]
pub fn update<const N: usize>(
    out: &mut [f64],
    inputs: [&[f64]; N],
    formula: impl Fn(f64, [f64; N]) -> f64 + Sync,
) {
    update_parts(0, out, &|start, out| {
        vectorized(
            #[inline(always)]
            || apply(out, narrowed(inputs, start, out.len()), &formula),
        );
    });
}

#[inline(always)]
fn apply<const N: usize>(out: &mut [f64], inputs: [&[f64]; N], formula: &impl Fn(f64, [f64; N]) -> f64) {
    let inputs = narrowed(inputs, 0, out.len());
    for (i, entry) in out.iter_mut().enumerate() {
        *entry = formula(*entry, entries_at(&inputs, i));
    }
}

/// Sets each entry of `out` to `formula` of the entries of `inputs`.
#[inline(always)]
pub fn assign<const N: usize>(
    out: &mut [f64],
    inputs: [&[f64]; N],
    formula: impl Fn([f64; N]) -> f64 + Sync,
) {
    update(out, inputs, |_, entries| formula(entries));
}

/// y += a x.
pub fn add_scaled(y: &mut [f64], a: f64, x: &[f64]) {
    update(y, [x], move |y, [x]| y + a * x);
}

pub fn clear(y: &mut [f64]) {
    update_parts(0, y, &|_, y| y.fill(0.0));
}

pub fn copy(y: &mut [f64], x: &[f64]) {
    update_parts(0, y, &|start, y| y.copy_from_slice(&x[start..][..y.len()]));
}

/// y *= a.
pub fn scale(y: &mut [f64], a: f64) {
    update(y, [], move |y, []| a * y);
}

/// Where some `entries`, in rising order of their places, begin, and the run of values from there to the last.
pub fn run_of(entries: &[(usize, f64)]) -> (usize, Vec<f64>) {
    let first = entries.first().map_or(0, |entry| entry.0);
    let mut run = vec![0.0; entries.last().map_or(0, |entry| entry.0 + 1) - first];
    entries.iter().for_each(|&(place, value)| run[place - first] = value);
    (first, run)
}

/// The three entries of each of `nodes` in turn.
pub fn gather_nodes(values: &[f64], nodes: &[u32]) -> Vec<f64> {
    nodes.iter().flat_map(|&node| values.as_chunks::<3>().0[node as usize]).collect()
}

/// The largest length of the three entries of any node. It ignores NaN.
pub fn max_nodal_norm(values: &[f64]) -> f64 {
    let squares = values.as_chunks::<3>().0.iter().map(|&own| super::Vec3::from(own).norm_squared());
    squares.fold(0.0, larger).sqrt()
}
