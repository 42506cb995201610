//! A material with a key of its own. This bends a beam of it, for two values of that key:
//!
//! ```text
//! cargo run --release --example material_keys
//! ```

use stiffstep::{
    Deformation, Experiment, KeyError, Material, MaterialKeys, Moduli, Options, Real, Registry, Result,
};

/// Gent's rubber, which locks as I₁ − 3 nears J_m: Ψ = −μ J_m / 2 · ln(1 − (I₁ − 3) / J_m) − μ ln J + λ/2 ln²J.
struct Gent {
    moduli: Moduli,
    /// J_m.
    limit: f64,
}

impl Gent {
    /// Reads `material = { model = "gent", limit = 50 }`.
    fn from_keys(keys: &mut MaterialKeys) -> std::result::Result<Self, KeyError> {
        let limit = keys.number("limit")?;
        if limit <= 0.0 {
            return Err(keys.error("limit", "must be positive"));
        }
        Ok(Self { moduli: keys.moduli()?, limit })
    }
}

impl Material for Gent {
    #[inline(always)]
    fn energy<T: Real>(&self, deformation: &Deformation<T>) -> T {
        let Moduli { lambda, mu, .. } = self.moduli;
        let log_volume = deformation.volume_change().ln_1p();
        let chains = (deformation.green_trace() * (-2.0 / self.limit)).ln_1p() * (-0.5 * self.limit);
        (chains - log_volume) * mu + log_volume * log_volume * (0.5 * lambda)
    }
}

pub fn registry() -> Registry {
    let mut registry = Registry::default();
    registry.add_material_with_keys("gent", "rubber whose chains lock (limit)", Gent::from_keys);
    registry
}

pub fn experiment(limit: f64) -> Result<Experiment> {
    let mut experiment = Experiment::bundled("bimaterial")?;
    experiment.set("solid.beam.material", &format!("{{ model = 'gent', limit = {limit} }}"))?;
    Ok(experiment)
}

fn main() -> Result<()> {
    for limit in [50.0, 0.05] {
        let summary = experiment(limit)?.run(&registry(), &Options::default())?;
        println!("With limit = {limit}:\n{}\n", summary.findings.join("\n"));
    }
    Ok(())
}
