//! What every type of named integers shares.

use std::ffi::CStr;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ptr;

use crate::key::Sealed;
use crate::schema::{self, Content, Decoder, Id, Part, SCHEMA};
use crate::{Constant, DecodeError, ParseError, Value};

/// An enum, a set of flags, or the names of a query or a property list.
///
/// It is for use in bounds. Only this crate implements it.
pub trait Group: Sealed + Copy + Debug + Display + Eq + Hash + 'static {
    #[doc(hidden)]
    const ID: Id;

    #[doc(hidden)]
    fn from_bits(bits: u64) -> Self;

    #[doc(hidden)]
    fn bits(self) -> u64;

    #[doc(hidden)]
    fn constant(self) -> Constant<'static> {
        Constant::new(table(Self::ID), self.bits())
    }
}

pub fn table(id: Id) -> &'static schema::Group {
    &SCHEMA.groups[id as usize]
}

pub fn parse(id: Id, text: &str) -> Result<u64, ParseError> {
    let group = table(id);
    group.parse(text).ok_or_else(|| ParseError { text: text.into(), type_name: &group.name })
}

/// Each value that has a name, once.
pub fn known(id: Id) -> impl Iterator<Item = u64> {
    table(id).members.chunk_by(|a, b| a.value == b.value).map(|aliases| aliases[0].value)
}

pub fn decode(name: Constant<'static>, bytes: &[u8]) -> Result<Value<'static>, DecodeError> {
    decode_with(name, bytes, |_, _| None)
}

/// # Safety
/// If the value of `name` is an array of strings, each pointer in `bytes` is null or a C string.
pub unsafe fn decode_deep(
    name: Constant<'static>,
    bytes: &[u8],
) -> Result<Value<'static>, DecodeError> {
    decode_with(name, bytes, |content, address| {
        let string = ptr::with_exposed_provenance(address as usize);
        // SAFETY: the decoder skips null, and the caller vouches for the other strings.
        (content == Content::Texts).then(|| unsafe { CStr::from_ptr(string) }.to_bytes())
    })
}

fn decode_with<'m>(
    name: Constant<'static>,
    bytes: &[u8],
    follow: impl Fn(Content, u64) -> Option<&'m [u8]>,
) -> Result<Value<'static>, DecodeError> {
    let content = name.group().content(name.bits(), Part::Value).ok_or(DecodeError::UnknownName)?;
    let value = Decoder::native().content(content, bytes, &mut |address| follow(content, address));
    value.ok_or(DecodeError::WrongSize { found: bytes.len() })
}
