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
