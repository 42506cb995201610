//! The solids that a model is trained and tested on, each in a scene of its own.

use super::TrainKeys;
use crate::config::build_scene;
use crate::error::{Result, unknown};
use crate::methods::deepwarp::{self, Correction};
use crate::methods::needs_linear_elements;
use crate::scene::Scene;
use crate::study::{Job, read_spec};
use toml::Value;

pub struct TrainingShape {
    pub name: String,
    pub scene: Scene,
    pub is_held_out: bool,
}

impl TrainingShape {
    pub fn material(&self) -> &str {
        self.scene.bodies[0].solid_parts()[0].solid.material()
    }
}

/// A shape for each solid at each of the study's Poisson's ratios.
pub fn shapes(job: &Job, keys: &TrainKeys) -> Result<Vec<TrainingShape>> {
    let names: Vec<String> = job.scene.bodies.iter().map(|body| body.name().to_owned()).collect();
    let held_out = keys.held_out.as_deref().unwrap_or_default();
    if let Some(body) = job.scene.bodies.iter().find(|body| body.solid_parts().is_empty()) {
        return Err(job.document.error(&body.key(), "a model is trained on solids alone"));
    } else if let Some(stray) = held_out.iter().find(|name| !names.contains(name)) {
        return Err(job
            .document
            .error("study.held_out", unknown("solid", stray, names.iter().map(String::as_str))));
    } else if names.iter().all(|name| held_out.contains(name)) {
        return Err(job.document.error("study.held_out", "it leaves no solid to train on"));
    }
    let ratios =
        keys.poisson.as_ref().map_or(vec![None], |ratios| ratios.iter().map(|ratio| Some(ratio.0)).collect());
    let mut shapes: Vec<TrainingShape> = Vec::new();
    for (name, &ratio) in names.iter().flat_map(|name| ratios.iter().map(move |ratio| (name, ratio))) {
        let shape = TrainingShape {
            name: name.clone(),
            scene: alone(job, name, ratio)?,
            is_held_out: held_out.contains(name),
        };
        let other = shapes.first().filter(|first| first.material() != shape.material());
        let mixture = other.map(|first| {
            format!("`{}` is of `{}`, and a model is for one material", first.name, first.material())
        });
        let refusal = needs_linear_elements(&*shape.scene.bodies[0])
            .or_else(|| deepwarp::refusal(shape.scene.view(), &Correction::Warping));
        if let Some(cause) = refusal.or(mixture) {
            return Err(job
                .document
                .error(&format!("solid.{name}"), format!("no model can be trained on it: {cause}")));
        }
        shapes.push(shape);
    }
    if shapes.is_empty() {
        return Err(job.document.error("study.poisson", "the list is empty"));
    }
    Ok(shapes)
}

/// The scene with only the solid `name` and its pins.
fn alone(job: &Job, name: &str, poisson: Option<f64>) -> Result<Scene> {
    let (mut document, origin) = (job.document.clone(), job.document.place("study.poisson"));
    for table in ["load", "probe", "scheme", "time"] {
        document.remove(table);
    }
    for other in job.scene.bodies.iter().filter(|body| body.name() != name) {
        document.remove(&other.key());
    }
    let own = job.scene.bodies.iter().find(|body| body.name() == name).expect("it was built").nodes();
    for pin in &job.scene.model.pins {
        let key = format!("pin.{}", pin.name);
        if pin.selected.iter().any(|dof| own.contains(&(dof / 3))) {
            document.set(&format!("{key}.body"), name.into(), job.document.place(&key))?;
        } else {
            document.remove(&key);
        }
    }
    if let Some(poisson) = poisson {
        document.set(&format!("solid.{name}.poisson"), Value::Float(poisson), origin)?;
    }
    build_scene(&read_spec(&document)?, &document, job.files, job.registry)
}
