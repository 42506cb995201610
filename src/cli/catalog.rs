//! `list` and `schema`.

use super::Reply;
use crate::bundled;
use crate::config::Registry;
use serde_json::{Value, json};

pub fn list(registry: &Registry) -> Reply {
    let integrators: Vec<(&str, &str)> =
        registry.integrators.iter().map(|entry| (entry.name.as_str(), entry.description.as_str())).collect();
    let materials =
        registry.materials.iter().map(|entry| (entry.name.as_str(), entry.description.as_str())).collect();
    // A bundled experiment's first line is a comment that describes it.
    let experiments = bundled::EXPERIMENTS
        .iter()
        .map(|&(name, text)| (name, text.lines().next().unwrap_or_default().trim_start_matches("# ")))
        .collect();
    let mut reply = Reply { lines: Vec::new(), json: json!({}), failure: Vec::new() };
    for (heading, entries) in
        [("integrators", integrators), ("materials", materials), ("experiments", experiments)]
    {
        reply.lines.push(format!("{heading}:"));
        reply.lines.extend(entries.iter().map(|(name, description)| format!("  {name:20} {description}")));
        reply.json[heading] = entries
            .iter()
            .map(|(name, description)| json!({ "name": name, "description": description }))
            .collect::<Value>();
    }
    reply
}

pub fn schema() -> Reply {
    let json = crate::study::schema();
    Reply { lines: vec![format!("{json:#}")], json, failure: Vec::new() }
}
