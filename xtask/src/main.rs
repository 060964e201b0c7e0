//! The command line of `cargo xtask`.

use std::process::ExitCode;

use clap::Parser;
use xtask::problem::Result;

/// clforge's generator and task runner
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Record the library crates' public API in registry/public-api.txt, or check it
    Api(xtask::baseline::Options),
    /// Measure the release build, and print one table
    Bench(xtask::bench::Options),
    /// Show what changed between two registries, and what that breaks
    Diff(xtask::diff::Options),
    /// Build a tarball with the program, its library, the models, completions and man pages
    Dist(xtask::dist::Options),
    /// Generate the crates and models under generated/ from Khronos' registry
    Gen(xtask::generate::Options),
    /// Install the missing system packages, and run every test
    Test(xtask::test::Options),
    /// Move to a new Khronos release: pin it, regenerate, and list the facts that are missing
    Update(xtask::update::Options),
}

fn run(task: Task) -> Result<ExitCode> {
    let root = xtask::workspace::root()?;
    match task {
        Task::Api(options) => xtask::baseline::run(&root, &options),
        Task::Bench(options) => xtask::bench::run(&root, &options),
        Task::Diff(options) => xtask::diff::run(&root, &options),
        Task::Dist(options) => xtask::dist::run(&root, &options),
        Task::Gen(options) => xtask::generate::run(&root, &options),
        Task::Test(options) => xtask::test::run(&root, &options),
        Task::Update(options) => xtask::update::run(&root, &options),
    }
}

fn main() -> ExitCode {
    run(Task::parse()).unwrap_or_else(|problems| {
        eprint!("{problems}");
        ExitCode::FAILURE
    })
}
