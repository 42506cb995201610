//! The figure of a sweep: its main columns against one key, with a curve for each value of the others.

use super::SweepRow;
use super::plan::{SweepPlan, SweepTask};
use crate::io::Cell;
use crate::math::SortWith;
use crate::report::Status;
use crate::report::plot::{Axis, Color, Figure, Line, Marker, Panel, Series, Style};
use crate::study::abscissa::Abscissa;
use indexmap::IndexMap;

const MOST_PANELS: usize = 4;
const MOST_CURVES: usize = 18;

/// The reductions, or else the lowest frequencies, or else each probe's largest displacement, or else energies.
pub fn plotted_columns(plan: &SweepPlan, rows: &[SweepRow]) -> Vec<String> {
    let names = || {
        rows.iter()
            .map(|row| &row.values)
            .max_by_key(|values| values.len())
            .into_iter()
            .flat_map(IndexMap::keys)
            .cloned()
    };
    let completed = || rows.iter().filter(|row| row.status == Status::Completed);
    let peak =
        |column: &String| completed().filter_map(|row| row.value(column)).map(f64::abs).fold(0.0, f64::max);
    let reductions = plan.reduce.max.len() + plan.reduce.min.len() + plan.reduce.mean.len();
    let probes = names().filter_map(|name| name.strip_suffix(".ux").map(str::to_owned));
    let probes = probes.filter_map(|probe| {
        ['x', 'y', 'z']
            .map(|axis| format!("{probe}.u{axis}"))
            .into_iter()
            .max_by(|a, b| peak(a).total_cmp(&peak(b)))
    });
    let choices: [Vec<String>; 4] = [
        names().take(reductions).collect(),
        plan.frequency_columns().filter(|column| peak(column) > 0.0).collect(),
        probes.collect(),
        vec![if matches!(plan.task, SweepTask::Modes(_)) { "omega_max" } else { "elastic" }.to_owned()],
    ];
    choices.into_iter().find(|columns| !columns.is_empty()).into_iter().flatten().take(MOST_PANELS).collect()
}

/// A dotted key without its table and name: `young` for `solid.beam.young`.
fn short_key(key: &str) -> &str {
    key.splitn(3, '.').last().filter(|rest| rest.parse::<usize>().is_err()).unwrap_or(key)
}

fn unit(plan: &SweepPlan, column: &str) -> &'static str {
    let name = column.trim_end_matches(')').rsplit(['.', '(']).next().unwrap_or(column);
    match name {
        "ux" | "uy" | "uz" | "cx" | "cy" | "cz" => " (m)",
        "vx" | "vy" | "vz" => " (m/s)",
        "fx" | "fy" | "fz" => " (N)",
        "mx" | "my" | "mz" => " (N m)",
        "stress" | "max_stress" => " (Pa)",
        "kinetic" | "elastic" | "potential" | "total" | "work" | "dissipated" => " (J)",
        "px" | "py" | "pz" => " (kg m/s)",
        "lx" | "ly" | "lz" => " (kg m²/s)",
        "time" | "dt" => " (s)",
        "volume" => " (m³)",
        "omega_max" => " (rad/s)",
        _ if plan.frequency_columns().any(|frequency| frequency == name) => " (Hz)",
        _ => "",
    }
}

pub fn figure(title: &str, plan: &SweepPlan, rows: &[SweepRow], columns: &[String]) -> Figure {
    // Along the axis goes the first of the keys with the most values, and numbers before any others.
    let along = (0..plan.varied.len())
        .rev()
        .max_by_key(|&key| {
            let count = plan.varied[key].values.len();
            (count > 2 && plan.varied[key].cell(0).number().is_some(), count)
        })
        .unwrap_or_default();
    let varied = &plan.varied[along];
    let (mut edges, mut curves) =
        (vec![0.0; varied.values.len()], IndexMap::<String, Vec<(usize, &SweepRow)>>::new());
    for (run, row) in rows.iter().enumerate() {
        let mut choices = plan.choices(run);
        let (_, index) = choices.remove(along);
        let others =
            choices.into_iter().filter(|_| plan.is_crossed).map(|(other, index)| match other.cell(index) {
                Cell::Text(text) => text,
                number => {
                    format!("{} = {}", short_key(&other.key), number.display())
                }
            });
        edges[index] = row.sizes[2];
        curves.entry(others.collect::<Vec<_>>().join(", ")).or_default().push((index, row));
    }
    let omitted = if curves.len() > MOST_CURVES {
        format!(" Only the first {MOST_CURVES} curves are shown.")
    } else {
        String::new()
    };
    curves.truncate(MOST_CURVES);
    let cells: Vec<Cell> = (0..varied.values.len()).map(|index| varied.cell(index)).collect();
    let Abscissa { axis, places, note } = Abscissa::for_curve(&varied.key, &cells, edges);
    let style = |curve: usize| Style {
        marker: if curve == 0 || places.len() > 16 { Marker::Dot } else { Style::nth(curve).marker },
        line: if axis.has_categories() { Line::None } else { Line::Solid(1.8) },
        ..Style::line(Color::clearest(curve))
    };
    let panel = |column: &String| {
        let series = curves.values().enumerate().map(|(curve, runs)| {
            let height = |row: &SweepRow| {
                row.value(column).filter(|_| row.status == Status::Completed).unwrap_or(f64::NAN)
            };
            let mut points: Vec<[f64; 2]> =
                runs.iter().map(|&(index, row)| [places[index], height(row)]).collect();
            points.sort_with(|a, b| a[0].total_cmp(&b[0]));
            Series { points, style: style(curve) }
        });
        let series: Vec<Series> = series.collect();
        let heights = || series.iter().flat_map(|series| &series.points).map(|point| point[1]);
        let (low, high) = (heights().fold(f64::INFINITY, f64::min), heights().fold(0.0, f64::max));
        let y = if low > 0.0 && high > 50.0 * low { Axis::log } else { Axis::linear };
        Panel {
            x: axis.clone(),
            y: y(&format!("{column}{}", unit(plan, column))),
            series,
            ..Panel::default()
        }
    };
    let what = match plan.task {
        SweepTask::Modes(_) => "Natural frequencies.".to_owned(),
        _ if columns[0].ends_with(')') => {
            format!(
                "Each run's history{}, reduced to a number.",
                if plan.reduce.after.0 > 0.0 { " from the time `after` on" } else { "" }
            )
        }
        _ => "At the end of each run.".to_owned(),
    };
    let failed = rows.iter().filter(|row| row.status != Status::Completed).count();
    let failed = if failed > 0 {
        format!(" {failed} of {} runs failed, and have no mark.", rows.len())
    } else {
        String::new()
    };
    Figure {
        title: title.to_owned(),
        caption: format!("{what}{note}{failed}{omitted} sweep.csv has every column."),
        panels: columns.iter().map(panel).collect(),
        columns: 1,
        legend: curves
            .keys()
            .enumerate()
            .filter(|(_, name)| !name.is_empty())
            .map(|(curve, name)| (name.clone(), style(curve)))
            .collect(),
    }
}
