//! The rank and the job that MPI or Slurm has given this process.

use clforge_trace::marker::Job;

use super::variable;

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
