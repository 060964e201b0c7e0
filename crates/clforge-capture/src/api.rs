//! The generated tables, and how a call finds the function that it was meant for.
//!
//! One command can have several functions behind it: one for each loader in the process, and one for each
//! platform that has the extension. So each has several entry points, and a route ties one to each function.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

use clforge_trace::format::Lack;

use crate::attach;
use crate::process::Process;
use crate::settings::{self, Filter};

/// The route of the functions that the library exports under OpenCL's own names.
pub const STAND_IN: usize = 0;
/// The first of the others, and most often the only one. Its entry points have the [usual](crate::Call::begin_usual)
/// call compiled in.
pub const FIRST: usize = 1;

pub struct Api {
    /// In the order of the schema.
    pub commands: &'static [Command],
    pub routes: &'static [Routes<8>],
    /// Where the stand-in sends each command's calls, once it has found the loader.
    pub shortcuts: &'static [Routes<1>],
    /// The command in each slot of the dispatch table.
    pub dispatch: &'static [u16],
    pub schema: &'static [u8],
}

pub struct Command {
    pub name: &'static CStr,
    /// By route. A command that only loaders call has none.
    pub entries: &'static [*const c_void],
    /// While device timing is off, the tracer needs no sight of its calls unless it records them.
    pub is_plain: bool,
    /// By route, for calls that a filter leaves out: these mostly just mark the thread as [`Busy`].
    ///
    /// [`Busy`]: crate::Busy
    pub marking_entries: &'static [*const c_void],
    /// If there are any, the signature depends on the revision, and the driver must have one of these.
    pub revisions: &'static [Revision],
}

/// The revisions of an extension that have the registry's signatures.
pub struct Revision {
    pub extension: &'static str,
    pub oldest: [u32; 3],
    /// A final extension has none, since its signatures stay.
    pub newest: Option<[u32; 3]>,
}

/// A command's callback parameter. A route for each of the program's functions leaves `user_data` untouched, so
/// nothing has to be allocated, or freed when the driver is done.
pub struct Callback {
    pub command: u16,
    pub entries: [*const c_void; 64],
}

// SAFETY: the pointers are those of functions.
unsafe impl Sync for Command {}
// SAFETY: as above.
unsafe impl Sync for Callback {}

/// The function behind each entry point. A route never changes once it is set.
pub struct Routes<const N: usize>([AtomicPtr<c_void>; N]);

impl<const N: usize> Routes<N> {
    pub const fn unset() -> Self {
        Self([const { AtomicPtr::new(null_mut()) }; N])
    }

    /// # Safety
    /// `F` must be the type of the functions behind these routes.
    #[inline(always)]
    pub unsafe fn get<F: Copy>(&self, route: usize) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
        let function = self.0[route % N].load(Ordering::Acquire);
        // SAFETY: the caller vouches for the type.
        (!function.is_null()).then(|| unsafe { std::mem::transmute_copy(&function) })
    }

    pub(crate) fn set(&self, route: usize, function: *mut c_void) {
        self.0[route].store(function, Ordering::Release);
    }

    /// The route to `function`, from `first` on, which is made if there is still room.
    pub(crate) fn claim(&self, first: usize, function: *mut c_void) -> Option<usize> {
        (first..N).find(|&route| {
            let claim = self.0[route].compare_exchange(
                null_mut(),
                function,
                Ordering::AcqRel,
                Ordering::Acquire,
            );
            claim.err().is_none_or(|taken| taken == function)
        })
    }
}

/// What the tracer must do in a command's calls, given the filter and the options.
enum Need {
    Nothing,
    BusyMark,
    Everything,
}

impl Api {
    /// The function that a call through `route` is meant for. The real loader may lack it. `object` is the
    /// call's first argument if that is a handle, and otherwise null.
    ///
    /// # Safety
    /// `F` must be the command's type.
    #[inline(always)]
    pub unsafe fn next<F: Copy>(
        &'static self,
        command: u16,
        route: usize,
        object: *const c_void,
    ) -> Option<F> {
        let routes = &self.routes[usize::from(command)];
        // SAFETY: the caller vouches for the type.
        unsafe {
            routes.get(route).or_else(|| {
                Some(std::mem::transmute_copy(&attach::stand_in::resolve(self, command, object)?))
            })
        }
    }

    fn need(&self, command: usize) -> Need {
        let Command { is_plain, marking_entries, .. } = self.commands[command];
        if Filter::from_environment().admits(self.name(command)) {
            Need::Everything
        } else if is_plain && !settings::is_on(settings::DEVICE_TIMING) {
            Need::Nothing
        } else if marking_entries.is_empty() {
            Need::Everything
        } else {
            Need::BusyMark
        }
    }

    /// Makes the stand-in pass a command's calls to `function`.
    pub(crate) fn stand_in_for(&self, command: usize, function: *mut c_void) {
        self.routes[command].set(STAND_IN, function);
        if !function.is_null()
            && let Some(entry) = self.entry(command, function)
        {
            self.shortcuts[command].set(STAND_IN, entry);
        }
    }

    /// An entry point that passes calls to `function`, or else `function` itself if the tracer need not see them.
    pub(crate) fn wrap(&'static self, command: usize, function: *mut c_void) -> *mut c_void {
        self.entry(command, function).unwrap_or_else(|| {
            let name = self.name(command);
            Process::current(self).notice(
                Lack::Calls,
                format!("some calls of {name} were not recorded: too many libraries provide it"),
            );
            function
        })
    }

    /// Gives nothing if all routes are taken.
    fn entry(&self, command: usize, function: *mut c_void) -> Option<*mut c_void> {
        let entries = match self.need(command) {
            Need::Nothing => &[],
            Need::BusyMark => self.commands[command].marking_entries,
            Need::Everything => self.commands[command].entries,
        };
        if entries.is_empty() {
            return Some(function);
        }
        self.routes[command].claim(FIRST, function).map(|route| entries[route].cast_mut())
    }

    pub(crate) fn name(&self, command: usize) -> &'static str {
        self.commands[command].name.to_str().unwrap_or_default()
    }
}
