//! Choosing nodes, by their placed rest positions or by their numbers in the mesh file.

use super::{Bodies, Body};
use crate::error::unknown;
use crate::format::point;
use crate::input::{Bound, Fault, Index, NonNegative, Triple, Vector, by_shape};
use crate::math::Vec3;
use crate::mesh::{Simplex, Source, TetMesh, bounds};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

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

impl BodyNames {
    fn as_slice(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }
}

/// Declares a table that starts with the keys of a selection of `nodes`, or of the `elements` of one solid, and gives
/// it a method `selection`. serde's `flatten` would lose unknown keys.
macro_rules! selection_table {
    (nodes: $(#[$attribute:meta])* pub struct $name:ident { $($own:tt)* }) => {
        selection_table!(@shapes $(#[$attribute])* $name {
            /// Node numbers from 0, as the mesh file counts them.
            nodes: Option<Vec<$crate::input::Index>>,
            /// A named group or set of the mesh file. `stiffstep mesh` lists them.
            group: Option<String>,
            body: Option<$crate::bodies::BodyNames>,
            $($own)*
        });

        impl $name {
            fn selection(&self) -> $crate::bodies::Selection<'_> {
                $crate::bodies::Selection { nodes: self.nodes.as_deref(), body: self.body.as_ref(), ..self.shapes() }
            }
        }
    };
    (elements: $(#[$attribute:meta])* pub struct $name:ident { $($own:tt)* }) => {
        selection_table!(@shapes $(#[$attribute])* $name {
            /// A group of elements in the mesh file.
            group: Option<String>,
            $($own)*
        });

        impl $name {
            pub fn selection(&self) -> $crate::bodies::Selection<'_> {
                self.shapes()
            }
        }
    };
    (@shapes $(#[$attribute:meta])* $name:ident { $($rest:tt)* }) => {
        $(#[$attribute])*
        pub struct $name {
            #[serde(rename = "box")]
            bounds: Option<$crate::bodies::Bounds>,
            sphere: Option<$crate::bodies::Sphere>,
            $($rest)*
        }

        impl $name {
            fn shapes(&self) -> $crate::bodies::Selection<'_> {
                $crate::bodies::Selection {
                    bounds: self.bounds.as_ref(),
                    sphere: self.sphere.as_ref(),
                    group: self.group.as_deref(),
                    nodes: None,
                    body: None,
                }
            }
        }
    };
}

pub(crate) use selection_table;

/// The keys of a selection, as [`selection_table`] declares them.
pub struct Selection<'a> {
    pub bounds: Option<&'a Bounds>,
    pub sphere: Option<&'a Sphere>,
    pub nodes: Option<&'a [Index]>,
    pub group: Option<&'a str>,
    pub body: Option<&'a BodyNames>,
}

impl Bodies {
    /// The bodies that have these `names`, or all of them where the key is not given.
    pub fn named(&self, names: Option<&BodyNames>) -> Result<Vec<&dyn Body>, Fault> {
        let all = || self.iter().map(|body| &**body);
        let Some(names) = names.map(BodyNames::as_slice) else { return Ok(all().collect()) };
        if names.is_empty() {
            return Err(Fault::new("body", "the list is empty"));
        }
        match names.iter().find(|name| !all().any(|body| body.name() == *name)) {
            Some(name) => Err(Fault::new("body", unknown("body", name, all().map(|body| body.name())))),
            None => Ok(all().filter(|body| names.contains(&body.data().name)).collect()),
        }
    }
}

/// In m, for points within these bounds. Placement rounds, and a node that was exactly on a face must stay on it.
fn slack(low: Vec3, high: Vec3) -> f64 {
    8.0 * f64::EPSILON * low.amax().max(high.amax())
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
    pub fn resolve(&self, bodies: &Bodies, rest: &[Vec3]) -> Result<Vec<usize>, Fault> {
        let bodies = bodies.named(self.body)?;
        let candidates = || bodies.iter().flat_map(|body| body.points());
        let (low, high) = bounds(candidates().map(|node| &rest[node]));
        let slack = slack(low, high);
        let within =
            |contains: &dyn Fn(Vec3) -> bool| candidates().filter(|&node| contains(rest[node])).collect();
        let (key, selected): (_, Vec<usize>) = match (self.bounds, self.sphere, self.nodes) {
            (None, None, None) if let Some(name) = self.group => ("group", by_group(&bodies, name)?),
            _ if self.group.is_some() => {
                return Err(Fault::new("group", "give only one of `box`, `sphere`, `nodes` and `group`"));
            }
            (Some(bounds @ Bounds { min, max }), None, None) => {
                if (0..3).any(|axis| min.0[axis].0 > max.0[axis].0) {
                    return Err(Fault::new("box", "`min` exceeds `max`, so it holds no node"));
                }
                ("box", within(&|point| bounds.contains(point, slack)))
            }
            (None, Some(sphere), None) => ("sphere", within(&|point| sphere.contains(point, slack))),
            (None, None, Some(_)) if bodies.len() > 1 && self.body.is_none() => {
                return Err(Fault::new("nodes", "there are several bodies; say which with `body`"));
            }
            (None, None, Some(numbers)) => {
                ("nodes", by_number(&bodies, numbers).map_err(|cause| Fault::new("nodes", cause))?)
            }
            (None, None, None) if self.body.is_some() => ("body", candidates().collect()),
            (None, None, None) => {
                return Err(Fault::new("", "no selection; give `box`, `sphere`, `nodes` or `group`"));
            }
            (_, _, nodes) => {
                return Err(Fault::new(
                    if nodes.is_some() { "nodes" } else { "sphere" },
                    "give only one of `box`, `sphere` and `nodes`",
                ));
            }
        };
        if selected.is_empty() {
            return Err(Fault::new(
                key,
                format!(
                    "the selection holds no node; the placed nodes span {} to {}",
                    point(&low),
                    point(&high)
                ),
            ));
        }
        let is_missed = |body: &&&dyn Body| !selected.iter().any(|node| body.data().nodes.contains(node));
        match bodies.iter().find(is_missed).filter(|_| self.body.is_some()) {
            Some(body) => Err(Fault::new(key, format!("the selection holds no node of `{}`", body.name()))),
            None => Ok(selected),
        }
    }

    /// The selected ones of the `points` of a body that is yet to be built, which has this `name` and these `groups`.
    /// It leaves mistakes for [`Self::resolve`] to report.
    pub fn of_source(&self, name: &str, points: &[Vec3], groups: &IndexMap<String, Vec<u32>>) -> Vec<usize> {
        if self.body.is_some_and(|names| !names.as_slice().iter().any(|own| own == name)) {
            return Vec::new();
        }
        let (low, high) = bounds(points);
        let slack = slack(low, high);
        let mut selected: Vec<usize> = match (self.nodes, self.group) {
            (Some(numbers), _) => numbers.iter().map(|number| number.0 as usize).collect(),
            (_, Some(group)) => find_group(groups.keys(), group)
                .map_or(Vec::new(), |group| groups[group].iter().map(|&point| point as usize).collect()),
            _ => (0..points.len()).collect(),
        };
        selected.retain(|&point| {
            points.get(point).is_some_and(|&place| {
                self.bounds.is_none_or(|bounds| bounds.contains(place, slack))
                    && self.sphere.is_none_or(|sphere| sphere.contains(place, slack))
            })
        });
        selected
    }

    /// Whether each element of `mesh` is selected, by its centroid or by its group.
    pub fn elements(&self, mesh: &TetMesh, source: &Source) -> Result<Vec<bool>, Fault> {
        let centroids = mesh
            .tets
            .iter()
            .map(|tet| tet.iter().map(|&node| mesh.points[node as usize]).sum::<Vec3>() / 4.0);
        match (self.bounds, self.sphere, self.group) {
            (Some(bounds), None, None) => {
                Ok(centroids.map(|centroid| bounds.contains(centroid, 0.0)).collect())
            }
            (None, Some(sphere), None) => {
                Ok(centroids.map(|centroid| sphere.contains(centroid, 0.0)).collect())
            }
            (None, None, Some(name)) => {
                let listed = &source.groups[find_group(source.groups.keys(), name)?].tets;
                let members: HashSet<Simplex> =
                    listed.iter().map(|&tet| Simplex::new(source.mesh.tets[tet as usize])).collect();
                if members.is_empty() {
                    return Err(Fault::new(
                        "group",
                        "it is a group of nodes or faces, and a region needs one of elements",
                    ));
                }
                let whole = |tet: &[u32; 4]| Simplex::spanning(tet.map(|node| mesh.carriers[node as usize]));
                Ok(mesh.tets.iter().map(|tet| members.contains(&whole(tet))).collect())
            }
            _ => Err(Fault::new("", "give one of `box`, `sphere` and `group`")),
        }
    }
}

/// The one of the `groups` that `name` means: exactly; or else in any letter case; or else by what follows the name of
/// an Abaqus instance, or by the bare number of a group that has no name.
pub(super) fn find_group<'a>(
    groups: impl Iterator<Item = &'a String> + Clone,
    name: &str,
) -> Result<&'a str, Fault> {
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
        .map(|rule| groups.clone().filter(|known| rule(known)).collect::<Vec<_>>())
        .find(|found| !found.is_empty());
    match found {
        None if groups.clone().next().is_none() => Err(Fault::new("group", "the mesh has no groups")),
        None => Err(Fault::new("group", unknown("group", name, groups.map(String::as_str)))),
        Some(found) => match found.iter().find(|known| **known != found[0]) {
            Some(other) => Err(Fault::new("group", format!("`{name}` could be `{}` or `{other}`", found[0]))),
            None => Ok(found[0]),
        },
    }
}

/// The model's nodes of `body` whose source's numbers are among the sorted `numbers`.
fn numbered<'a>(body: &'a (dyn Body + 'static), numbers: &'a [u32]) -> impl Iterator<Item = usize> {
    body.numbered_nodes().filter(|(_, source)| numbers.binary_search(source).is_ok()).map(|(node, _)| node)
}

fn by_group(bodies: &[&dyn Body], name: &str) -> Result<Vec<usize>, Fault> {
    let name = find_group(bodies.iter().flat_map(|body| body.data().groups.keys()), name)?;
    let mut selected = Vec::new();
    for &body in bodies {
        match (body.data().groups.get(name), &body.data().inner_nodes) {
            (Some(_), Some(inner)) => selected.extend(numbered(body, &inner.with_group(name))),
            (Some(listed), None) => selected.extend(numbered(body, listed)),
            (None, _) => {}
        }
    }
    Ok(selected)
}

/// Only the source's own nodes can be named, since the numbers of gained ones change with `element` and `refine`.
fn by_number(bodies: &[&dyn Body], numbers: &[Index]) -> Result<Vec<usize>, String> {
    let mut selected = Vec::new();
    for &body in bodies {
        let data = body.data();
        let kept = |number: u32| data.welded.get(&number).copied().unwrap_or(number);
        let mut listed: Vec<u32> = numbers.iter().map(|number| kept(number.0)).collect();
        listed.sort_unstable();
        let count = data.inner_nodes.as_ref().map_or(data.source_count, |inner| inner.source_count);
        let mut is_used = vec![false; data.source_count];
        for (_, source) in body.numbered_nodes() {
            is_used[source as usize] = true;
        }
        for &Index(number) in numbers {
            if number as usize >= count {
                return Err(format!(
                    "node {number} is out of range: `{}` has {count} nodes, numbered from 0",
                    body.name()
                ));
            }
            if !is_used[kept(number) as usize] {
                return Err(format!("node {number} of `{}` belongs to no element", body.name()));
            }
        }
        match &data.inner_nodes {
            Some(inner) => selected.extend(numbered(body, &inner.with_list(&listed))),
            None => selected.extend(numbered(body, &listed)),
        }
    }
    Ok(selected)
}
