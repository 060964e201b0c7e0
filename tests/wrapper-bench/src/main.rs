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
const BATCHES: usize = 400;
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

/// One batch of each workload. It is generic so that the rounds are inlined, as in a user's loop.
fn batches(mut binding: impl Binding + 'static) -> Box<dyn FnMut() -> [Cost; 2]> {
    Box::new(move || {
        let query = measure(QUERIES, || _ = black_box(binding.compute_units()));
        let launch = raw::held_back(binding.queue(), || measure(LAUNCHES, || binding.launch()));
        [query, launch]
    })
}

fn main() {
    let raw = batches(raw::Saxpy::new());
    #[cfg(feature = "clforge")]
    let wrapper = clforge::Saxpy::new().expect("clforge");
    let mut bindings = [
        ("raw FFI", raw),
        #[cfg(feature = "clforge")]
        ("raw FFI on clforge's objects", batches(wrapper.as_raw())),
        #[cfg(feature = "clforge")]
        ("clforge", batches(wrapper)),
        #[cfg(feature = "opencl3")]
        ("opencl3", batches(opencl3::Saxpy::new().expect("opencl3"))),
        #[cfg(feature = "ocl")]
        ("ocl", batches(ocl::Saxpy::new().expect("ocl"))),
    ];
    let runs: Vec<_> = (0..BATCHES).map(|_| bindings.each_mut().map(|(_, run)| run())).collect();
    for (column, workload) in ["query", "launch"].into_iter().enumerate() {
        for (row, (name, _)) in bindings.iter().enumerate() {
            // On NVIDIA the first is far faster than any other, most of all for the binding that starts.
            let costs = runs[1..].iter().map(|run| run[row][column]);
            let best = costs.min_by(|a, b| a.nanoseconds.total_cmp(&b.nanoseconds)).unwrap();
            println!("{workload}\t{name}\t{}\t{}", best.nanoseconds, best.allocations);
        }
    }
}
