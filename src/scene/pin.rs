//! The `[pin.NAME]` table.

use super::pin_center;
use crate::bodies::{Bodies, Context, Move, selection_table};
use crate::error::Result;
use crate::format::{point, short};
use crate::input::NonNegative;
use crate::math::{SortWith, Vec3};
use crate::model::{Keyframe, Motion, Pin, Side};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const AXES: [char; 3] = ['x', 'y', 'z'];

selection_table! { nodes:
    /// Holds or moves the selected nodes, and reports the force that this takes.
    #[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
    #[serde(deny_unknown_fields, expecting = "a table such as [pin.wall]")]
    pub struct PinTable {
        /// The directions that are held: any of x, y and z.
        #[serde(default = "all_axes")]
        axes: String,
        #[serde(rename = "move")]
        motion: Option<Move>,
        /// The time at which it lets go.
        until: Option<NonNegative>,
    }
}

fn all_axes() -> String {
    AXES.iter().collect()
}

/// Pins may overlap only where they agree. `rest` has the rest position of every node.
pub fn build_pins(
    tables: &IndexMap<String, PinTable>,
    bodies: &Bodies,
    rest: &[Vec3],
    context: &mut Context,
) -> Result<Vec<Pin>> {
    let mut pins: Vec<Pin> = Vec::new();
    // For each DOF, the pin so far that holds it longest.
    let mut holders: Vec<Option<usize>> = vec![None; 3 * rest.len()];
    for (name, table) in tables {
        let pin = table.build(name, bodies, rest, context)?;
        for &dof in &pin.selected {
            let earlier = holders[dof].map(|holder| &pins[holder]);
            let position = rest[dof / 3];
            if let Some(earlier) = earlier
                && let Some(time) = disagreement([earlier, &pin], position, dof % 3, context)
            {
                let cause = format!(
                    "it overlaps pin `{}`, and they disagree on {} of the node at {} at time {}",
                    earlier.name,
                    AXES[dof % 3],
                    point(&position),
                    short(time)
                );
                return Err(context.error("pin", name, cause));
            }
            if earlier.is_none_or(|earlier| earlier.until < pin.until) {
                holders[dof] = Some(pins.len());
            }
        }
        pins.push(pin);
    }
    Ok(pins)
}

impl PinTable {
    fn build(&self, name: &str, bodies: &Bodies, rest: &[Vec3], context: &mut Context) -> Result<Pin> {
        let key = format!("pin.{name}");
        let nodes = self.selection().resolve(bodies, rest).map_err(context.fault(&key))?;
        let centroid =
            pin_center::centroid(&self.selection(), &nodes, bodies, rest).map_err(context.fault(&key))?;
        let centroid = centroid.filter(|_| !context.document.keeps_pin_means);
        let center = centroid.unwrap_or_else(|| pin_center::mean(&nodes, rest));
        let motion = self
            .motion
            .as_ref()
            .map(|motion| motion.build(&key, center, context))
            .transpose()?
            .unwrap_or_default();
        let starts_strained =
            |first: &Keyframe| first.time > 0.0 && (first.offset, first.turn) != Default::default();
        if motion.keys().first().is_some_and(starts_strained) && !context.starts_in_equilibrium {
            context.warn(&key, "its first key holds from time 0, so the body starts strained; to start from rest, add the key { time = 0 }");
        }
        let axes = self.held_axes(&key, &motion, context)?;
        let selected = nodes.iter().flat_map(|node| axes.iter().map(move |axis| 3 * node + axis)).collect();
        let until = self.until.map_or(f64::INFINITY, |until| until.0);
        Ok(Pin {
            name: name.to_owned(),
            center,
            is_about_centroid: centroid.is_some(),
            motion,
            until,
            ..Pin::fixed(selected)
        })
    }

    fn held_axes(&self, key: &str, motion: &Motion, context: &mut Context) -> Result<Vec<usize>> {
        let axes: Vec<usize> = (0..3).filter(|&axis| self.axes.to_lowercase().contains(AXES[axis])).collect();
        if axes.is_empty() || axes.len() != self.axes.len() {
            return Err(context.error(
                key,
                "axes",
                "must be some of the letters x, y and z, each at most once, such as \"xz\"",
            ));
        }
        let has_offsets = |&axis: &usize| match motion {
            Motion::Keys(keys) => keys.iter().any(|key| key.offset[axis] != 0.0),
            Motion::Formulas(formulas) => {
                !formulas.offset[axis].is_constant() || formulas.offset[axis].evaluate(&[])[0] != 0.0
            }
        };
        for axis in (0..3).filter(|axis| !axes.contains(axis)).filter(has_offsets) {
            context.warn(
                key,
                format!(
                    "its offsets along {} have no effect, since `axes` leaves that direction free",
                    AXES[axis]
                ),
            );
        }
        Ok(axes)
    }
}

/// A time at which two pins put one coordinate of `point` in different places.
fn disagreement(pins: [&Pin; 2], point: Vec3, axis: usize, context: &Context) -> Option<f64> {
    let motions = pins.map(|pin| &pin.motion);
    let until = pins[0].until.min(pins[1].until);
    let mut times: Vec<f64> =
        motions.iter().flat_map(|motion| motion.keys()).map(|key| key.time).chain([0.0]).collect();
    if motions.iter().any(|motion| matches!(motion, Motion::Formulas(_))) {
        times.extend((1..=16).map(|sample| context.horizon.unwrap_or(1.0) * f64::from(sample) / 16.0));
    }
    for time in &mut times {
        *time = time.clamp(0.0, until);
    }
    times.sort_with(f64::total_cmp);
    // Odd fractions of each interval, since whole turns would agree at its ends and its middle.
    let between = times
        .windows(2)
        .flat_map(|span| [0.382, 0.707].map(|fraction| span[0] + fraction * (span[1] - span[0])));
    between.chain(times.iter().copied()).find(|&time| {
        let [a, b] = motions.map(|motion| motion.pose(time, Side::After).carry(point).0);
        (a[axis] - b[axis]).abs() > 1e-9 * a.norm().max(b.norm()) + 1e-14 * point.norm()
    })
}
