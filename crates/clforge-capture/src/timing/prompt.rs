//! Commands whose events would keep a buffer alive. The driver calls back when one ends, so that a program which
//! releases the buffer and then only waits for its destructor callback is not left waiting.
//!
//! Their times still wait for a poll of the queue: the clocks must be aligned in the order of the commands.

use std::collections::BTreeMap;
use std::ptr::with_exposed_provenance_mut;
use std::sync::Arc;

use clforge_sys::*;

use super::Timing;
use super::collect::{Profile, profile};
use super::queues::Pending;
use crate::ending::Listener;
use crate::process::Process;
use crate::reference::{Reference, event_info};

/// By serial number, the event and then its times.
pub type Prompt = BTreeMap<u64, Result<Arc<Reference>, Profile>>;

impl Timing {
    /// Takes over the command's event, if that may hold a buffer.
    ///
    /// # Safety
    /// The command must have a reference to its event.
    pub(super) unsafe fn let_go_promptly(&self, command: &mut Pending) {
        // SAFETY: the caller vouches for the reference, which the command loses.
        let event = unsafe {
            if !may_hold_memory(with_exposed_provenance_mut(command.event)) {
                return;
            }
            Arc::new(Reference::adopt(
                std::mem::take(&mut command.event),
                command.shared,
                self.held,
            ))
        };
        self.prompt.lock().insert(command.serial, Ok(event.clone()));
        event.when_ended::<Self>(command.serial);
    }

    /// Gives nothing until the command has ended. The callback can come after a wait has returned, so the driver
    /// is asked too.
    pub(super) fn prompt_profile(&self, serial: u64) -> Option<Profile> {
        let known = self.prompt.lock().get(&serial)?.clone();
        let event = match known {
            Ok(event) => event,
            Err(profile) => return Some(profile),
        };
        // SAFETY: the event is held. It stays so until the lock is free again.
        let profile = unsafe { profile(event.raw(), false) }?;
        self.prompt.lock().entry(serial).and_modify(|known| *known = Err(profile));
        Some(profile)
    }

    pub(super) fn forget_prompt(&self, serial: u64) {
        let _not_released_under_the_lock = self.prompt.lock().remove(&serial);
    }
}

impl Listener for Timing {
    /// For a cancelled command the status here is not that of a poll, and either may come first.
    fn ended(process: &Process, serial: u64, _: cl_int) {
        if let Some(timing) = &process.timing {
            timing.prompt_profile(serial);
        }
    }
}

/// A launch's event does not hold its arguments.
///
/// # Safety
/// The event must be valid.
unsafe fn may_hold_memory(event: cl_event) -> bool {
    // SAFETY: the caller vouches for the event, and the answer is a type of command.
    let kind: cl_command_type = unsafe { event_info(event, CL_EVENT_COMMAND_TYPE, 0) };
    !matches!(
        kind,
        CL_COMMAND_NDRANGE_KERNEL | CL_COMMAND_TASK | CL_COMMAND_MARKER | CL_COMMAND_BARRIER
    )
}
