//! The peak of the stress over a run, with its place.

use crate::fem::StressPeak;
use crate::format::{point, short};
use crate::integrate::StepControl;
use crate::report::PeakStress;
use crate::results::checkpoint::{PeakPlace, PeakRecord};
use crate::scene::Scene;
use crate::sim::Simulation;

/// Raises `record` to the `peak` of the simulation's present state. A tie goes to the earlier time.
pub fn update(record: &mut PeakRecord, peak: StressPeak, simulation: &Simulation) {
    raise(record, record_of(peak, simulation.scene(), simulation.state.time));
}

/// Raises `record` to the peak of the most strained state, which may lie between the rows of a static study or of divided steps.
pub fn update_between_rows(record: &mut PeakRecord, simulation: &Simulation) {
    let measured = simulation.at_strain_peak(|scene, _, observed| {
        record_of(scene.bodies.measures(observed).stress.peak, scene, 0.0)
    });
    if let Some((time, peak)) = measured {
        raise(record, PeakRecord { time, ..peak });
    }
}

fn raise(record: &mut PeakRecord, peak: PeakRecord) {
    if peak.von_mises > record.von_mises && peak.von_mises.is_finite() {
        *record = peak;
    }
}

fn record_of(peak: StressPeak, scene: &Scene, time: f64) -> PeakRecord {
    let place = (peak.von_mises > 0.0).then(|| PeakPlace {
        body: scene.bodies.index_at(peak.nodes[0] as usize),
        at: peak.position(&scene.model.nodes.rest).into(),
    });
    PeakRecord { von_mises: peak.von_mises, time, place }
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

/// A line of the closing summary. For a static study that ends at the peak, it gives no time.
pub fn describe(peak: &PeakStress, control: StepControl) -> String {
    let mut line = format!("The von Mises stress peaks at {} Pa", short(peak.von_mises));
    if let (Some(body), Some(at)) = (&peak.body, peak.at) {
        line += &format!(", in {body} at {}", point(&at.into()));
    }
    if !control.is_static() {
        line += &format!(", at time {} s", short(peak.time));
    } else if peak.time < control.end() {
        line += &format!(", at time {} of the loading", short(peak.time));
    }
    line + "."
}
