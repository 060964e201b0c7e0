//! `clforge check`, and `clforge record --backtrace`.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::time::SystemTime;

use clforge_test_support::{Driver, require, run};
use serde_json::Value;

use crate::harness::{Bench, MODES, assert_has, compile};
use crate::support::{SOURCE, kinds, list, row};

#[track_caller]
fn finding<'v>(findings: &'v Value, part_of_message: &str) -> &'v Value {
    let has_it = |finding: &&Value| finding["message"].as_str().unwrap().contains(part_of_message);
    list(findings)
        .iter()
        .find(has_it)
        .unwrap_or_else(|| panic!("{part_of_message:?} is not in {findings:#}"))
}

/// How a source line that ends with this comment is named.
fn place_of(comment: &str) -> String {
    let before = include_str!("../tracer/programs/common.h").lines().count();
    let index = SOURCE.lines().position(|line| line.ends_with(&format!("/* {comment} */")));
    format!("/program.c:{}", before + index.unwrap() + 1)
}

#[test]
fn correct_programs_have_no_findings() {
    for driver in Driver::ALL {
        let bench = require!(Bench::with_scenarios(driver));
        let mut scenarios = vec![&["subtle"][..]];
        // Oclgrind crashes now and then when threads make and release buffers, traced or not.
        if !matches!(driver, Driver::Oclgrind) {
            scenarios.push(&["threads"]);
        }
        if matches!(driver, Driver::Pocl | Driver::Pocl7 | Driver::Intel) {
            scenarios.extend([&["work", "3"][..], &["memory"], &["clone"]]);
        }
        if matches!(driver, Driver::Pocl | Driver::Rusticl) {
            scenarios.push(&["revived"]);
        }
        if matches!(driver, Driver::Intel) {
            scenarios.push(&["default_queue"]);
        }
        for (index, scenario) in scenarios.into_iter().enumerate() {
            let everything = ["--device-timing", "--backtrace", "--binaries"];
            bench.record(if index % 2 == 0 { &everything } else { &[] }, scenario);
            let check = bench.check();
            assert!(list(&check["findings"]).is_empty(), "{driver} {scenario:?}: {check:#}");
            assert!(list(&check["caveats"]).is_empty(), "{driver} {scenario:?}: {check:#}");
        }
    }
}

#[test]
fn advice_does_not_fail() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["wasteful"]);
    let check = bench.check();
    assert_eq!(kinds(&check["advice"]), ["repeated_build", "tiny_transfers", "deprecated"]);
    assert_eq!(
        list(&check["advice"]).iter().map(|it| &it["count"]).collect::<Vec<_>>(),
        [3, 250, 1]
    );
    assert_has(
        &bench.clforge(&["check", "trace"]).stdout,
        &["Advice", "clCreateCommandQueue is deprecated", "No findings."],
    );
}

#[test]
fn repeated_builds_of_several_processes_are_one_piece_of_advice() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    let twice = ["sh", "-c", "\"$0\" wasteful && \"$0\" wasteful"];
    run(bench.launcher(&[]).args(twice).arg(bench.program.path()));
    let advice = &bench.check()["advice"];
    assert_eq!(kinds(advice), ["repeated_build", "tiny_transfers", "deprecated"]);
    assert_eq!(finding(advice, "or its binary, to save ")["count"], 6);
}

#[test]
fn a_vendors_unregistered_name_is_a_probe_and_another_querys_is_not() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["foreign_names"]);
    let check = bench.check();
    assert_eq!(kinds(&check["findings"]), ["failed_call"]);
    assert_eq!(finding(&check["findings"], "clGetPlatformInfo")["count"], 1);
    assert_eq!(finding(&check["advice"], "clGetDeviceInfo")["kind"], "probe");
}

#[test]
fn a_compilation_with_other_headers_is_no_repeat() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    for (difference, is_repeat) in [("text", false), ("name", false), ("none", true)] {
        bench.record(&[], &["headers", difference]);
        let advice = &bench.check()["advice"];
        assert_eq!(kinds(advice).contains(&"repeated_build"), is_repeat, "{difference}");
    }
}

#[test]
fn a_build_with_other_specialization_constants_is_no_repeat() {
    let bench = require!(Bench::with_scenarios(Driver::Intel));
    for (growth, is_repeat) in [("1", false), ("0", true)] {
        bench.record(&[], &["constants", growth]);
        let advice = &bench.check()["advice"];
        assert_eq!(kinds(advice).contains(&"repeated_build"), is_repeat, "{growth}");
    }
}

#[test]
fn failed_calls_are_counted_and_placed() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    for mode in MODES {
        bench.record(&["--backtrace", "--attach", mode], &["failed_calls"]);
        let findings = &bench.check()["findings"];
        assert_eq!(kinds(findings), ["failed_call", "failed_call", "failed_call", "ignored_error"]);
        let empty = finding(findings, "clCreateBuffer failed with CL_INVALID_BUFFER_SIZE");
        assert_eq!((&empty["count"], list(&empty["calls"]).len()), (&150.into(), 100));
        assert_has(empty["calls"][0]["source"].as_str().unwrap(), &[&place_of("empty")]);
        assert_eq!(empty["calls"][0]["backtrace"][0]["function"], "scenario_failed_calls");
        finding(findings, "from clCreateCommandQueue was thrown away");
    }
    let (check, lines) = (bench.check(), bench.calls("*"));
    for site in list(&check["findings"]).iter().flat_map(|finding| list(&finding["calls"])) {
        let line = &lines[site["call"].as_u64().unwrap() as usize - 1];
        assert_eq!((&site["start_ns"], &site["process"]), (&line["start_ns"], &0.into()));
    }
    let text = bench.clforge_unchecked(&["check", "trace"]).stdout;
    assert_has(
        &text,
        &[
            "(150 times)",
            "size=0",
            &(place_of("empty") + ", from /"),
            "and 145 more",
            "4 findings.",
        ],
    );

    // Lines from another build of the program would be wrong.
    File::open(bench.program.path()).unwrap().set_modified(SystemTime::now()).unwrap();
    let check = bench.check();
    assert!(check["findings"][0]["calls"][0]["source"].is_null());
    assert_has(check["caveats"][0].as_str().unwrap(), &["program", "newer than the trace"]);
}

#[test]
fn a_program_whose_main_thread_has_ended_keeps_its_name_and_lines() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&["--backtrace"], &["failed_after_the_main_thread"]);
    assert_has(&bench.check()["findings"].to_string(), &[&place_of("empty")]);
    let command_line = &bench.report_data(&[])["processes"][0]["command_line"];
    assert_eq!(command_line[1], "failed_after_the_main_thread");
}

#[test]
fn backtraces_are_suggested_only_where_they_were_off() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    for (options, is_suggested) in [(&[][..], true), (&["--backtrace"], false)] {
        bench.record(options, &["failed_calls"]);
        let output = bench.clforge_unchecked(&["check", "trace"]);
        assert_eq!(output.stderr.contains("record with --backtrace"), is_suggested, "{output}");
    }
}

#[test]
fn findings_that_would_read_alike_are_one() {
    let mut bench = require!(Bench::with_scenarios(Driver::Pocl));
    let counts = |bench: &Bench| {
        bench.record(&["--backtrace"], &["failed_at_depths"]);
        let check = bench.check();
        let findings = list(&check["findings"]);
        let calls = list(&findings.last().unwrap()["calls"]);
        assert!(calls.is_sorted_by_key(|site| site["call"].as_u64()));
        findings.iter().map(|it| it["count"].as_u64().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(counts(&bench), [2, 2, 8]);

    bench.program = require!(compile(SOURCE, &[]));
    assert_eq!(counts(&bench), [2, 10]);
    let text = bench.clforge_unchecked(&["check", "trace"]).stdout;
    assert_has(&text, &["at fail_at_depth in /", ", from scenario_failed_at_depths in /"]);
}

#[test]
fn an_allocation_that_gives_null_has_failed() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&["--backtrace"], &["failed_allocation"]);
    let findings = &bench.check()["findings"];
    assert_eq!(kinds(findings), ["failed_call"]);
    let source = &finding(findings, "clSVMAlloc failed")["calls"][0]["source"];
    assert_has(&source.to_string(), &[&place_of("too much")]);
    assert_eq!(row(&bench.tally(&[])["calls"], "clSVMAlloc")["failures"], 1);
    assert_has(&bench.clforge(&["print", "trace", "--errors"]).stdout, &["clSVMAlloc("]);
    let process = &bench.report_data(&[])["processes"][0];
    let slices = list(&process["threads"][0]["lanes"][0]);
    let mut failed = slices.iter().filter(|slice| slice[4] == "failed");
    let name = failed.next().map(|slice| &process["texts"][slice[2].as_u64().unwrap() as usize]);
    assert_eq!((name, failed.next()), (Some(&"clSVMAlloc".into()), None));
    bench.export("parquet");
    let [failed] = require!(bench.duckdb(["SELECT name FROM 'calls.parquet' WHERE failed"]));
    assert_eq!(failed, serde_json::json!([["clSVMAlloc"]]));
    assert!(bench.calls("*").iter().all(|call| call["failed"] == (call["name"] == "clSVMAlloc")));
}

#[test]
fn a_program_whose_path_is_not_utf8_has_source_lines() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    let program = bench.folder.path().join(OsStr::from_bytes(b"caf\xe9"));
    // A copy by this process could still be open for writing in another test's child, and would then not run.
    run(bench.command("cp").arg(bench.program.path()).arg(&program));
    run(bench.launcher(&["--backtrace"]).arg(program).arg("failed_calls"));
    let source = &bench.check()["findings"][0]["calls"][0]["source"];
    assert_has(&source.to_string(), &[&place_of("empty")]);
}

#[test]
fn an_interpreters_own_source_is_not_the_programs() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    std::fs::create_dir(bench.path("lib-dynload")).unwrap();
    for path in ["./python3.12", "lib-dynload/_ctypes.so"] {
        run(bench.command("cp").arg(bench.program.path()).arg(path));
        run(bench.launcher(&["--backtrace"]).args([path, "failed_calls"]));
        let site = &bench.check()["findings"][0]["calls"][0];
        assert!(site["source"].is_null() && site["backtrace"][0]["line"].is_u64(), "{site}");
    }
}

/// PoCL lists the parent as the program's device.
#[test]
fn a_build_for_a_sub_device_has_its_log() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["failed_build_for_a_sub_device"]);
    assert_has(bench.check()["findings"][0]["log"].as_str().unwrap(), &["misspelt"]);
    bench.clforge(&["dump", "trace", "-o", "out"]);
    let files = std::fs::read_dir(bench.path("out/program-1/program-1/build-1")).unwrap();
    let texts = files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
    assert_has(&texts.collect::<String>(), &["misspelt"]);
}

#[test]
fn a_mapping_of_svm_ends_with_its_block() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&["--backtrace"], &["mapped_svm"]);
    let findings = &bench.check()["findings"];
    assert_eq!(kinds(findings), ["never_unmapped", "leak"]);
    assert_eq!(findings[0]["count"], 1);
    assert_has(findings[0]["calls"][0]["source"].as_str().unwrap(), &[&place_of("stays mapped")]);
}

#[test]
fn leaks_name_the_calls_that_made_them() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&["--backtrace", "--device-timing"], &["leaks"]);
    let findings = &bench.check()["findings"];
    assert_eq!(kinds(findings), ["never_unmapped", "leak", "leak", "leak"]);
    let buffers = finding(findings, "cl_mem that clCreateBuffer made");
    assert_eq!([&buffers["count"], &buffers["bytes"]], [3, 3000]);
    let made = bench.calls("clCreateBuffer");
    for (leak, call) in list(&buffers["calls"]).iter().zip(&made) {
        assert_eq!([&leak["object"], &leak["start_ns"]], [&call["result"], &call["start_ns"]]);
        assert_has(leak["source"].as_str().unwrap(), &[&place_of("lost")]);
    }
    assert_has(
        finding(findings, "cl_event")["calls"][0]["source"].as_str().unwrap(),
        &[&place_of("marked")],
    );
    assert_eq!(finding(findings, "clSVMAlloc")["bytes"], 24);
}

#[test]
fn leaks_that_share_memory_or_a_call_show_it_once() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["leaks_together"]);
    let findings = &bench.check()["findings"];
    let amounts = ["clCreateSubBuffer", "clCreateBuffer", "clCreateKernelsInProgram"]
        .map(|call| finding(findings, call))
        .map(|leak| (leak["count"].as_u64(), leak["bytes"].as_u64()));
    assert_eq!(amounts, [(Some(3), Some(4096)), (Some(1), Some(512)), (Some(2), None)]);
    let text = bench.clforge_unchecked(&["check", "trace"]).stdout;
    let shown =
        ["clCreateSubBuffer(", "clCreateKernelsInProgram("].map(|it| text.matches(it).count());
    assert_eq!(shown, [3, 1], "{text}");
}

#[test]
fn a_leaked_buffer_that_lies_in_svm_has_no_bytes_of_its_own() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl7));
    bench.record(&[], &["leaks_a_buffer_in_svm"]);
    let findings = &bench.check()["findings"];
    assert_eq!(finding(findings, "clSVMAlloc")["bytes"], 4096);
    assert_eq!(finding(findings, "clCreateBuffer").get("bytes"), None);
}

#[test]
fn a_launch_with_freed_svm_is_found() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["stale_svm"]);
    let findings = &bench.check()["findings"];
    assert_eq!(kinds(findings), ["use_after_release"]);
    let found = finding(findings, "argument 0 of the kernel idle is a block of SVM");
    assert_eq!(found["count"], 1);
    assert_eq!(found["calls"][0]["released_by"]["name"], "clSVMFree");
}

#[test]
fn a_launch_with_freed_svm_is_found_past_the_end_of_a_new_block() {
    let bench = require!(Bench::with_scenarios_on_toy());
    for (size, is_stale) in [("100", true), ("101", false)] {
        bench.record(&[], &["reused_svm", size]);
        let findings = &bench.check()["findings"];
        assert_eq!(kinds(findings).contains(&"use_after_release"), is_stale, "{findings:#}");
    }
}

#[test]
fn an_address_in_freed_svm_is_found_on_a_device_without_system_svm() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["freed_svm", "asks"]);
    let check = bench.check();
    assert_eq!(kinds(&check["findings"]), ["use_after_release"; 4]);
    assert!(list(&check["caveats"]).is_empty(), "{check:#}");
    for name in
        ["clSetKernelArgSVMPointer", "clEnqueueSVMMap", "clEnqueueSVMUnmap", "clEnqueueSVMMemFill"]
    {
        let found = finding(&check["findings"], &format!("{name} was given an address"));
        assert_eq!(found["count"], 1, "{name}");
        assert_eq!(found["calls"][0]["released_by"]["name"], "clSVMFree");
    }
}

#[test]
fn an_address_in_freed_svm_is_not_checked_where_it_may_be_the_hosts() {
    for (driver, way) in [(Driver::Pocl, "assumes"), (Driver::Intel, "asks")] {
        let bench = require!(Bench::with_scenarios(driver));
        bench.record(&[], &["freed_svm", way]);
        let check = bench.check();
        assert!(!kinds(&check["findings"]).contains(&"use_after_release"), "{driver}: {check:#}");
        assert_has(&check["caveats"].to_string(), &["freed SVM"]);
    }
}

#[test]
fn svm_may_be_used_while_a_user_event_holds_its_free_back() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["held_free"]);
    let check = bench.check();
    assert_eq!(kinds(&check["findings"]), ["use_after_release"]);
    assert_eq!(check["findings"][0]["count"], 1);
    assert_has(&check["findings"][0]["calls"][0]["text"].to_string(), &["global_work_size=[2]"]);
    assert_has(&check["caveats"].to_string(), &["user event"]);
}

#[test]
fn a_launch_with_a_released_sampler_or_queue_is_found() {
    let bench = require!(Bench::with_scenarios(Driver::Intel));
    bench.record(&[], &["stale_sampler_and_queue"]);
    let findings = &bench.check()["findings"];
    assert_eq!(kinds(findings), ["use_after_release"; 2]);
    for (message, release) in [
        ("argument 0 of the kernel idle is a cl_sampler", "clReleaseSampler"),
        ("argument 1 of the kernel idle is a cl_command_queue", "clReleaseCommandQueue"),
    ] {
        let found = finding(findings, message);
        assert_eq!(found["count"], 1);
        assert_eq!(found["calls"][0]["released_by"]["name"], release);
    }
}

#[test]
fn a_sampler_may_have_the_address_of_a_released_buffer() {
    let bench = require!(Bench::with_scenarios_on_toy());
    for (successor, is_stale) in [("sampler", false), ("nothing", true)] {
        bench.record(&[], &["reused_by", successor]);
        let findings = &bench.check()["findings"];
        assert_eq!(kinds(findings).contains(&"use_after_release"), is_stale, "{findings:#}");
    }
}

#[test]
fn stale_handles_name_their_making_and_their_release() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&["--backtrace"], &["stale"]);
    let findings = &bench.check()["findings"];
    assert_eq!(
        kinds(findings),
        ["use_after_release", "use_after_release", "use_after_release", "double_release"]
    );
    for message in [
        "clGetMemObjectInfo used a cl_mem",
        "argument 0 of the kernel twice",
        "clSetKernelArg was given",
    ] {
        let call = &finding(findings, message)["calls"][0];
        assert_eq!(
            [&call["made_by"]["name"], &call["released_by"]["name"]],
            ["clCreateBuffer", "clReleaseMemObject"]
        );
        assert_has(&call["released_by"]["source"].to_string(), &[&place_of("gone")]);
    }
    finding(findings, "clReleaseContext released a cl_context");
}

#[test]
fn unset_arguments_are_named() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["unset"]);
    let findings = &bench.check()["findings"];
    assert_eq!(kinds(findings), ["use_after_release", "unset_arguments"]);
    assert_eq!(finding(findings, "three was launched with arguments 0, 2 not set")["count"], 2);
}

#[test]
fn a_driver_is_not_believed_that_arguments_are_unset_if_all_were_set() {
    let bench = require!(Bench::with_scenarios_on_toy());
    bench.record(&[], &["refused_although_set"]);
    let findings = &bench.check()["findings"];
    assert_eq!(finding(findings, "CL_INVALID_KERNEL_ARGS")["kind"], "failed_call");
}

#[test]
fn a_failed_build_has_its_log_whether_or_not_the_program_asked() {
    for driver in Driver::ALL {
        let bench = require!(Bench::with_scenarios(driver));
        for way in ["neither", "callback"] {
            bench.record(&[], &["bad_source", way]);
            let findings = &bench.check()["findings"];
            assert_eq!(kinds(findings), ["failed_build", "unread_build_log"], "{driver} {way}");
            assert_has(findings[0]["log"].as_str().unwrap_or_default(), &["undeclared_name"]);
        }
    }
}

#[test]
fn a_log_that_the_wrong_query_was_asked_for_is_unread() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["log_from_the_wrong_query"]);
    assert_eq!(
        kinds(&bench.check()["findings"]),
        ["failed_build", "unread_build_log", "failed_call"]
    );
}

#[test]
fn a_logs_size_is_still_known_after_the_binaries_were_stored() {
    let bench = require!(Bench::with_scenarios(Driver::Intel));
    bench.record(&["--contents"], &["short_log_after_binaries"]);
    let findings = &bench.check()["findings"];
    assert_eq!(finding(findings, "CL_PROGRAM_BUILD_LOG, which has ")["kind"], "short_buffer");
}

#[test]
fn a_wrong_option_has_its_log() {
    for driver in [Driver::Pocl, Driver::Pocl7, Driver::Intel] {
        let bench = require!(Bench::with_scenarios(driver));
        bench.record(&[], &["bad_option"]);
        let findings = &bench.check()["findings"];
        assert_eq!(kinds(findings), ["failed_build", "unread_build_log"], "{driver}");
        assert_has(findings[0]["log"].as_str().unwrap_or_default(), &["-cl-fast-math"]);
        bench.record(&[], &["bad_option", "with a callback"]);
        let findings = &bench.check()["findings"];
        assert_eq!(kinds(findings), ["failed_build", "unread_build_log"], "{driver}");
    }
}

#[test]
fn a_link_that_gives_null_has_the_log_that_its_callback_saw() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["bad_link"]);
    let findings = &bench.check()["findings"];
    assert_eq!(kinds(findings), ["failed_build"]);
    assert_has(findings[0]["log"].as_str().unwrap_or_default(), &["undefined_function"]);
    let listing = bench.clforge(&["dump", "trace", "-o", "out"]).stdout;
    assert_has(&listing, &["program-2: from other programs, 1 build (1 failed)"]);
    assert!(!listing.contains("program-3"), "{listing}");
}

#[test]
fn answers_that_lack_room() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["bad_source", "reads"]);
    let findings = &bench.check()["findings"];
    assert_eq!(kinds(findings), ["failed_build", "short_buffer", "failed_call"]);
    finding(findings, "8 bytes is too small for CL_PROGRAM_BUILD_LOG, which has");

    bench.record(&[], &["wrong_room"]);
    let findings = &bench.check()["findings"];
    assert_eq!(kinds(findings), ["wrong_binaries_size", "wrong_binaries_size", "short_buffer"]);
    for message in ["with size 0", "with the size of the binary", "CL_PROGRAM_SOURCE, which has 63"]
    {
        finding(findings, message);
    }

    bench.record(&[], &["name_for_built_in_kernels"]);
    assert_eq!(kinds(&bench.check()["findings"]), ["failed_call"]);

    let bench = bench.with("POCL_DEVICES", "basic basic");
    bench.record(&[], &["two_devices"]);
    let findings = &bench.check()["findings"];
    assert_eq!(kinds(findings), ["room_for_fewer_devices"]);
    finding(findings, "room for 1 of the program's 2 devices");
}

#[test]
fn a_command_that_fails_on_its_device() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl7));
    bench.record(&["--device-timing"], &["failed_command"]);
    finding(&bench.check()["findings"], "the command of clEnqueueMarkerWithWaitList ended with");
    assert_eq!(bench.tally(&[])["other_commands"][0]["failures"], 1);
}

#[test]
fn a_cancelled_marker_that_its_driver_calls_complete_has_no_times() {
    let bench = require!(Bench::with_scenarios(Driver::Intel));
    bench.record(&["--device-timing"], &["failed_command"]);
    let marker = &bench.calls("clEnqueueMarker*")[0];
    assert_eq!(marker["execution"]["status"], "CL_PROFILING_INFO_NOT_AVAILABLE");
}

#[test]
fn what_unrecorded_calls_hide_is_listed() {
    let bench = require!(Bench::with_scenarios_on_toy());
    bench.record(&[], &["undecoded"]);
    let caveats = bench.check()["caveats"].to_string();
    assert_has(&caveats, &["use after release", "not recorded"]);
    assert!(!caveats.contains("leaks"), "{caveats}");
}

#[test]
fn a_release_that_the_tracer_could_not_record_is_no_leak() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    assert_has(&bench.record(&[], &["released_unseen"]).stderr, &["only the first 64"]);
    let check = bench.check();
    assert!(list(&check["findings"]).is_empty(), "{check:#}");
    assert_has(&check["caveats"].to_string(), &["leaks", "not recorded"]);
}

#[test]
fn a_warning_of_missing_times_hides_no_mistake() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    assert_has(&bench.record(&["--device-timing"], &["untimed"]).stderr, &["not timed"]);
    let check = bench.check();
    assert!(list(&check["caveats"]).is_empty(), "{check:#}");
    finding(&check["findings"], "clFinish used a cl_command_queue");
}

#[test]
fn what_a_trace_cannot_tell_is_not_held_against_the_program() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record_unchecked(&["--device-timing"], &["killed"]);
    let check = bench.check();
    assert_eq!(kinds(&check["findings"]), ["never_returned"]);
    assert_has(
        check["findings"][0]["calls"][0]["text"].as_str().unwrap(),
        &["clBuildProgram", "LAST_WORDS"],
    );
    assert_has(check["caveats"][0].as_str().unwrap(), &["leaks", "killed"]);

    for filter in ["clRelease*", "clRetain*", "clSetKernelArg", "clCreate*"] {
        bench.record(&["--exclude", filter], &["subtle"]);
        let check = bench.check();
        assert!(list(&check["findings"]).is_empty(), "{filter}: {check:#}");
        assert_has(check["caveats"][0].as_str().unwrap(), &["missing calls", "--exclude"]);
    }

    bench.record(&[], &["threads"]);
    let file = &bench.files()[0];
    let mut bytes = std::fs::read(file).unwrap();
    let late = bytes.len() * 9 / 10;
    bytes[late] ^= 1;
    std::fs::write(file, bytes).unwrap();
    let check = bench.check();
    assert!(list(&check["findings"]).is_empty(), "{check:#}");
    assert_has(check["caveats"][0].as_str().unwrap(), &["lost"]);
}
