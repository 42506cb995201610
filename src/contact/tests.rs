use super::*;
use crate::bodies::CollisionSurface;
use crate::geometry::ccd::{between, time_of_impact};
use crate::geometry::{Corners, PairKind, gather};
use crate::math::{Random, Vec3};
use crate::model::State;
use crate::testing::box_model;
use proptest::prelude::*;

fn corners(random: &mut Random) -> Corners {
    [(); 4].map(|()| Vec3::from_vec(random.vector(3)))
}

fn solid_surface(nodes: usize, triangles: &[[u32; 3]]) -> CollisionSurface<'_> {
    CollisionSurface {
        nodes: 0..nodes,
        triangles,
        faces: &[],
        edges: Vec::new(),
        thickness: None,
        is_solid: true,
        is_round: false,
        particle_spacing: 0.0,
    }
}

/// The least distance between grids of points on the two primitives.
fn by_brute_force(kind: PairKind, x: &Corners) -> f64 {
    let grid = (0..=60).flat_map(|i| (0..=60).map(move |j| (f64::from(i) / 60.0, f64::from(j) / 60.0)));
    let between = |(s, t): (f64, f64)| match kind {
        PairKind::Face => x[0] - x[1].lerp(&x[2], s).lerp(&x[3], t),
        _ => x[0].lerp(&x[1], s) - x[2].lerp(&x[3], t),
    };
    grid.map(|fractions| between(fractions).norm()).fold(f64::INFINITY, f64::min)
}

proptest! {
    #![proptest_config(crate::testing::seeded(300))]

    #[test]
    fn nearest_points_lie_on_their_primitives_and_none_are_nearer(seed in 0..100_000u64, is_parallel: bool) {
        let mut x = corners(&mut Random::new(seed));
        if is_parallel {
            x[3] = x[2] + (x[1] - x[0]) * 0.7;
        }
        for kind in [PairKind::Face, PairKind::Edges] {
            let (closest, split) = (kind.nearest(&x), kind.ends()[0]);
            let (first, second) = closest.weights.split_at(split);
            prop_assert!(first.iter().all(|&weight| weight >= 0.0) && second.iter().all(|&weight| weight <= 0.0));
            prop_assert!((first.iter().sum::<f64>() - 1.0).abs() + (second.iter().sum::<f64>() + 1.0).abs() < 1e-12);
            prop_assert!((closest.relative(&x) - closest.normal * closest.distance).norm() < 1e-10);
            prop_assert!(closest.distance <= by_brute_force(kind, &x) + 1e-12);
        }
    }

    #[test]
    fn the_hessian_across_a_plane_agrees_with_its_product(seed in 0..100_000u64) {
        let mut random = Random::new(seed);
        let (x, moves) = (corners(&mut random), corners(&mut random));
        for closest in [PairKind::Face, PairKind::Edges].map(|kind| kind.nearest(&x)).iter().filter(|own| own.freedom() == 2) {
            let (hessian, product) = (closest.planar_hessian(), closest.curvature(&moves));
            for (row, expected) in product.iter().enumerate() {
                let found: Vec3 = (0..4).map(|column| Vec3::from(hessian(row, column).apply(moves[column].into()))).sum();
                prop_assert!((found - expected).norm() <= 1e-10 * (1.0 + expected.norm()));
            }
        }
    }

    #[test]
    fn advancing_stops_at_the_floor_and_never_passes_it(seed in 0..100_000u64) {
        let mut random = Random::new(seed);
        let (from, to) = (corners(&mut random), corners(&mut random));
        for kind in [PairKind::Ball, PairKind::Face, PairKind::Edges] {
            let distance = |fraction: f64| kind.nearest(&between(&from, &to, fraction)).distance;
            let floor = 0.1 * distance(0.0);
            let stop = time_of_impact(kind, &from, &to, floor, 0.5 * floor);
            prop_assert!((0..=500).all(|step| distance(stop.unwrap_or(1.0) * f64::from(step) / 500.0) >= floor));
            prop_assert!(stop.is_none_or(|fraction| distance(fraction) <= 1.5 * floor));
        }
    }

    #[test]
    fn the_broad_phase_misses_no_pair(seed in 0..100_000u64) {
        let mut random = Random::new(seed);
        let (mesh, _) = crate::mesh::RawMesh::kuhn_box([1.0; 3], [2, 1, 1]).clean().unwrap();
        let (triangles, count) = (mesh.boundary(), mesh.points.len());
        let mesh = CollisionMesh::new(&mesh.points, &[solid_surface(count, &triangles)], &[], 1.0);
        let law = ContactLaw { method: ContactMethod::Barrier, stiffness: 1.0, distance: 0.02, is_distance_given: true, friction: 0.0, epsilon_v: 1.0, restitution: 0.0, tangential_scale: 1.0, is_self_colliding: true };
        let contact = Contact { law, mesh, obstacles: Vec::new(), motions: Vec::new() };
        let mut broad_phase = BroadPhase::new(&contact.mesh, &vec![1.0; 3 * count]);
        let mut jostled = |points: &[Vec3], size: f64| points.iter().map(|point| point + Vec3::from_vec(random.vector(3)) * size).collect::<Vec<_>>();
        let mut to = contact.mesh.rest.clone();
        for size in [0.5, 0.02, 0.02, 0.02] {
            let next = jostled(&to, size);
            let from = std::mem::replace(&mut to, next);
            let found = broad_phase.candidates(&contact, &from, &to).to_vec();
            let (faces, edges) = (contact.mesh.triangles.len() as u32, contact.mesh.edges.len() as u32);
            let faces = (0..count as u32).flat_map(|first| (0..faces).map(move |second| PairKey { kind: PairKind::Face, first, second }));
            let edges = (0..edges).flat_map(|second| (0..second).map(move |first| PairKey { kind: PairKind::Edges, first, second }));
            for key in faces.chain(edges) {
                let [start, end] = [&from, &to].map(|positions| gather(positions, contact.mesh.points(key)));
                let is_near = (0..=8).any(|step| key.kind.nearest(&between(&start, &end, f64::from(step) / 8.0)).distance < 0.04);
                prop_assert!(!is_near || contact.mesh.gap(key, &contact.mesh.rest) < 1e-12 || found.contains(&key));
            }
        }
    }
}

/// A unit cube on a floor.
fn cube_on_floor(method: ContactMethod) -> Arc<Model> {
    let model = box_model([1.0; 3], [1; 3], |solid| solid);
    let (cube, _) = crate::mesh::RawMesh::kuhn_box([1.0; 3], [1; 3]).clean().unwrap();
    let point = crate::mesh::bounds(&cube.points).0;
    let shape = ObstacleShape::Plane { point, normal: Vec3::y() };
    let obstacles = vec![Obstacle { name: "floor".to_owned(), shape, center: point, friction: 0.5 }];
    let triangles = cube.boundary();
    let mesh = CollisionMesh::new(&cube.points, &[solid_surface(8, &triangles)], &obstacles, 1.0);
    let law = ContactLaw {
        method,
        stiffness: 1e3,
        distance: 1e-3,
        is_distance_given: true,
        friction: 0.0,
        epsilon_v: 1e-4,
        restitution: 0.0,
        tangential_scale: 1.0,
        is_self_colliding: true,
    };
    Arc::new(terms::with_contact(model, Contact { law, mesh, obstacles, motions: vec![Motion::default()] }))
}

/// `from`, lowered by `depth` at time 1.
fn sunk(from: &State, depth: f64) -> State {
    State { time: 1.0, displacement: [0.0, -depth, 0.0].repeat(8), ..from.clone() }
}

#[test]
fn a_set_is_found_once_for_each_time_and_displacement_of_a_step() {
    let model = cube_on_floor(ContactMethod::Penalty);
    let (mut solver, from) = (step_constraint(&model, false), model.unloaded());
    let is_shared = |a: &ActiveSet, b: &ActiveSet| std::ptr::eq(ContactSet::within(a), ContactSet::within(b));
    let (inside, outside) = (sunk(&from, 0.01), sunk(&from, -0.01));
    solver.begin_step(&from, 1.0);
    let first = solver.active_set_at(&inside, 1.0, Side::Before).unwrap();
    assert_eq!(ContactSet::within(&first).pairs.len(), 4);
    assert!(is_shared(&first, &solver.active_set_at(&inside, 1.0, Side::Before).unwrap()));
    assert!(solver.active_set_at(&outside, 1.0, Side::Before).unwrap().is_empty());

    let earlier = solver.active_set_at(&inside, 1.0, Side::Before).unwrap();
    solver.begin_step(&from, 1.0);
    assert!(!is_shared(&earlier, &solver.active_set_at(&inside, 1.0, Side::Before).unwrap()));
    // A solve brings friction into the set.
    assert!(solver.linearized_set_at(&inside, 1.0, Side::Before).unwrap().is_dissipative());
}

#[test]
fn couplings_are_in_order_of_their_ids_which_name_their_pairs() {
    let model = cube_on_floor(ContactMethod::Barrier);
    let (contact, mut random) = (Contact::of(&model).unwrap(), Random::new(1));
    let mut state = sunk(&model.unloaded(), -0.5);
    sample_contacts(&model, &mut state, &mut random);
    let couplings = contact.couplings(state.kinematics(), Jacobian { stiffness: 1.0, damping: 1.0 });
    assert!(couplings.len() > ContactSet::of(&state).pairs.len());
    assert!(couplings.is_sorted_by(|a, b| a.stencil.id < b.stencil.id));
    for Coupling { stencil, .. } in couplings {
        assert_eq!(contact.mesh.stencil(PairKey::of_stencil(&stencil)).corners, stencil.corners);
    }
}

#[test]
fn the_broad_phase_recovers_from_a_runaway_move() {
    let model = cube_on_floor(ContactMethod::Barrier);
    let contact = Contact::of(&model).unwrap();
    let (rest, mut broad_phase) = (&contact.mesh.rest, BroadPhase::new(&contact.mesh, &model.free));
    let runaway: Vec<Vec3> = rest.iter().map(|point| point * 1e200).collect();
    assert!(broad_phase.candidates(contact, rest, &runaway).is_empty());
    assert_eq!(broad_phase.candidates(contact, rest, rest).len(), 4);
}
