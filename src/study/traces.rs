//! The energy and probe plots of a simulation.

use crate::math::at_node;
use crate::plot::{Axis, Color, Figure, Line, Panel, Series, Style};
use crate::scene::Scene;
use crate::simulation::Simulation;

/// More probes than this would make the plot unreadable. All of them are in the history.
const PROBES_PLOTTED: usize = 12;

const ENERGIES: [&str; 6] = ["kinetic", "elastic", "potential", "work", "dissipated", "total"];

/// A quantity against time, in bounded memory. Thinning keeps its peaks, so nothing is aliased.
#[derive(Clone, Default)]
pub struct Trace {
    pub points: Vec<[f64; 2]>,
}

impl Trace {
    const CAPACITY: usize = 16_384;
    const BUCKETS: f64 = 2048.0;

    pub fn push(&mut self, time: f64, value: f64) {
        if self.points.len() == Self::CAPACITY {
            self.points = crate::plot::extremes_by_bucket(&self.points, time / Self::BUCKETS);
        }
        self.points.push([time, value]);
    }
}

pub struct Traces {
    energies: [Trace; ENERGIES.len()],
    probes: Vec<[Trace; 3]>,
}

impl Traces {
    pub fn new(scene: &Scene) -> Self {
        Self {
            energies: Default::default(),
            probes: vec![Default::default(); scene.probes.len().min(PROBES_PLOTTED)],
        }
    }

    pub fn figure_names(scene: &Scene) -> &'static [&'static str] {
        if scene.probes.is_empty() { &["energy"] } else { &["energy", "probes"] }
    }

    pub fn record(&mut self, simulation: &Simulation) {
        let (time, energies) = (simulation.state.time, simulation.ledger.energies);
        let values = [
            energies.kinetic,
            energies.elastic,
            energies.potential,
            energies.work,
            energies.dissipated,
            energies.total(),
        ];
        self.energies.iter_mut().zip(values).for_each(|(trace, value)| trace.push(time, value));
        for (traces, probe) in self.probes.iter_mut().zip(&simulation.scene.probes) {
            let displacement = at_node(&simulation.state.displacement, probe.node);
            traces.iter_mut().zip(&displacement).for_each(|(trace, &value)| trace.push(time, value));
        }
    }

    /// `method` says how the run was stepped, for the captions.
    pub fn figures(&self, scene: &Scene, title: &str, method: &str, dt: f64) -> Vec<(&'static str, Figure)> {
        let end = self.energies[0].points.last().map_or(0.0, |point| point[0]);
        let time = Axis::linear("time (s)").within(0.0, if end > 0.0 { end } else { dt });
        let figures =
            [self.energy_figure(title, method, &time), self.probe_figure(scene, title, method, &time)];
        Self::figure_names(scene).iter().copied().zip(figures).collect()
    }

    fn energy_figure(&self, title: &str, method: &str, time: &Axis) -> Figure {
        let total = Style { line: Line::Solid(2.4), ..Style::line(Color::INK) };
        let styles = [
            Style::line(Color::nth(0)),
            Style::line(Color::nth(6)),
            Style::line(Color::nth(3)),
            Style::dashed(Color::nth(2)),
            Style::dashed(Color::nth(4)),
            total,
        ];
        let entries = ENERGIES.into_iter().zip(&self.energies).zip(styles);
        let shown = entries.filter(|((name, trace), _)| {
            *name == "total" || trace.points.iter().any(|point| point[1] != 0.0)
        });
        let (legend, series) = shown
            .map(|((name, trace), style)| {
                ((name.to_owned(), style), Series { points: trace.points.clone(), style })
            })
            .unzip();
        Figure {
            title: format!("{title}: energy"),
            caption: format!(
                "{method} The total is kinetic + elastic + potential. It changes by the work of the pins, less what viscosity dissipates; any other change is the integrator's."
            ),
            panels: vec![Panel {
                x: time.clone(),
                y: Axis::linear("energy (J)"),
                series,
                ..Panel::default()
            }],
            columns: 1,
            legend,
        }
    }

    fn probe_figure(&self, scene: &Scene, title: &str, method: &str, time: &Axis) -> Figure {
        let style = |probe: usize| {
            Style::line(Color::nth([6, 0, 3, 2, 4, 1, 5].get(probe).copied().unwrap_or(probe)))
        };
        let panel = |(axis, name): (usize, &str)| Panel {
            x: time.clone(),
            y: Axis::linear(&format!("displacement {name} (m)")),
            series: self
                .probes
                .iter()
                .enumerate()
                .map(|(probe, traces)| Series { points: traces[axis].points.clone(), style: style(probe) })
                .collect(),
            ..Panel::default()
        };
        let omitted =
            if scene.probes.len() > PROBES_PLOTTED { " Further probes are in history.csv." } else { "" };
        Figure {
            title: format!("{title}: probes"),
            caption: format!(
                "{method} Displacement from the rest position; each panel has its own scale.{omitted}"
            ),
            panels: ["ux", "uy", "uz"].into_iter().enumerate().map(panel).collect(),
            columns: 1,
            legend: scene
                .probes
                .iter()
                .take(PROBES_PLOTTED)
                .enumerate()
                .map(|(index, probe)| (probe.name.clone(), style(index)))
                .collect(),
        }
    }
}
