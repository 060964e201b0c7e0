//! Between C's functions and lists of 64-bit words, in both directions.

use clforge_sys::words::{Callable, Word};

use crate::{caller, driver};

/// The receiver of a call that is not one of the platforms.
const PROGRAM: usize = usize::MAX;

type Call = unsafe fn(address: u64, words: &[u64]) -> u64;

/// A command.
pub struct Entry {
    /// The address of each platform's function.
    pub address: [fn() -> u64; 2],
    pub call: Call,
    pub nullable: &'static [&'static str],
}

pub struct Callback {
    /// The address of a function that notes its arguments.
    pub address: fn() -> u64,
    pub call: Call,
    pub moment: Moment,
}

/// When the mock runs a callback.
#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    Call,
    Destruction,
}

impl Entry {
    pub const fn of<F: Signature, const ID: usize>(nullable: &'static [&'static str]) -> Self {
        Self { address: [F::receiver::<ID, 0>, F::receiver::<ID, 1>], call: F::call, nullable }
    }
}

impl Callback {
    pub const fn of<F: Signature, const ID: usize>(moment: Moment) -> Self {
        Self { address: F::receiver::<ID, PROGRAM>, call: F::call, moment }
    }
}

pub trait Signature: Callable {
    /// The address of a function of this type that passes its arguments to the platform `TO`.
    fn receiver<const ID: usize, const TO: usize>() -> u64;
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
        #[allow(non_snake_case, unused, reason = "one name serves as type and value, if any")]
        impl<R: Word, $($arg: Word),*> Signature for unsafe extern "system" fn($($arg),*) -> R {
            fn receiver<const ID: usize, const TO: usize>() -> u64 {
                unsafe extern "system" fn receive<
                    const ID: usize, const TO: usize, R: Word, $($arg: Word),*
                >($($arg: $arg),*) -> R {
                    // SAFETY: the caller follows OpenCL's rules for the pointers that it passes.
                    R::from_word(unsafe { deliver(ID, TO, &[$($arg.word()),*]) })
                }
                (receive::<ID, TO, R, $($arg),*> as Self).address()
            }
        }
    };
}

signatures!(A B C D E F G H I J K L M N O P);

/// # Safety
/// `words` are valid arguments of the command or callback `id`.
unsafe fn deliver(id: usize, to: usize, words: &[u64]) -> u64 {
    if to == PROGRAM {
        // SAFETY: the caller vouches for the arguments.
        unsafe { caller::note_callback(id, words) };
        return 0;
    }
    // SAFETY: as above.
    unsafe { driver::call(id, to, words) }
}
