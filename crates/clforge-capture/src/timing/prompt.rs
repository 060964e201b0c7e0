//! Commands whose events would keep a buffer alive. The driver calls back when one ends, so that a program which
//! releases the buffer and then only waits for its destructor callback is not left waiting.
//!
//! They are polled too, since that callback can come after a wait has returned.

use std::collections::BTreeMap;
use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use clforge_sys::*;

use super::Timing;
use super::collect::{self, Profile};
use super::queues::{Extent, Pending};
use crate::attach;
use crate::reference::Reference;

/// By the address of the queue, and then by serial number.
pub type Prompt = BTreeMap<Key, Command>;
type Key = (usize, u64);

pub struct Command {
    pending: Pending,
    device: usize,
    event: Arc<Reference>,
}

impl Timing {
    /// Says whether it has taken the command.
    ///
    /// # Safety
    /// The caller has a reference to the command's event, and gives it up if so.
    pub(super) unsafe fn follow_promptly(
        &'static self,
        queue: usize,
        device: usize,
        pending: Pending,
    ) -> bool {
        // SAFETY: the caller vouches for the event.
        if !unsafe { may_hold_memory(with_exposed_provenance_mut(pending.event)) } {
            return false;
        }
        // SAFETY: the caller vouches for the reference.
        let event = Arc::new(unsafe { Reference::adopt(pending.event, pending.shared, self.held) });
        let key = (queue, pending.serial);
        self.prompt.lock().insert(key, Command { pending, device, event: event.clone() });
        // For a cancelled command the callback's status is not that of a poll, and either may come first.
        event.when_ended(move |_| {
            let event = self.prompt.lock().get(&key).map(|command| command.event.clone());
            if let Some(event) = event.filter(|_| !self.finished.load(Ordering::Relaxed))
                // SAFETY: the event is held.
                && let Some(profile) = unsafe { collect::profile(event.raw(), false) }
            {
                self.store(key, profile);
            }
        });
        true
    }

    pub(super) fn collect_prompt(&self, extent: Extent) {
        let next = |from| {
            let prompt = self.prompt.lock();
            prompt.range(from..).next().map(|(key, command)| (*key, command.event.clone()))
        };
        let mut from: Key = (0, 0);
        while let Some((key @ (queue, serial), event)) = next(from) {
            from = (queue, serial + 1);
            // SAFETY: the event is held.
            match unsafe { collect::profile(event.raw(), false) } {
                Some(profile) => self.store(key, profile),
                None if extent == Extent::Oldest => from = (queue + 1, 0),
                None => {}
            }
        }
    }

    /// The caller holds the event too, so it is not released under the lock. The times are written under it, so
    /// that no poll returns while they are neither pending nor stored.
    fn store(&self, key @ (queue, _): Key, profile: Profile) {
        let mut prompt = self.prompt.lock();
        if let Some(Command { pending, device, .. }) = prompt.remove(&key) {
            self.times.lock().write(queue, device, &[(pending, profile)]);
        }
    }
}

/// A launch's event does not hold its arguments.
///
/// # Safety
/// The event must be valid.
unsafe fn may_hold_memory(event: cl_event) -> bool {
    let mut kind: cl_command_type = 0;
    if let Some(query) = attach::loader().and_then(|loader| loader.clGetEventInfo) {
        let (size, value) = (size_of_val(&kind), (&raw mut kind).cast());
        // SAFETY: the caller vouches for the event, and the buffer has the size given.
        unsafe { query(event, CL_EVENT_COMMAND_TYPE, size, value, null_mut()) };
    }
    !matches!(kind, CL_COMMAND_NDRANGE_KERNEL | CL_COMMAND_MARKER | CL_COMMAND_BARRIER)
}
