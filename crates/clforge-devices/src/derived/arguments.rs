//! Valid calls, and the same calls with one mistake whose error code the specification gives.

use clforge_safe::Status;
use clforge_safe::schema::{Command, Element, Param, Role, SCHEMA, Shape, Space, id};

use super::call::{Call, STATUS};
use super::info::Query;
use super::plan::{Kind, count_of, is_nullable, plan};
use super::references::partner;
use super::{commands, is_core};
use crate::check::{Outcome, ensure, equal};
use crate::{Rig, Test};

/// The shapes of its parameters do not show that it needs a queue on the device.
const UNPLANNED: &str = "clSetDefaultDeviceCommandQueue";

/// The rule gives the error code, for the parameters that the mistake applies to.
type Rule = fn(&Command, &Param) -> Option<Status>;
type Mistake = fn(&mut Call, usize) -> Outcome;

pub fn tests() -> Vec<Test> {
    let is_query = |command: &&Command| command.role == Some(Role::Query);
    let is_tested_elsewhere =
        |it: &&Command| matches!(it.role, Some(Role::Query | Role::Retain | Role::Release));
    let labelled = |command: &'static Command| (&command.name, command);
    let wait_list: Rule =
        |_, param| (param.name == "event_wait_list").then_some(Status::INVALID_EVENT_WAIT_LIST);
    vec![
        Test::each(
            "arguments.valid",
            "A valid call succeeds, with null for all that the tables allow to be null",
            planned().filter(|it| !is_tested_elsewhere(it)).map(labelled),
            valid,
        ),
        mistakes("null_object", "A null object is refused", null_object, set_null),
        mistakes("null_pointer", "Null for a required pointer is refused", null_pointer, set_null),
        mistakes(
            "lone_user_data",
            "User data without a callback is refused",
            lone_user_data,
            |call, at| {
                call.words[at + 1] = call.place(0_u8);
                Ok(())
            },
        ),
        mistakes(
            "missing_wait_list",
            "A count without a wait list is refused",
            wait_list,
            |call, at| set_list(call, at, None, 1),
        ),
        mistakes(
            "uncounted_wait_list",
            "A wait list without a count is refused",
            wait_list,
            |call, at| {
                call.object(Kind::EndedEvent).and_then(|event| set_list(call, at, Some(event), 0))
            },
        ),
        mistakes(
            "null_in_wait_list",
            "A null event in a wait list is refused",
            wait_list,
            |call, at| set_list(call, at, Some(0), 1),
        ),
        Test::each(
            "arguments.unknown_name",
            "A query refuses a name that does not exist",
            planned().filter(is_query).map(labelled),
            unknown_name,
        ),
        Test::each(
            "arguments.short_room",
            "A query refuses room that is a byte too short, and writes nothing after it",
            planned().filter(is_query).map(labelled),
            short_room,
        ),
    ]
}

/// The commands that report errors, and whose effect depends on their arguments alone.
fn planned() -> impl Iterator<Item = &'static Command> {
    use Role::*;
    commands().filter(|command| {
        let is_plain = match command.role {
            Some(Query | Retain | Release | Read | Write | Copy | Fill | Map | Launch | Wait) => {
                true
            }
            Some(Marker | Barrier | Flush) => true,
            Some(CreateQueue | CreateKernel | CloneKernel | Build) => true,
            Some(CreateUserEvent | SetUserEventStatus) => true,
            Some(_) => false,
            None => is_core(command) && command.name != UNPLANNED,
        };
        let has_status = command.result == Shape::Value(STATUS)
            || command.params.iter().any(|param| param.shape == Shape::One(STATUS));
        // Unloading a compiler, which takes no more than a platform, would slow the other tests.
        is_plain && has_status && !command.params.iter().all(is_platform) && plan(command).is_ok()
    })
}

fn is_platform(param: &Param) -> bool {
    param.shape == Shape::Value(Element::Handle(id::cl_platform_id))
}

fn mistakes(name: &str, about: &str, rule: Rule, mistake: Mistake) -> Test {
    let rows = planned().flat_map(|command| {
        command.params.iter().enumerate().filter_map(move |(at, param)| {
            Some((format!("{}.{}", command.name, param.name), (command, at, rule(command, param)?)))
        })
    });
    Test::each(&format!("arguments.{name}"), about, rows, move |rig, (command, at, expected)| {
        let mut call = match command.role {
            Some(Role::Query) => Query::any(rig, command)?.call,
            _ => Call::new(rig, command)?,
        };
        mistake(&mut call, at)?;
        // SAFETY: the specification gives the error code for this mistake.
        let (status, result) = unsafe { call.run() };
        if status == Status::SUCCESS {
            undo(&call, result)?;
        }
        call.expect(status, expected)
    })
}

fn null_object(command: &Command, param: &Param) -> Option<Status> {
    let Shape::Value(Element::Handle(handle)) = param.shape else { return None };
    // What a null platform means is left to the implementation.
    if is_nullable(command, param) || is_platform(param) {
        return None;
    }
    let object = SCHEMA.handles[handle as usize].strip_prefix("cl_")?.trim_end_matches("_id");
    let object = if handle == id::cl_mem { "mem_object" } else { object };
    format!("CL_INVALID_{}", object.to_uppercase()).parse().ok()
}

fn null_pointer(command: &Command, param: &Param) -> Option<Status> {
    match param.shape {
        // Extensions seldom say what null gives.
        _ if is_nullable(command, param) || !is_core(command) => None,
        Shape::One(Element::Struct(id::cl_image_format)) => {
            Some(Status::INVALID_IMAGE_FORMAT_DESCRIPTOR)
        }
        Shape::One(Element::Struct(id::cl_image_desc)) => Some(Status::INVALID_IMAGE_DESCRIPTOR),
        Shape::Array(..) if ["global_work_size", "event_wait_list"].contains(&&*param.name) => None,
        Shape::One(_)
        | Shape::Array(..)
        | Shape::Memory(Space::Host, _)
        | Shape::Bytes(_)
        | Shape::Text
        | Shape::Texts { .. }
        | Shape::Callback(_) => Some(Status::INVALID_VALUE),
        _ => None,
    }
}

fn lone_user_data(command: &Command, param: &Param) -> Option<Status> {
    let is_optional = matches!(param.shape, Shape::Callback(_)) && is_nullable(command, param);
    is_optional.then_some(Status::INVALID_VALUE)
}

fn set_null(call: &mut Call, at: usize) -> Outcome {
    call.words[at] = 0;
    Ok(())
}

fn set_list(call: &mut Call, at: usize, item: Option<u64>, count: u64) -> Outcome {
    call.words[at] = item.map_or(0, |item| call.place(item as usize));
    let counter = count_of(call.command.params[at].shape);
    counter.into_iter().for_each(|counter| call.words[counter] = count);
    Ok(())
}

fn valid(rig: &Rig, command: &'static Command) -> Outcome {
    let call = Call::new(rig, command)?;
    // SAFETY: the words are as planned.
    let (status, result) = unsafe { call.run() };
    call.expect(status, Status::SUCCESS)?;
    undo(&call, result)
}

/// Releases or unmaps what a call has made.
fn undo(call: &Call, result: u64) -> Outcome {
    let Call { rig, command, words, .. } = call;
    let release = |shape| partner(shape, &command.provider, Role::Release).map(|it| &*it.name);
    let event = Element::Handle(id::cl_event);
    let event_place =
        call.position(|shape| shape == Shape::One(event)).filter(|at| words[*at] != 0);
    let (undo, words) = match (command.result, command.role, event_place) {
        (Shape::Value(Element::Handle(_)), ..) => (release(command.result)?, vec![result]),
        (_, Some(Role::Map), _) => {
            ("clEnqueueUnmapMemObject", vec![words[0], words[1], result, 0, 0, 0])
        }
        (.., Some(at)) => {
            // SAFETY: the plan gives an output zeroed room.
            (release(Shape::Value(event))?, vec![unsafe { *(words[at] as *const usize) } as u64])
        }
        _ => return Ok(()),
    };
    // SAFETY: it gives back what the call has made. Null gives an error.
    let status = Status::from_raw(unsafe { rig.needs(undo)?.call(&words) } as i32);
    equal(&format!("the status of {undo}"), status, Status::SUCCESS)
}

fn unknown_name(rig: &Rig, command: &'static Command) -> Outcome {
    let mut query = Query::any(rig, command)?;
    query.call.words[query.at[0]] = 0x7fff_fff0;
    let (status, _) = query.ask(None);
    query.call.expect(status, Status::INVALID_VALUE)
}

fn short_room(rig: &Rig, command: &'static Command) -> Outcome {
    let mut query = Query::any(rig, command)?;
    let size = query.measure()?;
    ensure(size > 1, format!("the value has {size} bytes"))?;
    let mut words = vec![u64::MAX - 1; size.div_ceil(8)];
    let room: &mut [u8] = bytemuck::cast_slice_mut(&mut words);
    let last = room[size - 1];
    let (status, _) = query.ask(Some(&mut room[..size - 1]));
    query.call.expect(status, Status::INVALID_VALUE)?;
    equal("the byte after the room", room[size - 1], last)
}
