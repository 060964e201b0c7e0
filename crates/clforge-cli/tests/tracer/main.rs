//! `clforge record` and `clforge print`, from the outside.

mod arguments;
mod attach;
mod every_command;
mod harness;
mod held;
mod interference;
mod launcher;
mod lifetime;
mod locked;
mod neighbours;
mod printing;
mod programs_in_use;
mod sanitizers;
mod timing;
mod unusual;
