//! The serde form of a call: `name`, `start_ns`, `duration_ns`, `args`, `result` and `status`.

use serde::de::Error;
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{AnyCall, Call, NoRecord};
use crate::Value;
use crate::schema::SCHEMA;
use crate::serialize::Untyped;

impl Serialize for AnyCall<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut map = out.serialize_map(Some(6))?;
        map.serialize_entry("name", self.name())?;
        map.serialize_entry("start_ns", &self.start_ns)?;
        map.serialize_entry("duration_ns", &self.duration_ns())?;
        map.serialize_entry("args", &Args(self))?;
        map.serialize_entry("result", &self.result)?;
        map.serialize_entry("status", &self.status)?;
        map.end()
    }
}

struct Args<'c>(&'c AnyCall<'c>);

impl Serialize for Args<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.0.named_args())
    }
}

/// Other fields, such as a trace's `pid` and `tid`, are ignored.
#[derive(Deserialize)]
struct Stored {
    name: String,
    start_ns: u64,
    duration_ns: Option<u64>,
    args: Untyped,
    result: Option<Untyped>,
    status: Option<Untyped>,
}

impl Stored {
    fn call(&self) -> Option<AnyCall<'static>> {
        let mut known = SCHEMA.commands.iter().chain(&*SCHEMA.callbacks);
        let command = known.find(|command| command.name == self.name)?;
        let mut call = AnyCall::built_in(command, |name| self.args.0.get(name))?;
        // Null stands both for a null result and for none yet.
        let result = self.result.as_ref().map_or(&Value::Null, |result| &result.0);
        let status = self.status.as_ref().map(|status| &status.0);
        call.set_outcome(self.duration_ns.and(Some(result)), status)?;
        call.start_ns = self.start_ns;
        call.end_ns = self.duration_ns.map(|duration| self.start_ns.saturating_add(duration));
        Some(call)
    }
}

impl<'de> Deserialize<'de> for AnyCall<'static> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let stored = Stored::deserialize(input)?;
        stored.call().ok_or_else(|| Error::custom(NoRecord { command: stored.name }))
    }
}

impl Serialize for Call {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.to_any().serialize(out)
    }
}

impl<'de> Deserialize<'de> for Call {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::try_from(&AnyCall::deserialize(input)?).map_err(Error::custom)
    }
}
