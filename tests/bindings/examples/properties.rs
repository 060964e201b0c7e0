//! Prints every property of every platform and device, through the generated dispatch table, type
//! maps and formatters: `cargo run --example properties`.

use std::error::Error;
use std::ffi::c_void;
use std::io::{self, Write};
use std::process::ExitCode;
use std::ptr::null_mut;

use clforge_api::{DeviceInfo, DeviceType, PlatformInfo, Status};

fn main() -> ExitCode {
    let closed_pipe = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    match print(&mut io::stdout().lock()) {
        Err(error) if !error.downcast_ref().is_some_and(closed_pipe) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn print(out: &mut impl Write) -> Result<(), Box<dyn Error>> {
    let cl = clforge_sys::library()?;
    let (Some(platform_ids), Some(platform_info), Some(device_ids), Some(device_info)) =
        (cl.clGetPlatformIDs, cl.clGetPlatformInfo, cl.clGetDeviceIDs, cl.clGetDeviceInfo)
    else {
        return Err("the OpenCL loader is incomplete".into());
    };

    // SAFETY: `list` passes room for as many items as it says.
    let platforms = list(|room, items, count| unsafe { platform_ids(room, items, count) });
    if platforms.is_empty() {
        return Err("no OpenCL driver is installed; on Debian, try pocl-opencl-icd".into());
    }
    for (p, platform) in platforms.into_iter().enumerate() {
        writeln!(out, "Platform {p}")?;
        for name in PlatformInfo::known() {
            // SAFETY: `query` passes room for as many bytes as it says.
            let answer = query(|room, bytes, size| unsafe {
                platform_info(platform, name.raw(), room, bytes, size)
            });
            match answer.map(|bytes| name.decode(&bytes)) {
                Some(Ok(value)) => writeln!(out, "  {name:<56} {value}")?,
                Some(Err(error)) => writeln!(out, "  {name:<56} ({error})")?,
                None => {}
            }
        }

        let all = DeviceType::ALL.raw();
        // SAFETY: as for the platforms.
        let devices =
            list(|room, items, count| unsafe { device_ids(platform, all, room, items, count) });
        for (d, device) in devices.into_iter().enumerate() {
            writeln!(out, "Platform {p}, device {d}")?;
            for name in DeviceInfo::known() {
                // SAFETY: as for the platform.
                let answer = query(|room, bytes, size| unsafe {
                    device_info(device, name.raw(), room, bytes, size)
                });
                // SAFETY: the bytes are the driver's answer for this name.
                match answer.map(|bytes| unsafe { name.decode_deep(&bytes) }) {
                    Some(Ok(value)) => writeln!(out, "  {name:<56} {value}")?,
                    Some(Err(error)) => writeln!(out, "  {name:<56} ({error})")?,
                    None => {}
                }
            }
        }
    }
    Ok(())
}

/// OpenCL reports an empty list as an error.
fn list<T>(call: impl Fn(u32, *mut *mut T, *mut u32) -> i32) -> Vec<*mut T> {
    let mut count = 0;
    call(0, null_mut(), &mut count);
    let mut items = vec![null_mut(); count as usize];
    let status = Status::from_raw(call(count, items.as_mut_ptr(), null_mut()));
    if status == Status::SUCCESS { items } else { Vec::new() }
}

/// Gives nothing if the driver lacks the name.
fn query(call: impl Fn(usize, *mut c_void, *mut usize) -> i32) -> Option<Vec<u8>> {
    let succeeded = |status| Status::from_raw(status) == Status::SUCCESS;
    let mut size = 0;
    succeeded(call(0, null_mut(), &mut size)).then_some(())?;
    let mut bytes = vec![0; size];
    (size == 0 || succeeded(call(size, bytes.as_mut_ptr().cast(), null_mut()))).then_some(bytes)
}
