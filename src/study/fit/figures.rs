//! The paths of a fit over its data, and its loss.

use crate::analysis::fit::{Evaluation, FitRun, Target};
use crate::math::SortWith;
use crate::report::plot::{Axis, Color, Figure, Marker, Panel, Series, Style};

const MOST_PANELS: usize = 6;
const MOST_MARKS: usize = 400;

/// For each channel, its time and value at each step.
type Paths = Vec<Vec<[f64; 2]>>;

pub fn paths_of(run: &FitRun, target: &Target) -> Paths {
    let states = || run.trajectory.tape.states.iter().map(|(_, state)| state);
    target
        .channels
        .iter()
        .map(|channel| states().map(|state| [state.time, channel.read(state)]).collect())
        .collect()
}

pub fn paths(title: &str, target: &Target, [first, fitted]: [Paths; 2]) -> Figure {
    let styles = [
        ("data", Style::marks(Color::GREY, Marker::Dot)),
        ("first guess", Style::dashed(Color::clearest(1))),
        ("fitted", Style::line(Color::clearest(0))),
    ];
    let (width, skip) = (target.channels.len(), target.times.len().div_ceil(MOST_MARKS));
    let data = |column: usize| {
        target
            .times
            .iter()
            .zip(target.values[column..].iter().step_by(width))
            .map(|(&time, &value)| [time, value])
    };
    let size =
        |column: usize| data(column).map(|[_, value]| (value * target.weights[column]).powi(2)).sum::<f64>();
    let mut shown: Vec<usize> = (0..width).collect();
    shown.sort_with(|&a, &b| size(b).total_cmp(&size(a)));
    shown.truncate(MOST_PANELS);
    shown.sort_unstable();
    let panel = |&column: &usize| {
        let (channel, curves) = (
            &target.channels[column],
            [data(column).step_by(skip).collect(), first[column].clone(), fitted[column].clone()],
        );
        Panel {
            x: Axis::linear("time (s)"),
            y: Axis::linear(&format!("{} ({})", channel.name, if channel.is_velocity { "m/s" } else { "m" })),
            series: curves
                .into_iter()
                .zip(styles)
                .map(|(points, (_, style))| Series { points, style })
                .collect(),
            aspect: Some(0.3),
            ..Panel::default()
        }
    };
    let choice = if width > MOST_PANELS {
        format!(" These are the {MOST_PANELS} of its {width} columns that move most.")
    } else {
        String::new()
    };
    Figure {
        title: format!("{title}: the fitted path over the data"),
        caption: format!("Between steps a run's path is taken to be straight.{choice}"),
        panels: shown.iter().map(panel).collect(),
        columns: 1,
        legend: styles.map(|(name, style)| (name.to_owned(), style)).into(),
    }
}

/// `dt` is the step of the fitted run.
pub fn loss(title: &str, evaluations: &[Evaluation], target: &Target, dt: f64) -> Figure {
    let losses = |is_shown: &dyn Fn(&Evaluation) -> bool| {
        let own = (1_u32..).zip(evaluations).filter(|(_, own)| is_shown(own));
        own.filter_map(|(number, own)| Some([number.into(), own.loss?])).collect::<Vec<[f64; 2]>>()
    };
    let is_whole = |own: &Evaluation| own.rows == target.times.len();
    let runs = losses(&|own| is_whole(own) && own.dt == dt);
    let least = runs.iter().scan(f64::INFINITY, |least, &[number, loss]| {
        *least = least.min(loss);
        Some([number, *least])
    });
    let least = least.collect();
    let curves: [(&str, Vec<[f64; 2]>, Style); 4] = [
        ("a run", runs, Style::marks(Color::GREY, Marker::Cross)),
        ("a run over a part", losses(&|own| !is_whole(own)), Style::marks(Color::clearest(1), Marker::Dot)),
        (
            "a run at another step",
            losses(&|own| is_whole(own) && own.dt != dt),
            Style::marks(Color::clearest(2), Marker::Cross),
        ),
        ("the best so far", least, Style::line(Color::clearest(0))),
    ];
    let drawn = curves.into_iter().filter(|(_, points, _)| !points.is_empty());
    let (legend, series) =
        drawn.map(|(name, points, style)| ((name.to_owned(), style), Series { points, style })).unzip();
    Figure {
        title: format!("{title}: the loss"),
        caption: "The sum of the squared misses, over that of the squared data. It levels off at the noise in the data.".to_owned(),
        panels: vec![Panel { x: Axis::linear("runs"), y: Axis::log("loss"), series, ..Panel::default() }],
        columns: 1,
        legend,
    }
}
