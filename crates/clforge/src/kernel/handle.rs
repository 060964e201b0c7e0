//! A kernel's handle, which is kept until its launches have ended where the driver does not see to that.

use std::mem::{self, ManuallyDrop};
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, OnceLock};

use crate::{Queue, cl, quirks};

/// A kernel that goes through queues without end must not keep them all.
const MOST_QUEUES: usize = 8;

#[derive(Debug)]
pub struct Handle {
    kernel: ManuallyDrop<cl::Kernel>,
    launches: Option<Box<Launches>>,
}

#[derive(Debug, Default)]
struct Launches {
    /// Those that have been given one, oldest first.
    queues: Vec<Queue>,
    /// Takes the kernel once it is dropped. The last queue to get past its launches releases it.
    dropped: Arc<OnceLock<cl::Kernel>>,
}

impl Handle {
    pub fn new(kernel: cl::Kernel) -> Self {
        let needs_care =
            quirks::lets_go_of_kernels_early(&kernel) || quirks::races_with_new_parts(&kernel);
        Self { kernel: ManuallyDrop::new(kernel), launches: needs_care.then(Box::default) }
    }

    /// Whether a launch must be noted, and lock its buffers' parts.
    pub fn needs_care(&self) -> bool {
        self.launches.is_some()
    }

    pub fn note_launch(&mut self, queue: &Queue) {
        if let Some(launches) = &mut self.launches {
            launches.note(queue);
        }
    }
}

impl Deref for Handle {
    type Target = cl::Kernel;

    #[inline]
    fn deref(&self) -> &cl::Kernel {
        &self.kernel
    }
}

impl DerefMut for Handle {
    #[inline]
    fn deref_mut(&mut self) -> &mut cl::Kernel {
        &mut self.kernel
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let kernel = unsafe { ManuallyDrop::take(&mut self.kernel) };
        if let Some(launches) = self.launches.take() {
            launches.release_after(kernel);
        }
    }
}

impl Launches {
    fn note(&mut self, queue: &Queue) {
        if !self.queues.contains(queue) {
            if self.queues.len() == MOST_QUEUES {
                let oldest = self.queues.remove(0);
                self.keep_for_launches_on(&oldest);
            }
            self.queues.push(queue.clone());
        }
    }

    /// It waits for no launch, unless it is the last owner of a queue whose release does.
    fn release_after(self, kernel: cl::Kernel) {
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
