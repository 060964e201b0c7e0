//! The behaviour of records, written once.

/// Takes the fields of the arguments, and `result` if the record has one.
macro_rules! record {
    ($type:ident, $id:ident, [$($arg:ident),*] $(, $result:ident)?) => {
        impl $type {
            /// The same call with dynamic values.
            pub fn to_any(&self) -> crate::records::AnyCall<'static> {
                let id = crate::schema::id::$id;
                let mut call = crate::records::AnyCall::from_fields(id, &[$(&self.$arg),*], self.status);
                $(call.result = self.$result.as_ref().map(crate::convert::Convert::to_value);)?
                (call.start_ns, call.end_ns) = (self.start_ns, self.end_ns);
                call
            }

            pub(crate) fn from_any(call: &mut crate::records::AnyCall<'static>) -> Option<Self> {
                let mut record = Self::default();
                call.move_to_fields(&mut [$(&mut record.$arg),*], &mut record.status)?;
                $(record.$result = call.result.take().and_then(crate::convert::Convert::from_value);)?
                (record.start_ns, record.end_ns) = (call.start_ns, call.end_ns);
                Some(record)
            }
        }

        impl std::fmt::Display for $type {
            #[inline]
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.to_any().fmt(f)
            }
        }

        #[cfg(feature = "serde")]
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                self.to_any().serialize(out)
            }
        }

        #[cfg(feature = "serde")]
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                match serde::Deserialize::deserialize(input)? {
                    crate::records::Call::$type(record) => Ok(record),
                    _ => Err(serde::de::Error::custom(concat!("not a call of ", stringify!($id)))),
                }
            }
        }
    };
}
