//! Checks of the programs that a command takes. The specification leaves them to the driver, but
//! most omit some and then crash.

use std::mem::ManuallyDrop;
use std::ptr::with_exposed_provenance_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::call::Call;
use crate::{BuildStatus, Context, ContextInfo, Device, DeviceInfo, InfoName, Program, Result};
use crate::{ProgramBinaryType, ProgramBuildInfo, ProgramInfo, quirks};

impl Call<'_> {
    /// The lock, if the driver needs one, is to be held during the link.
    pub fn linkable(
        self,
        context: &Context,
        parts: &[Program],
    ) -> Result<Option<MutexGuard<'static, ()>>> {
        static LINKING: Mutex<()> = Mutex::new(());

        for (index, part) in parts.iter().enumerate() {
            let refuse = |why: &str| Err(self.invalid(&format!("part {index} {why}")));
            if part.info(ProgramInfo::CONTEXT)? != *context {
                return refuse("was compiled for another context");
            }
            // No rule forbids it, but it links only if the part defines nothing, and it hangs rusticl.
            if parts[..index].contains(part) {
                return refuse("has been given before");
            }
            // PoCL and Oclgrind may give a type to source that has no binary.
            let unbuilt = [BuildStatus::NONE, BuildStatus::ERROR];
            if is_only(part, ProgramBuildInfo::BINARY_TYPE, &[ProgramBinaryType::NONE])
                || (is_only(part, ProgramBuildInfo::STATUS, &unbuilt) && !lacks_source(part))
            {
                return refuse("has not been compiled");
            }
            if is_only(part, ProgramBuildInfo::BINARY_TYPE, &[ProgramBinaryType::EXECUTABLE]) {
                return refuse("is an executable already");
            }
        }
        let lock = || LINKING.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(quirks::deadlocks_in_links(context).then(lock))
    }

    pub fn own_devices(self, program: &Program, devices: &[Device]) -> Result<()> {
        if devices.is_empty() || !quirks::overruns_on_foreign_devices(program) {
            return Ok(());
        }
        // PoCL 3.1 lists only the devices of the last build, although source is for all of the context's.
        let own = match lacks_source(program) {
            true => program.info(ProgramInfo::DEVICES)?,
            false => program.info(ProgramInfo::CONTEXT)?.info(ContextInfo::DEVICES)?,
        };
        let own = Vec::from_iter(own.iter().map(whole));
        match devices.iter().position(|device| !own.contains(&whole(device))) {
            Some(index) => {
                Err(self.invalid(&format!("device {index} is not one of the program's")))
            }
            None => Ok(()),
        }
    }

    pub fn includable(self, headers: &[Program]) -> Result<()> {
        // An empty header has no source either, but nothing compiles it.
        let is_code = |header: &Program| {
            lacks_source(header)
                && !is_only(header, ProgramBuildInfo::BINARY_TYPE, &[ProgramBinaryType::NONE])
        };
        match headers.iter().position(is_code) {
            Some(index) => Err(self.invalid(&format!("header {index} is not made from source"))),
            None => Ok(()),
        }
    }

    pub fn linked(self, program: &Program) -> Result<()> {
        let unlinked = [ProgramBinaryType::COMPILED_OBJECT, ProgramBinaryType::LIBRARY];
        if is_only(program, ProgramBuildInfo::BINARY_TYPE, &unlinked) {
            return Err(self.invalid("the program has not been linked into an executable"));
        }
        Ok(())
    }

    pub fn built_in(self, devices: &[Device], kernel_names: &str) -> Result<()> {
        let known = devices.iter().map(|device| device.info(DeviceInfo::BUILT_IN_KERNELS));
        let known = known.collect::<Result<Vec<String>>>()?.join(";");
        if names(kernel_names).next().is_none() {
            return Err(self.invalid("no kernel is named"));
        }
        match names(kernel_names).find(|name| !names(&known).any(|it| it == *name)) {
            Some(name) => Err(self.invalid(&format!("no device has a built-in kernel {name:?}"))),
            None => Ok(()),
        }
    }
}

fn names(list: &str) -> impl Iterator<Item = &str> {
    list.split(';').map(str::trim).filter(|name| !name.is_empty())
}

/// The address of the device that PoCL builds for in place of a sub-device.
fn whole(device: &Device) -> usize {
    let parent = quirks::parent(device).unwrap_or(0);
    // SAFETY: PoCL's build reads the parents too. The handle is never dropped, so it takes no reference.
    let parent = unsafe { Device::from_raw(with_exposed_provenance_mut(parent)) };
    parent.map_or(device.raw().addr(), |parent| whole(&ManuallyDrop::new(parent)))
}

fn lacks_source(program: &Program) -> bool {
    program.info(ProgramInfo::SOURCE).is_ok_and(|source| source.is_empty())
}

/// Whether each device gives one of these answers. OpenCL 1.1 gives no binary type.
fn is_only<N>(program: &Program, name: N, answers: &[N::Output]) -> bool
where
    N: InfoName<ProgramBuildInfo, Output: PartialEq> + Copy,
{
    let is_one =
        |device: &Device| program.build_info(device, name).is_ok_and(|it| answers.contains(&it));
    program.info(ProgramInfo::DEVICES).is_ok_and(|devices| devices.iter().all(is_one))
}
