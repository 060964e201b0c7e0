//! The drivers on which holding an event is not harmless, or that tell too little.

use clforge_sys::*;
use clforge_trace::contents::DeviceName;

use crate::attach;
use crate::query::read_list;

#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub struct Quirks {
    /// The event of an ended transfer keeps its buffer alive, and the buffer's destructor callback waiting.
    pub events_hold_memory: bool,
    /// A cancelled command counts as complete, and only its callback gets the error.
    pub hides_cancelling: bool,
    /// The last release of an unset user event cancels the commands behind it. Their callbacks run within that call,
    /// where any other call about an event would wait for ever.
    pub locks_events_in_release: bool,
    /// Once an ended event has called back, it is locked while the commands behind it are submitted, run or cancelled.
    /// Their callbacks come meanwhile.
    pub locks_ended_events: bool,
    /// A failed event calls back only if the callback is set afterwards, and then says that it is complete.
    pub calls_back_without_errors: bool,
    /// Every command's times are 0, 1, 2 and 3.
    pub makes_up_times: bool,
    /// A queue without profiling has times too. Other drivers are asked, which cannot be done within a callback.
    pub gives_times_unasked: bool,
    /// A command counts as submitted only once it has run, and may stay so after a later one is complete.
    pub submitted_has_run: bool,
    /// `clSetCommandQueueProperty` succeeds and does nothing.
    pub ignores_queue_changes: bool,
    /// `clFlush` runs the queue, and does not return while a user event holds that back.
    pub flush_blocks: bool,
    /// It has no locks.
    pub serves_one_thread: bool,
    /// Once it has given a program's binaries, a later build ignores new specialization constants.
    pub binaries_freeze_constants: bool,
    /// A queue that is being freed lets go of its context, and then uses a device that only the context may have held.
    pub frees_context_before_queue: bool,
}

impl Quirks {
    pub fn of(name: &DeviceName) -> Self {
        let is_rusticl_22 = name.platform == "rusticl" && name.driver.starts_with("22.");
        // The runtime for GPUs has a longer name.
        let is_intels_cpu = name.platform == "Intel(R) OpenCL";
        let is_oclgrind = name.platform == "Oclgrind";
        let is_pocl = name.platform == "Portable Computing Language";
        let major = name.driver.split('.').next().and_then(|major| major.parse::<u32>().ok());
        let is_pocl_before_7 = is_pocl && major.is_some_and(|major| major < 7);
        Self {
            events_hold_memory: is_rusticl_22 || is_intels_cpu,
            hides_cancelling: is_intels_cpu,
            locks_events_in_release: is_intels_cpu,
            locks_ended_events: is_pocl_before_7,
            calls_back_without_errors: is_pocl_before_7,
            makes_up_times: is_rusticl_22,
            gives_times_unasked: is_rusticl_22 || is_oclgrind,
            submitted_has_run: is_rusticl_22 && name.device.starts_with("llvmpipe"),
            ignores_queue_changes: is_oclgrind,
            flush_blocks: is_oclgrind,
            serves_one_thread: is_oclgrind,
            binaries_freeze_constants: is_pocl,
            // In version 3 a context holds no sub-device.
            frees_context_before_queue: is_pocl && major != Some(3),
        }
    }
}

/// # Safety
/// The device must be valid.
pub unsafe fn name_of(device: cl_device_id) -> Option<DeviceName> {
    let loader = attach::loader()?;
    let (of_device, of_platform) = (loader.clGetDeviceInfo?, loader.clGetPlatformInfo?);
    let text = |bytes: Vec<u8>| {
        String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next().unwrap_or_default()).into()
    };
    // SAFETY: the caller vouches for the device, the platform is its driver's, and the buffers have the sizes given.
    unsafe {
        let about = |name| read_list(|a, b, c| of_device(device, name, a, b, c)).map(text);
        let owner = read_list(|a, b, c| of_device(device, CL_DEVICE_PLATFORM, a, b, c))?.pop()?;
        let platform = text(read_list(|a, b, c| of_platform(owner, CL_PLATFORM_NAME, a, b, c))?);
        let (device, driver) = (about(CL_DEVICE_NAME)?, about(CL_DRIVER_VERSION)?);
        Some(DeviceName { platform, device, driver })
    }
}
