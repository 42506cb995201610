//! The list of built-in methods.

use super::constraint::{self, Preset};
use super::{KeysError, MethodEntry, NewMethod, auto, deepwarp, exponential, new_plain, vbd};
use crate::input::Files;
use crate::integrate::schemes::{
    AlphaKeys, Bdf2, EnergyMomentum, GeneralizedAlpha, HhtKeys, ImplicitEuler, NewmarkKeys, NohBathe,
    NohBatheKeys, RungeKutta, SymplecticEuler, Tableau, TrBdf2Keys, Verlet,
};
use std::sync::{Arc, LazyLock};

pub const AUTO: &str = "auto";
pub const BACKWARD_EULER: &str = "backward-euler";

/// One line for each method. The order is that of `stiffstep list`, and fixes the colours of plots, so a new method
/// goes last.
#[rustfmt::skip]
fn list() -> Vec<MethodEntry> {
    use MethodEntry as Entry;
    vec![
        Entry::new("forward-euler", "explicit, order 1; gains energy at every step", runge_kutta(Tableau::forward_euler())),
        Entry::new("symplectic-euler", "explicit, order 1; stable up to ω h = 2", new_plain(SymplecticEuler::default)),
        Entry::new("explicit-midpoint", "explicit, order 2; gains energy slowly (also `midpoint`)", runge_kutta(Tableau::explicit_midpoint())),
        Entry::new("verlet", "explicit, order 2; stable up to ω h = 2", new_plain(Verlet::default)),
        Entry::new("rk4", "explicit, order 4; stable up to ω h = 2√2", runge_kutta(Tableau::classical())),
        Entry::new("linearized-euler", "implicit, order 1; one Newton step of backward Euler", new_plain(|| ImplicitEuler::Linearized)),
        Entry::new(BACKWARD_EULER, "implicit, order 1; stable at any step, and damps", new_plain(|| ImplicitEuler::Converged)),
        Entry::new("bdf2", "implicit, order 2; two-step; damps what the step does not resolve", new_plain(Bdf2::default)),
        Entry::new("implicit-midpoint", "implicit, order 2; does not damp, and can blow up on nonlinear motion", runge_kutta(Tableau::implicit_midpoint())),
        Entry::with_keys("newmark", "implicit, order 2; does not damp (beta, gamma)", newmark),
        Entry::with_keys("generalized-alpha", "implicit, order 2; damps as much as asked (rho_infinity)", generalized_alpha),
        Entry::with_keys("tr-bdf2", "implicit, order 2; L-stable, with two solves a step", tr_bdf2),
        Entry::new("sdirk3", "implicit, order 3; L-stable, with three solves a step", runge_kutta(Tableau::sdirk3())),
        Entry::new("dopri5", "explicit, order 5; estimates its own error for adaptive steps", runge_kutta(Tableau::dormand_prince())),
        Entry::with_keys("projective", "constraint; springs and arap on one factor (iterations, substeps, solver)", constraint::projective),
        Entry::with_keys("pbd", "constraint; as stiff as its sweeps make it (iterations, substeps, stiffness)", constraint::pbd),
        Entry::with_keys("xpbd", "constraint; pbd with the body's own stiffness (iterations, substeps)", constraint::xpbd),
        Preset::Plain.entry("ftl", "strands; follow-the-leader, which keeps every length and gains energy"),
        Preset::Dynamic.entry("dftl", "strands; ftl with corrected velocities, which are false at rest (s_damping)"),
        Preset::Fade.entry("dftl-fade", "strands; dftl whose correction fades over the run"),
        Preset::Memory.entry("dftl-memory", "strands; ftl that corrects the next prediction, and damps (s_position)"),
        Preset::Switch.entry("dftl-switch", "strands; dftl while the energy stays in a band, and else ftl (energy_band)"),
        Preset::Combined.entry("dftl-combined", "strands; from dftl to dftl-memory over the run"),
        Preset::Carry.entry("dftl-carry", "strands; the positions of dftl, with true velocities"),
        Entry::with_keys("deepwarp", "learned; one linear solve a step, corrected by a small network (model, network)", deepwarp::configure),
        Entry::new(AUTO, "implicit, order 2; the default: tr-bdf2, in steps that it divides where they fail or lose the motion", Arc::new(auto::auto)),
        Entry::new("energy-momentum", "implicit, order 2; keeps energy, momentum and angular momentum at any step", new_plain(|| EnergyMomentum)),
        Entry::new("exponential", "implicit, order 2; exact on a linear body at any step, and does not damp", exponential::rosenbrock_euler()),
        Entry::with_keys("siere", "implicit, order 1; exponential on the lowest modes, and damps the rest (modes)", exponential::siere),
        Entry::new("radau3", "implicit, order 3; L-stable, with two coupled stages", runge_kutta(Tableau::radau3())),
        Entry::new("radau5", "implicit, order 5; L-stable, with three coupled stages", runge_kutta(Tableau::radau5())),
        Entry::with_keys("hht", "implicit, order 2; Hilber-Hughes-Taylor, which damps as much as asked (alpha)", hht),
        Entry::new("bathe", "implicit, order 2; L-stable: tr-bdf2 in two equal parts", runge_kutta(Tableau::tr_bdf2(Some(0.5)))),
        Entry::with_keys("noh-bathe", "explicit, order 2; damps the fastest modes, and is stable up to ω h = 3.745 (p)", noh_bathe),
        Entry::with_keys("vbd", "fixed effort; sweeps backward Euler's equations node by node (iterations, substeps)", vbd::configure),
    ]
}

pub fn builtin_methods() -> &'static [MethodEntry] {
    static METHODS: LazyLock<Vec<MethodEntry>> =
        LazyLock::new(|| list().into_iter().enumerate().map(|(rank, entry)| entry.ranked(rank)).collect());
    &METHODS
}

pub fn runge_kutta(tableau: Tableau) -> NewMethod {
    if tableau.is_coupled() {
        return super::coupled::new_coupled(tableau);
    }
    new_plain(move || RungeKutta::new(tableau.clone()))
}

fn newmark(keys: NewmarkKeys, _: &Files) -> Result<NewMethod, KeysError> {
    let parameters = keys.parameters();
    Ok(new_plain(move || GeneralizedAlpha::new(parameters)))
}

fn generalized_alpha(keys: AlphaKeys, _: &Files) -> Result<NewMethod, KeysError> {
    let parameters = keys.parameters()?;
    Ok(new_plain(move || GeneralizedAlpha::new(parameters)))
}

fn hht(keys: HhtKeys, _: &Files) -> Result<NewMethod, KeysError> {
    let parameters = keys.parameters()?;
    Ok(new_plain(move || GeneralizedAlpha::new(parameters)))
}

fn noh_bathe(keys: NohBatheKeys, _: &Files) -> Result<NewMethod, KeysError> {
    let split = keys.split()?;
    Ok(new_plain(move || NohBathe::new(split)))
}

fn tr_bdf2(keys: TrBdf2Keys, _: &Files) -> Result<NewMethod, KeysError> {
    Ok(runge_kutta(keys.tableau()?))
}
