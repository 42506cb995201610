//! The parts in which a fixed step is taken, so that it lands on the corners of ramps and motions.

use super::{Corner, CornerOf, HeldLoads, KeyCorners, LONGEST_TURN, Schedule};
use crate::math::Vec3;
use crate::model::{Model, Ramp, Side};

/// A corner this near to a row counts as at the row. It is a fraction of the step, or of the corner's gap if that is less.
const NEAR: f64 = 0.01;

/// The same for an explicit scheme, in which a short part does no harm.
const NEAR_IF_EXPLICIT: f64 = 1e-6;

/// A part that is within this fraction of a whole step has the step's own length, and so its factor.
const WHOLE: f64 = 1e-3;

/// Times that differ by less than this fraction of themselves are one.
const SAME_TIME: f64 = 1e-12;

/// A scheme of first order misses 1/n of the impulse of a slope that lasts n steps. A slope of fewer than this is short.
const SHORT_SLOPE: f64 = 20.0;

/// A ramp's corner is sharp if, within a step, it bends the ramp by this fraction of its largest factor.
const SHARP: f64 = 1e-3;

/// A part this many times as long as the last would magnify what a multistep scheme remembers of that.
const MOST_GROWTH: f64 = 4.0;

/// A motion that goes out and back by less than this fraction of an element does not break up even steps.
const LEAST_EXCURSION: f64 = 0.01;

/// A part is halved at most so often for the turn of a clamp, which allows for 8192 turns in a step.
const MOST_HALVINGS: u32 = 16;

/// What the division must know of the scheme.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DivisionRule {
    /// Steps land on every corner.
    Corners { is_implicit: bool, is_first_order: bool },
    /// For a scheme whose factor, or whose stiffness, goes with the length of its `substeps`. A part of another length
    /// would jolt the body, so each substep takes the mean of the loads, and lands only on what it would miss altogether.
    EvenSteps { substeps: u64 },
}

/// Where a part ends. Corners that are a hair apart are one landing: a part arrives at the first, and the next one
/// leaves from the last.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Landing {
    pub arrival: f64,
    pub departure: f64,
}

impl Landing {
    pub fn at(time: f64) -> Self {
        Self { arrival: time, departure: time }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct StepPart {
    pub start: Landing,
    pub end: f64,
    pub length: f64,
    pub held_loads: Option<HeldLoads>,
}

impl StepPart {
    /// One that holds no load.
    pub fn whole(start: f64, end: f64, length: f64) -> Self {
        Self { start: Landing::at(start), end, length, held_loads: None }
    }

    /// Neither holds any load.
    pub fn halves(&self) -> [Self; 2] {
        let (middle, length) = (0.5 * (self.start.departure + self.end), 0.5 * self.length);
        [(self.start, middle), (Landing::at(middle), self.end)].map(|(start, end)| Self {
            start,
            end,
            length,
            held_loads: None,
        })
    }
}

/// The division of the steps of one schedule. It depends on nothing but the rows, so not on where a run ends.
pub struct Division<'a> {
    pub model: &'a Model,
    pub corners: &'a KeyCorners,
    pub rule: DivisionRule,
    /// The schedule's step.
    pub dt: f64,
    /// From [`is_uneven`].
    pub is_uneven: bool,
}

/// Whether any corner lies between the rows of `schedule`, or a load jumps. Where neither is so, the errors that a scheme
/// makes on the rise and on the fall of a load cancel, and its impulse is right as it is.
pub fn is_uneven(model: &Model, corners: &KeyCorners, schedule: Schedule) -> bool {
    let is_between_rows =
        |corner: &Corner| schedule.distance_to_row(corner.time) > WHOLE * schedule.dt.min(corner.gap);
    let breaks_evenness = |corner: &Corner| match corner.of {
        CornerOf::Ramp(_) => corner.is_jump || is_between_rows(corner),
        CornerOf::Motion(_) => is_between_rows(corner),
        CornerOf::Release => false,
    };
    // Such a ramp jumps from nothing at the start.
    let is_first_blow = |ramp: &Ramp| {
        ramp.keys().last().is_some_and(|&[time, last]| last == 0.0 && time < SHORT_SLOPE * schedule.dt)
            && ramp.factor(0.0, Side::After) != 0.0
    };
    corners.all().iter().any(breaks_evenness) || model.loads.ramps().any(is_first_blow)
}

impl Division<'_> {
    /// The parts of the step of this `length`, from the row at `start` to that at `end`.
    pub fn parts(&self, start: f64, end: f64, length: f64) -> Vec<StepPart> {
        let landings = self.landings(start, end);
        let count = landings.len() - 1;
        let mut parts = Vec::with_capacity(count);
        for (index, pair) in landings.windows(2).enumerate() {
            let own = pair[1].arrival - pair[0].arrival;
            let is_even = matches!(self.rule, DivisionRule::EvenSteps { .. });
            let is_whole = count == 1 && (is_even || (own - length).abs() <= WHOLE * length);
            let length = if is_whole { length } else { own };
            let part = StepPart { start: pair[0], end: pair[1].arrival, length, held_loads: None };
            self.push_in_short_turns(part, index + 1 == count, MOST_HALVINGS, &mut parts);
        }
        parts
    }

    /// Whether the steps before `part`, of which the last was `last_dt` long, are a poor guide to it.
    pub fn restarts(&self, part: &StepPart, last_dt: f64) -> bool {
        let is_sharp = |corner: &Corner| {
            matches!(corner.of, CornerOf::Ramp(_))
                && corner.bend * self.dt.min(corner.ahead.max(last_dt)) > SHARP
        };
        self.is_uneven
            && (self.corners_at(part.start).iter().any(is_sharp)
                || (last_dt > 0.0 && part.length > MOST_GROWTH * last_dt))
    }

    fn corners_at(&self, landing: Landing) -> &[Corner] {
        self.corners.between(landing.arrival, landing.departure * (1.0 + SAME_TIME) + f64::MIN_POSITIVE)
    }

    /// In s: how far `corner` may be from where a part ends.
    fn slack(&self, corner: &Corner) -> f64 {
        let fraction = match (self.rule, corner.of) {
            (DivisionRule::Corners { is_implicit: false, .. }, _) => NEAR_IF_EXPLICIT,
            (DivisionRule::EvenSteps { .. }, CornerOf::Ramp(_)) => 0.0,
            _ => NEAR,
        };
        (fraction * self.dt.min(corner.gap)).max(SAME_TIME * corner.time)
    }

    /// The landing that stands for the row at `time`.
    fn landing_of_row(&self, time: f64) -> Landing {
        let all = self.corners.all();
        let (earlier, later) = all.split_at(all.partition_point(|corner| corner.time < time));
        let is_near = |corner: &&Corner| (corner.time - time).abs() <= self.slack(corner);
        let near = earlier.iter().rev().take_while(is_near).chain(later.iter().take_while(is_near));
        let (first, last) = near.fold((f64::INFINITY, f64::NEG_INFINITY), |(first, last), corner| {
            (first.min(corner.time), last.max(corner.time))
        });
        if first > last {
            return Landing::at(time);
        }
        Landing { arrival: if time == 0.0 { 0.0 } else { first }, departure: last }
    }

    fn landings(&self, start: f64, end: f64) -> Vec<Landing> {
        let [first, last] = [start, end].map(|row| self.landing_of_row(row));
        let inner = self.corners.between(first.departure, last.arrival);
        let mut landings = vec![first];
        let mut slack: f64 = 0.0;
        for corner in self.stops(inner, start, end) {
            let latest = landings.last_mut().expect("it has the start");
            if corner.time <= latest.departure {
                continue;
            }
            if corner.time - latest.arrival <= slack.min(self.slack(corner)) {
                latest.departure = corner.time;
            } else {
                slack = self.slack(corner);
                landings.push(Landing::at(corner.time));
            }
        }
        landings.push(last);
        landings
    }

    /// Those of the corners within a step on which it lands.
    fn stops<'c>(&self, inner: &'c [Corner], start: f64, end: f64) -> Vec<&'c Corner> {
        if matches!(self.rule, DivisionRule::Corners { .. }) {
            return inner.iter().collect();
        }
        let mut wanted = vec![CornerOf::Release];
        for corner in inner {
            if let CornerOf::Motion(index) = corner.of
                && !wanted.contains(&corner.of)
                && self.is_excursion(index, corner.time, start, end)
            {
                wanted.push(corner.of);
            }
        }
        inner.iter().filter(|corner| wanted.contains(&corner.of)).collect()
    }

    /// Whether the motion at `time` is further from where it is at both `start` and `end` than those are apart.
    fn is_excursion(&self, index: usize, time: f64, start: f64, end: f64) -> bool {
        let motion = self.model.motions().nth(index).expect("the corners are those of this model");
        let size = self.model.element_size;
        let center = self.model.pins.get(index).map_or(Vec3::zeros(), |pin| pin.center);
        let distance = |times: [f64; 2]| {
            let [a, b] = times.map(|time| motion.pose(time, Side::After));
            (a.carry(center).0 - b.carry(center).0).norm() + size * a.angle_to(&b)
        };
        distance([start, time]).min(distance([time, end])) > distance([start, end]) + LEAST_EXCURSION * size
    }

    /// Pushes `part`, or its halves if a clamp turns too far in it.
    fn push_in_short_turns(
        &self,
        part: StepPart,
        ends_on_row: bool,
        halvings: u32,
        parts: &mut Vec<StepPart>,
    ) {
        if halvings == 0 || self.model.turn_of_clamps(part.start.departure, part.end) <= LONGEST_TURN {
            return self.push_with_loads(part, ends_on_row, parts);
        }
        let [first, last] = part.halves();
        self.push_in_short_turns(first, false, halvings - 1, parts);
        self.push_in_short_turns(last, ends_on_row, halvings - 1, parts);
    }

    /// Pushes `part`, with the loads that give it the impulse of each ramp that changes quickly.
    fn push_with_loads(&self, part: StepPart, ends_on_row: bool, parts: &mut Vec<StepPart>) {
        let (substeps, is_implicit) = match self.rule {
            DivisionRule::Corners { is_implicit, is_first_order: true } if self.is_uneven => (1, is_implicit),
            DivisionRule::EvenSteps { substeps } if self.is_uneven => (substeps, false),
            _ => return parts.push(part),
        };
        let (start, end) = (part.start.departure, part.end);
        let ramps = self.model.loads.ramps().enumerate();
        let quick: Vec<(usize, &Ramp)> =
            ramps.filter(|&(index, ramp)| self.is_quick(index, ramp, start, end)).collect();
        if quick.is_empty() {
            return parts.push(part);
        }
        let held = |factors: &dyn Fn(&Ramp) -> Vec<f64>| {
            Some(HeldLoads {
                start,
                end,
                factors: quick.iter().map(|&(index, ramp)| (index, factors(ramp))).collect(),
            })
        };
        let peaks = |&(index, _): &(usize, &Ramp)| {
            self.corners
                .latest_of_ramp(index, end)
                .is_some_and(|corner| corner.time > start && corner.is_extreme)
        };
        if is_implicit && (ends_on_row || quick.iter().any(peaks)) {
            // A stiff body is in equilibrium with the last load that it got, so a row or a peak needs the load of its own
            // time. The trapezoidal rule ends on that, and has the mean's impulse.
            let [first, last] = part.halves();
            parts.push(StepPart { held_loads: held(&|ramp| vec![ramp.factor(start, Side::After)]), ..first });
            parts.push(StepPart { held_loads: held(&|ramp| vec![ramp.factor(end, Side::Before)]), ..last });
        } else {
            let time = |substep: u64| start + (end - start) * (substep as f64 / substeps as f64);
            let means = held(&|ramp| (0..substeps).map(|own| ramp.mean(time(own), time(own + 1))).collect());
            parts.push(StepPart { held_loads: means, ..part });
        }
    }

    /// Whether a ramp has a corner between `start` and `end`, or is on a short slope there.
    fn is_quick(&self, index: usize, ramp: &Ramp, start: f64, end: f64) -> bool {
        self.corners.latest_of_ramp(index, end * (1.0 - SAME_TIME)).is_some_and(|corner| {
            let is_sloped = || ramp.factor(start, Side::After) != ramp.factor(end, Side::Before);
            corner.time > start * (1.0 + SAME_TIME) || (corner.ahead < SHORT_SLOPE * self.dt && is_sloped())
        })
    }
}
