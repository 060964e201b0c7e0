//! The crates of other releases and of a vendor's registry, compiled and run.

use std::path::PathBuf;
use std::process::Command;

use clforge_test_support::{
    Driver, Missing, binary, opencl_c_compiler, require, root, run, run_build, run_unchecked,
};

use crate::checkout::*;

/// A workspace whose generated crates are still to be made.
fn workspace(tags: &[&str]) -> Result<Checkout, Missing> {
    let checkout = Checkout::real(tags)?;
    for name in ["Cargo.toml", "Cargo.lock", "crates", "docs", "tests/support"] {
        checkout.copy(name);
    }
    let mut manifest: toml::Table = checkout.read("Cargo.toml").parse().unwrap();
    manifest["workspace"]["members"] = vec!["generated/clforge-*"].into();
    // Optimising the macro crates would take longer than all that they expand here.
    manifest.remove("profile");
    checkout.write("Cargo.toml", manifest.to_string());
    Ok(checkout)
}

/// Shared, so that dependencies are compiled once.
fn target() -> PathBuf {
    PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("releases")
}

fn cargo(checkout: &Checkout, line: &str) {
    let mut cargo = xtask::workspace::cargo(&checkout.path(""));
    cargo.args(line.split(' ')).args(["--offline", "--target-dir"]).arg(target());
    run_build(cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_INCREMENTAL", "0"));
}

/// The unusual commands go along, to spare a build of their own.
#[test]
fn each_release_from_3_0_17_on_compiles() {
    let tags = ["v3.0.17", "v3.0.18", "v3.0.19", "v3.1.0"];
    let checkout = require!(workspace(&tags));
    crate::unusual::write(&checkout);
    for tag in tags {
        let more = if tag == "v3.1.0" { " --overlay unusual" } else { "" };
        assert_has(&checkout.passes(&format!("gen --release {tag}{more}")).stdout, &[tag]);
        cargo(&checkout, "check --package=clforge-safe --all-features");
    }
    cargo(&checkout, "check --package=clforge-safe");
}

#[test]
fn an_older_release_says_why_it_does_not_generate() {
    let checkout = require!(Checkout::real(&["v3.0.16"]));
    assert_has(&checkout.fails("gen --release v3.0.16"), &["older than v3.0.17", "remedy: "]);
}

/// Without the element that starts at the last `start` before `name`.
fn without(text: &str, start: &str, name: &str, end: &str) -> String {
    let at = text.find(name).unwrap();
    let (from, to) = (text[..at].rfind(start).unwrap(), at + text[at..].find(end).unwrap());
    [&text[..from], &text[to + end.len()..]].concat()
}

const VENDORS_ERROR: &str = r#"<registry>
    <enums name="ErrorCodes.7000"><enum name="CL_JAMMED_ACME" value="-7000"/></enums>
    <extensions><extension name="cl_acme_jam" revision="1.0.0" supported="opencl">
        <require><enum name="CL_JAMMED_ACME"/></require>
    </extension></extensions>
</registry>"#;

/// The tracer is of v3.0.19, so this also shows that today's program prints an earlier schema.
#[test]
fn a_vendors_extension_is_traced_on_its_driver() {
    let (checkout, pocl) =
        (require!(workspace(&["v3.0.19"])), require!(Driver::Pocl.environment()));
    let program = require!(opencl_c_compiler()).compile(include_str!("content_size.c"), &[]);

    // Khronos has adopted the extension, so it is first taken out again.
    let registry = checkout.read("mirror/v3.0.19/cl.xml");
    let registry = without(&registry, "<command", "clSetContentSizeBufferPoCL", "</command>");
    checkout
        .write("cl.xml", without(&registry, "<extension", "cl_pocl_content_size", "</extension>"));
    checkout.passes("gen --registry cl.xml");
    assert!(!checkout.read("generated/coverage.md").contains("PoCL"));
    crate::unusual::write(&checkout);
    checkout.write("unusual/error.xml", VENDORS_ERROR);
    checkout.passes("gen --registry cl.xml --overlay docs/vendor-example --overlay unusual");
    cargo(&checkout, "build --package=clforge-tracer");

    let (trace, tracer) = (checkout.path("trace"), target().join("debug/libclforge_tracer.so"));
    let traced = pocl.with("OPENCL_LAYERS", tracer).with("CLFORGE_TRACE_DIR", &trace);
    let expected = run(&mut traced.command(program.path())).stdout;
    let printed = run(Command::new(binary("clforge-cli", "clforge")).arg("print").arg(&trace));
    assert_eq!((expected.lines().count(), printed.stderr.as_str()), (2, ""));
    assert_has(&printed.stdout, &Vec::from_iter(expected.lines()));
    let checked =
        run_unchecked(Command::new(binary("clforge-cli", "clforge")).arg("check").arg(&trace));
    assert_has(&checked.stdout, &["clFinish failed with CL_JAMMED_ACME"]);

    let schema =
        |root: PathBuf| std::fs::read(root.join("generated/clforge-api/schema.json")).unwrap();
    assert_ne!(schema(checkout.path("")), schema(root()));
}
