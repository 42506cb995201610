//! Ramps and moves whose keys a run never reaches, as when their times come from a logger's clock.

use super::Scene;
use crate::contact::obstacle_names;
use crate::format::short;
use crate::integrate::end_of_loading;
use crate::model::{Keyframe, Motion, Ramp, Side};
use indexmap::IndexMap;

/// A static study that waits for a key until this time, and for over half its length, has been given a clock's times.
const LONGEST_STATIC_WAIT: f64 = 10.0;

/// A ramp is looked at so many times in a run, besides its keys and the landmarks of its formula.
const PROBES: u32 = 64;

/// The keys of a ramp or a move that changes.
struct KeySpan {
    /// Its dotted key.
    key: String,
    first: f64,
    last: f64,
    /// When it ceases to act, which may be never.
    until: f64,
}

impl KeySpan {
    fn of_ramp(key: String, ramp: &Ramp) -> Option<Self> {
        let keys = ramp.keys();
        let (&[first, factor], &[last, _]) = (keys.first()?, keys.last()?);
        keys.iter().any(|own| own[1] != factor).then_some(Self { key, first, last, until: f64::INFINITY })
    }

    fn of_motion(key: String, motion: &Motion, until: f64) -> Option<Self> {
        let (first, last) = (motion.keys().first()?, motion.keys().last()?);
        let differs = |own: &Keyframe| (own.offset, own.turn) != (first.offset, first.turn);
        motion.keys().iter().any(differs).then_some(Self { key, first: first.time, last: last.time, until })
    }

    fn warning(&self, outcome: &str) -> String {
        let Self { key, first, last, .. } = self;
        let shift =
            if *first < 0.0 { format!("add {} to", -first) } else { format!("subtract {first} from") };
        format!(
            "{key}: its keys start at time {first} and end at {last}, {outcome}. If those times are from a logger's clock, {shift} each"
        )
    }
}

impl Scene {
    /// Each pin's and obstacle's motion, with its dotted key and the time at which it ceases to act, which may be never.
    pub fn named_motions(&self) -> impl Iterator<Item = (String, &Motion, f64)> {
        let pins = self.model.pins.iter().map(|pin| (format!("pin.{}.move", pin.name), pin.until));
        let obstacles =
            obstacle_names(&self.model).map(|name| (format!("obstacle.{name}.move"), f64::INFINITY));
        pins.chain(obstacles).zip(self.model.motions()).map(|((key, until), motion)| (key, motion, until))
    }

    fn named_ramps(&self) -> impl Iterator<Item = (String, &Ramp)> {
        self.applied.indexed().map(|(_, load)| (format!("load.{}.ramp", load.name), &load.ramp))
    }

    fn key_spans(&self) -> Vec<KeySpan> {
        let ramps = self.named_ramps().filter_map(|(key, ramp)| KeySpan::of_ramp(key, ramp));
        let moves =
            self.named_motions().filter_map(|(key, motion, until)| KeySpan::of_motion(key, motion, until));
        ramps.chain(moves).collect()
    }

    /// A warning for each ramp or move that does not change within the run. `end` gives the time at which a
    /// simulation ends, if that is known, and is asked only where keys start after time 0, or a ramp starts at zero.
    pub fn late_keys(&self, end: &dyn Fn() -> Option<f64>) -> Vec<String> {
        let spans = self.key_spans();
        let outcome = |span: &KeySpan| {
            if span.last < 0.0 {
                Some("all before the run starts at 0, so it stays at its last key".to_owned())
            } else if span.first <= 0.0 {
                None
            } else if span.first >= span.until {
                Some(format!("but the pin lets go at {}, so it stays at its first key", short(span.until)))
            } else if self.is_static {
                waits_long(span, &spans)
                    .then(|| "so the study spends most of its rows before it starts".to_owned())
            } else {
                let end = end().filter(|&end| span.first >= end)?;
                Some(format!("but the run ends at {} s, so it stays at its first key", short(end)))
            }
        };
        let mut warnings: IndexMap<String, String> =
            spans.iter().filter_map(|span| Some((span.key.clone(), span.warning(&outcome(span)?)))).collect();
        for (key, ramp) in self.named_ramps() {
            if !warnings.contains_key(&key)
                && let Some(outcome) = self.unreached(ramp, end)
            {
                warnings.insert(key.clone(), format!("{key}: {outcome}"));
            }
        }
        warnings.into_values().collect()
    }

    /// What a run misses of a `ramp` that is zero throughout it, or that a static study leaves before it has settled.
    fn unreached(&self, ramp: &Ramp, end: &dyn Fn() -> Option<f64>) -> Option<String> {
        let factor = |time| ramp.factor(time, Side::After);
        let settled = match ramp {
            Ramp::Constant => return None,
            Ramp::Keys(keys) => keys.iter().find(|key| key[1] != 0.0)?[0],
            Ramp::Formula(formula) => formula.settling_time()?,
        };
        if self.is_static {
            let end = end_of_loading(&self.model);
            let is_unfinished = ramp.formula().is_some()
                && (factor(settled) - factor(end)).abs() > 0.01 * factor(settled).abs();
            return (is_unfinished && settled > end).then(|| {
                format!(
                    "the study ends at time {}, where this formula is {}, short of its final {}. It runs to the last key, and a formula counts as a key at time 1; give the ramp as keys",
                    short(end),
                    short(factor(end)),
                    short(factor(settled))
                )
            });
        }
        let end = (factor(0.0) == 0.0 && factor(settled) != 0.0).then(end).flatten()?;
        let mut times: Vec<f64> = ramp.formula().map_or(Vec::new(), |formula| formula.landmarks(end));
        times.extend((1..=PROBES).map(|probe| end * f64::from(probe) / f64::from(PROBES)));
        let is_idle = ramp.keys().iter().all(|key| key[0] >= end || key[1] == 0.0)
            && times.iter().all(|&time| factor(time) == 0.0);
        is_idle.then(|| {
            format!(
                "it is 0 until after the run ends at {} s, so the load never acts. If its times are from a logger's clock, count them from the start",
                short(end)
            )
        })
    }
}

/// Whether a static study, which runs to the last of all the `spans`, stands idle for long before `span` starts.
fn waits_long(span: &KeySpan, spans: &[KeySpan]) -> bool {
    let latest = |latest: f64, other: &KeySpan| latest.max(other.last);
    let busy_until = spans.iter().filter(|other| other.first < span.first).fold(1.0, latest);
    span.first - busy_until > LONGEST_STATIC_WAIT.max(0.5 * spans.iter().fold(1.0, latest))
}
