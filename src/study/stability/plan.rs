//! Everything that a stability study will try, checked before any of it runs.

use super::trial::Rule;
use crate::error::Result;
use crate::registry::IntegratorEntry;
use crate::scene::{Count, Critical, Numbers, Positive, StepSize};
use crate::study::Job;
use crate::study::variants::Variants;

/// Just under Verlet's limit, every kind of behaviour shows: gain, conservation and damping.
const TELLING_STEP: StepSize = StepSize::Relative(Critical { critical: Positive(0.9) });

/// With 100 steps RK4's limit comes out 2.6% high, and with 1000 only 0.3%.
const MIN_STEPS: Count = Count(1000);

/// Symplectic methods multiply a mode's energy by up to 1 / (1 − ω h / 2) without being unstable, so
/// this finds their limit to 1% even if all the energy is in the fastest mode.
const MAX_GAIN: Positive = Positive(100.0);

pub struct Plan {
    pub integrators: Vec<IntegratorEntry>,
    /// In the order given.
    pub steps: Vec<f64>,
    pub variants: Variants,
    pub rule: Rule,
    /// The step of the energy plot.
    pub telling_dt: f64,
}

impl Plan {
    pub fn new(job: &mut Job) -> Result<Self> {
        job.refuse_adaptive()?;
        let (integrators, rule) = (job.integrators()?, rule(job));
        let steps = job.study().dt.as_ref().map_or(Ok(Vec::new()), Numbers::values);
        let steps = steps
            .and_then(|steps| steps.iter().try_for_each(|&dt| rule.schedule(dt).map(drop)).map(|()| steps));
        let steps = steps.map_err(|cause| job.document.error("study.dt", cause))?;
        let variants = Variants::new(job)?;
        let is_stiff = job.scene.fastest_mode().omega > 0.0;
        if !is_stiff && !job.scene.is_inextensible() {
            return Err(job
                .document
                .error("study", "every node is pinned or has no stiffness, so nothing can be unstable"));
        }
        let shortest = StepSize::Seconds(Positive(steps.iter().copied().fold(f64::INFINITY, f64::min)));
        let telling = if job.scene.is_inextensible() { shortest } else { TELLING_STEP };
        let telling_dt = job.spec.time.dt.get_or_insert(telling).seconds(&job.scene, &job.document)?;
        rule.schedule(telling_dt).map_err(|cause| job.document.error("time.duration", cause))?;
        Ok(Self { integrators, steps, variants, rule, telling_dt })
    }

    pub fn step_range(&self) -> [f64; 2] {
        self.steps.iter().fold([f64::INFINITY, 0.0], |[low, high], &dt| [low.min(dt), high.max(dt)])
    }
}

fn rule(job: &mut Job) -> Rule {
    let (steps, least) =
        (job.spec.time.steps.map(|steps| steps.0), job.study().min_steps.get_or_insert(MIN_STEPS).0);
    if steps.is_some_and(|steps| steps < least) {
        job.warn(format!(
            "time.steps: it has no effect, since every trial takes at least study.min_steps = {least}"
        ));
    }
    Rule {
        duration: job.spec.time.duration.map(|duration| duration.0),
        min_steps: steps.unwrap_or(0).max(least),
        max_gain: job.study().max_gain.get_or_insert(MAX_GAIN).0,
    }
}
