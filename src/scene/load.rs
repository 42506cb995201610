//! The `[load.NAME]` table.

use super::applied::{AppliedLoad, LoadKind};
use super::spread::{Bearing, faces_along_line};
use crate::bodies::{Bodies, Context, SelectedFaces, selection_table};
use crate::error::Result;
use crate::format::counted;
use crate::input::{Fault, Finite, Signal, Vector, by_shape};
use crate::math::Vec3;
use crate::model::Ramp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

selection_table! { nodes:
    /// One of `force`, `traction`, `pressure`, `acceleration` and `moment`, on a selection or else on everything.
    #[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
    #[serde(deny_unknown_fields, expecting = "a table such as [load.pull]")]
    pub struct LoadTable {
        /// The total in N, spread by area over the selected faces. In a body with none, it is spread by length along
        /// the selected edges of a shell or a quadratic solid, or else by mass.
        force: Option<Vector>,
        /// In Pa, on the rest area.
        traction: Option<Vector>,
        /// In Pa. It follows the surface, and pushes inward where positive.
        pressure: Option<Finite>,
        /// In m/s².
        acceleration: Option<Vector>,
        /// The total in N·m, on the selected points of rods and edges of shells. It keeps its direction in space.
        moment: Option<Vector>,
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
        let kind = self.kind().map_err(context.fault(&key))?;
        let mut load = AppliedLoad {
            name: name.to_owned(),
            kind,
            ramp,
            bearings: vec![None; rest.len()],
            faces: Vec::new(),
            beside_lines: Vec::new(),
        };
        if let LoadKind::Moment(_) = kind {
            bodies.require_cross_section(&selected, "moment").map_err(context.fault(&key))?;
            load.bearings = selected.iter().map(|&is_loaded| is_loaded.then_some(Bearing::Length)).collect();
            return Ok(load);
        }
        let mut held = self.selection().faces(bodies, &selected).map_err(context.fault(&key))?;
        if let LoadKind::Pressure(_) = kind {
            drop_inner_faces(&mut held, &key, context);
        }
        let has_faces = held.iter().any(|own| own.all().next().is_some());
        for own in &held {
            let bearing = match kind {
                LoadKind::Acceleration(_) => Bearing::Mass,
                _ if own.all().next().is_some() => {
                    load.faces.extend(own.all());
                    Bearing::Area
                }
                _ if has_faces && self.passes_over(own) => continue,
                LoadKind::Force(_) => match faces_along_line(own.body, &selected) {
                    Some(beside) => {
                        load.beside_lines.extend(beside);
                        Bearing::Length
                    }
                    None => Bearing::Mass,
                },
                _ => {
                    let cause = format!(
                        "a traction or a pressure acts on the boundary faces whose nodes are all selected, and there is none of `{}`",
                        own.body.name()
                    );
                    return Err(context.error(&key, "", cause));
                }
            };
            for node in own.body.nodes().filter(|&node| selected[node]) {
                load.bearings[node] = Some(bearing);
            }
        }
        Ok(load)
    }

    fn kind(&self) -> Result<LoadKind, Fault> {
        let kinds = [
            self.force.map(|force| LoadKind::Force(force.get())),
            self.traction.map(|traction| LoadKind::Traction(traction.get())),
            self.pressure.map(|pressure| LoadKind::Pressure(pressure.0)),
            self.acceleration.map(|acceleration| LoadKind::Acceleration(acceleration.get())),
            self.moment.map(|moment| LoadKind::Moment(moment.get())),
        ];
        let mut given = kinds.into_iter().flatten();
        match (given.next(), given.next()) {
            (Some(kind), None) => Ok(kind),
            _ => Err(Fault::new(
                "",
                "give exactly one of `force`, `traction`, `pressure`, `acceleration` and `moment`",
            )),
        }
    }

    /// Whether a load that has faces in other bodies leaves out one in which it has only nodes. It never does so to a
    /// body that it names. A box around a face may catch the rim of the next body, which is not meant; but nodes are
    /// all that a force can have of a body with no surface.
    fn passes_over(&self, held: &SelectedFaces) -> bool {
        if self.body.is_some() || self.group.is_some() {
            return false;
        }
        self.force.is_none() || !held.body.load_surface().is_empty()
    }

    /// Whether each node is selected. With no selection, all points are.
    fn selected(&self, bodies: &Bodies, rest: &[Vec3]) -> Result<Vec<bool>, Fault> {
        let selection = self.selection();
        let nodes = if selection.is_given() {
            selection.resolve(bodies, rest)?
        } else {
            bodies.iter().flat_map(|body| body.points()).collect()
        };
        let mut selected = vec![false; rest.len()];
        nodes.into_iter().for_each(|node| selected[node] = true);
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

/// A pressure has no side to push from on a face between two elements.
fn drop_inner_faces(held: &mut [SelectedFaces], key: &str, context: &mut Context) {
    for own in held.iter_mut().filter(|own| !own.inner.is_empty()) {
        let (faces, body) = (counted(own.inner.len(), "face"), own.body.name());
        context.warn(key, format!("the pressure leaves out {faces} of its group that lie within `{body}`"));
        own.inner.clear();
    }
}
