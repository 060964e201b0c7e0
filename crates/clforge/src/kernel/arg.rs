//! What can be passed to a kernel.

use std::ffi::c_void;
use std::marker::PhantomData;

use super::element::Element;
use crate::buffer::PartLock;
use crate::cl::{self, ArgValue, MemObjectType};
use crate::{Buffer, Image, Pipe, Pod, Queue, Sampler, SubBuffer, Svm};

/// A value that a kernel can take.
///
/// | The kernel declares | Pass |
/// |---|---|
/// | `float`, `uint`, `long` and so on | `f32`, `u32`, `i64`; `u16` for the bits of a `half` |
/// | `float4` or `float3` | `[f32; 4]` |
/// | A struct or a typedef | Any [`Pod`] of its layout |
/// | `global T*`, `constant T*` | `&`[`Buffer<T>`], `&`[`SubBuffer<T>`], `&`[`Svm<T>`] or [`Null`] |
/// | `local T*` | [`Local<T>`] |
/// | `image2d_t` and so on, `sampler_t`, `pipe T` | `&`[`Image`], `&`[`Sampler`], `&`[`Pipe<T>`] |
///
/// A type of your own implements it by handing on one of those.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `{Self}`",
    note = "pass memory as `&Buffer`, which is `&*buffer` if you hold a `&mut` or an `Arc`",
    note = "a struct is passed by value, and must implement `Pod`"
)]
pub trait KernelArg {
    /// The value, with its type erased.
    fn as_arg(&self) -> Arg<'_>;
}

/// All arguments of a launch: a tuple of up to 32 [`KernelArg`]s, or a borrowed slice, array or
/// vector of [`Arg`].
///
/// Only this crate implements it.
pub trait KernelArgs: Sealed {
    /// The arguments, in order.
    #[doc(hidden)]
    fn as_args(&self) -> impl AsRef<[Arg<'_>]>;

    /// A tuple does this without a loop, so that each type's steps are chosen at compile time.
    #[doc(hidden)]
    #[inline]
    fn all(&self, mut visit: impl FnMut(usize, Arg) -> bool) -> bool {
        self.as_args().as_ref().iter().enumerate().all(|(index, arg)| visit(index, *arg))
    }
}

/// A list that left out an argument would launch with the one before, which may be gone.
pub trait Sealed {}

impl Sealed for () {}

/// Any argument, for lists that are put together at run time.
#[derive(Clone, Copy, Debug)]
pub struct Arg<'a> {
    pub(super) kind: Kind,
    pub(super) value: Value<'a>,
    /// The queue that its memory belongs to.
    pub(super) owner: Option<&'a Queue>,
    pub(crate) part_lock: Option<&'a PartLock>,
}

/// All that a signature is checked against.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Value(Element),
    Bytes,
    Global(Element),
    Null,
    Local(Element),
    Image(MemObjectType),
    Sampler,
    Pipe(Element),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Value<'a> {
    Plain(ArgValue<'a>),
    Svm(*const c_void),
    Usm(*const c_void),
}

// SAFETY: the addresses stand for a `&Svm`, and only the driver follows them.
unsafe impl<'a> Send for Value<'a> where ArgValue<'a>: Send {}
// SAFETY: as above.
unsafe impl<'a> Sync for Value<'a> where ArgValue<'a>: Sync {}

/// Local memory for `len` elements of `T`, which each work-group gets for itself.
#[derive(Clone, Copy, Debug)]
pub struct Local<T: Pod> {
    len: usize,
    element: PhantomData<T>,
}

/// A null pointer to global or constant memory.
#[derive(Clone, Copy, Debug)]
pub struct Null;

impl<T: Pod> Local<T> {
    /// Room for `len` elements, and at least one, since some drivers refuse less.
    pub fn new(len: usize) -> Self {
        Self { len: len.max(1), element: PhantomData }
    }
}

impl<'a> Arg<'a> {
    /// A number, a vector or a struct, of which only the driver checks the size. PoCL does not for a struct.
    pub fn bytes(bytes: &'a [u8]) -> Self {
        Self::new(Kind::Bytes, ArgValue::Bytes(bytes), None)
    }

    /// The value, unless it is an address.
    #[inline]
    pub(crate) fn plain(self) -> Option<ArgValue<'a>> {
        if let Value::Plain(value) = self.value { Some(value) } else { None }
    }

    #[inline]
    pub(super) fn sampler(self) -> Option<&'a cl::Sampler> {
        if let Some(ArgValue::Sampler(sampler)) = self.plain() { Some(sampler) } else { None }
    }

    /// The bytes of local memory that it asks for.
    #[inline]
    pub(super) fn local_size(self) -> u64 {
        if let Some(ArgValue::Local(size)) = self.plain() { size as u64 } else { 0 }
    }

    /// The queue that its memory belongs to, unless that is `queue`.
    #[inline]
    pub(crate) fn other_owner(self, queue: &Queue) -> Option<&'a Queue> {
        self.owner.filter(|owner| *owner != queue)
    }

    #[inline]
    fn new(kind: Kind, value: ArgValue<'a>, owner: Option<&'a Queue>) -> Self {
        Self { kind, value: Value::Plain(value), owner, part_lock: None }
    }
}

impl KernelArg for Arg<'_> {
    #[inline]
    fn as_arg(&self) -> Arg<'_> {
        *self
    }
}

#[diagnostic::do_not_recommend]
impl<T: Pod> KernelArg for T {
    #[inline]
    fn as_arg(&self) -> Arg<'_> {
        Arg::new(Kind::Value(Element::of::<T>()), ArgValue::Bytes(bytemuck::bytes_of(self)), None)
    }
}

impl<T: Pod> KernelArg for Local<T> {
    #[inline]
    fn as_arg(&self) -> Arg<'_> {
        // No device has that much, and drivers can add it up without wrapping around.
        let size = self.len.saturating_mul(size_of::<T>()).min(i32::MAX as usize);
        Arg::new(Kind::Local(Element::of::<T>()), ArgValue::Local(size), None)
    }
}

impl KernelArg for Null {
    #[inline]
    fn as_arg(&self) -> Arg<'_> {
        Arg::new(Kind::Null, ArgValue::Mem(None), None)
    }
}

/// For the type as well as for a reference, so that `buffer.as_arg()` borrows no temporary.
macro_rules! objects {
    ($([$($generics:tt)*] $type:ty: $this:ident => $arg:expr;)*) => {$(
        impl<$($generics)*> KernelArg for $type {
            #[inline]
            fn as_arg(&self) -> Arg<'_> {
                let $this = self;
                $arg
            }
        }

        impl<$($generics)*> KernelArg for &$type {
            #[inline]
            fn as_arg(&self) -> Arg<'_> {
                (**self).as_arg()
            }
        }
    )*};
}

objects! {
    [T: Pod] Buffer<T>: it => {
        let (kind, mem) = (Kind::Global(Element::of::<T>()), ArgValue::Mem(Some(it.mem())));
        Arg { part_lock: Some(it.part_lock()), ..Arg::new(kind, mem, Some(it.queue())) }
    };
    [T: Pod] SubBuffer<'_, T>: it => (**it).as_arg();
    [T: Pod] Svm<T>: it => {
        let value = if it.kind().is_usm() { Value::Usm } else { Value::Svm };
        let (kind, value) = (Kind::Global(Element::of::<T>()), value(it.as_ptr().cast()));
        Arg { kind, value, owner: Some(it.queue()), part_lock: None }
    };
    [P: Pod] Image<P>: it => {
        Arg::new(Kind::Image(it.kind()), ArgValue::Mem(Some(it.as_cl())), Some(it.queue()))
    };
    [T: Pod] Pipe<T>: it => {
        Arg::new(Kind::Pipe(Element::of::<T>()), ArgValue::Mem(Some(it.as_cl())), Some(it.queue()))
    };
    [] Sampler: it => Arg::new(Kind::Sampler, ArgValue::Sampler(it.as_cl()), None);
}

/// Not for any `AsRef`, which could give another list each time.
macro_rules! lists {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<$($generics)*> Sealed for &$type {}

        impl<$($generics)*> KernelArgs for &$type {
            #[inline]
            fn as_args(&self) -> impl AsRef<[Arg<'_>]> {
                &self[..]
            }
        }
    )*};
}

lists! {
    [] [Arg<'_>];
    [const N: usize] [Arg<'_>; N];
    [] Vec<Arg<'_>>;
}

impl KernelArgs for () {
    #[inline]
    fn as_args(&self) -> impl AsRef<[Arg<'_>]> {
        []
    }
}

macro_rules! tuples {
    ([$($done:tt)*]) => {};
    ([$($type:ident $index:tt)*] $next:ident $next_index:tt $($rest:tt)*) => {
        impl<$($type,)* $next> Sealed for ($($type,)* $next,) {}

        impl<$($type: KernelArg,)* $next: KernelArg> KernelArgs for ($($type,)* $next,) {
            #[inline]
            fn as_args(&self) -> impl AsRef<[Arg<'_>]> {
                [$(self.$index.as_arg(),)* self.$next_index.as_arg()]
            }

            #[inline(always)]
            fn all(&self, mut visit: impl FnMut(usize, Arg) -> bool) -> bool {
                $(visit($index, self.$index.as_arg()) &&)* visit($next_index, self.$next_index.as_arg())
            }
        }

        tuples!([$($type $index)* $next $next_index] $($rest)*);
    };
}

tuples!([] A0 0 A1 1 A2 2 A3 3 A4 4 A5 5 A6 6 A7 7 A8 8 A9 9 A10 10 A11 11 A12 12 A13 13 A14 14 A15 15
    A16 16 A17 17 A18 18 A19 19 A20 20 A21 21 A22 22 A23 23 A24 24 A25 25 A26 26 A27 27 A28 28 A29 29
    A30 30 A31 31);
