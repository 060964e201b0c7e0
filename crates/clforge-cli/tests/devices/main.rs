//! `clforge info` and `clforge test`, on the mock and on every real driver.

mod choosing;
mod clinfo;
mod harness;
mod info;
mod reports;
mod running;
mod suite;
