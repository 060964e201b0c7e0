//! What each platform can be asked to do. A driver's table carries no length, and loaders call
//! empty slots, so every call is first looked up here.

use std::ffi::{CStr, c_void};
use std::sync::OnceLock;

use clforge_sys::{self as sys, Extension, cl_icd_dispatch};

use crate::tables::{Extensions, SLOT_VERSIONS};
use crate::{DeviceInfo, DeviceType, Error, ErrorKind, NameVersion, Platform, PlatformInfo};
use crate::{Result, Version, query};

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
    /// The loader's entry points, without those that this platform lacks.
    pub core: cl_icd_dispatch,
    pub extensions: Extensions,
}

static RUNTIME: OnceLock<Result<Runtime>> = OnceLock::new();

pub fn runtime() -> Result<&'static Runtime> {
    RUNTIME.get_or_init(Runtime::start).as_ref().map_err(Error::clone)
}

/// The run time if it has started, for the price of two comparisons.
#[inline(always)]
pub fn started() -> Option<&'static Runtime> {
    RUNTIME.get()?.as_ref().ok()
}

pub fn loader() -> Result<&'static cl_icd_dispatch> {
    sys::library().map_err(|error| Error::new(ErrorKind::Unavailable, None, error.to_string()))
}

impl Runtime {
    #[cold]
    fn start() -> Result<Self> {
        let loader = loader()?;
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
        Self { platform, version, core, extensions: Extensions::new() }
    }

    /// The revisions under which the platform and its devices report an extension. Before
    /// OpenCL 3.0 they give none.
    fn revisions(&self, name: &str) -> Result<Vec<Option<Version>>> {
        let mut revisions = Vec::new();
        let mut note = |names: String, versions: &dyn Fn() -> Result<Vec<NameVersion>>| {
            if names.split_whitespace().any(|reported| reported == name) {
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

fn keep(table: &cl_icd_dispatch, wanted: impl Fn(usize) -> bool) -> cl_icd_dispatch {
    let mut slots = table.slots().iter().enumerate();
    let mut next = || slots.next().filter(|(slot, _)| wanted(*slot)).map(|(_, address)| *address);
    // SAFETY: `load` asks in the order of the slots, so each address goes back to its own.
    unsafe { cl_icd_dispatch::load(|_| next().unwrap_or_default()) }
}

/// One extension's entry points on one platform, looked up at their first use.
pub struct Lazy<E> {
    /// The name that devices report. The loader's own extensions have none.
    reported_as: Option<&'static str>,
    /// The oldest revision that has the same signatures.
    oldest: Version,
    table: OnceLock<Result<E, String>>,
}

impl<E: Extension> Lazy<E> {
    pub const fn new(reported_as: Option<&'static str>, oldest: Version) -> Self {
        Self { reported_as, oldest, table: OnceLock::new() }
    }

    pub fn get(&self, driver: &Driver) -> Result<&E, &String> {
        let load = || {
            let [major, minor, patch] = E::REVISION;
            let known = E::EXPERIMENTAL.then_some([self.oldest, Version::new(major, minor, patch)]);
            if let Some(name) = self.reported_as {
                check_reported(driver, name, known)?;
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
}

/// `known` is the range of revisions that an experimental extension must be in.
fn check_reported(driver: &Driver, name: &str, known: Option<[Version; 2]>) -> Result<(), String> {
    let revisions = driver.revisions(name).map_err(|error| error.to_string())?;
    if revisions.is_empty() {
        return Err(format!("neither this platform nor its devices have {name}"));
    }
    let Some([oldest, newest]) = known else { return Ok(()) };
    let fits =
        |revision: &Option<Version>| revision.is_some_and(|it| (oldest..=newest).contains(&it));
    match revisions.into_iter().find(|revision| !fits(revision)) {
        None => Ok(()),
        Some(other) => Err(format!(
            "{name} is experimental, and this driver has revision {} of it; \
             only {oldest} to {newest} are known to have these signatures",
            other.map_or("unknown".to_owned(), |other| other.to_string())
        )),
    }
}
