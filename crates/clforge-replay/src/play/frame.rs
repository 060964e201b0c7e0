//! The words that a function is called with, and the memory that they point to.

use clforge::Platform;

use super::memory::Mirror;
use super::objects::Objects;
use crate::script::Arg;

pub struct Frame {
    pub words: Vec<u64>,
    blocks: Vec<Box<[Aligned]>>,
}

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Aligned([u8; 16]);

/// What arguments are resolved against.
pub struct Scope<'a, 't> {
    pub objects: &'a Objects<'t>,
    pub mirror: &'a Mirror,
    pub platform: Platform,
}

/// In C's calling convention, a function may ignore its arguments.
pub extern "C" fn do_nothing() {}

impl Frame {
    /// Nothing, if an object is absent.
    pub fn new(args: &[Arg], scope: &Scope) -> Option<Self> {
        let mut frame = Self { words: Vec::new(), blocks: Vec::new() };
        frame.words = args.iter().map(|arg| frame.word(arg, scope)).collect::<Option<_>>()?;
        Some(frame)
    }

    fn word(&mut self, arg: &Arg, scope: &Scope) -> Option<u64> {
        Some(match arg {
            Arg::Word(word) => *word,
            Arg::Platform => scope.platform.raw().expose_provenance() as u64,
            Arg::Object(id) => scope.objects.get(*id)?.value,
            Arg::Pointer(place) => scope.mirror.address(scope.objects, *place)? as u64,
            Arg::Callback => (do_nothing as *const ()).expose_provenance() as u64,
            Arg::Room(size) => self.block(*size, &[]),
            Arg::Bytes(bytes) => self.block(bytes.len(), bytes),
            Arg::Data(bytes) => {
                let mut bytes = bytes.clone();
                scope.objects.relocation.apply(&mut bytes);
                self.block(bytes.len(), &bytes)
            }
            Arg::Block(fields) => {
                let mut bytes = Vec::new();
                for (size, field) in fields {
                    let end = bytes.len() + size;
                    bytes.extend(self.word(field, scope)?.to_le_bytes());
                    bytes.resize(end, 0);
                }
                self.block(bytes.len(), &bytes)
            }
        })
    }

    /// Zeroes follow each block. They end a text, and stand for a mipmap level or the rest of a colour.
    pub fn block(&mut self, size: usize, start: &[u8]) -> u64 {
        let mut block = vec![Aligned([0; 16]); size.div_ceil(16) + 1].into_boxed_slice();
        for (to, from) in block.iter_mut().zip(start.chunks(16)) {
            to.0[..from.len()].copy_from_slice(from);
        }
        self.blocks.push(block);
        self.blocks.last_mut().map_or(0, |block| block.as_mut_ptr().expose_provenance() as u64)
    }

    /// Gives an output a place, if the program gave it none.
    pub fn ask_for(&mut self, position: usize) {
        if self.words[position] == 0 {
            self.words[position] = self.block(size_of::<u64>(), &[]);
        }
    }

    /// An item of what the driver has written to an output. `size` divides 16.
    pub fn output(&self, position: usize, index: usize, size: usize) -> Option<u64> {
        let address = *self.words.get(position)? as usize;
        let block = self.blocks.iter().find(|block| block.as_ptr().addr() == address)?;
        let (mut word, start) = ([0; 8], index * size);
        word[..size].copy_from_slice(&block.get(start / 16)?.0[start % 16..][..size]);
        Some(u64::from_le_bytes(word))
    }
}
