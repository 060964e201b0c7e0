//! An extension's entry points on one platform, and whether a device may be given them.

use std::any::Any;
use std::ffi::{CStr, c_void};
use std::sync::OnceLock;

use clforge_sys::{Extension, cl_icd_dispatch};

use crate::driver::{Driver, loader, runtime};
use crate::{CommandQueue, CommandQueueInfo, Context, ContextInfo, Device, DeviceInfo, DeviceType};
use crate::{NameVersion, PlatformInfo, Result, Version};

/// The oldest revision that has the same signatures, and the newest unless the extension is final.
type Revisions = (Version, Option<Version>);

/// One extension's entry points on one platform, looked up at their first use.
pub struct Lazy<E> {
    /// The name that devices report. The loader's own extensions have none.
    reported_as: Option<&'static str>,
    known: Option<Revisions>,
    table: OnceLock<Result<E, String>>,
    is_on_every_device: OnceLock<bool>,
}

impl<E: Extension> Lazy<E> {
    pub const fn new(reported_as: Option<&'static str>, known: Option<Revisions>) -> Self {
        Self { reported_as, known, table: OnceLock::new(), is_on_every_device: OnceLock::new() }
    }

    pub fn get(&self, driver: &Driver) -> Result<&E, &String> {
        let load = || {
            if let Some(name) = self.reported_as {
                check_reported(driver, name, self.known)?;
            }
            let address = |function: &CStr| {
                let own = self.reported_as.is_none().then(|| loaders_address(function));
                own.flatten().unwrap_or_else(|| driver.address(function))
            };
            // SAFETY: the platform has the extension, in a revision with these signatures.
            Ok(unsafe { E::load(address) })
        };
        self.table.get_or_init(load).as_ref()
    }

    /// Its name, if no device of `target` has it. The platform's entry points would still take the call.
    pub fn lacking_on(&self, driver: &Driver, target: &dyn Any) -> Result<Option<&'static str>> {
        let Some(name) = self.reported_as else { return Ok(None) };
        let platform = driver.platform;
        let is_on_every_device = || {
            platform.info(PlatformInfo::EXTENSIONS).is_ok_and(|names| lists(&names, name))
                || platform
                    .device_ids(DeviceType::ALL)
                    .is_ok_and(|all| all.iter().all(|it| has(it, name)))
        };
        if *self.is_on_every_device.get_or_init(is_on_every_device) {
            return Ok(None);
        }
        let lacks = |devices: Vec<Device>| !devices.iter().any(|device| has(device, name));
        Ok(devices_of(target)?.is_some_and(lacks).then_some(name))
    }
}

fn check_reported(driver: &Driver, name: &str, known: Option<Revisions>) -> Result<(), String> {
    let revisions = driver.revisions(name).map_err(|error| error.to_string())?;
    if revisions.is_empty() {
        return Err(format!("neither this platform nor its devices have {name}"));
    }
    let Some((oldest, newest)) = known else { return Ok(()) };
    let fits = |revision: Version| oldest <= revision && newest.is_none_or(|it| revision <= it);
    match revisions.into_iter().find(|revision| !revision.is_some_and(fits)) {
        None => Ok(()),
        Some(other) => Err(format!(
            "this driver has revision {} of {name}; only {oldest} {} are known to have these signatures",
            other.map_or("unknown".to_owned(), |other| other.to_string()),
            newest.map_or("and later".to_owned(), |newest| format!("to {newest}")),
        )),
    }
}

impl Driver {
    /// The revisions under which the platform and its devices report an extension. Before
    /// OpenCL 3.0 they give none.
    fn revisions(&self, name: &str) -> Result<Vec<Option<Version>>> {
        let mut revisions = Vec::new();
        let mut note = |names: String, versions: &dyn Fn() -> Result<Vec<NameVersion>>| {
            if lists(&names, name) {
                let found = versions().unwrap_or_default().into_iter().find(|it| it.name == name);
                revisions.push(found.map(|found| found.version));
            }
        };
        let platform = self.platform;
        note(platform.info(PlatformInfo::EXTENSIONS)?, &|| {
            platform.info(PlatformInfo::EXTENSIONS_WITH_VERSION)
        });
        for device in platform.device_ids(DeviceType::ALL)? {
            note(device.info(DeviceInfo::EXTENSIONS)?, &|| {
                device.info(DeviceInfo::EXTENSIONS_WITH_VERSION)
            });
        }
        Ok(revisions)
    }

    fn address(&self, function: &CStr) -> *mut c_void {
        let loader = loader().ok();
        let (platform, name) = (self.platform.raw(), function.as_ptr());
        match (self.core.clGetExtensionFunctionAddressForPlatform, loader) {
            // SAFETY: the platform has this command, and `name` is a C string.
            (Some(lookup), _) => unsafe { lookup(platform, name) },
            // The old lookup cannot tell platforms apart, so it serves only where there is one.
            (None, Some(cl_icd_dispatch { clGetExtensionFunctionAddress: Some(lookup), .. }))
                if runtime().is_ok_and(|runtime| runtime.drivers.len() == 1) =>
            // SAFETY: `name` is a C string.
            unsafe { lookup(name) },
            _ => std::ptr::null_mut(),
        }
    }
}

/// ocl-icd passes the lookup for a platform on to the driver, even for its own functions.
fn loaders_address(function: &CStr) -> Option<*mut c_void> {
    let lookup = loader().ok()?.clGetExtensionFunctionAddress?;
    // SAFETY: the name is a C string.
    Some(unsafe { lookup(function.as_ptr()) }).filter(|address| !address.is_null())
}

fn lists(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}

fn has(device: &Device, name: &str) -> bool {
    device.info(DeviceInfo::EXTENSIONS).is_ok_and(|names| lists(&names, name))
}

/// Those that a call on `target` is for, if it says.
fn devices_of(target: &dyn Any) -> Result<Option<Vec<Device>>> {
    Ok(if let Some(queue) = target.downcast_ref::<CommandQueue>() {
        Some(vec![queue.info(CommandQueueInfo::DEVICE)?])
    } else if let Some(context) = target.downcast_ref::<Context>() {
        Some(context.info(ContextInfo::DEVICES)?)
    } else {
        target.downcast_ref::<Device>().map(|device| vec![device.clone()])
    })
}
