//! Turns one launch into a Cargo project.
//!
//! A trace has only what passed through the host. So it is replayed up to the launch, the kernel's memory is copied
//! before and after, and the replay goes on until a read tells whether this device agrees with the recording.

mod code;
mod project;
mod recipe;
mod snapshot;

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clforge::cl::schema::Role;
use clforge_trace::Process;

use self::recipe::Recipes;
use self::snapshot::Snapshot;
use crate::script::{Call, Id, Script, Step, kind};
use crate::target::AVOID_THE_CACHE;
use crate::{Obstacles, Options, Replay};

/// Writes the project, and gives the kernel's name. Launches count from 1. `announce` is given the device.
pub fn extract(
    process: &Process,
    launch: u64,
    folder: &Path,
    options: &Options,
    announce: &dyn Fn(&str),
    warn: &dyn Fn(String),
) -> Result<String> {
    project::check_vacant(folder)?;
    let in_trace = || process.path().display().to_string();
    let number = find(process, launch, options.inputs_only).with_context(in_trace)?;
    let options = Options { verify: true, until: None, ..options.clone() };
    let up_to = |last| Replay::prepare(process, &Options { until: Some(last), ..options.clone() });
    let replay = match options.inputs_only {
        true => up_to(number),
        false => Replay::prepare(process, &options).or_else(|error| match error.downcast_ref() {
            Some(&Obstacles { first, .. }) if has_result(process, number..first) => {
                up_to(first - 1).or_else(|_| up_to(number))
            }
            Some(_) => up_to(number),
            None => up_to(number).inspect(|_| warn(format!("{error:#}"))),
        }),
    }?;
    process.notices().iter().cloned().for_each(warn);
    let (device, whole) = device_of(&replay, launch).unzip();
    let device_line = replay.target.line_of(whole);
    announce(&device_line);
    let snapshot = capture(&replay, launch, device, warn).with_context(in_trace)?;
    let name = snapshot.kernel.clone();
    if snapshot.recipe.has_binary() {
        warn(format!(
            "the project has a binary, which only this driver takes; for source, {AVOID_THE_CACHE}"
        ));
    }
    project::write(folder, snapshot, &options, &device_line)?;
    if project::checkout().is_none() {
        warn(format!(
            "{}: the source of clforge is not on this machine; give its path or its git URL there before `cargo run`",
            folder.join("Cargo.toml").display()
        ));
    }
    Ok(name)
}

pub fn has_launch(process: &Process) -> bool {
    let mut calls = process.calls();
    std::iter::from_fn(|| Some(calls.next()?.command().role)).any(|role| role == Some(Role::Launch))
}

/// The number of the launch's call.
fn find(process: &Process, wanted: u64, inputs_only: bool) -> Result<u64> {
    let (mut calls, mut number, mut launches) = (process.calls(), 0, 0);
    while let Some(call) = calls.next() {
        number += 1;
        launches += u64::from(call.command().role == Some(Role::Launch));
        if launches == wanted {
            ensure!(
                call.arg("command_buffer").is_none(),
                "launch {wanted} is only recorded in a command buffer, so its memory has no one state; \
                 choose a launch that is enqueued"
            );
            ensure!(
                inputs_only || call.status().is_none_or(|status| status.raw() == 0),
                "launch {wanted} was refused, so it has no output; --inputs-only needs none"
            );
            return Ok(number);
        }
    }
    crate::survey::refuse_damage(process)?;
    bail!("there is no launch {wanted}: the trace has {launches}")
}

/// Whether one of these calls gives the host data. Otherwise they could only crash the replay.
fn has_result(process: &Process, calls: Range<u64>) -> bool {
    Script::new(process, Some(calls.end - 1)).any(|step| {
        let Step::Call(call) = step else { return false };
        calls.contains(&call.site.number) && call.spans.iter().any(|span| span.is_output)
    })
}

/// The launch's device, and the whole one that it may be a part of.
fn device_of(replay: &Replay, launch: u64) -> Option<(Id, Id)> {
    let (mut script, mut by_queue) =
        (Script::new(replay.process, replay.options.until), HashMap::new());
    let device = script.find_map(|step| {
        let Step::Call(call) = step else { return None };
        by_queue.extend(call.made(kind::QUEUE).zip(call.object(kind::DEVICE)));
        by_queue.remove(&call.object(kind::QUEUE).filter(|_| call.launch == Some(launch))?)
    })?;
    Some((device, script.book.root_of(device)))
}

/// Whether the call starts nothing new, which might crash the replay.
fn only_fetches(call: &Call) -> bool {
    use Role::*;
    matches!(call.role(), Some(Read | Map | Unmap | SharedCopy | SharedMap | SharedUnmap))
        || matches!(call.role(), Some(Wait | Flush | Marker | Barrier | Query | Retain | Release))
}

fn capture(
    replay: &Replay,
    launch: u64,
    device: Option<Id>,
    warn: &dyn Fn(String),
) -> Result<Snapshot> {
    let (mut recipes, mut snapshot) = (Recipes::new(device), None);
    let inputs_only = replay.options.inputs_only;
    let ((script, mut player), mut number) = (replay.start()?, None);
    for step in script {
        if let Step::Call(call) = &step {
            let is_the_launch = call.launch == Some(launch);
            number = number.or(is_the_launch.then_some(call.site.number));
            // The copies would be cancelled with it, and Intel's runtime calls those complete.
            let is_cancelled = (is_the_launch && call.awaits_a_failure)
                || number.is_some_and(|it| call.cancelled.contains(&it));
            ensure!(
                !is_cancelled,
                "launch {launch} waits for an event that fails, so it need not run; choose another"
            );
            // A program may read several results in a row, and this launch's last.
            let is_judged = snapshot.is_some() && player.checked_launch >= Some(launch);
            if is_judged && !only_fetches(call) && player.drain() {
                break;
            }
            recipes.enter(call);
            // Only now, since most calls after the launch are not made.
            replay.survey.warnings.lines_of(call.site.number).into_iter().for_each(warn);
        }
        match step {
            Step::Call(mut call) if call.launch == Some(launch) => {
                // Other commands may be working on other parts of the memory that is copied.
                player.drain();
                player.prepare(&call)?;
                let about = || format!("launch {launch} cannot be extracted");
                let mut taken = Snapshot::before(&call, &player, &recipes).with_context(about)?;
                if inputs_only {
                    taken.memory.iter_mut().for_each(|memory| memory.is_written = false);
                } else if let Some(event) = player.issue_after(&mut call, taken.wait_list())? {
                    taken.after(event).with_context(about)?;
                    if player.may_hold(&call) && taken.exceeds_the_arguments() {
                        warn(format!(
                            "launch {launch} may wait for a user event, so the project can differ if other queues \
                             write to the same buffers or allocations meanwhile, or if it uses a later allocation"
                        ));
                    }
                } else if !player.is_stuck {
                    bail!(
                        "launch {launch} is refused here, so it has no output; --inputs-only needs none"
                    );
                }
                if !player.is_stuck {
                    taken.end().map_or(Ok(()), |end| player.prolong(&call, end))?;
                    player.copied.clone_from(&taken.allocations);
                    snapshot = Some(taken);
                }
            }
            step => player.play(step)?,
        }
        let differs = player.report.difference.is_some();
        if player.is_stuck || (snapshot.is_some() && (inputs_only || differs && player.drain())) {
            break;
        }
    }
    let is_confirmed = player.checked_launch >= Some(launch);
    let difference = player.finish().difference;
    let Some(snapshot) = snapshot else {
        bail!(
            "launch {launch} was not reached: {}",
            difference.map(|it| it.0.join("; ")).unwrap_or_default()
        )
    };
    if inputs_only {
        ensure!(
            snapshot.is_complete(),
            "launch {launch} may wait for a user event that is set later, so its inputs are not known yet; \
             only a launch that ends can be extracted then, without --inputs-only"
        );
        let doubt = "the inputs are this device's, and may not be what was recorded";
        difference.into_iter().for_each(|it| warn(format!("{doubt}: {}", it.0.join("; "))));
        return Ok(snapshot);
    }
    ensure!(
        snapshot.is_complete(),
        "launch {launch} failed, or waits for a user event that is never set"
    );
    let doubt = "the expected output is this device's, and may not be what was recorded";
    if !snapshot.has_output() {
        warn(format!(
            "the project compares nothing: launch {launch} has no argument that it may write, \
             since each is a value, const or CL_MEM_READ_ONLY"
        ));
    }
    if let Some(difference) = difference {
        warn(format!("{doubt}: {}", difference.0.join("; ")));
    } else if !is_confirmed && snapshot.has_output() {
        let why = match replay.options.until {
            Some(_) => "a later call cannot be replayed, so no result was compared",
            None => "no result of this launch or a later one was read",
        };
        warn(format!("{doubt}: {why}"));
    }
    Ok(snapshot)
}
