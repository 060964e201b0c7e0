//! Makes one call.

use anyhow::{Result, bail};
use clforge::cl::dynamic::Function;
use clforge::cl::schema::{Direction, Element, Role, Shape};
use clforge::cl::{self, KernelArgAddressQualifier, KernelArgInfo, Value};
use clforge::sys::*;
use clforge::{Platform, Status};
use clforge_safe::quirks;
use clforge_trace::contents::Layout;

use super::frame::{Frame, Scope};
use super::frees::Free;
use super::{Deferred, Player, adapt};
use crate::data::WORD;
use crate::script::{Arg, Call, freed, kind};
use crate::target::{entry, has_signature};

/// What the driver answered.
pub struct Answer {
    pub frame: Frame,
    pub platform: Platform,
    pub status: i32,
    pub result: u64,
}

impl<'t> Player<'t> {
    /// For a call that has been prepared.
    pub fn issue(&mut self, call: &mut Call<'t>) -> Result<()> {
        if call.omission.is_some() {
            return Ok(());
        }
        self.adapt(call);
        if self.is_stray_handle(call) == Some(true) {
            bail!(
                "{} gives a kernel an object that no call in the trace made; the trace may be \
                 damaged, or lack the calls of an extension",
                call.site
            );
        }
        let first = call.args.iter().flat_map(Arg::ids).find_map(|id| self.objects.get(id));
        let platform = first.map_or(self.replay.target.0[0].platform, |live| live.platform);
        adapt::make_queue_as_in_1_2(call, platform);
        // Other drivers end such a command, or run it.
        call.is_doomed = call.is_doomed && quirks::strands_commands(&platform);
        let scope = Scope { objects: &self.objects, mirror: &self.mirror, platform };
        let Some(mut frame) = Frame::new(&call.args, &scope) else { return self.absent(call) };
        let Some(function) = self.function(call, platform)? else { return Ok(()) };
        self.report.calls += 1;

        let counted = self.objects.count(call);
        if let Some((id, 0, _)) = counted {
            self.waiting.retire(id);
        }
        let may_block = call.status.is_some() && !self.waiting.may_hold(call.site.number);
        if matches!(counted, Some((_, _, false))) || (!may_block && self.defer_wait(call)) {
            return Ok(());
        }
        self.catch_up(call)?;
        let params = &call.command().params;
        let blocking = params.iter().position(|param| param.name.starts_with("blocking"));
        let deferred =
            blocking.filter(|at| frame.words[*at] != 0 && !may_block && was_accepted(call));
        deferred.inspect(|at| frame.words[*at] = 0);
        let is_followed = self.underway.is_some() && call.command().enqueues() && !call.has_failed;
        // NVIDIA 580 reads the list of a migration or a free only when the command starts.
        let lists_memory = params.iter().any(|param| match param.shape {
            Shape::Array(Element::Address, _) => true,
            shape => matches!(shape, Shape::Array(..)) && call.kind_of(shape) == Some(kind::MEM),
        });
        let event_at = event_position(call).filter(|_| {
            is_followed
                || lists_memory
                || call.is_doomed
                || deferred.is_some()
                || !call.spans.is_empty()
        });
        event_at.inspect(|at| frame.ask_for(*at));
        // Its return told the program only that its memory was free again.
        let is_early = self.replay.survey.early_writes.contains(&call.site.number);
        if is_early {
            self.copy_source(call, &mut frame);
        }
        if !may_block
            && call.is_immediate_free()
            && let [allocation] = freed(call)[..]
        {
            let (site, is_blocking) = (call.site, call.is_blocking_free());
            self.deferred_frees
                .insert(site.number, Free { site, is_blocking, allocation, function, frame });
            return Ok(());
        }
        self.keep_what_is_copied(call, &mut frame);

        // SAFETY: each argument has its parameter's shape, each block is as long as the others say, and the objects
        // are live. Beyond that, the call is as sound as it was in the program.
        let (status, result) = unsafe { invoke(call, function, &mut frame) };
        let answer = Answer { frame, platform, status, result };
        if let Some((id, 0, _)) = counted {
            self.forget(id);
        }
        self.conclude(call, &answer, deferred.is_some())?;

        let event = event_at.and_then(|at| self.new_event(call, &answer, at));
        if let Some(underway) = self.underway.as_mut().filter(|_| status == CL_SUCCESS) {
            underway.enter(call, event.clone().filter(|_| is_followed));
        }
        if let Some(event) = event {
            if call.is_doomed {
                self.waiting.enter_doomed(call, &event);
            }
            if is_early || lists_memory {
                self.mirror.frames.push(event, answer.frame);
                return Ok(());
            }
            if deferred.is_some() {
                self.defer(call, vec![event.clone()], call.status);
            }
            if !call.spans.is_empty() && !call.has_failed {
                self.follow(call, event);
            }
        }
        Ok(())
    }

    /// The event that a command has put at this position, whether the program asked for one or not.
    fn new_event(&self, call: &Call, answer: &Answer, position: usize) -> Option<cl::Event> {
        let raw = answer.frame.output(position, 0, WORD).filter(|_| answer.status == CL_SUCCESS)?;
        match call.made(kind::EVENT) {
            Some(id) => self.objects.event(id),
            // SAFETY: the command has made it, and nobody else has it.
            None => unsafe {
                cl::Event::from_raw(std::ptr::with_exposed_provenance_mut(raw as usize))
            },
        }
    }

    /// Points a write at a copy of its data, which must live until the command has ended.
    fn copy_source(&self, call: &Call, frame: &mut Frame) -> Option<()> {
        let (span, place) = call.spans.first().zip(call.places.first())?;
        let whole = Layout::linear(0, span.layout.bounds().end)?;
        let (window, mut copy) = (self.mirror.window(&self.objects, *place, whole)?, Vec::new());
        // SAFETY: the program could read the span at this point, and the script has checked its bounds.
        unsafe { window.read(0..whole.bytes(), &mut copy) };
        frame.words[call.command().position("ptr")?] = frame.block(copy.len(), &copy);
        Some(())
    }

    fn adapt(&self, call: &mut Call) {
        adapt::merge_devices(call, &self.objects);
        if call.role() == Some(Role::LoadCode) {
            self.binaries.substitute(call, &self.objects);
        }
        if self.ledger.is_some() {
            adapt::keep_signatures(call);
        }
    }

    /// Whether a kernel wants an object where the trace has plain bytes. A driver would follow them as a pointer.
    fn is_stray_handle(&self, call: &Call) -> Option<bool> {
        call.role().filter(|role| *role == Role::KernelArg && !call.has_failed)?;
        let mut word: [u8; WORD] = call.arg("arg_value")?.bytes()?.try_into().ok()?;
        if word == [0; WORD] || self.objects.relocation.apply(&mut word) {
            return None;
        }
        let index = call.number("arg_index")? as u32;
        self.objects.with_kernel(call.object(kind::KERNEL)?, |kernel| {
            let space = kernel.arg_info(index, KernelArgInfo::ADDRESS_QUALIFIER).ok()?;
            let type_name = kernel.arg_info(index, KernelArgInfo::TYPE_NAME).ok()?;
            Some(space != KernelArgAddressQualifier::PRIVATE || type_name == "sampler_t")
        })?
    }

    /// The survey has refused the commands that matter, unless only some of the platforms lack them.
    fn function(&mut self, call: &Call, platform: Platform) -> Result<Option<Function>> {
        let known =
            entry(&call.command().name).filter(|(own, _)| has_signature(call.command(), own));
        let cause = match known.map(|(_, entry)| entry.on(platform)) {
            Some(Ok(function)) => return Ok(Some(function)),
            Some(Err(error)) => error.to_string(),
            None => "this release of clforge has no such command".to_owned(),
        };
        if !call.has_failed && call.role() != Some(Role::Query) {
            bail!("{} cannot be made: {cause}", call.site);
        }
        self.remarks.add(call.site, &format!("it changed nothing, and is left out: {cause}"));
        Ok(None)
    }

    /// For a call with an object that this run does not have.
    fn absent(&mut self, call: &Call) -> Result<()> {
        let is_absent = |id| self.objects.get(id).is_none();
        let is_minor = matches!(call.role(), Some(Role::Query | Role::Retain | Role::Release));
        if call.objects(kind::DEVICE).any(is_absent) && call.object(kind::CONTEXT).is_none() {
            // The program looked at a device that it did not use.
            self.report.lookups += 1;
        } else if is_minor || call.has_failed {
            self.remarks
                .add(call.site, "it is left out, since this driver did not make its object");
        } else {
            bail!(
                "{} cannot be made, since this driver did not make one of its objects",
                call.site
            );
        }
        Ok(())
    }

    fn defer(&mut self, call: &Call<'t>, events: Vec<cl::Event>, recorded: Option<i32>) {
        self.deferred.insert(call.site.number, Deferred { site: call.site, events, recorded });
    }

    /// Puts off a call that does nothing but wait. A flush that would wait is left to the next wait.
    fn defer_wait(&mut self, call: &Call<'t>) -> bool {
        if call.role() == Some(Role::Flush) {
            return was_accepted(call) && !self.waiting.may_flush();
        }
        if call.role() != Some(Role::Wait) || !was_accepted(call) {
            return false;
        }
        match call.object(kind::QUEUE).and_then(|id| self.objects.queue(id)) {
            // Drivers disagree on whether a marker fails with the commands before it.
            Some(queue) => {
                self.defer(
                    call,
                    Vec::from_iter(queue.enqueue_marker_with_wait_list(&[]).ok()),
                    None,
                );
            }
            None => {
                let events = call.objects(kind::EVENT).filter_map(|id| self.objects.event(id));
                self.defer(call, events.collect(), call.status);
            }
        }
        true
    }

    /// If a query told the program that a command had ended, it must have ended here too.
    fn catch_up(&self, call: &Call) -> Result<()> {
        let has_ended = || match call.record.arg("param_name") {
            Some(Value::Constant(name)) if name.type_name() == "cl_profiling_info" => true,
            _ => {
                let answer = call.record.arg("param_value").and_then(Value::bits);
                call.info_name() == Some("CL_EVENT_COMMAND_EXECUTION_STATUS")
                    && answer.is_some_and(|status| status.cast_signed() <= CL_COMPLETE.into())
            }
        };
        if call.role() == Some(Role::Query)
            && call.status == Some(CL_SUCCESS)
            && let Some(id) = call.object(kind::EVENT).filter(|_| has_ended())
            && let Some(event) = self.objects.event(id)
        {
            self.waiting.wait(&event, call.site)?;
        }
        Ok(())
    }
}

/// The recorded driver found nothing wrong with the arguments.
pub fn was_accepted(call: &Call) -> bool {
    matches!(call.status, None | Some(CL_SUCCESS | CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST))
}

/// Gives the status and the result.
///
/// # Safety
/// The frame must hold arguments for which OpenCL defines the call.
unsafe fn invoke(call: &Call, function: Function, frame: &mut Frame) -> (i32, u64) {
    let position = |name| call.command().position(name);
    position("errcode_ret").inspect(|at| frame.ask_for(*at));
    let once = |frame: &Frame| {
        // SAFETY: the caller vouches for the words, and the changes below keep a block as long as its size.
        let result = unsafe { function.call(&frame.words) };
        let status = match (position("errcode_ret"), call.command().result) {
            (Some(at), _) => frame.output(at, 0, size_of::<i32>()).unwrap_or_default(),
            (None, Shape::Value(_)) => result,
            (None, _) => 0,
        };
        (status as i32, result)
    };
    let ran_a_command_buffer = call.status == Some(CL_SUCCESS)
        && call.object(kind::COMMAND_BUFFER).is_some()
        && call.command().enqueues();
    let first = match ran_a_command_buffer {
        true => quirks::run_again(|| once(frame), |(status, _)| Some(Status::from_raw(*status))),
        false => once(frame),
    };
    let query = ["param_value_size", "param_value", "param_value_size_ret"].map(position);
    let ([Some(capacity), Some(value), Some(size)], CL_INVALID_VALUE, Some(CL_SUCCESS)) =
        (query, first.0, call.status)
    else {
        return first;
    };
    // This driver's answer may be longer than the recorded one.
    (frame.words[capacity], frame.words[value]) = (0, 0);
    frame.ask_for(size);
    match (once(frame), frame.output(size, 0, WORD)) {
        ((CL_SUCCESS, _), Some(needed)) if needed < 1 << 30 && call.args[value] != Arg::Word(0) => {
            (frame.words[capacity], frame.words[value]) =
                (needed, frame.block(needed as usize, &[]));
            once(frame)
        }
        (second, _) => second,
    }
}

fn event_position(call: &Call) -> Option<usize> {
    call.command().params.iter().position(|param| {
        param.direction == Direction::Out && call.kind_of(param.shape) == Some(kind::EVENT)
    })
}
