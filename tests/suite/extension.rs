//! Materials and integrators from another crate.

use crate::harness::*;
use stiffstep::{Deformation, Experiment, Mat3, Material, Options, Real, Registry, Status};

#[allow(dead_code, reason = "the example's `main` is not called")]
#[path = "../../examples/extend.rs"]
mod example;

fn beam(sandbox: &Sandbox) -> (Experiment, Options) {
    let mut options = Options::default();
    options.out = Some(sandbox.path("out"));
    (Experiment::load(sandbox.write("case.toml", BEAM).path("case.toml")).unwrap(), options)
}

#[test]
fn an_energy_alone_makes_a_material_and_a_stage_makes_an_integrator() {
    let (sandbox, registry) = (Sandbox::new(), example::registry());
    let (mut experiment, options) = beam(&sandbox);
    experiment
        .set("solid.beam.material", "fung")
        .unwrap()
        .set("time.integrator", "implicit-midpoint-rule")
        .unwrap();
    assert!(experiment.check(&registry, &options).unwrap().passed);
    let summary = experiment.run(&registry, &options).unwrap();
    assert_eq!((summary.status, summary.warnings.len()), (Status::Completed, 0));
    let rows = sandbox.table("history.csv");
    assert!(
        peak(&rows.numbers("total")) < 1e-3 * peak(&rows.numbers("kinetic")),
        "the midpoint rule keeps energy"
    );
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
