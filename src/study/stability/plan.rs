//! Everything that a stability study will try, checked before any of it runs.

use super::StabilityKeys;
use super::trial::Criterion;
use crate::config::{Critical, StepSize};
use crate::error::Result;
use crate::input::{Count, Positive};
use crate::methods::MethodEntry;
use crate::study::variants::Variants;
use crate::study::{Job, selection};

/// Just under Verlet's limit, every kind of behaviour shows: gain, conservation and damping.
const PLOTTED_STEP: StepSize = StepSize::Relative(Critical { critical: Positive(0.9) });

/// With 100 steps RK4's limit comes out 2.6% high, and with 1000 only 0.3%.
const MIN_STEPS: Count = Count(1000);

/// Symplectic methods multiply a mode's energy by up to 1 / (1 − ω h / 2) without being unstable, so
/// this finds their limit to 1% even if all the energy is in the fastest mode.
const MAX_GAIN: Positive = Positive(100.0);

pub struct StabilityPlan {
    pub integrators: Vec<MethodEntry>,
    /// The steps of the scan in seconds, in the order given.
    pub steps: Vec<f64>,
    pub variants: Variants,
    pub rule: Criterion,
    /// The step of the energy plot.
    pub plotted_dt: f64,
}

impl StabilityPlan {
    pub fn new(job: &mut Job, mut keys: StabilityKeys) -> Result<Self> {
        job.refuse_adaptive()?;
        let integrators = selection::compared(job, &mut keys.integrators, true)?;
        let rule = rule(job, &mut keys);
        job.record(&keys);
        let steps = keys.dt.values();
        let steps = steps
            .and_then(|steps| steps.iter().try_for_each(|&dt| rule.schedule(dt).map(drop)).map(|()| steps));
        let steps = steps.map_err(|cause| job.document.error("study.dt", cause))?;
        let variants = Variants::new(job, keys.vary.as_ref())?;
        let is_stiff = job.scene.fastest_mode().omega > 0.0;
        if !is_stiff && !job.scene.bodies.is_inextensible() {
            return Err(job
                .document
                .error("study", "every node is pinned or has no stiffness, so nothing can be unstable"));
        }
        let shortest = StepSize::Seconds(Positive(steps.iter().copied().fold(f64::INFINITY, f64::min)));
        let default = if job.scene.bodies.is_inextensible() { shortest } else { PLOTTED_STEP };
        let plotted_dt = job.spec.time.dt.get_or_insert(default).seconds(&job.scene, &job.document)?;
        rule.schedule(plotted_dt).map_err(|cause| job.document.error("time.duration", cause))?;
        Ok(Self { integrators, steps, variants, rule, plotted_dt })
    }

    pub fn step_range(&self) -> [f64; 2] {
        self.steps.iter().fold([f64::INFINITY, 0.0], |[low, high], &dt| [low.min(dt), high.max(dt)])
    }
}

fn rule(job: &mut Job, keys: &mut StabilityKeys) -> Criterion {
    let (steps, least) =
        (job.spec.time.steps.map(|steps| steps.0), keys.min_steps.get_or_insert(MIN_STEPS).0);
    if steps.is_some_and(|steps| steps < least) {
        job.ignore(&["time.steps"], &format!("every trial takes at least study.min_steps = {least}"));
    }
    Criterion {
        duration: job.spec.time.duration.map(|duration| duration.0),
        min_steps: steps.unwrap_or(0).max(least),
        max_gain: keys.max_gain.get_or_insert(MAX_GAIN).0,
    }
}
