//! Joins device times to the calls that enqueued the commands.

use std::collections::HashMap;

use clforge_api::Status;

use super::Process;
use super::cursor::{Cursor, Step};
use crate::format::{DEVICE_STREAM, tag};
use crate::varint::{take, unzigzag};

/// When a command ran. The times are nanoseconds since the trace began, like those of calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceTimes {
    /// The command queue's handle.
    pub queue: u64,
    /// `CL_PROFILING_COMMAND_QUEUED`.
    pub queued_ns: u64,
    /// `CL_PROFILING_COMMAND_SUBMIT`.
    pub submit_ns: u64,
    /// `CL_PROFILING_COMMAND_START`.
    pub start_ns: u64,
    /// `CL_PROFILING_COMMAND_END`.
    pub end_ns: u64,
    /// What the device's own clock showed at `queued_ns`.
    pub device_clock_ns: u64,
}

/// What became of an enqueued command, in a trace with device timing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Execution {
    /// It ran.
    Timed(DeviceTimes),
    /// It ended, and the driver gave neither an error nor its times.
    Untimed,
    /// It failed with this error code, or the query for its times did.
    Failed(Status),
    /// The trace ends before it was seen to end.
    Unfinished,
}

impl Execution {
    /// The code that the trace has for its end: `PROFILING_INFO_NOT_AVAILABLE` if it is [untimed](Self::Untimed).
    pub fn status(&self) -> Option<Status> {
        match *self {
            Self::Timed(_) => Some(Status::SUCCESS),
            Self::Untimed => Some(Status::PROFILING_INFO_NOT_AVAILABLE),
            Self::Failed(status) => Some(status),
            Self::Unfinished => None,
        }
    }
}

/// A command that is still pending after this many later ones have ended counts as unfinished.
const MOST_AHEAD: usize = 1 << 20;

/// Reads the device stream as far ahead of the calls as it has to.
#[derive(Debug)]
pub(super) struct DeviceReader {
    pub cursor: Cursor,
    ahead: HashMap<u64, Execution>,
    body: Vec<u8>,
}

impl Default for DeviceReader {
    fn default() -> Self {
        Self { cursor: Cursor::new(DEVICE_STREAM, 0), ahead: HashMap::new(), body: Vec::new() }
    }
}

impl DeviceReader {
    pub fn find(&mut self, process: &Process, wanted: u64) -> Execution {
        if !self.ahead.is_empty()
            && let Some(execution) = self.ahead.remove(&wanted)
        {
            return execution;
        }
        while self.ahead.len() < MOST_AHEAD {
            match self.cursor.step(process, &mut self.body) {
                Step::Record(tag::DEVICE) => match parse(&self.body, process) {
                    Some((serial, execution)) if serial == wanted => return execution,
                    found => self.ahead.extend(found),
                },
                Step::End => break,
                _ => {}
            }
        }
        Execution::Unfinished
    }
}

fn parse(mut body: &[u8], process: &Process) -> Option<(u64, Execution)> {
    let mut next = || take(&mut body);
    let (serial, queue, status) = (next()?, next()?, unzigzag(next()?) as i32);
    match Status::from_raw(status) {
        Status::SUCCESS => {}
        Status::PROFILING_INFO_NOT_AVAILABLE => return Some((serial, Execution::Untimed)),
        error => return Some((serial, Execution::Failed(error))),
    }
    let queued_ns = process.timeline.at_monotonic(next()?);
    let mut later = || Some(queued_ns.saturating_add_signed(unzigzag(next()?)));
    let (submit_ns, start_ns, end_ns) = (later()?, later()?, later()?);
    let times =
        DeviceTimes { queue, queued_ns, submit_ns, start_ns, end_ns, device_clock_ns: next()? };
    Some((serial, Execution::Timed(times)))
}
