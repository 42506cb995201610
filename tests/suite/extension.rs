//! Materials and integrators from another crate.

use crate::harness::*;
use stiffstep::{Deformation, Experiment, Mat3, Material, Moduli, Options, Real, Registry, Status};

#[allow(dead_code, reason = "the example's `main` is not called")]
#[path = "../../examples/integrator.rs"]
mod integrator;
#[allow(dead_code, reason = "the example's `main` is not called")]
#[path = "../../examples/material.rs"]
mod material;
#[allow(dead_code, reason = "the example's `main` is not called")]
#[path = "../../examples/material_keys.rs"]
mod material_keys;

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

/// [`BEAM`] of `material`, stretched to 1.2 times its length along x, for one row of history.
fn stretched(sandbox: &Sandbox, material: &str) -> stiffstep::Result<f64> {
    let text = edited(
        &edited(BEAM, "\"neo-hookean\"", &format!("{material}\nstart.stretch = [1.2, 1, 1]")),
        WALL,
        "",
    );
    let mut experiment = Experiment::load(
        sandbox.write("keys.toml", format!("parameters.reach = 2\n{text}")).path("keys.toml"),
    )?;
    experiment.set("time.steps", "1")?.run(&material_keys::registry(), &beam(sandbox).1)?;
    Ok(sandbox.table("history.csv").numbers("elastic")[0])
}

#[test]
fn a_material_reads_its_own_keys() {
    let (sandbox, Moduli { lambda, mu, .. }) = (Sandbox::new(), Moduli::from_young(1e6, 0.3));
    let (limit, log) = (0.5, 1.2_f64.ln());
    let density = -0.5 * mu * limit * (1.0_f64 - 0.44 / limit).ln() - mu * log + 0.5 * lambda * log * log;
    let energy = stretched(&sandbox, "{ model = 'gent', limit = '1 / reach' }").unwrap();
    assert_near(energy, density * 0.6 * 0.2 * 0.2, 1e-10);
    assert!(sandbox.read("out/experiment.toml").contains("1 / reach"));
    let example = material_keys::experiment(50.0).unwrap();
    assert!(example.check(&material_keys::registry(), &beam(&sandbox).1).unwrap().passed);
}

#[test]
fn a_materials_keys_are_never_ignored() {
    for (material, expected) in [
        ("'gent'", "solid.beam.material.limit: this material needs it"),
        ("{ model = 'gent', limit = -1 }", "solid.beam.material.limit: must be positive"),
        ("{ model = 'gent', limit = 1, limt = 2 }", "solid.beam.material.limt: unknown key"),
        ("{ model = 'gent', limit = [1] }", "expected a number"),
        ("{ model = 'stvk', limit = 1 }", "`stvk` has no keys of its own"),
        ("{ limit = 1 }", "model"),
    ] {
        let message = stretched(&Sandbox::new(), material).unwrap_err().to_string();
        assert!(message.contains("keys.toml, line 4") && message.contains(expected), "{material}: {message}");
    }
}

#[test]
fn a_material_that_takes_no_moduli_needs_none() {
    let (sandbox, mut registry) = (Sandbox::new(), Registry::default());
    registry.add_material_with_keys("plain", "", |_| Ok(Miscalculated));
    let warnings = |text: &str| {
        let experiment = Experiment::load(sandbox.write("plain.toml", text).path("plain.toml")).unwrap();
        experiment.simulation(&registry).map(|simulation| simulation.warnings().join("\n"))
    };
    let without_moduli = |text: &str| edited(text, "young = 1e6\npoisson = 0.3\n", "");
    let plain = edited(BEAM, "neo-hookean", "plain");
    assert!(warnings(&plain).unwrap().contains("have no effect on the material plain"));
    assert!(!warnings(&without_moduli(&plain)).unwrap().contains("no effect"));
    assert!(warnings(&without_moduli(BEAM)).unwrap_err().to_string().contains("solid.beam.young: missing"));
}

/// Neo-Hookean, with a term of fourth order in the strain that leaves its moduli as they are.
struct Stiffening(Moduli, f64);

impl Material for Stiffening {
    fn energy<T: Real>(&self, deformation: &Deformation<T>) -> T {
        let Self(Moduli { lambda, mu, .. }, stiffening) = *self;
        let log_volume = deformation.volume_change().ln_1p();
        let shear = deformation.green_trace() - log_volume;
        shear * mu + shear * shear * (stiffening * mu) + log_volume * log_volume * (0.5 * lambda)
    }
}

const STIFFENING_BEAM: &str = r#"
[solid.beam]
box = { size = [0.6, 0.2, 0.2], cells = [4, 2, 2] }
material = { model = "stiffening", k = 8 }
young = 5e4
poisson = 0.3
density = 1000
velocity = [2, 0, 0]

[pin.wall]
box = { min = [0, -1, -1], max = [0, 1, 1] }

[probe.tip]
at = [0.6, 0.2, 0.2]

[time]
integrator = "backward-euler"
dt = 0.01
steps = 10

[solver]
tolerance = 1e-9
"#;

#[test]
fn a_fit_recovers_a_key_of_the_material_itself() {
    let mut registry = Registry::default();
    registry
        .add_material_with_keys("stiffening", "", |keys| Ok(Stiffening(keys.moduli()?, keys.number("k")?)));
    let folder = tempfile::tempdir().unwrap();
    let run = |name: &str, text: String| {
        let path = folder.path().join(format!("{name}.toml"));
        std::fs::write(&path, text).unwrap();
        let mut options = Options::default();
        options.out = Some(folder.path().join(name));
        assert_eq!(
            Experiment::load(path).unwrap().run(&registry, &options).unwrap().status,
            Status::Completed
        );
    };
    run("truth", STIFFENING_BEAM.to_owned());
    let study = "[study]\nkind = 'fit'\nparameters = ['solid.beam.material.k']\ntarget = 'truth/history.csv'";
    run("fit", STIFFENING_BEAM.replace("k = 8", "k = 3") + study);
    let fitted: toml::Table =
        std::fs::read_to_string(folder.path().join("fit/fitted.toml")).unwrap().parse().unwrap();
    let found = fitted["solid"]["beam"]["material"]["k"].as_float().unwrap();
    assert!((found - 8.0).abs() < 1e-4, "{found}");
}
