//! From the addresses of a backtrace to functions and source lines.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use addr2line::Loader;
use clforge_trace::Trace;

use super::{Finding, Frame, Site};

/// Code in these folders is a binding's or a standard library's, so its caller is the more useful to name.
const NOT_THE_PROGRAMS: [&str; 6] = [
    "/usr/include/",
    "/include/CL/",
    "/rustc/",
    "/.cargo/",
    "/generated/clforge-",
    "/crates/clforge/src/",
];

/// A call shows this many lines of its stack.
const MOST_LINES: usize = 3;

/// These call into the program, and may be the only modules with line numbers.
const RUN_TIMES: [&str; 3] = ["libc.so", "libpython3", "python3"];
/// So do the modules that come with Python, such as `ctypes`.
const PYTHONS_MODULES: &str = "/lib-dynload/";

struct Module {
    /// Nothing, if it is missing or no regular file.
    modified: Option<SystemTime>,
    symbols: Option<Loader>,
}

impl Module {
    fn open(path: &Path) -> Self {
        let file = fs::metadata(path).ok().filter(fs::Metadata::is_file);
        let modified = file.and_then(|file| file.modified().ok());
        Self { modified, symbols: modified.and_then(|_| Loader::new(path).ok()) }
    }
}

impl Frame {
    pub(super) fn unresolved(frame: clforge_trace::Frame) -> Self {
        let module = String::from_utf8_lossy(frame.path).into_owned();
        #[cfg(unix)]
        let path = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(frame.path).into();
        #[cfg(not(unix))]
        let path = module.clone().into();
        Self { module, path, offset: frame.offset, function: None, file: None, line: None }
    }

    fn address(&self) -> String {
        let function = self.function.as_ref().map(|name| format!("{name} in "));
        format!("{}{}+{:#x}", function.unwrap_or_default(), self.module, self.offset)
    }
}

/// Gives the files that were not used, since another build of one would give wrong lines.
pub fn resolve(trace: &Trace, findings: &mut [Finding]) -> BTreeSet<String> {
    let (mut modules, mut stale) = (HashMap::new(), BTreeSet::new());
    let occurrences = findings.iter_mut().flat_map(|finding| &mut finding.calls);
    let sites = occurrences
        .flat_map(|it| [Some(&mut it.site), it.made_by.as_mut(), it.released_by.as_mut()]);
    for site in sites.flatten() {
        let called = trace
            .started()
            .and_then(|start| start.checked_add(Duration::from_nanos(site.start_ns)));
        for frame in std::mem::take(&mut site.backtrace) {
            let module =
                modules.entry(frame.path.clone()).or_insert_with(|| Module::open(&frame.path));
            let is_current = module.modified.is_some() && module.modified <= called;
            if !is_current {
                stale.insert(frame.module.clone());
            }
            match module.symbols.as_ref().filter(|_| is_current) {
                Some(symbols) => site.backtrace.extend(expand(symbols, frame)),
                None => site.backtrace.push(frame),
            }
        }
        let innermost = site.own_lines().next();
        site.source = innermost;
    }
    stale
}

/// One address stands for several frames where functions were inlined.
fn expand(symbols: &Loader, frame: Frame) -> Vec<Frame> {
    // A return address may belong to the line after the call.
    let address = frame.offset.saturating_sub(1);
    let symbol = symbols
        .find_symbol(address)
        .map(|name| addr2line::demangle_auto(name.into(), None).into_owned());
    let mut inlined = symbols.find_frames(address).ok();
    let found = std::iter::from_fn(|| inlined.as_mut()?.next().ok()?).map(|found| Frame {
        function: found
            .function
            .and_then(|it| Some(it.demangle().ok()?.into_owned()))
            .or(symbol.clone()),
        file: found.location.as_ref().and_then(|location| location.file).map(str::to_owned),
        line: found.location.and_then(|location| location.line),
        ..frame.clone()
    });
    let frames: Vec<Frame> = found.collect();
    if frames.is_empty() { vec![Frame { function: symbol, ..frame }] } else { frames }
}

impl Site {
    /// The source line and its callers, or else the innermost frame and the nearest caller with a name.
    pub(super) fn place(&self) -> Option<String> {
        let mut places: Vec<_> = self.own_lines().take(MOST_LINES).collect();
        if places.is_empty() {
            let caller = self.frames().skip(1).find(|frame| frame.function.is_some());
            places.extend(self.backtrace.first().into_iter().chain(caller).map(Frame::address));
        }
        (!places.is_empty()).then(|| places.join(", from "))
    }

    fn frames(&self) -> impl Iterator<Item = &Frame> {
        self.backtrace.iter().filter(|frame| {
            let name = frame.module.rsplit('/').next().unwrap_or_default();
            !RUN_TIMES.iter().any(|start| name.starts_with(start))
                && !frame.module.contains(PYTHONS_MODULES)
        })
    }

    /// `FILE:LINE` of each frame that is the program's own, innermost first.
    fn own_lines(&self) -> impl Iterator<Item = String> {
        let lines = self.frames().filter_map(|frame| Some((frame.file.as_ref()?, frame.line?)));
        let own =
            lines.filter(|(file, _)| !NOT_THE_PROGRAMS.iter().any(|folder| file.contains(folder)));
        own.map(|(file, line)| format!("{file}:{line}"))
    }
}
