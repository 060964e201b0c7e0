//! A line at the terminal that says how far long work has got.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use clforge_trace::Trace;

/// Work that is done sooner shows nothing.
const INTERVAL: Duration = Duration::from_millis(300);

/// Runs `work`, which reads the trace `passes` times.
pub fn show<T>(trace: &Trace, passes: u64, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    let (working, done) = mpsc::channel::<()>();
    let redraw = move || {
        let mut line = String::new();
        while done.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
            let (read, total) = trace.bytes_read();
            let percent = (100 * read / (total * passes).max(1)).min(99);
            line = format!("clforge: reading the trace: {percent:2}%");
            let _ = write!(io::stderr(), "\r{line}");
        }
        if !line.is_empty() {
            let _ = write!(io::stderr(), "\r{:1$}\r", "", line.len());
        }
    };
    thread::scope(|scope| {
        let _working = working;
        // The work goes on even if no thread is to be had for this.
        let _ = thread::Builder::new().spawn_scoped(scope, redraw);
        work()
    })
}
