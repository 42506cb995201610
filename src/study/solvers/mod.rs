//! The solvers study: how the residual of one implicit solve falls, by iteration and by time.

mod contenders;

use super::simulate::{RunMonitor, TimeStepping, status};
use super::variants::{Variant, Varied};
use super::{Batch, Halt, Job, Kind, Results, Study, TIGHT_TOLERANCE, Work, selection};
use crate::config::{Demands, Integrators};
use crate::error::Result;
use crate::format::short;
use crate::input::Count;
use crate::integrate::{Schedule, StepControl};
use crate::io::{Cell, Table};
use crate::methods::constraint::Constrained;
use crate::methods::vbd::VertexBlockDescent;
use crate::methods::{BACKWARD_EULER, MethodEntry};
use crate::report::Status;
use crate::report::plot::{Axis, Color, Figure, Marker, Panel, Series, Style};
use crate::results::Effort;
use crate::scene::Scene;
use crate::sim::{GainLimit, Simulation};
use crate::solver::Iterate;
use contenders::{Contender, contenders, method_of};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const TABLE: &str = "solvers.csv";
const FIGURE: &str = "solvers";

/// A longer curve among many has no markers, and the axes are then logarithmic.
const FEW_ITERATIONS: usize = 30;

pub const KIND: Kind =
    Kind::new::<SolversKeys>("solvers", "Residual against iteration and time, on one step.").tables(&[TABLE]);

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct SolversKeys {
    /// `auto`, `cholesky` and `cg` of Newton's method or a solver of your own, the global solves of projective, constraint methods, and `vbd`.
    solvers: Option<Vec<String>>,
}

impl Study for SolversKeys {
    fn work(&self) -> Work {
        Work::Motion
    }

    fn demands(&self) -> Demands {
        Demands {
            integrators: Integrators::OwnOr(BACKWARD_EULER),
            needs_stiffness: Some("a residual needs"),
            other_methods: self.solvers.iter().flatten().filter_map(|name| method_of(name)).collect(),
            ..Demands::default()
        }
    }

    fn solver_tolerance(&self, is_given: bool) -> Option<f64> {
        (!is_given).then_some(TIGHT_TOLERANCE)
    }

    fn always_solves(&self) -> bool {
        true
    }

    fn run(&self, job: &mut Job) -> Result<Results, Halt> {
        run(job, self.clone())
    }
}

#[derive(Deserialize, Serialize)]
struct Solve {
    status: Status,
    /// There are none if an earlier step failed.
    iterates: Vec<Iterate>,
    #[serde(default)]
    warnings: Vec<String>,
}

fn run(job: &mut Job, keys: SolversKeys) -> Result<Results, Halt> {
    job.refuse_adaptive()?;
    job.spec.time.integrator.get_or_insert(BACKWARD_EULER.to_owned());
    let own = selection::suitable(job)?;
    if own.info.solves_no_stage || (!own.is_implicit() && own.info.fixed_effort.is_none()) {
        let cause = format!("{} {}, so it has no solve to study", own.name, own.info.no_iterations);
        return Err(job.document.error("time.integrator", cause).into());
    }
    let (names, contenders) = contenders(job, keys.solvers, &own)?;
    job.record(&SolversKeys { solvers: Some(names.clone()) });
    let integrator =
        if own.is_implicit() { own } else { selection::named(job, "time.integrator", BACKWARD_EULER)? };
    job.ignore(&["solver.linear"], "study.solvers lists those to run");
    if job.spec.time.duration.is_none() {
        job.spec.time.steps.get_or_insert(Count(1));
    }
    let schedule = job.spec.time.schedule(&job.scene, &job.document)?;
    let linear = |contender: &Contender| {
        if let Contender::Newton(linear) = contender { linear.as_str() } else { "auto" }.into()
    };
    let varied = Varied {
        key: "solver.linear".to_owned(),
        values: contenders.iter().map(linear).collect(),
        origin: job.document.place("study"),
    };
    let batch = Batch { groups: names.len(), is_timed: true, tables: &[TABLE], figures: &[FIGURE] };
    let (results, mut solves) = batch.perform(job, |group, store| {
        store.recall(&format!("solver-{group}"), |effort| {
            Ok(Solve::new(
                &Variant::new(job, &[(&varied, group)])?.scene,
                &integrator,
                &contenders[group],
                schedule,
                effort,
            ))
        })
    })?;
    job.warn_of_runs(names.iter().cloned().zip(solves.iter().map(|solve| &solve.warnings[..])));
    // Every constraint method starts where the nodes would coast to. Beside those, the guess of Newton's method or of VBD counts as part of its first iteration.
    let coasting =
        contenders.iter().zip(&solves).filter(|(contender, _)| matches!(contender, Contender::Constraint(_)));
    let common = coasting.filter_map(|(_, solve)| solve.iterates.first()).map(|first| first.residual).next();
    solves.iter_mut().for_each(|solve| solve.scale(common));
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
        figures: vec![(FIGURE, figure(job, &subject, &names, &solves))],
        ..results
    })
}

impl Solve {
    /// `integrator` takes the earlier steps anew for each solver, so that one which keeps its factor arrives with it.
    fn new(
        scene: &Arc<Scene>,
        integrator: &MethodEntry,
        contender: &Contender,
        schedule: Schedule,
        effort: &mut Effort,
    ) -> Self {
        let Ok(mut simulation) = Simulation::new(scene, (integrator.new)(), StepControl::Fixed(schedule))
        else {
            return Self { status: Status::NotConverged, iterates: Vec::new(), warnings: Vec::new() };
        };
        let mut monitor = RunMonitor::new(TimeStepping::fixed(integrator, schedule), &simulation);
        let ended = (1..=schedule.steps).try_for_each(|step| {
            if step == schedule.steps {
                simulation.log_next_solve();
                match *contender {
                    Contender::Newton(_) => {}
                    Contender::Constraint(rules) => simulation.hand_over(Box::new(Constrained::new(rules))),
                    Contender::Vbd { iterations } => {
                        simulation.hand_over(Box::new(VertexBlockDescent::new(iterations, 1)))
                    }
                }
            }
            monitor.advance(&mut simulation, GainLimit::DIVERGED)
        });
        *effort = Effort { steps: simulation.steps, counts: simulation.counts() };
        let (mut status, mut iterates) = (status(ended.err()), simulation.solve_log().to_vec());
        if !matches!(contender, Contender::Newton(_)) && status == Status::Completed {
            match iterates
                .iter()
                .position(|at| at.residual <= scene.settings.tolerance * iterates[0].residual)
            {
                Some(last) => iterates.truncate(last + 1),
                None => status = Status::NotConverged,
            }
        }
        // A solve that stops short is what this study is there to show.
        let warnings =
            if status == Status::Completed { monitor.warnings(&simulation, None) } else { Vec::new() };
        Self { status, iterates, warnings }
    }

    /// Makes the residuals relative to the first, which is `common` if that is given.
    fn scale(&mut self, common: Option<f64>) {
        let Some(first) = self.iterates.first_mut() else { return };
        first.residual = common.unwrap_or(first.residual);
        let unit = first.residual;
        self.iterates.iter_mut().for_each(|at| at.residual = (at.residual / unit).max(0.0));
    }
}

fn figure(job: &Job, subject: &str, names: &[String], solves: &[Solve]) -> Figure {
    let longest = solves.iter().map(|solve| solve.iterates.len()).max().unwrap_or(0);
    let is_mixed = longest > FEW_ITERATIONS && names.len() > 3;
    let style = |index: usize| {
        let marker = [Marker::Dot, Style::nth(1).marker, Style::nth(2).marker][index % 3];
        let marker =
            if is_mixed && solves[index].iterates.len() > FEW_ITERATIONS { Marker::None } else { marker };
        let line = if is_mixed { Style::overlaid(index + 1).line } else { Style::line(Color::INK).line };
        Style { marker, line, ..Style::line(Color::clearest(index)) }
    };
    let axis = if is_mixed { Axis::log } else { Axis::linear };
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
            "{subject}, to a tolerance of {}. The residual is the root of Σ r²/m over the free unknowns. Times include any assembly and factorisation within the solve; auto and projective may arrive with a factor from earlier steps.",
            short(job.scene.settings.tolerance)
        ),
        panels: vec![
            panel(axis("iteration"), |iteration, _| iteration as f64),
            panel(axis("wall time (s)"), |_, at| at.seconds),
        ],
        columns: 2,
        legend: names.iter().zip(solves).enumerate().map(entry).collect(),
    }
}
