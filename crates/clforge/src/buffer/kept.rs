//! Sub-buffers that last as long as their whole, where a driver mishandles their release.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::cl::{self, BufferRegion, MemInfo};
use crate::{MemFlags, Queue, Result, quirks};

/// The parts of one whole. It and each of its sub-buffers share this.
pub struct Kept(Mutex<State>);

struct State {
    /// Until the queue is idle.
    whole: Option<cl::Mem>,
    /// Oldest first.
    parts: Vec<(BufferRegion, cl::Mem)>,
    queue: Queue,
}

impl Kept {
    pub fn new(whole: &cl::Mem, queue: &Queue) -> Self {
        Self(Mutex::new(State {
            whole: Some(whole.clone()),
            parts: Vec::new(),
            queue: queue.clone(),
        }))
    }

    pub fn find(&self, region: BufferRegion) -> Option<cl::Mem> {
        self.lock().find(region)
    }

    pub fn part(&self, whole: &cl::Mem, region: BufferRegion) -> Result<cl::Mem> {
        let mut state = self.lock();
        if state.parts.is_empty() && quirks::needs_a_covering_part(state.queue.context()) {
            state.part(whole, BufferRegion { origin: 0, size: whole.info(MemInfo::SIZE)? })?;
        }
        state.part(whole, region)
    }

    pub fn move_to(&self, queue: &Queue) {
        self.lock().queue = queue.clone();
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn find(&self, region: BufferRegion) -> Option<cl::Mem> {
        self.parts.iter().rfind(|(own, _)| *own == region).map(|(_, part)| part.clone())
    }

    /// Each region is made only once.
    fn part(&mut self, whole: &cl::Mem, region: BufferRegion) -> Result<cl::Mem> {
        if let Some(known) = self.find(region) {
            return Ok(known);
        }
        let part = whole.create_sub_buffer(MemFlags::empty(), region)?;
        self.parts.push((region, part.clone()));
        Ok(part)
    }
}

/// NVIDIA's driver survives only the newest going first, and a pending command would change that order.
impl Drop for State {
    fn drop(&mut self) {
        let _nothing_to_be_done = self.queue.finish();
        self.whole = None;
        self.parts.drain(..).rev().for_each(drop);
    }
}
