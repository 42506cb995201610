//! The table and the plot of the derivative check.

use super::Job;
use super::destination::claim_beside;
use super::fit::{self, FitKeys};
use super::linkage::check_linkage;
use super::results::write_figures;
use super::simulate::{TimeStepping, load_checkpoint};
use crate::analysis::Oscillator;
use crate::analysis::check::{self, Derivative, Finding, PERTURBATIONS, TOLERANCE};
use crate::error::{Error, Result};
use crate::io::Table;
use crate::model::State;
use crate::report::plot::{Axis, Color, Figure, Panel, Series, Style};
use serde::Serialize;
use std::sync::Arc;

/// A run into the same folder leaves these alone.
pub const FILES: [&str; 5] = ["check.csv", "check.png", "check.svg", "gradients.png", "gradients.svg"];

/// How one derivative of one term compares with finite differences.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CheckedDerivative {
    /// The term, such as `beam.elastic`, or `assembled` for all of them together.
    pub name: String,
    /// `force`, `position-jacobian` or `velocity-jacobian`; of a linkage, `constraint-jacobian`, `length-jacobian` or `sensitivity`;
    /// of a fit, `gradient` or `path-jacobian`.
    pub derivative: String,
    /// The relative error at the best perturbation, in the worst state.
    pub error: f64,
    /// Whether that is at most 1e-6. An approximate derivative need only be so where there is no stress.
    pub passed: bool,
    /// Whether it is approximate by design, as the stiffness of `warped` is.
    pub approximate: bool,
    /// The name of the worst state.
    pub state: String,
}

/// The result of checking an experiment's derivatives.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CheckReport {
    /// Whether every derivative passed.
    pub passed: bool,
    /// Each derivative of each term.
    pub terms: Vec<CheckedDerivative>,
    /// What building the scene warned of.
    pub warnings: Vec<String>,
    /// The folder that holds the table and the plot.
    #[serde(skip)]
    pub folder: std::path::PathBuf,
    /// Those files, by name.
    #[serde(skip)]
    pub files: Vec<String>,
}

impl CheckReport {
    pub(crate) fn table(&self) -> Table {
        let row = |term: &CheckedDerivative| {
            vec![
                term.name.as_str().into(),
                term.derivative.as_str().into(),
                term.error.into(),
                if term.passed { "true" } else { "false" }.into(),
                term.state.as_str().into(),
                if term.approximate { "true" } else { "false" }.into(),
            ]
        };
        Table::new(
            "Derivatives",
            &["name", "derivative", "error", "passed", "state", "approximate"],
            self.terms.iter().map(row),
        )
    }
}

/// The state of the checkpoint in the results folder. The job's scene gets its cracks.
fn saved_state(job: &mut Job) -> Result<State> {
    // A run fills in its integrator, and the checkpoint has the experiment as it was run.
    TimeStepping::of(job)?;
    let missing = || Error::new("--resume", format!("{} holds no checkpoint to check", job.out.display()));
    let (cracked, state) = load_checkpoint(job)?.ok_or_else(missing)?.snapshot.unpack(&job.scene)?;
    if let Some(cracked) = cracked {
        job.scene = Arc::new(cracked);
    }
    Ok(state)
}

pub fn check(mut job: Job) -> Result<CheckReport> {
    job.options.refuse_sharding()?;
    job.report_scene();
    if job.options.resume && job.linkage.is_some() {
        return Err(Error::new("--resume", "a linkage has no checkpoint to check"));
    }
    let saved = job.options.resume.then(|| saved_state(&mut job)).transpose()?;
    let study = job.study.clone();
    let gradients = match study.as_deref().and_then(|study| study.downcast::<FitKeys>()) {
        Some(keys) => fit::check(&mut job, keys)?,
        None => Vec::new(),
    };
    // A spectrum study has no body of its own.
    let oscillator = job
        .scene
        .bodies
        .is_empty()
        .then(|| Oscillator::model(&[Oscillator { stiffness: 1.0, damping: 1.0 }], 1.0));
    let model = match oscillator {
        Some(oscillator) => oscillator.into(),
        None if job.spec.demands.is_modal && job.spec.time.start.is_some() => {
            job.scene.bodies.prestressed(&job.scene.model, &check::strained(&job.scene.model))
        }
        None => job.scene.model.clone(),
    };
    let mut folder = claim_beside(&job, &FILES)?;
    let progress = job.progress("derivatives", 1);
    let mut findings = match &job.linkage {
        Some((drawn, reach)) => check_linkage(drawn, *reach),
        None => check::check(&model, saved, &|done, total| progress.set(done, total)),
    };
    let figures =
        [("check", &findings), ("gradients", &gradients)].into_iter().filter(|(_, own)| !own.is_empty());
    write_figures(
        &mut folder,
        &figures.map(|(name, own)| (name, figure(job.title(), own))).collect::<Vec<_>>(),
    )?;
    findings.extend(gradients);
    let checked = |finding: &Finding| CheckedDerivative {
        name: finding.name.clone(),
        derivative: finding.derivative.name().to_owned(),
        error: finding.error().min(f64::MAX),
        passed: finding.passed(),
        approximate: finding.unstressed_error.is_some(),
        state: if finding.error() == 0.0 { "all" } else { finding.state }.to_owned(),
    };
    let report = CheckReport {
        passed: findings.iter().all(Finding::passed),
        terms: findings.iter().map(checked).collect(),
        warnings: job.warnings.into_vec(),
        folder: job.out,
        files: FILES
            .iter()
            .filter(|name| **name == FILES[0] || folder.path(name).is_file())
            .map(|&name| name.to_owned())
            .collect(),
    };
    folder.write(FILES[0], report.table().to_csv())?;
    Ok(report)
}

fn figure(title: &str, findings: &[Finding]) -> Figure {
    let terms = || findings.chunk_by(|a, b| a.name == b.name).enumerate();
    // The last term is all of them assembled, which has every kind.
    let kinds: Vec<Derivative> =
        terms().last().into_iter().flat_map(|(_, own)| own).map(|own| own.derivative).collect();
    let (curve, size) = match kinds[0] {
        Derivative::Force => (
            "a term's worst of its states: at rest, strained, turned and distorted, inverted, and yielded; or that of a checkpoint",
            "element size",
        ),
        Derivative::Gradient => ("for whole runs on either side of the first guess", "parameter"),
        _ => ("a term's worst of its states: as drawn, scattered, and turned", "element size"),
    };
    let having = |index: usize| terms().filter(move |(_, findings)| findings.len() > index);
    let (smallest, largest) = (PERTURBATIONS[PERTURBATIONS.len() - 1], PERTURBATIONS[0]);
    let panel = |(index, derivative): (usize, Derivative)| {
        let curve = |(term, findings): (usize, &[Finding])| Series {
            points: PERTURBATIONS.into_iter().zip(findings[index].errors).map(<[f64; 2]>::from).collect(),
            style: Style::nth(term),
        };
        let threshold = Series {
            points: vec![[smallest / 3.0, TOLERANCE], [largest * 3.0, TOLERANCE]],
            style: Style::dashed(Color::GREY),
        };
        Panel {
            title: derivative.name().to_owned()
                + if having(index).all(|(_, findings)| findings[index].error() == 0.0) {
                    " (exactly zero)"
                } else {
                    ""
                },
            x: Axis::log(&format!("perturbation (fraction of the {size})"))
                .within(smallest / 3.0, largest * 3.0),
            y: Axis::log("relative error").within(1e-17, 10.0),
            series: [threshold].into_iter().chain(having(index).map(curve)).collect(),
            ..Panel::default()
        }
    };
    let legend = terms().map(|(term, findings)| (findings[0].name.clone(), Style::nth(term)));
    Figure {
        title: format!("{title}: derivatives against central differences"),
        caption: format!(
            "Each curve is {curve}. A right derivative falls with the square of the \
                  perturbation until round-off takes over; a wrong or an approximate one levels off. A derivative that is exactly zero has no curve."
        ),
        panels: kinds.iter().copied().enumerate().map(panel).collect(),
        columns: kinds.len(),
        legend: legend
            .chain([("passes if it dips below this".to_owned(), Style::dashed(Color::GREY))])
            .collect(),
    }
}
