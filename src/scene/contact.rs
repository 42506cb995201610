//! The `[contact]` table, its defaults from the scene's own scales, and the start of bodies that touch.

use super::values::{NonNegative, Positive, Share};
use super::{Body, Builder, Document, Scene, Spec};
use crate::contact::{Build, Contact, Hull, Law, Method, Obstacle, Overlap, Parts, Search, Surface};
use crate::error::Result;
use crate::format::short;
use crate::math::{Vec3, dense};
use crate::mesh::bounds;
use crate::model::{Forces, Kinematics, Model, Motion, State};
use crate::registry::IntegratorEntry;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The default distance is the lesser of these shares of the smallest body's size and of its mean edge.
const DISTANCE_BY_SIZE: f64 = 1e-3;
const DISTANCE_BY_EDGE: f64 = 0.05;

/// In m/s, for bodies of a metre or more. Smaller ones creep in proportion.
const CREEP_SPEED: f64 = 9e-5;

/// At half its distance, the barrier bears this multiple of the bodies' weight on one side of them.
/// It has at least this share of an element's stiffness.
const OVERLOAD: f64 = 10.0;
const LEAST_STIFFNESS: f64 = 0.1;

/// Turns contact on, as an obstacle does.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table [contact]")]
pub struct ContactTable {
    /// By default `barrier` for the implicit schemes that can carry it, `projection` for explicit and constraint methods, and otherwise `penalty`.
    pub method: Option<Method>,
    /// Coulomb's coefficient. By default 0.
    friction: Option<NonNegative>,
    /// projection: the share of its normal speed that a node bounces back with. By default 0.
    restitution: Option<Share>,
    /// projection: the share of its sliding velocity that a touching node keeps in each step, in place of friction.
    tangential_scale: Option<Share>,
    /// penalty: in N/m at each node. By default, about as stiff as the elements.
    stiffness: Option<Positive>,
    /// barrier: the gap in m at which it starts. By default, a thousandth of the smallest body.
    distance: Option<Positive>,
    /// Whether a body meets itself. By default it does.
    #[serde(rename = "self")]
    is_self_colliding: Option<bool>,
}

/// What contact is made from, but for the model.
pub struct Plan {
    table: ContactTable,
    method: Method,
    obstacles: Vec<Obstacle>,
    motions: Vec<Motion>,
}

impl Plan {
    /// `None` for an experiment without contact.
    pub fn new(
        spec: &Spec,
        schemes: &[IntegratorEntry],
        bodies: &[Body],
        builder: &mut Builder,
    ) -> Result<Option<Self>> {
        if spec.contact.is_none() && spec.obstacle.is_empty() {
            for body in bodies.iter().filter(|body| body.thickness.is_some()) {
                builder.warn(
                    &format!("{}.thickness", body.key()),
                    "no effect, since there is no obstacle and no [contact] table",
                );
            }
            return Ok(None);
        }
        let table = spec.contact.clone().unwrap_or_default();
        let method = spec.contact_method(
            table.method,
            bodies.iter().any(Body::is_inextensible),
            schemes,
            builder.registry,
            builder.document,
        )?;
        let friction = table.friction.unwrap_or_default().0;
        let built = spec.obstacle.iter().map(|(name, obstacle)| obstacle.build(name, friction, builder));
        let (obstacles, motions) = built.collect::<Result<(Vec<_>, Vec<_>)>>()?;
        let plan = Self { table, method, obstacles, motions };
        if !spec.varies("contact.method") {
            plan.warn_of_unused(builder);
        }
        Ok(Some(plan))
    }

    fn warn_of_unused(&self, builder: &mut Builder) {
        let table = &self.table;
        let keys = [
            ("restitution", table.restitution.is_some(), Method::Projection),
            ("tangential_scale", table.tangential_scale.is_some(), Method::Projection),
            ("stiffness", table.stiffness.is_some(), Method::Penalty),
            ("distance", table.distance.is_some(), Method::Barrier),
        ];
        for (key, _, owner) in
            keys.into_iter().filter(|&(_, is_given, owner)| is_given && owner != self.method)
        {
            let (owner, own) = (owner.name(), self.method.name());
            builder.warn(
                &format!("contact.{key}"),
                format!("no effect, since it is for `{owner}` and the method is `{own}`"),
            );
        }
        let has_friction = table.friction.is_some_and(|friction| friction.0 > 0.0)
            || self.obstacles.iter().any(|obstacle| obstacle.friction > 0.0);
        if self.tangential_scale() < 1.0 && has_friction {
            builder.warn("contact.friction", "no effect, since `tangential_scale` takes its place");
        }
    }

    fn tangential_scale(&self) -> f64 {
        self.table.tangential_scale.filter(|_| self.method == Method::Projection).map_or(1.0, |scale| scale.0)
    }

    /// `model`, with contact. The bodies start at this `velocity`.
    pub fn add_to(mut self, model: Model, bodies: &[Body], velocity: &[f64]) -> Model {
        let (table, surface) = (&self.table, surface(&model, bodies, &self.obstacles, self.method));
        let sizes = bodies
            .iter()
            .map(|body| bounds(&model.nodes.rest[body.nodes.clone()]))
            .map(|(low, high)| (high - low).norm());
        let size = sizes.filter(|&size| size > 0.0).reduce(f64::min).unwrap_or(model.element_size);
        let given = table.distance.filter(|_| self.method == Method::Barrier);
        let distance = given
            .map_or((DISTANCE_BY_SIZE * size).min(DISTANCE_BY_EDGE * surface.mean_edge), |given| given.0);
        let load = nodal_load(&model, &surface, dense::max_abs(velocity).powi(2) / size);
        let bearing = (load / distance).max(LEAST_STIFFNESS * model.element_stiffness(surface.mean_edge));
        let stiffness = match (self.method, table.stiffness) {
            (Method::Penalty, Some(given)) => given.0,
            (Method::Penalty, None) => {
                let lightest = surface
                    .nodes
                    .iter()
                    .map(|&node| model.nodes.masses[node as usize])
                    .fold(f64::INFINITY, f64::min);
                Some(lightest * model.fastest_mode().omega.powi(2))
                    .filter(|&own| own > 0.0)
                    .unwrap_or(bearing)
            }
            _ => bearing,
        };
        let has_friction = self.tangential_scale() == 1.0;
        let law = Law {
            method: self.method,
            stiffness,
            distance,
            friction: table.friction.filter(|_| has_friction).unwrap_or_default().0,
            creep_speed: CREEP_SPEED * size.min(1.0),
            restitution: table.restitution.unwrap_or_default().0,
            tangential_scale: self.tangential_scale(),
            is_self_colliding: table.is_self_colliding.unwrap_or(true),
        };
        self.obstacles.iter_mut().for_each(|obstacle| obstacle.friction *= f64::from(has_friction));
        model.with_contact(Contact { law, surface, obstacles: self.obstacles }, self.motions)
    }
}

/// The force that one node should be able to bear, where the start's speeds call for this `acceleration`.
fn nodal_load(model: &Model, surface: &Surface, acceleration: f64) -> f64 {
    let (rest, mut forces) = (model.unloaded(), Forces::new(model.unknowns()));
    forces.follow_ramps(model, Kinematics { load_factors: &[], ..rest.kinematics() });
    let loads: f64 = forces.applied.as_chunks().0.iter().map(|&force| Vec3::from(force).norm()).sum();
    let weight =
        OVERLOAD * loads.max(model.total_mass * acceleration / OVERLOAD) * 6.0 / surface.nodes.len() as f64;
    if weight > 0.0 || model.energy_scale() > 0.0 { weight } else { model.total_mass }
}

fn surface(model: &Model, bodies: &[Body], obstacles: &[Obstacle], method: Method) -> Surface {
    let hulls = bodies.iter().map(|body| {
        let bonds = if body.kind == "strand" && method == Method::Barrier { body.bonds() } else { &[] };
        let bonds = bonds.iter().map(|bond| bond.ends).collect();
        Hull { nodes: body.nodes.clone(), triangles: &body.boundary, bonds, build: body.build() }
    });
    let hulls: Vec<Hull> = hulls.collect();
    Surface::new(&model.nodes.rest, &hulls, obstacles, model.element_size)
}

impl Body {
    /// Particles with no thickness of their own are as wide as the bonds are long, so that none slips between them.
    fn build(&self) -> Build {
        if !self.solids.is_empty() {
            return Build::SOLID;
        }
        let radius = 0.5 * self.thickness.unwrap_or(0.0);
        let grain = 0.5 * self.thickness.unwrap_or(self.mean_bond());
        Build { is_solid: false, radius, grain, is_dense: self.cloth.is_some() || self.thickness.is_some() }
    }

    pub(super) fn mean_bond(&self) -> f64 {
        self.bonds().iter().map(|bond| bond.length).sum::<f64>() / self.bonds().len().max(1) as f64
    }
}

impl Scene {
    /// `model`, which its cracks have made, with its contact.
    pub(super) fn with_same_contact(&self, model: Model, bodies: &[Body]) -> Model {
        let Some(whole) = &self.model.contact else { return model };
        let surface =
            surface(&model, bodies, &whole.obstacles, whole.law.method).with_scales_of(&whole.surface);
        let contact = Contact { law: whole.law, surface, obstacles: whole.obstacles.clone() };
        model.with_contact(contact, self.model.obstacle_motions.clone())
    }

    /// Gives `placed` its contacts, and parts what only touches there.
    pub(super) fn begin_contact(&mut self, document: &Document) -> Result<()> {
        let Some(contact) = self.model.contact.clone() else { return Ok(()) };
        let (mut touch, State { displacement, .. }) = (self.model.untouched(), &mut self.placed);
        let parted = contact.part(
            &mut touch,
            displacement,
            Parts { components: self.model.components(), free: &self.model.free },
        );
        contact.find_afresh(&mut Search::new(&contact, &self.model.free), &mut touch, displacement);
        self.placed.touch = touch;
        let names: Vec<&str> =
            self.bodies.iter().map(|body| body.name.as_str()).chain(self.model.obstacle_names()).collect();
        let describe =
            |[first, second]: Overlap, verb: &str| match (names[first.min(second)], names[first.max(second)])
            {
                (body, _) if first == second => format!("`{body}` {verb} itself"),
                (body, other) => format!("`{body}` {verb} `{other}`"),
            };
        match parted {
            Ok(_) if self.placed.touch.min_gap < -contact.law.distance => {
                self.warnings.push(format!(
                    "contact: a node starts {} m inside an obstacle, and will be thrown out",
                    short(-self.placed.touch.min_gap)
                ));
            }
            Ok(touching) => self.parted = touching.map(|pair| describe(pair, "touches")),
            Err(pair) if contact.is_barrier() => {
                let key = self.bodies[pair[0].min(pair[1])].key();
                let remedy = match pair.map(|owner| self.bodies.get(owner).and_then(|body| body.thickness)) {
                    _ if pair[0] == pair[1] => "set contact.self = false",
                    [None, None] => "move them apart",
                    _ => "move them apart, allowing for half of each `thickness`",
                };
                let cause = format!(
                    "{} at the start, or is pinned against it, which `barrier` cannot undo; {remedy}",
                    describe(pair, "overlaps")
                );
                return Err(document.error(&key, cause));
            }
            Err(pair) => self.warnings.push(format!(
                "contact: {} at the start, and only nodes that go in later are pushed out",
                describe(pair, "overlaps")
            )),
        }
        Ok(())
    }
}
