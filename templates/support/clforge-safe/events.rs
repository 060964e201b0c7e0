//! What an enqueued command waits for, and whether it makes an event.

use std::ptr;

use clforge_sys::cl_event;

use crate::call::Call;
use crate::{CommandQueue, CommandQueueInfo, Event, EventInfo, Result};

/// The last argument of an enqueued command: the events that it waits for.
///
/// A reference to an event or to several, even `&[]`, makes the method return the command's own [`Event`].
/// [`NoEvent`] makes it return `()`, which spares the driver some work.
///
/// Only this crate implements it.
pub trait WaitList {
    /// [`Event`] or `()`.
    type Output;

    #[doc(hidden)]
    fn events(&self) -> &[Event];

    /// Whether the driver is asked for an event.
    #[doc(hidden)]
    const WANTS_EVENT: bool;

    #[doc(hidden)]
    fn output(event: Option<Event>, _: Sealed) -> Option<Self::Output>;
}

/// Cannot be named outside this crate.
pub struct Sealed;

impl Call<'_> {
    pub fn own_context(self, queue: &CommandQueue, events: &[Event]) -> Result<()> {
        for (index, event) in events.iter().enumerate() {
            let own = queue.info(CommandQueueInfo::CONTEXT)?.raw().addr();
            // OpenCL 1.0 lacks the name.
            if event.info(EventInfo::CONTEXT).is_ok_and(|its| its.0 as usize != own) {
                return Err(self.invalid(&format!("event {index} belongs to another context")));
            }
        }
        Ok(())
    }
}

/// Where the driver is to put the new event.
#[inline]
pub fn place<W: WaitList>(raw: &mut cl_event) -> *mut cl_event {
    if W::WANTS_EVENT { raw } else { ptr::null_mut() }
}

/// # Safety
/// `raw` is null, or an event that a command has just made.
#[inline]
pub unsafe fn output<W: WaitList>(call: Call, raw: cl_event) -> Result<W::Output> {
    // SAFETY: the command has made the event for this caller.
    let event = unsafe { Event::from_raw(raw) };
    W::output(event, Sealed).ok_or_else(|| call.bad_answer("it succeeded, but gave no event"))
}

/// Waits for these events, and makes none. [`NoEvent::NOW`] waits for nothing.
#[derive(Clone, Copy, Debug)]
pub struct NoEvent<'a>(pub &'a [Event]);

impl NoEvent<'static> {
    /// Neither waits for an event nor makes one.
    pub const NOW: Self = Self(&[]);
}

macro_rules! with_event {
    ($([$($generics:tt)*] $type:ty: $this:ident => $events:expr;)*) => {$(
        impl<$($generics)*> WaitList for &$type {
            type Output = Event;
            const WANTS_EVENT: bool = true;

            #[inline]
            fn events(&self) -> &[Event] {
                let $this = *self;
                $events
            }

            #[inline]
            fn output(event: Option<Event>, _: Sealed) -> Option<Event> {
                event
            }
        }
    )*};
}

with_event! {
    [] Event: event => std::slice::from_ref(event);
    [] [Event]: events => events;
    [] Vec<Event>: events => events;
    [const N: usize] [Event; N]: events => events;
}

impl WaitList for NoEvent<'_> {
    type Output = ();
    const WANTS_EVENT: bool = false;

    #[inline]
    fn events(&self) -> &[Event] {
        self.0
    }

    #[inline]
    fn output(_: Option<Event>, _: Sealed) -> Option<()> {
        Some(())
    }
}
