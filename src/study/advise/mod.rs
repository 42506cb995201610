//! The advise study: the cheapest integrator and step for a given error.

mod figures;
mod search;

use super::abscissa::Abscissa;
use super::reference::{self, Ending, Ladder, MARGIN, NO_REFERENCE, Reference};
use super::variants::{Variant, Variants};
use super::{Batch, Halt, Job, Results, step_advice};
use crate::batch::Store;
use crate::error::Result;
use crate::format::{counted, short};
use crate::output::{Cell, Status, Table};
use crate::registry::IntegratorEntry;
use crate::scene::Schedule;
use search::{Attempt, Search};

const TABLE: &str = "advice.csv";
const FIGURE: &str = "advice";

/// The reference starts with a prime number of steps, which no regular drive is likely to hide between.
const FIRST_REFERENCE_STEPS: u64 = 23;
const REFERENCE_RUNGS: usize = 14;

/// An explicit step stays this far inside its predicted limit, which deformation can lower.
const SAFETY: f64 = 0.95;

/// By default a run may take this many steps times nodes, or this many times the steps of the reference.
const NODE_STEPS: u64 = 10_000_000;
const REFERENCE_MULTIPLE: u64 = 8;
const STEPS_FOR_SMALL_SCENES: u64 = 500_000;

/// An advised run that is shorter than this many seconds is repeated, and its best time counts.
const TIMING_BUDGET: f64 = 1.0;

/// One integrator on one variant.
struct Case<'a> {
    integrator: &'a IntegratorEntry,
    duration: f64,
    /// The cheapest that meets the target, if any does within `most_steps`.
    advice: Option<Attempt>,
    most_steps: u64,
    reference: Reference,
}

struct Plan {
    target: f64,
    max_steps: Option<u64>,
    integrators: Vec<IntegratorEntry>,
    variants: Variants,
    durations: Vec<f64>,
}

pub fn run(job: &mut Job) -> Result<Results, Halt> {
    let plan = Plan::new(job)?;
    let count = plan.integrators.len();
    let batch =
        Batch { groups: plan.durations.len() * count, is_timed: true, tables: &[TABLE], figures: &[FIGURE] };
    let (results, cases) = job.perform(batch, |group, store| plan.measure(job, group, store))?;
    let Some(cases) = cases.into_iter().collect::<Option<Vec<Case>>>() else {
        return Ok(Results {
            status: Status::NotConverged,
            findings: vec![NO_REFERENCE.to_owned()],
            ..results
        });
    };
    for Case { reference, .. } in cases.iter().step_by(count) {
        if let Some(doubt) = reference.doubt() {
            job.warn(doubt);
        } else if reference.uncertainty > MARGIN * plan.target {
            job.warn(format!("study: a reference is confirmed only to {}, so errors near study.error are unsure; the motion may be chaotic", short(reference.uncertainty)));
        }
    }
    let table = plan.table(&cases);
    let (findings, figure) = match &plan.variants.key {
        None => (plan.describe_one(job, &cases, &table), figures::ranking(job.title(), &plan, &cases)),
        Some(key) => {
            let edges = plan.variants.list.iter().map(|variant| variant.scene.min_edge()).collect();
            let abscissa = Abscissa::for_curve(key, &plan.variants.values, edges);
            let crossings = figures::crossings(&plan, &cases, &abscissa);
            (
                plan.describe_each(key, &cases, &crossings),
                figures::costs(job.title(), &plan, &cases, abscissa, &crossings),
            )
        }
    };
    Ok(Results { findings, tables: vec![table], figures: vec![(FIGURE, figure)], ..results })
}

/// Those that reached the target, cheapest first.
fn ranked<'c>(cases: &'c [Case]) -> Vec<(&'c Case<'c>, Attempt)> {
    let mut ranked: Vec<_> = cases.iter().filter_map(|case| Some((case, case.advice?))).collect();
    ranked.sort_by(|a, b| a.1.seconds.total_cmp(&b.1.seconds));
    ranked
}

impl Plan {
    fn new(job: &mut Job) -> Result<Self> {
        job.refuse_adaptive()?;
        let target = job.study().error.map_or(1.0, |error| error.0);
        if target < 1e-11 {
            return Err(job.document.error(
                "study.error",
                "must be at least 1e-11, since no reference is much better than that",
            ));
        }
        let (integrators, variants) = (job.integrators()?, Variants::new(job)?);
        if job.spec.time.duration.is_some() {
            job.ignore(&["time.dt"], "this study finds the step");
        }
        let durations = variants.list.iter().map(reference::duration).collect::<Result<_>>()?;
        Ok(Self {
            target,
            max_steps: job.study().max_steps.map(|steps| steps.0),
            integrators,
            variants,
            durations,
        })
    }

    /// `None` if there is no reference.
    fn measure(&self, job: &Job, group: usize, store: &Store) -> Result<Option<Case<'_>>> {
        let (index, integrator) =
            (group / self.integrators.len(), &self.integrators[group % self.integrators.len()]);
        let (variant @ Variant { scene, .. }, duration) = (&self.variants.list[index], self.durations[index]);
        let ladder = Ladder::new(variant, index, duration, FIRST_REFERENCE_STEPS, REFERENCE_RUNGS);
        let Some(reference) = ladder.climb(store, |_| self.target)? else { return Ok(None) };
        let own = variant.integrator(job, &integrator.name)?;
        let affordable = (NODE_STEPS / scene.model.nodes.rest.len() as u64).min(STEPS_FOR_SMALL_SCENES);
        let search = Search {
            target: self.target,
            order: (own.new)().order(),
            least_steps: step_advice::predicted_dt(scene, &own)
                .map_or(1, |dt| (duration / (SAFETY * dt)).ceil() as u64),
            most_steps: self.max_steps.unwrap_or(affordable.max(REFERENCE_MULTIPLE * reference.steps)),
        };
        let advice = search.run(|steps| {
            store.recall(&format!("case-{group}-steps-{steps}"), |effort| {
                let ending = Ending::once(scene, &own, Schedule::dividing(duration, steps), effort);
                Ok(Attempt { steps, error: reference.error_of(&ending), seconds: ending.seconds })
            })
        })?;
        let retime = |found: Attempt| {
            store.recall(&format!("case-{group}-timed"), |effort| {
                let again = Ending::timed(
                    scene,
                    &own,
                    Schedule::dividing(duration, found.steps),
                    TIMING_BUDGET,
                    effort,
                );
                Ok(Attempt { seconds: found.seconds.min(again.seconds), ..found })
            })
        };
        let advice = advice
            .map(|found| if found.seconds < TIMING_BUDGET { retime(found) } else { Ok(found) })
            .transpose()?;
        Ok(Some(Case { integrator, duration, advice, most_steps: search.most_steps, reference }))
    }

    fn table(&self, cases: &[Case]) -> Table {
        let rows =
            cases.chunks(self.integrators.len()).zip(&self.variants.values).flat_map(|(cases, value)| {
                ranked(cases).into_iter().map(|(case, Attempt { steps, error, seconds })| {
                    vec![
                        case.integrator.name.as_str().into(),
                        (case.duration / steps as f64).into(),
                        error.into(),
                        seconds.into(),
                        steps.into(),
                        value.clone(),
                    ]
                })
            });
        let table = Table::new(TABLE, &["integrator", "dt", "error", "seconds", "steps", "value"], rows);
        table.with_columns(|column| column != "value" || self.variants.key.is_some())
    }

    fn describe_one(&self, job: &Job, cases: &[Case], table: &Table) -> Vec<String> {
        let (target, tolerance) = (short(self.target), short(job.scene.settings.tolerance));
        let verdict = match ranked(cases).first() {
            Some((case, advice)) => {
                let solver = if case.integrator.is_implicit() {
                    format!(" and solver.tolerance = {tolerance}")
                } else {
                    String::new()
                };
                let dt = short(case.duration / advice.steps as f64);
                let verdict = if cases.len() > 1 { "the cheapest is" } else { "run" };
                format!(
                    "For an error of {target}, {verdict} {} with dt = {dt}{solver}.",
                    case.integrator.name
                )
            }
            None => format!("No integrator reaches an error of {target}."),
        };
        [verdict]
            .into_iter()
            .chain(table.to_lines())
            .chain(unreached(cases))
            .chain([cases[0].reference.describe()])
            .collect()
    }

    fn describe_each(&self, key: &str, cases: &[Case], crossings: &[figures::Crossing]) -> Vec<String> {
        let row = |(cases, value): (&[Case], &Cell)| match ranked(cases).first() {
            Some((case, advice)) => {
                vec![
                    value.clone(),
                    case.integrator.name.as_str().into(),
                    (case.duration / advice.steps as f64).into(),
                    advice.seconds.into(),
                ]
            }
            None => vec![value.clone(), "none".into(), Cell::Empty, Cell::Empty],
        };
        let rows = cases.chunks(self.integrators.len()).zip(&self.variants.values).map(row);
        let lines = Table::new(TABLE, &[key, "cheapest", "dt", "seconds"], rows).first_lines();
        let heading = format!("For an error of {}:", short(self.target));
        [heading]
            .into_iter()
            .chain(lines)
            .chain(crossings.iter().map(|crossing| crossing.sentence.clone()))
            .chain(unreached(cases))
            .collect()
    }
}

fn unreached(cases: &[Case]) -> Option<String> {
    let failed = || cases.iter().filter(|case| case.advice.is_none());
    let names: indexmap::IndexSet<&str> = failed().map(|case| case.integrator.name.as_str()).collect();
    let most = counted(failed().map(|case| case.most_steps).min()?, "step");
    Some(format!(
        "Left out where they need over {most}, which study.max_steps can raise: {}.",
        Vec::from_iter(names).join(", ")
    ))
}
