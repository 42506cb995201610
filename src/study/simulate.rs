//! A single simulation, and its history.

use super::traces::Traces;
use super::{Destination, Job, Results, step_advice};
use crate::error::Result;
use crate::format::{counted, point, short};
use crate::math::at_node;
use crate::newton::SolveFailure;
use crate::output::{Cell, Csv, Folder, Progress, Status, Table};
use crate::registry::IntegratorEntry;
use crate::scene::{DEFAULT_INTEGRATOR, Scene, Schedule};
use crate::simulation::{History, Simulation, Stop};
use std::time::{Duration, Instant};

const HISTORY: &str = "history.csv";

/// A run is stopped once it has gained this multiple of the energy supplied to it. That is far beyond
/// a stability study's rule, so that a transient can be watched; past `SUSPECT_GAIN` it gets a warning.
const DIVERGED_GAIN: f64 = 1e6;
const SUSPECT_GAIN: f64 = 100.0;

/// A run that is killed loses at most this much of its history.
const SAVE_INTERVAL: Duration = Duration::from_millis(250);

/// The probes that the closing summary has room for.
const PROBES_SUMMARIZED: usize = 4;

pub fn run(job: &mut Job) -> Result<(Destination, Results)> {
    let name = job.spec.time.integrator.get_or_insert(DEFAULT_INTEGRATOR.to_owned()).clone();
    let integrator = job.integrator("time.integrator", &name)?;
    let schedule = job.spec.time.schedule(&job.scene, job.document)?;
    job.warn_of_unused_solver(&[integrator]);
    step_advice::warning(&job.scene, integrator, schedule).into_iter().for_each(|warning| job.warn(warning));
    let mut destination = job.open(&[HISTORY], Traces::figure_names(&job.scene))?;

    let scene = &job.scene;
    let mut simulation = Simulation::new(scene, (integrator.new)(), scene.start.clone());
    let mut log = Log::new(scene);
    let setup = job.started.elapsed().as_secs_f64();
    let stop =
        log.run(&mut simulation, schedule, &mut destination.folder, job.progress("steps", schedule.steps))?;

    let last_row = log
        .history
        .columns
        .iter()
        .zip(&log.history.row)
        .map(|(column, &value)| vec![Cell::from(column.as_str()), value.into()]);
    let (status, ending) = match stop {
        None => (Status::Completed, ""),
        Some(Stop::NotConverged(_)) => {
            (Status::NotConverged, "; stopped early, where a solve did not converge")
        }
        Some(Stop::Gained | Stop::NotFinite) => (Status::Diverged, "; stopped early, where it diverged"),
    };
    let method = format!("{name}, h = {} s{ending}.", short(schedule.dt));
    let results = Results {
        status,
        steps: simulation.steps,
        counts: simulation.counts(),
        setup,
        stepping: log.stepping.as_secs_f64(),
        findings: match stop {
            None => describe_success(&simulation, scene, &name, schedule),
            Some(stop) => describe_failure(&simulation, scene, integrator, schedule, stop),
        },
        tables: vec![Table::new("The last row of history.csv", &["column", "value"], last_row)],
        figures: log.traces.figures(scene, job.title(), &method, schedule.dt),
    };
    log.doubts().filter(|_| stop.is_none()).for_each(|doubt| job.warn(doubt));
    Ok((destination, results))
}

/// What is kept of a run as it goes.
struct Log {
    history: History,
    traces: Traces,
    stepping: Duration,
    peak_gain: f64,
    first_inversion: Option<u64>,
}

impl Log {
    fn new(scene: &Scene) -> Self {
        Self {
            history: History::new(scene),
            traces: Traces::new(scene),
            stepping: Duration::ZERO,
            peak_gain: 0.0,
            first_inversion: None,
        }
    }

    /// Steps to the end, or until the run stops, with a row of history for every finite state.
    fn run(
        &mut self,
        simulation: &mut Simulation,
        schedule: Schedule,
        folder: &mut Folder,
        progress: Progress,
    ) -> Result<Option<Stop>> {
        let mut csv = Csv::new(&self.history.columns);
        let (mut saved, mut stop) = (Instant::now(), None);
        for step in 0..=schedule.steps {
            let began = Instant::now();
            if step > 0 {
                stop = simulation.advance(schedule.step(step), DIVERGED_GAIN).err();
                progress.advance();
            }
            let survey = self.history.measure(simulation);
            self.stepping += began.elapsed();
            if simulation.steps == step {
                csv.push_row(self.history.row.iter().map(|&value| value.into()));
                self.traces.record(simulation);
                self.peak_gain = self.peak_gain.max(simulation.ledger.gain());
                self.first_inversion = self.first_inversion.or((survey.inverted > 0).then_some(step));
            }
            if stop.is_some() {
                break;
            }
            if saved.elapsed() > SAVE_INTERVAL {
                folder.write(HISTORY, &csv.text)?;
                csv.text.clear();
                saved = Instant::now();
            }
        }
        folder.write(HISTORY, &csv.text).map(|()| stop)
    }

    /// What casts doubt on a run that reached its end.
    fn doubts(&self) -> impl Iterator<Item = String> + use<> {
        let gain = short(self.peak_gain);
        let unstable = (self.peak_gain > SUSPECT_GAIN).then(|| format!("the energy rose by {gain} times what was supplied, so the run is unstable; take a smaller step"));
        let inverted = self.first_inversion.map(|step| {
            format!("elements turned inside out, first at step {step}; see the `inverted` column")
        });
        unstable.into_iter().chain(inverted)
    }
}

fn describe_success(
    simulation: &Simulation,
    scene: &Scene,
    integrator: &str,
    schedule: Schedule,
) -> Vec<String> {
    let (counts, ledger) = (simulation.counts(), &simulation.ledger);
    let mut lines = vec![format!(
        "{integrator} took {} of {} s, to time {} s.",
        counted(schedule.steps, "step"),
        short(schedule.dt),
        short(schedule.end)
    )];
    if counts.newton_iterations > 0 {
        lines.push(format!(
            "Solver: {} and {}.",
            counted(counts.newton_iterations, "iteration"),
            counted(counts.factorizations, "factorisation")
        ));
    }
    let (change, verb) =
        (ledger.numerical_change(), if ledger.numerical_change() > 0.0 { "added" } else { "removed" });
    lines.push(format!(
        "Energy: the integrator {verb} {} J, of {} J of energy of motion.",
        short(change.abs()),
        short(ledger.available())
    ));
    let moved = |node| point(&at_node(&simulation.state.displacement, node));
    lines.extend(scene.probes.iter().take(PROBES_SUMMARIZED).map(|probe| {
        format!(
            "Probe {} at {} ends displaced by {} m.",
            probe.name,
            point(&scene.model.nodes.rest[probe.node]),
            moved(probe.node)
        )
    }));
    lines
}

fn describe_failure(
    simulation: &Simulation,
    scene: &Scene,
    integrator: &IntegratorEntry,
    schedule: Schedule,
    stop: Stop,
) -> Vec<String> {
    let step = simulation.steps + u64::from(stop != Stop::Gained);
    let place = format!("at step {step} of {} (time {} s)", schedule.steps, short(schedule.step(step).0));
    let what = match stop {
        Stop::Gained => {
            format!("diverged {place}: the energy rose by over a million times what was supplied")
        }
        Stop::NotFinite => {
            format!("diverged {place}: the energy is not finite, as when a neo-hookean element inverts")
        }
        Stop::NotConverged(failure) => format!("did not converge {place}: {failure}"),
    };
    let jumping = scene
        .model
        .pins
        .iter()
        .find(|pin| pin.motion.jumps_between(schedule.step(step - 1).0, schedule.step(step).0));
    let remedy = match (stop, step_advice::predicted_dt(scene, integrator)) {
        _ if let Some(pin) = jumping => format!("spreading the jump of pin `{}` over some steps", pin.name),
        (Stop::NotConverged(SolveFailure::IterationLimit), _) => {
            "a larger solver.max_iterations, or a smaller time.dt".to_owned()
        }
        (Stop::NotConverged(_), _) => {
            "a smaller time.dt, or material = \"stable-neo-hookean\" if elements are being crushed".to_owned()
        }
        (_, Some(limit)) if schedule.dt > limit => format!(
            "a step below the predicted limit of {} s, or integrator = \"backward-euler\"",
            short(limit)
        ),
        (_, Some(limit)) => format!(
            "a smaller step, since deformation can lower the limit of {} s predicted at rest, or integrator = \"backward-euler\"",
            short(limit)
        ),
        _ if integrator.name == DEFAULT_INTEGRATOR => "a smaller time.dt".to_owned(),
        _ => "a smaller time.dt, or integrator = \"backward-euler\"".to_owned(),
    };
    vec![
        format!("{} {what}.", integrator.name),
        format!("Try {remedy}."),
        format!("{HISTORY} holds steps 0 to {}.", simulation.steps),
    ]
}
