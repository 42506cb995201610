//! Choosing the integrators of a job, and refusing those that cannot step its scene.

use super::Job;
use crate::config::{DEFAULT_INTEGRATOR, Scope, Spec};
use crate::error::Result;
use crate::input::Document;
use crate::integrate::MAX_STEPS;
use crate::methods::MethodEntry;
use crate::scene::Scene;

/// The integrator or scheme `name`. `key` is where the experiment names it.
pub fn named(job: &Job, key: &str, name: &str) -> Result<MethodEntry> {
    job.registry.integrator(name, &job.scene.schemes).map_err(|cause| job.document.error(key, cause))
}

/// The integrator of a single run.
pub fn own(job: &mut Job) -> Result<MethodEntry> {
    let entry = suitable(job)?;
    job.review.methods = vec![entry.clone()];
    Ok(entry)
}

/// As [`own`], for a job that may step by other methods too.
pub fn suitable(job: &mut Job) -> Result<MethodEntry> {
    let name = job.spec.time.integrator.get_or_insert(DEFAULT_INTEGRATOR.to_owned()).clone();
    let entry = named(job, "time.integrator", &name)?;
    require_suitable(&entry, "time.integrator", &job.spec, &job.scene, &job.document)?;
    Ok(entry)
}

/// The integrators that a study compares. `listed` is `study.integrators`, and is filled in. A study that
/// `stands_alone` says something of a single integrator too, so its default is any `time.integrator`.
pub fn compared(
    job: &mut Job,
    listed: &mut Option<Vec<String>>,
    stands_alone: bool,
) -> Result<Vec<MethodEntry>> {
    let own = job.spec.time.integrator.take().filter(|_| stands_alone);
    if listed.is_some() || !stands_alone {
        job.ignore(&["time.integrator"], "the study runs study.integrators; name it there");
    }
    let names = match (listed.take(), own) {
        (Some(names), _) => names,
        (None, Some(name)) => vec![name],
        (None, None) => every_suitable(job)?,
    };
    let mut entries: Vec<MethodEntry> = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let key = format!("study.integrators.{index}");
        let entry = named(job, &key, name)?;
        require_suitable(&entry, &key, &job.spec, &job.scene, &job.document)?;
        if entries.iter().any(|other| other.rank == entry.rank) {
            return Err(job.document.error(&key, format!("{} is listed twice", entry.name)));
        }
        entries.push(entry);
    }
    if entries.is_empty() {
        return Err(job.document.error("study.integrators", "the list is empty"));
    }
    *listed = Some(entries.iter().map(|entry| entry.name.clone()).collect());
    job.review.methods.clone_from(&entries);
    Ok(entries)
}

/// Whether a study of every integrator has a place for `entry`. An approximate method takes part only through a
/// scheme, unless no other can step the scene.
pub fn is_tried_by_default(entry: &MethodEntry, scene: &Scene) -> bool {
    !entry.info.is_opt_in
        || scene.bodies.is_inextensible()
        || scene.schemes.iter().any(|scheme| scheme.name == entry.name)
}

/// The names of all the integrators and schemes that can step the scene.
fn every_suitable(job: &Job) -> Result<Vec<String>> {
    let (spec, scene) = (&job.spec, &job.scene);
    let mut names = Vec::new();
    for entry in job.registry.integrators.iter().chain(&scene.schemes) {
        let entry = named(job, "study", &entry.name)?;
        let is_suitable = (spec.demands.compares_contact_methods || scene.suits(&entry))
            && require_suitable(&entry, "", spec, scene, &job.document).is_ok();
        if is_tried_by_default(&entry, scene) && is_suitable && !names.contains(&entry.name) {
            names.push(entry.name);
        }
    }
    if names.is_empty() {
        // The refusal of this one will say why there are none.
        names.push("xpbd".to_owned());
    }
    Ok(names)
}

/// Fails unless `integrator` can do what the experiment asks. `key` is where the experiment names it.
pub fn require_suitable(
    integrator: &MethodEntry,
    key: &str,
    spec: &Spec,
    scene: &Scene,
    document: &Document,
) -> Result<()> {
    let MethodEntry { name, info, .. } = integrator;
    if spec.demands.scope == Scope::Oscillator {
        return info
            .no_spectrum
            .map_or(Ok(()), |reason| Err(document.error(key, format!("{name} {reason}"))));
    }
    if let Some(reason) = info.no_adaptive_steps
        && spec.time.adaptive.is_some()
    {
        return Err(document.error("time.adaptive", format!("{name} {reason}")));
    }
    if info.substeps() > 1
        && let Ok(schedule) = spec.time.schedule(scene, document)
        && (schedule.steps * info.substeps()) as f64 > MAX_STEPS
    {
        let cause =
            format!("{} steps of {} substeps pass the limit of 1e9 in all", schedule.steps, info.substeps());
        return Err(document.error(&format!("scheme.{name}.substeps"), cause));
    }
    scene.refusal(integrator).map_or(Ok(()), |cause| Err(document.error(key, cause)))
}
