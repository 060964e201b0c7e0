//! What `clforge info` and `clforge test` know about devices.

mod offer;

pub use self::offer::Offer;
