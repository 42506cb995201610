//! The ensemble study: many replicas of one scene, each with its velocities perturbed.

mod figure;
mod replica;

use super::mesh_advice::MeshAdvice;
use super::simulate::TimeStepping;
use super::{Batch, Halt, Job, Kind, Results, Study, Work, selection};
use crate::config::{Demands, Integrators};
use crate::format::{counted, short};
use crate::input::{Count, Index, NonNegative};
use crate::integrate::{KeyCorners, is_uneven};
use crate::io::{Cell, Table};
use crate::math::WIDTH;
use crate::methods::constraint::{Rules, SharedFactor};
use crate::report::Status;
use replica::{EnsemblePlan, Replica};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;

const TABLE: &str = "ensemble.csv";
const FIGURE: &str = "ensemble";

const MOST_REPLICAS: u64 = 100_000;

/// The method whose replicas can share one factor.
const DEFAULT_METHOD: &str = "projective";

pub const KIND: Kind =
    Kind::new::<EnsembleKeys>("ensemble", "Many replicas with perturbed velocities.").tables(&[TABLE]);

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct EnsembleKeys {
    /// How many replicas.
    replicas: Count,
    /// Each free component of each velocity gains up to this much either way, in m/s.
    perturb: NonNegative,
    /// The seed of the perturbations. By default 0.
    seed: Option<Index>,
}

impl Study for EnsembleKeys {
    fn work(&self) -> Work {
        Work::Motion
    }

    fn records_probes(&self) -> bool {
        true
    }

    fn demands(&self) -> Demands {
        Demands {
            integrators: Integrators::OwnOr(DEFAULT_METHOD),
            integrators_for_slopes: Some(Integrators::default()),
            ..Demands::default()
        }
    }

    fn run(&self, job: &mut Job) -> Result<Results, Halt> {
        run(job, self.clone())
    }
}

fn run(job: &mut Job, mut keys: EnsembleKeys) -> Result<Results, Halt> {
    job.refuse_adaptive()?;
    if let Integrators::OwnOr(default) = job.spec.demands.integrators {
        job.spec.time.integrator.get_or_insert(default.to_owned());
    }
    let (integrator, schedule) = (selection::own(job)?, job.spec.time.schedule(&job.scene, &job.document)?);
    let method = TimeStepping::fixed(&integrator, schedule);
    if let Some(warning) = method.warning(&job.scene) {
        job.warn(warning);
    }
    let (count, perturb) = (keys.replicas.0, keys.perturb.0);
    let seed = keys.seed.get_or_insert_default().0;
    job.record(&keys);
    if count > MOST_REPLICAS {
        return Err(job.document.error("study.replicas", format!("must be at most {MOST_REPLICAS}")).into());
    }
    let (scene, rules, count) = (&job.scene, Rules::of(&method.integrator), count as usize);
    let obstacle = SharedFactor::obstacle(&scene.model, rules)
        .or(scene.bodies.can_crack().then_some("it can tear"))
        .or(is_uneven(&scene.model, &KeyCorners::new(&scene.model), schedule)
            .then_some("a load jumps, or keys lie between the steps"))
        .or((count == 1).then_some("there is only one"));
    let plan = EnsemblePlan {
        scene,
        integrator: &method.integrator,
        schedule,
        perturb,
        seed,
        factors: OnceLock::new(),
    };
    job.require_memory(
        "study.replicas",
        "the samples of every replica",
        count as f64 * plan.bytes_per_replica(),
    )?;
    let width = if obstacle.is_some() { 1 } else { WIDTH };
    let batch =
        Batch { groups: count.div_ceil(width), is_timed: false, tables: &[TABLE], figures: &[FIGURE] };
    let (results, groups) = batch.perform(job, |group, store| {
        let numbers = group * width..count.min((group + 1) * width);
        store.recall(&format!("replicas-{group}"), |effort| {
            Ok(match rules.filter(|_| obstacle.is_none()) {
                Some(rules) => plan.in_lanes(rules, numbers, effort),
                None => vec![plan.alone(numbers.start, effort)],
            })
        })
    })?;
    let (replicas, columns): (Vec<Replica>, _) = (groups.into_iter().flatten().collect(), plan.columns());
    let named =
        || replicas.iter().enumerate().map(|(number, replica)| (format!("replica {number}"), replica));
    job.warn_of_runs(named().map(|(name, replica)| (name, &replica.warnings[..])));
    let completed: Vec<&Replica> =
        replicas.iter().filter(|replica| replica.status == Status::Completed).collect();
    let way = obstacle
        .map_or(format!("They shared one factor, {WIDTH} at a time in vector lanes."), |obstacle| {
            format!("Each ran on its own, since {obstacle}.")
        });
    let steps =
        format!("{}, {}", method.integrator.label(), TimeStepping::describe_steps(method.step_control));
    let heading =
        format!("{} of {} completed under {steps}. {way}", completed.len(), counted(count, "replica"));
    let caption = format!(
        "{}, with {steps}. Each free component of each velocity began up to {} m/s off.",
        counted(count, "replica"),
        short(perturb)
    );
    Ok(Results {
        findings: [heading].into_iter().chain(spread(&columns, &completed).first_lines()).collect(),
        figures: vec![(FIGURE, figure::figure(job.title(), caption, &columns, &replicas))],
        mesh_error: MeshAdvice::of_worst(
            named().filter_map(|(name, replica)| Some((name, replica.mesh_error?))),
        ),
        tables: vec![table(&columns, &replicas)],
        ..results
    })
}

/// A row for each replica, as it ended.
fn table(columns: &[String], replicas: &[Replica]) -> Table {
    let row = |(number, replica): (u64, &Replica)| {
        let values =
            (0..columns.len()).map(|column| Cell::from(replica.samples.last().map(|last| last[column])));
        [number.into(), replica.status.name().into()].into_iter().chain(values).collect()
    };
    let names: Vec<&str> =
        ["replica", "status"].into_iter().chain(columns.iter().map(String::as_str)).collect();
    Table::new(TABLE, &names, (0..).zip(replicas).map(row))
}

/// The mean and the standard deviation.
fn moments(values: impl Iterator<Item = f64> + Clone) -> [f64; 2] {
    let count = values.clone().count() as f64;
    let mean = values.clone().sum::<f64>() / count;
    [mean, (values.map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0).max(1.0)).sqrt()]
}

fn spread(columns: &[String], completed: &[&Replica]) -> Table {
    let shown = columns.iter().enumerate().filter(|(_, name)| {
        !completed.is_empty()
            && (["total", "gyration", "max_strain", "residual"].contains(&name.as_str())
                || name.contains(".u"))
    });
    let rows = shown.map(|(column, name)| {
        let [mean, deviation] =
            moments(completed.iter().filter_map(|replica| Some(replica.samples.last()?[column])));
        vec![name.as_str().into(), mean.into(), deviation.into()]
    });
    Table::new("", &["at the end", "mean", "deviation"], rows)
}
