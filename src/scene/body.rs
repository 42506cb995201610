//! What all kinds of body share: their place in the model, and the keys that place and start them.

use super::Builder;
use super::fabric::Cloth;
use super::start::Start;
use super::values::{NonNegative, Positive, Rotate, Triple, Vector, by_shape};
use super::varying::{Position, Varying};
use crate::constraint::Bond;
use crate::error::Result;
use crate::force::{Drag, Springs};
use crate::format::point;
use crate::math::Vec3;
use crate::model::{Nodes, Term};
use crate::plasticity::Rule;
use crate::solid::Solid;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::Arc;

/// A body as it stands in the model.
#[derive(Clone, Default)]
pub struct Body {
    pub name: String,
    /// `solid`, `cloth`, `strand` or `network`.
    pub kind: &'static str,
    pub nodes: Range<usize>,
    /// One for each material of a solid.
    pub solids: Vec<Arc<dyn Solid>>,
    pub makeups: Vec<Makeup>,
    pub springs: Option<Arc<Springs>>,
    pub cloth: Option<Arc<Cloth>>,
    /// Of a cloth or a strand, where it is given.
    pub thickness: Option<f64>,
    /// The number that each of its nodes has in its source, and how many nodes that has.
    pub source_nodes: Vec<u32>,
    pub source_count: usize,
    /// The source's groups, each with its nodes in order, by the source's numbers.
    pub groups: IndexMap<String, Vec<u32>>,
    /// Every mode is damped at least as by these Rayleigh coefficients.
    pub least_damping: Rayleigh,
    /// The outward faces of a solid, or the triangles of a cloth.
    pub boundary: Vec<[u32; 3]>,
    pub min_edge: f64,
}

/// What one of a body's solids has besides its law.
#[derive(Clone)]
pub struct Makeup {
    pub name: String,
    pub material: String,
    pub density: f64,
    /// φ and ψ.
    pub viscosity: [f64; 2],
    pub plasticity: Option<Rule>,
    /// The principal stress at which it cracks, which may be infinite.
    pub strength: f64,
}

impl Body {
    /// One that is made of `bonds`, and whose nodes are the last of `nodes`. It gives those their clearances.
    pub(super) fn bonded(kind: &'static str, name: &str, bonds: Vec<Bond>, nodes: &mut Nodes) -> Self {
        let own = nodes.clearances.len()..nodes.rest.len();
        let min_edge = bonds.iter().map(|bond| bond.length).reduce(f64::min).unwrap_or(1.0);
        nodes.clearances.resize(own.end, f64::INFINITY);
        for (bond, end) in bonds.iter().flat_map(|bond| bond.ends.map(|end| (bond, end as usize))) {
            nodes.clearances[end] = nodes.clearances[end].min(bond.length);
        }
        nodes.clearances[own.clone()]
            .iter_mut()
            .filter(|clearance| clearance.is_infinite())
            .for_each(|clearance| *clearance = min_edge);
        let retardation =
            bonds.iter().map(|bond| bond.damping / bond.stiffness).fold(f64::INFINITY, f64::min);
        Self {
            name: name.to_owned(),
            kind,
            source_nodes: (0..own.len() as u32).collect(),
            source_count: own.len(),
            springs: Some(Arc::new(Springs::new(name, own.clone(), bonds))),
            nodes: own,
            least_damping: Rayleigh { stiffness: NonNegative(retardation), ..Rayleigh::default() },
            min_edge,
            ..Self::default()
        }
    }

    /// That of its table.
    pub fn key(&self) -> String {
        format!("{}.{}", self.kind, self.name)
    }

    pub fn bonds(&self) -> &[Bond] {
        self.springs.as_ref().map_or(&[], |springs| springs.bonds())
    }

    pub fn is_inextensible(&self) -> bool {
        self.springs.as_ref().is_some_and(|springs| springs.is_inextensible())
    }

    /// Its elasticity and its damping.
    pub fn terms(&self, nodes: &Nodes) -> Vec<Arc<dyn Term>> {
        let mut terms: Vec<Arc<dyn Term>> = Vec::new();
        for (solid, &Makeup { ref name, viscosity: [phi, psi], .. }) in self.solids.iter().zip(&self.makeups)
        {
            terms.push(solid.clone());
            terms.extend(
                (phi != 0.0 || psi != 0.0).then(|| solid.viscosity(format!("{name}.viscosity"), phi, psi)),
            );
        }
        if let Some(springs) = &self.springs {
            terms.push(springs.clone());
            terms.extend(
                springs.damping(format!("{}.damping", self.name)).map(|term| Arc::new(term) as Arc<dyn Term>),
            );
        }
        terms.extend(self.cloth.iter().flat_map(|cloth| cloth.terms.iter().cloned()));
        let drag = self.least_damping.mass.0;
        if drag > 0.0 {
            terms.push(Arc::new(Drag::new(format!("{}.drag", self.name), drag, self.nodes.clone(), nodes)));
        }
        terms
    }

    /// The model's number for each node, with the source's.
    pub fn numbered_nodes(&self) -> impl Iterator<Item = (usize, u32)> {
        self.nodes.clone().zip(self.source_nodes.iter().copied())
    }

    /// Tetrahedra, triangles or bonds.
    pub fn elements(&self) -> usize {
        let others = if self.cloth.is_some() { self.boundary.len() } else { self.bonds().len() };
        self.solids.iter().map(|solid| solid.elements().count).sum::<usize>() + others
    }
}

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
            rayleigh: super::body::Rayleigh,
            #[serde(default)]
            scale: super::body::Scale,
            /// About the origin, after `scale`.
            rotate: Option<super::values::Rotate>,
            /// In m, after `rotate`.
            #[serde(default)]
            translate: super::values::Vector,
            /// At time 0, in m/s. A formula may use the placed rest position x, y, z.
            #[serde(default)]
            velocity: super::values::Triple<super::varying::Varying<super::varying::Position>>,
            /// At time 0, in rad/s about the centre of mass.
            #[serde(default)]
            spin: super::values::Vector,
            /// Deforms it at time 0.
            start: Option<super::start::Start>,
        }

        impl $name {
            fn common(&self) -> super::body::Common<'_> {
                let Self { rayleigh, scale, rotate, translate, velocity, spin, start, .. } = self;
                let placing = super::body::Placing { scale, rotate, translate };
                super::body::Common { rayleigh, placing, velocity, spin, start: *start }
            }
        }
    };
}

pub(super) use body_table;

/// The keys of every body.
pub struct Common<'a> {
    pub rayleigh: &'a Rayleigh,
    pub placing: Placing<'a>,
    pub velocity: &'a Triple<Varying<Position>>,
    pub spin: &'a Vector,
    pub start: Option<Start>,
}

/// The keys that place a body or an obstacle.
pub struct Placing<'a> {
    pub scale: &'a Scale,
    pub rotate: &'a Option<Rotate>,
    pub translate: &'a Vector,
}

impl Placing<'_> {
    pub fn place(&self, points: &mut [Vec3], key: &str, builder: &Builder) -> Result<()> {
        let scale = self.scale.by_axis();
        let turn = self
            .rotate
            .as_ref()
            .map(Rotate::turn)
            .transpose()
            .map_err(|cause| builder.error(key, "rotate.axis", cause))?;
        let rotation = nalgebra::Rotation3::new(turn.unwrap_or_default());
        points
            .iter_mut()
            .for_each(|point| *point = rotation * point.component_mul(&scale) + self.translate.get());
        Ok(())
    }
}

impl Common<'_> {
    /// The stiffness and the whole damping of a bond. With no `stiffness` it cannot stretch.
    pub fn spring(&self, stiffness: Option<f64>, damping: f64) -> [f64; 2] {
        stiffness.map_or([f64::INFINITY, 0.0], |stiffness| {
            [stiffness, damping + self.rayleigh.stiffness.0 * stiffness]
        })
    }

    /// Gives `body`, whose nodes are the last of the builder's, its start and its drag.
    pub fn finish(&self, mut body: Body, key: &str, builder: &mut Builder) -> Result<Body> {
        for field in ["damping", "rayleigh.stiffness"].into_iter().filter(|_| body.is_inextensible()) {
            let key = format!("{key}.{field}");
            if builder.document.get(&key).is_some_and(|value| super::as_number(value) != Some(0.0)) {
                builder.warn(&key, "no effect, since without a `stiffness` nothing stretches");
            }
        }
        let (points, masses) =
            (&builder.nodes.rest[body.nodes.clone()], &builder.nodes.masses[body.nodes.clone()]);
        let center = points.iter().zip(masses).map(|(point, mass)| point * *mass).sum::<Vec3>()
            / masses.iter().sum::<f64>();
        let moves = match self.start {
            Some(_) if builder.starts_in_equilibrium => {
                Err("the run starts from an equilibrium, which sets the shape")
            }
            Some(start) => start.displacements(points, &body.source_nodes, center),
            None => Ok(vec![Vec3::zeros(); points.len()]),
        };
        let moves = moves.map_err(|cause| builder.error(key, "start", cause))?;
        let center = center
            + moves.iter().zip(masses).map(|(moved, mass)| moved * *mass).sum::<Vec3>()
                / masses.iter().sum::<f64>();
        builder.displacement.extend(moves.iter().flatten());
        builder.started.extend(self.start.map(|_| (key.to_owned(), body.name.clone())));
        for (rest, moved) in points.iter().zip(moves) {
            let given = self.velocity.0.each_ref().map(|part| part.formula.evaluate(rest.as_slice())[0]);
            if !given.iter().all(|speed| speed.abs() <= 1e50) {
                return Err(builder.error(
                    key,
                    "velocity",
                    format!("it is not finite at the node {}", point(rest)),
                ));
            }
            builder.velocity.extend(&(Vec3::from(given) + self.spin.get().cross(&(rest + moved - center))));
        }
        body.least_damping.mass = self.rayleigh.mass;
        Ok(body)
    }
}
