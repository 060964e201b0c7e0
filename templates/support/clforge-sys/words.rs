//! Calls any OpenCL function with a list of 64-bit words, through its true signature.
//!
//! This module serves clforge's own crates and is outside the promise of compatibility.

use std::{mem, ptr};

/// The type of a command or a callback.
pub trait Callable: Copy {
    fn address(self) -> u64;

    /// # Safety
    /// `address` is a function of this type, and `words` are valid arguments for it.
    unsafe fn call(address: u64, words: &[u64]) -> u64;
}

/// An argument or a result. A signed one is sign-extended, and a float is its bits.
pub trait Word {
    fn from_word(word: u64) -> Self;
    fn word(self) -> u64;
}

macro_rules! words {
    ($(<$($generic:ident),*> $type:ty: $word:pat => $from:expr, $this:pat => $to:expr;)*) => {$(
        impl<$($generic),*> Word for $type {
            fn from_word($word: u64) -> Self {
                $from
            }

            fn word(self) -> u64 {
                let $this = self;
                $to
            }
        }
    )*};
}

words! {
    <> (): _ => {}, () => 0;
    <> i8: word => word as i8, this => i64::from(this) as u64;
    <> u8: word => word as u8, this => this.into();
    <> i16: word => word as i16, this => i64::from(this) as u64;
    <> u16: word => word as u16, this => this.into();
    <> i32: word => word as i32, this => i64::from(this) as u64;
    <> u32: word => word as u32, this => this.into();
    <> i64: word => word as i64, this => this as u64;
    <> u64: word => word, this => this;
    <> f32: word => f32::from_bits(word as u32), this => this.to_bits().into();
    <> f64: word => f64::from_bits(word), this => this.to_bits();
    <> isize: word => word as isize, this => this as u64;
    <> usize: word => word as usize, this => this as u64;
    <T> *mut T: word => ptr::with_exposed_provenance_mut(word as usize), this => this.cast_const().word();
    <T> *const T: word => ptr::with_exposed_provenance(word as usize), this => this.expose_provenance() as u64;
}

macro_rules! signatures {
    () => {
        signatures!(@one);
    };
    ($first:ident $($rest:ident)*) => {
        signatures!(@one $first $($rest)*);
        signatures!($($rest)*);
    };
    (@one $($arg:ident)*) => {
        impl<R: Word, $($arg: Word),*> Callable for unsafe extern "system" fn($($arg),*) -> R {
            fn address(self) -> u64 {
                Some(self).word()
            }

            unsafe fn call(address: u64, words: &[u64]) -> u64 {
                let &[$($arg),*] = words else { panic!("the schema has another signature") };
                let function = Option::<Self>::from_word(address).expect("the function is null");
                // SAFETY: the caller vouches for the function and its arguments.
                unsafe { function($(<$arg>::from_word($arg)),*) }.word()
            }
        }

        impl<R, $($arg),*> Word for Option<unsafe extern "system" fn($($arg),*) -> R> {
            fn from_word(word: u64) -> Self {
                // SAFETY: zero is `None`, and the function is unsafe to call.
                unsafe { mem::transmute::<*const (), Self>(Word::from_word(word)) }
            }

            fn word(self) -> u64 {
                self.map_or(0, |function| (function as *const ()).word())
            }
        }
    };
}

signatures!(A B C D E F G H I J K L M N O P);
