use crate::{Deformation, Experiment, Material, Moduli, Options, Real, Registry, Status};
use std::fs;

/// Neo-Hookean, with a term of fourth order in the strain that leaves its moduli as they are.
struct Stiffening(Moduli, f64);

impl Material for Stiffening {
    fn energy<T: Real>(&self, deformation: &Deformation<T>) -> T {
        let Self(Moduli { lambda, mu }, stiffening) = *self;
        let log_volume = deformation.volume_change().ln_1p();
        let shear = deformation.green_trace() - log_volume;
        shear * mu + shear * shear * (stiffening * mu) + log_volume * log_volume * (0.5 * lambda)
    }
}

const BEAM: &str = r#"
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
fn a_key_of_the_material_itself_is_recovered() {
    let mut registry = Registry::default();
    registry
        .add_material_with_keys("stiffening", "", |keys| Ok(Stiffening(keys.moduli()?, keys.number("k")?)));
    let folder = tempfile::tempdir().unwrap();
    let run = |name: &str, text: String| {
        let path = folder.path().join(format!("{name}.toml"));
        fs::write(&path, text).unwrap();
        let options = Options { out: Some(folder.path().join(name)), ..Options::default() };
        assert_eq!(
            Experiment::load(path).unwrap().run(&registry, &options).unwrap().status,
            Status::Completed
        );
    };
    run("truth", BEAM.to_owned());
    let study = "[study]\nkind = 'fit'\nparameters = ['solid.beam.material.k']\ntarget = 'truth/history.csv'";
    run("fit", BEAM.replace("k = 8", "k = 3") + study);
    let fitted: toml::Table =
        fs::read_to_string(folder.path().join("fit/fitted.toml")).unwrap().parse().unwrap();
    let found = fitted["solid"]["beam"]["material"]["k"].as_float().unwrap();
    assert!((found - 8.0).abs() < 1e-4, "{found}");
}
