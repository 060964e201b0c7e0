//! Times a query and a launch through each binding that is built in, on the first device.
//!
//! Prints lines of workload, binding, nanoseconds and allocations, each for one round.

mod allocations;
#[cfg(feature = "clforge")]
mod clforge;
#[cfg(feature = "ocl")]
mod ocl;
#[cfg(feature = "opencl3")]
mod opencl3;
mod raw;

use std::hint::black_box;
use std::time::Instant;

const SAXPY: &str = include_str!("../../../crates/clforge/examples/saxpy.cl");
/// Many short batches, so that each binding has some that nothing disturbed.
const BATCHES: usize = 100;
/// A launch's time differs by a few percent from one set of objects to another, so each binding has several.
const SETS: usize = 7;
const QUERIES: u32 = 20_000;
const LAUNCHES: u32 = 200;

/// A device, a queue, a saxpy kernel and its two buffers, used as the binding's manual says.
trait Binding {
    fn queue(&self) -> raw::Handle;
    fn compute_units(&self) -> u32;
    /// Sets three arguments and enqueues one work-item.
    fn launch(&mut self);
}

#[derive(Clone, Copy)]
struct Cost {
    nanoseconds: f64,
    allocations: f64,
}

fn measure(rounds: u32, mut round: impl FnMut()) -> Cost {
    let (before, start) = (allocations::count(), Instant::now());
    (0..rounds).for_each(|_| round());
    let nanoseconds = start.elapsed().as_secs_f64() * 1e9 / f64::from(rounds);
    Cost { nanoseconds, allocations: (allocations::count() - before) as f64 / f64::from(rounds) }
}

/// Runs one batch of each workload on one set of objects.
type Batches = Box<dyn FnMut() -> [Cost; 2]>;
type Make = fn() -> Batches;

/// It is generic so that the rounds are inlined, as in a user's loop.
fn batches(mut binding: impl Binding + 'static) -> Batches {
    Box::new(move || {
        let query = measure(QUERIES, || _ = black_box(binding.compute_units()));
        let launch = raw::held_back(binding.queue(), || measure(LAUNCHES, || binding.launch()));
        [query, launch]
    })
}

const BINDINGS: &[(&str, Make)] = &[
    ("raw FFI", || batches(raw::Saxpy::new())),
    #[cfg(feature = "clforge")]
    ("clforge", || batches(clforge::Saxpy::new().expect("clforge"))),
    #[cfg(feature = "opencl3")]
    ("opencl3", || batches(opencl3::Saxpy::new().expect("opencl3"))),
    #[cfg(feature = "ocl")]
    ("ocl", || batches(ocl::Saxpy::new().expect("ocl"))),
];

struct Set {
    binding: &'static str,
    run: Batches,
    costs: Vec<[Cost; 2]>,
}

fn sorted(costs: impl Iterator<Item = Cost>) -> Vec<Cost> {
    let mut costs = Vec::from_iter(costs);
    costs.sort_by(|a, b| a.nanoseconds.total_cmp(&b.nanoseconds));
    costs
}

fn main() {
    // Both orders are shuffled: that in which the objects are made, and that of each turn.
    let mut order = BINDINGS.repeat(SETS);
    fastrand::shuffle(&mut order);
    let make = |(binding, make): (_, Make)| Set { binding, run: make(), costs: Vec::new() };
    let mut sets: Vec<_> = order.into_iter().map(make).collect();
    // On NVIDIA the first batch is far faster than any other.
    sets.iter_mut().for_each(|set| _ = (set.run)());
    for _ in 0..BATCHES {
        fastrand::shuffle(&mut sets);
        sets.iter_mut().for_each(|set| set.costs.push((set.run)()));
    }
    for (column, workload) in ["query", "launch"].into_iter().enumerate() {
        for &(name, _) in BINDINGS {
            let best = |set: &Set| sorted(set.costs.iter().map(|costs| costs[column]))[0];
            let median = sorted(sets.iter().filter(|set| set.binding == name).map(best))[SETS / 2];
            println!("{workload}\t{name}\t{}\t{}", median.nanoseconds, median.allocations);
        }
    }
}
