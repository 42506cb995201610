//! From the file of `study.target` to the measured path of a fit.

use crate::analysis::fit::{Channel, Target};
use crate::error::{Result, excerpt, unknown};
use crate::format::short;
use crate::integrate::Schedule;
use crate::io::{Columns, read_columns, without_formulas};
use crate::study::Job;

const TARGET: &str = "study.target";
const COLUMNS: [&str; 6] = ["ux", "uy", "uz", "vx", "vy", "vz"];

const TIMES: [(&str, f64); 5] = [("s", 1.0), ("sec", 1.0), ("ms", 1e-3), ("us", 1e-6), ("µs", 1e-6)];
const LENGTHS: [(&str, f64); 5] = [("m", 1.0), ("cm", 1e-2), ("mm", 1e-3), ("um", 1e-6), ("µm", 1e-6)];

/// The columns of probes that the file has, and its rows in SI units, each from its time on.
pub struct Measurements {
    channels: Vec<Channel>,
    rows: Vec<Vec<f64>>,
}

impl Measurements {
    pub fn last_time(&self) -> f64 {
        self.rows[self.rows.len() - 1][0]
    }

    /// How many of its rows lie after time 0, and up to `end`.
    pub fn rows_until(&self, end: f64) -> usize {
        self.rows.iter().filter(|row| row[0] > 0.0 && row[0] <= end).count()
    }
}

/// What one of this `unit` is in SI units. No unit is an SI one.
fn factor(unit: &str, units: &[(&str, f64)]) -> Option<f64> {
    if unit.is_empty() {
        Some(1.0)
    } else {
        units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit)).map(|(_, factor)| *factor)
    }
}

pub fn read(job: &mut Job, name: &str) -> Result<Measurements> {
    let columns =
        job.scene.probes.iter().flat_map(|probe| (0..).zip(COLUMNS).map(move |column| (probe, column)));
    let channels: Vec<Channel> = columns
        .map(|(probe, (index, column))| Channel {
            name: format!("{}.{column}", probe.name),
            point: probe.point.clone(),
            axis: index % 3,
            is_velocity: index >= 3,
        })
        .collect();
    if channels.is_empty() {
        return Err(job
            .document
            .error(TARGET, "a fit compares it with probes, and there is no [probe.NAME]"));
    }
    let text = job.files.read_text(name).map_err(|cause| job.document.error(TARGET, cause))?;
    let names: Vec<String> = ["time"]
        .into_iter()
        .chain(channels.iter().map(|channel| channel.name.as_str()))
        .map(|name| without_formulas(name).to_lowercase())
        .collect();
    let Columns { found, mut rows, unread } =
        read_columns(&job.files.path(name), &text, &names.iter().map(String::as_str).collect::<Vec<_>>(), 1)?;
    if found.len() == 1 {
        let cause = unknown(
            "column",
            unread.first().map_or("", String::as_str),
            channels.iter().map(|channel| channel.name.as_str()),
        );
        return Err(job
            .document
            .error(TARGET, format!("{name} has no column of a probe's displacement or velocity: {cause}")));
    }
    for (place, (column, unit)) in found.iter().enumerate() {
        let factor = match (
            column.checked_sub(1).map(|channel| channels[channel].is_velocity),
            unit.split_once('/'),
        ) {
            (None, _) => factor(unit, &TIMES),
            (Some(true), Some((length, time))) => {
                factor(length, &LENGTHS).zip(factor(time, &TIMES)).map(|(length, time)| length / time)
            }
            (Some(is_velocity), _) => factor(unit, if is_velocity { &[] } else { &LENGTHS }),
        };
        let strange = || {
            format!(
                "`{}` of {name} is in `{}`; the known units are s, ms, µs, m, cm, mm, µm and their ratios",
                names[*column],
                excerpt(unit)
            )
        };
        let factor = factor.ok_or_else(|| job.document.error(TARGET, strange()))?;
        for row in &mut rows {
            row[place] *= factor;
        }
    }
    let is_a_history = ["step", "kinetic"].iter().all(|column| unread.iter().any(|own| own == column));
    if !unread.is_empty() && !is_a_history {
        job.warn(format!("{TARGET}: these columns of {name} are not used: {}", unread.join(", ")));
    }
    Ok(Measurements {
        channels: found[1..].iter().map(|(column, _)| channels[column - 1].clone()).collect(),
        rows,
    })
}

/// The rows that a run on this `schedule` reaches.
pub fn within_run(
    job: &mut Job,
    Measurements { channels, mut rows }: Measurements,
    schedule: Schedule,
) -> Result<Target> {
    // A time that was saved with few digits may lie a little past the end.
    let (count, end) = (rows.len(), short(schedule.end));
    rows.retain(|row| (0.0..=schedule.end + 0.01 * schedule.dt).contains(&row[0]));
    if !rows.iter().any(|row| row[0] > 0.0) {
        return Err(job
            .document
            .error(TARGET, format!("none of its times is within the run, after 0 and up to {end} s")));
    } else if rows.len() < count {
        job.warn(format!(
            "{TARGET}: {} of its {count} rows are outside the run, from 0 to {end} s, and are left out",
            count - rows.len()
        ));
    }
    let times = rows.iter().map(|row| row[0]).collect();
    let values = rows.iter().flat_map(|row| &row[1..]).copied().collect();
    Target::new(times, channels, values).ok_or_else(|| {
        job.document.error(
            TARGET,
            "its displacements, or its velocities, are all zero, so no error can be measured against them",
        )
    })
}
