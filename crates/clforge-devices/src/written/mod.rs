//! Tests that do some work on the device, and check it against the CPU.

mod buffer;
mod callback;
pub mod command_buffer;
mod errors;
mod event;
pub mod image;
pub mod kernel;
mod map;
mod program;
mod queue;
mod rect;
pub mod sampler;
pub mod semaphore;
mod speed;
mod spirv;
pub mod sub_device;
mod svm;
pub mod usm;

use crate::Test;

pub fn tests() -> impl Iterator<Item = Test> {
    let modules = [
        errors::tests,
        queue::tests,
        buffer::tests,
        rect::tests,
        image::tests,
        sampler::tests,
        map::tests,
        event::tests,
        callback::tests,
        program::tests,
        spirv::tests,
        kernel::tests,
        svm::tests,
        usm::tests,
        sub_device::tests,
        command_buffer::tests,
        semaphore::tests,
        speed::tests,
    ];
    modules.into_iter().flat_map(|tests| tests())
}
