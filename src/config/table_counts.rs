//! How many named tables of one kind an experiment may have.

use crate::bodies::BodyKind;
use crate::error::Result;
use crate::input::Document;

const MOST_BODIES: usize = 100_000;

const MOST_OTHERS: [(&str, usize); 5] =
    [("pin", 100_000), ("load", 100_000), ("probe", 100_000), ("obstacle", 10_000), ("scheme", 1000)];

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
