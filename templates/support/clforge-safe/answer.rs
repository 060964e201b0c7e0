//! What the wrapper makes of each type that an info name can have.

use clforge_api::Fixed;
use clforge_api::schema::Content;

use crate::call::Call;
use crate::query::{Ask, Query, content};
use crate::{Address, Group, PropertyList, Result};

/// A type that a typed name can have, and what the wrapper makes of it.
pub trait Answer {
    type Output;

    fn fetch<G: Group>(name: G, query: &mut Query<impl Ask>) -> Result<Self::Output>;
}

/// An answer of fixed size, alone or in a list.
pub trait Item: Fixed {
    type Output;

    /// An answer of no bytes stands for zeroes.
    const MAY_BE_EMPTY: bool = false;

    /// # Safety
    /// A handle in `self` is one that the driver has just named.
    unsafe fn own(self, call: Call) -> Result<Self::Output>;
}

/// Answers that hold no object that must be retained.
macro_rules! plain_items {
    ($($type:ty),*) => {$(
        impl crate::answer::Item for $type {
            type Output = Self;

            #[inline]
            unsafe fn own(self, _: crate::call::Call) -> crate::Result<Self> {
                Ok(self)
            }
        }
    )*};
}

plain_items!(bool, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f32, f64, Address);

impl<T: Item<Output = T>, const N: usize> Item for [T; N] {
    type Output = Self;

    #[inline]
    unsafe fn own(self, _: Call) -> Result<Self> {
        Ok(self)
    }
}

/// A handle in an answer, which may be null, becomes an owned one.
macro_rules! handle_items {
    ($type:ident) => {
        impl Item for handle::$type {
            type Output = $type;

            #[inline]
            unsafe fn own(self, call: Call) -> Result<$type> {
                // SAFETY: the driver has just named the object.
                unsafe { call.named(self.raw()) }
            }
        }

        impl Item for Option<handle::$type> {
            type Output = Option<$type>;

            const MAY_BE_EMPTY: bool = true;

            #[inline]
            unsafe fn own(self, call: Call) -> Result<Option<$type>> {
                // SAFETY: the driver has just named the object.
                self.map(|named| unsafe { named.own(call) }).transpose()
            }
        }
    };
}

impl<T: Item> Answer for T {
    type Output = T::Output;

    #[inline]
    fn fetch<G: Group>(_: G, query: &mut Query<impl Ask>) -> Result<T::Output> {
        // SAFETY: it is the driver's answer.
        unsafe { query.fixed::<T>()?.own(query.call) }
    }
}

impl<T: Item> Answer for Vec<T> {
    type Output = Vec<T::Output>;

    fn fetch<G: Group>(_: G, query: &mut Query<impl Ask>) -> Result<Self::Output> {
        // SAFETY: each is part of the driver's answer.
        query.sized::<Self>()?.into_iter().map(|item| unsafe { item.own(query.call) }).collect()
    }
}

impl Answer for String {
    type Output = Self;

    fn fetch<G: Group>(_: G, query: &mut Query<impl Ask>) -> Result<Self> {
        query.sized()
    }
}

impl<K: Group> Answer for PropertyList<K> {
    type Output = Self;

    fn fetch<G: Group>(_: G, query: &mut Query<impl Ask>) -> Result<Self> {
        query.sized()
    }
}

impl Answer for Vec<String> {
    type Output = Self;

    fn fetch<G: Group>(name: G, query: &mut Query<impl Ask>) -> Result<Self> {
        query.strings(name)
    }
}

impl Answer for Vec<Vec<u8>> {
    type Output = Self;

    fn fetch<G: Group>(name: G, query: &mut Query<impl Ask>) -> Result<Self> {
        match content(name) {
            Some(Content::Blobs(sizes)) => query.blobs(sizes),
            _ => unreachable!("only a name with sizes has this type"),
        }
    }
}
