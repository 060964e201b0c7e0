//! Passes over the calls within a call, to find its end.
//!
//! A callback that starts the next step can nest thousands deep. Each level would read all the inner ones again, so the
//! first pass notes where the long ones end.

use std::collections::BTreeMap;

use super::Process;
use super::cursor::{Cursor, Position, Step};
use crate::format::tag;

/// A call with fewer records is read again, which takes no memory.
const LONG: u64 = 256;
/// More than a real stack holds. It bounds the memory of one pass.
const DEEPEST: usize = 1 << 18;

#[derive(Debug, Default)]
pub(super) struct Nested {
    /// By where a call's first record ends: the place after its last, or what came in its stead. They hold no blocks.
    ends: BTreeMap<Position, Result<Cursor, Step>>,
    recent: Option<Cursor>,
}

impl Nested {
    /// Moves a cursor that has just read the start of a call past its end. An error is the gap or the end that comes first.
    pub fn pass(
        &mut self,
        process: &Process,
        cursor: &mut Cursor,
        scratch: &mut Vec<u8>,
    ) -> Result<(), Step> {
        if let Some(known) = self.ends.remove(&cursor.position()) {
            return cursor.jump(process, known?, &mut self.recent);
        }
        let (mut open, mut records) = (Vec::new(), 0_u64);
        let stop = loop {
            records += 1;
            match cursor.step(process, scratch) {
                Step::Record(tag::LEAVE) => {
                    let Some((start, first)) = open.pop() else { return Ok(()) };
                    if records - first >= LONG {
                        let mut end = cursor.clone();
                        end.unload();
                        self.ends.insert(start, Ok(end));
                    }
                }
                Step::Record(tag::CALL.. | tag::CALLBACK) if open.len() == DEEPEST => {
                    let message = format!(
                        "calls nest more than {DEEPEST} deep, so the outer ones have no end"
                    );
                    process.source.warn(None, message);
                    break Step::Gap;
                }
                Step::Record(tag::CALL.. | tag::CALLBACK) => {
                    open.push((cursor.position(), records))
                }
                Step::Record(_) => {}
                stop => break stop,
            }
        };
        self.ends.extend(open.into_iter().map(|(start, _)| (start, Err(stop))));
        Err(stop)
    }
}
