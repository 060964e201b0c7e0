//! Packed sizes come back as C lays them out.

use clforge_api::schema::JSON;
use clforge_trace::format::{run, tag};
use clforge_trace::write::{Record, Stream};
use clforge_trace::{Argument, Trace};
use tempfile::TempDir;

use crate::{command, hostile};

/// Records launches whose offsets and two ranges `write` gives, and opens the trace.
fn launches(count: usize, write: impl Fn(&mut Record, usize)) -> (TempDir, Trace) {
    let folder = TempDir::new().unwrap();
    let file = hostile::create(folder.path(), 7, JSON);
    let mut stream = Stream::new(&file, 1, 101);
    for launch in 0..count {
        let mut record = stream.record(command("clEnqueueNDRangeKernel"));
        // These look like the starts of packed sizes, and must be left alone.
        (0..3).for_each(|_| record.integer(run::SIZES));
        write(&mut record, launch);
        [run::SIZES, run::NULL, run::NULL].into_iter().for_each(|word| record.integer(word));
        record.commit_now();
        let mut record = stream.record(tag::LEAVE);
        record.signed(0);
        record.integer(run::NULL);
        record.commit_now();
    }
    let trace = Trace::open(folder.path()).unwrap();
    (folder, trace)
}

#[test]
fn sizes_of_every_width_come_back_beside_other_runs() {
    let sizes = |launch: usize| {
        let all = [1 << (launch % 64), u64::MAX >> (launch % 64), 0];
        all[..1 + launch % 3].to_vec()
    };
    // Long enough for some records to be split between blocks.
    let plain = |launch: usize| vec![launch as u8; launch % 8 * 200];
    let (_folder, trace) = launches(4000, |record, launch| {
        let sizes = sizes(launch);
        // SAFETY: there are one to three.
        let pack = |record: &mut Record| unsafe { record.sizes(sizes.as_ptr(), sizes.len()) };
        pack(record);
        record.bytes(&plain(launch));
        pack(record);
    });
    let mut calls = trace.calls();
    for launch in 0..4000 {
        let wide = Vec::from_iter(sizes(launch).into_iter().flat_map(u64::to_le_bytes));
        let (bits, wide) = (Argument::Bits(run::SIZES), Argument::Bytes(&wide));
        let (plain, null) = (plain(launch), Argument::Null);
        assert_eq!(
            Vec::from_iter(calls.next().unwrap().args()),
            [bits, bits, bits, wide, Argument::Bytes(&plain), wide, bits, null, null]
        );
    }
    assert_eq!(trace.warnings(), []);
}

#[test]
fn damage_after_packed_sizes_costs_only_the_rest_of_the_call() {
    let (_folder, trace) = launches(1, |record, _| {
        [run::SIZES, 9, u64::MAX].into_iter().for_each(|word| record.integer(word));
    });
    let mut calls = trace.calls();
    let found = Vec::from_iter(calls.next().unwrap().args().skip(3));
    assert_eq!(found, [Argument::Bytes(&9_u64.to_le_bytes())]);
}
