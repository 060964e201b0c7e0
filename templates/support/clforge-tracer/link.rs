//! The build script. It gives the library what it needs to pass for `libOpenCL.so.1`.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    let pass = |argument: &str| println!("cargo::rustc-link-arg-cdylib={argument}");
    println!("cargo::rerun-if-changed=versions.map");
    // A layer with the loader's name would take the place of a second loader. The launcher cuts the name for the stand-in.
    pass("-Wl,-soname,clforge-libOpenCL.so.1");
    // Exit handlers and threads' destructors point into it.
    pass("-Wl,-z,nodelete");
    pass("-Wl,-Bsymbolic");

    // rustc passes a version script of its own, and only LLD takes a second.
    let Some(lld) = lld_arguments() else {
        println!(
            "cargo::warning=LLD is missing: with --attach preload, programs will warn of symbol versions"
        );
        return;
    };
    lld.iter().for_each(|argument| pass(argument));
    let package = env::var("CARGO_MANIFEST_DIR").expect("Cargo sets it");
    pass("-Xlinker");
    pass(&format!("--version-script={package}/versions.map"));
}

/// Prefers the copy that comes with Rust.
fn lld_arguments() -> Option<Vec<String>> {
    let rustc = Command::new(env::var_os("RUSTC")?).args(["--print", "sysroot"]).output().ok()?;
    let sysroot = String::from_utf8(rustc.stdout).ok()?;
    let bundled =
        format!("{}/lib/rustlib/{}/bin/gcc-ld", sysroot.trim_end(), env::var("HOST").ok()?);
    let mut arguments = vec!["-fuse-ld=lld".to_owned()];
    if Path::new(&bundled).is_dir() {
        arguments.push(format!("-B{bundled}"));
    } else {
        Command::new("ld.lld").arg("--version").output().ok()?;
    }
    Some(arguments)
}
