//! Short ways to call OpenCL.

use std::ffi::c_void;
use std::ptr::null_mut;

use clforge_api::Status;
use clforge_sys as sys;

/// Calls a function of the system's loader.
macro_rules! cl {
    ($name:ident($($arg:expr),* $(,)?)) => {{
        let function = clforge_sys::library().unwrap().$name.expect(stringify!($name));
        #[allow(unused_unsafe, reason = "calls are nested")]
        // SAFETY: each test passes what the command takes.
        unsafe { function($($arg),*) }
    }};
}

pub fn platforms() -> Vec<sys::cl_platform_id> {
    let (mut platforms, mut count) = (vec![null_mut(); 8], 0);
    assert_eq!(cl!(clGetPlatformIDs(8, platforms.as_mut_ptr(), &mut count)), sys::CL_SUCCESS);
    platforms.truncate(count as usize);
    platforms
}

pub fn devices(platform: sys::cl_platform_id) -> Vec<sys::cl_device_id> {
    let (mut devices, mut count, all) = (vec![null_mut(); 8], 0, sys::CL_DEVICE_TYPE_ALL);
    let status = cl!(clGetDeviceIDs(platform, all, 8, devices.as_mut_ptr(), &mut count));
    assert_eq!(status, sys::CL_SUCCESS);
    devices.truncate(count as usize);
    devices
}

/// Calls a function that makes an object, with all but its last argument. Gives null if it fails.
macro_rules! create {
    ($name:ident($($arg:expr),* $(,)?)) => {
        cl!($name($($arg,)* std::ptr::null_mut()))
    };
}

pub fn context(device: sys::cl_device_id) -> sys::cl_context {
    create!(clCreateContext(std::ptr::null(), 1, &device, None, null_mut()))
}

/// Asks for the size and then for the bytes. It takes all but the last three arguments.
macro_rules! query {
    ($name:ident($($arg:expr),* $(,)?)) => {
        crate::opencl::answer(|room, bytes, size| cl!($name($($arg,)* room, bytes, size)))
    };
}

pub fn answer(call: impl Fn(usize, *mut c_void, *mut usize) -> i32) -> Result<Vec<u8>, Status> {
    let check = |status| if status == 0 { Ok(()) } else { Err(Status::from_raw(status)) };
    let mut size = 0;
    check(call(0, null_mut(), &mut size))?;
    let mut bytes = vec![0; size];
    if size > 0 {
        check(call(size, bytes.as_mut_ptr().cast(), null_mut()))?;
    }
    Ok(bytes)
}

/// A platform's extension function.
macro_rules! extension {
    ($platform:expr, $extension:ident.$name:ident) => {{
        use clforge_sys::Extension;
        let lookup = |name: &std::ffi::CStr| {
            cl!(clGetExtensionFunctionAddressForPlatform($platform, name.as_ptr()))
        };
        // SAFETY: the addresses are the platform's own.
        unsafe { clforge_sys::ext::$extension::load(lookup) }.$name
    }};
}
