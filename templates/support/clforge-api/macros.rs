//! The behaviour of each kind of generated type, written once.

macro_rules! debug_as_display {
    ($type:ty) => {
        impl std::fmt::Debug for $type {
            #[inline]
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}

/// Opens a `fmt` that writes in pieces, so that a width applies to the whole and not to each piece.
macro_rules! pad_whole {
    ($value:expr, $f:ident) => {
        if $f.width().is_some() {
            return crate::value::padded($value, $f);
        }
    };
}

/// Printing and serde, by way of `Value`.
macro_rules! shown_as_value {
    ($type:ident, $element:ident, $id:ident) => {
        impl std::fmt::Display for $type {
            #[inline]
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                crate::convert::Convert::to_value(self).fmt(f)
            }
        }

        #[cfg(feature = "serde")]
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                crate::convert::Convert::to_value(self).serialize(out)
            }
        }

        #[cfg(feature = "serde")]
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                use crate::schema::{Content, Element, id};
                crate::serialize::typed(
                    input,
                    Content::One(Element::$element(id::$id)),
                    stringify!($id),
                )
            }
        }
    };
}

macro_rules! named_integer {
    ($type:ident, $raw:ty, $id:ident) => {
        impl $type {
            /// Takes any value, whether or not the registry has a name for it.
            #[inline]
            pub const fn from_raw(raw: $raw) -> Self {
                Self(raw)
            }

            /// The value as C has it.
            #[inline]
            pub const fn raw(self) -> $raw {
                self.0
            }
        }

        impl crate::Group for $type {
            const ID: crate::schema::Id = crate::schema::id::$id;

            #[inline]
            fn from_bits(bits: u64) -> Self {
                Self(bits as _)
            }

            #[inline]
            fn bits(self) -> u64 {
                self.0 as _
            }
        }

        impl crate::key::Sealed for $type {}

        impl crate::Fixed for $type {
            const SIZE: usize = size_of::<$raw>();

            #[inline]
            fn read(bytes: &[u8]) -> Self {
                Self(crate::Fixed::read(bytes))
            }
        }

        impl std::str::FromStr for $type {
            type Err = crate::ParseError;

            #[inline]
            fn from_str(text: &str) -> Result<Self, Self::Err> {
                crate::group::parse(crate::schema::id::$id, text).map(crate::Group::from_bits)
            }
        }

        shown_as_value!($type, Group, $id);
        debug_as_display!($type);
    };
}

macro_rules! enumeration {
    ($type:ident, $raw:ty, $id:ident) => {
        named_integer!($type, $raw, $id);

        impl $type {
            /// Its C name, if the registry has one.
            #[inline]
            pub fn name(self) -> Option<&'static str> {
                crate::Group::constant(self).name()
            }

            /// Each value that the registry has a name for, once.
            #[inline]
            pub fn known() -> impl Iterator<Item = Self> {
                crate::group::known(crate::schema::id::$id).map(crate::Group::from_bits)
            }
        }
    };
}

macro_rules! boolean {
    ($type:ident, $raw:ty, $id:ident) => {
        named_integer!($type, $raw, $id);

        impl From<bool> for $type {
            fn from(truth: bool) -> Self {
                Self(truth.into())
            }
        }

        impl From<$type> for bool {
            fn from(truth: $type) -> Self {
                truth.0 != 0
            }
        }
    };
}

macro_rules! flags {
    ($type:ident, $raw:ty, $id:ident) => {
        named_integer!($type, $raw, $id);

        impl $type {
            /// No flags.
            #[inline]
            pub const fn empty() -> Self {
                Self(0)
            }

            /// Whether no flag is set.
            #[inline]
            pub const fn is_empty(self) -> bool {
                self.0 == 0
            }

            /// Whether every flag of `other` is set.
            #[inline]
            pub const fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }
        }

        flags!(@operator $type, BitOr, bitor, |a, b| a | b);
        flags!(@operator $type, BitAnd, bitand, |a, b| a & b);
        flags!(@operator $type, Sub, sub, |a, b| a & !b);

        impl std::ops::BitOrAssign for $type {
            #[inline]
            fn bitor_assign(&mut self, other: Self) {
                self.0 |= other.0;
            }
        }
    };
    (@operator $type:ident, $trait:ident, $method:ident, |$a:ident, $b:ident| $result:expr) => {
        impl std::ops::$trait for $type {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                let ($a, $b) = (self.0, other.0);
                Self($result)
            }
        }
    };
}

macro_rules! version {
    ($type:ident, $raw:ty, $id:ident) => {
        named_integer!($type, $raw, $id);

        impl $type {
            /// Keeps the low 10 bits of `major` and `minor`, and the low 12 of `patch`.
            pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
                Self(crate::version::make_version([major, minor, patch]))
            }

            /// The first number.
            pub const fn major(self) -> u32 {
                crate::version::split_version(self.0)[0]
            }

            /// The second number.
            pub const fn minor(self) -> u32 {
                crate::version::split_version(self.0)[1]
            }

            /// The third number.
            pub const fn patch(self) -> u32 {
                crate::version::split_version(self.0)[2]
            }
        }
    };
}

macro_rules! info_names {
    ($type:ident, $raw:ty, $id:ident) => {
        enumeration!($type, $raw, $id);

        impl $type {
            /// Reads the bytes that a query for this name gave. Pointers in them stay unread.
            ///
            /// # Errors
            /// If the name is unknown, or there are too few or too many bytes for its type.
            #[inline]
            pub fn decode(self, bytes: &[u8]) -> Result<crate::Value<'static>, crate::DecodeError> {
                crate::group::decode(crate::Group::constant(self), bytes)
            }

            /// Like [`Self::decode`], and also copies the strings of an array of strings.
            ///
            /// # Errors
            /// As for [`Self::decode`].
            ///
            /// # Safety
            /// `bytes` must be what a driver answered for this name, in this process.
            #[inline]
            pub unsafe fn decode_deep(
                self,
                bytes: &[u8],
            ) -> Result<crate::Value<'static>, crate::DecodeError> {
                // SAFETY: a driver's strings live as long as the driver.
                unsafe { crate::group::decode_deep(crate::Group::constant(self), bytes) }
            }
        }

        impl<T, I: ?Sized> PartialEq<crate::Key<Self, T, I>> for $type {
            fn eq(&self, key: &crate::Key<Self, T, I>) -> bool {
                key.untyped() == *self
            }
        }
    };
}

macro_rules! property_keys {
    ($type:ident, $raw:ty, $id:ident) => {
        enumeration!($type, $raw, $id);

        impl From<$raw> for $type {
            #[inline]
            fn from(raw: $raw) -> Self {
                Self(raw)
            }
        }
    };
}

macro_rules! handle {
    ($type:ident, $id:ident) => {
        impl $type {
            /// Notes the address. It takes no reference.
            #[inline]
            pub fn from_raw(raw: clforge_sys::$id) -> Self {
                Self(raw.expose_provenance() as u64)
            }

            /// The pointer, which means something only in the process that it came from.
            #[inline]
            pub fn raw(self) -> clforge_sys::$id {
                std::ptr::with_exposed_provenance_mut(self.0 as usize)
            }
        }

        impl crate::key::Sealed for $type {}

        impl crate::Fixed for $type {
            const SIZE: usize = size_of::<usize>();

            #[inline]
            fn read(bytes: &[u8]) -> Self {
                Self(<crate::Address as crate::Fixed>::read(bytes).0)
            }
        }

        impl crate::Fixed for Option<$type> {
            const SIZE: usize = size_of::<usize>();

            #[inline]
            fn read(bytes: &[u8]) -> Self {
                Some(<$type as crate::Fixed>::read(bytes)).filter(|handle| handle.0 != 0)
            }
        }

        impl crate::convert::Convert for $type {
            fn to_value(&self) -> crate::Value<'static> {
                crate::Value::Handle(self.0)
            }

            #[cfg(feature = "records")]
            fn from_value(value: crate::Value<'static>) -> Option<Self> {
                value.bits().map(Self)
            }
        }

        shown_as_value!($type, Handle, $id);
        debug_as_display!($type);
    };
}

macro_rules! structure {
    ($type:ident, $id:ident, [$($field:ident),*]) => {
        impl crate::convert::Convert for $type {
            #[inline]
            fn to_value(&self) -> crate::Value<'static> {
                let fields = crate::schema::SCHEMA.structs[crate::schema::id::$id as usize].fields.iter();
                let values = [$(self.$field.to_value()),*];
                crate::Value::Struct(fields.map(|field| (*field.name).into()).zip(values).collect())
            }

            #[cfg(feature = "records")]
            fn from_value(value: crate::Value<'static>) -> Option<Self> {
                let crate::Value::Struct(fields) = value else { return None };
                let mut fields = fields.into_iter();
                Some(Self { $($field: crate::convert::Convert::from_value(fields.next()?.1)?),* })
            }
        }

        shown_as_value!($type, Struct, $id);
    };
}
