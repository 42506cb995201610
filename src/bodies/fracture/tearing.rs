//! Which nodes of a cloth the strains of one step split.

use super::Cracks;
use super::stars::Stars;
use crate::math::Vec3;

impl Cracks {
    /// Splits an end of each overstrained edge, worst first, by the plane normal to it. The `edges` and the
    /// `positions` are numbered as the model is, and `earlier` has that number for each node and gains the copies.
    pub(super) fn tear(
        &mut self,
        edges: &[[u32; 2]],
        positions: &[Vec3],
        is_free: impl Fn(u32) -> bool,
        earlier: &mut Vec<u32>,
    ) {
        let mut own = vec![0; positions.len()];
        for (node, &place) in (0..).zip(&earlier[..positions.len()]) {
            own[place as usize] = node;
        }
        let mut stars = Stars::new(self.origins.len(), std::mem::take(&mut self.triangles));
        // A split lets go of the strain around it, so those nodes wait for the next step.
        let mut is_relieved = vec![false; positions.len()];
        for &[a, b] in edges {
            if is_relieved[a as usize] || is_relieved[b as usize] {
                continue;
            }
            let across = positions[b as usize] - positions[a as usize];
            let splits = [a, b].into_iter().filter(|&end| is_free(end)).map(|end| {
                let place = |node: u32| positions[earlier[node as usize] as usize] - positions[end as usize];
                let node = own[end as usize];
                (
                    node,
                    stars.groups(node, |triangle| {
                        stars.cells[triangle].map(place).iter().sum::<Vec3>().dot(&across) > 0.0
                    }),
                )
            });
            // A tear runs on from a free edge, or from its own tip, before a new hole opens.
            let is_inner =
                |node: u32| stars.corners(stars.of(node).iter().copied()).len() == stars.of(node).len() + 1;
            let Some((node, groups)) =
                splits.filter(|(_, groups)| groups.len() > 1).min_by_key(|&(node, _)| is_inner(node))
            else {
                continue;
            };
            let ring = stars.corners(stars.of(node).iter().copied());
            let mut split = |stars: &mut Stars<3>, node: u32, groups: Vec<Vec<usize>>| {
                is_relieved[earlier[node as usize] as usize] = true;
                for _ in stars.duplicate(node, groups) {
                    self.origins.push(self.origins[node as usize]);
                    earlier.push(earlier[node as usize]);
                }
            };
            split(&mut stars, node, groups);
            // Nothing is left hanging by a node.
            for neighbour in ring {
                let groups = stars.groups(neighbour, |_| true);
                split(&mut stars, neighbour, groups);
            }
        }
        self.triangles = stars.cells;
    }
}
