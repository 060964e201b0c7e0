//! What the threads of a process share. A forked child starts afresh, with a file of its own.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use clforge_trace::contents;
use clforge_trace::format::{self, DEVICE_STREAM, Lack};
use clforge_trace::write::{Clock, Mutex, Stream, TraceFile, Undisturbed, Uninterrupted};

use crate::attach::bypass;
use crate::contents::Contents;
use crate::dimensions::Dimensions;
use crate::fork::{self, ROOTS};
use crate::held::Held;
use crate::settings::{self, Recording};
use crate::timing::Timing;
use crate::{Api, kept, thread, warn};

pub struct Process {
    pub api: &'static Api,
    /// By command. All are false if there is no file.
    pub recorded: Box<[bool]>,
    pub held: &'static Held,
    pub timing: Option<Timing>,
    pub keeps_backtraces: bool,
    pub keeps_binaries: bool,
    /// Its path, which only backtraces need.
    pub executable: Vec<u8>,
    pub contents: Option<Contents>,
    pub dimensions: Dimensions,
    pub file: Option<&'static TraceFile>,
    streams: AtomicU32,
    notices: Mutex<BTreeSet<String>>,
}

impl Process {
    pub fn current(api: &'static Api) -> &'static Self {
        let _guards = (Undisturbed::new(), Uninterrupted::new());
        fork::prepare();
        let _turn = ROOTS.starting.lock();
        Self::started().unwrap_or_else(|| {
            let process = kept::keep(Self::start(api));
            ROOTS.process.store(process, Ordering::Release);
            // SAFETY: it is never freed.
            unsafe { &*process }
        })
    }

    pub fn started() -> Option<&'static Self> {
        // SAFETY: it is null, or never freed.
        unsafe { ROOTS.process.load(Ordering::Acquire).as_ref() }
    }

    fn start(api: &'static Api) -> Self {
        static HOOKED: AtomicBool = AtomicBool::new(false);
        if !HOOKED.swap(true, Ordering::Relaxed) {
            // SAFETY: the library is never unloaded, so the handler stays valid.
            unsafe { libc::atexit(at_exit) };
        }
        crate::warn::note_standard_error();
        let parent = Recording::of_parent();
        let recording = Recording::read(parent);
        let has_folder = parent.is_some_and(|parent| parent.folder == recording.folder);
        let file = open(api, recording, has_folder).map(|file| &*Box::leak(Box::new(file)));
        let recorded = (0..api.commands.len())
            .map(|command| file.is_some() && recording.filter.admits(api.name(command)));
        let &Recording { keeps_backtraces, keeps_binaries, .. } = recording;
        let held = &*Box::leak(Box::default());
        let timed = file.filter(|_| recording.times_devices);
        Self {
            api,
            held,
            keeps_backtraces,
            keeps_binaries,
            executable: keeps_backtraces.then(crate::backtrace::executable).unwrap_or_default(),
            recorded: recorded.collect(),
            timing: timed.map(|file| Timing::new(file, held)),
            contents: file.filter(|_| recording.keeps_contents).map(Contents::new),
            dimensions: Dimensions::default(),
            file,
            streams: AtomicU32::new(DEVICE_STREAM + 1),
            notices: Mutex::default(),
        }
    }

    /// Whether it records everything, on the fastest clock, with no option that a frequent call must heed.
    pub fn is_usual(&self) -> bool {
        self.file.is_some_and(|file| file.clock() == Clock::FASTEST)
            && !self.recorded.contains(&false)
            && self.timing.is_none()
            && self.contents.is_none()
            && !self.keeps_backtraces
    }

    pub fn new_stream(&self) -> Option<Stream<'static>> {
        let tid = thread::id();
        Some(Stream::new(self.file?, self.streams.fetch_add(1, Ordering::Relaxed), tid))
    }

    /// Says in the trace, once, what it lacks.
    pub fn notice(&self, lack: Lack, text: String) {
        if let Some(file) = self.file
            && self.notices.lock().insert(text.clone())
        {
            file.notice(lack, &text);
        }
    }
}

fn open(api: &Api, recording: &Recording, has_folder: bool) -> Option<TraceFile> {
    let Some(folder) = &recording.folder else {
        warn(format_args!(
            "nothing is recorded: set {} to a folder for the trace",
            settings::FOLDER
        ));
        return None;
    };
    let explain = |error: &io::Error| {
        let remedy = match error.raw_os_error() {
            Some(libc::EMFILE) => "raise the limit on open files",
            _ => "choose a folder that can be written and has room",
        };
        warn(format_args!(
            "nothing is recorded: cannot start a trace in {folder:?}: {error}; {remedy}"
        ));
    };
    // After a `chroot`, a child would make the folder among the program's own files.
    if !has_folder {
        DirBuilder::new().recursive(true).mode(0o700).create(folder).inspect_err(explain).ok()?;
    }
    create(api, recording, folder).inspect_err(explain).ok()
}

fn create(api: &Api, recording: &Recording, folder: &Path) -> io::Result<TraceFile> {
    let line = |path| fs::read(path).unwrap_or_default().trim_ascii_end().to_vec();
    let (host, pid) = (host_name(), std::process::id());
    let safe = |&byte: &u8| {
        if byte.is_ascii_alphanumeric() || byte == b'-' { char::from(byte) } else { '_' }
    };
    let &Recording { rank, keeps_contents, times_devices, .. } = recording;
    let stem =
        format!("{}{}-{pid}", format::rank_prefix(rank), host.iter().map(safe).collect::<String>());
    let mut facts = vec![
        ("tracer", env!("CARGO_PKG_VERSION").into()),
        ("host", host),
        ("boot", line("/proc/sys/kernel/random/boot_id")),
        ("pid", pid.to_string().into()),
        ("parent", std::os::unix::process::parent_id().to_string().into()),
        ("pointer_bytes", size_of::<usize>().to_string().into()),
    ];
    facts.extend(rank.map(|rank| ("rank", rank.to_string().into())));
    facts.extend(keeps_contents.then(|| (contents::FACT, b"1".to_vec())));
    facts.extend(times_devices.then(|| (format::TIMING_FACT, b"1".to_vec())));
    for (key, patterns) in [("include", &recording.include), ("exclude", &recording.exclude)] {
        facts.extend(patterns.clone().map(|patterns| (key, patterns.into_vec())));
    }
    let command_line = fs::read(about_itself("cmdline")).unwrap_or_default();
    let words = command_line.strip_suffix(b"\0").unwrap_or(&command_line).split(|&byte| byte == 0);
    facts.extend(words.map(|word| ("arg", word.to_vec())));

    let clock = if recording.avoids_counter { Clock::Monotonic } else { Clock::best() };
    let file = TraceFile::create(folder, &stem, &facts, api.schema, clock, |path, error| {
        warn(format_args!(
            "cannot write {path:?}: {error}; the program goes on, but later calls are only counted"
        ));
    })?;
    // Replay hands these records to a driver, which damage could crash.
    Ok(file.with_checked_slots(keeps_contents))
}

/// A file of this process in `/proc`. Those under `self` are empty once the main thread has ended.
pub fn about_itself(name: &str) -> PathBuf {
    let own = Path::new("/proc/thread-self");
    // Some sandboxes lack it.
    if own.exists() { own } else { Path::new("/proc/self") }.join(name)
}

fn host_name() -> Vec<u8> {
    let mut name = [0_u8; 256];
    // SAFETY: the buffer has the size given.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len()) };
    name.into_iter().take_while(|&byte| byte != 0).collect()
}

/// The flush only adds a checksum: the records are safe without it, and so are those of handlers that run later.
extern "C" fn at_exit() {
    if let Some(file) = Process::started().and_then(|process| process.file) {
        let _undisturbed = Undisturbed::new();
        if bypass::is_possible() {
            file.notice(Lack::SideCalls, bypass::NOTICE);
        }
        file.note_exit();
    }
    thread::flush();
}
