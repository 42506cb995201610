//! What a cluster's own commands say: the largest job array that it takes, and the job that it has taken.

use std::fmt;
use std::process::{Command, Stdio};

/// The most tasks in one job array, and the setting of `slurm.conf` that says so.
#[derive(Debug, PartialEq)]
pub struct ArrayLimit {
    pub tasks: usize,
    pub setting: &'static str,
}

impl ArrayLimit {
    /// That of the cluster which these `options` of `sbatch` choose. `None` if `scontrol` does not tell.
    pub fn ask(options: &[String]) -> Option<Self> {
        let chosen = options
            .iter()
            .filter_map(|option| option.strip_prefix("--clusters=").or(option.strip_prefix("-M")));
        let mut scontrol = Command::new("scontrol");
        scontrol.args(chosen.map(|cluster| format!("--clusters={cluster}"))).args(["show", "config"]);
        Self::of_config(&String::from_utf8_lossy(&scontrol.stdin(Stdio::null()).output().ok()?.stdout))
    }

    /// Indices stay below MaxArraySize, and ours start at 0. `max_array_tasks` is one of the SchedulerParameters.
    fn of_config(config: &str) -> Option<Self> {
        let limit = |setting: &'static str| {
            let mut entries =
                config.lines().flat_map(|line| line.split(',')).filter_map(|entry| entry.rsplit_once('='));
            let (_, tasks) = entries
                .find(|(name, _)| name.to_lowercase().trim_end().ends_with(&setting.to_lowercase()))?;
            Some(Self { tasks: tasks.trim().parse().ok()?, setting })
        };
        ["MaxArraySize", "max_array_tasks"].into_iter().filter_map(limit).min_by_key(|limit| limit.tasks)
    }
}

/// A line of `sbatch --parsable`: `ID`, or `ID;CLUSTER`.
pub struct SubmittedJob {
    id: u64,
    cluster: Option<String>,
}

impl SubmittedJob {
    /// `None` for any other line, such as a site's notice.
    pub fn parse(line: &str) -> Option<Self> {
        let mut parts = line.trim().split(';');
        Some(Self { id: parts.next()?.parse().ok()?, cluster: parts.next().map(str::to_owned) })
    }
}

impl fmt::Display for SubmittedJob {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.cluster {
            Some(cluster) => write!(formatter, "{} on the cluster {cluster}", self.id),
            None => write!(formatter, "{}", self.id),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ArrayLimit;

    #[test]
    fn the_lower_of_the_two_settings_limits_an_array() {
        let limit = |scheduler: &str| {
            let config = format!(
                "MaxArraySize            = 1001\nMaxJobCount = 5\nSchedulerParameters     = {scheduler}\n"
            );
            ArrayLimit::of_config(&config).map(|limit| (limit.tasks, limit.setting))
        };
        assert_eq!(limit("(null)"), Some((1001, "MaxArraySize")));
        assert_eq!(limit("max_array_tasks=2000"), Some((1001, "MaxArraySize")));
        assert_eq!(limit("max_array_tasks=30"), Some((30, "max_array_tasks")));
        assert_eq!(limit("bf_max_job_array_resv=4,max_array_tasks=30,defer"), Some((30, "max_array_tasks")));
        assert_eq!(ArrayLimit::of_config(""), None);
    }
}
