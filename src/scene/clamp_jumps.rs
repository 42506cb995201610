//! A clamp may not turn far in an instant. Its directors show where it points, and not how many turns took it there.

use crate::error::Result;
use crate::format::short;
use crate::input::Document;
use crate::model::{Model, Pin, Side};
use std::f64::consts::FRAC_PI_2;

/// In rad, with room for the round-off of a right angle in degrees.
const LONGEST_JUMP: f64 = FRAC_PI_2 * (1.0 + 1e-9);

/// For a run in time, up to the `horizon`. An equilibrium winds its clamps up in increments.
pub fn refuse_clamp_jumps(
    model: &Model,
    horizon: f64,
    starts_in_equilibrium: bool,
    document: &Document,
) -> Result<()> {
    for pin in model.pins.iter().filter(|pin| pin.is_clamp) {
        let first = pin.motion.pose(0.0, Side::After);
        let at_start = if starts_in_equilibrium { 0.0 } else { first.undone().angle_to(&first) };
        let cause = if at_start > LONGEST_JUMP {
            format!(
                "at time 0 the clamp is already turned by {}°, and what it holds cannot follow that in an instant; start with the key {{ time = 0 }}, or set time.start = \"static\"",
                short(at_start.to_degrees())
            )
        } else if let Some((time, angle)) = first_long_jump(pin, horizon) {
            format!(
                "at time {} the clamp turns by {}° in an instant, and what it holds cannot follow over 90°; give the turn some time",
                short(time),
                short(angle.to_degrees())
            )
        } else {
            continue;
        };
        return Err(document.error(&format!("pin.{}.move", pin.name), cause));
    }
    Ok(())
}

/// Its time and its angle.
fn first_long_jump(pin: &Pin, horizon: f64) -> Option<(f64, f64)> {
    let end = horizon.min(pin.until);
    let keys = pin.motion.keys().iter().map(|key| key.time);
    let times = keys.chain(pin.motion.formulas().flat_map(|formula| formula.landmarks(end)));
    let jump = |time: f64| {
        let [before, after] = [Side::Before, Side::After].map(|side| pin.motion.pose_on(time, side));
        (time, before.angle_to(&after))
    };
    times.filter(|&time| 0.0 < time && time <= end).map(jump).find(|&(_, angle)| angle > LONGEST_JUMP)
}
