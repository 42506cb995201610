use super::stars::Stars;
use super::*;
use crate::fem::{ElementKind, FunctionSpace};
use crate::linalg::Graph;
use crate::math::Random;
use crate::mesh::{Face, RawMesh, TET_EDGES, TetMesh, boundary, boundary_faces, edge_matrix};
use proptest::prelude::*;
use std::collections::BTreeSet;

/// A box whose inner nodes are jostled, so that no plane runs along faces.
fn jostled(random: &mut Random) -> TetMesh {
    let (mut mesh, _) = RawMesh::kuhn_box([6.0, 4.0, 4.0], [6, 4, 4]).clean().unwrap();
    mesh.points.iter_mut().for_each(|point| *point += Vec3::from_vec(random.vector(3)) * 0.15);
    mesh
}

fn uncracked(mesh: &TetMesh) -> Cracks {
    Cracks::new(mesh.points.len(), &mesh.tets.iter().map(|tet| &tet[..]).collect::<Vec<_>>(), Vec::new())
}

/// All the nodes of each element.
fn connectivity(renumbering: &Renumbering) -> Vec<Vec<u32>> {
    (0..renumbering.tets.len()).map(|tet| renumbering.tet_nodes(tet).collect()).collect()
}

fn pieces(renumbering: &Renumbering) -> Vec<Vec<u32>> {
    Graph::from_stencils(renumbering.origins.len(), |couple| {
        connectivity(renumbering).iter().for_each(|nodes| couple(nodes))
    })
    .components()
}

fn pull(direction: Vec3, stress: f64) -> ElementLoad {
    ElementLoad::new(
        &[Mat3::from_fn(|i, j| stress * direction[i] * direction[j] / direction.norm_squared())],
        1.0,
    )
}

fn grow(cracks: &mut Cracks, rest: &[Vec3], elements: &[ElementLoad]) -> Option<Vec<u32>> {
    let before = cracks.renumbering();
    let [displacement, free] = &[0.0, 1.0].map(|value| vec![value; 3 * before.origins.len()]);
    cracks.grow(StepLoads { rest, displacement, free, components: &pieces(&before), elements, edges: &[] })
}

proptest! {
    #![proptest_config(crate::testing::seeded(30))]

    #[test]
    fn an_even_pull_cuts_a_body_in_two_in_one_step(seed in 0..1000u64) {
        let mut random = Random::new(seed);
        let (mesh, direction) = (jostled(&mut random), Vec3::from_vec(random.vector(3)));
        let nearness = |tet: &[u32; 4]| 1.0 / (1.0 + (mesh.points[tet[0] as usize] - Vec3::new(3.0, 2.0, 2.0)).norm());
        let elements: Vec<ElementLoad> = mesh.tets.iter().map(|tet| pull(direction, 1.01 + 0.1 * nearness(tet))).collect();
        let mut cracks = uncracked(&mesh);
        prop_assert!(grow(&mut cracks, &mesh.points, &vec![pull(direction, 0.99); elements.len()]).is_none());
        prop_assert!(grow(&mut cracks, &mesh.points, &vec![pull(direction, -9.0); elements.len()]).is_none());
        grow(&mut cracks, &mesh.points, &elements).unwrap();
        prop_assert_eq!(pieces(&cracks.renumbering()).len(), 2);
    }

    #[test]
    fn any_stresses_leave_closed_pieces_and_no_hinge(seed in 0..1000u64) {
        let mut random = Random::new(seed);
        let mesh = jostled(&mut random);
        let mut cracks = uncracked(&mesh);
        for _ in 0..6 {
            let elements: Vec<ElementLoad> = mesh.tets.iter().map(|_| pull(Vec3::from_vec(random.vector(3)), 3.0 * random.signed())).collect();
            let (before, earlier) = (cracks.renumbering(), grow(&mut cracks, &mesh.points, &elements));
            let after = cracks.renumbering();
            let traced = |tet: &[u32; 4]| earlier.as_ref().map_or(*tet, |earlier| tet.map(|node| earlier[node as usize]));
            prop_assert!(after.tets.iter().map(traced).eq(before.tets));
        }
        let cracked = cracks.renumbering();
        let points: Vec<Vec3> = cracked.origins.iter().map(|&origin| mesh.points[origin as usize]).collect();
        let (surface, tets) = (boundary(&cracked.tets), cracked.tets.clone());
        prop_assert!(pieces(&cracked).len() > 1 && mesh.boundary().iter().all(|&corners| surface.contains(&cracked.face(Face::linear(corners)).corners)));
        for piece in pieces(&cracked) {
            let faces = || surface.iter().filter(|face| piece.contains(&face[0]));
            let mut edges: Vec<[u32; 2]> = faces().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]).collect();
            let mut reversed: Vec<[u32; 2]> = edges.iter().map(|&[a, b]| [b, a]).collect();
            edges.sort_unstable();
            reversed.sort_unstable();
            let enclosed: f64 = faces().map(|face| face.map(|node| points[node as usize])).map(|[a, b, c]| a.dot(&b.cross(&c))).sum();
            let volume: f64 = tets.iter().filter(|tet| piece.contains(&tet[0])).map(|&tet| edge_matrix(&points, tet).determinant()).sum();
            prop_assert!(edges == reversed && (enclosed - volume).abs() < 1e-9);
        }
        let stars = Stars::new(points.len(), tets);
        prop_assert!((0..points.len() as u32).all(|node| stars.groups(node, |_| true).len() == 1));
    }

    #[test]
    fn elements_have_a_mid_edge_node_in_common_exactly_if_they_have_its_ends(seed in 0..1000u64) {
        let mut random = Random::new(seed);
        let mesh = jostled(&mut random);
        let space = FunctionSpace::new(&mesh, ElementKind::Quadratic);
        let whole: Vec<&[u32]> = space.connectivity.chunks(10).collect();
        let mut cracks = Cracks::new(space.positions.len(), &whole, Vec::new());
        for _ in 0..4 {
            let elements: Vec<ElementLoad> = whole.iter().map(|_| pull(Vec3::from_vec(random.vector(3)), 3.0 * random.signed())).collect();
            let before = cracks.renumbering();
            let Some(earlier) = grow(&mut cracks, &space.positions, &elements) else { continue };
            let after = cracks.renumbering();
            let nodes = connectivity(&after);
            prop_assert!(nodes.concat().into_iter().map(|node| earlier[node as usize]).eq(connectivity(&before).concat()));
            prop_assert_eq!(nodes.iter().flatten().collect::<BTreeSet<_>>().len(), after.origins.len());

            let edges = nodes.iter().flat_map(|nodes| {
                TET_EDGES.iter().zip(&nodes[4..]).map(|(&[a, b], &node)| ([nodes[a].min(nodes[b]), nodes[a].max(nodes[b])], node))
            });
            let pairs: BTreeSet<([u32; 2], u32)> = edges.collect();
            prop_assert_eq!(pairs.iter().map(|pair| pair.0).collect::<BTreeSet<_>>().len(), pairs.len());
            prop_assert_eq!(pairs.iter().map(|pair| pair.1).collect::<BTreeSet<_>>().len(), pairs.len());

            let surface = boundary_faces(&nodes.iter().map(Vec::as_slice).collect::<Vec<_>>());
            prop_assert!(boundary_faces(&whole).into_iter().all(|face| surface.contains(&after.face(face))));
        }
        prop_assert!(cracks.count > 0);
    }
}
