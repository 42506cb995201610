//! Nastran bulk data. The elements of each property become a group.

mod cards;
mod grids;

use super::edge_nodes::EdgeBasis;
use super::include::Includes;
use super::split::{NO_NODE, Polyhedron};
use super::{Companions, Cursor, Marks, Shape, Source};
use crate::error::{Result, excerpt};
use cards::{Card, visit_cards};
use grids::{Coordinates, Grids};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// The name of a card, its shape, its corners, and the most nodes that it has.
type ElementCard = (&'static str, Shape, usize, usize);

const ELEMENTS: [ElementCard; 19] = [
    ("CTETRA", Shape::Tet, 4, 10),
    ("CHEXA", Shape::HEXAHEDRON, 8, 20),
    ("CPENTA", Shape::PRISM, 6, 15),
    ("CPYRAM", Shape::PYRAMID, 5, 13),
    ("CPYRA", Shape::PYRAMID, 5, 13),
    ("CTRIA3", Shape::Polygon(3), 3, 3),
    ("CTRIAR", Shape::Polygon(3), 3, 3),
    ("CTRIA6", Shape::Polygon(3), 3, 6),
    ("CQUAD4", Shape::Polygon(4), 4, 4),
    ("CQUADR", Shape::Polygon(4), 4, 4),
    ("CSHEAR", Shape::Polygon(4), 4, 4),
    ("CQUAD8", Shape::Polygon(4), 4, 8),
    ("CQUAD9", Shape::Polygon(4), 4, 9),
    ("CQUAD", Shape::Polygon(4), 4, 9),
    ("CBAR", Shape::Line, 2, 2),
    ("CBEAM", Shape::Line, 2, 2),
    ("CBEND", Shape::Line, 2, 2),
    ("CROD", Shape::Line, 2, 2),
    ("CTUBE", Shape::Line, 2, 2),
];

const RIGID_ELEMENTS: [&str; 7] = ["RBAR", "RBE1", "RBE2", "RBE3", "RROD", "RSPLINE", "RTRPLT"];

/// The properties that make lines and faces bear load. Without one they only mark a solid, as Gmsh's do.
const PROPERTIES: [&str; 11] =
    ["PSHELL", "PCOMP", "PCOMPG", "PSHEAR", "PBAR", "PBARL", "PBEAM", "PBEAML", "PBEND", "PROD", "PTUBE"];

struct BulkElement {
    card: &'static ElementCard,
    property: i64,
    /// Its count of [`BulkData::numbers`].
    nodes: usize,
    file: usize,
    line: u32,
}

/// Cards come in any order, so the elements wait for the grid points.
#[derive(Default)]
struct BulkData {
    grids: Grids,
    elements: Vec<BulkElement>,
    /// Those of the elements' nodes, with 0 for one that is left out.
    numbers: Vec<i64>,
    files: Vec<PathBuf>,
    properties: HashSet<i64>,
    lacks_end: bool,
}

/// Whether a line starts the bulk data, or is a grid point.
pub fn is_bulk_data(mut cursor: Cursor) -> bool {
    std::iter::from_fn(|| cursor.next_line()).any(|mut line| match line.keyword().as_str() {
        "begin" => line.keyword() == "bulk",
        "grid" | "grid*" => line.word().is_some_and(|word| word[0].is_ascii_digit() || word == b"*"),
        "include" => line.word().is_some_and(|word| word[0] == b'\''),
        _ => false,
    })
}

pub fn read(path: &Path, bytes: &[u8], companions: &Companions, source: &mut Source) -> Result<&'static str> {
    let (mut includes, mut bulk) = (Includes::new(companions), BulkData::default());
    visit_cards(&mut includes, path, bytes, &mut |card| bulk.add(card, source))?;
    source.mesh.points = bulk.grids.points(path)?;
    bulk.add_elements(source)?;
    includes.forget_lines(source);
    if bulk.lacks_end {
        source
            .left_out
            .notes
            .push("it has BEGIN BULK and no ENDDATA, so it may have been cut short".to_owned());
    }
    Ok("Nastran")
}

impl BulkData {
    fn add(&mut self, card: &Card, source: &mut Source) -> Result<()> {
        let name = card.name.as_str();
        let element = ELEMENTS.iter().find(|element| element.0 == name);
        if element.is_some() || name == "GRID" || name.starts_with("CORD") {
            card.check_layout()?;
        }
        match name {
            "GRID" => self.grids.add(card)?,
            _ if let Some(element) = element => self.add_element(card, element)?,
            "GRDSET" => self.grids.default_system = card.int(1)?,
            "CORD1R" => self.grids.add_systems_on_grids(card, Coordinates::Rectangular)?,
            "CORD1C" => self.grids.add_systems_on_grids(card, Coordinates::Cylindrical)?,
            "CORD1S" => self.grids.add_systems_on_grids(card, Coordinates::Spherical)?,
            "CORD2R" => self.grids.add_system(card, Coordinates::Rectangular)?,
            "CORD2C" => self.grids.add_system(card, Coordinates::Cylindrical)?,
            "CORD2S" => self.grids.add_system(card, Coordinates::Spherical)?,
            "BEGIN" => self.lacks_end = true,
            "ENDDATA" => self.lacks_end = false,
            _ if name.starts_with("CORD") || !card.starts_with_number() => {}
            _ if PROPERTIES.contains(&name) => _ = self.properties.insert(card.int(0)?),
            // The name of every other element starts with C.
            _ if name.starts_with('C') || RIGID_ELEMENTS.contains(&name) => {
                source.left_out.count(&format!("{} element", excerpt(name)), 1)
            }
            _ => {}
        }
        Ok(())
    }

    fn add_element(&mut self, card: &Card, element: &'static ElementCard) -> Result<()> {
        let &(name, _, corners, most) = element;
        if (0..corners).any(|corner| card.is_blank(2 + corner)) {
            return Err(card
                .at
                .fault(format_args!("a {name} needs {corners} nodes; its continuation may be missing")));
        }
        let first = self.numbers.len();
        for node in 0..most {
            self.numbers.push(card.int(2 + node)?);
        }
        if self.numbers[first + corners..].iter().all(|&number| number == 0) {
            self.numbers.truncate(first + corners);
        }
        if self.files.last().is_none_or(|latest| latest.as_os_str() != card.at.path.as_os_str()) {
            self.files.push(card.at.path.to_owned());
        }
        let (nodes, file, line) = (self.numbers.len() - first, self.files.len() - 1, card.at.line);
        self.elements.push(BulkElement { card: element, property: card.int(1)?, nodes, file, line });
        Ok(())
    }

    fn add_elements(&self, source: &mut Source) -> Result<()> {
        let highest =
            self.elements.iter().map(|element| element.card.1.dimension()).max().unwrap_or(0).max(2);
        let (mut rest, mut nodes, mut marks) = (&self.numbers[..], Vec::new(), Marks::default());
        for element in &self.elements {
            let &(name, mut shape, corners, _) = element.card;
            let at = Cursor::at_line(&self.files[element.file], element.line);
            nodes.clear();
            for (place, &number) in rest.split_off(..element.nodes).unwrap_or_default().iter().enumerate() {
                match number {
                    0 if place >= corners && shape.dimension() < 3 => {}
                    0 if place >= corners => nodes.push(NO_NODE),
                    _ => nodes.push(self.grids.numbering.node(number, &at)?),
                }
            }
            if shape == Shape::Tet && nodes.contains(&NO_NODE) {
                shape = Shape::Split(Polyhedron::Tetrahedron, EdgeBasis::Lagrange);
            }
            let group = marks.group(source, shape.kind(), element.property);
            if shape.dimension() < highest && self.properties.contains(&element.property) {
                source.left_out.count(&format!("{name} element"), 1);
                group.into_iter().for_each(|group| source.enlist(shape, &nodes, group));
            } else {
                source.add(shape, &nodes, group.as_slice(), &at)?;
            }
        }
        Ok(())
    }
}
