//! From the bytes of a registry and an overlay to the text of every generated file.

use std::path::Path;

use crate::emit;
use crate::model::Model;
use crate::model::file::{self, Source};
use crate::output::Files;
use crate::overlay::Overlay;
use crate::problem::{Place, Problem, Problems, Result};
use crate::registry::Registry;
use crate::resolve::{Mode, Resolved, resolve};
use crate::source::{self, Pin, Pins, Xml};

/// One run's inputs.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub xml: &'a Xml,
    /// The release that was asked for, if one was.
    pub pin: Option<&'a Pin>,
    pub pins: &'a Pins,
    pub overlay: &'a Overlay,
    pub allow_opaque: bool,
}

impl Inputs<'_> {
    pub fn source(&self) -> Source {
        let registry_sha256 = source::sha256(&self.xml.bytes);
        let pin = self.pin.or(self.pins.with_digest(&registry_sha256));
        let release = pin.map(|pin| pin.tag.clone());
        Source { release, registry_sha256, overlay_sha256: self.overlay.digest.clone() }
    }

    /// cl.xml together with the overlay's fragments.
    pub fn registry(&self) -> Result<Registry> {
        let source = self.source();
        let mut registry = Registry::read(self.xml)?;
        if registry.commands.is_empty()
            || registry.providers.values().all(|it| it.version.is_none())
        {
            let cause = "this registry has no commands, or no version of OpenCL";
            let remedy = "give a whole cl.xml, and add a part of one with `--fragment FILE`";
            return Err(Place::file(&self.xml.path).problem(cause, remedy).into());
        }
        let mut problems = Problems::default();
        for fragment in &self.overlay.fragments {
            let Some(fragment) = problems.note(Registry::read(fragment)) else { continue };
            let tags = source.release.as_ref().zip(fragment.retired_by.as_ref());
            if !tags.is_some_and(|(release, retired_by)| self.pins.is_older(release, retired_by)) {
                problems.note(registry.merge(fragment));
            }
        }
        problems.or(registry)
    }

    pub fn resolve(&self) -> Result<(Source, Resolved)> {
        let source = self.source();
        // The overlay serves every release, so only the default one must use all of it.
        let uses_all = source.registry_sha256 == self.pins.default_release().sha256;
        let mode = Mode { uses_all, allow_opaque: self.allow_opaque };
        let resolved = self.registry().and_then(|it| resolve(&it, self.overlay, mode));
        match resolved {
            Ok(resolved) => Ok((source, resolved)),
            Err(mut problems) => {
                problems.0.extend(self.too_old(&source));
                Err(problems)
            }
        }
    }

    fn too_old(&self, source: &Source) -> Option<Problem> {
        let (release, oldest) = (source.release.as_ref()?, self.pins.oldest_described()?);
        let cause = format!(
            "{release} is older than {oldest}, the first release that the overlay describes in full"
        );
        let remedy = match self.allow_opaque {
            true => format!("use {oldest} or later; `cargo xtask diff` reads every release"),
            false => format!("use {oldest} or later, or try `--allow-opaque`"),
        };
        self.pins
            .is_older(release, oldest)
            .then(|| Place::file(&self.xml.path).problem(cause, remedy))
    }
}

/// Every file that belongs under `generated/`.
pub fn files(root: &Path, source: &Source, model: &Model) -> Result<Files> {
    let (files, yaml) = std::thread::scope(|scope| {
        let yaml = scope.spawn(|| file::write(&emit::header(model), source, model));
        (emit::all(model, root), yaml.join().expect("the model is plain data"))
    });
    Ok(files?.into_iter().chain([(file::PATH.to_owned(), yaml)]).collect())
}
