//! One program for all these tests, since linking is what takes the time.

#[macro_use]
mod opencl;

mod mock;
