//! Checking a launch's arguments, and setting them.

use super::arg::Value;
use super::{Arg, Kernel, KernelArgs};
use crate::cl::ArgValue;
use crate::{Error, Queue, Result, invalid};

/// What a launch must know of the arguments that have been set.
pub(crate) struct Bound {
    /// All their memory belongs to the launch's queue.
    pub is_all_own: bool,
    has_sampler: bool,
}

impl Bound {
    #[inline]
    pub(super) fn needs_event(&self) -> bool {
        !self.is_all_own || self.has_sampler
    }
}

impl Kernel {
    /// Checks and sets the arguments.
    ///
    /// # Safety
    /// Types that cannot be checked are the kernel's.
    #[inline]
    pub(crate) unsafe fn bind(&mut self, queue: &Queue, args: &impl KernelArgs) -> Result<Bound> {
        let count = args.as_args().as_ref().len();
        if count != self.params.len() {
            return Err(self.wrong_count(count));
        }
        let (mut is_all_own, mut has_sampler, mut local) = (true, false, 0);
        args.each(
            #[inline(always)]
            |index, arg| {
                is_all_own &= arg.owner.is_none_or(|owner| owner == queue);
                has_sampler |= arg.sampler().is_some();
                if let Some(ArgValue::Local(size)) = arg.plain() {
                    local += size as u64;
                }
                // SAFETY: the caller vouches for the types.
                let bound = unsafe { self.bind_one(queue, index, arg) };
                bound.map_err(|error| self.params[index].blame(&self.name, error))
            },
        )?;
        if local > 0 {
            self.check_local_memory(queue, local)?;
        }
        Ok(Bound { is_all_own, has_sampler })
    }

    /// PoCL launches regardless, and the kernel then writes past what there is.
    fn check_local_memory(&self, queue: &Queue, wanted: u64) -> Result<()> {
        match queue.local_memory()? {
            room if wanted <= room => Ok(()),
            room => Err(self.blame(invalid(format!(
                "its arguments ask for more than the device's {room} bytes of local memory"
            )))),
        }
    }

    /// # Safety
    /// As for `bind`.
    #[inline(always)]
    unsafe fn bind_one(&mut self, queue: &Queue, index: usize, arg: Arg) -> Result<()> {
        if let Some(owner) = arg.owner.filter(|owner| *owner != queue) {
            // A driver may take another context's pointer for its own.
            queue.check_shares_with(owner)?;
        }
        self.params[index].check(&self.kernel, arg.kind)?;
        let (kernel, index) = (&mut self.kernel, index as u32);
        // SAFETY: the type is checked or vouched for, and each launch sets every argument anew.
        unsafe {
            match arg.value {
                Value::Plain(value) => kernel.set_kernel_arg(index, value),
                Value::Svm(start) => kernel.set_kernel_arg_svm_pointer(index, start),
                Value::Usm(start) => kernel.set_kernel_arg_mem_pointer_intel(index, start),
            }
        }
    }

    #[cold]
    fn wrong_count(&self, given: usize) -> Error {
        let count = self.params.len();
        let noun = if count == 1 { "argument" } else { "arguments" };
        self.blame(invalid(format!("it takes {count} {noun}, not {given}")))
    }
}
