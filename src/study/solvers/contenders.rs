//! What the names in `study.solvers` mean.

use crate::error::{Result, unknown};
use crate::input::canonical;
use crate::methods::MethodEntry;
use crate::methods::constraint::{Family, Global, GlobalSolver, Rules};
use crate::methods::vbd::VertexBlockDescent;
use crate::study::{Job, selection};

/// What a solver's name stands for.
#[derive(Clone, Copy)]
enum SolverMeaning {
    /// Newton's method, with this value of `solver.linear`.
    Newton(&'static str),
    /// Projective dynamics, with this global solver.
    Projective(GlobalSolver),
    /// Projective's where that is the experiment's own integrator, and otherwise Newton's.
    Either(&'static str, GlobalSolver),
}

/// Any other name is that of an integrator.
const NAMES: &[(&str, SolverMeaning)] = {
    use GlobalSolver::{Cg, Cholesky, ColouredGaussSeidel, GaussSeidel, Jacobi, Ldlt, ProjectedGaussSeidel};
    use SolverMeaning::{Either, Newton, Projective};
    &[
        ("auto", Newton("auto")),
        ("newton", Newton("auto")),
        ("newton-auto", Newton("auto")),
        ("newton-cholesky", Newton("cholesky")),
        ("newton-cg", Newton("cg")),
        ("cholesky", Either("cholesky", Cholesky)),
        ("cg", Either("cg", Cg)),
        ("ldlt", Projective(Ldlt)),
        ("jacobi", Projective(Jacobi)),
        ("gauss-seidel", Projective(GaussSeidel)),
        ("coloured-gauss-seidel", Projective(ColouredGaussSeidel)),
        ("projected-gauss-seidel", Projective(ProjectedGaussSeidel)),
        ("projective-cholesky", Projective(Cholesky)),
        ("projective-ldlt", Projective(Ldlt)),
        ("projective-jacobi", Projective(Jacobi)),
        ("projective-gauss-seidel", Projective(GaussSeidel)),
        ("projective-coloured-gauss-seidel", Projective(ColouredGaussSeidel)),
        ("projective-projected-gauss-seidel", Projective(ProjectedGaussSeidel)),
        ("projective-cg", Projective(Cg)),
    ]
};

fn meaning(name: &str) -> Option<SolverMeaning> {
    let plain = canonical(name).replace("colored", "coloured");
    NAMES.iter().find(|(known, _)| *known == plain).map(|&(_, meaning)| meaning)
}

/// The method that the solver `name` brings into a study, besides the experiment's own.
pub fn method_of(name: &str) -> Option<String> {
    match meaning(name) {
        Some(SolverMeaning::Newton(_) | SolverMeaning::Either(..)) => None,
        Some(SolverMeaning::Projective(_)) => Some("projective".to_owned()),
        None => Some(name.to_owned()),
    }
}

#[derive(Clone, PartialEq)]
pub enum Contender {
    /// Newton's method, with this value of `solver.linear`.
    Newton(String),
    Constraint(Rules),
    Vbd {
        iterations: u64,
    },
}

/// The names and the meanings of the `listed` solvers, for a study whose integrator is `own`.
pub fn contenders(
    job: &mut Job,
    listed: Option<Vec<String>>,
    own: &MethodEntry,
) -> Result<(Vec<String>, Vec<Contender>)> {
    let names = listed.unwrap_or_else(|| defaults(job, own));
    // A constraint method takes none of the earlier steps, so it is in use only if it is among the solvers.
    let (mut contenders, mut in_use) = (Vec::new(), Vec::from_iter(own.is_implicit().then(|| own.clone())));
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
    job.review.methods = in_use;
    Ok((names, contenders))
}

/// The default solvers are Newton's three, and any that were added. For a constraint method: Newton's best, and all of projective and xpbd that can step the scene.
/// For vbd: Newton's best, and itself.
fn defaults(job: &Job, own: &MethodEntry) -> Vec<String> {
    if VertexBlockDescent::iterations_of(own).is_some() {
        return vec!["newton".to_owned(), own.name.clone()];
    }
    let Some(rules) = Rules::of(own) else {
        return job.registry.linear_solver_names().map(str::to_owned).collect();
    };
    let is_fit =
        |name: &str| selection::named(job, "", name).is_ok_and(|entry| job.scene.refusal(&entry).is_none());
    let is_projective = matches!(rules.family, Family::Projective(_));
    let prefix = if is_projective { "" } else { "projective-" };
    let globals =
        GlobalSolver::ALL.iter().filter(|_| is_fit("projective")).map(|(_, name)| format!("{prefix}{name}"));
    let xpbd = (rules.family != Family::Xpbd && is_fit("xpbd")).then(|| "xpbd".to_owned());
    ["newton".to_owned()]
        .into_iter()
        .chain(globals)
        .chain(xpbd)
        .chain((!is_projective).then(|| own.name.clone()))
        .collect()
}

/// The solver that `name` stands for, in a study whose integrator is `own`.
fn resolve(
    job: &Job,
    own: &MethodEntry,
    name: &str,
    key: &str,
    in_use: &mut Vec<MethodEntry>,
) -> Result<Contender> {
    let fail = |cause: String| job.document.error(key, cause);
    if job.registry.linear_solver(name).is_ok_and(|added| added.is_some()) {
        return Ok(Contender::Newton(canonical(name)));
    }
    let own_global = Rules::of(own)
        .and_then(|rules| if let Family::Projective(global) = rules.family { Some(global) } else { None });
    let solver = match meaning(name) {
        Some(SolverMeaning::Either(_, solver)) if own_global.is_some() => Some(solver),
        Some(SolverMeaning::Newton(linear) | SolverMeaning::Either(linear, _)) => {
            return Ok(Contender::Newton(linear.to_owned()));
        }
        Some(SolverMeaning::Projective(solver)) => Some(solver),
        None => None,
    };
    let entry = match solver {
        Some(_) if own_global.is_some() => Ok(own.clone()),
        Some(_) => job.registry.integrator("projective", &[]),
        None => job.registry.integrator(name, &job.scene.schemes),
    };
    let known = || {
        job.registry.linear_solver_names().chain(GlobalSolver::ALL[1..6].iter().map(|own| own.1)).chain([
            "newton",
            "projective-cholesky",
            "projective-cg",
            "xpbd",
            "pbd",
            "vbd",
        ])
    };
    let entry = entry.map_err(|_| fail(job.registry.with_module_hint(unknown("solver", name, known()))))?;
    let mut contender = match (Rules::of(&entry), VertexBlockDescent::iterations_of(&entry)) {
        _ if entry.info.substeps() > 1 => {
            return Err(fail(format!(
                "{} takes substeps, so it solves other equations than the rest",
                entry.name
            )));
        }
        (Some(rules), _) if !matches!(rules.family, Family::Leader(_)) => Contender::Constraint(rules),
        (_, Some(iterations)) => Contender::Vbd { iterations },
        _ => {
            return Err(fail(format!(
                "{} is no iteration on backward Euler's equations; the solvers are {}, and schemes of those",
                entry.name,
                known().collect::<Vec<_>>().join(", ")
            )));
        }
    };
    if own.info.fixed_effort.is_none() && !own.is_backward_euler() {
        return Err(fail(format!(
            "{name} solves backward Euler's equations, and time.integrator is {}",
            own.name
        )));
    }
    if !job.scene.suits(&entry) {
        return Err(fail(format!("{name} needs contact.method = \"{}\"", entry.default_contact().name())));
    }
    selection::require_suitable(&entry, key, &job.spec, &job.scene, &job.document)?;
    if let (Some(solver), Contender::Constraint(rules)) = (solver, &mut contender) {
        let Global { sweeps, bounds, .. } = own_global.unwrap_or_default();
        let (sweeps, bounds) = (
            sweeps.filter(|_| !solver.is_direct()),
            bounds.filter(|_| solver == GlobalSolver::ProjectedGaussSeidel),
        );
        rules.family = Family::Projective(Global { solver, sweeps, bounds });
    }
    if job.document.get(&format!("scheme.{}.iterations", entry.name)).is_none()
        && let Contender::Constraint(Rules { iterations, .. }) | Contender::Vbd { iterations } =
            &mut contender
    {
        *iterations = job.scene.settings.max_iterations;
    }
    in_use.push(entry);
    Ok(contender)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::solver::LinearMethod;

    #[test]
    fn every_default_solver_has_a_meaning() {
        let globals =
            GlobalSolver::ALL.iter().flat_map(|(_, name)| [(*name).to_owned(), format!("projective-{name}")]);
        for name in globals.chain(LinearMethod::NAMED.map(|(name, _)| name.to_owned())) {
            assert!(NAMES.iter().any(|(known, _)| *known == name), "{name}");
        }
    }
}
