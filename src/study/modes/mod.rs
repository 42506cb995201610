//! The modes study: the lowest natural frequencies.

mod base_state;

use super::mesh_advice::MeshAdvice;
use super::{Destination, Halt, Job, Kind, Results, Study, Work};
use crate::analysis::{FrequencyScales, NaturalMode, frequency_error, has_symmetric_stiffness, lowest_modes};
use crate::bodies::forces::Moment;
use crate::config::Spec;
use crate::config::{Demands, Integrators};
use crate::error::{Error, Result};
use crate::format::{counted, short};
use crate::input::{Count, Document};
use crate::io::{Cell, Table};
use crate::linalg::vectors_kept;
use crate::report::plot::{Axis, Color, Figure, Marker, Panel, Series, Style};
use crate::report::{ModalState, Status};
use crate::scene::Scene;
use base_state::BaseState;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::f64::consts::TAU;
use std::sync::Arc;

const TABLE: &str = "modes.csv";
const FREQUENCY_COLUMNS: [&str; 3] = ["mode", "omega", "frequency"];
const MASS_COLUMNS: [&str; 3] = ["mass_x", "mass_y", "mass_z"];
const FIGURE: &str = "modes";
const DEFAULT_COUNT: u64 = 10;
const MOST_MODES: u64 = 200;

/// Below these fractions of ω_max, a frequency cannot be told from zero.
const SOLID_RESOLUTION: f64 = 3e-9;
const NETWORK_RESOLUTION: f64 = 1e-7;

pub const KIND: Kind = Kind::new::<ModesKeys>("modes", "The lowest natural frequencies.").tables(&[TABLE]);

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct ModesKeys {
    /// How many of the lowest modes.
    count: Option<Count>,
}

impl Study for ModesKeys {
    fn work(&self) -> Work {
        Work::Modes
    }

    fn demands(&self) -> Demands {
        demands()
    }

    fn run(&self, job: &mut Job) -> Result<Results, Halt> {
        run(job, self.clone()).map_err(Halt::from)
    }
}

/// The demands of a modes study, or a sweep of them.
pub fn demands() -> Demands {
    Demands {
        integrators: Integrators::Listed(Vec::new()),
        needs_stiffness: Some("its modes need"),
        is_modal: true,
        ..Demands::default()
    }
}

fn free_dofs(scene: &Scene) -> usize {
    scene.model.released_before(f64::INFINITY).free_dofs()
}

/// Checks what a modes study, or a sweep of them, has in common. Returns the number of modes, and fills it in.
pub fn prepare(job: &Job, count: &mut Option<Count>) -> Result<usize> {
    let default = Count(DEFAULT_COUNT.min(free_dofs(&job.scene) as u64).max(1));
    match count.get_or_insert(default).0 {
        count @ ..=MOST_MODES => {
            let vectors = vectors_kept(count as usize) * job.scene.model.dofs() * size_of::<f64>();
            job.require_memory("study.count", "the vectors of its search", vectors as f64)
                .map(|()| count as usize)
        }
        _ => Err(job.document.error("study.count", format!("must be at most {MOST_MODES}"))),
    }
}

pub fn refuse_too_many(scene: &Scene, document: &Document, count: usize) -> Result<()> {
    match free_dofs(scene) {
        free if free < count => Err(document
            .error("study.count", format!("there is one mode for each free unknown, and that is {free}"))),
        _ => Ok(()),
    }
}

pub struct FoundModes {
    pub modes: Vec<NaturalMode>,
    pub doubts: Vec<String>,
    pub omega_max: f64,
    base: BaseState,
}

impl FoundModes {
    /// `None` without a solid.
    pub fn mesh_advice(&self) -> Option<MeshAdvice> {
        let BaseState { scene, model, state, .. } = &self.base;
        let error = || frequency_error(&scene.bodies, model, state, &self.modes);
        scene.bodies.has_solids().then(|| MeshAdvice::of_modes(&error()))
    }
}

/// The modes about the experiment's [`BaseState`]. The error says what failed.
pub fn find(spec: &Spec, scene: &Arc<Scene>, count: usize) -> Result<FoundModes, String> {
    let base = BaseState::new(spec, scene)?;
    let (model, omega_max) = (base.stiffened_model(), base.omega_max());
    let resolution = omega_max * if scene.bodies.has_bonds() { NETWORK_RESOLUTION } else { SOLID_RESOLUTION };
    let modes = lowest_modes(&model, &base.state, count, FrequencyScales { omega_max, resolution })
        .ok_or("The eigenvalues did not converge.")?;
    let lowest = modes[0].omega;
    let is_imprecise = |mode: &NaturalMode| mode.omega > 0.0 && mode.omega < NETWORK_RESOLUTION * omega_max;
    let doubt = if !has_symmetric_stiffness(&model, &base.state) {
        let cause = if model.loads.terms().any(|load| load.downcast::<Moment>().is_some()) {
            "a moment keeps its direction while what it acts on turns"
        } else {
            "a pressure acts on a surface with a free edge"
        };
        Some(format!(
            "{cause}, so its stiffness is not symmetric. These modes leave that part out, and can be wrong in frequency and in sign; simulate it instead"
        ))
    } else if lowest == 0.0 && !scene.bodies.has_bonds() && !model.pinned.is_empty() {
        Some(format!(
            "the pins leave some rigid motion free, or else a mode is below {} rad/s, where round-off hides it",
            short(resolution)
        ))
    } else if lowest < 0.0 {
        Some("the equilibrium is unstable, as past a buckling load; a negative omega is the rate at which its mode grows".to_owned())
    } else if modes.iter().any(is_imprecise) && !scene.bodies.iter().all(|body| body.has_slopes()) {
        // A thin body's bending is a term of its own, which the round-off of its stretching hardly touches.
        Some("some modes are below 1e-7 of ω_max, where round-off can cost them digits".to_owned())
    } else {
        None
    };
    Ok(FoundModes { modes, doubts: base.doubts().into_iter().chain(doubt).collect(), omega_max, base })
}

fn run(job: &mut Job, mut keys: ModesKeys) -> Result<Results> {
    job.options.refuse_sharding()?;
    if job.options.resume {
        return Err(Error::new("--resume", "the modes study is one solve, so there is nothing to resume"));
    }
    let count = prepare(job, &mut keys.count)?;
    job.record(&keys);
    refuse_too_many(&job.scene, &job.document, count)?;
    let results = Results::new(job, Some(Destination::claim(job, &[TABLE], &[FIGURE])?));
    let found = find(&job.spec, &job.scene, count);
    let results = Results { stepping: job.started.elapsed().as_secs_f64() - results.setup, ..results };
    let found = match found {
        Ok(found) => found,
        Err(failure) => {
            return Ok(Results { status: Status::NotConverged, findings: vec![failure], ..results });
        }
    };
    let mesh_error = found.mesh_advice();
    let FoundModes { modes, doubts, omega_max, base } = found;
    let state = base.summarize(modes[0].omega >= 0.0);
    for doubt in doubts {
        job.warn(format!("study: {doubt}"));
    }
    let row = |(number, mode): (u64, &NaturalMode)| {
        [number.into(), mode.omega.into(), (mode.omega / TAU).into()]
            .into_iter()
            .chain(mode.effective_mass.map(Cell::from))
            .collect()
    };
    let table = Table::new(TABLE, &[FREQUENCY_COLUMNS, MASS_COLUMNS].concat(), (1..).zip(&modes).map(row));
    let rigid = modes.iter().filter(|mode| mode.omega == 0.0).count();
    let notes = [
        Some(base_state::finding(&state)),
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
        mesh_error,
        omega_max: Some(omega_max),
        findings: table
            .with_columns(|column| FREQUENCY_COLUMNS.contains(&column))
            .first_lines()
            .into_iter()
            .chain(notes.into_iter().flatten())
            .collect(),
        figures: vec![(FIGURE, figure(job, &modes, omega_max, &state))],
        modal_state: Some(state),
        tables: vec![table],
        ..results
    })
}

fn figure(job: &Job, modes: &[NaturalMode], omega_max: f64, state: &ModalState) -> Figure {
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
    let about = base_state::describe(state);
    Figure {
        title: format!("{}: natural frequencies", job.title()),
        caption: format!(
            "Undamped, about {about}; the highest of the mesh is {} Hz. Below: the fraction of the free mass that the modes so far move along each axis. A mode that adds none, such as a twist, is not excited by shaking the pins along it.",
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
