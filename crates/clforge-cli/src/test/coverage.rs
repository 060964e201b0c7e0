//! Traces the workers, and counts the commands that really ran.

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::Command;
use std::{fmt, fs};

use anyhow::{Context, Result};
use clforge_api::schema::SCHEMA;
use clforge_capture::settings;
use clforge_trace::format::PROCESS_EXTENSION;
use clforge_trace::{Outcome, Trace};
use tempfile::TempDir;

use crate::messages;
use crate::record::attach::{Attach, Plan};
use crate::record::library::{self, Library};

pub struct Tracing {
    folder: PathBuf,
    /// `None` under `clforge record`, whose tracer the workers inherit.
    own: Option<(Plan, Library, TempDir)>,
}

/// The commands that succeeded at least once.
pub struct Coverage(HashSet<String>);

impl Tracing {
    /// The tests are worth running even where the tracer cannot be had.
    pub fn prepare() -> Option<Self> {
        let inherited = settings::variable(settings::FOLDER);
        let tracing =
            inherited.map_or_else(Self::own, |it| Ok(Self { folder: it.into(), own: None }));
        tracing.inspect_err(not_counted).ok()
    }

    fn own() -> Result<Self> {
        // A loader that is opened by its path, as this variable has it, may be one without layers.
        let is_by_path = settings::variable("CLFORGE_OPENCL_LIBRARY").is_some();
        let attach = if is_by_path { Attach::Audit } else { Attach::Auto };
        let plan = Plan::new(attach, &std::env::current_exe()?);
        let folder =
            TempDir::with_prefix("clforge-test-").context("cannot make a folder for the trace")?;
        Ok(Self {
            folder: folder.path().to_owned(),
            own: Some((plan, library::install()?, folder)),
        })
    }

    pub fn attach(&self, worker: &mut Command) {
        if let Some((plan, library, _)) = &self.own {
            plan.apply(library, worker);
            worker.env(settings::FOLDER, &self.folder);
        }
    }

    /// The command in which a worker has ended.
    pub fn call_in_flight(&self, pid: u32) -> Option<String> {
        let ending = format!("-{pid}.{PROCESS_EXTENSION}");
        let mut files = fs::read_dir(&self.folder).ok()?.flatten();
        let file = files.find(|file| file.file_name().to_string_lossy().ends_with(&ending))?;
        let trace = Trace::open(file.path()).ok()?;
        let (mut calls, mut last) = (trace.calls(), None);
        while let Some(call) = calls.next() {
            if call.outcome() == Outcome::NeverReturned {
                last = Some(call.name().to_owned());
            }
        }
        last
    }

    pub fn count(&self, workers: &[u32]) -> Option<Coverage> {
        let trace =
            Trace::open(&self.folder).map_err(anyhow::Error::from).inspect_err(not_counted).ok()?;
        let (mut calls, mut ran) = (trace.calls(), HashSet::new());
        while let Some(call) = calls.next() {
            if call.succeeded()
                && !ran.contains(call.name())
                && workers.contains(&call.process().pid())
            {
                ran.insert(call.name().to_owned());
            }
        }
        if ran.is_empty() {
            not_counted(&anyhow::anyhow!(
                "the tracer saw no call; try `clforge record --attach audit -- clforge test`"
            ));
            return None;
        }
        Some(Coverage(ran))
    }
}

fn not_counted(cause: &anyhow::Error) {
    messages::warning(format_args!("the commands that ran are not counted: {cause:#}"));
}

impl Coverage {
    fn names(&self, is_core: bool, ran: bool) -> Vec<&'static str> {
        let all =
            SCHEMA.commands.iter().filter(|it| it.provider.starts_with("CL_VERSION_") == is_core);
        all.map(|it| &*it.name).filter(|name| self.0.contains(*name) == ran).collect()
    }

    /// Labels, and names between spaces.
    pub fn lists(&self) -> [(&'static str, String); 3] {
        [
            ("Core commands that ran", self.names(true, true).join(" ")),
            ("Extension commands that ran", self.names(false, true).join(" ")),
            ("Core commands that did not run", self.names(true, false).join(" ")),
        ]
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (core, extension) = (self.names(true, true).len(), self.names(false, true).len());
        let all_core = core + self.names(true, false).len();
        write!(f, "Commands that ran: {core} of {all_core} core, and {extension} of extensions")
    }
}
