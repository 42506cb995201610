//! The figure of an advise study, with or without a varied key.

use super::{AdviseCase, AdvisePlan, ranked, unreached};
use crate::format::short;
use crate::math::SortWith;
use crate::report::plot::{Axis, Color, Figure, Line, Marker, Panel, Series, Style};
use crate::study::abscissa::Abscissa;
use crate::study::families::{Member, figure_by_family};

const RING: Marker = Marker::Outline { corners: 24, turn: 0.0, radius: 11.0 };

/// Where the cheapest integrator changes from an explicit one to an implicit one, or back.
pub struct Crossing {
    point: [f64; 2],
    pub sentence: String,
}

fn rule(plan: &AdvisePlan, case: &AdviseCase) -> String {
    format!(
        "Each integrator takes the fewest steps at which {} is within {}; an explicit one at least as many as its stability needs.",
        plan.measure.formula(case.duration),
        short(plan.target)
    )
}

/// The step and the cost of each integrator.
pub fn ranking(title: &str, plan: &AdvisePlan, cases: &[AdviseCase]) -> Figure {
    figure_by_family(&plan.integrators, &|members| ranking_of(title, plan, cases, members))
}

fn ranking_of(title: &str, plan: &AdvisePlan, cases: &[AdviseCase], members: &[Member]) -> Figure {
    let (mut series, mut legend, mut cheapest) = (Vec::new(), Vec::new(), None);
    for (place, (case, advice)) in ranked(cases).into_iter().enumerate() {
        let is_own = |member: &&Member| plan.integrators[member.index].rank == case.integrator.rank;
        let Some(member) = members.iter().find(is_own) else { continue };
        let (style, dt) =
            (Style { line: Line::None, ..member.marked() }, case.duration / advice.steps as f64);
        series.push(Series { points: vec![[advice.seconds, dt]], style });
        legend.push((format!("{}, {} s", case.integrator.name, short(dt)), style));
        if place == 0 {
            cheapest = Some([advice.seconds, dt]);
        }
    }
    if let Some(point) = cheapest {
        series.push(Series { points: vec![point], style: Style::marks(Color::GREY, RING) });
        legend.push(("the cheapest".to_owned(), Style::marks(Color::GREY, RING)));
    }
    Figure {
        title: format!("{title}: the cost of an error of {}", short(plan.target)),
        caption: format!(
            "{} The legend gives the steps, in order of cost. {}",
            rule(plan, &cases[0]),
            unreached(cases).unwrap_or_default()
        ),
        panels: vec![Panel {
            x: Axis::log("wall time (s)"),
            y: Axis::log("step (s)"),
            series,
            ..Panel::default()
        }],
        columns: 1,
        legend,
    }
}

/// The crossings between neighbouring values of the varied key, interpolated on the axes of the plot.
pub fn crossings(plan: &AdvisePlan, cases: &[AdviseCase], abscissa: &Abscissa) -> Vec<Crossing> {
    let cheapest = |cases: &[AdviseCase], implicit: bool| {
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
    columns.sort_with(|a, b| a.0.total_cmp(&b.0));
    let crossing = |pair: &[(f64, [(String, f64); 2])]| {
        let [(start, before), (end, after)] = pair else { return None };
        let leads = [before, after].map(|[explicit, implicit]| explicit.1 - implicit.1);
        let fraction =
            Some(leads[0] / (leads[0] - leads[1])).filter(|_| (leads[0] > 0.0) != (leads[1] > 0.0))?;
        let value = if abscissa.axis.is_log() {
            start * (end / start).powf(fraction)
        } else {
            start + fraction * (end - start)
        };
        let (winner, about) = (usize::from(leads[1] > 0.0), format!("{value:.1e}").parse().unwrap_or(value));
        let sentence = format!(
            "{} overtakes {} at about {} = {}.",
            after[winner].0,
            before[1 - winner].0,
            plan.variants.key.as_ref()?,
            short(about)
        );
        Some(Crossing {
            point: [value, (before[0].1 + fraction * (after[0].1 - before[0].1)).exp()],
            sentence,
        })
    };
    columns.windows(2).filter_map(crossing).collect()
}

/// The cost of the target against the varied key.
pub fn costs(
    title: &str,
    plan: &AdvisePlan,
    cases: &[AdviseCase],
    abscissa: Abscissa,
    crossings: &[Crossing],
) -> Figure {
    figure_by_family(&plan.integrators, &|members| {
        costs_of(title, plan, cases, &abscissa, crossings, members)
    })
}

fn costs_of(
    title: &str,
    plan: &AdvisePlan,
    cases: &[AdviseCase],
    abscissa: &Abscissa,
    crossings: &[Crossing],
    members: &[Member],
) -> Figure {
    let (mut series, mut legend) = (Vec::new(), Vec::new());
    for member in members {
        let own = cases.iter().skip(member.index).step_by(plan.integrators.len());
        let mut points: Vec<[f64; 2]> = own
            .zip(&abscissa.places)
            .map(|(case, &place)| [place, case.advice.map_or(f64::NAN, |advice| advice.seconds)])
            .collect();
        points.sort_with(|a, b| a[0].total_cmp(&b[0]));
        let note = if points.iter().any(|point| point[1].is_nan()) { " (no mark: not reached)" } else { "" };
        legend.push((format!("{}{note}", plan.integrators[member.index].name), member.marked()));
        series.push(Series { points, style: member.marked() });
    }
    series.push(Series {
        points: crossings.iter().map(|crossing| crossing.point).collect(),
        style: Style::marks(Color::GREY, RING),
    });
    if !crossings.is_empty() {
        legend.push(("explicit and implicit cost the same".to_owned(), Style::marks(Color::GREY, RING)));
    }
    let sentences: Vec<&str> = crossings.iter().map(|crossing| crossing.sentence.as_str()).collect();
    Figure {
        title: format!("{title}: the cost of an error of {}", short(plan.target)),
        caption: format!("{} {}{}", rule(plan, &cases[0]), sentences.join(" "), abscissa.note),
        panels: vec![Panel {
            x: abscissa.axis.clone(),
            y: Axis::log("wall time (s)"),
            series,
            ..Panel::default()
        }],
        columns: 1,
        legend,
    }
}
