//! The `move` key.

use super::Context;
use crate::error::Result;
use crate::formula::Formula;
use crate::input::{Finite, Rotate, Time, Triple, Varying, Vector, by_shape};
use crate::math::Vec3;
use crate::model::{Keyframe, Motion, MotionFormulas, Side};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

by_shape!(
    /// Keys in order of time, with offsets and angles linear between them; a CSV file with the columns
    /// time, x, y, z; or one table of formulas of t.
    Move, "a list of keys, the name of a CSV file, or one table of formulas",
    { Keys(Vec<KeyTable>) if list, File(String) if string, Formulas(Box<FormulaTable>) if table }
);

/// Where a pin or an obstacle is at one time: turned, then offset.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { time, offset, rotate }")]
pub struct KeyTable {
    time: Finite,
    #[serde(default)]
    offset: Vector,
    rotate: Option<RotateAbout<Finite>>,
}

/// Where a pin or an obstacle is at every time t.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { offset, rotate }")]
pub struct FormulaTable {
    #[serde(default)]
    offset: Triple<Varying<Time>>,
    rotate: Option<RotateAbout<Varying<Time>>>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { axis, angle, center }")]
struct RotateAbout<T> {
    axis: Vector,
    /// In degrees: 7200 is twenty turns.
    angle: T,
    /// By default, the centroid of the pin's faces, or with none the mean of its nodes; or the obstacle's centre.
    center: Option<Triple<T>>,
}

impl Move {
    /// `key` is the table that holds it.
    pub fn build(&self, key: &str, center: Vec3, context: &mut Context) -> Result<Motion> {
        let keys = match self {
            Self::Formulas(table) => return table.build(key, center, context),
            Self::Keys(tables) => keys(tables, key, center, context)?,
            Self::File(name) => {
                let rows = context.read_series(&format!("{key}.move"), name, ["time", "x", "y", "z"])?;
                rows.into_iter()
                    .map(|[time, x, y, z]| Keyframe {
                        time,
                        offset: Vec3::new(x, y, z),
                        turn: Vec3::zeros(),
                        center,
                    })
                    .collect()
            }
        };
        Ok(Motion::Keys(keys))
    }
}

fn keys(tables: &[KeyTable], key: &str, own_center: Vec3, context: &Context) -> Result<Vec<Keyframe>> {
    let center_of =
        |table: &KeyTable| table.rotate.as_ref().map(|rotate| rotate.center.map_or(own_center, Vector::get));
    // A key that does not turn takes its neighbour's centre, so that the centre does not slide.
    let mut center = tables.iter().find_map(center_of).unwrap_or(own_center);
    let mut keys: Vec<Keyframe> = Vec::new();
    for (index, table) in tables.iter().enumerate() {
        if keys.last().is_some_and(|last| last.time > table.time.0) {
            return Err(context.error(key, &format!("move.{index}.time"), "keys must be in order of time"));
        }
        let turn = table
            .rotate
            .as_ref()
            .map(|&RotateAbout { axis, angle, .. }| Rotate { axis, angle }.turn())
            .transpose();
        let turn = turn.map_err(|cause| context.error(key, &format!("move.{index}.rotate.axis"), cause))?;
        center = center_of(table).unwrap_or(center);
        keys.push(Keyframe {
            time: table.time.0,
            offset: table.offset.get(),
            turn: turn.unwrap_or_default(),
            center,
        });
    }
    Ok(keys)
}

impl FormulaTable {
    fn build(&self, key: &str, own_center: Vec3, context: &Context) -> Result<Motion> {
        let formulas = |parts: &Triple<Varying<Time>>| parts.0.each_ref().map(|part| part.formula.clone());
        let rotate = self.rotate.as_ref();
        let axis = rotate.map(|rotate| Rotate { axis: rotate.axis, angle: Finite(1.0) }.turn()).transpose();
        let motion = Motion::Formulas(Box::new(MotionFormulas {
            offset: formulas(&self.offset),
            center: rotate
                .and_then(|rotate| rotate.center.as_ref())
                .map_or_else(|| <[f64; 3]>::from(own_center).map(Formula::number), formulas),
            axis: axis.map_err(|cause| context.error(key, "move.rotate.axis", cause))?.unwrap_or_default(),
            angle: rotate.map_or(Formula::number(0.0), |rotate| rotate.angle.formula.clone()),
        }));
        context.require_finite(&format!("{key}.move"), "its position or its velocity", |time| {
            let (displacement, velocity) = motion.pose(time, Side::After).carry(own_center);
            displacement.norm() + velocity.norm()
        })?;
        Ok(motion)
    }
}
