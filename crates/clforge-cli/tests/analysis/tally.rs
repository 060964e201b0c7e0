//! `clforge tally`, and the one at the end of `clforge record`.

use std::fs;

use clforge_test_support::{Driver, require, run};
use serde_json::Value;

use crate::harness::{Bench, CLFORGE, assert_has};
use crate::support::{list, row, sum};

#[test]
fn host_calls_are_those_that_print_shows() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["work", "5"]);
    let (tally, mut calls) = (bench.tally(&[]), bench.calls("*"));
    calls.retain(|call| call["callback"] != true);
    assert_eq!(sum(&tally["calls"], "count"), calls.len() as u64);
    for found in list(&tally["calls"]) {
        let same = calls.iter().filter(|call| call["name"] == found["name"]);
        let times: Vec<u64> = same.map(|call| call["duration_ns"].as_u64().unwrap()).collect();
        let (count, total) = (times.len() as u64, times.iter().sum::<u64>());
        let (min, max) = (*times.iter().min().unwrap(), *times.iter().max().unwrap());
        let fields = ["count", "total_ns", "mean_ns", "min_ns", "max_ns", "failures"];
        assert_eq!(
            fields.map(|field| found[field].as_u64().unwrap()),
            [count, total, total / count, min, max, 0]
        );
    }
    let shares: f64 = list(&tally["calls"]).iter().map(|row| row["share"].as_f64().unwrap()).sum();
    assert!((shares - 1.0).abs() < 1e-9);
    assert_eq!(row(&tally["callbacks"], "clSetEventCallback.pfn_notify")["count"], 1);

    // Without device times, a blocking transfer still has a bandwidth.
    assert_eq!(row(&tally["kernels"], "twice")["timed"], 0);
    assert!(row(&tally["transfers"], "host to device")["bytes_per_second"].is_u64());
    assert!(row(&tally["transfers"], "fill").get("bytes_per_second").unwrap().is_null());
    assert_has(
        &bench.clforge(&["tally", "trace"]).stdout,
        &["Host call", "clBuildProgram", "--device-timing"],
    );
}

#[test]
fn device_times_are_what_the_programs_own_events_say() {
    for driver in [Driver::Pocl, Driver::Intel] {
        let bench = require!(Bench::with_scenarios(driver));
        let printed = bench.record(&["--device-timing"], &["work", "5"]).stdout;
        let own: Vec<u64> = printed.split_whitespace().map(|time| time.parse().unwrap()).collect();
        let tally = bench.tally(&[]);
        for (name, count, time) in [("twice", 5, own[0]), ("main::thrice", 2, own[1])] {
            let kernel = row(&tally["kernels"], name);
            assert_eq!(
                [&kernel["count"], &kernel["timed"], &kernel["total_ns"]],
                [count, count, time],
                "{driver}"
            );
        }
        for (direction, bytes) in [
            ("host to device", 16384),
            ("device to host", 2000 + 16 * 4 * 2),
            ("device to device", 1000),
            ("fill", 400),
            ("map", 512),
            ("unmap", 512),
        ] {
            assert_eq!(row(&tally["transfers"], direction)["bytes"], bytes, "{direction}");
        }
        let write = row(&tally["transfers"], "host to device");
        assert_eq!(
            write["bytes_per_second"],
            16384 * 1_000_000_000 / write["total_ns"].as_u64().unwrap()
        );
        let on_devices =
            ["kernels", "transfers", "other_commands"].map(|table| sum(&tally[table], "total_ns"));
        assert_eq!(sum(&tally["devices"], "total_ns"), on_devices.iter().sum::<u64>());
        assert_ne!(tally["devices"][0]["name"], "unknown device");

        let shaped = bench.tally(&["--shapes"]);
        let twice = list(&shaped["kernels"]).iter().filter(|row| row["name"] == "twice");
        let mut shapes: Vec<_> =
            twice.map(|row| format!("{} {}", row["count"], row["shape"])).collect();
        shapes.sort();
        assert_eq!(shapes, [r#"1 "64 / auto""#, r#"4 "4096 / 16""#]);
    }
}

#[test]
fn times_that_a_driver_makes_up_are_not_shown() {
    let bench = require!(Bench::with_scenarios(Driver::Rusticl));
    bench.record(&["--device-timing"], &["subtle"]);
    let tally = bench.tally(&[]);
    assert_eq!([sum(&tally["devices"], "timed"), sum(&tally["devices"], "failures")], [0, 0]);
    let device = &tally["devices"][0];
    assert!(device["count"] == 5 && device["total_ns"].is_null() && device["share"].is_null());
    assert_has(&tally["caveats"].to_string(), &["cover only 0 of 5 commands"]);
    assert!(!bench.clforge(&["tally", "trace"]).stdout.contains("--device-timing"));
    assert!(!bench.print(&["--errors"]).stdout.contains("[device"));
}

#[test]
fn devices_of_one_model_are_numbered_as_they_are_listed() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl)).with("POCL_DEVICES", "basic basic");
    bench.record(&[], &["second_device_first", "3"]);
    let tally = bench.tally(&[]);
    let is_second = |row: &Value| row["name"].as_str().unwrap().ends_with(" #2");
    let mut counts = Vec::from_iter(
        list(&tally["devices"]).iter().map(|row| (is_second(row), row["count"].as_u64())),
    );
    counts.sort();
    assert_eq!(counts, [(false, Some(1)), (true, Some(3))]);
}

#[test]
fn peak_memory_follows_sub_buffers_images_and_svm() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["memory"]);
    let tally = bench.tally(&[]);
    assert_eq!(tally["peak_memory_bytes"], (1 << 20) + (1 << 12) + (1 << 10));
    for (direction, bytes) in
        [("host to device", 4 * 2 * 16 + 100), ("device to host", 30), ("unmap", 64)]
    {
        assert_eq!(row(&tally["transfers"], direction)["bytes"], bytes, "{direction}");
    }
}

#[test]
fn a_transfer_that_fails_on_its_device_moves_no_bytes() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl7));
    bench.record(&["--device-timing"], &["failed_transfer"]);
    let tally = bench.tally(&[]);
    let writes = row(&tally["transfers"], "host to device");
    assert_eq!([&writes["count"], &writes["failures"], &writes["bytes"]], [2, 1, 16]);
}

#[test]
fn a_size_that_a_filter_hides_is_not_made_up() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["memory"]);
    fs::rename(bench.trace(), bench.path("whole")).unwrap();
    bench.record(&["--exclude", "clCreateImage*,clEnqueue*Map"], &["memory"]);
    let tally = bench.tally(&["--baseline", "whole"]);
    for direction in ["host to device", "unmap"] {
        assert!(row(&tally["transfers"], direction)["bytes"].is_null(), "{direction}");
    }
    assert_eq!(row(&tally["transfers"], "device to host")["bytes"], 30);
    let changed = list(&tally["changes"]).iter().filter(|change| change["table"] == "transfers");
    assert_eq!(Vec::from_iter(changed.map(|change| &change["name"])), ["map"]);
    let caveats = ["Some transfers have no size", "left out by --include or --exclude"];
    assert_has(&bench.clforge(&["tally", "trace"]).stdout, &caveats);
    assert_has(&bench.report_data(&[])["tally"]["caveats"].to_string(), &caveats);
    let [untimed] = list(&tally["baseline"]["caveats"]) else { panic!("{tally:#}") };
    assert_has(&untimed.to_string(), &["no device times"]);
    let export = bench.clforge(&["export", "trace", "--format", "chrome", "-o", "x.json"]);
    assert_has(&export.stderr, &caveats[1..]);
    assert_has(&bench.clforge(&["dump", "trace", "-o", "out"]).stderr, &caveats[1..]);
}

#[test]
fn a_baseline_without_device_times_shows_no_change_in_them() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["work", "3"]);
    fs::rename(bench.trace(), bench.path("before")).unwrap();
    bench.record(&["--device-timing"], &["work", "4"]);
    let changes = &bench.tally(&["--baseline", "before"])["changes"];
    let twice = row(changes, "twice");
    assert!(twice["baseline_total_ns"].is_null() && twice["total_ns"].is_u64(), "{twice}");
    assert!(list(changes).iter().all(|change| change["name"] != "main::thrice"));
    let text = bench.clforge(&["tally", "trace", "--baseline", "before"]).stdout;
    assert_has(&text, &["The baseline: There are no device times"]);
    assert!(text.lines().any(|line| line.split_whitespace().eq(["twice", "3", "->", "4"])));
}

#[test]
fn groups_add_up_to_the_whole() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    run(bench
        .launcher(&[])
        .args(["sh", "-c", r#""$0" threads && "$0" clone"#])
        .arg(bench.program.path()));
    for (by, groups) in [("host", 1), ("rank", 1), ("process", 2), ("thread", 6)] {
        let tally = bench.tally(&["--by", by]);
        assert_eq!(list(&tally["groups"]).len(), groups, "{by}");
        let counts = list(&tally["groups"]).iter().map(|group| sum(&group["calls"], "count"));
        assert_eq!(counts.sum::<u64>(), sum(&tally["calls"], "count"), "{by}");
    }
    let lines = bench.calls("*");
    for (position, group) in list(&bench.tally(&["--by", "process"])["groups"]).iter().enumerate() {
        let line = lines.iter().find(|line| line["process"] == position).unwrap();
        assert_eq!((&group["process"], &group["pid"]), (&position.into(), &line["pid"]));
    }
    assert!(bench.tally(&["--by", "host"])["groups"][0]["process"].is_null());
    let tally = bench.tally(&["--by", "thread"]);
    let workers = list(&tally["groups"]).iter().filter(|group| group["tid"] != group["pid"]);
    let made: Vec<_> =
        workers.map(|group| &row(&group["calls"], "clCreateBuffer")["count"]).collect();
    assert_eq!(made, [2000; 4]);
    assert_has(
        &bench.clforge(&["tally", "trace", "--by", "thread"]).stdout,
        &["== host ", ", process 1, pid ", ", thread "],
    );
}

#[test]
fn a_baseline_shows_what_changed() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["work", "3"]);
    fs::rename(bench.trace(), bench.path("before")).unwrap();
    bench.record(&[], &["work", "7"]);
    let changes = &bench.tally(&["--baseline", "before"])["changes"];
    let twice = row(changes, "twice");
    assert_eq!([&twice["baseline_count"], &twice["count"]], [3, 7]);
    assert!(list(changes).iter().all(|change| change["name"] != "main::thrice"));
    assert_has(
        &bench.clforge(&["tally", "trace", "--baseline", "before"]).stdout,
        &["3 -> 7", "5 -> 9"],
    );
    assert_has(
        &bench.clforge(&["tally", "trace", "--baseline", "trace"]).stdout,
        &["No row has changed"],
    );

    let missing = bench.clforge_unchecked(&["tally", "trace", "--baseline", "absent"]);
    assert_eq!((missing.status.code(), &*missing.stdout), (Some(2), ""));
    assert_has(&missing.stderr, &["absent"]);
}

#[test]
fn record_ends_with_a_short_tally_unless_it_is_quiet() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    let mut record = bench.command(CLFORGE);
    let output = run(record.args(["record", "--"]).arg(bench.program.path()).args(["work", "1"]));
    assert_eq!(output.stdout.lines().count(), 1);
    assert_has(
        &output.stderr,
        &["calls by 1 process", "clBuildProgram", " more\n", "twice", "host to device"],
    );
    assert_eq!(bench.record(&[], &["memory"]).stderr, "");
}
