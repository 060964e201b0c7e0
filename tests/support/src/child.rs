//! Runs the current test again in a child process, since a loader reads its environment only once.

use std::path::Path;
use std::{env, thread};

use crate::{Driver, Environment, Output, artifact, require, run_unchecked, skip};

const CHILD_VARIABLE: &str = "CLFORGE_TEST_CHILD";
const DRIVER_VARIABLE: &str = "CLFORGE_TEST_DRIVER";

/// Whether [`rerun`] started this process.
pub fn is_child() -> bool {
    env::var_os(CHILD_VARIABLE).is_some()
}

/// Runs the current test from its start in a child process, and panics if it fails there.
///
/// ```no_run
/// # use clforge_test_support::{Environment, is_child, rerun};
/// # fn test() {
/// if is_child() {
///     return println!("{}", std::env::var("GREETING").unwrap());
/// }
/// let output = rerun(&Environment::default().with("GREETING", "hello"));
/// assert!(output.stdout.contains("hello"));
/// # }
/// ```
#[track_caller]
pub fn rerun(environment: &Environment) -> Output {
    let output = start_child(environment);
    assert!(
        passed(&output),
        "the test did not pass in its child process, which ended with {output}"
    );
    output
}

/// Runs `body` in a process that sees only `driver`. The call should be the whole test.
#[track_caller]
pub fn on_driver(driver: Driver, body: impl FnOnce()) {
    on_drivers(&[driver], |_| body());
}

/// Like [`on_drivers`], for all.
#[track_caller]
pub fn on_each_driver(body: impl FnOnce(Driver)) {
    on_drivers(&Driver::ALL, body);
}

/// Runs `body` in a process that sees only the mock driver, whose library it gets. The call should
/// be the whole test.
#[track_caller]
pub fn on_mock(body: impl FnOnce(&Path)) {
    let library = artifact::cdylib("clforge-mock-icd");
    if is_child() {
        return body(&library);
    }
    rerun(&Environment::with_drivers(&[library]));
}

/// Like [`on_driver`] for these drivers in turn. A failure on one does not hide those on the others.
#[track_caller]
pub fn on_drivers(drivers: &[Driver], body: impl FnOnce(Driver)) {
    if let Ok(name) = env::var(DRIVER_VARIABLE) {
        if let Some(driver) = drivers.iter().find(|driver| driver.to_string() == name) {
            body(*driver);
        }
        return;
    }
    let mut failures = String::new();
    drivers.iter().for_each(|driver| {
        let environment = require!(driver.environment());
        let output = start_child(&environment.with(DRIVER_VARIABLE, driver.to_string()));
        if !passed(&output) {
            failures += &format!("\n=== on {driver} the test ended with {output}");
        }
    });
    assert!(failures.is_empty(), "{failures}");
}

#[track_caller]
fn start_child(environment: &Environment) -> Output {
    assert!(!is_child(), "a child would start children without end; test `is_child()` first");
    let thread = thread::current();
    let test = thread.name().filter(|name| *name != "main");
    let test = test.expect("only the thread of a #[test] function knows the test's name");

    let mut command = environment.command(env::current_exe().expect("the test has no path"));
    command.args(["--exact", test, "--nocapture", "--quiet", "--color=never"]);
    artifact::hand_down(command.env(CHILD_VARIABLE, "1"));
    let output = run_unchecked(&mut command);
    skip::relay(&output.stderr);
    output
}

/// The status alone would let through a name that matches no test, and a driver that calls `exit`.
fn passed(output: &Output) -> bool {
    output.status.success() && output.stdout.contains("test result: ok. 1 passed")
}
