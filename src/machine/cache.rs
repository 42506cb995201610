//! The processor's last-level cache, by which faer sizes its scratch space.

use super::limits::read;
use std::collections::HashMap;
use std::sync::LazyLock;

/// In bytes: what a thread maps for its first product of dense matrices, and mostly leaves untouched. That is twice the
/// level-3 cache of the whole machine.
pub fn mapped_scratch() -> f64 {
    static BYTES: LazyLock<f64> = LazyLock::new(|| {
        let mut sizes = HashMap::new();
        for processor in std::fs::read_dir("/sys/devices/system/cpu").into_iter().flatten().flatten() {
            let cache = processor.path().join("cache/index3");
            if let Ok(kib) = read(&cache.join("size")).trim().trim_end_matches('K').parse::<u32>() {
                sizes.insert(read(&cache.join("shared_cpu_list")), 1024.0 * f64::from(kib));
            }
        }
        2.0 * sizes.values().sum::<f64>()
    });
    *BYTES
}
