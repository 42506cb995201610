//! The train study: a model for deepwarp, from equilibria that our own nonlinear solver finds.

mod figures;
mod loading;
mod shapes;
mod trial;

use super::{Job, Results};
use crate::batch::work_through;
use crate::error::Result;
use crate::format::{counted, short};
use crate::math::Random;
use crate::newton::Counts;
use crate::output::{Status, Table};
use crate::scene::{Count, Positive};
use crate::warp::{Correction, Example, Learned, LinearBody, Reach, Trainer, mean_error};
use loading::Loading;
use shapes::Shape;
use std::sync::Arc;
use trial::{METHODS, Scores};

const MODEL: &str = "model.json";
const TABLES: [&str; 2] = ["accuracy.csv", "loss.csv"];
const FIGURES: [&str; 3] = ["loss", "accuracy", "equilibria"];

const MOST_ROTATION: f64 = 120.0;
const MOST_EQUILIBRIA: f64 = 2e5;

/// For this many directions that train, one more is held out. A held-out shape has twice as many as that.
const TRAINED_PER_HELD_OUT: u64 = 8;

struct Plan {
    directions: u64,
    steps: u64,
    reach: Reach,
    epochs: u64,
    seed: u64,
}

/// What the loadings of one shape gave.
struct Harvest {
    body: LinearBody,
    /// To train on, and from the held-out directions.
    examples: [Vec<Example>; 2],
    held_out: Vec<Loading>,
    /// The equilibria that were found, and that were asked for.
    counts: [u64; 2],
    work: Counts,
}

impl Plan {
    fn new(job: &mut Job, shapes: usize) -> Result<Self> {
        let study = job.study();
        let plan = Self {
            directions: study.directions.get_or_insert(Count(24)).0,
            steps: study.steps.get_or_insert(Count(8)).0,
            reach: Reach {
                rotation: study.rotation.get_or_insert(Positive(Reach::USUAL.rotation)).0,
                ..Reach::USUAL
            },
            epochs: study.epochs.get_or_insert(Count(200)).0,
            seed: study.seed.get_or_insert_default().0.into(),
        };
        let equilibria = shapes as f64 * plan.directions as f64 * plan.steps as f64;
        match (plan.reach.rotation, plan.epochs) {
            (..1.0, _) | (MOST_ROTATION.., _) => Err(job
                .document
                .error("study.rotation", format!("must be from 1 to below {MOST_ROTATION} degrees"))),
            (_, 100_001..) => Err(job.document.error("study.epochs", "must be at most 100000")),
            _ if equilibria > MOST_EQUILIBRIA => Err(job.document.error(
                "study.directions",
                format!("this makes {equilibria} equilibria, and the limit is {MOST_EQUILIBRIA}"),
            )),
            _ => Ok(plan),
        }
    }

    /// How many loadings of `shape` train, and how many are held out.
    fn loadings(&self, shape: &Shape) -> [u64; 2] {
        let held_out = self.directions.div_ceil(TRAINED_PER_HELD_OUT);
        if shape.is_held_out { [0, 2 * held_out] } else { [self.directions, held_out] }
    }

    fn harvest(&self, shape: &Shape, number: usize, on_loading: &dyn Fn()) -> Harvest {
        let ([trained, held_out], mut random) =
            (self.loadings(shape), Random::new(self.seed << 32 | number as u64));
        let mut harvest = Harvest {
            body: LinearBody::new(&shape.scene.model),
            examples: Default::default(),
            held_out: Vec::new(),
            counts: [0, (trained + held_out) * self.steps],
            work: Counts::default(),
        };
        for index in 0..trained + held_out {
            let loading = Loading::new(
                &harvest.body,
                shape.scene.settings,
                (self.reach, self.steps),
                index,
                &mut random,
            );
            harvest.counts[0] += loading.equilibria.len() as u64;
            harvest.work = harvest.work + loading.work;
            if !shape.is_held_out {
                loading.add_examples(
                    &harvest.body,
                    &mut random,
                    &mut harvest.examples[usize::from(index >= trained)],
                );
            }
            harvest.held_out.extend((index >= trained).then_some(loading));
            on_loading();
        }
        harvest
    }
}

pub fn run(job: &mut Job) -> Result<Results> {
    job.refuse_resuming()?;
    let is_timed =
        job.document.get("time").and_then(toml::Value::as_table).is_some_and(|time| !time.is_empty());
    let given = [
        ("load", true),
        ("probe", true),
        ("scheme", true),
        ("time", is_timed),
        ("gravity", job.spec.has_own_gravity()),
    ];
    job.ignore(
        &given.into_iter().filter_map(|(key, is_given)| is_given.then_some(key)).collect::<Vec<_>>(),
        "training applies loads of its own",
    );
    let shapes = shapes::shapes(job)?;
    let plan = Plan::new(job, shapes.len())?;
    let mut destination = job.open(&[&TABLES[..], &[MODEL]].concat(), &FIGURES)?;
    let mut results = job.results(None);
    let progress = job.progress("loadings", shapes.iter().flat_map(|shape| plan.loadings(shape)).sum());
    let harvests = work_through(&Vec::from_iter(0..shapes.len()), usize::MAX, |number| {
        Ok(plan.harvest(&shapes[number], number, &|| progress.advance()))
    })?;
    drop(progress);
    let [examples, unseen] = [0, 1]
        .map(|kind| harvests.iter().flat_map(|harvest| &harvest.examples[kind]).copied().collect::<Vec<_>>());
    let [found, asked] = [0, 1].map(|kind| harvests.iter().map(|harvest| harvest.counts[kind]).sum::<u64>());
    results.effort.counts = harvests.iter().fold(Counts::default(), |sum, harvest| sum + harvest.work);
    results.findings = vec![format!(
        "Of {asked} equilibria {found} were found, and gave {} to train on.",
        counted(examples.len(), "example")
    )];
    if examples.is_empty() || 2 * found < asked {
        results.findings.push(
            "That is too few. Try a smaller study.rotation, or a larger solver.max_iterations.".to_owned(),
        );
        return Ok(Results { destination: Some(destination), status: Status::NotConverged, ..results });
    }
    let (trainer, losses) = train(job, &plan, examples, &unseen);
    let ratios = || {
        shapes
            .iter()
            .filter(|shape| !shape.is_held_out)
            .flat_map(|shape| shape.scene.solids())
            .map(|solid| (solid.moduli().poisson() * 1e9).round() / 1e9)
    };
    let poisson = [ratios().fold(f64::MAX, f64::min), ratios().fold(f64::MIN, f64::max)];
    let learned = Learned::new(shapes[0].material().to_owned(), poisson, plan.reach, trainer.network);
    destination.folder.write(MODEL, learned.to_json())?;
    let cases = score(job, &shapes, &harvests, &Correction::Network(Arc::new(learned)));
    let accuracy = accuracy(&cases);
    (results.stepping, results.effort.steps) = (job.started.elapsed().as_secs_f64() - results.setup, found);
    results.findings.push(format!(
        "In {} the mean error fell from {} to {}.",
        counted(plan.epochs, "epoch"),
        short(losses[0][0]),
        short(losses[losses.len() - 1][0])
    ));
    results.findings.extend(accuracy.to_lines());
    results.findings.push(format!(
        "To use it, give [scheme.deepwarp] the key model = \"{}\".",
        destination.folder.path(MODEL).display()
    ));
    let rows = (0_u64..)
        .zip(&losses)
        .map(|(epoch, &[training, held_out])| vec![epoch.into(), training.into(), held_out.into()]);
    results.tables = vec![accuracy, Table::new(TABLES[1], &["epoch", "training", "held_out"], rows)];
    let figures = [
        figures::loss(job.title(), &losses),
        figures::accuracy(job.title(), &cases),
        figures::equilibria(job.title(), &cases, plan.reach.rotation),
    ];
    Ok(Results {
        destination: Some(destination),
        figures: FIGURES.into_iter().zip(figures).collect(),
        ..results
    })
}

/// Also the mean errors before each epoch and after the last: on some of the examples, and on the `unseen` ones.
fn train(job: &Job, plan: &Plan, examples: Vec<Example>, unseen: &[Example]) -> (Trainer, Vec<[f64; 2]>) {
    let watched: Vec<Example> = examples.iter().step_by(TRAINED_PER_HELD_OUT as usize - 1).copied().collect();
    let (mut trainer, progress) = (Trainer::new(examples, plan.seed), job.progress("epochs", plan.epochs));
    let errors =
        |trainer: &Trainer| [&watched[..], unseen].map(|examples| mean_error(&trainer.network, examples));
    let mut losses = vec![errors(&trainer)];
    for epoch in 0..plan.epochs {
        trainer.take_epoch(epoch as f64 / plan.epochs as f64);
        losses.push(errors(&trainer));
        progress.advance();
    }
    (trainer, losses)
}

/// On the held-out directions, and on each held-out shape. It runs one at a time, since it compares times.
fn score(job: &Job, shapes: &[Shape], harvests: &[Harvest], network: &Correction) -> Vec<(String, Scores)> {
    let progress = job.progress("trials", harvests.iter().map(|harvest| harvest.held_out.len() as u64).sum());
    let mut cases = indexmap::IndexMap::from([("held-out directions".to_owned(), Scores::default())]);
    for (shape, Harvest { body, held_out, .. }) in shapes.iter().zip(harvests) {
        let scores = if shape.is_held_out {
            cases.entry(format!("held-out {}", shape.name)).or_default()
        } else {
            &mut cases[0]
        };
        for loading in held_out {
            scores.add(body, loading, network, shape.scene.settings);
            progress.advance();
        }
    }
    cases.into_iter().collect()
}

fn accuracy(cases: &[(String, Scores)]) -> Table {
    let row = |(name, scores): &(String, Scores), method: usize| {
        [name.as_str().into(), METHODS[method].into()]
            .into_iter()
            .chain(scores.means(method).map(Into::into))
            .collect()
    };
    let rows = cases.iter().flat_map(|case| (0..METHODS.len()).map(move |method| row(case, method)));
    Table::new(TABLES[0], &["case", "method", "equilibrium_error", "motion_error", "seconds"], rows)
}
