//! The file of one process: its blocks, its pool of slots, and what happens when writing fails.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use super::clock::{Clock, nanoseconds};
use super::guards::{Undisturbed, Uninterrupted};
use super::mutex::{Guard, Mutex};
use super::slot::{LARGE_SLOT, Mapping, SMALL_SLOT, Slot};
use super::tail::{Tail, ZEROES};
use crate::format::{
    self, Anchor, BlockHeader, HEADER_BYTES, Lack, PROCESS_EXTENSION, PROLOGUE_BYTES, Prologue,
    block, flag,
};

pub struct TraceFile {
    path: PathBuf,
    clock: Clock,
    first_anchor: Anchor,
    prologue: Mapping,
    on_failure: fn(&Path, &io::Error),
    checks_slots: bool,
    tail: Mutex<Tail>,
}

impl TraceFile {
    /// Makes `STEM.clt` in `folder`, or `STEM-2.clt` and so on if that exists. `on_failure` is called once, if a
    /// later write fails.
    pub fn create(
        folder: &Path,
        stem: &str,
        facts: &[(&str, Vec<u8>)],
        schema: &[u8],
        clock: Clock,
        on_failure: fn(&Path, &io::Error),
    ) -> io::Result<Self> {
        let first_anchor = clock.anchor();
        let epoch =
            nanoseconds(libc::CLOCK_REALTIME).saturating_sub(nanoseconds(libc::CLOCK_MONOTONIC));
        let (path, file) = create_new(folder, stem)?;
        let mut tail = Tail::new(file)?;
        let prologue = Prologue {
            magic: format::FILE_MAGIC,
            version: format::VERSION,
            schema_crc: crc32fast::hash(schema),
            end: format::seal(PROLOGUE_BYTES as u64),
            ..bytemuck::Zeroable::zeroed()
        };
        // If this fails, the empty file tells readers that a process is missing.
        tail.append(&path, [bytemuck::bytes_of(&prologue), &[]], PROLOGUE_BYTES as u64)?;
        let prologue = Mapping::new(&tail.file, 0, PROLOGUE_BYTES)?;
        let tail = Mutex::new(tail);
        let trace =
            Self { path, clock, first_anchor, prologue, on_failure, checks_slots: false, tail };

        let mut entries = format!("epoch_ns={epoch}\0").into_bytes();
        for (key, value) in facts {
            entries.extend([key.as_bytes(), b"=", value, b"\0"].concat());
        }
        for (kind, payload, anchor) in
            [(block::PROCESS, &entries[..], first_anchor), (block::SCHEMA, schema, clock.anchor())]
        {
            let header = describe(BlockHeader { kind, anchor, ..BlockHeader::default() }, payload);
            trace.append(&mut trace.tail(), header, payload).inspect_err(|error| {
                trace.note_failure(error);
            })?;
        }
        Ok(trace)
    }

    /// Gives even the last records of a killed process a checksum, at a cost for each record.
    pub fn with_checked_slots(self, checks_slots: bool) -> Self {
        Self { checks_slots, ..self }
    }

    pub(super) fn checks_slots(&self) -> bool {
        self.checks_slots
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn clock(&self) -> Clock {
        self.clock
    }

    /// Gives a function from recent ticks to `CLOCK_MONOTONIC`.
    pub fn converter(&self) -> impl Fn(u64) -> u64 + use<> {
        let (first, now) = (self.first_anchor, self.clock.anchor());
        // In fixed point: a float would raise the program's inexact flag, or trap.
        const POINT: u32 = 40;
        let rate = (u128::from(now.monotonic_ns.saturating_sub(first.monotonic_ns)) << POINT)
            / u128::from(now.ticks.saturating_sub(first.ticks).max(1));
        move |ticks| {
            let ago = u128::from(now.ticks.saturating_sub(ticks)).wrapping_mul(rate) >> POINT;
            now.monotonic_ns.saturating_sub(ago as u64)
        }
    }

    /// Stores a sentence that readers show as a warning.
    pub fn notice(&self, lack: Lack, text: &str) {
        self.write_block(
            BlockHeader { kind: block::NOTICE, flags: lack as u16, ..BlockHeader::default() },
            text.as_bytes(),
        );
    }

    /// Whether the block was written.
    pub fn write_block(&self, header: BlockHeader, payload: &[u8]) -> bool {
        self.place_block(header, payload).is_some()
    }

    /// The same for records that are safe in their slot, so that recording goes on if there is no room for a copy.
    pub(super) fn write_copy(&self, header: BlockHeader, payload: &[u8]) -> bool {
        let header = self.stamp(header, payload);
        self.attempt(|tail| Ok(self.append(tail, header, payload).is_ok())) == Some(true)
    }

    fn stamp(&self, header: BlockHeader, payload: &[u8]) -> BlockHeader {
        describe(BlockHeader { anchor: self.clock.anchor(), ..header }, payload)
    }

    /// Writes a block, and gives its offset in the file.
    pub fn place_block(&self, header: BlockHeader, payload: &[u8]) -> Option<u64> {
        let header = self.stamp(header, payload);
        self.attempt(|tail| {
            let offset = tail.end;
            self.append(tail, header, payload).map(|()| offset)
        })
    }

    pub(super) fn take_small_slot(&self) -> Option<Slot> {
        self.attempt(|tail| self.take_slot(tail, SMALL_SLOT))
    }

    /// A thread can do without one, so recording goes on if there is no room for it.
    pub(super) fn take_large_slot(&self) -> Option<Slot> {
        self.attempt(|tail| Ok(self.take_slot(tail, LARGE_SLOT).ok()))?
    }

    fn take_slot(&self, tail: &mut Tail, size: usize) -> io::Result<Slot> {
        if let Some(place) = tail.spare_slots.iter().rposition(|slot| slot.size() == size) {
            return Ok(tail.spare_slots.swap_remove(place));
        }
        let offset = tail.end + HEADER_BYTES as u64;
        let header = BlockHeader {
            kind: block::SLOT,
            flags: if self.checks_slots { flag::CHECKED } else { 0 },
            anchor: self.clock.anchor(),
            ..Default::default()
        };
        self.append(tail, describe(header, &ZEROES[..size]), &ZEROES[..size])?;
        Mapping::new(&tail.file, offset, size).map(Slot)
    }

    /// Its records must have been written out.
    pub(super) fn return_slot(&self, mut slot: Slot) {
        slot.reset(BlockHeader::default());
        let _guards = (Undisturbed::new(), Uninterrupted::new());
        self.tail().spare_slots.push(slot);
    }

    pub fn count_lost_call(&self) {
        // SAFETY: the mapping holds an aligned prologue, whose fields are only changed atomically.
        unsafe { AtomicU64::from_ptr(&raw mut (*self.mapped()).lost_calls) }
            .fetch_add(1, Ordering::Relaxed);
    }

    pub fn note_exit(&self) {
        // SAFETY: as in `count_lost_call`.
        unsafe { AtomicU32::from_ptr(&raw mut (*self.mapped()).exited) }
            .store(1, Ordering::Relaxed);
    }

    fn mapped(&self) -> *mut Prologue {
        self.prologue.start.cast()
    }

    fn failure(&self) -> &AtomicU32 {
        // SAFETY: as in `count_lost_call`.
        unsafe { AtomicU32::from_ptr(&raw mut (*self.mapped()).failure) }
    }

    /// Whether this is the first failure.
    fn note_failure(&self, error: &io::Error) -> bool {
        let code = error.raw_os_error().unwrap_or(libc::EIO) as u32;
        self.failure().compare_exchange(0, code, Ordering::Relaxed, Ordering::Relaxed).is_ok()
    }

    fn tail(&self) -> Guard<'_, Tail> {
        // Another thread's block is written sooner than this one could fall asleep and be woken.
        const SPINS: u32 = 4096;
        let spun =
            (0..SPINS).inspect(|_| std::hint::spin_loop()).find_map(|_| self.tail.try_lock());
        spun.unwrap_or_else(|| self.tail.lock())
    }

    /// After one failure nothing more is tried, so each stream is whole up to its end.
    fn attempt<T>(&self, write: impl FnOnce(&mut Tail) -> io::Result<T>) -> Option<T> {
        if self.failure().load(Ordering::Relaxed) != 0 {
            return None;
        }
        let _guards = (Undisturbed::new(), Uninterrupted::new());
        let result = write(&mut self.tail());
        result
            .inspect_err(|error| {
                if self.note_failure(error) {
                    (self.on_failure)(&self.path, error);
                }
            })
            .ok()
    }

    fn append(&self, tail: &mut Tail, mut header: BlockHeader, payload: &[u8]) -> io::Result<()> {
        header.length =
            payload.len().try_into().map_err(|_| io::Error::from_raw_os_error(libc::EFBIG))?;
        if header.kind == block::RECORDS && tail.aligns(header.end(0)) {
            header.flags |= flag::ALIGNED;
        }
        header.header_crc = header.checksum();
        tail.append(&self.path, [bytemuck::bytes_of(&header), payload], header.end(tail.end))?;
        // SAFETY: as in `count_lost_call`.
        let end = unsafe { AtomicU64::from_ptr(&raw mut (*self.mapped()).end) };
        end.store(format::seal(tail.end), Ordering::Release);
        Ok(())
    }
}

/// Fills in what does not depend on the block's place, and so needs no lock.
fn describe(header: BlockHeader, payload: &[u8]) -> BlockHeader {
    let _muted = super::valgrind::Muted::new();
    BlockHeader {
        magic: format::BLOCK_MAGIC,
        payload_crc: crc32fast::hash(payload),
        anchor_check: header.anchor.check(),
        ..header
    }
}

fn create_new(folder: &Path, stem: &str) -> io::Result<(PathBuf, File)> {
    let mut path = folder.join(format!("{stem}.{PROCESS_EXTENSION}"));
    let mut number = 1;
    loop {
        match OpenOptions::new().read(true).write(true).create_new(true).mode(0o600).open(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            result => return result.map(|file| (path, file)),
        }
        path = folder.join(format!("{stem}-{number}.{PROCESS_EXTENSION}"));
    }
}
