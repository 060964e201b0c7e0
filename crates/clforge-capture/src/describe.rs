//! What `clforge check` and `clforge dump` need to know, and programs seldom ask: it is noted beside their calls.

use std::ffi::c_void;
use std::ptr::null_mut;

use clforge_sys::*;
use clforge_trace::format::{Lack, note, tag};

use crate::memory::MAX_BYTES;
use crate::query::{read_list, read_list_within};
use crate::quirks::{Quirks, name_of};
use crate::{Call, attach};

impl Call {
    /// Notes the answer to one query. `about` and `device` may each be zero.
    pub(crate) fn note_answer(
        &mut self,
        about: usize,
        device: cl_device_id,
        name: u32,
        answer: &[u8],
    ) {
        if let Some(stream) = &mut self.thread().stream {
            let mut record = stream.record(tag::NOTE);
            for word in [note::ANSWER, about as u64, device.addr() as u64, name.into()] {
                record.integer(word);
            }
            record.bytes(answer);
            record.commit_untimed();
        }
    }

    /// Names the devices that a call has listed. Readers number those of one model in that order, which unlike the
    /// order of their use is the same in each process.
    ///
    /// # Safety
    /// The call must have succeeded.
    pub unsafe fn describe_devices(
        &mut self,
        devices: *const cl_device_id,
        capacity: u32,
        count: *const u32,
    ) {
        // SAFETY: the driver has just named it.
        self.each_output(devices, capacity, count, |call, it| unsafe { call.describe_device(it) });
    }

    /// # Safety
    /// The device must be valid.
    pub unsafe fn describe_device(&mut self, device: cl_device_id) {
        let query = attach::loader().and_then(|loader| loader.clGetDeviceInfo);
        let name = query.filter(|_| self.recorded && !device.is_null()).and_then(|query| {
            // SAFETY: the caller vouches for the device, and the buffer has the size given.
            read_list(|size, value, size_ret| unsafe {
                query(device, CL_DEVICE_NAME, size, value, size_ret)
            })
        });
        if let Some(name) = name {
            self.note_answer(0, device, CL_DEVICE_NAME, &name);
        }
    }

    /// # Safety
    /// The kernel must be valid.
    pub(crate) unsafe fn describe_kernel(&mut self, kernel: cl_kernel) {
        let query = attach::loader().and_then(|loader| loader.clGetKernelInfo);
        let count = query.filter(|_| self.recorded).and_then(|query| {
            // SAFETY: the caller vouches for the kernel, and the buffer has the size given.
            read_list(|size, value, size_ret| unsafe {
                query(kernel, CL_KERNEL_NUM_ARGS, size, value, size_ret)
            })
        });
        if let Some(count) = count {
            self.note_answer(kernel.addr(), null_mut(), CL_KERNEL_NUM_ARGS, &count);
        }
    }

    /// Notes each device's status, log and binary, if `code` says that the compiler ran. A build that has a callback
    /// is described there: it may not have ended before, and the callback may release the program.
    ///
    /// # Safety
    /// The program must be null or valid if the compiler ran.
    pub unsafe fn describe_build(&mut self, program: cl_program, code: i32) {
        let compiled = [
            CL_SUCCESS,
            CL_BUILD_PROGRAM_FAILURE,
            CL_COMPILE_PROGRAM_FAILURE,
            CL_LINK_PROGRAM_FAILURE,
            CL_INVALID_BUILD_OPTIONS,
            CL_INVALID_COMPILER_OPTIONS,
            CL_INVALID_LINKER_OPTIONS,
        ];
        if self.recorded && !program.is_null() && compiled.contains(&code) {
            // SAFETY: the caller vouches for the program.
            unsafe { self.note_build(program) };
        }
    }

    /// # Safety
    /// The program must be valid.
    unsafe fn note_build(&mut self, program: cl_program) -> Option<()> {
        let _undisturbed = clforge_trace::write::Undisturbed::new();
        let loader = attach::loader()?;
        let (program_info, build_info) = (loader.clGetProgramInfo?, loader.clGetProgramBuildInfo?);
        let ask = |name| {
            // SAFETY: the caller vouches for the program, and each buffer has the size given.
            move |size, value: *mut c_void, size_ret: *mut usize| unsafe {
                program_info(program, name, size, value, size_ret)
            }
        };
        let devices: Vec<cl_device_id> = read_list(ask(CL_PROGRAM_DEVICES))?;
        let mut has_code = false;
        for &device in &devices {
            // SAFETY: the driver has just named it.
            unsafe { self.describe_device(device) };
            for name in [CL_PROGRAM_BUILD_STATUS, CL_PROGRAM_BUILD_LOG] {
                // SAFETY: as for `ask`.
                let answer = read_list_within(MAX_BYTES, |size, value, size_ret| unsafe {
                    build_info(program, device, name, size, value, size_ret)
                });
                if let Some(answer) = answer {
                    has_code |= name == CL_PROGRAM_BUILD_STATUS && answer == [0; 4];
                    self.note_answer(program.addr(), device, name, &answer);
                }
            }
        }
        if !(has_code && self.process().keeps_binaries) {
            return None;
        }
        let mut il_bytes = 0;
        ask(CL_PROGRAM_IL)(0, null_mut(), &mut il_bytes);
        // SAFETY: the driver has just named it.
        let name = devices.first().filter(|_| il_bytes > 0).and_then(|it| unsafe { name_of(*it) });
        if name.as_ref().is_some_and(|name| Quirks::of(name).binaries_freeze_constants) {
            let why = "asking PoCL for those could change a later build";
            self.process()
                .notice(Lack::Details, format!("programs made from IL have no binaries: {why}"));
            return None;
        }
        let sizes: Vec<usize> = read_list(ask(CL_PROGRAM_BINARY_SIZES))?;
        if sizes.len() != devices.len() || sizes.iter().any(|&size| size > MAX_BYTES) {
            return None;
        }
        let mut binaries: Vec<Vec<u8>> = sizes.into_iter().map(|size| vec![0; size]).collect();
        let place = |binary: &mut Vec<u8>| match binary.is_empty() {
            true => null_mut(),
            false => binary.as_mut_ptr(),
        };
        let mut places: Vec<*mut u8> = binaries.iter_mut().map(place).collect();
        let size = size_of_val(&places[..]);
        if ask(CL_PROGRAM_BINARIES)(size, places.as_mut_ptr().cast(), null_mut()) == CL_SUCCESS {
            for (device, binary) in devices.into_iter().zip(binaries) {
                self.note_answer(program.addr(), device, CL_PROGRAM_BINARIES, &binary);
            }
        }
        Some(())
    }
}
