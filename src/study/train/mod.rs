//! The train study: a model for deepwarp, from equilibria that our own nonlinear solver finds.

mod figures;
mod loading;
mod shapes;
mod trial;

use super::{Destination, Halt, Job, Kind, Results, Study, Work};
use crate::config::{Demands, Integrators};
use crate::error::Result;
use crate::format::{counted, short};
use crate::input::{Count, Positive};
use crate::input::{Index, Poisson};
use crate::io::Table;
use crate::linalg::Cholesky;
use crate::math::Random;
use crate::methods::deepwarp::{Correction, Example, Learned, LinearBody, Reach, Trainer, mean_error};
use crate::report::Status;
use crate::results::work_through;
use crate::solver::Counts;
use loading::RandomLoading;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shapes::TrainingShape;
use std::sync::Arc;
use trial::{METHODS, Scores};

const MODEL: &str = "model.json";
const TABLES: [&str; 2] = ["accuracy.csv", "loss.csv"];
const FIGURES: [&str; 3] = ["loss", "accuracy", "equilibria"];

const MOST_ROTATION: f64 = 120.0;
const MOST_EQUILIBRIA: f64 = 2e5;

/// For this many directions that train, one more is held out. A held-out shape has twice as many as that.
const TRAINED_PER_HELD_OUT: u64 = 8;

pub const KIND: Kind = Kind::new::<TrainKeys>("train", "A model for deepwarp.")
    .keys(|_| &["directions", "steps", "rotation", "poisson", "epochs", "seed", "held_out"])
    .tables(&TABLES);

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct TrainKeys {
    /// The seed of the loads and the weights. By default 0.
    seed: Option<Index>,
    /// The equilibria in each loading.
    steps: Option<Count>,
    /// How many random loadings of each solid, at each Poisson's ratio. By default 24.
    directions: Option<Count>,
    /// A loading ends once a node has turned this far, in degrees. By default 70.
    rotation: Option<Positive>,
    /// The ratios to give each solid in turn. By default, its own.
    poisson: Option<Vec<Poisson>>,
    /// The passes over the examples. By default 200.
    epochs: Option<Count>,
    /// The solids that only test the model.
    held_out: Option<Vec<String>>,
}

impl Study for TrainKeys {
    fn work(&self) -> Work {
        Work::Training
    }

    fn demands(&self) -> Demands {
        // A network must learn coarse meshes too.
        Demands {
            integrators: Integrators::All,
            other_methods: vec!["deepwarp".to_owned()],
            ..Demands::default()
        }
    }

    fn always_solves(&self) -> bool {
        true
    }

    fn run(&self, job: &mut Job) -> Result<Results, Halt> {
        run(job, self.clone()).map_err(Halt::from)
    }
}

struct TrainPlan {
    directions: u64,
    steps: u64,
    reach: Reach,
    epochs: u64,
    seed: u64,
}

/// What the loadings of one shape gave.
struct Harvest {
    body: LinearBody,
    /// The Cholesky factor of the body's K, unless K is singular.
    factor: Option<Cholesky<f64>>,
    /// The examples to train on.
    examples: Vec<Example>,
    /// The examples from the held-out directions.
    unseen: Vec<Example>,
    held_out: Vec<RandomLoading>,
    /// How many equilibria were found, of those that were asked for.
    found: u64,
    asked: u64,
    work: Counts,
}

impl TrainPlan {
    fn new(job: &Job, keys: &mut TrainKeys, shapes: usize) -> Result<Self> {
        let plan = Self {
            directions: keys.directions.get_or_insert(Count(24)).0,
            steps: keys.steps.get_or_insert(Count(8)).0,
            reach: Reach {
                rotation: keys.rotation.get_or_insert(Positive(Reach::USUAL.rotation)).0,
                ..Reach::USUAL
            },
            epochs: keys.epochs.get_or_insert(Count(200)).0,
            seed: keys.seed.get_or_insert_default().0.into(),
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
    fn loadings(&self, shape: &TrainingShape) -> [u64; 2] {
        let held_out = self.directions.div_ceil(TRAINED_PER_HELD_OUT);
        if shape.is_held_out { [0, 2 * held_out] } else { [self.directions, held_out] }
    }

    fn harvest(&self, shape: &TrainingShape, number: usize, on_loading: &dyn Fn()) -> Harvest {
        let [trained, held_out] = self.loadings(shape);
        let mut random = Random::new(self.seed << 32 | number as u64);
        let body = LinearBody::new(&shape.scene.model);
        let mut harvest = Harvest {
            factor: body.static_factor().ok(),
            body,
            examples: Vec::new(),
            unseen: Vec::new(),
            held_out: Vec::new(),
            found: 0,
            asked: (trained + held_out) * self.steps,
            work: Counts::default(),
        };
        for index in 0..trained + held_out {
            let mut loading = RandomLoading::new(&harvest.body, index, &mut random);
            let offset = 0.5 * (1.0 - random.signed());
            if let Some(factor) = &mut harvest.factor {
                loading.settle_linearly(&harvest.body, factor, self.reach, self.steps, offset);
            }
            loading.settle_in_full(&harvest.body, &shape.scene.settings);
            harvest.found += loading.equilibria.len() as u64;
            harvest.work = harvest.work + loading.work;
            if !shape.is_held_out {
                let examples = if index < trained { &mut harvest.examples } else { &mut harvest.unseen };
                loading.add_examples(&harvest.body, &mut random, examples);
            }
            if index >= trained {
                harvest.held_out.push(loading);
            }
            on_loading();
        }
        harvest
    }
}

fn run(job: &mut Job, mut keys: TrainKeys) -> Result<Results> {
    job.options.refuse_resuming()?;
    let shapes = shapes::shapes(job, &keys)?;
    job.warn_of_runs(shapes.iter().map(|shape| (shape.name.clone(), &shape.scene.warnings[..])));
    let plan = TrainPlan::new(job, &mut keys, shapes.len())?;
    job.record(&keys);
    let mut destination = Destination::claim(job, &[&TABLES[..], &[MODEL]].concat(), &FIGURES)?;
    let mut results = Results::new(job, None);
    let progress = job.progress("loadings", shapes.iter().flat_map(|shape| plan.loadings(shape)).sum());
    let mut harvests = work_through(&Vec::from_iter(0..shapes.len()), job.runs_that_fit(), |number| {
        Ok(plan.harvest(&shapes[number], number, &|| progress.advance()))
    })?;
    drop(progress);
    let examples: Vec<Example> = harvests.iter().flat_map(|harvest| &harvest.examples).copied().collect();
    let unseen: Vec<Example> = harvests.iter().flat_map(|harvest| &harvest.unseen).copied().collect();
    let found: u64 = harvests.iter().map(|harvest| harvest.found).sum();
    let asked: u64 = harvests.iter().map(|harvest| harvest.asked).sum();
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
            .flat_map(|shape| shape.scene.bodies.solids())
            .map(|solid| (solid.moduli().poisson() * 1e9).round() / 1e9)
    };
    let poisson = [ratios().fold(f64::MAX, f64::min), ratios().fold(f64::MIN, f64::max)];
    let learned = Learned::new(shapes[0].material().to_owned(), poisson, plan.reach, trainer.network);
    destination.folder.write(MODEL, learned.to_json())?;
    let cases = score(job, &shapes, &mut harvests, &Correction::Network(Arc::new(learned)));
    let accuracy = accuracy(&cases);
    results.stepping = job.started.elapsed().as_secs_f64() - results.setup;
    results.effort.steps = found;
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

/// The trained network, and its mean errors before each epoch and after the last: on some of the examples, and on the `unseen` ones.
fn train(
    job: &Job,
    plan: &TrainPlan,
    examples: Vec<Example>,
    unseen: &[Example],
) -> (Trainer, Vec<[f64; 2]>) {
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

/// The scores on the held-out directions, and on each held-out shape. It runs one at a time, since it compares times.
fn score(
    job: &Job,
    shapes: &[TrainingShape],
    harvests: &mut [Harvest],
    network: &Correction,
) -> Vec<(String, Scores)> {
    let progress = job.progress("trials", harvests.iter().map(|harvest| harvest.held_out.len() as u64).sum());
    let mut cases = indexmap::IndexMap::from([("held-out directions".to_owned(), Scores::default())]);
    for (shape, Harvest { body, factor, held_out, .. }) in shapes.iter().zip(harvests) {
        let scores = if shape.is_held_out {
            cases.entry(format!("held-out {}", shape.name)).or_default()
        } else {
            &mut cases[0]
        };
        for loading in held_out {
            if let Some(factor) = factor {
                scores.add(body, factor, loading, network, &shape.scene.settings);
            }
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
