//! The calls that replay does not make, whatever the driver.

use clforge::cl::Value;
use clforge::cl::schema::{Direction, Role, Shape};

use super::{Call, kind};

/// Replay chooses its own platforms and devices, and finds their functions itself.
pub fn is_lookup(call: &Call) -> bool {
    let params = &call.command().params;
    let takes = |wanted| params.iter().any(|param| call.kind_of(param.shape) == Some(wanted));
    let first = params.first().and_then(|first| call.kind_of(first.shape));
    match call.role() {
        Some(Role::Platforms | Role::Loader | Role::ExtensionLookup) => true,
        Some(Role::Query) => matches!(first, None | Some(kind::PLATFORM)),
        // A context without named devices is one of a type that the machine lacked.
        _ if call.kind_of(call.command().result) == Some(kind::CONTEXT) => {
            call.has_failed && !takes(kind::DEVICE)
        }
        _ => first == Some(kind::PLATFORM) && takes(kind::DEVICE),
    }
}

/// It makes nothing, and only fills in its outputs.
pub fn is_only_a_question(call: &Call) -> bool {
    let params = &call.command().params;
    let is_opaque_answer =
        params.iter().any(|it| it.shape == Shape::Opaque && it.direction == Direction::Out);
    (call.role() == Some(Role::Query) || is_opaque_answer) && !asks_for_an_address(call)
}

fn asks_for_an_address(call: &Call) -> bool {
    call.info_name() == Some("CL_MEM_DEVICE_ADDRESS_EXT")
}

pub fn check(call: &Call) -> Result<(), String> {
    let imported = call.record.args.iter().find_map(|arg| {
        let Value::Properties(entries) = arg else { return None };
        // These are file descriptors, or pointers.
        let is_outside = |value: &Value| matches!(value, Value::Signed(_) | Value::Address(1..));
        entries.iter().find(|(_, value)| is_outside(value)).map(|(key, _)| key)
    });
    Err(match (call.role(), imported) {
        (Some(Role::Interop), _) => {
            "it shares an object with a graphics API or another process, whose side is not in the trace".into()
        }
        (Some(Role::NativeLaunch), _) => {
            "a native kernel is a function of the program, and is not in the trace".into()
        }
        (_, Some(key)) => format!("its property {key} refers to something outside OpenCL"),
        _ if asks_for_an_address(call) => {
            "the program may store this device address anywhere, and another run has another".into()
        }
        _ => return Ok(()),
    })
}
