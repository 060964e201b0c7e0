//! One traced process, and the file that it wrote.

use std::fmt;
use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
use std::path::Path;
use std::sync::Arc;

use clforge_api::schema::{Decoder, Schema};

use super::cursor::{Cursor, Step};
use super::index::Index;
use super::schemas::Dictionary;
use super::source::Source;
use super::timeline::{Segment, Timeline};
use crate::format::DEVICE_STREAM;

/// A process in a trace. One that calls `exec` is two, with the same pid.
pub struct Process {
    pub(super) source: Source,
    pub(super) index: Index,
    pub(super) timeline: Timeline,
    pub(super) dictionary: Arc<Dictionary>,
    /// Its place in [`Trace::processes`](super::Trace::processes).
    pub(super) position: usize,
    facts: Vec<(String, String)>,
    pid: u32,
    wide_pointers: bool,
}

/// The schema and the index would take hundreds of kilobytes.
impl fmt::Debug for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Process")
            .field("pid", &self.pid)
            .field("path", &self.path())
            .finish_non_exhaustive()
    }
}

impl Process {
    pub(super) fn new(source: Source, mut index: Index, dictionary: Arc<Dictionary>) -> Self {
        let entries =
            index.facts.as_ref().and_then(|block| block.read(&source, "facts about the process"));
        let entries = String::from_utf8_lossy(entries.as_deref().map_or(&[], |entries| entries));
        let facts = entries.split('\0').filter_map(|entry| entry.split_once('='));
        let facts = facts.map(|(key, value)| (key.to_owned(), value.to_owned())).collect();
        let mut timeline = Timeline::default();
        timeline.set_anchors(&mut index.anchors);
        let mut process = Self {
            source,
            index,
            timeline,
            dictionary,
            position: 0,
            facts,
            pid: 0,
            wide_pointers: true,
        };
        process.pid = process.number("pid").unwrap_or(0);
        process.wide_pointers = process.fact("pointer_bytes") != Some("4");
        process.warn_of_loss();
        process
    }

    fn warn_of_loss(&self) {
        if let Some(prologue) = self.index.prologue.filter(|prologue| prologue.failure != 0) {
            let cause = std::io::Error::from_raw_os_error(prologue.failure as i32);
            let lost = match prologue.lost_calls {
                0 => "some records".to_owned(),
                count => format!("{count} calls"),
            };
            let message = format!("{lost} are lost, since the file could not be written: {cause}");
            let lacks_room = matches!(cause.kind(), StorageFull | QuotaExceeded | FileTooLarge);
            let remedy = match self.fact("contents") {
                _ if !lacks_room => "see to that, and record it again",
                Some(_) => "make room, and record it again",
                None => "make room, or record less with --exclude",
            };
            self.source.warn(None, format!("{message}; {remedy}"));
        }
    }

    /// Its file.
    pub fn path(&self) -> &Path {
        &self.source.path
    }

    /// Its place in [`Trace::processes`](super::Trace::processes), which serves as a key: handles mean something
    /// only within their process.
    pub fn position(&self) -> usize {
        self.position
    }

    /// The name of its host.
    pub fn host(&self) -> &str {
        self.fact("host").unwrap_or_default()
    }

    /// Its process ID.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Its rank in an MPI or Slurm job.
    pub fn rank(&self) -> Option<u32> {
        self.number("rank")
    }

    /// The program and its arguments.
    pub fn command_line(&self) -> impl Iterator<Item = &str> {
        self.facts.iter().filter(|(key, _)| key == "arg").map(|(_, word)| word.as_str())
    }

    /// Whether it was recorded with `--include` or `--exclude`.
    pub fn is_filtered(&self) -> bool {
        self.fact("include").or(self.fact("exclude")).is_some()
    }

    /// The number of calls that it made after its file could no longer be written.
    pub fn lost_calls(&self) -> u64 {
        self.index.prologue.map_or(0, |prologue| prologue.lost_calls)
    }

    /// Whether it got as far as its exit handlers. One that was killed, that called `_exit` or `exec`, or that is
    /// still running, did not.
    pub fn has_exited(&self) -> bool {
        self.index.prologue.is_some_and(|prologue| prologue.exited == 1)
    }

    /// Its share of [`Trace::warnings`](super::Trace::warnings).
    pub fn warnings(&self) -> Vec<super::Warning> {
        self.source.warnings().iter().cloned().collect()
    }

    /// The messages of those warnings that the tracer wrote. The others tell of damage or loss.
    #[doc(hidden)]
    pub fn notices(&self) -> &[String] {
        &self.index.notices
    }

    /// Whether it has lost calls, or a warning so far tells of damage.
    #[doc(hidden)]
    pub fn is_damaged(&self) -> bool {
        self.lost_calls() > 0
            || self.warnings().iter().any(|warning| !self.notices().contains(&warning.message))
    }

    /// Whether it is damaged, or the tracer has told of calls that it could not record.
    #[doc(hidden)]
    pub fn lacks_calls(&self) -> bool {
        self.index.lacks_calls || self.is_damaged()
    }

    /// Whether the calls that the tracer could not record may well have released objects.
    #[doc(hidden)]
    pub fn lacks_releases(&self) -> bool {
        self.index.lacks_releases
    }

    /// An entry of its process block, which `docs/trace-format.md` lists.
    #[doc(hidden)]
    pub fn fact(&self, key: &str) -> Option<&str> {
        self.facts.iter().find(|(known, _)| known == key).map(|(_, value)| value.as_str())
    }

    pub(super) fn number<T: std::str::FromStr>(&self, key: &str) -> Option<T> {
        self.fact(key)?.parse().ok()
    }

    /// The schema that it was recorded with.
    #[doc(hidden)]
    pub fn schema(&self) -> &Schema {
        &self.dictionary.schema
    }

    #[doc(hidden)]
    pub fn decoder(&self) -> Decoder<'_> {
        Decoder::new(self.schema(), self.wide_pointers)
    }

    /// The time of its last record.
    pub(super) fn end_ns(&self) -> Option<u64> {
        let threads = self.index.streams.iter().filter(|(stream, _)| **stream != DEVICE_STREAM);
        let mut body = Vec::new();
        let ends = threads.filter_map(|(&stream, found)| {
            let (&sequence, block) = found.blocks.last_key_value()?;
            let (mut cursor, mut end) = (Cursor::new(stream, sequence), block.base_ticks);
            while cursor.step(self, &mut body) != Step::End {
                end = end.max(cursor.ticks);
            }
            Some(end)
        });
        ends.max().map(|ticks| self.timeline.at(ticks, &mut Segment::default()))
    }
}
