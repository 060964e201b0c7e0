//! Puts any bytes where the reader will get to them. The fuzz target compiles this file too.

use std::path::Path;

use clforge_trace::Trace;
use clforge_trace::format::{BlockHeader, block};
use clforge_trace::write::{Clock, TraceFile};

pub fn create(folder: &Path, pid: u32, schema: &str) -> TraceFile {
    let facts = [("pid", pid.to_string().into_bytes()), ("host", b"test".to_vec())];
    TraceFile::create(folder, "test", &facts, schema.as_bytes(), Clock::Monotonic, |_, error| {
        panic!("{error}")
    })
    .unwrap()
}

/// Gives the blocks valid checksums, which chance would not. Each starts with its stream, number and flags.
pub fn write_blocks<'a>(folder: &Path, schema: &str, blocks: impl Iterator<Item = &'a [u8]>) {
    let file = create(folder, 1, schema);
    for (head, records) in blocks.filter_map(<[u8]>::split_first) {
        let [stream, sequence, flags] = [head & 3, head >> 2 & 3, head >> 4 & 3].map(u32::from);
        let base_ticks = u64::from(head >> 6) << 62;
        let header = BlockHeader {
            kind: block::RECORDS,
            stream,
            sequence,
            flags: flags as u16,
            base_ticks,
            ..Default::default()
        };
        file.write_block(header, records);
    }
}

/// Uses every part of the reader, and gives the number of calls.
pub fn read_everything(path: &Path) -> usize {
    let Ok(trace) = Trace::open(path) else { return 0 };
    let (mut calls, mut count) = (trace.calls(), 0);
    while let Some(call) = calls.next() {
        let decoded = call.decode();
        assert_eq!(decoded.args.len(), call.command().params.len());
        assert!(!decoded.to_string().contains(char::is_control));
        serde_json::to_string(&decoded).unwrap();
        std::hint::black_box((call.kernel_name(), call.args().count(), call.command_index()));
        count += 1;
    }
    assert!(trace.records().count() <= count);
    assert!(trace.warnings().iter().all(|warning| !warning.to_string().contains(char::is_control)));
    std::hint::black_box((trace.started(), trace.duration_ns()));
    count
}
