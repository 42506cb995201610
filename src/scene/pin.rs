//! The `[pin.NAME]` table.

use super::pin_center;
use crate::bodies::{Bodies, ClampingPin, Context, Move, selection_table};
use crate::error::Result;
use crate::input::NonNegative;
use crate::math::Vec3;
use crate::model::{Keyframe, Motion, Pin};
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
        /// Also holds the slope of a shell's edge, or the tangent and the twist of a rod. They turn with the pin.
        #[serde(default)]
        clamp: bool,
        #[serde(rename = "move")]
        motion: Option<Move>,
        /// The time at which it lets go.
        until: Option<NonNegative>,
    }
}

fn all_axes() -> String {
    AXES.iter().collect()
}

/// `rest` has the rest position of every node.
pub fn build_pins(
    tables: &IndexMap<String, PinTable>,
    bodies: &Bodies,
    rest: &[Vec3],
    context: &mut Context,
) -> Result<Vec<Pin>> {
    let mut pins: Vec<Pin> =
        tables.iter().map(|(name, table)| table.build(name, bodies, rest, context)).collect::<Result<_>>()?;
    for clamp in bodies.iter().flat_map(|body| &body.data().clamps) {
        let directors =
            clamp.directors.iter().flat_map(|&block| 3 * block as usize..3 * (block as usize + 1));
        pins[clamp.pin].selected.extend(directors.chain(clamp.scalars.iter().copied()));
    }
    for pin in &mut pins {
        pin.selected.sort_unstable();
    }
    Ok(pins)
}

pub fn clamping_pins(tables: &IndexMap<String, PinTable>) -> Vec<ClampingPin<'_>> {
    let clamping = tables.values().enumerate().filter(|(_, table)| table.clamp);
    clamping
        .map(|(pin, table)| ClampingPin { pin, selection: table.selection(), until: table.until() })
        .collect()
}

impl PinTable {
    fn until(&self) -> f64 {
        self.until.map_or(f64::INFINITY, |until| until.0)
    }

    fn build(&self, name: &str, bodies: &Bodies, rest: &[Vec3], context: &mut Context) -> Result<Pin> {
        let key = format!("pin.{name}");
        let nodes = self.selection().resolve(bodies, rest).map_err(context.fault(&key))?;
        if self.clamp {
            let mut selected = vec![false; rest.len()];
            nodes.iter().for_each(|&node| selected[node] = true);
            bodies.require_cross_section(&selected, "clamp").map_err(context.fault(&key))?;
        }
        let centroid =
            pin_center::centroid(&self.selection(), &nodes, bodies, rest).map_err(context.fault(&key))?;
        let centroid = centroid.filter(|_| !context.document.continues_first_release);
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
        Ok(Pin {
            name: name.to_owned(),
            center,
            is_about_centroid: centroid.is_some(),
            is_clamp: self.clamp,
            motion,
            until: self.until(),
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
