//! CTF 1.8, with the events that THAPI writes.
//!
//! `layout` derives each command's two events from the trace's schema, `metadata` declares them, and `stream` puts
//! them in packets. A host has one stream, since a reader keeps every stream's file open.

mod layout;
mod metadata;
mod stream;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::UNIX_EPOCH;
use std::{fs, io};

use clforge_api::schema::Schema;
use clforge_sys::{CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE};
use clforge_trace::{Execution, Process, RawCall, Trace};

use self::layout::{Layout, Recorded};
use self::stream::{Event, Stream};
use crate::names::file_name;
use crate::walk::{word, word_bytes};

const PROFILING_ID: u32 = 0;
const RESULTS_ID: u32 = 1;
/// An exit's ID follows its entry's.
const FIRST_CALL_ID: u32 = 2;

/// Writes a CTF trace for each host, in a folder of its own under `folder`. `babeltrace2 FOLDER` merges them.
///
/// Events and fields are named as in THAPI's `opencl_model.yaml`, which has no events for callbacks.
///
/// # Errors
/// Unless the folder is new or empty, and can be written.
pub fn export_ctf(trace: &Trace, folder: impl AsRef<Path>) -> io::Result<()> {
    let folder = folder.as_ref();
    crate::claim_folder(folder)?;
    let mut classes = Classes::default();
    let firsts: Vec<usize> = trace.processes().iter().map(|it| classes.first_of(it)).collect();
    let started = trace.started().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let mut hosts: BTreeMap<&str, usize> =
        trace.processes().iter().map(|it| (it.host(), 0)).collect();
    // A reader refuses a folder without any trace.
    hosts.extend(hosts.is_empty().then_some(("", 0)));
    let (mut folders, mut streams) = (Vec::new(), Vec::new());
    for (host, position) in &mut hosts {
        *position = streams.len();
        let folder = folder.join(format!("{}-{}", *position + 1, file_name(host)));
        fs::create_dir_all(&folder)?;
        streams.push(Stream::create(folder.join("stream"))?);
        folders.push(folder);
    }
    let places: Vec<usize> = trace.processes().iter().map(|it| hosts[it.host()]).collect();
    let (mut calls, mut ordinal) = (trace.calls(), 0);
    while let Some(call) = calls.next() {
        if !call.is_callback() {
            let process = call.process().position();
            let class = firsts[process] + call.command_index();
            write_call(
                &call,
                ordinal,
                class,
                &classes.layouts[class],
                &mut streams[places[process]],
            )?;
            ordinal += 1;
        }
    }
    streams.into_iter().try_for_each(Stream::finish)?;
    // It comes last, so that no reader takes an export that was cut short for a whole one.
    hosts.keys().zip(folders).try_for_each(|(host, folder)| {
        let metadata = metadata::text(host, started.unwrap_or_default(), &classes.layouts);
        fs::write(folder.join("metadata"), metadata)
    })
}

/// The commands of every schema in the trace. Processes that were recorded alike share theirs.
#[derive(Default)]
struct Classes<'t> {
    layouts: Vec<Layout<'t>>,
    known: Vec<(&'t Schema, usize, usize)>,
}

impl<'t> Classes<'t> {
    /// The position of the process's first command.
    fn first_of(&mut self, process: &'t Process) -> usize {
        let (schema, width) = (process.schema(), word_bytes(process));
        let same = self.known.iter().find(|it| std::ptr::eq(it.0, schema) && it.1 == width);
        if let Some(&(.., first)) = same {
            return first;
        }
        let first = self.layouts.len();
        self.known.push((schema, width, first));
        self.layouts.extend(schema.commands.iter().map(|command| Layout::of(process, command)));
        first
    }
}

fn write_call(
    call: &RawCall,
    ordinal: u64,
    class: usize,
    layout: &Layout,
    stream: &mut Stream,
) -> io::Result<()> {
    let (recorded, entry_id) = (Recorded::of(call), FIRST_CALL_ID + 2 * class as u32);
    let event = |id| Event::new(id, call.process().pid(), call.tid());
    let mut entry = event(entry_id);
    layout.entry.iter().for_each(|field| field.encode(&recorded, &mut entry.fields));
    let mut now = vec![entry];
    let Some(duration_ns) = call.duration_ns() else {
        return stream.write(call.start_ns(), &now);
    };
    let mut exit = event(entry_id + 1);
    layout.exit.iter().for_each(|field| field.encode(&recorded, &mut exit.fields));
    let mut later = vec![exit];
    if let Some(execution) = call.execution() {
        // The tracer's own event is not recorded. No real handle is odd.
        let given = call.arg("event").and_then(|event| event.bytes());
        let handle = given.map_or(ordinal << 1 | 1, word);
        let mut started = event(PROFILING_ID);
        started.fields.extend([&0_i32.to_le_bytes()[..], &handle.to_le_bytes()].concat());
        now.push(started);
        later
            .extend(results(handle, execution).map(|fields| Event { fields, ..event(RESULTS_ID) }));
    }
    stream.write(call.start_ns(), &now)?;
    stream.postpone(call.start_ns().saturating_add(duration_ns), later);
    Ok(())
}

/// The times are on the device's clock, as `clGetEventProfilingInfo` gives them.
fn results(handle: u64, execution: Execution) -> Option<Vec<u8>> {
    let (status, query_status, times) = match execution {
        Execution::Timed(it) => {
            let on_device =
                |time_ns: u64| it.device_clock_ns.wrapping_add(time_ns.wrapping_sub(it.queued_ns));
            (CL_COMPLETE, 0, [it.queued_ns, it.submit_ns, it.start_ns, it.end_ns].map(on_device))
        }
        Execution::Untimed => (CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE, [0; 4]),
        Execution::Failed(status) => (status.raw(), CL_PROFILING_INFO_NOT_AVAILABLE, [0; 4]),
        _ => return None,
    };
    let mut fields = [&handle.to_le_bytes()[..], &status.to_le_bytes()].concat();
    for time in times {
        fields.extend(query_status.to_le_bytes());
        fields.extend(time.to_le_bytes());
    }
    Some(fields)
}
