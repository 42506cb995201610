//! The figures of a comparison, with a curve for each integrator.

use super::Run;
use crate::format::short;
use crate::math::SortWith;
use crate::methods::MethodEntry;
use crate::report::Status;
use crate::report::plot::{Axis, Figure, Line, Panel, Series, Trace};
use crate::study::Job;
use crate::study::families::{Member, figure_by_family};
use crate::study::simulate::{self, Traces};

/// With several probes, each gets one panel, for the axis along which it moves most.
const MOST_PROBES: usize = 4;

/// A positive quantity that spans more than this ratio gets a log axis.
const WIDE_RATIO: f64 = 1e3;

/// Stands in for a column that only some of the integrators have.
static NO_TRACE: Trace = Trace { points: Vec::new() };

/// Speeds are drawn down to this fraction of the largest.
const SLOWEST: f64 = 1e-6;
const SPEED_SPANS: usize = 50;

#[derive(Clone, Copy)]
pub enum Topic {
    Energy,
    Ledger,
    Momenta,
    Probes,
    Steps,
    Constraints,
    Speed,
}

impl Topic {
    /// The name of the figure's files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Energy => "energy",
            Self::Ledger => "ledger",
            Self::Momenta => "momenta",
            Self::Probes => "probes",
            Self::Steps => "steps",
            Self::Constraints => "constraints",
            Self::Speed => "speed",
        }
    }
}

pub struct Overlay<'a> {
    pub job: &'a Job<'a>,
    pub integrators: &'a [MethodEntry],
    pub runs: &'a [Run],
    /// How the runs were stepped, for the captions.
    pub steps: String,
}

/// Some of the curves of an overlay. The axes are those of all.
struct OverlayPart<'a> {
    job: &'a Job<'a>,
    integrators: &'a [MethodEntry],
    runs: &'a [Run],
    steps: &'a str,
    members: &'a [Member],
}

impl Overlay<'_> {
    pub fn figure(&self, topic: Topic) -> Figure {
        let Self { job, integrators, runs, steps } = self;
        figure_by_family(*integrators, &|members| {
            OverlayPart { job, integrators, runs, steps, members }.figure(topic)
        })
    }
}

impl OverlayPart<'_> {
    /// The axis fits the runs that completed, so that one which blows up leaves the others readable.
    fn panel(&self, label: &str, trace: impl Fn(&Traces) -> &Trace) -> Panel {
        let range = |wanted: &dyn Fn(&Run) -> bool| {
            let values =
                self.runs.iter().filter(|run| wanted(run)).flat_map(|run| trace(&run.traces).values());
            values.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], value| {
                [low.min(value), high.max(value)]
            })
        };
        let ([least, most], [low, high]) = (range(&|_| true), range(&|run| run.status == Status::Completed));
        let margin = 0.25 * (high - low).max(1e-9 * high.abs());
        let y = match self.runs.iter().all(|run| run.status == Status::Completed) {
            _ if least > 0.0
                && most > WIDE_RATIO * trace(&self.runs[0].traces).values().next().unwrap_or(most) =>
            {
                Axis::log(label)
            }
            true => Axis::linear(label),
            false => Axis::linear(label).within(
                low - if least >= 0.0 { margin.min(low + 0.1 * margin) } else { margin },
                high + margin,
            ),
        };
        let curve = |member: &Member| Series {
            points: trace(&self.runs[member.index].traces).points.clone(),
            style: member.overlaid(),
        };
        let mut series: Vec<Series> = self.members.iter().map(curve).collect();
        // Dashed curves go on top, so that solid ones show through.
        series.sort_with_key(|series| matches!(series.style.line, Line::Dashed(_)));
        let end = self
            .runs
            .iter()
            .filter_map(|run| run.traces.numerical.points.last())
            .map(|last| last[0])
            .fold(0.0, f64::max);
        Panel { x: Axis::linear("time (s)").within(0.0, end), y, series, ..Panel::default() }
    }

    fn column(&self, label: &str, column: &str) -> Panel {
        self.panel(label, |traces| traces.columns.get(column).unwrap_or(&NO_TRACE))
    }

    fn ledger_panels(&self) -> Vec<Panel> {
        let physical =
            [("work of pins and loads (J)", "work"), ("lost to damping (J)", "dissipated")].into_iter();
        let shown = physical
            .filter(|(_, column)| self.runs.iter().any(|run| run.traces.columns[*column].peak() > 0.0));
        let numerical = self.panel("added by the integrator (J)", |traces| &traces.numerical);
        shown.map(|(label, column)| self.column(label, column)).chain([numerical]).collect()
    }

    fn probe_panels(&self) -> Vec<Panel> {
        let probes = &self.job.scene.probes;
        let steadiest = self.runs.iter().find(|run| run.status == Status::Completed).unwrap_or(&self.runs[0]);
        let columns = probes.iter().take(MOST_PROBES).flat_map(|probe| {
            let axes = ['x', 'y', 'z'].map(|axis| format!("{}.u{axis}", probe.name));
            let peak = |column: &String| steadiest.traces.columns[column].peak();
            let most = axes.iter().map(peak).fold(0.0, f64::max);
            let shown = axes.into_iter().filter(move |column| {
                if probes.len() == 1 { peak(column) > 0.0 || most == 0.0 } else { peak(column) == most }
            });
            shown.take(if probes.len() == 1 { 3 } else { 1 })
        });
        columns.map(|column| self.column(&format!("{column} (m)"), &column)).collect()
    }

    fn figure(&self, topic: Topic) -> Figure {
        let (panels, caption) = match topic {
            Topic::Energy => (
                vec![self.column("total energy (J)", "total"), self.column("kinetic energy (J)", "kinetic")],
                "The total is kinetic + elastic + potential.",
            ),
            Topic::Ledger => (
                self.ledger_panels(),
                "The change of the total energy is any work of pins and loads, less any physical loss to damping, plus what the integrator adds. That last part is 0 for the exact motion, and negative where the integrator damps.",
            ),
            Topic::Steps => (
                vec![Panel { y: Axis::log("step (s)"), ..self.column("", "dt") }],
                "Each integrator's folder shows its rejections.",
            ),
            Topic::Constraints => {
                let shown = simulate::LEFTOVERS.into_iter().filter(|(column, _)| {
                    self.runs.iter().any(|run| run.traces.columns.contains_key(*column))
                });
                (
                    shown.map(|(column, label)| self.column(label, column)).collect(),
                    simulate::LEFTOVERS_CAPTION,
                )
            }
            Topic::Speed => {
                let completed = self.runs.iter().filter(|run| run.status == Status::Completed);
                let fastest = completed
                    .map(|run| run.traces.columns["max_speed"].peak())
                    .fold(f64::MIN_POSITIVE, f64::max);
                let mut panel = Panel {
                    y: Axis::log("largest speed (m/s)").within(SLOWEST * fastest, 2.0 * fastest),
                    ..self.column("", "max_speed")
                };
                for series in &mut panel.series {
                    let spans = series.points.chunks(series.points.len().div_ceil(SPEED_SPANS).max(1));
                    series.points = spans
                        .filter_map(|span| span.iter().copied().max_by(|a, b| a[1].total_cmp(&b[1])))
                        .collect();
                }
                (
                    vec![panel],
                    "The peak of the stored velocities in each fiftieth of the run. Those of dftl do not vanish when the strand comes to rest.",
                )
            }
            Topic::Momenta => (
                vec![
                    self.panel("|momentum| (kg m/s)", |traces| &traces.momenta[0]),
                    self.panel("|angular momentum| (kg m²/s)", |traces| &traces.momenta[1]),
                ],
                "Angular momentum is about the origin.",
            ),
            Topic::Probes => (
                self.probe_panels(),
                "Displacement from the rest position. Each integrator's folder has every probe.",
            ),
        };
        let entry = |member: &Member| {
            let (integrator, run) = (&self.integrators[member.index], &self.runs[member.index]);
            let end = short(run.traces.numerical.points.last().map_or(0.0, |last| last[0]));
            let note = if run.status == Status::Completed {
                String::new()
            } else {
                format!(" ({} at {end} s)", run.status.name())
            };
            (format!("{}{note}", integrator.label()), member.overlaid())
        };
        Figure {
            title: format!("{}: {}", self.job.title(), topic.name()),
            caption: format!("With {}. {caption}", self.steps),
            panels,
            columns: 1,
            legend: self.members.iter().map(entry).collect(),
        }
    }
}
