//! Reads a trace while it is being written.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::index::Index;
use super::listing::Listing;
use super::merge::Merge;
use super::source::Source;
use super::{Process, RawCall, Trace};

/// Gives each call once, when it has returned. It gives no warnings: a file that is half made is not damaged.
#[derive(Debug)]
pub struct Follower {
    folder: PathBuf,
    rank: Option<u32>,
    trace: Trace,
    files: HashSet<PathBuf>,
    merge: Merge,
}

impl Follower {
    /// Follows only the files of one rank, if one is given.
    pub fn new(folder: &Path, rank: Option<u32>) -> Self {
        Self {
            folder: folder.to_owned(),
            rank,
            trace: Trace::empty(),
            files: HashSet::new(),
            merge: Merge::default(),
        }
    }

    /// Looks at the files again. The last round also gives the calls that have not returned.
    pub fn start_round(&mut self, is_last: bool) {
        for process in &mut self.trace.processes {
            // A file that has gone has nothing new.
            let _ = process.index.scan(&process.source);
            process.timeline.set_anchors(&mut process.index.anchors);
        }
        let mut files = Listing::of(&self.folder, self.rank).unwrap_or_default().files;
        files.retain(|file| !self.files.contains(file));
        let found: Vec<_> = files.into_iter().filter_map(|file| self.open(file)).collect();
        self.trace.add(found);
        self.merge.waits_for_returns = !is_last;
        self.merge.take_in(&self.trace.processes);
    }

    fn open(&mut self, file: PathBuf) -> Option<Process> {
        let (source, mut index) = (Source::new(file), Index::default());
        index.scan(&source).ok().filter(|()| !index.streams.is_empty())?;
        let dictionary = self.trace.schemas.of(&index, &source)?;
        self.files.insert(source.path.clone());
        Some(Process::new(source, index, dictionary))
    }

    /// The next call of this round.
    pub fn next_call(&mut self) -> Option<RawCall<'_, '_>> {
        self.merge.next(&self.trace.processes)
    }

    /// The calls that have been in flight for exactly this many rounds.
    pub fn waiting(&self, rounds: u32) -> impl Iterator<Item = RawCall<'_, '_>> {
        self.merge.waiting(&self.trace.processes, rounds)
    }
}
