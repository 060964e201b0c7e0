//! Owned copies of what C passes by pointer.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::ops::Deref;

/// A C string, which need not be UTF-8.
///
/// It prints in quotes, with control characters and invalid bytes escaped.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Text(Vec<u8>);

/// A block without structure. It prints its first 64 bytes in hexadecimal.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Bytes(Vec<u8>);

/// A pointer that is kept as a number and never followed.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address(pub u64);

/// A pointer whose target is copied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Pointer<T> {
    /// A null pointer.
    #[default]
    Null,
    /// The target was not copied: the call failed before writing it, or it could not be read.
    Unread(Address),
    /// A copy of the target.
    To(T),
}

impl Text {
    /// Keeps NULs inside the text, since build logs have them.
    pub(crate) fn from_c(bytes: &[u8]) -> Self {
        let length = bytes.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
        Self::from(&bytes[..length])
    }

    pub(crate) fn until_nul(bytes: &[u8]) -> Self {
        Self::from(bytes.split(|byte| *byte == 0).next().unwrap_or_default())
    }

    /// The text without its closing NUL.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The text, with U+FFFD in place of what is not UTF-8.
    pub fn to_string_lossy(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }

    pub(crate) fn into_string_lossy(self) -> String {
        String::from_utf8(self.0)
            .unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into())
    }
}

impl<T> Pointer<T> {
    /// The target, if it was copied.
    pub fn get(&self) -> Option<&T> {
        if let Self::To(target) = self { Some(target) } else { None }
    }
}

impl From<&[u8]> for Text {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.to_vec())
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self::from(text.as_bytes())
    }
}

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.to_vec())
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        pad_whole!(self, f);
        f.write_char('"')?;
        for chunk in self.0.utf8_chunks() {
            let mut rest = chunk.valid();
            while let Some((at, special)) = rest.char_indices().find(|(_, c)| needs_escape(*c)) {
                write!(f, "{}{}", &rest[..at], special.escape_default())?;
                rest = &rest[at + special.len_utf8()..];
            }
            f.write_str(rest)?;
            chunk.invalid().iter().try_for_each(|byte| write!(f, "\\x{byte:02x}"))?;
        }
        f.write_char('"')
    }
}

fn needs_escape(c: char) -> bool {
    matches!(c, '"' | '\\') || steers_terminal(c)
}

/// Besides controls, the characters that break a line or turn its direction.
#[inline]
pub fn steers_terminal(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 64;
        pad_whole!(self, f);
        f.write_char('<')?;
        Hex(&self[..self.len().min(SHOWN)]).fmt(f)?;
        if self.len() > SHOWN {
            write!(f, "... {} bytes", self.len())?;
        }
        f.write_char('>')
    }
}

pub(crate) struct Hex<'a>(pub &'a [u8]);

/// Gives `then` the digits of up to 32 bytes. Printing a trace is mostly this, so it makes one string of them.
#[inline]
fn with_digits<R>(bytes: &[u8], then: impl FnOnce(&mut [u8]) -> R) -> R {
    let mut digits = [[0; 2]; 32];
    for (pair, byte) in digits.iter_mut().zip(bytes) {
        *pair = [byte >> 4, byte & 15].map(|nibble| b"0123456789abcdef"[usize::from(nibble)]);
    }
    then(digits[..bytes.len()].as_flattened_mut())
}

impl fmt::Display for Hex<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: digits are ASCII.
        let mut write =
            |digits: &mut [u8]| f.write_str(unsafe { str::from_utf8_unchecked(digits) });
        self.0.chunks(32).try_for_each(|bytes| with_digits(bytes, &mut write))
    }
}

impl Address {
    #[inline]
    pub(crate) fn with_text<R>(self, then: impl FnOnce(&str) -> R) -> R {
        if self.0 == 0 {
            return then("NULL");
        }
        // A ninth byte makes room for the prefix.
        with_digits(&u128::from(self.0).to_be_bytes()[7..], |digits| {
            let text = &mut digits[self.0.leading_zeros() as usize / 4..];
            text[1] = b'x';
            // SAFETY: digits are ASCII.
            then(unsafe { str::from_utf8_unchecked(text) })
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        pad_whole!(self, f);
        self.with_text(|text| f.write_str(text))
    }
}

debug_as_display!(Text);
debug_as_display!(Bytes);
debug_as_display!(Address);
