//! Short ways to call OpenCL.

use std::ptr::null_mut;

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
