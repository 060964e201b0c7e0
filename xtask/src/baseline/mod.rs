//! `cargo xtask api`: the library crates' public API, held against a committed list of it.

mod signatures;
mod surface;

use std::collections::{BTreeSet, HashMap};
use std::iter::successors;
use std::path::Path;
use std::process::ExitCode;
use std::{fs, io, thread};

use walkdir::WalkDir;

use crate::c::is_identifier;
use crate::output::Files;
use crate::problem::{Place, Problems, Result};
use crate::{generate, pipeline};

pub const PATH: &str = "registry/public-api.txt";

/// The crates that users import.
const GENERATED: [&str; 3] = ["clforge-sys", "clforge-api", "clforge-safe"];
const BY_HAND: [&str; 3] = ["clforge", "clforge-trace", "clforge-analysis"];

const HEADER: &str = "\
# The public API of the library crates, without the experimental part. `cargo xtask api` and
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
        (Api::load(root)?, Api::of(root, &pipeline::files(root, &source, &model)?)?);
    let place = Place::file(root.join(PATH));
    if !options.accept_breaking {
        promised.check(&current, &place)?;
    }
    let (added, dropped) = (current.beyond(&promised).count(), promised.lost_in(&current).count());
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

/// A checkout that only generates has none.
fn sources_by_hand(root: &Path) -> Result<Files> {
    let (crates, mut files) = (root.join("crates"), Files::new());
    let folders = BY_HAND.map(|name| crates.join(name).join("src"));
    for entry in folders.iter().filter(|folder| folder.exists()).flat_map(WalkDir::new) {
        let unreadable = |path: &Path, error: io::Error| {
            Place::file(path).problem(format!("cannot read it: {error}"), "restore it from git")
        };
        let path = entry.map_err(|error| unreadable(&crates, error.into()))?.into_path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).map_err(|error| unreadable(&path, error))?;
            let name = path.strip_prefix(&crates).unwrap_or(&path);
            files.insert(name.to_string_lossy().replace('\\', "/"), text);
        }
    }
    Ok(files)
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

    /// Of the `generated` crates, and of those that are written by hand under `root`.
    pub fn of(root: &Path, generated: &Files) -> Result<Self> {
        let by_hand = sources_by_hand(root)?;
        let lists = thread::scope(|scope| {
            let running =
                GENERATED.map(|name| scope.spawn(move || surface::lines(generated, name)));
            running.map(|it| it.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload)))
        });
        let mut problems = Problems::default();
        let lists = lists.into_iter().chain(BY_HAND.map(|name| surface::lines(&by_hand, name)));
        let lines = lists.filter_map(|list| problems.note(list)).flatten().collect();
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

    /// The lines that `current` lacks in any spelling.
    pub fn lost_in<'a>(&'a self, current: &'a Self) -> impl Iterator<Item = &'a String> {
        let aliases = current.aliases();
        let new = BTreeSet::from_iter(current.beyond(self).map(|line| expanded(line, &aliases)));
        self.beyond(current).filter(move |line| !new.contains(&expanded(line, &aliases)))
    }

    /// The C typedefs that are only another name for a type, each with that type.
    fn aliases(&self) -> HashMap<&str, &str> {
        let all =
            self.0.iter().filter_map(|it| it.strip_prefix("clforge_sys::")?.split_once(" type = "));
        all.filter(|(_, target)| is_identifier(target)).collect()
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
        let broken = Vec::from_iter(self.lost_in(current).map(describe));
        if broken.is_empty() {
            return Ok(());
        }
        let remedy = "keep these as they are (docs/updating.md shows how with the overlay), or plan \
                      a major release and pass `--accept-breaking`:";
        let cause = format!("callers would break, on {} of these public items", broken.len());
        Err(file.problem(cause, format!("{remedy}\n{}", broken.join("\n"))).into())
    }
}

/// The line as the compiler takes it, to which an alias is no type of its own.
fn expanded(line: &str, aliases: &HashMap<&str, &str>) -> String {
    let (path, rest) = line.split_once(' ').unwrap_or((line, ""));
    let ends_word = |letter: char| !letter.is_alphanumeric() && letter != '_';
    let pieces = rest.split_inclusive(ends_word).flat_map(|piece| {
        let (word, end) = piece.split_at(piece.trim_end_matches(ends_word).len());
        let chain = successors(Some(word), |name| aliases.get(name).copied());
        [chain.take(aliases.len() + 1).last().unwrap_or(word), end]
    });
    format!("{path} {}", String::from_iter(pieces))
}
