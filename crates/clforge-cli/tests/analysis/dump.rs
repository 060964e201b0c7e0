//! `clforge dump`.

use std::fs;
use std::path::{Path, PathBuf};

use clforge_test_support::{Driver, require, run};

use crate::harness::{Bench, assert_has};

/// The one file in a folder that has this ending.
#[track_caller]
fn only(folder: &Path, ending: &str) -> Option<PathBuf> {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let found: Vec<_> =
        files.filter(|file| file.extension().is_some_and(|it| it == ending)).collect();
    assert!(found.len() <= 1, "{found:?}");
    found.into_iter().next()
}

#[test]
fn every_program_comes_out_byte_for_byte() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&["--binaries"], &["programs"]);
    let listing = bench.clforge(&["dump", "trace", "-o", "out"]).stdout;
    let at = |path: &str| bench.path("out/program-1").join(path);
    let read = |path: &str| fs::read(at(path)).unwrap_or_else(|_| panic!("no {path} in {listing}"));

    assert_eq!(
        read("program-1/source.cl"),
        b"kernel void first() {} /* \xff */\r\nkernel void second() { BODY; }"
    );
    assert_eq!(read("program-1/build-1/options.txt"), b"-DBODY=undeclared_name");
    let log = fs::read_to_string(only(&at("program-1/build-1"), "log").unwrap()).unwrap();
    assert!(log.contains("undeclared_name") && !log.contains('\0'), "{log}");
    assert_eq!(only(&at("program-1/build-1"), "bin"), None);

    let own = fs::read(bench.path("own.bin")).unwrap();
    assert_eq!(read("program-1/build-2/options.txt"), b"-DBODY=");
    assert!(fs::read(only(&at("program-1/build-2"), "bin").unwrap()).unwrap() == own);
    assert!(read("program-2/loaded-1.bin") == own);

    assert_eq!(read("program-3/source.cl"), b"#define PART 1");
    assert_eq!(read("program-4/build-1/inputs.txt"), b"program-3 as \"part.h\"\n");
    assert_eq!(read("program-5/build-1/inputs.txt"), b"program-4\n");
    assert_eq!(read("program-5/build-1/options.txt"), b"-create-library");
    assert_eq!(read("program-6/il.spv"), [3, 2, 0x23, 7, 0, 0, 1, 0]);
    assert_has(&listing, &["from source, 2 builds (1 failed)", "from binaries, 1 build; second"]);
}

#[test]
fn kernels_that_were_made_together_are_listed() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&["--exclude", "clCreateKernel"], &["subtle"]);
    assert_has(&bench.clforge(&["dump", "trace", "-o", "out"]).stdout, &["1 build; twice\n"]);
    bench.record(&[], &["leaks_together"]);
    assert_has(&bench.clforge(&["dump", "trace", "-o", "unused"]).stdout, &["1 build; one, two\n"]);
}

#[test]
fn each_device_has_its_log_and_binaries_need_their_option() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl)).with("POCL_DEVICES", "basic basic");
    bench.record(&[], &["two_devices"]);
    assert_has(&bench.clforge(&["dump", "trace", "-o", "out"]).stdout, &["record --binaries"]);
    let files = fs::read_dir(bench.path("out/program-1/program-1/build-1")).unwrap();
    let mut names: Vec<_> =
        files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    let [first, second, options] = &names[..] else { panic!("{names:?}") };
    assert!(
        first.starts_with("1-basic") && second.starts_with("2-basic") && second.ends_with(".log")
    );
    assert_eq!(options, "options.txt");
}

#[test]
fn names_from_the_trace_do_not_become_paths() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    let renamed = "for name in '..' $'x/-a b\\n'; do (exec -a \"$name\" \"$0\" clone); done";
    run(bench.launcher(&[]).args(["bash", "-c", renamed]).arg(bench.program.path()));
    bench.clforge(&["dump", "trace", "-o", "out"]);
    for folder in ["unnamed-1", "a-b-1"] {
        assert!(bench.path("out").join(folder).join("program-1/source.cl").is_file(), "{folder}");
    }
}
