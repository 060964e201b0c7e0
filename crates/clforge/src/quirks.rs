//! Tells which devices have a driver that needs a way round.

use crate::cl::PlatformInfo;
use crate::{Device, DeviceInfo};

const POCL: &str = "Portable Computing Language";

/// rusticl 22 waits only for what a blocking call itself flushes, and another thread may have been first.
pub fn returns_early(device: &Device) -> bool {
    is_of(device, "rusticl")
}

/// PoCL forgets kernels' signatures unless its linker is asked for them too. Intel's runtime refuses that option.
pub fn links_without_signatures(device: &Device) -> bool {
    is_of(device, POCL)
}

/// PoCL 3.1 crashes when it copies a box to or from a sub-buffer. PoCL 7 does not.
pub fn crashes_on_boxes_in_parts(device: &Device) -> bool {
    let version = device.info(DeviceInfo::DRIVER_VERSION).unwrap_or_default();
    let major = version.split('.').next().and_then(|major| major.parse::<u32>().ok());
    major.is_some_and(|major| major < 7) && is_of(device, POCL)
}

/// PoCL knows an image or a sampler by its type's name. Under another it reads zeroes or crashes.
pub fn mistakes_typedefs_of_objects(device: &Device) -> bool {
    is_of(device, POCL)
}

/// rusticl 22 writes out of bounds when it copies from an array of 1D images to another kind of image.
pub fn mistakes_layers_for_slices(device: &Device) -> bool {
    is_of(device, "rusticl")
}

fn is_of(device: &Device, platform_name: &str) -> bool {
    let name = device.info(DeviceInfo::PLATFORM).and_then(|it| it.info(PlatformInfo::NAME));
    name.is_ok_and(|name| name == platform_name)
}
