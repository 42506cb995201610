//! Abaqus input files: nodes, elements, sets and surfaces, flat or in parts that instances place.

use super::cursor::{parse_int, text};
use super::include::Includes;
use super::{Companions, Cursor, Group, Numbering, Scalar, Shape, Source};
use crate::error::{Result, excerpt};
use crate::mesh::{MAX_ELEMENTS, Simplex};
use nalgebra::{Isometry3, UnitQuaternion};
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

/// The corners of the faces S1 to S4 of a tetrahedron.
const FACES: [[usize; 3]; 4] = [[0, 1, 2], [0, 1, 3], [1, 2, 3], [0, 2, 3]];

/// A part, or the whole model.
#[derive(Default)]
struct AbaqusPart {
    source: Source,
    nodes: Numbering,
    elements: Numbering,
    /// For each element, its place among the tetrahedra.
    tets: Vec<Option<u32>>,
    /// The elements that are triangles, by their numbers.
    triangles: HashMap<i64, Simplex>,
}

/// A part that is placed in the model.
struct Instance {
    name: String,
    part: Rc<AbaqusPart>,
    first_node: u32,
    first_tet: u32,
}

enum DataBlock {
    Nodes(Option<usize>),
    Elements {
        shape: Shape,
        size: usize,
        group: Option<usize>,
    },
    Set {
        group: usize,
        of_nodes: bool,
        is_range: bool,
        instance: String,
    },
    Surface {
        group: usize,
        of_nodes: bool,
    },
    /// The lines of an instance: a translation, then a turn.
    Placement {
        is_turn: bool,
    },
    LocalSystem,
    Other,
}

struct AbaqusReader {
    model: AbaqusPart,
    /// The part that is being defined, with its name.
    open: Option<(String, AbaqusPart)>,
    /// If that is an instance: its part, and where it goes.
    placing: Option<(Rc<AbaqusPart>, Isometry3<f64>)>,
    parts: HashMap<String, Rc<AbaqusPart>>,
    instances: Vec<Instance>,
    block: DataBlock,
    /// The numbers so far of an element that goes on in the next line.
    pending: Vec<i64>,
    nodes: Vec<u32>,
}

pub fn read(path: &Path, bytes: &[u8], companions: &Companions, source: &mut Source) -> Result<&'static str> {
    let mut reader = AbaqusReader {
        model: AbaqusPart::default(),
        open: None,
        placing: None,
        parts: HashMap::new(),
        instances: Vec::new(),
        block: DataBlock::Other,
        pending: Vec::new(),
        nodes: Vec::new(),
    };
    let (mut includes, mut unfinished) = (Includes::new(companions, "**"), String::new());
    includes.visit_lines(path, bytes, &mut |line| {
        // A keyword that ends in a comma goes on in the next line, if that holds options.
        let goes_on = !unfinished.is_empty() && !line.rest.starts_with(b"*") && line.rest.contains(&b'=');
        if !goes_on && !unfinished.is_empty() {
            reader.keyword(&std::mem::take(&mut unfinished), &line)?;
        }
        if !goes_on && !line.rest.starts_with(b"*") {
            return reader.data(line);
        }
        unfinished += text(line.rest).trim_end();
        if unfinished.ends_with(',') {
            Ok(())
        } else {
            reader.keyword(&std::mem::take(&mut unfinished), &line)
        }
    })?;
    if !reader.pending.is_empty() || reader.open.is_some() {
        return Err(crate::error::Error::in_file(
            path,
            "it ends within an element or a part; it may have been cut short",
        ));
    }
    *source = Source { path: path.to_owned(), ..reader.model.source };
    includes.forget_lines(source);
    Ok("Abaqus")
}

/// The shape and the nodes of a type of element. Those of no use here may have any number, given as 0.
fn element_type(name: &str) -> (Shape, usize) {
    let count = |rest: &str| {
        rest.split(|c: char| !c.is_ascii_digit())
            .next()
            .and_then(|digits| digits.parse::<u8>().ok())
            .map(usize::from)
    };
    let after = |prefixes: &[&str]| prefixes.iter().find_map(|prefix| count(name.strip_prefix(prefix)?));
    match (
        after(&["c3d", "dc3d", "ac3d", "ec3d", "sc", "css", "coh3d"]),
        after(&["s", "m3d", "r3d", "cps", "cpe", "sfm3d"]),
    ) {
        (Some(size @ (4 | 10)), _) => (Shape::Tet, size),
        (Some(8 | 20 | 27), _) => (Shape::Refused("hexahedra"), 0),
        (Some(_), _) => (Shape::Refused("prisms or pyramids"), 0),
        (_, Some(size @ (3 | 6))) => (Shape::Polygon(3), size),
        (_, Some(size @ (4 | 8))) => (Shape::Polygon(4), size),
        _ => (Shape::Lower, 0),
    }
}

impl AbaqusPart {
    /// Names match in any letter case.
    fn find(&self, name: &str) -> Option<usize> {
        self.source.groups.keys().position(|known| known.eq_ignore_ascii_case(name))
    }

    fn group(&mut self, name: &str) -> usize {
        self.find(name).unwrap_or_else(|| self.source.group(name))
    }

    fn node_set(&mut self, name: &str) -> usize {
        let group = self.group(name);
        self.source.groups[group].is_node_set = true;
        group
    }

    /// A set keeps its name where a surface has the same.
    fn surface(&mut self, name: &str) -> usize {
        self.group(&if self.find(name).is_some() { format!("{name}-surface") } else { name.to_owned() })
    }
}

impl AbaqusReader {
    fn current(&mut self) -> &mut AbaqusPart {
        self.open.as_mut().map_or(&mut self.model, |(_, part)| part)
    }

    fn keyword(&mut self, whole: &str, line: &Cursor) -> Result<()> {
        if !self.pending.is_empty() {
            return Err(line.fault("the element before this line lacks some nodes"));
        }
        let mut fields = whole.split(',').map(|field| field.split_once('=').unwrap_or((field, "")));
        let keyword = fields.next().unwrap_or_default().0.to_lowercase().replace([' ', '\t'], "");
        let option = |name: &str| {
            fields
                .clone()
                .find(|(key, _)| key.trim().eq_ignore_ascii_case(name))
                .map(|(_, value)| value.trim().trim_matches('"'))
        };
        let required =
            |name: &str| option(name).ok_or_else(|| line.fault(format_args!("`{name}=` is missing")));
        self.block = match keyword.as_str() {
            "*node" if option("system").is_some_and(|system| !system.eq_ignore_ascii_case("r")) => {
                return Err(line.fault("only rectangular coordinates can be read"));
            }
            "*ngen" | "*elgen" | "*nfill" | "*ncopy" | "*elcopy" | "*nmap" => {
                return Err(
                    line.fault("generated nodes and elements cannot be read; export the mesh in full")
                );
            }
            "*node" | "*element" if option("input").is_some() => {
                return Err(
                    line.fault("`input=` cannot be read; name that file in an *INCLUDE line below this one")
                );
            }
            "*nset" if option("elset").is_some() => {
                let (part, name) = (self.current(), required("elset")?);
                let tets = &part.source.mesh.tets;
                let members = part.find(name).map_or(&[][..], |set| &part.source.groups[set].tets);
                let cells: Vec<Simplex> =
                    members.iter().map(|&tet| Simplex::new(tets[tet as usize])).collect();
                let group = part.node_set(required("nset")?);
                part.source.groups[group].nodes.extend(cells.iter().flat_map(|cell| cell.corners()));
                part.source.groups[group].cells.extend(cells);
                DataBlock::Other
            }
            "*system" => DataBlock::LocalSystem,
            "*node" => DataBlock::Nodes(option("nset").map(|name| self.current().node_set(name))),
            "*element" => {
                let (shape, size) = element_type(&required("type")?.to_lowercase());
                DataBlock::Elements {
                    shape,
                    size,
                    group: option("elset").map(|name| self.current().group(name)),
                }
            }
            "*nset" | "*elset" => {
                let (name, of_nodes, part) = (required(&keyword[1..])?, keyword == "*nset", self.current());
                DataBlock::Set {
                    group: if of_nodes { part.node_set(name) } else { part.group(name) },
                    of_nodes,
                    is_range: option("generate").is_some(),
                    instance: option("instance").unwrap_or_default().to_owned(),
                }
            }
            "*surface"
                if option("type")
                    .is_none_or(|kind| ["element", "node"].contains(&kind.to_lowercase().as_str())) =>
            {
                DataBlock::Surface {
                    group: self.current().surface(required("name")?),
                    of_nodes: option("type").is_some_and(|kind| kind.eq_ignore_ascii_case("node")),
                }
            }
            "*part" => {
                self.open = Some((required("name")?.to_lowercase(), AbaqusPart::default()));
                DataBlock::Other
            }
            "*endpart" => {
                self.parts.extend(self.open.take().map(|(name, part)| (name, Rc::new(part))));
                DataBlock::Other
            }
            "*instance" => {
                let part = self.parts.get(&required("part")?.to_lowercase()).cloned();
                let part = part.ok_or_else(|| line.fault("no part of that name comes before it"))?;
                // An instance may hold its own mesh, so it is read as a part is.
                self.open = Some((required("name")?.to_owned(), AbaqusPart::default()));
                self.placing = Some((part, Isometry3::identity()));
                DataBlock::Placement { is_turn: false }
            }
            "*endinstance" => self.place(line).map(|()| DataBlock::Other)?,
            _ => DataBlock::Other,
        };
        Ok(())
    }

    fn place(&mut self, at: &Cursor) -> Result<()> {
        let (Some((name, own)), Some((part, placement))) = (self.open.take(), self.placing.take()) else {
            return Ok(());
        };
        let (added, model) = (own.source.groups.clone(), &mut self.model.source);
        let part = if own.nodes.len() > 0 { Rc::new(own) } else { part };
        let (placed, first_node, first_tet) =
            (&part.source, model.mesh.points.len() as u32, model.mesh.tets.len() as u32);
        if model.mesh.tets.len() + placed.mesh.tets.len() + placed.triangles.len() > MAX_ELEMENTS
            || first_node as usize > 4 * MAX_ELEMENTS
        {
            return Err(at.fault("the mesh is past the limit of 20 million elements"));
        }
        model
            .mesh
            .points
            .extend(placed.mesh.points.iter().map(|&point| placement.transform_point(&point.into()).coords));
        model.mesh.tets.extend(placed.mesh.tets.iter().map(|tet| tet.map(|node| node + first_node)));
        model.triangles.extend(placed.triangles.iter().map(|face| face.map(|node| node + first_node)));
        model.lines.extend(&placed.lines);
        model.edge_nodes.append(&placed.edge_nodes, first_node, first_tet);
        for (set, members) in placed.groups.iter().chain(&added) {
            let group = model.group(&format!("{name}.{set}"));
            model.groups[group].is_node_set |= members.is_node_set;
            model.groups[group].nodes.extend(members.nodes.iter().map(|node| node + first_node));
            model.groups[group].tets.extend(members.tets.iter().map(|tet| tet + first_tet));
            model.groups[group].cells.extend(members.cells.iter().map(|cell| cell.shifted(first_node)));
        }
        self.instances.push(Instance { name, part, first_node, first_tet });
        Ok(())
    }

    fn data(&mut self, mut line: Cursor) -> Result<()> {
        let (is_in_part, part) =
            (self.open.is_some(), self.open.as_mut().map_or(&mut self.model, |(_, part)| part));
        match self.block {
            // Beside instances, the assembly's own nodes and elements are reference points and connectors.
            DataBlock::Nodes(_) | DataBlock::Elements { .. } if !is_in_part && !self.instances.is_empty() => {
            }
            DataBlock::Nodes(group) => {
                group
                    .into_iter()
                    .for_each(|group| part.source.groups[group].nodes.push(part.nodes.len() as u32));
                part.nodes.push(line.whole()?, &line)?;
                part.source.mesh.points.push(line.point(Scalar::DOUBLE)?);
            }
            DataBlock::Elements { shape: Shape::Lower, .. } | DataBlock::Other => {}
            DataBlock::Elements { shape, size, group } => {
                while !line.is_over() {
                    self.pending.push(line.whole()?);
                }
                if self.pending.len() > size {
                    if size > 0 && self.pending.len() > size + 1 {
                        return Err(line
                            .fault(format_args!("expected {size} nodes, found {}", self.pending.len() - 1)));
                    }
                    self.nodes.clear();
                    self.pending[1..].iter().try_for_each(|&number| {
                        part.nodes.node(number, &line).map(|node| self.nodes.push(node))
                    })?;
                    part.elements.push(self.pending[0], &line)?;
                    part.tets.push((shape == Shape::Tet).then_some(part.source.mesh.tets.len() as u32));
                    if shape == Shape::Polygon(3) {
                        part.triangles.insert(self.pending[0], Simplex::new(self.nodes[..3].iter().copied()));
                    }
                    part.source.add(shape, &self.nodes, group.as_slice(), &line)?;
                    self.pending.clear();
                }
            }
            DataBlock::LocalSystem => {
                return Err(
                    line.fault("nodes in a local *SYSTEM cannot be read; export them in global coordinates")
                );
            }
            DataBlock::Placement { is_turn } => {
                let (start, mut none) = (line.point(Scalar::DOUBLE)?, Isometry3::identity());
                let placement = self.placing.as_mut().map_or(&mut none, |(_, placement)| placement);
                if is_turn {
                    let (axis, angle) =
                        (line.point(Scalar::DOUBLE)? - start, line.real(Scalar::DOUBLE)?.to_radians());
                    let turn = line.finite(axis.normalize() * angle)?;
                    placement.append_rotation_wrt_point_mut(&UnitQuaternion::new(turn), &start.into());
                } else {
                    placement.translation = start.into();
                }
                self.block = DataBlock::Placement { is_turn: true };
            }
            DataBlock::Set { .. } | DataBlock::Surface { .. } => self.add_members(line)?,
        }
        Ok(())
    }

    fn add_members(&mut self, mut line: Cursor) -> Result<()> {
        let whole = text(line.rest);
        let mut entries =
            whole.split(',').map(|entry| entry.trim().replace('"', "")).filter(|entry| !entry.is_empty());
        let mut members = Group::default();
        let group = match &self.block {
            DataBlock::Set { group, of_nodes, is_range: true, instance } => {
                let (first, last) = (line.whole()?, line.whole()?);
                let stride = if line.is_over() { 1 } else { line.whole()?.max(1) };
                let (part, ..) = self.scope(instance);
                if last.saturating_sub(first) / stride > 100 * (part.nodes.len() + part.elements.len()) as i64
                {
                    return Err(line.fault("the range is far longer than the mesh"));
                }
                (first..=last)
                    .step_by(stride as usize)
                    .for_each(|number| self.add_numbered(instance, number, *of_nodes, &mut members));
                *group
            }
            DataBlock::Set { group, of_nodes, instance, .. } => {
                entries
                    .try_for_each(|entry| self.add_entry(instance, &entry, *of_nodes, &mut members, &line))?;
                *group
            }
            &DataBlock::Surface { group, of_nodes } => {
                self.add_entry("", &entries.next().unwrap_or_default(), of_nodes, &mut members, &line)?;
                let face = entries.next().and_then(|face| {
                    FACES.get(face.to_lowercase().strip_prefix('s')?.parse::<usize>().ok()?.checked_sub(1)?)
                });
                if let Some(face) = face {
                    let tets = &self.scope("").0.source.mesh.tets;
                    let face_of = |&tet: &u32| Simplex::new(face.map(|corner| tets[tet as usize][corner]));
                    let cells: Vec<Simplex> = members.tets.iter().map(face_of).collect();
                    let nodes = cells.iter().flat_map(|cell| cell.corners()).collect();
                    members = Group { nodes, cells, ..Group::default() };
                }
                group
            }
            _ => return Ok(()),
        };
        let group = &mut self.current().source.groups[group];
        group.nodes.extend(members.nodes);
        group.tets.extend(members.tets);
        group.cells.extend(members.cells);
        Ok(())
    }

    /// The part whose numbers are meant, and where its nodes and its tetrahedra start.
    fn scope(&self, instance: &str) -> (&AbaqusPart, u32, u32) {
        match (&self.open, self.instances.iter().find(|known| known.name.eq_ignore_ascii_case(instance))) {
            // The sets within an instance are of its part, unless it has a mesh of its own.
            (Some((_, own)), _) if let (0, Some((part, _))) = (own.nodes.len(), &self.placing) => {
                (part, 0, 0)
            }
            (Some((_, part)), _) => (part, 0, 0),
            (None, Some(instance)) => (&instance.part, instance.first_node, instance.first_tet),
            (None, None) => (&self.model, 0, 0),
        }
    }

    /// Sets also list nodes and elements that are not read, so an unknown number is left out.
    fn add_numbered(&self, instance: &str, number: i64, of_nodes: bool, members: &mut Group) {
        let (part, first_node, first_tet) = self.scope(instance);
        if of_nodes {
            members.nodes.extend(part.nodes.get(number).map(|node| node + first_node));
        } else {
            members.tets.extend(
                part.elements
                    .get(number)
                    .and_then(|element| part.tets[element as usize])
                    .map(|tet| tet + first_tet),
            );
            members.cells.extend(part.triangles.get(&number).map(|cell| cell.shifted(first_node)));
        }
    }

    /// A number or the name of a set, perhaps after the name of an instance and a dot.
    fn add_entry(
        &self,
        instance: &str,
        entry: &str,
        of_nodes: bool,
        members: &mut Group,
        at: &Cursor,
    ) -> Result<()> {
        let (owner, last) = entry.rsplit_once('.').unwrap_or((instance, entry));
        if let Some(number) = parse_int(last.as_bytes()) {
            self.add_numbered(owner, number, of_nodes, members);
            return Ok(());
        }
        let part = self.scope("").0;
        let found = part.find(&format!("{instance}.{entry}")).or_else(|| part.find(entry));
        let set = &part.source.groups
            [found.ok_or_else(|| at.fault(format_args!("no set `{}` comes before this", excerpt(entry))))?];
        // Without repeats, sets that name one another cannot grow past the mesh.
        let (all, more) =
            if of_nodes { (&mut members.nodes, &set.nodes) } else { (&mut members.tets, &set.tets) };
        all.extend(more);
        all.sort_unstable();
        all.dedup();
        members.cells.extend(&set.cells);
        members.cells.sort_unstable();
        members.cells.dedup();
        Ok(())
    }
}
