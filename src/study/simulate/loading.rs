//! The force of each moving pin against its travel; for a plain bar, stress against strain beside the closed form.

use super::traces::{MOST_PLOTTED, Traces};
use crate::fem::material::Moduli;
use crate::fem::plasticity::{FlowRule, VonMises};
use crate::mesh::bounds;
use crate::model::{Pin, Side};
use crate::report::plot::{Axis, Color, Figure, Marker, Panel, Series, Style};
use crate::scene::Scene;

/// The times at which a motion and the closed form are evaluated.
const SAMPLES: u32 = 2000;

/// With more rows than this, markers would hide the closed form.
const MOST_MARKED: usize = 150;

/// A pin, and the axis along which it travels furthest.
struct MovingPin<'a> {
    pin: &'a Pin,
    axis: usize,
}

/// A box of one von Mises material, pulled by one end.
struct Bar {
    /// The length and the cross-section are negative if the pin holds the low end.
    length: f64,
    area: f64,
    young: f64,
    rule: VonMises,
}

fn times(end: f64) -> impl Iterator<Item = f64> {
    (0..=SAMPLES).map(move |sample| end * f64::from(sample) / f64::from(SAMPLES))
}

impl MovingPin<'_> {
    fn travel(&self, time: f64) -> f64 {
        self.pin.motion.pose(time, Side::Before).carry(self.pin.center).0[self.axis]
    }
}

fn moving_pins(scene: &Scene, end: f64) -> Vec<MovingPin<'_>> {
    let moving_pins =
        scene.model.pins.iter().take(MOST_PLOTTED).filter(|pin| pin.until >= end).filter_map(|pin| {
            let furthest = |axis: usize| {
                times(end).map(|time| MovingPin { pin, axis }.travel(time).abs()).fold(0.0, f64::max)
            };
            let axis = (0..3).max_by(|&a, &b| furthest(a).total_cmp(&furthest(b)))?;
            (furthest(axis) > 1e-12 * scene.bodies.min_edge()).then_some(MovingPin { pin, axis })
        });
    moving_pins.collect()
}

pub fn is_wanted(scene: &Scene, end: f64) -> bool {
    (scene.model.has_history() || scene.bodies.can_crack()) && !moving_pins(scene, end).is_empty()
}

impl Bar {
    fn recognize(scene: &Scene, MovingPin { pin, axis }: &MovingPin) -> Option<Self> {
        let [body] = &scene.bodies[..] else { return None };
        let [part] = body.solid_parts() else { return None };
        let Some(FlowRule::VonMises(rule)) = part.properties.plasticity else { return None };
        let (low, high) = bounds(&scene.model.nodes.rest);
        let volume = part.solid.elements().volume;
        let Moduli { lambda, mu } = part.solid.moduli();
        let length = 2.0 * pin.center[*axis] - low[*axis] - high[*axis];
        let is_one = |ratio: f64| (ratio.abs() - 1.0).abs() < 1e-6;
        let young = mu * (3.0 * lambda + 2.0 * mu) / (lambda + mu);
        (is_one((high - low).product() / volume) && is_one(length / (high - low)[*axis])).then_some(Self {
            length,
            area: volume / length,
            young,
            rule,
        })
    }

    /// The uniaxial stress at each of `strains` in turn, by return mapping with linear hardening.
    fn response(&self, strains: impl Iterator<Item = f64>) -> Vec<[f64; 2]> {
        let (mut plastic, mut strength) = (0.0, self.rule.yield_stress);
        let point = |strain: f64| {
            let trial = self.young * (strain - plastic);
            let flow = (trial.abs() - strength).max(0.0) / (self.young + self.rule.hardening);
            plastic += flow.copysign(trial);
            strength += self.rule.hardening * flow;
            [strain, self.young * (strain - plastic)]
        };
        strains.map(point).collect()
    }
}

pub fn figure(scene: &Scene, traces: &Traces, end: f64) -> Figure {
    let moving_pins = moving_pins(scene, end);
    let bar = if let [moving] = &moving_pins[..] { Bar::recognize(scene, moving) } else { None };
    let (length, area) = bar.as_ref().map_or((1.0, 1.0), |bar| (bar.length, bar.area));
    let curve = |(index, moving): (usize, &MovingPin)| {
        let forces =
            &traces.columns[&format!("{}.f{}", moving.pin.name, ['x', 'y', 'z'][moving.axis])].points;
        let (points, color) = (
            forces.iter().map(|&[time, force]| [moving.travel(time) / length, force / area]).collect(),
            Color::clearest(index),
        );
        let style = if bar.is_some() && forces.len() <= MOST_MARKED {
            Style::marks(color, Marker::Dot)
        } else {
            Style::line(color)
        };
        (moving.pin.name.clone(), Series { points, style })
    };
    let exact = bar.iter().map(|bar| {
        let points = bar.response(times(end).map(|time| moving_pins[0].travel(time) / length));
        ("closed form".to_owned(), Series { points, style: Style::dashed(Color::INK) })
    });
    let (legend, series) = exact
        .chain(moving_pins.iter().enumerate().map(curve))
        .map(|(name, series)| ((name, series.style), series))
        .unzip();
    let [x, y, caption] = match bar {
        Some(_) => [
            "strain",
            "nominal stress (Pa)",
            "The closed form is for uniform uniaxial stress and small strain.",
        ],
        None => [
            "travel (m)",
            "force (N)",
            "The force of each moving pin, along the axis on which it travels furthest.",
        ],
    };
    let panel = Panel { x: Axis::linear(x), y: Axis::linear(y), series, ..Panel::default() };
    Figure { caption: caption.to_owned(), panels: vec![panel], legend, ..Figure::default() }
}
