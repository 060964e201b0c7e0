//! Addresses in SVM or USM that is already freed when a call is given them.
//!
//! Such an address may be the host's by then, which is allowed on a device with system SVM. So it is a finding only
//! where the trace rules that out.

use std::collections::{BTreeMap, BTreeSet};

use clforge_api::schema::Role;
use clforge_sys::{CL_DEVICE_SVM_CAPABILITIES, CL_DEVICE_SVM_FINE_GRAIN_SYSTEM};

use super::FindingKind::UseAfterRelease;
use super::Skip;
use super::held_frees::HeldFrees;
use super::ledger::Ledger;
use crate::walk::{Detail, Object, Objects, REMEMBERED, SHARED, Step, word};

#[derive(Default)]
pub struct FreedSvm {
    /// The start and the end of each freed block that no later allocation has overlapped.
    ranges: BTreeMap<u64, u64>,
    next_sweep: usize,
    devices_with_queues: BTreeSet<u64>,
    devices_without_system_svm: BTreeSet<u64>,
    has_doubts: bool,
}

impl FreedSvm {
    /// Whether it found why the call would fail.
    pub fn watch(
        &mut self,
        step: &Step,
        objects: &Objects,
        held: &mut HeldFrees,
        ledger: &mut Ledger,
    ) -> bool {
        let freed = address(step).and_then(|it| self.block_around(it, objects));
        let Some((start, block)) = freed.filter(|(_, block)| !held.excuses(block)) else {
            return false;
        };
        let name = step.call.name();
        // USM has capabilities of its own, and a buffer's device address may be anywhere.
        if !name.contains("SVM") || self.may_use_system_svm() {
            self.has_doubts = true;
            return false;
        }
        let message = format!("{name} was given an address in a block of SVM that was freed");
        ledger.note(UseAfterRelease, message, step.origin()).about(start, Some(block));
        true
    }

    pub fn follow(&mut self, step: &Step, objects: &Objects) {
        match step.call.command().role.filter(|_| step.call.succeeded()) {
            Some(Role::CreateQueue) => self.devices_with_queues.extend(step.named_bits("device")),
            Some(Role::Query) => {
                self.devices_without_system_svm.extend(device_without_system_svm(step));
            }
            Some(Role::SharedAlloc) => self.forget_reused(step),
            Some(Role::SharedFree) => self.remember_freed(step, objects),
            _ => {}
        }
    }

    pub fn skipped(&self) -> Option<Skip> {
        self.has_doubts.then_some((
            "the use of an address in freed SVM or USM",
            "it may be the host's by then, and the trace does not show that the devices forbid that",
        ))
    }

    fn may_use_system_svm(&self) -> bool {
        self.devices_with_queues.is_empty()
            || !self.devices_with_queues.is_subset(&self.devices_without_system_svm)
    }

    fn block_around<'o>(&self, address: u64, objects: &'o Objects) -> Option<(u64, &'o Object)> {
        let (&start, &end) = self.ranges.range(..=address).next_back()?;
        // An allocation that began before another thread's free may have got its addresses.
        let is_reused = objects.allocation_around(address).is_some();
        let block = objects.get(start, SHARED).filter(|block| block.references == 0)?;
        (address < end && !is_reused).then_some((start, block))
    }

    fn forget_reused(&mut self, step: &Step) {
        let Some(start) = step.call.result().filter(|&start| start != 0) else { return };
        let end = start.saturating_add(step.bits(step.plan.at.size).unwrap_or(0));
        while let Some((&freed_start, &freed_end)) = self.ranges.range(..end).next_back()
            && freed_end > start
        {
            self.ranges.remove(&freed_start);
        }
    }

    fn remember_freed(&mut self, step: &Step, objects: &Objects) {
        if self.ranges.len() >= self.next_sweep {
            self.ranges.retain(|&start, _| objects.get(start, SHARED).is_some());
            self.next_sweep = 2 * self.ranges.len().max(REMEMBERED);
        }
        for start in step.plan.consumed.into_iter().flat_map(|freed| step.handles(freed)) {
            if let Some(Object { detail: Detail::Memory { bytes, .. }, .. }) =
                objects.get(start, SHARED)
            {
                self.ranges.insert(start, start.saturating_add(*bytes));
            }
        }
    }
}

/// A copy has none, since it takes the host's memory on every device.
fn address(step: &Step) -> Option<u64> {
    match step.call.command().role? {
        Role::KernelArgPointer => step.named_bits("arg_value"),
        Role::SharedFill | Role::SharedMap | Role::SharedUnmap => {
            step.named_bits("svm_ptr").or_else(|| step.named_bits("dst_ptr"))
        }
        _ => None,
    }
}

fn device_without_system_svm(query: &Step) -> Option<u64> {
    let at = &query.plan.at;
    query.bits(at.info_name).filter(|&name| name == u64::from(CL_DEVICE_SVM_CAPABILITIES))?;
    let capabilities = word(query.arg(at.info)?.bytes()?.get(..size_of::<u64>())?);
    query.named_bits("device").filter(|_| capabilities & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM == 0)
}
