//! What each parameter does to the equations of motion.
//!
//! A parameter is any key, and may reach the model through formulas, regions and Rayleigh's coefficients. So its
//! influence is read off two scenes that are built on either side of it. The forces are linear in nearly every
//! constant, which makes that difference exact. Parameters that change no constant in common share such a pair
//! (Curtis, Powell and Reid 1974), so the stiffnesses of a hundred regions or bonds need only one.

use crate::math::{add_at_node, at_node, dense};
use crate::model::{Kinematics, Term};
use crate::scene::Scene;
use std::sync::Arc;

/// Some entries of a vector, by their places.
type Entries = Vec<(usize, f64)>;

/// Every number of a scene that a fit may change: those of each term, the masses, and the state at the start.
pub struct Constants<'a> {
    terms: Vec<&'a Arc<dyn Term>>,
    values: Vec<f64>,
    /// Where each of those groups starts in `values`, and where the last one ends.
    pub starts: Vec<usize>,
}

impl<'a> Constants<'a> {
    pub fn of(scene: &'a Scene) -> Self {
        let (model, start) = (&scene.model, scene.placed());
        let terms: Vec<_> = model.terms.iter().chain(model.loads.iter().map(|load| &load.term)).collect();
        let others = [&model.mass, &start.displacement, &start.velocity].map(Vec::clone);
        let (mut values, mut starts) = (Vec::new(), vec![0]);
        for group in terms.iter().map(|term| term.constants()).chain(others) {
            values.extend(group);
            starts.push(values.len());
        }
        Self { terms, values, starts }
    }

    /// The places at which `other` differs. A term that cannot be taken apart differs in all its places or in none.
    pub fn changes(&self, other: &Self) -> Vec<u32> {
        let mut changed = Vec::new();
        for (group, ends) in self.starts.windows(2).enumerate() {
            let differs = |&place: &usize| self.values[place] != other.values[place];
            let (places, is_whole) = (
                ends[0]..ends[1],
                self.terms.get(group).is_some_and(|term| term.with_constants(&[]).is_none()),
            );
            if is_whole && places.clone().any(|place| differs(&place)) {
                changed.extend(places);
            } else {
                changed.extend(places.filter(differs));
            }
        }
        changed.into_iter().map(|place| place as u32).collect()
    }
}

/// A weighted sum of the forces of some terms, which is zero but at these nodes. With none it can be anywhere.
struct Source {
    terms: Vec<(f64, Arc<dyn Term>)>,
    nodes: Vec<u32>,
}

impl Source {
    fn new(terms: Vec<(f64, Arc<dyn Term>)>) -> Self {
        let mut nodes = Vec::new();
        terms[0].1.stencils(&mut |stencil| nodes.extend(stencil));
        nodes.sort_unstable();
        nodes.dedup();
        Self { terms, nodes }
    }
}

/// Derivatives by one parameter's variable.
#[derive(Default)]
pub struct Influence {
    sources: Vec<Source>,
    mass: Entries,
    /// Of the displacements and the velocities at the start.
    pub start: [Entries; 2],
}

/// The state at the end of a step, and its acceleration.
#[derive(Clone, Copy)]
pub struct Instant<'a> {
    pub at: Kinematics<'a>,
    pub acceleration: &'a [f64],
}

impl Influence {
    /// Of a parameter that changes these `places`, between scenes whose variables are `span` apart.
    pub fn between([behind, ahead]: &[Constants; 2], span: f64, places: &[u32]) -> Self {
        let (mut influence, mut rest) = (Self::default(), places);
        while let Some(&first) = rest.first() {
            let group = ahead.starts.partition_point(|&start| start <= first as usize) - 1;
            let own;
            (own, rest) =
                rest.split_at(rest.partition_point(|&place| (place as usize) < ahead.starts[group + 1]));
            let slope = |place: usize| {
                (place - ahead.starts[group], (ahead.values[place] - behind.values[place]) / span)
            };
            let slopes: Entries = own.iter().map(|&place| slope(place as usize)).collect();
            match group.checked_sub(ahead.terms.len()) {
                None => {
                    influence.sources.push(Source::new(match ahead.terms[group].with_constants(&slopes) {
                        Some(term) => vec![(1.0, term)],
                        None => vec![
                            (span.recip(), ahead.terms[group].clone()),
                            (-span.recip(), behind.terms[group].clone()),
                        ],
                    }))
                }
                Some(0) => influence.mass = slopes,
                Some(other) => influence.start[other - 1] = slopes,
            }
        }
        influence
    }

    /// Adds the change of f − M a to `out`. `scratch` is zero before and after.
    pub fn add_forces(&self, Instant { at, acceleration }: Instant, scratch: &mut [f64], out: &mut [f64]) {
        self.visit(at, scratch, |weight, nodes, forces| match nodes {
            [] => dense::add_scaled(out, weight, forces),
            _ => nodes
                .iter()
                .for_each(|&node| add_at_node(out, node as usize, at_node(forces, node as usize) * weight)),
        });
        self.mass.iter().for_each(|&(unknown, mass)| out[unknown] -= mass * acceleration[unknown]);
    }

    /// The product of that change with `direction`.
    pub fn work(&self, Instant { at, acceleration }: Instant, scratch: &mut [f64], direction: &[f64]) -> f64 {
        let mut work: f64 =
            self.mass.iter().map(|&(unknown, mass)| -mass * acceleration[unknown] * direction[unknown]).sum();
        self.visit(at, scratch, |weight, nodes, forces| {
            let own = |&node: &u32| at_node(forces, node as usize).dot(&at_node(direction, node as usize));
            work += weight
                * if nodes.is_empty() { dense::dot(forces, direction) } else { nodes.iter().map(own).sum() };
        });
        work
    }

    /// Shows `see` the weight, the nodes and the forces of each term.
    fn visit(&self, at: Kinematics, scratch: &mut [f64], mut see: impl FnMut(f64, &[u32], &[f64])) {
        for Source { terms, nodes } in &self.sources {
            for (weight, term) in terms {
                term.add_forces(at, scratch);
                see(*weight, nodes, scratch);
                match &nodes[..] {
                    [] => scratch.fill(0.0),
                    nodes => {
                        nodes.iter().for_each(|&node| scratch.as_chunks_mut().0[node as usize] = [0.0; 3])
                    }
                }
            }
        }
    }
}
