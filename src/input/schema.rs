//! The JSON schema of a table whose keys depend on its kind.

use indexmap::IndexMap;
use schemars::Schema;
use serde_json::{Map, Value, json};

/// One table with the `common` keys, and with those of each of `kinds`. A key's description names the kinds that
/// take it, and its value may be what any of them accepts.
pub fn merged_schema(description: &str, common: Value, kinds: Vec<(&str, Schema)>) -> Value {
    // For each key: each schema that it has, with the kinds that give it that one.
    let mut meanings: IndexMap<String, Vec<(Value, Vec<&str>)>> = IndexMap::new();
    for (kind, schema) in kinds {
        for (key, own) in schema.get("properties").and_then(Value::as_object).into_iter().flatten() {
            let known = meanings.entry(key.clone()).or_default();
            match known.iter_mut().find(|(other, _)| other == own) {
                Some((_, kinds)) => kinds.push(kind),
                None => known.push((own.clone(), vec![kind])),
            }
        }
    }
    let mut properties = if let Value::Object(common) = common { common } else { Map::new() };
    for (key, known) in meanings {
        let describe = |(schema, kinds): &(Value, Vec<&str>)| match schema["description"].as_str() {
            Some(text) => format!("{}: {text}", kinds.join(", ")),
            None => format!("{}.", kinds.join(", ")),
        };
        let mut merged = match &known[..] {
            [(only, _)] => only.clone(),
            several => json!({ "anyOf": several.iter().map(|(schema, _)| schema).collect::<Vec<_>>() }),
        };
        merged["description"] = known.iter().map(describe).collect::<Vec<_>>().join(" ").into();
        properties.insert(key, merged);
    }
    json!({ "description": description, "type": "object", "properties": properties, "additionalProperties": false })
}
