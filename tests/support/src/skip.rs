//! Skipping a test for want of something that the machine lacks.

use std::fs::File;
use std::io::{self, Write};
use std::{env, fmt, thread};

/// `cargo xtask test` names a file here, and lists its content at the end.
const LOG_VARIABLE: &str = "CLFORGE_TEST_SKIP_LOG";
const NOTICE: &str = "SKIPPED ";

/// Gives the value in a `Result<_, Missing>`, or [skips](Missing::skip) and returns.
#[macro_export]
macro_rules! require {
    ($found:expr) => {
        match $found {
            Ok(value) => value,
            Err(missing) => return $crate::Missing::skip(&missing),
        }
    };
}

/// Something that a test needs and this machine lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Missing(String);

impl Missing {
    /// The reason should say what is missing and how to get it.
    pub fn new(reason: impl fmt::Display) -> Self {
        Self(reason.to_string().replace(char::is_control, " "))
    }

    /// Reports the running test, or a part of it, as skipped. In CI it panics instead.
    #[track_caller]
    pub fn skip(&self) {
        assert!(!in_ci(), "CI may not skip a test: {self}");
        let package = env::var("CARGO_PKG_NAME").unwrap_or_default();
        let test = format!("{package} {}", thread::current().name().unwrap_or("(unnamed thread)"));
        announce(&format!("{NOTICE}{test}: {self}"));
        if let Some(path) = env::var_os(LOG_VARIABLE) {
            // One write, so that the lines of parallel tests do not mix.
            let line = format!("{test}\t{self}\n");
            let log = File::options().create(true).append(true).open(path);
            log.and_then(|mut log| log.write_all(line.as_bytes())).expect("cannot log the skip");
        }
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Shows the skips of a child process as this one's own.
pub(crate) fn relay(stderr: &str) {
    stderr.lines().filter(|line| line.starts_with(NOTICE)).for_each(announce);
}

/// Not `eprintln!`, whose text the harness hides when a test passes.
fn announce(line: &str) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

fn in_ci() -> bool {
    env::var_os("CI").is_some_and(|value| !["", "0", "false"].iter().any(|no| value == *no))
}
