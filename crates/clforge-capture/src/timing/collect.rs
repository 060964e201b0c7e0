//! Reads the times of ended commands, and puts them on the host's clock.

use std::collections::{BTreeMap, VecDeque};
use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::atomic::Ordering;

use clforge_sys::{
    CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, CL_PROFILING_COMMAND_END,
    CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_SUBMIT,
    CL_PROFILING_INFO_NOT_AVAILABLE, CL_SUCCESS, cl_event,
};
use clforge_trace::format::{DEVICE_STREAM, tag};
use clforge_trace::write::{Stream, TraceFile};

use super::Timing;
use super::queues::{Extent, Pending, Queue};
use crate::attach;
use crate::reference::event_info;

/// NVIDIA's driver answers three times as slowly until it has been asked about its newest command, and has found it
/// ended. So that command is asked about up to this many times, between the first few others.
const GLANCES: u32 = 8;

/// On the stack: a large allocation makes glibc merge the small blocks that the driver would reuse.
const BATCH: usize = 16;
/// A program that never waits has this many events released at once.
const MOST_SPENT: usize = 1024;

/// Queued, submit, start and end on the device's clock, or why there are none.
pub(super) type Profile = Result<[u64; 4], i32>;

impl Timing {
    #[inline(never)]
    pub(super) fn collect(&self, extent: Extent) {
        self.held.sweeper.make_way(|sweeper| &sweeper.times);
        self.collect_unclaimed(extent);
    }

    pub(super) fn collect_unclaimed(&self, extent: Extent) {
        self.release_spent();
        self.each_busy_queue(|queue| {
            self.collect_queue(queue, extent, |ended| self.release(ended.iter().map(|it| &it.0)));
        });
        self.held.release_devices(Some(self));
    }

    /// For a queue that is at work. Its events are released later, when that no longer takes locks from the driver's threads.
    pub(super) fn collect_in_passing(&self, queue: usize, extent: Extent) {
        let mut count = 0;
        self.collect_queue(queue, extent, |ended| {
            let spent = &mut self.queues.lock().spent;
            spent.extend(ended.iter().map(|(command, _)| *command));
            count = spent.len();
        });
        if count >= MOST_SPENT {
            self.release_spent();
        }
    }

    pub(super) fn release_spent(&self) {
        let mut batch = [Pending::default(); BATCH];
        loop {
            let mut queues = self.queues.lock();
            let count = queues.spent.len().min(BATCH);
            if count == 0 {
                return;
            }
            batch.iter_mut().zip(queues.spent.drain(..count)).for_each(|(to, from)| *to = from);
            drop(queues);
            self.release(batch[..count].iter());
        }
    }

    /// The table is not locked during a visit.
    pub(super) fn each_busy_queue(&self, mut visit: impl FnMut(usize)) {
        let next = |from| self.queues.lock().next_busy(from);
        let mut from = 0;
        while let Some(queue) = next(from) {
            visit(queue);
            from = queue + 1;
        }
    }

    /// `let_go` gets the commands whose times have been stored.
    fn collect_queue(
        &self,
        address: usize,
        extent: Extent,
        mut let_go: impl FnMut(&[(Pending, Profile)]),
    ) {
        let mut queues = self.queues.lock();
        let (&Queue { device, is_in_order, .. }, mut pending) = queues.take(address);
        drop(queues);
        let mut running = VecDeque::new();
        let (mut batch, mut count) = ([(Pending::default(), Err(0)); BATCH], 0);
        let mut settle = |ended: &[(Pending, Profile)]| {
            self.times.lock().write(address, device, ended);
            let_go(ended);
        };
        let mut glances = GLANCES;
        // Every command that was enqueued before these ticks has been overtaken by one that succeeded.
        let mut overtaken_before = 0;
        while let Some(&command) = pending.front() {
            let newest = pending[pending.len() - 1];
            if glances > 0 && pending.len() > 1 && !newest.is_prompt() {
                // SAFETY: the tracer holds a reference to each pending event.
                let status = unsafe { outcome(with_exposed_provenance_mut(newest.event)) };
                glances = if status.is_some() { 0 } else { glances - 1 };
                if status == Some(CL_COMPLETE) && is_in_order && !self.held.has_cancelled() {
                    overtaken_before = newest.enqueued[0];
                }
            }
            let event = with_exposed_provenance_mut(command.event);
            let profile = match command.is_prompt() {
                true => self.prompt_profile(command.serial),
                // SAFETY: the tracer holds a reference to the event.
                false => unsafe { profile(event, command.enqueued[1] < overtaken_before) },
            };
            match profile {
                Some(profile) => (batch[count], count) = ((command, profile), count + 1),
                None if extent == Extent::All => running.push_back(command),
                None => break,
            }
            pending.pop_front();
            if count == batch.len() {
                settle(&batch[..std::mem::take(&mut count)]);
            }
        }
        pending.append(&mut running);
        if count > 0 {
            settle(&batch[..count]);
        }
        self.queues.lock().put_back(address, pending, extent);
    }

    pub(super) fn release<'a>(&self, commands: impl Iterator<Item = &'a Pending> + Clone) {
        commands.clone().filter(|it| it.is_prompt()).for_each(|it| self.forget_prompt(it.serial));
        let held = commands.clone().filter(|command| !command.is_prompt());
        // SAFETY: the tracer holds a reference to the event of each, and they are no longer pending.
        unsafe { self.held.release(held.map(|command| (command.event, command.shared))) };
        self.released.fetch_add(commands.count() as u64, Ordering::Release);
    }
}

/// `CL_COMPLETE` or an error, once the command has ended.
///
/// # Safety
/// The caller must hold a reference to the event.
unsafe fn outcome(event: cl_event) -> Option<i32> {
    // SAFETY: the caller vouches for the event, and a status is an `i32`.
    let status = unsafe { event_info(event, CL_EVENT_COMMAND_EXECUTION_STATUS, CL_COMPLETE) };
    (status <= CL_COMPLETE).then_some(status)
}

/// Gives nothing until the command has ended. One that `is_overtaken` has, and is spared the query for its status,
/// which is a sixth of the work of collecting. NVIDIA's driver answers for a failed command too, with an earlier
/// command's start and end, and zeroes for the other two.
///
/// # Safety
/// The caller must hold a reference to the event.
pub(super) unsafe fn profile(event: cl_event, is_overtaken: bool) -> Option<Profile> {
    // SAFETY: the caller vouches for the event.
    unsafe {
        if is_overtaken
            && let Ok(times) = times(event)?
            && !times.contains(&0)
        {
            return Some(Ok(times));
        }
        match outcome(event)? {
            CL_COMPLETE => times(event),
            error => Some(Err(error)),
        }
    }
}

/// # Safety
/// The caller must hold a reference to the event.
unsafe fn times(event: cl_event) -> Option<Profile> {
    let (query, mut status) = (attach::loader()?.clGetEventProfilingInfo?, CL_SUCCESS);
    let names = [
        CL_PROFILING_COMMAND_QUEUED,
        CL_PROFILING_COMMAND_SUBMIT,
        CL_PROFILING_COMMAND_START,
        CL_PROFILING_COMMAND_END,
    ];
    let times = names.map(|name| {
        let mut time = 0_u64;
        if status == CL_SUCCESS {
            // SAFETY: the caller vouches for the event, and the buffer has the size given.
            status = unsafe { query(event, name, 8, (&raw mut time).cast(), null_mut()) };
        }
        time
    });
    Some(match (status, times) {
        // Intel's runtime calls a cancelled command complete, and gives it an end but no start.
        (CL_SUCCESS, [queued, submit, 0, _]) if queued != 0 || submit != 0 => {
            Err(CL_PROFILING_INFO_NOT_AVAILABLE)
        }
        // rusticl gives these until it has real times.
        (CL_SUCCESS, [0, 1, 2, 3]) => Err(CL_PROFILING_INFO_NOT_AVAILABLE),
        (CL_SUCCESS, _) => Ok(times),
        _ => Err(status),
    })
}

/// The stream of device times, which all threads share.
pub struct Times {
    file: &'static TraceFile,
    stream: Stream<'static>,
    /// Host time less device time, by device.
    offsets: BTreeMap<usize, i64>,
}

impl Times {
    pub fn new(file: &'static TraceFile) -> Self {
        Self { file, stream: Stream::new(file, DEVICE_STREAM, 0), offsets: BTreeMap::new() }
    }

    pub fn flush(&mut self) {
        self.stream.flush();
    }

    pub fn write(&mut self, queue: usize, device: usize, ended: &[(Pending, Profile)]) {
        let to_monotonic = self.file.converter();
        let offset = self.offsets.entry(device).or_insert(i64::MIN);
        for (command, profile) in ended {
            let mut record = self.stream.record(tag::DEVICE);
            record.integer(command.serial);
            record.integer(queue as u64);
            record.signed(profile.err().unwrap_or(CL_SUCCESS).into());
            if let Ok([queued, submit, start, end]) = *profile {
                // Some drivers leave the first two at zero.
                let submit = if submit == 0 { start } else { submit };
                let queued = if queued == 0 { submit } else { queued };
                *offset = align(*offset, queued, command.enqueued.map(&to_monotonic));
                record.integer(queued.wrapping_add_signed(*offset));
                for time in [submit, start, end] {
                    record.signed(time.wrapping_sub(queued) as i64);
                }
                record.integer(queued);
            }
            record.commit_untimed();
        }
    }
}

/// A command is queued while its enqueue runs, which bounds the offset between the clocks. Moving it no further
/// than those bounds demand follows drift and keeps the commands of a device in order, and needs no
/// `clGetDeviceAndHostTimer`, which most drivers lack.
fn align(offset: i64, queued: u64, enqueue: [u64; 2]) -> i64 {
    let [earliest, latest] = enqueue.map(|time| time.wrapping_sub(queued) as i64);
    offset.min(latest).max(earliest)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_offset_moves_only_when_it_must() {
        let first = super::align(i64::MIN, 5_000, [100, 200]);
        assert_eq!(first, -4_900);
        assert_eq!(super::align(first, 6_000, [1_050, 1_150]), first);
        assert_eq!(super::align(first, 6_000, [1_120, 1_150]), -4_880);
        assert_eq!(super::align(first, 6_000, [1_000, 1_060]), -4_940);
    }
}
