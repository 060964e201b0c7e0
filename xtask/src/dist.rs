//! `cargo xtask dist`: a tarball that works wherever it is unpacked.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, io};

use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::problem::{Place, Problem, Result};
use crate::workspace;

/// The manual, and what it links to.
const DOCUMENTS: [&str; 8] = [
    "README.md",
    "LICENSE-APACHE",
    "LICENSE-MIT",
    "docs",
    "crates/clforge/examples",
    "crates/clforge-devices/expected-failures.toml",
    "generated/coverage.md",
    "generated/model/opencl_model.yaml",
];

const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/clforge"),
    ("fish", "share/fish/vendor_completions.d/clforge.fish"),
    ("zsh", "share/zsh/site-functions/_clforge"),
];

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Write the tarball here, in place of target/dist
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Pack this build of `clforge`, in place of making a release build
    #[arg(long, value_name = "FILE")]
    program: Option<PathBuf>,
}

pub fn run(root: &Path, options: &Options) -> Result<ExitCode> {
    let program = match &options.program {
        Some(program) => program.clone(),
        None => workspace::release_program(root)?,
    };
    let out = options.out.clone().unwrap_or_else(|| workspace::target(root).join("dist"));
    let name =
        format!("clforge-{}-{}-{}", env!("CARGO_PKG_VERSION"), env::consts::ARCH, env::consts::OS);
    let tarball = out.join(format!("{name}.tar.gz"));

    let scratch =
        fs::create_dir_all(&out).and_then(|()| TempDir::new_in(&out)).map_err(failed(&out))?;
    let (tree, packed) = (scratch.path().join(&name), scratch.path().join("packed"));
    copy(&root.join("generated/model"), &tree.join("share/clforge"))?;
    for document in documents(root)? {
        copy(&root.join(&document), &tree.join("share/doc/clforge").join(document))?;
    }
    add_program(&program, &tree)?;
    pack(&tree, &name, &packed)
        .and_then(|()| fs::rename(packed, &tarball))
        .map_err(failed(&tarball))?;
    println!("{}", Place::file(tarball));
    Ok(ExitCode::SUCCESS)
}

/// In a checkout, only what git tracks: a trace that is left beside an example may be private.
fn documents(root: &Path) -> Result<Vec<String>> {
    if !root.join(".git").exists() {
        return Ok(DOCUMENTS.map(String::from).into());
    }
    let tracked =
        output_of(Command::new("git").args(["ls-files", "-z"]).args(DOCUMENTS).current_dir(root));
    let tracked = tracked.ok_or_else(|| {
        Place::file(root).problem("`git ls-files` failed", "install git, or do as it says above")
    })?;
    Ok(tracked.split_terminator('\0').map(String::from).collect())
}

/// Nothing, if it fails.
fn output_of(command: &mut Command) -> Option<String> {
    let output = command.stderr(Stdio::inherit()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The program itself, and what it gives: its library, its completions and its man pages.
fn add_program(program: &Path, tree: &Path) -> Result<()> {
    let packed = tree.join("bin/clforge");
    copy(program, &packed)?;
    let cache = TempDir::new().map_err(failed(&env::temp_dir()))?;
    let ask = |arguments: &[&str]| {
        let mut command = Command::new(&packed);
        output_of(command.args(arguments).env("XDG_CACHE_HOME", cache.path())).ok_or_else(|| {
            let cause = format!("`clforge {}` failed", arguments.join(" "));
            Place::file(program).problem(cause, "give a build of clforge that runs on this machine")
        })
    };
    let library = ask(&["record", "--print-library"])?;
    copy(library.trim_end().as_ref(), &tree.join("lib/libclforge_tracer.so"))?;
    for (shell, path) in COMPLETIONS {
        let (path, script) = (tree.join(path), ask(&["completions", shell])?);
        make_parent(&path).and_then(|()| fs::write(&path, script)).map_err(failed(&path))?;
    }
    ask(&["man-pages", &tree.join("share/man/man1").to_string_lossy()])?;
    Ok(())
}

/// A file, or a folder with all that it holds.
fn copy(from: &Path, to: &Path) -> Result<()> {
    for entry in WalkDir::new(from) {
        let file = entry.map_err(|error| failed(from)(error.into()))?.into_path();
        if file.is_file() {
            let copy = PathBuf::from_iter(to.iter().chain(file.iter().skip(from.iter().count())));
            make_parent(&copy).and_then(|()| fs::copy(&file, &copy)).map_err(failed(&file))?;
        }
    }
    Ok(())
}

fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

/// In a fixed order, and without the owners, times and modes of this machine.
fn pack(tree: &Path, name: &str, tarball: &Path) -> io::Result<()> {
    let mut archive =
        tar::Builder::new(GzEncoder::new(File::create(tarball)?, Compression::default()));
    archive.mode(tar::HeaderMode::Deterministic);
    for entry in WalkDir::new(tree).sort_by_file_name() {
        let path = entry?.into_path();
        let inside = Path::new(name).join(path.strip_prefix(tree).map_err(io::Error::other)?);
        archive.append_path_with_name(&path, inside)?;
    }
    archive.into_inner()?.finish().map(drop)
}

fn failed(path: &Path) -> impl Fn(io::Error) -> Problem {
    move |error| {
        let remedy = "check the path, the permissions and the free space";
        Place::file(path).problem(format!("cannot make the tarball: {error}"), remedy)
    }
}
