//! Builds the tracer library, which the program embeds: `cargo install` installs nothing but programs, and
//! stable Cargo cannot depend on another package's shared library.

use std::hash::{DefaultHasher, Hasher};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Cargo did not set {name}"))
}

fn build_library() -> PathBuf {
    let (target, build) = (variable("TARGET"), PathBuf::from(variable("OUT_DIR")).join("build"));
    let (profile, folder) =
        if variable("PROFILE") == "release" { ("release", "release") } else { ("dev", "debug") };

    let mut cargo = Command::new(variable("CARGO"));
    cargo.args([
        "build",
        "--locked",
        "--package=clforge-tracer",
        "--profile",
        profile,
        "--target",
        &target,
    ]);
    cargo.arg("--target-dir").arg(&build).env("CARGO_BUILD_BUILD_DIR", &build);
    cargo.env("CARGO_PROFILE_DEV_DEBUG", "false");
    assert!(
        cargo.status().expect("cannot run Cargo").success(),
        "the tracer library did not build"
    );

    build.join(target).join(folder).join("libclforge_tracer.so")
}

fn main() {
    // Clippy makes no program, and lints the tracer in its own right. Any file will do for it.
    let library =
        if cfg!(clippy) { variable("CARGO_MANIFEST_PATH").into() } else { build_library() };
    let mut digest = DefaultHasher::new();
    digest.write(&fs::read(&library).expect("cannot read the tracer library"));
    println!("cargo::rustc-env=CLFORGE_TRACER_LIBRARY={}", library.display());
    println!("cargo::rustc-env=CLFORGE_TRACER_DIGEST={:016x}", digest.finish());
    for source in [
        "crates/clforge-capture",
        "crates/clforge-trace/src",
        "generated",
        "Cargo.toml",
        "Cargo.lock",
    ] {
        println!("cargo::rerun-if-changed=../../{source}");
    }
}
