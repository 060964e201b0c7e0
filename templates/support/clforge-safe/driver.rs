//! What each platform can be asked to do. A driver's table carries no length, and loaders call
//! empty slots, so every call is first looked up here.

use std::ptr::null_mut;
use std::sync::{Once, OnceLock};

use clforge_sys::{self as sys, cl_icd_dispatch};

use crate::quirks::Make;
use crate::tables::{Extensions, SLOT_VERSIONS};
use crate::{Error, ErrorKind, Platform, PlatformInfo, Result, Version, query};

/// `CL_ICD2_TAG_KHR`. A driver may have it even where these crates come from an older registry.
const ICD2_TAG: isize = u64::from_be_bytes(*b"OPENCL31") as isize;

/// The loader and its platforms, which OpenCL fixes for the life of a process.
pub struct Runtime {
    /// The entry points that every platform has. Most calls need look no further.
    pub common: cl_icd_dispatch,
    pub drivers: Vec<Driver>,
}

/// One platform.
pub struct Driver {
    pub platform: Platform,
    pub version: Version,
    pub make: Option<Make>,
    /// The loader's entry points, without those that this platform lacks.
    pub core: cl_icd_dispatch,
    pub extensions: Extensions,
    /// For [`ends_waits_early`](crate::quirks::ends_waits_early).
    pub has_basic_device: OnceLock<bool>,
    devices_started: Once,
}

static RUNTIME: OnceLock<Runtime> = OnceLock::new();

pub fn runtime() -> Result<&'static Runtime> {
    static OUTCOME: OnceLock<Result<&Runtime>> = OnceLock::new();
    OUTCOME.get_or_init(|| Runtime::start().map(|new| RUNTIME.get_or_init(|| new))).clone()
}

/// The run time if it has started, for the price of one comparison.
#[inline(always)]
pub fn started() -> Option<&'static Runtime> {
    RUNTIME.get()
}

pub fn loader() -> Result<&'static cl_icd_dispatch> {
    sys::library().map_err(|error| Error::new(ErrorKind::Unavailable, None, error.to_string()))
}

impl Runtime {
    #[cold]
    fn start() -> Result<Self> {
        let loader = loader()?;
        crate::resident::stay_loaded();
        let drivers: Vec<Driver> = crate::platform_ids()?
            .into_iter()
            .map(|platform| Driver::new(loader, platform))
            .collect();
        let common =
            keep(loader, |slot| drivers.iter().all(|driver| !driver.core.slots()[slot].is_null()));
        Ok(Self { common, drivers })
    }

    pub fn driver(&'static self, platform: sys::cl_platform_id) -> Result<&'static Driver> {
        self.drivers.iter().find(|driver| driver.platform.raw() == platform).ok_or_else(|| {
            Error::new(ErrorKind::Unavailable, None, "the loader does not list this platform")
        })
    }
}

impl Driver {
    fn new(loader: &cl_icd_dispatch, platform: Platform) -> Self {
        let text = |key| query::platform_text(loader, platform, key).unwrap_or_default();
        let version = text(PlatformInfo::VERSION);
        let make = Make::of(&text(PlatformInfo::NAME), &version);
        let version = version.split_whitespace().nth(1).and_then(|number| number.parse().ok());
        let version = version.unwrap_or(Version::new(1, 0, 0));

        let is_icd =
            text(PlatformInfo::EXTENSIONS).split_whitespace().any(|name| name == "cl_khr_icd");
        // SAFETY: under cl_khr_icd an object starts with a pointer to its driver's table.
        let table = is_icd.then(|| unsafe { *platform.raw().cast::<*const isize>() });
        // SAFETY: the table has a first slot. A tag there says that the loader does not use it.
        let table = table.filter(|table| unsafe { **table } != ICD2_TAG);

        let core = keep(loader, |slot| {
            // SAFETY: a driver's table has the slots of its version.
            let filled = |table: *const isize| unsafe { *table.add(slot) } != 0;
            SLOT_VERSIONS[slot].is_some_and(|since| since <= version) && table.is_none_or(filled)
        });
        let (extensions, devices_started) = (Extensions::new(), Once::new());
        let has_basic_device = OnceLock::new();
        Self { platform, version, make, core, extensions, has_basic_device, devices_started }
    }

    /// PoCL starts them when it is first asked. Meanwhile it gives other threads none, or one that is half made.
    pub fn start_devices(&self) {
        if let (Some(Make::Pocl { .. }), Some(list)) = (self.make, self.core.clGetDeviceIDs) {
            let (platform, all) = (self.platform.raw(), sys::CL_DEVICE_TYPE_ALL);
            self.devices_started.call_once(|| {
                // SAFETY: the platform is the loader's, and only a count is asked for.
                let _the_callers_query_tells =
                    unsafe { list(platform, all, 0, null_mut(), &mut 0) };
            });
        }
    }
}

fn keep(table: &cl_icd_dispatch, wanted: impl Fn(usize) -> bool) -> cl_icd_dispatch {
    let mut slots = table.slots().iter().enumerate();
    let mut next = || slots.next().filter(|(slot, _)| wanted(*slot)).map(|(_, address)| *address);
    // SAFETY: `load` asks in the order of the slots, so each address goes back to its own.
    unsafe { cl_icd_dispatch::load(|_| next().unwrap_or_default()) }
}
