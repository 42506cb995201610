//! A rigid link, and how its lengths give its shape.
//!
//! The first two points are its base. Each other point has its distances to those two, and stays on its side of them.
//! A point that is drawn in line with them stays in line, and has only its distance to the farther.

use super::{Vec2, across};
use std::ops::Range;

/// A point is in line if it is off it by less than this fraction of the link's radius.
const IN_LINE: f64 = 1e-6;

#[derive(Clone, Copy)]
enum PointLayout {
    /// To the left of the base if the sign is positive.
    Beside(f64),
    /// Measured from this end of the base, towards and past the other. It keeps the little that it is `off` the line.
    InLine { end: usize, off: f64 },
    /// By its coordinates along the base and across it, in place of its two lengths.
    Loose,
}

#[derive(Clone)]
pub struct Link {
    pub name: String,
    pub points: Vec<usize>,
    /// As drawn: the mean of its points, their root mean square distance from that, and the direction of its base.
    pub center: Vec2,
    pub radius: f64,
    pub axis: Vec2,
    /// From the centre to the first point.
    start: Vec2,
    layouts: Vec<PointLayout>,
    /// The two points of each of its lengths.
    pub spans: Vec<[usize; 2]>,
    /// Where its lengths and its points come among those of all the links.
    pub first_length: usize,
    pub first_seat: usize,
}

impl Link {
    /// A link of at least two `points`, which are apart where they are `drawn`. It comes after the link `before`.
    pub fn new(name: String, points: Vec<usize>, drawn: &[Vec2], before: Option<&Self>) -> Self {
        let (places, count) = (|| points.iter().map(|&point| drawn[point]), points.len() as f64);
        let center = places().sum::<Vec2>() / count;
        let radius = (places().map(|place| (place - center).norm_squared()).sum::<f64>() / count).sqrt();
        let (first, base) = (drawn[points[0]], drawn[points[1]] - drawn[points[0]]);
        let (axis, mut spans, mut layouts) = (base.normalize(), vec![[points[0], points[1]]], Vec::new());
        for &point in &points[2..] {
            let (along, off) = (axis.dot(&(drawn[point] - first)), axis.perp(&(drawn[point] - first)));
            if off.abs() < IN_LINE * radius {
                let end = usize::from(along < 0.5 * base.norm());
                spans.push([points[end], point]);
                layouts.push(PointLayout::InLine { end, off });
            } else {
                spans.extend([[points[0], point], [points[1], point]]);
                layouts.push(PointLayout::Beside(off.signum()));
            }
        }
        let (first_length, first_seat) = before.map_or((0, 0), |link| (link.lengths().end, link.seats().end));
        Self {
            name,
            points,
            center,
            radius,
            axis,
            start: first - center,
            layouts,
            spans,
            first_length,
            first_seat,
        }
    }

    pub fn lengths(&self) -> Range<usize> {
        self.first_length..self.first_length + self.spans.len()
    }

    pub fn seats(&self) -> Range<usize> {
        self.first_seat..self.first_seat + self.points.len()
    }

    /// The direction of its base as drawn, in radians from the x axis.
    pub fn heading(&self) -> f64 {
        self.axis.y.atan2(self.axis.x)
    }

    /// Lets each point whose two lengths are both `free` go by its coordinates. Then no triangle stands in its way.
    /// Returns the place of each such pair among all the lengths, with those coordinates as `drawn`.
    pub fn loosen(&mut self, drawn: &[Vec2], is_free: impl Fn(usize) -> bool) -> Vec<(usize, Vec2)> {
        let (mut next, mut loosened) = (self.first_length + 1, Vec::new());
        for (layout, &point) in self.layouts.iter_mut().zip(&self.points[2..]) {
            let (is_beside, arm) =
                (matches!(layout, PointLayout::Beside(_)), drawn[point] - drawn[self.points[0]]);
            if is_beside && is_free(next) && is_free(next + 1) {
                *layout = PointLayout::Loose;
                loosened.push((next, Vec2::new(self.axis.dot(&arm), self.axis.perp(&arm))));
            }
            next += 1 + usize::from(is_beside);
        }
        loosened
    }

    /// For each point, where it sits on the unturned link of these `lengths`, and how that changes if they change at
    /// these `rates`. It is not finite where the lengths make no triangle.
    pub fn shape(&self, lengths: &[f64], rates: impl Fn(usize) -> f64) -> Vec<[Vec2; 2]> {
        let (base, base_rate, mut next) = (lengths[0], rates(0), 1);
        let mut take = || {
            next += 1;
            (lengths[next - 1], rates(next - 1))
        };
        // Along the base and across it, with their rates.
        let others = self.layouts.iter().map(|&layout| match (layout, take()) {
            (PointLayout::InLine { end: 0, off }, (length, rate)) => [[length, off], [rate, 0.0]],
            (PointLayout::InLine { off, .. }, (length, rate)) => {
                [[base - length, off], [base_rate - rate, 0.0]]
            }
            (PointLayout::Loose, (along, along_rate)) => {
                let (off, off_rate) = take();
                [[along, off], [along_rate, off_rate]]
            }
            (PointLayout::Beside(side), (first, first_rate)) => {
                let (second, second_rate) = take();
                let along = 0.5 * (base + (first - second) * (first + second) / base);
                let along_rate =
                    ((base - along) * base_rate + first * first_rate - second * second_rate) / base;
                let off = side * ((first - along) * (first + along)).sqrt();
                [[along, off], [along_rate, (first * first_rate - along * along_rate) / off]]
            }
        });
        let turned = |[along, off]: [f64; 2]| self.axis * along + across(self.axis) * off;
        let all = [[[0.0; 2]; 2], [[base, 0.0], [base_rate, 0.0]]].into_iter().chain(others);
        all.map(|[place, rate]| [self.start + turned(place), turned(rate)]).collect()
    }
}
