//! Cracks and tears, to and from their stored form.
//!
//! [`Cracks`] numbers the uncracked nodes as the model does, and then the copies in the order of their making. So
//! only the former change their numbers in file order.

use super::numbering::element_order;
use super::physical::{StoredCracks, StoredTip};
use super::{Misfit, require};
use crate::bodies::fracture::{Cracks, Tip};
use crate::scene::{Scene, inverse};

fn renumbered(node: u32, numbers: &[u32]) -> u32 {
    numbers.get(node as usize).copied().unwrap_or(node)
}

/// `whole` is the uncracked scene.
pub fn export_cracks(whole: &Scene, cracks: &Cracks) -> StoredCracks {
    let uncracked = whole.bodies.no_cracks();
    let file_numbers = inverse(&whole.model.file_order);
    let number = |node: u32| renumbered(node, &file_numbers);
    let tets = element_order(&uncracked.tets, &file_numbers);
    let triangles = element_order(&uncracked.triangles, &file_numbers);
    let tip = |(&node, &Tip { crack, normal, offset })| (number(node), StoredTip { crack, normal, offset });
    StoredCracks {
        origins: cracks.origins[file_numbers.len()..].iter().map(|&node| number(node)).collect(),
        tets: tets.iter().map(|&tet| cracks.tets[tet].map(number)).collect(),
        triangles: triangles.iter().map(|&triangle| cracks.triangles[triangle].map(number)).collect(),
        mid_edge_nodes: tets
            .iter()
            .filter_map(|&tet| Some(cracks.mid_edge_nodes[tet]?.map(number)))
            .collect(),
        sides: tets.iter().map(|&tet| cracks.sides[tet]).collect(),
        tips: cracks.tips.iter().map(tip).collect(),
        count: cracks.count,
    }
}

pub fn import_cracks(whole: &Scene, stored: &StoredCracks) -> Result<Cracks, Misfit> {
    let mut cracks = whole.bodies.no_cracks();
    let model_nodes = &whole.model.file_order;
    let file_numbers = inverse(model_nodes);
    require(stored.tets.len() == cracks.tets.len() && stored.triangles.len() == cracks.triangles.len())?;
    for &origin in &stored.origins {
        cracks.origins.push(*model_nodes.get(origin as usize).ok_or(Misfit)?);
    }
    // Each node of an uncracked element becomes the stored node that comes from it.
    let split = |nodes: &mut [u32], stored: &[u32]| {
        for node in nodes {
            let mut copies = stored.iter().map(|&copy| renumbered(copy, model_nodes));
            *node = copies.find(|&copy| cracks.origins.get(copy as usize) == Some(&*node)).ok_or(Misfit)?;
        }
        Ok(())
    };
    let tets = element_order(&cracks.tets, &file_numbers);
    let mut mid_edge_nodes = stored.mid_edge_nodes.iter();
    for ((tet, corners), &side) in tets.into_iter().zip(&stored.tets).zip(&stored.sides) {
        split(&mut cracks.tets[tet], corners)?;
        if let Some(nodes) = &mut cracks.mid_edge_nodes[tet] {
            split(nodes, mid_edge_nodes.next().ok_or(Misfit)?)?;
        }
        cracks.sides[tet] = side;
    }
    for (triangle, corners) in
        element_order(&cracks.triangles, &file_numbers).into_iter().zip(&stored.triangles)
    {
        split(&mut cracks.triangles[triangle], corners)?;
    }
    for &(node, StoredTip { crack, normal, offset }) in &stored.tips {
        cracks.tips.insert(renumbered(node, model_nodes), Tip { crack, normal, offset });
    }
    cracks.count = stored.count;
    Ok(cracks)
}
