//! `cargo xtask api`: the generated crates' public API, held against a committed list of it.

mod signatures;
mod surface;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::ExitCode;
use std::{fs, io, thread};

use crate::output::Files;
use crate::problem::{Place, Problems, Result};
use crate::{generate, pipeline};

pub const PATH: &str = "registry/public-api.txt";

/// The generated crates that users import.
const CRATES: [&str; 3] = ["clforge-sys", "clforge-api", "clforge-safe"];

const HEADER: &str = "\
# The public API of the generated crates, without the experimental part. `cargo xtask api` and
# `cargo xtask update` write this list, and refuse to drop or change a line.";

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Write nothing, and exit with 1 if the list is out of date
    #[arg(long, conflicts_with = "accept_breaking")]
    check: bool,

    /// Record the API even though it breaks callers
    #[arg(long)]
    accept_breaking: bool,

    /// Never download cl.xml
    #[arg(long)]
    offline: bool,
}

/// One line for each public item: its path, a space, and what callers can rely on.
#[derive(Debug, Default, PartialEq)]
pub struct Api(BTreeSet<String>);

pub fn run(root: &Path, options: &Options) -> Result<ExitCode> {
    let of_default = generate::Options { offline: options.offline, ..Default::default() };
    let (source, model) = generate::model(root, &of_default)?;
    let (promised, current) =
        (Api::load(root)?, Api::of(&pipeline::files(root, &source, &model)?)?);
    let place = Place::file(root.join(PATH));
    if !options.accept_breaking {
        promised.check(&current, &place)?;
    }
    let (added, dropped) = (current.beyond(&promised).count(), promised.beyond(&current).count());
    if options.check && added > 0 {
        current.beyond(&promised).for_each(|line| println!("new: {line}"));
        let remedy = "run `cargo xtask api`, and commit the result";
        return Err(place.problem("the list lacks some public items", remedy).into());
    }
    if current != promised {
        fs::write(&place.file, current.text()).map_err(|error| {
            place.problem(
                format!("cannot write: {error}"),
                "check the permissions and the free space",
            )
        })?;
    }
    println!("{} public items: {added} new, {dropped} dropped", current.0.len());
    Ok(ExitCode::SUCCESS)
}

impl Api {
    /// The committed list. Without one, nothing is promised yet.
    pub fn load(root: &Path) -> Result<Self> {
        let path = root.join(PATH);
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            read => read.map_err(|error| {
                Place::file(path).problem(format!("cannot read it: {error}"), "restore it from git")
            })?,
        };
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        Ok(Self(
            lines.filter(|it| !it.is_empty() && !it.starts_with('#')).map(str::to_owned).collect(),
        ))
    }

    pub fn of(files: &Files) -> Result<Self> {
        let lists = thread::scope(|scope| {
            let running = CRATES.map(|name| scope.spawn(move || surface::lines(files, name)));
            running.map(|it| it.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload)))
        });
        let mut problems = Problems::default();
        let lines = lists.into_iter().filter_map(|list| problems.note(list)).flatten().collect();
        problems.or(Self(lines))
    }

    pub fn text(&self) -> String {
        [HEADER, ""]
            .into_iter()
            .chain(self.0.iter().map(String::as_str))
            .flat_map(|it| [it, "\n"])
            .collect()
    }

    /// The lines that `other` lacks.
    pub fn beyond<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a String> {
        self.0.difference(&other.0)
    }

    /// Fails if `current` breaks what this list promises. `file` is where the list is kept.
    pub fn check(&self, current: &Self, file: &Place) -> Result<()> {
        let new: BTreeSet<&str> = current.beyond(self).map(String::as_str).collect();
        let describe = |line: &String| {
            let path = line.split_inclusive(' ').next().unwrap_or_default();
            match new.range(path..).next().and_then(|new| new.strip_prefix(path)) {
                Some(now) => format!("{line}\n    would be {now}"),
                None => format!("{line}\n    would be gone"),
            }
        };
        let broken = Vec::from_iter(self.beyond(current).map(describe));
        if broken.is_empty() {
            return Ok(());
        }
        let remedy = "keep these as they are with the overlay (see docs/updating.md), or plan a \
                      major release and pass `--accept-breaking`:";
        let cause = format!("callers would break, on {} of these public items", broken.len());
        Err(file.problem(cause, format!("{remedy}\n{}", broken.join("\n"))).into())
    }
}
