//! The loss of a training, and how the model compares.

use super::trial::{METHODS, Scores};
use crate::report::plot::{Axis, Color, Figure, Line, Panel, Series, Style};

/// Equilibria are averaged in this many ranges of rotation.
const RANGES: usize = 7;

fn style(method: usize) -> Style {
    Style { color: Color::clearest([3, 1, 0, 2][method]), ..Style::nth([0, 4, 3, 5][method]) }
}

/// `losses` has a row for each epoch from 0: on the examples, and on the held-out directions.
pub fn loss(title: &str, losses: &[[f64; 2]]) -> Figure {
    let styles = [
        ("training", Style::line(Color::clearest(0))),
        ("held-out directions", Style::dashed(Color::clearest(1))),
    ];
    let curve = |kind: usize| Series {
        points: (0_u32..).zip(losses).map(|(epoch, both)| [epoch.into(), both[kind]]).collect(),
        style: styles[kind].1,
    };
    Figure {
        title: format!("{title}: the loss"),
        caption: "The mean error of a node, over the typical displacement of its body. At epoch 0 it is that of warping alone.".to_owned(),
        panels: vec![Panel { x: Axis::linear("epoch"), y: Axis::log("mean relative error"), series: vec![curve(0), curve(1)], ..Panel::default() }],
        columns: 1,
        legend: styles.map(|(name, style)| (name.to_owned(), style)).into(),
    }
}

pub fn equilibria(title: &str, cases: &[(String, Scores)], rotation: f64) -> Figure {
    let panel = |(name, scores): &(String, Scores)| {
        let mean = |method: usize, range: usize| {
            let within = scores
                .equilibria
                .iter()
                .filter(|(own, _)| ((own / rotation * RANGES as f64) as usize).min(RANGES - 1) == range);
            let [angle, error, count] = within.fold([0.0; 3], |[angle, error, count], (own, errors)| {
                [angle + own, error + errors[method], count + 1.0]
            });
            (count > 0.0).then_some([angle / count, error / count])
        };
        let curve = |method: usize| Series {
            points: (0..RANGES).filter_map(|range| mean(method, range)).collect(),
            style: style(method),
        };
        Panel {
            title: name.clone(),
            x: Axis::linear("largest rotation (°)").within(0.0, rotation),
            y: Axis::log("mean relative error").within(1e-3, 3.0),
            series: (0..3).map(curve).collect(),
            ..Panel::default()
        }
    };
    Figure {
        title: format!("{title}: the error of equilibria"),
        caption: "Of all nodes, against the nonlinear solve, on what the network was not trained on."
            .to_owned(),
        panels: cases.iter().map(panel).collect(),
        columns: cases.len().min(2),
        legend: (0..3).map(|method| (METHODS[method].to_owned(), style(method))).collect(),
    }
}

pub fn accuracy(title: &str, cases: &[(String, Scores)]) -> Figure {
    let mark = |method: usize| Style { line: Line::None, ..style(method) };
    let errors = |scores: &Scores| {
        (0..METHODS.len())
            .flat_map(|method| scores.means(method).into_iter().take(2))
            .flatten()
            .fold(1e-9, f64::max)
    };
    let worst = cases.iter().map(|(_, scores)| errors(scores)).fold(0.0, f64::max);
    let panel = |(name, scores): &(String, Scores), kind: usize| {
        let means = |method: usize| scores.means(method).map(|mean| mean.unwrap_or(0.0));
        let point = |method: usize| Series {
            points: vec![[1e3 * means(method)[2], 100.0 * means(method)[kind]]],
            style: mark(method),
        };
        let slowest = (0..METHODS.len()).map(|method| means(method)[2]).fold(1e-9, f64::max);
        Panel {
            title: format!("{name}, {}", ["at rest", "in motion"][kind]),
            x: Axis::linear("time for a step (ms)").within(0.0, 1.1e3 * slowest),
            y: Axis::linear("mean error (%)").within(-5.0 * worst, 110.0 * worst),
            series: (0..METHODS.len()).map(point).collect(),
            ..Panel::default()
        }
    };
    Figure {
        title: format!("{title}: error and time on what it was not trained on"),
        caption: "At rest: equilibria. In motion: three swings under a sudden load, in 90 steps, which also give the times. The reference is our own nonlinear solver, and full is that solver at its usual tolerance.".to_owned(),
        panels: cases.iter().flat_map(|case| [0, 1].map(|kind| panel(case, kind))).collect(),
        columns: 2,
        legend: (0..).zip(METHODS).map(|(method, name)| (name.to_owned(), mark(method))).collect(),
    }
}
