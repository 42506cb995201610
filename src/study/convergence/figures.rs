//! The figures of a convergence study: errors against the step, the tolerance and the work.

use super::curve::{Curve, MeasuredRun};
use super::floor;
use super::plan::ConvergencePlan;
use crate::math::SortWith;
use crate::report::Status;
use crate::report::plot::{Axis, Color, Figure, Line, Marker, Panel, Series, Style, Tile};
use crate::solver::Counts;
use crate::study::families::{Member, figure_by_family};
use crate::study::reference::ReferenceQuality;

#[derive(Clone, Copy, PartialEq)]
pub enum Chart {
    Step,
    Tolerance,
    Cost,
    /// The work of the implicit integrators' solves.
    Solves,
}

/// What one panel of a chart shows.
struct ErrorPanel {
    title: &'static str,
    label: &'static str,
    place: fn(&MeasuredRun) -> f64,
    of_velocity: bool,
}

impl Chart {
    /// Those that have something to show.
    pub fn of(plan: &ConvergencePlan) -> Vec<Self> {
        let mut charts = vec![Self::Step, Self::Cost];
        if plan.integrators.iter().any(|integrator| integrator.is_implicit()) {
            charts.push(Self::Solves);
        }
        if plan.has_adaptive_runs() {
            charts.push(Self::Tolerance);
        }
        charts
    }

    /// The name of its files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Step => "convergence",
            Self::Tolerance => "tolerance",
            Self::Cost => "cost",
            Self::Solves => "solves",
        }
    }

    /// The end of its title, and that of its caption.
    fn texts(self) -> [&'static str; 2] {
        match self {
            Self::Step => [
                "step",
                "Orders are fitted to the displacement's confirmed errors below 0.5, short of any blow-up.",
            ],
            Self::Tolerance => ["tolerance", "The tolerance bounds the error of one step, and those add up."],
            Self::Cost => ["cost", "Runs are timed one at a time; a failed run's cost is up to its failure."],
            Self::Solves => [
                "the work of solves",
                "A linear iteration is a solve with a factor, or an iteration of conjugate gradients.",
            ],
        }
    }

    fn panels(self) -> Vec<ErrorPanel> {
        let against = |label, place| ErrorPanel { title: "", label, place, of_velocity: false };
        let both = |label, place| {
            vec![
                ErrorPanel { title: "displacement", label, place, of_velocity: false },
                ErrorPanel { title: "velocity", label, place, of_velocity: true },
            ]
        };
        match self {
            Self::Step => both("step (s)", |run| run.dt),
            Self::Tolerance => both("adaptive tolerance", |run| run.tolerance.unwrap_or(f64::NAN)),
            Self::Cost => vec![
                against("wall time (s)", |run| run.seconds),
                against("force evaluations", |run| counts(run).force_evaluations as f64),
            ],
            Self::Solves => vec![
                against("Newton iterations", |run| counts(run).newton_iterations as f64),
                against("linear iterations", |run| counts(run).linear_iterations as f64),
                against("factorisations", |run| counts(run).factorizations as f64),
            ],
        }
    }

    fn shows(self, curve: &Curve) -> bool {
        match self {
            Self::Step | Self::Cost => true,
            Self::Tolerance => curve.is_adaptive(),
            Self::Solves => curve.integrator.is_implicit(),
        }
    }
}

fn counts(run: &MeasuredRun) -> Counts {
    run.effort.unwrap_or_default().counts
}

impl ErrorPanel {
    fn error(&self, run: &MeasuredRun) -> f64 {
        if self.of_velocity { run.errors.velocity.unwrap_or(f64::NAN) } else { run.errors.displacement }
    }
}

pub struct ErrorPlots<'a> {
    pub title: &'a str,
    pub plan: &'a ConvergencePlan,
    pub curves: &'a [Curve<'a>],
    pub reference: &'a ReferenceQuality,
    /// That of the error.
    pub formula: String,
}

/// A curve as it is drawn.
type StyledCurve<'a> = (&'a Curve<'a>, Style);

impl ErrorPlots<'_> {
    pub fn figure(&self, chart: Chart) -> Figure {
        let curves: Vec<&Curve> = self.curves.iter().filter(|curve| chart.shows(curve)).collect();
        let is_shown = |rank| curves.iter().any(|curve| curve.integrator.rank == rank);
        let panels = chart.panels();
        let runs = curves.iter().flat_map(|curve| &curve.runs);
        let errors = runs.flat_map(|run| panels.iter().map(|panel| panel.error(run)));
        let top = 3.0 * errors.filter(|error| error.is_normal()).reduce(f64::max).unwrap_or(1.0);
        figure_by_family(&self.plan.integrators, &|members| {
            let members = members.iter().filter(|member| is_shown(self.plan.integrators[member.index].rank));
            self.of_members(chart, &curves, &Vec::from_iter(members.copied()), top)
        })
    }

    /// Failed runs are marked from the height `top` up.
    fn of_members(&self, chart: Chart, curves: &[&Curve], members: &[Member], top: f64) -> Figure {
        let is_mixed = curves.iter().any(|curve| curve.is_adaptive() != curves[0].is_adaptive());
        let (mut styled, mut legend) = (Vec::new(), Vec::new());
        for member in members {
            let (integrator, style) = (&self.plan.integrators[member.index], member.marked());
            let own = || curves.iter().copied().filter(|curve| curve.integrator.rank == integrator.rank);
            let dashed = Style { line: Line::Dashed(1.5), ..style };
            styled.extend(
                own().map(|curve| (curve, if is_mixed && curve.is_adaptive() { dashed } else { style })),
            );
            let order = own().next().and_then(Curve::order).filter(|_| chart == Chart::Step);
            let note = order.map_or(String::new(), |order| format!(", order {order:.2}"));
            legend.push((format!("{}{note}", integrator.name), style));
        }
        let panels: Vec<Panel> = chart.panels().iter().map(|panel| self.panel(panel, &styled, top)).collect();
        if panels.iter().any(|panel| !panel.areas.is_empty()) {
            let text = "in the grey band: failed, so it has no error";
            legend.push((text.to_owned(), Style::marks(Color::GREY, Marker::BoldCross)));
        }
        if panels
            .iter()
            .flat_map(|panel| &panel.series)
            .any(|series| series.style == Style::dashed(Color::GREY))
        {
            legend
                .push(("the least error that the reference confirms".to_owned(), Style::dashed(Color::GREY)));
        }
        let [subject, note] = chart.texts();
        let adaptive = match chart {
            Chart::Step if is_mixed => " Adaptive runs are dashed, and drawn at their mean step.",
            Chart::Step if curves[0].is_adaptive() => " The steps are adaptive, and drawn at their mean.",
            _ if is_mixed => " Adaptive runs are dashed.",
            _ => "",
        };
        Figure {
            title: format!("{}: error against {subject}", self.title),
            caption: format!("The error is {}. {} {note}{adaptive}", self.formula, self.reference.describe()),
            columns: panels.len(),
            panels: if members.is_empty() { Vec::new() } else { panels },
            legend,
        }
        .with_shared_heights()
    }

    fn panel(&self, panel: &ErrorPanel, curves: &[StyledCurve], top: f64) -> Panel {
        let (mut series, mut height) = (Vec::new(), top);
        for &(curve, style) in curves {
            let mut runs: Vec<&MeasuredRun> = curve.runs.iter().collect();
            runs.sort_with(|a, b| a.tolerance.unwrap_or(a.dt).total_cmp(&b.tolerance.unwrap_or(b.dt)));
            let points = runs.iter().map(|run| [(panel.place)(run), panel.error(run)]).collect();
            series.push(Series { points, style });
            let failed = runs.iter().filter(|run| run.status != Status::Completed);
            let points: Vec<[f64; 2]> = failed.map(|run| [(panel.place)(run), height]).collect();
            // Each curve's crosses get a row, so that none hides another's.
            height *= if points.is_empty() { 1.0 } else { 1.5 };
            series.push(Series { points, style: Style::marks(style.color, Marker::BoldCross) });
        }
        let runs = || curves.iter().flat_map(|(curve, _)| &curve.runs);
        let uncertainty =
            if panel.of_velocity { self.reference.velocity_uncertainty } else { self.reference.uncertainty };
        let least = floor(uncertainty);
        if runs().any(|run| panel.error(run) < least) {
            let places = || runs().map(panel.place).filter(|&place| place > 0.0);
            let ends = [places().fold(f64::INFINITY, f64::min), places().fold(0.0, f64::max)];
            series.push(Series {
                points: ends.map(|end| [end, least]).into(),
                style: Style::dashed(Color::GREY),
            });
        }
        let band = Tile {
            x: [0.0, f64::INFINITY],
            y: [top / 1.5, f64::INFINITY],
            style: Style::filled(Color(0xF0F0F0), Marker::None),
        };
        Panel {
            title: panel.title.to_owned(),
            x: Axis::log(panel.label),
            y: Axis::log("relative error"),
            series,
            areas: (height > top).then_some(band).into_iter().collect(),
            ..Panel::default()
        }
    }
}
