//! The data of a program, for `clforge replay`.
//!
//! A command's inputs are stored before the driver gets it. Its outputs are stored once it has ended, and before
//! the program can know that: `pending` looks whenever the program has waited, asked or been called back.
//!
//! One lock orders all of this, and notes are stamped under it, so their times give an order that replay can
//! follow. The driver is never called under that lock.

mod backing;
mod event;
mod known;
mod lent;
mod objects;
mod pending;
mod prompt;
mod table;
mod work;

use std::collections::{BTreeMap, BTreeSet};

use clforge_trace::contents::{Data, Note, Span, Store};
use clforge_trace::format::tag;
use clforge_trace::write::{Mutex, TraceFile};

use self::objects::Objects;
pub use self::objects::Sharing;
use self::pending::Blocked;
use self::prompt::Prompt;
use self::table::Table;
pub use self::work::{Extent, Work};
use crate::Call;

pub struct Contents {
    state: Mutex<State>,
    prompt: Prompt,
}

struct State {
    store: Store<'static>,
    objects: Objects,
    pending: Table,
    /// By serial number, the commands whose call may be blocked by a user event. They have no event yet.
    blocked: BTreeMap<u64, Blocked>,
    /// User events without a status. Any command might be waiting for one.
    gates: BTreeSet<usize>,
    serial: u64,
}

impl Contents {
    pub fn new(file: &'static TraceFile) -> Self {
        let state = State {
            store: Store::new(file),
            objects: Objects::default(),
            pending: Table::default(),
            blocked: BTreeMap::new(),
            gates: BTreeSet::new(),
            serial: 0,
        };
        Self { state: Mutex::new(state), prompt: Prompt::default() }
    }
}

impl State {
    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }
}

impl Call {
    #[inline(always)]
    fn contents(&mut self) -> Option<&'static Mutex<State>> {
        self.options()?.contents.as_ref().filter(|_| self.recorded).map(|contents| &contents.state)
    }

    fn prompt(&mut self) -> Option<&'static Prompt> {
        self.process().contents.as_ref().map(|contents| &contents.prompt)
    }

    /// Stores what a span holds now, if it can be read.
    fn take(&mut self, store: &mut Store, span: &Span) -> Option<Data> {
        let memory = self.memory();
        // A size that the driver is about to refuse rarely ends in readable memory.
        if !memory.is_readable(span.bounds().end - 1, 1) {
            return None;
        }
        store.put(span.layout.bytes(), |start, piece| {
            let runs = span.layout.runs(start..start + piece.len());
            memory.gather(
                runs.map(|(_, run)| span.address + run.start..span.address + run.end),
                piece,
            )
        })
    }

    fn note_contents(&mut self, note: &Note) {
        if let Some(stream) = &mut self.thread().stream {
            let mut record = stream.record(tag::NOTE);
            note.encode(&mut |integer| record.integer(integer));
            record.commit_now();
        }
    }
}
