//! The crate as its users meet it: on real drivers, on the mock, under Valgrind and in the compiler.

mod boxes;
mod buffers;
mod cache;
mod callbacks;
#[cfg(feature = "experimental")]
mod command_buffers;
mod compile_fail;
mod cost;
mod crashes;
mod discovery;
mod dropping;
mod events;
mod examples;
mod failures;
mod gating;
mod images;
mod launch;
mod nvidia;
mod plug_in;
mod programs;
mod queries;
mod relaunch;
mod shared_memory;
mod soundness;
mod support;
mod threads;
mod valgrind;
