//! Which integrators can step which bodies, and what they leave out.

use super::{Body, Document, Scene, Spec, StudyKind, Subject};
use crate::error::Result;
use crate::format::short;
use crate::integrate::{Family, Rules};
use crate::math::at_node;
use crate::registry::IntegratorEntry;

/// Particles narrower than this share of the mean edge can slip through a cloth.
const TIGHT_WEAVE: f64 = 0.6;

impl Spec {
    /// A body that cannot stretch has no forces, so nothing can be done with it but stepping.
    pub(super) fn refuse_inextensible(&self, bodies: &[Body], document: &Document) -> Result<()> {
        let Some(body) = bodies.iter().find(|body| body.is_inextensible()) else { return Ok(()) };
        let need = match self.study.as_ref().map(|study| (study.kind, study.subject())) {
            Some((_, Subject::Modes)) => "its modes need",
            Some((StudyKind::Convergence | StudyKind::Advise, _)) => "the reference run of this study needs",
            Some((StudyKind::Solvers, _)) => "a residual needs",
            _ if self.is_static() || self.time.start.is_some() => "an equilibrium needs",
            _ if matches!(self.time.dt, Some(super::StepSize::Relative(_))) => "a critical step needs",
            _ => return Ok(()),
        };
        Err(document
            .error(&body.key(), format!("it has no `stiffness`, so it is inextensible, and {need} one")))
    }
}

impl Scene {
    /// Why `integrator` cannot step it, if it cannot.
    pub fn refusal(&self, integrator: &IntegratorEntry) -> Option<String> {
        if let Some(correction) = integrator.correction() {
            return Some(format!(
                "{} cannot step this experiment: {}",
                integrator.name,
                self.obstacle_to_warping(&correction)?
            ));
        }
        let rules = integrator.rules();
        self.bodies.iter().find_map(|body| {
            Some(format!("{} cannot step `{}`: {}", integrator.name, body.key(), self.obstacle(body, rules)?))
        })
    }

    fn obstacle(&self, body: &Body, rules: Option<Rules>) -> Option<String> {
        let other_material = |own: &str| body.makeups.iter().find(|makeup| makeup.material != own);
        let cause = match rules.map(|rules| rules.family) {
            None | Some(Family::Projective(_)) if body.is_inextensible() => {
                let others = if body.kind == "strand" { "xpbd, pbd or dftl" } else { "xpbd or pbd" };
                return Some(format!(
                    "it has no `stiffness`, so it is inextensible and has no forces. Give it one, or use {others}"
                ));
            }
            None => return None,
            Some(Family::Leader(_)) => return self.obstacle_to_following(body),
            Some(Family::Pbd { .. }) if !body.solids.is_empty() => {
                "it holds only bonds. xpbd steps `stable-neo-hookean` solids, and projective steps `arap` ones"
            }
            Some(Family::Projective(_)) if let Some(makeup) = other_material("arap") => {
                return Some(format!(
                    "its material is `{}`, and only `arap` is a distance to a projection",
                    makeup.material
                ));
            }
            Some(Family::Xpbd) if let Some(makeup) = other_material("stable-neo-hookean") => {
                return Some(format!(
                    "its material is `{}`, and xpbd steps only `stable-neo-hookean`",
                    makeup.material
                ));
            }
            _ if body.makeups.iter().any(|makeup| makeup.plasticity.is_some()) => {
                "it has `plasticity`, which needs converged stresses"
            }
            Some(Family::Xpbd) if body.makeups.iter().any(|makeup| makeup.viscosity != [0.0; 2]) => {
                "it has `viscosity` or `rayleigh.stiffness`, and xpbd damps a solid only by `rayleigh.mass`"
            }
            Some(Family::Projective(_))
                if body.cloth.as_ref().is_some_and(|cloth| cloth.fabric.bulk > 0.0) =>
            {
                "its `bulk` couples every node to every other, which the constant matrix cannot hold. Use xpbd or an implicit integrator"
            }
            _ => return None,
        };
        Some(cause.to_owned())
    }

    /// The strands of a tuft must all be pinned alike, for good, on every axis, and only from their roots on.
    fn obstacle_to_following(&self, body: &Body) -> Option<String> {
        let Some(tuft) = body.springs.as_ref().and_then(|springs| springs.tuft) else {
            return Some("follow-the-leader steps only strands".to_owned());
        };
        let freedom =
            |strand: usize, particle: usize| at_node(&self.model.free, tuft.node(strand, particle)).sum();
        if let Some(strand) = (0..tuft.strands).find(|&strand| freedom(strand, 0) > 0.0) {
            let root = strand * tuft.particles;
            return Some(format!(
                "its root, node {root}, must be pinned on every axis, to lead the rest. Add a pin with group = \"roots\""
            ));
        }
        let held = (0..tuft.particles).take_while(|&particle| freedom(0, particle) == 0.0).count();
        let is_misplaced = |&node: &usize| {
            freedom(node / tuft.particles, node % tuft.particles)
                != if node % tuft.particles < held { 0.0 } else { 3.0 }
        };
        if let Some(node) = (0..tuft.strands * tuft.particles).find(is_misplaced) {
            return Some(format!(
                "a follower cannot be pinned, so pins must hold the same first particles of each strand on every axis, and node {node} breaks that. xpbd takes any pins"
            ));
        }
        let mut pins = self
            .model
            .pins
            .iter()
            .filter(|pin| pin.held.iter().any(|unknown| body.nodes.contains(&(unknown / 3))));
        pins.find(|pin| pin.until.is_finite())
            .map(|pin| format!("pin `{}` lets go, and its root must stay pinned to lead the rest", pin.name))
    }

    /// What `integrator` does not take from the experiment.
    pub fn caveats(&self, integrator: &IntegratorEntry) -> Vec<String> {
        if let Some(correction) = integrator.correction() {
            return self.caveats_of_warping(&correction);
        }
        let (Some(rules), name) = (integrator.rules(), &integrator.name) else { return Vec::new() };
        let (is_leader, law) = (
            matches!(rules.family, Family::Leader(_)),
            self.model.contact.as_ref().map(|contact| contact.law),
        );
        let mut caveats = Vec::new();
        for body in &self.bodies {
            if rules.replaces_bonds() && !body.is_inextensible() && !body.bonds().is_empty() {
                let reason = if is_leader {
                    "follow-the-leader keeps every length"
                } else {
                    "pbd has a dimensionless stiffness of its own"
                };
                caveats.push(format!(
                    "{}: its `stiffness` and damping only score the residual, since {reason}",
                    body.key()
                ));
            }
            let Some(thickness) = body.thickness.filter(|_| law.is_some_and(|law| law.is_self_colliding))
            else {
                continue;
            };
            if body.cloth.is_some() && thickness < TIGHT_WEAVE * body.mean_bond() {
                caveats.push(format!(
                    "{}.thickness: under {name} a cloth meets itself as particles this wide, which can slip between edges of {} m; without `thickness` they are as wide as that",
                    body.key(),
                    short(body.mean_bond())
                ));
            }
        }
        if is_leader && law.is_some_and(|law| law.restitution > 0.0) {
            caveats.push(
                "contact.restitution: no effect under follow-the-leader, whose particles never bounce"
                    .to_owned(),
            );
        }
        if is_leader && self.model.contact.as_ref().is_some_and(|contact| contact.obstacles.is_empty()) {
            caveats.push(
                "contact: no effect, since under follow-the-leader strands meet only obstacles".to_owned(),
            );
        }
        caveats
    }

    /// Whether a solid can touch a body, itself included.
    pub fn solids_meet(&self) -> bool {
        self.has_solids()
            && self
                .model
                .contact
                .as_ref()
                .is_some_and(|contact| contact.law.is_self_colliding || self.bodies.len() > 1)
    }

    /// Whether runs of `integrator` have a `residual` column.
    pub fn scores(&self, integrator: &IntegratorEntry) -> bool {
        integrator.rules().is_some() && !self.is_inextensible()
    }
}
