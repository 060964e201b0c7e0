//! Runs `clforge` on chosen drivers.

use std::path::Path;
use std::process::Command;

use clforge_mock::{STEER_VARIABLE, Steer};
use clforge_test_support::{Environment, cdylib};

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
