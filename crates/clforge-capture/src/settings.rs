//! The environment variables that steer the tracer. `docs/tracing.md` lists them for users.

use std::ffi::{CString, OsString};

use clforge_trace::marker::Job;

/// The folder for the trace. Without it nothing is recorded.
pub const FOLDER: &str = "CLFORGE_TRACE_DIR";
/// Patterns with commas between them.
pub const INCLUDE: &str = "CLFORGE_INCLUDE";
pub const EXCLUDE: &str = "CLFORGE_EXCLUDE";
pub const DEVICE_TIMING: &str = "CLFORGE_DEVICE_TIMING";
pub const BACKTRACE: &str = "CLFORGE_BACKTRACE";
pub const BINARIES: &str = "CLFORGE_BINARIES";
pub const CONTENTS: &str = "CLFORGE_CONTENTS";
/// The loader that the stand-in passes calls to.
pub const LOADER: &str = "CLFORGE_REAL_LOADER";
/// The loader's own variable.
pub const LAYERS: &str = "OPENCL_LAYERS";
/// The tracer and the user's first layer, as the launcher put them into that.
pub const FIRST_LAYERS: &str = "CLFORGE_FIRST_LAYERS";
/// `monotonic` turns the cycle counter off.
pub const CLOCK: &str = "CLFORGE_CLOCK";

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

pub(crate) fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| value == "1")
}

/// Guessing could store the program's data when `CLFORGE_CONTENTS=no` was meant to forbid that.
pub(crate) fn warn_of_unclear_switches() {
    for name in [DEVICE_TIMING, BACKTRACE, BINARIES, CONTENTS] {
        if let Some(value) = variable(name).filter(|value| value != "0" && value != "1") {
            crate::warn(format_args!("{name} is {value:?}, which leaves it off; set it to 1 or 0"));
        }
    }
}

/// The variables of one way to launch ranks.
struct Launcher {
    rank: &'static str,
    size: Option<&'static str>,
    /// Together they name the job. With any of them unset, it has no name.
    id: &'static [&'static str],
}

const MPI: [Launcher; 3] = [
    Launcher {
        rank: "OMPI_COMM_WORLD_RANK",
        size: Some("OMPI_COMM_WORLD_SIZE"),
        id: &["PMIX_NAMESPACE"],
    },
    Launcher { rank: "PMI_RANK", size: Some("PMI_SIZE"), id: &["SLURM_JOB_ID"] },
    Launcher { rank: "PMIX_RANK", size: None, id: &["PMIX_NAMESPACE"] },
];
const SLURM: Launcher = Launcher {
    rank: "SLURM_PROCID",
    size: Some("SLURM_NTASKS"),
    id: &["SLURM_JOB_ID", "SLURM_STEP_ID"],
};
const LAST_STEP_OF_TASKS: u32 = 0xFFFF_FFF0;

/// This process's rank, as Open MPI, MPICH, PMIx or Slurm's `srun` gives it.
pub fn rank() -> Option<u32> {
    launchers().find_map(|launcher| number(launcher.rank))
}

/// Slurm may only enclose the job. So its size counts only if it gave this rank too, and its step only if no other
/// launcher did.
pub fn job(rank: u32) -> Job {
    let own = || launchers().filter(|launcher| number(launcher.rank) == Some(rank));
    let parts = |launcher: &Launcher| launcher.id.iter().map(|name| variable(name)).collect();
    let id: Option<Vec<_>> = own().next().and_then(parts);
    Job {
        id: id.map(|id| format!("{id:?}")),
        size: own().find_map(|launcher| number(launcher.size?)),
    }
}

fn launchers() -> impl Iterator<Item = &'static Launcher> {
    // A batch script and the shell of `salloc` have SLURM_PROCID too, in no step or in one of the reserved numbers.
    let step = number("SLURM_STEP_ID").filter(|step| *step <= LAST_STEP_OF_TASKS);
    MPI.iter().chain(step.map(|_| &SLURM))
}

fn number(name: &str) -> Option<u32> {
    variable(name)?.to_str()?.parse().ok()
}

/// Chooses commands by shell patterns.
#[derive(Debug, Default)]
pub struct Filter {
    include: Vec<String>,
    exclude: Vec<String>,
}

impl Filter {
    /// Each is a list of patterns with commas between them.
    pub fn new(include: &str, exclude: &str) -> Self {
        let split = |list: &str| {
            list.split(',')
                .map(str::trim)
                .filter(|pattern| !pattern.is_empty())
                .map(str::to_owned)
                .collect()
        };
        Self { include: split(include), exclude: split(exclude) }
    }

    pub(crate) fn from_environment() -> Self {
        let [include, exclude] = [INCLUDE, EXCLUDE].map(|name| variable(name).unwrap_or_default());
        Self::new(&include.to_string_lossy(), &exclude.to_string_lossy())
    }

    pub fn admits(&self, name: &str) -> bool {
        let any = |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern, name));
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }

    /// A pattern that matches none of `names`, and so is likely misspelt.
    pub fn idle_pattern<'a>(&self, names: impl Iterator<Item = &'a str> + Clone) -> Option<&str> {
        let mut patterns = self.include.iter().chain(&self.exclude).map(String::as_str);
        patterns.find(|pattern| !names.clone().any(|name| matches(pattern, name)))
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    let (Ok(pattern), Ok(name)) = (CString::new(pattern), CString::new(name)) else { return false };
    // SAFETY: both are C strings.
    unsafe { libc::fnmatch(pattern.as_ptr(), name.as_ptr(), 0) == 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exclusion_wins_over_inclusion() {
        let filter = Filter::new("clEnqueue*, clF[il]*", "*Read*");
        let names =
            ["clEnqueueTask", "clEnqueueReadBuffer", "clFinish", "clFlush", "clRetainEvent"];
        assert_eq!(names.map(|name| filter.admits(name)), [true, false, true, true, false]);
        assert_eq!(filter.idle_pattern(names.into_iter()), None);
        assert_eq!(filter.idle_pattern(names[..2].iter().copied()), Some("clF[il]*"));
        assert!(Filter::new("", " ,").admits("clFinish"));
    }
}
