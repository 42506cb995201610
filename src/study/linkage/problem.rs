//! From the keys of a design study to its problem.

use super::{DesignKeys, key};
use crate::error::Result;
use crate::format::short;
use crate::input::{Fraction, Twin};
use crate::io::{TimeSeries, read_series};
use crate::linkage::design::DesignVariable;
use crate::linkage::{Assembly, Mechanism, Vec2};
use crate::study::Job;
use std::ops::Range;

const DEFAULT_SPREAD: Fraction = Fraction(0.05);

/// A length with no bounds of its own stays within this factor of the drawn one.
const LEEWAY: f64 = 4.0;

const MOST_ROWS: usize = 100_000;

pub fn point(job: &Job, start: &Assembly, name: &str) -> Result<usize> {
    let mechanism = &start.mechanism;
    let point = mechanism.point_named(name).map_err(|cause| job.document.error("study.point", cause))?;
    if mechanism.drawing.drive.is_none() {
        Err(job.document.error(&key(start, "drive"), "missing; a design is for one turn of it"))
    } else if mechanism.is_fixed(point) {
        Err(job.document.error("study.point", format!("`{name}` is fixed, so it traces nothing")))
    } else {
        Ok(point)
    }
}

pub fn target(job: &mut Job, name: &str) -> Result<Vec<Vec2>> {
    const KEY: &str = "study.target";
    let text = job.files.read_text(name).map_err(|cause| job.document.error(KEY, cause))?;
    let TimeSeries { mut rows, unread } = read_series(&job.files.path(name), &text, ["x", "y"])?;
    if !unread.is_empty() {
        job.warn(format!("{KEY}: these columns of {name} are not used: {}", unread.join(", ")));
    }
    if rows.len() > MOST_ROWS {
        return Err(job
            .document
            .error(KEY, format!("{name} has {} rows, and the limit is {MOST_ROWS}", rows.len())));
    }
    let apart = |[a, b]: [usize; 2]| (Vec2::from(rows[a]) - Vec2::from(rows[b])).norm();
    if rows.len() > 2 && apart([0, rows.len() - 1]) < 1e-2 * apart([0, 1]) {
        rows.pop();
        job.warn(format!("{KEY}: the last row of {name} repeats the first, so it is taken to close the turn, and is left out"));
    }
    Ok(rows.into_iter().map(Vec2::from).collect())
}

/// The lengths of a link, or the one that is named as `link:from:to`.
fn lengths_named(mechanism: &Mechanism, name: &str) -> Result<Range<usize>, String> {
    match name.split(':').collect::<Vec<_>>()[..] {
        [link, from, to] if mechanism.link_named(name).is_err() => {
            mechanism.length_named(link, [from, to]).map(|length| length..length + 1)
        }
        _ => mechanism.link_named(name).map(|link| link.lengths()),
    }
}

pub fn variables(job: &Job, start: &Assembly, keys: &mut DesignKeys) -> Result<Vec<DesignVariable>> {
    let (mechanism, spread) = (&start.mechanism, keys.spread.get_or_insert(DEFAULT_SPREAD).0);
    let default = |(length, ((link, _), drawn)): (usize, (_, &f64))| {
        let bounds = [drawn / LEEWAY, drawn * LEEWAY];
        let range = [(drawn * (1.0 - spread)).max(bounds[0]), drawn * (1.0 + spread)];
        (!mechanism.is_ground(link)).then_some(DesignVariable { length, bounds, is_bounded: false, range })
    };
    let mut variables: Vec<Option<DesignVariable>> =
        mechanism.spans().zip(&start.pose.lengths).enumerate().map(default).collect();
    for (index, name) in keys.hold.iter().flatten().enumerate() {
        let lengths = lengths_named(mechanism, name)
            .map_err(|cause| job.document.error(&format!("study.hold.{index}"), cause))?;
        variables[lengths].fill(None);
    }
    for (name, Twin(given)) in keys.bounds.iter().flatten() {
        let bounds = given.map(|bound| bound.0);
        let fail = |cause: String| job.document.error(&format!("study.bounds.{name}"), cause);
        let lengths = lengths_named(mechanism, name).map_err(fail)?;
        if bounds[0] > bounds[1] {
            return Err(fail(format!(
                "expected [least, most], and {} is above {}",
                short(bounds[0]),
                short(bounds[1])
            )));
        } else if variables[lengths.clone()].iter().flatten().any(|variable| variable.is_bounded) {
            return Err(fail("one of its lengths has been given bounds already".to_owned()));
        } else if variables[lengths.clone()].iter().all(Option::is_none) {
            return Err(fail("it is held, by study.hold or by two fixed points".to_owned()));
        }
        for variable in variables[lengths].iter_mut().flatten() {
            *variable = DesignVariable { bounds, is_bounded: true, range: bounds, ..*variable };
        }
    }
    let variables: Vec<DesignVariable> = variables.into_iter().flatten().collect();
    if variables.is_empty() {
        return Err(job.document.error("study.hold", "every length is held, so there is nothing to design"));
    }
    Ok(variables)
}
