//! How a test ends, and the comparisons that end it.

use std::fmt::Debug;

use clforge_safe::{Error, Status};

/// For fills. Its bytes differ, so a driver must take them all.
pub const PATTERN: u32 = 0x0102_0304;

pub type Outcome<T = ()> = Result<T, Stop>;

/// Why a test did not pass.
#[derive(Debug)]
pub enum Stop {
    /// The device does not claim to have something.
    Skip(String),
    Fail(String),
}

/// Even a command that is unavailable is a failure, since a test says first what it needs.
impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Fail(error.to_string())
    }
}

pub fn skip_unless(has: bool, what: &str) -> Outcome {
    if has { Ok(()) } else { Err(Stop::Skip(format!("needs {what}"))) }
}

pub fn ensure(holds: bool, otherwise: impl Into<String>) -> Outcome {
    if holds { Ok(()) } else { Err(Stop::Fail(otherwise.into())) }
}

pub fn equal<T: Debug + PartialEq>(what: &str, actual: T, expected: T) -> Outcome {
    ensure(actual == expected, format!("{what} is {actual:?}, not {expected:?}"))
}

/// Compares what the device has made with what the CPU has.
pub fn same<T: Debug + PartialEq>(what: &str, actual: &[T], expected: &[T]) -> Outcome {
    equal(&format!("the length of {what}"), actual.len(), expected.len())?;
    let mut wrong = (0..actual.len()).filter(|&at| actual[at] != expected[at]);
    let Some(first) = wrong.next() else { return Ok(()) };
    Err(Stop::Fail(format!(
        "{} of {} elements of {what} are wrong; element {first} is {:?}, not {:?}",
        1 + wrong.count(),
        actual.len(),
        actual[first],
        expected[first]
    )))
}

/// The driver must have given exactly this error.
pub fn refused<T>(result: Result<T, Error>, expected: Status) -> Outcome {
    let actual = match result {
        Ok(_) => Status::SUCCESS,
        Err(error) => error.status().ok_or(error)?,
    };
    equal("the status", actual, expected)
}

/// Bytes that look random, so that a wrong offset cannot go unseen.
pub fn noise(length: usize, seed: u32) -> Vec<u8> {
    let mut state = seed.wrapping_mul(0x9e37_79b9);
    let mut next = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 24) as u8
    };
    (0..length).map(|_| next()).collect()
}

pub fn numbers(count: usize, seed: u32) -> Vec<u32> {
    noise(4 * count, seed).as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect()
}

/// What the kernel `advance` makes of `data`.
pub fn advanced(data: &[u32], factor: u32) -> Vec<u32> {
    data.iter()
        .zip(0..)
        .map(|(item, index)| item.wrapping_mul(factor).wrapping_add(index))
        .collect()
}
