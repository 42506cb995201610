//! A material from its energy alone. This checks its derivatives, then bends a beam of it:
//!
//! ```text
//! cargo run --release --example material
//! ```
//!
//! For a whole `stiffstep` command that knows it, make `main` call `stiffstep::cli::main(&registry())`.

use stiffstep::{Deformation, Experiment, Material, Moduli, Options, Real, Registry, Result};

/// A neo-Hookean solid that stiffens exponentially, as soft tissue does.
struct Fung(Moduli);

impl Material for Fung {
    #[inline(always)]
    fn energy<T: Real>(&self, deformation: &Deformation<T>) -> T {
        let log_volume = deformation.volume_change().ln_1p();
        let shear = deformation.green_trace() - log_volume;
        (shear.exp() - 1.0) * self.0.mu + log_volume * log_volume * (0.5 * self.0.lambda)
    }
}

pub fn registry() -> Registry {
    let mut registry = Registry::default();
    registry.add_material("fung", "stiffens exponentially", Fung);
    registry
}

pub fn experiment() -> Result<Experiment> {
    let mut experiment = Experiment::bundled("bimaterial")?;
    experiment.set("solid.beam.material", "fung")?;
    Ok(experiment)
}

fn main() -> Result<()> {
    let (experiment, registry, options) = (experiment()?, registry(), Options::default());
    println!("The derivatives pass: {}", experiment.check(&registry, &options)?.passed);
    let summary = experiment.run(&registry, &options)?;
    println!("{}\nResults are in {}.", summary.findings.join("\n"), summary.folder.display());
    Ok(())
}
