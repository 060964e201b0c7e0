//! Commands chosen at run time, and called with raw arguments.
//!
//! This module serves clforge's own crates and is outside the promise of compatibility.

use clforge_sys::words::Callable;

use crate::call::Call;
pub use crate::entries::{ENTRIES, EXPERIMENTAL};
use crate::{Platform, Result};

type Find = fn(Call) -> Result<Function>;

/// One command.
pub struct Entry {
    name: &'static str,
    /// The parameters that may be null.
    pub nullable: &'static [&'static str],
    find: Find,
}

/// One platform's function for a command.
#[derive(Clone, Copy)]
pub struct Function {
    address: u64,
    call: unsafe fn(u64, &[u64]) -> u64,
}

impl Entry {
    pub(crate) const fn new(
        name: &'static str,
        nullable: &'static [&'static str],
        find: Find,
    ) -> Self {
        Self { name, nullable, find }
    }

    #[allow(dead_code, reason = "a registry may have no such command")]
    pub(crate) const fn absent(name: &'static str) -> Self {
        Self::new(name, &[], |call| Err(call.invalid("only a loader may call it")))
    }

    /// Fails where the command's method would: for want of the version, extension or revision.
    pub fn on(&self, platform: Platform) -> Result<Function> {
        (self.find)(Call::on(&platform, self.name))
    }
}

impl Function {
    pub(crate) fn of<F: Callable>(function: F) -> Self {
        Self { address: function.address(), call: F::call }
    }

    /// Takes a word for each parameter, and gives the result, sign-extended if it is signed.
    ///
    /// # Safety
    /// The words must be arguments for which OpenCL defines the call.
    pub unsafe fn call(self, words: &[u64]) -> u64 {
        // SAFETY: `call` is that of the function's own type, and the caller vouches for the rest.
        unsafe { (self.call)(self.address, words) }
    }
}
