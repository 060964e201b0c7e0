//! The way of every call through the mock.

use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_void};
use std::fs::File;
use std::io::Write;
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard};
use std::{env, ptr};

use clforge_api::schema::{Command, Element, Role, SCHEMA, Shape};
use clforge_sys::words::Word;

use crate::control::{LOG_VARIABLE, Received, STEER_VARIABLE, Steer};
use crate::frame::{Frame, STATUS};
use crate::objects::{Due, Objects, PLATFORMS};
use crate::refusal::Refusal;
use crate::tables::{CALLBACKS, COMMANDS, EXTENSIONS, VERSION};

/// An extension function that the registry lacks. It is an `extern "system" fn(u64) -> u64` that
/// adds 1 on the first platform and 2 on the second.
pub const UNKNOWN_FUNCTION: &CStr = c"clAddUnknownMOCK";

/// Wakes the calls that are blocked.
pub static STEERED: Condvar = Condvar::new();

pub struct Platform {
    pub version: [u32; 2],
    pub extensions: Vec<(String, [u32; 3])>,
}

pub struct State {
    pub objects: Objects,
    pub platforms: [Platform; PLATFORMS],
    /// By command: how it fails, crashes or blocks.
    pub troubles: HashMap<String, Steer>,
    pub answers: HashMap<String, Vec<u8>>,
    pub own_answers: HashMap<(u64, String), Vec<u8>>,
    pub hidden: Vec<String>,
    pub blocked: usize,
    pub received: Vec<Received>,
    pub faults: Vec<String>,
    log: Option<File>,
}

/// A call in progress.
pub struct Call<'s> {
    pub id: usize,
    pub command: &'static Command,
    pub platform: usize,
    pub frame: Frame,
    pub state: &'s mut State,
    pub due: Vec<Due>,
    /// Allocations to free after the callbacks, if those have not done so.
    pub doomed: Vec<u64>,
}

pub fn state() -> MutexGuard<'static, State> {
    static STATE: LazyLock<Mutex<State>> = LazyLock::new(|| {
        let extensions = || EXTENSIONS.iter().map(|(name, it)| (name.to_string(), *it)).collect();
        let open = |path| File::options().append(true).create(true).open(path);
        let mut state = State {
            objects: Objects::new(),
            platforms: [(); 2].map(|()| Platform { version: VERSION, extensions: extensions() }),
            troubles: HashMap::new(),
            answers: HashMap::new(),
            own_answers: HashMap::new(),
            hidden: Vec::new(),
            blocked: 0,
            received: Vec::new(),
            faults: Vec::new(),
            log: env::var_os(LOG_VARIABLE).map(|path| open(path).expect(LOG_VARIABLE)),
        };
        let steps = env::var(STEER_VARIABLE).unwrap_or("[]".into());
        let steps: Vec<Steer> = serde_json::from_str(&steps).expect(STEER_VARIABLE);
        steps.into_iter().for_each(|step| state.steer(step));
        Mutex::new(state)
    });
    STATE.lock().unwrap()
}

/// The lookup that the library exports, by which a loader finds the rest.
///
/// # Safety
/// `name` is a C string.
pub unsafe fn lookup(name: *const c_char) -> *mut c_void {
    let is_it = |it: &Command| it.role == Some(Role::ExtensionLookup) && it.params.len() == 1;
    let id = SCHEMA.commands.iter().position(is_it).expect("OpenCL 1.0 has a lookup");
    // SAFETY: the caller vouches for the only argument.
    Word::from_word(unsafe { call(id, 0, &[name.word()]) })
}

/// The address of a platform's function, or 0.
pub fn function(platform: usize, name: &[u8]) -> u64 {
    extern "system" fn add<const N: u64>(number: u64) -> u64 {
        number.wrapping_add(N)
    }
    if name == UNKNOWN_FUNCTION.to_bytes() {
        return [add::<1> as *const (), add::<2> as *const ()][platform].word();
    }
    let fits = |command: &Command| match command.role {
        Some(Role::Loader) => false,
        Some(Role::Platforms) if name == b"clIcdGetPlatformIDsKHR" => true,
        _ => command.name.as_bytes() == name,
    };
    SCHEMA.commands.iter().position(fits).map_or(0, |id| COMMANDS[id].address[platform]())
}

/// # Safety
/// Unless the call is refused for what it passes by value, its pointers must be null or valid.
pub unsafe fn call(id: usize, platform: usize, words: &[u64]) -> u64 {
    let command = &SCHEMA.commands[id];
    let mut state = state();
    state.blocked += 1;
    let blocks = |it: &mut State| matches!(it.troubles.get(&*command.name), Some(Steer::Block(_)));
    let mut state = STEERED.wait_while(state, blocks).unwrap();
    state.blocked -= 1;

    // SAFETY: the caller vouches for the pointers.
    let frame = unsafe { Frame::new(command.params.iter().map(|param| param.shape), words) };
    // A loader asks about every platform through one function.
    let named = state.objects.platforms.iter().position(|it| words.first() == Some(it));
    let platform = named.filter(|_| command.role == Some(Role::Query)).unwrap_or(platform);
    let (due, doomed) = Default::default();
    let mut call = Call { id, command, platform, frame, state: &mut state, due, doomed };
    let result = call.run();
    let Call { due, doomed, .. } = call;
    // A callback may call the mock.
    drop(state);
    for (id, address, words) in due {
        // SAFETY: the program gave this function, and the arguments were made for its shapes.
        unsafe { (CALLBACKS[id].call)(address, &words) };
    }
    doomed.into_iter().for_each(|address| self::state().objects.free(address));
    result
}

impl Call<'_> {
    /// The object that the command is about: its first.
    pub fn subject(&self) -> Option<u64> {
        let is_handle = |shape: &Shape| matches!(shape, Shape::Value(Element::Handle(_)));
        let first = self.frame.shapes.iter().position(is_handle)?;
        Some(self.frame.words[first]).filter(|handle| *handle != 0)
    }

    fn run(&mut self) -> u64 {
        let checked = self.check();
        let mut call = self.frame.entered(self.command, checked.is_ok());
        let outcome = match (checked, self.state.troubles.get(&*self.command.name)) {
            (_, Some(Steer::Crash(_))) => crash(),
            (Err(Refusal(status, fault)), _) => {
                self.state.faults.extend(fault.map(|it| format!("{}: {it}", self.command.name)));
                Err(status)
            }
            (_, Some(Steer::Fail(_, status))) => Err(*status),
            _ => self.carry_out(),
        };
        let status = outcome.err().unwrap_or(0);
        let returns_status = self.command.result == Shape::Value(STATUS);
        let status_at = self.frame.shapes.iter().position(|shape| *shape == Shape::One(STATUS));
        if let Some(at) = status_at {
            self.frame.write(self.frame.words[at], &status.to_ne_bytes());
        }
        let result = if returns_status { status.word() } else { outcome.unwrap_or(0) };
        let status = (returns_status || status_at.is_some()).then_some(status);
        self.frame.returned(&mut call, result, status);

        let received = Received { platform: self.platform, call };
        if let Some(log) = &mut self.state.log {
            let line = serde_json::to_string(&received).expect("a call serialises") + "\n";
            log.write_all(line.as_bytes()).expect(LOG_VARIABLE);
        }
        self.state.received.push(received);
        result
    }
}

/// Ends the process as a faulty driver does, by a write to a page that is never mapped.
fn crash() -> ! {
    // SAFETY: a volatile write may be to memory outside of any allocation.
    unsafe { ptr::without_provenance_mut::<u8>(8).write_volatile(0) };
    std::process::abort()
}
