//! A linkage that turns, or rocks between its locks, or reaches, and that can be dragged and resized.

use super::command::Spot;
use super::packet::{NO_VALUE, Packet, PaneShape};
use super::world::{Look, World};
use crate::config::Spec;
use crate::format::short;
use crate::linkage::{Assembly, Linkage, ReachGoal, Vec2};
use crate::math::Vec3;
use crate::mesh::Cells;
use crate::study::LiveLinkage;
use serde_json::{Value, json};

/// In seconds; in degrees of the drive; and as a fraction of the size, for a point that reaches.
const STEP: f64 = 1.0 / 60.0;
const TURN: f64 = 1.5;
const STRIDE: f64 = 0.01;

/// Without a design, the paths of all the points are traced if they are no more than this.
const MOST_TRACED: usize = 20;

pub struct Machine<'s> {
    setup: &'s LiveLinkage,
    linkage: Linkage,
    mobility: usize,
    time: f64,
    /// 1 for counter-clockwise.
    way: f64,
    /// The point in the hand, and where it was grabbed.
    held: Option<(usize, Vec2)>,
    /// For the present lengths: with the error against any target.
    drawn: Option<(PaneShape, String)>,
}

impl<'s> Machine<'s> {
    pub fn new(setup: &'s LiveLinkage) -> Self {
        let linkage = Linkage(setup.assembly.clone());
        Self { setup, mobility: linkage.mobility(), linkage, time: 0.0, way: 1.0, held: None, drawn: None }
    }

    fn places(&self) -> impl Iterator<Item = Vec3> {
        self.linkage.0.points().into_iter().map(|point| (point - self.linkage.0.mechanism.origin).push(0.0))
    }

    /// At the nearest whole turn from the drawing, if it can get there.
    fn at_drawn_angle(&self) -> Option<Assembly> {
        let mut assembly = self.linkage.0.clone();
        assembly.turn_to(360.0 * (assembly.turned / 360.0).round()).ok().map(|()| assembly)
    }

    /// The poses of one turn from the present one, or else those between its locks.
    fn poses(&self) -> Vec<Vec<Vec2>> {
        let (start, count) = (&self.linkage.0, (360.0 / TURN) as usize + 1);
        let sweep = |way: f64| -> Vec<Vec<Vec2>> {
            let mut assembly = start.clone();
            let angles = (0..count).map(|step| start.turned + way * TURN * step as f64);
            angles.map_while(|angle| assembly.turn_to(angle).ok().map(|()| assembly.points())).collect()
        };
        match start.mechanism.drawing.drive.map(|_| sweep(1.0)) {
            Some(ahead) if ahead.len() < count => sweep(-1.0).into_iter().rev().chain(ahead).collect(),
            whole => whole.unwrap_or_default(),
        }
    }

    fn error(&self, point: usize, target: &[Vec2]) -> Option<f64> {
        let mut assembly = self.at_drawn_angle()?;
        let (first, mut squares) = (assembly.turned, 0.0);
        for (index, goal) in target.iter().enumerate() {
            squares += (assembly.point(point) - goal).norm_squared();
            assembly.turn_to(first + 360.0 * (index + 1) as f64 / target.len() as f64).ok()?;
        }
        Some((squares / target.len() as f64).sqrt())
    }

    fn outline(&self) -> (PaneShape, String) {
        let (mechanism, design, mut packet) =
            (&self.linkage.0.mechanism, self.setup.design.as_ref(), Packet::default());
        packet.push_points(mechanism.drawn.iter().map(|place| (place.push(0.0), NO_VALUE)));
        let lines: Vec<[u32; 2]> = mechanism.spans().map(|(_, ends)| ends.map(|end| end as u32)).collect();
        for cells in [&[], &[], &[], &lines[..], &[], &[]] {
            packet.push_cells(cells, 0);
        }
        let is_traced = |&point: &usize| {
            design.map_or(!mechanism.is_fixed(point) && mechanism.drawn.len() <= MOST_TRACED, |design| {
                design.0 == point
            })
        };
        let (poses, shown) = (self.poses(), |place: &Vec2| <[f64; 2]>::from(place - mechanism.origin));
        let traces = (0..mechanism.drawn.len())
            .filter(is_traced)
            .map(|point| poses.iter().map(|pose| shown(&pose[point])).collect());
        let target = design
            .iter()
            .flat_map(|design| &design.1)
            .chain(self.setup.reach.iter().map(|reach| &reach.target));
        let drive = mechanism.drawing.drive.map(|link| mechanism.links[link].name.as_str());
        let lengths = self.linkage.lengths().map(|(link, [from, to], length)| {
            json!({ "label": format!("{link}, {from} to {to}"), "length": length, "is_drive": Some(link) == drive })
        });
        let sketch = json!({
            "names": self.linkage.points().map(|(name, _)| name).collect::<Vec<_>>(),
            "fixed": mechanism.drawing.fixed,
            "lengths": lengths.collect::<Vec<_>>(),
            "traces": traces.collect::<Vec<Vec<_>>>(),
            "target": target.map(shown).collect::<Vec<_>>(),
        });
        let verdict = design.map(|(point, target)| match self.error(*point, target) {
            Some(error) => format!("\nRMS error {} against the target", short(error)),
            None => "\nIt cannot complete a turn.".to_owned(),
        });
        let header = json!({ "pane": 0, "nodes": mechanism.drawn.len(), "floor": null, "thickness": 0, "sketch": sketch });
        (PaneShape::new(packet, header), verdict.unwrap_or_default())
    }
}

impl World for Machine<'_> {
    fn advance(&mut self) -> Option<f64> {
        let assembly = &self.linkage.0;
        match (self.held, assembly.mechanism.drawing.drive, self.setup.reach) {
            (None, Some(_), _) => {
                if self.linkage.turn_to(self.linkage.angle() + self.way * TURN).is_err() {
                    self.way = -self.way;
                }
            }
            (None, None, Some(ReachGoal { point, target })) => {
                let (place, most) = (assembly.point(point), STRIDE * assembly.mechanism.size);
                self.linkage.0.drag(point, place + (target - place).cap_magnitude(most));
            }
            _ => return None,
        }
        self.time += STEP;
        Some(STEP)
    }

    fn time(&self) -> f64 {
        self.time
    }

    fn draw(&mut self, _: Look, frame: &mut Packet) -> Vec<(Value, PaneShape)> {
        frame.push_points(self.places().map(|place| (place, NO_VALUE)));
        let drawn = self.drawn.take().unwrap_or_else(|| self.outline());
        let drawing = &self.linkage.0.mechanism.drawing;
        let angle = drawing
            .drive
            .map(|_| format!(", drive at {:.0}°", self.linkage.angle().rem_euclid(360.0)))
            .unwrap_or_default();
        let status = json!({
            "name": drawing.name,
            "readout": format!("mobility {}{angle}{}", self.mobility, drawn.1),
            "stopped": null,
            "is_sound": true,
            "energies": [],
            "held": self.held.map(|(point, _)| point),
        });
        vec![(status, self.drawn.insert(drawn).0.clone())]
    }

    /// It is held from where it was when the page last drew it, which may be some steps ago.
    fn grab(&mut self, Spot { rest, place }: Spot) {
        let mechanism = &self.linkage.0.mechanism;
        let distance = |&point: &usize| (mechanism.drawn[point] - Vec3::from(rest).xy()).norm();
        let nearest = (0..mechanism.drawn.len()).min_by(|a, b| distance(a).total_cmp(&distance(b)));
        self.held = nearest.map(|point| (point, mechanism.origin + Vec3::from(place).xy()));
    }

    fn drag(&mut self, offset: Vec3) {
        if let Some((point, from)) = self.held {
            self.linkage.0.drag(point, from + offset.xy());
        }
    }

    /// It may have been dragged past a lock, onto another part of its path.
    fn release(&mut self) {
        self.held = None;
        self.drawn = None;
    }

    fn resize(&mut self, length: usize, factor: f64) -> Result<(), String> {
        let before = self.linkage.clone();
        let (link, ends, length) = before.lengths().nth(length).ok_or("There is no such length.")?;
        self.linkage.set_length(link, ends, factor * length).map_err(|error| error.to_string())?;
        self.drawn = None;
        Ok(())
    }

    fn bake(&self) -> String {
        let assembly = &self.linkage.0;
        let cells = Cells {
            points: assembly.points().iter().map(|point| point.push(0.0)).collect(),
            lines: assembly.mechanism.spans().map(|(_, ends)| ends.map(|end| end as u32)).collect(),
            ..Cells::default()
        };
        cells.to_obj(&assembly.mechanism.drawing.name, 0)
    }

    /// At the drawn angle, from which any target counts.
    fn amend(&self, spec: &mut Spec) {
        let points = self.at_drawn_angle().unwrap_or_else(|| self.linkage.0.clone()).points();
        for table in spec.linkage.values_mut() {
            *table = table.redrawn(&points);
        }
    }
}
