//! Tables of calls and of device commands, for DuckDB or Spark.

mod table;

use std::io;
use std::path::Path;

use clforge_trace::Trace;

use self::table::Type::{Boolean, Integer, Text};
use self::table::{Cell, Table, Type};
use crate::walk::{Depth, Objects, Step, Work, try_walk};

/// Both tables start with these. `process` and `call` join them.
const CONTEXT: [(&str, Type); 6] = [
    ("process", Integer),
    ("call", Integer),
    ("host", Text),
    ("rank", Integer),
    ("pid", Integer),
    ("tid", Integer),
];

const CALLS: [(&str, Type); 9] = [
    ("name", Text),
    ("callback", Boolean),
    ("depth", Integer),
    ("start_ns", Integer),
    ("duration_ns", Integer),
    ("failed", Boolean),
    ("status", Text),
    ("result", Text),
    ("args", Text),
];

const COMMANDS: [(&str, Type); 13] = [
    ("kind", Text),
    ("name", Text),
    ("enqueued_by", Text),
    ("device", Text),
    ("queue", Text),
    ("shape", Text),
    ("bytes", Integer),
    ("status", Text),
    ("queued_ns", Integer),
    ("submit_ns", Integer),
    ("start_ns", Integer),
    ("end_ns", Integer),
    ("duration_ns", Integer),
];

/// Writes `calls.parquet` and `device_commands.parquet` in `folder`.
///
/// # Errors
/// Unless the folder is new or empty, and can be written.
pub fn export_parquet(trace: &Trace, folder: impl AsRef<Path>) -> io::Result<()> {
    let folder = folder.as_ref();
    crate::claim_folder(folder)?;
    let mut calls = Table::create(&folder.join("calls.parquet"), CONTEXT.iter().chain(&CALLS))?;
    let mut commands =
        Table::create(&folder.join("device_commands.parquet"), CONTEXT.iter().chain(&COMMANDS))?;
    for process in trace.processes() {
        let (position, host, rank) = (process.position() as u64, process.host(), process.rank());
        try_walk(process, Depth::Resources, |step, objects| {
            let context = || -> [Cell; CONTEXT.len()] {
                [
                    position.into(),
                    (step.ordinal + 1).into(),
                    host.into(),
                    rank.into(),
                    process.pid().into(),
                    step.call.tid().into(),
                ]
            };
            add_call(step, context(), &mut calls)?;
            step.work(objects)
                .map_or(Ok(()), |work| add_command(step, objects, work, context(), &mut commands))
        })?;
    }
    calls.finish()?;
    commands.finish()
}

fn add_call(step: &Step, context: [Cell; CONTEXT.len()], table: &mut Table) -> io::Result<()> {
    let (call, decoded) = (&step.call, step.call.decode());
    let mut args = serde_json::Serializer::new(Vec::with_capacity(256));
    serde::Serializer::collect_map(&mut args, decoded.named_args())?;
    let args = String::from_utf8(args.into_inner()).map_err(io::Error::other)?;
    let status = decoded.status.map(|status| status.to_string());
    let result = call.result().filter(|&result| result != 0).map(|result| format!("{result:#x}"));
    let cells: [Cell; CALLS.len()] = [
        call.name().into(),
        call.is_callback().into(),
        call.depth().into(),
        call.start_ns().into(),
        call.duration_ns().into(),
        call.failed().into(),
        status.as_deref().into(),
        result.as_deref().into(),
        args.as_str().into(),
    ];
    table.push(context.into_iter().chain(cells))
}

fn add_command(
    step: &Step,
    objects: &Objects,
    work: Work,
    context: [Cell; CONTEXT.len()],
    table: &mut Table,
) -> io::Result<()> {
    let (name, queue, times) = (work.name(), step.queue(objects), step.device_times());
    let (shape, bytes) = match work {
        Work::Kernel(_) => (Some(step.launch_shape().to_string()), None),
        Work::Transfer(_, bytes) => (None, bytes),
        Work::Other(_) => (None, None),
    };
    let status = step.call.execution().and_then(|it| it.status()).map(|it| it.to_string());
    let handle = queue.map(|queue| format!("{queue:#x}"));
    let cells: [Cell; COMMANDS.len()] = [
        work.kind().into(),
        name.as_ref().into(),
        step.call.name().into(),
        objects.known_device_name(queue.and_then(|queue| objects.device_of(queue))).into(),
        handle.as_deref().into(),
        shape.as_deref().into(),
        bytes.into(),
        status.as_deref().into(),
        times.map(|times| times.queued_ns).into(),
        times.map(|times| times.submit_ns).into(),
        times.map(|times| times.start_ns).into(),
        times.map(|times| times.end_ns).into(),
        times.map(|times| times.end_ns.saturating_sub(times.start_ns)).into(),
    ];
    table.push(context.into_iter().chain(cells))
}
