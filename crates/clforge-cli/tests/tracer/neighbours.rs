//! A second loader, another layer or another launcher beside the tracer.

use std::fs;

use clforge_test_support::{
    Driver, Missing, Output, Program, c_compiler, python_with, require, run,
};

use crate::attach::small_loader;
use crate::harness::{Bench, CLFORGE, LAYER, LIFETIME, MODES, compile, compile_library, wheel};

#[test]
fn a_launcher_within_another_records_each_call_once() {
    let bench = require!(Bench::on_toy());
    for (outer, inner) in MODES.into_iter().flat_map(|outer| MODES.map(|inner| (outer, inner))) {
        let _ = fs::remove_dir_all(bench.trace());
        let mut command = bench.command(CLFORGE);
        command.args(["record", "-q", "--attach", outer, "-o", &format!("{outer}-{inner}"), "--"]);
        command.args([CLFORGE, "record", "-q", "--attach", inner, "-o", "trace", "--"]);
        run(command.arg(bench.program.path()).args(["count", "10"]));
        assert_eq!(bench.calls("*").len(), 17, "{inner} within {outer}");
    }
}

/// The layer prints "a layer" when a loader takes it, and must outlive the bench.
fn with_a_users_layer(scenarios: &str) -> Result<(Bench, Program), Missing> {
    let announces = "static void take_over(void) { puts(\"a layer\"); fflush(stdout); }";
    let layer = compile_library(&[LAYER, announces].concat(), &[])?;
    let mut bench = Bench::on_toy()?.with("OPENCL_LAYERS", layer.path());
    bench.program = compile(scenarios, &[])?;
    Ok((bench, layer))
}

#[test]
fn the_users_own_layer_still_reaches_a_child_process() {
    let scenarios = "SCENARIO(child) { open_queue(); }
        SCENARIO(parent) { open_queue(); execl(arguments[0], arguments[0], \"child\", NULL); }";
    let (bench, _layer) = require!(with_a_users_layer(scenarios));
    for mode in MODES {
        let printed = bench.record_unchanged(&["--attach", mode], &["parent"]).stdout;
        assert_eq!(printed.matches("a layer").count(), 2, "{mode}");
        assert_eq!(bench.calls("clCreateContext").len(), 2, "{mode}");
    }
}

#[test]
fn a_layer_that_a_script_has_taken_out_stays_out() {
    let scenario = "SCENARIO(list) { open_queue(); puts(getenv(\"OPENCL_LAYERS\")); }";
    let (bench, _layer) = require!(with_a_users_layer(scenario));
    let mut launcher = bench.launcher(&[]);
    launcher.args(["sh", "-c", "OPENCL_LAYERS=${OPENCL_LAYERS%:*} \"$0\" list"]);
    let printed = run(launcher.arg(bench.program.path())).stdout;
    assert_eq!(printed.trim_end(), bench.library().to_str().unwrap());
}

#[test]
fn mending_the_list_of_layers_takes_no_lock_that_a_forked_child_finds_held() {
    let scenario =
        "static void *keep_setting(void *unused) { for (;;) setenv(\"BUSY\", \"1\", 1); }
        SCENARIO(forks) {
            pthread_t thread;
            setenv(\"BUSY\", \"1\", 1);
            CHECK(!pthread_create(&thread, NULL, keep_setting, NULL));
            for (int round = 0, status; round < 8; round++) {
                usleep(1000);
                if (!fork()) alarm(20), _exit(clGetPlatformIDs(1, &platform, NULL));
                CHECK(wait(&status) > 0 && status == 0);
            }
        }";
    let (bench, _layer) = require!(with_a_users_layer(scenario));
    assert_eq!(bench.record(&[], &["forks"]).stdout.matches("a layer").count(), 8);
    assert_eq!(bench.calls("clGetPlatformIDs").len(), 8);
}

#[test]
fn the_look_for_a_second_loader_opens_no_file() {
    let mut bench = require!(Bench::on_toy());
    let scenario = "#include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <sys/prctl.h>
        SCENARIO(sandboxed) {
            struct sock_filter rules[] = {
                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
            };
            open_queue();
            OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
            OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}));
        }";
    bench.program = require!(compile(scenario, &[]));
    bench.record(&[], &["sandboxed"]);
    assert_eq!(bench.calls("clCreateContext").len(), 1);
}

const COUNT_PLATFORMS: &str = "SCENARIO(count) {
    cl_uint count;
    CHECK(!chdir(\"/\"));
    OK(clGetPlatformIDs(0, NULL, &count));
    SHOW(count);
}";

#[test]
fn the_stand_in_takes_a_preloaded_loader_even_after_a_change_of_folder() {
    let mut bench = require!(Bench::on_toy());
    small_loader(&bench);
    bench.program = require!(compile(COUNT_PLATFORMS, &[]));
    let mut launcher = bench.launcher(&["--attach", "preload"]);
    launcher.args(["sh", "-c", "LD_PRELOAD=$LD_PRELOAD:./libOpenCL.so.1 \"$0\" count"]);
    assert_eq!(run(launcher.arg(bench.program.path())).stdout, "count = 42\n");
    assert_eq!(bench.calls("clGetPlatformIDs").len(), 1);
}

#[test]
fn a_preloaded_shim_is_not_taken_for_the_loader() {
    let shim = "#define _GNU_SOURCE
        #include <dlfcn.h>
        int clGetPlatformIDs(unsigned room, void *list, unsigned *count) {
            return ((int (*)())dlsym(RTLD_NEXT, __func__))(room, list, count);
        }";
    let mut bench = require!(Bench::on_toy());
    let path = bench.path("libOpenCL-shim.so");
    fs::copy(require!(compile_library(shim, &[])).path(), &path).unwrap();
    bench.program = require!(compile(COUNT_PLATFORMS, &[]));
    let bench = bench.with("LD_PRELOAD", path);
    for mode in MODES {
        bench.record_unchanged(&["--attach", mode], &["count"]);
        assert_eq!(bench.calls("clGetPlatformIDs").len(), 1, "{mode}");
    }
}

#[test]
fn a_tool_that_is_found_in_place_of_the_loader_still_gets_the_real_one() {
    let tool = "#include <dlfcn.h>
        #include <stdlib.h>
        int clGetPlatformIDs(unsigned room, void *list, unsigned *count) {
            int status = ((int (*)())dlsym(dlopen(getenv(\"REAL\"), RTLD_NOW), __func__))(room, list, count);
            return *count += 100, status;
        }";
    let mut bench = require!(Bench::on_toy());
    let (real, folder) = (small_loader(&bench), bench.path("tool"));
    fs::create_dir(&folder).unwrap();
    fs::copy(require!(compile_library(tool, &[])).path(), folder.join("libOpenCL.so.1")).unwrap();
    let program = "#include <dlfcn.h>
        #include <stdio.h>
        #include <stdlib.h>
        int main(void) {
            unsigned count;
            ((int (*)())dlsym(dlopen(\"libOpenCL.so.1\", RTLD_NOW), \"clGetPlatformIDs\"))(0, NULL, &count);
            printf(\"%u\", count);
            ((int (*)())dlsym(dlopen(getenv(\"REAL\"), RTLD_NOW), \"clGetPlatformIDs\"))(0, NULL, &count);
        }";
    bench.program = require!(c_compiler()).compile(program, &["-ldl"]);
    let bench = bench.with("LD_LIBRARY_PATH", folder).with("REAL", real);
    // Only the auditor sees a loader that is opened by its full path.
    for (mode, calls) in [("preload", 1), ("audit", 2)] {
        assert_eq!(bench.record(&["--attach", mode], &[]).stdout, "142", "{mode}");
        assert_eq!(bench.calls("clGetPlatformIDs").len(), calls, "{mode}");
    }
}

#[test]
fn the_stand_in_prefers_the_loader_that_the_executable_links() {
    let mut bench = require!(Bench::on_toy());
    let small = small_loader(&bench);
    let scenario = "#include <dlfcn.h>
        SCENARIO(other) { CHECK(dlopen(arguments[2], RTLD_NOW)); open_queue(); }";
    bench.program = require!(compile(scenario, &[]));
    bench.record_unchanged(&["--attach", "preload"], &["other", small.to_str().unwrap()]);
    assert_eq!(bench.calls("clCreateContext").len(), 1);
}

/// pyopencl's loader has a name of its own. The script then opens the usual one as `second`, and runs `rest`.
fn with_two_loaders(bench: &Bench, mode: &str, rest: &str) -> Result<Output, Missing> {
    let start = "import ctypes, pyopencl
queue = pyopencl.CommandQueue(pyopencl.Context(pyopencl.get_platforms()[0].get_devices()))
second, count = ctypes.CDLL('libOpenCL.so.1'), ctypes.c_uint()";
    let mut launcher = bench.launcher(&["--attach", mode]);
    launcher.env("PYTHONPATH", wheel("pyopencl")?).arg(python_with("sys")?);
    Ok(run(launcher.arg("-c").arg(format!("{start}\n{rest}"))))
}

const LIST_PLATFORMS: &str =
    "second.clGetPlatformIDs(0, None, ctypes.byref(count)); print(count.value)";

#[test]
fn the_layer_does_not_take_the_place_of_a_second_loader() {
    let bench = require!(Bench::on(Driver::Pocl, LIFETIME));
    let small = small_loader(&bench);
    let bench = bench.with("LD_LIBRARY_PATH", small.parent().unwrap());
    assert_eq!(require!(with_two_loaders(&bench, "layer", LIST_PLATFORMS)).stdout, "42\n");
}

#[test]
fn calls_through_a_second_loader_are_recorded_or_said_to_be_missing() {
    let bench = require!(Bench::on(Driver::Pocl, LIFETIME));
    for (mode, first, is_recorded) in [
        ("auto", "", false),
        ("auto", LIST_PLATFORMS, true),
        ("preload", "", true),
        ("audit", "", true),
    ] {
        let rest = format!("{first}\nsecond.clFlush(ctypes.c_void_p(queue.int_ptr))");
        let said = require!(with_two_loaders(&bench, mode, &rest)).stderr;
        assert_eq!(bench.calls("clFlush").len(), usize::from(is_recorded), "{mode} {first}");
        assert_eq!(said.contains("second OpenCL loader"), !is_recorded, "{mode} {first}: {said}");
    }
}
