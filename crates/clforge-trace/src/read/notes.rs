//! What the tracer noted beside a call. These serve clforge's own crates, and are outside the stable interface.

use super::RawCall;
use super::arguments::take_run;
use crate::contents::Note;
use crate::format::note;
use crate::varint::take;

/// The answer to a query that the tracer made.
#[derive(Clone, Copy, Debug)]
pub struct Answer<'c> {
    /// A program or a kernel, or zero if it is about the device.
    pub about: u64,
    /// The device that it was asked for, if any.
    pub device: u64,
    /// The info name.
    pub name: u32,
    /// The value, as the driver gave it.
    pub bytes: &'c [u8],
}

/// A return address, as an offset from where its file was loaded.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'c> {
    /// The executable or the library.
    pub path: &'c [u8],
    /// In bytes.
    pub offset: u64,
}

fn take_bytes<'c>(body: &mut &'c [u8]) -> Option<&'c [u8]> {
    take_run(body, &mut Vec::new())?.bytes()
}

#[doc(hidden)]
impl<'t, 'c> RawCall<'t, 'c> {
    /// The bodies of its notes of one kind, each without that kind.
    pub fn notes(&self, kind: u64) -> impl Iterator<Item = &'c [u8]> + use<'c> {
        self.lane.item.notes.iter().filter_map(move |(_, body)| {
            let mut body = &body[..];
            (take(&mut body)? == kind).then_some(body)
        })
    }

    /// Its notes of `--contents`, each after its time. One that is damaged is `None`.
    pub fn contents(&self) -> impl Iterator<Item = (u64, Option<Note>)> + use<'c> {
        let notes = self.lane.item.notes.iter().filter(|(_, body)| Note::is_known(body));
        notes.map(|(time, body)| (*time, Note::decode(body)))
    }

    pub fn answers(&self) -> impl Iterator<Item = Answer<'c>> + use<'c> {
        self.notes(note::ANSWER).filter_map(|mut body| {
            let mut next = || take(&mut body);
            let (about, device, name) = (next()?, next()?, next()? as u32);
            Some(Answer { about, device, name, bytes: take_bytes(&mut body)? })
        })
    }

    /// The program's stack, innermost frame first.
    pub fn frames(&self) -> impl Iterator<Item = Frame<'c>> + use<'c> {
        let mut body = self.notes(note::BACKTRACE).next().unwrap_or_default();
        let mut path = &[][..];
        std::iter::from_fn(move || {
            let offset = take(&mut body)?;
            path = Some(take_bytes(&mut body)?).filter(|new| !new.is_empty()).unwrap_or(path);
            Some(Frame { path, offset })
        })
    }
}
