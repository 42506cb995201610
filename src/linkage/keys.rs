//! The `[linkage.NAME]` table.

use super::{Assembly, Drawing, FixedAngle, Mechanism, ReachGoal, Vec2};
use crate::error::{Result, unknown};
use crate::input::{Document, Fault, Finite, Twin, require_plain};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Finding the mobility takes a solve for each unknown.
const MOST_LINKS: usize = 2000;
const MOST_POINTS: usize = 5000;

/// Points that are nearer than this fraction of the drawing's size are in one place.
const TOGETHER: f64 = 1e-8;

/// Rigid links in a plane, hinged where they share a point.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [linkage.leg]")]
pub struct LinkageTable {
    /// The points that are hinged to the world.
    #[serde(default)]
    fixed: Vec<String>,
    /// The link that is turned. Or give `reach`.
    drive: Option<String>,
    reach: Option<ReachTable>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    angles: Vec<AngleTable>,
    /// Each as [x, y], as drawn.
    points: IndexMap<String, Twin<Finite>>,
    /// Each as the names of two points or more.
    links: IndexMap<String, Vec<String>>,
}

/// A link points from its first point to its second.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { link, to, angle }")]
struct AngleTable {
    link: String,
    /// By default, the x axis of the world.
    to: Option<String>,
    /// In degrees, counter-clockwise from `to`. By default, as drawn.
    angle: Option<Finite>,
}

/// A point that is moved along a straight line to a target.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { point, target }")]
struct ReachTable {
    point: String,
    target: Twin<Finite>,
}

fn place(Twin([x, y]): Twin<Finite>) -> Vec2 {
    Vec2::new(x.0, y.0)
}

fn find<T>(kind: &str, name: &str, among: &IndexMap<String, T>) -> Result<usize, String> {
    among.get_index_of(name).ok_or_else(|| unknown(kind, name, among.keys().map(String::as_str)))
}

fn require_count(field: &str, count: usize, most: usize) -> Result<(), Fault> {
    if count == 0 || count > most {
        return Err(Fault::new(field, format!("there must be from 1 to {most}, found {count}")));
    }
    Ok(())
}

impl LinkageTable {
    /// The linkage in its drawn pose, and its `reach`.
    pub fn build(&self, name: &str, document: &Document) -> Result<(Assembly, Option<ReachGoal>)> {
        let error = |fault| document.fault(&format!("linkage.{name}"), fault);
        let drawing = self.drawing(name).map_err(error)?;
        let reach =
            self.reach.as_ref().map(|reach| self.reach(reach, &drawing)).transpose().map_err(error)?;
        Ok((Assembly::drawn(Arc::new(Mechanism::new(drawing))), reach))
    }

    /// The same table, drawn at these `points`.
    pub fn redrawn(&self, points: &[Vec2]) -> Self {
        let points =
            self.points.keys().zip(points).map(|(name, at)| (name.clone(), Twin([at.x, at.y].map(Finite))));
        Self { points: points.collect(), ..self.clone() }
    }

    fn drawing(&self, name: &str) -> Result<Drawing, Fault> {
        require_count("points", self.points.len(), MOST_POINTS)?;
        require_count("links", self.links.len(), MOST_LINKS)?;
        for name in self.points.keys() {
            require_plain(name).map_err(|cause| Fault::new("points", cause))?;
        }
        for name in self.links.keys() {
            require_plain(name).map_err(|cause| Fault::new("links", cause))?;
        }
        let points: Vec<(String, Vec2)> =
            self.points.iter().map(|(name, &at)| (name.clone(), place(at))).collect();
        let size = points.iter().map(|(_, at)| (at - points[0].1).norm()).fold(0.0, f64::max);
        let links = self.links.iter().map(|(name, ends)| Ok((name.clone(), self.link(name, ends, size)?)));
        let links: Vec<(String, Vec<usize>)> = links.collect::<Result<_, Fault>>()?;
        let fixed = self.numbers("fixed", &self.fixed)?;
        let mut is_held = vec![false; points.len()];
        for &point in links.iter().flat_map(|(_, points)| points).chain(&fixed) {
            is_held[point] = true;
        }
        if let Some(loose) = is_held.iter().position(|is_held| !is_held) {
            return Err(Fault::new(
                format!("points.{}", points[loose].0),
                "it is on no link, and is not fixed",
            ));
        }
        let drive = self.drive.as_ref().map(|drive| find("link", drive, &self.links)).transpose();
        let drive = drive.map_err(|cause| Fault::new("drive", cause))?;
        let angles = self.angles.iter().enumerate().map(|(index, angle)| self.angle(index, angle));
        Ok(Drawing {
            name: name.to_owned(),
            points,
            links,
            fixed,
            angles: angles.collect::<Result<_, _>>()?,
            drive,
        })
    }

    /// The numbers of the points that `field` lists.
    fn numbers(&self, field: &str, names: &[String]) -> Result<Vec<usize>, Fault> {
        let number = |(index, name): (usize, &String)| {
            let found = if names[..index].contains(name) {
                Err(format!("`{name}` is listed twice"))
            } else {
                find("point", name, &self.points)
            };
            found.map_err(|cause| Fault::new(format!("{field}.{index}"), cause))
        };
        names.iter().enumerate().map(number).collect()
    }

    fn link(&self, name: &str, ends: &[String], size: f64) -> Result<Vec<usize>, Fault> {
        let field = format!("links.{name}");
        let points = self.numbers(&field, ends)?;
        if points.len() < 2 {
            return Err(Fault::new(field, "a link needs at least two points"));
        }
        // Every length is from one of the first two.
        let mut pairs = (1..points.len()).flat_map(|b| (0..b.min(2)).map(move |a| [a, b]));
        let distance =
            |[a, b]: [usize; 2]| (place(self.points[points[a]]) - place(self.points[points[b]])).norm();
        match pairs.find(|&pair| distance(pair) <= (TOGETHER * size).max(1e-50)) {
            Some([a, b]) => Err(Fault::new(
                field,
                format!("`{}` and `{}` are in one place, so it has zero length", ends[a], ends[b]),
            )),
            None => Ok(points),
        }
    }

    fn angle(&self, index: usize, AngleTable { link, to, angle }: &AngleTable) -> Result<FixedAngle, Fault> {
        let number = |field: &str, name: &String| {
            find("link", name, &self.links)
                .map_err(|cause| Fault::new(format!("angles.{index}.{field}"), cause))
        };
        if Some(link) == to.as_ref() {
            return Err(Fault::new(
                format!("angles.{index}.to"),
                "it is the same link; leave it out for the world",
            ));
        }
        Ok(FixedAngle {
            link: number("link", link)?,
            to: to.as_ref().map(|to| number("to", to)).transpose()?,
            angle: angle.map(|angle| (angle.0 % 360.0).to_radians()),
        })
    }

    fn reach(&self, reach: &ReachTable, drawing: &Drawing) -> Result<ReachGoal, Fault> {
        let point =
            find("point", &reach.point, &self.points).map_err(|cause| Fault::new("reach.point", cause))?;
        if drawing.drive.is_some() {
            Err(Fault::new("reach", "give `drive` or `reach`, not both"))
        } else if drawing.fixed.contains(&point) {
            Err(Fault::new("reach.point", format!("`{}` is fixed, so it can reach nothing", reach.point)))
        } else {
            Ok(ReachGoal { point, target: place(reach.target) })
        }
    }
}
