//! One simulation, or two that take their steps together.

use super::command::Spot;
use super::hands;
use super::packet::{NO_VALUE, Packet, PaneShape};
use super::world::{CarriedPane, Handover, Look, World};
use crate::contact::Contact;
use crate::format::{counted, short};
use crate::integrate::{Schedule, StepControl};
use crate::math::{Vec3, at_node};
use crate::mesh::{Cells, bounds};
use crate::sim::{DIVERGED_GAIN, GainLimit, Simulation, Stop};
use crate::study::{self, Dynamics, View};
use serde_json::{Value, json};

struct Pane<'s> {
    setup: &'s Dynamics,
    run: Simulation,
    /// In J: the potential of gravity when its ledger began.
    potential: f64,
    /// The low corner of the bodies at rest. Places are measured from it, so that single precision is enough.
    origin: Vec3,
    stopped: Option<String>,
    drawn: Option<Drawn>,
}

/// The shape that the page has of a pane.
struct Drawn {
    view: View,
    shape: PaneShape,
    is_wireframe: bool,
}

pub struct Panes<'s>(Vec<Pane<'s>>);

impl<'s> Panes<'s> {
    pub fn new(setups: impl Iterator<Item = &'s Dynamics>, handover: &Handover) -> Self {
        Self(setups.enumerate().map(|(pane, setup)| Pane::new(setup, handover.for_pane(pane))).collect())
    }

    /// Acts, in each pane that still runs, on the node that is nearest to the `spot` at rest. Of its copies, it takes the nearest now.
    fn each_at(&mut self, spot: Spot, mut act: impl FnMut(&mut Pane, usize)) {
        for pane in self.0.iter_mut().filter(|pane| pane.stopped.is_none()) {
            let nodes = &pane.run.model().nodes;
            let distances = nodes.points().map(|node| {
                let (rest, moved) =
                    (nodes.rest[node] - pane.origin, at_node(&pane.run.state.displacement, node));
                (
                    node,
                    [rest - Vec3::from(spot.rest), rest + moved - Vec3::from(spot.place)]
                        .map(|miss| miss.norm()),
                )
            });
            let nearest =
                distances.min_by(|(_, a), (_, b)| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
            if let Some((node, _)) = nearest {
                act(pane, node);
            }
        }
    }
}

impl World for Panes<'_> {
    fn advance(&mut self) -> Option<f64> {
        let running = self.0.iter_mut().filter(|pane| pane.stopped.is_none());
        running
            .map(|pane| {
                pane.stopped = pane.run.advance(GainLimit::DIVERGED).err().map(|stop| pane.explain(stop));
                pane.setup.dt
            })
            .reduce(f64::max)
    }

    fn time(&self) -> f64 {
        self.0.iter().map(|pane| pane.run.state.time).fold(0.0, f64::max)
    }

    fn draw(&mut self, look: Look, frame: &mut Packet) -> Vec<(Value, PaneShape)> {
        self.0.iter_mut().enumerate().map(|(number, pane)| pane.draw(number, look, frame)).collect()
    }

    fn grab(&mut self, spot: Spot) {
        self.each_at(spot, |pane, node| hands::grab(&mut pane.run, node, pane.setup.dt));
    }

    fn drag(&mut self, offset: Vec3) {
        for pane in &mut self.0 {
            hands::drag(&mut pane.run, offset);
        }
    }

    fn release(&mut self) {
        for pane in &mut self.0 {
            hands::release(&mut pane.run);
        }
    }

    fn poke(&mut self, spot: Spot, direction: Vec3) {
        self.each_at(spot, |pane, node| hands::poke(&mut pane.run, node, direction, pane.setup.dt));
    }

    fn handover(&self) -> Handover {
        if self.0.iter().any(|pane| pane.stopped.is_some()) {
            return Handover::default();
        }
        let carried = |pane: &Pane| CarriedPane {
            run: pane.run.carried(),
            potential: pane.potential + pane.run.ledger.energies.potential,
        };
        Handover(self.0.iter().map(carried).collect())
    }

    fn bake(&self) -> String {
        study::bake(self.0[0].run.scene(), &self.0[0].run.state)
    }
}

impl<'s> Pane<'s> {
    fn new(setup: &'s Dynamics, carried: Option<&CarriedPane>) -> Self {
        let Dynamics { scene, integrator, dt, duration } = setup;
        let schedule = Schedule::endless(carried.map_or(0.0, |carried| carried.run.time()), *dt, *duration);
        let mut stopped = None;
        let run = match carried {
            Some(carried) => Simulation::carrying_on(scene, (integrator.new)(), schedule, &carried.run),
            None => {
                let start = scene.start().unwrap_or_else(|failure| {
                    stopped = Some(format!("The equilibrium at time 0 was not found: {failure}."));
                    scene.placed()
                });
                Simulation::starting_at(
                    scene,
                    (integrator.new)(),
                    StepControl::Fixed(schedule),
                    start.clone(),
                )
            }
        };
        Self {
            setup,
            run,
            potential: carried.map_or(0.0, |carried| carried.potential),
            origin: bounds(&scene.model.nodes.rest).0,
            stopped,
            drawn: None,
        }
    }

    fn explain(&self, stop: Stop) -> String {
        let (integrator, time) = (&self.setup.integrator, short(self.run.state.time));
        let remedy = if integrator.info.divides_steps {
            "a smaller step"
        } else if integrator.is_implicit() {
            "a smaller step, or auto, which would divide it"
        } else {
            "a smaller step, less stiffness, or an implicit integrator"
        };
        match stop {
            Stop::NotConverged(failure) => {
                format!("{} did not converge at {time} s: {failure}. Try {remedy}.", integrator.name)
            }
            _ => format!("{} diverged at {time} s. Try {remedy}.", integrator.name),
        }
    }

    fn draw(&mut self, number: usize, look: Look, frame: &mut Packet) -> (Value, PaneShape) {
        let (scene, state, origin) = (self.run.scene(), &self.run.state, self.origin);
        let (rest, obstacles) = (&scene.model.nodes.rest, study::scenery(scene, state));
        let kept = self
            .drawn
            .take()
            .filter(|drawn| drawn.view.node_count() == rest.len() && drawn.is_wireframe == look.is_wireframe);
        let drawn = kept.unwrap_or_else(|| self.outline(number, look.is_wireframe, &obstacles));
        let (nodes, values) =
            (drawn.view.model_nodes(), drawn.view.field(scene, self.run.observation(), look.color));
        let moved = nodes
            .iter()
            .zip(values)
            .map(|(&node, value)| (rest[node] - origin + at_node(&state.displacement, node), value as f32));
        frame.push_points(moved.chain(obstacles.points.iter().map(|point| (point - origin, NO_VALUE))));
        let energies = self.run.ledger.energies;
        let status = json!({
            "name": self.setup.integrator.label(),
            "readout": self.readout(),
            "stopped": self.stopped,
            "is_sound": self.run.steps == 0 || self.run.ledger.gain() < DIVERGED_GAIN,
            "energies": [energies.kinetic, energies.elastic + energies.contact, energies.total() + self.potential],
            "held": hands::held(&self.run).and_then(|held| nodes.iter().position(|&node| node == held)),
        });
        (status, self.drawn.insert(drawn).shape.clone())
    }

    /// What a step costs, and how contact is met.
    fn readout(&self) -> String {
        let (method, model) = (self.run.method(), self.run.model());
        let mut readout = if method.is_implicit() || method.info().fixed_effort.is_some() {
            format!("{} in the last step", counted(self.run.iterations, "iteration"))
        } else {
            method.info().step_work.to_owned()
        };
        if self.run.subdivision.bisection.level > 0 {
            readout += &format!("\nsteps divided by {}", 1 << self.run.subdivision.bisection.level);
        }
        if method.range_warning(model, &self.run.indicators).is_some() {
            readout += "\nit has left the range that it can follow";
        }
        if let Some(contact) = Contact::of(model) {
            readout += &format!("\ncontact by {}", contact.law.method.name());
        }
        readout
    }

    fn outline(&self, number: usize, is_wireframe: bool, obstacles: &Cells) -> Drawn {
        let (scene, origin, mut packet) = (self.run.scene(), self.origin, Packet::default());
        let view = View::opened(scene, is_wireframe);
        let (cells, rest) =
            (view.cells(), view.model_nodes().iter().map(|&node| &scene.model.nodes.rest[node]));
        packet.push_points(rest.chain(&obstacles.points).map(|point| (point - origin, NO_VALUE)));
        let surfaces: Vec<_> = scene.bodies.iter().map(|body| body.drawing_surface()).collect();
        let faces = surfaces.iter().filter(|surface| surface.is_solid).map(|surface| surface.triangles.len());
        let (solids, sheets) = cells.triangles.split_at(faces.sum());
        packet.push_cells(solids, 0);
        packet.push_cells(sheets, 0);
        packet.push_cells(&obstacles.triangles, view.node_count());
        // A point with no bond is drawn as one to itself.
        let is_alone = |&(_, &node): &(u32, &usize)| scene.model.graph().neighbours(node).len() < 2;
        let lone_points = (0..).zip(view.model_nodes()).filter(is_alone).map(|(place, _)| [place; 2]);
        packet.push_cells(&cells.lines.iter().copied().chain(lone_points).collect::<Vec<_>>(), 0);
        packet.push_cells(&obstacles.lines, view.node_count());
        let mut wires = cells.tet_edges();
        if is_wireframe {
            wires.extend(sheets.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]));
        }
        packet.push_cells(&distinct(wires), 0);
        let header = json!({
            "pane": number,
            "nodes": view.node_count(),
            "floor": study::floor(scene).map(|floor| floor - origin.y),
            "thickness": surfaces.iter().filter_map(|surface| surface.line_width).fold(0.0, f64::max),
            "sketch": null,
        });
        Drawn { shape: PaneShape::new(packet, header), view, is_wireframe }
    }
}

/// Each of the `edges` once, with its lower end first.
fn distinct(mut edges: Vec<[u32; 2]>) -> Vec<[u32; 2]> {
    for edge in &mut edges {
        edge.sort_unstable();
    }
    edges.sort_unstable();
    edges.dedup();
    edges
}
