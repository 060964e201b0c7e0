//! What all handles share.

use std::any::Any;
use std::ffi::c_void;

use crate::driver::{Driver, runtime};
use crate::{Error, ErrorKind, Result};

/// An object that says which driver a call goes to.
pub trait Object: Any {
    fn address(&self) -> *mut c_void;

    /// The platform, found by asking the driver.
    fn ask_driver(&self) -> Result<&'static Driver>;

    /// Whether its first word is its driver's table, wherever there are several drivers.
    fn is_dispatchable(&self) -> bool {
        true
    }

    fn driver(&self) -> Result<&'static Driver> {
        let all = &runtime()?.drivers[..];
        if let [only] = all {
            return Ok(only);
        }
        // Asking goes through the object's context, which an event may outlive.
        // SAFETY: there are several platforms, and both objects are dispatchable.
        let shares_table = |driver: &&Driver| unsafe {
            self.is_dispatchable() && table(driver.platform.address()) == table(self.address())
        };
        let mut owners = all.iter().filter(shares_table);
        match (owners.next(), owners.next()) {
            (Some(only), None) => Ok(only),
            _ => self.ask_driver(),
        }
    }
}

/// # Safety
/// The object is live and dispatchable, and the loader lists several platforms. Then it has
/// cl_khr_icd, under which the object starts with a pointer.
#[inline(always)]
unsafe fn table(object: *mut c_void) -> *const c_void {
    // SAFETY: the caller vouches for the pointer.
    unsafe { *object.cast() }
}

/// An argument that may hold objects.
pub trait Objects {
    fn each(&self, visit: &mut impl FnMut(&dyn Object) -> Result<()>) -> Result<()>;
}

impl<T: Objects> Objects for [T] {
    #[inline]
    fn each(&self, visit: &mut impl FnMut(&dyn Object) -> Result<()>) -> Result<()> {
        self.iter().try_for_each(|item| item.each(visit))
    }
}

impl<T: Objects> Objects for Option<&T> {
    #[inline]
    fn each(&self, visit: &mut impl FnMut(&dyn Object) -> Result<()>) -> Result<()> {
        self.map_or(Ok(()), |item| item.each(visit))
    }
}

/// A driver takes any pointer for one of its own objects, so another driver's must never reach it.
///
/// # Safety
/// The loader lists several platforms.
#[inline(always)]
pub unsafe fn check_same_driver(
    own: &dyn Object,
    other: &dyn Object,
    command: &'static str,
) -> Result<()> {
    if own.is_dispatchable() && other.is_dispatchable()
        // SAFETY: both are live, and the caller vouches for the loader.
        && unsafe { table(own.address()) == table(other.address()) }
    {
        return Ok(());
    }
    check_same_platform(own, other, command)
}

#[cold]
fn check_same_platform(own: &dyn Object, other: &dyn Object, command: &'static str) -> Result<()> {
    if own.driver()?.platform == other.driver()?.platform {
        return Ok(());
    }
    let message = "its arguments belong to different platforms";
    Err(Error::new(ErrorKind::InvalidArgument, Some(command), message))
}

/// A handle that a command or a query has handed out.
pub trait Adopt: Sized {
    type Raw: Copy;

    /// Takes over a reference.
    ///
    /// # Safety
    /// `raw` is null, or a live object of the same platform as `source` with a reference to spare.
    unsafe fn adopt(raw: Self::Raw, source: Option<&dyn Object>) -> Result<Option<Self>>;
}

/// The items that every handle has.
macro_rules! handle {
    ($type:ident, $raw:ident) => {
        impl $type {
            /// The C handle, for other libraries. It stays valid while `self` lives.
            #[inline]
            pub fn raw(&self) -> sys::$raw {
                self.0.as_ptr().cast()
            }
        }

        // SAFETY: OpenCL's calls are thread-safe, except those that take `&mut self` here.
        unsafe impl Send for $type {}
        // SAFETY: as for `Send`.
        unsafe impl Sync for $type {}

        impl PartialEq for $type {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                self.0 == other.0
            }
        }

        impl Eq for $type {}

        impl std::hash::Hash for $type {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.0.hash(state);
            }
        }

        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_tuple(stringify!($type)).field(&self.0).finish()
            }
        }

        impl Objects for $type {
            #[inline]
            fn each(&self, visit: &mut impl FnMut(&dyn Object) -> Result<()>) -> Result<()> {
                visit(self)
            }
        }
    };
}

/// A core handle: one pointer, whose platform `$find` asks the driver for.
macro_rules! core_handle {
    ($type:ident, $raw:ident, $find:ident) => {
        handle!($type, $raw);

        impl $type {
            /// Takes over one reference to an object. Gives `None` for null.
            ///
            /// # Safety
            /// `raw` must be null or live, and the caller must own the reference. If `Self` has no
            /// `Clone`, no other handle may change the object while this one lives.
            #[inline]
            pub unsafe fn from_raw(raw: sys::$raw) -> Option<Self> {
                NonNull::new(raw.cast()).map(Self)
            }
        }

        impl Object for $type {
            #[inline]
            fn address(&self) -> *mut c_void {
                self.0.as_ptr()
            }

            fn ask_driver(&self) -> Result<&'static Driver> {
                // SAFETY: the object is live.
                unsafe { $find(self.raw()) }
            }
        }

        impl Adopt for $type {
            type Raw = sys::$raw;

            #[inline]
            unsafe fn adopt(raw: sys::$raw, _: Option<&dyn Object>) -> Result<Option<Self>> {
                // SAFETY: the caller has the reference.
                Ok(unsafe { Self::from_raw(raw) })
            }
        }
    };
}

/// An extension's handle. It carries its platform, since even asking for that takes the extension.
macro_rules! extension_handle {
    ($type:ident, $raw:ident) => {
        handle!($type, $raw);

        impl $type {
            /// Takes over one reference to an object of `platform`. Gives `None` for null.
            ///
            /// # Errors
            /// If the loader does not list the platform.
            ///
            /// # Safety
            /// `raw` must be null or live, and the caller must own the reference. If `Self` has no
            /// `Clone`, no other handle may change the object while this one lives.
            pub unsafe fn from_raw(raw: sys::$raw, platform: Platform) -> Result<Option<Self>> {
                // SAFETY: the caller has the reference.
                unsafe { Self::adopt(raw, Some(&platform)) }
            }
        }

        impl Object for $type {
            fn address(&self) -> *mut c_void {
                self.0.as_ptr()
            }

            fn ask_driver(&self) -> Result<&'static Driver> {
                Ok(self.1)
            }

            fn is_dispatchable(&self) -> bool {
                false
            }
        }

        impl Adopt for $type {
            type Raw = sys::$raw;

            unsafe fn adopt(raw: sys::$raw, source: Option<&dyn Object>) -> Result<Option<Self>> {
                let driver = source.map(Object::driver).transpose()?;
                Ok(NonNull::new(raw.cast()).zip(driver).map(|(raw, driver)| Self(raw, driver)))
            }
        }
    };
}

/// A counted object. `$release` is its method that gives up a reference.
macro_rules! counted {
    ($type:ident, $raw:ident, $release:ident) => {
        impl $type {
            /// Gives the C handle with this reference, which the caller must release.
            #[inline]
            #[must_use = "the reference leaks unless it is released"]
            pub fn into_raw(self) -> sys::$raw {
                std::mem::ManuallyDrop::new(self).raw()
            }
        }

        impl Drop for $type {
            #[inline]
            fn drop(&mut self) {
                // SAFETY: this handle owns a reference, and is not used again.
                let _nothing_to_be_done = unsafe { self.$release() };
            }
        }
    };
}

/// A counted object that threads may share. OpenCL 1.1 does not count devices.
macro_rules! shared {
    ($type:ident, $retain:ident) => {
        impl Retain for $type {
            #[inline]
            fn retained(&self) -> Result<Self> {
                match self.$retain() {
                    Err(error) if error.kind() != ErrorKind::Unavailable => Err(error),
                    // SAFETY: the copy owns the new reference. Where the platform cannot retain,
                    // it cannot release either.
                    _ => Ok(unsafe { std::ptr::read(self) }),
                }
            }
        }

        /// Retains the object. Panics if the driver refuses that.
        impl Clone for $type {
            #[inline]
            fn clone(&self) -> Self {
                self.retained().expect("a live object can be retained")
            }
        }
    };
}
