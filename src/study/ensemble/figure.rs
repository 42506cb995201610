//! The paths of the replicas, with their mean and their spread.

use super::moments;
use super::replica::Replica;
use crate::report::Status;
use crate::report::plot::{Axis, Color, Figure, Line, Panel, Series, Style};

/// More paths than this would be one blot. The mean is of all that completed.
const MOST_DRAWN: usize = 64;

pub fn figure(title: &str, caption: String, columns: &[String], replicas: &[Replica]) -> Figure {
    let completed: Vec<&Replica> =
        replicas.iter().filter(|replica| replica.status == Status::Completed).collect();
    let times = || completed.first().map_or(0..0, |first| 0..first.samples.len());
    let at =
        |time: usize, column: usize| moments(completed.iter().map(|replica| replica.samples[time][column]));
    let each = Style { line: Line::Solid(0.8), ..Style::line(Color::clearest(0).pale()) };
    let (mean, deviation) = (Style::line(Color::clearest(0)), Style::dashed(Color::INK));
    let panel = |(column, label): (usize, String)| {
        let paths = completed.iter().take(MOST_DRAWN).map(|replica| Series {
            points: replica.samples.iter().map(|row| [row[0], row[column]]).collect(),
            style: each,
        });
        let bands = [(-1.0, deviation), (1.0, deviation), (0.0, mean)].map(|(sign, style)| {
            let points = times()
                .map(|time| (completed[0].samples[time][0], at(time, column)))
                .map(|(time, [mean, deviation])| [time, mean + sign * deviation]);
            Series { points: points.collect(), style }
        });
        Panel {
            x: Axis::linear("time (s)"),
            y: Axis::linear(&label),
            series: paths.chain(bands).collect(),
            ..Panel::default()
        }
    };
    let named = [("total", "total energy (J)"), ("gyration", "radius of gyration (m)")].into_iter();
    let named = named.filter_map(|(name, label)| {
        Some((columns.iter().position(|column| column == name)?, label.to_owned()))
    });
    // Of the probes' displacements, the one that spreads most.
    let widest = |&column: &usize| times().map(|time| at(time, column)[1]).fold(0.0, f64::max);
    let probe = (0..columns.len())
        .filter(|&column| columns[column].contains(".u"))
        .max_by(|a, b| widest(a).total_cmp(&widest(b)));
    Figure {
        title: format!("{title}: ensemble"),
        caption,
        panels: named
            .chain(probe.map(|column| (column, format!("{} (m)", columns[column]))))
            .map(panel)
            .collect(),
        columns: 1,
        legend: vec![
            ("a replica".to_owned(), each),
            ("mean".to_owned(), mean),
            ("± one standard deviation".to_owned(), deviation),
        ],
    }
}
