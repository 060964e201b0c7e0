//! What `record --contents` stores, and what it costs.

use std::fs;

use clforge_test_support::{Driver, require, root, run_unchecked};
use clforge_trace::Trace;
use clforge_trace::contents::{Data, Note, Reader};

use crate::harness::{Bench, CLFORGE};
use crate::{SHARED, TRANSFERS, assert_ends, assert_verified, bench, replay};

/// The second `int` of each block of data that `choose` finds in a note.
fn stored(bench: &Bench, choose: fn(Note) -> Vec<(usize, Data)>) -> Vec<i32> {
    let trace = Trace::open(bench.trace()).unwrap();
    let mut reader = Reader::open(trace.processes()[0].path()).unwrap();
    let (mut calls, mut found) = (trace.calls(), Vec::new());
    while let Some(call) = calls.next() {
        let notes = call.contents().map(|(_, note)| note.unwrap());
        for (_, data) in notes.flat_map(choose) {
            found.push(i32::from_ne_bytes(
                reader.piece(&data, 0).unwrap()[4..8].try_into().unwrap(),
            ));
        }
    }
    found
}

fn outputs(note: Note) -> Vec<(usize, Data)> {
    if let Note::Finished(_, outputs) = note { outputs } else { Vec::new() }
}

fn size(bench: &Bench) -> u64 {
    fs::metadata(&bench.files()[0]).unwrap().len()
}

#[test]
fn the_stored_contents_of_format_1_replay_and_keep_their_backtraces() {
    let drivers = require!(Driver::Pocl.environment());
    let stored = root().join("crates/clforge-trace/tests/fixtures/format-1-contents");
    let clforge = |words: &[&str]| run_unchecked(drivers.command(CLFORGE).args(words).arg(&stored));
    assert_ends(&clforge(&["replay", "--verify"]), 0, &["verified: results 3, bytes 80024"]);
    assert_ends(&clforge(&["check"]), 1, &["at /srv/doubles+0x13f1"]);
}

#[test]
fn a_read_is_stored_after_it_ends_and_before_the_program_knows() {
    let bench = require!(bench(Driver::Pocl, TRANSFERS));
    for options in [&["--contents"][..], &["--contents", "--device-timing", "--attach", "preload"]]
    {
        bench.record(options, &["late_reads"]);
        assert_eq!(stored(&bench, outputs), [2, 3, 4, 5], "{options:?}");
    }
    bench.record(&["--contents"], &["relay"]);
    assert_eq!(stored(&bench, outputs), [11, 21, 21]);
    bench.record(&[], &["relay"]);
    assert_eq!(stored(&bench, outputs), [0; 0]);
}

#[test]
fn a_write_behind_a_user_event_is_stored_again_when_it_may_start() {
    let bench = require!(bench(Driver::Pocl, TRANSFERS));
    bench.record_unchanged(&["--contents"], &["user_events"]);
    let refills = |note| if let Note::Refilled(_, inputs) = note { inputs } else { Vec::new() };
    assert_eq!(stored(&bench, refills), [701]);
}

#[test]
fn equal_blocks_are_stored_once() {
    let bench = require!(bench(Driver::Pocl, TRANSFERS));
    bench.record(&[], &["noise"]);
    let calls = size(&bench);
    bench.record(&["--contents"], &["noise"]);
    // Forty transfers of the same 200,000 random bytes.
    assert!((200_000..220_000).contains(&(size(&bench) - calls)), "{}", size(&bench) - calls);
}

#[test]
fn a_large_buffer_streams_and_is_compressed() {
    let bench = require!(bench(Driver::Pocl, TRANSFERS));
    let peak = |options| bench.record(options, &["large", "256"]).stdout.trim().parse::<u64>();
    let (without, calls) = (peak(&[]).unwrap(), size(&bench));
    let with = peak(&["--contents"]).unwrap();
    assert!(with < without + 16, "{with} MiB with contents, and {without} MiB without");
    // Its sixteen distinct pieces would take 1 MiB as they are.
    assert!(size(&bench) - calls < 200_000, "{}", size(&bench) - calls);
}

#[test]
fn a_result_is_stored_by_a_query_for_references_and_by_a_release() {
    let bench = require!(bench(Driver::Pocl, TRANSFERS));
    bench.record(&["--contents"], &["results_without_a_wait"]);
    assert_verified(&replay(&bench, &["--verify"]), 2);
}

#[test]
fn a_read_that_overtakes_many_is_stored_in_time() {
    let bench = require!(bench(Driver::Pocl, TRANSFERS));
    bench.record(&["--contents"], &["overtaking_read"]);
    assert_verified(&replay(&bench, &["--verify"]), 42);
}

#[test]
fn memory_is_not_read_once_a_destructor_callback_has_given_it_back() {
    let bench = require!(bench(Driver::Pocl, crate::OBJECTS));
    bench.record(&["--contents"], &["result_in_lent_memory"]);
    assert_ends(&replay(&bench, &["--verify"]), 0, &["results 1,", "its result is not compared"]);
}

#[test]
fn a_result_may_be_unmapped_while_it_is_being_stored() {
    let bench = require!(bench(Driver::Pocl, crate::OBJECTS));
    bench.record(&["--contents"], &["result_that_is_unmapped"]);
    assert_ends(&replay(&bench, &["--verify"]), 0, &["verified: results"]);
}

#[test]
fn data_from_before_a_read_does_not_replace_its_result() {
    let bench = require!(bench(Driver::Pocl, TRANSFERS));
    bench.record(&["--contents"], &["slow_relay"]);
    assert_verified(&replay(&bench, &["--verify"]), 2);
}

#[test]
fn a_launch_that_a_user_event_lets_start_is_stored_before_the_host_goes_on() {
    for driver in [Driver::Pocl, Driver::Intel] {
        let bench = require!(bench(driver, SHARED));
        bench.record(&["--contents"], &["beside_a_held_launch"]);
        assert_verified(&replay(&bench, &["--verify"]), 1);
    }
}

#[test]
fn bytes_that_another_command_has_yet_to_fill_are_not_compared() {
    let bench = require!(bench(Driver::Pocl, SHARED));
    bench.record(&["--contents"], &["beside_a_late_fill"]);
    assert_ends(&replay(&bench, &["--verify"]), 0, &["verified: results"]);
}

#[test]
fn an_earlier_command_that_has_ended_hides_no_bytes() {
    let bench = require!(bench(Driver::Pocl, SHARED));
    bench.record(&["--contents"], &["beside_a_held_launch", "twice"]);
    assert_ends(&replay(&bench, &["--verify"]), 0, &["results 1, bytes 200000\n"]);
}
