//! Names for kernels. They are recorded whatever the filter, since every launch is shown with one.

use clforge_sys::{CL_KERNEL_FUNCTION_NAME, cl_kernel};
use clforge_trace::format::tag;

use crate::query::read_list;
use crate::{Call, attach};

impl Call {
    /// Labels the kernels that a call has put into an array.
    ///
    /// # Safety
    /// The call must have succeeded.
    pub unsafe fn label_kernels(
        &mut self,
        kernels: *const cl_kernel,
        capacity: u32,
        count: *const u32,
    ) {
        // SAFETY: the driver has just made it.
        self.each_output(kernels, capacity, count, |call, it| unsafe { call.label_kernel(it) });
    }

    /// # Safety
    /// The kernel must be null or valid.
    pub unsafe fn label_kernel(&mut self, kernel: cl_kernel) {
        if kernel.is_null() || self.thread().stream.is_none() {
            return;
        }
        // SAFETY: the caller vouches for the kernel.
        let name = unsafe { function_name(kernel) }.unwrap_or_default();
        // SAFETY: as above.
        unsafe { self.describe_kernel(kernel) };
        let returned = self.recorded.then_some(self.returned);
        if let Some(stream) = &mut self.thread().stream {
            let ticks = returned.unwrap_or_else(|| stream.ticks());
            let mut record = stream.record(tag::LABEL);
            record.integer(kernel.addr() as u64);
            record.bytes(name.split(|&byte| byte == 0).next().unwrap_or_default());
            record.commit(ticks);
        }
    }
}

/// # Safety
/// The kernel must be valid.
unsafe fn function_name(kernel: cl_kernel) -> Option<Vec<u8>> {
    let query = attach::loader()?.clGetKernelInfo?;
    // SAFETY: the caller vouches for the kernel, and the buffer has the size given.
    read_list(|size, value, size_ret| unsafe {
        query(kernel, CL_KERNEL_FUNCTION_NAME, size, value, size_ret)
    })
}
