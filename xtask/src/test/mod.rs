//! `cargo xtask test`: installs what the tests need, runs them, and tells what was skipped.

mod install;
mod packages;
mod skips;

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs, io};

use tempfile::NamedTempFile;

use crate::problem::{Place, Result};
use crate::workspace;

/// Names the file to which `clforge-test-support` appends each skip.
const SKIP_LOG_VARIABLE: &str = "CLFORGE_TEST_SKIP_LOG";
/// Tells `clforge-test-support` to build with the features of the whole workspace, as we did.
const WORKSPACE_VARIABLE: &str = "CLFORGE_TEST_WORKSPACE";
const NO_INSTALL: &str = "--no-install";

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Name the missing system packages, but do not install them
    #[arg(long)]
    no_install: bool,

    /// Arguments for `cargo test`, such as `-p PACKAGE` or a part of a test's name
    #[arg(allow_hyphen_values = true)]
    cargo_args: Vec<OsString>,

    /// Arguments for the test programs, such as `--nocapture`
    #[arg(last = true)]
    test_args: Vec<OsString>,
}

pub fn run(root: &Path, options: &Options) -> Result<ExitCode> {
    // After an argument for cargo, the flag is taken for another.
    let no_install = options.no_install || options.cargo_args.iter().any(|it| it == NO_INSTALL);
    install::missing_packages(!no_install)?;

    let no_log = |error: io::Error| {
        let cause = format!("cannot keep the list of skipped tests: {error}");
        Place::file(env::temp_dir()).problem(cause, "set TMPDIR to a writable folder")
    };
    let skip_log = NamedTempFile::new().map_err(no_log)?;
    let mut cargo = cargo_test(root, options);
    let status = cargo.env(SKIP_LOG_VARIABLE, skip_log.path()).status().map_err(|error| {
        let remedy = "install Rust with rustup, and start this as `cargo xtask test`";
        Place::file(cargo.get_program()).problem(format!("cannot run it: {error}"), remedy)
    })?;

    let skips = fs::read(&skip_log).map_err(no_log)?;
    print!("{}", skips::summary(&String::from_utf8_lossy(&skips)));
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn cargo_test(root: &Path, options: &Options) -> Command {
    let given = |flag: &str| {
        let mut for_cargo = options.cargo_args.iter().take_while(|argument| *argument != "--");
        for_cargo.any(|argument| argument.as_encoded_bytes().starts_with(flag.as_bytes()))
    };
    let mut defaults = vec!["--all-features", "--no-fail-fast"];
    let mut cargo = workspace::cargo(root);
    if given("-p") || given("--package") {
        cargo.env_remove(WORKSPACE_VARIABLE);
    } else {
        cargo.env(WORKSPACE_VARIABLE, "1");
        defaults.insert(0, "--workspace");
    }

    // Cargo refuses a flag that comes twice.
    defaults.retain(|flag| !given(flag));
    cargo.arg("test").args(defaults).args(options.cargo_args.iter().filter(|it| *it != NO_INSTALL));
    if !options.test_args.is_empty() {
        cargo.arg("--").args(&options.test_args);
    }
    cargo
}
