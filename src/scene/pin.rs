//! The `[pin.NAME]` table.

use super::Builder;
use super::body::Body;
use super::motion::Move;
use super::selection::{BodyNames, Bounds, Selection, Sphere};
use super::values::{Index, NonNegative};
use crate::error::Result;
use crate::format::{point, short};
use crate::math::Vec3;
use crate::model::{Key, Motion, Pin, Side};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const AXES: [char; 3] = ['x', 'y', 'z'];

/// Holds or moves the selected nodes, and reports the force that this takes.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [pin.wall]")]
pub struct PinTable {
    #[serde(rename = "box")]
    bounds: Option<Bounds>,
    sphere: Option<Sphere>,
    /// Node numbers from 0, as the mesh file counts them.
    nodes: Option<Vec<Index>>,
    /// A named group or set of the mesh file. `stiffstep mesh` lists them.
    group: Option<String>,
    body: Option<BodyNames>,
    /// The directions that are held: any of x, y and z.
    #[serde(default = "all_axes")]
    axes: String,
    #[serde(rename = "move")]
    motion: Option<Move>,
    /// The time at which it lets go.
    until: Option<NonNegative>,
}

fn all_axes() -> String {
    AXES.iter().collect()
}

pub fn build_pins(
    tables: &IndexMap<String, PinTable>,
    builder: &mut Builder,
    bodies: &[Body],
) -> Result<Vec<Pin>> {
    let mut pins: Vec<Pin> = Vec::new();
    // For each unknown, the pin so far that holds it longest.
    let mut holders: Vec<Option<usize>> = vec![None; builder.velocity.len()];
    for (name, table) in tables {
        let pin = table.build(name, builder, bodies)?;
        for &unknown in &pin.selected {
            let (earlier, rest) =
                (holders[unknown].map(|holder| &pins[holder]), builder.nodes.rest[unknown / 3]);
            if let Some(earlier) = earlier
                && let Some(time) = disagreement([earlier, &pin], rest, unknown % 3, builder)
            {
                let (axis, node, time) = (AXES[unknown % 3], point(&rest), short(time));
                let cause = format!(
                    "it overlaps pin `{}`, and they disagree on {axis} of the node at {node} at time {time}",
                    earlier.name
                );
                return Err(builder.error("pin", name, cause));
            }
            if earlier.is_none_or(|earlier| earlier.until < pin.until) {
                holders[unknown] = Some(pins.len());
            }
        }
        pins.push(pin);
    }
    Ok(pins)
}

impl PinTable {
    fn build(&self, name: &str, builder: &mut Builder, bodies: &[Body]) -> Result<Pin> {
        let (key, rest) = (format!("pin.{name}"), &builder.nodes.rest);
        let selection = Selection {
            bounds: self.bounds.as_ref(),
            sphere: self.sphere.as_ref(),
            nodes: self.nodes.as_deref(),
            group: self.group.as_deref(),
            body: self.body.as_ref(),
        };
        let nodes = selection.resolve(bodies, rest).map_err(builder.fault(&key))?;
        let center = nodes.iter().map(|&node| rest[node]).sum::<Vec3>() / nodes.len() as f64;
        let motion = self
            .motion
            .as_ref()
            .map(|motion| motion.build(&key, center, builder))
            .transpose()?
            .unwrap_or_default();
        let starts_strained =
            |first: &Key| first.time > 0.0 && (first.offset, first.turn) != Default::default();
        if motion.keys().first().is_some_and(starts_strained) && !builder.starts_in_equilibrium {
            builder.warn(&key, "its first key holds from time 0, so the body starts strained; to start from rest, add the key { time = 0 }");
        }
        let axes = self.held_axes(&key, &motion, builder)?;
        let selected = nodes.iter().flat_map(|node| axes.iter().map(move |axis| 3 * node + axis)).collect();
        let until = self.until.map_or(f64::INFINITY, |until| until.0);
        Ok(Pin { name: name.to_owned(), center, motion, until, ..Pin::fixed(selected) })
    }

    fn held_axes(&self, key: &str, motion: &Motion, builder: &mut Builder) -> Result<Vec<usize>> {
        let axes: Vec<usize> = (0..3).filter(|&axis| self.axes.to_lowercase().contains(AXES[axis])).collect();
        if axes.is_empty() || axes.len() != self.axes.len() {
            return Err(builder.error(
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
            builder.warn(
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
fn disagreement(pins: [&Pin; 2], point: Vec3, axis: usize, builder: &Builder) -> Option<f64> {
    let (motions, until) = (pins.map(|pin| &pin.motion), pins[0].until.min(pins[1].until));
    let mut times: Vec<f64> =
        motions.iter().flat_map(|motion| motion.keys()).map(|key| key.time).chain([0.0]).collect();
    if motions.iter().any(|motion| matches!(motion, Motion::Formulas(_))) {
        times.extend((1..=16).map(|sample| builder.horizon.unwrap_or(1.0) * f64::from(sample) / 16.0));
    }
    times.iter_mut().for_each(|time| *time = time.clamp(0.0, until));
    times.sort_by(f64::total_cmp);
    // Odd shares of each interval, since whole turns would agree at its ends and its middle.
    let between =
        times.windows(2).flat_map(|span| [0.382, 0.707].map(|share| span[0] + share * (span[1] - span[0])));
    between.chain(times.iter().copied()).find(|&time| {
        let [a, b] = motions.map(|motion| motion.pose(time, Side::After).carry(point).0);
        (a[axis] - b[axis]).abs() > 1e-9 * a.norm().max(b.norm()) + 1e-14 * point.norm()
    })
}
