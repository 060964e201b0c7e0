//! The record of each command: printing, serde, and calls from another release's schema.

use std::collections::BTreeSet;

use clforge_api::records::{AnyCall, Call, CreateBuffer, Flush};
use clforge_api::schema::{Decoder, Element, Param, Primitive, Role, SCHEMA, Schema, Shape, id};
use clforge_api::{MemFlags, Pointer, Status, Value, handle};
use clforge_mock::call_everything;
use clforge_test_support::on_mock;
use serde_json::json;

use crate::opencl::platforms;

#[track_caller]
fn round_trip(call: &AnyCall) {
    let record = Call::try_from(call).unwrap_or_else(|error| panic!("{error}: {call}"));
    assert_eq!(record.to_any(), *call);
    assert_eq!(record.to_string(), call.to_string());
    let text = serde_json::to_string(&record).unwrap();
    assert_eq!(serde_json::from_str::<Call>(&text).unwrap(), record, "{text}");
}

#[test]
fn every_command_with_full_arguments_goes_through_its_record_and_serde() {
    on_mock(|_| {
        // SAFETY: the loader has only the mock.
        let sent = unsafe { call_everything(clforge_sys::library().unwrap(), platforms()[0]) };
        let mut names = BTreeSet::new();
        for mut call in sent.calls {
            (call.start_ns, call.end_ns) = (5, Some(12));
            round_trip(&call);
            let text = call.to_string();
            assert!(!text.contains("=&") || text.contains("Info"), "a pointer is unread: {text}");
            assert!(!serde_json::to_string(&call).unwrap().contains("undecoded"), "{text}");
            names.insert(call.name());
        }
        let callable = SCHEMA.commands.iter().filter(|it| it.role != Some(Role::Loader));
        assert_eq!(names, callable.map(|it| &*it.name).collect());
    });
}

#[test]
fn every_command_with_null_or_unread_pointers_does_too() {
    for (command, word) in
        SCHEMA.commands.iter().flat_map(|it| [0, 1, u64::MAX].map(|word| (it, word)))
    {
        let arg = |param: &Param| Decoder::native().argument(param.shape, word);
        let call = AnyCall::new(command, command.params.iter().map(arg).collect(), 7);
        round_trip(&call);
        assert!(call.to_string().ends_with(") did not return"));
    }
}

fn buffer() -> CreateBuffer {
    let mut record = CreateBuffer::default();
    record.context = handle::Context(0xc0);
    record.flags = MemFlags::READ_ONLY | MemFlags::HOST_NO_ACCESS;
    record.size = 64;
    record.errcode_ret = Pointer::To(Status::SUCCESS);
    (record.result, record.status) = (Some(handle::Mem(0xb0)), Some(Status::SUCCESS));
    (record.start_ns, record.end_ns) = (100, Some(130));
    record
}

#[test]
fn a_record_has_these_forms_for_good() {
    assert_eq!(
        buffer().to_string(),
        "clCreateBuffer(context=0xc0, flags=CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS, size=64, \
         host_ptr=NULL, errcode_ret=CL_SUCCESS) = 0xb0 CL_SUCCESS"
    );
    let stored = json!({
        "name": "clCreateBuffer", "start_ns": 100, "duration_ns": 30,
        "args": {
            "context": "0xc0", "flags": "CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS", "size": 64,
            "host_ptr": null, "errcode_ret": "CL_SUCCESS",
        },
        "result": "0xb0", "status": "CL_SUCCESS",
    });
    assert_eq!(json!(buffer()), stored);
    assert_eq!(serde_json::from_value::<CreateBuffer>(stored).unwrap(), buffer());
}

#[test]
fn json_that_does_not_fit_is_refused() {
    let error = serde_json::from_value::<Flush>(json!(buffer())).unwrap_err();
    assert_eq!(error.to_string(), "not a call of clFlush");
    assert!(serde_json::from_str::<clforge_api::Text>("true").is_err());
    for (pointer, wrong) in [
        ("/name", json!("clUnheardOf")),
        ("/args", json!({})),
        ("/args/size", json!("many")),
        ("/args/size", json!(-1)),
        ("/args/flags", json!("CL_RGBA")),
        ("/args/flags", json!(true)),
        ("/args/size", json!(true)),
        ("/args/errcode_ret", json!({"unread": true})),
        ("/args/errcode_ret", json!(1_u64 << 40)),
        ("/args/errcode_ret", json!(u64::MAX)),
        ("/args/context", json!([])),
    ] {
        let mut stored = json!(buffer());
        *stored.pointer_mut(pointer).unwrap() = wrong;
        assert!(serde_json::from_value::<Call>(stored.clone()).is_err(), "{stored}");
    }
}

/// A call of `clGetDeviceInfo` that answered 8 bytes, as a trace with `schema` has it.
fn device_info<'s>(schema: &'s Schema, name: u32) -> AnyCall<'s> {
    let command = &schema.commands[id::clGetDeviceInfo as usize];
    let decoder = Decoder::new(schema, true);
    let mut args: Vec<Value> = Vec::new();
    for param in command.params.iter() {
        args.push(match (&*param.name, param.shape) {
            ("param_name", shape) => decoder.argument(shape, name.into()),
            ("param_value", shape) => {
                decoder.pointee(shape, args.get(1), &2_u64.to_ne_bytes(), &mut |_| None)
            }
            (_, shape) => decoder.argument(shape, 8),
        });
    }
    AnyCall::new(command, args, 0)
}

fn retyped(schema: &Schema, name: u32) -> Option<String> {
    let record = Call::try_from(&device_info(schema, name)).ok()?;
    let call = record.to_any();
    Some(format!("{} {}", call.arg("param_name")?, call.arg("param_value")?))
}

#[test]
fn a_call_from_another_schema_takes_todays_names_and_types() {
    let device_type = clforge_sys::CL_DEVICE_TYPE;
    let today = Some("CL_DEVICE_TYPE CL_DEVICE_TYPE_CPU".to_owned());
    let mut older: Schema = serde_json::from_str(&json!(SCHEMA).to_string()).unwrap();
    assert_eq!(retyped(&older, device_type), today);

    // What only the schema knows of a command makes no other call.
    older.commands.to_mut()[id::clGetDeviceInfo as usize].role = None;
    assert_eq!(device_info(&older, device_type), device_info(&SCHEMA, device_type));

    // The flags had no names, and the query had another.
    older.groups.to_mut()[id::cl_device_type as usize].members.to_mut().clear();
    let names = older.groups.to_mut()[id::cl_device_info as usize].members.to_mut();
    names.iter_mut().find(|it| it.value == u64::from(device_type)).unwrap().name = "CL_KIND".into();
    assert!(
        device_info(&older, device_type)
            .to_string()
            .contains("CL_KIND, param_value_size=8, param_value=0x2")
    );
    assert_eq!(retyped(&older, device_type), today);

    // A parameter was narrower, and another stood elsewhere.
    let params = older.commands.to_mut()[id::clGetDeviceInfo as usize].params.to_mut();
    params[2].shape = Shape::Value(Element::Number(Primitive::U32));
    params.swap(0, 4);
    assert_eq!(retyped(&older, device_type), today);
}

#[test]
fn a_name_that_only_one_of_the_schemas_has_keeps_its_value() {
    let mut other = SCHEMA.clone();
    let names = other.groups.to_mut()[id::cl_device_info as usize].members.to_mut();
    let mut moved = names.remove(0);
    assert_eq!(moved.name, "CL_DEVICE_TYPE");
    moved.value = 0xffff;
    names.push(moved);
    assert_eq!(retyped(&other, 0x1000).unwrap(), "CL_DEVICE_TYPE <0200000000000000>");
    assert_eq!(retyped(&other, 0xffff).unwrap(), "0xffff 2");
}

#[test]
fn a_command_that_has_changed_or_gone_has_no_record() {
    let mut other = SCHEMA.clone();
    other.commands.to_mut()[id::clGetDeviceInfo as usize].params.to_mut().pop();
    assert_eq!(retyped(&other, 0x1000), None);
    other.commands.to_mut()[id::clGetDeviceInfo as usize].name = "clGone".into();
    let error = Call::try_from(&device_info(&other, 0x1000)).unwrap_err();
    assert_eq!(error.to_string(), "this call of \"clGone\" fits no record type of this release");
}

#[test]
fn the_schema_that_traces_store_is_the_compiled_one() {
    let stored = include_str!("../../../../generated/clforge-api/schema.json");
    let stored: Schema = serde_json::from_str(stored).unwrap();
    assert!(json!(stored) == json!(SCHEMA));
}

#[test]
fn a_callback_comes_back_from_json_but_has_no_record() {
    let stored = json!({
        "name": "clBuildProgram.pfn_notify", "start_ns": 5, "duration_ns": 2,
        "args": { "program": "0x10", "user_data": null }, "result": null, "status": null,
    });
    let callback: AnyCall = serde_json::from_value(stored.clone()).unwrap();
    assert_eq!(json!(callback), stored);
    assert!(Call::try_from(&callback).is_err());
}
