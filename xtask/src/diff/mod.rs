//! `cargo xtask diff`: what changed between two registries. It needs no overlay, so it reads every release.

mod abi;
mod compare;
mod render;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use serde::Serialize;

pub use self::compare::compare;
use crate::problem::{Place, Result};
use crate::registry::Registry;
use crate::source::{self, Pins, is_tag};

#[derive(Debug, clap::Args)]
pub struct Options {
    /// The older registry: a release tag or a file
    #[arg(value_name = "A")]
    old: String,

    /// The newer registry: a release tag or a file
    #[arg(value_name = "B")]
    new: String,

    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// Never download cl.xml
    #[arg(long)]
    offline: bool,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Markdown,
    Json,
}

/// Its JSON is described in `docs/updating.md`.
#[derive(Debug, Serialize)]
pub struct Report<'a> {
    pub old: &'a str,
    pub new: &'a str,
    /// By kind, then by what happened, then by name.
    pub changes: Vec<Change>,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub kind: Kind,
    pub name: String,
    pub change: Event,
    /// The declaration, value or revision on each side.
    pub old: Option<String>,
    pub new: Option<String>,
    pub notes: Vec<String>,
    /// A program compiled for the old side may misbehave on a driver of the new one.
    pub breaks_abi: bool,
    /// Rust code written for the old side may not compile with crates generated from the new one alone.
    pub breaks_rust: bool,
    /// It was experimental, or is added as such.
    pub experimental: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Version,
    Extension,
    Command,
    Struct,
    Type,
    Constant,
    Macro,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Added,
    Removed,
    Changed,
}

pub fn run(root: &Path, options: &Options) -> Result<ExitCode> {
    let pins = Pins::load(root)?;
    let read = |side: &str| {
        // A mistyped path must not start a download, so a tag that is not pinned starts like Khronos'.
        let after_v = side.strip_prefix('v').filter(|_| is_tag(side) && !side.ends_with(".xml"));
        let like_a_tag = after_v.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        if pins.find(&format!("v{side}")).is_ok() && !Path::new(side).exists() {
            let remedy = format!("for the release, write v{side}");
            return Err(Place::file(side).problem("there is no such file", remedy).into());
        }
        let names_a_release = pins.find(side).is_ok() || like_a_tag;
        Registry::read(&if names_a_release && !Path::new(side).is_file() {
            source::release(root, &pins, side, options.offline)?
        } else {
            source::read_file(Path::new(side))?
        })
    };
    let changes = compare(&read(&options.old)?, &read(&options.new)?);
    Report { old: &options.old, new: &options.new, changes }.print(options.format)?;
    Ok(ExitCode::SUCCESS)
}

impl Report<'_> {
    pub fn print(&self, format: Format) -> Result<()> {
        let text = match format {
            Format::Text => render::text(self),
            Format::Markdown => render::markdown(self),
            Format::Json => serde_json::to_string_pretty(self).expect("it is plain data") + "\n",
        };
        match io::stdout().write_all(text.as_bytes()) {
            // A pager may stop reading.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                let cause = format!("cannot write the report: {error}");
                Err(Place::file("standard output").problem(cause, "make room there").into())
            }
            _ => Ok(()),
        }
    }
}
