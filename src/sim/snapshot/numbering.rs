//! Between the model's order of nodes and elements, which is chosen for speed, and the order that is stored.

use super::physical::StoredState;
use super::{Misfit, require};
use crate::contact::{Contact, ContactSet};
use crate::fem::Solid;
use crate::math::{SortWith, dense};
use crate::model::{ActiveSet, History, Model, State};
use crate::scene::{Scene, inverse, stored_order};
use std::sync::Arc;

pub struct FileNumbering<'a> {
    whole: &'a Scene,
    scene: &'a Scene,
    /// The model's node for each number in file order.
    model_nodes: Vec<u32>,
    /// The number in file order of each of the model's nodes.
    pub(super) file_numbers: Vec<u32>,
}

/// The index of each element in the stored order. `file_numbers` has the number of each corner in file order.
pub fn element_order<const N: usize>(elements: &[[u32; N]], file_numbers: &[u32]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..elements.len()).collect();
    order.sort_by_cached_key(|&element| {
        let mut corners = [0; 4];
        for (corner, node) in corners.iter_mut().zip(elements[element]) {
            *corner = file_numbers[node as usize];
        }
        corners.sort_unstable();
        corners
    });
    order
}

impl<'a> FileNumbering<'a> {
    /// `scene` is `whole` as any cracks have left it.
    pub fn new(whole: &'a Scene, scene: &'a Scene) -> Self {
        let model_nodes = stored_order(&scene.bodies, &scene.model.nodes);
        Self { whole, scene, file_numbers: inverse(&model_nodes), model_nodes }
    }

    /// The model in which the next pin lets go at `release_time`.
    pub fn model_until(&self, release_time: f64) -> Arc<Model> {
        self.scene.model.released_before(release_time)
    }

    pub(super) fn file_dof(&self, dof: usize) -> usize {
        3 * self.file_numbers[dof / 3] as usize + dof % 3
    }

    /// A nodal vector in file order. A vector of any other length, such as an empty one, stays as it is.
    pub fn export_nodal(&self, values: &[f64]) -> Vec<f64> {
        permuted(values, &self.model_nodes)
    }

    pub(super) fn import_nodal(&self, values: &[f64]) -> Vec<f64> {
        permuted(values, &self.file_numbers)
    }

    pub fn export_state(&self, state: &State) -> StoredState {
        StoredState {
            time: state.time,
            displacement: self.export_nodal(&state.displacement),
            velocity: self.export_nodal(&state.velocity),
            memory: state.memory.iter().map(|values| self.export_nodal(values)).collect(),
            last_dt: state.last_dt,
            load_factors: state.load_factors.clone(),
            plastic: self
                .whole
                .bodies
                .solids()
                .map(|solid| self.export_plastic(solid, &state.history))
                .collect(),
            plastic_work: state.history.dissipated,
            frames: self.export_frames(&state.history),
            contacts: Contact::of(&self.scene.model)
                .map(|contact| self.export_contacts(contact, ContactSet::of(state))),
        }
    }

    pub(super) fn import_state(&self, stored: &StoredState) -> Result<State, Misfit> {
        let model = &self.scene.model;
        require(stored.displacement.len() == model.dofs() && stored.velocity.len() == model.dofs())?;
        require(stored.plastic.len() == self.whole.bodies.solids().count())?;
        let mut history = History::default();
        history.dissipated = stored.plastic_work;
        for (solid, values) in self.whole.bodies.solids().zip(&stored.plastic) {
            self.import_plastic(solid, values, &mut history)?;
        }
        for (slot, values) in &stored.frames {
            require(model.has_frames() && *slot < model.terms.len())?;
            history.values_mut(*slot, values.len()).copy_from_slice(values);
        }
        let active_set = match (Contact::of(model), &stored.contacts) {
            (Some(contact), Some(contacts)) => ActiveSet::new(self.import_contacts(contact, contacts)?),
            (None, None) => ActiveSet::default(),
            _ => return Err(Misfit),
        };
        Ok(State {
            time: stored.time,
            displacement: self.import_nodal(&stored.displacement),
            velocity: self.import_nodal(&stored.velocity),
            memory: stored.memory.iter().map(|values| self.import_nodal(values)).collect(),
            last_dt: stored.last_dt,
            load_factors: stored.load_factors.clone(),
            history,
            active_set,
        })
    }

    /// Every slot that is not a solid's holds frames.
    fn export_frames(&self, history: &History) -> Vec<(usize, Vec<f64>)> {
        let plastic: Vec<usize> =
            self.whole.bodies.solids().filter_map(|solid| solid.history_slot()).collect();
        let slots = history.slots().iter().enumerate();
        let frames = slots.filter(|(slot, values)| !values.is_empty() && !plastic.contains(slot));
        frames.map(|(slot, values)| (slot, values.clone())).collect()
    }

    /// Cracks keep the order of the elements and of their points, so an uncracked `solid` stands for the cracked one.
    fn order_of(&self, solid: &Solid) -> Vec<usize> {
        let elements = solid.elements();
        let corners: Vec<[u32; 4]> = elements.corners().collect();
        point_order(&corners, elements.points_per_element(), &inverse(&self.whole.model.file_order))
    }

    fn export_plastic(&self, solid: &Solid, history: &History) -> Vec<[f64; 10]> {
        let values = solid.export_history(history);
        if values.is_empty() {
            return values;
        }
        self.order_of(solid).into_iter().map(|point| values[point]).collect()
    }

    fn import_plastic(
        &self,
        solid: &Solid,
        stored: &[[f64; 10]],
        history: &mut History,
    ) -> Result<(), Misfit> {
        if stored.is_empty() {
            return Ok(());
        }
        require(stored.len() == solid.elements().count * solid.elements().points_per_element())?;
        let mut values = stored.to_vec();
        for (point, &own) in self.order_of(solid).into_iter().zip(stored) {
            values[point] = own;
        }
        solid.import_history(&values, history);
        Ok(())
    }
}

/// The index of each quadrature point in the stored order, for `tets` that have so many `points` each. Point q of a
/// quadratic element is the one nearest to its corner q, and the model chooses the order of the corners.
fn point_order(tets: &[[u32; 4]], points: usize, file_numbers: &[u32]) -> Vec<usize> {
    let mut order = Vec::with_capacity(tets.len() * points);
    for element in element_order(tets, file_numbers) {
        let mut own = [0, 1, 2, 3];
        own[..points].sort_with_key(|&point| file_numbers[tets[element][point] as usize]);
        order.extend(own[..points].iter().map(|point| element * points + point));
    }
    order
}

fn permuted(values: &[f64], sources: &[u32]) -> Vec<f64> {
    if values.len() == 3 * sources.len() { dense::gather_nodes(values, sources) } else { values.to_vec() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_order_of_elements_is_the_same_for_any_order_of_nodes_elements_and_corners() {
        let in_file = [[1, 2, 3, 4], [0, 1, 2, 3], [0, 1, 3, 5]];
        assert_eq!(element_order(&in_file, &[0, 1, 2, 3, 4, 5]), [1, 2, 0]);
        let reversed = [[0, 4, 2, 5], [1, 2, 3, 4], [2, 5, 4, 3]];
        assert_eq!(element_order(&reversed, &[5, 4, 3, 2, 1, 0]), [2, 0, 1]);
    }

    #[test]
    fn the_quadrature_points_of_an_element_are_stored_in_the_order_of_their_corners() {
        let tets = [[1, 2, 4, 3], [0, 1, 2, 3]];
        assert_eq!(point_order(&tets, 1, &[0, 1, 2, 3, 4]), [1, 0]);
        assert_eq!(point_order(&tets, 4, &[0, 1, 2, 3, 4]), [4, 5, 6, 7, 0, 1, 3, 2]);
        assert_eq!(point_order(&tets, 4, &[4, 3, 2, 1, 0]), [2, 3, 1, 0, 7, 6, 5, 4]);
    }
}
