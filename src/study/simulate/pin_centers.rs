//! The points that the moments of pins are about, as the summary gives them.

use super::findings::MOST_LISTED;
use crate::format::point;
use crate::model::Pin;
use crate::report::PinSummary;

pub fn summarize(pins: &[Pin]) -> Vec<PinSummary> {
    let of_pin = |pin: &Pin| PinSummary {
        name: pin.name.clone(),
        center: pin.center.into(),
        is_centroid: pin.is_about_centroid,
    };
    pins.iter().map(of_pin).collect()
}

pub fn describe(pins: &[Pin]) -> impl Iterator<Item = String> {
    pins.iter().take(MOST_LISTED).map(|pin| {
        let what = if pin.is_about_centroid { "the centroid of its faces" } else { "the mean of its nodes" };
        format!("Pin {} has its moment about {}, {what}.", pin.name, point(&pin.center))
    })
}
