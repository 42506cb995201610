//! A single simulation or a series of equilibria, and its history.

mod baked;
mod contacts;
mod division;
mod figures;
mod findings;
mod frames;
mod loading;
mod monitor;
mod obstacle_frames;
mod peak_stress;
mod pin_centers;
mod recorder;
mod resume;
mod scenery;
mod statics;
mod stepping;
mod traces;
mod unresolved;
mod view;

pub use baked::everything as bake;
pub use figures::{LEFTOVERS, LEFTOVERS_CAPTION};
pub use findings::explain_stop;
pub use frames::{REEL, claim_stale_frames, film};
pub use monitor::RunMonitor;
pub use pin_centers::summarize as summarize_pins;
pub use resume::load_checkpoint;
pub use scenery::{floor, scenery};
pub use statics::{STATIC, steps_or_default};
pub use stepping::TimeStepping;
pub use traces::Traces;
pub use view::View;

pub use crate::results::checkpoint::CHECKPOINT;

use super::mesh_advice::MeshAdvice;
use super::{Destination, Job, Results, destination};
use crate::error::{Result, SolveFailure};
use crate::integrate::StepControl;
use crate::io::{Cell, Table};
use crate::report::{Status, video};
use crate::results::checkpoint::Checkpoint;
use crate::results::{Effort, Folder};
use crate::sim::{Diagnostics, Simulation, Stop};
use baked::BAKED;
use contacts::CONTACTS;
use figures::{PlotKind, Plots};
use frames::{Frames, INDEX};
use recorder::Recorder;
use statics::StaticKeys;

pub const HISTORY: &str = "history.csv";

/// The attempts that adaptive steps rejected, from which a resumed run plots them.
const REJECTED: &str = "rejected.csv";

/// What a simulation can leave in its folder, besides its history, its figures and its video.
pub const FILES: [&str; 6] = [INDEX, REEL, CHECKPOINT, BAKED, REJECTED, CONTACTS];

pub fn status(stop: Option<Stop>) -> Status {
    match stop {
        None => Status::Completed,
        Some(Stop::NotConverged(_)) => Status::NotConverged,
        Some(Stop::Gained | Stop::NotFinite) => Status::Diverged,
    }
}

/// What a video says of a run, and what it adds once the run has ended.
pub fn video_caption(name: &str, control: StepControl, status: Status) -> (String, &'static str) {
    (
        format!("{name}, {}", TimeStepping::describe_steps(control)),
        if status == Status::Completed { "" } else { status.name() },
    )
}

/// A run whose input has been checked and whose folder has been claimed. Nothing has been written yet.
struct ClaimedRun {
    stepping: TimeStepping,
    checkpoint: Option<Checkpoint>,
    /// Whether it writes [`REJECTED`].
    lists_rejected: bool,
    plots: Vec<PlotKind>,
    destination: Destination,
}

impl ClaimedRun {
    fn new(job: &mut Job) -> Result<Self> {
        job.options.refuse_sharding()?;
        let stepping = TimeStepping::of(job)?;
        if let Some(warning) = stepping.warning(&job.scene) {
            job.warn(warning);
        }
        let folder = destination::lock(job)?;
        let checkpoint = resume::checkpoint_to_resume(job, &stepping)?;
        let output = job.spec.output.clone();
        if output.bake && !baked::has_cloth(&job.scene) {
            return Err(job.document.error(
                "output.bake",
                "only cloth is baked, and there is none; frames = \"obj\" writes any body",
            ));
        }
        let lists_rejected = stepping.is_adaptive() && (output.checkpoint.is_some() || checkpoint.is_some());
        let optional = [
            (INDEX, output.frames.is_some()),
            (CHECKPOINT, output.checkpoint.is_some()),
            (REJECTED, lists_rejected),
            (CONTACTS, job.scene.model.constraint.is_some()),
            (BAKED, output.bake),
        ];
        let mut files = vec![HISTORY];
        files.extend(optional.into_iter().filter(|(_, is_wanted)| *is_wanted).map(|(name, _)| name));
        if output.video().is_some() {
            files.extend(video::FILES);
            files.push(REEL);
        }
        let plots = figures::kinds(&job.scene, &stepping);
        let figures: Vec<&str> = plots.iter().map(|kind| kind.name()).collect();
        let mut destination = match &checkpoint {
            Some(checkpoint) => {
                let mut kept = vec![CHECKPOINT];
                kept.extend(checkpoint.marks.iter().map(|(name, _)| name.as_str()));
                Destination::plan(job, folder, &files, &figures, &kept)?
            }
            None => Destination::claim_locked(job, folder, &files, &figures)?,
        };
        Frames::claim(job, checkpoint.as_ref().map(|own| own.snapshot.steps()), &mut destination.folder)?;
        Ok(Self { stepping, checkpoint, lists_rejected, plots, destination })
    }
}

/// Makes all the checks and the claims of [`run`], and takes no step.
pub fn claim(job: &mut Job) -> Result<Destination> {
    Ok(ClaimedRun::new(job)?.destination)
}

pub fn run(job: &mut Job) -> Result<(Results, Traces)> {
    let ClaimedRun { stepping, checkpoint, lists_rejected, plots, mut destination } = ClaimedRun::new(job)?;
    let started = Simulation::new(&job.scene, (stepping.integrator.new)(), stepping.step_control);
    let mut recorder = Recorder::new(job, &stepping, lists_rejected);
    let mut results = Results::new(job, None);
    let folder = &mut destination.folder;
    match started {
        Err(failure) => {
            results = failed_start(job, failure, folder);
            if folder.has_earlier_results() {
                return Ok((results, recorder.traces));
            }
            recorder.save(folder)?;
        }
        Ok(mut simulation) => {
            simulation.track_strain_peak();
            if let Some(checkpoint) = checkpoint {
                recorder.resume(checkpoint, &mut simulation, &job.out, folder)?;
                results.resumed_from = simulation.steps;
                let columns = if recorder.lacks_columns() {
                    " The history keeps its columns, without the components of the probes' stress."
                } else {
                    ""
                };
                results.postscript =
                    Some(format!("It went on from the checkpoint at step {}.{columns}", simulation.steps));
            }
            let earlier = recorder.log.stepping;
            let stop =
                recorder.run(&mut simulation, stepping.step_control, folder, job.progress("steps", 1))?;
            results.status = status(stop);
            results.stepping = recorder.log.stepping - earlier;
            results.effort = Effort { steps: simulation.steps, counts: simulation.counts() };
            results.mesh_error = MeshAdvice::of_run(&simulation);
            results.energy_lost = (!stepping.is_static).then(|| -simulation.ledger.numerical_change());
            if stepping.is_static || simulation.counts().divided_steps > 0 {
                peak_stress::update_between_rows(&mut recorder.log.peak_stress, &simulation);
            }
            results.peak_stress = peak_stress::summarize(recorder.log.peak_stress, &job.scene);
            if let Some(stop) = stop {
                results.mesh_error = results.mesh_error.map(MeshAdvice::without_text);
                results.findings = findings::failure(&simulation, &stepping, stop);
            } else {
                results.findings = findings::success(&simulation, &stepping, &recorder.traces);
                results.findings.extend(pin_centers::describe(&job.scene.model.pins));
                if let Some(peak) = &results.peak_stress {
                    results.findings.push(peak_stress::describe(peak, stepping.step_control));
                }
                for doubt in findings::doubts(&simulation, &stepping, recorder.log, &recorder.diagnostics) {
                    job.warn(doubt);
                }
                if job.spec.output.bake {
                    folder.write(BAKED, baked::cloth(simulation.scene(), &simulation.state))?;
                }
            }
            write_video(job, &stepping, results.status, folder)?;
        }
    }
    let plotter = Plots::new(&recorder.traces, &job.scene, job.title(), &stepping, results.status);
    results.figures = plots.into_iter().map(|kind| (kind.name(), plotter.figure(kind))).collect();
    results.tables = vec![last_row(&recorder.diagnostics)];
    results.destination = Some(destination);
    Ok((results, recorder.traces))
}

/// The results of a job whose static start was not found. Any earlier results in `folder` are to stay.
pub fn failed_start(job: &Job, failure: SolveFailure, folder: &Folder) -> Results {
    let kept = "No step was taken, so the folder still holds the earlier run's results.";
    Results {
        status: Status::NotConverged,
        findings: findings::failed_start(failure),
        postscript: folder.has_earlier_results().then(|| kept.to_owned()),
        ..Results::new(job, None)
    }
}

/// Renders the reel, if there is one, and removes it unless a later run may need it.
fn write_video(job: &Job, stepping: &TimeStepping, status: Status, folder: &mut Folder) -> Result<()> {
    let Some(video) = job.spec.output.video() else { return Ok(()) };
    let (caption, ending) = video_caption(&stepping.integrator.label(), stepping.step_control, status);
    let caption = if stepping.is_static { "equilibria".to_owned() } else { caption };
    film(job, video, &[(&job.out, caption, ending)], folder)?;
    if !folder.path(CHECKPOINT).exists() && !job.options.is_compared {
        folder.remove(REEL)?;
    }
    Ok(())
}

fn last_row(diagnostics: &Diagnostics) -> Table {
    let cells = diagnostics.columns.iter().zip(&diagnostics.row);
    let rows = cells.map(|(column, &value)| vec![Cell::from(column.as_str()), value.into()]);
    Table::new("The last row of history.csv", &["column", "value"], rows)
}
