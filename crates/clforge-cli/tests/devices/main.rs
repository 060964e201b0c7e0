//! `clforge info` and `clforge test`, on the mock and on every real driver.

mod clinfo;
mod harness;
mod info;
