//! Extracted projects build and run.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use clforge_test_support::{Driver, Environment, Output, require, run, run_unchecked};

use crate::harness::{Bench, CLFORGE, assert_has};
use crate::{OBJECTS, RESULTS, SHARED, TRANSFERS, assert_ends, bench, clforge};

const EXTRACTED: &str = include_str!("programs/extracted.c");
const FOLDER: &str = "a \"project\"";

fn extract_on(bench: &Bench, drivers: &Environment, launch: &str) -> Output {
    run_unchecked(clforge(bench, drivers, "extract").args(["--launch", launch, "-o", FOLDER]))
}

fn extract_inputs(bench: &Bench, launch: &str) -> Output {
    let mut extract = clforge(bench, &bench.environment, "extract");
    run_unchecked(extract.args(["--inputs-only", "--launch", launch, "-o", FOLDER]))
}

/// Records a scenario, and extracts a launch of it without a doubt.
fn extract(bench: &Bench, scenario: &[&str], launch: &str) {
    bench.record(&["--contents"], scenario);
    let _ = fs::remove_dir_all(bench.path(FOLDER));
    let output = extract_on(bench, &bench.environment, launch);
    assert_ends(&output, 0, &["clforge: on ", &format!("wrote launch {launch}")]);
    assert!(!output.stderr.contains("may not be what was recorded"), "{output}");
}

fn build(bench: &Bench, scenario: &[&str], launch: &str) {
    extract(bench, scenario, launch);
    compile(bench, launch);
}

/// All projects share one build of the `clforge` crate.
fn compile(bench: &Bench, launch: &str) {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("extracted");
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo.args(["build", "--offline", "--quiet", "--target-dir"]).arg(&target);
    assert_eq!(run(cargo.current_dir(bench.path(FOLDER))).stderr, "");
    fs::rename(target.join(format!("debug/launch-{launch}")), bench.path("launch")).unwrap();
}

fn run_on(bench: &Bench, drivers: &Environment) -> Output {
    run_unchecked(&mut drivers.command(bench.path("launch")))
}

fn data(bench: &Bench, name: &str, index: usize) -> [u8; 4] {
    fs::read(bench.path(FOLDER).join("data").join(name)).unwrap().as_chunks().0[index]
}

fn main_of(bench: &Bench) -> String {
    fs::read_to_string(bench.path(FOLDER).join("src/main.rs")).unwrap()
}

#[test]
fn print_gives_the_numbers_that_extract_and_verify_use() {
    let bench = require!(bench(Driver::Pocl, RESULTS));
    bench.record(&["--contents"], &["pipeline", "#define real float"]);
    let calls = bench.calls("*");
    let launches = Vec::from_iter(calls.iter().filter(|call| !call["launch"].is_null()));
    assert_eq!(launches.len(), bench.calls("clEnqueueNDRangeKernel,clEnqueueTask").len());
    let (second, kernel) = (&launches[1]["call"], launches[1]["kernel_name"].as_str().unwrap());

    let text = bench.print(&["-n", "--include", "clEnqueueND*"]).stdout;
    let line = text.lines().nth(2).unwrap().trim_start();
    assert!(line.starts_with(&format!("{second} ")), "{text}");
    assert!(line.ends_with(&format!("[launch 2] [kernel {kernel}]")), "{text}");
    let wrong = bench.environment.clone().with("POCL_EXTRA_BUILD_FLAGS", "-DERROR=1");
    let parts = [&*format!("of kernel `{kernel}`"), &format!("in launch 2 (call {second})")];
    assert_ends(&extract_on(&bench, &wrong, "2"), 0, &parts);
}

/// Within one target folder, Cargo would take the one for the other.
#[test]
fn a_project_in_another_folder_or_with_other_data_has_another_version() {
    let bench = require!(bench(Driver::Pocl, RESULTS));
    bench.record(&["--contents"], &["triples", "16"]);
    let manifest = |folder, flags| {
        let _ = fs::remove_dir_all(bench.path(folder));
        let drivers = bench.environment.clone().with("POCL_EXTRA_BUILD_FLAGS", flags);
        run(clforge(&bench, &drivers, "extract").args(["--launch", "1", "-o", folder]));
        fs::read_to_string(bench.path(folder).join("Cargo.toml")).unwrap()
    };
    let first = manifest("one", "-DLANE=4");
    assert_eq!(manifest("one", "-DLANE=4"), first);
    assert_ne!(manifest("other", "-DLANE=4"), first);
    assert_ne!(manifest("one", "-DLANE=2"), first);
}

/// One test, since the builds would only wait for one another.
#[test]
fn projects_build_and_run() {
    let bench = require!(bench(Driver::Pocl, &[RESULTS, TRANSFERS, SHARED, OBJECTS].concat()));
    let (pocl, intel) = (&bench.environment, &require!(Driver::Intel.environment()));

    // Its input was made on the device, and never read.
    build(&bench, &["pipeline", "#define real float"], "2");
    assert_eq!(f32::from_ne_bytes(data(&bench, "arg0.in", 300)), 300.0);
    assert_eq!(f32::from_ne_bytes(data(&bench, "arg2.expected", 300)), 150.0);
    assert_has(&main_of(&bench), &["// float factor", "f32::to_ne_bytes(0.5)"]);
    assert_ends(&run_on(&bench, intel), 0, &["arg2 (`out`) is as expected"]);
    let wrong = pocl.clone().with("POCL_EXTRA_BUILD_FLAGS", "-DERROR=1");
    assert_ends(&run_on(&bench, &wrong), 1, &["offset 1200: expected 150.0, got 151.0"]);
    fs::remove_dir_all(bench.path(FOLDER)).unwrap();
    assert_ends(
        &extract_on(&bench, &wrong, "2"),
        0,
        &["may not be what was recorded", "replayed 151.0"],
    );

    // The value is one that the scenario checks.
    for (scenario, file, index, value) in [
        ("linked", "arg0.expected", 2, 3061),
        ("images", "arg2.expected", 39, 4242),
        ("user_events", "arg0.expected", 2, 703),
        ("svm", "arg0.expected", 107, 112),
        ("pointers", "arg1.expected", 0, 42),
        ("own_binary", "arg0.expected", 1, 7),
        ("cached_binary", "arg0.expected", 1, 7),
    ] {
        build(&bench, &[scenario], "1");
        assert_eq!(i32::from_ne_bytes(data(&bench, file, index)), value, "{scenario}");
        assert_ends(&run_on(&bench, pocl), 0, &["is as expected"]);
    }

    bench.record_unchecked(&["--contents"], &["crash"]);
    fs::remove_dir_all(bench.path(FOLDER)).unwrap();
    assert_has(&extract_on(&bench, pocl, "2").stderr, &["crashed during call", "--inputs-only"]);
    assert_ends(&extract_inputs(&bench, "2"), 0, &["of kernel `wild`"]);
    compile(&bench, "2");
    assert_eq!(i32::from_ne_bytes(data(&bench, "arg0.in", 1)), 16);
    assert!(!bench.path(FOLDER).join("data/arg0.expected").exists());
    assert_eq!(run_on(&bench, pocl).status.signal(), Some(libc::SIGSEGV));

    let bench = require!(crate::bench(Driver::Intel, &[SHARED, OBJECTS, EXTRACTED].concat()));
    build(&bench, &["spir_v"], "1");
    assert_eq!(i32::from_ne_bytes(data(&bench, "arg0.expected", 0)), 77);
    assert_ends(&run_on(&bench, intel), 0, &["is as expected"]);
    build(&bench, &["usm"], "2");
    assert_eq!(i32::from_ne_bytes(data(&bench, "arg0.expected", 1)), 53);
    assert_ends(&run_on(&bench, pocl), 0, &["is as expected"]);
    build(&bench, &["entangled"], "1");
    assert_eq!([0, 1].map(|at| i32::from_ne_bytes(data(&bench, "arg0.expected", at))), [0xe9, 2]);
    assert_ends(&run_on(&bench, intel), 0, &["is as expected"]);
    build(&bench, &["roundabout"], "1");
    assert_eq!([0, 1].map(|at| i32::from_ne_bytes(data(&bench, "arg0.expected", at))), [3, 5]);
    assert_ends(&run_on(&bench, intel), 0, &["is as expected"]);
    build(&bench, &["from_a_library"], "1");
    assert_eq!(i32::from_ne_bytes(data(&bench, "arg0.expected", 1)), 5);
    assert!(!main_of(&bench).contains("Svm"), "a buffer in USM can stay a buffer");
    assert_ends(&run_on(&bench, intel), 0, &["is as expected"]);

    let bench = require!(crate::bench(Driver::Pocl, EXTRACTED));
    build(&bench, &["image_in_a_buffer"], "1");
    assert_eq!(i32::from_ne_bytes(data(&bench, "arg0.in", 5)), 5);
    for drivers in [pocl, &require!(Driver::Rusticl.environment())] {
        assert_ends(&run_on(&bench, drivers), 0, &["is as expected"]);
    }
}

#[test]
fn what_cannot_be_extracted_is_named_and_nothing_is_overwritten() {
    let bench = require!(bench(Driver::Pocl7, &[OBJECTS, SHARED].concat()));
    let extract = |launch| extract_on(&bench, &bench.environment, launch);
    bench.record(&["--contents"], &["command_buffer"]);
    assert_ends(&extract("1"), 2, &["recorded in a command buffer"]);
    bench.record(&["--contents"], &["loose_ends"]);
    assert_ends(&extract("1"), 2, &["a user event that is never set"]);
    assert_ends(&extract_inputs(&bench, "1"), 2, &["its inputs are not known yet"]);
    assert_ends(&extract("2"), 2, &["there is no launch 2: the trace has 1"]);
    assert!(!bench.path(FOLDER).exists());
    fs::create_dir_all(bench.path(FOLDER).join("mine")).unwrap();
    assert_ends(&extract("1"), 2, &["is not empty"]);
}

/// Intel's runtime gives neither its address nor a valid parent.
#[test]
fn a_sub_buffer_in_svm_is_extracted_only_where_the_driver_tells_its_place() {
    let bench = require!(bench(Driver::Pocl, EXTRACTED));
    bench.record(&["--contents"], &["part_of_svm"]);
    let refusal = extract_on(&bench, &require!(Driver::Intel.environment()), "1");
    assert_ends(
        &refusal,
        2,
        &["argument 0: the driver does not give the buffer", "another device"],
    );
    assert!(!bench.path(FOLDER).exists());
    assert_ends(&extract_on(&bench, &bench.environment, "1"), 0, &["wrote launch 1"]);
    assert_eq!(i32::from_ne_bytes(data(&bench, "arg0.expected", 1024)), 1029);
    assert_has(&main_of(&bench), &["svm_pointer(0, arg0.as_ptr().add(4096)"]);
}

#[test]
fn a_launch_in_another_queue_is_no_part_of_the_expected_output() {
    let bench = require!(bench(Driver::Pocl, EXTRACTED));
    extract(&bench, &["side_by_side"], "2");
    let first = ["arg0.in", "arg0.expected"].map(|it| i32::from_ne_bytes(data(&bench, it, 0)));
    assert_eq!(first, [30_000_000; 2]);
}

#[test]
fn an_out_of_order_queue_stays_so() {
    let bench = require!(bench(Driver::Pocl, EXTRACTED));
    for (launch, values) in [("1", [2, 12]), ("2", [0, 2])] {
        extract(&bench, &["overtaking"], launch);
        let first = ["arg0.in", "arg0.expected"].map(|it| i32::from_ne_bytes(data(&bench, it, 0)));
        assert_eq!(first, values);
    }
}

#[test]
fn what_follows_a_held_launch_is_no_part_of_the_expected_output() {
    let bench = require!(bench(Driver::Pocl, EXTRACTED));
    extract(&bench, &["followed"], "1");
    let ends = [0, (2 << 20) - 1].map(|at| i32::from_ne_bytes(data(&bench, "arg0.expected", at)));
    assert_eq!(ends, [1, 0]);
}

#[test]
fn an_allocation_may_be_freed_while_the_launch_is_held() {
    let bench = require!(bench(Driver::Pocl, EXTRACTED));
    for scenario in [&["freed_while_held"][..], &["freed_while_held", "in a queue"]] {
        extract(&bench, scenario, "1");
        assert_eq!(i32::from_ne_bytes(data(&bench, "arg0.expected", 0)), 10);
    }
    fs::remove_dir_all(bench.path(FOLDER)).unwrap();
    assert_ends(&extract_on(&bench, &bench.environment, "1"), 0, &["may wait for a user event"]);
}

#[test]
fn a_held_launch_ends_before_a_blocking_free_returns() {
    let bench = require!(bench(Driver::Pocl7, SHARED));
    extract(&bench, &["reused_after_a_free"], "1");
    assert_eq!(i32::from_ne_bytes(data(&bench, "arg0.expected", 0)), 8);
}

#[test]
fn output_is_compared_in_the_type_that_writes_it() {
    let bench = require!(bench(Driver::Pocl, EXTRACTED));
    extract(&bench, &["two_types"], "1");
    assert_has(&main_of(&bench), &["Scalar::Float(4)"]);
}

/// Intel's runtime tells no signature of a program from a binary.
#[test]
fn a_reloaded_binary_has_the_types_of_its_source() {
    for recorded_on in [Driver::Pocl, Driver::Intel] {
        let bench = require!(bench(recorded_on, EXTRACTED));
        bench.record(&["--contents"], &["reloaded_floats"]);
        assert_ends(&extract_on(&bench, &require!(Driver::Intel.environment()), "1"), 0, &[]);
        assert_has(&main_of(&bench), &["Scalar::Float(4)"]);
        assert!(!main_of(&bench).contains("arg0.expected"), "{recorded_on}");
    }
}

#[test]
fn a_launch_that_the_driver_refused_has_only_inputs() {
    let bench = require!(bench(Driver::Pocl, RESULTS));
    bench.record(&["--contents"], &["refused", "100", "64"]);
    assert_ends(&extract_on(&bench, &bench.environment, "1"), 2, &["refused", "--inputs-only"]);
    assert_ends(&extract_inputs(&bench, "1"), 0, &["of kernel `square`"]);
    assert_eq!(i32::from_ne_bytes(data(&bench, "arg0.in", 9)), 9);
    assert_has(&main_of(&bench), &["&[100], Some(&[64][..])"]);
}

#[test]
fn the_one_process_with_launches_is_chosen() {
    let bench = require!(bench(Driver::Pocl, RESULTS));
    let script = r#""$0" idle && "$0" pipeline '#define real float'"#;
    run(bench.launcher(&["--contents"]).args(["sh", "-c", script]).arg(bench.program.path()));
    assert_ends(&extract_on(&bench, &bench.environment, "2"), 0, &["of kernel `halve`"]);
}

#[test]
fn a_failed_write_leaves_the_folder_as_it_was() {
    let bench = require!(bench(Driver::Pocl, RESULTS));
    bench.record(&["--contents"], &["large_buffer"]);
    fs::create_dir(bench.path("empty")).unwrap();
    for (folder, left) in [("new", None), ("empty", Some(0))] {
        let limited = r#"ulimit -f 16384; exec "$0" extract trace --launch 1 -o "$1""#;
        let output = run_unchecked(bench.command("sh").args(["-c", limited, CLFORGE, folder]));
        assert_ends(&output, 2, &["arg0.in: File too large", "choose another place"]);
        assert_eq!(fs::read_dir(bench.path(folder)).ok().map(Iterator::count), left);
    }
}

#[test]
fn a_project_has_the_options_of_its_launchs_device() {
    let bench = require!(bench(Driver::Intel, EXTRACTED));
    for (launch, options) in [("1", "-DFACTOR=2"), ("2", "-DFACTOR=3")] {
        extract(&bench, &["options_by_device"], launch);
        assert_has(&main_of(&bench), &[options]);
    }
}

#[test]
fn a_project_has_its_options_although_the_trace_has_the_binaries() {
    let bench = require!(bench(Driver::Intel, EXTRACTED));
    bench.record(&["--contents", "--binaries"], &["options_by_device"]);
    assert_ends(&extract_on(&bench, &bench.environment, "1"), 0, &["wrote launch 1"]);
    assert_has(&main_of(&bench), &["-DFACTOR=2"]);
}

#[test]
fn a_launchs_result_is_judged_although_a_later_launchs_is_read_first() {
    let bench = require!(bench(Driver::Pocl, EXTRACTED));
    extract(&bench, &["read_in_reverse"], "1");
    fs::remove_dir_all(bench.path(FOLDER)).unwrap();
    let wrong = bench.environment.clone().with("POCL_EXTRA_BUILD_FLAGS", "-DERROR=1");
    assert_ends(
        &extract_on(&bench, &wrong, "1"),
        0,
        &["may not be what was recorded", "in launch 1"],
    );
}

#[test]
fn the_fourth_lane_is_left_out_only_where_all_triples_have_one_width() {
    let bench = require!(bench(Driver::Pocl, &[RESULTS, EXTRACTED].concat()));
    for (scenario, is_left_out) in
        [(&["triples", "16"][..], true), (&["two_widths_of_triples"], false)]
    {
        extract(&bench, scenario, "1");
        let main = String::from_iter(main_of(&bench).split_whitespace());
        assert_has(&main, &[&format!("Scalar::Float(4),{is_left_out},")]);
    }
}

#[test]
fn a_buffer_and_the_usm_that_a_struct_points_to_stay_one() {
    let bench = require!(bench(Driver::Intel, EXTRACTED));
    extract(&bench, &["reached_by_a_struct"], "1");
    assert_eq!(main_of(&bench).matches("::zeroed(").count(), 1);
    assert!(!main_of(&bench).contains("Buffer"));
}

#[test]
fn damage_after_the_launch_is_named() {
    let bench = require!(bench(Driver::Pocl, EXTRACTED));
    bench.record(&["--contents"], &["side_by_side"]);
    let (file, mut bytes) = (&bench.files()[0], fs::read(&bench.files()[0]).unwrap());
    let is_piece = |at: &usize| bytes[*at..].starts_with(b"CLFB\x10\0");
    let last_piece = (0..bytes.len()).step_by(8).rfind(is_piece).unwrap();
    bytes[last_piece + 64] ^= 1;
    fs::write(file, bytes).unwrap();
    let output = extract_on(&bench, &bench.environment, "2");
    assert_ends(&output, 0, &[".clt: ", "is damaged", "no result was compared"]);
}

#[test]
fn a_launch_before_a_call_that_cannot_be_replayed_is_extracted_with_a_doubt() {
    let bench = require!(bench(Driver::Pocl, EXTRACTED));
    bench.record(&["--contents"], &["before_an_obstacle"]);
    let output = extract_on(&bench, &bench.environment, "1");
    assert_ends(&output, 0, &["may not be what was recorded: a later call cannot be replayed"]);
    assert!(
        !output.stderr.contains("#include"),
        "it went on although no result could come: {output}"
    );
    assert_eq!(i32::from_ne_bytes(data(&bench, "arg0.expected", 1)), 5);
}

#[test]
fn calls_after_the_launchs_result_bring_no_doubt_and_no_warning() {
    for scenario in [&["before_an_obstacle", "read"][..], &["read_in_reverse"]] {
        let bench = require!(bench(Driver::Pocl, EXTRACTED));
        bench.record(&["--contents"], scenario);
        let output = extract_on(&bench, &bench.environment, "1");
        assert!(output.status.success() && !output.stderr.contains("warning"), "{output}");
    }
}

#[test]
fn a_project_with_nothing_to_compare_says_so() {
    let bench = require!(bench(Driver::Pocl, EXTRACTED));
    bench.record(&["--contents"], &["read_only"]);
    assert_ends(&extract_on(&bench, &bench.environment, "1"), 0, &["the project compares nothing"]);
    assert_has(&main_of(&bench), &["runs it, and compares nothing"]);
}

#[test]
fn a_project_names_only_its_launchs_device() {
    for scenario in [&["second_of_two_devices"][..], &["second_of_two_devices", "part"]] {
        let bench = require!(bench(Driver::Pocl, EXTRACTED)).with("POCL_DEVICES", "basic pthread");
        extract(&bench, scenario, "1");
        let main = main_of(&bench);
        assert!(main.contains("came from \"pthread") && !main.contains("basic"), "{main}");
    }
}

#[test]
fn a_project_has_the_binary_of_its_launchs_device() {
    let bench = require!(bench(Driver::Pocl, EXTRACTED)).with("POCL_DEVICES", "basic pthread");
    bench.untraced(&["binaries_by_device"]);
    extract(&bench, &["binaries_by_device", "load"], "1");
    let [first, second, chosen] = ["first", "second", &format!("{FOLDER}/kernel.bin")]
        .map(|name| fs::read(bench.path(name)).unwrap());
    assert!(chosen == second && chosen != first);
}
