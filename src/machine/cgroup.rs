//! The control groups that hold this process. A limit on any of them binds: Slurm sets one on the job, and none on
//! the task within it.

use super::limits::{field, read};
use std::path::{Path, PathBuf};

pub(super) struct Cgroup {
    folder: PathBuf,
    version: CgroupVersion,
}

#[derive(Clone, Copy, PartialEq)]
enum CgroupVersion {
    One,
    Two,
}

/// In bytes.
pub(super) struct CgroupLimit {
    pub memory: f64,
    pub swap: f64,
    /// By all its processes. The cache of files is left out, since the kernel takes that back.
    pub used: f64,
}

impl Cgroup {
    /// The process's own group and those around it, as far out as they are mounted. `proc` is the folder `/proc`.
    pub fn all(proc: &Path) -> Vec<Self> {
        let (memberships, mounts) = (read(&proc.join("self/cgroup")), read(&proc.join("self/mountinfo")));
        let mut groups = Vec::new();
        for mount in mounts.lines().filter_map(CgroupMount::parse) {
            let Some(own) = memberships.lines().find_map(|line| mount.version.group_in(line)) else {
                continue;
            };
            let Ok(within) = Path::new(own).strip_prefix(mount.root) else { continue };
            for group in within.ancestors() {
                groups.push(Self { folder: Path::new(mount.point).join(group), version: mount.version });
            }
        }
        groups
    }

    pub fn limit(&self) -> Option<CgroupLimit> {
        let number = |name: &str| read(&self.folder.join(name)).trim().parse::<f64>().ok();
        let memory = number(match self.version {
            CgroupVersion::One => "memory.limit_in_bytes",
            CgroupVersion::Two => "memory.max",
        })?;
        let statistics = read(&self.folder.join("memory.stat"));
        let bytes = |name| field(&statistics, name).unwrap_or(0.0);
        Some(match self.version {
            CgroupVersion::One => {
                // This covers the groups that a container cannot see.
                let memory = memory.min(field(&statistics, "hierarchical_memory_limit").unwrap_or(memory));
                let with_swap = number("memory.memsw.limit_in_bytes").unwrap_or(f64::INFINITY);
                CgroupLimit {
                    memory,
                    swap: with_swap - memory,
                    used: bytes("total_rss") + bytes("total_shmem"),
                }
            }
            CgroupVersion::Two => CgroupLimit {
                memory,
                swap: number("memory.swap.max").unwrap_or(f64::INFINITY),
                used: bytes("anon") + bytes("shmem"),
            },
        })
    }
}

fn names_memory(controllers: &str) -> bool {
    controllers.split(',').any(|controller| controller == "memory")
}

impl CgroupVersion {
    /// The group in a line `ID:CONTROLLERS:GROUP`, if that is of this version's hierarchy for memory.
    fn group_in(self, line: &str) -> Option<&str> {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let is_ours = if self == Self::One { names_memory(controllers) } else { controllers.is_empty() };
        is_ours.then_some(group)
    }
}

/// The group `root` appears as the folder `point`.
struct CgroupMount<'a> {
    version: CgroupVersion,
    root: &'a str,
    point: &'a str,
}

impl<'a> CgroupMount<'a> {
    /// A line of `mountinfo` is `ID PARENT DEVICE ROOT POINT … - TYPE SOURCE OPTIONS`.
    fn parse(line: &'a str) -> Option<Self> {
        let (place, system) = line.split_once(" - ")?;
        let version = match system.split(' ').collect::<Vec<_>>()[..] {
            ["cgroup2", ..] => CgroupVersion::Two,
            ["cgroup", _, options] if names_memory(options) => CgroupVersion::One,
            _ => return None,
        };
        let mut folders = place.split(' ').skip(3);
        Some(Self { version, root: folders.next()?, point: folders.next()? })
    }
}
