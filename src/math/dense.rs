//! Operations on flat vectors. Sums run in a fixed order, so they give the same bits every time.

/// Independent partial sums, which let the compiler fill vector registers.
const PARTIALS: usize = 16;

/// Runs `work` compiled for the best instruction set of this processor.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    super::dispatch_narrow(pulp::Arch::new(), work)
}

/// Runs `work` compiled for the instruction set `simd`. The bound makes `work` a true `FnOnce`: any other
/// closure would be called through a shim that is not inlined.
#[inline(always)]
pub fn vectorized_with<R>(simd: impl pulp::Simd, work: impl FnOnce() -> R) -> R {
    simd.vectorize(work)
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

/// Folds `term` of corresponding entries with `combine`, starting from zero.
#[inline(always)]
fn reduce<const N: usize>(
    vectors: [&[f64]; N],
    term: impl Fn([f64; N]) -> f64,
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

/// The sum of `term` over corresponding entries of `vectors`.
#[inline(always)]
pub fn sum_of<const N: usize>(vectors: [&[f64]; N], term: impl Fn([f64; N]) -> f64) -> f64 {
    reduce(vectors, term, |a, b| a + b)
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
pub fn max_of<const N: usize>(vectors: [&[f64]; N], term: impl Fn([f64; N]) -> f64) -> f64 {
    reduce(vectors, term, |a, b| if b > a { b } else { a })
}

/// Sets each entry of `out` to `formula` of its present value and the entries of `inputs`.
#[inline(always)]
pub fn update<const N: usize>(out: &mut [f64], inputs: [&[f64]; N], formula: impl Fn(f64, [f64; N]) -> f64) {
    vectorized(
        #[inline(always)]
        || {
            let inputs = narrowed(inputs, 0, out.len());
            for (i, entry) in out.iter_mut().enumerate() {
                *entry = formula(*entry, entries_at(&inputs, i));
            }
        },
    );
}

/// Sets each entry of `out` to `formula` of the entries of `inputs`.
#[inline(always)]
pub fn assign<const N: usize>(out: &mut [f64], inputs: [&[f64]; N], formula: impl Fn([f64; N]) -> f64) {
    update(out, inputs, |_, entries| formula(entries));
}

/// y += a x.
pub fn add_scaled(y: &mut [f64], a: f64, x: &[f64]) {
    update(y, [x], |y, [x]| y + a * x);
}

/// y *= a.
pub fn scale(y: &mut [f64], a: f64) {
    update(y, [], |y, []| a * y);
}

/// Where some `entries`, in rising order of their places, begin, and the run of values from there to the last.
pub fn run_of(entries: &[(usize, f64)]) -> (usize, Vec<f64>) {
    let first = entries.first().map_or(0, |entry| entry.0);
    let mut run = vec![0.0; entries.last().map_or(0, |entry| entry.0 + 1) - first];
    entries.iter().for_each(|&(place, value)| run[place - first] = value);
    (first, run)
}
