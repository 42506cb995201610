//! The plots of a simulation.

use super::traces::{ENERGIES, MOST_PLOTTED, Traces};
use super::{TimeStepping, loading};
use crate::contact::{Contact, obstacle_names};
use crate::format::short;
use crate::report::Status;
use crate::report::plot::{Axis, Color, Figure, Line, Marker, Panel, Series, Style};
use crate::scene::Scene;

/// With fewer rows than this, each gets a marker.
const FEW_ROWS: usize = 32;

/// The columns that show what a constraint method leaves undone, with their labels.
pub const LEFTOVERS: [(&str, &str); 2] =
    [("max_strain", "largest strain of an edge"), ("residual", "residual (m/s²)")];
pub const LEFTOVERS_CAPTION: &str = "A constraint method takes a fixed number of iterations. Where every body has a stiffness, its residual is the mean acceleration that backward Euler's equations leave unexplained in the last substep.";

/// The plots that a run has.
pub fn kinds(scene: &Scene, stepping: &TimeStepping) -> Vec<PlotKind> {
    let wanted = [
        (PlotKind::Energy, true),
        (PlotKind::Probes, !scene.probes.is_empty()),
        (PlotKind::Reactions, stepping.is_static && !scene.model.pins.is_empty()),
        (PlotKind::Loading, loading::is_wanted(scene, stepping.step_control.end())),
        (PlotKind::Contact, Contact::of(&scene.model).is_some()),
        (PlotKind::Constraints, stepping.has_fixed_effort()),
        (PlotKind::Steps, stepping.is_adaptive()),
    ];
    wanted.into_iter().filter(|(_, wanted)| *wanted).map(|(kind, _)| kind).collect()
}

#[derive(Clone, Copy)]
pub enum PlotKind {
    Energy,
    Probes,
    Reactions,
    Loading,
    Contact,
    Constraints,
    Steps,
}

impl PlotKind {
    /// The stem of its files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Energy => "energy",
            Self::Probes => "probes",
            Self::Reactions => "reactions",
            Self::Loading => "loading",
            Self::Contact => "contact",
            Self::Constraints => "constraints",
            Self::Steps => "steps",
        }
    }
}

pub struct Plots<'a> {
    traces: &'a Traces,
    scene: &'a Scene,
    title: &'a str,
    /// How the run was stepped, for the captions.
    method: String,
    time: Axis,
    /// When the run was meant to end.
    end: f64,
}

impl<'a> Plots<'a> {
    pub fn new(
        traces: &'a Traces,
        scene: &'a Scene,
        title: &'a str,
        stepping: &TimeStepping,
        status: Status,
    ) -> Self {
        let end = stepping.step_control.end();
        let reached = traces.numerical.points.last().map(|&[time, _]| time).filter(|&time| time > 0.0);
        let label = if stepping.is_static { "time of the loading" } else { "time (s)" };
        let time = Axis::linear(label).within(0.0, reached.unwrap_or(end));
        Self { traces, scene, title, method: stepping.caption(status), time, end }
    }

    pub fn figure(&self, kind: PlotKind) -> Figure {
        let figure = match kind {
            PlotKind::Energy => self.energy(),
            PlotKind::Steps => self.steps(),
            PlotKind::Constraints => self.constraints(),
            PlotKind::Contact => self.contact(),
            PlotKind::Loading => loading::figure(self.scene, self.traces, self.end),
            PlotKind::Probes => {
                let names = self.scene.probes.iter().map(|probe| probe.name.as_str()).collect();
                self.vectors(names, ["displacement", "u", "m"], "Displacement from the rest position")
            }
            PlotKind::Reactions => {
                let names = self.scene.model.pins.iter().map(|pin| pin.name.as_str()).collect();
                self.vectors(names, ["force", "f", "N"], "The force that each pin exerts")
            }
        };
        Figure {
            title: format!("{}: {}", self.title, kind.name()),
            caption: format!("{} {}", self.method, figure.caption),
            columns: 1,
            ..figure
        }
    }

    fn curve(&self, column: &str, style: Style) -> Series {
        let points = self.traces.columns[column].points.clone();
        let marker = if points.len() < FEW_ROWS && style.line == Style::line(style.color).line {
            Marker::Dot
        } else {
            style.marker
        };
        Series { points, style: Style { marker, ..style } }
    }

    fn energy(&self) -> Figure {
        let styles = [
            Style::line(Color::nth(0)),
            Style::line(Color::nth(6)),
            Style::line(Color::nth(3)),
            Style::dashed(Color::nth(2)),
            Style::dashed(Color::nth(4)),
            Style { line: Line::Solid(2.4), ..Style::line(Color::INK) },
        ];
        let (contact, caption) = match Contact::of(&self.scene.model) {
            Some(_) => (
                Some(("contact_energy", Style::line(Color::nth(9)))),
                "The total is kinetic + elastic + potential + contact. It changes by the work of pins, loads and obstacles, less what damping, friction and yielding dissipate; any other change is numerical.",
            ),
            None => (
                None,
                "The total is kinetic + elastic + potential. It changes by the work of pins and loads, less what damping and yielding dissipate; any other change is numerical.",
            ),
        };
        let shown = contact
            .into_iter()
            .chain(ENERGIES.into_iter().zip(styles))
            .filter(|(name, _)| *name == "total" || self.traces.columns[*name].peak() > 0.0);
        let (legend, series) =
            shown.map(|(name, style)| ((name.to_owned(), style), self.curve(name, style))).unzip();
        Figure {
            caption: caption.to_owned(),
            panels: vec![Panel {
                x: self.time.clone(),
                y: Axis::linear("energy (J)"),
                series,
                ..Panel::default()
            }],
            legend,
            ..Figure::default()
        }
    }

    /// A panel for each axis of a `quantity`, with a curve for each of `names`.
    fn vectors(&self, names: Vec<&str>, [quantity, symbol, unit]: [&str; 3], caption: &str) -> Figure {
        let shown = || {
            names
                .iter()
                .take(MOST_PLOTTED)
                .enumerate()
                .map(|(index, name)| (name.to_string(), Style::line(Color::clearest(index))))
        };
        let panel = |axis: char| Panel {
            x: self.time.clone(),
            y: Axis::linear(&format!("{quantity} {symbol}{axis} ({unit})")),
            series: shown()
                .map(|(name, style)| self.curve(&format!("{name}.{symbol}{axis}"), style))
                .collect(),
            ..Panel::default()
        };
        let omitted = if names.len() > MOST_PLOTTED { " The others are in history.csv." } else { "" };
        Figure {
            caption: format!("{caption}; each panel has its own scale.{omitted}"),
            panels: ['x', 'y', 'z'].map(panel).into(),
            legend: shown().collect(),
            ..Figure::default()
        }
    }

    /// The smallest gap, above the forces of any obstacles.
    fn contact(&self) -> Figure {
        let names: Vec<&str> = obstacle_names(&self.scene.model).collect();
        let mut figure = match names[..] {
            [] => Figure::default(),
            _ => self.vectors(names, ["force", "f", "N"], " Below it is the force that each obstacle exerts"),
        };
        let series = vec![self.curve("min_gap", Style::line(Color::INK))];
        figure.panels.insert(
            0,
            Panel { x: self.time.clone(), y: Axis::linear("smallest gap (m)"), series, ..Panel::default() },
        );
        let cap = short(Contact::of(&self.scene.model).map_or(0.0, |contact| contact.law.distance));
        Figure {
            caption: format!(
                "The gap is negative inside a surface, and is capped at {cap} m.{}",
                figure.caption
            ),
            ..figure
        }
    }

    /// What a constraint method has left undone.
    fn constraints(&self) -> Figure {
        let panels = LEFTOVERS
            .into_iter()
            .filter(|(column, _)| self.traces.columns.contains_key(*column))
            .map(|(column, label)| {
                let series = vec![self.curve(column, Style::line(Color::INK))];
                Panel { x: self.time.clone(), y: Axis::linear(label), series, ..Panel::default() }
            });
        Figure { caption: LEFTOVERS_CAPTION.to_owned(), panels: panels.collect(), ..Figure::default() }
    }

    fn steps(&self) -> Figure {
        let (accepted, rejected) =
            (Style::line(Color::clearest(0)), Style::marks(Color::clearest(1), Marker::Cross));
        let stairs = self.traces.columns["dt"]
            .points
            .iter()
            .skip(1)
            .flat_map(|&[end, dt]| [[end - dt, dt], [end, dt]]);
        let series = vec![
            Series { points: stairs.collect(), style: accepted },
            Series { points: self.traces.rejected.points.clone(), style: rejected },
        ];
        Figure {
            caption: "A cross marks the start and the length of an attempt that was rejected. Steps also shorten to land on the keys of pins and ramps.".to_owned(),
            panels: vec![Panel { x: self.time.clone(), y: Axis::log("step (s)"), series, ..Panel::default() }],
            legend: vec![("accepted".to_owned(), accepted), ("rejected".to_owned(), rejected)],
            ..Figure::default()
        }
    }
}
