//! The limits on memory, as Linux gives them in `/proc`. Another system has no such files, and so no known limit.

use super::cgroup::Cgroup;
use super::memory::{Allowance, Limiter};
use std::path::Path;

/// The number after `name` at the start of a line. There is none where the line says "unlimited".
pub(super) fn field(text: &str, name: &str) -> Option<f64> {
    let rest = text
        .lines()
        .find_map(|line| line.strip_prefix(name).filter(|rest| rest.starts_with([' ', '\t', ':'])))?;
    let number: u64 = rest.trim_start_matches(':').split_whitespace().next()?.parse().ok()?;
    Some(number as f64 * if rest.ends_with("kB") { 1024.0 } else { 1.0 })
}

/// The text is empty if the file cannot be read.
pub(super) fn read(path: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()
}

/// Every limit, of a process in these `cgroups`. `proc` is the folder `/proc`.
pub(super) fn read_allowances(proc: &Path, cgroups: &[Cgroup]) -> Vec<Allowance> {
    let [machine, status, ulimits] =
        ["meminfo", "self/status", "self/limits"].map(|name| read(&proc.join(name)));
    let own = |name| field(&status, name).unwrap_or(0.0);
    let resident = field(&status, "RssAnon").unwrap_or(own("VmRSS"));
    let held = resident + own("VmSwap");
    let swap = field(&machine, "SwapFree").unwrap_or(0.0) + own("VmSwap");

    let mut allowances = Vec::new();
    if let Some((total, available)) = field(&machine, "MemTotal").zip(field(&machine, "MemAvailable")) {
        allowances.push(Allowance {
            limiter: Limiter::Machine,
            total,
            bytes: available + resident + swap,
            held,
        });
    }
    for limit in cgroups.iter().filter_map(Cgroup::limit) {
        let of_others = (limit.used - resident).max(0.0);
        let bytes = limit.memory - of_others + limit.swap.min(swap);
        allowances.push(Allowance { limiter: Limiter::Cgroup, total: limit.memory, bytes, held });
    }
    for (limiter, name, held) in [
        (Limiter::AddressSpace, "Max address space", own("VmSize")),
        (Limiter::Data, "Max data size", own("VmData")),
    ] {
        if let Some(bytes) = field(&ulimits, name) {
            allowances.push(Allowance { limiter, total: bytes, bytes, held });
        }
    }
    allowances
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::MIB;

    /// In MiB, for a process that holds 10 of them, on a machine with 4096 available. `files` add to that, or replace it.
    fn allowed(files: &[(&str, &str)]) -> Vec<(Limiter, f64)> {
        let root = tempfile::tempdir().unwrap();
        let base = [
            ("meminfo", "MemTotal: 8388608 kB\nMemAvailable:    4194304 kB\nSwapFree: 0 kB\n"),
            ("self/status", "VmSize:\t  90000 kB\nRssAnon:\t   10240 kB\n"),
        ];
        for (name, text) in base.iter().chain(files) {
            let path = root.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text.replace("ROOT", root.path().to_str().unwrap())).unwrap();
        }
        let found = read_allowances(root.path(), &Cgroup::all(root.path()));
        found.iter().map(|allowance| (allowance.limiter, allowance.bytes / MIB)).collect()
    }

    const MACHINE: (Limiter, f64) = (Limiter::Machine, 4106.0);

    #[test]
    fn the_soft_ulimit_counts() {
        let limits =
            "Max data size   unlimited  unlimited  bytes\nMax address space   1073741824  unlimited  bytes\n";
        assert_eq!(allowed(&[("self/limits", limits)]), [MACHINE, (Limiter::AddressSpace, 1024.0)]);
    }

    #[test]
    fn a_slurm_job_of_cgroup_2_has_its_limit_above_the_task_less_what_others_hold() {
        let mut files = vec![
            ("self/cgroup", "0::/job_7/step_0/task_0\n"),
            ("self/mountinfo", "30 20 0:26 / ROOT/cg rw shared:4 - cgroup2 cgroup2 rw\n"),
            ("cg/job_7/step_0/task_0/memory.max", "max\n"),
            ("cg/job_7/memory.max", "1073741824\n"),
            ("cg/job_7/memory.stat", "anon_thp 1\nanon 115343360\nfile 900000000\nshmem 0\n"),
        ];
        assert_eq!(allowed(&files), [MACHINE, (Limiter::Cgroup, 924.0)]);
        files.push(("meminfo", "SwapFree: 1048576 kB\n"));
        files.push(("cg/job_7/memory.swap.max", "104857600\n"));
        assert_eq!(allowed(&files), [(Limiter::Cgroup, 1024.0)]);
    }

    #[test]
    fn a_container_of_cgroup_1_has_its_own_group_at_the_mount() {
        let mounts = "31 20 0:27 / ROOT/cpu rw - cgroup cgroup rw,cpu\n32 20 0:28 /box/a ROOT/mem rw - cgroup cgroup rw,memory\n";
        let files = [
            ("self/cgroup", "5:cpu:/other\n4:memory:/box/a/job\n0::/\n"),
            ("self/mountinfo", mounts),
            ("mem/job/memory.limit_in_bytes", "536870912\n"),
            ("mem/memory.limit_in_bytes", "9223372036854771712\n"),
            ("mem/memory.stat", "hierarchical_memory_limit 268435456\ntotal_rss 10485760\n"),
        ];
        assert_eq!(allowed(&files), [MACHINE, (Limiter::Cgroup, 512.0), (Limiter::Cgroup, 256.0)]);
    }
}
