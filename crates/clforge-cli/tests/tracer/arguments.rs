//! Whatever a program passes, it gets what it would get untraced, and the trace says what it passed.

use clforge_test_support::{Driver, require};
use serde_json::{Value, json};

use crate::harness::{ARGUMENTS, Bench, assert_has};

fn args(bench: &Bench, command: &str) -> Vec<Value> {
    bench.calls(command).iter().map(|call| call["args"].clone()).collect()
}

#[test]
fn null_pointers_give_the_same_codes_and_are_recorded_as_null() {
    let bench = require!(Bench::on(Driver::Pocl, ARGUMENTS));
    for options in [&["--attach", "preload"][..], &["--device-timing"]] {
        bench.record_unchanged(options, &["nulls"]);
        assert_eq!(args(&bench, "clWaitForEvents"), [json!({"num_events": 3, "event_list": null})]);
        assert_eq!(bench.calls("clEnqueueMarker")[0]["status"], "CL_INVALID_VALUE");
        let sources = args(&bench, "clCreateProgramWithSource");
        assert_eq!(
            [&sources[0]["strings"], &sources[1]["strings"]],
            [&json!(null), &json!([null])]
        );
    }
}

#[test]
fn wild_pointers_and_absurd_counts_reach_the_driver() {
    let bench = require!(Bench::on(Driver::Pocl, ARGUMENTS));
    // Only the stand-in sees calls that the loader refuses itself.
    bench.record_unchanged(&["--attach", "preload", "--device-timing"], &["wild"]);
    let values = args(&bench, "clSetKernelArg");
    assert_eq!(values[0]["arg_value"], "0000000000000000");
    assert!(values[1..].iter().all(|args| args["arg_value"]["unread"].is_string()), "{values:?}");

    let launches = bench.calls("clEnqueueNDRangeKernel");
    assert_eq!(launches[0]["status"], "CL_INVALID_WORK_DIMENSION");
    assert_eq!(launches[0]["args"]["work_dim"], 10_000_000);
    assert_eq!(launches[0]["args"]["global_work_size"], json!([1, 1, 1]));
    assert_eq!(launches[1]["args"]["global_work_size"], json!({"unread": "0x10"}));
    assert_eq!(
        args(&bench, "clCreateProgramWithSource")[1]["strings"],
        json!([{"unread": "0x10"}, "fine"])
    );
}

#[test]
fn a_range_is_recorded_whatever_its_numbers_and_wherever_it_lies() {
    let bench = require!(Bench::on(Driver::Pocl, ARGUMENTS));
    bench.record_unchanged(&["--attach", "preload"], &["ranges"]);
    let launches = args(&bench, "clEnqueueNDRangeKernel");
    assert_eq!(launches.len(), 4);
    for (count, launch) in launches.iter().enumerate() {
        for range in ["global_work_offset", "global_work_size", "local_work_size"] {
            assert_eq!(launch[range], json!([0, 1 << 21, u64::MAX][..count]), "{range}");
        }
    }
}

#[test]
fn one_variable_is_recorded_as_wait_list_and_as_event() {
    let bench = require!(Bench::on_toy());
    let printed = bench.record(&[], &["one_variable"]).stdout;
    let (old, new) = printed.trim().split_once('\n').unwrap();
    let second = &args(&bench, "clEnqueueMarkerWithWaitList")[1];
    assert_ne!(old, new);
    assert_eq!((&second["event_wait_list"], &second["event"]), (&json!([old]), &json!(new)));
}

#[test]
fn codes_and_sizes_are_recorded_unasked_and_failed_outputs_are_not_read() {
    let bench = require!(Bench::on(Driver::Pocl, ARGUMENTS));
    let printed = bench.record_unchanged(&[], &["results"]).stdout;
    let created = &bench.calls("clCreateBuffer")[0];
    assert_eq!(
        (&created["status"], &created["args"]["errcode_ret"]),
        (&json!("CL_INVALID_BUFFER_SIZE"), &json!(null))
    );

    let (queries, name) = (args(&bench, "clGetDeviceInfo"), printed.lines().last().unwrap());
    assert!(
        queries[..2].iter().all(|args| args["param_value"]["unread"].is_string()),
        "{queries:?}"
    );
    assert_eq!(
        (&queries[2]["param_value"], &queries[2]["param_value_size_ret"]),
        (&json!(name), &json!(name.len() + 1))
    );
    let file = std::fs::read(&bench.files()[0]).unwrap();
    assert!(!file.windows(6).any(|bytes| bytes == b"SECRET" || bytes == b"SSSSSS"));
}

#[test]
fn a_short_answer_is_recorded_with_its_size_wherever_it_lies() {
    let bench = require!(Bench::on(Driver::Pocl, ARGUMENTS));
    bench.record_unchanged(&[], &["short_answers"]);
    let answers = args(&bench, "clGetPlatformInfo");
    let answers = answers.iter().map(|args| [&args["param_value"], &args["param_value_size_ret"]]);
    assert_eq!(
        json!(Vec::from_iter(answers)),
        json!([["POCL", 5], ["POCL", 5], ["POCL", 5], [null, 5]])
    );
}

#[test]
fn each_property_is_shown_in_the_type_of_its_key() {
    let bench = require!(Bench::on(Driver::Pocl, ARGUMENTS));
    bench.record(&["--attach", "preload"], &["properties"]);
    let expected = [
        "{CL_QUEUE_PROPERTIES=CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_ON_DEVICE, CL_QUEUE_SIZE=3}",
        "{CL_SAMPLER_NORMALIZED_COORDS=CL_FALSE, CL_SAMPLER_FILTER_MODE=CL_FILTER_NEAREST}",
        "{CL_DEVICE_PARTITION_BY_COUNTS=[1, 2, 3]}",
        "{CL_SAMPLER_NORMALIZED_COORDS=4294967296}",
    ];
    assert_has(&bench.print(&[]).stdout, &expected);
}

#[test]
fn callbacks_and_the_calls_within_them_are_recorded() {
    let bench = require!(Bench::on(Driver::Pocl, ARGUMENTS));
    for mode in ["layer", "preload"] {
        bench.record_unchanged(&["--attach", mode], &["callbacks"]);
        let calls = bench.calls("*Build*");
        let outline: Vec<_> = calls
            .iter()
            .map(|call| (call["name"].as_str().unwrap(), call["depth"].as_u64()))
            .collect();
        let nested = [("clBuildProgram.pfn_notify", Some(1)), ("clGetProgramBuildInfo", Some(2))];
        assert_eq!(
            outline,
            [&[("clBuildProgram", None)], &nested[..], &[("clBuildProgram", None)]].concat()
        );
        assert_eq!(
            (&calls[0]["status"], &calls[1]["args"]["user_data"]),
            (&json!("CL_SUCCESS"), &json!("0x77"))
        );
        assert_has(
            &bench.lines("clSetEventCallback")[1],
            &["pfn_notify(", "=CL_COMPLETE, user_data=0x5)"],
        );
        assert_eq!(bench.calls("clReleaseEvent").len(), 1);
    }
    bench.record_unchanged(&["--exclude", "clBuildProgram"], &["callbacks"]);
    assert_eq!(bench.calls("*Build*").len(), 1);
}

#[test]
fn a_launch_has_its_kernels_name_even_if_its_creation_is_filtered_out() {
    let bench = require!(Bench::on(Driver::Pocl, ARGUMENTS));
    for scenario in ["twice", "kernels_in_program"] {
        bench.record_unchanged(&["--include", "clEnqueueND*"], &[scenario]);
        let calls = bench.calls("*");
        assert_eq!((calls.len(), &calls[0]["kernel_name"]), (1, &json!("twice")));
    }
}

#[test]
fn a_source_of_megabytes_comes_back_whole_and_as_text() {
    let bench = require!(Bench::on_toy());
    bench.record(&[], &["big_source"]);
    let strings = &args(&bench, "clCreateProgramWithSource")[0]["strings"];
    let expected: String =
        (0..3_000_000).map(|index| char::from(b'a' + (index % 23) as u8)).collect();
    assert!(strings[0] == expected.as_str());
    assert_eq!((&strings[1], &strings[2]["hex"]), (&json!("cut here"), &json!("1b5b324a225c0aff")));
    let lines = bench.lines("clCreateProgramWithSource,clFinish");
    assert_eq!(lines.len(), 2);
    assert!(lines[0].contains(r#""\u{1b}[2J\"\\\n\xff""#) && !lines[0].contains(char::is_control));
}
