//! The peak of the stress over a run, with its place.

use crate::fem::StressPeak;
use crate::format::{point, short};
use crate::report::PeakStress;
use crate::results::checkpoint::{PeakPlace, PeakRecord};
use crate::scene::Scene;
use crate::sim::Simulation;

/// Raises `record` to the `peak` of the simulation's present state. A tie goes to the earlier time.
pub fn update(record: &mut PeakRecord, peak: StressPeak, simulation: &Simulation) {
    if peak.von_mises > record.von_mises && peak.von_mises.is_finite() {
        let scene = simulation.scene();
        let place = PeakPlace {
            body: scene.bodies.index_at(peak.nodes[0] as usize),
            at: peak.position(&scene.model.nodes.rest).into(),
        };
        *record = PeakRecord { von_mises: peak.von_mises, time: simulation.state.time, place: Some(place) };
    }
}

/// `None` if no solid was stressed.
pub fn summarize(record: PeakRecord, scene: &Scene) -> Option<PeakStress> {
    let body = record.place.and_then(|place| scene.bodies.get(place.body));
    (record.von_mises > 0.0).then(|| PeakStress {
        von_mises: record.von_mises,
        time: record.time,
        body: body.map(|body| body.name().to_owned()),
        at: record.place.map(|place| place.at),
    })
}

/// A line of the closing summary. The time of a static study is the fraction of its load.
pub fn describe(peak: &PeakStress, is_static: bool) -> String {
    let mut line = format!("The von Mises stress peaks at {} Pa", short(peak.von_mises));
    if let (Some(body), Some(at)) = (&peak.body, peak.at) {
        line += &format!(", in {body} at {}", point(&at.into()));
    }
    if !is_static {
        line += &format!(", at time {} s", short(peak.time));
    } else if peak.time < 1.0 {
        line += &format!(", at time {} of the loading", short(peak.time));
    }
    line + "."
}
