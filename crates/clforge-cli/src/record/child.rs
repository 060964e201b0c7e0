//! Runs the program as if the launcher were not in between: signals reach it, and its end becomes the launcher's.

use std::ffi::{OsStr, c_int};
use std::io;
use std::mem::zeroed;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicI32, Ordering};

use super::inherited;
use crate::messages;

/// Job control must act on both processes.
const NOT_FORWARDED: [c_int; 4] = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU, libc::SIGCONT];

fn is_path(name: &OsStr) -> bool {
    name.as_encoded_bytes().contains(&b'/')
}

/// The file that `execvp` would run.
pub fn find(name: &OsStr) -> io::Result<PathBuf> {
    if is_path(name) {
        return Path::new(name).metadata().map(|_| name.into());
    }
    let folders = std::env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into());
    let files =
        || std::env::split_paths(&folders).map(|it| it.join(name)).filter(|it| it.is_file());
    let can_run =
        |path: &PathBuf| path.metadata().is_ok_and(|it| it.permissions().mode() & 0o111 != 0);
    // Starting one that may not be executed tells why.
    let found = files().find(can_run).or_else(|| files().next());
    found.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "it is not on the PATH"))
}

/// Exits as a shell would.
pub fn cannot_run(name: &OsStr, error: &io::Error) -> ExitCode {
    let (code, remedy) = match error.kind() {
        // A search of the PATH fails without a code.
        io::ErrorKind::NotFound if error.raw_os_error().is_some() => {
            (127, "check the path, and that of its interpreter if it is a script")
        }
        io::ErrorKind::NotFound => (127, "give its path, such as ./program"),
        _ => (126, "check that it is a program and may be executed"),
    };
    messages::error(format_args!("cannot run {}: {error}; {remedy}", name.display()));
    ExitCode::from(code)
}

pub struct Running {
    child: Child,
    awaited: libc::sigset_t,
}

pub fn start(mut command: Command) -> io::Result<Running> {
    let timers = inherited::Timers::take();
    // SAFETY: the sets are initialised before use, and the closure makes only async-signal-safe calls.
    unsafe {
        let (mut awaited, mut inherited_mask) = (zeroed(), zeroed());
        libc::sigfillset(&mut awaited);
        for signal in NOT_FORWARDED {
            libc::sigdelset(&mut awaited, signal);
        }
        libc::sigprocmask(libc::SIG_BLOCK, &awaited, &mut inherited_mask);
        let inherited_sigchld = libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        command.pre_exec(move || {
            libc::signal(libc::SIGCHLD, inherited_sigchld);
            inherited::restore();
            timers.start();
            libc::sigprocmask(libc::SIG_SETMASK, &inherited_mask, null_mut());
            // SIGKILL cannot be forwarded, but it can be passed on.
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
        let child = command.spawn()?;
        inherited::close_descriptors();
        Ok(Running { child, awaited })
    }
}

impl Running {
    pub fn wait(mut self) -> io::Result<ExitStatus> {
        let pid = self.child.id() as libc::pid_t;
        loop {
            if let Some(status) = self.child.try_wait()? {
                exit_on_interrupt(status);
                return Ok(status);
            }
            // SAFETY: the pointers are valid, and the child has not been reaped, so the pid is still its own.
            unsafe {
                let mut info: libc::siginfo_t = zeroed();
                let signal = libc::sigwaitinfo(&self.awaited, &mut info);
                // What the terminal sends, or the program to its own group, has reached the program already.
                // A write of the launcher's own can raise a signal too.
                let from_outside = info.si_code <= libc::SI_USER
                    && ![pid, libc::getpid()].contains(&info.si_pid());
                let hung_up = signal == libc::SIGHUP && libc::getsid(0) == libc::getpid();
                if signal > 0 && signal != libc::SIGCHLD && (from_outside || hung_up) {
                    match info.si_code {
                        libc::SI_QUEUE => libc::sigqueue(pid, signal, info.si_value()),
                        _ => libc::kill(pid, signal),
                    };
                }
            }
        }
    }
}

/// Once the program has ended, the user may stop what the launcher has left to print. The status stays the program's.
fn exit_on_interrupt(status: ExitStatus) {
    static STATUS: AtomicI32 = AtomicI32::new(0);
    extern "C" fn handler(_: c_int) {
        let code = exit_like(ExitStatus::from_raw(STATUS.load(Ordering::Relaxed)));
        // SAFETY: it is async-signal-safe.
        unsafe { libc::_exit(code.into()) }
    }
    STATUS.store(status.into_raw(), Ordering::Relaxed);
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
        // SAFETY: the handler makes only async-signal-safe calls.
        unsafe {
            // Ignoring it drops one that is pending, which was meant for the program.
            if libc::signal(signal, libc::SIG_IGN) != libc::SIG_IGN {
                libc::signal(signal, handler as *const () as libc::sighandler_t);
                crate::signal::unblock(signal);
            }
        }
    }
}

/// Dies of the program's signal, if it died of one, or else gives its code. It makes only async-signal-safe calls.
pub fn exit_like(status: ExitStatus) -> u8 {
    let Some(signal) = status.signal() else { return status.code().unwrap_or(1) as u8 };
    // SAFETY: no pointer or handler is involved.
    unsafe {
        // The launcher's core would replace the program's.
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::signal(signal, libc::SIG_DFL);
        crate::signal::unblock(signal);
        libc::raise(signal);
    }
    128 + signal as u8
}
