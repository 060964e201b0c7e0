//! Functions that a program looks up by name. Calls of those pass neither a layer nor the stand-in.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;

use clforge_sys::{
    CL_DEVICE_EXTENSIONS_WITH_VERSION, CL_DEVICE_TYPE_ALL, CL_SUCCESS, cl_device_id,
    cl_name_version, cl_platform_id,
};
use clforge_trace::format::Lack;

use crate::query::read_list;
use crate::{Call, Revision, attach};

impl Call {
    /// Gives what the program should get for `function`, which the driver found under `name`.
    ///
    /// # Safety
    /// If there is a function, the platform must be null or valid, and the name a C string.
    pub unsafe fn wrap_extension(
        &mut self,
        platform: cl_platform_id,
        name: *const c_char,
        function: *mut c_void,
    ) -> *mut c_void {
        if function.is_null() || name.is_null() {
            return function;
        }
        let process = self.process();
        // SAFETY: the caller vouches for it.
        let name = unsafe { CStr::from_ptr(name) };
        let untouched = |why: &str| {
            process.notice(
                Lack::SideCalls,
                format!("calls of {} were not decoded or recorded: {why}", name.to_string_lossy()),
            );
            function
        };
        let Some(command) = process.api.commands.iter().position(|command| command.name == name)
        else {
            return untouched("the registry that this tracer was generated from lacks it");
        };
        let mismatches = process.api.commands[command].revisions.iter().map(|known| {
            // SAFETY: the caller vouches for the platform.
            mismatch(known, &unsafe { revisions(platform, known.extension) }.unwrap_or_default())
        });
        match mismatches.reduce(Option::and).flatten() {
            Some(why) => untouched(&why),
            None => process.api.wrap(command, function),
        }
    }
}

/// An entry point with the wrong signature would garble the arguments, so only a known revision is trusted.
fn mismatch(known: &Revision, found: &[[u32; 3]]) -> Option<String> {
    let dotted = |[major, minor, patch]: [u32; 3]| format!("{major}.{minor}.{patch}");
    let fits = known.oldest..=known.newest.unwrap_or([u32::MAX; 3]);
    let driver = match found.iter().find(|revision| !fits.contains(revision)) {
        Some(&other) => format!("has {} {}", known.extension, dotted(other)),
        None if found.is_empty() => format!("states no revision of {}", known.extension),
        None => return None,
    };
    Some(format!(
        "the driver {driver}, and this tracer has the signatures of {}",
        dotted(known.newest.unwrap_or(known.oldest))
    ))
}

/// The revisions of an extension on the devices of a platform, or of all platforms.
///
/// # Safety
/// The platform must be null or valid.
unsafe fn revisions(platform: cl_platform_id, extension: &str) -> Option<Vec<[u32; 3]>> {
    let _undisturbed = clforge_trace::write::Undisturbed::new();
    let loader = attach::loader()?;
    let (list_devices, query) = (loader.clGetDeviceIDs?, loader.clGetDeviceInfo?);
    let platforms = if platform.is_null() { platforms() } else { vec![platform] };
    // SAFETY: the caller vouches for the platform, the other handles are the loader's, and the buffers have the
    // sizes given.
    unsafe {
        let devices = platforms.into_iter().flat_map(|platform| -> Vec<cl_device_id> {
            handles(|room, list, count| {
                list_devices(platform, CL_DEVICE_TYPE_ALL, room, list, count)
            })
        });
        let extensions = devices.filter_map(|device| {
            read_list(|size, value, size_ret| {
                query(device, CL_DEVICE_EXTENSIONS_WITH_VERSION, size, value, size_ret)
            })
        });
        let is_wanted = |entry: &cl_name_version| {
            entry
                .name
                .iter()
                .map(|&letter| letter as u8)
                .take_while(|&letter| letter != 0)
                .eq(extension.bytes())
        };
        let unpack = |packed: u32| [packed >> 22, packed >> 12 & 0x3ff, packed & 0xfff];
        Some(extensions.flatten().filter(is_wanted).map(|entry| unpack(entry.version)).collect())
    }
}

pub(crate) fn platforms() -> Vec<cl_platform_id> {
    let Some(query) = attach::loader().and_then(|loader| loader.clGetPlatformIDs) else {
        return Vec::new();
    };
    // SAFETY: the list has the room given.
    handles(|room, list, count| unsafe { query(room, list, count) })
}

fn handles<T>(list: impl Fn(u32, *mut *mut T, *mut u32) -> i32) -> Vec<*mut T> {
    let mut count = 0;
    list(0, null_mut(), &mut count);
    let mut handles = vec![null_mut(); count as usize];
    if count == 0 || list(count, handles.as_mut_ptr(), null_mut()) != CL_SUCCESS {
        handles.clear();
    }
    handles
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_final_extension_fits_later_revisions_but_not_its_older_drafts() {
        let known = Revision { extension: "cl_ext_spin", oldest: [0, 9, 2], newest: None };
        assert_eq!(mismatch(&known, &[[0, 9, 2], [7, 0, 0]]), None);
        let draft = mismatch(&known, &[[1, 0, 0], [0, 9, 1]]).unwrap();
        assert!(draft.contains("has cl_ext_spin 0.9.1"), "{draft}");
    }
}
