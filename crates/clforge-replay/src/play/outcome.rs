//! What follows from the driver's answer: its status is compared, and what it made is entered.

use std::mem::ManuallyDrop;

use anyhow::Result;
use clforge::Status;
use clforge::cl::schema::{Ownership, Role, Shape};
use clforge::cl::{self, KernelInfo, MemInfo, MemObjectType};
use clforge::sys::*;
use clforge_analysis::demangled;
use clforge_trace::contents::Layout;

use super::issue::{Answer, was_accepted};
use super::objects::{Allocation, Live};
use super::{Player, adapt};
use crate::data::WORD;
use crate::report::{Difference, Site};
use crate::script::{Arg, Call, Made, freed, kind};
use crate::verify::unwritten;

impl<'t> Player<'t> {
    /// If the wait `is_deferred`, so is a failure of the commands that it waits for.
    pub(super) fn conclude(
        &mut self,
        call: &Call<'t>,
        answer: &Answer,
        is_deferred: bool,
    ) -> Result<()> {
        self.enter_objects(call, answer);
        if self.make_up_for_parts(call, answer).is_some() {
            return Ok(());
        }
        if !(is_deferred && answer.status == CL_SUCCESS) {
            self.judge(call, answer);
        }
        if call.has_failed && answer.status == CL_SUCCESS {
            self.waiting.enter_wait_list(call);
            if call.command().enqueues() && !was_accepted(call) && self.ledger.is_none() {
                let remark = "the recorded driver refused it, but this one runs it, so later results can differ";
                self.remarks.add(call.site, remark);
            }
        }
        if call.has_failed || answer.status != CL_SUCCESS || self.is_stuck {
            return Ok(());
        }
        self.report.launches += u64::from(call.launch.is_some());
        self.waiting.end(call, &self.objects);
        if !self.replay.target.is_original() {
            self.binaries.collect(call, &self.objects, &self.replay.survey.reloaded);
        }
        if call.role() == Some(Role::SharedAlloc) {
            self.store_inputs(call)?;
        }
        if let Some(filler) = self.filler
            && let Some(buffer) = self.empty_buffer(call)
            && let Err(cause) = unwritten::fill(&buffer, filler)
        {
            self.remarks
                .add(call.site, &format!("--skip-unwritten cannot fill its buffer: {cause}"));
        }
        if let Some(ledger) = &mut self.ledger {
            ledger.signatures.collect(call, &self.objects, &self.replay.survey.reloaded);
            ledger.enter(call, &self.objects);
        }
        for &number in &call.released {
            self.ledger
                .iter_mut()
                .for_each(|ledger| ledger.release(number, call.cancelled.contains(&number)));
            self.transfers.release(number);
        }
        let mut unmapped = call.arg("mapped_ptr").and_then(|mapping| mapping.ids().pop());
        // The program may write to a mapping until its unmap can start.
        self.held_mappings
            .extend(unmapped.take_if(|_| call.is_held).map(|id| (call.site.number, id)));
        let released = call.released.iter().filter_map(|number| self.held_mappings.remove(number));
        let gone = Vec::from_iter(freed(call).into_iter().chain(unmapped).chain(released));
        gone.into_iter().for_each(|id| self.forget(id));
        Ok(())
    }

    /// The buffer that a call has made, if it has storage of its own and got no contents.
    fn empty_buffer(&self, call: &Call) -> Option<cl::Mem> {
        let is_empty = call.arg("host_ptr") == Some(&Arg::Word(0));
        let made = self.objects.mem(call.made(kind::MEM).filter(|_| is_empty)?)?;
        (made.info(MemInfo::TYPE).ok()? == MemObjectType::BUFFER).then_some(made)
    }

    /// How a device divides depends on its machine. Nothing, unless the call made fewer sub-devices than it had.
    fn make_up_for_parts(&mut self, call: &Call<'t>, answer: &Answer) -> Option<()> {
        let divides = call.command().params.iter().any(|param| {
            param.ownership == Ownership::Created && call.kind_of(param.shape) == Some(kind::DEVICE)
        });
        let whole =
            call.object(kind::DEVICE).filter(|_| divides && call.status == Some(CL_SUCCESS));
        let whole = self.objects.device(whole?)?;
        let missing: Vec<_> =
            call.made.iter().filter(|made| self.objects.get(made.id).is_none()).collect();
        if missing.is_empty() && answer.status == CL_SUCCESS {
            return None;
        }
        for made in missing {
            let value = ManuallyDrop::new(whole.clone()).raw().expose_provenance() as u64;
            let live = self.live(call, answer, made, value);
            self.objects.insert(made.id, live);
        }
        let remark = "this device does not divide as the recorded one did, so it stands in for the parts that it lacks";
        self.remarks.add(call.site, remark);
        Some(())
    }

    fn judge(&mut self, call: &Call, answer: &Answer) {
        let (site, status) = (call.site, answer.status);
        let Some(recorded) = call.status else { return };
        if status == recorded {
            if matches!(call.command().result, Shape::Memory(..))
                && answer.result == 0
                && !call.has_failed
            {
                self.differ(Difference(vec![format!("{site} returned NULL, but had succeeded")]));
                self.is_stuck = true;
            }
            return;
        }
        let log = adapt::build_log(call, &self.objects).unwrap_or_default();
        let has_callback = call.number("pfn_notify").is_some_and(|function| function != 0);
        let failures =
            [CL_BUILD_PROGRAM_FAILURE, CL_COMPILE_PROGRAM_FAILURE, CL_LINK_PROGRAM_FAILURE];
        let is_query = call.role() == Some(Role::Query);
        if has_callback && recorded == CL_SUCCESS && failures.contains(&status) {
            // The recorded status says only that the build began.
            self.remarks.add(site, &format!("the build failed; {}", log.join(" ")));
        } else if is_query
            && matches!(
                recorded,
                CL_PROFILING_INFO_NOT_AVAILABLE | CL_KERNEL_ARG_INFO_NOT_AVAILABLE
            )
        {
            // The one is a matter of timing, and the other of an option that replay adds.
        } else if is_query && self.ledger.is_some() && !self.replay.target.is_original() {
            let [recorded, status] = [recorded, status].map(Status::from_raw);
            let name = call.info_name().unwrap_or("its query");
            let remark = format!(
                "this driver answers {name} with {status}, and the recorded one with {recorded}"
            );
            self.remarks.add(site, &remark);
        } else if !is_query || self.ledger.is_some() {
            let kernel =
                call.kernel.iter().map(|name| format!("its kernel is `{}`", demangled(name)));
            self.compare_status(site, [recorded, status], kernel.chain(log).collect());
            self.is_stuck |= recorded == CL_SUCCESS && !is_query;
        }
    }

    /// Without `--verify`, only a new failure counts.
    pub(super) fn compare_status(&mut self, site: Site, statuses: [i32; 2], details: Vec<String>) {
        if statuses[0] != statuses[1] && (statuses[0] == CL_SUCCESS || self.ledger.is_some()) {
            let [recorded, status] = statuses.map(Status::from_raw);
            let heading =
                format!("{site} differs in its status: recorded {recorded}, replayed {status}");
            self.differ(Difference([vec![heading], details].concat()));
        }
    }

    fn enter_objects(&mut self, call: &Call<'t>, answer: &Answer) {
        let mut kernels = kernels_by_name(call, answer);
        for made in &call.made {
            let value = match made.output {
                None => Some(answer.result),
                Some(_) if answer.status != CL_SUCCESS => None,
                Some(_) if made.kind == kind::KERNEL => {
                    let name = self.replay.survey.kernels.get(&made.id);
                    let position =
                        kernels.iter().position(|(own, _)| Some(own) == name).or_else(|| {
                            // The program never used it, so any that it does not use will do.
                            let names = || {
                                call.made
                                    .iter()
                                    .filter_map(|it| self.replay.survey.kernels.get(&it.id))
                            };
                            kernels.iter().position(|(own, _)| names().all(|used| used != own))
                        });
                    position.map(|position| kernels.swap_remove(position).1)
                }
                Some((at, index)) if made.kind == kind::SYNC_POINT => {
                    answer.frame.output(at, index, size_of::<u32>())
                }
                Some((at, index)) => answer.frame.output(at, index, WORD),
            };
            if let Some(value) = value.filter(|value| *value != 0 || made.kind == kind::SYNC_POINT)
            {
                let live = self.live(call, answer, made, value);
                self.unplaced
                    .extend(live.allocation.is_some().then_some((call.site.number, made.id)));
                self.objects.insert(made.id, live);
            }
        }
    }

    fn live(&self, call: &Call<'t>, answer: &Answer, made: &Made<'t>, value: u64) -> Live<'t> {
        let allocation = || {
            let (recorded, size) = call.allocated()?;
            let context = self.objects.context(call.object(kind::CONTEXT)?)?;
            Some(Allocation { recorded, size, context, provider: &call.command().provider })
        };
        let pixels = || {
            let pitch =
                |name| Some(answer.frame.output(call.command().position(name)?, 0, WORD)? as usize);
            let pitches = [pitch("image_row_pitch")?, pitch("image_slice_pitch").unwrap_or(0)];
            let image = self.objects.mem(call.object(kind::MEM)?)?;
            let is_1d_array = image.info(MemInfo::TYPE).ok()? == MemObjectType::IMAGE1D_ARRAY;
            Layout::pixels(1, is_1d_array, call.spans.first()?.layout.size(), pitches)
        };
        Live {
            references: made.is_owned.then_some(1),
            layout: if made.kind == kind::MAPPING { pixels() } else { None },
            allocation: allocation(),
            ..Live::new(made.kind, value, answer.platform)
        }
    }
}

/// The kernels that a call has put into an array.
fn kernels_by_name(call: &Call, answer: &Answer) -> Vec<(String, u64)> {
    let listed =
        call.made.iter().filter(|made| made.kind == kind::KERNEL && answer.status == CL_SUCCESS);
    let named = |(at, index)| {
        let value = answer.frame.output(at, index, WORD)?;
        // SAFETY: the driver has just made it, and its reference is kept.
        let kernel =
            unsafe { cl::Kernel::from_raw(std::ptr::with_exposed_provenance_mut(value as usize)) }?;
        Some((ManuallyDrop::new(kernel).info(KernelInfo::FUNCTION_NAME).ok()?, value))
    };
    listed.filter_map(|made| named(made.output?)).collect()
}
