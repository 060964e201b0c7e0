//! `cargo xtask update`: moves to a new release. All is worked out in memory before anything is written.

mod edits;
mod retired;
mod revisions;
mod twins;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use self::edits::Edits;
use self::retired::Retired;
use crate::baseline::{self, Api};
use crate::diff::{self, Change, Event, Format, Kind, Report};
use crate::overlay::{self, Additions, Overlay};
use crate::pipeline::{self, Inputs};
use crate::problem::{Place, Printable, Problems, Result};
use crate::registry::Registry;
use crate::source::{self, Pin, Pins, Xml};
use crate::spec::{Review, Spec};
use crate::{generate, output};

#[derive(Debug, clap::Args)]
pub struct Options {
    /// A tag of KhronosGroup/OpenCL-Docs, such as v3.1.1
    tag: String,

    /// A checkout of OpenCL-Docs at that tag, or its .tar.gz, in place of a download
    #[arg(long, value_name = "PATH")]
    spec: Option<PathBuf>,

    /// Download nothing
    #[arg(long)]
    offline: bool,

    /// Go on even though Rust callers would break
    #[arg(long)]
    accept_breaking: bool,

    #[command(flatten)]
    additions: Additions,
}

struct Update<'a> {
    root: &'a Path,
    options: &'a Options,
    /// With the new release as the default.
    pins: Pins,
    xml: Xml,
    /// With the files that this update adds.
    overlay_files: Vec<overlay::File>,
    edits: Edits,
}

pub fn run(root: &Path, options: &Options) -> Result<ExitCode> {
    Ok(match update(root, options) {
        Ok(()) => ExitCode::SUCCESS,
        Err(problems) => {
            eprintln!(
                "{problems}Nothing was changed. Run the same command again when this is settled."
            );
            ExitCode::FAILURE
        }
    })
}

fn update(root: &Path, options: &Options) -> Result<()> {
    let (old_pins, tag) = (Pins::load(root)?, &options.tag);
    let old_tag = &old_pins.default_release().tag;
    let xml = source::release(root, &old_pins, tag, options.offline)?;
    let old_xml = source::release(root, &old_pins, old_tag, options.offline)?;
    let (old, new) = (Registry::read(&old_xml)?, Registry::read(&xml)?);
    if old_pins.is_older(tag, old_tag) || newest_version(&new) < newest_version(&old) {
        let cause = format!("{tag} is older than the default release, {old_tag}");
        let remedy = "to generate from an older one, use `cargo xtask gen --release TAG --out DIR`";
        return Err(Place::file(old_pins.file().0).problem(cause, remedy).into());
    }
    let report = Report { old: old_tag, new: tag, changes: diff::compare(&old, &new) };
    report.print(Format::Text)?;
    println!();

    warn_if_converted(&xml);
    let pins =
        old_pins.with_default(&Pin { tag: tag.clone(), sha256: source::sha256(&xml.bytes) })?;
    let overlay_files = overlay::read(root, &options.additions)?;
    let mut update = Update { root, options, pins, xml, overlay_files, edits: Edits::default() };
    update.keep_old_names(&old_pins, &old_xml)?;
    let disagreements = update.read_specification()?;
    update.regenerate(disagreements, [&old, &new], &report.changes)?;

    let added =
        report.changes.iter().filter(|it| (it.kind, it.change) == (Kind::Command, Event::Added));
    let added = Vec::from_iter(added.map(|change| change.name.as_str()));
    if !added.is_empty() {
        println!("No signature shows a role or a hazard. Check for them in: {}", added.join(", "));
    }
    println!("{tag} is now the default release. Next: cargo xtask test");
    Ok(())
}

/// The pin is of the bytes, so that of a converted copy would refuse Khronos' own file.
fn warn_if_converted(xml: &Xml) {
    if xml.bytes.contains(&b'\r') || source::decode(&xml.bytes).as_bytes() != xml.bytes {
        eprintln!(
            "warning: {} has CRLF line ends or is not plain UTF-8, unlike Khronos' files. If git or an editor \
             has converted it, do not commit its pin; update from the original.",
            Printable(&xml.path.to_string_lossy())
        );
    }
}

impl Update<'_> {
    fn keep_old_names(&mut self, old_pins: &Pins, old_xml: &Xml) -> Result<()> {
        let overlay = Overlay::new(&self.overlay_files)?;
        let old = inputs(old_xml, old_pins, &overlay).registry()?;
        let retired = Retired::between(&old, &inputs(&self.xml, &self.pins, &overlay).registry()?);
        let Some(fragment) = retired.fragment(&self.options.tag) else { return Ok(()) };
        let file = self.add_to_overlay("retired", "xml", fragment);
        let kept = [
            ("Kept as deprecated", retired.gone),
            ("Keeping the old names of their fields or parameters", retired.renamed),
        ];
        for (how, names) in kept.iter().filter(|(_, names)| !names.is_empty()) {
            println!("{how}, by {file}: {}", Printable(&names.join(", ")));
        }
        Ok(())
    }

    /// Types the new names, and gives the rows that the overlay disagrees with.
    fn read_specification(&mut self) -> Result<Problems> {
        let Some(spec) = self.specification()? else { return Ok(Problems::default()) };
        let overlay = Overlay::new(&self.overlay_files)?;
        let registry = inputs(&self.xml, &self.pins, &overlay).registry()?;
        let entries = Review::new(&spec, &registry, &overlay)?.new_entries();
        if !entries.is_empty() {
            let header = "# Written by `cargo xtask update`, from the specification's tables.";
            let file = self.add_to_overlay(
                "spec",
                "toml",
                format!("{header}\n\n{}\n", entries.join("\n")),
            );
            println!("Typed from the specification, in {file}:\n  {}", entries.join("\n  "));
        }
        // With the new entries, so that two tables that differ on a new name are noticed.
        let overlay = Overlay::new(&self.overlay_files)?;
        let findings = Review::new(&spec, &registry, &overlay)?.findings();
        println!("The specification's rows against the overlay: {findings}");
        Ok(findings.disagreements)
    }

    /// Without it the update can still finish, with more to write by hand.
    fn specification(&self) -> Result<Option<Spec>> {
        let reason = match (&self.options.spec, self.options.offline) {
            (Some(path), _) => {
                self.warn_of_another_tag(path);
                return Spec::read(path).map(Some);
            }
            (None, true) => "`--offline` forbids a download".to_owned(),
            (None, false) => match source::archive(&self.options.tag) {
                (address, Ok(archive)) => return Spec::unpack(&address, &archive).map(Some),
                (address, Err(error)) => format!("downloading {address} failed ({error})"),
            },
        };
        eprintln!(
            "warning: the specification was not read, so no type comes from it or is checked \
             against it: {}. Give a checkout with `--spec PATH`.",
            Printable(&reason)
        );
        Ok(None)
    }

    fn warn_of_another_tag(&self, checkout: &Path) {
        let path = checkout.join("xml/cl.xml");
        let Ok(theirs) = source::read_path(&path, source::SIZE_LIMIT_MIB) else { return };
        // By lines, since Git may have changed their ends.
        if source::decode(&theirs).lines().ne(source::decode(&self.xml.bytes).lines()) {
            eprintln!(
                "warning: {} is not the registry of {1}, so tables may be missing. Check out {1} there.",
                Printable(&path.to_string_lossy()),
                self.options.tag
            );
        }
    }

    fn regenerate(
        mut self,
        mut problems: Problems,
        [old, new]: [&Registry; 2],
        changes: &[Change],
    ) -> Result<()> {
        let overlay = Overlay::new(&self.overlay_files)?;
        let resolved = problems.note(inputs(&self.xml, &self.pins, &overlay).resolve());
        if let Some((_, resolved)) = &resolved {
            problems.0.extend(revisions::outdated(old, changes, &resolved.model, &overlay).0);
            problems.0.extend(revisions::unstated(old, new, &resolved.model).0);
            problems.0.extend(twins::forgetful_commands(old, new, &resolved.model).0);
            problems.0.extend(twins::forgetful_types(old, new, &resolved.model).0);
        }
        let (source, resolved) = problems.or(resolved)?.expect("a failure leaves a problem");
        let files = pipeline::files(self.root, &source, &resolved.model)?;

        let (promised, api) = (Api::load(self.root)?, Api::of(self.root, &files)?);
        let list = self.root.join(baseline::PATH);
        if !self.options.accept_breaking {
            promised.check(&api, &Place::file(&list))?;
        }
        self.edits.push(list, api.text());
        self.edits.push(self.pins.file().0, self.pins.file().1);
        let changes = self.edits.apply(|| output::write(&self.root.join("generated"), &files))?;
        source::cache(self.root, &self.options.tag, &self.xml);

        print!("{}", generate::summary(&source, &resolved.model));
        println!("{} files: {changes}", files.len());
        let (added, dropped) = (api.beyond(&promised).count(), promised.lost_in(&api).count());
        println!("Public items: {added} new, {dropped} dropped");
        Ok(())
    }

    /// Gives the new file's path within the repository.
    fn add_to_overlay(&mut self, subject: &str, extension: &str, text: String) -> String {
        let counts = [String::new()].into_iter().chain((2..).map(|count| format!("-{count}")));
        let stem = format!("{}/{}-{subject}", overlay::FOLDER, self.options.tag);
        let mut names = counts.map(|count| format!("{stem}{count}.{extension}"));
        let name = names.find(|name| !self.root.join(name).exists()).expect("they never end");
        let (path, bytes) = (self.root.join(&name), text.clone().into_bytes());

        // Where the next run will find it, since the order is part of the overlay's digest.
        let index =
            self.overlay_files.partition_point(|file| !file.from_vendor && file.path < path);
        self.edits.push(&path, text);
        let file =
            overlay::File { path, bytes, is_fragment: extension == "xml", from_vendor: false };
        self.overlay_files.insert(index, file);
        name
    }
}

fn inputs<'a>(xml: &'a Xml, pins: &'a Pins, overlay: &'a Overlay) -> Inputs<'a> {
    Inputs { xml, pin: Some(pins.default_release()), pins, overlay, allow_opaque: false }
}

fn newest_version(registry: &Registry) -> Option<Vec<u32>> {
    let versions = registry.providers.values().filter_map(|provider| provider.version.as_ref());
    versions.map(|version| version.split('.').filter_map(|it| it.parse().ok()).collect()).max()
}
