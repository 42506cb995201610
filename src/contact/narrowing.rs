//! Narrowing the barrier, so that its gap does not show in the answer.
//!
//! Bodies rest nearly d̂ apart, which can be far more than a stiff one deforms. A short d̂ is slow where surfaces slide, so a
//! solve converges with the d̂ that it has, then halves that as often as its solution calls for, and goes on: the path
//! following of an interior-point method. It does so only where closing the gap disturbs nothing.

use super::expected_forces::NormalForces;
use super::{Configuration, Contact, ContactSet, PairPotential};
use crate::geometry::PairKind;
use crate::math::dense;
use crate::model::{Forces, Model, State};
use crate::solver::Stage;

/// The gap is narrowed to this fraction of the bodies' deformation, once it is over twice that.
const GAP_BY_DEFORMATION: f64 = 2e-3;

/// The fraction of the deformation by which one update may dent a surface.
const DENTING: f64 = 0.3;

/// Closing the gap within a step may take this fraction of the contact force, to accelerate the bodies.
const SLIGHT_JOLT: f64 = 3e-3;

/// A step resolves an impact if it is under this fraction of the time that sound takes to cross the bodies. The barrier
/// is then left deep enough to take so many steps, and this fraction of the deformation to come.
const RESOLVING_STEP: f64 = 0.1;
const STEPS_TO_STOP: f64 = 4.0;
const GAP_BY_IMPACT: f64 = 0.01;

/// No d̂ is under this fraction of the coordinates, whose round-off would then show in the forces.
const LEAST_DISTANCE: f64 = 1e-10;

/// A first guess must keep this fraction of the force on a narrowed barrier.
const LEAST_KEPT_FORCE: f64 = 0.99;

const MOST_HALVINGS_AT_ONCE: i32 = 3;
const MOST_HALVINGS: i32 = 30;

/// Sums over the pairs that push.
#[derive(Default)]
struct PairTotals {
    /// In N and N·m: Σ λ and Σ λ d.
    force: f64,
    moment: f64,
    /// The largest λ / κ d̂.
    pressing: f64,
    /// In m: the furthest that a pair has closed within the stage.
    closing: f64,
    /// In N·m: Σ λ times how far each has slid, over anything but a plane.
    slip: f64,
    is_on_planes: bool,
    has_thin_body: bool,
    /// In m: the largest coordinate of a corner.
    reach: f64,
}

impl PairTotals {
    fn of(contact: &Contact, start: &State, state: &State) -> Self {
        let (mut totals, ends) =
            (Self { is_on_planes: true, ..Self::default() }, [start, state].map(Configuration::of));
        for (pair, potential) in PairPotential::all(contact, ContactSet::of(state), &state.displacement) {
            let (force, proximity) = (potential.force(), &potential.proximity);
            if force > 0.0 {
                let (travel, normal) =
                    (contact.mesh.relative_travel(proximity, ends), proximity.closest.normal);
                totals.force += force;
                totals.has_thin_body |= proximity.points.iter().any(|&point| contact.mesh.is_thin(point));
                totals.moment += force * proximity.gap;
                totals.pressing = totals.pressing.max(force / potential.of_gap.force_scale());
                totals.closing = totals.closing.max(-travel.dot(&normal));
                totals.reach = totals.reach.max(proximity.corners[0].amax());
                if pair.key.kind != PairKind::Plane {
                    totals.is_on_planes = false;
                    totals.slip += force * travel.cross(&normal).norm();
                }
            }
        }
        totals
    }
}

/// In m: how far the straight moves of a solve stray from surfaces that slide or are dented, about the square of such a move
/// over the mean edge. CCD would cut every update short at a narrower gap. Nothing strays from a plane.
fn straying(contact: &Contact, stage: &Stage, state: &State, totals: &PairTotals, deformation: f64) -> f64 {
    if totals.is_on_planes {
        return 0.0;
    }
    // Bodies that change their speed, as those that rock do, move by this much from one iterate to the next.
    let swerve = if stage.weights.is_static() {
        0.0
    } else {
        dense::max_of([&state.displacement, &stage.base.displacement], |[now, coasting]| {
            (now - coasting).abs()
        })
    };
    // Settling through d̂ is neither.
    let moved = swerve.max(totals.slip / totals.force) - contact.law.distance;
    moved.max(DENTING * deformation).powi(2) / contact.mesh.mean_edge
}

/// In m: the gap that the solution `state` of a `stage` should have, if it may be changed.
fn wanted_gap(
    contact: &Contact,
    model: &Model,
    stage: &Stage,
    (state, forces): (&State, &Forces),
    totals: &PairTotals,
) -> Option<f64> {
    let jolt = stage.weights.inertia() * model.mass.total() * totals.moment / totals.force;
    if jolt <= SLIGHT_JOLT * totals.force {
        // The travel over which the contact forces would store the bodies' energy, by Clapeyron's theorem.
        let deformation = 2.0 * (forces.elastic_energy - forces.constraint_energy).abs() / totals.force;
        let straying = straying(contact, stage, state, totals, deformation);
        return Some((GAP_BY_DEFORMATION * deformation).max(straying));
    }
    let (low, high) = crate::mesh::bounds(&contact.mesh.rest[..contact.mesh.nodes.len()]);
    let crossing_time = (high - low).norm() / (model.energy_scale() / model.mass.total()).sqrt();
    let duration = stage.base.time - stage.start.time;
    let is_resolved_impact = ContactSet::of(stage.start).pairs.is_empty()
        && contact.mesh.profiles.iter().all(|profile| profile.is_solid)
        && duration > 0.0
        && duration < RESOLVING_STEP * crossing_time;
    is_resolved_impact.then(|| totals.closing * STEPS_TO_STOP.max(GAP_BY_IMPACT * crossing_time / duration))
}

/// Narrows the barrier of the solution `state` of a `stage`, if its gap shows. Returns the forces that it had.
pub fn narrow(
    contact: &Contact,
    model: &Model,
    stage: &Stage,
    state: &mut State,
    forces: &Forces,
) -> Option<NormalForces> {
    if contact.law.is_distance_given || state.active_set.is_empty() {
        return None;
    }
    let totals = Some(PairTotals::of(contact, stage.start, state)).filter(|totals| totals.force > 0.0)?;
    let (set, gap) = (ContactSet::of(state), totals.moment / totals.force);
    let (longest, least) =
        (set.activation.longest(contact), LEAST_DISTANCE * (totals.reach + contact.mesh.mean_edge));
    // A cloth or a strand bears a pressure with no deformation, so its gap is judged by how far it has moved.
    let moved = if totals.has_thin_body {
        dense::max_abs(&state.displacement).max(contact.law.distance)
    } else {
        0.0
    };
    let wanted = wanted_gap(contact, model, stage, (state, forces), &totals)?
        .max(least)
        .max(GAP_BY_DEFORMATION * moved);
    if gap <= 2.0 * wanted {
        return None;
    }
    let halvings = ((longest.min(2.0 * gap) / wanted).log2() as i32).min(MOST_HALVINGS_AT_ONCE);
    let halvings = (halvings + (0.5 * longest / gap).log2().max(0.0) as i32)
        .min(MOST_HALVINGS - set.activation.halvings);
    if halvings <= 0 {
        return None;
    }
    let present = NormalForces::present(contact, set, &state.displacement);
    let set = ContactSet::of_mut(state);
    set.activation.halvings += halvings;
    // κ rises as far as keeps the hardest pressed pair about half way in.
    set.doublings +=
        (halvings + totals.pressing.log2().ceil().clamp(-f64::from(halvings), 0.0) as i32).max(0);
    Some(present)
}

/// In N: Σ λ.
fn normal_force(contact: &Contact, state: &State) -> f64 {
    let pairs = PairPotential::all(contact, ContactSet::of(state), &state.displacement);
    pairs.map(|(_, potential)| potential.force().max(0.0)).sum()
}

/// Whether a `guess` lifts bodies off a barrier that is narrowed at the `start`. A guess errs by far more than such a gap, and
/// would leave them loose, with no friction to hold them.
pub fn is_unloaded(contact: &Contact, start: &State, guess: &State) -> bool {
    ContactSet::of(start).activation.halvings > 0
        && normal_force(contact, guess) < LEAST_KEPT_FORCE * normal_force(contact, start)
}

/// Undoes up to so many `halvings`.
pub fn widen(set: &mut ContactSet, halvings: i32) {
    let halvings = halvings.clamp(0, set.activation.halvings);
    set.activation.halvings -= halvings;
    set.doublings -= halvings.min(set.doublings);
}

/// Before a step, widens the barrier as far as adds no force.
pub fn widen_freely(contact: &Contact, set: &mut ContactSet) {
    widen(set, (set.min_gap / set.activation.longest(contact)).log2() as i32);
}
