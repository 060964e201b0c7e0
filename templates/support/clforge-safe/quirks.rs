//! Tells which objects have a driver that needs a way round. It is for clforge's other crates too.

use std::thread;
use std::time::Duration;

use crate::object::Object;
use crate::{CommandQueue, CommandQueueInfo, Context, ContextInfo};
use crate::{Device, DeviceInfo, DeviceType, Status};

/// The drivers that have a quirk.
#[derive(Clone, Copy, PartialEq)]
pub enum Make {
    IntelCpu,
    Nvidia,
    Oclgrind,
    Pocl { major: u32 },
    Rusticl,
}

impl Make {
    /// PoCL's version reads like `OpenCL 3.0 PoCL 3.1+debian`. One that does not counts as old.
    pub(crate) fn of(platform_name: &str, platform_version: &str) -> Option<Self> {
        let major = || platform_version.split([' ', '.']).nth(4)?.parse().ok();
        match platform_name {
            "Intel(R) OpenCL" => Some(Self::IntelCpu),
            "NVIDIA CUDA" => Some(Self::Nvidia),
            "Oclgrind" => Some(Self::Oclgrind),
            "Portable Computing Language" => Some(Self::Pocl { major: major().unwrap_or(0) }),
            "rusticl" => Some(Self::Rusticl),
            _ => None,
        }
    }
}

/// rusticl 22 waits only for what a blocking call itself flushes, and another thread may have been first. It also
/// keeps the queue locked meanwhile, against the very thread or callback that it may be waiting for.
pub fn mishandles_blocking_calls(object: &dyn Object) -> bool {
    make(object) == Some(Make::Rusticl) || ends_waits_early(object)
}

/// PoCL's `basic` device runs a command within its enqueue. If it cannot, every kind of wait still succeeds at once.
/// This holds for all objects of a platform that has one.
pub fn ends_waits_early(object: &dyn Object) -> bool {
    let is_basic = |device: &Device| {
        let name = device.info(DeviceInfo::NAME).unwrap_or_default();
        name.starts_with("basic") || name.starts_with("cpu-minimal")
    };
    object.driver().is_ok_and(|driver| {
        let look = || {
            driver.platform.device_ids(DeviceType::ALL).is_ok_and(|all| all.iter().any(is_basic))
        };
        matches!(driver.make, Some(Make::Pocl { .. })) && *driver.has_basic_device.get_or_init(look)
    })
}

/// A launch does not hold its buffers in rusticl 22, so their destructor callbacks may come before it has run.
pub fn lets_go_of_host_memory_early(object: &dyn Object) -> bool {
    make(object) == Some(Make::Rusticl)
}

/// When a sub-buffer is released and its whole is used further, NVIDIA 580 loses data or crashes, and PoCL 7 frees
/// it under another thread.
pub fn mishandles_released_parts(object: &dyn Object) -> bool {
    matches!(make(object), Some(Make::Nvidia | Make::Pocl { major: 7.. }))
}

/// NVIDIA 580 crashes if a buffer gets a sub-buffer while a command on it starts, be that on a thread of its own.
pub fn races_with_new_parts(object: &dyn Object) -> bool {
    make(object) == Some(Make::Nvidia)
}

/// NVIDIA 580 frees a released kernel even if a launch of it has yet to start.
pub fn lets_go_of_kernels_early(object: &dyn Object) -> bool {
    make(object) == Some(Make::Nvidia)
}

/// In NVIDIA 580 a callback on any event can stop a queue for good, if that also has reads that do not block.
pub fn hangs_with_callbacks(object: &dyn Object) -> bool {
    make(object) == Some(Make::Nvidia)
}

/// Until an unmap has run, NVIDIA 580 lets another map overwrite what was changed, and a release free it.
pub fn loses_waiting_unmaps(object: &dyn Object) -> bool {
    make(object) == Some(Make::Nvidia)
}

/// On Intel's CPU runtime, a map on a sub-device before another device's unmap has run spoils the queue for good: its
/// markers and its `finish` end before its commands.
pub fn is_spoiled_by_early_maps(device: &Device) -> bool {
    make(device) == Some(Make::IntelCpu) && parent(device).is_some()
}

/// NVIDIA 580 fails allocations and launches when one thread allocates SVM while another frees some, as its own does.
pub fn races_with_svm_frees(object: &dyn Object) -> bool {
    make(object) == Some(Make::Nvidia)
}

/// NVIDIA 580 numbers the patterns of a fill from the buffer's start in an `int`, and past that writes elsewhere or hangs.
pub fn overruns_fill(object: &dyn Object, patterns: usize) -> bool {
    // Half the range, since where exactly a hang sets in is not known.
    patterns > 1 << 30 && make(object) == Some(Make::Nvidia)
}

/// PoCL 7 fills the gaps between sub-buffers with its own, and frees those while a thread may hold them. One sub-buffer
/// of everything leaves no gaps, but would bring stale data to a device with memory of its own.
pub fn needs_a_covering_part(context: &Context) -> bool {
    let is_cpu = |device: &Device| {
        device.info(DeviceInfo::TYPE).is_ok_and(|it| it.contains(DeviceType::CPU))
    };
    pocl_major(context).is_some_and(|major| major >= 7)
        && context.info(ContextInfo::DEVICES).is_ok_and(|devices| devices.iter().all(is_cpu))
}

/// rusticl 22 writes out of bounds when it copies from an array of 1D images to another kind of image.
pub fn mistakes_layers_for_slices(object: &dyn Object) -> bool {
    make(object) == Some(Make::Rusticl)
}

/// NVIDIA 580 refuses to copy several layers between an array of 1D images and another kind, or copies the wrong pixels.
/// With a buffer it takes only the first layer.
pub fn mistakes_layers_for_rows(object: &dyn Object) -> bool {
    make(object) == Some(Make::Nvidia)
}

/// Within one array of 2D images NVIDIA 580 copies from the layers that it copies to.
pub fn ignores_the_source_layer(object: &dyn Object) -> bool {
    make(object) == Some(Make::Nvidia)
}

/// rusticl 22 reads from the wrong place, even past the end, when it copies a sub-buffer to an image.
pub fn misreads_parts_for_images(object: &dyn Object) -> bool {
    make(object) == Some(Make::Rusticl)
}

/// rusticl 22 locks the parts in the order given, and another thread may give the opposite one.
pub fn deadlocks_in_links(object: &dyn Object) -> bool {
    make(object) == Some(Make::Rusticl)
}

/// Oclgrind knows a memory object by its number within its context, and takes another context's for its own.
pub fn mistakes_foreign_memory(object: &dyn Object) -> bool {
    make(object) == Some(Make::Oclgrind)
}

/// Oclgrind never calls back about a command that has already ended.
pub fn ignores_late_callbacks(object: &dyn Object) -> bool {
    make(object) == Some(Make::Oclgrind)
}

/// Oclgrind runs commands only within a wait or a flush, which never returns from one that is held back.
pub fn runs_in_caller(object: &dyn Object) -> bool {
    make(object) == Some(Make::Oclgrind)
}

/// PoCL's blocking free waits for all commands of its context, and not only for those that use the memory.
pub fn free_waits_for_all(object: &dyn Object) -> bool {
    pocl_major(object).is_some()
}

/// PoCL has room for the outcomes of a program's own devices, and uses one place for each that it is given.
pub fn overruns_on_foreign_devices(object: &dyn Object) -> bool {
    pocl_major(object).is_some()
}

/// PoCL forgets kernels' signatures unless its linker is asked for them too. Intel's runtime refuses that option.
pub fn links_without_signatures(object: &dyn Object) -> bool {
    pocl_major(object).is_some()
}

/// PoCL knows an image or a sampler by its type's name. Under another it reads zeroes or crashes.
pub fn mistakes_typedefs_of_objects(object: &dyn Object) -> bool {
    pocl_major(object).is_some()
}

/// PoCL 3.1, 5 and 6 crash when they copy a box to or from a sub-buffer.
pub fn crashes_on_boxes_in_parts(object: &dyn Object) -> bool {
    pocl_major(object).is_some_and(|major| major < 7)
}

/// PoCL 3.1 and 5 crash when they fill an image that is made from a buffer, or copy from one.
pub fn crashes_on_buffer_images(object: &dyn Object) -> bool {
    pocl_major(object).is_some_and(|major| major < 6)
}

/// PoCL 3.1 to 7 crash on a sub-device when they transfer, fill or map an image. Kernels may use one there.
pub fn crashes_on_images(queue: &CommandQueue) -> bool {
    pocl_major(queue).is_some()
        && queue.info(CommandQueueInfo::DEVICE).is_ok_and(|it| parent(&it).is_some())
}

/// rusticl 22 takes most boxes in such an image for bytes. Reading from its start to the host or a buffer works.
pub fn mistakes_pixels_for_bytes(object: &dyn Object) -> bool {
    make(object) == Some(Make::Rusticl)
}

/// PoCL 7 crashes on such an image in a command buffer.
pub fn crashes_on_recorded_buffer_images(object: &dyn Object) -> bool {
    pocl_major(object).is_some()
}

/// PoCL 3.1, 5 and 6 never start a command whose event had failed before the enqueue. PoCL 7 runs it.
pub fn strands_commands(object: &dyn Object) -> bool {
    pocl_major(object).is_some_and(|major| major < 7)
}

/// PoCL 7 tells of a run's end before it takes the command buffer again, so a refused `run` is repeated for a while.
pub fn run_again<T>(mut run: impl FnMut() -> T, status: impl Fn(&T) -> Option<Status>) -> T {
    const MILLISECONDS: u32 = 5000;
    for _ in 0..MILLISECONDS {
        let outcome = run();
        if status(&outcome) != Some(Status::INVALID_OPERATION) {
            return outcome;
        }
        thread::sleep(Duration::from_millis(1));
    }
    run()
}

/// The address of a sub-device's parent.
pub(crate) fn parent(device: &Device) -> Option<usize> {
    let address = device.info(DeviceInfo::PARENT_DEVICE).ok()?.0 as usize;
    (address != 0).then_some(address)
}

fn pocl_major(object: &dyn Object) -> Option<u32> {
    if let Make::Pocl { major } = make(object)? { Some(major) } else { None }
}

fn make(object: &dyn Object) -> Option<Make> {
    object.driver().ok()?.make
}
