//! Info names that fix the Rust type of their value.

use std::fmt;
use std::marker::PhantomData;

use crate::group::Group;
use crate::{Address, DecodeError, PropertyList, Text};

/// An info name of the group `G`, whose value is a `T` and whose query takes an `I`.
///
/// Keys differ in type, so they are no patterns. Compare a `G` with one by `==`, in a `match` as a guard, and list
/// them [`untyped`](Self::untyped).
pub struct Key<G, T, I: ?Sized = ()> {
    name: G,
    types: PhantomData<fn(&I) -> T>,
}

impl<G: Group, T, I: ?Sized> Key<G, T, I> {
    pub(crate) const fn new(name: G) -> Self {
        Self { name, types: PhantomData }
    }

    /// The name without its type.
    pub const fn untyped(self) -> G {
        self.name
    }

    /// Reads the bytes that a query for this name gave.
    ///
    /// # Errors
    /// If there are too few or too many for a `T`.
    pub fn decode(self, bytes: &[u8]) -> Result<T, DecodeError>
    where
        T: FromBytes,
    {
        T::from_bytes(bytes).ok_or(DecodeError::WrongSize { found: bytes.len() })
    }
}

impl<G: Copy, T, I: ?Sized> Clone for Key<G, T, I> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<G: Copy, T, I: ?Sized> Copy for Key<G, T, I> {}

impl<G: Group, T, I: ?Sized> PartialEq<G> for Key<G, T, I> {
    fn eq(&self, name: &G) -> bool {
        self.name == *name
    }
}

impl<G: Group, T, I: ?Sized> fmt::Display for Key<G, T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.constant().fmt(f)
    }
}

impl<G: Group, T, I: ?Sized> fmt::Debug for Key<G, T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A type that the bytes of an answer hold by themselves, with no pointer to follow.
///
/// It is for use in bounds. Only this crate implements it.
pub trait FromBytes: Sealed + Sized {
    #[doc(hidden)]
    const SIZE: Option<usize>;

    #[doc(hidden)]
    fn from_bytes(bytes: &[u8]) -> Option<Self>;
}

/// A type of fixed size in C.
#[doc(hidden)]
pub trait Fixed: Sealed + Sized {
    const SIZE: usize;

    /// Reads the start of `bytes`, which has at least `SIZE` of them.
    fn read(bytes: &[u8]) -> Self;
}

/// Other crates cannot name it.
pub trait Sealed {}

impl Sealed for bool {}
impl Sealed for Address {}
impl Sealed for String {}
impl<T> Sealed for Option<T> {}
impl<T> Sealed for Vec<T> {}
impl<T, const N: usize> Sealed for [T; N] {}
impl<G> Sealed for PropertyList<G> {}

impl<T: Fixed> FromBytes for T {
    const SIZE: Option<usize> = Some(T::SIZE);

    #[inline]
    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        (bytes.len() == T::SIZE).then(|| T::read(bytes))
    }
}

impl<T: Fixed> FromBytes for Vec<T> {
    const SIZE: Option<usize> = None;

    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let whole = bytes.len().is_multiple_of(T::SIZE);
        whole.then(|| bytes.chunks_exact(T::SIZE).map(T::read).collect())
    }
}

impl FromBytes for String {
    const SIZE: Option<usize> = None;

    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        Some(Text::from_c(bytes).into_string_lossy())
    }
}

impl<T: Fixed, const N: usize> Fixed for [T; N] {
    const SIZE: usize = N * T::SIZE;

    fn read(bytes: &[u8]) -> Self {
        std::array::from_fn(|index| T::read(&bytes[index * T::SIZE..]))
    }
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Sealed for $type {}

        impl Fixed for $type {
            const SIZE: usize = size_of::<Self>();

            #[inline]
            fn read(bytes: &[u8]) -> Self {
                Self::from_ne_bytes(*bytes.first_chunk().expect("the size was checked"))
            }
        }
    )*};
}

numbers!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f32, f64);

impl Fixed for bool {
    const SIZE: usize = size_of::<u32>();

    #[inline]
    fn read(bytes: &[u8]) -> Self {
        u32::read(bytes) != 0
    }
}

impl Fixed for Address {
    const SIZE: usize = size_of::<usize>();

    #[inline]
    fn read(bytes: &[u8]) -> Self {
        Self(usize::read(bytes) as u64)
    }
}
