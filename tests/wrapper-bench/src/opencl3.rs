use std::error::Error;
use std::ptr::null_mut;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use opencl3::program::Program;

use crate::{Binding, SAXPY, raw};

pub struct Saxpy {
    device: Device,
    queue: CommandQueue,
    kernel: Kernel,
    x: Buffer<f32>,
    y: Buffer<f32>,
}

impl Saxpy {
    pub fn new() -> Result<Self, Box<dyn Error>> {
        let device = Device::new(get_all_devices(CL_DEVICE_TYPE_ALL)?[0]);
        let context = Context::from_device(&device)?;
        let program = Program::create_and_build_from_source(&context, SAXPY, "")?;
        // SAFETY: there is no host pointer.
        let buffer = || unsafe { Buffer::create(&context, CL_MEM_READ_WRITE, 1, null_mut()) };
        Ok(Self {
            device,
            queue: CommandQueue::create_default(&context, 0)?,
            kernel: Kernel::create(&program, "saxpy")?,
            x: buffer()?,
            y: buffer()?,
        })
    }
}

impl Binding for Saxpy {
    fn queue(&self) -> raw::Handle {
        self.queue.get()
    }

    fn compute_units(&self) -> u32 {
        self.device.max_compute_units().unwrap()
    }

    fn launch(&mut self) {
        // SAFETY: the one work-item touches the one element of each buffer.
        let launched = unsafe {
            ExecuteKernel::new(&self.kernel)
                .set_arg(&2.0f32)
                .set_arg(&self.x)
                .set_arg(&self.y)
                .set_global_work_size(1)
                .enqueue_nd_range(&self.queue)
        };
        launched.unwrap();
    }
}
