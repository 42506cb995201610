//! One simulation, or two that take their steps together.

use super::command::Spot;
use super::packet::{NO_VALUE, Packet, Shape};
use super::world::{Legacy, Look, World};
use crate::format::{counted, short};
use crate::math::{Vec3, at_node};
use crate::mesh::{Cells, bounds};
use crate::scene::{Pace, Schedule};
use crate::simulation::{Carried, Simulation, Stop};
use crate::study::{self, DIVERGED_GAIN, Dynamics, SUSPECT_GAIN, View};
use serde_json::{Value, json};

struct Pane<'s> {
    setup: &'s Dynamics,
    run: Simulation<'s>,
    /// Gravity's, when its ledger began.
    potential: f64,
    /// The low corner of the bodies at rest. Places are measured from it, so that single precision is enough.
    origin: Vec3,
    stopped: Option<String>,
    drawn: Option<Drawn>,
}

/// The shape that the page has of a pane.
struct Drawn {
    view: View,
    shape: Shape,
    is_wireframe: bool,
}

pub struct Bodies<'s>(Vec<Pane<'s>>);

impl<'s> Bodies<'s> {
    /// A pane that is new starts as a copy of the first.
    pub fn new(setups: impl Iterator<Item = &'s Dynamics>, legacy: &Legacy) -> Self {
        Self(
            setups
                .enumerate()
                .map(|(pane, setup)| Pane::new(setup, legacy.get(pane).or(legacy.first())))
                .collect(),
        )
    }

    /// In each pane that still runs, the node that is nearest to the `spot` at rest. Of its copies, the one that is nearest now.
    fn each_at(&mut self, spot: Spot, mut act: impl FnMut(&mut Pane, usize)) {
        for pane in self.0.iter_mut().filter(|pane| pane.stopped.is_none()) {
            let distances = pane.run.model().nodes.rest.iter().enumerate().map(|(node, rest)| {
                let (rest, moved) = (rest - pane.origin, at_node(&pane.run.state.displacement, node));
                (
                    node,
                    [rest - Vec3::from(spot.rest), rest + moved - Vec3::from(spot.place)]
                        .map(|miss| miss.norm()),
                )
            });
            let nearest =
                distances.min_by(|(_, a), (_, b)| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
            nearest.into_iter().for_each(|(node, _)| act(pane, node));
        }
    }
}

impl World for Bodies<'_> {
    fn advance(&mut self) -> Option<f64> {
        let running = self.0.iter_mut().filter(|pane| pane.stopped.is_none());
        running
            .map(|pane| {
                pane.stopped = pane.run.advance(DIVERGED_GAIN).err().map(|stop| pane.explain(stop));
                pane.setup.dt
            })
            .reduce(f64::max)
    }

    fn time(&self) -> f64 {
        self.0.iter().map(|pane| pane.run.state.time).fold(0.0, f64::max)
    }

    fn draw(&mut self, look: Look, frame: &mut Packet) -> Vec<(Value, Shape)> {
        self.0.iter_mut().enumerate().map(|(number, pane)| pane.draw(number, look, frame)).collect()
    }

    fn grab(&mut self, spot: Spot) {
        self.each_at(spot, |pane, node| pane.run.grab(node, pane.setup.dt));
    }

    fn drag(&mut self, offset: Vec3) {
        self.0.iter_mut().for_each(|pane| pane.run.drag(offset));
    }

    fn release(&mut self) {
        self.0.iter_mut().for_each(|pane| pane.run.release());
    }

    fn poke(&mut self, spot: Spot, direction: Vec3) {
        self.each_at(spot, |pane, node| pane.run.poke(node, direction, pane.setup.dt));
    }

    fn legacy(&self) -> Legacy {
        let is_whole = self.0.iter().all(|pane| pane.stopped.is_none());
        let legacy = |pane: &Pane| (pane.run.carried(), pane.potential + pane.run.ledger.energies.potential);
        self.0.iter().filter(|_| is_whole).map(legacy).collect()
    }

    fn bake(&self) -> String {
        study::bake(self.0[0].run.scene(), &self.0[0].run.state)
    }
}

impl<'s> Pane<'s> {
    fn new(setup: &'s Dynamics, legacy: Option<&(Carried, f64)>) -> Self {
        let Dynamics { scene, integrator, dt, duration } = setup;
        let schedule = Schedule::endless(legacy.map_or(0.0, |(carried, _)| carried.time()), *dt, *duration);
        let (run, failure) = match legacy {
            Some((carried, _)) => {
                (Simulation::carrying_on(scene, (integrator.new)(), schedule, carried), None)
            }
            None => {
                let start = scene.start().unwrap_or(scene.placed()).clone();
                (
                    Simulation::starting_at(scene, (integrator.new)(), Pace::Fixed(schedule), start),
                    scene.start().err(),
                )
            }
        };
        let stopped = failure.map(|failure| format!("The equilibrium at time 0 was not found: {failure}."));
        Self {
            setup,
            run,
            potential: legacy.map_or(0.0, |legacy| legacy.1),
            origin: bounds(&scene.model.nodes.rest).0,
            stopped,
            drawn: None,
        }
    }

    fn explain(&self, stop: Stop) -> String {
        let (integrator, time) = (&self.setup.integrator, short(self.run.state.time));
        let remedy = if integrator.is_implicit() {
            "a smaller step"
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

    fn draw(&mut self, number: usize, look: Look, frame: &mut Packet) -> (Value, Shape) {
        let (scene, state, origin) = (self.run.scene(), &self.run.state, self.origin);
        let (rest, obstacles) = (&scene.model.nodes.rest, study::scenery(scene, state));
        let kept = self
            .drawn
            .take()
            .filter(|drawn| drawn.view.nodes() == rest.len() && drawn.is_wireframe == look.is_wireframe);
        let drawn = kept.unwrap_or_else(|| self.outline(number, look.is_wireframe, &obstacles));
        let (nodes, values) = (drawn.view.numbers(), drawn.view.field(scene, state, look.color));
        let moved = nodes
            .iter()
            .zip(values)
            .map(|(&node, value)| (rest[node] - origin + at_node(&state.displacement, node), value as f32));
        frame.push_points(moved.chain(obstacles.points.iter().map(|point| (point - origin, NO_VALUE))));
        let (energies, integrator) = (self.run.ledger.energies, &self.setup.integrator);
        let is_iterated = integrator.is_implicit() || integrator.rules().is_some();
        let work = if is_iterated {
            format!("{} in the last step", counted(self.run.iterations, "iteration"))
        } else if integrator.correction().is_some() {
            let excess = integrator.correction().and_then(|own| scene.overreach(&own, self.run.ledger.reach));
            format!(
                "one linear solve a step{}",
                excess.map_or("", |_| "\nit has left the range that it can follow")
            )
        } else {
            "explicit".to_owned()
        };
        let contact = scene
            .model
            .contact
            .as_ref()
            .map(|own| format!("\ncontact by {:?}", own.law.method).to_lowercase());
        let status = json!({
            "name": integrator.label(),
            "readout": work + &contact.unwrap_or_default(),
            "stopped": self.stopped,
            "is_sound": self.run.steps == 0 || self.run.ledger.gain() < SUSPECT_GAIN,
            "energies": [energies.kinetic, energies.elastic + energies.contact, energies.total() + self.potential],
            "held": self.run.held().and_then(|held| nodes.iter().position(|&node| node == held)),
        });
        (status, self.drawn.insert(drawn).shape.clone())
    }

    fn outline(&self, number: usize, is_wireframe: bool, obstacles: &Cells) -> Drawn {
        let (scene, origin, mut packet) = (self.run.scene(), self.origin, Packet::default());
        let view = View::opened(scene, is_wireframe);
        let (cells, rest) = (view.cells(), view.numbers().iter().map(|&node| &scene.model.nodes.rest[node]));
        packet.push_points(rest.chain(&obstacles.points).map(|point| (point - origin, NO_VALUE)));
        let faces = scene.bodies.iter().filter(|body| body.cloth.is_none()).map(|body| body.boundary.len());
        let (solids, sheets) = cells.triangles.split_at(faces.sum());
        packet.push_cells(solids, 0);
        packet.push_cells(sheets, 0);
        packet.push_cells(&obstacles.triangles, view.nodes());
        // A point with no bond is drawn as one to itself.
        let is_alone = |&(_, &node): &(u32, &usize)| scene.model.graph().neighbours(node).len() < 2;
        let beads = (0..).zip(view.numbers()).filter(is_alone).map(|(place, _)| [place; 2]);
        packet.push_cells(&cells.lines.iter().copied().chain(beads).collect::<Vec<_>>(), 0);
        packet.push_cells(&obstacles.lines, view.nodes());
        let wired = cells
            .tets
            .iter()
            .map(|tet| &tet[..])
            .chain(sheets.iter().filter(|_| is_wireframe).map(|face| &face[..]));
        packet.push_cells(&edges(wired), 0);
        let strands = scene.bodies.iter().filter(|body| body.cloth.is_none());
        let header = json!({
            "pane": number,
            "nodes": view.nodes(),
            "floor": study::floor(scene).map(|floor| floor - origin.y),
            "thickness": strands.filter_map(|body| body.thickness).fold(0.0, f64::max),
            "sketch": null,
        });
        Drawn { shape: Shape::new(packet, header), view, is_wireframe }
    }
}

fn edges<'a>(cells: impl Iterator<Item = &'a [u32]>) -> Vec<[u32; 2]> {
    let pairs = cells.flat_map(|cell| {
        (1..cell.len()).flat_map(move |b| (0..b).map(move |a| [cell[a].min(cell[b]), cell[a].max(cell[b])]))
    });
    let mut edges: Vec<[u32; 2]> = pairs.collect();
    edges.sort_unstable();
    edges.dedup();
    edges
}
