//! Runs programs with a chosen environment and a time limit.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, fs, io, thread};

use tempfile::NamedTempFile;

/// Long enough for a busy machine. It is there to turn a hang into a failure.
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Changes to the environment of a child process.
#[derive(Clone, Debug, Default)]
pub struct Environment(BTreeMap<String, Option<OsString>>);

impl Environment {
    #[must_use]
    pub fn with(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.insert(name.to_owned(), Some(value.as_ref().to_owned()));
        self
    }

    #[must_use]
    pub fn without(mut self, name: &str) -> Self {
        self.0.insert(name.to_owned(), None);
        self
    }

    /// A command that runs `program` in this environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, value) in &self.0 {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}

/// How a program ended, and what it printed.
#[derive(Clone, Debug)]
pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n--- stdout\n{}\n--- stderr\n{}", self.status, self.stdout, self.stderr)
    }
}

/// Runs `command` without input, and panics with its output if it fails or hangs.
#[track_caller]
pub fn run(command: &mut Command) -> Output {
    let output = run_unchecked(command);
    assert!(output.status.success(), "{command:?} ended with {output}");
    output
}

/// Like [`run`], without the time limit: a build takes as long as the machine needs.
#[track_caller]
pub fn run_build(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

/// Like [`run`], but leaves the exit status to the caller.
#[track_caller]
pub fn run_unchecked(command: &mut Command) -> Output {
    match run_within_limit(command) {
        Ok(output) => output,
        Err(error) => panic!("{command:?}: {error}"),
    }
}

fn run_within_limit(command: &mut Command) -> io::Result<Output> {
    // Files, since a pipe fills up, and stays open for as long as any grandchild lives.
    let (stdout, stderr) = (NamedTempFile::new()?, NamedTempFile::new()?);
    command.stdin(Stdio::null()).stdout(stdout.reopen()?).stderr(stderr.reopen()?);
    let mut child = command.spawn()?;

    let start = Instant::now();
    while child.try_wait()?.is_none() && start.elapsed() < TIME_LIMIT {
        thread::sleep(Duration::from_millis(5));
    }
    let hangs = child.try_wait()?.is_none();
    if hangs {
        child.kill()?;
    }

    let text = |file| fs::read(file).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let output = Output { status: child.wait()?, stdout: text(&stdout)?, stderr: text(&stderr)? };
    if hangs {
        return Err(io::Error::other(format!("stopped after {TIME_LIMIT:?}, with {output}")));
    }
    Ok(output)
}

/// For what another thread or process does in its own time.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < TIME_LIMIT, "it never came to hold");
        thread::sleep(Duration::from_millis(1));
    }
}
