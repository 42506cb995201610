//! The memory of a study: what it keeps beside its runs, and how many of those go side by side.

use super::Job;
use super::variants::Variant;
use crate::error::Result;
use crate::machine::{MIB, copies_that_fit, require_memory};

/// A run may come to this multiple of its footprint, as when its factor turns out to need double precision.
const HEADROOM: f64 = 3.0;

/// In bytes: what the allocator keeps for each thread that works.
const WORKER: f64 = 16.0 * MIB;

impl Job<'_> {
    /// Fails, at the dotted `key`, unless a run fits in memory beside the `bytes` of `what` the study keeps.
    pub(super) fn require_memory(&self, key: &str, what: &str, bytes: f64) -> Result<()> {
        require_memory(self.scene.footprint.total() + bytes)
            .map_err(|shortage| self.document.error(key, format!("with {what}, the study {shortage}")))
    }

    /// The same for the scenes of `count` variants, of which these are `built`. Once two in a row are of one size, the
    /// rest are taken to be too.
    pub(super) fn require_memory_for_variants(
        &self,
        key: &str,
        built: &[Variant],
        count: usize,
    ) -> Result<()> {
        let sizes: Vec<f64> = built.iter().map(|variant| variant.scene.footprint.scene).collect();
        let rest = match sizes[..] {
            [.., before, last] if before == last => last * (count - built.len()) as f64,
            _ => 0.0,
        };
        self.require_memory(key, "a scene for each value", sizes.iter().sum::<f64>() + rest)
    }

    /// How many of its largest run fit in memory at once.
    pub(super) fn runs_that_fit(&self) -> usize {
        copies_that_fit(WORKER + HEADROOM * self.largest_variant.max(self.scene.footprint.total()))
    }
}
