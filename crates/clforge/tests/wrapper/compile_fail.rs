//! What safe code must not be able to say. Each case names its error, so that it cannot fail for
//! another reason.

use std::fmt::Write;
use std::fs;

use clforge_test_support::run_unchecked;
use serde_json::Value;

use crate::support::rustc;

/// The compiler stops after the first pass that finds errors, so each list is compiled alone.
const TYPES: &[(&str, &str)] = &[
    ("E0277", "Buffer::<bool>::zeroed(q, 1);"),
    ("E0277", "Buffer::from_slice(q, &[&1u8]);"),
    ("E0277", "Svm::<char>::zeroed(q, SvmKind::FineGrained, 1);"),
    ("E0277", "unsafe { k.launch(q, 1, (true,)) };"),
    ("E0277", "Buffer::<u8>::from_host(q, vec![std::rc::Rc::new(0)]);"),
    ("E0277", "struct Own; impl KernelArgs for Own { fn as_args(&self) -> [Arg; 0] { [] } }"),
    ("E0277", "struct Own; impl cl::FromBytes for Own {}"),
    ("E0277", "struct Own; impl cl::Fixed for Own {}"),
    ("E0277", "struct Own; impl sys::Extension for Own {}"),
    ("E0608", "s[0];"),
    ("E0614", "let _ = &*s;"),
    ("E0599", "k.clone();"),
    ("E0599", "k.into_cl();"),
    ("E0308", "let _: u32 = q.device().info(DeviceInfo::NAME)?;"),
    ("E0599", "q.marker()?.as_cl().info(cl::EventInfo::COMMAND_QUEUE)?.unwrap().flush();"),
    ("E0308", "let _: Context = q.marker()?.as_cl().info(cl::EventInfo::CONTEXT)?;"),
    ("E0308", "let _ = |s: cl::Sampler| -> Result<Context> { s.info(cl::SamplerInfo::CONTEXT) };"),
    ("E0308", "let _: Option<Device> = q.device().info(DeviceInfo::PARENT_DEVICE)?;"),
    ("E0277", "q.device().info(PlatformInfo::NAME);"),
    ("E0277", "let rc = std::rc::Rc::new(0); q.marker()?.on_complete(move |_| drop(rc));"),
];

const SAFETY_AND_BORROWS: &[(&str, &str)] = &[
    ("E0133", "q.context().release_context();"),
    ("E0133", "cl::Context::from_raw(q.context().raw());"),
    ("E0133", "b.as_cl();"),
    ("E0133", "k.as_cl_mut();"),
    ("E0133", "k.launch(q, 1, (&b,));"),
    ("E0133", "q.as_cl().kernel_suggested_local_work_size(k.as_cl(), None, &[1]);"),
    (
        "E0133",
        "q.as_cl().enqueue_migrate_mem_objects(&[], cl::MemMigrationFlags::CONTENT_UNDEFINED, &[]);",
    ),
    ("E0133", "Compiler::new(q.context()).build_binaries(&[(q.device().clone(), [0])]);"),
    ("E0133", "q.as_cl().enqueue_read_buffer(&b.into_cl()?, false, 0, &mut [0][..], &[]);"),
    ("E0133", "q.marker()?.as_cl().set_user_event_status(cl::ExecutionStatus::from_raw(-1));"),
    ("E0133", "q.as_cl().enqueue_map_buffer(&b.into_cl()?, true, cl::MapFlags::WRITE, 0, 4, &[]);"),
    ("E0133", "q.as_cl().enqueue_signal_semaphores_khr(&[], None, &[]);"),
    ("E0133", "let f = |mut it: cl::CommandBufferKhr| it.enqueue_command_buffer_khr(&[], &[]);"),
    ("E0502", "let view = b.map(..)?; b.fill(.., 0); drop(view);"),
    ("E0502", "let view = s.map_mut(..)?; unsafe { k.launch(q, 1, (&s,)) }; drop(view);"),
    ("E0502", "let part = b.sub_buffer(..)?; b.map(..); drop(part);"),
    ("E0596", "b.sub_buffer(..)?.map(..);"),
    ("E0594", "b.map(..)?[0] = 1;"),
    ("E0505", "let view = b.map(..)?; drop(b); drop(view);"),
    ("E0382", "let v = vec![0]; b.read_async(0, v); drop(v);"),
    ("E0597", "scope(|it| { let mut v = [0]; it.read(&b, 0, &mut v) });"),
    ("E0503", "let mut v = [0]; scope(|it| { it.read(&b, 0, &mut v)?; Ok(v[0]) });"),
    ("E0373", "let n = 0; q.marker()?.on_complete(|_| drop(&n));"),
    ("E0596", "unsafe { k.as_cl().set_kernel_arg(0, cl::ArgValue::Local(1)) };"),
    ("E0502", "let mut r = CommandBuffer::record(q)?; r.fill(&b, .., 0); b.map(..); r.finish();"),
    (
        "E0505",
        "let mut r = CommandBuffer::record(q)?; unsafe { r.launch(&mut k, 1, (&s,)) }; drop(s); r.finish();",
    ),
];

/// Compiles a function for each case, one to a line, and compares the error on each line.
fn check(cases: &[(&str, &str)]) {
    let mut source = String::from("#![allow(warnings)] use clforge::*;\n");
    for (number, (_, body)) in cases.iter().enumerate() {
        let params = "q: &Queue, mut b: Buffer<u32>, mut s: Svm<u32>, mut k: Kernel";
        writeln!(source, "fn case{number}({params}) -> Result<()> {{ {body} Ok(()) }}").unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("cases.rs"), source).unwrap();
    let mut rustc = rustc();
    rustc.args(["--crate-type=lib", "--emit=metadata", "--error-format=json"]);
    let said = run_unchecked(rustc.arg("cases.rs").current_dir(&folder)).stderr;

    let errors: Vec<Value> = said.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for (number, (code, body)) in cases.iter().enumerate() {
        let is_here = |error: &&Value| {
            error["spans"].as_array().unwrap().iter().any(|span| span["line_start"] == number + 2)
        };
        let found: Vec<_> =
            errors.iter().filter(is_here).map(|error| &error["code"]["code"]).collect();
        assert!(found.iter().any(|found| found == code), "{body} gave {found:?}, not {code}");
    }
}

#[test]
fn wrong_types_do_not_compile() {
    check(TYPES);
}

#[test]
fn wrong_borrows_and_bare_unsafe_calls_do_not_compile() {
    check(SAFETY_AND_BORROWS);
}
