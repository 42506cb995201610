//! The `[load.NAME]` table.

use super::applied::{AppliedLoad, LoadKind};
use super::spread::faces_along_line;
use crate::bodies::{Bodies, Context, selection_table};
use crate::error::Result;
use crate::input::{Fault, Finite, Signal, Vector, by_shape};
use crate::math::Vec3;
use crate::mesh::Face;
use crate::model::Ramp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

selection_table! { nodes:
    /// One of `force`, `traction`, `pressure` and `acceleration`, on a selection or else on everything.
    #[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
    #[serde(deny_unknown_fields, expecting = "a table such as [load.pull]")]
    pub struct LoadTable {
        /// The total in N, spread by area over the selected boundary faces. With none, it is spread by length along
        /// the selected edges of a quadratic solid, or else by mass.
        force: Option<Vector>,
        /// In Pa, on the rest area.
        traction: Option<Vector>,
        /// In Pa. It follows the surface, and pushes inward where positive.
        pressure: Option<Finite>,
        /// In m/s².
        acceleration: Option<Vector>,
        ramp: Option<RampTable>,
    }
}

by_shape!(
    /// The factor on the load: keys in order of time, a formula of t, or a CSV file with the columns time, factor.
    RampTable, "a list of { time, factor }, a formula of t, or the name of a CSV file",
    { Keys(Vec<RampKey>) if list, Signal(Signal) if number }
);

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { time, factor }")]
pub struct RampKey {
    time: Finite,
    factor: Finite,
}

impl LoadTable {
    pub(super) fn build(
        &self,
        name: &str,
        default_ramp: &Ramp,
        bodies: &Bodies,
        rest: &[Vec3],
        context: &mut Context,
    ) -> Result<AppliedLoad> {
        let key = format!("load.{name}");
        let ramp = self.ramp(&key, default_ramp, context)?;
        let selected = self.selected(bodies, rest).map_err(context.fault(&key))?;
        let surface: Vec<Face> = bodies.iter().flat_map(|body| body.load_surface()).collect();
        let mut faces: Vec<Face> =
            surface.iter().copied().filter(|&face| self.covers(face, &selected)).collect();
        self.selection().keep_listed_faces(bodies, &mut faces).map_err(context.fault(&key))?;
        let kind = match (self.force, self.traction, self.pressure, self.acceleration) {
            (Some(force), None, None, None) => {
                if faces.is_empty()
                    && let Some(beside) = faces_along_line(&surface, &selected)
                {
                    faces = beside;
                    LoadKind::LineForce(force.get())
                } else {
                    LoadKind::Force(force.get())
                }
            }
            (None, None, None, Some(acceleration)) => LoadKind::Acceleration(acceleration.get()),
            (None, Some(_), None, None) | (None, None, Some(_), None) if faces.is_empty() => {
                return Err(context.error(&key, "", "a traction or a pressure acts on the boundary faces whose nodes are all selected, and there is none"));
            }
            (None, Some(traction), None, None) => LoadKind::Traction(traction.get()),
            (None, None, Some(pressure), None) => LoadKind::Pressure(pressure.0),
            _ => {
                return Err(context.error(
                    &key,
                    "",
                    "give exactly one of `force`, `traction`, `pressure` and `acceleration`",
                ));
            }
        };
        Ok(AppliedLoad { name: name.to_owned(), kind, ramp, selected, faces })
    }

    /// In a box or a sphere the corners decide, so that a face that bulges out of it leaves no hole in the load, and
    /// both elements load the same faces. A group may hold the corners of a face that is not its own, so there
    /// every node counts.
    fn covers(&self, face: Face, selected: &[bool]) -> bool {
        let deciding =
            if self.bounds.is_some() || self.sphere.is_some() { Face::linear(face.corners) } else { face };
        deciding.nodes().all(|node| selected[node as usize])
    }

    /// Whether each node is selected. With no selection, all are.
    fn selected(&self, bodies: &Bodies, rest: &[Vec3]) -> Result<Vec<bool>, Fault> {
        let selection = self.selection();
        let mut selected = vec![!selection.is_given(); rest.len()];
        if selection.is_given() {
            for node in selection.resolve(bodies, rest)? {
                selected[node] = true;
            }
        }
        Ok(selected)
    }

    fn ramp(&self, key: &str, default_ramp: &Ramp, context: &mut Context) -> Result<Ramp> {
        let key = format!("{key}.ramp");
        match &self.ramp {
            None => Ok(default_ramp.clone()),
            Some(RampTable::Signal(Signal::File(name))) => {
                context.read_series(&key, name, ["time", "factor"]).map(Ramp::Keys)
            }
            Some(RampTable::Signal(Signal::Formula(varying))) => {
                context.require_finite(&key, "the factor", |time| varying.formula.evaluate(&[time])[0])?;
                Ok(Ramp::Formula(varying.formula.clone()))
            }
            Some(RampTable::Keys(keys)) if keys.is_empty() => {
                Err(context.error(&key, "", "the list is empty"))
            }
            Some(RampTable::Keys(keys)) => match keys
                .windows(2)
                .position(|pair| pair[0].time.0 > pair[1].time.0)
            {
                Some(index) => {
                    Err(context.error(&key, &format!("{}.time", index + 1), "keys must be in order of time"))
                }
                None => Ok(Ramp::Keys(keys.iter().map(|key| [key.time.0, key.factor.0]).collect())),
            },
        }
    }
}
