//! Between Rust's types and [`Value`], so that printing and serde are each written once.

use crate::{Address, Bytes, Group, Pointer, Text, Value};

pub trait Convert: Sized {
    fn to_value(&self) -> Value<'static>;

    /// `value` has the types of the built-in schema.
    #[cfg(feature = "records")]
    fn from_value(value: Value<'static>) -> Option<Self>;
}

/// For a type that is one variant of `Value`, seen from either side.
macro_rules! convert {
    ($($type:ty: $this:ident => $to:expr, $pattern:pat => $from:expr;)*) => {$(
        impl Convert for $type {
            fn to_value(&self) -> Value<'static> {
                let $this = self;
                $to
            }

            #[cfg(feature = "records")]
            fn from_value(value: Value<'static>) -> Option<Self> {
                if let $pattern = value { $from } else { None }
            }
        }
    )*};
}

macro_rules! integers {
    ($variant:ident: $($type:ty),*) => {
        convert! {$(
            $type: this => Value::$variant(*this as _), Value::$variant(it) => it.try_into().ok();
        )*}
    };
}

integers!(Unsigned: u8, u16, u32, u64, usize);
integers!(Signed: i8, i16, i32, i64, isize);

convert! {
    f32: this => Value::Float((*this).into()), Value::Float(it) => Some(it as f32);
    f64: this => Value::Float(*this), Value::Float(it) => Some(it);
    Address: this => Value::Address(this.0), Value::Address(it) => Some(Self(it));
    Text: this => Value::Text(this.clone()), Value::Text(it) => Some(it);
    Bytes: this => Value::Bytes(this.clone()), Value::Bytes(it) => Some(it);
    String: this => Value::Text(this.as_str().into()), Value::Text(it) => Some(it.into_string_lossy());
}

impl<G: Group> Convert for G {
    fn to_value(&self) -> Value<'static> {
        Value::Constant(self.constant())
    }

    #[cfg(feature = "records")]
    fn from_value(value: Value<'static>) -> Option<Self> {
        value.bits().map(G::from_bits)
    }
}

impl Convert for Value<'static> {
    fn to_value(&self) -> Self {
        self.clone()
    }

    #[cfg(feature = "records")]
    fn from_value(value: Self) -> Option<Self> {
        Some(value)
    }
}

impl<T: Convert> Convert for Vec<T> {
    fn to_value(&self) -> Value<'static> {
        Value::List(self.iter().map(T::to_value).collect())
    }

    #[cfg(feature = "records")]
    fn from_value(value: Value<'static>) -> Option<Self> {
        let Value::List(items) = value else { return None };
        items.into_iter().map(T::from_value).collect()
    }
}

impl<T: Convert> Convert for Pointer<T> {
    fn to_value(&self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Unread(address) => Value::Unread(address.0),
            Self::To(target) => target.to_value(),
        }
    }

    #[cfg(feature = "records")]
    fn from_value(value: Value<'static>) -> Option<Self> {
        match value {
            Value::Null => Some(Self::Null),
            Value::Unread(address) => Some(Self::Unread(Address(address))),
            target => T::from_value(target).map(Self::To),
        }
    }
}
