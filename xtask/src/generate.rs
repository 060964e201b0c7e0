//! `cargo xtask gen`: from a registry and the overlay to the files under `generated/`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::model::file::{self, Source};
use crate::model::{Content, GroupKind, Model};
use crate::output::{self, Changes};
use crate::overlay::{self, Additions, Overlay};
use crate::pipeline::{self, Inputs};
use crate::problem::{Place, Printable, Problem, Problems, Result};
use crate::source::{self, Found, Pin, Pins};

#[derive(Debug, Default, clap::Args)]
pub struct Options {
    /// Write nothing; list the files that are out of date, and exit with 1 if there are any
    #[arg(long)]
    pub check: bool,

    /// A release that registry/releases.toml pins, in place of the default one
    #[arg(long, value_name = "TAG", conflicts_with = "registry")]
    pub release: Option<String>,

    /// A cl.xml of your own
    #[arg(long, value_name = "FILE")]
    pub registry: Option<PathBuf>,

    /// Write here what would go under generated/
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,

    /// Never download cl.xml
    #[arg(long)]
    pub offline: bool,

    /// Treat unknown pointers as addresses and untyped values as bytes, and list them
    #[arg(long)]
    pub allow_opaque: bool,

    #[command(flatten)]
    pub additions: Additions,
}

pub fn run(root: &Path, options: &Options) -> Result<ExitCode> {
    let (source, model) = model(root, options)?;
    let files = pipeline::files(root, &source, &model)?;
    let out = options.out.clone().unwrap_or_else(|| root.join("generated"));
    let changes =
        if options.check { output::check(&out, &files) } else { output::write(&out, &files) }?;

    print!("{}", summary(&source, &model));
    if !options.check {
        println!("{} files: {changes}", files.len());
    } else if changes.is_empty() {
        println!("{} files: all up to date", files.len());
    } else {
        report_stale(&out, &changes);
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}

/// The model that `options` asks for, and what it was made from.
pub fn model(root: &Path, options: &Options) -> Result<(Source, Model)> {
    let pins = Pins::load(root)?;
    let overlay = Overlay::new(&overlay::read(root, &options.additions)?)?;
    let (xml, pin) = match (&options.registry, &options.release) {
        (Some(path), _) => (source::read_file(path)?, None),
        (None, tag) => {
            let pin = tag.as_deref().map_or(Ok(pins.default_release()), |tag| pins.find(tag))?;
            match source::locate(root, pin, options.offline)? {
                Found::Xml(xml) => (xml, Some(pin)),
                Found::Unavailable(problem) if options.check && in_ci() => {
                    return Err(problem.into());
                }
                Found::Unavailable(problem) => return committed(root, pin, &overlay, problem),
            }
        }
    };
    let allow_opaque = options.allow_opaque;
    let inputs = Inputs { xml: &xml, pin, pins: &pins, overlay: &overlay, allow_opaque };
    let (source, resolved) = inputs.resolve()?;
    for gap in &resolved.opaque {
        eprintln!("opaque: {}: {}", gap.place, Printable(&gap.cause));
    }
    Ok((source, resolved.model))
}

fn in_ci() -> bool {
    std::env::var_os("CI").is_some_and(|value| !["", "0", "false"].iter().any(|no| value == *no))
}

/// The model in the repository stands in for cl.xml, if it was made from the same facts.
fn committed(
    root: &Path,
    pin: &Pin,
    overlay: &Overlay,
    unavailable: Problem,
) -> Result<(Source, Model)> {
    let path = root.join("generated").join(file::PATH);
    let place = Place::file(&path);
    let refuse = |mut problems: Problems| {
        problems.push(unavailable.clone());
        problems
    };
    let text = fs::read_to_string(&path).map_err(|error| {
        let cause = format!("the committed model cannot be read: {error}");
        refuse(place.problem(cause, "restore it from git").into())
    })?;
    let (source, model) = file::read(&place, &text).map_err(refuse)?;

    let stale = if source.release.as_ref() != Some(&pin.tag) || source.registry_sha256 != pin.sha256
    {
        format!("it was not made from {} as that is pinned now", pin.tag)
    } else if source.overlay_sha256 != overlay.digest {
        "the overlay has changed since it was made".to_owned()
    } else {
        eprintln!(
            "warning: cl.xml was not read. Generating from the committed model, generated/{}.",
            file::PATH
        );
        eprintln!("  {}", unavailable.cause);
        return Ok((source, model));
    };
    let cause = format!("the committed model cannot stand in for cl.xml: {stale}");
    Err(refuse(place.problem(cause, "get cl.xml, as the next message says").into()))
}

pub fn summary(source: &Source, model: &Model) -> String {
    let [major, minor] = model.version();
    let release = source.release.as_deref().unwrap_or("an unpinned registry");
    let queries = model.groups.values().filter(|group| group.kind == GroupKind::Info);
    let names: Vec<_> = queries.flat_map(|group| &group.members).collect();
    let typed = names.iter().filter(|name| !matches!(name.content(), Some(Content::Opaque { .. })));
    format!(
        "OpenCL {major}.{minor} ({release}): {} commands, {} constants, {} structs, {} extensions\n\
         {} dispatch slots, {} groups of constants, {} of {} info names typed\n",
        model.commands.len(),
        model.constants.len(),
        model.structs().count(),
        model.extensions().count(),
        model.dispatch.len(),
        model.groups.len(),
        typed.count(),
        names.len(),
    )
}

fn report_stale(out: &Path, Changes { changed, missing, orphaned }: &Changes) {
    for (state, names) in [("changed", changed), ("missing", missing), ("orphaned", orphaned)] {
        names.iter().for_each(|name| println!("{state}: {}", Place::file(out.join(name))));
    }
    eprintln!(
        "error: the generated files are out of date\n  remedy: run this again without `--check`"
    );
}
