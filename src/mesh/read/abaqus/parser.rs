//! From the lines of an input file to a deck.

use super::deck::{
    AbaqusPart, Deck, ElementBlock, FaceLabel, Instance, Members, SetDefinition, SetEntry, SetKind,
    SetOperation,
};
use super::element::AbaqusElementType;
use crate::error::{Error, Result, excerpt};
use crate::math::Vec3;
use crate::mesh::read::cursor::{parse_int, parse_real, text};
use crate::mesh::read::include::Includes;
use crate::mesh::read::{Cursor, Scalar};
use nalgebra::{Isometry3, UnitQuaternion};

/// What the data lines after a keyword are. Each adds to the part's latest item of its kind.
#[derive(Clone, Copy)]
enum DataBlock {
    Nodes {
        has_set: bool,
    },
    Elements,
    UnreadElements {
        goes_on: bool,
    },
    Set {
        is_range: bool,
    },
    /// The lines of an instance: a translation, then a turn.
    Placement {
        is_turn: bool,
    },
    LocalSystem,
    Other,
}

struct DeckParser {
    deck: Deck,
    /// The part or the instance that is being defined.
    open: Option<AbaqusPart>,
    /// If that is an instance: its part, and where it goes.
    placing: Option<(usize, Isometry3<f64>)>,
    block: DataBlock,
    /// The numbers so far of an element that goes on in the next line.
    pending: Vec<u32>,
}

pub fn parse(cursor: Cursor, includes: &mut Includes) -> Result<Deck> {
    let mut parser = DeckParser {
        deck: Deck::default(),
        open: None,
        placing: None,
        block: DataBlock::Other,
        pending: Vec::new(),
    };
    let (path, mut unfinished) = (cursor.path, String::new());
    includes.visit_lines(cursor, &mut |line| {
        // A keyword that ends in a comma goes on in the next line, if that holds options.
        let goes_on = !unfinished.is_empty() && !line.rest.starts_with(b"*") && line.rest.contains(&b'=');
        if !goes_on && !unfinished.is_empty() {
            parser.keyword(&std::mem::take(&mut unfinished), &line)?;
        }
        if !goes_on && !line.rest.starts_with(b"*") {
            return parser.data(line);
        }
        unfinished += text(line.rest).trim_end();
        if unfinished.ends_with(',') {
            Ok(())
        } else {
            parser.keyword(&std::mem::take(&mut unfinished), &line)
        }
    })?;
    if !parser.pending.is_empty() || parser.open.is_some() {
        return Err(Error::in_file(path, "it ends within an element or a part; it may have been cut short"));
    }
    Ok(parser.deck)
}

/// The next field of a line of numbers. One that is empty or missing is 0.
fn coordinate(line: &mut Cursor) -> Result<f64> {
    let rest = line.rest.trim_ascii_start();
    line.rest = rest.strip_prefix(b",").unwrap_or(rest).trim_ascii_start();
    if matches!(line.rest, [] | [b',', ..] | [b'*', b'*', ..]) {
        return Ok(0.0);
    }
    let word = line.word();
    word.and_then(parse_real).ok_or_else(|| line.unexpected("a number", word))
}

fn coordinates(line: &mut Cursor) -> Result<Vec3> {
    let point = Vec3::new(coordinate(line)?, coordinate(line)?, coordinate(line)?);
    line.finite(point)
}

fn face_label(label: &str, at: &Cursor) -> Result<FaceLabel> {
    let lower = label.to_lowercase();
    let number = |letter: char| lower.strip_prefix(letter)?.parse::<usize>().ok()?.checked_sub(1);
    let is_side = ["spos", "sneg", "sp", "sn", "end1", "end2", "edge"].contains(&lower.as_str());
    let known = number('s').map(FaceLabel::Face).or(number('e').map(FaceLabel::Edge));
    known
        .or(is_side.then_some(FaceLabel::Side))
        .ok_or_else(|| at.unexpected("a face such as S1 or SPOS", Some(label.as_bytes())))
}

impl DeckParser {
    fn current(&mut self) -> &mut AbaqusPart {
        self.open.as_mut().unwrap_or(&mut self.deck.model)
    }

    fn keyword(&mut self, whole: &str, line: &Cursor) -> Result<()> {
        if !self.pending.is_empty() {
            return Err(line.fault("the element before this line lacks some nodes"));
        }
        let mut fields = whole.split(',').map(|field| field.split_once('=').unwrap_or((field, "")));
        let keyword = fields.next().unwrap_or_default().0.to_lowercase().replace([' ', '\t'], "");
        let option = |name: &str| {
            let found = fields.clone().find(|(key, _)| key.trim().eq_ignore_ascii_case(name));
            found.map(|(_, value)| value.trim().trim_matches('"').to_owned())
        };
        let choice = |name: &str| option(name).map(|value| value.to_lowercase());
        let required =
            |name: &str| option(name).ok_or_else(|| line.fault(format_args!("`{name}=` is missing")));
        let define = |part: &mut AbaqusPart, kind: SetKind, name: String, entries: Vec<SetEntry>| {
            let (instance, path) = (option("instance"), line.path.to_owned());
            part.sets.push(SetDefinition { kind, name, instance, path, entries });
            DataBlock::Set { is_range: option("generate").is_some() }
        };
        // Beside instances, the assembly's own nodes and elements are reference points and connectors.
        let is_in_assembly = self.open.is_none() && !self.deck.instances.is_empty();
        self.block = match keyword.as_str() {
            "*node" if is_in_assembly => {
                self.current().node_runs.extend(option("nset").map(|name| (name, 0..0)));
                DataBlock::Other
            }
            "*node" if choice("system").is_some_and(|system| system != "r") => {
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
            "*system" => DataBlock::LocalSystem,
            "*node" => {
                let (part, set) = (self.current(), option("nset"));
                let first = part.points.len() as u32;
                part.node_runs.extend(set.clone().map(|name| (name, first..first)));
                DataBlock::Nodes { has_set: set.is_some() }
            }
            "*element" => {
                let (type_name, set, part) =
                    (required("type")?.to_uppercase(), option("elset"), self.current());
                match AbaqusElementType::named(&type_name.to_lowercase()).filter(|_| !is_in_assembly) {
                    Some(kind) => {
                        part.blocks.push(ElementBlock::new(type_name, kind, set, line.path));
                        DataBlock::Elements
                    }
                    None => {
                        part.unread.push((excerpt(&type_name), 0));
                        set.into_iter()
                            .for_each(|name| _ = define(part, SetKind::Elements, name, Vec::new()));
                        DataBlock::UnreadElements { goes_on: false }
                    }
                }
            }
            "*nset" if let Some(elements) = option("elset") => {
                let entries = Vec::from_iter((!elements.is_empty()).then_some(SetEntry {
                    members: Members::Name(elements),
                    face: None,
                    line: line.line,
                }));
                define(self.current(), SetKind::NodesOfElements, required("nset")?, entries)
            }
            "*nset" => define(self.current(), SetKind::Nodes, required("nset")?, Vec::new()),
            "*elset" => define(self.current(), SetKind::Elements, required("elset")?, Vec::new()),
            "*surface" if option("crop").is_none() => {
                let kind = match (choice("combine").as_deref(), choice("type").as_deref()) {
                    (Some("intersection"), _) => Some(SetKind::Combined(SetOperation::Intersection)),
                    (Some("difference"), _) => Some(SetKind::Combined(SetOperation::Difference)),
                    (Some(_), _) => Some(SetKind::Combined(SetOperation::Union)),
                    (None, None | Some("element")) => Some(SetKind::ElementSurface),
                    (None, Some("node")) => Some(SetKind::NodeSurface),
                    (None, Some(_)) => None,
                };
                match kind {
                    Some(kind) => define(self.current(), kind, required("name")?, Vec::new()),
                    None => DataBlock::Other,
                }
            }
            "*part" | "*instance" if self.open.is_some() => {
                return Err(line.fault("the part or instance before this line has no end"));
            }
            "*part" => {
                self.open = Some(AbaqusPart { name: required("name")?, ..AbaqusPart::default() });
                DataBlock::Other
            }
            "*instance" => {
                let part = self.deck.parts.get_index_of(&required("part")?.to_lowercase());
                let part = part.ok_or_else(|| line.fault("no part of that name comes before it"))?;
                self.open = Some(AbaqusPart { name: required("name")?, ..AbaqusPart::default() });
                self.placing = Some((part, Isometry3::identity()));
                DataBlock::Placement { is_turn: false }
            }
            "*endpart" | "*endinstance" => {
                match (self.open.take(), self.placing.take()) {
                    (Some(own), Some((part, placement))) => {
                        self.deck.instances.push(Instance { part, own, placement })
                    }
                    (Some(part), None) if self.deck.parts.contains_key(&part.name.to_lowercase()) => {
                        return Err(line.fault(format_args!("two parts are named `{}`", excerpt(&part.name))));
                    }
                    (Some(part), None) => _ = self.deck.parts.insert(part.name.to_lowercase(), part),
                    (None, _) => {}
                }
                DataBlock::Other
            }
            other => {
                self.current().sections.extend(option("elset").filter(|_| other.ends_with("section")));
                DataBlock::Other
            }
        };
        Ok(())
    }

    fn data(&mut self, mut line: Cursor) -> Result<()> {
        let part = self.open.as_mut().unwrap_or(&mut self.deck.model);
        match self.block {
            DataBlock::Nodes { has_set } => {
                part.nodes.push(line.whole()?, &line)?;
                let fields = line.rest;
                part.points.push(coordinates(&mut line)?);
                line.refuse_decimal_commas(fields)?;
                if let Some((_, run)) = part.node_runs.last_mut().filter(|_| has_set) {
                    run.end += 1;
                }
            }
            DataBlock::Elements => add_element(&mut part.blocks, &mut self.pending, line)?,
            DataBlock::UnreadElements { goes_on } => {
                if let Some((_, count)) = part.unread.last_mut().filter(|_| !goes_on) {
                    *count += 1;
                }
                self.block =
                    DataBlock::UnreadElements { goes_on: line.rest.trim_ascii_end().ends_with(b",") };
            }
            DataBlock::Set { is_range } => {
                if let Some(set) = part.sets.last_mut() {
                    add_entries(set, is_range, line)?;
                }
            }
            DataBlock::Placement { is_turn } => {
                let (start, mut none) = (coordinates(&mut line)?, Isometry3::identity());
                let placement = self.placing.as_mut().map_or(&mut none, |(_, placement)| placement);
                if is_turn {
                    let (axis, angle) =
                        (coordinates(&mut line)? - start, line.real(Scalar::DOUBLE)?.to_radians());
                    let turn = line.finite(axis.normalize() * angle)?;
                    placement.append_rotation_wrt_point_mut(&UnitQuaternion::new(turn), &start.into());
                } else {
                    placement.translation = start.into();
                }
                self.block = DataBlock::Placement { is_turn: true };
            }
            DataBlock::LocalSystem => {
                return Err(
                    line.fault("nodes in a local *SYSTEM cannot be read; export them in global coordinates")
                );
            }
            DataBlock::Other => {}
        }
        Ok(())
    }
}

/// Adds the numbers of a line to those `pending`, and those to the latest block once they are a whole element.
fn add_element(blocks: &mut Vec<ElementBlock>, pending: &mut Vec<u32>, mut line: Cursor) -> Result<()> {
    let (is_first_line, goes_on) = (pending.is_empty(), line.rest.trim_ascii_end().ends_with(b","));
    while !line.is_over() {
        let number = line.whole()?;
        pending.push(number.try_into().map_err(|_| line.fault(format_args!("{number} is out of range")))?);
    }
    if let Some(latest) = blocks.last().filter(|block| block.path.as_os_str() != line.path.as_os_str()) {
        blocks.push(ElementBlock::new(latest.type_name.clone(), latest.kind, latest.set.clone(), line.path));
    }
    let Some(block) = blocks.last_mut() else { return Ok(()) };
    let ([least, most], found) = (block.kind.nodes, pending.len().saturating_sub(1));
    if found > most && !is_first_line {
        return Err(line.fault(format_args!("expected {most} nodes, found {found}")));
    }
    // CalculiX ignores the rest of an element's line, so that its type can be changed alone.
    block.overlong += usize::from(found > most);
    if found >= most || (found >= least && !(goes_on && block.kind.polyhedron().is_some())) {
        pending.resize(1 + most, 0);
        block.numbers.append(pending);
        block.lines.push(line.line);
    }
    Ok(())
}

fn add_entries(set: &mut SetDefinition, is_range: bool, mut line: Cursor) -> Result<()> {
    if set.entries.is_empty() {
        set.path = line.path.to_owned();
    }
    let (whole, at) = (text(line.rest), line.line);
    let mut fields =
        whole.split(',').map(|field| field.trim().replace('"', "")).filter(|field| !field.is_empty());
    let mut push = |field: String, face: Option<FaceLabel>| {
        let members = match (parse_int(field.as_bytes()), set.entries.last_mut()) {
            (Some(number), Some(SetEntry { members: Members::Numbers(numbers), face: None, .. }))
                if face.is_none() =>
            {
                return numbers.push(number);
            }
            (Some(number), _) => Members::Numbers(vec![number]),
            (None, _) => Members::Name(field),
        };
        set.entries.push(SetEntry { members, face, line: at });
    };
    match set.kind {
        SetKind::Nodes | SetKind::Elements if is_range => {
            let (first, last) = (line.whole()?, line.whole()?);
            let stride = if line.is_over() { 1 } else { line.whole()?.max(1) };
            set.entries.push(SetEntry {
                members: Members::Range { first, last, stride },
                face: None,
                line: at,
            });
        }
        // A node of a surface may be followed by its area.
        SetKind::NodeSurface => fields.take(1).for_each(|field| push(field, None)),
        SetKind::ElementSurface => {
            let (members, label) = (fields.next(), fields.next());
            let face = label.map(|label| face_label(&label, &line)).transpose()?;
            push(members.unwrap_or_default(), face);
        }
        SetKind::Combined(_) => set.entries.extend(fields.map(|name| SetEntry {
            members: Members::Name(name),
            face: None,
            line: at,
        })),
        SetKind::Nodes | SetKind::Elements | SetKind::NodesOfElements => {
            fields.for_each(|field| push(field, None))
        }
    }
    Ok(())
}
