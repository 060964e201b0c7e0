//! The findings of one process, in memory that does not grow with how often they recur.

use std::collections::BTreeMap;

use clforge_trace::{Process, RawCall};

use super::{Finding, FindingKind, Frame, Occurrence, Site};
use crate::shorten::shortened;
use crate::walk::{Object, Origin};

/// A finding lists this many calls, and counts the rest.
pub const MOST_LISTED: usize = 100;
/// After this many findings, new ones are only told apart by kind. After half as many, stacks no longer count.
const MOST_FINDINGS: usize = 2000;
const MOST_ARGUMENT_BYTES: usize = 120;

/// What the occurrences of a finding have in common, in every process.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    kind: FindingKind,
    message: String,
    log: Option<String>,
    stack: u32,
}

#[derive(Default)]
pub struct Entry {
    pub count: u64,
    pub bytes: Option<u64>,
    pub wasted_ns: u64,
    listed: Vec<Listed>,
}

/// An [`Occurrence`], with ordinals for calls.
struct Listed {
    call: u64,
    object: Option<u64>,
    made_and_released: Option<[u64; 2]>,
}

impl Entry {
    /// Names the object of the occurrence that was just noted.
    pub fn about(&mut self, handle: u64, gone: Option<&Object>) -> &mut Self {
        if let Some(listed) = self.listed.get_mut(self.count as usize - 1) {
            listed.object = Some(handle);
            listed.made_and_released = gone.map(|object| [object.made.ordinal, object.released_by]);
        }
        self
    }
}

#[derive(Default)]
pub struct Ledger(BTreeMap<Key, Entry>);

impl Ledger {
    pub fn note(&mut self, kind: FindingKind, message: String, call: Origin) -> &mut Entry {
        self.note_with_log(kind, message, None, call)
    }

    pub fn note_with_log(
        &mut self,
        kind: FindingKind,
        message: String,
        log: Option<String>,
        call: Origin,
    ) -> &mut Entry {
        let mut key = Key { kind, message, log, stack: call.stack };
        if self.0.len() >= MOST_FINDINGS / 2 && !self.0.contains_key(&key) {
            key.stack = 0;
        }
        if self.0.len() >= MOST_FINDINGS && !self.0.contains_key(&key) {
            let message = format!("others of this kind, after the first {MOST_FINDINGS} findings");
            key = Key { kind, message, log: None, stack: 0 };
        }
        let entry = self.0.entry(key).or_default();
        entry.count += 1;
        if entry.listed.len() < MOST_LISTED {
            entry.listed.push(Listed { call: call.ordinal, object: None, made_and_released: None });
        }
        entry
    }

    /// Reads the process again, as far as the last call that is listed.
    pub fn describe(self, process: &Process) -> Vec<(Key, Finding)> {
        let listed = self.0.values().flat_map(|entry| &entry.listed);
        let wanted =
            listed.flat_map(|it| it.made_and_released.into_iter().flatten().chain([it.call]));
        let mut sites: BTreeMap<u64, Option<Site>> =
            wanted.map(|ordinal| (ordinal, None)).collect();
        let (mut calls, mut next) = (process.calls(), 0);
        for (&ordinal, place) in &mut sites {
            while next < ordinal && calls.next().is_some() {
                next += 1;
            }
            (*place, next) = (calls.next().map(|call| site(&call, ordinal)), next + 1);
        }
        let site = |ordinal| sites.get(&ordinal).cloned().flatten();
        let occurrence = |listed: &Listed| {
            let [made_by, released_by] =
                listed.made_and_released.map(|both| both.map(site)).unwrap_or_default();
            Some(Occurrence {
                site: site(listed.call)?,
                object: listed.object,
                made_by,
                released_by,
            })
        };
        let finding = |(key, entry): (Key, Entry)| {
            let finding = Finding {
                kind: key.kind,
                message: key.message.clone(),
                count: entry.count,
                bytes: entry.bytes,
                wasted_ns: entry.wasted_ns,
                log: key.log.clone(),
                calls: entry.listed.iter().filter_map(occurrence).collect(),
            };
            (key, finding)
        };
        self.0.into_iter().map(finding).collect()
    }
}

fn site(call: &RawCall, ordinal: u64) -> Site {
    let (process, decoded) = (call.process(), shortened(call, MOST_ARGUMENT_BYTES));
    Site {
        name: call.name().to_owned(),
        text: decoded.to_string(),
        status: decoded.status.map(|status| status.to_string()),
        start_ns: call.start_ns(),
        process: process.position(),
        call: ordinal + 1,
        host: process.host().to_owned(),
        rank: process.rank(),
        pid: process.pid(),
        tid: call.tid(),
        source: None,
        backtrace: call.frames().map(Frame::unresolved).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_mistake_through_many_stacks_leaves_room_for_others() {
        let mut ledger = Ledger::default();
        let mut note = |message: String, stack| {
            ledger.note(FindingKind::FailedCall, message, Origin { ordinal: 0, command: 0, stack });
        };
        (1..5000).for_each(|stack| note("the same".to_owned(), stack));
        (0..5000).for_each(|number| note(format!("number {number}"), 1));
        assert!(ledger.0.keys().any(|key| key.message == "number 900"));
        assert_eq!(ledger.0.len(), MOST_FINDINGS + 1);
    }
}
