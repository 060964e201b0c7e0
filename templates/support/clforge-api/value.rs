//! Values whose type is known only at run time.

use std::borrow::Cow;
use std::fmt;

use crate::schema::{Content, Group, Part};
use crate::{Address, Bytes, Text};

/// Any OpenCL value: an argument, a result, or the answer to a query.
///
/// It borrows its names from the schema that it was read with.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Value<'s> {
    /// A null pointer where a value could have been.
    #[default]
    Null,
    /// A pointer whose target was not copied.
    Unread(u64),
    /// A number of an unsigned type.
    Unsigned(u64),
    /// A number of a signed type.
    Signed(i64),
    /// A floating-point number.
    Float(f64),
    /// An enum, flags, an error code, a Boolean or a version.
    Constant(Constant<'s>),
    /// An OpenCL object, or 0.
    Handle(u64),
    /// A pointer that is never followed, or 0.
    Address(u64),
    /// A string.
    Text(Text),
    /// A block that has no structure.
    Bytes(Bytes),
    /// A block whose type is unknown, or whose size does not fit its type.
    Undecoded(Bytes),
    /// An array.
    List(Vec<Value<'s>>),
    /// The fields of a struct, under their C names.
    Struct(Vec<(Cow<'s, str>, Value<'s>)>),
    /// The keys and values of a property list.
    Properties(Vec<(Constant<'s>, Value<'s>)>),
}

/// An integer that prints by the names of its type.
#[derive(Clone, Copy)]
pub struct Constant<'s> {
    group: &'s Group,
    bits: u64,
}

impl<'s> Constant<'s> {
    #[doc(hidden)]
    pub fn new(group: &'s Group, bits: u64) -> Self {
        Self { group, bits }
    }

    #[doc(hidden)]
    pub fn group(self) -> &'s Group {
        self.group
    }

    /// The integer, sign-extended if its type is signed.
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// Its C name, if one constant has exactly this value.
    pub fn name(self) -> Option<&'s str> {
        Some(&self.group.member(self.bits)?.name)
    }

    /// The name of its type, such as `cl_mem_flags`.
    pub fn type_name(self) -> &'s str {
        &self.group.name
    }
}

impl<'s> Value<'s> {
    /// The bits of an integer, a constant, a handle or an address.
    pub fn bits(&self) -> Option<u64> {
        match *self {
            Self::Unsigned(bits) | Self::Handle(bits) | Self::Address(bits) => Some(bits),
            Self::Signed(number) => Some(number.cast_unsigned()),
            Self::Constant(constant) => Some(constant.bits),
            _ => None,
        }
    }

    /// A struct's field or a property's value, by its C name.
    pub fn get(&self, name: &str) -> Option<&Self> {
        match self {
            Self::Struct(fields) => Some(&fields.iter().find(|(field, _)| field == name)?.1),
            Self::Properties(entries) => {
                let wanted = entries.first()?.0.group.parse(name)?;
                Some(&entries.iter().find(|(key, _)| key.bits == wanted)?.1)
            }
            _ => None,
        }
    }

    /// The type of the block that goes with this info name or tag.
    pub(crate) fn selects(&self, part: Part) -> Option<Content> {
        let Self::Constant(constant) = self else { return None };
        constant.group.content(constant.bits, part)
    }
}

impl PartialEq for Constant<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.bits == other.bits && self.group.name == other.group.name
    }
}

impl Eq for Constant<'_> {}

impl fmt::Display for Constant<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        pad_whole!(self, f);
        self.group.write(self.bits, f)
    }
}

debug_as_display!(Constant<'_>);

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !matches!(self, Self::Unsigned(_) | Self::Signed(_) | Self::Float(_)) {
            pad_whole!(self, f);
        }
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Unread(address) => write!(f, "&{address:#x}"),
            Self::Unsigned(number) => number.fmt(f),
            Self::Signed(number) => number.fmt(f),
            // OpenCL's floats are single, and print shortest as that.
            Self::Float(number) if f64::from(*number as f32) == *number => (*number as f32).fmt(f),
            Self::Float(number) => number.fmt(f),
            Self::Constant(constant) => constant.fmt(f),
            Self::Handle(address) | Self::Address(address) => Address(*address).fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::Bytes(bytes) | Self::Undecoded(bytes) => bytes.fmt(f),
            Self::List(items) => enclose(f, ["[", "]"], items, |f, item| item.fmt(f)),
            Self::Struct(fields) => pairs(f, ["{", "}"], fields.iter().map(|(a, b)| (a, b))),
            Self::Properties(entries) => pairs(f, ["{", "}"], entries.iter().map(|(a, b)| (a, b))),
        }
    }
}

/// Writes `value` without the width, and then pads that. `Formatter::pad` would cut it to the precision.
pub(crate) fn padded(value: &dyn fmt::Display, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let text = match f.precision() {
        Some(digits) => format!("{value:.digits$}"),
        None => value.to_string(),
    };
    let spare = f.width().unwrap_or(0).saturating_sub(text.chars().count());
    let before = match f.align() {
        Some(fmt::Alignment::Right) => spare,
        Some(fmt::Alignment::Center) => spare / 2,
        _ => 0,
    };
    let fill = f.fill().to_string();
    write!(f, "{}{text}{}", fill.repeat(before), fill.repeat(spare - before))
}

pub(crate) fn pairs<'v, 's: 'v>(
    f: &mut fmt::Formatter<'_>,
    brackets: [&str; 2],
    pairs: impl Iterator<Item = (impl fmt::Display, &'v Value<'s>)>,
) -> fmt::Result {
    enclose(f, brackets, pairs, |f, (name, value)| {
        name.fmt(f)?;
        f.write_str("=")?;
        fmt::Display::fmt(value, f)
    })
}

fn enclose<T>(
    f: &mut fmt::Formatter<'_>,
    [open, close]: [&str; 2],
    items: impl IntoIterator<Item = T>,
    write: impl Fn(&mut fmt::Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    f.write_str(open)?;
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            f.write_str(", ")?;
        }
        write(f, item)?;
    }
    f.write_str(close)
}
