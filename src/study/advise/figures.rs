//! The figure of an advise study, with or without a varied key.

use super::{Case, Plan, ranked};
use crate::format::short;
use crate::plot::{Axis, Color, Figure, Line, Marker, Panel, Series, Style};
use crate::study::abscissa::Abscissa;

const RING: Marker = Marker::Outline { corners: 24, turn: 0.0, radius: 11.0 };

/// Where the cheapest integrator changes from an explicit one to an implicit one, or back.
pub struct Crossing {
    point: [f64; 2],
    pub sentence: String,
}

fn rule(plan: &Plan, case: &Case) -> String {
    format!(
        "Each integrator takes the fewest steps at which ‖u − u_ref‖ / ‖u_ref‖ at {} s is within {}, confirmed by a run with more; an explicit one at least as many as its stability needs.",
        short(case.duration),
        short(plan.target)
    )
}

/// Every run of the search, with the target.
pub fn attempts(title: &str, plan: &Plan, cases: &[Case]) -> Figure {
    let (mut series, mut legend) = (Vec::new(), Vec::new());
    let ranked = ranked(cases);
    for case in ranked.iter().map(|(case, _)| *case).chain(cases.iter().filter(|case| case.advice.is_none()))
    {
        let style = Style::nth(case.integrator.rank);
        let tried = case.attempts.iter().map(|attempt| [attempt.seconds, attempt.error]).collect();
        series.push(Series {
            points: tried,
            style: Style { line: Line::Solid(0.9), ..Style::line(style.color) },
        });
        series.push(Series {
            points: case.advice.iter().map(|advice| [advice.seconds, advice.error]).collect(),
            style,
        });
        let cost = case.advice.map_or("not reached".to_owned(), |advice| {
            format!("{} s", short(format!("{:.1e}", advice.seconds).parse().unwrap_or_default()))
        });
        legend.push((format!("{}, {cost}", case.integrator.name), style));
    }
    let near =
        || cases.iter().flat_map(|case| &case.attempts).filter(|attempt| attempt.error < 30.0 * plan.target);
    let ends = [
        near().map(|attempt| attempt.seconds).fold(f64::INFINITY, f64::min) / 2.0,
        near().map(|attempt| attempt.seconds).fold(0.0, f64::max) * 2.0,
    ];
    let least = ranked
        .iter()
        .map(|(_, advice)| advice.error)
        .filter(|&error| error > 0.0)
        .fold(plan.target / 10.0, f64::min);
    series.push(Series {
        points: ends.map(|end| [end, plan.target]).into(),
        style: Style::dashed(Color::GREY),
    });
    legend.push(("the error asked for".to_owned(), Style::dashed(Color::GREY)));
    let (x, y) = (
        Axis::log("wall time (s)").within(ends[0], ends[1]),
        Axis::log("relative error").within(least / 3.0, 30.0 * plan.target),
    );
    Figure {
        title: format!("{title}: the cost of an error of {}", short(plan.target)),
        caption: format!(
            "{} The marker is that run, and the line joins the others that were tried. {}",
            rule(plan, &cases[0]),
            cases[0].reference.describe()
        ),
        panels: vec![Panel { x, y, series, ..Panel::default() }],
        columns: 1,
        legend,
    }
}

/// Between neighbouring numbers, interpolated on the axes of the plot.
pub fn crossings(plan: &Plan, cases: &[Case], abscissa: &Abscissa) -> Vec<Crossing> {
    let cheapest = |cases: &[Case], implicit: bool| {
        ranked(cases)
            .into_iter()
            .find(|(case, _)| case.integrator.is_implicit() == implicit)
            .map(|(case, advice)| (case.integrator.name.clone(), advice.seconds.ln()))
    };
    let columns = cases.chunks(plan.integrators.len()).zip(&plan.variants.values);
    let mut columns: Vec<_> = columns
        .filter_map(|(cases, value)| {
            Some((value.number()?, [cheapest(cases, false)?, cheapest(cases, true)?]))
        })
        .collect();
    columns.sort_by(|a, b| a.0.total_cmp(&b.0));
    let crossing = |pair: &[(f64, [(String, f64); 2])]| {
        let [(start, before), (end, after)] = pair else { return None };
        let leads = [before, after].map(|[explicit, implicit]| explicit.1 - implicit.1);
        let share =
            Some(leads[0] / (leads[0] - leads[1])).filter(|_| (leads[0] > 0.0) != (leads[1] > 0.0))?;
        let value = if abscissa.axis.is_log() {
            start * (end / start).powf(share)
        } else {
            start + share * (end - start)
        };
        let (winner, about) = (usize::from(leads[1] > 0.0), format!("{value:.1e}").parse().unwrap_or(value));
        let sentence = format!(
            "{} overtakes {} at about {} = {}.",
            after[winner].0,
            before[1 - winner].0,
            plan.variants.key.as_ref()?,
            short(about)
        );
        Some(Crossing { point: [value, (before[0].1 + share * (after[0].1 - before[0].1)).exp()], sentence })
    };
    columns.windows(2).filter_map(crossing).collect()
}

/// The cost of the target against the varied key.
pub fn costs(title: &str, plan: &Plan, cases: &[Case], abscissa: Abscissa, crossings: &[Crossing]) -> Figure {
    let (mut series, mut legend) = (Vec::new(), Vec::new());
    for (index, integrator) in plan.integrators.iter().enumerate() {
        let own = cases.iter().skip(index).step_by(plan.integrators.len());
        let mut points: Vec<[f64; 2]> = own
            .zip(&abscissa.places)
            .map(|(case, &place)| [place, case.advice.map_or(f64::NAN, |advice| advice.seconds)])
            .collect();
        points.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let note = if points.iter().any(|point| point[1].is_nan()) { " (no mark: not reached)" } else { "" };
        legend.push((format!("{}{note}", integrator.name), Style::nth(integrator.rank)));
        series.push(Series { points, style: Style::nth(integrator.rank) });
    }
    series.push(Series {
        points: crossings.iter().map(|crossing| crossing.point).collect(),
        style: Style::marks(Color::GREY, RING),
    });
    legend.extend(
        (!crossings.is_empty())
            .then(|| ("explicit and implicit cost the same".to_owned(), Style::marks(Color::GREY, RING))),
    );
    let sentences: Vec<&str> = crossings.iter().map(|crossing| crossing.sentence.as_str()).collect();
    Figure {
        title: format!("{title}: the cost of an error of {}", short(plan.target)),
        caption: format!("{} {}{}", rule(plan, &cases[0]), sentences.join(" "), abscissa.note),
        panels: vec![Panel { x: abscissa.axis, y: Axis::log("wall time (s)"), series, ..Panel::default() }],
        columns: 1,
        legend,
    }
}
