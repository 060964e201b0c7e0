//! Steering the mock and hearing from it. The test and the library are built apart, so they talk JSON.

use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::{self, ManuallyDrop};
use std::path::Path;

use clforge_api::records::AnyCall;
use libloading::Library;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::driver::{STEERED, State, state};

/// Steers the mock in another program, from its start. [`Steer::encode`] gives the value.
pub const STEER_VARIABLE: &str = "CLFORGE_MOCK";
/// Names a file to which each call is appended, as a line that is a [`Received`] in JSON.
pub const LOG_VARIABLE: &str = "CLFORGE_MOCK_LOG";

/// A change of behaviour. Commands and info names go by their C names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Steer {
    /// Platform 0 or 1 and its devices have this version. To call a newer command is a fault.
    Version(usize, [u32; 2]),
    /// They have only these extensions and revisions. To call another's command is a fault.
    Extensions(usize, Vec<(String, [u32; 3])>),
    /// The command gives this error code and does nothing.
    Fail(String, i32),
    /// The command raises SIGSEGV.
    Crash(String),
    /// The command does not return until it is restored.
    Block(String),
    /// The lookup does not find the command.
    Hide(String),
    /// The info name has this answer, whatever its type.
    Answer(String, Vec<u8>),
    /// The same for the object with this handle alone, for good.
    AnswerOf(u64, String, Vec<u8>),
    /// Undoes what was set for a command or an info name.
    Restore(String),
}

/// A call as the mock saw it. A refused call has its pointers unread. All times are 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Received {
    /// The platform whose function was called. Its name is `Mock 0` or `Mock 1`.
    pub platform: usize,
    pub call: AnyCall<'static>,
}

/// An object that the program has not released, or memory that it has not freed or unmapped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Live {
    /// A handle's C type, or `memory`.
    pub kind: String,
    pub address: u64,
    pub references: u32,
}

#[derive(Serialize, Deserialize)]
enum Request {
    Steer(Steer),
    Received,
    Live,
    Faults,
    Blocked,
}

type Reply = extern "C" fn(*const c_char, *mut c_void);

/// The mock in this process.
#[derive(Clone, Copy)]
pub struct Mock(unsafe extern "C" fn(*const c_char, Reply, *mut c_void));

impl Steer {
    pub fn encode(steps: &[Self]) -> String {
        json!(steps).to_string()
    }
}

impl Mock {
    /// `library` is that of `clforge-mock-icd`. A loader may open it before or after.
    ///
    /// # Panics
    /// If it is not.
    pub fn open(library: &Path) -> Self {
        // SAFETY: the mock runs no code when it is loaded, and it is never unloaded.
        let library = ManuallyDrop::new(unsafe { Library::new(library) }.expect("the mock loads"));
        // SAFETY: only the mock has this function, with this type.
        Self(*unsafe { library.get(c"clforge_mock_control") }.expect("it is the mock"))
    }

    pub fn steer(self, step: Steer) {
        self.ask(Request::Steer(step))
    }

    /// The calls that have returned since the last time, a loader's own among them.
    pub fn take_received(self) -> Vec<Received> {
        self.ask(Request::Received)
    }

    pub fn live(self) -> Vec<Live> {
        self.ask(Request::Live)
    }

    /// What could have crashed a real driver: a use after release, a handle of another type or
    /// platform, a bad free, a command that the platform lacks.
    pub fn faults(self) -> Vec<String> {
        self.ask(Request::Faults)
    }

    /// How many threads wait inside a blocked command.
    pub fn blocked(self) -> usize {
        self.ask(Request::Blocked)
    }

    fn ask<T: DeserializeOwned>(self, request: Request) -> T {
        extern "C" fn keep(text: *const c_char, reply: *mut c_void) {
            // SAFETY: the mock passes a C string, and the `CString` below.
            unsafe { *reply.cast::<CString>() = CStr::from_ptr(text).into() };
        }
        let (request, mut reply) = (c_json(&request), CString::default());
        // SAFETY: the request is a C string, and `keep` gets the type that it expects.
        unsafe { self.0(request.as_ptr(), keep, (&raw mut reply).cast()) };
        serde_json::from_slice(reply.as_bytes()).expect("the mock is of this build")
    }
}

/// The library's side of [`Mock`].
pub fn serve(request: &CStr) -> CString {
    let mut state = state();
    match serde_json::from_slice(request.to_bytes()).expect("the test is of this build") {
        Request::Steer(step) => {
            state.steer(step);
            c"null".into()
        }
        Request::Received => c_json(&mem::take(&mut state.received)),
        Request::Live => c_json(&state.objects.live()),
        Request::Faults => c_json(&state.faults),
        Request::Blocked => c_json(&state.blocked),
    }
}

impl State {
    pub fn steer(&mut self, step: Steer) {
        match step {
            Steer::Version(platform, version) => self.platforms[platform].version = version,
            Steer::Extensions(platform, mut extensions) => {
                // A loader drops a platform without it.
                extensions.push(("cl_khr_icd".into(), [1, 0, 0]));
                self.platforms[platform].extensions = extensions;
            }
            Steer::Fail(ref name, _) | Steer::Crash(ref name) | Steer::Block(ref name) => {
                self.troubles.insert(name.clone(), step);
            }
            Steer::Hide(name) => self.hidden.push(name),
            Steer::Answer(name, bytes) => _ = self.answers.insert(name, bytes),
            Steer::AnswerOf(of, name, bytes) => _ = self.own_answers.insert((of, name), bytes),
            Steer::Restore(name) => {
                self.troubles.remove(&name);
                self.answers.remove(&name);
                self.hidden.retain(|hidden| *hidden != name);
            }
        }
        STEERED.notify_all();
    }
}

fn c_json(value: &impl Serialize) -> CString {
    CString::new(serde_json::to_vec(value).expect("it serialises")).expect("JSON has no NUL")
}
