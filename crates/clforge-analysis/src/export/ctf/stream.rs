//! One file of events in time order.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

const MAGIC: u32 = 0xC1FC_1FC1;
/// The packet's header and context, as `metadata` declares them.
const HEAD_BYTES: usize = 4 + 4 * 8;
const FULL_PACKET_BYTES: usize = 1 << 18;

pub struct Event {
    pub id: u32,
    pub pid: u32,
    pub tid: u32,
    pub fields: Vec<u8>,
}

impl Event {
    pub fn new(id: u32, pid: u32, tid: u32) -> Self {
        Self { id, pid, tid, fields: Vec::with_capacity(64) }
    }
}

/// Its file is open only while a packet is written, since a job may have more hosts than a process may have files.
pub struct Stream {
    path: PathBuf,
    packet: Vec<u8>,
    first_ns: u64,
    last_ns: u64,
    /// The ends of the calls in flight. Of two that end together, the inner one began later.
    postponed: BTreeMap<(u64, Reverse<u64>), Vec<Event>>,
    postponements: u64,
}

impl Stream {
    pub fn create(path: PathBuf) -> io::Result<Self> {
        File::create(&path)?;
        let postponed = BTreeMap::new();
        Ok(Self { path, packet: Vec::new(), first_ns: 0, last_ns: 0, postponed, postponements: 0 })
    }

    /// Writes what has become due, and then `events`.
    pub fn write(&mut self, time_ns: u64, events: &[Event]) -> io::Result<()> {
        while let Some(due) = self.postponed.first_entry().filter(|due| due.key().0 <= time_ns) {
            let ((due_ns, _), events) = due.remove_entry();
            self.append(due_ns, &events);
        }
        self.append(time_ns, events);
        if self.packet.len() >= FULL_PACKET_BYTES { self.flush() } else { Ok(()) }
    }

    pub fn postpone(&mut self, time_ns: u64, events: Vec<Event>) {
        self.postponements += 1;
        self.postponed.insert((time_ns, Reverse(self.postponements)), events);
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.write(u64::MAX, &[])?;
        self.flush()
    }

    fn append(&mut self, time_ns: u64, events: &[Event]) {
        for event in events {
            // A reader stops at a time that runs backwards, as those of a damaged trace may.
            self.last_ns = self.last_ns.max(time_ns);
            self.packet.extend(event.id.to_le_bytes());
            self.packet.extend(self.last_ns.to_le_bytes());
            self.packet.extend([event.pid, event.tid].map(u32::to_le_bytes).as_flattened());
            self.packet.extend(&event.fields);
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        let bits = 8 * (HEAD_BYTES + self.packet.len()) as u64;
        let context = [self.first_ns, self.last_ns, bits, bits].map(u64::to_le_bytes);
        let mut file = File::options().append(true).open(&self.path)?;
        file.write_all(&[&MAGIC.to_le_bytes(), context.as_flattened()].concat())?;
        file.write_all(&self.packet)?;
        self.first_ns = self.last_ns;
        self.packet.clear();
        Ok(())
    }
}
