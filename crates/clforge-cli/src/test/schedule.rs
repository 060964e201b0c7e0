//! The order of the tests, and the threads that hand them to workers.

use std::sync::mpsc::sync_channel;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;
use std::{io, thread};

use clforge_devices::Test;

use super::expected::Expected;
use super::results::{Results, Subtest, Verdict};
use super::select::Batch;
use super::supervisor::{self, Launcher, Worker};
use super::worker::{Answer, Request};

/// Each batch with its round, if there are several. A seed shuffles the tests of each round, and the
/// sub-tests of each test.
pub fn order(
    batches: &[Batch],
    rounds: u32,
    seed: Option<u64>,
) -> impl Iterator<Item = (Option<u32>, Batch)> {
    let mut random = seed.map(fastrand::Rng::with_seed);
    (1..=rounds).flat_map(move |round| {
        let mut batches = batches.to_vec();
        if let Some(random) = &mut random {
            random.shuffle(&mut batches);
            batches.iter_mut().for_each(|batch| random.shuffle(&mut batch.subtests));
        }
        batches.into_iter().map(move |batch| ((rounds > 1).then_some(round), batch))
    })
}

pub struct Schedule<'a> {
    pub suite: &'a [Test],
    pub launcher: &'a Launcher<'a>,
    pub expected: &'a Expected,
    pub rerun: bool,
}

impl<'a> Schedule<'a> {
    /// Reports each test as it ends, and stops if that fails.
    pub fn run(
        &self,
        mut first: Option<Worker<'a>>,
        jobs: u32,
        order: impl Iterator<Item = (Option<u32>, Batch)> + Send,
        mut report: impl FnMut(&Results) -> io::Result<()>,
    ) -> io::Result<()> {
        let waiting = &Mutex::new(order);
        let next = || {
            let next = waiting.lock().unwrap_or_else(PoisonError::into_inner).next();
            next.filter(|_| !supervisor::is_stopped())
        };
        thread::scope(|scope| {
            let (sender, ended) = sync_channel(jobs as usize);
            for _ in 0..jobs {
                let (sender, mut worker) = (sender.clone(), first.take());
                scope.spawn(move || {
                    while let Some((round, batch)) = next() {
                        let _nobody_listens = sender.send(self.batch(&mut worker, round, &batch));
                    }
                    worker.into_iter().for_each(Worker::retire);
                });
            }
            drop(sender);
            let mut ended = ended.into_iter().filter(|results| !results.subtests.is_empty());
            ended.try_for_each(|results| report(&results)).inspect_err(|_| supervisor::stop())
        })
    }

    fn batch(
        &self,
        worker: &mut Option<Worker<'a>>,
        round: Option<u32>,
        batch: &Batch,
    ) -> Results<'a> {
        // What an interrupt has cut short has no verdict.
        let subtests = batch.subtests.iter().map_while(|&subtest| {
            Some(self.subtest(worker, (batch.test, subtest))).filter(|_| !supervisor::is_stopped())
        });
        Results { test: &self.suite[batch.test], round, subtests: subtests.collect() }
    }

    fn subtest(&self, worker: &mut Option<Worker<'a>>, request: Request) -> Subtest {
        let (start, (test, index)) = (Instant::now(), request);
        let listed = || self.expected.of(&self.suite[test], index);
        let (answer, mut output) = self.attempt(worker, request);
        let verdict = match answer {
            Answer::Passed { .. } if listed().any(|entry| !entry.sometimes) => Verdict::Mended,
            Answer::Passed { figure } => Verdict::Passed { figure },
            Answer::Skipped(reason) => Verdict::Skipped(reason),
            Answer::Failed(message) => match listed().find(|entry| entry.explains(&message)) {
                Some(entry) => Verdict::Expected { message, evidence: entry.evidence.clone() },
                None => {
                    // Nothing is known about the state that this has left the driver in.
                    *worker = None;
                    match self.rerun.then(|| self.attempt(worker, request)) {
                        Some((Answer::Passed { .. }, _)) => Verdict::SecondTry(message),
                        again => {
                            output.extend(again.map(|(_, more)| more));
                            *worker = None;
                            Verdict::Failed(message)
                        }
                    }
                }
            },
        };
        worker.take_if(|_| self.suite[test].may_spoil && !matches!(verdict, Verdict::Skipped(_)));
        Subtest { index, verdict, output, duration: start.elapsed() }
    }

    fn attempt(&self, worker: &mut Option<Worker<'a>>, request: Request) -> (Answer, String) {
        let alive = worker.take().filter(Worker::is_alive);
        match alive.map_or_else(|| self.launcher.start().map(|(new, _)| new), Ok) {
            Ok(alive) => worker.insert(alive).run(request),
            Err(error) => (Answer::Failed(format!("{error:#}")), String::new()),
        }
    }
}
