//! The adaptive stiffness κ of the barrier, which is doubled while gaps are tiny and halved again later.
//!
//! `inertia` is a mean node's mass over the step squared, in N/m.

use super::expected_forces::NormalForces;
use super::{Contact, ContactPair, ContactSet, PairPotential};

/// κ is doubled after a step that leaves some d / d̂ below `TIGHT`. A doubling is undone after one that leaves all
/// above `LOOSE`.
const TIGHT: f64 = 0.03;
const LOOSE: f64 = 0.7;
const MOST_DOUBLINGS_AT_ONCE: i32 = 3;
const MOST_DOUBLINGS: i32 = 40;

/// κ is doubled within a solve at this d / d̂.
pub const CRUSHED: f64 = 0.01;

/// A step resolves a barrier that is softer than this multiple of `inertia`.
const RESOLVED: f64 = 30.0;

/// d / d̂. A barrier that the step resolves never counts as tight: it gives back all its energy, so stiffening it would
/// add some.
fn relative_gap(pair: &ContactPair, potential: &PairPotential, inertia: f64) -> f64 {
    let gap = potential.proximity.gap;
    let ratio = gap / pair.activation_distance;
    if potential.of_gap.at(gap).stiffness < RESOLVED * inertia { ratio.max(TIGHT) } else { ratio }
}

/// Adapts κ before a step, as far as that adds no more than the `spare` energy. Returns whether it changed.
pub fn adapt(
    contact: &Contact,
    set: &mut ContactSet,
    displacement: &[f64],
    inertia: f64,
    spare: f64,
) -> bool {
    let tightest = PairPotential::all(contact, set, displacement)
        .map(|(pair, potential)| relative_gap(pair, &potential, inertia))
        .fold(1.0, f64::min);
    let wanted = match tightest {
        LOOSE.. => -set.doublings.min(1),
        _ => ((TIGHT / tightest).log2().ceil() as i32)
            .clamp(0, MOST_DOUBLINGS_AT_ONCE)
            .min(MOST_DOUBLINGS - set.doublings),
    };
    let stored = || {
        let potentials = PairPotential::all(contact, set, displacement);
        potentials.map(|(_, potential)| potential.of_gap.at(potential.proximity.gap).energy).sum::<f64>()
    };
    let wanted =
        if wanted > 0 { wanted.min((1.0 + spare.max(0.0) / stored()).log2() as i32) } else { wanted };
    if wanted == 0 {
        return false;
    }
    let forces = NormalForces::present(contact, set, displacement);
    for (pair, (_, force)) in set.pairs.iter_mut().zip(forces.iter()) {
        pair.expected_force = Some(force);
    }
    set.doublings += wanted;
    true
}

/// Doubles κ within a solve, where both a gap and the force that is expected there call for it.
pub fn double_if_crushed(contact: &Contact, set: &mut ContactSet, displacement: &[f64], inertia: f64) {
    let is_crushed = |(pair, potential): (&ContactPair, PairPotential)| {
        relative_gap(pair, &potential, inertia) < CRUSHED
            && !potential.is_mollified()
            && pair.expected_force > Some(potential.of_gap.at(CRUSHED * pair.activation_distance).force)
    };
    if set.doublings < MOST_DOUBLINGS && PairPotential::all(contact, set, displacement).any(is_crushed) {
        set.doublings += 1;
    }
}
