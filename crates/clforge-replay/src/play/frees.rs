//! Frees that are not enqueued, while a user event may be holding commands back.
//!
//! One may block until another thread sets that event, so it is made where it had returned. Until then, held commands
//! may use its memory.

use std::sync::atomic::Ordering;

use clforge::cl::dynamic::Function;

use super::Player;
use super::frame::Frame;
use super::underway::Underway;
use crate::CURRENT_CALL;
use crate::report::Site;
use crate::script::Id;

pub struct Free<'t> {
    pub site: Site<'t>,
    pub is_blocking: bool,
    pub allocation: Id,
    pub function: Function,
    pub frame: Frame,
}

impl Player<'_> {
    pub(super) fn free(&mut self, Free { site, is_blocking, allocation, function, frame }: Free) {
        CURRENT_CALL.store(site.number, Ordering::Relaxed);
        let could_hang = is_blocking && self.waiting.may_hold_a_free();
        // The free would not wait for the copies that follow an extracted launch.
        let has_copies = is_blocking && !self.waiting.before_frees.is_empty();
        if could_hang || (has_copies && self.underway.as_ref().is_some_and(|it| !it.has_cancelled))
        {
            let live = self.objects.get(allocation).and_then(|live| live.allocation.as_ref());
            self.wait_for_unheld(site, live.map(|it| it.context.clone()));
        }
        let is_known_to_be_idle = self.underway.as_mut().is_some_and(Underway::knows_all);
        if self.is_being_copied(allocation) || (could_hang && !is_known_to_be_idle) {
            // It leaks.
        } else if could_hang {
            // SAFETY: the program's free had returned, so no held command uses it, and the context's others have ended.
            unsafe { self.objects.release(allocation) };
        } else {
            // SAFETY: the program's call had the context and the allocation until it returned, which is now.
            unsafe { function.call(&frame.words) };
        }
        self.forget(allocation);
    }
}
