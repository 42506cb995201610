//! What has been divided so far, and why.

use crate::integrate::Bisection;

/// Why a part was rejected.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum DivisionCause {
    /// The scheme gained or lost energy, in free motion.
    #[default]
    Motion,
    /// The same while the constraint acted.
    Contact,
    /// The same while a body yielded.
    Flow,
    /// It went well past the strength of a body.
    Crack,
    /// Its solve failed.
    Failure,
}

impl DivisionCause {
    /// Checkpoints store a cause as its place in this list.
    pub const ALL: [Self; 5] = [Self::Motion, Self::Contact, Self::Flow, Self::Crack, Self::Failure];
}

#[derive(Clone, Copy, Debug, Default)]
pub struct DivisionRecord {
    pub bisection: Bisection,
    /// That of the latest rejection, which is why the parts are as short as they are.
    pub cause: DivisionCause,
    /// In s: a step after the latest impact. Contact that lasts longer is one that the rows show.
    pub impact_until: f64,
    /// In J: the most energy that the bodies have held, besides that of free flight.
    pub internal_energy: f64,
    /// The steps that were divided, for each of [`DivisionCause::ALL`].
    pub steps: [u64; 5],
    /// In s: the ends of the first and of the last of them.
    pub period: Option<[f64; 2]>,
    /// In J: lost from vibrations too fast for the rows to show, and in parts that could be divided no further.
    pub ringing_loss: f64,
    pub unresolved_loss: f64,
}

impl DivisionRecord {
    /// Notes a divided step that has ended at `time`.
    pub(super) fn record(&mut self, time: f64) {
        self.steps[self.cause as usize] += 1;
        self.period = Some([self.period.map_or(time, |[first, _]| first), time]);
    }
}
