//! The residuals of joints, with their Jacobians.
//!
//! A link's point q is at x + R(θ) q. Its unknowns are x and the arc r θ, with r its radius, and an angle's residual is an
//! arc too. So every entry of a Jacobian is of order one, in any units.

use super::{Link, Mechanism, Vec2, across};
use crate::math::{add_at_node, at_node, dense};
use nalgebra::{Matrix2x3, Rotation2};
use std::f64::consts::TAU;

/// One point of one link: a *seat*. `index` counts the points of all the links in turn.
#[derive(Clone, Copy, PartialEq)]
pub struct LinkPoint {
    pub link: usize,
    pub index: usize,
}

#[derive(Clone, Copy)]
pub enum Joint {
    Hinge([LinkPoint; 2]),
    Fixed(LinkPoint, Vec2),
    /// The first link has turned by this much more than the second, or than the world, since they were drawn.
    Angle(usize, Option<usize>, f64),
}

/// A joint's residual, with its Jacobian by the unknowns of two links. What it does not need is zero.
#[derive(Clone, Copy)]
pub struct JointRows {
    pub residual: Vec2,
    pub parts: [(usize, Matrix2x3<f64>); 2],
}

impl JointRows {
    pub fn times(&self, change: &[f64]) -> Vec2 {
        self.parts.iter().map(|(link, part)| part * at_node(change, *link)).sum()
    }

    pub fn add_transposed(&self, values: Vec2, out: &mut [f64]) {
        for (link, part) in &self.parts {
            add_at_node(out, *link, part.tr_mul(&values));
        }
    }

    pub fn scaled(self, weight: f64) -> Self {
        Self { residual: self.residual * weight, parts: self.parts.map(|(link, part)| (link, part * weight)) }
    }
}

/// The same angle, within ±π.
pub fn wrapped(angle: f64) -> f64 {
    angle - TAU * (angle / TAU).round()
}

/// Where the links are, and their shapes.
#[derive(Clone)]
pub struct LinkPoses {
    pub unknowns: Vec<f64>,
    pub lengths: Vec<f64>,
    seats: Vec<Vec2>,
    rotations: Vec<Rotation2<f64>>,
}

impl LinkPoses {
    pub fn drawn(mechanism: &Mechanism) -> Self {
        let Mechanism { links, drawn, .. } = mechanism;
        let seats = links.iter().flat_map(|link| link.points.iter().map(|&point| drawn[point] - link.center));
        Self {
            unknowns: links.iter().flat_map(|link| [link.center.x, link.center.y, 0.0]).collect(),
            lengths: mechanism.spans().map(|(_, [a, b])| (drawn[b] - drawn[a]).norm()).collect(),
            seats: seats.collect(),
            rotations: vec![Rotation2::identity(); links.len()],
        }
    }

    /// Links whose lengths stay the same keep their shapes to the bit.
    pub fn reshape(&mut self, links: &[Link], lengths: &[f64]) {
        for link in links.iter().filter(|link| self.lengths[link.lengths()] != lengths[link.lengths()]) {
            let shape = link.shape(&lengths[link.lengths()], |_| 0.0);
            for (seat, [place, _]) in self.seats[link.seats()].iter_mut().zip(shape) {
                *seat = place;
            }
        }
        self.lengths.copy_from_slice(lengths);
    }

    /// Whether its lengths make a shape of every link.
    pub fn is_finite(&self) -> bool {
        self.seats.iter().flatten().chain(&self.unknowns).all(|number| number.is_finite())
    }

    /// Adds `scale` times `change` to the unknowns. Whole turns are dropped, so no number of them costs digits.
    pub fn displace(&mut self, links: &[Link], scale: f64, change: &[f64]) {
        dense::add_scaled(&mut self.unknowns, scale, change);
        for ((link, [.., arc]), rotation) in
            links.iter().zip(self.unknowns.as_chunks_mut::<3>().0).zip(&mut self.rotations)
        {
            let turns = (*arc / (TAU * link.radius)).round();
            *arc -= turns * TAU * link.radius;
            *rotation = Rotation2::new(*arc / link.radius);
        }
    }

    /// The change of the unknowns from an `earlier` pose, by the shorter way round.
    pub fn since(&self, links: &[Link], earlier: &Self) -> Vec<f64> {
        let mut change: Vec<f64> =
            self.unknowns.iter().zip(&earlier.unknowns).map(|(now, then)| now - then).collect();
        for (link, [.., arc]) in links.iter().zip(change.as_chunks_mut::<3>().0) {
            *arc = link.radius * wrapped(*arc / link.radius);
        }
        change
    }

    pub fn turn(&self, links: &[Link], link: usize) -> f64 {
        self.unknowns[3 * link + 2] / links[link].radius
    }

    pub fn turned(&self, link: usize, vector: Vec2) -> Vec2 {
        self.rotations[link] * vector
    }

    pub fn place(&self, seat: LinkPoint) -> Vec2 {
        Vec2::from_column_slice(&self.unknowns[3 * seat.link..][..2])
            + self.turned(seat.link, self.seats[seat.index])
    }

    fn point_jacobian(&self, links: &[Link], seat: LinkPoint) -> Matrix2x3<f64> {
        let swing = across(self.turned(seat.link, self.seats[seat.index])) / links[seat.link].radius;
        Matrix2x3::from_columns(&[Vec2::x(), Vec2::y(), swing])
    }
}

impl Joint {
    pub fn links(&self) -> [usize; 2] {
        match *self {
            Self::Hinge([a, b]) => [a.link, b.link],
            Self::Fixed(seat, _) => [seat.link; 2],
            Self::Angle(link, to, _) => [link, to.unwrap_or(link)],
        }
    }

    pub fn equations(&self) -> usize {
        if let Self::Angle(..) = self { 1 } else { 2 }
    }

    pub fn rows(&self, links: &[Link], pose: &LinkPoses) -> JointRows {
        let (residual, parts) = match *self {
            Self::Hinge([a, b]) => (
                pose.place(a) - pose.place(b),
                [pose.point_jacobian(links, a), -pose.point_jacobian(links, b)],
            ),
            Self::Fixed(seat, place) => {
                (pose.place(seat) - place, [pose.point_jacobian(links, seat), Matrix2x3::zeros()])
            }
            Self::Angle(link, to, turn) => {
                let radius = links[link].radius.min(links[to.unwrap_or(link)].radius);
                let excess = pose.turn(links, link) - to.map_or(0.0, |to| pose.turn(links, to)) - turn;
                let slopes = [radius / links[link].radius, to.map_or(0.0, |to| -radius / links[to].radius)];
                (
                    Vec2::x() * radius * wrapped(excess),
                    slopes.map(|slope| Matrix2x3::new(0.0, 0.0, slope, 0.0, 0.0, 0.0)),
                )
            }
        };
        let [first, second] = self.links();
        JointRows { residual, parts: [(first, parts[0]), (second, parts[1])] }
    }

    /// How its residual changes as each seat moves on its unturned link at the given `rate`.
    pub fn reshaping(&self, pose: &LinkPoses, rate: impl Fn(LinkPoint) -> Vec2) -> Vec2 {
        let moved = |seat: LinkPoint| pose.turned(seat.link, rate(seat));
        match *self {
            Self::Hinge([a, b]) => moved(a) - moved(b),
            Self::Fixed(seat, _) => moved(seat),
            Self::Angle(..) => Vec2::zeros(),
        }
    }
}
