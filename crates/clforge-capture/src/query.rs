//! Info queries: the program's, which the tracer may answer, and the tracer's own.

use std::ffi::c_void;
use std::ptr::null_mut;

use clforge_sys::{CL_INVALID_VALUE, CL_SUCCESS};
use clforge_trace::write::Undisturbed;

use crate::memory::Plain;

/// The arguments that every info query has.
#[derive(Clone, Copy)]
pub struct Query {
    pub name: u32,
    pub size: usize,
    pub value: *mut c_void,
    pub size_ret: *mut usize,
}

impl Query {
    /// # Safety
    /// The pointers must be null or valid.
    pub(crate) unsafe fn answer(self, bytes: &[u8]) -> i32 {
        if !self.value.is_null() && self.size < bytes.len() {
            return CL_INVALID_VALUE;
        }
        // SAFETY: the caller vouches for the pointers, and there is room.
        unsafe {
            if !self.value.is_null() {
                self.value.cast::<u8>().copy_from(bytes.as_ptr(), bytes.len());
            }
            if !self.size_ret.is_null() {
                self.size_ret.write_unaligned(bytes.len());
            }
        }
        CL_SUCCESS
    }

    /// Changes the answer of a query that gave `status`.
    ///
    /// # Safety
    /// As for `answer`.
    pub(crate) unsafe fn amend<T: Plain>(self, status: i32, change: impl FnOnce(T) -> T) {
        let value = self.value.cast::<T>();
        if status == CL_SUCCESS && !value.is_null() && self.size >= size_of::<T>() {
            // SAFETY: the driver has just written there.
            unsafe { value.write_unaligned(change(value.read_unaligned())) };
        }
    }
}

/// The answer to a query whose length is not known.
pub(crate) fn read_list<T: Plain>(
    query: impl Fn(usize, *mut c_void, *mut usize) -> i32,
) -> Option<Vec<T>> {
    read_list_within(1 << 20, query)
}

pub(crate) fn read_list_within<T: Plain>(
    most_bytes: usize,
    query: impl Fn(usize, *mut c_void, *mut usize) -> i32,
) -> Option<Vec<T>> {
    let _undisturbed = Undisturbed::new();
    let mut size = 0;
    if query(0, null_mut(), &mut size) != CL_SUCCESS || size > most_bytes {
        return None;
    }
    // SAFETY: any bytes are a `Plain` value.
    let mut items: Vec<T> = vec![unsafe { std::mem::zeroed() }; size / size_of::<T>()];
    (query(size_of_val(&items[..]), items.as_mut_ptr().cast(), null_mut()) == CL_SUCCESS)
        .then_some(items)
}
