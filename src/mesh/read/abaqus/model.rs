//! The nodes and elements of a deck, where its instances put them.

use super::deck::{AbaqusPart, Deck, ElementBlock};
use crate::error::{Error, Result, excerpt};
use crate::format::counted;
use crate::mesh::MAX_ELEMENTS;
use crate::mesh::read::source::TOO_MANY_ELEMENTS;
use crate::mesh::read::split::NO_NODE;
use crate::mesh::read::{Cursor, Numbering, Shape, Source};
use nalgebra::Isometry3;

/// The model itself, or an instance.
pub struct PlacedPart<'a> {
    /// The instance's.
    pub name: Option<&'a str>,
    pub mesh: &'a AbaqusPart,
    /// Those whose sets it has.
    pub definers: Vec<&'a AbaqusPart>,
    pub first_node: u32,
    pub first_element: u32,
    pub elements: Numbering,
}

#[derive(Clone, Copy)]
pub struct PlacedElement<'a> {
    pub block: &'a ElementBlock,
    row: u32,
    part: u32,
    /// Its place among the source's solid cells, if it is one.
    pub cell: Option<u32>,
}

pub struct PlacedModel<'a> {
    /// The model's own comes last.
    pub parts: Vec<PlacedPart<'a>>,
    pub elements: Vec<PlacedElement<'a>>,
}

impl PlacedElement<'_> {
    pub fn place(&self) -> Cursor<'_> {
        Cursor::at_line(&self.block.path, self.block.lines[self.row as usize])
    }
}

impl<'a> PlacedModel<'a> {
    /// Gives `source` every node and solid element.
    pub fn new(deck: &'a Deck, source: &mut Source) -> Result<Self> {
        let mut placements: Vec<(Vec<&AbaqusPart>, Isometry3<f64>)> = Vec::new();
        for instance in &deck.instances {
            placements.push((vec![&deck.parts[instance.part], &instance.own], instance.placement));
        }
        // A file of parts alone means each where it is.
        let is_parts_alone = deck.instances.is_empty() && deck.model.blocks.is_empty();
        for (place, part) in deck.parts.values().enumerate() {
            if is_parts_alone {
                placements.push((vec![part], Isometry3::identity()));
            } else if !part.blocks.is_empty() && !deck.instances.iter().any(|instance| instance.part == place)
            {
                let name = excerpt(&part.name);
                source.left_out.notes.push(format!("left out the part `{name}`, which no instance places"));
            }
        }
        let named = placements.len();
        placements.push((vec![&deck.model], Isometry3::identity()));
        let mesh_of = |definers: &[&'a AbaqusPart]| {
            *definers.iter().rfind(|part| !part.points.is_empty()).unwrap_or(&definers[0])
        };
        let size = |part: &AbaqusPart| {
            part.blocks.iter().map(|block| block.lines.len()).sum::<usize>().max(part.points.len() / 4)
        };
        if placements.iter().map(|(definers, _)| size(mesh_of(definers))).sum::<usize>() > 2 * MAX_ELEMENTS {
            return Err(Error::in_file(&source.path, TOO_MANY_ELEMENTS));
        }
        let mut model = Self { parts: Vec::new(), elements: Vec::new() };
        for (place, (definers, placement)) in placements.into_iter().enumerate() {
            let mesh = mesh_of(&definers);
            let name = definers.last().filter(|_| place < named).map(|own| own.name.as_str());
            let (first_node, first_element) = (source.mesh.points.len() as u32, model.elements.len() as u32);
            let placed = mesh.points.iter().map(|&point| placement.transform_point(&point.into()).coords);
            if name.is_some() {
                source.mesh.points.extend(placed);
            } else {
                source.mesh.points.extend(&mesh.points);
            }
            let elements = Numbering::default();
            model.parts.push(PlacedPart { name, mesh, definers, first_node, first_element, elements });
            model.add_elements(place, source)?;
        }
        Ok(model)
    }

    fn add_elements(&mut self, part: usize, source: &mut Source) -> Result<()> {
        let (mesh, mut nodes) = (self.parts[part].mesh, Vec::new());
        for (type_name, count) in &mesh.unread {
            source.left_out.count(&format!("{type_name} element"), *count);
        }
        self.elements.reserve(mesh.blocks.iter().map(|block| block.lines.len()).sum());
        for block in &mesh.blocks {
            if block.overlong > 0 {
                let elements = counted(block.overlong, &format!("{} element", excerpt(&block.type_name)));
                let note = format!("ignored all but the first {} nodes of {elements}", block.kind.nodes[1]);
                source.left_out.notes.push(note);
            }
            for row in 0..block.lines.len() {
                let cell = block.kind.polyhedron().map(|_| source.mesh.tets.len() as u32);
                let element = PlacedElement { block, row: row as u32, part: part as u32, cell };
                self.parts[part].elements.push(block.row(row)[0].into(), &element.place())?;
                if cell.is_some() {
                    self.nodes(&element, &mut nodes)?;
                    source.add(block.kind.shape, &nodes, &[], &element.place())?;
                }
                self.elements.push(element);
            }
        }
        Ok(())
    }

    /// Fills `nodes` with those of an element, its corners first.
    pub fn nodes(&self, element: &PlacedElement, nodes: &mut Vec<u32>) -> Result<()> {
        let (part, kind, at) = (&self.parts[element.part as usize], element.block.kind, element.place());
        let (needed, optional) = element.block.row(element.row as usize)[1..].split_at(kind.nodes[0]);
        let node = |number: u32| part.mesh.nodes.node(number.into(), &at).map(|node| node + part.first_node);
        nodes.clear();
        for &number in needed {
            nodes.push(node(number)?);
        }
        if kind.shape == Shape::Line {
            // A line of second order lists its middle between its ends.
            nodes.swap(1, needed.len() - 1);
            return Ok(());
        }
        for &number in optional {
            nodes.push(if number == 0 { NO_NODE } else { node(number)? });
        }
        Ok(())
    }
}
