//! A progress bar on standard error.

use crate::interrupt;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use std::time::Duration;

/// The bar shows only on a terminal, and clears itself when dropped. Work can be interrupted wherever it moves the bar.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(visible: bool, label: &'static str, total: u64) -> Self {
        let target =
            if visible { ProgressDrawTarget::stderr_with_hz(8) } else { ProgressDrawTarget::hidden() };
        let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} in {elapsed}, {eta} left")
            .expect("the template is valid");
        let bar = ProgressBar::with_draw_target(Some(total), target)
            .with_style(style)
            .with_message(label)
            .with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            // The first piece of work can take minutes.
            bar.enable_steady_tick(Duration::from_millis(500));
        }
        Self(bar)
    }

    pub fn advance(&self) {
        interrupt::check();
        self.0.inc(1);
    }

    pub fn set(&self, done: u64, total: u64) {
        interrupt::check();
        self.0.set_length(total);
        self.0.set_position(done);
    }
}
