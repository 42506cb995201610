//! The loss of a training, and how the model compares.

use super::trial::{METHODS, Scores};
use crate::plot::{Axis, Color, Figure, Line, Marker, Panel, Series, Style};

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

fn legend(methods: usize) -> Vec<(String, Style)> {
    METHODS[..methods].iter().enumerate().map(|(method, name)| ((*name).to_owned(), style(method))).collect()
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
        legend: legend(3),
    }
}

pub fn accuracy(title: &str, cases: &[(String, Scores)]) -> Figure {
    let panel = |(name, scores): &(String, Scores)| {
        let means = |method: usize| {
            let [at_rest, moving, seconds] = scores.means(method).map(|mean| mean.unwrap_or(f64::NAN));
            let (style, milliseconds) = (style(method), 1e3 * seconds);
            [
                Series { points: vec![[milliseconds, at_rest]], style: Style { line: Line::None, ..style } },
                Series {
                    points: vec![[milliseconds, moving]],
                    style: Style::marks(style.color, Marker::Cross),
                },
            ]
        };
        let slowest = (0..METHODS.len()).filter_map(|method| scores.means(method)[2]).fold(1e-9, f64::max);
        Panel {
            title: name.clone(),
            x: Axis::linear("time for a step (ms)").within(0.0, 1.1e3 * slowest),
            y: Axis::log("mean relative error").within(1e-7, 3.0),
            series: (0..METHODS.len()).flat_map(means).collect(),
            aspect: Some(1.1),
            ..Panel::default()
        }
    };
    let marks =
        legend(METHODS.len()).into_iter().map(|(name, style)| (name, Style { line: Line::None, ..style }));
    Figure {
        title: format!("{title}: error and time on what it was not trained on"),
        caption: "Shapes are the errors of equilibria. Crosses are those of three swings under a sudden load, in 90 steps, which also give the time. `full` is our own nonlinear solver at its usual tolerance.".to_owned(),
        panels: cases.iter().map(panel).collect(),
        columns: cases.len().min(2),
        legend: marks.chain([("in motion".to_owned(), Style::marks(Color::GREY, Marker::Cross))]).collect(),
    }
}
