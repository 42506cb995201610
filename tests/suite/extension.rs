//! Materials and integrators from another crate.

use crate::harness::*;
use stiffstep::{Deformation, Experiment, Mat3, Material, Options, Real, Registry, Status};

#[allow(dead_code, reason = "the example's `main` is not called")]
#[path = "../../examples/integrator.rs"]
mod integrator;
#[allow(dead_code, reason = "the example's `main` is not called")]
#[path = "../../examples/material.rs"]
mod material;

fn beam(sandbox: &Sandbox) -> (Experiment, Options) {
    let mut options = Options::default();
    options.out = Some(sandbox.path("out"));
    (Experiment::load(sandbox.write("case.toml", BEAM).path("case.toml")).unwrap(), options)
}

#[test]
fn an_energy_alone_makes_a_material() {
    let (sandbox, registry, mut experiment) =
        (Sandbox::new(), material::registry(), material::experiment().unwrap());
    let options = beam(&sandbox).1;
    assert!(experiment.check(&registry, &options).unwrap().passed);
    // At small strains it is the neo-Hookean material.
    let tips = ["fung", "neo-hookean"].map(|name| {
        experiment.set("solid.beam.material", name).unwrap().set("load.top.pressure", "10").unwrap();
        assert_eq!(experiment.run(&registry, &options).unwrap().status, Status::Completed);
        sandbox.table("history.csv").last("tip.uy")
    });
    assert_near(tips[0], tips[1], 1e-5);
}

#[test]
fn stages_make_an_integrator_that_every_study_can_measure() {
    let (sandbox, registry) = (Sandbox::new(), integrator::registry());
    let (mut spectrum, options) = (Experiment::bundled("spectrum").unwrap(), beam(&sandbox).1);
    integrator::experiment().unwrap().run(&registry, &options).unwrap();
    assert_near(sandbox.table("orders.csv").numbers("order")[0], 2.0, 0.1);
    spectrum
        .set("study.integrators", "['extrapolated-euler']")
        .unwrap()
        .set("study.omega_dt", "[2]")
        .unwrap();
    spectrum.run(&registry, &options).unwrap();
    // |2 / (1 − z/2)² − 1 / (1 − z)| at z = 2i.
    assert_near(sandbox.table("spectrum.csv").last("spectral_radius"), 0.4_f64.sqrt(), 1e-10);
}

/// The energy F : F / 2, with one entry of its stress 0.1% too large.
struct Miscalculated;

impl Material for Miscalculated {
    fn energy<T: Real>(&self, deformation: &Deformation<T>) -> T {
        deformation.green_trace()
    }

    fn energy_and_stress<T: Real>(&self, deformation: &Deformation<T>) -> (T, Mat3<T>) {
        let mut stress = deformation.gradient();
        stress.0[0][1] = stress.0[0][1] * 1.001;
        (self.energy(deformation), stress)
    }
}

#[test]
fn the_check_catches_a_thousandth_in_one_entry_of_a_stress() {
    let (sandbox, mut registry) = (Sandbox::new(), Registry::default());
    registry.add_material("neo-hookean", "", |_| Miscalculated);
    let (experiment, options) = beam(&sandbox);
    let report = experiment.check(&registry, &options).unwrap();
    let wrong = report.terms.iter().find(|term| !term.passed).unwrap();
    assert_eq!(
        (report.passed, wrong.name.as_str(), wrong.derivative.as_str()),
        (false, "beam.elastic", "force")
    );
}
