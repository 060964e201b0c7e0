//! Advice about calls that are each correct.

use std::collections::BTreeMap;

use clforge_trace::Process;

use super::FindingKind::{Deprecated, TinyTransfers};
use super::ledger::Ledger;
use crate::units::size;
use crate::walk::{Direction, Objects, Origin, Step, Work, command_at};

/// A transfer of up to this size costs little more than an empty one.
const TINY_BYTES: u64 = 1024;
const MANY: u64 = 100;

/// The first call and the number of calls, by command.
type Counts = BTreeMap<u32, (Origin, u64)>;

#[derive(Default)]
pub struct Habits {
    deprecated: Counts,
    tiny_transfers: Counts,
}

impl Habits {
    pub fn watch(&mut self, step: &Step, objects: &Objects) {
        let count = |counts: &mut Counts| {
            counts.entry(step.command).or_insert_with(|| (step.origin(), 0)).1 += 1
        };
        if step.call.command().deprecated {
            count(&mut self.deprecated);
        }
        if step.blocks()
            && let Some(Work::Transfer(direction, Some(..=TINY_BYTES))) = step.work(objects)
            && direction != Direction::HostToHost
        {
            count(&mut self.tiny_transfers);
        }
    }

    pub fn finish(self, process: &Process, ledger: &mut Ledger) {
        let name = |first: Origin| &command_at(process.schema(), first.command).name;
        for (first, count) in self.deprecated.into_values() {
            ledger.note(Deprecated, format!("{} is deprecated", name(first)), first).count +=
                count - 1;
        }
        for (first, count) in self.tiny_transfers.into_values().filter(|(_, count)| *count >= MANY)
        {
            let message = format!(
                "{} blocks for transfers of {} or less; join them, or wait once for all",
                name(first),
                size(TINY_BYTES)
            );
            ledger.note(TinyTransfers, message, first).count += count - 1;
        }
    }
}
