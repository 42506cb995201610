//! Shared by the unit tests.

use proptest::test_runner::{Config, RngSeed};

/// Property tests try the same cases on every run, and leave no files behind.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}
