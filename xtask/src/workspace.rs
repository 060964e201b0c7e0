//! The checkout that a task works on, and how to run cargo there.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::problem::{Place, Result};

const LANDMARK: &str = "registry/releases.toml";

/// Looks at run time, since a checkout may be moved or copied together with its built xtask.
pub fn root() -> Result<PathBuf> {
    let package = env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
    let starts = [package, env::current_dir().ok()];
    let mut folders = starts.iter().flatten().flat_map(|start| start.ancestors());
    folders.find(|folder| folder.join(LANDMARK).is_file()).map(Path::to_owned).ok_or_else(|| {
        let remedy = "run `cargo xtask` inside a checkout of clforge, or restore the file from git";
        Place::file(LANDMARK).problem("it is not in this folder or any above it", remedy).into()
    })
}

/// Cargo as the user would start it. Build scripts watch the variables that `cargo run` sets, so
/// passing those on would rebuild dependencies on every other run.
pub fn cargo(root: &Path) -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    cargo.current_dir(root);
    cargo
}

pub fn target(root: &Path) -> PathBuf {
    root.join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// Builds `clforge` as `cargo install` would, and gives its path.
pub fn release_program(root: &Path) -> Result<PathBuf> {
    let mut cargo = cargo(root);
    cargo.args(["build", "--locked", "--release", "--package=clforge-cli", "--target-dir"]);
    if !cargo.arg(target(root)).status().is_ok_and(|status| status.success()) {
        let place = Place::file(root.join("crates/clforge-cli"));
        return Err(place.problem("it did not build", "see cargo's messages above").into());
    }
    Ok(target(root).join("release/clforge"))
}
