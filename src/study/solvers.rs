//! The solvers study: how the residual of one implicit solve falls, by iteration and by time.

use super::simulate::{DIVERGED_GAIN, status};
use super::variants::{Variant, Varied};
use super::{Batch, Halt, Job, Results};
use crate::batch::Effort;
use crate::error::Result;
use crate::format::short;
use crate::newton::{Iterate, LinearMethod};
use crate::output::{Cell, Status, Table};
use crate::plot::{Axis, Color, Figure, Marker, Panel, Series, Style};
use crate::registry::IntegratorEntry;
use crate::scene::{Count, Pace, Scene, Schedule};
use crate::simulation::Simulation;
use serde::{Deserialize, Serialize};

const TABLE: &str = "solvers.csv";
const FIGURE: &str = "solvers";
const ALL: [LinearMethod; 3] = [LinearMethod::Auto, LinearMethod::Cholesky, LinearMethod::Cg];

#[derive(Deserialize, Serialize)]
struct Solve {
    status: Status,
    /// Each residual is relative to the first. It is empty if an earlier step failed.
    iterates: Vec<Iterate>,
}

pub fn run(job: &mut Job) -> Result<Results, Halt> {
    job.refuse_adaptive()?;
    let (integrator, methods) =
        (job.own_integrator()?, job.study().solvers.get_or_insert(ALL.into()).clone());
    if !integrator.is_implicit() {
        return Err(job
            .document
            .error("time.integrator", format!("{} is explicit, so it has no solve to study", integrator.name))
            .into());
    }
    if methods.is_empty()
        || ALL.iter().any(|method| methods.iter().filter(|listed| *listed == method).count() > 1)
    {
        return Err(job
            .document
            .error("study.solvers", "list some of auto, cholesky and cg, each at most once")
            .into());
    }
    if job.scene.settings.linear != LinearMethod::default() {
        job.ignore(&["solver.linear"], "study.solvers lists those to run");
    }
    if job.spec.time.duration.is_none() {
        job.spec.time.steps.get_or_insert(Count(1));
    }
    let schedule = job.spec.time.schedule(&job.scene, &job.document)?;
    let names: Vec<String> = methods.iter().map(|method| format!("{method:?}").to_lowercase()).collect();
    let varied = Varied {
        key: "solver.linear".to_owned(),
        values: names.iter().map(|name| name.as_str().into()).collect(),
        origin: job.document.place("study"),
    };
    let batch = Batch { groups: methods.len(), is_timed: true, tables: &[TABLE], figures: &[FIGURE] };
    let (results, solves) = job.perform(batch, |group, store| {
        store.recall(&names[group], |effort| {
            Ok(Solve::new(&Variant::new(job, &[(&varied, group)])?.scene, &integrator, schedule, effort))
        })
    })?;
    let columns =
        ["solver", "iteration", "residual", "seconds", "linear_iterations", "factorizations", "status"];
    let rows_of = |(name, solve): (&String, &Solve)| -> Vec<Vec<Cell>> {
        let row = |(iteration, at): (u64, &Iterate)| {
            let work = [at.linear_iterations.into(), at.factorizations.into(), solve.status.name().into()];
            [name.as_str().into(), iteration.into(), at.residual.into(), at.seconds.into()]
                .into_iter()
                .chain(work)
                .collect()
        };
        (0..).zip(&solve.iterates).map(row).collect()
    };
    let subject = format!(
        "The first solve of step {} of {}, with h = {} s",
        schedule.steps,
        integrator.name,
        short(schedule.step(schedule.steps).1)
    );
    let last_rows =
        Table::new("", &columns, names.iter().zip(&solves).filter_map(|solve| rows_of(solve).pop()))
            .to_lines();
    let missing = names.iter().zip(&solves).filter(|(_, solve)| solve.iterates.is_empty());
    let missing =
        missing.map(|(name, solve)| format!("{name} did not reach that solve: {}.", solve.status.name()));
    Ok(Results {
        findings: [format!("{subject}, ends at:")].into_iter().chain(last_rows).chain(missing).collect(),
        tables: vec![Table::new(TABLE, &columns, names.iter().zip(&solves).flat_map(rows_of))],
        figures: vec![(FIGURE, figure(job, &subject, &methods, &names, &solves))],
        ..results
    })
}

impl Solve {
    /// Each solver takes the earlier steps itself, so that one which keeps its factor arrives with it.
    fn new(scene: &Scene, integrator: &IntegratorEntry, schedule: Schedule, effort: &mut Effort) -> Self {
        let Ok(mut simulation) = Simulation::new(scene, (integrator.new)(), Pace::Fixed(schedule)) else {
            return Self { status: Status::NotConverged, iterates: Vec::new() };
        };
        let ended = (1..=schedule.steps).try_for_each(|step| {
            if step == schedule.steps {
                simulation.log_next_solve();
            }
            simulation.advance(DIVERGED_GAIN)
        });
        *effort = Effort { steps: simulation.steps, counts: simulation.counts() };
        let log = simulation.solve_log();
        let relative = |at: &Iterate| Iterate { residual: (at.residual / log[0].residual).max(0.0), ..*at };
        Self { status: status(ended.err()), iterates: log.iter().map(relative).collect() }
    }
}

fn figure(job: &Job, subject: &str, methods: &[LinearMethod], names: &[String], solves: &[Solve]) -> Figure {
    let style = |index: usize| {
        let rank = ALL.iter().position(|method| *method == methods[index]).unwrap_or_default();
        let marker = [Marker::Dot, Style::nth(1).marker, Style::nth(2).marker][rank];
        Style { marker, ..Style::line(Color::clearest(rank)) }
    };
    let panel = |x: Axis, place: fn(usize, &Iterate) -> f64| {
        let curve = |(index, solve): (usize, &Solve)| Series {
            points: solve
                .iterates
                .iter()
                .enumerate()
                .map(|(iteration, at)| [place(iteration, at), at.residual])
                .collect(),
            style: style(index),
        };
        Panel {
            x,
            y: Axis::log("residual, relative to the first"),
            series: solves.iter().enumerate().map(curve).collect(),
            ..Panel::default()
        }
    };
    let entry = |(index, (name, solve)): (usize, (&String, &Solve))| match solve.status {
        Status::Completed => (name.clone(), style(index)),
        status => (format!("{name} ({})", status.name()), style(index)),
    };
    Figure {
        title: format!("{}: one implicit solve", job.title()),
        caption: format!(
            "{subject}, to a tolerance of {}. The residual is the root of Σ r²/m over the free unknowns. Times include any assembly and factorisation within the solve; auto may arrive with a factor from earlier steps.",
            short(job.scene.settings.tolerance)
        ),
        panels: vec![
            panel(Axis::linear("iteration"), |iteration, _| iteration as f64),
            panel(Axis::linear("wall time (s)"), |_, at| at.seconds),
        ],
        columns: 2,
        legend: names.iter().zip(solves).enumerate().map(entry).collect(),
    }
}
