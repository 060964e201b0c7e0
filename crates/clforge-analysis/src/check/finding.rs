//! A mistake, and the calls that made it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Serialize, Serializer};

use super::ledger::MOST_LISTED;
use crate::units::time;

/// One mistake, however often it was made. With backtraces, each place in the program has its own.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The sort of mistake.
    pub kind: FindingKind,
    /// What is wrong, for people.
    pub message: String,
    /// How often it happened.
    pub count: u64,
    /// The size of all the objects that leaked, if they hold memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    /// The log of a failed build.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
    /// The calls at fault, up to 100. For a leak, those that made the objects.
    pub calls: Vec<Occurrence>,
    /// It joins the message last, or no two findings would be alike.
    #[serde(skip)]
    pub(super) wasted_ns: u64,
}

/// The sorts of [`Finding`]. Graver ones sort first, but their order and numbers may change in any release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingKind {
    /// The process ended within a call.
    NeverReturned,
    /// An object was used after the program's last release of it.
    UseAfterRelease,
    /// An object was released more often than it was made and retained.
    DoubleRelease,
    /// A program did not compile or link.
    FailedBuild,
    /// The program did not ask why.
    UnreadBuildLog,
    /// A kernel was launched before all of its arguments were set.
    UnsetArguments,
    /// `CL_PROGRAM_BINARIES` was asked for with a size other than that of an array of pointers.
    WrongBinariesSize,
    /// A list with an entry for each device of a program had room for fewer.
    RoomForFewerDevices,
    /// The answer to a query did not fit its buffer.
    ShortBuffer,
    /// A call failed, for a reason that no other kind explains.
    FailedCall,
    /// A call failed, and the program had given it no place for the error code.
    IgnoredError,
    /// An enqueued command ended with an error. Only device timing sees that.
    FailedCommand,
    /// A region was mapped and never unmapped.
    NeverUnmapped,
    /// An object was never released.
    Leak,
    /// Advice: the same code was built with the same options several times.
    RepeatedBuild,
    /// Advice: many small transfers each waited for the device.
    TinyTransfers,
    /// Advice: Khronos has deprecated the command.
    Deprecated,
    /// Advice: a call failed as its way of saying that the driver lacks something.
    Probe,
}

impl FindingKind {
    /// Whether it belongs in [`Check::advice`](super::Check::advice).
    pub fn is_advice(self) -> bool {
        matches!(self, Self::RepeatedBuild | Self::TinyTransfers | Self::Deprecated | Self::Probe)
    }
}

/// One time that a mistake was made.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Occurrence {
    /// The call at fault.
    #[serde(flatten)]
    pub site: Site,
    /// The handle or the address in question. JSON has it in hexadecimal.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "hexadecimal")]
    pub object: Option<u64>,
    /// The call that made an object which is gone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub made_by: Option<Site>,
    /// The call that gave up its last reference.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub released_by: Option<Site>,
}

fn hexadecimal<S: Serializer>(address: &Option<u64>, out: S) -> Result<S::Ok, S::Error> {
    address.map(|address| format!("{address:#x}")).serialize(out)
}

/// A call, and where it was made.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Site {
    /// The command.
    pub name: String,
    /// The call as `clforge print` shows it, with long arguments cut.
    pub text: String,
    /// The name of its error code, if it returned one. It is the trace's, which may be newer than this crate.
    pub status: Option<String>,
    /// When it began, since the trace did.
    pub start_ns: u64,
    /// The position of its process in [`Trace::processes`](clforge_trace::Trace::processes).
    pub process: usize,
    /// Its number among that process's calls and callbacks, from 1, as `clforge replay --until` takes it.
    pub call: u64,
    /// The host's name.
    pub host: String,
    /// The process's rank in a job.
    pub rank: Option<u32>,
    /// The process ID.
    pub pid: u32,
    /// The thread ID.
    pub tid: u32,
    /// `FILE:LINE` of the innermost frame that is the program's own, and not a header's or a package's.
    pub source: Option<String>,
    /// The stack, innermost frame first, if it was recorded.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub backtrace: Vec<Frame>,
}

/// A frame of a stack. What its file's symbols and debugging information do not tell is empty.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Frame {
    /// The executable or the library.
    pub module: String,
    /// The same, with any bytes that are not UTF-8.
    #[serde(skip)]
    pub(super) path: PathBuf,
    /// The return address, counted from where that was loaded.
    pub offset: u64,
    /// Demangled.
    pub function: Option<String>,
    /// The source file.
    pub file: Option<String>,
    /// The line in it.
    pub line: Option<u32>,
}

impl Finding {
    pub(super) fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.bytes = self.bytes.into_iter().chain(other.bytes).reduce(u64::saturating_add);
        self.wasted_ns = self.wasted_ns.saturating_add(other.wasted_ns);
        self.calls.extend(other.calls);
        self.calls.sort_by_key(|it| (it.site.process, it.site.call));
        self.calls.truncate(MOST_LISTED);
    }
}

/// Stacks that differ only beyond what is shown of them are one place.
pub(super) fn join_alike(findings: Vec<Finding>) -> Vec<Finding> {
    let (mut joined, mut positions) = (Vec::<Finding>::new(), BTreeMap::new());
    for finding in findings {
        let place = finding.calls.first().and_then(|it| it.site.place());
        let look = (finding.kind, finding.message.clone(), finding.log.clone(), place);
        let position = *positions.entry(look).or_insert(joined.len());
        match joined.get_mut(position) {
            Some(known) => known.merge(finding),
            None => joined.push(finding),
        }
    }
    for finding in joined.iter_mut().filter(|finding| finding.wasted_ns > 0) {
        finding.message += &format!(", to save {}", time(finding.wasted_ns));
    }
    joined
}
