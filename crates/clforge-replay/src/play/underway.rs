//! Every command that may not have ended. While a user event holds some back, no marker can stand for the others.

use std::collections::HashMap;

use clforge::cl;
use clforge::cl::schema::Role;

use super::unended::Unended;
use crate::script::Call;

#[derive(Default)]
pub struct Underway {
    free: Unended<()>,
    /// By the number of their call.
    held: HashMap<u64, cl::Event>,
}

impl Underway {
    /// For a call that has succeeded, with the event of its command.
    pub fn enter(&mut self, call: &Call, event: Option<cl::Event>) {
        // These use no memory, and PoCL holds one back behind commands that are not in its wait list.
        let only_orders = matches!(call.role(), Some(Role::Marker | Role::Barrier));
        match event.filter(|_| !only_orders) {
            Some(event) if call.is_held => drop(self.held.insert(call.site.number, event)),
            Some(event) => self.free.push(event, ()),
            None => {}
        }
        let released = call.released.iter().filter_map(|number| self.held.remove(number));
        // After a failure, a command may still be waiting for another user event.
        released.filter(|_| !call.is_cancellation()).for_each(|event| self.free.push(event, ()));
    }

    /// Gives up those that nothing holds back.
    pub fn take_free(&mut self) -> impl Iterator<Item = cl::Event> {
        self.free.take().map(|(event, ())| event)
    }
}
