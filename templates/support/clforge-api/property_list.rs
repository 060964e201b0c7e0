//! Property lists, read into keys and typed values.

use std::fmt;

use crate::convert::Convert;
use crate::schema::{Content, Decoder};
use crate::{FromBytes, Group, Value};

/// A property list whose keys are `G`. It prints as `{CL_QUEUE_SIZE=4096}`.
#[derive(Clone, PartialEq)]
pub struct PropertyList<G>(Vec<(G, Value<'static>)>);

impl<G: Group> PropertyList<G> {
    /// Reads a list as C has it, in slots of the keys' integer type, up to its zero key or its end.
    /// Gives `None` if the last key lacks its value.
    pub fn from_raw<Slot: Copy>(slots: &[Slot]) -> Option<Self>
    where
        G: From<Slot>,
    {
        let word = |slot: &Slot| G::from(*slot).bits();
        let bytes: Vec<u8> = match size_of::<Slot>() {
            4 => slots.iter().flat_map(|slot| (word(slot) as u32).to_ne_bytes()).collect(),
            _ => slots.iter().flat_map(|slot| word(slot).to_ne_bytes()).collect(),
        };
        Self::from_bytes(&bytes)
    }

    /// The value of `key`, in the type that the key has.
    pub fn get(&self, key: G) -> Option<&Value<'static>> {
        self.iter().find_map(|(known, value)| (known == key).then_some(value))
    }

    /// The keys and their values, in the list's order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (G, &Value<'static>)> {
        self.0.iter().map(|(key, value)| (*key, value))
    }

    /// Whether it has no keys.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn from_entries(value: Value<'static>) -> Option<Self> {
        let Value::Properties(entries) = value else { return None };
        Some(Self(
            entries.into_iter().map(|(key, value)| (G::from_bits(key.bits()), value)).collect(),
        ))
    }
}

impl<G> Default for PropertyList<G> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<G: Group> FromBytes for PropertyList<G> {
    const SIZE: Option<usize> = None;

    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let content = Content::Properties(G::ID);
        Self::from_entries(Decoder::native().content(content, bytes, &mut |_| None)?)
    }
}

impl<G: Group> Convert for PropertyList<G> {
    fn to_value(&self) -> Value<'static> {
        Value::Properties(self.iter().map(|(key, value)| (key.constant(), value.clone())).collect())
    }

    #[cfg(feature = "records")]
    fn from_value(value: Value<'static>) -> Option<Self> {
        Self::from_entries(value)
    }
}

impl<G: Group> fmt::Display for PropertyList<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        pad_whole!(self, f);
        crate::value::pairs(f, ["{", "}"], self.iter())
    }
}

impl<G: Group> fmt::Debug for PropertyList<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(feature = "serde")]
impl<G: Group> serde::Serialize for PropertyList<G> {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.to_value().serialize(out)
    }
}

#[cfg(feature = "serde")]
impl<'de, G: Group> serde::Deserialize<'de> for PropertyList<G> {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        crate::serialize::typed(input, Content::Properties(G::ID), "property list")
    }
}
