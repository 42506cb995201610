//! Which nodes are coupled.

/// For each node, the sorted nodes that share a stencil with it, itself included.
#[derive(Clone, Debug)]
pub struct Graph {
    starts: Vec<usize>,
    neighbours: Vec<u32>,
    /// The two nodes between which each lies; a corner has itself twice. It is empty where all are corners.
    parents: Vec<[u32; 2]>,
}

/// The corners of a graph that has mid-edge nodes too.
pub struct CornerNodes {
    /// The node that each corner is.
    pub nodes: Vec<u32>,
    /// The two corners between which each node lies, by their places in `nodes`.
    pub parents: Vec<[u32; 2]>,
}

impl Graph {
    /// `stencils` calls its argument with each set of mutually coupled nodes.
    pub fn from_stencils(nodes: usize, stencils: impl FnOnce(&mut dyn FnMut(&[u32]))) -> Self {
        Self::from_lists((0..nodes as u32).map(|node| vec![node])).with_stencils(stencils)
    }

    /// The same with further couplings.
    pub fn with_stencils(&self, stencils: impl FnOnce(&mut dyn FnMut(&[u32]))) -> Self {
        let mut lists: Vec<Vec<u32>> = (0..self.nodes()).map(|node| self.neighbours(node).into()).collect();
        stencils(&mut |stencil| {
            for &node in stencil {
                let list = &mut lists[node as usize];
                for other in stencil {
                    if let Err(place) = list.binary_search(other) {
                        list.insert(place, *other);
                    }
                }
            }
        });
        Self { parents: self.parents.clone(), ..Self::from_lists(lists) }
    }

    /// `mid_edge_nodes` calls its argument with each node that lies between two others, and with those.
    pub fn with_parents(mut self, mid_edge_nodes: impl FnOnce(&mut dyn FnMut(u32, [u32; 2]))) -> Self {
        let count = self.nodes() as u32;
        mid_edge_nodes(&mut |node, ends| {
            if self.parents.is_empty() {
                self.parents = (0..count).map(|node| [node; 2]).collect();
            }
            self.parents[node as usize] = ends;
        });
        self
    }

    /// `None` where every node is a corner.
    pub fn corners(&self) -> Option<CornerNodes> {
        let nodes: Vec<u32> = self.parents.iter().filter(|[a, b]| a == b).map(|ends| ends[0]).collect();
        let mut places = vec![0; self.parents.len()];
        (0..).zip(&nodes).for_each(|(place, &node)| places[node as usize] = place);
        let parents = self.parents.iter().map(|ends| ends.map(|end| places[end as usize])).collect();
        (!nodes.is_empty()).then_some(CornerNodes { nodes, parents })
    }

    /// The graph of its `corners`, in which two are coupled if any nodes on their edges are.
    pub fn coarsened(&self, corners: &CornerNodes) -> Self {
        let mut children = vec![Vec::new(); corners.nodes.len()];
        for (node, &[a, b]) in corners.parents.iter().enumerate() {
            children[a as usize].push(node);
            if a != b {
                children[b as usize].push(node);
            }
        }
        let mut seen_from = vec![usize::MAX; children.len()];
        Self::from_lists(children.iter().enumerate().map(|(corner, own)| {
            let beside = own.iter().flat_map(|&node| self.neighbours(node));
            let mut list: Vec<u32> = beside
                .flat_map(|&other| corners.parents[other as usize])
                .filter(|&other| std::mem::replace(&mut seen_from[other as usize], corner) != corner)
                .collect();
            list.sort_unstable();
            list
        }))
    }

    fn from_lists(lists: impl IntoIterator<Item = Vec<u32>>) -> Self {
        let mut graph = Self { starts: vec![0], neighbours: Vec::new(), parents: Vec::new() };
        for list in lists {
            graph.neighbours.extend(list);
            graph.starts.push(graph.neighbours.len());
        }
        graph
    }

    pub fn nodes(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn neighbours(&self, node: usize) -> &[u32] {
        &self.neighbours[self.starts[node]..self.starts[node + 1]]
    }

    /// Whether each of `nodes` is coupled to all the others.
    pub fn couples(&self, mut nodes: impl Iterator<Item = u32> + Clone) -> bool {
        let others = nodes.clone();
        nodes.all(|node| others.clone().all(|other| self.neighbours(node as usize).contains(&other)))
    }

    /// How many couplings the nodes before `node` have.
    pub fn start(&self, node: usize) -> usize {
        self.starts[node]
    }

    /// The nodes of each connected part, in order.
    pub fn components(&self) -> Vec<Vec<u32>> {
        connected_components(self.nodes(), (0..self.nodes()).map(|node| self.neighbours(node)))
    }

    /// Greedy colouring of the nodes that are `wanted`: sorted sets in which no two are coupled.
    pub fn node_colours(&self, wanted: impl Fn(usize) -> bool) -> Vec<Vec<u32>> {
        let mut sets: Vec<Vec<u32>> = Vec::new();
        let mut colours: Vec<Option<usize>> = vec![None; self.nodes()];
        for node in (0..self.nodes()).filter(|&node| wanted(node)) {
            let mut is_taken = vec![false; sets.len()];
            for colour in self.neighbours(node).iter().filter_map(|&other| colours[other as usize]) {
                is_taken[colour] = true;
            }
            let colour = is_taken.iter().position(|taken| !taken).unwrap_or(sets.len());
            sets.resize_with(sets.len().max(colour + 1), Vec::new);
            sets[colour].push(node as u32);
            colours[node] = Some(colour);
        }
        sets
    }

    /// The graph on the nodes in `kept` alone, numbered by their places in it.
    pub fn restricted_to(&self, kept: &[u32]) -> Self {
        let mut places = vec![None; self.nodes()];
        for (place, &node) in kept.iter().enumerate() {
            places[node as usize] = Some(place as u32);
        }
        Self::from_lists(kept.iter().map(|&node| {
            let mut list: Vec<u32> =
                self.neighbours(node as usize).iter().filter_map(|&other| places[other as usize]).collect();
            list.sort_unstable();
            list
        }))
    }

    /// The nodes in breadth-first order from a far end of each component, so that coupled nodes get
    /// nearby numbers.
    pub fn banded_order(&self) -> Vec<u32> {
        let mut order = Vec::with_capacity(self.nodes());
        let (mut scouted, mut placed) = (vec![false; self.nodes()], vec![false; self.nodes()]);
        for seed in 0..self.nodes() {
            if !placed[seed] {
                let start = order.len();
                self.visit_breadth_first(seed as u32, &mut scouted, &mut order);
                let far_end = order[order.len() - 1];
                order.truncate(start);
                self.visit_breadth_first(far_end, &mut placed, &mut order);
            }
        }
        order
    }

    fn visit_breadth_first(&self, seed: u32, seen: &mut [bool], order: &mut Vec<u32>) {
        let mut next = order.len();
        seen[seed as usize] = true;
        order.push(seed);
        while let Some(&node) = order.get(next) {
            next += 1;
            for &other in self.neighbours(node as usize) {
                if !std::mem::replace(&mut seen[other as usize], true) {
                    order.push(other);
                }
            }
        }
    }
}

/// The nodes of each part that `stencils` hold together, in rising order. The parts are in order of their first nodes.
pub fn connected_components<'a>(nodes: usize, stencils: impl Iterator<Item = &'a [u32]>) -> Vec<Vec<u32>> {
    let mut parts = disjoint::DisjointSet::with_len(nodes);
    for pair in stencils.flat_map(|stencil| stencil.windows(2)) {
        parts.join(pair[0] as usize, pair[1] as usize);
    }
    parts.sets().into_iter().map(|part| part.into_iter().map(|node| node as u32).collect()).collect()
}

/// Greedy colouring: gives each of `items` to the first colour in which no other has any of its `nodes`. They keep their order.
pub fn colours<T>(items: impl IntoIterator<Item = T>, nodes: impl Fn(&T) -> &[u32]) -> Vec<Vec<T>> {
    let (mut colours, mut taken): (Vec<Vec<T>>, Vec<Vec<u64>>) = (Vec::new(), Vec::new());
    for item in items {
        let own = nodes(&item);
        taken.resize(own.iter().fold(taken.len(), |count, &node| count.max(node as usize + 1)), Vec::new());
        let used = |word: usize| {
            own.iter().fold(0, |used, &node| used | taken[node as usize].get(word).unwrap_or(&0))
        };
        let word = (0..).find(|&word| used(word) != u64::MAX).expect("some colour is free");
        let bit = used(word).trailing_ones() as usize;
        for &node in own {
            let words = &mut taken[node as usize];
            words.resize(words.len().max(word + 1), 0);
            words[word] |= 1 << bit;
        }
        colours.resize_with(colours.len().max(64 * word + bit + 1), Vec::new);
        colours[64 * word + bit].push(item);
    }
    colours
}
