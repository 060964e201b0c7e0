//! Callbacks that start the next step, and so nest deeply.

use clforge_api::schema::JSON;
use clforge_trace::{Outcome, Trace};
use tempfile::TempDir;

use crate::{Planned, check_salvage, read, write};

/// Calls within one another, each after a whole one. In the end this many return.
fn chain(depth: usize, returns: usize) -> Vec<Planned> {
    let call = |returns| Planned { thread: 0, value_bytes: 100, returns, flushes: false };
    let levels = (1..depth).flat_map(|_| [call(1), call(0)]);
    levels.chain([call(returns)]).collect()
}

#[test]
fn each_call_of_a_deep_chain_has_its_own_end() {
    // The process is killed in the third, when half of it has returned.
    let plan = [chain(2000, 2000), chain(300, 300), chain(2000, 1000)].concat();
    let folder = TempDir::new().unwrap();
    let (file, written) = write(folder.path(), JSON, &plan, false);
    let trace = Trace::open(file).unwrap();
    let found = read(&trace);
    assert!(found.iter().map(|(seen, _)| seen).eq(&written));
    let open = found.iter().filter(|(_, outcome)| *outcome == Outcome::NeverReturned);
    assert_eq!((open.count(), trace.warnings()), (1000, vec![]));
}

#[test]
fn damage_within_a_deep_chain_gives_no_call_anothers_end() {
    let folder = TempDir::new().unwrap();
    let (file, written) = write(folder.path(), JSON, &chain(4000, 4000), true);
    let mut bytes = std::fs::read(&file).unwrap();
    let place = bytes.len() - 400_000;
    bytes[place] ^= 0xff;
    std::fs::write(&file, bytes).unwrap();
    assert!((4000..written.len()).contains(&check_salvage(&file, &written).unwrap()));
}

#[test]
fn a_chain_beyond_the_limit_is_warned_of() {
    let depth = (1 << 18) + 10;
    let call = |returns| Planned { thread: 0, value_bytes: 0, returns, flushes: false };
    let plan = [vec![call(0); depth - 1], vec![call(depth)]].concat();
    let folder = TempDir::new().unwrap();
    let trace = Trace::open(write(folder.path(), JSON, &plan, true).0).unwrap();
    let found = read(&trace);
    assert_eq!(found[0].1, Outcome::Unknown);
    assert!(found.len() == depth && found[depth - 1].0.status.is_some());
    assert!(trace.is_damaged() && trace.warnings()[0].message.contains("nest more than"));
}
