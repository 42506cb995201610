//! How many named tables of one kind an experiment may have.

use super::Spec;
use crate::bodies::BodyKind;
use crate::error::Result;
use crate::format::short;
use crate::input::Document;

const MOST_BODIES: usize = 100_000;

const MOST_OTHERS: [(&str, usize); 5] =
    [("pin", 100_000), ("load", 100_000), ("probe", 100_000), ("obstacle", 10_000), ("scheme", 1000)];

/// Pins, loads and probes together, times the nodes that each of them searches.
const MOST_SEARCHED: f64 = 1e10;

pub fn limit_searches(spec: &Spec, nodes: usize, document: &Document) -> Result<()> {
    let tables = spec.pin.len() + spec.load.len() + spec.probe.len();
    let searched = tables as f64 * nodes as f64;
    if searched > MOST_SEARCHED {
        let cause = format!(
            "{tables} pins, loads and probes would each search {nodes} nodes, which makes {}, and the limit is 1e10; select many nodes in one table",
            short(searched)
        );
        return Err(document.error("", cause));
    }
    Ok(())
}

pub fn limit_tables(document: &Document) -> Result<()> {
    for (kind, most) in BodyKind::names().map(|kind| (kind, MOST_BODIES)).chain(MOST_OTHERS) {
        let count = document.get(kind).and_then(toml::Value::as_table).map_or(0, toml::Table::len);
        if count > most {
            return Err(
                document.error(kind, format!("there are {count} such tables, and the limit is {most}"))
            );
        }
    }
    Ok(())
}
