//! From the keys of a fit to its parameters, its target and its steps.

use crate::error::{Result, excerpt, unknown};
use crate::fit::{Channel, Parameter, Scale, Target};
use crate::format::{counted, short};
use crate::integrate::{Family, GlobalSolver};
use crate::newton::{LinearMethod, Settings};
use crate::scene::{
    Columns, DEFAULT_INTEGRATOR, Document, Positive, Schedule, Spec, as_number, lookup, read_columns,
};
use crate::study::Job;
use toml::Value;

const TARGET: &str = "study.target";
const TABLES: [&str; 7] = ["solid", "cloth", "strand", "network", "load", "gravity", "parameters"];
const COLUMNS: [&str; 6] = ["ux", "uy", "uz", "vx", "vy", "vz"];
const MOST_PARAMETERS: usize = 2000;

/// For the states of one run, and for the derivatives of its misses.
const MOST_GIB: f64 = 4.0;

/// A constant matrix needs more iterations than one that follows the motion.
const PROJECTIVE_PATIENCE: u64 = 20;

const TIMES: [(&str, f64); 5] = [("s", 1.0), ("sec", 1.0), ("ms", 1e-3), ("us", 1e-6), ("µs", 1e-6)];
const LENGTHS: [(&str, f64); 5] = [("m", 1.0), ("cm", 1e-2), ("mm", 1e-3), ("um", 1e-6), ("µm", 1e-6)];

pub fn parameters(job: &mut Job) -> Result<Vec<Parameter>> {
    let (filled, mut parameters) =
        (Value::try_from(&job.spec).expect("it was read from TOML"), Vec::<Parameter>::new());
    for (index, key) in job.study().parameters.clone().iter().flatten().enumerate() {
        let place = format!("study.parameters.{index}");
        let fail = |cause: String| job.document.error(&place, cause);
        if !TABLES.contains(&key.split('.').next().unwrap_or_default()) {
            return Err(fail(format!(
                "`{}` has no gradient; write a whole key, such as `solid.NAME.young`, which starts with one of {}",
                excerpt(key),
                TABLES.join(", ")
            )));
        }
        let numbers: Vec<(String, &Value)> =
            match lookup(&filled, key).ok_or_else(|| fail(absent(&filled, key)))? {
                Value::Array(items) => {
                    items.iter().enumerate().map(|(item, value)| (format!("{key}.{item}"), value)).collect()
                }
                value => vec![(key.clone(), value)],
            };
        for (key, value) in numbers {
            let initial = as_number(value).ok_or_else(|| fail(format!("`{key}` is not a number; name one within it, or one of [parameters] that its formula uses")))?;
            if parameters.iter().any(|other| other.key == key) {
                return Err(fail(format!("`{key}` is listed twice")));
            } else if parameters.len() == MOST_PARAMETERS {
                return Err(fail(format!("a fit may have up to {MOST_PARAMETERS} parameters")));
            }
            let scale = scale(&job.document, &key, initial);
            if scale == Scale::Log && initial <= 0.0 {
                return Err(fail(format!(
                    "`{key}` is fitted on a log scale, so give it a first guess above zero"
                )));
            }
            parameters.push(Parameter { key, initial, scale });
        }
    }
    if parameters.is_empty() {
        return Err(job.document.error("study.parameters", "the list is empty"));
    }
    Ok(parameters)
}

/// Why the experiment has no `key`.
fn absent(filled: &Value, key: &str) -> String {
    let splits = key
        .rmatch_indices('.')
        .map(|(dot, _)| (&key[..dot], key[dot + 1..].split('.').next().unwrap_or_default()));
    match splits.into_iter().find_map(|(outer, name)| Some((outer, name, lookup(filled, outer)?))) {
        Some((outer, name, Value::Table(table))) => format!(
            "`{}` has no first guess: in {outer}, {}",
            excerpt(key),
            unknown("key", name, table.keys().map(String::as_str))
        ),
        Some((outer, _, Value::Array(items))) => {
            format!("`{outer}` has {}, numbered from 0", counted(items.len(), "item"))
        }
        Some((outer, ..)) => format!("`{outer}` is one value; to fit its items apart, write it as a list"),
        None => format!("the experiment has no `{}`", excerpt(key)),
    }
}

/// A key is positive if the experiment refuses it a negative value.
fn scale(document: &Document, key: &str, initial: f64) -> Scale {
    let accepts = |value: f64| {
        let mut document = document.clone();
        Spec::set(&mut document, key, value.into(), String::new()).is_ok() && Spec::read(&document).is_ok()
    };
    match key.rsplit('.').next().filter(|_| key.starts_with("solid.")) {
        Some("poisson") => Scale::Poisson,
        Some("lambda") => Scale::Log,
        _ if accepts(if initial == 0.0 { -1e-3 } else { -initial.abs() }) || initial < 0.0 => Scale::Linear,
        _ => Scale::Log,
    }
}

/// The document with these `values` of the `keys`.
pub fn with_values(document: &Document, keys: &[String], values: &[f64]) -> Result<Document> {
    let (mut changed, origin) = (document.clone(), document.place("study.parameters"));
    keys.iter()
        .zip(values)
        .try_for_each(|(key, &value)| Spec::set(&mut changed, key, value.into(), origin.clone()))?;
    Ok(changed)
}

/// What one of this `unit` is in SI units. No unit is an SI one.
fn factor(unit: &str, units: &[(&str, f64)]) -> Option<f64> {
    if unit.is_empty() {
        Some(1.0)
    } else {
        units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit)).map(|(_, factor)| *factor)
    }
}

/// The columns of probes that the target has, and its rows in SI units, each from its time on.
pub fn measured(job: &mut Job) -> Result<(Vec<Channel>, Vec<Vec<f64>>)> {
    let columns =
        job.scene.probes.iter().flat_map(|probe| (0..).zip(COLUMNS).map(move |column| (probe, column)));
    let channels: Vec<Channel> = columns
        .map(|(probe, (index, column))| Channel {
            name: format!("{}.{column}", probe.name),
            unknown: 3 * probe.node + index % 3,
            is_velocity: index >= 3,
        })
        .collect();
    if channels.is_empty() {
        return Err(job
            .document
            .error(TARGET, "a fit compares it with probes, and there is no [probe.NAME]"));
    }
    let name = job.study().target.clone().unwrap_or_default();
    let text = job.files.read_text(&name).map_err(|cause| job.document.error(TARGET, cause))?;
    let names: Vec<String> = ["time"]
        .into_iter()
        .chain(channels.iter().map(|channel| channel.name.as_str()))
        .map(str::to_lowercase)
        .collect();
    let Columns { found, mut rows, unread } = read_columns(
        &job.files.path(&name),
        &text,
        &names.iter().map(String::as_str).collect::<Vec<_>>(),
        1,
    )?;
    if found.len() == 1 {
        let cause = unknown(
            "column",
            unread.first().map_or("", String::as_str),
            channels.iter().map(|channel| channel.name.as_str()),
        );
        return Err(job
            .document
            .error(TARGET, format!("{name} has no column of a probe's displacement or velocity: {cause}")));
    }
    for (place, (column, unit)) in found.iter().enumerate() {
        let factor = match (
            column.checked_sub(1).map(|channel| channels[channel].is_velocity),
            unit.split_once('/'),
        ) {
            (None, _) => factor(unit, &TIMES),
            (Some(true), Some((length, time))) => {
                factor(length, &LENGTHS).zip(factor(time, &TIMES)).map(|(length, time)| length / time)
            }
            (Some(is_velocity), _) => factor(unit, if is_velocity { &[] } else { &LENGTHS }),
        };
        let strange = || {
            format!(
                "`{}` of {name} is in `{}`; the known units are s, ms, µs, m, cm, mm, µm and their ratios",
                names[*column],
                excerpt(unit)
            )
        };
        let factor = factor.ok_or_else(|| job.document.error(TARGET, strange()))?;
        rows.iter_mut().for_each(|row| row[place] *= factor);
    }
    let is_a_history = ["step", "kinetic"].iter().all(|column| unread.iter().any(|own| own == column));
    if !unread.is_empty() && !is_a_history {
        job.warn(format!("{TARGET}: these columns of {name} are not used: {}", unread.join(", ")));
    }
    Ok((found[1..].iter().map(|(column, _)| channels[column - 1].clone()).collect(), rows))
}

/// The rows that a run on this `schedule` reaches.
pub fn target(
    job: &mut Job,
    (channels, mut rows): (Vec<Channel>, Vec<Vec<f64>>),
    schedule: Schedule,
    parameters: usize,
) -> Result<Target> {
    // A time that was saved with few digits may lie a little past the end.
    let (count, end) = (rows.len(), short(schedule.end));
    rows.retain(|row| (0.0..=schedule.end + 0.01 * schedule.dt).contains(&row[0]));
    if !rows.iter().any(|row| row[0] > 0.0) {
        return Err(job
            .document
            .error(TARGET, format!("none of its times is within the run, after 0 and up to {end} s")));
    } else if rows.len() < count {
        job.warn(format!(
            "{TARGET}: {} of its {count} rows are outside the run, from 0 to {end} s, and are left out",
            count - rows.len()
        ));
    }
    let steps = (rows[rows.len() - 1][0] / schedule.dt).ceil();
    let gib = 8.0
        * (4.0 * steps * (job.scene.model.unknowns() + 30) as f64
            + (2 * rows.len() * channels.len() * parameters) as f64)
        / f64::from(1 << 30);
    if gib > MOST_GIB {
        return Err(job.document.error("time.dt", format!("a fit keeps every step, which here takes {} GiB, and the limit is {MOST_GIB}; take longer steps, or a shorter target", short(gib))));
    }
    let (times, values) =
        (rows.iter().map(|row| row[0]).collect(), rows.iter().flat_map(|row| &row[1..]).copied().collect());
    Target::new(times, channels, values).ok_or_else(|| {
        job.document.error(
            TARGET,
            "its displacements, or its velocities, are all zero, so no error can be measured against them",
        )
    })
}

/// How a run is solved and stepped. Without `steps` or `duration` it ends at `last_time`.
pub fn stepping(job: &mut Job, last_time: f64) -> Result<(Settings, Schedule)> {
    if job.spec.time.adaptive.is_some() {
        return Err(job
            .document
            .error("time.adaptive", "the choice of steps has no gradient; give a fit a fixed `dt`"));
    } else if job.spec.time.steps.is_none() && last_time > 0.0 {
        job.spec.time.duration.get_or_insert(Positive(last_time));
    }
    let entry = job.own_integrator()?;
    let (settings, schedule) = (job.scene.settings, job.spec.time.schedule(&job.scene, &job.document)?);
    let base =
        job.spec.scheme.get(&entry.name).and_then(|scheme| scheme.base.as_deref()).unwrap_or(&entry.name);
    match entry.rules().map(|rules| (rules.family, rules.substeps)) {
        None if crate::registry::canonical(base) == DEFAULT_INTEGRATOR
            && (entry.new)().ends_on_solved_stage() =>
        {
            Ok((settings, schedule))
        }
        Some((Family::Projective(global), substeps)) if global.bounds.is_none() => {
            let keys = ["iterations", "sweeps", "solver"].map(|key| format!("scheme.{}.{key}", entry.name));
            let ignored = &keys[..if global.solver == GlobalSolver::Cholesky { 2 } else { 3 }];
            job.ignore(
                &ignored.iter().map(String::as_str).collect::<Vec<_>>(),
                "a fit converges each step of projective on its factor, to solver.tolerance",
            );
            if settings.linear != LinearMethod::Auto {
                job.ignore(&["solver.linear"], "projective has a factor of its own");
            }
            let finer = Schedule::until(schedule.dt / substeps as f64, schedule.end)
                .map_err(|cause| job.document.error("time.dt", cause))?;
            Ok((
                Settings {
                    linear: LinearMethod::Projective,
                    max_iterations: PROJECTIVE_PATIENCE * settings.max_iterations,
                    ..settings
                },
                finer,
            ))
        }
        _ => Err(job.document.error(
            "time.integrator",
            format!(
                "{} has no gradient yet; a fit steps by backward-euler, or by projective if its scheme has no `bounds`",
                entry.name
            ),
        )),
    }
}

pub fn refuse_terms_without_gradient(job: &Job) -> Result<()> {
    let refuse = |key: &str, what: &str| {
        Err(job.document.error(key, format!("{what} has no gradient yet, so a fit cannot pass through it")))
    };
    if job.scene.model.contact.is_some() {
        return refuse(
            &job.spec.obstacle.keys().next().map_or("contact".to_owned(), |name| format!("obstacle.{name}")),
            "contact",
        );
    }
    for body in &job.scene.bodies {
        let faults = [
            ("plasticity", "plasticity", body.makeups.iter().any(|makeup| makeup.plasticity.is_some())),
            ("fracture", "fracture", body.makeups.iter().any(|makeup| makeup.strength.is_finite())),
            ("tear", "tearing", body.cloth.iter().any(|cloth| cloth.fabric.tear.is_finite())),
            (
                "material",
                "`warped`, whose Jacobian is approximate,",
                body.solids.iter().any(|solid| solid.is_approximate()),
            ),
        ];
        if let Some((field, what, _)) = faults.into_iter().find(|fault| fault.2) {
            return refuse(&format!("{}.{field}", body.key()), what);
        }
    }
    Ok(())
}
