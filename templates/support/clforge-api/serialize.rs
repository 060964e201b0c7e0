//! The serde form of values, which is what `clforge print --format jsonl` shows.
//!
//! It is made to be read by people and by `jq`, so it needs a self-describing format.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserializer, Serialize, Serializer};

use crate::convert::Convert;
use crate::data::Hex;
use crate::retype::{self, address, unhex};
use crate::schema::{Content, Element, GroupKind};
use crate::{Address, Bytes, Constant, Text, Value};

impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null | Self::Handle(0) | Self::Address(0) => out.serialize_none(),
            Self::Unread(address) => out.collect_map([("unread", Shown(Address(*address)))]),
            Self::Unsigned(number) => out.serialize_u64(*number),
            Self::Signed(number) => out.serialize_i64(*number),
            Self::Float(number) if number.is_finite() => out.serialize_f64(*number),
            Self::Float(number) => out.collect_str(number),
            Self::Constant(constant) => constant.serialize(out),
            Self::Handle(address) | Self::Address(address) => {
                Address(*address).with_text(|text| out.serialize_str(text))
            }
            Self::Text(text) => match str::from_utf8(text.as_bytes()) {
                Ok(text) => out.serialize_str(text),
                Err(_) => {
                    let mut map = out.serialize_map(Some(2))?;
                    map.serialize_entry("text", &text.to_string_lossy())?;
                    map.serialize_entry("hex", &Shown(Hex(text.as_bytes())))?;
                    map.end()
                }
            },
            Self::Bytes(bytes) => out.collect_str(&Hex(bytes)),
            Self::Undecoded(bytes) => out.collect_map([("undecoded", Shown(Hex(bytes)))]),
            Self::List(items) => out.collect_seq(items),
            Self::Struct(fields) => {
                out.collect_map(fields.iter().map(|(name, value)| (name, value)))
            }
            Self::Properties(entries) => {
                // A reader would keep only one of two equal keys, and so hide the program's mistake.
                let mut seen = BTreeMap::new();
                out.collect_map(entries.iter().map(|(key, value)| {
                    let count = seen.entry(key.bits()).and_modify(|it| *it += 1).or_insert(1_usize);
                    (if *count == 1 { key.to_string() } else { format!("{key}#{count}") }, value)
                }))
            }
        }
    }
}

impl Serialize for Constant<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match (self.group().kind, self.name()) {
            (GroupKind::Bool, _) if self.bits() <= 1 => out.serialize_bool(self.bits() == 1),
            (_, Some(name)) => out.serialize_str(name),
            (_, None) => out.collect_str(self),
        }
    }
}

struct Shown<T>(T);

impl<T: fmt::Display> Serialize for Shown<T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(&self.0)
    }
}

/// A value as the format has it: names, addresses and blocks are still text, and every map is a
/// struct. `retype` makes it what the schema says.
pub(crate) struct Untyped(pub Value<'static>);

impl<'de> de::Deserialize<'de> for Untyped {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(AnyValue).map(Self)
    }
}

pub(crate) fn typed<'de, T: Convert, D: Deserializer<'de>>(
    input: D,
    content: Content,
    what: &str,
) -> Result<T, D::Error> {
    let value = input.deserialize_any(AnyValue)?;
    let typed = retype::content(&value, content).and_then(T::from_value);
    typed.ok_or_else(|| de::Error::custom(format_args!("{value} is not a valid {what}")))
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value<'static>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an OpenCL value")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Self::Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Self::Value, E> {
        Ok(retype::boolean(truth))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
        Ok(Value::Unsigned(number))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self::Value, E> {
        Ok(Value::Signed(number))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Self::Value, E> {
        Ok(Value::Float(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Value::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(Untyped(item)) = input.next_element()? {
            items.push(item);
        }
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Self::Value, A::Error> {
        let mut fields = Vec::new();
        while let Some((name, Untyped(value))) = input.next_entry::<String, _>()? {
            fields.push((Cow::Owned(name), value));
        }
        let map = Value::Struct(fields);
        let hex = |name| map.get(name).and_then(unhex);
        Ok(if let Some(address) = map.get("unread").and_then(address) {
            Value::Unread(address)
        } else if let Some(bytes) = hex("undecoded") {
            Value::Undecoded(bytes)
        } else if let Some(bytes) = hex("hex") {
            Value::Text(Text::from(&*bytes))
        } else {
            map
        })
    }
}

macro_rules! as_content {
    ($($type:ident: $content:expr, $what:literal;)*) => {$(
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                self.to_value().serialize(out)
            }
        }

        impl<'de> de::Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                typed(input, $content, $what)
            }
        }
    )*};
}

as_content! {
    Address: Content::One(Element::Address), "address";
    Bytes: Content::Bytes, "block";
    Text: Content::Text, "string";
}
