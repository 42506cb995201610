//! Pins may overlap only where they agree.

use crate::error::Result;
use crate::format::{point, short};
use crate::input::Document;
use crate::math::{SortWith, Vec3};
use crate::model::{Model, Pin, Side};
use indexmap::IndexMap;

/// Formulas are compared at this many even times, besides their landmarks.
const SAMPLES: u32 = 64;

/// Fails if two pins put a node in different places at some time. Formulas are followed up to the `horizon`.
pub fn refuse_clashing_pins(model: &Model, horizon: f64, document: &Document) -> Result<()> {
    let pins = &model.pins;
    // For each DOF, the pin so far that holds it longest.
    let mut holders: Vec<Option<usize>> = vec![None; model.dofs()];
    for (place, pin) in pins.iter().enumerate() {
        // For each earlier pin, the nodes that both hold along each axis.
        let mut overlaps: IndexMap<usize, [Vec<Vec3>; 3]> = IndexMap::new();
        for &dof in &pin.selected {
            if let Some(earlier) = holders[dof] {
                overlaps.entry(earlier).or_default()[dof % 3].push(model.nodes.rest[dof / 3]);
            }
            if holders[dof].is_none_or(|earlier| pins[earlier].until < pin.until) {
                holders[dof] = Some(place);
            }
        }
        for (earlier, shared) in overlaps {
            let earlier = &pins[earlier];
            if let Some((time, axis, node)) =
                disagreement([earlier, pin], &shared, horizon, model.element_size)
            {
                let cause = format!(
                    "it overlaps pin `{}`, and they disagree on {} of the node at {} at time {}",
                    earlier.name,
                    ['x', 'y', 'z'][axis],
                    point(&node),
                    short(time)
                );
                return Err(document.error(&format!("pin.{}", pin.name), cause));
            }
        }
    }
    Ok(())
}

/// The time and the axis at which the `pins` are furthest apart, if they ever are, and which of the points that they
/// `shared` along it. A distance is round-off if it is that of a `length`.
fn disagreement(
    pins: [&Pin; 2],
    shared: &[Vec<Vec3>; 3],
    horizon: f64,
    length: f64,
) -> Option<(f64, usize, Vec3)> {
    let shared = shared.each_ref().map(|points| affine_basis(points));
    let (mut worst, mut widest) = (None, 0.0);
    for time in telling_times(pins, horizon) {
        let poses = pins.map(|pin| pin.motion.pose(time, Side::After));
        for (axis, points) in shared.iter().enumerate() {
            for &point in points {
                let [(a, speed), (b, _)] = poses.map(|pose| pose.carry(point));
                let round_off = 1e-14 * (length + point.norm() + time * speed.norm());
                let distance = (a[axis] - b[axis]).abs();
                if distance > widest && distance > 1e-9 * a.norm().max(b.norm()) + round_off {
                    worst = Some((time, axis, point));
                    widest = distance;
                }
            }
        }
    }
    worst
}

/// Times within each span between the keys and the landmarks of both motions, while both pins hold.
///
/// The ends of the spans are left out, where two ways to write one jump may differ by a rounding of its time.
fn telling_times(pins: [&Pin; 2], horizon: f64) -> Vec<f64> {
    let until = pins[0].until.min(pins[1].until);
    let keys = pins.iter().flat_map(|pin| pin.motion.keys()).map(|key| key.time);
    let mut ends: Vec<f64> = keys.chain([0.0, horizon]).collect();
    for formula in pins.iter().flat_map(|pin| pin.motion.formulas()) {
        ends.extend(formula.landmarks(horizon.min(until)));
        ends.extend((1..SAMPLES).map(|sample| horizon * f64::from(sample) / f64::from(SAMPLES)));
    }
    // Keys hold past the last of them.
    if pins.iter().all(|pin| pin.motion.formulas().next().is_none()) {
        ends.push(2.0 * ends.iter().copied().fold(0.0, f64::max));
    }
    for end in &mut ends {
        *end = end.clamp(0.0, until);
    }
    ends.sort_with(f64::total_cmp);
    let spans = ends.windows(2).filter(|span| span[1] - span[0] > 1e-14 * span[1]);
    // Odd fractions, since whole turns would agree in the middle. A narrow bump shows only beside its landmark.
    let fractions = [1e-9, 1e-6, 1e-3, 0.382, 0.707];
    let within = spans.flat_map(|span| {
        let times = fractions.map(|fraction| span[0] + fraction * (span[1] - span[0]));
        times.into_iter().filter(|time| time - span[0] > 4e-15 * time)
    });
    [0.0].into_iter().chain(within).collect()
}

/// Up to four of the `points`, of which the others are affine combinations. Rigid motions that agree on these agree on all.
fn affine_basis(points: &[Vec3]) -> Vec<Vec3> {
    let Some(&origin) = points.first() else { return Vec::new() };
    let mut basis = vec![origin];
    let mut offsets: Vec<Vec3> = points.iter().map(|point| point - origin).collect();
    for _ in 0..3 {
        let lengths = offsets.iter().map(Vec3::norm).enumerate();
        let (furthest, _) = lengths.max_by(|a, b| a.1.total_cmp(&b.1)).expect("there is a point");
        let Some(along) = offsets[furthest].try_normalize(0.0) else { break };
        basis.push(points[furthest]);
        for offset in &mut offsets {
            *offset -= along * along.dot(offset);
        }
    }
    basis
}
