//! The `[obstacle.NAME]` table.

use super::{Obstacle, ObstacleShape};
use crate::bodies::{Context, Move, Placing, Scale};
use crate::error::Result;
use crate::geometry::Cylinder;
use crate::input::{NonNegative, Positive, Rotate, Vector};
use crate::math::{Vec3, tangents};
use crate::mesh::{Cells, Tidy, boundary};
use crate::model::Motion;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The least length of a cylinder, over its radius.
const THINNEST: f64 = 1e-6;

/// A rigid thing that bodies cannot enter. It has one shape.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [obstacle.floor]")]
pub struct ObstacleTable {
    plane: Option<Plane>,
    sphere: Option<Ball>,
    cylinder: Option<CylinderKeys>,
    #[serde(rename = "box")]
    block: Option<BoxKeys>,
    /// A surface, which can be met from either side, or a solid.
    mesh: Option<String>,
    #[serde(default)]
    scale: Scale,
    /// About the origin, after `scale`.
    rotate: Option<Rotate>,
    /// In m, after `rotate`.
    #[serde(default)]
    translate: Vector,
    #[serde(rename = "move")]
    motion: Option<Move>,
    /// By default, `contact.friction`.
    pub friction: Option<NonNegative>,
}

/// All behind it is solid.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { point, normal }")]
struct Plane {
    point: Vector,
    normal: Vector,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { center, radius }")]
struct Ball {
    center: Vector,
    radius: Positive,
}

/// A solid cylinder, whose flat ends have their centres at `from` and `to`.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { from, to, radius }")]
#[schemars(rename = "Cylinder")]
struct CylinderKeys {
    from: Vector,
    to: Vector,
    radius: Positive,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { min, max }")]
#[schemars(rename = "Block")]
struct BoxKeys {
    min: Vector,
    max: Vector,
}

impl ObstacleTable {
    /// `friction` is the default.
    pub fn build(&self, name: &str, friction: f64, context: &mut Context) -> Result<(Obstacle, Motion)> {
        let key = format!("obstacle.{name}");
        let shape = self.shape(&key, context)?;
        let (center, friction) = (shape.center(), self.friction.map_or(friction, |own| own.0));
        let motion = self.motion.as_ref().map(|motion| motion.build(&key, center, context)).transpose()?;
        Ok((Obstacle { name: name.to_owned(), shape, center, friction }, motion.unwrap_or_default()))
    }

    fn shape(&self, key: &str, context: &mut Context) -> Result<ObstacleShape> {
        let placing = Placing { scale: &self.scale, rotate: &self.rotate, translate: &self.translate };
        let (mut cells, is_solid) = match (&self.plane, &self.sphere, &self.block, &self.mesh, &self.cylinder)
        {
            (Some(Plane { point, normal }), None, None, None, None) => {
                let normal = normal
                    .get()
                    .try_normalize(0.0)
                    .ok_or_else(|| context.error(key, "plane.normal", "must not be zero"))?;
                let [across, along] = tangents(normal);
                let mut points = [point.get(), Vec3::zeros(), across, along];
                placing.place(&mut points, key, context)?;
                let normal = (points[2] - points[1]).cross(&(points[3] - points[1])).normalize();
                return Ok(ObstacleShape::Plane { point: points[0], normal });
            }
            (None, Some(Ball { center, radius }), None, None, None) => {
                let (scale, mut center) = (self.scale.by_axis(), [center.get()]);
                if scale.min() < scale.max() {
                    return Err(context.error(
                        key,
                        "scale",
                        "a sphere must be scaled alike on all axes; use a mesh for an ellipsoid",
                    ));
                }
                placing.place(&mut center, key, context)?;
                return Ok(ObstacleShape::Sphere { center: center[0], radius: radius.0 * scale.x });
            }
            (None, None, Some(BoxKeys { min, max }), None, None) if min.get() < max.get() => {
                (ObstacleShape::block(min.get(), max.get()), true)
            }
            (None, None, Some(_), None, None) => {
                return Err(context.error(key, "box.max", "must be above `min` on every axis"));
            }
            (None, None, None, Some(name), None) => read_surface(name, key, context)?,
            (None, None, None, None, Some(keys)) => return keys.shape(&placing, key, context),
            _ => {
                return Err(context.error(
                    key,
                    "",
                    "give exactly one of `plane`, `sphere`, `cylinder`, `box` and `mesh`",
                ));
            }
        };
        placing.place(&mut cells.points, key, context)?;
        Ok(ObstacleShape::Mesh { cells: Arc::new(cells), is_solid })
    }
}

impl CylinderKeys {
    fn shape(&self, placing: &Placing, key: &str, context: &Context) -> Result<ObstacleShape> {
        let mut ends = [self.from.get(), self.to.get()];
        let (axis, scale) = (ends[1] - ends[0], placing.scale.by_axis());
        placing.place(&mut ends, key, context)?;
        if (ends[1] - ends[0]).norm() <= THINNEST * self.radius.0 * scale.max() {
            return Err(context.error(
                key,
                "cylinder.to",
                "must be apart from `from`, by over a millionth of the radius",
            ));
        }
        // It stays round and upright if its axis and two radii stay at right angles, and those stay equally long.
        let axis = axis.normalize();
        let [across, along] = tangents(axis).map(|arm| arm.component_mul(&scale));
        let is_round = (across.norm() / along.norm() - 1.0).abs() < 1e-9
            && across.cross(&along).normalize().cross(&axis.component_mul(&scale).normalize()).norm() < 1e-9
            && across.normalize().dot(&along.normalize()).abs() < 1e-9;
        if !is_round {
            let cause = "a cylinder must be scaled alike in all directions across its axis; use a mesh for an oval one";
            return Err(context.error(key, "scale", cause));
        }
        Ok(ObstacleShape::Cylinder(Cylinder::new(ends[0], ends[1], self.radius.0 * across.norm())))
    }
}

/// Also returns whether it is the outside of a solid.
fn read_surface(name: &str, key: &str, context: &mut Context) -> Result<(Cells, bool)> {
    let source = context.files.read_mesh(name, |cause| context.error(key, "mesh", cause))?;
    source.warnings().into_iter().for_each(|warning| context.warn(key, warning));
    let mut cells = Tidy::new(&source)?.cells;
    let is_solid = !cells.tets.is_empty();
    if is_solid {
        let tets = std::mem::take(&mut cells.tets);
        cells.triangles = boundary(&tets);
        context.seams(&cells.points, &tets).drop_buried(&mut cells.triangles);
    }
    let has_area = |face: &[u32; 3]| {
        let [a, b, c] = face.map(|point| cells.points[point as usize]);
        (b - a).cross(&(c - a)).norm() > 1e-9 * (b - a).norm() * (c - a).norm()
    };
    cells.triangles.retain(has_area);
    if cells.triangles.is_empty() {
        return Err(context.error(key, "mesh", format!("{name} has no triangle with an area")));
    }
    Ok((cells.welded(), is_solid))
}
