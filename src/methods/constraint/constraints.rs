//! The constraints of a model, gathered from the terms whose types these methods know.

use super::Family;
use crate::bodies::forces::{Bending, Bulk, Drag, Springs};
use crate::bodies::measures::{Bond, Enclosure, Hinge, Tuft};
use crate::fem::{BuiltinMaterial, Solid};
use crate::model::{Model, Term};
use std::ops::Range;

enum KnownTerm<'a> {
    Springs(&'a Springs),
    Bending(&'a Bending),
    Bulk(&'a Bulk),
    Drag(&'a Drag),
    Tets(&'a Solid),
}

impl<'a> KnownTerm<'a> {
    fn of(term: &'a dyn Term) -> Option<Self> {
        term.downcast()
            .map(Self::Tets)
            .or_else(|| term.downcast().map(Self::Springs))
            .or_else(|| term.downcast().map(Self::Bending))
            .or_else(|| term.downcast().map(Self::Bulk))
            .or_else(|| term.downcast().map(Self::Drag))
    }
}

impl Family {
    /// Whether it accounts for `term`. A model with any other term is refused.
    pub(super) fn carries(self, term: &dyn Term) -> bool {
        let (Some(known), info) = (KnownTerm::of(term), term.info()) else { return false };
        match (known, self) {
            (KnownTerm::Drag(_), _) => true,
            (KnownTerm::Springs(springs), Self::Leader(_)) => {
                info.is_dissipative() || springs.tuft().is_some()
            }
            (_, Self::Leader(_)) => false,
            (KnownTerm::Springs(_) | KnownTerm::Bending(_), _) => true,
            (KnownTerm::Bulk(_), _) => !matches!(self, Self::Projective(_)),
            (KnownTerm::Tets(_), _) if info.is_dissipative() => matches!(self, Self::Projective(_)),
            (KnownTerm::Tets(solid), _) => {
                !info.has_history && self.material().is_some_and(|own| solid.builtin() == Some(own))
            }
        }
    }

    /// The one material of solids that it steps, if it steps any.
    pub(super) fn material(self) -> Option<BuiltinMaterial> {
        match self {
            Self::Projective(_) => Some(BuiltinMaterial::Arap),
            Self::Xpbd => Some(BuiltinMaterial::StableNeoHookean),
            Self::Pbd { .. } | Self::Leader(_) => None,
        }
    }
}

#[derive(Default)]
pub struct Constraints<'a> {
    pub bonds: Vec<Bond>,
    pub hinges: Vec<&'a Hinge>,
    /// Each enclosed volume with its stiffness, in Pa/m³.
    pub volumes: Vec<(&'a Enclosure, f64)>,
    /// The elastic and the viscous terms of solids.
    pub solids: Vec<&'a Solid>,
    /// The strands that some of the bonds make.
    pub tufts: Vec<Tuft>,
    /// The nodes that have Rayleigh's mass damping, with its α in 1/s.
    drags: Vec<(Range<usize>, f64)>,
}

impl<'a> Constraints<'a> {
    /// For a `model` that has not been refused: see [`Family::carries`].
    pub fn of(model: &'a Model) -> Self {
        let mut constraints = Self::default();
        for term in model.terms.iter().filter_map(|term| KnownTerm::of(&**term)) {
            match term {
                // The elastic term lists the same bonds, and each bond has its damping.
                KnownTerm::Springs(springs) if springs.info().is_dissipative() => {}
                KnownTerm::Springs(springs) => {
                    constraints.bonds.extend_from_slice(springs.bonds());
                    constraints.tufts.extend(springs.tuft());
                }
                KnownTerm::Bending(bending) => constraints.hinges.extend(bending.hinges.iter()),
                KnownTerm::Bulk(bulk) => constraints.volumes.push((bulk.enclosure(), bulk.stiffness())),
                KnownTerm::Drag(drag) => constraints.drags.push((drag.nodes(), drag.rate())),
                KnownTerm::Tets(solid) => constraints.solids.push(solid),
            }
        }
        constraints
    }

    /// Rayleigh's α at `node`, in 1/s.
    pub fn drag(&self, node: usize) -> f64 {
        self.drags.iter().find(|(nodes, _)| nodes.contains(&node)).map_or(0.0, |(_, rate)| *rate)
    }

    /// Whether every bond has a finite stiffness, so that there are equations of motion to score by.
    pub fn has_forces(&self) -> bool {
        self.bonds.iter().all(|bond| bond.stiffness.is_finite())
    }
}
