use super::advance::{between, first_approach};
use super::distance::Corners;
use super::*;
use crate::math::Random;
use proptest::prelude::*;

fn corners(random: &mut Random) -> Corners {
    [(); 4].map(|()| Vec3::from_vec(random.vector(3)))
}

/// The least distance between grids of points on the two primitives.
fn by_brute_force(kind: Kind, x: &Corners) -> f64 {
    let grid = (0..=60).flat_map(|i| (0..=60).map(move |j| (f64::from(i) / 60.0, f64::from(j) / 60.0)));
    let between = |(s, t): (f64, f64)| match kind {
        Kind::Face => x[0] - x[1].lerp(&x[2], s).lerp(&x[3], t),
        _ => x[0].lerp(&x[1], s) - x[2].lerp(&x[3], t),
    };
    grid.map(|shares| between(shares).norm()).fold(f64::INFINITY, f64::min)
}

proptest! {
    #![proptest_config(crate::testing::seeded(300))]

    #[test]
    fn nearest_points_lie_on_their_primitives_and_none_are_nearer(seed in 0..100_000u64, is_parallel: bool) {
        let mut x = corners(&mut Random::new(seed));
        if is_parallel {
            x[3] = x[2] + (x[1] - x[0]) * 0.7;
        }
        for kind in [Kind::Face, Kind::Edges] {
            let (nearest, split) = (kind.nearest(&x), kind.ends()[0]);
            let (first, second) = nearest.weights.split_at(split);
            prop_assert!(first.iter().all(|&weight| weight >= 0.0) && second.iter().all(|&weight| weight <= 0.0));
            prop_assert!((first.iter().sum::<f64>() - 1.0).abs() + (second.iter().sum::<f64>() + 1.0).abs() < 1e-12);
            prop_assert!((nearest.relative(&x) - nearest.normal * nearest.distance).norm() < 1e-10);
            prop_assert!(nearest.distance <= by_brute_force(kind, &x) + 1e-12);
        }
    }

    #[test]
    fn advancing_stops_at_the_floor_and_never_passes_it(seed in 0..100_000u64) {
        let mut random = Random::new(seed);
        let (from, to) = (corners(&mut random), corners(&mut random));
        for kind in [Kind::Ball, Kind::Face, Kind::Edges] {
            let distance = |share: f64| kind.nearest(&between(&from, &to, share)).distance;
            let floor = 0.1 * distance(0.0);
            let stop = first_approach(kind, &from, &to, floor, 0.5 * floor);
            prop_assert!((0..=500).all(|step| distance(stop.unwrap_or(1.0) * f64::from(step) / 500.0) >= floor));
            prop_assert!(stop.is_none_or(|share| distance(share) <= 1.5 * floor));
        }
    }

    #[test]
    fn the_broad_phase_misses_no_pair(seed in 0..100_000u64) {
        let mut random = Random::new(seed);
        let (mesh, _) = crate::mesh::RawMesh::kuhn_box([1.0; 3], [2, 1, 1]).clean().unwrap();
        let (triangles, count) = (mesh.boundary(), mesh.points.len());
        let surface = Surface::new(&mesh.points, &[Hull { nodes: 0..count, triangles: &triangles, bonds: Vec::new(), build: Build::SOLID }], &[], 1.0);
        let law = Law { method: Method::Barrier, stiffness: 1.0, distance: 0.02, friction: 0.0, creep_speed: 1.0, restitution: 0.0, tangential_scale: 1.0, is_self_colliding: true };
        let contact = Contact { law, surface, obstacles: Vec::new() };
        let mut search = Search::new(&contact, &vec![1.0; 3 * count]);
        let mut jostled = |points: &[Vec3], size: f64| points.iter().map(|point| point + Vec3::from_vec(random.vector(3)) * size).collect::<Vec<_>>();
        let mut to = contact.surface.rest.clone();
        for size in [0.5, 0.02, 0.02, 0.02] {
            let next = jostled(&to, size);
            let from = std::mem::replace(&mut to, next);
            let found = search.along(&contact, &from, &to).to_vec();
            let (faces, edges) = (contact.surface.triangles.len() as u32, contact.surface.edges.len() as u32);
            let faces = (0..count as u32).flat_map(|first| (0..faces).map(move |second| Key { kind: Kind::Face, first, second }));
            let edges = (0..edges).flat_map(|second| (0..second).map(move |first| Key { kind: Kind::Edges, first, second }));
            for key in faces.chain(edges) {
                let [start, end] = [&from, &to].map(|positions| pair::gather(positions, contact.points(key)));
                let is_near = (0..=8).any(|step| key.kind.nearest(&between(&start, &end, f64::from(step) / 8.0)).distance < 0.04);
                prop_assert!(!is_near || contact.gap(key, &contact.surface.rest) < 1e-12 || found.contains(&key));
            }
        }
    }
}
