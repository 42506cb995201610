//! What an input file says, with its own numbers and names.

use super::element::AbaqusElementType;
use crate::math::Vec3;
use crate::mesh::read::Numbering;
use indexmap::IndexMap;
use nalgebra::Isometry3;
use std::ops::Range;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Deck {
    /// All that is in no part and no instance.
    pub model: AbaqusPart,
    /// By their names in lower case.
    pub parts: IndexMap<String, AbaqusPart>,
    pub instances: Vec<Instance>,
}

#[derive(Default)]
pub struct AbaqusPart {
    pub name: String,
    pub points: Vec<Vec3>,
    pub nodes: Numbering,
    /// The sets that `*NODE` lines name, as places among the `points`.
    pub node_runs: Vec<(String, Range<u32>)>,
    pub blocks: Vec<ElementBlock>,
    /// The name of each type of element that is not read, and a count of them.
    pub unread: Vec<(String, usize)>,
    pub sets: Vec<SetDefinition>,
    /// The sets of elements that a section gives a material.
    pub sections: Vec<String>,
}

pub struct Instance {
    /// Its place among the parts.
    pub part: usize,
    /// Its name and its own sets. It may also have the mesh, in place of its part.
    pub own: AbaqusPart,
    pub placement: Isometry3<f64>,
}

/// Elements of one type, from one file.
pub struct ElementBlock {
    pub type_name: String,
    pub kind: AbaqusElementType,
    pub set: Option<String>,
    pub path: PathBuf,
    /// For each element, its number and those of the most nodes that it may have.
    pub numbers: Vec<u32>,
    pub lines: Vec<u32>,
    /// How many list more nodes than that.
    pub overlong: usize,
}

impl ElementBlock {
    pub fn new(type_name: String, kind: AbaqusElementType, set: Option<String>, path: &Path) -> Self {
        Self {
            type_name,
            kind,
            set,
            path: path.to_owned(),
            numbers: Vec::new(),
            lines: Vec::new(),
            overlong: 0,
        }
    }

    pub fn row(&self, row: usize) -> &[u32] {
        let width = 1 + self.kind.nodes[1];
        &self.numbers[row * width..][..width]
    }
}

/// In the order in which they are worked out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SetKind {
    Elements,
    Nodes,
    NodesOfElements,
    NodeSurface,
    ElementSurface,
    Combined(SetOperation),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SetOperation {
    Union,
    Intersection,
    Difference,
}

pub struct SetDefinition {
    pub kind: SetKind,
    pub name: String,
    /// The instance whose numbers are meant.
    pub instance: Option<String>,
    pub path: PathBuf,
    pub entries: Vec<SetEntry>,
}

pub struct SetEntry {
    pub members: Members,
    pub face: Option<FaceLabel>,
    pub line: u32,
}

pub enum Members {
    Numbers(Vec<i64>),
    Range {
        first: i64,
        last: i64,
        stride: i64,
    },
    /// That of a set, or a number after the name of an instance and a dot.
    Name(String),
}

/// Numbers count from 0.
#[derive(Clone, Copy)]
pub enum FaceLabel {
    Face(usize),
    Edge(usize),
    /// Either side of a shell or a beam.
    Side,
}
