//! Going on with results of format 1, whose experiment may never have said its format.

use super::Options;
use super::destination::EXPERIMENT;
use crate::error::Result;
use crate::input::Document;
use crate::io::read_text;
use crate::results::Store;
use crate::results::checkpoint::Checkpoint;
use std::path::Path;

/// Resuming writes `experiment.toml` anew, in the present format. This last line tells the next `--resume` what its
/// `format` told the first.
pub const BEGUN_IN_FORMAT_1: &str = "# These results were begun in format 1.";

const MAX_RECORD_MIB: u64 = 64;

/// Whether the job goes on with results in the folder `out`, and they were begun in format 1.
pub fn continues_format_1(options: &Options, out: &Path) -> bool {
    if !options.resume && options.shard.is_none() {
        return false;
    }
    // Shards write no `experiment.toml`, and a user may have deleted it.
    let written = read_text(&out.join(EXPERIMENT), MAX_RECORD_MIB).ok();
    let record = written.or_else(|| Store::experiment_in(out)).or_else(|| Checkpoint::experiment_in(out));
    record.is_some_and(|record| record.lines().any(|line| line == "format = 1" || line == BEGUN_IN_FORMAT_1))
}

/// Gives `format = 1` to a `document` that has no format, and returns the warning of that.
pub fn read_as_format_1(document: &mut Document, options: &Options, out: &Path) -> Result<Option<String>> {
    if document.get("format").is_some() {
        return Ok(None);
    }
    let option = if options.resume { "--resume" } else { "--shard" };
    document.set("format", 1.into(), option.to_owned())?;
    Ok(Some(format!(
        "{option}: the results in {} are of format 1, so the experiment is read as format 1. A new run of it gets the defaults of format 2, such as quadratic elements, unless it says `format = 1`",
        out.display()
    )))
}
