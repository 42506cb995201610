//! The modes study: the lowest natural frequencies.

use super::simulate::STEPPING_KEYS;
use super::{Job, Results};
use crate::error::Result;
use crate::format::{counted, short};
use crate::model::{Mode, Side, State};
use crate::output::{Cell, Status, Table};
use crate::plot::{Axis, Color, Figure, Marker, Panel, Series, Style};
use crate::scene::{Count, Document, Scene, Spec};
use std::f64::consts::TAU;

const TABLE: &str = "modes.csv";
const FIGURE: &str = "modes";
const DEFAULT_COUNT: u64 = 10;
const MOST_MODES: u64 = 200;

/// Checks what a modes study, or a sweep of them, has in common, and returns the number of modes.
pub fn prepare(job: &mut Job) -> Result<usize> {
    job.ignore(&STEPPING_KEYS, "modes take no steps");
    if job.spec.time.start.is_none() {
        job.ignore(&["load"], "modes are of the unloaded rest shape, unless time.start = \"static\"");
    }
    job.warn_of_unused(&[]);
    let default = Count(DEFAULT_COUNT.min(job.scene.model.free_unknowns() as u64).max(1));
    match job.study().count.get_or_insert(default).0 {
        count @ ..=MOST_MODES => Ok(count as usize),
        _ => Err(job.document.error("study.count", format!("must be at most {MOST_MODES}"))),
    }
}

pub fn refuse_too_many(scene: &Scene, document: &Document, count: usize) -> Result<()> {
    match scene.model.free_unknowns() {
        free if free < count => Err(document
            .error("study.count", format!("there is one mode for each free unknown, and that is {free}"))),
        _ => Ok(()),
    }
}

/// About the rest shape, or about the equilibrium that the experiment starts from. The error says what failed.
pub fn find(spec: &Spec, scene: &Scene, count: usize) -> Result<Vec<Mode>, String> {
    let state = match spec.time.start {
        Some(_) => {
            let start = scene
                .start()
                .map_err(|failure| format!("The equilibrium at time 0 was not found: {failure}."))?;
            State { load_factors: scene.model.load_factors(0.0, Side::Before).collect(), ..start.clone() }
        }
        None => scene.model.unloaded(),
    };
    scene
        .model
        .lowest_modes(&state, count, scene.fastest_mode().omega)
        .ok_or_else(|| "The eigenvalues did not converge.".to_owned())
}

pub fn run(job: &mut Job) -> Result<Results> {
    job.refuse_batch_options()?;
    let count = prepare(job)?;
    refuse_too_many(&job.scene, &job.document, count)?;
    let results = job.results(Some(job.open(&[TABLE], &[FIGURE])?));
    let (found, omega_max) = (find(&job.spec, &job.scene, count), job.scene.fastest_mode().omega);
    let results = Results {
        stepping: job.started.elapsed().as_secs_f64() - results.setup,
        omega_max: Some(omega_max),
        ..results
    };
    let modes = match found {
        Ok(modes) => modes,
        Err(failure) => {
            return Ok(Results { status: Status::NotConverged, findings: vec![failure], ..results });
        }
    };
    if modes[0].omega < 0.0 {
        job.warn(
            "study: the equilibrium is unstable; a negative omega is the rate at which its mode grows"
                .to_owned(),
        );
    }
    let row = |(number, mode): (u64, &Mode)| {
        [number.into(), mode.omega.into(), (mode.omega / TAU).into()]
            .into_iter()
            .chain(mode.effective_mass.map(Cell::from))
            .collect()
    };
    let table = Table::new(
        TABLE,
        &["mode", "omega", "frequency", "mass_x", "mass_y", "mass_z"],
        (1..).zip(&modes).map(row),
    );
    let rigid = modes.iter().filter(|mode| mode.omega == 0.0).count();
    let notes = [
        (omega_max > 0.0).then(|| {
            format!(
                "ω_max is {} rad/s, so Verlet is stable up to {} s.",
                short(omega_max),
                short(2.0 / omega_max)
            )
        }),
        (rigid > 0).then(|| {
            format!("Rigid motions and mechanisms have omega = 0: {} here.", counted(rigid, "mode"))
        }),
    ];
    Ok(Results {
        findings: table
            .with_columns(|column| !column.starts_with("mass"))
            .first_lines()
            .into_iter()
            .chain(notes.into_iter().flatten())
            .collect(),
        figures: vec![(FIGURE, figure(job, &modes, omega_max))],
        tables: vec![table],
        ..results
    })
}

fn figure(job: &Job, modes: &[Mode], omega_max: f64) -> Figure {
    let x = Axis::categories("mode", (1..=modes.len()).map(|number| number.to_string()).collect());
    let frequencies = Series {
        points: (0..).zip(modes).map(|(place, mode)| [f64::from(place), mode.omega / TAU]).collect(),
        style: Style::marks(Color::INK, Marker::Dot),
    };
    let style = |axis: usize| Style { marker: Style::nth(axis).marker, ..Style::line(Color::clearest(axis)) };
    let masses = [0, 1, 2].map(|axis| {
        let sums = (0..modes.len()).map(|last| {
            [last as f64, 100.0 * modes[..=last].iter().map(|mode| mode.effective_mass[axis]).sum::<f64>()]
        });
        Series { points: sums.collect(), style: style(axis) }
    });
    let about = if job.spec.time.start.is_some() { "the equilibrium at time 0" } else { "the rest shape" };
    Figure {
        title: format!("{}: natural frequencies", job.title()),
        caption: format!(
            "Undamped, about {about}; the highest of the mesh is {} Hz. Below: the share of the free mass that the modes so far move along each axis. A mode that adds none, such as a twist, is not excited by shaking the pins along it.",
            short(omega_max / TAU)
        ),
        panels: vec![
            Panel {
                x: x.clone(),
                y: Axis::linear("frequency (Hz)"),
                series: vec![frequencies],
                ..Panel::default()
            },
            Panel {
                x,
                y: Axis::linear("effective mass so far (%)").within(-5.0, 105.0),
                series: masses.into(),
                ..Panel::default()
            },
        ],
        columns: 1,
        legend: ["x", "y", "z"]
            .into_iter()
            .enumerate()
            .map(|(axis, name)| (format!("along {name}"), style(axis)))
            .collect(),
    }
}
