//! The `[pin.NAME]` table.

use super::Builder;
use super::selection::{BodyNames, Bounds, Selection, Sphere};
use super::solid::Body;
use super::values::{Finite, Index, Rotate, Vector};
use crate::error::Result;
use crate::format::{point, short};
use crate::math::Vec3;
use crate::model::{Key, Motion, Pin};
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
    body: Option<BodyNames>,
    /// The directions that are held: any of x, y and z.
    #[serde(default = "all_axes")]
    axes: String,
    /// Keys in order of time. Offsets and angles are linear between them.
    #[serde(rename = "move", default, skip_serializing_if = "Vec::is_empty")]
    keys: Vec<KeyTable>,
}

/// Where a pin is at one time: turned, then offset.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { time, offset, rotate }")]
struct KeyTable {
    time: Finite,
    #[serde(default)]
    offset: Vector,
    rotate: Option<RotateAbout>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { axis, angle, center }")]
struct RotateAbout {
    axis: Vector,
    /// In degrees: 7200 is twenty turns.
    angle: Finite,
    /// By default, the mean of the selected nodes.
    center: Option<Vector>,
}

fn all_axes() -> String {
    AXES.iter().collect()
}

pub fn build_pins(
    tables: &IndexMap<String, PinTable>,
    builder: &mut Builder,
    bodies: &[Body],
    rest: &[Vec3],
) -> Result<Vec<Pin>> {
    let mut pins: Vec<Pin> = Vec::new();
    let mut holders: Vec<Option<usize>> = vec![None; 3 * rest.len()];
    for (name, table) in tables {
        let key = format!("pin.{name}");
        let selection = Selection {
            bounds: table.bounds.as_ref(),
            sphere: table.sphere.as_ref(),
            nodes: table.nodes.as_deref(),
            body: table.body.as_ref(),
        };
        let nodes =
            selection.resolve(bodies, rest).map_err(|(field, cause)| builder.error(&key, field, cause))?;
        let axes = table.held_axes(&key, builder)?;
        let center = nodes.iter().map(|&node| rest[node]).sum::<Vec3>() / nodes.len() as f64;
        let mut pin = Pin {
            name: name.clone(),
            unknowns: Vec::new(),
            center,
            motion: table.motion(&key, center, builder)?,
        };
        for unknown in nodes.iter().flat_map(|node| axes.iter().map(move |axis| 3 * node + axis)) {
            let Some(earlier) = holders[unknown].map(|holder| &pins[holder]) else {
                holders[unknown] = Some(pins.len());
                pin.unknowns.push(unknown);
                continue;
            };
            if let Some(time) = disagreement([&earlier.motion, &pin.motion], rest[unknown / 3], unknown % 3) {
                let (axis, node, time) = (AXES[unknown % 3], point(&rest[unknown / 3]), short(time));
                let cause = format!(
                    "it overlaps pin `{}`, and they disagree on {axis} of the node at {node} at time {time}",
                    earlier.name
                );
                return Err(builder.document.error(&key, cause));
            }
        }
        pins.push(pin);
    }
    Ok(pins)
}

impl PinTable {
    fn held_axes(&self, key: &str, builder: &mut Builder) -> Result<Vec<usize>> {
        let axes: Vec<usize> = (0..3).filter(|&axis| self.axes.to_lowercase().contains(AXES[axis])).collect();
        if axes.is_empty() || axes.len() != self.axes.len() {
            return Err(builder.error(
                key,
                "axes",
                "must be some of the letters x, y and z, each at most once, such as \"xz\"",
            ));
        }
        for axis in (0..3)
            .filter(|axis| !axes.contains(axis) && self.keys.iter().any(|key| key.offset.0[*axis].0 != 0.0))
        {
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

    fn motion(&self, key: &str, own_center: Vec3, builder: &mut Builder) -> Result<Motion> {
        let center_of = |table: &KeyTable| {
            table.rotate.as_ref().map(|rotate| rotate.center.map_or(own_center, Vector::get))
        };
        // A key that does not turn takes its neighbour's centre, so that the centre does not slide.
        let mut center = self.keys.iter().find_map(center_of).unwrap_or(own_center);
        let mut keys: Vec<Key> = Vec::new();
        for (index, table) in self.keys.iter().enumerate() {
            if keys.last().is_some_and(|last| last.time > table.time.0) {
                return Err(builder.error(
                    key,
                    &format!("move.{index}.time"),
                    "keys must be in order of time",
                ));
            }
            let turn = table
                .rotate
                .as_ref()
                .map(|&RotateAbout { axis, angle, .. }| Rotate { axis, angle }.turn())
                .transpose();
            let turn =
                turn.map_err(|cause| builder.error(key, &format!("move.{index}.rotate.axis"), cause))?;
            center = center_of(table).unwrap_or(center);
            keys.push(Key {
                time: table.time.0,
                offset: table.offset.get(),
                turn: turn.unwrap_or_default(),
                center,
            });
        }
        if keys
            .first()
            .is_some_and(|first| first.time > 0.0 && (first.offset, first.turn) != Default::default())
        {
            builder.warn(key, "its first key holds from time 0, so the body starts strained; to start from rest, add the key { time = 0 }");
        }
        Ok(Motion(keys))
    }
}

/// A time at which two motions put one coordinate of `point` in different places.
fn disagreement(motions: [&Motion; 2], point: Vec3, axis: usize) -> Option<f64> {
    let mut times: Vec<f64> =
        motions.iter().flat_map(|motion| &motion.0).map(|key| key.time.max(0.0)).chain([0.0]).collect();
    times.sort_by(f64::total_cmp);
    // Odd shares of each interval, since whole turns would agree at its ends and its middle.
    let between =
        times.windows(2).flat_map(|span| [0.382, 0.707].map(|share| span[0] + share * (span[1] - span[0])));
    between.chain(times.iter().copied()).find(|&time| {
        let [a, b] = motions.map(|motion| motion.pose(time).carry(point).0);
        (a[axis] - b[axis]).abs() > 1e-9 * a.norm().max(b.norm()) + 1e-14 * point.norm()
    })
}
