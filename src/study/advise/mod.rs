//! The advise study: the cheapest integrator and step for a given error.

mod figures;
mod search;

use super::abscissa::Abscissa;
use super::mesh_advice::MeshAdvice;
use super::reference::{
    self, ErrorMeasure, FIRST_STEPS, Gauge, Ladder, MARGIN, MOST_RUNGS, NO_REFERENCE, REFERENCE_RUN,
    ReferenceQuality, affordable_steps,
};
use super::variants::{Variant, Variants, Varies};
use super::warnings::run_name;
use super::{Batch, Halt, Job, Kind, Results, Study, Work, selection, step_advice};
use crate::config::{Demands, Integrators};
use crate::error::Result;
use crate::format::{counted, short};
use crate::input::{Count, Document, Fraction};
use crate::integrate::{Schedule, StepControl};
use crate::io::{Cell, Table};
use crate::math::SortWith;
use crate::methods::MethodEntry;
use crate::report::Status;
use crate::results::Store;
use schemars::JsonSchema;
use search::{Attempt, StepSearch};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

const TABLE: &str = "advice.csv";
const FIGURE: &str = "advice";

/// An explicit step stays this far inside its predicted limit, which deformation can lower.
const SAFETY: f64 = 0.95;

/// By default a run may take this many times the steps of the reference, where that is more than is affordable.
const REFERENCE_MULTIPLE: u64 = 8;

/// An advised run that is shorter than this many seconds is repeated, and its best time counts.
const TIMING_BUDGET: f64 = 1.0;

pub const KIND: Kind =
    Kind::new::<AdviseKeys>("advise", "The cheapest integrator and step for a given error.").tables(&[TABLE]);

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct AdviseKeys {
    /// By default, every scheme and every integrator but the constraint methods and deepwarp.
    integrators: Option<Vec<String>>,
    /// Repeats the study for each value of a key.
    vary: Option<Varies>,
    /// The relative error to reach.
    error: Fraction,
    /// An integrator that needs more steps than this is given up.
    max_steps: Option<Count>,
    #[serde(default)]
    measure: ErrorMeasure,
}

impl Study for AdviseKeys {
    fn work(&self) -> Work {
        Work::Motion
    }

    fn demands(&self) -> Demands {
        Demands {
            integrators: Integrators::listed_or(&self.integrators, Integrators::All),
            needs_stiffness: Some(reference::NEEDS_STIFFNESS),
            other_methods: self.vary.as_ref().map(Varies::methods).unwrap_or_default(),
            varied: self.vary.as_ref().map(Varies::keys).unwrap_or_default(),
            ..Demands::default()
        }
    }

    fn validate(&self, document: &Document) -> Result<()> {
        self.vary.as_ref().map_or(Ok(()), |vary| vary.require_one(document))
    }

    fn solver_tolerance(&self, _: bool) -> Option<f64> {
        Some(self.error.0 / 100.0)
    }

    fn always_solves(&self) -> bool {
        true
    }

    fn run(&self, job: &mut Job) -> Result<Results, Halt> {
        run(job, self.clone())
    }
}

/// One integrator on one variant.
struct AdviseCase<'a> {
    integrator: &'a MethodEntry,
    duration: f64,
    /// The cheapest attempt that meets the target, if any does within `most_steps`.
    advice: Option<Attempt>,
    /// Those of that attempt. The others were only steps of the search.
    warnings: Vec<String>,
    most_steps: u64,
    reference: ReferenceQuality,
}

#[derive(Deserialize, Serialize)]
struct StoredAttempt {
    #[serde(flatten)]
    attempt: Attempt,
    #[serde(default)]
    warnings: Vec<String>,
}

struct AdvisePlan {
    target: f64,
    measure: ErrorMeasure,
    max_steps: Option<u64>,
    integrators: Vec<MethodEntry>,
    variants: Variants,
    durations: Vec<f64>,
}

fn run(job: &mut Job, keys: AdviseKeys) -> Result<Results, Halt> {
    let plan = AdvisePlan::new(job, keys)?;
    let count = plan.integrators.len();
    let batch =
        Batch { groups: plan.durations.len() * count, is_timed: true, tables: &[TABLE], figures: &[FIGURE] };
    let (results, cases) = batch.perform(job, |group, store| plan.case(job, group, store))?;
    let Some(cases) = cases.into_iter().collect::<Option<Vec<AdviseCase>>>() else {
        return Ok(Results {
            status: Status::NotConverged,
            findings: vec![NO_REFERENCE.to_owned()],
            ..results
        });
    };
    let variants =
        || cases.chunks(count).enumerate().map(|(index, cases)| (plan.variants.describe(index), cases));
    let mut named = Vec::new();
    for (variant, cases) in variants() {
        named.push((run_name(&[REFERENCE_RUN, &variant]), &cases[0].reference.warnings[..]));
        named.extend(
            cases.iter().map(|case| (run_name(&[&case.integrator.name, &variant]), &case.warnings[..])),
        );
    }
    job.warn_of_runs(named);
    for AdviseCase { reference, .. } in cases.iter().step_by(count) {
        if let Some(doubt) = &reference.doubt {
            job.warn(doubt.clone());
        } else if reference.uncertainty > MARGIN * plan.target {
            job.warn(format!("study: a reference is confirmed only to {}, so errors near study.error are unsure; the motion may be chaotic", short(reference.uncertainty)));
        }
    }
    let table = plan.table(&cases);
    let (findings, figure) = match &plan.variants.key {
        None => (plan.describe_one(job, &cases, &table), figures::ranking(job.title(), &plan, &cases)),
        Some(key) => {
            let edges = plan.variants.list.iter().map(|variant| variant.scene.bodies.min_edge()).collect();
            let abscissa = Abscissa::for_curve(key, &plan.variants.values, edges);
            let crossings = figures::crossings(&plan, &cases, &abscissa);
            (
                plan.describe_each(key, &cases, &crossings),
                figures::costs(job.title(), &plan, &cases, abscissa, &crossings),
            )
        }
    };
    let mesh_error = MeshAdvice::of_worst(
        variants().filter_map(|(variant, cases)| Some((variant, cases[0].reference.mesh_error?))),
    );
    Ok(Results { findings, mesh_error, tables: vec![table], figures: vec![(FIGURE, figure)], ..results })
}

/// The cases that reached the target, cheapest first.
fn ranked<'c>(cases: &'c [AdviseCase]) -> Vec<(&'c AdviseCase<'c>, Attempt)> {
    let mut ranked: Vec<_> = cases.iter().filter_map(|case| Some((case, case.advice?))).collect();
    ranked.sort_with(|a, b| a.1.seconds.total_cmp(&b.1.seconds));
    ranked
}

impl AdvisePlan {
    fn new(job: &mut Job, mut keys: AdviseKeys) -> Result<Self> {
        job.refuse_adaptive()?;
        let target = keys.error.0;
        if target < 1e-11 {
            return Err(job.document.error(
                "study.error",
                "must be at least 1e-11, since no reference is much better than that",
            ));
        }
        let integrators = selection::compared(job, &mut keys.integrators, false)?;
        job.record(&keys);
        let variants = Variants::new(job, keys.vary.as_ref())?;
        if job.spec.time.duration.is_some() {
            job.ignore(&["time.dt"], "this study finds the step");
        }
        let durations = variants.list.iter().map(reference::duration).collect::<Result<_>>()?;
        let max_steps = keys.max_steps.map(|steps| steps.0);
        Ok(Self { target, measure: keys.measure, max_steps, integrators, variants, durations })
    }

    /// The case with the number `group`, or `None` if there is no reference.
    fn case(&self, job: &Job, group: usize, store: &Store) -> Result<Option<AdviseCase<'_>>> {
        let (index, integrator) =
            (group / self.integrators.len(), &self.integrators[group % self.integrators.len()]);
        let (variant @ Variant { scene, .. }, duration) = (&self.variants.list[index], self.durations[index]);
        let gauge = Gauge::new(scene, duration, self.measure, false);
        let ladder = Ladder::new(&gauge, index, FIRST_STEPS, MOST_RUNGS);
        let Some(reference) = ladder.climb(store, |_| self.target)? else {
            return Ok(None);
        };
        let own = variant.integrator(job, &integrator.name)?;
        let affordable = affordable_steps(scene).max(REFERENCE_MULTIPLE * reference.quality.steps);
        let control = |steps| StepControl::Fixed(Schedule::dividing(duration, steps));
        let search = StepSearch {
            target: self.target,
            order: (own.new)().order(),
            least_steps: step_advice::predicted_dt(scene, &own)
                .map_or(1, |dt| (duration / (SAFETY * dt)).ceil() as u64),
            most_steps: self.max_steps.unwrap_or(affordable),
        };
        let mut warnings_by_steps = HashMap::new();
        let advice = search.run(|steps| {
            let StoredAttempt { attempt, warnings } =
                store.recall(&format!("case-{group}-steps-{steps}"), |effort| {
                    let ending = gauge.once(&own, control(steps), effort);
                    let error = reference.errors_of(&ending).displacement;
                    let attempt = Attempt { steps, error, seconds: ending.seconds };
                    Ok(StoredAttempt { attempt, warnings: ending.warnings })
                })?;
            warnings_by_steps.insert(steps, warnings);
            Ok(attempt)
        })?;
        let warnings = advice.and_then(|found| warnings_by_steps.remove(&found.steps)).unwrap_or_default();
        let retime = |found: Attempt| {
            store.recall(&format!("case-{group}-timed"), |_| {
                let seconds = gauge.best_time(&own, control(found.steps), found.seconds, TIMING_BUDGET);
                Ok(Attempt { seconds, ..found })
            })
        };
        let advice = advice
            .map(|found| if found.seconds < TIMING_BUDGET { retime(found) } else { Ok(found) })
            .transpose()?;
        Ok(Some(AdviseCase {
            integrator,
            duration,
            advice,
            warnings,
            most_steps: search.most_steps,
            reference: reference.quality,
        }))
    }

    fn table(&self, cases: &[AdviseCase]) -> Table {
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

    fn describe_one(&self, job: &Job, cases: &[AdviseCase], table: &Table) -> Vec<String> {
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

    fn describe_each(&self, key: &str, cases: &[AdviseCase], crossings: &[figures::Crossing]) -> Vec<String> {
        let row = |(cases, value): (&[AdviseCase], &Cell)| match ranked(cases).first() {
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

fn unreached(cases: &[AdviseCase]) -> Option<String> {
    let failed = || cases.iter().filter(|case| case.advice.is_none());
    let names: indexmap::IndexSet<&str> = failed().map(|case| case.integrator.name.as_str()).collect();
    let most = counted(failed().map(|case| case.most_steps).min()?, "step");
    Some(format!(
        "Left out where they need over {most}, which study.max_steps can raise: {}.",
        Vec::from_iter(names).join(", ")
    ))
}
