//! Threads that give one queue and its siblings random work, which a model on the host follows. Each holds up the
//! others' commands, so that those start late and on the driver's own threads.

use std::ops::Range;
use std::{env, iter, thread};

use clforge::{Buffer, DeviceInfo, Kernel, MemFlags, Program, Queue, Result, Svm, SvmKind};
use clforge_test_support::Driver;
use fastrand::Rng;
use pollster::block_on;

use crate::support::*;

const THREADS: u64 = 4;
const STEPS: usize = 40;
/// Parts start and end at multiples of this, which suits any device's alignment.
const BLOCK: usize = 1024;
const LEN: usize = 8 * BLOCK;

struct Worker<'a> {
    random: Rng,
    program: &'a Program,
    own: Buffer<u32>,
    model: Vec<u32>,
    /// On a sibling queue that only this thread uses.
    aside: Buffer<u32>,
    shared: &'a Buffer<u32>,
    /// What this thread has added to each of the shared elements.
    added: Vec<u32>,
}

impl Worker<'_> {
    fn step(&mut self) -> Result<()> {
        let (range, value) = (random_range(&mut self.random), self.random.u32(..1000));
        let (queue, len) = (&self.own.queue().clone(), range.len());
        let model = &mut self.model[range.clone()];
        let kernel = || self.program.kernel("slow");
        match self.random.u8(..14) {
            0 => add_one(kernel()?, queue, &*self.own.sub_buffer(range)?, model)?,
            1 | 2 => add_one(
                kernel()?,
                queue,
                &*self.shared.sub_buffer(range.clone())?,
                &mut self.added[range],
            )?,
            3 => drop(self.shared.sub_buffer(range)?.read_async(0, vec![0; len])?),
            4 => {
                drop(self.own.write_async(range.start, vec![value; len])?);
                model.fill(value);
            }
            5 => {
                self.own.sub_buffer(range)?.fill(.., value)?;
                model.fill(value);
            }
            6 | 7 => {
                let mut mapped = self.own.map_mut(range)?;
                assert!(*mapped == *model, "a mapping differs");
                mapped.fill(value);
                model.fill(value);
            }
            8 => {
                let read = block_on(self.own.read_async(range.start, vec![0; len])?)?;
                assert!(read == model, "an awaited read differs");
            }
            9 => {
                let copy = zeroes(queue, &mut self.random)?;
                copy.copy_from(0, &self.own, ..)?;
                self.own = copy;
            }
            10 => add_one_in_svm(kernel()?, queue, value)?,
            11 => add_one(kernel()?, self.aside.queue(), &self.own, &mut self.model)?,
            12 => {
                self.aside.copy_from(0, &self.own, ..)?;
                self.aside.map_mut(range)?.fill(value);
                model.fill(value);
                add_one(kernel()?, queue, &self.aside, &mut self.model)?;
                self.own.copy_from(0, &self.aside, ..)?;
            }
            _ => assert!(self.own.to_vec()? == self.model, "a read differs"),
        }
        Ok(())
    }
}

fn random_range(random: &mut Rng) -> Range<usize> {
    let first = random.usize(..LEN / BLOCK);
    first * BLOCK..random.usize(first + 1..=LEN / BLOCK) * BLOCK
}

fn zeroes(queue: &Queue, random: &mut Rng) -> Result<Buffer<u32>> {
    match random.u8(..4) {
        0 => Buffer::zeroed(queue, LEN),
        1 => Buffer::zeroed_with_flags(queue, LEN, MemFlags::ALLOC_HOST_PTR),
        2 => Buffer::from_host(queue, vec![0; LEN]),
        _ => Buffer::from_slice(queue, &[0; LEN]),
    }
}

/// The kernel is dropped at once.
fn add_one(mut kernel: Kernel, on: &Queue, buffer: &Buffer<u32>, model: &mut [u32]) -> Result<()> {
    model.iter_mut().for_each(|it| *it += 1);
    // SAFETY: each work-item touches one element.
    unsafe { kernel.launch(on, buffer.len(), (buffer, 20u32)) }
}

fn add_one_in_svm(mut kernel: Kernel, queue: &Queue, value: u32) -> Result<()> {
    if !queue.device().info(DeviceInfo::SVM_CAPABILITIES).is_ok_and(|it| !it.is_empty()) {
        return Ok(());
    }
    let svm = Svm::from_slice(queue, SvmKind::CoarseGrained, &[value; BLOCK])?;
    // SAFETY: each work-item touches one element.
    unsafe { kernel.launch(queue, BLOCK, (&svm, 20u32)) }?;
    assert!(svm.to_vec()? == [value + 1; BLOCK], "SVM differs");
    Ok(())
}

fn work(program: &Program, shared: &Buffer<u32>, mut random: Rng) -> Result<Vec<u32>> {
    let own = zeroes(shared.queue(), &mut random)?;
    let aside = zeroes(&shared.queue().sibling()?, &mut random)?;
    let (model, added) = (vec![0; LEN], vec![0; LEN]);
    let mut worker = Worker { random, program, own, model, aside, shared, added };
    (0..STEPS).try_for_each(|_| worker.step())?;
    assert!(worker.own.to_vec()? == worker.model, "the last read differs");
    Ok(worker.added)
}

fn play(queue: &Queue, rounds: u64) -> Result<()> {
    let program = &queue.build(SLOW)?;
    for mut random in (0..rounds).map(Rng::with_seed) {
        let shared = &zeroes(queue, &mut random)?;
        let mut sums = vec![0; LEN];
        thread::scope(|threads| {
            let start = |random| threads.spawn(move || work(program, shared, random).unwrap());
            for worker in Vec::from_iter((0..THREADS).map(|_| start(random.fork()))) {
                iter::zip(&mut sums, worker.join().unwrap()).for_each(|(sum, more)| *sum += more);
            }
        });
        assert!(shared.to_vec()? == sums, "the shared buffer differs");
    }
    Ok(())
}

/// With `CLFORGE_DEVICE` it runs on that device instead, and for longer.
#[test]
fn random_work_agrees_with_a_model() {
    if env::var_os("CLFORGE_DEVICE").is_some() {
        return finished(|queue| play(&queue, 100));
    }
    // Oclgrind is not thread-safe.
    everywhere(|queue, driver| if driver == Driver::Oclgrind { Ok(()) } else { play(&queue, 6) });
}
