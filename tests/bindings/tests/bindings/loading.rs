//! Finding OpenCL at run time, as the example `properties` meets it.

use std::fs;
use std::path::PathBuf;

use clforge_test_support::{
    Driver, Environment, Output, Program, c_compiler, cdylib, example, require, run, run_unchecked,
    tool,
};

const OVERRIDE: &str = "CLFORGE_OPENCL_LIBRARY";

/// A library with one platform, which has no device and answers every name with "own".
const OWN: &str = r#"
    #include <string.h>
    int clGetPlatformIDs(unsigned room, void **list, unsigned *count) { if (count) *count = 1; return 0; }
    int clGetDeviceIDs(void) { return -1; }
    int clGetDeviceInfo(void) { return -1; }
    int clGetPlatformInfo(void *it, unsigned name, size_t room, char *value, size_t *size) {
        if (value) strcpy(value, "own");
        if (size) *size = 4;
        return 0;
    }"#;

/// Wraps one function in the usual way, and is not linked with a loader.
const SHIM: &str = r#"
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <stdio.h>
    int clGetPlatformIDs(unsigned room, void **list, unsigned *count) {
        typeof(clGetPlatformIDs) *next = dlsym(RTLD_NEXT, "clGetPlatformIDs");
        fputs("shim\n", stderr);
        return next(room, list, count);
    }"#;

fn program() -> PathBuf {
    example("clforge-test-bindings", "properties")
}

fn mock() -> Environment {
    Environment::with_drivers(&[cdylib("clforge-mock-icd")])
}

fn shared(source: &str) -> Result<Program, clforge_test_support::Missing> {
    Ok(c_compiler()?.compile(source, &["-shared", "-fPIC"]))
}

fn failure(environment: &Environment) -> String {
    let Output { status, stderr, .. } = run_unchecked(&mut environment.command(program()));
    assert_eq!((status.code(), stderr.lines().count()), (Some(1), 1), "{stderr}");
    stderr
}

#[test]
fn without_a_loader_the_error_says_what_to_install() {
    // The search stops at a file that is no library, which hides the system's.
    let folder = tempfile::tempdir().unwrap();
    for name in ["libOpenCL.so.1", "libOpenCL.so"] {
        fs::write(folder.path().join(name), "").unwrap();
    }
    let message = failure(&mock().with("LD_LIBRARY_PATH", folder.path()));
    assert!(
        message.contains("libOpenCL.so.1") && message.contains("ocl-icd-libopencl1"),
        "{message}"
    );
}

#[test]
fn the_variable_chooses_the_library() {
    let own = require!(shared(OWN));
    let output = run(&mut mock().with(OVERRIDE, own.path()).command(program()));
    assert!(output.stdout.contains("\"own\"") && !output.stdout.contains("Mock"), "{output}");
    assert!(run(&mut mock().with(OVERRIDE, "").command(program())).stdout.contains("Mock 1"));
}

#[test]
fn a_wrong_variable_is_named_with_its_value_and_the_cause() {
    let driver = cdylib("clforge-mock-icd");
    for (path, cause) in [
        ("/no/such/\u{1b}[31m\nlibrary.so", "No such file"),
        ("libm.so.6", "is not an OpenCL library"),
        (driver.to_str().unwrap(), "OCL_ICD_VENDORS"),
    ] {
        let message = failure(&mock().with(OVERRIDE, path));
        for part in [&format!("{path:?}"), cause, OVERRIDE] {
            assert!(message.contains(part) && !message.contains('\u{1b}'), "{message}");
        }
    }
}

#[test]
fn a_preloaded_shim_sees_the_calls_and_finds_the_loader_behind_it() {
    let shim = require!(shared(SHIM));
    let output = run(&mut mock().with("LD_PRELOAD", shim.path()).command(program()));
    assert_eq!(output.stderr, "shim\nshim\n");
    assert!(output.stdout.contains("Mock 0"), "{output}");
}

#[test]
fn the_oclgrind_wrapper_replaces_the_loader() {
    let pocl = require!(Driver::Pocl.environment());
    let output = run(pocl.command(require!(tool("oclgrind"))).arg(program()));
    assert!(output.stdout.contains("\"Oclgrind Simulator\""), "{output}");
    assert!(!output.stdout.contains("Platform 1"), "{output}");
}
