//! The process that loads the driver. It talks lines of JSON on the socket that is its standard
//! input, since drivers write to the other two streams.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result};
use clforge::{Device, DeviceInfo, DeviceType, PlatformInfo};
use clforge_devices::{Rig, Stop, Test};
use serde::{Deserialize, Serialize};

use crate::device::Choice;

/// The answer to the first line, which is a [`Choice`].
pub type Greeting = Result<System, String>;

/// Each later line is the positions of a test and of one of its sub-tests.
pub type Request = (usize, usize);

#[derive(Deserialize, Serialize)]
pub enum Answer {
    Passed { figure: Option<String> },
    Skipped(String),
    Failed(String),
}

#[derive(Default, Deserialize, Serialize)]
pub struct System {
    /// The platform's name and the driver's version.
    pub driver: String,
    /// What must be the same in each worker. When one of two like cards drops out, only their count tells.
    pub identity: String,
    /// Labels and values.
    pub facts: Vec<(String, String)>,
}

pub fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    socket.write_all((serde_json::to_string(message)? + "\n").as_bytes())
}

pub fn serve(suite: &[Test]) -> Result<()> {
    let socket = take_socket()?;
    let mut lines = BufReader::new(&socket).lines();
    let choice: Choice = serde_json::from_str(&lines.next().context("no device was chosen")??)?;
    let device = match choice.find_device() {
        Ok(device) => device,
        Err(error) => return Ok(send(&socket, &Greeting::Err(format!("{error:#}")))?),
    };
    send(&socket, &Greeting::Ok(describe(&device)))?;

    let mut rig = None;
    for line in lines {
        let (test, subtest): Request = serde_json::from_str(&line?)?;
        let mut run = || match &mut rig {
            Some(rig) => Rig::run(rig, &suite[test], subtest),
            None => rig.insert(Rig::new(device.clone())?).run(&suite[test], subtest),
        };
        let answer = match run() {
            Ok(figure) => Answer::Passed { figure },
            Err(Stop::Skip(reason)) => Answer::Skipped(reason),
            Err(Stop::Fail(message)) => Answer::Failed(message),
        };
        // What a driver has printed belongs to this sub-test.
        // SAFETY: null stands for all of C's streams.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        send(&socket, &answer)?;
    }
    Ok(())
}

/// A compiler that the driver starts must not inherit the socket, or a crash would not close it.
fn take_socket() -> Result<UnixStream> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.local_addr().context("`clforge worker` is only for `clforge test` itself")?;
    let nothing = File::open("/dev/null")?;
    // SAFETY: nothing else uses the standard input, and the signal is only asked for.
    unsafe {
        libc::dup2(nothing.as_raw_fd(), libc::STDIN_FILENO);
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
    }
    Ok(socket)
}

fn describe(device: &Device) -> System {
    let platform = device.info(DeviceInfo::PLATFORM).ok();
    let tidy = |text: Option<String>| {
        text.map_or("unknown".to_owned(), |it| it.split_whitespace().collect::<Vec<_>>().join(" "))
    };
    let of_platform = |name| tidy(platform.and_then(|platform| platform.info(name).ok()));
    let of_device = |name| tidy(device.info(name).ok());
    let driver =
        format!("{} {}", of_platform(PlatformInfo::NAME), of_device(DeviceInfo::DRIVER_VERSION));
    let devices = platform.and_then(|it| it.device_ids(DeviceType::ALL).ok()).unwrap_or_default();
    let position = || {
        let p = clforge::platforms().ok()?.iter().position(|it| Some(*it) == platform)?;
        Some(format!("{p}:{} ", devices.iter().position(|it| it == device)?))
    };
    let name = position().unwrap_or_default() + &of_device(DeviceInfo::NAME);
    let identity = format!("{name} ({driver}, devices {})", devices.len());
    let hardware = format!(
        "{name}, {}, compute units {}, {} MiB",
        device.info(DeviceInfo::TYPE).unwrap_or_default(),
        device.info(DeviceInfo::MAX_COMPUTE_UNITS).unwrap_or_default(),
        device.info(DeviceInfo::GLOBAL_MEM_SIZE).unwrap_or_default() >> 20,
    );
    let kernel = std::fs::read_to_string("/proc/sys/kernel/osrelease").ok();
    let facts = [
        ("Program", format!("clforge {}", env!("CARGO_PKG_VERSION"))),
        ("System", format!("Linux {}, {}", tidy(kernel), std::env::consts::ARCH)),
        ("Loader", tidy(crate::info::loader_path())),
        (
            "Platform",
            format!(
                "{}, {}",
                of_platform(PlatformInfo::VENDOR),
                of_platform(PlatformInfo::VERSION)
            ),
        ),
        ("Driver", driver.clone()),
        ("Device", hardware),
    ];
    System { driver, identity, facts: facts.map(|(label, value)| (label.to_owned(), value)).into() }
}
