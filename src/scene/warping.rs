//! What deepwarp can step, and where its model is out of its depth.

use super::Scene;
use crate::format::short;
use crate::warp::{Correction, Reach};

/// A run may pass the range of its model by this factor before that is worth a word.
const LEEWAY: f64 = 1.02;

impl Scene {
    /// Why it cannot be stepped with this `correction`, if it cannot.
    pub fn obstacle_to_warping(&self, correction: &Correction) -> Option<String> {
        let (model, body) = (&self.model, self.bodies.first()?);
        let has =
            |what: &str| Some(format!("`{}` has {what}, which linear elasticity cannot follow", body.key()));
        if let Some(other) = self.bodies.iter().find(|body| body.solids.is_empty()) {
            return Some(format!("`{}` is no solid", other.key()));
        } else if model.contact.is_some() {
            return Some("it has contact, of which a network knows nothing".to_owned());
        } else if model.components().len() > 1 {
            return Some(
                "it has several bodies or pieces, and the network sees one solid in one piece".to_owned(),
            );
        } else if model.is_plastic() {
            return has("`plasticity`");
        } else if self.can_crack() {
            return has("`fracture`");
        } else if let Some(pin) =
            model.pins.iter().find(|pin| !pin.motion.is_still() || pin.until.is_finite())
        {
            return Some(format!(
                "pin `{}` moves or lets go, and the network measures from pins that stand still",
                pin.name
            ));
        } else if !self.is_clamped() {
            return Some(format!(
                "`{}` needs pins on every axis, at three or more nodes that are not in a line",
                body.key()
            ));
        } else if self.placed().displacement.iter().any(|&moved| moved != 0.0) {
            return has("a `start` that no load has caused");
        }
        let material = &body.makeups[0].material;
        match (
            correction.for_material(material),
            body.makeups.iter().find(|other| other.material != *material),
        ) {
            (_, Some(other)) => Some(format!(
                "it is of both `{material}` and `{}`, and a model is for one material",
                other.material
            )),
            (None, _) => Some(format!(
                "no model for `{material}` is embedded, only for neo-hookean, stvk and corotated. Make one with `stiffstep train`, and name it as `model` in [scheme.deepwarp]"
            )),
            (Some(Correction::Network(learned)), _) if learned.material != *material => Some(format!(
                "the model was trained on `{}`, and the solid is of `{material}`",
                learned.material
            )),
            _ => None,
        }
    }

    /// Whether its clamped nodes leave it no rigid motion.
    fn is_clamped(&self) -> bool {
        let mut points = self.model.clamped().map(|node| self.model.nodes.rest[node]);
        let (Some(first), Some(second)) = (points.next(), points.next()) else { return false };
        points.any(|point| (second - first).normalize().cross(&(point - first).normalize()).norm() > 1e-3)
    }

    /// What its model has not seen the like of.
    pub(super) fn caveats_of_warping(&self, correction: &Correction) -> Vec<String> {
        let Some((body, Correction::Network(learned))) = self
            .bodies
            .first()
            .and_then(|body| Some((body, correction.for_material(&body.makeups.first()?.material)?)))
        else {
            return Vec::new();
        };
        let ([least, most], moduli) = (learned.poisson, || body.solids.iter().map(|solid| solid.moduli()));
        let strange = moduli()
            .map(|moduli| moduli.poisson())
            .find(|poisson| !(least - 1e-6..=most + 1e-6).contains(poisson));
        let poisson = strange.map(|poisson| {
            format!(
                "{}: Poisson's ratio is {}, outside the range that the model was trained on, {} to {}",
                body.key(),
                short(poisson),
                short(least),
                short(most)
            )
        });
        let is_mixed = moduli().any(|own| {
            own.mu > 2.0 * body.solids[0].moduli().mu || own.mu < 0.5 * body.solids[0].moduli().mu
        });
        let mixed = is_mixed.then(|| format!("{}: its regions differ in stiffness, which the network cannot see; compare it with backward-euler", body.key()));
        poisson.into_iter().chain(mixed).collect()
    }

    /// A warning, if a run has `reached` beyond the range of its model.
    pub fn overreach(&self, correction: &Correction, reached: Reach) -> Option<String> {
        let (range, source) = match correction.for_material(&self.bodies[0].makeups[0].material)? {
            Correction::Network(learned) => (learned.reach, "its model was trained on"),
            _ => (Reach::USUAL, "warping can follow"),
        };
        let describe = |reach: Reach| {
            format!("rotations of {:.0}° and a mean strain of {:.2}", reach.rotation, reach.strain)
        };
        (reached.rotation > LEEWAY * range.rotation || reached.strain > LEEWAY * range.strain).then(|| {
            format!(
                "deepwarp reached {}, outside the range that {source}: {}; compare it with backward-euler",
                describe(reached),
                describe(range)
            )
        })
    }
}
