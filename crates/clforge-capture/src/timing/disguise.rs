//! Turns profiling on for every queue, and keeps the program from noticing that.

use std::ptr::null_mut;
use std::sync::atomic::Ordering;

use clforge_sys::{
    CL_PROFILING_INFO_NOT_AVAILABLE, CL_QUEUE_ON_DEVICE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
    CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_PROPERTIES, CL_QUEUE_PROPERTIES_ARRAY, CL_SUCCESS,
    cl_command_queue, cl_device_id, cl_event,
};

use super::lenient::gives_times_unasked;
use super::twin::ask_twin;
use super::{Timing, queue_of};
use crate::encode::list_length;
use crate::quirks::{Quirks, name_of};
use crate::{Call, Query};

/// Whether profiling has to be added to a queue with these flags.
fn lacks_profiling(flags: u64) -> bool {
    flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE) == 0
}

impl Timing {
    /// Tries the tracer's version of a queue first. If that fails, the program's own gives the right error.
    fn create<P>(
        &self,
        device: cl_device_id,
        flags: Option<u64>,
        [original, profiled]: [Option<P>; 2],
        asked: Option<Vec<u64>>,
        create: impl Fn(P) -> cl_command_queue,
    ) -> cl_command_queue {
        let profiled = profiled.map(&create).filter(|queue| !queue.is_null());
        let queue = profiled.or_else(|| original.map(create)).unwrap_or(null_mut());
        // SAFETY: the driver has just accepted the device.
        let name = (!queue.is_null()).then(|| unsafe { name_of(device) }).flatten();
        let quirks = name.as_ref().map(Quirks::of).unwrap_or_default();
        self.held.sweeper.heed(quirks);
        self.has_quirks
            .fetch_or(quirks.makes_up_times || quirks.events_hold_memory, Ordering::Relaxed);
        self.has_hidden_profiling.fetch_or(profiled.is_some(), Ordering::Relaxed);
        let mut queues = self.queues.lock();
        let facts = queues.entry(queue.addr());
        facts.quirks = quirks;
        (facts.device, facts.hides_profiling) = (device.addr(), profiled.is_some());
        facts.is_in_order =
            flags.is_some_and(|flags| flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0);
        facts.asked = profiled.and(asked);
        queue
    }

    fn hides_profiling(&self, queue: cl_command_queue) -> bool {
        self.queues.lock().get(queue.addr()).is_some_and(|queue| queue.hides_profiling)
    }
}

impl Call {
    /// The disguise must last to the end.
    #[inline(always)]
    fn timing_even_if_finished(&mut self) -> Option<&'static Timing> {
        self.options()?.timing.as_ref()
    }

    pub fn create_queue(
        &mut self,
        device: cl_device_id,
        flags: u64,
        create: impl Fn(u64) -> cl_command_queue,
    ) -> cl_command_queue {
        let Some(timing) = self.timing_even_if_finished() else { return create(flags) };
        let profiled = lacks_profiling(flags).then_some(flags | CL_QUEUE_PROFILING_ENABLE);
        timing.create(device, Some(flags), [Some(flags), profiled], None, create)
    }

    pub fn create_queue_from_list(
        &mut self,
        device: cl_device_id,
        list: *const u64,
        create: impl Fn(*const u64) -> cl_command_queue,
    ) -> cl_command_queue {
        let Some(timing) = self.timing_even_if_finished() else { return create(list) };
        let length = if list.is_null() { Some(0) } else { list_length(self.memory(), list, &[]) };
        let asked: Option<Vec<u64>> = length.and_then(|length| {
            (0..length).map(|slot| self.read(list.wrapping_add(slot))).collect()
        });
        let profiled = asked.as_deref().and_then(with_profiling);
        let flags = asked.as_deref().map(|list| flags_at(list).map_or(0, |flags| list[flags]));
        timing.create(
            device,
            flags,
            [Some(list), profiled.as_deref().map(<[u64]>::as_ptr)],
            asked,
            create,
        )
    }

    /// For OpenCL 1.0's way of changing a queue. `set` takes the flags to change.
    ///
    /// # Safety
    /// `old` must be the pointer that `set` passes on.
    pub unsafe fn set_queue_properties(
        &mut self,
        queue: cl_command_queue,
        (flags, enable, old): (u64, u32, *mut u64),
        set: impl FnOnce(u64) -> i32,
    ) -> i32 {
        let is_heeded = |timing: &&Timing| {
            timing.queues.lock().get(queue.addr()).is_none_or(|it| !it.quirks.ignores_queue_changes)
        };
        let Some(timing) = self.timing_even_if_finished().filter(is_heeded) else {
            return set(flags);
        };
        let hidden = timing.hides_profiling(queue);
        let status = set(if enable == 0 { flags & !CL_QUEUE_PROFILING_ENABLE } else { flags });
        if hidden {
            let old = Query { name: 0, size: 8, value: old.cast(), size_ret: null_mut() };
            // SAFETY: the caller vouches for the pointer.
            unsafe { old.amend(status, |flags: u64| flags & !CL_QUEUE_PROFILING_ENABLE) };
        }
        if status == CL_SUCCESS {
            let mut queues = timing.queues.lock();
            let facts = queues.entry(queue.addr());
            facts.is_in_order &= flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
            if flags & CL_QUEUE_PROFILING_ENABLE != 0 {
                facts.hides_profiling = enable == 0;
                timing.has_hidden_profiling.fetch_or(enable == 0, Ordering::Relaxed);
            }
        }
        status
    }

    /// # Safety
    /// `ask` must pass a query about `queue` to the driver.
    pub unsafe fn query_queue(
        &mut self,
        queue: cl_command_queue,
        query: Query,
        ask: impl Fn(Query) -> i32,
    ) -> i32 {
        let Some(timing) =
            self.timing_even_if_finished().filter(|timing| timing.hides_profiling(queue))
        else {
            return ask(query);
        };
        let asked = timing.queues.lock().get(queue.addr()).and_then(|queue| queue.asked.clone());
        // SAFETY: the driver would have written to the same places.
        unsafe {
            if let (CL_QUEUE_PROPERTIES_ARRAY, Some(asked)) = (query.name, asked)
                && ask(Query { size: 0, value: null_mut(), size_ret: &mut 0, ..query })
                    == CL_SUCCESS
            {
                // A driver may hold its locks around a callback.
                if asked == [0]
                    && !self.thread().in_callback
                    && let Some(status) = ask_twin(queue, query)
                {
                    return status;
                }
                return query
                    .answer(&asked.iter().flat_map(|slot| slot.to_ne_bytes()).collect::<Vec<_>>());
            }
            let status = ask(query);
            if query.name == CL_QUEUE_PROPERTIES {
                query.amend(status, |flags: u64| flags & !CL_QUEUE_PROFILING_ENABLE);
            }
            status
        }
    }

    /// # Safety
    /// `ask` must pass a query about `event` to the driver, which looks at the event as this does.
    pub unsafe fn query_profile(
        &mut self,
        event: cl_event,
        query: Query,
        ask: impl Fn(Query) -> i32,
    ) -> i32 {
        let Some(timing) = self.timing_even_if_finished().filter(|_| !event.is_null()) else {
            return ask(query);
        };
        // SAFETY: the caller vouches for the event.
        let queue = unsafe { queue_of(event) }.addr();
        self.restore_errno();
        let facts =
            timing.queues.lock().get(queue).map(|it| (it.hides_profiling, it.device, it.quirks));
        let Some((true, device, quirks)) = facts else { return ask(query) };
        let mut is_lenient = timing.lenient.lock().get(&device).copied();
        // A driver may hold its locks around a callback.
        if is_lenient.is_none() && !self.thread().in_callback {
            // SAFETY: the caller vouches for the event, and so for the device of its queue.
            is_lenient = Some(unsafe { gives_times_unasked(event, device as _) } == Some(true));
            timing.lenient.lock().insert(device, is_lenient == Some(true));
        }
        if is_lenient.unwrap_or(quirks.gives_times_unasked) {
            ask(query)
        } else {
            CL_PROFILING_INFO_NOT_AVAILABLE
        }
    }
}

/// The index of the flags in a queue's property list.
fn flags_at(list: &[u64]) -> Option<usize> {
    let pair = list.chunks_exact(2).position(|pair| pair[0] == u64::from(CL_QUEUE_PROPERTIES))?;
    Some(2 * pair + 1)
}

/// A queue's property list with profiling added, unless it has that or cannot.
fn with_profiling(list: &[u64]) -> Option<Vec<u64>> {
    let mut list = if list.is_empty() { vec![0] } else { list.to_vec() };
    match flags_at(&list) {
        Some(flags) if lacks_profiling(list[flags]) => list[flags] |= CL_QUEUE_PROFILING_ENABLE,
        Some(_) => return None,
        None => drop(list.splice(..0, [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_PROFILING_ENABLE])),
    }
    Some(list)
}
