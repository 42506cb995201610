//! The compare study: several integrators on one scene, each with its own results, and all overlaid.

mod overlay;

use super::destination::SUMMARY;
use super::mesh_advice::MeshAdvice;
use super::simulate::{self, TimeStepping, Traces};
use super::{Batch, Destination, Halt, Job, Kind, Options, Results, Study, Work, selection};
use crate::config::{Demands, Integrators};
use crate::contact::Contact;
use crate::error::Result;
use crate::integrate::StepControl;
use crate::io::{Cell, Table};
use crate::methods::MethodEntry;
use crate::report::{Status, video};
use crate::results::checkpoint::CHECKPOINT;
use crate::results::{Effort, Store};
use crate::scene::Scene;
use overlay::{Overlay, Topic};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

pub const KIND: Kind =
    Kind::new::<CompareKeys>("compare", "Several integrators' histories, overlaid.").tables(&[TABLE]);

const TABLE: &str = "compare.csv";

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct CompareKeys {
    /// By default, every scheme and every integrator but the constraint methods and deepwarp.
    integrators: Option<Vec<String>>,
}

/// What is stored of one integrator's run.
#[derive(Deserialize, Serialize)]
struct Run {
    status: Status,
    effort: Effort,
    seconds: f64,
    warnings: Vec<String>,
    #[serde(default)]
    mesh_error: Option<f64>,
    traces: Traces,
}

impl Study for CompareKeys {
    fn work(&self) -> Work {
        Work::Motion
    }

    fn records_probes(&self) -> bool {
        true
    }

    fn demands(&self) -> Demands {
        Demands {
            integrators: Integrators::listed_or(&self.integrators, Integrators::All),
            ..Demands::default()
        }
    }

    fn writes_output(&self) -> bool {
        true
    }

    fn run(&self, job: &mut Job) -> Result<Results, Halt> {
        let mut keys = self.clone();
        let integrators = selection::compared(job, &mut keys.integrators, false)?;
        job.record(&keys);
        let control = job.spec.time.step_control(&integrators, &job.scene, &job.document)?;
        // Every run has the same start, so without it there is nothing to compare.
        if let Err(failure) = job.scene.start() {
            let destination = Destination::claim(job, &[], &[])?;
            let results = simulate::failed_start(job, failure, &destination.folder);
            let destination = (!destination.folder.has_earlier_results()).then_some(destination);
            return Ok(Results { destination, ..results });
        }
        let topics = topics(&job.scene, &integrators, control);
        let (mut results, runs) = run_all(job, &integrators, &topics)?;
        let named = || integrators.iter().map(|integrator| integrator.name.clone()).zip(&runs);
        job.warn_of_runs(named().map(|(name, run)| (name, &run.warnings[..])));
        let completed = named().filter(|(_, run)| run.status == Status::Completed);
        results.mesh_error =
            MeshAdvice::of_worst(completed.filter_map(|(name, run)| Some((name, run.mesh_error?))));
        if let Some(video) = job.spec.output.video()
            && let Some(destination) = &mut results.destination
            && runs.iter().all(|run| !run.traces.numerical.points.is_empty())
        {
            let folders: Vec<_> = integrators.iter().map(|integrator| folder_of(job, integrator)).collect();
            let reels = folders.iter().zip(&integrators).zip(&runs).map(|((folder, integrator), run)| {
                let (caption, ending) = simulate::video_caption(&integrator.label(), control, run.status);
                (folder.as_path(), caption, ending)
            });
            simulate::film(job, video, &reels.collect::<Vec<_>>(), &mut destination.folder)?;
        }
        if let Some(destination) = &mut results.destination {
            let history = |integrator: &MethodEntry| format!("{}/{}", integrator.name, simulate::HISTORY);
            destination.outputs.extend(integrators.iter().map(history));
        }
        let table = table(&integrators, &runs);
        let overlay = Overlay {
            job,
            integrators: &integrators,
            runs: &runs,
            steps: TimeStepping::describe_steps(control),
        };
        Ok(Results {
            findings: table
                .with_columns(|column| !["time", "total", "force_evaluations"].contains(&column))
                .to_lines(),
            tables: vec![table],
            figures: topics.iter().map(|&topic| (topic.name(), overlay.figure(topic))).collect(),
            ..results
        })
    }
}

fn topics(scene: &Scene, integrators: &[MethodEntry], control: StepControl) -> Vec<Topic> {
    let mut topics = vec![Topic::Energy, Topic::Ledger, Topic::Momenta];
    if !scene.probes.is_empty() {
        topics.push(Topic::Probes);
    }
    if matches!(control, StepControl::Adaptive(_)) {
        topics.push(Topic::Steps);
    }
    if integrators.iter().any(|entry| entry.info.fixed_effort.is_some()) && scene.bodies.has_bonds() {
        topics.push(Topic::Constraints);
    }
    if scene.bodies.has_strands() {
        topics.push(Topic::Speed);
    }
    topics
}

/// Checks and claims the folder of every run that is still to be made, and only then makes any.
fn run_all(job: &Job, integrators: &[MethodEntry], topics: &[Topic]) -> Result<(Results, Vec<Run>), Halt> {
    let mut files = vec![TABLE];
    if job.spec.output.video().is_some() {
        files.extend(video::FILES);
    }
    let figures: Vec<&str> = topics.iter().map(|topic| topic.name()).collect();
    let batch =
        Batch { groups: integrators.len(), is_timed: true, tables: &files, figures: &figures }.claim(job)?;
    let run_name = |group: usize| format!("integrator-{group}");
    let mut claims: Vec<Option<Destination>> = integrators.iter().map(|_| None).collect();
    for &group in &batch.groups {
        let integrator = &integrators[group];
        if !folder_of(job, integrator).join(SUMMARY).exists() {
            batch.store.forget(&run_name(group));
        }
        if !batch.store.holds(&run_name(group))? {
            let options = options_of(job, integrator);
            let claim = simulate::claim(&mut job_of(job, integrator, &options, Some(job.scene.clone()))?)?;
            // On a cluster, the shards claim these folders.
            claims[group] = job.options.slurm.is_none().then_some(claim);
        }
    }
    let claims = Mutex::new(claims);
    batch.perform(job, &|group, store| {
        store.recall(&run_name(group), |effort| {
            let options = options_of(job, &integrators[group]);
            let own = job_of(job, &integrators[group], &options, None)?;
            // The run makes the same claim again.
            claims.lock().unwrap_or_else(PoisonError::into_inner)[group] = None;
            run_one(own, store).inspect(|run| *effort = run.effort)
        })
    })
}

fn folder_of(job: &Job, integrator: &MethodEntry) -> PathBuf {
    job.out.join(&integrator.name)
}

fn options_of(job: &Job, integrator: &MethodEntry) -> Options {
    let folder = folder_of(job, integrator);
    let resume = job.options.resume && folder.join(CHECKPOINT).is_file();
    Options {
        out: Some(folder),
        resume,
        is_compared: true,
        skips_figures: job.options.skips_figures,
        ..Options::default()
    }
}

/// The experiment without its study, as a simulation by `integrator`. It builds its scene unless it is given one.
fn job_of<'a>(
    job: &Job<'a>,
    integrator: &MethodEntry,
    options: &'a Options,
    scene: Option<Arc<Scene>>,
) -> Result<Job<'a>> {
    let mut document = job.document.clone();
    document.remove("study");
    document.set("time.integrator", integrator.name.as_str().into(), document.place("study.integrators"))?;
    if let Some(contact) = Contact::of(&job.scene.model) {
        document.set("contact.method", contact.law.method.name().into(), document.place("study"))?;
    }
    let mut own = Job::with_scene(document, job.registry, job.files, job.title(), options, scene)?;
    own.source = job.source;
    Ok(own)
}

fn run_one(mut job: Job, store: &Store) -> Result<Run> {
    // A run that is killed resumes from its checkpoint, which needs the study's folder to be this experiment's.
    store.begin()?;
    let (results, traces) = simulate::run(&mut job)?;
    // The study gives one warning of the mesh for all its runs.
    let mesh_warning = results.mesh_error.as_ref().and_then(|advice| advice.warning.clone());
    let effort = results.effort;
    if job.out.join(simulate::REEL).is_file() {
        let folder = job.out.file_name().unwrap_or_default();
        store.depend_on(format!("{}/{}", folder.display(), simulate::REEL));
    }
    let summary = results.finish(job)?;
    Ok(Run {
        status: summary.status,
        effort,
        seconds: summary.seconds.stepping,
        warnings: summary.warnings.into_iter().filter(|own| Some(own) != mesh_warning.as_ref()).collect(),
        mesh_error: summary.mesh_error,
        traces,
    })
}

fn table(integrators: &[MethodEntry], runs: &[Run]) -> Table {
    let is_recorded = |name: &&str| runs.iter().any(|run| run.traces.columns.contains_key(*name));
    let optional: Vec<&str> = ["max_speed", "residual"].into_iter().filter(is_recorded).collect();
    let row = |(integrator, run): (&MethodEntry, &Run)| {
        let Traces { columns, numerical, .. } = &run.traces;
        let energies = [&columns["total"], &columns["work"], &columns["dissipated"], numerical]
            .map(|trace| Cell::from(trace.values().last()));
        let start = [
            integrator.name.as_str().into(),
            run.status.name().into(),
            run.effort.steps.into(),
            numerical.points.last().map(|last| last[0]).into(),
        ];
        start
            .into_iter()
            .chain(energies)
            .chain([run.effort.counts.force_evaluations.into(), run.seconds.into()])
            .chain(
                optional.iter().map(|name| columns.get(*name).and_then(|trace| trace.values().last()).into()),
            )
            .collect()
    };
    let columns = [
        "integrator",
        "status",
        "steps",
        "time",
        "total",
        "work",
        "dissipated",
        "numerical",
        "force_evaluations",
        "seconds",
    ];
    Table::new(TABLE, &[&columns[..], &optional].concat(), integrators.iter().zip(runs).map(row))
}
