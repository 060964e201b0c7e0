//! Checking a launch's arguments, and setting them.

use super::arg::Value;
use super::{Arg, Kernel};
use crate::{Error, Queue, Result, cl, invalid};

impl Kernel {
    /// Checks and sets the arguments.
    ///
    /// # Safety
    /// Types that cannot be checked are the kernel's.
    pub(crate) unsafe fn bind(&mut self, queue: &Queue, args: &[Arg]) -> Result<()> {
        if args.len() != self.params.len() {
            return Err(self.wrong_count(args.len()));
        }
        for (index, (param, arg)) in self.params.iter_mut().zip(args).enumerate() {
            // A driver may take another context's pointer for its own.
            let shared = arg.other_owner(queue).map_or(Ok(()), |it| queue.check_shares_with(it));
            let checked = shared.and_then(|()| param.check(&self.kernel, arg.kind));
            // SAFETY: the type is checked or vouched for, and each launch sets every argument anew.
            let set = checked.and_then(|()| unsafe { set(&mut self.kernel, index, arg.value) });
            set.map_err(|error| param.blame(&self.name, error))?;
        }
        self.check_local_memory(queue, args.iter().map(|arg| arg.local_size()).sum())
    }

    /// PoCL launches regardless, and the kernel then writes past what there is.
    #[inline(always)]
    pub(super) fn check_local_memory(&self, queue: &Queue, wanted: u64) -> Result<()> {
        if wanted == 0 {
            return Ok(());
        }
        match queue.local_memory()? {
            room if wanted <= room => Ok(()),
            room => Err(self.too_much_local_memory(room)),
        }
    }

    #[cold]
    fn too_much_local_memory(&self, room: u64) -> Error {
        let why =
            format!("its arguments ask for more than the device's {room} bytes of local memory");
        self.blame(invalid(why))
    }

    #[cold]
    fn wrong_count(&self, given: usize) -> Error {
        let count = self.params.len();
        let noun = if count == 1 { "argument" } else { "arguments" };
        self.blame(invalid(format!("it takes {count} {noun}, not {given}")))
    }
}

/// # Safety
/// The value has the parameter's type, and the kernel is launched only while the value lives.
#[inline(always)]
pub(super) unsafe fn set(kernel: &mut cl::Kernel, index: usize, value: Value) -> Result<()> {
    let index = index as u32;
    // SAFETY: the caller vouches for the value.
    unsafe {
        match value {
            Value::Plain(value) => kernel.set_kernel_arg(index, value),
            Value::Svm(start) => kernel.set_kernel_arg_svm_pointer(index, start),
            Value::Usm(start) => kernel.set_kernel_arg_mem_pointer_intel(index, start),
        }
    }
}
