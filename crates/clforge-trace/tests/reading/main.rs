//! What was written comes back; from a damaged file, whatever is intact.

mod hostile;
mod nesting;
mod sizes;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use clforge_api::schema::{JSON, SCHEMA};
use clforge_trace::format::{
    ALIGNMENT, BLOCK_MAGIC, BlockHeader, HEADER_BYTES, PROLOGUE_BYTES, TAG_BITS, block, tag,
};
use clforge_trace::write::{Pace, Stream, TraceFile};
use clforge_trace::{Call, ErrorKind, Outcome, Trace};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

/// A call of clSetKernelArg. Its `arg_index` is its place in the order of starts.
#[derive(Clone, Debug)]
struct Planned {
    thread: usize,
    value_bytes: usize,
    /// How many of the thread's open calls return after it has begun, itself first.
    returns: usize,
    flushes: bool,
}

/// What the reader should say of it.
#[derive(Clone, Debug, PartialEq)]
struct Seen {
    number: u64,
    tid: u32,
    value: Vec<u8>,
    depth: u32,
    status: Option<i32>,
}

fn plans() -> impl Strategy<Value = Vec<Planned>> {
    let value_bytes =
        prop_oneof![30 => 0..200_usize, 5 => 0..50_000_usize, 1 => 120_000..300_000_usize];
    let returns = prop_oneof![6 => Just(1), 1 => Just(0), 1 => 2..4_usize];
    let call = (0..3_usize, value_bytes, returns, prop::bool::weighted(0.1));
    vec(
        call.prop_map(|(thread, value_bytes, returns, flushes)| Planned {
            thread,
            value_bytes,
            returns,
            flushes,
        }),
        1..80,
    )
}

fn command(name: &str) -> u32 {
    tag::CALL + SCHEMA.commands.iter().position(|command| command.name == name).unwrap() as u32
}

/// Ends as a killed process does, with records still in their slots, unless it `exits`.
fn write(folder: &Path, schema: &str, plan: &[Planned], exits: bool) -> (PathBuf, Vec<Seen>) {
    write_to(hostile::create(folder, 7, schema), plan, exits)
}

fn write_to(file: TraceFile, plan: &[Planned], exits: bool) -> (PathBuf, Vec<Seen>) {
    let mut threads =
        [1, 2, 3].map(|stream| (Stream::new(&file, stream, 100 + stream), Vec::new()));
    let mut seen: Vec<Seen> = Vec::new();
    for (number, planned) in plan.iter().enumerate() {
        let (stream, open) = &mut threads[planned.thread];
        let value: Vec<u8> =
            (number..number + planned.value_bytes).map(|byte| (byte % 251) as u8).collect();
        let mut record = stream.record(command("clSetKernelArg"));
        [u64::MAX, number as u64, value.len() as u64]
            .into_iter()
            .for_each(|word| record.integer(word));
        record.bytes(&value);
        let started = record.commit_now();
        while stream.ticks() == started {}
        let (tid, depth) = (101 + planned.thread as u32, open.len() as u32);
        seen.push(Seen { number: number as u64, tid, value, depth, status: None });
        open.push(number);
        for returning in (0..planned.returns).filter_map(|_| open.pop()) {
            let mut record = stream.record(tag::LEAVE);
            record.signed(-(returning as i64));
            record.commit_now();
            seen[returning].status = Some(-(returning as i32));
        }
        if planned.flushes {
            stream.flush();
        }
    }
    threads.iter_mut().filter(|_| exits).for_each(|(stream, _)| stream.flush());
    (file.path().to_owned(), seen)
}

fn read(trace: &Trace) -> Vec<(Seen, Outcome)> {
    let (mut calls, mut seen) = (trace.calls(), Vec::new());
    while let Some(call) = calls.next() {
        let number = call.arg("arg_index").unwrap().bits().unwrap();
        let value = call.arg("arg_value").unwrap().bytes().unwrap().to_vec();
        seen.push((
            Seen {
                number,
                tid: call.tid(),
                value,
                depth: call.depth(),
                status: call.status().map(|it| it.raw()),
            },
            call.outcome(),
        ));
    }
    seen
}

/// Nothing is made up, nothing is doubled, and nothing is missing without a warning. Gives what was found.
fn check_salvage(file: &Path, written: &[Seen]) -> Result<usize, TestCaseError> {
    let trace = Trace::open(file).unwrap();
    let mut found = read(&trace);
    found.sort_by_key(|(seen, _)| seen.number);
    prop_assert!(found.is_sorted_by(|(earlier, _), (later, _)| earlier.number < later.number));
    for (seen, outcome) in &found {
        let original = &written[seen.number as usize];
        prop_assert!((seen.tid, &seen.value) == (original.tid, &original.value));
        prop_assert!(
            seen.status == original.status || *outcome == Outcome::Unknown,
            "{outcome:?} of {}",
            seen.number
        );
    }
    let is_whole = found.iter().map(|(seen, _)| seen).eq(written);
    prop_assert!(is_whole || trace.warnings().iter().any(|warning| warning.offset.is_some()));
    Ok(found.len())
}

/// Records that are framed well, with bodies of plausible numbers.
fn framed_noise() -> impl Strategy<Value = Vec<u8>> {
    let tags = prop_oneof![2 => Just(tag::LEAVE), 1 => 0..8_u32, 3 => tag::CALL..tag::CALL + 260];
    let bytes = prop_oneof![4 => (0..16_u8).prop_map(|small| small * 2 + 1), 1 => any::<u8>()];
    let record = (tags, vec(bytes, 0..40)).prop_map(|(tag, body)| {
        [&((body.len() as u16) << TAG_BITS | tag as u16).to_le_bytes(), &body[..], &[3]].concat()
    });
    (any::<u8>(), vec(record, 0..60))
        .prop_map(|(head, records)| [vec![head], records.concat()].concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(3), failure_persistence: None, max_shrink_iters: 200, ..Default::default() })]

    #[test]
    fn every_call_comes_back_in_order(plan in plans(), exits: bool, is_checked: bool) {
        let folder = TempDir::new().unwrap();
        let file = hostile::create(folder.path(), 7, JSON).with_checked_slots(is_checked);
        let (_, written) = write_to(file, &plan, exits);
        let trace = Trace::open(folder.path()).unwrap();
        let found = read(&trace);
        prop_assert!(found.iter().map(|(seen, _)| seen).eq(&written));
        prop_assert!(found.iter().all(|(_, outcome)| *outcome != Outcome::Unknown));
        prop_assert_eq!(trace.warnings(), []);
    }

    #[test]
    fn a_truncated_file_gives_what_is_left(plan in plans(), exits: bool, end: Index) {
        let folder = TempDir::new().unwrap();
        let (file, written) = write(folder.path(), JSON, &plan, exits);
        let bytes = fs::read(&file).unwrap();
        fs::write(&file, &bytes[..64 + end.index(bytes.len() - 64)]).unwrap();
        check_salvage(&file, &written)?;
        prop_assert!(Trace::open(&file).unwrap().warnings().iter().any(|warning| warning.message.contains("truncated")));
    }

    #[test]
    fn overwritten_bytes_cost_only_their_blocks(plan in plans(), block: Index, offset in 0..200_usize, noise in vec(any::<u8>(), 1..16)) {
        let folder = TempDir::new().unwrap();
        let (file, written) = write(folder.path(), JSON, &plan, true);
        let mut bytes = fs::read(&file).unwrap();
        let headers: Vec<_> = (0..bytes.len()).step_by(8).filter(|&at| bytes[at..].starts_with(b"CLFB")).collect();
        bytes.iter_mut().skip(block.get(&headers) + offset).zip(noise).for_each(|(byte, noise)| *byte = noise);
        fs::write(&file, bytes).unwrap();
        let found = check_salvage(&file, &written)?;
        // The noise touches two blocks at most, so one thread of three is whole.
        let fewest = (101..104).map(|tid| written.iter().filter(|seen| seen.tid == tid).count()).min();
        prop_assert!(Some(found) >= fewest);
    }

    #[test]
    fn no_records_make_it_panic(blocks in vec(framed_noise(), 1..6)) {
        let folder = TempDir::new().unwrap();
        hostile::write_blocks(folder.path(), JSON, blocks.iter().map(|block| &block[..]));
        prop_assert!(hostile::read_everything(folder.path()) <= 60 * blocks.len());
    }
}

fn one_call(folder: &Path, schema: &str) -> PathBuf {
    write(
        folder,
        schema,
        &[Planned { thread: 0, value_bytes: 2, returns: 1, flushes: false }],
        true,
    )
    .0
}

#[test]
fn no_changed_byte_of_a_checked_slot_gives_a_wrong_call() {
    let folder = TempDir::new().unwrap();
    let file = hostile::create(folder.path(), 7, JSON).with_checked_slots(true);
    let plan = vec![Planned { thread: 0, value_bytes: 8, returns: 1, flushes: false }; 2];
    let (path, written) = write_to(file, &plan, false);
    let whole = fs::read(&path).unwrap();
    let inner =
        64 + (0..whole.len()).step_by(8).rfind(|&at| whole[at..].starts_with(b"CLFB")).unwrap();
    let records = inner + 64..inner + 64 + usize::from(whole[inner + 8]);
    assert!(records.len() > 40);
    for place in inner..records.end {
        let mut bytes = whole.clone();
        bytes[place] ^= 0x11;
        fs::write(&path, bytes).unwrap();
        let found = check_salvage(&path, &written).unwrap();
        assert!(found == 0 || !records.contains(&place), "byte {place}");
    }
}

#[test]
fn a_long_file_is_aligned_at_little_cost_and_comes_back_whole() {
    let folder = TempDir::new().unwrap();
    let plan = (0..300).map(|call| Planned {
        thread: call % 2,
        value_bytes: 30_000,
        returns: 1,
        flushes: call == 100,
    });
    let (file, written) = write(folder.path(), JSON, &plan.collect::<Vec<_>>(), false);
    let trace = Trace::open(&file).unwrap();
    assert!(read(&trace).iter().map(|(seen, _)| seen).eq(&written));
    assert_eq!(trace.warnings(), []);
    let (facts, slots) = (fs::metadata(&file).unwrap(), slots(&file).iter().sum::<u32>() << 10);
    let (length, on_disk) = (facts.len(), facts.blocks() * 512);
    assert!(length.is_multiple_of(ALIGNMENT) && length - u64::from(slots) < 9_700_000, "{length}");
    assert!(on_disk < length + length / 8 + ALIGNMENT, "{length} bytes take {on_disk}");
}

#[test]
fn a_slot_that_is_newer_than_the_rest_of_a_copy_is_left_out() {
    let copy_after = |count| {
        let folder = TempDir::new().unwrap();
        let plan = (0..count).map(|call| Planned {
            thread: 0,
            value_bytes: 8,
            returns: 1,
            flushes: call + 1 < count,
        });
        fs::read(write(folder.path(), JSON, &plan.collect::<Vec<_>>(), false).0).unwrap()
    };
    let (early, mut late) = (copy_after(1), copy_after(3));
    late.truncate(early.len());
    late[..PROLOGUE_BYTES].copy_from_slice(&early[..PROLOGUE_BYTES]);
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("copy.clt"), late).unwrap();
    let trace = Trace::open(folder.path()).unwrap();
    assert_eq!(read(&trace), []);
    assert!(trace.warnings()[0].message.contains("copied while its program ran"));
}

#[test]
fn a_file_that_cannot_be_examined_is_named() {
    let folder = TempDir::new().unwrap();
    let (file, link) = (one_call(folder.path(), JSON), folder.path().join("link.clt"));
    std::os::unix::fs::symlink("gone", &link).unwrap();
    let warnings = Trace::open(folder.path()).unwrap().warnings();
    assert!(warnings.iter().any(|it| it.path == link && it.message.contains("cannot read")));
    fs::remove_file(file).unwrap();
    assert!(Trace::open(folder.path()).unwrap_err().to_string().contains("link.clt"));
}

/// The sizes of the slots in a file, in KiB.
fn slots(file: &Path) -> Vec<u32> {
    let bytes = fs::read(file).unwrap();
    let headers = bytes.windows(HEADER_BYTES).step_by(8).filter(|it| it.starts_with(&BLOCK_MAGIC));
    let headers = headers.map(bytemuck::pod_read_unaligned::<BlockHeader>);
    headers.filter(|header| header.kind == block::SLOT).map(|header| header.length >> 10).collect()
}

#[test]
fn only_a_busy_thread_gets_a_large_slot_and_both_are_used_again() {
    let busy = |thread| {
        (1..=100).map(move |call| Planned {
            thread,
            value_bytes: 30_000,
            returns: 1,
            flushes: thread == 0 && call == 100,
        })
    };
    let idle = Planned { thread: 2, value_bytes: 8, returns: 0, flushes: false };
    let plan = Vec::from_iter(busy(0).chain(busy(1)).chain([idle]));
    for is_checked in [false, true] {
        let folder = TempDir::new().unwrap();
        let file = hostile::create(folder.path(), 7, JSON).with_checked_slots(is_checked);
        let (file, written) = write_to(file, &plan, false);
        assert_eq!(slots(&file), [128, 512]);
        let trace = Trace::open(&file).unwrap();
        assert!(read(&trace).iter().map(|(seen, _)| seen).eq(&written));
        assert_eq!(trace.warnings(), []);
    }
}

#[test]
fn durations_of_every_width_come_back_exactly() {
    let folder = TempDir::new().unwrap();
    let file = hostile::create(folder.path(), 7, JSON);
    let mut stream = Stream::new(&file, 1, 101);
    let durations = Vec::from_iter((0..36).flat_map(|bits| [(1 << bits) - 1, 1 << bits]));
    let paced = [Pace::Quick, Pace::Slow].map(|pace| durations.iter().map(move |it| (pace, it)));
    for (pace, duration) in paced.into_iter().flatten() {
        let mut record = stream.record(command("clFinish"));
        record.address(8);
        record.commit_untimed();
        let returned = stream.last_ticks() + duration;
        let mut record = stream.record(tag::LEAVE);
        record.signed(0);
        record.commit_paced(pace, returned);
    }
    let trace = Trace::open(file.path()).unwrap();
    let (mut calls, mut found) = (trace.calls(), Vec::new());
    while let Some(call) = calls.next() {
        found.push(call.duration_ns().unwrap());
    }
    assert_eq!(found, durations.repeat(2));
}

#[test]
fn a_trace_is_read_with_its_own_schema() {
    let folder = TempDir::new().unwrap();
    let trace = Trace::open(one_call(
        folder.path(),
        &JSON.replace("\"clSetKernelArg\"", "\"clSetArgOfOld\""),
    ))
    .unwrap();
    let text = trace.calls().next().unwrap().decode().to_string();
    assert_eq!(
        text,
        "clSetArgOfOld(kernel=0xffffffffffffffff, arg_index=0, arg_size=2, arg_value=<0001>) = CL_SUCCESS"
    );
    assert!(trace.records().next().unwrap().is_err());

    let trace =
        Trace::open(one_call(folder.path(), &JSON.replace("CL_INVALID_VALUE", "CL_BAD_VALUE")))
            .unwrap();
    assert!(
        matches!(trace.records().next(), Some(Ok(Call::SetKernelArg(call))) if call.arg_size == 2)
    );
}

#[test]
fn a_schema_cannot_smuggle_in_control_characters() {
    let folder = TempDir::new().unwrap();
    let trace = Trace::open(one_call(folder.path(), &JSON.replace("clSetKernelArg", r"\u001b[2J")))
        .unwrap();
    assert!(trace.calls().next().is_none());
    assert!(trace.warnings().iter().any(|warning| warning.message.contains("schema is damaged")));
}

#[test]
fn what_a_later_release_may_add_is_skipped_and_a_later_version_refused() {
    let folder = TempDir::new().unwrap();
    let file = hostile::create(folder.path(), 7, JSON);
    file.write_block(BlockHeader { kind: 99, ..Default::default() }, b"new");
    let mut stream = Stream::new(&file, 1, 1);
    for (tag, words) in [
        (40, [1, 2]),
        (command("clFinish"), [5, 9]),
        (tag::NOTE, [99, 1]),
        (41, [1, 2]),
        (tag::LEAVE, [0, 9]),
    ] {
        let mut record = stream.record(tag);
        words.into_iter().for_each(|word| record.integer(word));
        record.commit_now();
    }
    let trace = Trace::open(folder.path()).unwrap();
    let calls: Vec<_> = trace.records().map(|call| call.unwrap().to_string()).collect();
    assert_eq!(
        (calls, trace.warnings()),
        (vec!["clFinish(command_queue=0x5) = CL_SUCCESS".to_owned()], vec![])
    );

    let mut bytes = fs::read(file.path()).unwrap();
    bytes[8] += 1;
    fs::write(folder.path().join("later.clt"), bytes).unwrap();
    assert!(matches!(Trace::open(folder.path()).unwrap_err().kind(), ErrorKind::NewerFormat(2)));
}

#[test]
fn the_stored_trace_of_format_1_gives_record_structs() {
    let trace =
        Trace::open(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1")).unwrap();
    let calls: Vec<Call> = trace.records().map(Result::unwrap).collect();
    assert!(
        calls.iter().any(|call| matches!(call, Call::CreateBuffer(create) if create.size == 16))
    );
    assert_eq!(trace.warnings(), []);
}

#[test]
fn a_trace_stays_readable_from_another_working_directory() {
    // The other tests use only absolute paths.
    std::env::set_current_dir(env!("CARGO_MANIFEST_DIR")).unwrap();
    let trace = Trace::open("tests/fixtures/format-1").unwrap();
    std::env::set_current_dir("/").unwrap();
    assert!(trace.records().count() > 0);
    assert_eq!(trace.warnings(), []);
}
