//! The texts of recent calls. Programs make the same calls in loops, and copying a text is far cheaper than
//! decoding it again.

use std::hash::Hasher;
use std::io;

use clforge_trace::RawCall;
use rustc_hash::FxHasher;

const PLACES: usize = 1024;
/// Keeps the memory small, whatever the trace holds.
const LONGEST_KEY: usize = 256;

#[derive(Clone, Default)]
struct Entry {
    key: Vec<u8>,
    text: Vec<u8>,
}

pub struct Recent {
    entries: Vec<Entry>,
    key: Vec<u8>,
}

impl Recent {
    pub fn new() -> Self {
        Self { entries: vec![Entry::default(); PLACES], key: Vec::new() }
    }

    /// Appends what `write` would. That may depend only on the call's command, arguments and result.
    pub fn write(
        &mut self,
        call: &RawCall,
        out: &mut Vec<u8>,
        write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
    ) -> io::Result<()> {
        let fits = |[inputs, outputs]: &[&[u8]; 2]| inputs.len() + outputs.len() <= LONGEST_KEY;
        let Some([inputs, outputs]) = call.encoded().filter(fits) else { return write(out) };
        self.key.clear();
        for word in
            [call.process().position(), std::ptr::from_ref(call.command()).addr(), inputs.len()]
        {
            self.key.extend(word.to_ne_bytes());
        }
        self.key.extend_from_slice(inputs);
        self.key.extend_from_slice(outputs);
        let mut hasher = FxHasher::default();
        hasher.write(&self.key);

        let entry = &mut self.entries[hasher.finish() as usize % PLACES];
        if entry.key != self.key {
            entry.key.clear();
            entry.text.clear();
            write(&mut entry.text)?;
            std::mem::swap(&mut entry.key, &mut self.key);
        }
        out.extend_from_slice(&entry.text);
        Ok(())
    }
}
