//! Choosing nodes, by their placed rest positions or by their numbers in the mesh file.

use super::body::Body;
use super::values::{Bound, Index, NonNegative, Triple, Vector, by_shape};
use crate::error::unknown;
use crate::format::point;
use crate::math::Vec3;
use crate::mesh::bounds;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The key at fault, within the table that holds the selection, and the cause.
pub type Fault = (&'static str, String);

/// Selects the nodes within these bounds, or on them.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { min, max }")]
pub struct Bounds {
    min: Triple<Bound>,
    max: Triple<Bound>,
}

/// Selects the nodes within this sphere, or on it.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { center, radius }")]
pub struct Sphere {
    center: Vector,
    radius: NonNegative,
}

impl Bounds {
    pub fn corners(&self) -> [Vec3; 2] {
        [self.min, self.max].map(|corner| corner.0.map(|bound| bound.0).into())
    }

    pub fn contains(&self, point: Vec3, slack: f64) -> bool {
        (0..3).all(|axis| (self.min.0[axis].0 - slack..=self.max.0[axis].0 + slack).contains(&point[axis]))
    }
}

impl Sphere {
    pub fn contains(&self, point: Vec3, slack: f64) -> bool {
        (point - self.center.get()).norm() <= self.radius.0 + slack
    }
}

by_shape!(
    /// Only these bodies are searched.
    BodyNames, "a name, or a list of names", { One(String) if string, Several(Vec<String>) if list }
);

pub struct Selection<'a> {
    pub bounds: Option<&'a Bounds>,
    pub sphere: Option<&'a Sphere>,
    pub nodes: Option<&'a [Index]>,
    pub group: Option<&'a str>,
    pub body: Option<&'a BodyNames>,
}

/// The bodies that `names` narrows `bodies` to.
pub fn narrow<'a>(bodies: &'a [Body], names: Option<&BodyNames>) -> Result<Vec<&'a Body>, Fault> {
    let names = match names {
        None => return Ok(bodies.iter().collect()),
        Some(BodyNames::One(name)) => std::slice::from_ref(name),
        Some(BodyNames::Several(names)) if names.is_empty() => {
            return Err(("body", "the list is empty".to_owned()));
        }
        Some(BodyNames::Several(names)) => names,
    };
    match names.iter().find(|name| !bodies.iter().any(|body| body.name == **name)) {
        Some(name) => Err(("body", unknown("body", name, bodies.iter().map(|body| body.name.as_str())))),
        None => Ok(bodies.iter().filter(|body| names.contains(&body.name)).collect()),
    }
}

impl Selection<'_> {
    pub fn is_given(&self) -> bool {
        self.bounds.is_some()
            || self.sphere.is_some()
            || self.nodes.is_some()
            || self.group.is_some()
            || self.body.is_some()
    }

    /// The selected nodes of the model, in order. There is at least one.
    pub fn resolve(&self, bodies: &[Body], rest: &[Vec3]) -> Result<Vec<usize>, Fault> {
        let bodies = narrow(bodies, self.body)?;
        let candidates = || bodies.iter().flat_map(|body| body.nodes.clone());
        let (low, high) = bounds(candidates().map(|node| &rest[node]));
        // Placement rounds, and a node that was exactly on a face must stay on it.
        let slack = 8.0 * f64::EPSILON * low.amax().max(high.amax());
        let within =
            |contains: &dyn Fn(Vec3) -> bool| candidates().filter(|&node| contains(rest[node])).collect();
        let (key, selected): (_, Vec<usize>) = match (self.bounds, self.sphere, self.nodes) {
            (None, None, None) if let Some(name) = self.group => ("group", by_group(&bodies, name)?),
            _ if self.group.is_some() => {
                return Err(("group", "give only one of `box`, `sphere`, `nodes` and `group`".to_owned()));
            }
            (Some(bounds @ Bounds { min, max }), None, None) => {
                if (0..3).any(|axis| min.0[axis].0 > max.0[axis].0) {
                    return Err(("box", "`min` exceeds `max`, so it holds no node".to_owned()));
                }
                ("box", within(&|point| bounds.contains(point, slack)))
            }
            (None, Some(sphere), None) => ("sphere", within(&|point| sphere.contains(point, slack))),
            (None, None, Some(_)) if bodies.len() > 1 && self.body.is_none() => {
                return Err(("nodes", "there are several bodies; say which with `body`".to_owned()));
            }
            (None, None, Some(numbers)) => {
                ("nodes", by_number(&bodies, numbers).map_err(|cause| ("nodes", cause))?)
            }
            (None, None, None) if self.body.is_some() => ("body", candidates().collect()),
            (None, None, None) => {
                return Err(("", "no selection; give `box`, `sphere`, `nodes` or `group`".to_owned()));
            }
            (_, _, nodes) => {
                return Err((
                    if nodes.is_some() { "nodes" } else { "sphere" },
                    "give only one of `box`, `sphere` and `nodes`".to_owned(),
                ));
            }
        };
        if selected.is_empty() {
            return Err((
                key,
                format!(
                    "the selection holds no node; the placed nodes span {} to {}",
                    point(&low),
                    point(&high)
                ),
            ));
        }
        let is_missed = |body: &&&Body| !selected.iter().any(|node| body.nodes.contains(node));
        match bodies.iter().find(is_missed).filter(|_| self.body.is_some()) {
            Some(body) => Err((key, format!("the selection holds no node of `{}`", body.name))),
            None => Ok(selected),
        }
    }
}

/// The groups that `name` means: exactly; or else in any letter case; or else by what follows the name of an
/// Abaqus instance, or by the bare number of a group that has no name.
pub fn find_group<'a, T>(
    groups: impl Iterator<Item = (&'a String, &'a T)> + Clone,
    name: &str,
) -> Result<Vec<&'a T>, Fault> {
    let rules: [&dyn Fn(&str) -> bool; 4] = [
        &|known| known == name,
        &|known| known.eq_ignore_ascii_case(name),
        &|known| known.split_once('.').is_some_and(|(_, set)| set.eq_ignore_ascii_case(name)),
        &|known| {
            name.parse::<i64>().is_ok() && known.split_once('-').is_some_and(|(_, number)| number == name)
        },
    ];
    let found = rules
        .into_iter()
        .map(|rule| groups.clone().filter(|(known, _)| rule(known)).collect::<Vec<_>>())
        .find(|found| !found.is_empty());
    match found {
        None if groups.clone().next().is_none() => Err(("group", "the mesh has no groups".to_owned())),
        None => Err(("group", unknown("group", name, groups.map(|(known, _)| known.as_str())))),
        Some(found) => match found.iter().find(|(known, _)| *known != found[0].0) {
            Some((other, _)) => Err(("group", format!("`{name}` could be `{}` or `{other}`", found[0].0))),
            None => Ok(found.iter().map(|(_, group)| *group).collect()),
        },
    }
}

fn by_group(bodies: &[&Body], name: &str) -> Result<Vec<usize>, Fault> {
    let found = find_group(bodies.iter().flat_map(|body| &body.groups), name)?;
    let members = bodies.iter().flat_map(|body| {
        let own = body.groups.values().find(|group| found.iter().any(|other| std::ptr::eq(*other, *group)));
        body.numbered_nodes()
            .filter(move |(_, source)| own.is_some_and(|group| group.binary_search(source).is_ok()))
    });
    Ok(members.map(|(node, _)| node).collect())
}

fn by_number(bodies: &[&Body], numbers: &[Index]) -> Result<Vec<usize>, String> {
    let mut selected = Vec::new();
    for body in bodies {
        let mut by_source = vec![None; body.source_count];
        body.numbered_nodes().for_each(|(node, source)| by_source[source as usize] = Some(node));
        for &Index(number) in numbers {
            selected.push(match by_source.get(number as usize) {
                Some(Some(node)) => *node,
                Some(None) => return Err(format!("node {number} of `{}` belongs to no element", body.name)),
                None => {
                    return Err(format!(
                        "node {number} is out of range: `{}` has {} nodes, numbered from 0",
                        body.name, body.source_count
                    ));
                }
            });
        }
    }
    selected.sort_unstable();
    selected.dedup();
    Ok(selected)
}
