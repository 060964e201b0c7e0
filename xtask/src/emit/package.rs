//! What makes a folder of generated code a crate: its manifest, and the code written by hand.

use std::fs;
use std::path::Path;

use askama::Template;
use walkdir::WalkDir;

use super::{header, rust};
use crate::model::Model;
use crate::output::{Files, MARKER};
use crate::problem::{Place, Result};

const LICENCES: [(&str, &str); 2] = [
    ("LICENSE-APACHE", include_str!("../../../LICENSE-APACHE")),
    ("LICENSE-MIT", include_str!("../../../LICENSE-MIT")),
];

/// A generated crate. Its manifest inherits nothing, so that it builds wherever `--out` puts it.
#[derive(Default)]
pub struct Package {
    pub name: &'static str,
    pub description: &'static str,
    /// More lines for the end of `[package]`.
    pub extra: &'static [&'static str],
    /// More lines for `[lib]`.
    pub library: &'static [&'static str],
    pub features: &'static [&'static str],
    /// Other generated crates.
    pub siblings: &'static [&'static str],
    pub dependencies: &'static [&'static str],
}

#[derive(Template)]
#[template(path = "manifest.toml.askama", escape = "none")]
struct Manifest<'a> {
    header: String,
    package: &'a Package,
    version: &'a str,
    rust_version: &'a str,
    license: &'a str,
}

impl Package {
    /// The manifest, and for a crate that is published the licences, which must travel with it.
    pub fn files(&self, model: &Model) -> Files {
        let manifest = Manifest {
            header: header(model),
            package: self,
            version: env!("CARGO_PKG_VERSION"),
            rust_version: env!("CARGO_PKG_RUST_VERSION"),
            license: env!("CARGO_PKG_LICENSE"),
        };
        let licences = LICENCES.iter().filter(|_| !self.extra.contains(&"publish = false"));
        let copies = licences.map(|&(name, text)| {
            (
                name,
                format!(
                    "{MARKER}: a copy of the project's {name}.\n\n{}",
                    text.replace("\r\n", "\n")
                ),
            )
        });
        let files = copies.chain([("Cargo.toml", manifest.to_string())]);
        files.map(|(name, text)| (format!("{}/{name}", self.name), text)).collect()
    }
}

/// The source files of one crate.
pub struct Sources<'m> {
    model: &'m Model,
    package: &'static str,
    pub files: Files,
}

impl<'m> Sources<'m> {
    pub fn new(model: &'m Model, package: &'static str) -> Self {
        Self { model, package, files: Files::new() }
    }

    /// Adds `src/MODULE.rs`, which opens with `doc`.
    pub fn add(&mut self, module: &str, doc: &str, code: proc_macro2::TokenStream) {
        let text = rust::render(&header(self.model), doc, code);
        self.files.insert(format!("{}/src/{module}.rs", self.package), text);
    }
}

/// `templates/support/CRATE/PATH` becomes `CRATE/src/PATH`.
pub fn support_files(root: &Path) -> Result<Files> {
    let folder = root.join("templates/support");
    let unreadable = |path: &Path, error: &dyn std::error::Error| {
        Place::file(path)
            .problem(format!("cannot read this template: {error}"), "restore it from git")
    };
    let mut files = Files::new();
    for entry in WalkDir::new(&folder).min_depth(2) {
        let path = entry.map_err(|error| unreadable(&folder, &error))?.into_path();
        let parts = path.strip_prefix(&folder).unwrap_or(&path).iter();
        let parts: Vec<_> = parts.map(|part| part.to_string_lossy()).collect();
        let hidden = parts.iter().any(|part| part.starts_with('.'));
        if hidden || path.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let code = fs::read_to_string(&path).map_err(|error| unreadable(&path, &error))?;
        let code = code.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let source = parts.join("/");
        let text =
            format!("// {MARKER}: a copy of templates/support/{source}. Edit that.\n\n{code}");
        files.insert(format!("{}/src/{}", parts[0], parts[1..].join("/")), text);
    }
    Ok(files)
}
