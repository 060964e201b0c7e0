//! Finds the checkout, registries and programs.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use crate::Missing;

/// The top folder of the checkout.
pub fn root() -> PathBuf {
    let package = path_in("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    let root = package.ancestors().find(|folder| folder.join("registry/releases.toml").is_file());
    root.expect("the test is not inside a checkout of clforge").to_owned()
}

/// The cl.xml of a pinned release such as `v3.1.1`, from the mirror or the cache. Never downloads.
pub fn registry(tag: &str) -> Result<PathBuf, Missing> {
    let folders = [path_in("CLFORGE_REGISTRY_MIRROR"), Some(root().join("registry/cache"))];
    let mut paths = folders.iter().flatten().map(|folder| folder.join(tag).join("cl.xml"));
    paths.find(|path| path.is_file()).ok_or_else(|| {
        Missing::new(format!(
            "cl.xml of {tag} is in neither the mirror nor the cache; \
             `cargo xtask gen --release {tag} --out target/{tag}` downloads it"
        ))
    })
}

/// A program on `PATH`.
pub fn tool(name: &str) -> Result<PathBuf, Missing> {
    on_path(name).next().ok_or_else(|| Missing::new(format!("`{name}` is not on PATH; install it")))
}

/// A Python 3 that can import `module`, such as `yaml`.
///
/// Debian's packages serve /usr/bin/python3 alone, and another Python may come first on `PATH`.
pub fn python_with(module: &str) -> Result<PathBuf, Missing> {
    let imports = |python: &PathBuf| {
        let probe = Command::new(python).args(["-c", &format!("import {module}")]).output();
        probe.is_ok_and(|output| output.status.success())
    };
    let mut pythons = [PathBuf::from("/usr/bin/python3")].into_iter().chain(on_path("python3"));
    pythons.find(imports).ok_or_else(|| {
        Missing::new(format!("no python3 can import `{module}`; install it with apt or pip"))
    })
}

fn on_path(name: &str) -> impl Iterator<Item = PathBuf> {
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders.into_iter().map(move |folder| folder.join(&file)).filter(|path| path.is_file())
}

/// The path in an environment variable, unless it is empty.
pub(crate) fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}
