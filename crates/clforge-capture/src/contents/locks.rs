//! The events whose locks the driver may be holding on this thread. The tracer neither asks about nor releases them.

use clforge_sys::{CL_COMPLETE, cl_int};

use crate::quirks::Quirks;

/// Each is the newest command's serial number at that moment. A command that has come since is free.
#[derive(Default)]
pub struct Locks {
    /// When a callback that is still running was told of a stage before the end.
    early_stage: u64,
    /// When the thread last set a user event.
    user_event: u64,
}

impl Locks {
    /// For a callback that lies in no other.
    pub fn begin_callback(&mut self) {
        self.early_stage = 0;
    }

    pub(super) fn reach(&mut self, status: cl_int, newest: u64) {
        if status > CL_COMPLETE {
            self.early_stage = newest;
        }
    }

    pub(super) fn set_user_event(&mut self, newest: u64) {
        self.user_event = newest;
    }

    /// For a thread that is in a callback.
    pub(super) fn may_cover(&self, serial: u64, quirks: Quirks) -> bool {
        (quirks.locks_events_at_early_stages && serial <= self.early_stage)
            || (quirks.locks_events_behind_user_events && serial <= self.user_event)
    }
}
