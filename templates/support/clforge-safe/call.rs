//! The steps that generated methods are made of.

use std::any::Any;
use std::ffi::{CString, c_char};
use std::mem::ManuallyDrop;
use std::ptr;

use clforge_sys::{Extension, cl_icd_dispatch};

use crate::driver::{Driver, loader, runtime, started};
use crate::extension::Lazy;
use crate::object::{Adopt, Object, Objects, check_same_driver};
use crate::tables::Extensions;
use crate::{CommandQueue, Error, ErrorKind, Result, Status};

/// One command, on the object that chooses its driver. Without one, the loader chooses.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub name: &'static str,
    pub target: Option<&'a dyn Object>,
}

impl<'a> Call<'a> {
    #[inline]
    pub fn on(target: &'a dyn Object, name: &'static str) -> Self {
        Self { name, target: Some(target) }
    }

    #[inline]
    pub fn on_loader(name: &'static str) -> Self {
        Self { name, target: None }
    }

    #[inline]
    pub fn on_first(targets: &'a [impl Object], name: &'static str) -> Result<Self> {
        let first = targets.first().map(|first| Self::on(first, name));
        first.ok_or_else(|| Self::on_loader(name).invalid("its list of objects is empty"))
    }

    /// The target, if it is a queue.
    pub fn queue(self) -> Option<&'a CommandQueue> {
        (self.target? as &dyn Any).downcast_ref()
    }

    /// The entry point of a core command.
    #[inline(always)]
    pub fn core<F>(self, pick: impl Fn(&cl_icd_dispatch) -> Option<F>) -> Result<F> {
        match started().and_then(|runtime| pick(&runtime.common)) {
            Some(function) => Ok(function),
            None => Self::find_core(self.name, self.target, pick),
        }
    }

    /// It takes the parts of a call, since a whole one would be put in memory on the fast path too.
    #[cold]
    fn find_core<F>(
        name: &'static str,
        target: Option<&'a dyn Object>,
        pick: impl Fn(&cl_icd_dispatch) -> Option<F>,
    ) -> Result<F> {
        let call = Self { name, target };
        let Some(target) = target else {
            return pick(loader()?).ok_or_else(|| call.unavailable("the loader lacks it"));
        };
        // Asking an object for its driver takes common commands.
        if let Some(function) = pick(&runtime()?.common) {
            return Ok(function);
        }
        let driver = target.driver()?;
        pick(&driver.core).ok_or_else(|| call.absent(driver))
    }

    #[cold]
    fn absent(self, driver: &Driver) -> Error {
        let (major, minor) = (driver.version.major(), driver.version.minor());
        self.unavailable(&format!("this OpenCL {major}.{minor} platform, or the loader, lacks it"))
    }

    /// The entry point of an extension's command, on the target's platform.
    pub fn extension<E: Extension + 'static, F>(
        self,
        table: fn(&Extensions) -> &Lazy<E>,
        pick: fn(&E) -> Option<F>,
    ) -> Result<F> {
        let target = self.target.ok_or_else(|| self.invalid("it needs a platform"))?;
        let driver = target.driver()?;
        let lazy = table(&driver.extensions);
        let table = lazy.get(driver).map_err(|why| self.unavailable(why))?;
        if let Some(name) = lazy.lacking_on(driver, target)? {
            return Err(
                self.unavailable(&format!("only other devices of this platform have {name}"))
            );
        }
        pick(table).ok_or_else(|| self.unavailable("the platform has no address for it"))
    }

    /// The entry point of a command that several extensions have. The error is the first one's.
    #[allow(dead_code, reason = "a registry may have no such command")]
    pub fn first_of<F>(self, lookups: &[fn(Self) -> Result<F>]) -> Result<F> {
        lookups.iter().find_map(|lookup| lookup(self).ok()).map_or_else(|| lookups[0](self), Ok)
    }

    /// Refuses objects of another driver than the target's, whose entry point has been found.
    #[inline(always)]
    pub fn peers(self, objects: &(impl Objects + ?Sized)) -> Result<()> {
        match self.target {
            Some(target) if started().is_some_and(|runtime| runtime.drivers.len() > 1) => {
                // SAFETY: each of those drivers is a platform.
                objects.each(&mut |other| unsafe { check_same_driver(target, other, self.name) })
            }
            _ => Ok(()),
        }
    }

    /// Those of the target's driver. Without one, the loader may choose any.
    pub fn start_devices(self) -> Result<()> {
        match self.target {
            Some(target) => target.driver()?.start_devices(),
            None => runtime()?.drivers.iter().for_each(Driver::start_devices),
        }
        Ok(())
    }

    #[inline]
    pub fn check(self, status: i32) -> Result<()> {
        if status == 0 { Ok(()) } else { Err(refused(self.name, status)) }
    }

    #[cold]
    pub fn invalid(self, why: &str) -> Error {
        Error::new(ErrorKind::InvalidArgument, Some(self.name), why)
    }

    #[cold]
    pub fn bad_answer(self, why: &str) -> Error {
        Error::new(ErrorKind::InvalidAnswer, Some(self.name), why)
    }

    #[cold]
    pub fn unavailable(self, why: &str) -> Error {
        Error::new(ErrorKind::Unavailable, Some(self.name), why)
    }

    /// The one length of parallel slices, as C's count.
    #[inline]
    pub fn count<N: TryFrom<usize>>(self, length: usize, others: &[Option<usize>]) -> Result<N> {
        if others.iter().flatten().any(|other| *other != length) {
            return Err(self.invalid("slices that go together differ in length"));
        }
        N::try_from(length).map_err(|_| self.invalid("a slice is too long for OpenCL's count"))
    }

    pub fn c_string(self, text: &str) -> Result<CString> {
        CString::new(text).map_err(|_| self.invalid(&format!("{text:?} holds a NUL")))
    }

    /// A zeroed list for the driver to fill. Its length may be a confused driver's.
    pub fn room<T: Clone>(self, length: usize, zero: T) -> Result<Vec<T>> {
        let mut room = Vec::new();
        let too_long = |_| self.bad_answer(&format!("{length} items do not fit in memory"));
        room.try_reserve_exact(length).map_err(too_long)?;
        room.resize(length, zero);
        Ok(room)
    }

    /// Asks for the count, and then for that many items. Finding nothing is no error.
    ///
    /// # Safety
    /// All zeroes must be a valid `T`.
    pub unsafe fn list<T: Copy>(
        self,
        mut ask: impl FnMut(u32, *mut T, &mut u32) -> i32,
    ) -> Result<Vec<T>> {
        let mut count = 0;
        let status = ask(0, ptr::null_mut(), &mut count);
        if Status::from_raw(status).name().is_some_and(|name| name.contains("_NOT_FOUND")) {
            return Ok(Vec::new());
        }
        self.check(status)?;
        // SAFETY: the caller vouches for zeroes.
        let mut items = self.room(count as usize, unsafe { std::mem::zeroed() })?;
        if count > 0 {
            self.check(ask(count, items.as_mut_ptr(), &mut count))?;
            items.truncate(count as usize);
        }
        Ok(items)
    }

    /// Takes over the reference that a successful command has made.
    ///
    /// # Safety
    /// `raw` is null, or a live object of the target's platform with a reference to spare.
    #[inline]
    pub unsafe fn created<H: Adopt>(self, raw: H::Raw) -> Result<H> {
        // SAFETY: the caller vouches for `raw`.
        let handle = unsafe { H::adopt(raw, self.target) }?;
        handle.ok_or_else(|| self.bad_answer("it succeeded, but gave a null object"))
    }

    /// Adds a reference to an object that a command has only named.
    ///
    /// # Safety
    /// `raw` is null, or a live object of the target's platform.
    #[inline]
    pub unsafe fn named<H: Adopt + Retain>(self, raw: H::Raw) -> Result<H> {
        // SAFETY: the handle is never dropped, so it needs no reference of its own.
        ManuallyDrop::new(unsafe { self.created::<H>(raw) }?).retained()
    }

    /// The address that a command returns in place of an error code.
    #[inline]
    pub fn address(self, address: *mut std::ffi::c_void) -> Result<ptr::NonNull<std::ffi::c_void>> {
        ptr::NonNull::new(address).ok_or_else(|| self.unavailable("the driver returned null"))
    }
}

#[cold]
fn refused(command: &'static str, status: i32) -> Error {
    Error::new(ErrorKind::Driver(Status::from_raw(status)), Some(command), "")
}

/// `Clone` without the panic.
pub trait Retain: Sized {
    fn retained(&self) -> Result<Self>;
}

/// OpenCL wants null for a list without items.
#[inline]
pub fn first<T, Raw>(items: &[T]) -> *mut Raw {
    const { assert!(size_of::<T>() == size_of::<Raw>() || size_of::<T>() == 1) };
    if items.is_empty() { ptr::null_mut() } else { items.as_ptr().cast_mut().cast() }
}

/// With cl_khr_mipmap_image a driver reads a fourth number after an origin: the level.
#[inline]
pub fn padded<const N: usize>(numbers: [usize; N]) -> [[usize; N]; 2] {
    [numbers, [0; N]]
}

/// A length of 0 tells OpenCL to look for a NUL, so an empty text must have one.
pub fn text_pointer(text: &str) -> *const c_char {
    if text.is_empty() { c"".as_ptr() } else { text.as_ptr().cast() }
}
