//! The keys that every kind of body has: those that place it, damp it and start it.

use super::measures::BondLaw;
use super::start::StartShape;
use super::{BodyBuilder, BodyData, Context};
use crate::error::Result;
use crate::format::point;
use crate::input::{NonNegative, Position, Positive, Rotate, Triple, Varying, Vector, by_shape};
use crate::math::Vec3;
use crate::model::Mass;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Damping in proportion to mass and to stiffness.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table { mass, stiffness }")]
pub struct Rayleigh {
    /// α in 1/s: a force −α M v.
    pub mass: NonNegative,
    /// β in s: viscosity of β times the moduli, and damping of β times a spring's stiffness.
    pub stiffness: NonNegative,
}

by_shape!(
    /// Scales the rest shape about the origin.
    Scale, "a number, or [x, y, z]", { Uniform(Positive) if number, ByAxis(Triple<Positive>) if list }
);

impl Scale {
    pub fn by_axis(&self) -> Vec3 {
        match self {
            Self::Uniform(scale) => Vec3::repeat(scale.0),
            Self::ByAxis(scales) => scales.0.map(|scale| scale.0).into(),
        }
    }
}

impl Default for Scale {
    fn default() -> Self {
        Self::Uniform(Positive(1.0))
    }
}

/// Declares a body's table: its own keys, then those of every body. serde's `flatten` would lose unknown keys.
macro_rules! body_table {
    ($(#[$attribute:meta])* pub struct $name:ident { $($own:tt)* }) => {
        $(#[$attribute])*
        pub struct $name {
            $($own)*
            #[serde(default)]
            rayleigh: $crate::bodies::Rayleigh,
            #[serde(default)]
            scale: $crate::bodies::Scale,
            /// About the origin, after `scale`.
            rotate: Option<$crate::input::Rotate>,
            /// In m, after `rotate`.
            #[serde(default)]
            translate: $crate::input::Vector,
            /// At time 0, in m/s. A formula may use the placed rest position x, y, z.
            #[serde(default)]
            velocity: $crate::input::Triple<$crate::input::Varying<$crate::input::Position>>,
            /// At time 0, in rad/s about the centre of mass.
            #[serde(default)]
            spin: $crate::input::Vector,
            /// Deforms it at time 0.
            start: Option<$crate::bodies::start::StartShape>,
        }

        impl $name {
            pub(super) fn common(&self) -> $crate::bodies::common_keys::CommonKeys<'_> {
                let Self { rayleigh, scale, rotate, translate, velocity, spin, start, .. } = self;
                let placing = $crate::bodies::Placing { scale, rotate, translate };
                $crate::bodies::common_keys::CommonKeys { rayleigh, placing, velocity, spin, start: *start }
            }
        }
    };
}

pub(super) use body_table;

/// The keys of every body.
pub struct CommonKeys<'a> {
    pub rayleigh: &'a Rayleigh,
    pub placing: Placing<'a>,
    pub velocity: &'a Triple<Varying<Position>>,
    pub spin: &'a Vector,
    pub start: Option<StartShape>,
}

/// The keys that place a body or an obstacle.
pub struct Placing<'a> {
    pub scale: &'a Scale,
    pub rotate: &'a Option<Rotate>,
    pub translate: &'a Vector,
}

impl Placing<'_> {
    /// Scales, rotates and translates `points`. `key` is the table that holds these keys.
    pub fn place(&self, points: &mut [Vec3], key: &str, context: &Context) -> Result<()> {
        let scale = self.scale.by_axis();
        let turn = self.rotate.as_ref().map(Rotate::turn).transpose();
        let turn = turn.map_err(|cause| context.error(key, "rotate.axis", cause))?;
        let rotation = nalgebra::Rotation3::new(turn.unwrap_or_default());
        for point in points {
            *point = rotation * point.component_mul(&scale) + self.translate.get();
        }
        Ok(())
    }
}

impl CommonKeys<'_> {
    /// The law of a bond, with Rayleigh's β k added to its damping. With no `stiffness` it is inextensible.
    pub fn bond_law(&self, stiffness: Option<f64>, damping: f64) -> BondLaw {
        match stiffness {
            Some(stiffness) => {
                BondLaw { stiffness, damping: damping + self.rayleigh.stiffness.0 * stiffness }
            }
            None => BondLaw { stiffness: f64::INFINITY, damping: 0.0 },
        }
    }

    /// Gives `body`, whose nodes are the last of the builder's, its start and its drag.
    pub fn finish(&self, body: &mut BodyData, builder: &mut BodyBuilder) -> Result<()> {
        let BodyBuilder { context, nodes, displacement, velocity, .. } = builder;
        let key = body.key();
        nodes.mark_points();
        let (points, kinds) = (&nodes.rest[body.nodes.clone()], &nodes.kinds[body.nodes.clone()]);
        if !kinds.iter().all(|kind| kind.is_point()) {
            body.mass = Mass::of_blocks(&body.mass.nodal().collect::<Vec<_>>(), kinds);
        }
        let masses = body.mass.row_sums().iter().step_by(3);
        let mean = |values: &[Vec3]| {
            values.iter().zip(masses.clone()).map(|(value, mass)| value * *mass).sum::<Vec3>()
                / masses.clone().sum::<f64>()
        };
        let rest_center = mean(points);
        let moves = match self.start {
            Some(_) if context.starts_in_equilibrium => {
                Err("the run starts from an equilibrium, which sets the shape")
            }
            Some(start) => start.displacements(points, &body.source_nodes, rest_center),
            None => Ok(vec![Vec3::zeros(); points.len()]),
        };
        let moves = moves.map_err(|cause| context.error(&key, "start", cause))?;
        let center = rest_center + mean(&moves);
        displacement.extend(moves.iter().flatten());
        for ((rest, moved), kind) in points.iter().zip(moves).zip(kinds) {
            if !kind.is_point() {
                velocity.extend([0.0; 3]);
                continue;
            }
            let given = self.velocity.0.each_ref().map(|part| part.formula.evaluate(rest.as_slice())[0]);
            if !given.iter().all(|speed| speed.abs() <= 1e50) {
                return Err(context.error(
                    &key,
                    "velocity",
                    format!("it is not finite at the node {}", point(rest)),
                ));
            }
            velocity.extend(&(Vec3::from(given) + self.spin.get().cross(&(rest + moved - center))));
        }
        body.starts_deformed = self.start.is_some();
        body.least_damping.mass = self.rayleigh.mass;
        Ok(())
    }
}
