//! Builds the test programs, records them, and reads their traces as a user's script would.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use clforge_test_support::{
    Driver, Environment, Missing, Output, Program, opencl_c_compiler, root, run, run_unchecked,
};
use serde_json::Value;
use tempfile::TempDir;

pub const CLFORGE: &str = env!("CARGO_BIN_EXE_clforge");
pub const LIFETIME: &str = include_str!("programs/lifetime.c");
pub const ARGUMENTS: &str = include_str!("programs/arguments.c");
pub const TIMING: &str = include_str!("programs/timing.c");
pub const LAYER: &str = include_str!("programs/layer.h");
pub const MODES: [&str; 4] = ["auto", "layer", "preload", "audit"];

/// A program, its drivers, and a folder to work in.
pub struct Bench {
    pub program: Program,
    pub environment: Environment,
    pub folder: TempDir,
    _drivers: Vec<Program>,
}

pub fn compile(scenarios: &str, flags: &[&str]) -> Result<Program, Missing> {
    let source = [include_str!("programs/common.h"), scenarios].concat();
    Ok(opencl_c_compiler()?.compile(&source, &[&["-rdynamic", "-pthread", "-ldl"], flags].concat()))
}

/// A library that does not link the loader, as a driver or a layer must not.
pub fn compile_library(source: &str, flags: &[&str]) -> Result<Program, Missing> {
    opencl_c_compiler()?;
    let common = ["-shared", "-fPIC", "-DCL_TARGET_OPENCL_VERSION=300", "-Wl,-Bsymbolic"];
    Ok(clforge_test_support::c_compiler()?.compile(source, &[&common, flags].concat()))
}

impl Bench {
    pub fn new(program: Program, environment: Environment, drivers: Vec<Program>) -> Self {
        let environment = environment
            .with("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        Self { program, environment, folder: TempDir::new().unwrap(), _drivers: drivers }
    }

    pub fn on(driver: Driver, scenarios: &str) -> Result<Self, Missing> {
        Ok(Self::new(compile(scenarios, &[])?, driver.environment()?, Vec::new()))
    }

    pub fn on_toy() -> Result<Self, Missing> {
        Self::on_toys(&["CL_MAKE_VERSION(0,9,0)"])
    }

    /// One toy driver for each revision of command buffers.
    pub fn on_toys(revisions: &[&str]) -> Result<Self, Missing> {
        let build = |(index, revision)| {
            let flags = [format!("-DNUMBER={}", index + 1), format!("-DREVISION={revision}")];
            compile_library(include_str!("programs/toy_driver.c"), &[&flags[0], &flags[1]])
        };
        let drivers = revisions.iter().enumerate().map(build).collect::<Result<Vec<_>, _>>()?;
        let mut bench = Self::new(compile(LIFETIME, &[])?, Environment::default(), Vec::new());
        let vendors = bench.path("vendors/");
        fs::create_dir(&vendors).unwrap();
        for (index, driver) in drivers.iter().enumerate() {
            fs::write(
                vendors.join(format!("{index}.icd")),
                format!("{}\n", driver.path().display()),
            )
            .unwrap();
        }
        bench._drivers = drivers;
        bench.environment = bench.environment.without("OCL_ICD_FILENAMES").without("OPENCL_LAYERS");
        Ok(bench.with("OCL_ICD_VENDORS", vendors))
    }

    pub fn with(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment = self.environment.with(name, value);
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.environment.command(program);
        command.current_dir(self.folder.path());
        command
    }

    pub fn untraced(&self, scenario: &[&str]) -> Output {
        run(self.command(self.program.path()).args(scenario))
    }

    /// `clforge record`, up to its `--`, into a fresh folder that [`Self::trace`] then names.
    pub fn launcher(&self, options: &[&str]) -> Command {
        let _ = fs::remove_dir_all(self.trace());
        let mut command = self.command(CLFORGE);
        command.args(["record", "--quiet", "-o", "trace"]).args(options).arg("--");
        command
    }

    /// The tracer library, for use without the launcher.
    pub fn library(&self) -> PathBuf {
        self.library_for("OPENCL_LAYERS")
    }

    pub fn library_for(&self, variable: &str) -> PathBuf {
        let mode = variable.strip_prefix("LD_").map(str::to_lowercase);
        let mut command = self.command(CLFORGE);
        run(command.args(["record", "--print-library"]).args(mode)).stdout.trim().into()
    }

    pub fn trace(&self) -> PathBuf {
        self.path("trace")
    }

    pub fn record_unchecked(&self, options: &[&str], scenario: &[&str]) -> Output {
        run_unchecked(self.launcher(options).arg(self.program.path()).args(scenario))
    }

    #[track_caller]
    pub fn record(&self, options: &[&str], scenario: &[&str]) -> Output {
        run(self.launcher(options).arg(self.program.path()).args(scenario))
    }

    /// Records a scenario that must print the same traced and untraced.
    #[track_caller]
    pub fn record_unchanged(&self, options: &[&str], scenario: &[&str]) -> Output {
        let output = self.record(options, scenario);
        assert_eq!(output.stdout, self.untraced(scenario).stdout, "with {options:?}");
        output
    }

    #[track_caller]
    pub fn print(&self, options: &[&str]) -> Output {
        run(self.command(CLFORGE).args(["print", "trace"]).args(options))
    }

    /// The JSON lines of the commands that match.
    #[track_caller]
    pub fn calls(&self, pattern: &str) -> Vec<Value> {
        let lines = self.print(&["--format", "jsonl", "--include", pattern]).stdout;
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The text lines of the commands that match.
    #[track_caller]
    pub fn lines(&self, pattern: &str) -> Vec<String> {
        self.print(&["--include", pattern]).stdout.lines().skip(1).map(str::to_owned).collect()
    }

    pub fn files(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(self.trace()).unwrap().map(|entry| entry.unwrap().path());
        files.filter(|path| path.extension().is_some_and(|extension| extension == "clt")).collect()
    }

    /// The pid and the number of each of `numbered_calls` that returned, in time order.
    pub fn numbered(&self) -> Vec<(u32, u64)> {
        let trace = clforge_trace::Trace::open(self.trace()).unwrap();
        let (mut calls, mut found) = (trace.calls(), Vec::new());
        while let Some(call) = calls.next() {
            if call.name() == "clSetKernelArg" && call.status().is_some() {
                let bytes = call.arg("arg_value").and_then(|value| value.bytes()).unwrap();
                found.push((call.process().pid(), u64::from_ne_bytes(bytes.try_into().unwrap())));
            }
        }
        found
    }

    #[track_caller]
    pub fn assert_numbered(&self, count: u64) {
        let mut numbers: Vec<_> = self.numbered().into_iter().map(|(_, number)| number).collect();
        numbers.sort_unstable();
        assert!(
            numbers.iter().copied().eq(0..count),
            "{} calls, not each of {count} once",
            numbers.len()
        );
    }
}

/// The folder of Python wheels that `.ci/run` installs, if it has `part`.
pub fn wheel(part: &str) -> Result<PathBuf, Missing> {
    let folder = std::env::var_os("CLFORGE_WHEELS")
        .map_or_else(|| root().join(".drivers/wheels"), PathBuf::from);
    folder.join(part).exists().then(|| folder.clone()).ok_or_else(|| {
        Missing::new(format!(
            "{part} is missing; run `python3 -m pip install --target {} pyopencl nvidia-cuda-opencl duckdb`, \
             or set CLFORGE_WHEELS to a folder that has them",
            folder.display()
        ))
    })
}

/// The folder with CUDA's loader, which ignores layers.
pub fn nvidia_loader() -> Result<PathBuf, Missing> {
    const FOLDER: &str = "nvidia/cu13/lib";
    Ok(wheel(FOLDER)?.join(FOLDER))
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text:.3000}");
    }
}
