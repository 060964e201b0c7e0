//! `clforge info` and `clforge test`, on the mock and on every real driver.

mod choosing;
mod clinfo;
mod command_line;
mod harness;
mod info;
mod reports;
mod running;
mod suite;
