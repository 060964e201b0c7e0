use std::env;
use std::fs;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use clforge_test_support::*;
use tempfile::TempDir;

fn panic_of<T>(body: impl FnOnce() -> T) -> String {
    let panic = panic::catch_unwind(AssertUnwindSafe(body)).err().expect("there was no panic");
    *panic.downcast().unwrap()
}

fn write(folder: &Path, name: &str, text: &str) {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

#[test]
fn a_missing_input_is_a_logged_skip_but_fails_in_ci() {
    if is_child() {
        require!(Err(Missing::new("no\tgadget")));
        unreachable!();
    }
    // Not `rerun`, which would show this skip as a real one.
    let name = "a_missing_input_is_a_logged_skip_but_fails_in_ci";
    let log = tempfile::NamedTempFile::new().unwrap();
    let child = |ci: &str| {
        let environment = Environment::default().with("CI", ci).with("CLFORGE_TEST_CHILD", "1");
        let environment = environment.with("CLFORGE_TEST_SKIP_LOG", log.path());
        run_unchecked(environment.command(env::current_exe().unwrap()).arg(name))
    };
    let (at_home, in_ci) = (child(""), child("true"));
    assert!(at_home.status.success() && at_home.stderr.contains(&format!("{name}: no gadget")));
    assert!(!in_ci.status.success() && in_ci.stdout.contains("may not skip a test: no gadget"));
    assert_eq!(
        fs::read_to_string(&log).unwrap(),
        format!("clforge-test-support {name}\tno gadget\n")
    );
}

#[test]
fn a_child_counts_only_if_it_reaches_the_end_of_the_test() {
    if is_child() {
        return match env::var("ENDING").unwrap().as_str() {
            "panic" => panic!("the child's own words"),
            "exit" => std::process::exit(0),
            "nest" => drop(rerun(&Environment::default())),
            ending => println!("ended {ending}"),
        };
    }
    let ending = |ending| rerun(&Environment::default().with("ENDING", ending));
    assert!(ending("well").stdout.contains("ended well"));
    assert!(panic_of(|| ending("panic")).contains("the child's own words"));
    assert!(panic_of(|| ending("exit")).contains("did not pass"));
    assert!(panic_of(|| ending("nest")).contains("children without end"));
}

#[test]
fn each_driver_is_alone_in_its_environment_and_has_a_device() {
    let source = r#"
        #include <CL/cl.h>
        #include <stdio.h>
        int main(void) {
            cl_platform_id platform;
            cl_uint platforms, devices;
            char name[256];
            return clGetPlatformIDs(1, &platform, &platforms)
                || clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL)
                || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &devices)
                || printf("%u %s", platforms, name) < 0;
        }"#;
    on_each_driver(|driver| {
        let expected = match driver {
            Driver::Pocl | Driver::Pocl7 => "1 Portable Computing Language",
            Driver::Rusticl => "1 rusticl",
            Driver::Oclgrind => "1 Oclgrind",
            Driver::Intel => "1 Intel(R) OpenCL",
        };
        let program = require!(opencl_c_compiler()).compile(source, &["-Wall", "-Werror"]);
        assert_eq!(run(&mut program.command()).stdout, expected);
    });
}

#[test]
fn a_failure_on_a_driver_fails_the_test() {
    require!(Driver::Pocl.library());
    let test = || on_driver(Driver::Pocl, || panic!("the child's own words"));
    if is_child() {
        return test();
    }
    let message = panic_of(test);
    assert!(message.contains("on pocl") && message.contains("the child's own words"));
}

#[test]
fn drivers_and_registries_are_taken_from_the_folders_that_are_named() {
    if is_child() {
        let folder = std::path::PathBuf::from(env::var_os("CLFORGE_INTEL_PREFIX").unwrap());
        assert_eq!(Driver::Intel.library(), Ok(folder.join("libintel.so")));
        assert!(Driver::Pocl7.library().unwrap_err().to_string().contains("CLFORGE_POCL7_PREFIX"));
        assert_eq!(registry("v0"), Ok(folder.join("v0/cl.xml")));
        assert!(registry("v00").unwrap_err().to_string().contains("--release v00"));
        return;
    }
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    for vendor in ["intel", "pocl"] {
        let library = format!("{}\n", folder.join(format!("lib{vendor}.so")).display());
        write(folder, &format!("etc/OpenCL/vendors/{vendor}-cpu.icd"), &library);
    }
    write(folder, "libintel.so", "");
    write(folder, "v0/cl.xml", "");
    let variables = ["CLFORGE_INTEL_PREFIX", "CLFORGE_POCL7_PREFIX", "CLFORGE_REGISTRY_MIRROR"];
    rerun(&variables.iter().fold(Environment::default(), |all, name| all.with(name, folder)));
}

#[test]
fn a_mistake_in_c_is_a_failure_with_the_diagnostic() {
    let compiler = require!(c_compiler());
    let source = "int main(void) { return STATUS; }";
    assert!(panic_of(|| compiler.compile(source, &[])).contains("STATUS"));
    let program = compiler.compile(source, &["-DSTATUS=7"]);
    assert_eq!(run_unchecked(&mut program.command()).status.code(), Some(7));
}

#[test]
fn a_python_is_chosen_by_what_it_can_import() {
    assert!(python_with("clforge_has_no_such_module").is_err());
    let python = require!(python_with("yaml"));
    let script = "import yaml; print(yaml.safe_load('0x10'))";
    assert_eq!(
        run(Environment::default().command(python).args(["-c", script])).stdout.trim(),
        "16"
    );
}

#[test]
fn artifacts_are_built_once_and_found() {
    if is_child() {
        let paths =
            || [cdylib("alpha"), cdylib("b-c"), binary("alpha", "tool"), example("b-c", "demo")];
        let first = paths();
        for (path, name) in first.iter().zip(["alpha", "renamed", "tool", "demo"]) {
            assert!(path.is_file() && path.file_name().unwrap().to_string_lossy().contains(name));
        }
        write(&root(), "alpha/src/lib.rs", "this would not compile");
        assert_eq!(paths(), first);
        return write(&root(), "alpha/src/lib.rs", "");
    }
    let checkout = TempDir::new().unwrap();
    let package = |name: &str, library: &str| {
        format!("package.name = '{name}'\nlib = {{ name = '{library}', crate-type = ['cdylib'] }}")
    };
    for (name, text) in [
        ("registry/releases.toml", ""),
        ("Cargo.toml", "workspace.members = ['alpha', 'beta']"),
        ("alpha/Cargo.toml", &package("alpha", "alpha")),
        ("alpha/src/lib.rs", ""),
        ("alpha/src/bin/tool.rs", "fn main() {}"),
        ("beta/Cargo.toml", &package("b-c", "renamed")),
        ("beta/src/lib.rs", ""),
        ("beta/examples/demo.rs", "fn main() {}"),
    ] {
        write(checkout.path(), name, text);
    }
    let environment = Environment::default()
        .with("CARGO_MANIFEST_DIR", checkout.path())
        .with("CARGO_TARGET_DIR", checkout.path().join("target"));
    rerun(&environment.clone().without("CLFORGE_TEST_WORKSPACE"));
    rerun(&environment.with("CLFORGE_TEST_WORKSPACE", "1"));
}
