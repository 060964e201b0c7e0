//! Each command of the registry, through the mock driver and with bad pointers.

use std::collections::BTreeSet;
use std::ffi::{CString, c_char, c_void};
use std::path::Path;
use std::ptr::null_mut;
use std::{env, fs};

use clforge_api::schema::{Command, Element, Role, SCHEMA, Shape, id};
use clforge_sys::{CL_INVALID_VALUE, cl_icd_dispatch, cl_platform_id};
use clforge_test_support::{Environment, cdylib, is_child, require, rerun};
use clforge_trace::{Argument, Call, Trace};
use serde_json::{Value, json};

use crate::harness::{Bench, compile};

fn commands() -> impl Iterator<Item = &'static Command> {
    SCHEMA.commands.iter().filter(|command| command.role != Some(Role::Loader))
}

fn on_mock() -> Result<Bench, clforge_test_support::Missing> {
    let environment = Environment::with_drivers(&[cdylib("clforge-mock-icd")]);
    let bench = Bench::new(compile("", &[])?, environment, Vec::new());
    let trace = bench.trace();
    Ok(bench.with("CLFORGE_TRACE_DIR", trace))
}

fn first_platform(loader: &cl_icd_dispatch) -> cl_platform_id {
    let mut platform = null_mut();
    // SAFETY: there is room for one.
    assert_eq!(unsafe { loader.clGetPlatformIDs.unwrap()(1, &mut platform, null_mut()) }, 0);
    platform
}

/// What a call's JSON says of its values.
fn values(call: &Value) -> Value {
    json!([call["name"], call["args"], call["result"], call["status"]])
}

fn call_everything() {
    let loader = clforge_sys::library().unwrap();
    // SAFETY: the loader has only the mock.
    let sent = unsafe { clforge_mock::call_everything(loader, first_platform(loader)) };
    let file = Path::new(&env::var("CLFORGE_TRACE_DIR").unwrap()).join("sent.json");
    fs::write(file, json!([sent.calls, sent.callbacks]).to_string()).unwrap();
}

/// Gives the calls and the callbacks of [`call_everything`].
fn run_child(bench: &Bench, attach: &str, timing: &str) -> [Vec<Value>; 2] {
    let environment = bench.environment.clone().with(attach, bench.library_for(attach));
    rerun(&environment.with("CLFORGE_DEVICE_TIMING", timing));
    serde_json::from_slice(&fs::read(bench.trace().join("sent.json")).unwrap()).unwrap()
}

#[test]
fn every_command_comes_back_with_the_values_that_went_in() {
    if is_child() {
        return call_everything();
    }
    // Device timing must change nothing either.
    for (attach, timing) in [("LD_PRELOAD", "0"), ("LD_PRELOAD", "1"), ("OPENCL_LAYERS", "0")] {
        let bench = require!(on_mock());
        let [sent, invoked] = run_child(&bench, attach, timing);
        let (callbacks, calls): (Vec<_>, Vec<_>) =
            bench.calls("*").into_iter().skip(1).partition(|call| call["callback"] == true);

        for (sent, recorded) in sent.iter().zip(&calls).chain(invoked.iter().zip(&callbacks)) {
            assert_eq!(values(recorded), values(sent), "{attach}");
        }
        assert_eq!((calls.len(), callbacks.len()), (sent.len(), invoked.len()));
        let names: BTreeSet<_> =
            calls.iter().chain(&callbacks).map(|call| call["name"].as_str().unwrap()).collect();
        assert_eq!(
            names,
            commands().chain(&*SCHEMA.callbacks).map(|command| &*command.name).collect(),
            "{attach}"
        );

        let trace = Trace::open(bench.trace()).unwrap();
        let records: Vec<Call> = trace.records().skip(1).map(Result::unwrap).collect();
        assert!(records.iter().map(|record| values(&json!(record))).eq(calls.iter().map(values)));
        assert_eq!(trace.warnings(), []);
    }
}

#[test]
fn every_command_that_a_filter_leaves_out_reaches_the_driver_and_stays_out() {
    if is_child() {
        return call_everything();
    }
    for (attach, timing) in [("LD_PRELOAD", "1"), ("OPENCL_LAYERS", "0")] {
        let bench = require!(on_mock()).with("CLFORGE_INCLUDE", "clFinish");
        let [sent, invoked] = run_child(&bench, attach, timing);
        let kept = sent.iter().filter(|call| call["name"] == "clFinish");
        let (kept, recorded) = (Vec::from_iter(kept.map(values)), bench.calls("*"));
        assert!(!kept.is_empty() && invoked.len() >= SCHEMA.callbacks.len());
        assert_eq!(Vec::from_iter(recorded.iter().map(values)), kept);
    }
}

/// For each pattern, what every number is and what every pointer is.
const PATTERNS: [(u64, u64); 4] = [(3, 0), (3, 0x10), (u64::MAX, 0x10), (1, u64::MAX - 2)];

fn returns_status(command: &Command) -> bool {
    command.result == Shape::Value(Element::Group(id::cl_status))
}

/// Puts the tracer over a driver that refuses every call unseen, and has every function.
fn call_with_bad_pointers() {
    extern "C" fn refuse() -> isize {
        CL_INVALID_VALUE as isize
    }
    extern "C" fn give_null() -> isize {
        0
    }
    unsafe extern "system" fn look_up(_: cl_platform_id, name: *const c_char) -> *mut c_void {
        // SAFETY: the test passes a C string.
        let name = unsafe { std::ffi::CStr::from_ptr(name) }.to_str().unwrap();
        let command = commands().find(|command| command.name == name).unwrap();
        if returns_status(command) { refuse as *mut c_void } else { give_null as *mut c_void }
    }
    type Init = unsafe extern "system" fn(
        u32,
        &cl_icd_dispatch,
        &mut u32,
        &mut *const cl_icd_dispatch,
    ) -> i32;
    type Words = [u64; 2];

    let mut below = *clforge_sys::library().unwrap();
    below.clGetExtensionFunctionAddressForPlatform = Some(look_up);
    let platform = first_platform(&below);
    let path = CString::new(env::var("TRACER").unwrap()).unwrap();
    // SAFETY: every argument is an integer or a pointer, and C callers may pass more than a function takes.
    unsafe {
        let init =
            libc::dlsym(libc::dlopen(path.as_ptr(), libc::RTLD_NOW), c"clInitLayer".as_ptr());
        let mut layer = std::ptr::null();
        let slots = cl_icd_dispatch::NAMES.len() as u32;
        assert_eq!(
            std::mem::transmute::<*mut c_void, Init>(init)(slots, &below, &mut 0, &mut layer),
            0
        );
        for command in commands() {
            let name = CString::new(&*command.name).unwrap();
            let entry =
                (*layer).clGetExtensionFunctionAddressForPlatform.unwrap()(platform, name.as_ptr());
            let entry = std::mem::transmute::<
                *mut c_void,
                extern "C" fn(Words, Words, Words, Words, Words, Words, Words, Words) -> i32,
            >(entry);
            for (number, pointer) in PATTERNS {
                let word = |position: usize| match command.params.get(position) {
                    Some(param) if matches!(param.shape, Shape::Value(_)) => number,
                    _ => pointer,
                };
                let [a, b, c, d, e, f, g, h] =
                    std::array::from_fn(|pair| [word(2 * pair), word(2 * pair + 1)]);
                let returned = entry(a, b, c, d, e, f, g, h);
                assert!(
                    !returns_status(command) || returned == CL_INVALID_VALUE,
                    "{}",
                    command.name
                );
            }
        }
    }
}

#[test]
fn no_command_follows_a_null_or_wild_pointer() {
    if is_child() {
        return call_with_bad_pointers();
    }
    let bench = require!(on_mock());
    rerun(&bench.environment.clone().with("TRACER", bench.library()));
    let trace = Trace::open(bench.trace()).unwrap();
    let mut calls = trace.calls();
    for command in commands() {
        assert_eq!(calls.next().unwrap().command().role, Some(Role::ExtensionLookup));
        for (_, pointer) in PATTERNS {
            let call = calls.next().unwrap();
            assert_eq!((call.name(), call.args().count()), (&*command.name, command.params.len()));
            let pointers =
                call.args().zip(&*command.params).filter(|(_, param)| param.shape.is_followed());
            for (argument, param) in pointers {
                let is_right = match argument {
                    Argument::Null => pointer == 0,
                    Argument::Unread(address) | Argument::Unreadable(address) => address == pointer,
                    _ => false,
                };
                assert!(is_right, "{} of {} is {argument:?}", param.name, command.name);
            }
        }
    }
    assert!(calls.next().is_none());
}
