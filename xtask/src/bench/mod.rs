//! `cargo xtask bench`: one table from one run. A part of the product adds its rows as a [`Section`].

mod among;
mod analysis;
mod filtered;
mod generator;
mod programs;
mod reading;
mod replay;
mod shares;
mod table;
mod tracer;
mod turns;
mod wrapper;

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;
use std::{env, fs};

use tempfile::TempDir;

use self::table::Table;
use self::turns::Turns;
use crate::problem::{Place, Result};
use crate::workspace;

type Section = fn(&Bench, &mut Table) -> Result<()>;

const SECTIONS: &[(&str, Section)] = &[
    ("calls", tracer::calls),
    ("filtered", filtered::run),
    ("enqueues", tracer::enqueues),
    ("start-up", tracer::start_up),
    ("programs", tracer::programs),
    ("shares", shares::run),
    ("among", among::run),
    ("reading", reading::run),
    ("replay", replay::run),
    ("analysis", analysis::run),
    ("wrapper", wrapper::calls),
    ("builds", wrapper::builds),
    ("generator", generator::run),
];

/// Sections that do not run `clforge`, and so need not wait for its release build.
const WITHOUT_PROGRAM: [&str; 3] = ["wrapper", "builds", "generator"];

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Another tracer to measure, as a name and the words that go before the program (may be repeated)
    #[arg(long, value_name = "NAME=COMMAND-PREFIX", value_parser = parse_peer)]
    peer: Vec<(String, String)>,

    /// Run each case this many times
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,

    /// Run only these sections
    #[arg(value_parser = clap::builder::PossibleValuesParser::new(SECTIONS.iter().map(|(name, _)| name)))]
    sections: Vec<String>,
}

fn parse_peer(text: &str) -> std::result::Result<(String, String), &'static str> {
    let parts =
        text.split_once('=').filter(|(name, prefix)| !name.is_empty() && !prefix.is_empty());
    let (name, prefix) = parts.ok_or("write it like 'cliloader=cliloader --call-logging'")?;
    Ok((name.to_owned(), prefix.to_owned()))
}

pub fn run(root: &Path, options: &Options) -> Result<ExitCode> {
    let bench = Bench::prepare(root, options)?;
    let mut table = Table::default();
    for (name, section) in SECTIONS {
        if options.sections.is_empty() || options.sections.iter().any(|chosen| chosen == name) {
            eprintln!("measuring {name}");
            section(&bench, &mut table)?;
        }
    }
    print!("{table}");
    Ok(ExitCode::SUCCESS)
}

/// What the sections share.
struct Bench<'a> {
    options: &'a Options,
    root: &'a Path,
    target: PathBuf,
    /// The release build of the `clforge` program.
    clforge: PathBuf,
    /// The program in `calls.c`.
    calls: PathBuf,
    /// What that program ran on the first time.
    device: OnceCell<String>,
    scratch: TempDir,
}

impl<'a> Bench<'a> {
    fn prepare(root: &'a Path, options: &'a Options) -> Result<Self> {
        let target = workspace::target(root);
        // Not the system's temporary folder, which may be in memory where a user's trace is not.
        let scratch = TempDir::with_prefix_in("bench", &target).map_err(|error| {
            Place::file(&target)
                .problem(format!("cannot make a folder: {error}"), "make room there")
        })?;
        let calls = scratch.path().join("calls");
        let clforge = target.join("release/clforge");
        let bench =
            Self { options, root, target, clforge, calls, device: OnceCell::new(), scratch };
        let needs_program = |name: &String| !WITHOUT_PROGRAM.contains(&name.as_str());
        if !options.sections.is_empty() && !options.sections.iter().any(needs_program) {
            return Ok(bench);
        }
        workspace::release_program(root)?;
        bench.compile(&root.join("xtask/src/bench/calls.c"), &["-pthread", "-lOpenCL"])?;
        bench.compile(&root.join("xtask/src/bench/transfers.c"), &["-lOpenCL"])?;
        bench.compile(&root.join("xtask/src/bench/pass_through.c"), &["-shared", "-fPIC"])?;
        bench.compile(&root.join("xtask/src/bench/stopwatch.c"), &["-shared", "-fPIC"])?;
        Ok(bench)
    }

    /// The result is named after the source, in the scratch folder.
    fn compile(&self, source: &Path, flags: &[&str]) -> Result<()> {
        let mut compiler = self.command(env::var_os("CC").unwrap_or("cc".into()));
        compiler.arg("-O2").arg(source).arg("-o").args(source.file_stem()).args(flags);
        output(&mut compiler).map(drop)
    }

    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.scratch.path());
        command
    }

    /// `clforge record`, up to its `--`. It replaces the trace at [`Self::trace`].
    fn record(&self, options: &[&str]) -> Command {
        let _ = fs::remove_dir_all(self.trace());
        let mut command = self.command(&self.clforge);
        command.args(["record", "--quiet", "-o"]).arg(self.trace()).args(options).arg("--");
        command
    }

    /// The tracer library, where the launcher puts it.
    fn library(&self) -> Result<PathBuf> {
        let printed = output(self.command(&self.clforge).args(["record", "--print-library"]))?;
        Ok(printed.trim_end().into())
    }

    fn trace(&self) -> PathBuf {
        self.scratch.path().join("trace")
    }

    /// The cases take turns in shuffled order, so that neither a noisy moment nor the run before favours one.
    fn turns<T>(&self, cases: &[T], measure: impl Fn(&T) -> Result<f64>) -> Result<Turns> {
        let turn = |_| {
            let (mut order, mut results) = (Vec::from_iter(0..cases.len()), vec![0.0; cases.len()]);
            fastrand::shuffle(&mut order);
            for case in order {
                results[case] = measure(&cases[case])?;
            }
            Ok(results)
        };
        (0..self.options.runs).map(turn).collect::<Result<_>>().map(Turns)
    }
}

/// If it is not, this says so: its rows are left out.
fn is_installed(program: &str) -> bool {
    let folders = env::var_os("PATH").unwrap_or_default();
    let is_found = env::split_paths(&folders).any(|folder| folder.join(program).is_file());
    if !is_found {
        eprintln!("{program} is not installed, and so is not measured");
    }
    is_found
}

/// What the command prints, if it succeeds.
fn output(command: &mut Command) -> Result<String> {
    let remedy =
        "the benchmarks need a C compiler and an OpenCL driver, which `cargo xtask test` installs";
    let place = Place::file(command.get_program());
    let output = command
        .output()
        .map_err(|error| place.problem(format!("cannot run it: {error}"), remedy))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(place
            .problem(format!("it ended with {}: {said:.500}", output.status), remedy)
            .into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// How long the command takes, with its output thrown away.
fn seconds(command: &mut Command) -> Result<f64> {
    let start = Instant::now();
    output(command.stdout(Stdio::null()))?;
    Ok(start.elapsed().as_secs_f64())
}
