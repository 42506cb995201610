//! What the names in `study.solvers` mean.

use crate::error::{Result, unknown};
use crate::input::canonical;
use crate::methods::MethodEntry;
use crate::methods::constraint::{Family, Global, GlobalSolver, Rules};
use crate::study::{Job, selection};

const NEWTON: [&str; 3] = ["auto", "cholesky", "cg"];

#[derive(Clone, Copy, PartialEq)]
pub enum Contender {
    /// Newton's method, with this value of `solver.linear`.
    Newton(&'static str),
    Constraint(Rules),
}

/// The names and the meanings of the `listed` solvers, for a study whose integrator is `own`.
pub fn contenders(
    job: &mut Job,
    listed: Option<Vec<String>>,
    own: &MethodEntry,
) -> Result<(Vec<String>, Vec<Contender>)> {
    let names = listed.unwrap_or_else(|| defaults(job, own));
    let (mut contenders, mut in_use) = (Vec::new(), vec![own.clone()]);
    for (index, name) in names.iter().enumerate() {
        let key = format!("study.solvers.{index}");
        let contender = resolve(job, own, name, &key, &mut in_use)?;
        if let Some(twin) = contenders.iter().position(|other| *other == contender) {
            return Err(job.document.error(
                "study.solvers",
                format!("list each solver at most once; `{name}` is `{}` again", names[twin]),
            ));
        }
        contenders.push(contender);
    }
    if names.is_empty() {
        return Err(job.document.error("study.solvers", "it is empty; list some solvers"));
    }
    selection::warn_of_unused(job, &in_use);
    Ok((names, contenders))
}

/// The default solvers are Newton's three. For a constraint method: Newton's best, and all of projective and xpbd that can step the scene.
fn defaults(job: &Job, own: &MethodEntry) -> Vec<String> {
    let Some(rules) = Rules::of(own) else { return NEWTON.map(str::to_owned).into() };
    let is_fit =
        |name: &str| selection::named(job, "", name).is_ok_and(|entry| job.scene.refusal(&entry).is_none());
    let prefix = if let Family::Projective(_) = rules.family { "" } else { "projective-" };
    let globals =
        GlobalSolver::ALL.iter().filter(|_| is_fit("projective")).map(|(_, name)| format!("{prefix}{name}"));
    let xpbd = (rules.family != Family::Xpbd && is_fit("xpbd")).then(|| "xpbd".to_owned());
    ["newton".to_owned()]
        .into_iter()
        .chain(globals)
        .chain(xpbd)
        .chain((!prefix.is_empty()).then(|| own.name.clone()))
        .collect()
}

/// `cholesky` and `cg` are those of projective where that is the experiment's `own` integrator, and otherwise Newton's.
fn resolve(
    job: &Job,
    own: &MethodEntry,
    name: &str,
    key: &str,
    in_use: &mut Vec<MethodEntry>,
) -> Result<Contender> {
    let (plain, fail) =
        (canonical(name).replace("colored", "coloured"), |cause: String| job.document.error(key, cause));
    let own_global = Rules::of(own)
        .and_then(|rules| if let Family::Projective(global) = rules.family { Some(global) } else { None });
    let newton = match plain.as_str() {
        "newton" | "auto" => "auto",
        other => other.strip_prefix("newton-").unwrap_or(if own_global.is_some() { "" } else { other }),
    };
    if let Some(linear) = NEWTON.into_iter().find(|&known| known == newton) {
        return Ok(Contender::Newton(linear));
    }
    let solver = GlobalSolver::ALL
        .into_iter()
        .find(|&(_, known)| known == plain.strip_prefix("projective-").unwrap_or(&plain));
    let entry = match solver {
        Some(_) if own_global.is_some() => Ok(own.clone()),
        Some(_) => job.registry.integrator("projective", &[]),
        None => job.registry.integrator(name, &job.scene.schemes),
    };
    let known = || {
        NEWTON.into_iter().chain(GlobalSolver::ALL[1..6].iter().map(|own| own.1)).chain([
            "newton",
            "projective-cholesky",
            "projective-cg",
            "xpbd",
            "pbd",
        ])
    };
    let entry = entry.map_err(|_| fail(unknown("solver", name, known())))?;
    let mut rules = match Rules::of(&entry) {
        Some(rules) if rules.substeps > 1 => {
            return Err(fail(format!(
                "{} takes substeps, so it solves other equations than the rest",
                entry.name
            )));
        }
        Some(rules) if !matches!(rules.family, Family::Leader(_)) => rules,
        _ => {
            return Err(fail(format!(
                "{} is no iteration on backward Euler's equations; the solvers are {}, and schemes of those",
                entry.name,
                known().collect::<Vec<_>>().join(", ")
            )));
        }
    };
    if Rules::of(own).is_none() && own.name != "backward-euler" {
        return Err(fail(format!(
            "{name} solves backward Euler's equations, and time.integrator is {}",
            own.name
        )));
    }
    if !job.scene.suits(&entry) {
        return Err(fail(format!("{name} needs contact.method = \"projection\"")));
    }
    selection::require_suitable(&entry, key, &job.spec, &job.scene, &job.document)?;
    if let Some((solver, _)) = solver {
        let Global { sweeps, bounds, .. } = own_global.unwrap_or_default();
        let (sweeps, bounds) = (
            sweeps.filter(|_| !solver.is_direct()),
            bounds.filter(|_| solver == GlobalSolver::ProjectedGaussSeidel),
        );
        rules.family = Family::Projective(Global { solver, sweeps, bounds });
    }
    if job.document.get(&format!("scheme.{}.iterations", entry.name)).is_none() {
        rules.iterations = job.scene.settings.max_iterations;
    }
    in_use.push(entry);
    Ok(Contender::Constraint(rules))
}
