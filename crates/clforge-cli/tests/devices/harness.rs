//! Runs `clforge` on chosen drivers.

use std::fs;
use std::path::Path;
use std::process::Command;

use clforge_mock::{STEER_VARIABLE, Steer};
use clforge_test_support::{Environment, Output, cdylib, run_unchecked};
use tempfile::TempDir;

/// Two platforms with two devices each.
pub fn mock(steps: &[Steer]) -> Environment {
    Environment::with_drivers(&[cdylib("clforge-mock-icd")])
        .with(STEER_VARIABLE, Steer::encode(steps))
}

pub fn no_driver() -> Environment {
    Environment::with_drivers(&[] as &[&str])
}

pub fn clforge(environment: &Environment, arguments: &[&str]) -> Command {
    let mut command = environment.command(env!("CARGO_BIN_EXE_clforge"));
    command.args(arguments).env_remove("CLFORGE_DEVICE");
    command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
    command
}

/// A string as a driver answers with it.
pub fn text_answer(name: &str, text: &str) -> Steer {
    Steer::Answer(name.into(), [text.as_bytes(), b"\0"].concat())
}

/// Runs of white space count as one space.
#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    let squeezed = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in parts {
        assert!(squeezed.contains(part), "{part:?} is not in:\n{text:.6000}");
    }
}

/// `clforge test`, whatever its exit status.
pub fn test(environment: &Environment, options: &[&str]) -> Output {
    run_unchecked(clforge(environment, &["test"]).args(options))
}

/// The verdict and the name of each sub-test in verbose text.
pub fn verdicts(text: &str) -> Vec<(&str, &str)> {
    let lines = text.lines().filter_map(|line| line.split_once(' '));
    let verdicts =
        lines.filter(|(mark, _)| ["ok", "skip", "known", "flaky", "mended", "FAIL"].contains(mark));
    verdicts.filter_map(|(mark, rest)| Some((mark, rest.trim().split(':').next()?))).collect()
}

/// A file in a folder, by the path that the command line takes.
pub fn file(folder: &TempDir, name: &str, content: impl AsRef<[u8]>) -> String {
    let path = folder.path().join(name);
    fs::write(&path, content).unwrap();
    path.to_str().unwrap().to_owned()
}

/// Mistakes on the command line and in files give 2, and run nothing.
#[track_caller]
pub fn assert_refused(output: &Output, parts: &[&str]) {
    assert_eq!((output.status.code(), &*output.stdout), (Some(2), ""), "{output}");
    assert_says(&output.stderr, parts);
}
