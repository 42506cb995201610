//! What `benches/`, `fuzz/` and the tests need from inside the crate. It is not part of the API, and may change in any release.

use crate::config::{Registry, Spec, build_scene};
use crate::fem::material::Moduli;
use crate::fem::{Elements, MaterialKey, Materials, SolidDefinition};
use crate::input::{Document, Files};
use crate::integrate::{Integrator, System};
use crate::math::Random;
use crate::mesh::RawMesh;
use crate::methods::constraint::{Constrained, Preset, Rules};
use crate::model::{Nodes, State, Term};
use pulp::Arch;

/// Each material's name and its kernel for energy and forces, on a slightly distorted box of `cells`.
pub fn force_kernels(cells: [u32; 3], vectorized: bool) -> Vec<(String, impl FnMut() -> f64)> {
    let (mesh, _) = RawMesh::kuhn_box(cells.map(f64::from), cells).clean().expect("a box has no flaw");
    let arch = if vectorized { Arch::new() } else { Arch::Scalar };
    let mut state = State::at_rest(3 * mesh.points.len());
    state.displacement =
        Random::new(0).vector(state.velocity.len()).iter().map(|noise| 0.01 * noise).collect();
    let materials = Materials::default();
    let kernels = materials.iter().map(|material| {
        let (elements, _) = Elements::new(&mesh, 1.0, &mut Nodes::default(), arch);
        let definition = SolidDefinition::elastic(String::new(), elements);
        let (key, moduli) = (MaterialKey::named(&material.name), Moduli::from_young(1e6, 0.45));
        let solid =
            material.build(definition, &key, Some(moduli)).expect("every material can be elastic").solid;
        let (state, mut forces) = (state.clone(), vec![0.0; state.velocity.len()]);
        (material.name.clone(), move || solid.add_forces(state.kinematics(), &mut forces))
    });
    kernels.collect()
}

/// Steps of `dftl` on a tuft of level strands of 1 m, without the history. Each returns the first tip's displacement.
pub fn tuft_stepper(
    strands: usize,
    particles: usize,
    dt: f64,
) -> crate::error::Result<impl FnMut() -> [f64; 3]> {
    let text = format!(
        "strand.hair = {{ from = [0, 0, 0], to = [1, 0, 0], particles = {particles}, mass = 1, tuft = {{ count = {strands}, radius = 1 }} }}
         pin.scalp.group = 'roots'
         probe.tip.at = [1, 0, 0]"
    );
    let document = Document::parse("tuft".as_ref(), &text)?;
    let scene = build_scene(&Spec::read(&document)?, &document, &Files::new(None), &Registry::default())?;
    let (mut system, mut integrator) =
        (System::new(&scene.model, &scene.settings, false), Constrained::new(Rules::leader(Preset::Dynamic)));
    let (from, mut state) = (State::default(), State { time: dt, ..State::at_rest(scene.model.dofs()) });
    Ok(move || {
        system.account.clear();
        integrator.step(&mut system, &from, &mut state, dt).expect("follow-the-leader cannot fail");
        scene.probes[0].point.read(&state.displacement).into()
    })
}

/// Reads a mesh file as a run does, and returns its nodes.
pub fn read_mesh_file(path: &str) -> crate::error::Result<usize> {
    let source =
        Files::new(Some("".into())).read_mesh(path, |cause| crate::error::Error::new(path, cause))?;
    Ok(source.mesh.points.len())
}

/// Reads a mesh from memory, and returns its nodes and cells. Any other file that it names holds `companion`.
pub fn read_mesh(bytes: &[u8], companion: &[u8]) -> crate::error::Result<[usize; 2]> {
    let source =
        crate::mesh::read("mesh".as_ref(), bytes, &|name| Ok((name.into(), companion.to_vec().into())))?;
    // The fuzzer also covers what `stiffstep mesh` does next.
    if cfg!(fuzzing) {
        let cells = crate::mesh::Tidy::new(&source)?.cells;
        std::hint::black_box(source.warnings());
        if source.edge_nodes.elements() > 0 {
            std::hint::black_box(crate::mesh::Curving::new(&source, 0).volume());
        }
        std::hint::black_box((cells.components(), cells.measures().count(), cells.welded().points.len()));
    }
    Ok([source.mesh.points.len(), source.mesh.tets.len() + source.triangles.len()])
}

/// The options of a run that draws no figure.
pub fn options_without_figures() -> crate::study::Options {
    crate::study::Options { skips_figures: true, ..Default::default() }
}

#[cfg(test)]
mod tests {
    #[test]
    fn vector_and_scalar_kernels_agree() {
        let [vector, scalar] = [true, false].map(|vectorized| super::force_kernels([3, 3, 1], vectorized));
        for ((name, mut vector), (_, mut scalar)) in vector.into_iter().zip(scalar) {
            assert!((vector() / scalar() - 1.0).abs() < 1e-12, "{name}");
        }
    }
}
