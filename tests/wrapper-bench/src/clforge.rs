use clforge::{Buffer, DeviceInfo, Kernel, Queue, Result};

use crate::{Binding, SAXPY, raw};

pub struct Saxpy {
    queue: Queue,
    kernel: Kernel,
    x: Buffer<f32>,
    y: Buffer<f32>,
}

impl Saxpy {
    pub fn new() -> Result<Self> {
        let queue = Queue::new(&clforge::find_device("0:0")?)?;
        let kernel = queue.build(SAXPY)?.kernel("saxpy")?;
        Ok(Self { x: Buffer::zeroed(&queue, 1)?, y: Buffer::zeroed(&queue, 1)?, kernel, queue })
    }

    /// Raw calls on the same objects. A launch's time differs by a few percent from one set of objects to another.
    pub fn as_raw(&self) -> raw::Saxpy {
        // SAFETY: the buffers are never mapped, and their own queue zeroes them first.
        let buffers = [&self.x, &self.y].map(|buffer| unsafe { buffer.as_cl() }.raw().cast());
        let (device, kernel) = (self.queue.device().raw().cast(), self.kernel.as_cl().raw().cast());
        raw::Saxpy { device, queue: self.queue(), kernel, buffers }
    }
}

impl Binding for Saxpy {
    fn queue(&self) -> raw::Handle {
        self.queue.as_cl().raw().cast()
    }

    fn compute_units(&self) -> u32 {
        self.queue.device().info(DeviceInfo::MAX_COMPUTE_UNITS).unwrap()
    }

    fn launch(&mut self) {
        // SAFETY: the one work-item touches the one element of each buffer.
        unsafe { self.kernel.launch(&self.queue, 1, (2.0f32, &self.x, &self.y)) }.unwrap();
    }
}
