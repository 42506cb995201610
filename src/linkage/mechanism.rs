//! What stays the same as a linkage moves: its points, links and joints, and the pattern of its matrix.

use super::joint::{LinkPoint, wrapped};
use super::{Joint, Link, Vec2};
use crate::linalg::{Graph, SymbolicFactor};
use std::sync::Arc;

/// The direction of one link's base, in radians from that of another, or from the x axis.
#[derive(Clone, Copy)]
pub struct FixedAngle {
    pub link: usize,
    pub to: Option<usize>,
    /// By default, as drawn.
    pub angle: Option<f64>,
}

/// A linkage as the user gives it. Every point is on a link or fixed.
#[derive(Clone)]
pub struct Drawing {
    pub name: String,
    pub points: Vec<(String, Vec2)>,
    pub links: Vec<(String, Vec<usize>)>,
    pub fixed: Vec<usize>,
    pub angles: Vec<FixedAngle>,
    pub drive: Option<usize>,
}

#[derive(Clone)]
pub struct Mechanism {
    pub drawing: Drawing,
    /// The solver measures from here, so that a drawing far from the origin loses no digits.
    pub origin: Vec2,
    pub drawn: Vec<Vec2>,
    /// The diagonal of the box around the drawing.
    pub size: f64,
    pub links: Vec<Link>,
    /// For each point, its place on each link that has it.
    pub seats: Vec<Vec<LinkPoint>>,
    /// The drive's joint comes last. Each angle is as drawn, whatever is asked for.
    pub joints: Vec<Joint>,
    pub joint_names: Vec<String>,
    pub(super) graph: Arc<Graph>,
    pub(super) symbolic: Arc<SymbolicFactor>,
}

impl Mechanism {
    pub fn new(drawing: Drawing) -> Self {
        let origin = drawing.points[0].1;
        let drawn: Vec<Vec2> = drawing.points.iter().map(|(_, place)| place - origin).collect();
        let (mut links, mut seats) = (Vec::<Link>::new(), vec![Vec::new(); drawn.len()]);
        for (number, (name, points)) in drawing.links.iter().enumerate() {
            let link = Link::new(name.clone(), points.clone(), &drawn, links.last());
            for (&point, index) in points.iter().zip(link.seats()) {
                seats[point].push(LinkPoint { link: number, index });
            }
            links.push(link);
        }
        let (joint_names, joints): (_, Vec<Joint>) =
            named_joints(&drawing, &drawn, &seats).into_iter().unzip();
        let graph = Graph::from_stencils(links.len(), |couple| {
            joints.iter().for_each(|joint| couple(&joint.links().map(|link| link as u32)))
        });
        let (low, high) =
            drawn.iter().fold((drawn[0], drawn[0]), |(low, high), place| (low.inf(place), high.sup(place)));
        Self {
            symbolic: Arc::new(SymbolicFactor::new(&graph, &vec![1.0; 3 * links.len()])),
            graph: Arc::new(graph),
            size: (high - low).norm(),
            drawing,
            origin,
            drawn,
            links,
            seats,
            joints,
            joint_names,
        }
    }

    /// The link and the two points of each length.
    pub fn spans(&self) -> impl Iterator<Item = (&Link, [usize; 2])> {
        self.links.iter().flat_map(|link| link.spans.iter().map(move |&span| (link, span)))
    }

    pub fn point_name(&self, point: usize) -> &str {
        &self.drawing.points[point].0
    }

    pub fn point_named(&self, name: &str) -> Result<usize, String> {
        let names = || self.drawing.points.iter().map(|(name, _)| name.as_str());
        names().position(|own| own == name).ok_or_else(|| crate::error::unknown("point", name, names()))
    }

    pub fn link_named(&self, name: &str) -> Result<&Link, String> {
        let names = self.links.iter().map(|link| link.name.as_str());
        self.links
            .iter()
            .find(|link| link.name == name)
            .ok_or_else(|| crate::error::unknown("link", name, names))
    }

    /// The place among all the lengths of the one between two points of a link.
    pub fn length_named(&self, link: &str, ends: [&str; 2]) -> Result<usize, String> {
        let link = self.link_named(link)?;
        let names = || link.spans.iter().map(|span| span.map(|point| self.point_name(point)));
        let place = names().position(|own| own == ends || own == [ends[1], ends[0]]);
        place.map(|place| link.first_length + place).ok_or_else(|| {
            let known: Vec<String> = names().map(|own| own.join(" to ")).collect();
            format!("the lengths of `{}` are {}", link.name, known.join(", "))
        })
    }

    pub fn is_fixed(&self, point: usize) -> bool {
        self.drawing.fixed.contains(&point)
    }

    /// Whether two fixed points hold `link` still.
    pub fn is_ground(&self, link: &Link) -> bool {
        link.points.iter().filter(|&&point| self.is_fixed(point)).count() > 1
    }

    /// For each fixed angle, how far in radians it is from the drawing.
    pub fn misalignments(&self) -> impl Iterator<Item = f64> {
        self.drawing.angles.iter().map(|fixed| {
            let drawn =
                self.links[fixed.link].heading() - fixed.to.map_or(0.0, |to| self.links[to].heading());
            fixed.angle.map_or(0.0, |angle| wrapped(angle - drawn))
        })
    }
}

/// Every joint, with its name in `check`. The fixed angles come first.
fn named_joints(drawing: &Drawing, drawn: &[Vec2], seats: &[Vec<LinkPoint>]) -> Vec<(String, Joint)> {
    let link_name = |link: usize| drawing.links[link].0.as_str();
    let angles = drawing.angles.iter().map(|&FixedAngle { link, to, .. }| {
        (format!("angle({} {})", link_name(link), to.map_or("world", link_name)), Joint::Angle(link, to, 0.0))
    });
    let mut joints: Vec<_> = angles.collect();
    for (point, ((name, _), seats)) in drawing.points.iter().zip(seats).enumerate() {
        if drawing.fixed.contains(&point) {
            let fixed = |&seat: &LinkPoint| {
                (format!("fixed({name} {})", link_name(seat.link)), Joint::Fixed(seat, drawn[point]))
            };
            joints.extend(seats.iter().map(fixed));
        } else {
            let hinge = |&seat: &LinkPoint| {
                (format!("hinge({name} {})", link_name(seat.link)), Joint::Hinge([seats[0], seat]))
            };
            joints.extend(seats[1..].iter().map(hinge));
        }
    }
    if let Some(link) = drawing.drive {
        joints.push((format!("drive({})", link_name(link)), Joint::Angle(link, None, 0.0)));
    }
    joints
}
