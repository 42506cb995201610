//! The sets and surfaces of a deck, as groups.

use super::deck::{FaceLabel, Members, SetDefinition, SetEntry, SetKind, SetOperation};
use super::model::{PlacedElement, PlacedModel, PlacedPart};
use crate::error::{Result, excerpt};
use crate::mesh::read::cursor::parse_int;
use crate::mesh::read::{Cursor, Group, Shape, Source};
use crate::mesh::{Simplex, boundary};
use indexmap::IndexMap;
use std::collections::{BTreeSet, HashMap, HashSet};

/// The members of each set, by its full name in lower case.
type SetTable = IndexMap<String, Vec<u32>>;

struct SetResolver<'a> {
    model: &'a PlacedModel<'a>,
    source: &'a mut Source,
    /// As places among the model's elements.
    element_sets: SetTable,
    node_sets: SetTable,
    /// The group of each set and of each surface, by its full name in lower case.
    set_groups: HashMap<String, usize>,
    surface_groups: HashMap<String, usize>,
    /// The solid cells whose nodes a set holds, and those whose exposed faces a surface holds, after the group.
    whole_cells: Vec<(usize, u32)>,
    exposed_cells: Vec<(usize, u32)>,
}

fn full_name(instance: Option<&str>, name: &str) -> String {
    instance.map_or(name.to_owned(), |instance| format!("{instance}.{name}"))
}

fn tidy(members: &mut Vec<u32>) {
    members.sort_unstable();
    members.dedup();
}

/// Gives `source` its groups, lines and faces, and splits its cells.
pub fn resolve(model: &PlacedModel, source: &mut Source) -> Result<()> {
    let mut resolver = SetResolver {
        model,
        source,
        element_sets: SetTable::new(),
        node_sets: SetTable::new(),
        set_groups: HashMap::new(),
        surface_groups: HashMap::new(),
        whole_cells: Vec::new(),
        exposed_cells: Vec::new(),
    };
    let mut definitions = Vec::new();
    for part in &model.parts {
        resolver.add_named_blocks(part);
        definitions.extend(part.definers.iter().flat_map(|own| &own.sets).map(|set| (part, set)));
    }
    let (combined, mut plain): (Vec<_>, Vec<_>) =
        definitions.into_iter().partition(|(_, set)| matches!(set.kind, SetKind::Combined(_)));
    // A set of nodes may name one that is made from elements, so those two keep their order.
    plain
        .sort_by_key(|(_, set)| if set.kind == SetKind::NodesOfElements { SetKind::Nodes } else { set.kind });
    plain.into_iter().try_for_each(|(part, set)| resolver.define(part, set))?;
    resolver.add_lower_elements()?;
    resolver.fill_set_groups()?;
    resolver.source.split_cells()?;
    resolver.add_parts_of_tets();
    combined.into_iter().try_for_each(|(part, set)| resolver.combine(part, set))
}

impl SetResolver<'_> {
    /// Returns the set's key and its group. Names match in any letter case.
    fn set(&mut self, part: &PlacedPart, name: &str) -> (String, usize) {
        let name = full_name(part.name, name);
        let key = name.to_lowercase();
        (key.clone(), *self.set_groups.entry(key).or_insert_with(|| self.source.group(&name)))
    }

    /// A set keeps its name where a surface has the same.
    fn surface(&mut self, part: &PlacedPart, name: &str) -> usize {
        let name = full_name(part.name, name);
        let key = name.to_lowercase();
        let shown = if self.set_groups.contains_key(&key) { format!("{name}-surface") } else { name };
        *self.surface_groups.entry(key).or_insert_with(|| self.source.group(&shown))
    }

    /// The sets that `*NODE` and `*ELEMENT` lines name.
    fn add_named_blocks(&mut self, part: &PlacedPart) {
        for (name, run) in &part.mesh.node_runs {
            let (key, _) = self.set(part, name);
            self.node_sets.entry(key).or_default().extend(run.clone().map(|node| node + part.first_node));
        }
        let mut first = part.first_element;
        for block in &part.mesh.blocks {
            let run = first..first + block.lines.len() as u32;
            first = run.end;
            if let Some(name) = &block.set {
                let (key, _) = self.set(part, name);
                self.element_sets.entry(key).or_default().extend(run);
            }
        }
    }

    /// The nodes or the elements of an entry. Sets also list some that are not read, so an unknown number is left out.
    fn members(&self, part: &PlacedPart, set: &SetDefinition, entry: &SetEntry) -> Result<Vec<u32>> {
        let of_nodes = matches!(set.kind, SetKind::Nodes | SetKind::NodeSurface);
        let at = Cursor::at_line(&set.path, entry.line);
        let instance = |name: &str| {
            let is_meant = |part: &&PlacedPart| part.name.is_some_and(|own| own.eq_ignore_ascii_case(name));
            self.model.parts.iter().find(is_meant)
        };
        let owner = set.instance.as_deref().and_then(instance).unwrap_or(part);
        let member = |owner: &PlacedPart, number: i64| match of_nodes {
            true => owner.mesh.nodes.get(number).map(|node| node + owner.first_node),
            false => owner.elements.get(number).map(|element| element + owner.first_element),
        };
        match &entry.members {
            Members::Numbers(numbers) => {
                Ok(numbers.iter().filter_map(|&number| member(owner, number)).collect())
            }
            &Members::Range { first, last, stride } => {
                let size = owner.mesh.nodes.len() + owner.elements.len();
                if last.saturating_sub(first) / stride > 100 * size as i64 + 10_000 {
                    return Err(at.fault("the range is far longer than the mesh"));
                }
                Ok((first..=last)
                    .step_by(stride as usize)
                    .filter_map(|number| member(owner, number))
                    .collect())
            }
            Members::Name(name) => {
                let sets = if of_nodes { &self.node_sets } else { &self.element_sets };
                let named = |instance| sets.get(&full_name(instance, name).to_lowercase()).cloned();
                let numbered = || {
                    let (owner, number) = name.rsplit_once('.')?;
                    Some(Vec::from_iter(member(instance(owner)?, parse_int(number.as_bytes())?)))
                };
                let found = named(owner.name).or_else(|| named(None)).or_else(numbered);
                let things = if of_nodes { "nodes" } else { "elements" };
                found.ok_or_else(|| {
                    at.fault(format_args!("no set of {things} `{}` comes before this", excerpt(name)))
                })
            }
        }
    }

    fn define(&mut self, part: &PlacedPart, set: &SetDefinition) -> Result<()> {
        let is_surface = matches!(set.kind, SetKind::NodeSurface | SetKind::ElementSurface);
        let (key, group) = if is_surface {
            (String::new(), self.surface(part, &set.name))
        } else {
            self.set(part, &set.name)
        };
        let mut all = Vec::new();
        for entry in &set.entries {
            let members = self.members(part, set, entry)?;
            if set.kind == SetKind::ElementSurface {
                let at = Cursor::at_line(&set.path, entry.line);
                let model = self.model;
                let mut elements = members.iter().map(|&element| &model.elements[element as usize]);
                elements.try_for_each(|element| self.add_face(element, entry.face, group, &at))?;
                continue;
            }
            all.extend(members);
            // Without repeats, sets that name one another cannot grow past the mesh.
            if all.len() > 2 * (self.source.mesh.points.len() + self.model.elements.len()) {
                tidy(&mut all);
            }
        }
        if set.kind == SetKind::NodesOfElements {
            all = self.nodes_of_elements(&all, group)?;
        }
        let held = match set.kind {
            SetKind::Elements => self.element_sets.entry(key).or_default(),
            SetKind::Nodes | SetKind::NodesOfElements => self.node_sets.entry(key).or_default(),
            _ => &mut self.source.groups[group].nodes,
        };
        held.extend(all);
        tidy(held);
        Ok(())
    }

    fn nodes_of_elements(&mut self, elements: &[u32], group: usize) -> Result<Vec<u32>> {
        let (mut all, mut nodes) = (Vec::new(), Vec::new());
        for element in elements.iter().map(|&element| &self.model.elements[element as usize]) {
            self.model.nodes(element, &mut nodes)?;
            all.extend(nodes.iter().filter(|&&node| (node as usize) < self.source.mesh.points.len()));
            match element.cell {
                Some(cell) => self.whole_cells.push((group, cell)),
                None => self.source.enlist(element.block.kind.shape, &nodes, group),
            }
        }
        Ok(all)
    }

    fn add_face(
        &mut self,
        element: &PlacedElement,
        label: Option<FaceLabel>,
        group: usize,
        at: &Cursor,
    ) -> Result<()> {
        let (kind, mut nodes) = (element.block.kind, Vec::new());
        self.model.nodes(element, &mut nodes)?;
        let no_such_face =
            || at.fault(format_args!("a {} element has no such face", element.block.type_name));
        if let (Some(polyhedron), Some(cell)) = (kind.polyhedron(), element.cell) {
            match label {
                None => self.exposed_cells.push((group, cell)),
                Some(FaceLabel::Face(face)) if let Some(corners) = polyhedron.faces().get(face) => {
                    let corners: Vec<u32> = corners.iter().map(|&corner| nodes[corner]).collect();
                    self.source.enlist(Shape::Polygon(corners.len()), &corners, group);
                }
                Some(_) => return Err(no_such_face()),
            }
            return Ok(());
        }
        // CalculiX numbers a shell's two sides before its edges.
        let edge = match label {
            Some(FaceLabel::Face(face)) if !kind.is_plane => face.checked_sub(2),
            Some(FaceLabel::Face(edge) | FaceLabel::Edge(edge)) => Some(edge),
            Some(FaceLabel::Side) | None => None,
        };
        match (kind.shape, edge) {
            (Shape::Polygon(corners), Some(edge)) if edge >= corners => return Err(no_such_face()),
            (Shape::Polygon(corners), Some(edge)) => {
                self.source.enlist(Shape::Line, &[nodes[edge], nodes[(edge + 1) % corners]], group)
            }
            (shape, _) => self.source.enlist(shape, &nodes, group),
        }
        Ok(())
    }

    /// Lines and faces. Beside elements of a higher dimension, those that bear load in Abaqus are told of.
    fn add_lower_elements(&mut self) -> Result<()> {
        let model = self.model;
        if model.elements.len() == self.source.mesh.tets.len() {
            return Ok(());
        }
        let dimension = |element: &PlacedElement| element.block.kind.shape.dimension();
        let highest = model.elements.iter().map(dimension).max().unwrap_or(0);
        let mut is_marker = vec![false; model.elements.len()];
        self.element_sets.values().flatten().for_each(|&element| is_marker[element as usize] = true);
        for part in &model.parts {
            for name in part.definers.iter().flat_map(|own| &own.sections) {
                let set = self.element_sets.get(&full_name(part.name, name).to_lowercase());
                set.into_iter().flatten().for_each(|&element| is_marker[element as usize] = false);
            }
        }
        let mut nodes = Vec::new();
        for (element, is_marker) in model.elements.iter().zip(is_marker).filter(|(own, _)| own.cell.is_none())
        {
            if dimension(element) == highest || (is_marker && element.block.kind.may_be_marker) {
                model.nodes(element, &mut nodes)?;
                self.source.add(element.block.kind.shape, &nodes, &[], &element.place())?;
            } else {
                self.source.left_out.count(&format!("{} element", excerpt(&element.block.type_name)), 1);
            }
        }
        Ok(())
    }

    fn fill_set_groups(&mut self) -> Result<()> {
        let mut nodes = Vec::new();
        for (key, members) in &self.element_sets {
            let group = self.set_groups[key];
            for element in members.iter().map(|&element| &self.model.elements[element as usize]) {
                match element.cell {
                    Some(cell) => self.source.groups[group].tets.push(cell),
                    None => {
                        self.model.nodes(element, &mut nodes)?;
                        self.source.enlist(element.block.kind.shape, &nodes, group);
                    }
                }
            }
        }
        for (key, nodes) in self.node_sets.drain(..) {
            let group = &mut self.source.groups[self.set_groups[&key]];
            group.nodes = nodes;
            group.is_node_set = true;
        }
        Ok(())
    }

    /// Once the cells are split.
    fn add_parts_of_tets(&mut self) {
        let source = &mut *self.source;
        for &(group, cell) in &self.whole_cells {
            for tet in source.tets_of(cell) {
                source.groups[group].cells.push(Simplex::new(source.mesh.tets[tet as usize]));
            }
        }
        if self.exposed_cells.is_empty() {
            return;
        }
        let exposed: HashSet<Simplex> = boundary(&source.mesh.tets).into_iter().map(Simplex::new).collect();
        for &(group, cell) in &self.exposed_cells {
            for tet in source.tets_of(cell) {
                let faces = Simplex::new(source.mesh.tets[tet as usize]).faces();
                for face in faces.filter(|face| exposed.contains(face)) {
                    source.groups[group].nodes.extend(face.corners());
                    source.groups[group].cells.push(face);
                }
            }
        }
    }

    fn combine(&mut self, part: &PlacedPart, set: &SetDefinition) -> Result<()> {
        let SetKind::Combined(operation) = set.kind else { return Ok(()) };
        let mut combined: Option<BTreeSet<Simplex>> = None;
        for entry in &set.entries {
            let Members::Name(name) = &entry.members else { continue };
            let Some(&place) = self.surface_groups.get(&full_name(part.name, name).to_lowercase()) else {
                let cause = format!("no surface `{}` comes before this", excerpt(name));
                return Err(Cursor::at_line(&set.path, entry.line).fault(cause));
            };
            // A surface of nodes is combined node by node.
            let Group { nodes, cells, .. } = &self.source.groups[place];
            let loose = nodes.iter().filter(|_| cells.is_empty()).map(|&node| Simplex::new([node]));
            let own: BTreeSet<Simplex> = cells.iter().copied().chain(loose).collect();
            combined = Some(match (combined, operation) {
                (None, _) => own,
                (Some(earlier), SetOperation::Union) => &earlier | &own,
                (Some(earlier), SetOperation::Intersection) => &earlier & &own,
                (Some(earlier), SetOperation::Difference) => &earlier - &own,
            });
        }
        let (place, combined) = (self.surface(part, &set.name), combined.unwrap_or_default());
        let group = &mut self.source.groups[place];
        group.nodes.extend(combined.iter().flat_map(|cell| cell.corners()));
        group.cells.extend(combined.into_iter().filter(|cell| cell.dimension() > 0));
        Ok(())
    }
}
