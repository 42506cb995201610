//! The plots of a design: its path over the target, and its error against the evaluations.

use super::sketch::{Sketch, TARGET, series};
use crate::format::short;
use crate::linkage::design::{Design, DesignProblem};
use crate::report::plot::{Axis, Color, Figure, Marker, Panel, Series, Style};

/// The number and the error of each trial, and the least error so far.
pub fn progression(trials: &[Design]) -> impl Iterator<Item = [f64; 3]> {
    (1_u32..).zip(trials).scan(f64::INFINITY, |least, (number, trial)| {
        *least = least.min(trial.score());
        Some([number.into(), trial.error, *least])
    })
}

pub fn paths(title: &str, problem: &DesignProblem, [before, after]: &[Sketch; 2], best: &Design) -> Figure {
    let styles = [
        ("before", Style::dashed(Color::clearest(1))),
        ("after", Style::line(Color::clearest(0))),
        ("target", TARGET),
    ];
    let series = vec![
        series(before.path(problem.point), styles[0].1),
        series(after.path(problem.point), styles[1].1),
        series(problem.target.iter().copied(), TARGET),
    ];
    let panel = Panel::of_plane(series.iter().flat_map(|series| &series.points), None);
    Figure {
        title: format!("{title}: the path of {}", problem.start.mechanism.point_name(problem.point)),
        caption: format!(
            "Each point of the target is to be met at its own angle of the drive. The RMS distance is {}.",
            short(best.error)
        ),
        panels: vec![Panel { series, ..panel }],
        columns: 1,
        legend: styles.map(|(name, style)| (name.to_owned(), style)).into(),
    }
}

pub fn errors(title: &str, trials: &[Design]) -> Figure {
    const MOST_MARKS: usize = 3000;
    let styles = [
        ("a design", Style::marks(Color::GREY, Marker::Cross)),
        ("the best so far", Style::line(Color::clearest(0))),
    ];
    let each = progression(trials)
        .step_by(trials.len().div_ceil(MOST_MARKS))
        .map(|[number, error, _]| [number, error]);
    let least = progression(trials).map(|[number, _, least]| [number, least]);
    Figure {
        title: format!("{title}: error against evaluations"),
        caption: "An evaluation is one turn of one design. Those that lock have no mark.".to_owned(),
        panels: vec![Panel {
            x: Axis::linear("evaluations"),
            y: Axis::log("RMS error"),
            series: vec![
                Series { points: each.collect(), style: styles[0].1 },
                Series { points: least.collect(), style: styles[1].1 },
            ],
            ..Panel::default()
        }],
        columns: 1,
        legend: styles.map(|(name, style)| (name.to_owned(), style)).into(),
    }
}
