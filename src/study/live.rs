//! An experiment as the viewer runs it: one simulation without end, or a linkage.

use super::linkage::problem;
use super::{Job, step_advice};
use crate::error::Result;
use crate::linkage::{Assembly, Reach, Vec2};
use crate::registry::{IntegratorEntry, Registry};
use crate::scene::{Document, Files, Scene, Schedule, Spec, StudyKind};
use crate::study::Options;

/// In seconds, for an experiment that has no step, or no length.
const DEFAULT_DT: f64 = 0.01;
const DEFAULT_DURATION: f64 = 10.0;

pub struct Live {
    pub spec: Spec,
    pub document: Document,
    pub warnings: Vec<String>,
    pub subject: Subject,
}

pub enum Subject {
    Bodies(Box<Dynamics>),
    Linkage(Box<Kinematics>),
}

pub struct Dynamics {
    pub scene: Scene,
    pub integrator: IntegratorEntry,
    pub dt: f64,
    /// The experiment's own, which some integrators go by.
    pub duration: f64,
}

pub struct Kinematics {
    pub assembly: Assembly,
    pub reach: Option<Reach>,
    /// Of a design: its point, and the path for that.
    pub design: Option<(usize, Vec<Vec2>)>,
}

impl Live {
    pub fn new(document: Document, registry: &Registry, files: &Files, name: &str) -> Result<Self> {
        let options = Options::default();
        let mut job = Job::new(document, registry, files, name, &options)?;
        if let Some((mut assembly, reach)) = job.linkage.take() {
            let key = format!("linkage.{}.angles", assembly.mechanism.drawing.name);
            assembly.align().map_err(|_| job.document.error(&key, "it cannot be assembled with these"))?;
            let design = match job.spec.study.as_ref().map(|study| study.kind) {
                Some(StudyKind::Design) => {
                    Some((problem::point(&mut job, &assembly)?, problem::target(&mut job)?))
                }
                _ => None,
            };
            let subject = Subject::Linkage(Box::new(Kinematics { assembly, reach, design }));
            return Ok(Self { spec: job.spec, document: job.document, warnings: job.warnings, subject });
        }
        let integrator = job.suitable_integrator()?;
        let dt =
            job.spec.time.dt.as_ref().map_or(Ok(DEFAULT_DT), |dt| dt.seconds(&job.scene, &job.document))?;
        let schedule = job.spec.time.schedule(&job.scene, &job.document);
        let duration = schedule.map_or(job.spec.time.horizon().unwrap_or(DEFAULT_DURATION), |own| own.end);
        let advice = step_advice::warning(
            &job.scene,
            &integrator,
            Schedule::uniform(dt, (duration / dt).ceil() as u64),
        );
        job.scene.caveats(&integrator).into_iter().chain(advice).for_each(|warning| job.warn(warning));
        let subject = Subject::Bodies(Box::new(Dynamics { scene: job.scene, integrator, dt, duration }));
        Ok(Self { spec: job.spec, document: job.document, warnings: job.warnings, subject })
    }
}
