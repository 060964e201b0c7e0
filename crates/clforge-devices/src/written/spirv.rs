//! SPIR-V. The module is assembled here, so that the suite needs no compiler for it.

use clforge_safe::*;

use crate::check::{Outcome, PATTERN, advanced, numbers, same, skip_unless};
use crate::rig::{COUNT, enqueue_advance};
use crate::{Rig, Test};

/// The specialisation constant that the module's `advance` adds to each result. It is 0 by default.
const BIAS_ID: u32 = 7;

pub fn tests() -> Vec<Test> {
    let loaders = ["clCreateProgramWithIL", "clCreateProgramWithILKHR"];
    vec![
        Test::over("spirv.run", "A kernel in SPIR-V 1.0 is built and run", loaders, run),
        Test::one("spirv.specialise", "A specialisation constant changes its result", specialise),
    ]
}

fn load(rig: &Rig, command: &str) -> Outcome<Program> {
    rig.needs(command)?;
    skip_unless(rig.device.info(DeviceInfo::IL_VERSION)?.contains("SPIR-V"), "SPIR-V")?;
    skip_unless(rig.device.info(DeviceInfo::ADDRESS_BITS)? == 64, "64-bit addresses")?;
    // SAFETY: the module is valid, and its kernel is an `advance`.
    Ok(unsafe {
        match command.ends_with("KHR") {
            true => rig.context.create_program_with_il_khr(&module()),
            false => rig.context.create_program_with_il(&module()),
        }
    }?)
}

fn run(rig: &Rig, command: &str) -> Outcome {
    let program = load(rig, command)?;
    same("CL_PROGRAM_IL", &program.info(ProgramInfo::IL)?, &module())?;
    program.build_program(rig.devices(), "", None)?;
    rig.check_advance(&program)
}

fn specialise(rig: &Rig) -> Outcome {
    rig.needs("clSetProgramSpecializationConstant")?;
    let program = load(rig, "clCreateProgramWithIL")?;
    program.set_program_specialization_constant(BIAS_ID, &PATTERN.to_ne_bytes())?;
    program.build_program(rig.devices(), "", None)?;
    let data = numbers(COUNT, 1);
    let buffer = rig.buffer(&data)?;
    enqueue_advance(&rig.queue, &program, &buffer, 3, NoEvent::NOW)?;
    let expected: Vec<_> = advanced(&data, 3).iter().map(|it| it.wrapping_add(PATTERN)).collect();
    same("the kernel's result", &rig.read(&buffer)?, &expected)
}

#[rustfmt::skip]
fn module() -> Vec<u8> {
    let [
        void, uint, ulong, ulong3, ids_pointer, uint_pointer, signature, bias, ids, function, data, factor,
        entry, all, index, place, item, product, narrow, sum, result, bound,
    ] = std::array::from_fn(|position| position as u32 + 1);
    let [a, b] = [*b"adva", *b"nce\0"].map(u32::from_le_bytes);
    let instructions: &[&[u32]] = &[
        &[17, 4],                                   // OpCapability Addresses
        &[17, 6],                                   // OpCapability Kernel
        &[17, 11],                                  // OpCapability Int64
        &[14, 2, 2],                                // OpMemoryModel Physical64 OpenCL
        &[15, 6, function, a, b, ids],              // OpEntryPoint Kernel
        &[71, ids, 11, 28],                         // OpDecorate BuiltIn GlobalInvocationId
        &[71, bias, 1, BIAS_ID],                    // OpDecorate SpecId
        &[19, void],                                // OpTypeVoid
        &[21, uint, 32, 0],                         // OpTypeInt
        &[21, ulong, 64, 0],                        // OpTypeInt
        &[23, ulong3, ulong, 3],                    // OpTypeVector
        &[32, ids_pointer, 1, ulong3],              // OpTypePointer Input
        &[32, uint_pointer, 5, uint],               // OpTypePointer CrossWorkgroup
        &[33, signature, void, uint_pointer, uint], // OpTypeFunction
        &[50, uint, bias, 0],                       // OpSpecConstant
        &[59, ids_pointer, ids, 1],                 // OpVariable Input
        &[54, void, function, 0, signature],        // OpFunction
        &[55, uint_pointer, data],                  // OpFunctionParameter
        &[55, uint, factor],                        // OpFunctionParameter
        &[248, entry],                              // OpLabel
        &[61, ulong3, all, ids],                    // OpLoad
        &[81, ulong, index, all, 0],                // OpCompositeExtract
        &[70, uint_pointer, place, data, index],    // OpInBoundsPtrAccessChain
        &[61, uint, item, place],                   // OpLoad
        &[132, uint, product, item, factor],        // OpIMul
        &[113, uint, narrow, index],                // OpUConvert
        &[128, uint, sum, product, narrow],         // OpIAdd
        &[128, uint, result, sum, bias],            // OpIAdd
        &[62, place, result],                       // OpStore
        &[253],                                     // OpReturn
        &[56],                                      // OpFunctionEnd
    ];
    let mut words = vec![0x0723_0203, 0x0001_0000, 0, bound, 0];
    for instruction in instructions {
        words.push((instruction.len() as u32) << 16 | instruction[0]);
        words.extend(&instruction[1..]);
    }
    bytemuck::cast_slice(&words).to_vec()
}
