//! Why text or bytes could not become a value.

use std::error::Error;
use std::fmt;

use crate::Text;

/// Text that is not a name, or a number, of the type that was asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    pub(crate) text: Text,
    pub(crate) type_name: &'static str,
}

/// Bytes that are not a value of the type that an info name has.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DecodeError {
    /// The registry does not have the name, so its type is not known.
    UnknownName,
    /// There are too few or too many bytes.
    #[non_exhaustive]
    WrongSize {
        /// How many there are.
        found: usize,
    },
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is not a value of {}", self.text, self.type_name)
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownName => f.write_str("the type of this name's value is not known"),
            Self::WrongSize { found } => {
                write!(f, "a value of {found} bytes does not fit its type")
            }
        }
    }
}

impl Error for ParseError {}

impl Error for DecodeError {}
