//! An experiment as the viewer runs it: one simulation without end, or a linkage.

use super::linkage::DesignKeys;
use super::{Job, Options, selection, step_advice};
use crate::config::{Registry, Spec};
use crate::error::Result;
use crate::input::{Document, Files};
use crate::integrate::Schedule;
use crate::linkage::{Assembly, ReachGoal, Vec2};
use crate::methods::MethodEntry;
use crate::scene::Scene;
use std::sync::Arc;

/// In seconds, for an experiment that has no step, or no length.
pub(super) const DEFAULT_DT: f64 = 0.01;
pub(super) const DEFAULT_DURATION: f64 = 10.0;

pub struct Live {
    pub spec: Spec,
    pub document: Document,
    pub warnings: Vec<String>,
    pub subject: Subject,
}

pub enum Subject {
    Bodies(Box<Dynamics>),
    Linkage(Box<LiveLinkage>),
}

pub struct Dynamics {
    pub scene: Arc<Scene>,
    pub integrator: MethodEntry,
    pub dt: f64,
    /// The experiment's length in seconds, which some integrators go by.
    pub duration: f64,
}

pub struct LiveLinkage {
    pub assembly: Assembly,
    pub reach: Option<ReachGoal>,
    /// For a design study: the point that is to trace a path, and that path.
    pub design: Option<(usize, Vec<Vec2>)>,
}

impl Live {
    pub fn new(document: Document, registry: &Registry, files: &Files, name: &str) -> Result<Self> {
        let options = Options::default();
        let mut job = Job::new(document, registry, files, name, &options)?;
        if let Some((mut assembly, reach)) = job.linkage.take() {
            let key = format!("linkage.{}.angles", assembly.mechanism.drawing.name);
            assembly.align().map_err(|_| job.document.error(&key, "it cannot be assembled with these"))?;
            let study = job.study.clone();
            let design = match study.as_deref().and_then(|study| study.downcast::<DesignKeys>()) {
                Some(keys) => Some(keys.traced(&mut job, &assembly)?),
                None => None,
            };
            let subject = Subject::Linkage(Box::new(LiveLinkage { assembly, reach, design }));
            return Ok(Self {
                spec: job.spec,
                document: job.document,
                warnings: job.warnings.into_vec(),
                subject,
            });
        }
        let integrator = selection::suitable(&mut job)?;
        let dt =
            job.spec.time.dt.as_ref().map_or(Ok(DEFAULT_DT), |dt| dt.seconds(&job.scene, &job.document))?;
        let schedule = job.spec.time.schedule(&job.scene, &job.document);
        let duration = schedule.map_or(job.spec.time.horizon().unwrap_or(DEFAULT_DURATION), |own| own.end);
        let advice = step_advice::warning(
            &job.scene,
            &integrator,
            Schedule::uniform(dt, (duration / dt).ceil() as u64),
        );
        // The page can switch to another integrator, which may read the keys that this one does not.
        job.report_scene();
        for warning in integrator.caveats(job.scene.view()).into_iter().chain(advice) {
            job.warn(warning);
        }
        let subject = Subject::Bodies(Box::new(Dynamics { scene: job.scene, integrator, dt, duration }));
        Ok(Self { spec: job.spec, document: job.document, warnings: job.warnings.into_vec(), subject })
    }
}
