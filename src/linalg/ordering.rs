//! The order of elimination. It is of nodes, not DOFs: the graph is nine times smaller, and blocks stay whole.

use super::Graph;

/// The `active` nodes, in the order of nested dissection.
///
/// Only corners are dissected. A mid-edge node goes just before the earlier of its two, so a separator gains the edges
/// that lie within it, and still separates.
pub fn nested_dissection(graph: &Graph, active: &[u32]) -> Vec<u32> {
    let Some(corners) = graph.corners() else {
        return dissect(&graph.restricted_to(active)).iter().map(|&place| active[place as usize]).collect();
    };
    let mut is_used = vec![false; corners.nodes.len()];
    for corner in active.iter().flat_map(|&node| corners.parents[node as usize]) {
        is_used[corner as usize] = true;
    }
    let used: Vec<u32> = (0..is_used.len() as u32).filter(|&corner| is_used[corner as usize]).collect();
    let mut ranks = vec![0; is_used.len()];
    for (rank, place) in (0..).zip(dissect(&graph.coarsened(&corners).restricted_to(&used))) {
        ranks[used[place as usize] as usize] = rank;
    }
    let rank = |&node: &u32| {
        let [a, b]: [u32; 2] = corners.parents[node as usize].map(|corner| ranks[corner as usize]);
        [a.min(b), if a == b { u32::MAX } else { a.max(b) }, node]
    };
    let mut ranked: Vec<[u32; 3]> = active.iter().map(rank).collect();
    ranked.sort_unstable();
    ranked.into_iter().map(|[.., node]| node).collect()
}

fn dissect(graph: &Graph) -> Vec<u32> {
    let starts: Vec<i32> = (0..=graph.nodes()).map(|node| graph.start(node) as i32).collect();
    let rows: Vec<i32> =
        (0..graph.nodes()).flat_map(|node| graph.neighbours(node)).map(|&row| row as i32).collect();
    // Even halves share two threads better, and both settings give a few percent less fill than the defaults.
    let options =
        feral_metis::MetisOptions { max_imbalance: 0.1, nd_to_amd_switch: 60, ..Default::default() };
    let order = feral_metis::CscPattern::new(graph.nodes(), &starts, &rows)
        .and_then(|pattern| Some(feral_metis::metis_order_full(&pattern, &options).ok()?.0));
    // Any order gives the right answer, only more slowly.
    order.map_or_else(|| graph.banded_order(), |order| order.iter().map(|&node| node as u32).collect())
}
