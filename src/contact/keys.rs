//! The `[contact]` table, and its defaults from the scene's own scales.

use super::terms::with_contact;
use super::{CollisionMesh, Contact, ContactLaw, ContactMethod, Obstacle, ObstacleTable};
use crate::bodies::{Body, Context};
use crate::error::Result;
use crate::input::{NonNegative, Positive, UnitInterval};
use crate::math::{at_node, dense};
use crate::mesh::bounds;
use crate::model::{FastestMode, Forces, Kinematics, Model, Motion};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The default d̂ is the lesser of these fractions of the smallest body's size and of its mean edge.
const DISTANCE_BY_SIZE: f64 = 1e-3;
const DISTANCE_BY_EDGE: f64 = 0.05;

/// It is also at most this fraction of the thickness of a wire, which would otherwise seem thicker than it is.
const DISTANCE_BY_THICKNESS: f64 = 0.02;

/// ε_v in m/s, for bodies of a metre or more. For smaller ones it is less in proportion.
const EPSILON_V: f64 = 9e-5;

/// At d̂ / 2, the barrier bears this multiple of the bodies' weight on one side of them.
/// It has at least this fraction of an element's stiffness.
const OVERLOAD: f64 = 10.0;
const LEAST_STIFFNESS: f64 = 0.1;

/// Turns contact on, as an obstacle does.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table [contact]")]
pub struct ContactTable {
    /// By default `barrier` for the implicit schemes that can carry it, `projection` for explicit and constraint methods, and otherwise `penalty`.
    pub method: Option<ContactMethod>,
    /// Coulomb's coefficient. By default 0.
    friction: Option<NonNegative>,
    /// projection: the fraction of its normal speed that a node bounces back with. By default 0.
    restitution: Option<UnitInterval>,
    /// projection: the fraction of its sliding velocity that a touching node keeps in each step, in place of friction.
    tangential_scale: Option<UnitInterval>,
    /// penalty: in N/m at each node, though the corners of quadratic faces are softer at first. By default, about as stiff as the elements.
    stiffness: Option<Positive>,
    /// barrier: the gap in m at which it starts. By default a thousandth of the smallest body, and less where that would show in the answer.
    distance: Option<Positive>,
    /// Whether a body meets itself. By default it does.
    #[serde(rename = "self")]
    is_self_colliding: Option<bool>,
}

/// What contact is made from, but for the model.
pub struct ContactPlan {
    table: ContactTable,
    method: ContactMethod,
    is_for_particles: bool,
    obstacles: Vec<Obstacle>,
    motions: Vec<Motion>,
}

impl ContactPlan {
    pub fn new(
        table: ContactTable,
        method: ContactMethod,
        obstacles: &IndexMap<String, ObstacleTable>,
        context: &mut Context,
    ) -> Result<Self> {
        let friction = table.friction.unwrap_or_default().0;
        let built = obstacles.iter().map(|(name, obstacle)| obstacle.build(name, friction, context));
        let (obstacles, motions) = built.collect::<Result<(Vec<_>, Vec<_>)>>()?;
        Ok(Self { table, method, is_for_particles: false, obstacles, motions })
    }

    /// Says whether only constraint methods will step the scene.
    pub fn for_particles(self, is_for_particles: bool) -> Self {
        Self { is_for_particles, ..self }
    }

    fn tangential_scale(&self) -> f64 {
        self.table
            .tangential_scale
            .filter(|_| self.method == ContactMethod::Projection)
            .map_or(1.0, |scale| scale.0)
    }

    /// `model`, with contact. The bodies start at this `velocity`.
    pub fn add_to(mut self, model: Model, bodies: &[Arc<dyn Body>], velocity: &[f64]) -> Model {
        let (table, mesh) =
            (&self.table, collision_mesh(&model, bodies, &self.obstacles, self.is_for_particles));
        let sizes = bodies
            .iter()
            .map(|body| bounds(&model.nodes.rest[body.nodes()]))
            .map(|(low, high)| (high - low).norm());
        let size = sizes.filter(|&size| size > 0.0).reduce(f64::min).unwrap_or(model.element_size);
        let given = table.distance.filter(|_| self.method == ContactMethod::Barrier);
        let wires = bodies.iter().map(|body| body.collision_surface()).filter(|surface| surface.is_round);
        let default = wires
            .filter_map(|wire| Some(DISTANCE_BY_THICKNESS * wire.thickness?))
            .fold((DISTANCE_BY_SIZE * size).min(DISTANCE_BY_EDGE * mesh.mean_edge), f64::min);
        let distance = given.map_or(default, |given| given.0);
        let load = nodal_load(&model, &mesh, dense::max_abs(velocity).powi(2) / size);
        let bearing = (load / distance).max(LEAST_STIFFNESS * model.element_stiffness(mesh.mean_edge));
        let stiffness = match (self.method, table.stiffness) {
            (ContactMethod::Penalty, Some(given)) => given.0,
            (ContactMethod::Penalty, None) => {
                let lightest = mesh
                    .nodes
                    .iter()
                    .map(|&node| model.mass.lumped()[3 * node as usize])
                    .fold(f64::INFINITY, f64::min);
                Some(lightest * FastestMode::of(&model, &model.mass.lumping()).omega.powi(2))
                    .filter(|&own| own > 0.0)
                    .unwrap_or(bearing)
            }
            _ => bearing,
        };
        let has_friction = self.tangential_scale() == 1.0;
        let law = ContactLaw {
            method: self.method,
            stiffness,
            distance,
            is_distance_given: given.is_some(),
            friction: table.friction.filter(|_| has_friction).unwrap_or_default().0,
            epsilon_v: EPSILON_V * size.min(1.0),
            restitution: table.restitution.unwrap_or_default().0,
            tangential_scale: self.tangential_scale(),
            is_self_colliding: table.is_self_colliding.unwrap_or(true),
        };
        if !has_friction {
            for obstacle in &mut self.obstacles {
                obstacle.friction = 0.0;
            }
        }
        with_contact(model, Contact { law, mesh, obstacles: self.obstacles, motions: self.motions })
    }
}

/// The force that one node should be able to bear, where the start's speeds call for this `acceleration`.
fn nodal_load(model: &Model, mesh: &CollisionMesh, acceleration: f64) -> f64 {
    let (rest, mut forces) = (model.unloaded(), Forces::new(model.dofs()));
    forces.follow_ramps(model, Kinematics { load_factors: &[], ..rest.kinematics() });
    let loads: f64 = model.nodes.points().map(|node| at_node(&forces.applied, node).norm()).sum();
    let weight =
        OVERLOAD * loads.max(model.mass.total() * acceleration / OVERLOAD) * 6.0 / mesh.nodes.len() as f64;
    if weight > 0.0 || model.energy_scale() > 0.0 { weight } else { model.mass.total() }
}

fn collision_mesh(
    model: &Model,
    bodies: &[Arc<dyn Body>],
    obstacles: &[Obstacle],
    is_for_particles: bool,
) -> CollisionMesh {
    let surfaces: Vec<_> = bodies.iter().map(|body| body.collision_surface()).collect();
    let mesh = CollisionMesh::new(&model.nodes.rest, &surfaces, obstacles, model.element_size);
    if is_for_particles { mesh.for_particles() } else { mesh }
}

/// `model`, which cracks have made of `whole`, with the contact of that.
pub fn with_contact_of(whole: &Model, model: Model, bodies: &[Arc<dyn Body>]) -> Model {
    let Some(whole) = Contact::of(whole) else { return model };
    let mesh = collision_mesh(&model, bodies, &whole.obstacles, whole.mesh.is_for_particles)
        .with_scales_of(&whole.mesh);
    with_contact(
        model,
        Contact { law: whole.law, mesh, obstacles: whole.obstacles.clone(), motions: whole.motions.clone() },
    )
}
