//! Device timing and contents hold events until their commands end. This keeps the program from noticing.

mod devices;
mod sweeper;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_void;
use std::ptr::with_exposed_provenance_mut;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use clforge_sys::*;
use clforge_trace::write::Mutex;

use self::sweeper::Sweeper;
pub use self::sweeper::stop_sweeper;
use crate::patience::Patience;
use crate::query::read_list;
use crate::{Busy, Call, Query, attach};

#[derive(Default)]
pub struct Held {
    shared: Mutex<Shared>,
    /// Contexts that have a destructor callback.
    watched: Mutex<BTreeSet<usize>>,
    has_cancelled: AtomicBool,
    /// The queues that [outlast their context](crate::quirks::Quirks::frees_context_before_queue), with their sub-devices.
    fragile_queues: Mutex<BTreeMap<usize, usize>>,
    /// So that other programs need not lock that map for each event.
    has_fragile_queue: AtomicBool,
    /// How many [`Reference`](crate::reference::Reference)s there are.
    pub adopted: AtomicUsize,
    pub sweeper: Sweeper,
}

/// The events and sub-devices that the program has too.
#[derive(Default)]
struct Shared {
    /// How many references the tracer has to each.
    references: BTreeMap<usize, u32>,
    /// Which of them are sub-devices.
    devices: BTreeSet<usize>,
    /// Threads that have changed a count here or in the driver, and not yet in the other.
    changing: usize,
}

impl Held {
    /// Whether the program has failed a user event, so that commands may have failed although later ones succeed.
    pub fn has_cancelled(&self) -> bool {
        self.has_cancelled.load(Ordering::SeqCst)
    }

    /// For the last status of a user event, or of a command that one has held back.
    pub fn note_status(&self, status: cl_int) {
        if status != CL_COMPLETE {
            self.has_cancelled.store(true, Ordering::SeqCst);
        }
    }

    /// Takes a reference to an event of the program's, and says whether it could.
    ///
    /// # Safety
    /// The event must be valid.
    pub unsafe fn share(&self, event: cl_event) -> bool {
        let retain = attach::loader().and_then(|loader| loader.clRetainEvent);
        // SAFETY: the caller vouches for the event.
        let is_held = retain.is_some_and(|retain| unsafe { retain(event) } == CL_SUCCESS);
        if is_held {
            *self.shared.lock().references.entry(event.addr()).or_default() += 1;
        }
        is_held
    }

    /// Each event comes with whether it was [shared](Self::share).
    ///
    /// # Safety
    /// The caller gives up a reference to each.
    pub unsafe fn release(&self, events: impl Iterator<Item = (usize, bool)> + Clone) {
        let Some(release) = attach::loader().and_then(|loader| loader.clReleaseEvent) else {
            return;
        };
        let mut known = events.clone().filter(|(_, is_shared)| *is_shared).peekable();
        let any_is_shared = known.peek().is_some();
        if any_is_shared {
            let mut shared = self.shared.lock();
            shared.changing += 1;
            for (event, _) in known {
                if let Some(count @ 2..) = shared.references.remove(&event) {
                    shared.references.insert(event, count - 1);
                }
            }
        }
        let has_fragile_queue = self.has_fragile_queue.load(Ordering::Relaxed);
        for (event, _) in events {
            let event = with_exposed_provenance_mut(event);
            // SAFETY: the caller has the reference.
            unsafe {
                if has_fragile_queue {
                    self.keep_device_of(event);
                }
                release(event);
            }
        }
        if any_is_shared {
            self.shared.lock().changing -= 1;
        }
    }

    /// Whether the event would keep a destructor callback waiting, now that `owner` is being released.
    ///
    /// # Safety
    /// The caller must hold a reference to the event.
    pub unsafe fn is_in_the_way(&self, event: usize, owner: usize) -> bool {
        let ask = |name| {
            let query = attach::loader()?.clGetEventInfo?;
            // SAFETY: the caller vouches for the event, and the buffer has the size given.
            read_list::<usize>(|size, value, size_ret| unsafe {
                query(with_exposed_provenance_mut(event), name, size, value, size_ret)
            })?
            .pop()
        };
        ask(CL_EVENT_CONTEXT).is_some_and(|context| {
            let is_watched = self.watched.lock().contains(&context);
            is_watched && (context == owner || ask(CL_EVENT_COMMAND_QUEUE) == Some(owner))
        })
    }
}

#[inline(always)]
fn counts_references(name: u32) -> bool {
    matches!(
        name,
        CL_DEVICE_REFERENCE_COUNT
            | CL_CONTEXT_REFERENCE_COUNT
            | CL_QUEUE_REFERENCE_COUNT
            | CL_MEM_REFERENCE_COUNT
            | CL_PROGRAM_REFERENCE_COUNT
            | CL_KERNEL_REFERENCE_COUNT
            | CL_EVENT_REFERENCE_COUNT
    )
}

impl Busy {
    /// Whether the tracer may have to change the answer, for a query of an object other than an event's times.
    #[inline(always)]
    pub fn may_disguise(&self, name: u32) -> bool {
        match name {
            CL_QUEUE_PROPERTIES | CL_QUEUE_PROPERTIES_ARRAY => self.hides_profiling(),
            // A callback's thread may still hold an event whose times have been collected.
            _ => counts_references(name),
        }
    }
}

impl Call {
    /// An event that the tracer still holds may keep other objects alive, so their counts are asked for without.
    #[inline(always)]
    pub fn before_query(&mut self, name: u32) {
        if counts_references(name) {
            self.collect_all();
        }
    }

    /// A driver may hold an event's lock while it runs a callback.
    fn collect_all(&mut self) {
        if !self.thread().in_callback {
            self.collect_all_times();
            self.collect_contents();
        }
    }

    /// # Safety
    /// `ask` must pass a query about `event` to the driver.
    #[inline(always)]
    pub unsafe fn query_event(
        &mut self,
        event: cl_event,
        query: Query,
        ask: impl Fn(Query) -> i32,
    ) -> i32 {
        if query.name != CL_EVENT_REFERENCE_COUNT {
            return ask(query);
        }
        // SAFETY: the caller vouches for `ask`.
        unsafe { self.count_references(event.addr(), query, &ask) }
    }

    /// Leaves out the tracer's references. Another thread may be taking or releasing one, and then the driver is asked again,
    /// but not for ever: the release may have led to a callback that waits for this thread.
    ///
    /// # Safety
    /// `ask` must pass a query about `object` to the driver.
    #[inline(never)]
    unsafe fn count_references(
        &mut self,
        object: usize,
        query: Query,
        ask: &dyn Fn(Query) -> i32,
    ) -> i32 {
        const PATIENCE: Duration = Duration::from_millis(200);
        let (held, may_wait) = (&self.process().held, !self.thread().in_callback);
        let mut patience = Patience::default();
        let look = || {
            let shared = held.shared.lock();
            (shared.references.get(&object).copied().unwrap_or(0), shared.changing == 0)
        };
        loop {
            let (before, was_quiet) = look();
            let status = ask(query);
            let (own, is_quiet) = look();
            if (was_quiet && is_quiet && own == before) || !may_wait || !patience.nap(PATIENCE) {
                // SAFETY: the caller vouches that the driver has answered there.
                unsafe { query.amend(status, |count: u32| count.saturating_sub(own)) };
                return status;
            }
        }
    }

    /// It is due before the program gives a user event this status.
    pub fn before_ending_user_event(&mut self, status: i32) {
        self.process().held.note_status(status);
    }

    /// For a context that is getting a destructor callback.
    pub fn watch_context(&mut self, context: cl_context) {
        let process = self.process();
        if process.timing.is_some() || process.contents.is_some() {
            process.held.watched.lock().insert(context.addr());
        }
    }

    /// It is due before the program releases a context or a queue. An event keeps its context alive, and a
    /// program that goes on to wait for the destructor callback makes no further call in which to let go.
    pub fn before_releasing(&mut self, owner: *const c_void) {
        let process = self.process();
        let is_watching = !process.held.watched.lock().is_empty();
        let mut has_let_go = false;
        if !self.thread().in_callback {
            // Afterwards the program may take the memory of a read to be its own again.
            self.collect_contents();
            if is_watching {
                self.collect_all_times();
                self.give_up_contents(owner.addr());
                has_let_go = self.give_up_times(owner.addr());
            }
        }
        if is_watching && !has_let_go {
            process.start_sweeper();
        }
    }
}
