//! Makes the calls of a script, from one thread.

mod adapt;
mod exit;
mod frame;
mod frees;
mod issue;
mod memory;
mod objects;
mod outcome;
mod splice;
mod transfers;
mod underway;
mod unended;
mod waiting;

use std::collections::{HashMap, HashSet};
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering;

use anyhow::Result;
use clforge::cl;
use clforge::sys::{CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_SUCCESS};

use self::adapt::Binaries;
use self::frees::Free;
use self::memory::Mirror;
pub use self::objects::Objects;
use self::transfers::{NO_RESULT, Transfers};
use self::underway::Underway;
use self::waiting::Waiting;
pub use self::waiting::status;
use crate::data::Reader;
use crate::report::{Difference, Remarks, Report, Site};
use crate::script::{Call, Id, Omission, Step};
use crate::verify::Ledger;
use crate::{CURRENT_CALL, Replay};

pub struct Player<'t> {
    replay: &'t Replay<'t>,
    reader: Reader,
    /// It is unmapped only when no command can be using it.
    mirror: ManuallyDrop<Mirror>,
    pub objects: Objects<'t>,
    waiting: Waiting,
    transfers: Transfers<'t>,
    /// Only for a program with user events, which a callback or a free told that memory was no longer in use.
    underway: Option<Underway>,
    /// The waits that were put off, by the number of their call.
    deferred: HashMap<u64, Deferred<'t>>,
    /// Likewise the frees.
    deferred_frees: HashMap<u64, Free<'t>>,
    /// Likewise the allocations whose recorded addresses may still be another's, since their call has not returned.
    unplaced: HashMap<u64, Id>,
    /// The mappings whose unmap a user event is holding back, by the number of that call.
    held_mappings: HashMap<u64, Id>,
    /// The allocations that commands of the caller's own copy.
    pub copied: HashSet<Id>,
    binaries: Binaries,
    pub ledger: Option<Ledger<'t>>,
    /// What new buffers are filled with, if anything.
    pub filler: Option<u8>,
    remarks: Remarks,
    pub report: Report,
    /// The last launch whose results have been compared.
    pub checked_launch: Option<u64>,
    /// A call that had succeeded has failed, so later ones cannot be made.
    pub is_stuck: bool,
}

struct Deferred<'t> {
    site: Site<'t>,
    events: Vec<cl::Event>,
    /// The status to compare with, if the events decide it.
    recorded: Option<i32>,
}

impl<'t> Player<'t> {
    pub fn new(replay: &'t Replay<'t>) -> Result<Self> {
        Ok(Self {
            replay,
            reader: Reader::open(replay.process)?,
            mirror: ManuallyDrop::new(Mirror::new(&replay.survey.host)?),
            objects: Objects::new(&replay.target, &replay.survey.outlived),
            waiting: Waiting::new(&replay.target),
            transfers: Transfers::default(),
            underway: (replay.survey.has_user_events && replay.survey.gets_memory_back)
                .then(Underway::default),
            deferred: HashMap::new(),
            deferred_frees: HashMap::new(),
            unplaced: HashMap::new(),
            held_mappings: HashMap::new(),
            copied: HashSet::new(),
            binaries: Binaries::default(),
            ledger: replay.options.verify.then(Ledger::default),
            filler: None,
            remarks: Remarks::default(),
            report: Report::default(),
            checked_launch: None,
            is_stuck: false,
        })
    }

    pub fn play(&mut self, step: Step<'t>) -> Result<()> {
        match step {
            Step::Call(mut call) => {
                self.prepare(&call)?;
                self.issue(&mut call)
            }
            Step::Return(number, replaced) => self.returned(number, replaced),
            Step::Told(site, Some(event)) => match self.objects.event(event) {
                Some(event) => self.waiting.wait(&event, site).map(drop),
                None => Ok(()),
            },
            Step::Told(site, None) => {
                self.wait_for_unheld(site, None);
                Ok(())
            }
            Step::Finished { serial, outputs, is_late } => self.finished(serial, &outputs, is_late),
            Step::Refilled(serial, inputs) => self.refill(serial, &inputs),
        }
    }

    /// Brings the host's memory to the state in which the call found it.
    pub fn prepare(&mut self, call: &Call) -> Result<()> {
        CURRENT_CALL.store(call.site.number, Ordering::Relaxed);
        self.report.lookups += u64::from(call.omission == Some(Omission::Lookup));
        if call.omission.is_some() {
            return Ok(());
        }
        self.waiting.begin(call)?;
        self.store_inputs(call)
    }

    fn forget(&mut self, id: Id) {
        self.objects.forget(id);
        self.ledger.iter_mut().for_each(|ledger| ledger.forget(id));
    }

    /// Waits for every command that no user event holds back, in one context or in all.
    fn wait_for_unheld(&mut self, site: Site, context: Option<cl::Context>) {
        self.waiting.drain();
        let wait = |event: &cl::Event| self.waiting.wait(event, site).is_ok();
        if self.underway.as_mut().is_some_and(|underway| !underway.wait(context, wait)) {
            let remark = "a wait for earlier commands ran out; this driver may hold one back";
            self.remarks.add(site, remark);
        }
    }

    fn returned(&mut self, number: u64, replaced: Vec<Id>) -> Result<()> {
        for id in replaced {
            // SAFETY: only objects are replaced, never allocations.
            unsafe { self.objects.release(id) };
            self.ledger.iter_mut().for_each(|ledger| ledger.forget(id));
        }
        if let Some(free) = self.deferred_frees.remove(&number) {
            self.free(free);
        }
        if let Some(allocation) = self.unplaced.remove(&number) {
            self.objects.place(allocation);
        }
        let Some(Deferred { site, events, recorded }) = self.deferred.remove(&number) else {
            return Ok(());
        };
        let mut status = CL_SUCCESS;
        for event in &events {
            if self.waiting.wait(event, site)? < CL_COMPLETE {
                status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
            }
        }
        if let Some(recorded) = recorded {
            self.compare_status(site, [recorded, status], Vec::new());
        }
        Ok(())
    }

    fn differ(&mut self, difference: Difference) {
        self.report.difference.get_or_insert(difference);
    }

    /// Waits for all commands, and tells whether it could.
    pub fn drain(&mut self) -> bool {
        self.waiting.drain()
    }

    pub fn finish(mut self) -> Report {
        if self.report.difference.is_none() {
            self.transfers.uncompared().for_each(|site| self.remarks.add(site, NO_RESULT));
        }
        Report { warnings: self.remarks.lines(), ..std::mem::take(&mut self.report) }
    }
}

impl Drop for Player<'_> {
    fn drop(&mut self) {
        // Setting a user event would run what the program never ran, so what it holds back is left as it is.
        if self.waiting.drain() {
            (self.transfers, self.underway, self.waiting, self.deferred) = Default::default();
            // SAFETY: all commands have ended, and the mirror is not used again.
            unsafe {
                self.objects.release_all();
                ManuallyDrop::drop(&mut self.mirror);
            }
        } else {
            self.waiting.linger();
            exit::skip_the_drivers_clean_up();
        }
        CURRENT_CALL.store(0, Ordering::Relaxed);
    }
}
