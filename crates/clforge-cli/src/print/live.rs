//! `record --live`. The launcher follows the trace and prints it, so the program pays nothing for that.

use std::io::{self, Write};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use clforge_trace::Follower;

use super::{BATCH_BYTES, text};
use crate::messages;

/// Between rounds.
const PAUSE: Duration = Duration::from_millis(10);
/// A call that is in flight for this many rounds is shown as such, and again when it returns.
const PATIENCE: u32 = 20;

/// It prints on a thread of its own, so that a slow reader cannot keep the launcher from passing signals on.
pub struct Live {
    running: Sender<()>,
    thread: JoinHandle<io::Result<()>>,
}

impl Live {
    /// The program is running by now, so a failure is only a warning.
    pub fn start(folder: &Path, rank: Option<u32>) -> Option<Self> {
        let (folder, (running, ended)) = (folder.to_owned(), mpsc::channel());
        let follow = move || {
            let printer = text::Printer::new(true, text::wants_colour(&io::stderr()));
            let mut rounds = Rounds { follower: Follower::new(&folder, rank), printer };
            while ended.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout) {
                rounds.round(false)?;
            }
            rounds.round(true)
        };
        let warn = |cause: &io::Error| messages::warning(format_args!("--live is off: {cause}"));
        Some(Self { running, thread: thread::Builder::new().spawn(follow).inspect_err(warn).ok()? })
    }

    pub fn finish(self) {
        drop(self.running);
        // There is nobody left to tell if standard error is closed.
        let _ = self.thread.join();
    }
}

struct Rounds {
    follower: Follower,
    printer: text::Printer,
}

impl Rounds {
    fn round(&mut self, is_last: bool) -> io::Result<()> {
        let mut batch = Vec::new();
        self.follower.start_round(is_last);
        self.printer.is_running = !is_last;
        while let Some(call) = self.follower.next_call() {
            self.printer.line(&call, None, &mut batch)?;
            if batch.len() >= BATCH_BYTES {
                io::stderr().write_all(&batch)?;
                batch.clear();
            }
        }
        for call in self.follower.waiting(PATIENCE) {
            self.printer.line(&call, None, &mut batch)?;
            batch.pop();
            batch.extend_from_slice(b" yet\n");
        }
        io::stderr().write_all(&batch)
    }
}
