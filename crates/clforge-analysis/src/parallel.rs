//! Spreads the processes of a trace over the cores.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use clforge_trace::{Process, Trace};

/// The results are in the order of the processes, however the work was shared.
pub fn each_process<'t, T: Send>(
    trace: &'t Trace,
    work: impl Fn(&'t Process) -> T + Sync,
) -> Vec<T> {
    let (processes, next) = (trace.processes(), AtomicUsize::new(0));
    let worker = || {
        let claimed = std::iter::from_fn(|| processes.get(next.fetch_add(1, Ordering::Relaxed)));
        claimed.map(|process| (process.position(), work(process))).collect::<Vec<_>>()
    };
    let workers = thread::available_parallelism().map_or(1, usize::from).min(processes.len());
    let mut results = thread::scope(|scope| {
        // Where the system refuses more threads, fewer do the work.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, worker).ok();
        let others: Vec<_> = (1..workers).map_while(spawn).collect();
        let mut results = worker();
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_unstable_by_key(|(position, _)| *position);
    results.into_iter().map(|(_, result)| result).collect()
}
