//! Keeps a kernel until its launches have ended, where the driver does not.

use std::mem;
use std::sync::{Arc, OnceLock};

use crate::{Queue, cl};

/// A kernel that goes through queues without end must not keep them all.
const MOST_QUEUES: usize = 8;

#[derive(Debug, Default)]
pub struct Launches {
    /// Those that have been given one, oldest first.
    queues: Vec<Queue>,
    /// Takes the kernel once it is dropped. The last queue to get past its launches releases it.
    dropped: Arc<OnceLock<cl::Kernel>>,
}

impl Launches {
    pub fn note(&mut self, queue: &Queue) {
        if !self.queues.contains(queue) {
            if self.queues.len() == MOST_QUEUES {
                let oldest = self.queues.remove(0);
                self.keep_for_launches_on(&oldest);
            }
            self.queues.push(queue.clone());
        }
    }

    /// It does not block.
    pub fn release_after(self, kernel: cl::Kernel) {
        self.dropped.get_or_init(|| kernel);
        self.queues.iter().for_each(|queue| self.keep_for_launches_on(queue));
    }

    fn keep_for_launches_on(&self, queue: &Queue) {
        let dropped = Arc::clone(&self.dropped);
        match queue.marker() {
            Ok(end) => end.hold(dropped),
            Err(_) => mem::forget(dropped),
        }
    }
}
