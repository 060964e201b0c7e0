//! Every command that may not have ended. While a user event holds some back, no marker can stand for the others.

use std::collections::HashMap;

use clforge::cl::schema::Role;
use clforge::cl::{self, EventInfo};

use super::unended::Unended;
use crate::script::Call;

#[derive(Default)]
pub struct Underway {
    free: Unended<()>,
    /// By the number of their call.
    held: HashMap<u64, cl::Event>,
    /// Those that may or may not be able to run, and so are not waited for.
    doubtful: Unended<()>,
    /// From then on, Intel's runtime may be holding back a command that seems free.
    pub has_cancelled: bool,
}

impl Underway {
    /// For a call that has succeeded, with the event of its command.
    pub fn enter(&mut self, call: &Call, event: Option<cl::Event>) {
        // These use no memory, and PoCL holds one back behind commands that are not in its wait list.
        let only_orders = matches!(call.role(), Some(Role::Marker | Role::Barrier));
        match event.filter(|_| !only_orders) {
            Some(event) if call.is_doomed => self.doubtful.push(event, ()),
            Some(event) if call.is_held => drop(self.held.insert(call.site.number, event)),
            Some(event) => self.free.push(event, ()),
            None => {}
        }
        self.has_cancelled |= call.is_cancellation();
        for event in call.released.iter().filter_map(|number| self.held.remove(number)) {
            // After a failure, a command may still be waiting for another user event.
            match call.is_cancellation() {
                true => self.doubtful.push(event, ()),
                false => self.free.push(event, ()),
            }
        }
    }

    /// For those that nothing holds back, in one context or in all. Tells whether each wait has succeeded.
    pub fn wait(
        &mut self,
        context: Option<cl::Context>,
        wait: impl Fn(&cl::Event) -> bool,
    ) -> bool {
        let is_foreign = |event: &cl::Event| {
            let pair = context.as_ref().zip(event.info(EventInfo::CONTEXT).ok());
            pair.is_some_and(|(wanted, own)| own.0 as usize != wanted.raw().addr())
        };
        let (others, wanted): (Vec<_>, Vec<_>) =
            self.free.take().partition(|(event, ())| is_foreign(event));
        others.into_iter().for_each(|(event, ())| self.free.push(event, ()));
        let left: Vec<_> = wanted.into_iter().skip_while(|(event, ())| wait(event)).collect();
        let have_ended = left.is_empty();
        left.into_iter().for_each(|(event, ())| self.doubtful.push(event, ()));
        have_ended
    }

    /// Whether every command that has not ended is known to be either free or held.
    pub fn knows_all(&mut self) -> bool {
        self.doubtful.have_all_ended()
    }
}
