//! A folder of process files, on one time scale.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use super::index::Index;
use super::listing::Listing;
use super::schemas::Schemas;
use super::source::Source;
use super::{Call, Calls, Error, ErrorKind, NoRecord, Process, Warning};

/// A recorded run. All of its times are nanoseconds since [`Trace::started`].
pub struct Trace {
    pub(super) processes: Vec<Process>,
    /// Files that gave nothing but warnings.
    unreadable: Vec<Source>,
    absent_ranks: Option<Warning>,
    pub(super) schemas: Schemas,
    /// Wall time less monotonic time, for each boot of each host.
    epochs: HashMap<String, u64>,
    /// Since 1970.
    started_ns: Option<u64>,
}

impl fmt::Debug for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trace").field("processes", &self.processes).finish_non_exhaustive()
    }
}

impl Trace {
    /// Opens the folder that `clforge record` wrote, or one file of it. The program may have been killed, or may
    /// still be running. Damage is no error: see [`Trace::warnings`]. The files are read as needed, so they must
    /// stay in place.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open_rank(path.as_ref(), None)
    }

    pub(super) fn empty() -> Self {
        let (processes, unreadable, schemas, epochs) = Default::default();
        Self { processes, unreadable, absent_ranks: None, schemas, epochs, started_ns: None }
    }

    /// Opens only the files of one rank, if one is given.
    #[doc(hidden)]
    pub fn open_rank(path: &Path, rank: Option<u32>) -> Result<Self, Error> {
        let (listing, mut trace) = (Listing::of(path, rank)?, Self::empty());
        if rank.is_none() {
            let warning = |message| Warning { path: path.to_owned(), offset: None, message };
            trace.absent_ranks = listing.absent_ranks().map(warning);
        }
        let (mut found, mut is_trace, mut refusal) = (Vec::new(), listing.marker.is_some(), None);
        for file in listing.files {
            let (source, mut index) = (Source::new(file), Index::default());
            match index.scan(&source) {
                Ok(()) => is_trace |= index.prologue.is_some() || index.has_blocks(),
                Err(ErrorKind::Io(error)) => {
                    source.warn(
                        None,
                        format!("cannot read it: {error}; check its permissions, or copy it again"),
                    );
                    refusal = Some(Error::new(&source.path, ErrorKind::Io(error)));
                }
                Err(kind) => return Err(Error::new(&source.path, kind)),
            }
            match trace.schemas.of(&index, &source) {
                Some(dictionary) => found.push(Process::new(source, index, dictionary)),
                None => {
                    source.warn(None, "the file is left out, since no call in it can be read");
                    trace.unreadable.push(source);
                }
            }
        }
        if let Some(refusal) = refusal.filter(|_| found.is_empty()) {
            return Err(refusal);
        }
        if !is_trace {
            return Err(Error::new(path, ErrorKind::NotATrace));
        }
        trace.add(found);
        Ok(trace)
    }

    /// Processes of one host share its monotonic clock, and so are aligned exactly. Hosts are aligned by their
    /// wall clocks.
    pub(super) fn add(&mut self, processes: Vec<Process>) {
        let mut placed: Vec<_> =
            processes.into_iter().map(|process| (self.epoch(&process), process)).collect();
        let start = |(epoch, process): &(Option<u64>, Process)| {
            Some(epoch.as_ref()?.saturating_add(process.timeline.first_monotonic_ns()))
        };
        placed.sort_by_key(|placed| start(placed).unwrap_or(u64::MAX));
        self.started_ns = self.started_ns.or_else(|| start(placed.first()?));
        for (epoch, mut process) in placed {
            process.timeline.shift = match (epoch, self.started_ns) {
                (Some(epoch), Some(started)) => epoch.wrapping_sub(started) as i64,
                // Its facts are damaged, so it is taken to start with the trace.
                _ => process.timeline.first_monotonic_ns().wrapping_neg() as i64,
            };
            process.position = self.processes.len();
            self.processes.push(process);
        }
    }

    fn epoch(&mut self, process: &Process) -> Option<u64> {
        let own = process.number("epoch_ns")?;
        let shared = *self
            .epochs
            .entry(process.fact("boot").unwrap_or(process.host()).to_owned())
            .or_insert(own);
        // A container may have a monotonic clock of its own.
        Some(if shared.abs_diff(own) < 1_000_000_000 { shared } else { own })
    }

    /// The processes that called OpenCL, in the order of their first calls.
    pub fn processes(&self) -> &[Process] {
        &self.processes
    }

    /// The files in which no call can be read.
    #[doc(hidden)]
    pub fn unreadable_files(&self) -> impl Iterator<Item = &Path> {
        self.unreadable.iter().map(|source| &*source.path)
    }

    /// Whether any call can be read. A filter may have left a process none.
    #[doc(hidden)]
    pub fn has_calls(&self) -> bool {
        self.processes.iter().any(|process| process.calls().next().is_some())
    }

    /// Whether its job had ranks that are not in it.
    #[doc(hidden)]
    pub fn lacks_ranks(&self) -> bool {
        self.absent_ranks.is_some()
    }

    /// Whether a file or a part of one is lost. Damage within a block shows only once the block is read.
    #[doc(hidden)]
    pub fn is_damaged(&self) -> bool {
        !self.unreadable.is_empty() || self.processes.iter().any(Process::is_damaged)
    }

    /// When the first process began to record. An empty trace has no time.
    pub fn started(&self) -> Option<SystemTime> {
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_nanos(self.started_ns?))
    }

    /// The time of the last record. This reads the last block of each thread.
    pub fn duration_ns(&self) -> u64 {
        self.processes.iter().filter_map(Process::end_ns).max().unwrap_or(0)
    }

    /// The calls and callbacks of all threads and processes, by the time at which they began.
    pub fn calls(&self) -> Calls<'_> {
        Calls::new(&self.processes)
    }

    /// The calls in the same order, as record structs. Callbacks have none, and are left out.
    ///
    /// A record does not say whose it is, although a handle means something only within its process. For that, take
    /// [`Self::calls`] and `Call::try_from(&call.decode())`.
    pub fn records(&self) -> impl Iterator<Item = Result<Call, NoRecord>> {
        let mut calls = self.calls();
        std::iter::from_fn(move || {
            loop {
                if let Some(call) = Some(calls.next()?).filter(|call| !call.is_callback()) {
                    return Some(Call::try_from(&call.decode()));
                }
            }
        })
    }

    /// How many bytes of blocks have been read so far, and how many one pass over the calls reads.
    #[doc(hidden)]
    pub fn bytes_read(&self) -> (u64, u64) {
        let read = self.processes.iter().map(|it| it.source.bytes_read.load(Ordering::Relaxed));
        let streams = self.processes.iter().flat_map(|process| process.index.streams.values());
        let blocks = streams.flat_map(|stream| stream.blocks.values());
        (read.sum(), blocks.map(|block| u64::from(block.length)).sum())
    }

    /// What the trace lacks. Damage within a block is found when the block is read, so ask after reading.
    pub fn warnings(&self) -> Vec<Warning> {
        let sources = self.processes.iter().map(|process| &process.source).chain(&self.unreadable);
        let of_files = sources.flat_map(|source| source.warnings().clone());
        self.absent_ranks.iter().cloned().chain(of_files).collect()
    }
}
