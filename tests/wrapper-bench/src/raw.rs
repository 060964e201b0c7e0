//! The baseline: the loader's symbols, linked and called as from C.

use std::ffi::{c_char, c_void};
use std::ptr::{self, null, null_mut};

use crate::{Binding, SAXPY};

pub type Handle = *mut c_void;
type Unused = *const c_void;

const CL_DEVICE_TYPE_ALL: u64 = 0xffff_ffff;
const CL_DEVICE_MAX_COMPUTE_UNITS: u32 = 0x1002;
const CL_QUEUE_CONTEXT: u32 = 0x1090;

#[link(name = "OpenCL")]
#[rustfmt::skip]
unsafe extern "system" {
    fn clGetPlatformIDs(_: u32, _: *mut Handle, _: Unused) -> i32;
    fn clGetDeviceIDs(_: Handle, _: u64, _: u32, _: *mut Handle, _: Unused) -> i32;
    fn clGetDeviceInfo(_: Handle, _: u32, _: usize, _: *mut u32, _: Unused) -> i32;
    fn clCreateContext(_: Unused, _: u32, _: *const Handle, _: Unused, _: Unused, _: Unused) -> Handle;
    fn clCreateCommandQueue(_: Handle, _: Handle, _: u64, _: Unused) -> Handle;
    fn clGetCommandQueueInfo(_: Handle, _: u32, _: usize, _: *mut Handle, _: Unused) -> i32;
    fn clCreateProgramWithSource(_: Handle, _: u32, _: *const *const u8, _: *const usize, _: Unused) -> Handle;
    fn clBuildProgram(_: Handle, _: u32, _: Unused, _: Unused, _: Unused, _: Unused) -> i32;
    fn clCreateKernel(_: Handle, _: *const c_char, _: Unused) -> Handle;
    fn clCreateBuffer(_: Handle, _: u64, _: usize, _: Unused, _: Unused) -> Handle;
    fn clSetKernelArg(_: Handle, _: u32, _: usize, _: *const c_void) -> i32;
    fn clEnqueueNDRangeKernel(_: Handle, _: Handle, _: u32, _: Unused, _: *const usize, _: Unused, _: u32, _: Unused, _: Unused) -> i32;
    fn clCreateUserEvent(_: Handle, _: Unused) -> Handle;
    fn clEnqueueMarkerWithWaitList(_: Handle, _: u32, _: *const Handle, _: Unused) -> i32;
    fn clSetUserEventStatus(_: Handle, _: i32) -> i32;
    fn clReleaseEvent(_: Handle) -> i32;
    fn clFinish(_: Handle) -> i32;
}

fn check(status: i32) {
    assert!(status == 0, "OpenCL error {status}");
}

/// Runs `work` while `queue` waits, so that the driver's threads do not fight it for their locks.
pub fn held_back<T>(queue: Handle, work: impl FnOnce() -> T) -> T {
    let mut context = null_mut();
    // SAFETY: the queue is live, and each pointer has room for its value.
    unsafe {
        let size = size_of::<Handle>();
        check(clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, size, &mut context, null()));
        let gate = clCreateUserEvent(context, null());
        check(clEnqueueMarkerWithWaitList(queue, 1, &gate, null()));
        let result = work();
        check(clSetUserEventStatus(gate, 0));
        check(clFinish(queue));
        check(clReleaseEvent(gate));
        result
    }
}

pub struct Saxpy {
    device: Handle,
    queue: Handle,
    kernel: Handle,
    buffers: [Handle; 2],
}

impl Saxpy {
    pub fn new() -> Self {
        let (mut platform, mut device) = (null_mut(), null_mut());
        // SAFETY: each pointer has room for its value, and a null handle fails the next call.
        unsafe {
            check(clGetPlatformIDs(1, &mut platform, null()));
            check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null()));
            let context = clCreateContext(null(), 1, &device, null(), null(), null());
            let program =
                clCreateProgramWithSource(context, 1, &SAXPY.as_ptr(), &SAXPY.len(), null());
            check(clBuildProgram(program, 0, null(), null(), null(), null()));
            Self {
                device,
                queue: clCreateCommandQueue(context, device, 0, null()),
                kernel: clCreateKernel(program, c"saxpy".as_ptr(), null()),
                buffers: [(); 2].map(|()| clCreateBuffer(context, 0, 4, null(), null())),
            }
        }
    }

    #[inline]
    fn set<T>(&self, index: u32, value: &T) {
        // SAFETY: the size is the value's.
        check(unsafe {
            clSetKernelArg(self.kernel, index, size_of::<T>(), ptr::from_ref(value).cast())
        });
    }
}

impl Binding for Saxpy {
    fn queue(&self) -> Handle {
        self.queue
    }

    fn compute_units(&self) -> u32 {
        let mut units = 0;
        // SAFETY: the size is the value's.
        check(unsafe {
            clGetDeviceInfo(self.device, CL_DEVICE_MAX_COMPUTE_UNITS, 4, &mut units, null())
        });
        units
    }

    fn launch(&mut self) {
        self.set(0, &2.0f32);
        self.set(1, &self.buffers[0]);
        self.set(2, &self.buffers[1]);
        let (queue, kernel, none) = (self.queue, self.kernel, null());
        // SAFETY: the one work-item touches the one element of each buffer.
        check(unsafe { clEnqueueNDRangeKernel(queue, kernel, 1, none, &1, none, 0, none, none) });
    }
}
