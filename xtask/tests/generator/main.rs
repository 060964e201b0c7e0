//! Runs the generator as a user would, in checkouts made for the purpose.

#![cfg(unix)]

mod bad_input;
mod checkout;
mod committed;
mod declarators;
mod diff;
mod extending;
mod output;
mod releases;
mod specification;
mod unusual;
mod update;
