//! The behaviour of records, written once.

/// Takes the fields of the arguments, and `result` if the record has one.
macro_rules! record {
    ($type:ident, $id:ident, [$($arg:ident),*] $(, $result:ident)?) => {
        impl $type {
            /// The same call with dynamic values.
            pub fn to_any(&self) -> crate::records::AnyCall<'static> {
                let command = &crate::schema::SCHEMA.commands[crate::schema::id::$id as usize];
                let args = vec![$(crate::convert::Convert::to_value(&self.$arg)),*];
                let mut call = crate::records::AnyCall::new(command, args, self.start_ns);
                $(call.result = self.$result.as_ref().map(crate::convert::Convert::to_value);)?
                call.status = self.status.map(crate::Group::constant);
                call.end_ns = self.end_ns;
                call
            }

            #[allow(unused_mut, unused_variables, reason = "a few commands have no parameters")]
            pub(crate) fn from_any(call: crate::records::AnyCall<'static>) -> Option<Self> {
                let mut args = call.args.into_iter();
                Some(Self {
                    $($arg: crate::convert::Convert::from_value(args.next()?)?,)*
                    $($result: call.result.and_then(crate::convert::Convert::from_value),)?
                    status: call.status.map(|status| crate::Group::from_bits(status.bits())),
                    start_ns: call.start_ns,
                    end_ns: call.end_ns,
                })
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
