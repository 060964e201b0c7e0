use ocl::enums::{DeviceInfo, DeviceInfoResult};
use ocl::{Buffer, Device, Kernel, ProQue, Result};

use crate::{Binding, SAXPY, raw};

pub struct Saxpy {
    device: Device,
    parts: ProQue,
    kernel: Kernel,
    x: Buffer<f32>,
    y: Buffer<f32>,
}

impl Saxpy {
    pub fn new() -> Result<Self> {
        let parts = ProQue::builder().src(SAXPY).dims(1).build()?;
        let (x, y) = (parts.create_buffer()?, parts.create_buffer()?);
        let kernel = parts.kernel_builder("saxpy").arg(2.0f32).arg(&x).arg(&y).build()?;
        Ok(Self { device: parts.device(), parts, kernel, x, y })
    }
}

impl Binding for Saxpy {
    fn queue(&self) -> raw::Handle {
        self.parts.queue().as_ptr()
    }

    fn compute_units(&self) -> u32 {
        match self.device.info(DeviceInfo::MaxComputeUnits) {
            Ok(DeviceInfoResult::MaxComputeUnits(units)) => units,
            other => panic!("{other:?}"),
        }
    }

    fn launch(&mut self) {
        self.kernel.set_arg(0, 2.0f32).unwrap();
        self.kernel.set_arg(1, &self.x).unwrap();
        self.kernel.set_arg(2, &self.y).unwrap();
        // SAFETY: the one work-item touches the one element of each buffer.
        unsafe { self.kernel.enq() }.unwrap();
    }
}
