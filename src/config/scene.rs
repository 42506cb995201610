//! From an experiment's tables to its scene. The tables are built in a fixed order, which is that of their errors
//! and their warnings.

use super::scheme::build_schemes;
use super::table_counts::limit_searches;
use super::{Registry, Spec, StepSize};
use crate::bodies::{Bodies, BodyBuilder, Context};
use crate::contact::{ContactPlan, begin_contact};
use crate::error::Result;
use crate::input::{Document, Files, UnreadKey, no_effect};
use crate::integrate::end_of_loading;
use crate::math::Vec3;
use crate::methods::MethodEntry;
use crate::model::{Model, Ramp, State};
use crate::scene::{
    AppliedLoads, InitialState, Scene, UnitCheck, build_pins, clamping_pins, refuse_clamp_jumps,
    refuse_clashing_pins, warn_of_undone_starts,
};
use crate::solver::Settings;

pub fn build_scene(spec: &Spec, document: &Document, files: &Files, registry: &Registry) -> Result<Scene> {
    let is_static = spec.is_static();
    let added_solver = registry
        .linear_solver(&spec.solver.linear)
        .map_err(|cause| document.error("solver.linear", cause))?;
    let settings = Settings { added_solver, ..spec.settings() };
    let mut builder = BodyBuilder::new(context(spec, document, files), &registry.materials);
    let schemes = build_schemes(&spec.scheme, registry, document, files, &mut builder.context.warnings)?;
    builder.defaults = spec.discretization_defaults(&schemes, registry);
    builder.has_contact = spec.has_contact();
    builder.clamping_pins = clamping_pins(&spec.pin);
    builder.budget.workload = spec.workload(&schemes, registry);
    spec.bodies.reserve_elements(&mut builder)?;
    let bodies = spec.bodies.build(&mut builder)?;
    refuse_inextensible(spec, &bodies, document)?;
    let BodyBuilder { mut context, nodes, displacement, velocity, budget, .. } = builder;

    let rest = &nodes.rest;
    limit_searches(spec, rest.len(), document)?;
    warn_of_units(spec, &bodies, rest, &mut context);
    let pins = build_pins(&spec.pin, &bodies, rest, &mut context)?;
    // A static study raises its loads from nothing to their full size, over a pseudo-time of 1.
    let default_ramp = if is_static { Ramp::Keys(vec![[0.0; 2], [1.0; 2]]) } else { Ramp::Constant };
    let applied =
        AppliedLoads::new(spec.gravity.get(), default_ramp, &spec.load, &bodies, rest, &mut context)?;
    let probes = spec.probe.iter().map(|(name, table)| table.build(name, &bodies, rest, &mut context));
    let probes = probes.collect::<Result<_>>()?;
    let contact = plan_contact(spec, &schemes, &bodies, registry, &mut context)?;

    let mass = bodies.mass();
    let loads = applied.loads(&bodies, rest, &mass);
    let mut model = Model::new(nodes, mass, bodies.terms(), loads, pins);
    if let Some(contact) = contact {
        model = contact.add_to(model, &bodies, &velocity);
    }
    let footprint = budget.confirm(&model, document)?;

    let horizon = context.horizon.filter(|_| !is_static).unwrap_or_else(|| end_of_loading(&model));
    refuse_clashing_pins(&model, horizon, document)?;

    let placed = State { displacement, velocity, ..State::default() };
    if !is_static && !spec.demands.is_modal {
        refuse_clamp_jumps(&model, horizon, context.starts_in_equilibrium, document)?;
        warn_of_undone_starts(&model, &bodies, &placed, &mut context);
    }
    let mut initial = InitialState::new(&model, placed, context.starts_in_equilibrium);
    if is_static {
        initial.placed.velocity.fill(0.0);
    }
    initial.validate(&model, &bodies, document)?;
    let parted = begin_contact(&model, &bodies, &mut initial.placed, document, &mut context.warnings)?;

    let mut scene = Scene::new(model, bodies, applied, initial);
    scene.footprint = footprint;
    scene.probes = probes;
    scene.schemes = schemes;
    scene.settings = settings;
    scene.is_static = is_static;
    scene.warnings = context.warnings;
    scene.unread_keys = context.unread_keys;
    scene.parted = parted;
    if !spec.demands.is_modal {
        let end = || spec.time.horizon().or_else(|| Some(spec.time.schedule(&scene, document).ok()?.end));
        let late = scene.late_keys(&end);
        scene.warnings.extend(late);
    }
    Ok(scene)
}

fn warn_of_units(spec: &Spec, bodies: &Bodies, rest: &[Vec3], context: &mut Context) {
    let check = UnitCheck::new(spec.gravity.get(), !spec.demands.is_modal || spec.starts_in_equilibrium());
    for body in bodies {
        let is_varied =
            ["young", "mu"].iter().any(|key| spec.demands.varies(&format!("{}.{key}", body.key())));
        check.warn(&**body, rest, is_varied, context);
    }
}

fn context<'a>(spec: &Spec, document: &'a Document, files: &'a Files) -> Context<'a> {
    let unused =
        |name| UnreadKey { key: format!("parameters.{name}"), report: no_effect("no formula uses it") };
    Context {
        document,
        files,
        horizon: if spec.is_static() { Some(1.0) } else { spec.time.horizon() },
        starts_in_equilibrium: spec.starts_in_equilibrium(),
        warnings: Vec::new(),
        unread_keys: spec.unused_parameters.iter().map(unused).collect(),
    }
}

/// `None` for an experiment without contact.
fn plan_contact(
    spec: &Spec,
    schemes: &[MethodEntry],
    bodies: &Bodies,
    registry: &Registry,
    context: &mut Context,
) -> Result<Option<ContactPlan>> {
    let Some(method) = spec.contact_method(bodies.is_inextensible(), schemes, registry, context.document)?
    else {
        return Ok(None);
    };
    let table = spec.contact.clone().unwrap_or_default();
    let plan = ContactPlan::new(table, method, &spec.obstacle, context)?;
    Ok(Some(plan.for_particles(spec.has_only_constraint_methods(
        bodies.is_inextensible(),
        schemes,
        registry,
    ))))
}

/// A body that cannot stretch has no forces, so nothing can be done with it but stepping.
fn refuse_inextensible(spec: &Spec, bodies: &Bodies, document: &Document) -> Result<()> {
    let Some(body) = bodies.iter().find(|body| body.is_inextensible()) else { return Ok(()) };
    let need = match spec.demands.needs_stiffness {
        Some(need) => need,
        None if spec.starts_in_equilibrium() => "an equilibrium needs",
        None if matches!(spec.time.dt, Some(StepSize::Relative(_))) => "a critical step needs",
        None => return Ok(()),
    };
    Err(document.error(&body.key(), format!("it has no `stiffness`, so it is inextensible, and {need} one")))
}
