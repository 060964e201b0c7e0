//! Values that go to the driver as a block beside a name or a tag.

use crate::Address;
use crate::events::Sealed;

/// A value that a query or a setter takes. Only this crate implements it.
pub trait Encode {
    #[doc(hidden)]
    fn encode(&self, out: &mut Encoded);
}

/// C's bytes of a value.
#[derive(Default)]
pub struct Encoded(Vec<u8>);

impl Encoded {
    /// The size, and the bytes in aligned words.
    pub fn of(value: &(impl Encode + ?Sized)) -> (usize, Vec<u64>) {
        let mut bytes = Self::default();
        value.encode(&mut bytes);
        let size = bytes.0.len();
        bytes.0.resize(size.next_multiple_of(8), 0);
        (size, bytes.0.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect())
    }
}

macro_rules! encode {
    ($($type:ty: $this:ident => $number:expr;)*) => {$(
        impl Encode for $type {
            fn encode(&self, out: &mut Encoded) {
                let $this = *self;
                out.0.extend($number.to_ne_bytes());
            }
        }
    )*};
}

encode! {
    bool: truth => u32::from(truth);
    i32: number => number;
    u32: number => number;
    u64: number => number;
    usize: number => number;
    Address: address => address.0 as usize;
}

impl Encode for () {
    fn encode(&self, _: &mut Encoded) {}
}

impl<T: Encode> Encode for [T] {
    fn encode(&self, out: &mut Encoded) {
        self.iter().for_each(|item| item.encode(out));
    }
}

impl<T: Encode> Encode for Vec<T> {
    fn encode(&self, out: &mut Encoded) {
        self[..].encode(out);
    }
}

/// A struct that a command takes beside the constant that names its type.
///
/// Only this crate implements it.
pub trait Tagged<G> {
    #[doc(hidden)]
    type Raw;

    /// The tag, the struct as C has it, and the sum of its sizes and offsets.
    #[doc(hidden)]
    fn tagged(self, _: Sealed) -> (G, Self::Raw, usize);
}
