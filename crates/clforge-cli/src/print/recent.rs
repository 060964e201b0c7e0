//! The texts of recent calls. Programs make the same calls in loops, and copying a text is far cheaper than
//! decoding it again.

use std::hash::BuildHasher;
use std::io;

use clforge_trace::RawCall;
use rustc_hash::FxBuildHasher;

const PLACES: usize = 1024;
/// Keeps the memory small, whatever the trace holds.
const LONGEST_KEY: usize = 256;

#[derive(Clone, Default)]
struct Entry {
    /// The process, the command and the length of the inputs, unless it is empty.
    kind: Option<[usize; 3]>,
    /// The inputs, the outputs, and then the text.
    bytes: Vec<u8>,
    text_start: usize,
}

pub struct Recent(Vec<Entry>);

impl Recent {
    pub fn new() -> Self {
        Self(vec![Entry::default(); PLACES])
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
        let kind =
            [call.process().position(), std::ptr::from_ref(call.command()).addr(), inputs.len()];
        let hash = FxBuildHasher.hash_one((kind[0], kind[1], inputs, outputs));

        let entry = &mut self.0[hash as usize % PLACES];
        let key = &entry.bytes[..entry.text_start];
        if entry.kind != Some(kind) || key.split_at(inputs.len()) != (inputs, outputs) {
            entry.kind = None;
            entry.bytes.clear();
            entry.bytes.extend_from_slice(inputs);
            entry.bytes.extend_from_slice(outputs);
            entry.text_start = entry.bytes.len();
            write(&mut entry.bytes)?;
            entry.kind = Some(kind);
        }
        out.extend_from_slice(&entry.bytes[entry.text_start..]);
        Ok(())
    }
}
