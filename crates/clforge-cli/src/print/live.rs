//! `record --live`. The launcher follows the trace and prints it, so the program pays nothing for that.

use std::io::{self, Write};
use std::path::Path;

use clforge_trace::Follower;

use super::{BATCH_BYTES, text};

/// A call that is in flight for this many rounds is shown as such, and again when it returns.
const PATIENCE: u32 = 20;

pub struct Live {
    follower: Follower,
    printer: text::Printer,
    /// Standard error takes no more.
    is_closed: bool,
}

impl Live {
    pub fn new(folder: &Path, rank: Option<u32>) -> Self {
        let printer = text::Printer::new(true, text::wants_colour(&io::stderr()));
        Self { follower: Follower::new(folder, rank), printer, is_closed: false }
    }

    pub fn show_new_calls(&mut self) {
        self.is_closed = self.is_closed || self.round(false).is_err();
    }

    pub fn finish(mut self) {
        self.is_closed = self.is_closed || self.round(true).is_err();
    }

    fn round(&mut self, is_last: bool) -> io::Result<()> {
        let mut batch = Vec::new();
        self.follower.start_round(is_last);
        while let Some(call) = self.follower.next_call() {
            self.printer.line(&call, &mut batch)?;
            if batch.len() >= BATCH_BYTES {
                io::stderr().write_all(&batch)?;
                batch.clear();
            }
        }
        for call in self.follower.waiting(PATIENCE) {
            self.printer.line(&call, &mut batch)?;
            batch.pop();
            batch.extend_from_slice(b" yet\n");
        }
        io::stderr().write_all(&batch)
    }
}
