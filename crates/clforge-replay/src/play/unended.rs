//! Events that are kept only until their commands end. On Intel's runtime an event keeps its buffers alive.

use std::collections::VecDeque;

use clforge::cl;
use clforge::sys::CL_COMPLETE;

use super::waiting::status;

/// Each event comes with something that its command needs. They are in no order.
pub struct Unended<T>(VecDeque<(cl::Event, T)>);

impl<T> Default for Unended<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> Unended<T> {
    pub fn push(&mut self, event: cl::Event, needed: T) {
        // Passing over two for each new one brings every entry round, at a constant cost.
        for _ in 0..2 {
            let mut oldest = std::iter::from_fn(|| self.0.pop_front());
            let unended = oldest.find(|(event, _)| status(event) > CL_COMPLETE);
            self.0.extend(unended);
        }
        self.0.push_back((event, needed));
    }

    pub fn have_all_ended(&mut self) -> bool {
        while self.0.front().is_some_and(|(event, _)| status(event) <= CL_COMPLETE) {
            self.0.pop_front();
        }
        self.0.is_empty()
    }

    pub fn take(&mut self) -> impl Iterator<Item = (cl::Event, T)> {
        self.0.drain(..)
    }
}
