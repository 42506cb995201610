//! Shared by the unit tests.

use crate::fem::material::Moduli;
use crate::fem::{BuiltinMaterial, Elements, Solid, SolidDefinition};
use crate::math::Vec3;
use crate::mesh::RawMesh;
use crate::model::{Loads, Model, Nodes, Ramp, Term};
use proptest::test_runner::{Config, RngSeed};
use std::sync::Arc;

/// Property tests try the same cases on every run, and leave no files behind.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}

/// A free box of rubber, whose one term is what `term` makes of its solid.
pub fn box_model(size: [f64; 3], cells: [u32; 3], term: impl FnOnce(Arc<Solid>) -> Arc<dyn Term>) -> Model {
    let (mesh, _) = RawMesh::kuhn_box(size, cells).clean().unwrap();
    let mut nodes = Nodes::default();
    let (elements, mass) = Elements::new(&mesh, 1000.0, &mut nodes, pulp::Arch::new());
    let moduli = Moduli::from_young(1e6, 0.4);
    let solid = SolidDefinition::elastic(String::new(), elements)
        .of_builtin(BuiltinMaterial::NeoHookean, moduli)
        .unwrap();
    let gravity = Loads::gravity(&mass.weights(Vec3::y()), Ramp::Constant);
    Model::new(nodes, mass, vec![term(solid)], gravity, Vec::new())
}
