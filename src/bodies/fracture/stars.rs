//! The elements around each node, and how a node is duplicated to part them.

use crate::math::SortWith;

#[derive(Clone)]
pub struct Stars<const N: usize> {
    pub cells: Vec<[u32; N]>,
    stars: Vec<Vec<usize>>,
}

impl<const N: usize> Stars<N> {
    pub fn new(nodes: usize, cells: Vec<[u32; N]>) -> Self {
        let mut stars = vec![Vec::new(); nodes];
        for (element, cell) in cells.iter().enumerate() {
            for &node in cell.iter() {
                stars[node as usize].push(element);
            }
        }
        Self { cells, stars }
    }

    pub fn of(&self, node: u32) -> &[usize] {
        &self.stars[node as usize]
    }

    /// The corners of some elements, in order and each once.
    pub fn corners(&self, elements: impl IntoIterator<Item = usize>) -> Vec<u32> {
        let mut nodes: Vec<u32> = elements.into_iter().flat_map(|element| self.cells[element]).collect();
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    /// The elements around `node`, in groups that hold together by faces (edges, for triangles) and are on one `side`. The largest is first.
    pub fn groups(&self, node: u32, side: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
        let share_face = |a: usize, b: usize| {
            self.cells[a].iter().filter(|node| self.cells[b].contains(node)).count() == N - 1
        };
        let mut left = self.of(node).to_vec();
        let mut groups = Vec::new();
        while let Some(seed) = left.pop() {
            let mut group = vec![seed];
            let mut next = 0;
            while let Some(&member) = group.get(next) {
                group.extend(
                    left.extract_if(.., |other| side(*other) == side(member) && share_face(member, *other)),
                );
                next += 1;
            }
            group.sort_unstable();
            groups.push(group);
        }
        groups.sort_with_key(|group| std::cmp::Reverse(group.len()));
        groups
    }

    /// The first of `groups` keeps `node`, and each other gets a copy. Returns the copies.
    pub fn duplicate(&mut self, node: u32, mut groups: Vec<Vec<usize>>) -> std::ops::Range<u32> {
        let first = self.stars.len() as u32;
        self.stars[node as usize] = groups.remove(0);
        for (copy, group) in (first..).zip(groups) {
            for &element in &group {
                self.cells[element] =
                    self.cells[element].map(|corner| if corner == node { copy } else { corner });
            }
            self.stars.push(group);
        }
        first..self.stars.len() as u32
    }
}
