//! The short way through a launch that is like an earlier one.
//!
//! Each method of `cl` looks up its entry point, and checks that its objects are of one driver. After
//! a launch has worked, a queue of the same context proves as much with one comparison.

use std::ptr;

use super::arg::Value;
use super::{Arg, Kernel, KernelArgs, NdRange, bind};
use crate::{Error, ErrorKind, Queue, Result, Status, sys};

#[derive(Clone, Copy, Debug)]
pub struct Shortcut {
    /// The kernel keeps it alive, so no other context has this address.
    context: usize,
    set: sys::clSetKernelArg_fn,
    enqueue: sys::clEnqueueNDRangeKernel_fn,
}

impl Shortcut {
    /// For a kernel that the driver has just enqueued on `queue`.
    pub fn after_launch_on(queue: &Queue) -> Option<Self> {
        let loader = sys::library().ok()?;
        let (set, enqueue) = (loader.clSetKernelArg?, loader.clEnqueueNDRangeKernel?);
        Some(Self { context: queue.context().raw().addr(), set, enqueue })
    }
}

impl Kernel {
    /// Gives `None`, with nothing enqueued, for a launch that needs a new check, an event or a refusal.
    ///
    /// # Safety
    /// As for `launch`.
    #[inline(always)]
    pub(super) unsafe fn launch_as_before(
        &mut self,
        queue: &Queue,
        range: &NdRange,
        args: &impl KernelArgs,
    ) -> Option<Result<()>> {
        // Before the first call to the driver, where the compiler still knows a constant range.
        let (offset, global, local) = range.parts().ok().filter(|_| !range.is_empty())?;
        let shortcut = self.shortcut.filter(|it| it.context == queue.context().raw().addr())?;
        // SAFETY: the queue is of the shortcut's context, and the caller vouches for the types.
        if !unsafe { self.bind_as_before(shortcut, queue, args) } {
            return None;
        }
        let [offset, local] = [offset, local].map(|it| it.map_or(ptr::null(), <[_]>::as_ptr));
        // SAFETY: the objects are of one context, `parts` are of one length, and the caller vouches for the kernel.
        let status = unsafe {
            (shortcut.enqueue)(
                queue.as_cl().raw(),
                self.kernel.raw(),
                global.len() as u32,
                offset,
                global.as_ptr(),
                local,
                0,
                ptr::null(),
                ptr::null_mut(),
            )
        };
        Some(if status == 0 { Ok(()) } else { Err(self.refused(status)) })
    }

    /// # Safety
    /// As for `bind`, and `queue` is of the shortcut's context.
    #[inline(always)]
    unsafe fn bind_as_before(
        &mut self,
        shortcut: Shortcut,
        queue: &Queue,
        args: &impl KernelArgs,
    ) -> bool {
        let (raw, params, mut local_size) = (self.kernel.raw(), &self.params[..], 0);
        let is_plain = |arg: Arg| {
            arg.owner.is_none_or(|owner| owner.is_clone_of(queue)) && arg.sampler().is_none()
        };
        args.as_args().as_ref().len() == params.len()
            && args.all(
                #[inline(always)]
                |index, arg| {
                    if !params[index].has_accepted(arg.kind) || !is_plain(arg) {
                        return false;
                    }
                    local_size += arg.local_size();
                    let Value::Plain(value) = arg.value else {
                        // SAFETY: the type is checked or vouched for, and each launch sets every argument anew.
                        return unsafe { bind::set(&mut self.kernel, index, arg.value) }.is_ok();
                    };
                    let (size, value) = value.raw();
                    // SAFETY: the same, and any memory is of the kernel's context.
                    unsafe { (shortcut.set)(raw, index as u32, size, value) == 0 }
                },
            )
            && self.check_local_memory(queue, local_size).is_ok()
    }

    #[cold]
    fn refused(&self, status: i32) -> Error {
        let kind = ErrorKind::Driver(Status::from_raw(status));
        self.blame(Error::new(kind, Some("clEnqueueNDRangeKernel"), ""))
    }
}
