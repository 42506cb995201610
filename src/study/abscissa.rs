//! The horizontal axis on which a study's variants are shown.

use super::variants::Variants;
use crate::bodies::{KeyDomain, KeyInfo, KeyLabel};
use crate::io::Cell;
use crate::math::SortWith;
use crate::report::plot::Axis;

/// About how many characters of tick labels fit across a figure.
pub const CHARACTERS_ACROSS: usize = 66;

pub struct Abscissa {
    pub axis: Axis,
    /// Where each variant lies on the axis.
    pub places: Vec<f64>,
    /// For the caption: the values, where the axis does not show them.
    pub note: String,
}

impl Abscissa {
    pub fn of_variants(variants: &Variants, room: usize) -> Self {
        let edges = variants.list.iter().map(|variant| variant.scene.bodies.min_edge()).collect();
        Self::new(variants.key.as_deref().unwrap_or_default(), &variants.values, edges, room)
    }

    /// As [`Self::new`], for a curve. Numbers keep their spacing, on a linear axis unless they are far apart.
    pub fn for_curve(key: &str, values: &[Cell], edges: Vec<f64>) -> Self {
        match values.iter().map(Cell::number).collect::<Option<Vec<f64>>>() {
            Some(places) => {
                let [low, high] = places
                    .iter()
                    .fold([f64::INFINITY, 0.0], |[low, high], &place| [low.min(place), place.max(high)]);
                let axis = if low > 0.0 && high >= 16.0 * low { Axis::log } else { Axis::linear };
                Self { axis: axis(&label_of(key)), places, note: String::new() }.with_landmarks(key)
            }
            None => Self::new(key, values, edges, CHARACTERS_ACROSS),
        }
    }

    /// Numbers go on a log axis, and meshes by their shortest `edges`. Other values are named, or numbered
    /// if their names take more than `room` characters side by side.
    fn new(key: &str, values: &[Cell], edges: Vec<f64>, room: usize) -> Self {
        let (names, numbers): (Vec<String>, _) =
            (values.iter().map(Cell::display).collect(), values.iter().map(Cell::number));
        let listed = |labels: Vec<String>| {
            labels
                .iter()
                .zip(&names)
                .map(|(label, name)| format!("{label}: {name}"))
                .collect::<Vec<_>>()
                .join("; ")
        };
        let is_ratio = KeyInfo::for_axis(key).is_some_and(|info| info.domain == KeyDomain::PoissonsRatio);
        if let Some(places) =
            numbers.collect::<Option<Vec<f64>>>().filter(|numbers| suits_log_axis(numbers) && !is_ratio)
        {
            return Self { axis: Axis::log(&label_of(key)), places, note: String::new() };
        }
        if suits_log_axis(&edges) {
            let note = format!(
                " Shortest edge and {key}: {}.",
                listed(edges.iter().map(|&edge| crate::format::short(edge)).collect())
            );
            return Self { axis: Axis::log("shortest edge (m)"), places: edges, note };
        }
        let places = (0..names.len()).map(|index| index as f64).collect();
        if names.iter().all(|name| (name.chars().count() + 1) * names.len() <= room) {
            return Self { axis: Axis::categories(&label_of(key), names), places, note: String::new() };
        }
        let numbered: Vec<String> = (1..=names.len()).map(|number| number.to_string()).collect();
        Self {
            note: format!(" Columns are {}.", listed(numbered.clone())),
            axis: Axis::categories(&label_of(key), numbered),
            places,
        }
    }

    /// Marks the key's familiar values along a log axis, such as materials along one of Young's modulus.
    pub fn with_landmarks(mut self, key: &str) -> Self {
        if self.axis.is_log()
            && let Some(info) = KeyInfo::for_axis(key)
        {
            self.axis.landmarks = info.landmarks.into();
        }
        self
    }
}

fn label_of(key: &str) -> String {
    match KeyInfo::for_axis(key).and_then(|info| info.label) {
        Some(KeyLabel::Text(text)) => return text.to_owned(),
        Some(KeyLabel::Unit(unit)) => return format!("{key} ({unit})"),
        None => {}
    }
    match key.rsplit('.').next() {
        Some("dt") => "step (s)".to_owned(),
        Some(name) if key.starts_with("parameters.") => name.to_owned(),
        _ => key.to_owned(),
    }
}

/// Whether the values are positive, all different, and spread widely enough for ticks to fall among them.
fn suits_log_axis(values: &[f64]) -> bool {
    let mut sorted = values.to_vec();
    sorted.sort_with(f64::total_cmp);
    sorted[0] > 0.0
        && sorted[sorted.len() - 1] >= 2.5 * sorted[0]
        && sorted.windows(2).all(|pair| pair[0] < pair[1])
}
