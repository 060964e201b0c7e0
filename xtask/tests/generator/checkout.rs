//! A checkout that a test may change.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use clforge_test_support::{Missing, Output, registry, root, run, run_unchecked};
use tempfile::TempDir;
use walkdir::WalkDir;
use xtask::source::sha256;

pub const REGISTRY: &str = include_str!("small/registry.xml");
pub const OVERLAY: &str = include_str!("small/overlay.toml");
pub const OVERLAY_PATH: &str = "registry/overlay/facts.toml";

pub type Tree = BTreeMap<String, String>;

pub struct Checkout(TempDir);

impl Checkout {
    /// With the small registry as its one release, v1.0.0.
    pub fn small() -> Self {
        Self::small_with(REGISTRY)
    }

    pub fn small_with(registry: &str) -> Self {
        let checkout = Self(TempDir::new().unwrap());
        let digest = sha256(registry.as_bytes());
        let pins = format!("default = \"v1.0.0\"\n\n[releases]\n\"v1.0.0\" = \"{digest}\"\n");
        checkout.write("registry/releases.toml", pins);
        checkout.write(OVERLAY_PATH, OVERLAY);
        checkout.write("mirror/v1.0.0/cl.xml", registry);
        fs::create_dir_all(checkout.path("templates/support")).unwrap();
        checkout
    }

    /// With the project's pins, overlay and templates, and these releases in its mirror.
    pub fn real(tags: &[&str]) -> Result<Self, Missing> {
        let checkout = Self(TempDir::new().unwrap());
        checkout.copy("registry/overlay");
        checkout.copy("registry/releases.toml");
        checkout.link("templates");
        for tag in tags {
            checkout.write(&format!("mirror/{tag}/cl.xml"), fs::read(registry(tag)?).unwrap());
        }
        Ok(checkout)
    }

    /// Takes a file or a folder from the project.
    pub fn copy(&self, name: &str) {
        for entry in WalkDir::new(root().join(name)) {
            let path = entry.unwrap().into_path();
            if path.is_file() {
                let name = path.strip_prefix(root()).unwrap().to_str().unwrap();
                self.write(name, fs::read(&path).unwrap());
            }
        }
    }

    pub fn link(&self, name: &str) {
        symlink(root().join(name), self.path(name)).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn tree(&self, folder: &str) -> Tree {
        tree(&self.path(folder))
    }

    /// `line` holds the arguments, with spaces between them.
    pub fn online(&self, line: &str) -> Command {
        let mut xtask = Command::new(env!("CARGO_BIN_EXE_xtask"));
        xtask.args(line.split(' ')).current_dir(&self.0);
        xtask.env("CLFORGE_REGISTRY_MIRROR", "mirror");
        xtask.env_remove("CARGO_MANIFEST_DIR").env_remove("CI");
        xtask
    }

    pub fn command(&self, line: &str) -> Command {
        self.online(&format!("{line} --offline"))
    }

    #[track_caller]
    pub fn passes(&self, line: &str) -> Output {
        run(&mut self.command(line))
    }

    /// Gives all that it printed.
    #[track_caller]
    pub fn fails(&self, line: &str) -> String {
        let output = run_unchecked(&mut self.command(line));
        assert_eq!(output.status.code(), Some(1), "{line}: {output}");
        output.stdout + &output.stderr
    }
}

pub fn tree(folder: &Path) -> Tree {
    let paths = WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    let file = |path: PathBuf| {
        let name = path.strip_prefix(folder).unwrap().to_str().unwrap().to_owned();
        (name, fs::read_to_string(path).unwrap())
    };
    paths.filter(|path| path.is_file()).map(file).collect()
}

/// The names of the files that only one side has, or that differ.
pub fn differences(left: &Tree, right: &Tree) -> Vec<String> {
    let names = left.keys().chain(right.keys().filter(|name| !left.contains_key(*name)));
    names.filter(|name| left.get(*name) != right.get(*name)).cloned().collect()
}

/// Panics unless there is something to replace.
#[track_caller]
pub fn replaced(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "no {old:?} to replace");
    text.replace(old, new)
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text:.4000}"));
}

/// `FILE:LINE`, for the first line of `text` that has `part`.
pub fn place(file: &str, text: &str, part: &str) -> String {
    format!("{file}:{}:", text.lines().position(|line| line.contains(part)).unwrap() + 1)
}
