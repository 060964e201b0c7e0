//! The one error type of the wrapper.

use std::fmt;

use crate::{Device, Status};

/// The result of anything that OpenCL can refuse.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. It prints as `clCreateKernel: CL_INVALID_KERNEL_NAME`, and a failed build adds
/// each device's log.
///
/// `Debug` prints the same, so that a `main` that returns it stays readable.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    command: Option<&'static str>,
    message: String,
    logs: Vec<BuildLog>,
}

/// Who refused a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The driver returned this code.
    Driver(Status),
    /// There is no loader, no such device, or the platform lacks the command.
    Unavailable,
    /// The arguments were refused before the driver was called.
    InvalidArgument,
    /// The driver's answer is not what the specification says.
    InvalidAnswer,
    /// A file or a thread could not be had.
    System,
}

/// What the compiler said for one device.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BuildLog {
    /// The device that the program was built for.
    pub device: Device,
    /// Its name.
    pub device_name: String,
    /// The whole log, with U+FFFD in place of what is not UTF-8.
    pub text: String,
}

impl Error {
    #[doc(hidden)]
    #[cold]
    pub fn new(kind: ErrorKind, command: Option<&'static str>, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, command, message: message.into(), logs: Vec::new() }))
    }

    /// Puts what the caller was doing before the message.
    #[doc(hidden)]
    #[must_use]
    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        let separator = if self.0.message.is_empty() { "" } else { ": " };
        self.0.message = format!("{subject}{separator}{}", self.0.message);
        self
    }

    pub(crate) fn with_logs(mut self, logs: Vec<BuildLog>) -> Self {
        self.0.logs = logs;
        self
    }

    /// Who refused the call.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The driver's error code, if the driver refused the call.
    pub fn status(&self) -> Option<Status> {
        if let ErrorKind::Driver(status) = self.0.kind { Some(status) } else { None }
    }

    /// The C name of the command, if one is to blame.
    pub fn command(&self) -> Option<&'static str> {
        self.0.command
    }

    /// The log of each device, after a failed build, compile or link.
    pub fn build_logs(&self) -> &[BuildLog] {
        &self.0.logs
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { kind, command, message, logs } = &*self.0;
        command.iter().try_for_each(|command| write!(f, "{command}: "))?;
        match kind {
            ErrorKind::Driver(status) if message.is_empty() => write!(f, "{status}")?,
            ErrorKind::Driver(status) => write!(f, "{status} ({})", Printable(message))?,
            _ => Printable(message).fmt(f)?,
        }
        for log in logs.iter().filter(|log| !log.text.trim().is_empty()) {
            let (name, text) = (Printable(&log.device_name), Printable(log.text.trim_end()));
            write!(f, "\n--- log of {name} ---\n{text}")?;
        }
        Ok(())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// Logs quote the source, and must not steer a terminal.
struct Printable<'a>(&'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.replace("\r\n", "\n").chars().try_for_each(|c| match c {
            '\n' | '\t' => c.fmt(f),
            _ if clforge_api::steers_terminal(c) => c.escape_default().fmt(f),
            _ => c.fmt(f),
        })
    }
}
