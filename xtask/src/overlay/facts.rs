//! What one overlay entry can say. `docs/overlay.md` explains the fields.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::{Deserialize, Deserializer, de};

use crate::model::{CType, Direction, GroupKind, Guard, Length, Lifetime, Ownership, Part, Space};

/// Prose that ends up in generated comments and tables, so it is made one line.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Reason(pub String);

impl TryFrom<String> for Reason {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // rustc refuses a comment that changes the direction of writing.
        let unfit = |c: char| {
            c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        };
        match text.split_whitespace().collect::<Vec<_>>().join(" ") {
            line if line.is_empty() => Err("a reason may not be empty"),
            line if line.contains(unfit) => Err("a reason may not hold control characters"),
            line => Ok(Self(line)),
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TypeFacts {
    /// What another API's type is, or a handle that must stay as it was released.
    #[serde(rename = "type")]
    pub c_type: Option<CType>,
    /// A typedef that holds quantities, not constants.
    #[serde(default)]
    pub number: bool,
    /// The widths of the vector types that `cl_platform.h` makes of it.
    #[serde(default)]
    pub lanes: Vec<u32>,
    /// A handle that two threads may not change at once.
    #[serde(default)]
    pub exclusive: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExtensionFacts {
    pub compatible_since: Option<[u32; 3]>,
    pub reported_as: Option<String>,
    pub why: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GroupFacts {
    pub kind: Option<GroupKind>,
    /// Makes a group that has no typedef.
    #[serde(rename = "type")]
    pub c_type: Option<String>,
    #[serde(default)]
    pub labels: Vec<String>,
    #[serde(default)]
    pub members: Vec<String>,
    #[serde(default)]
    pub includes: Vec<String>,
    #[serde(default)]
    pub except: Vec<String>,
    pub prefix: Option<String>,
    pub why: Option<Reason>,
}

impl GroupFacts {
    /// A vendor who adds to a group must not take away what the project gives it.
    pub(super) fn extend(&mut self, earlier: &Self) {
        self.kind = self.kind.or(earlier.kind);
        self.c_type = self.c_type.take().or_else(|| earlier.c_type.clone());
        self.prefix = self.prefix.take().or_else(|| earlier.prefix.clone());
        for (own, more) in [
            (&mut self.labels, &earlier.labels),
            (&mut self.members, &earlier.members),
            (&mut self.includes, &earlier.includes),
            (&mut self.except, &earlier.except),
        ] {
            own.retain(|name| !more.contains(name));
            own.splice(..0, more.iter().cloned());
        }
    }
}

/// A bare string stands for `{ type = "..." }`.
#[derive(Debug, Default, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct PayloadFacts {
    #[serde(rename = "type")]
    pub c_type: Option<CType>,
    #[serde(rename = "as")]
    pub holds: Option<CType>,
    #[serde(default)]
    pub list: bool,
    #[serde(default)]
    pub nullable: bool,
    #[serde(default)]
    pub weak: bool,
    pub hazard: Option<Reason>,
    pub input: Option<CType>,
    pub end: Option<String>,
    pub sizes: Option<String>,
    pub opaque: Option<Reason>,
    /// What the specification says, where it is wrong.
    pub spec: Option<String>,
    pub misfiled: Option<Reason>,
    pub why: Option<Reason>,
}

impl<'de> Deserialize<'de> for PayloadFacts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct TypeOrTable;

        impl<'de> de::Visitor<'de> for TypeOrTable {
            type Value = PayloadFacts;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a C type in quotes, or a table")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                let c_type = Some(text.parse().map_err(E::custom)?);
                Ok(PayloadFacts { c_type, ..PayloadFacts::default() })
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                PayloadFacts::deserialize(MapAccessDeserializer::new(map))
            }
        }

        deserializer.deserialize_any(TypeOrTable)
    }
}

/// Rules, conventions and exceptions each say a part of this.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ParamFacts {
    #[serde(rename = "as")]
    pub holds: Option<String>,
    pub length: Option<Length>,
    pub lengths: Option<String>,
    pub selected_by: Option<String>,
    pub part: Option<Part>,
    pub memory: Option<Space>,
    pub opaque: Option<Reason>,
    pub direction: Option<Direction>,
    pub ownership: Option<Ownership>,
    pub lifetime: Option<Lifetime>,
    pub nullable: Option<bool>,
    pub repeats: Option<bool>,
    pub guard: Option<Guard>,
    pub why: Option<Reason>,
}

impl ParamFacts {
    pub fn needs_pointer(&self) -> bool {
        self.length.is_some()
            || self.selected_by.is_some()
            || self.memory.is_some()
            || self.opaque.is_some()
    }

    /// Takes from `weaker` what these facts leave open.
    pub fn or(self, weaker: Self) -> Self {
        Self {
            holds: self.holds.or(weaker.holds),
            length: self.length.or(weaker.length),
            lengths: self.lengths.or(weaker.lengths),
            selected_by: self.selected_by.or(weaker.selected_by),
            part: self.part.or(weaker.part),
            memory: self.memory.or(weaker.memory),
            opaque: self.opaque.or(weaker.opaque),
            direction: self.direction.or(weaker.direction),
            ownership: self.ownership.or(weaker.ownership),
            lifetime: self.lifetime.or(weaker.lifetime),
            nullable: self.nullable.or(weaker.nullable),
            repeats: self.repeats.or(weaker.repeats),
            guard: self.guard.or(weaker.guard),
            why: self.why.or(weaker.why),
        }
    }
}
