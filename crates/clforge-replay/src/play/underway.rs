//! Every command that may not have ended. While a user event holds some back, no marker can stand for the others.

use std::collections::{BTreeMap, HashMap};

use clforge::cl;
use clforge::cl::schema::Role;
use clforge::sys::CL_COMPLETE;

use super::waiting::status;
use crate::script::Call;

/// Each command goes by the number of its call.
#[derive(Default)]
pub struct Underway {
    free: BTreeMap<u64, cl::Event>,
    held: HashMap<u64, cl::Event>,
    /// How many were free when those that had ended were last sorted out.
    kept: usize,
}

impl Underway {
    /// For a call that has succeeded, with the event of its command.
    pub fn enter(&mut self, call: &Call, event: Option<cl::Event>) {
        // These use no memory, and PoCL holds one back behind commands that are not in its wait list.
        let only_orders = matches!(call.role(), Some(Role::Marker | Role::Barrier));
        let own = event.filter(|_| !only_orders).map(|event| (call.site.number, event));
        if call.is_held {
            self.held.extend(own)
        } else {
            self.free.extend(own)
        }
        let released = call.released.iter().filter_map(|number| self.held.remove_entry(number));
        // After a failure, a command may still be waiting for another user event.
        self.free.extend(released.filter(|_| !call.is_cancellation()));
        if self.free.len() > 2 * self.kept + 16 {
            self.free.retain(|_, event| status(event) > CL_COMPLETE);
            self.kept = self.free.len();
        }
    }

    /// Gives up those that nothing holds back.
    pub fn take_free(&mut self) -> impl Iterator<Item = cl::Event> {
        std::mem::take(&mut self.free).into_values()
    }
}
