//! Building, compiling and linking, binaries and SPIR-V.

use std::sync::Barrier;
use std::thread;

use clforge::cl::{self, ContextProperties, ProgramInfo};
use clforge::{Buffer, Compiled, Compiler, Context, Device, ErrorKind};
use clforge::{Program, Queue, Result, Status};
use clforge_mock::Steer;
use clforge_test_support::{Driver, is_child, on_driver, on_drivers, require, rerun};

use crate::support::*;

const ANSWER: &str = "kernel void answer(global uint *out) { *out = 42; }";

fn answer_of(queue: &Queue, program: &Program) -> Result<u32> {
    let out = Buffer::<u32>::zeroed(queue, 1)?;
    // SAFETY: it writes one element.
    unsafe { program.kernel("answer")?.launch(queue, 1, (&out,)) }?;
    Ok(out.to_vec()?[0])
}

#[test]
fn every_way_to_a_program_works_on_every_driver() {
    everywhere(|queue, _| {
        let compiler = Compiler::new(queue.context());
        let built = compiler.build(&format!("\u{feff}{ANSWER}\r\n"))?;
        // SAFETY: this driver has just made them.
        let loaded = unsafe { compiler.build_binaries(&built.binaries()?) }?;
        assert_eq!([answer_of(&queue, &built)?, answer_of(&queue, &loaded)?], [42; 2]);
        let kind = ErrorKind::Driver(Status::INVALID_KERNEL_NAME);
        fails(built.kernel("anser"), kind, &[r#"has ["answer"], but no "anser""#]);

        let compiler = compiler.options("-DBASE=20");
        let main =
            "#include \"twice.h\"\nkernel void answer(global uint *out) { *out = twice(BASE); }";
        let main = compiler.compile(main, &[("twice.h", "uint twice(uint);\n")])?;
        let twice = compiler.compile("uint twice(uint n) { return 2 * n; }", &[])?;
        assert_eq!(answer_of(&queue, &compiler.link(&[&main, &twice], "")?)?, 40);

        let error = compiler.build("\n\nkernel void k() { missing = 1; }").unwrap_err();
        assert_eq!(error.status(), Some(Status::BUILD_PROGRAM_FAILURE));
        let [log] = error.build_logs() else { panic!("{error}") };
        assert!(log.device == *queue.device() && log.text.contains(":3:"), "{error}");
        assert!(error.to_string().contains("'missing'"), "{error}");
        Ok(())
    });
}

#[test]
fn a_library_links_again_with_its_kernels_and_their_signatures() {
    everywhere(|queue, driver| {
        let compiler = Compiler::new(queue.context());
        let main = "uint twice(uint); kernel void answer(global uint *out) { *out = twice(21); }";
        let main = compiler.compile(main, &[])?;
        let twice = compiler.compile("uint twice(uint n) { return 2 * n; }", &[])?;
        let helpers = compiler.link_library(&[&twice], "")?;
        let helpers = Compiled::from_cl(helpers.as_cl().clone());
        assert_eq!(answer_of(&queue, &compiler.link(&[&main, &helpers], "")?)?, 42);

        let whole = compiler.link(&[&compiler.link_library(&[&main, &helpers], "")?], "")?;
        assert_eq!(answer_of(&queue, &whole)?, 42);
        let floats = Buffer::<f32>::zeroed(&queue, 1)?;
        // SAFETY: it would write one element, of the same size.
        let launch = unsafe { whole.kernel("answer")?.launch(&queue, 1, (&floats,)) };
        if driver == Driver::Intel {
            return launch;
        }
        refused(launch, &["cannot take"]);
        Ok(())
    });
}

#[test]
fn options_may_span_lines_a_header_may_be_empty_and_a_nul_hides_nothing() {
    everywhere(|queue, _| {
        let compiler = Compiler::new(queue.context()).options("-DA=2\r\n-DB=3\t-DC=7 \\\n-DD");
        let source =
            "#include \"none.h\"\nkernel void answer(global uint *out) { *out = A * B * C; }\0";
        let part = compiler.compile(source, &[("none.h", "\u{feff}")])?;
        assert_eq!(answer_of(&queue, &compiler.link(&[&part], "")?)?, 42);
        refused(compiler.build(&format!("\n/* \0 */ {ANSWER}")), &["NUL in line 2"]);
        Ok(())
    });
}

#[test]
fn the_first_header_of_a_name_counts_and_each_needs_one() {
    everywhere(|queue, _| {
        let compiler = Compiler::new(queue.context());
        let source = "#include \"a.h\"\nkernel void answer(global uint *out) { *out = A; }";
        let part = compiler.compile(source, &[("a.h", "#define A 42"), ("a.h", "#define A 1")])?;
        assert_eq!(answer_of(&queue, &compiler.link(&[&part], "")?)?, 42);
        for name in ["", "folder/"] {
            refused(compiler.compile(ANSWER, &[(name, "//")]), &["has no file name"]);
        }
        Ok(())
    });
}

#[test]
fn a_program_may_have_no_kernels() {
    everywhere(|queue, _| {
        assert_eq!(queue.build("int one(void) { return 1; }")?.kernel_names()?, [""; 0]);
        Ok(())
    });
}

#[test]
fn a_link_takes_each_part_once_from_its_own_context_and_keeps_signatures() {
    everywhere(|queue, _| {
        let compiler = Compiler::new(queue.context());
        let part = compiler.compile(ANSWER, &[])?;
        refused(compiler.link(&[&part, &part], ""), &["part 1", "given before"]);
        let stranger = Compiler::new(Queue::open()?.context());
        refused(stranger.link(&[&part], ""), &["part 0", "another context"]);

        let mut kernel = compiler.link(&[&part], "")?.kernel("answer")?;
        // SAFETY: it would write one element, of the same size.
        let launch = unsafe { kernel.launch(&queue, 1, (&Buffer::<f32>::zeroed(&queue, 1)?,)) };
        refused(launch, &["cannot take"]);
        Ok(())
    });
}

#[test]
fn a_log_with_nuls_and_bad_utf8_comes_whole() {
    let log = b"1:2: first\0 \xff\x1b[2J\xe2\x80\xae\n7:1: last\0".to_vec();
    let steps = [
        Steer::Answer("CL_PROGRAM_BUILD_LOG".into(), log),
        Steer::Fail("clBuildProgram".into(), -11),
    ];
    with_mock(&steps, |_| {
        let error = Queue::open()?.build(ANSWER).unwrap_err();
        let logs: Vec<_> = error.build_logs().iter().map(|log| &log.text[..]).collect();
        assert_eq!(logs[..2], ["1:2: first\0 \u{fffd}\x1b[2J\u{202e}\n7:1: last"; 2]);
        let shown = error.to_string();
        assert!(shown.starts_with("clBuildProgram: CL_BUILD_PROGRAM_FAILURE\n"), "{shown}");
        assert!(
            shown.ends_with("\n7:1: last") && !shown.contains(['\x1b', '\0', '\u{202e}']),
            "{shown}"
        );
        Ok(())
    });
}

/// A long program of two devices, built for the second alone.
fn half_built() -> (Vec<Device>, Context, Program) {
    let devices = clforge::devices().unwrap();
    let context = Context::create_context(&ContextProperties::new(), &devices, None).unwrap();
    let source = format!("{ANSWER}\n// {}\n", "long ".repeat(100_000));
    let program = context.create_program_with_source(&[&source]).unwrap();
    program.build_program(&devices[1..], "", None).unwrap();
    assert_eq!(program.info(ProgramInfo::SOURCE).unwrap(), source);
    (devices, context, Program::from_cl(program))
}

#[test]
fn a_binary_is_never_given_to_the_wrong_device() {
    if !is_child() {
        rerun(&require!(Driver::Pocl.environment()).with("POCL_DEVICES", "basic pthread"));
        return;
    }
    let (devices, _, program) = half_built();
    match program.binaries() {
        Ok(binaries) => assert_eq!(binaries[0], (devices[0].clone(), Vec::new())),
        Err(error) => assert_eq!(error.kind(), clforge::ErrorKind::InvalidAnswer),
    }
}

#[test]
fn two_devices_have_their_own_binaries_and_logs() {
    if !is_child() {
        rerun(&require!(Driver::Pocl7.environment()).with("POCL_DEVICES", "basic pthread"));
        return;
    }
    let (devices, context, program) = half_built();
    let binaries = program.binaries().unwrap();
    let built: Vec<_> = binaries.iter().filter(|it| !it.1.is_empty()).map(|it| &it.0).collect();
    assert_eq!(built, [&devices[1]]);

    let error = Compiler::new(&context).build("kernel void k() { missing; }").unwrap_err();
    let logged: Vec<_> = error.build_logs().iter().map(|log| log.device.clone()).collect();
    assert_eq!(logged, devices);
}

#[test]
fn an_unbuilt_device_has_an_empty_binary() {
    let sizes = [0, 5].map(usize::to_ne_bytes).concat();
    with_mock(&[Steer::Answer("CL_PROGRAM_BINARY_SIZES".into(), sizes)], |_| {
        let program = Queue::open()?.context().create_program_with_source(&[ANSWER])?;
        let binaries = program.info(cl::ProgramInfo::BINARIES)?;
        assert_eq!(binaries.iter().map(Vec::len).collect::<Vec<_>>(), [0, 5]);
        Ok(())
    });
}

/// `ANSWER`, assembled from SPIR-V's opcodes and their operands.
fn answer_in_spirv() -> Vec<u8> {
    let [kernel, void, uint, pointer, function, constant, out, block] = [1, 2, 3, 4, 5, 6, 7, 8];
    let name = [*b"answ", *b"er\0\0"].map(u32::from_le_bytes);
    let instructions: [(u32, &[u32]); 15] = [
        (17, &[4]),                           // Capability Addresses
        (17, &[6]),                           // Capability Kernel
        (14, &[2, 2]),                        // MemoryModel Physical64 OpenCL
        (15, &[6, kernel, name[0], name[1]]), // EntryPoint Kernel
        (19, &[void]),                        // TypeVoid
        (21, &[uint, 32, 0]),                 // TypeInt
        (32, &[pointer, 5, uint]),            // TypePointer CrossWorkgroup
        (33, &[function, void, pointer]),     // TypeFunction
        (43, &[uint, constant, 42]),          // Constant
        (54, &[void, kernel, 0, function]),   // Function
        (55, &[pointer, out]),                // FunctionParameter
        (248, &[block]),                      // Label
        (62, &[out, constant]),               // Store
        (253, &[]),                           // Return
        (56, &[]),                            // FunctionEnd
    ];
    let mut words = vec![0x0723_0203, 0x0001_0000, 0, block + 1, 0];
    for (opcode, operands) in instructions {
        words.push((operands.len() as u32 + 1) << 16 | opcode);
        words.extend(operands);
    }
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

#[test]
fn spirv_runs() {
    on_driver(Driver::Pocl7, || {
        finished(|queue| {
            // SAFETY: the module is well-formed.
            let program =
                unsafe { Compiler::new(queue.context()).build_spirv(&answer_in_spirv()) }?;
            assert_eq!(answer_of(&queue, &program)?, 42);
            Ok(())
        });
    });
}

#[test]
fn an_option_without_its_value_is_refused() {
    on_pocl(|queue| {
        let compiler = Compiler::new(queue.context()).options("-DX -I ");
        refused(compiler.build("kernel void idle() {}"), &["end in -I"]);
        compiler.options("folder").build("kernel void idle() {}").map(drop)
    });
}

#[test]
fn a_program_that_builds_still_has_its_warnings() {
    on_pocl(|queue| {
        let program = queue.build("#warning mind the gap\nkernel void idle() {}")?;
        assert!(program.log(queue.device())?.contains("mind the gap"));
        let mut idle = program.kernel("idle")?;
        assert_eq!(idle.name(), "idle");
        // SAFETY: it does nothing.
        unsafe { idle.launch(&queue, 1, ()) }
    });
}

/// Runs `work` on two threads at once, with 0 and with 1.
fn together<T: Send>(work: impl Fn(usize) -> Result<T> + Sync) -> [T; 2] {
    let start = Barrier::new(2);
    let run = |index| {
        start.wait();
        work(index).unwrap()
    };
    thread::scope(|threads| {
        [0, 1].map(|index| threads.spawn(move || run(index))).map(|it| it.join().unwrap())
    })
}

/// PoCL makes them within the first such call.
#[test]
fn threads_may_be_the_first_to_ask_for_binaries_together() {
    on_drivers(&[Driver::Pocl, Driver::Pocl7], |_| {
        let queue = Queue::open().unwrap();
        for round in 0..40 {
            let program = queue.build(ANSWER).unwrap();
            let [first, second] = together(|index| match index * round % 2 {
                0 => Ok(program.binaries()?[0].1.len()),
                _ => Ok(program.as_cl().info(ProgramInfo::BINARY_SIZES)?[0]),
            });
            assert_eq!(first, second, "round {round}");
        }
    });
}

#[test]
fn on_rusticl_threads_may_link_the_same_parts_in_opposite_orders() {
    on_driver(Driver::Rusticl, || {
        let compiler = Compiler::new(Queue::open().unwrap().context());
        let parts =
            [ANSWER, "int one(void) { return 1; }"].map(|it| compiler.compile(it, &[]).unwrap());
        let link =
            |first: usize| compiler.link(&[&parts[first], &parts[1 - first]], "")?.kernel_names();
        let names = together(|first| (0..1000).map(|_| link(first)).collect::<Result<Vec<_>>>());
        assert!(names.iter().flatten().all(|names| *names == ["answer"]));
    });
}
