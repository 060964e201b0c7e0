//! Starts workers, and turns a crash or a hang into an answer.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::coverage::Tracing;
use super::worker::{Answer, Greeting, Request, System, send};
use crate::device::Choice;
use crate::messages;

/// Of what a sub-test prints, so much is kept, from the end.
const OUTPUT_BYTES: u64 = 8192;
/// How often a wait looks whether the run has been stopped.
const TICK: Duration = Duration::from_millis(50);

static STOPPED: AtomicBool = AtomicBool::new(false);

pub fn stop() {
    STOPPED.store(true, Ordering::Relaxed);
}

pub fn is_stopped() -> bool {
    STOPPED.load(Ordering::Relaxed)
}

/// An interrupted run still ends its workers, writes its reports and removes its trace.
pub fn catch_interrupts() {
    extern "C" fn handler(_: libc::c_int) {
        stop();
        let watcher = discard_blocked_output as *const () as libc::sighandler_t;
        // SAFETY: a signal handler may call both.
        unsafe {
            // A second signal must not put it off.
            if libc::signal(libc::SIGALRM, watcher) != watcher {
                libc::alarm(1);
            }
        }
    }
    // The mask is inherited, and the alarm is this program's own.
    crate::signal::unblock(libc::SIGALRM);
    let is_under_nohup = crate::signal::action(libc::SIGHUP) == libc::SIG_IGN;
    let hang_up = (!is_under_nohup).then_some(libc::SIGHUP);
    for signal in [libc::SIGINT, libc::SIGTERM].into_iter().chain(hang_up) {
        // SAFETY: the handler does only what a signal handler may.
        unsafe { libc::signal(signal, handler as *const () as libc::sighandler_t) };
    }
}

/// Looks once a second whether a pager or a stalled reader holds up a write, and lets that go on.
extern "C" fn discard_blocked_output(_: libc::c_int) {
    let mut out = libc::pollfd { fd: libc::STDOUT_FILENO, events: libc::POLLOUT, revents: 0 };
    // SAFETY: the list has one entry, and the descriptor stays open.
    unsafe {
        if libc::poll(&raw mut out, 1, 0) == 0 {
            libc::dup2(libc::open(c"/dev/null".as_ptr(), libc::O_WRONLY), out.fd);
        }
        libc::alarm(1);
    }
}

pub struct Launcher<'a> {
    program: PathBuf,
    choice: &'a Choice,
    limit: Duration,
    tracing: Option<&'a Tracing>,
    pids: Mutex<Vec<u32>>,
    /// The identity of the first worker's device.
    tested: OnceLock<String>,
}

impl<'a> Launcher<'a> {
    pub fn new(choice: &'a Choice, limit: Duration, tracing: Option<&'a Tracing>) -> Result<Self> {
        let program = std::env::current_exe().context("cannot find this program's own file")?;
        Ok(Self {
            program,
            choice,
            limit,
            tracing,
            pids: Mutex::default(),
            tested: OnceLock::new(),
        })
    }

    /// Of every worker so far.
    pub fn pids(&self) -> Vec<u32> {
        self.pids.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The worker is killed if this thread ends before it.
    pub fn start(&self) -> Result<(Worker<'a>, System)> {
        let output = tempfile::tempfile().map_err(|cause| {
            let folder = std::env::temp_dir();
            anyhow!(
                "cannot make a file in {}: {cause}; set TMPDIR to another folder",
                folder.display()
            )
        })?;
        let mut worker = self.spawn(output).context("cannot start a process for the tests")?;
        self.pids.lock().unwrap_or_else(PoisonError::into_inner).push(worker.child.id());
        let system = worker
            .exchange::<Greeting>(self.choice)
            .unwrap_or_else(|end| {
                Err(worker.with_output(format!("the search for the device {end}")))
            })
            .map_err(anyhow::Error::msg)?;
        let (tested, found) =
            (self.tested.get_or_init(|| system.identity.clone()), &system.identity);
        ensure!(
            found == tested,
            "the device was {tested}, and now the search finds {found}; `clforge info -l` shows whether one has dropped out"
        );
        Ok((worker, system))
    }

    fn spawn(&self, output: File) -> io::Result<Worker<'a>> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(TICK.min(self.limit)))?;
        let mut command = Command::new(&self.program);
        // In a group of its own, a hung worker can be ended with the compilers that it has started.
        command.arg("worker").process_group(0);
        command
            .stdin(OwnedFd::from(theirs))
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?);
        self.tracing.inspect(|tracing| tracing.attach(&mut command));
        let (limit, tracing, socket) = (self.limit, self.tracing, BufReader::new(socket));
        Ok(Worker {
            child: command.spawn()?,
            socket,
            output,
            shown: 0,
            limit,
            tracing,
            ended: None,
        })
    }
}

pub struct Worker<'a> {
    child: Child,
    socket: BufReader<UnixStream>,
    output: File,
    /// The bytes of `output` that earlier sub-tests have printed.
    shown: u64,
    limit: Duration,
    tracing: Option<&'a Tracing>,
    ended: Option<ExitStatus>,
}

impl Worker<'_> {
    /// Gives the answer, and what was printed meanwhile.
    pub fn run(&mut self, request: Request) -> (Answer, String) {
        let answer = self.exchange(&request).unwrap_or_else(|end| {
            let call = self.tracing.and_then(|tracing| tracing.call_in_flight(self.child.id()));
            let place = call.map(|call| format!(", in {call}")).unwrap_or_default();
            Answer::Failed(format!("the test {end}{place}"))
        });
        (answer, self.new_output())
    }

    pub fn is_alive(&self) -> bool {
        self.ended.is_none()
    }

    /// Lets the driver clean up, where a fault belongs to no test.
    pub fn retire(mut self) {
        let _already_gone = self.socket.get_ref().shutdown(Shutdown::Write);
        // One that has ended did so in a sub-test, which has reported it.
        if self.is_alive()
            && let Err(end) = self.receive::<()>()
            && self.ended.is_some_and(|status| !status.success())
            && !is_stopped()
        {
            messages::warning(self.with_output(format!("after its last test, a process {end}")));
        }
    }

    /// The error completes a sentence such as "the test".
    fn exchange<T: DeserializeOwned>(&mut self, message: &impl Serialize) -> Result<T, String> {
        let _found_by_reading = send(self.socket.get_ref(), message);
        self.receive()
    }

    fn receive<T: DeserializeOwned>(&mut self) -> Result<T, String> {
        let (start, mut line, mut is_closed) = (Instant::now(), Vec::new(), false);
        while start.elapsed() < self.limit && !is_stopped() {
            if is_closed {
                if let Ok(Some(status)) = self.child.try_wait() {
                    self.ended = Some(status);
                    return Err(format!("ended with {status}"));
                }
                std::thread::sleep(Duration::from_millis(1));
                continue;
            }
            match self.socket.read_until(b'\n', &mut line) {
                Ok(_) if line.ends_with(b"\n") => {
                    let garbled = |error| format!("gave a garbled answer: {error}");
                    return serde_json::from_slice(&line)
                        .map_err(garbled)
                        .inspect_err(|_| self.kill());
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                _ => is_closed = true,
            }
        }
        self.kill();
        Err(match is_stopped() {
            true => "was interrupted".to_owned(),
            false => format!("timed out after {} s", self.limit.as_secs_f64()),
        })
    }

    fn kill(&mut self) {
        if self.is_alive() {
            // SAFETY: the child has not been waited for, so its id is still that of its group.
            unsafe { libc::kill(-self.child.id().cast_signed(), libc::SIGKILL) };
            // A process that is stuck in a kernel's driver does not die, and must not hold up the run.
            let status = (0..2000).find_map(|_| {
                std::thread::sleep(Duration::from_millis(1));
                self.child.try_wait().ok().flatten()
            });
            self.ended = Some(status.unwrap_or_default());
        }
    }

    fn with_output(&mut self, message: String) -> String {
        match self.new_output().trim() {
            "" => message,
            output => format!("{message}. {output}"),
        }
    }

    fn new_output(&mut self) -> String {
        let end = self.output.metadata().map_or(0, |it| it.len());
        let start =
            std::mem::replace(&mut self.shown, end).clamp(end.saturating_sub(OUTPUT_BYTES), end);
        let mut bytes = vec![0; (end - start) as usize];
        let read = self.output.read_exact_at(&mut bytes, start);
        read.map(|()| String::from_utf8_lossy(&bytes).into_owned()).unwrap_or_default()
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        self.kill();
    }
}
