//! What may be made from the bytes of a program or a driver.

use clforge_sys::{cl_image_desc, cl_name_version};

/// bytemuck's traits leave out pointers, and cannot be given to the types of other crates.
///
/// # Safety
/// Any bytes of its size are a value of the type.
pub unsafe trait Plain: Copy {}

macro_rules! plain {
    ($($type:ty),*) => {$(
        // SAFETY: it is a number, or a C struct of numbers and pointers.
        unsafe impl Plain for $type {}
    )*};
}

plain!(i8, u8, i16, u16, i32, u32, i64, u64, isize, usize, cl_image_desc, cl_name_version);

// SAFETY: a raw pointer may have any address.
unsafe impl<T> Plain for *const T {}
// SAFETY: as above.
unsafe impl<T> Plain for *mut T {}
// SAFETY: an array is only its items.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}
