//! Each kind of work replays, on the driver that recorded it and on others.

use clforge_test_support::{Driver, Environment, cdylib, require, run, run_unchecked};

use crate::harness::{Bench, CLFORGE, assert_has, compile_library};
use crate::{
    OBJECTS, SHARED, TRANSFERS, assert_ends, assert_verified, bench, check, clforge, compile_layer,
    number_of, replay, verify_on,
};

#[test]
fn buffers_maps_and_images() {
    let drivers = [Driver::Pocl, Driver::Intel, Driver::Oclgrind];
    check(TRANSFERS, &drivers, &[("buffers", 3), ("maps", 1)]);
    // Oclgrind ignores the row pitch of a new image.
    check(TRANSFERS, &drivers[..2], &[("images", 3)]);
}

#[test]
fn queues_with_properties_replay_on_opencl_1_2() {
    check(TRANSFERS, &[Driver::Pocl, Driver::Oclgrind], &[("queues_with_properties", 1)]);
}

#[test]
fn a_refused_launch_that_another_driver_runs_is_warned_of() {
    let bench = require!(bench(Driver::Oclgrind, crate::RESULTS));
    // Oclgrind refuses this group, and PoCL takes it.
    bench.record(&["--contents"], &["refused", "2048", "2048"]);
    let output = run(&mut crate::clforge(&bench, &require!(Driver::Pocl.environment()), "replay"));
    assert_has(&output.stderr, &["(clEnqueueNDRangeKernel): the recorded driver refused it"]);
}

#[test]
fn a_1d_image_array_with_a_slice_pitch() {
    for driver in [Driver::Pocl, Driver::Pocl7, Driver::Intel] {
        check(TRANSFERS, &[driver], &[("layers", 3)]);
    }
}

#[test]
fn a_new_image_has_the_gap_after_its_last_row() {
    check(TRANSFERS, &[Driver::Pocl], &[("wide_gaps", 1)]);
}

#[test]
fn a_write_that_is_given_up_for_a_contexts_destructor_is_warned_of() {
    let bench = require!(bench(Driver::Pocl7, TRANSFERS));
    bench.record(&["--contents"], &["filled_after_a_release"]);
    assert_ends(&replay(&bench, &[]), 0, &["some commands may have stale input"]);
}

#[test]
fn reads_that_do_not_block() {
    let drivers = [Driver::Pocl, Driver::Intel, Driver::Rusticl];
    check(TRANSFERS, &drivers, &[("late_reads", 4), ("relay", 3)]);
    check(TRANSFERS, &drivers[..1], &[("read_before_a_release", 1)]);
}

/// That driver ends a queue's last event before the earlier ones.
#[test]
fn on_rusticl_a_result_is_stored_before_the_host_reuses_its_memory() {
    check(TRANSFERS, &[Driver::Rusticl], &[("reused_at_once", 1200)]);
}

#[test]
fn threads_user_events_and_out_of_order_queues() {
    let scenarios = [("user_events", 2), ("threads", 82), ("out_of_order", 1)];
    check(TRANSFERS, &[Driver::Pocl, Driver::Intel], &scenarios);
}

#[test]
fn the_host_writes_to_svm_in_which_a_buffer_lies() {
    for driver in [Driver::Pocl, Driver::Intel] {
        let bench = require!(bench(driver, SHARED));
        bench.record(&["--contents"], &["buffer_in_svm"]);
        let output = replay(&bench, &["--verify"]);
        assert_verified(&output, 3);
        assert!(!output.stderr.contains("fine-grained"), "{output}");
        bench.record(&["--contents"], &["buffer_in_svm", "copy"]);
        let parts = ["results 4,", "(clEnqueueCopyBuffer): its source lies in fine-grained memory"];
        assert_ends(&replay(&bench, &["--verify"]), 0, &parts);
    }
}

#[test]
fn svm_with_pointers_in_it() {
    check(
        SHARED,
        &[Driver::Pocl, Driver::Intel],
        &[("svm", 4), ("pointers", 2), ("indirect_write", 1)],
    );
}

#[test]
fn fine_grained_memory_is_a_result_only_of_the_launches_that_reach_it() {
    let scenarios = [("needless_map", 1), ("end_pointer", 1), ("replaced_pointer", 2)];
    check(SHARED, &[Driver::Intel], &scenarios);
}

#[test]
fn a_new_allocation_leaves_the_results_in_others_alone() {
    let bench = require!(bench(Driver::Pocl, SHARED));
    bench.record(&["--contents"], &["tagged_pointer"]);
    assert_ends(&replay(&bench, &[]), 0, &["launches 2"]);
}

fn check_over_a_pool(scenario: &[&str], summary: &str) {
    let layer = require!(compile_layer(include_str!("programs/pooling_layer.c")));
    let bench = require!(bench(Driver::Pocl, SHARED)).with("OPENCL_LAYERS", layer.path());
    bench.record(&["--contents", "--attach", "preload"], scenario);
    assert_ends(&verify_on(&bench, &require!(Driver::Pocl.environment()), &[]), 0, &[summary]);
}

#[test]
fn host_memory_may_start_where_svm_ends() {
    check_over_a_pool(&["host_memory_after_svm"], "results 1, bytes 200000\n");
}

#[test]
fn a_stored_pointer_follows_new_svm_at_its_old_address() {
    // A table with fewer words than there are new allocations, and one with more.
    for words in ["1", "8"] {
        check_over_a_pool(&["same_pointer_to_new_svm", words], "verified: results 16,");
    }
}

#[test]
fn a_mapping_ends_with_its_svm() {
    check_over_a_pool(&["svm_freed_while_mapped"], "verified: results 2,");
}

#[test]
fn svm_at_the_address_of_an_old_handle() {
    let layer = require!(compile_layer(include_str!("programs/reusing_layer.c")));
    let bench = require!(bench(Driver::Pocl, SHARED)).with("OPENCL_LAYERS", layer.path());
    bench.record(&["--contents", "--attach", "preload"], &["old_address"]);
    assert_verified(&verify_on(&bench, &require!(Driver::Pocl.environment()), &[]), 1);
}

#[test]
fn usm_and_command_buffers() {
    check(SHARED, &[Driver::Pocl7, Driver::Intel], &[("usm", 2)]);
    check(SHARED, &[Driver::Pocl7], &[("command_buffer", 1), ("changed_size", 1)]);
}

#[test]
fn a_free_that_waits_for_another_threads_user_event() {
    let bench = require!(bench(Driver::Pocl7, SHARED));
    bench.record(&["--contents"], &["blocked_free"]);
    assert_ends(&replay(&bench, &["--verify"]), 0, &["verified: results 2,"]);
}

#[test]
fn a_free_waits_for_a_launch_that_follows_a_cancelled_one() {
    check(SHARED, &[Driver::Intel], &[("free_after_a_failure", 1)]);
}

#[test]
fn a_free_does_not_wait_for_more_than_on_the_recorded_driver() {
    check(SHARED, &[Driver::Intel, Driver::Pocl7], &[("unrelated_free", 1)]);
}

#[test]
fn a_command_buffer_behind_a_user_event_holds_back_its_queue() {
    check(SHARED, &[Driver::Pocl7], &[("held_commands", 1)]);
}

#[test]
fn a_command_buffer_that_is_remapped_to_another_queue() {
    check(SHARED, &[Driver::Pocl7], &[("remapped_commands", 1)]);
}

#[test]
fn a_command_buffer_that_is_refused_is_offered_again_but_not_for_ever() {
    let layer = require!(compile_layer(include_str!("programs/reluctant_layer.c")));
    let bench = require!(bench(Driver::Pocl7, SHARED));
    bench.record(&["--contents"], &["command_buffer"]);
    let drivers = bench.environment.clone().with("OPENCL_LAYERS", layer.path());
    let refusing = |times| verify_on(&bench, &drivers.clone().with("REFUSALS", times), &[]);
    assert_verified(&refusing("3"), 1);
    assert_ends(&refusing("10000"), 1, &["recorded CL_SUCCESS, replayed CL_INVALID_OPERATION"]);
}

#[test]
fn a_recorded_launch_is_blamed_for_the_argument_that_it_was_given_later() {
    let layer = require!(compile_layer(include_str!("programs/updating_layer.c")));
    let bench = require!(bench(Driver::Pocl7, SHARED)).with("OPENCL_LAYERS", layer.path());
    let wrong =
        bench.environment.clone().with("POCL_EXTRA_BUILD_FLAGS", "-Dget_global_id=get_num_groups");
    for scenario in [&["changed_arguments"][..], &["changed_arguments", "of a copy"]] {
        bench.record(&["--contents", "--attach", "preload"], scenario);
        assert_verified(&verify_on(&bench, &bench.environment, &[]), 1);
        let blame = "kernel `square` through argument 1, `to`";
        assert_ends(&verify_on(&bench, &wrong, &[]), 1, &[blame]);
    }
}

#[test]
fn storing_binaries_does_not_freeze_a_specialization_constant() {
    let bench = require!(bench(Driver::Pocl7, OBJECTS));
    let output = bench.record(&["--binaries"], &["spir_v_rebuilt"]);
    assert_has(&output.stdout, &["= 88"]);
    assert_has(&output.stderr, &["programs made from IL have no binaries"]);
    // No call is missing, so no check may be skipped.
    let checked = run_unchecked(&mut crate::clforge(&bench, &bench.environment, "check"));
    assert!(
        checked.stdout.contains("leak") && !checked.stdout.contains("not recorded"),
        "{checked}"
    );
}

#[test]
fn an_update_without_dimensions_has_those_of_its_launch() {
    let bench = require!(bench(Driver::Pocl7, SHARED));
    let update = |options: &[&str]| {
        bench.record(options, &["changed_size", "0"]);
        bench.lines("clUpdateMutableCommandsKHR").remove(0)
    };
    assert_has(&update(&[]), &["work_dim=0", "global_work_size=[100]"]);
    assert_has(&update(&["--exclude", "clCommand*"]), &["global_work_size=&0x"]);
    update(&["--contents"]);
    assert_ends(&verify_on(&bench, &bench.environment, &[]), 0, &[]);
}

#[test]
fn a_remapped_launch_keeps_its_dimensions() {
    let mock = Environment::with_drivers(&[cdylib("clforge-mock-icd")]);
    let bench = Bench::new(require!(bench(Driver::Pocl, SHARED)).program, mock, Vec::new());
    bench.record(&[], &["remapped"]);
    assert_has(&bench.lines("clUpdateMutableCommandsKHR")[0], &["global_work_size=[8, 4]"]);
}

#[test]
fn handles_are_remapped_within_nested_structs() {
    let mock = Environment::with_drivers(&[cdylib("clforge-mock-icd")]);
    let bench = Bench::new(require!(bench(Driver::Pocl, SHARED)).program, mock, Vec::new());
    bench.record(&["--contents"], &["changed_arguments"]);
    std::fs::rename(bench.trace(), bench.path("original")).unwrap();
    run(bench.launcher(&[]).args([CLFORGE, "replay", "original"]));

    let handle =
        |line: &String| line.split(" = 0x").nth(1).unwrap().split(' ').next().unwrap().to_owned();
    let buffers: Vec<_> = bench.lines("clCreateBuffer").iter().map(handle).collect();
    let bytes = |index: usize| u64::from_str_radix(&buffers[index], 16).unwrap().swap_bytes();
    let expected = format!(
        "arg_list=[{{arg_index=0, arg_size=8, arg_value=<{:016x}>}}, {{arg_index=1, arg_size=8, arg_value=<{:016x}>}}]",
        bytes(2),
        bytes(0)
    );
    assert_has(&bench.lines("clUpdateMutableCommandsKHR")[0], &[&expected]);
}

#[test]
fn objects_that_outlive_their_release_and_binaries_from_the_same_run() {
    check(OBJECTS, &[Driver::Pocl, Driver::Intel], &[("lifetimes", 1), ("own_binary", 1)]);
}

#[test]
fn a_default_device_queue_that_is_made_twice_has_two_references() {
    let bench = require!(bench(Driver::Intel, OBJECTS));
    bench.record(&["--contents"], &["default_queue"]);
    let output = replay(&bench, &["--verify"]);
    assert_verified(&output, 0);
    assert!(!output.stderr.contains("left out"), "{output}");
}

#[test]
fn clones_of_kernels_that_were_made_together() {
    check(OBJECTS, &[Driver::Pocl], &[("clones", 1)]);
}

#[test]
fn sub_devices_and_memory_that_the_host_lends() {
    check(OBJECTS, &[Driver::Pocl, Driver::Intel], &[("sub_device", 1), ("borrowed_memory", 2)]);
}

#[test]
fn a_device_that_divides_otherwise_stands_in_for_the_parts() {
    const UNITS: &str = "POCL_MAX_PTHREAD_COUNT";
    let bench = require!(bench(Driver::Pocl, OBJECTS)).with(UNITS, "2");
    bench.record(&["--contents"], &["equal_parts"]);
    let [fewer, more] = ["1", "4"].map(|units| bench.environment.clone().with(UNITS, units));
    for drivers in [fewer, more, require!(Driver::Oclgrind.environment())] {
        assert_ends(&verify_on(&bench, &drivers, &[]), 0, &["stands in for", "results 2,"]);
    }
    assert!(!replay(&bench, &[]).stderr.contains("stands in for"));
}

#[test]
fn a_sub_device_lasts_as_long_as_a_replays_own_events() {
    let bench = require!(bench(Driver::Pocl, OBJECTS));
    bench.record(&["--contents"], &["released_sub_device"]);
    // The allocator spoils what is freed, so that its use shows.
    let spoiling = require!(Driver::Pocl.environment())
        .with("GLIBC_TUNABLES", "glibc.malloc.perturb=165:glibc.malloc.tcache_count=0");
    assert_verified(&verify_on(&bench, &spoiling, &[]), 1);
}

#[test]
fn a_call_that_failed_for_a_repeated_device_fails_again() {
    check(OBJECTS, &[Driver::Pocl7], &[("device_named_twice", 1)]);
}

#[test]
fn spir_v_with_a_specialisation_constant() {
    check(OBJECTS, &[Driver::Intel, Driver::Pocl7], &[("spir_v", 1)]);
}

#[test]
fn devices_are_found_by_name_or_chosen() {
    let bench = require!(bench(Driver::Pocl, OBJECTS)).with("POCL_DEVICES", "basic pthread");
    bench.record(&["--contents"], &["two_devices"]);
    let libraries = [require!(Driver::Oclgrind.library()), require!(Driver::Pocl.library())];
    let both = Environment::with_drivers(&libraries).with("POCL_DEVICES", "pthread basic");
    let found = verify_on(&bench, &both, &[]);
    assert_ends(&found, 0, &["on basic-", "on pthread-", "results 2,"]);
    assert!(!found.stderr.contains("in place of"), "{found}");
    let chosen = verify_on(&bench, &both, &["-d", "oclgrind"]);
    assert_ends(&chosen, 0, &["), in place of basic-", "), in place of pthread-", "results 2,"]);
    let by_variable =
        run_unchecked(clforge(&bench, &both, "replay").env("CLFORGE_DEVICE", "oclgrind"));
    assert_ends(&by_variable, 0, &["), in place of basic-"]);
    assert_ends(&verify_on(&bench, &both, &["-d", "7:0"]), 2, &["no OpenCL device matches"]);
}

#[test]
fn a_device_in_place_of_two_like_it_may_answer_otherwise() {
    let bench = require!(bench(Driver::Pocl, OBJECTS)).with("POCL_DEVICES", "pthread pthread");
    bench.record(&["--contents"], &["two_devices", "with room for one"]);
    let one = bench.environment.clone().with("POCL_DEVICES", "pthread");
    let told = ["in place of another like it", "answers CL_PROGRAM_DEVICES", "results 2,"];
    assert_ends(&verify_on(&bench, &one, &[]), 0, &told);
}

#[test]
fn a_driver_that_exits_when_it_is_loaded_gives_no_verdict() {
    let bench = require!(bench(Driver::Pocl, TRANSFERS));
    bench.record(&["--contents"], &["maps"]);
    let source =
        "#include <stdlib.h>\n__attribute__((constructor)) static void leave(void) { exit(1); }";
    let driver = require!(compile_library(source, &[]));
    let broken = Environment::with_drivers(&[driver.path().to_owned()]);
    let hint = ["a driver ended the process when it was loaded", "OCL_ICD_VENDORS"];
    assert_ends(&verify_on(&bench, &broken, &[]), 2, &hint);
    let mut extract = clforge(&bench, &broken, "extract");
    assert_ends(&run_unchecked(extract.args(["--launch", "1", "-o", "case"])), 2, &hint);
}

#[test]
fn devices_that_differ_get_their_own_binaries_in_place_of_equal_ones() {
    let bench = require!(bench(Driver::Pocl7, OBJECTS)).with("POCL_DEVICES", "cpu cpu");
    bench.record(&["--contents"], &["two_binaries"]);
    let unlike = require!(Driver::Pocl.environment()).with("POCL_DEVICES", "basic pthread");
    let output = verify_on(&bench, &unlike, &[]);
    assert_ends(&output, 0, &["on basic-", "on pthread-", "results 1,"]);
}

#[test]
fn a_result_is_awaited_on_a_device_whose_waits_return_early() {
    let bench = require!(bench(Driver::Pocl7, OBJECTS)).with("POCL_DEVICES", "basic pthread");
    bench.record(&["--contents"], &["read_on_another_device"]);
    assert_verified(&replay(&bench, &["--verify"]), 1);
}

#[test]
fn until_and_repeat() {
    let bench = require!(bench(Driver::Pocl, TRANSFERS));
    bench.record(&["--contents"], &["relay"]);
    assert_ends(&replay(&bench, &["--repeat", "3"]), 0, &["median of 3 runs", "launches 2,"]);
    // The second read has been enqueued, and its result is noted only in the next call.
    let until = (number_of(&bench, "clEnqueueWriteBuffer") - 1).to_string();
    assert_verified(&replay(&bench, &["--verify", "--until", &until]), 2);
    let until = (number_of(&bench, "clEnqueueNDRangeKernel") - 1).to_string();
    assert_ends(&replay(&bench, &["--until", &until]), 0, &["launches 1,"]);

    bench.record(&["--contents"], &["user_events"]);
    let until = (number_of(&bench, "clSetUserEventStatus") - 1).to_string();
    assert_ends(&replay(&bench, &["--verify", "--until", &until]), 0, &["not compared"]);
}

#[test]
fn until_does_not_wait_for_a_call_that_a_later_one_lets_return() {
    let bench = require!(bench(Driver::Pocl, TRANSFERS));
    bench.record(&["--contents"], &["threads"]);
    // Another thread is blocked in a read by then.
    let calls = bench.lines("*");
    let until = calls.iter().position(|it| it.contains(" clSetUserEventStatus(")).unwrap();
    assert_ends(&replay(&bench, &["--verify", "--until", &until.to_string()]), 0, &[]);
}

/// That driver's `clFinish` does not wait after a flush.
#[test]
fn on_rusticl_nothing_is_released_before_the_last_launch_has_ended() {
    let bench = require!(bench(Driver::Rusticl, TRANSFERS));
    bench.record(&["--contents"], &["relay"]);
    let until = number_of(&bench, "clEnqueueNDRangeKernel").to_string();
    std::fs::rename(bench.trace(), bench.path("original")).unwrap();
    run(bench.launcher(&[]).args([CLFORGE, "replay", "original", "--until", &until]));

    let calls = bench.lines("*").split_off(number_of(&bench, "clEnqueueNDRangeKernel"));
    let first =
        calls.iter().find(|it| it.contains(" clWaitForEvents(") || it.contains(" clRelease"));
    assert!(first.unwrap().contains(" clWaitForEvents("), "{calls:#?}");
}

#[test]
fn what_is_undefined_or_unfinished_is_said_to_be() {
    let bench = require!(bench(Driver::Pocl, OBJECTS));
    bench.record(&["--contents"], &["loose_ends"]);
    let parts = ["bytes 40, undefined bytes left out 199960", "its result is not compared"];
    assert_ends(&replay(&bench, &["--verify"]), 0, &parts);
    bench.record_unchecked(&["--contents"], &["loose_ends", "hang"]);
    assert_ends(&replay(&bench, &["--verify"]), 0, &["(clFinish): it never returned"]);
}

#[test]
fn processes_replay_one_after_another() {
    let bench = require!(bench(Driver::Pocl, OBJECTS));
    bench.record(&["--contents"], &["forked"]);
    let output = replay(&bench, &["--verify"]);
    assert_ends(&output, 0, &["is left out, since it makes no context"]);
    assert_eq!(output.stdout.matches("verified: results 1,").count(), 2, "{output}");
    assert_ends(&replay(&bench, &["--until", "5"]), 2, &["the trace has 2; give one file"]);
}
