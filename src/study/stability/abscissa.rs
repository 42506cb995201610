//! The horizontal axis on which a study's variants are shown.

use super::plan::Plan;
use crate::output::Cell;
use crate::plot::Axis;

/// Typical Young's moduli.
const MATERIALS: [(f64, &str); 4] = [(1e6, "soft rubber"), (1e9, "plastic"), (1e10, "wood"), (2e11, "steel")];

pub struct Abscissa {
    pub axis: Axis,
    /// Where each variant lies on it.
    pub places: Vec<f64>,
    /// For the caption: the values, where the axis does not show them.
    pub note: String,
}

impl Abscissa {
    /// Numbers go on a log axis, and meshes by their shortest edges. Other values are named, or numbered
    /// if their names take more than `room` characters side by side.
    pub fn new(plan: &Plan, room: usize) -> Self {
        let key = plan.varied_key().unwrap_or_default();
        let names: Vec<String> = plan.variants.iter().map(|variant| variant.value.display()).collect();
        let numbers = plan
            .variants
            .iter()
            .map(|variant| if let Cell::Number(number) = variant.value { Some(number) } else { None });
        let edges: Vec<f64> = plan.variants.iter().map(|variant| variant.scene.min_edge()).collect();
        let listed = |labels: Vec<String>| {
            labels
                .iter()
                .zip(&names)
                .map(|(label, name)| format!("{label}: {name}"))
                .collect::<Vec<_>>()
                .join("; ")
        };
        if let Some(places) = numbers
            .collect::<Option<Vec<f64>>>()
            .filter(|numbers| suits_log_axis(numbers) && !key.ends_with(".poisson"))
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

    /// Marks familiar materials along an axis of Young's modulus.
    pub fn with_landmarks(mut self, plan: &Plan) -> Self {
        if self.axis.is_log() && plan.varied_key().is_some_and(|key| key.ends_with(".young")) {
            self.axis.landmarks = MATERIALS.into();
        }
        self
    }
}

fn label_of(key: &str) -> String {
    match key.rsplit('.').next() {
        Some("young") => "Young's modulus (Pa)".to_owned(),
        Some("poisson") => "Poisson's ratio".to_owned(),
        Some("lambda" | "mu") => format!("{key} (Pa)"),
        Some("density") => "density (kg/m³)".to_owned(),
        Some("phi" | "psi") => format!("{key} (Pa·s)"),
        _ => key.to_owned(),
    }
}

/// Whether the values are positive, all different, and spread widely enough for ticks to fall among them.
fn suits_log_axis(values: &[f64]) -> bool {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[0] > 0.0
        && sorted[sorted.len() - 1] >= 2.5 * sorted[0]
        && sorted.windows(2).all(|pair| pair[0] < pair[1])
}
