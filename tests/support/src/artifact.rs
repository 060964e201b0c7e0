//! Builds the workspace's programs and libraries for the tests of other packages.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use crate::root;

/// `cargo xtask test` sets this when it has built the whole workspace.
const WORKSPACE_VARIABLE: &str = "CLFORGE_TEST_WORKSPACE";
const BUILT_VARIABLE: &str = "CLFORGE_TEST_BUILT";

/// Paths by kind and name, such as `bin xtask`.
type Built = BTreeMap<String, PathBuf>;

/// The up-to-date program `name` of `package`.
#[track_caller]
pub fn binary(package: &str, name: &str) -> PathBuf {
    find(package, &["--bin", name], &format!("bin {name}"))
}

/// The up-to-date example `name` of `package`.
#[track_caller]
pub fn example(package: &str, name: &str) -> PathBuf {
    find(package, &["--example", name], &format!("example {name}"))
}

/// The up-to-date shared library of `package`.
#[track_caller]
pub fn cdylib(package: &str) -> PathBuf {
    find(package, &["--lib"], &format!("cdylib {package}"))
}

/// The up-to-date Rust library of `package`. What it depends on is in `deps` beside or around it.
#[track_caller]
pub fn rlib(package: &str) -> PathBuf {
    find(package, &["--lib"], &format!("lib {package}"))
}

/// Spares a child from running cargo, perhaps with a tracer preloaded.
pub(crate) fn hand_down(child: &mut Command) {
    child.env(BUILT_VARIABLE, serde_json::to_string(&*built()).expect("the paths came as JSON"));
}

fn built() -> MutexGuard<'static, Built> {
    static BUILT: LazyLock<Mutex<Built>> = LazyLock::new(|| {
        let inherited = env::var(BUILT_VARIABLE).unwrap_or_default();
        Mutex::new(serde_json::from_str(&inherited).unwrap_or_default())
    });
    BUILT.lock().unwrap_or_else(PoisonError::into_inner)
}

#[track_caller]
fn find(package: &str, target: &[&str], key: &str) -> PathBuf {
    let mut built = built();
    if !built.contains_key(key) {
        let messages = build(package, target);
        built.extend(messages.lines().filter_map(entry));
    }
    let Some(path) = built.get(key) else { panic!("building {package} gave no {key}") };
    path.clone()
}

#[track_caller]
fn build(package: &str, target: &[&str]) -> String {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(root());
    cargo.args(["build", "--all-features", "--message-format=json-render-diagnostics"]);
    if env::var_os(WORKSPACE_VARIABLE).is_some() {
        // Any other selection unifies features differently and so compiles dependencies again.
        // The examples bring in the features of dev-dependencies.
        cargo.args(["--workspace", "--lib", "--bins", "--examples"]);
    } else {
        cargo.args(["--package", package]).args(target);
    }
    if !cfg!(debug_assertions) {
        cargo.arg("--release");
    }
    // Build scripts watch these, and the cargo that built the test did not have them.
    let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let describes_test = |name: &String| {
        ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"].iter().any(|start| name.starts_with(start))
    };
    for name in names.filter(describes_test) {
        cargo.env_remove(name);
    }

    let output = cargo.output().expect("cannot run cargo");
    assert!(output.status.success(), "{cargo:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// The key and the path in one of cargo's messages, if it tells of a program or a library.
fn entry(message: &str) -> Option<(String, PathBuf)> {
    let message: Value = serde_json::from_str(message).ok()?;
    let target = &message["target"];
    if let Some(path) = message["executable"].as_str() {
        let key = format!("{} {}", target["kind"][0].as_str()?, target["name"].as_str()?);
        return Some((key, path.into()));
    }
    let is =
        |wanted| target["kind"].as_array().is_some_and(|all| all.iter().any(|it| it == wanted));
    let (kind, suffix) =
        if is("cdylib") { ("cdylib", env::consts::DLL_SUFFIX) } else { ("lib", ".rlib") };
    let mut files = message["filenames"].as_array()?.iter().filter_map(Value::as_str);
    let library = files.find(|file| file.ends_with(suffix))?;
    Some((format!("{kind} {}", package_name(message["package_id"].as_str()?)?), library.into()))
}

/// An identifier is `URL#NAME@VERSION`, or `URL#VERSION` when the URL ends in the name.
fn package_name(id: &str) -> Option<&str> {
    let (url, fragment) = id.rsplit_once('#')?;
    fragment.split_once('@').map(|(name, _)| name).or(url.rsplit('/').next())
}
