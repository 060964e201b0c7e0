//! The calls that replay does not make, whatever the driver.

use clforge::cl::Value;
use clforge::cl::schema::{Direction, Role, Shape};
use clforge::sys::{
    CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_MEM_OBJECT_IMAGE3D, CL_NV12_INTEL, CL_NV21, CL_YV12,
};
use clforge::sys::{CL_UNSIGNED_INT_RAW10_EXT, CL_UNSIGNED_INT_RAW12_EXT};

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
        _ => return unusual_image(call).map_or(Ok(()), |why| Err(why.into())),
    })
}

/// For a call that makes an image of which the trace would have only a part.
fn unusual_image(call: &Call) -> Option<&'static str> {
    call.kind_of(call.command().result).filter(|made| *made == kind::MEM)?;
    let field = |arg, name| Some(call.record.arg(arg)?.get(name)?.bits()? as u32);
    let has_levels = field("image_desc", "num_mip_levels") > Some(1);
    let has_host_memory = call.number("host_ptr").is_some_and(|address| address != 0);
    let format = [
        field("image_format", "image_channel_order")?,
        field("image_format", "image_channel_data_type")?,
    ];
    Some(match (format, field("image_desc", "image_type")) {
        (_, Some(CL_MEM_OBJECT_IMAGE3D | CL_MEM_OBJECT_IMAGE2D_ARRAY)) if has_levels => {
            "the level of such a mipmap is a fourth coordinate, which the trace lacks"
        }
        ([_, CL_UNSIGNED_INT_RAW10_EXT | CL_UNSIGNED_INT_RAW12_EXT], _) => {
            "its pixels are larger than the driver says, so the trace has too little of their data"
        }
        ([CL_NV12_INTEL | CL_NV21 | CL_YV12, _], _) if has_host_memory => {
            "the trace has only the first plane of its host memory"
        }
        _ => return None,
    })
}
