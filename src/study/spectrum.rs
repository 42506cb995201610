//! The spectrum study: what each integrator does to one vibration, and where it is stable.

use super::families::{Member, figure_by_family};
use super::{Batch, Halt, Job, Kind, Results, Study, Work, selection};
use crate::analysis::{Amplification, Oscillator, StabilityLimit, stability_limit};
use crate::config::{Demands, Integrators, Scope};
use crate::format::short;
use crate::input::Numbers;
use crate::io::{Cell, Table};
use crate::math::SortWith;
use crate::methods::MethodEntry;
use crate::report::plot::{Axis, Color, Figure, Line, Marker, Panel, Series, Style, Tile};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const TABLE: &str = "spectrum.csv";
const FIGURES: [&str; 2] = ["spectrum", "regions"];

/// Beyond these, round-off in the step hides what is measured.
const OMEGA_DT: std::ops::RangeInclusive<f64> = 1e-6..=1e7;

/// The regions are drawn for |Re λh| and |Im λh| up to this, from a grid of so many rows and columns.
const EXTENT: f64 = 5.8;
const ROWS: usize = 125;
const COLUMNS: usize = 161;

const LARGEST_RADIUS: f64 = 1.25;

/// With fewer values than this, each gets a marker.
const FEW_VALUES: usize = 16;

pub const KIND: Kind = Kind::new::<SpectrumKeys>(
    "spectrum",
    "Spectral radius, damping, period error and stability regions, on an oscillator.",
)
.scope(Scope::Oscillator)
.tables(&[TABLE]);

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct SpectrumKeys {
    /// By default, every scheme and every integrator but the constraint methods and deepwarp.
    integrators: Option<Vec<String>>,
    /// The values of ω h.
    omega_dt: Numbers,
}

impl Study for SpectrumKeys {
    fn work(&self) -> Work {
        Work::Oscillator
    }

    fn demands(&self) -> Demands {
        Demands {
            integrators: Integrators::listed_or(&self.integrators, Integrators::All),
            ..Demands::default()
        }
    }

    fn run(&self, job: &mut Job) -> Result<Results, Halt> {
        run(job, self.clone())
    }
}

#[derive(Deserialize, Serialize)]
struct Measured {
    /// For each ω h: the spectral radius, the damping ratio and the period error.
    rows: Vec<[Option<f64>; 3]>,
    /// The stable spans of Re λh, in each row of the upper half plane.
    spans: Vec<Vec<[f64; 2]>>,
}

fn run(job: &mut Job, mut keys: SpectrumKeys) -> Result<Results, Halt> {
    let integrators = selection::compared(job, &mut keys.integrators, false)?;
    job.record(&keys);
    let values = keys.omega_dt.values().and_then(|values| {
        let outside = values.iter().find(|value| !OMEGA_DT.contains(value));
        outside.map_or(Ok(values.clone()), |&value| {
            Err(format!("each value must be from 1e-6 to 1e7, found {}", short(value)))
        })
    });
    let values = values.map_err(|cause| job.document.error("study.omega_dt", cause))?;
    let batch = Batch { groups: integrators.len(), is_timed: false, tables: &[TABLE], figures: &FIGURES };
    let (results, measured) = batch.perform(job, |group, store| {
        let integrator = &integrators[group];
        let rows = || values.iter().map(|&omega_dt| measure(integrator, omega_dt)).collect();
        store.recall(&format!("integrator-{group}"), |_| {
            Ok(Measured { rows: rows(), spans: (0..ROWS).map(|row| stable_spans(integrator, row)).collect() })
        })
    })?;
    let rows = integrators.iter().zip(&measured).flat_map(|(integrator, measured)| {
        values.iter().zip(&measured.rows).map(|(&value, row)| {
            [integrator.name.as_str().into(), value.into()].into_iter().chain(row.map(Cell::from)).collect()
        })
    });
    let figures = [
        figure_by_family(&integrators, &|members| {
            curves(job.title(), &integrators, members, &values, &measured)
        }),
        regions(job.title(), &integrators, &measured),
    ];
    Ok(Results {
        findings: Table::new(
            "",
            &["integrator", "order", "stable up to ω h", "radius at ω h = 1e6"],
            integrators.iter().map(overview),
        )
        .to_lines(),
        tables: vec![Table::new(
            TABLE,
            &["integrator", "omega_dt", "spectral_radius", "damping_ratio", "period_error"],
            rows,
        )],
        figures: FIGURES.into_iter().zip(figures).collect(),
        ..results
    })
}

/// A step turns the vibration by the angle Ω̄ in place of ω h, and scales it by exp(−ξ Ω̄).
fn measure(integrator: &MethodEntry, omega_dt: f64) -> [Option<f64>; 3] {
    let map = Amplification::of(&|| (integrator.new)(), omega_dt, 0.0);
    let vibration = map.as_ref().and_then(Amplification::vibration);
    [
        map.as_ref().map(Amplification::spectral_radius),
        vibration.map(|[modulus, angle]| -modulus.ln() / angle),
        vibration.map(|[_, angle]| omega_dt / angle - 1.0),
    ]
}

fn overview(integrator: &MethodEntry) -> Vec<Cell> {
    let (limit, radius) = match stability_limit(&|| (integrator.new)(), 0.0, 1.0) {
        StabilityLimit::Zero => ("never".into(), None),
        StabilityLimit::At(limit) => (limit.into(), None),
        StabilityLimit::Unlimited => {
            ("always".into(), measure(integrator, 1e6)[0].map(|radius| (radius * 1e3).round() / 1e3))
        }
    };
    vec![integrator.name.as_str().into(), u64::from((integrator.new)().order()).into(), limit, radius.into()]
}

/// λ and its conjugate are the roots of an oscillator with stiffness |λ|² and damping −2 Re λ.
fn stable_spans(integrator: &MethodEntry, row: usize) -> Vec<[f64; 2]> {
    let imaginary = EXTENT * (row as f64 + 0.5) / ROWS as f64;
    let reals: Vec<f64> =
        (0..COLUMNS).map(|column| EXTENT * (2.0 * column as f64 / (COLUMNS - 1) as f64 - 1.0)).collect();
    let oscillators: Vec<Oscillator> = reals
        .iter()
        .map(|real| Oscillator { stiffness: real * real + imaginary * imaginary, damping: -2.0 * real })
        .collect();
    let growth = |map: Option<Amplification>| {
        map.map_or(1.0, |map| (map.spectral_radius() - 1.0 - map.uncertainty(EXTENT)).min(1.0))
    };
    let method = (integrator.new)();
    let known = |&real: &f64| {
        let factor = method.stability_function(nalgebra::Complex::new(real, imaginary))?;
        Some((factor.re.hypot(factor.im) - 1.0).min(1.0))
    };
    let growths: Vec<f64> = reals.iter().map(known).collect::<Option<_>>().unwrap_or_else(|| {
        let batches = oscillators.chunks(integrator.info.most_oscillators.unwrap_or(COLUMNS));
        let maps = batches.flat_map(|batch| Amplification::of_each(&|| (integrator.new)(), batch, 1.0));
        maps.map(growth).collect()
    });
    let crossings =
        reals.windows(2).zip(growths.windows(2)).filter(|(_, growth)| (growth[0] > 0.0) != (growth[1] > 0.0));
    let crossings =
        crossings.map(|(real, growth)| real[0] + (real[1] - real[0]) * growth[0] / (growth[0] - growth[1]));
    let edges: Vec<f64> =
        (growths[0] <= 0.0).then_some(-EXTENT).into_iter().chain(crossings).chain([EXTENT]).collect();
    edges.as_chunks().0.to_vec()
}

/// Growth is negative damping, which a log axis leaves out. Fast growth has no period worth showing.
fn plotted(&[radius, damping, period]: &[Option<f64>; 3]) -> [Option<f64>; 3] {
    [radius, damping, period.filter(|_| radius < Some(LARGEST_RADIUS)).map(f64::abs)]
}

fn curves(
    title: &str,
    integrators: &[MethodEntry],
    members: &[Member],
    values: &[f64],
    measured: &[Measured],
) -> Figure {
    let style = |member: &Member| if values.len() < FEW_VALUES { member.marked() } else { member.overlaid() };
    let axes = [
        Axis::linear("spectral radius").within(-0.05, LARGEST_RADIUS),
        Axis::log("damping ratio").within(1e-8, 10.0),
        Axis::log("|period error|").within(1e-8, 10.0),
    ];
    let panel = |(quantity, y): (usize, Axis)| {
        let curve = |member: &Member| {
            let mut points: Vec<[f64; 2]> = values
                .iter()
                .zip(&measured[member.index].rows)
                .map(|(&value, row)| [value, plotted(row)[quantity].unwrap_or(f64::NAN)])
                .collect();
            points.sort_with(|a, b| a[0].total_cmp(&b[0]));
            Series { points, style: style(member) }
        };
        let mut series: Vec<Series> = members.iter().map(curve).collect();
        series.sort_with_key(|series| matches!(series.style.line, Line::Dashed(_)));
        Panel { x: Axis::log("ω h"), y, series, ..Panel::default() }
    };
    Figure {
        title: format!("{title}: one undamped vibration"),
        caption: "Measured by stepping a mass on a spring. A radius above 1 is unstable. The damping ratio is the integrator's own, and has no curve where it is \
                  zero or negative; the period error is the period of the steps over the true one, less 1. spectrum.csv has their signs."
            .to_owned(),
        panels: axes.into_iter().enumerate().map(panel).collect(),
        columns: 1,
        legend: members.iter().map(|member| (integrators[member.index].name.clone(), style(member))).collect(),
    }
}

fn regions(title: &str, integrators: &[MethodEntry], measured: &[Measured]) -> Figure {
    let panel = |(integrator, measured): (&MethodEntry, &Measured)| {
        let style = Style::filled(Color::nth(integrator.rank).pale(), Marker::None);
        let strips = measured.spans.iter().enumerate().flat_map(|(row, spans)| {
            let [low, high] = [row, row + 1].map(|edge| EXTENT * edge as f64 / ROWS as f64);
            spans.iter().flat_map(move |&x| [[low, high], [-high, -low]].map(|y| Tile { x, y, style }))
        });
        let axes = [[[-EXTENT, 0.0], [EXTENT, 0.0]], [[0.0, -EXTENT], [0.0, EXTENT]]];
        Panel {
            title: integrator.name.clone(),
            x: Axis::linear("Re λh").within(-EXTENT, EXTENT),
            y: Axis::linear("Im λh").within(-EXTENT, EXTENT),
            areas: strips.collect(),
            series: axes
                .map(|ends| Series {
                    points: ends.into(),
                    style: Style { line: Line::Solid(0.7), ..Style::line(Color::GREY) },
                })
                .into(),
            aspect: Some(1.0),
            ..Panel::default()
        }
    };
    Figure {
        title: format!("{title}: stability regions"),
        caption: "Shaded where no solution of the steps grows, on the damped oscillator whose own solutions are exp(λt) and its conjugate. \
                  An undamped vibration lies on the imaginary axis, and the true motion is stable to its left."
            .to_owned(),
        panels: integrators.iter().zip(measured).map(panel).collect(),
        columns: integrators.len().div_ceil(integrators.len().div_ceil(4)).max(2),
        legend: Vec::new(),
    }
}
