//! The three figures of a stability study.

use super::plan::StabilityPlan;
use super::trial::{StabilityTrial, TrialOutcome};
use super::{StabilityCase, Traced};
use crate::format::{counted, short};
use crate::math::SortWith;
use crate::scene::Scene;

use crate::report::plot::{Axis, Color, Figure, Line, Marker, Panel, Series, Style, Tile};
use crate::study::abscissa::{Abscissa, CHARACTERS_ACROSS};
use crate::study::families::{Member, figure_by_family};

/// Classes of retained energy: the upper end, the name and the colour of each.
const RETAINED: [(f64, &str, u32); 5] = [
    (0.01, "stable, keeps under 1%", 0xD6E6F4),
    (0.5, "stable, keeps 1–50%", 0x94C4DF),
    (0.9, "stable, keeps 50–90%", 0x4A98C9),
    (1.1, "stable, keeps 90–110%", 0x0B559F),
    (f64::INFINITY, "within the rule, but ends above 110%", 0xF0C05A),
];

const UNSOLVED: Marker = Marker::Outline { corners: 6, turn: 0.0, radius: 11.0 };

pub fn limits(title: &str, plan: &StabilityPlan, cases: &[StabilityCase]) -> Figure {
    figure_by_family(&plan.integrators, &|members| limits_of(title, plan, cases, members))
}

fn limits_of(title: &str, plan: &StabilityPlan, cases: &[StabilityCase], members: &[Member]) -> Figure {
    let Abscissa { axis: x, places, note } = Abscissa::of_variants(&plan.variants, CHARACTERS_ACROSS)
        .with_landmarks(plan.variants.key.as_deref().unwrap_or_default());
    // With nothing varied, the integrators stand side by side.
    let names = || members.iter().map(|member| plan.integrators[member.index].name.clone()).collect();
    let (x, spacing) =
        if plan.variants.key.is_none() { (Axis::categories("integrator", names()), 1.0) } else { (x, 0.0) };
    let largest = plan.step_range()[1];
    let (mut series, mut legend, mut flags) = (Vec::new(), Vec::new(), Vec::new());
    let cases_of = |member: &Member| &cases[member.index * places.len()..][..places.len()];
    for (index, member) in (0..).zip(members) {
        let (cases, style) = (cases_of(member), member.marked());
        let points = |height: &dyn Fn(&StabilityCase) -> Option<f64>| {
            let mut points: Vec<[f64; 2]> = cases
                .iter()
                .zip(&places)
                .map(|(case, &place)| [place + spacing * f64::from(index), height(case).unwrap_or(f64::NAN)])
                .collect();
            points.sort_with(|a, b| a[0].total_cmp(&b[0]));
            points
        };
        let mut theory = points(&|case| case.predicted_dt);
        if let [[place, dt]] = theory[..] {
            theory = vec![[place - 0.25, dt], [place + 0.25, dt]];
        }
        // Where theory draws the line, the measurements are markers alone, so that both can be seen.
        let style = if cases.iter().all(|case| case.predicted_dt.is_some() || case.trials.is_empty()) {
            Style { line: Line::None, ..style }
        } else {
            style
        };
        series.push(Series { points: theory, style: Style::dashed(style.color) });
        series.push(Series {
            points: points(&|case| {
                Some(if case.critical.dt.is_finite() { case.critical.dt } else { largest })
            }),
            style,
        });
        flags.push(Series {
            points: points(&|case| case.critical.dt.is_infinite().then_some(largest)),
            style: Style::marks(style.color, Marker::UpArrow),
        });
        let unsolved = points(&|case| case.is_limited_by_solver().then_some(case.critical.dt));
        flags.push(Series { points: unsolved, style: Style::marks(style.color, UNSOLVED) });
        let note = if cases.iter().any(|case| case.critical.dt == 0.0) {
            " (no mark: no stable step found)"
        } else if cases.iter().any(|case| case.trials.is_empty()) {
            " (cannot carry the barrier)"
        } else {
            ""
        };
        legend.push((format!("{}{note}", cases[0].integrator.name), style));
    }
    let heights =
        series.iter().flat_map(|series| &series.points).map(|point| point[1]).filter(|&dt| dt > 0.0);
    let [low, high] = heights.fold([largest, 0.0], |[low, high], dt| [low.min(dt), f64::max(high, dt)]);
    let margin = (high / low).powf(0.05).max(2.0);
    legend.reverse();
    let shown = || members.iter().flat_map(cases_of);
    if shown().any(|case| case.predicted_dt.is_some()) {
        legend.push(("linear theory, from ωₘₐₓ".to_owned(), Style::dashed(Color::GREY)));
    }
    if shown().any(|case| case.critical.dt.is_infinite()) {
        legend.push(("stable at every step tried".to_owned(), Style::marks(Color::GREY, Marker::UpArrow)));
    }
    if shown().any(StabilityCase::is_limited_by_solver) {
        legend.push((
            "limited by a solve that did not converge, not by instability".to_owned(),
            Style::marks(Color::GREY, UNSOLVED),
        ));
    }
    series.extend(flags);
    Figure {
        title: format!("{title}: the largest stable step"),
        caption: format!(
            "{} Limits are bisected to 0.1%. A measured limit with no line of theory holds only for this horizon.{note}",
            plan.rule.caption()
        ),
        panels: vec![Panel {
            x,
            y: Axis::log("largest stable step (s)").within(low / margin, high * margin * margin),
            series,
            ..Panel::default()
        }],
        columns: 1,
        legend,
    }
}

fn outcome_style(outcome: TrialOutcome, retained: f64) -> Style {
    match outcome {
        TrialOutcome::Stable => Style::filled(
            Color(RETAINED[RETAINED.partition_point(|class| class.0 < retained)].2),
            Marker::None,
        ),
        TrialOutcome::Unstable => Style::filled(Color(0xE9A58A), Marker::Cross),
        TrialOutcome::NotConverged => Style::filled(Color(0xBBBBBB), Marker::Dot),
    }
}

/// The stretch of a log axis that is nearer to `value` than to any other of `values`.
fn log_extent(values: &[f64], value: f64) -> [f64; 2] {
    let below = values.iter().filter(|&&other| other < value).map(|other| value / other).reduce(f64::min);
    let above = values.iter().filter(|&&other| other > value).map(|other| other / value).reduce(f64::min);
    [value / below.or(above).unwrap_or(10.0).sqrt(), value * above.or(below).unwrap_or(10.0).sqrt()]
}

/// `axis`, reaching just to the ends of `extents`.
fn around(axis: Axis, extents: &[[f64; 2]]) -> Axis {
    let ends = || extents.as_flattened().iter().copied();
    axis.within(ends().fold(f64::INFINITY, f64::min), ends().fold(f64::NEG_INFINITY, f64::max))
}

pub fn outcomes(title: &str, plan: &StabilityPlan, cases: &[StabilityCase]) -> Figure {
    let columns = plan.integrators.len().div_ceil(plan.integrators.len().div_ceil(4));
    let Abscissa { axis: x, places, note } =
        Abscissa::of_variants(&plan.variants, CHARACTERS_ACROSS / columns);
    let widths: Vec<[f64; 2]> = places
        .iter()
        .map(|&place| if x.is_log() { log_extent(&places, place) } else { [place - 0.5, place + 0.5] })
        .collect();
    let heights: Vec<[f64; 2]> = plan.steps.iter().map(|&dt| log_extent(&plan.steps, dt)).collect();
    let (x, y) = (around(x, &widths), around(Axis::log("step (s)"), &heights));
    let panel = |cases: &[StabilityCase]| {
        let tiles = cases.iter().zip(&widths).flat_map(|(case, &x)| {
            case.trials.iter().zip(&heights).map(move |(trial, &y)| Tile {
                x,
                y,
                style: outcome_style(trial.outcome, trial.retained.unwrap_or_default()),
            })
        });
        Panel {
            title: cases[0].integrator.name.clone(),
            x: x.clone(),
            y: y.clone(),
            tiles: tiles.collect(),
            ..Panel::default()
        }
    };
    let classes = RETAINED
        .iter()
        .map(|&(retained, name, _)| (name.to_owned(), outcome_style(TrialOutcome::Stable, retained)));
    let failures = [TrialOutcome::Unstable, TrialOutcome::NotConverged]
        .map(|outcome| (outcome.name().to_owned(), outcome_style(outcome, 0.0)));
    Figure {
        title: format!("{title}: outcome and energy retained"),
        caption: format!(
            "{} A stable cell is shaded by the fraction of its energy of motion that is left at the end: an integrator can be stable by damping the motion away.{note}",
            plan.rule.caption()
        ),
        panels: cases.chunks(places.len()).map(panel).collect(),
        columns,
        legend: classes.chain(failures).collect(),
    }
}

pub fn energy(title: &str, plan: &StabilityPlan, scene: &Scene, traced: &[Traced]) -> Figure {
    let integrators = traced.iter().map(|(integrator, _)| *integrator);
    figure_by_family(integrators, &|members| energy_of(title, plan, scene, traced, members))
}

fn energy_of(
    title: &str,
    plan: &StabilityPlan,
    scene: &Scene,
    traced: &[Traced],
    members: &[Member],
) -> Figure {
    // Damping and instability both distort a trial's own estimate, so the most faithful one is taken.
    let unfaithfulness =
        |trial: &StabilityTrial| trial.retained.map_or(f64::INFINITY, |ratio| (ratio - 1.0).abs());
    let faithful =
        traced.iter().map(|(_, trial)| trial).min_by(|a, b| unfaithfulness(a).total_cmp(&unfaithfulness(b)));
    let available = faithful.map_or(0.0, |trial| trial.available);
    let (mut series, mut legend) = (Vec::new(), Vec::new());
    for member in members {
        let ((integrator, trial), style) = (&traced[member.index], member.overlaid());
        let points =
            trial.drift.points.iter().map(|&[time, change]| [time, 100.0 * (1.0 + change / available)]);
        series.push(Series { points: points.collect(), style });
        let note = match trial.outcome {
            TrialOutcome::Stable => String::new(),
            failure => format!(" ({} after {})", failure.name(), counted(trial.steps, "step")),
        };
        legend.push((format!("{}{note}", integrator.name), style));
    }
    series.sort_with_key(|series| matches!(series.style.line, Line::Dashed(_)));
    let end =
        series.iter().filter_map(|series| series.points.last()).map(|point| point[0]).fold(0.0, f64::max);
    let (x, y) =
        (Axis::linear("time (s)").within(0.0, end), Axis::linear("energy retained (%)").within(-5.0, 150.0));
    Figure {
        title: format!("{title}: energy at one step size"),
        caption: format!(
            "The experiment as written, before any key is varied, at h = {} s{}. The exact motion stays at 100%, \
             which is its {} J of energy of motion. The work of pins and viscous losses are allowed for, so any change is the integrator's.",
            short(plan.plotted_dt),
            if scene.bodies.is_inextensible() {
                String::new()
            } else {
                format!(" (ωₘₐₓ h = {})", short(scene.fastest_mode().omega * plan.plotted_dt))
            },
            short(available)
        ),
        panels: vec![Panel { x, y, series, ..Panel::default() }],
        columns: 1,
        legend,
    }
}
