//! Building, compiling, linking and binaries.

use clforge_safe::*;

use crate::check::{Outcome, ensure, equal, noise, refused, skip_unless};
use crate::rig::ADVANCE;
use crate::{Rig, Test};

const HEADER: &str = "uint scaled(uint item, uint factor);\n";
const LIBRARY: &str = "uint scaled(uint item, uint factor) { return item * factor; }\n";
const CALLER: &str = r#"#include "scaled.h"
kernel void advance(global uint *data, uint factor) {
    uint i = get_global_id(0);
    data[i] = scaled(data[i], factor) + i;
}
"#;

pub fn tests() -> Vec<Test> {
    vec![
        Test::one("program.source", "Strings are joined, and options define macros", source),
        Test::one("program.build_log", "A failed build has a status and a log", build_log),
        Test::each(
            "program.link",
            "Compiled parts are linked",
            [("objects", false), ("library", true)],
            link,
        ),
        Test::one("program.binary", "A program's binary makes the same program", binary),
        Test::one("program.bad_binary", "Noise is not taken for a binary", bad_binary),
        Test::one("program.built_in", "A built-in kernel has its name", built_in),
        Test::one("program.unload_compiler", "A build loads the compiler again", unload_compiler),
    ]
}

fn source(rig: &Rig) -> Outcome {
    let text = ADVANCE.replace("* factor", "TIMES BY");
    let program = rig.source(&[&text[..20], &text[20..]])?;
    equal("CL_PROGRAM_SOURCE", &program.info(ProgramInfo::SOURCE)?, &text)?;
    let given = "-DTIMES=* -DBY=factor";
    program.build_program(rig.devices(), given, None)?;
    let options = program.build_info(&rig.device, ProgramBuildInfo::OPTIONS)?;
    equal("CL_PROGRAM_BUILD_OPTIONS", options.trim(), given)?;
    rig.check_advance(&program)
}

fn build_log(rig: &Rig) -> Outcome {
    let program = rig.source(&[&ADVANCE.replace("* factor", "* undeclared")])?;
    refused(program.build_program(rig.devices(), "", None), Status::BUILD_PROGRAM_FAILURE)?;
    let status = program.build_info(&rig.device, ProgramBuildInfo::STATUS)?;
    equal("the build's status", status, BuildStatus::ERROR)?;
    let log = program.build_info(&rig.device, ProgramBuildInfo::LOG)?;
    ensure(log.contains("undeclared"), format!("the log does not name the mistake: {log:?}"))
}

fn link(rig: &Rig, as_library: bool) -> Outcome {
    rig.needs("clLinkProgram")?;
    skip_unless(rig.device.info(DeviceInfo::LINKER_AVAILABLE)?, "a linker")?;
    let has_type = |program: &Program, expected| {
        let actual = program.build_info(&rig.device, ProgramBuildInfo::BINARY_TYPE)?;
        equal("the binary's type", actual, expected)
    };
    let (caller, mut callee) = (rig.source(&[CALLER])?, rig.source(&[LIBRARY])?);
    caller.compile_program(rig.devices(), "", &[rig.source(&[HEADER])?], &["scaled.h"], None)?;
    callee.compile_program(rig.devices(), "", &[], &[], None)?;
    has_type(&callee, ProgramBinaryType::COMPILED_OBJECT)?;
    if as_library {
        callee = rig.context.link_program(rig.devices(), "-create-library", &[callee], None)?;
        has_type(&callee, ProgramBinaryType::LIBRARY)?;
    }
    let program = rig.context.link_program(rig.devices(), "", &[caller, callee], None)?;
    has_type(&program, ProgramBinaryType::EXECUTABLE)?;
    rig.check_advance(&program)
}

fn binary(rig: &Rig) -> Outcome {
    let binaries = rig.program(ADVANCE)?.info(ProgramInfo::BINARIES)?;
    equal("the number of binaries", binaries.len(), 1)?;
    // SAFETY: the driver has just made it.
    let (program, statuses) =
        unsafe { rig.context.create_program_with_binary(rig.devices(), &[&binaries[0]]) }?;
    equal("the binary's status", statuses, vec![Status::SUCCESS])?;
    program.build_program(rig.devices(), "", None)?;
    rig.check_advance(&program)
}

fn bad_binary(rig: &Rig) -> Outcome {
    // SAFETY: OpenCL defines the error, and nothing of the program is run.
    let made = unsafe { rig.context.create_program_with_binary(rig.devices(), &[&noise(256, 1)]) };
    match made {
        // A driver may look at it only when it builds.
        Ok((program, _)) => {
            ensure(program.build_program(rig.devices(), "", None).is_err(), "it was built")
        }
        refusal => refused(refusal, Status::INVALID_BINARY),
    }
}

fn built_in(rig: &Rig) -> Outcome {
    rig.needs_provider("CL_VERSION_1_2")?;
    let all = rig.device.info(DeviceInfo::BUILT_IN_KERNELS)?;
    let name = all.split(';').next().unwrap_or_default().trim();
    skip_unless(!name.is_empty(), "a built-in kernel")?;
    let program = rig.context.create_program_with_built_in_kernels(rig.devices(), name)?;
    let kernel = program.create_kernel(name)?;
    equal("the kernel's name", &*kernel.info(KernelInfo::FUNCTION_NAME)?, name)
}

fn unload_compiler(rig: &Rig) -> Outcome {
    clforge_safe::unload_compiler()?;
    if rig.offer.has("CL_VERSION_1_2") {
        rig.needs("clUnloadPlatformCompiler")?;
        rig.platform.unload_platform_compiler()?;
    }
    let program = rig.source(&[ADVANCE])?;
    program.build_program(rig.devices(), "", None)?;
    rig.check_advance(&program)
}
