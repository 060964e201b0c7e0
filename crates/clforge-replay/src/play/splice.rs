//! Puts commands of replay's own around one of the program's, by events alone.
//!
//! A barrier would do in an in-order queue. In another it would hold back commands that the program waits for.

use anyhow::{Context, Result};
use clforge::cl::{self, schema::Shape};
use clforge::sys::CL_COMPLETE;

use super::frame::{Frame, do_nothing};
use super::{Player, status};
use crate::data::WORD;
use crate::script::{Arg, Call, Id, Made, freed, kind};

/// Stands for an event that the program did not ask for. The script never counts this far.
const UNASKED: Id = Id::MAX;

impl<'t> Player<'t> {
    /// Issues a command with another wait list, and gives its event unless it was refused.
    pub fn issue_after(
        &mut self,
        call: &mut Call<'t>,
        events: &[cl::Event],
    ) -> Result<Option<cl::Event>> {
        let position = |name| call.command().position(name).context("its call has no wait list");
        let (count, list) = (position("num_events_in_wait_list")?, position("event_wait_list")?);
        let output = position("event")?;
        let handles =
            events.iter().map(|it| (WORD, Arg::Word(it.raw().expose_provenance() as u64)));
        call.args[count] = Arg::Word(events.len() as u64);
        call.args[list] =
            if events.is_empty() { Arg::Word(0) } else { Arg::Block(handles.collect()) };
        call.args[output] = Arg::Room(WORD);
        let id = call.made(kind::EVENT).unwrap_or_else(|| {
            let output = Some((output, 0));
            call.made.push(Made { id: UNASKED, kind: kind::EVENT, output, is_owned: true });
            UNASKED
        });
        self.issue(call)?;
        Ok(self.objects.event(id))
    }

    /// Whether a user event may be holding the command back.
    pub fn may_hold(&self, call: &Call) -> bool {
        self.waiting.may_hold(call.site.number)
    }

    /// Whether those commands have yet to copy the allocation.
    pub(super) fn is_being_copied(&self, allocation: Id) -> bool {
        self.copied.contains(&allocation)
            && self.waiting.before_frees.iter().any(|end| status(end) > CL_COMPLETE)
    }

    /// Makes a free do nothing if its memory is being copied, which then leaks.
    pub(super) fn keep_what_is_copied(&self, call: &Call, frame: &mut Frame) {
        if !freed(call).into_iter().any(|id| self.is_being_copied(id)) {
            return;
        }
        for ((param, arg), word) in
            call.command().params.iter().zip(&call.args).zip(&mut frame.words)
        {
            match (param.shape, arg) {
                // An enqueued free takes no null, but leaves the work to a callback.
                (Shape::Callback(_), _) => *word = do_nothing as *const () as u64,
                (_, Arg::Pointer(_)) => *word = 0,
                _ => {}
            }
        }
    }

    /// For a command that has just been issued. What waits for it will wait for this later event.
    pub fn prolong(&mut self, call: &Call, end: &cl::Event) -> Result<()> {
        if let Some(id) = call.made(kind::EVENT) {
            self.objects.replace_event(id, end.clone());
        }
        self.underway.iter_mut().for_each(|underway| underway.enter(call, Some(end.clone())));
        // The program does not know of it, and may change or free its memory.
        match self.may_hold(call) {
            true => self.waiting.before_frees.push(end.clone()),
            false => drop(self.waiting.wait(end, call.site)?),
        }
        Ok(())
    }
}
