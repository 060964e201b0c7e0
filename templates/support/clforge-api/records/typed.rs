//! From a dynamic call to its record.

use std::fmt;

use super::{AnyCall, Call, NoRecord};

impl TryFrom<&AnyCall<'_>> for Call {
    type Error = NoRecord;

    fn try_from(call: &AnyCall<'_>) -> Result<Self, NoRecord> {
        let record = call.retyped().and_then(|(id, mut call)| Self::from_any(id, &mut call));
        record.ok_or_else(|| NoRecord { command: call.name().to_owned() })
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_any().fmt(f)
    }
}
