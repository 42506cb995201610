//! How finely a step is divided: by halving where a part is rejected, and by doubling once parts are calm.

/// A step is divided into at most 2⁶ parts.
pub const FINEST_LEVEL: u32 = 6;

/// A part's error of energy goes with the fourth power of its length.
const ERROR_GROWTH: f64 = 16.0;

/// An impact's error does not fall so regularly, so one rejection halves the parts at most this often.
const MOST_HALVINGS: f64 = 2.0;

/// The most calm parts that must pass before longer ones are tried.
const MOST_PATIENCE: u32 = 32;

/// The parts are 2^−`level` of a step. The default is an undivided step.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bisection {
    pub level: u32,
    /// The calm parts in a row, and how many more than one it takes to double them.
    pub calm: u32,
    pub patience: u32,
    /// Whether the parts have just been doubled, and none has been tried since.
    pub is_on_trial: bool,
}

impl Bisection {
    /// A part's length, in those of the finest level.
    pub fn span(&self) -> u32 {
        1 << (FINEST_LEVEL - self.level)
    }

    /// Shortens the parts, after one of this `span` whose error was `excess` times its tolerance.
    pub fn reject(&mut self, span: u32, excess: f64) {
        let halvings = excess.log(ERROR_GROWTH).ceil().clamp(1.0, MOST_HALVINGS) as u32;
        self.level = FINEST_LEVEL - span.ilog2().saturating_sub(halvings);
        self.calm = 0;
        if std::mem::take(&mut self.is_on_trial) {
            self.patience = (2 * self.patience + 1).min(MOST_PATIENCE);
        }
    }

    /// After an accepted part. It `is_calm` if one of twice its length would likely pass, and `is_aligned` if it ends
    /// where such a one could start.
    pub fn accept(&mut self, is_calm: bool, is_aligned: bool) {
        if std::mem::take(&mut self.is_on_trial) {
            self.patience /= 2;
        }
        self.calm = if is_calm { self.calm.saturating_add(1) } else { 0 };
        if self.level > 0 && is_aligned && self.calm > self.patience {
            self.level -= 1;
            self.calm = 0;
            self.is_on_trial = true;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_that_keeps_failing_is_tried_ever_less_often() {
        let (mut bisection, mut rejections) = (Bisection::default(), 0);
        for _ in 0..1000 {
            if bisection.level < 3 {
                bisection.reject(bisection.span(), 2.0);
                rejections += 1;
            } else {
                bisection.accept(true, true);
            }
        }
        assert!((25..40).contains(&rejections), "{rejections}");
        (0..100).for_each(|_| bisection.accept(true, true));
        assert_eq!(bisection.level, 0);
    }
}
