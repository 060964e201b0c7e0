//! The devices that stand in for the recorded ones, and what their drivers can do.

use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use clforge::cl::dynamic::{ENTRIES, Entry};
use clforge::cl::schema::{Command, SCHEMA};
use clforge::sys::*;
use clforge::{Device, DeviceInfo, Platform, PlatformInfo};
use clforge_trace::contents::DeviceName;
use clforge_trace::{Printable, Process};

use crate::report::Site;
use crate::script::Id;
use crate::survey::Survey;

pub const AVOID_THE_CACHE: &str =
    "empty the program's kernel cache or turn it off, and record it again";

pub struct Target(pub Vec<Choice>);

pub struct Choice {
    pub id: Id,
    pub device: Device,
    pub platform: Platform,
    name: DeviceName,
    recorded: DeviceName,
    /// An earlier choice has the same device.
    is_shared: bool,
}

fn describe(device: &Device) -> clforge::Result<(Platform, DeviceName)> {
    let platform = device.info(DeviceInfo::PLATFORM)?;
    let name = DeviceName {
        platform: platform.info(PlatformInfo::NAME)?,
        device: device.info(DeviceInfo::NAME)?,
        driver: device.info(DeviceInfo::DRIVER_VERSION)?,
    };
    Ok((platform, name))
}

/// This release's entry for a command.
pub fn entry(name: &str) -> Option<(&'static Command, &'static Entry)> {
    static BY_NAME: LazyLock<HashMap<&str, usize>> =
        LazyLock::new(|| SCHEMA.commands.iter().zip(0..).map(|(it, at)| (&*it.name, at)).collect());
    BY_NAME.get(name).map(|&at| (&SCHEMA.commands[at], &ENTRIES[at]))
}

/// Whether a command of a trace's schema has the parameters that it has here.
pub fn has_signature(command: &Command, own: &Command) -> bool {
    let same_shape = |one, other| std::mem::discriminant(one) == std::mem::discriminant(other);
    command.params.len() == own.params.len()
        && command.params.iter().zip(&*own.params).all(|(a, b)| same_shape(&a.shape, &b.shape))
}

impl Target {
    /// Unless one is selected, each device is replaced by one of its name, else one of its platform, else the default.
    pub fn choose(survey: &Survey, selected: Option<&Device>) -> Result<Self> {
        if survey.devices.is_empty() && survey.obstacles.first_call().is_none() {
            bail!("there is nothing to replay, since the calls end before any makes a context");
        }
        let present: Vec<_> = match selected {
            Some(_) => Vec::new(),
            None => clforge::devices()?,
        };
        let named = |device: Device| Some((describe(&device).ok()?.1, device));
        let present: Vec<_> = present.into_iter().filter_map(named).collect();
        let mut choices: Vec<Choice> = Vec::new();
        for (&id, recorded) in &survey.devices {
            let of_platform = present.iter().filter(|(name, _)| name.platform == recorded.platform);
            let best = of_platform.min_by_key(|(name, device)| {
                let uses = choices.iter().filter(|choice| choice.device == *device).count();
                (name.device != recorded.device, name.driver != recorded.driver, uses)
            });
            let found = selected.or(best.map(|(_, device)| device)).cloned();
            let device = found.map_or_else(clforge::default_device, Ok)?;
            let (platform, name) = describe(&device)?;
            let is_shared = choices.iter().any(|choice| choice.device == device);
            choices.push(Choice {
                id,
                device,
                platform,
                name,
                recorded: recorded.clone(),
                is_shared,
            });
        }
        Ok(Self(choices))
    }

    /// Each recorded device has one of its own, with its name and its driver's version.
    pub fn is_original(&self) -> bool {
        self.0.iter().all(|choice| choice.name == choice.recorded && !choice.is_shared)
    }

    /// Adds what these drivers cannot do to the survey.
    pub fn check(&self, process: &Process, survey: &mut Survey) {
        self.check_commands(process, survey);
        self.check_svm(survey);
        self.check_binaries(survey);
    }

    fn check_commands(&self, process: &Process, survey: &mut Survey) {
        for command in process.schema().commands.iter() {
            let Some((number, name)) = survey.commands.get(&*command.name) else { continue };
            let site = Site { number: *number, name };
            match entry(&command.name).filter(|(own, _)| has_signature(command, own)) {
                None => survey.obstacles.add(site, "this release of clforge has no such command"),
                Some((_, entry)) => {
                    let found = self.0.iter().map(|choice| entry.on(choice.platform).map(drop));
                    if let Some(Err(error)) = found.reduce(Result::or) {
                        survey.obstacles.add(site, &format!("the driver cannot do it: {error}"));
                    }
                }
            }
        }
    }

    fn check_svm(&self, survey: &mut Survey) {
        let offered =
            self.0.iter().filter_map(|it| it.device.info(DeviceInfo::SVM_CAPABILITIES).ok());
        let offered = offered.fold(0, |all, capabilities| all | capabilities.raw());
        for (flags, (number, name)) in &survey.svm {
            let needs = [
                (true, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER, "SVM"),
                (
                    flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0,
                    CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
                    "fine-grained SVM",
                ),
                (flags & CL_MEM_SVM_ATOMICS != 0, CL_DEVICE_SVM_ATOMICS, "SVM atomics"),
            ];
            if let Some((.., what)) =
                needs.iter().find(|(is_used, bit, _)| *is_used && offered & bit == 0)
            {
                survey
                    .obstacles
                    .add(Site { number: *number, name }, &format!("the device has no {what}"));
            }
        }
    }

    fn check_binaries(&self, survey: &mut Survey) {
        let other_vendor = self.0.iter().find(|it| it.name.platform != it.recorded.platform);
        for (number, name) in &survey.foreign {
            let site = Site { number: *number, name };
            if let Some(Choice { recorded, .. }) = other_vendor {
                let cause =
                    format!("it loads a binary for {}; {AVOID_THE_CACHE}", recorded.platform);
                survey.obstacles.add(site, &cause);
            } else if self.0.iter().any(|it| it.name != it.recorded) {
                let cause = "it loads a binary for another device or driver version";
                survey.warnings.add(site, &format!("{cause}; if that fails, {AVOID_THE_CACHE}"));
            }
        }
    }

    pub fn lines(&self) -> Vec<String> {
        self.0.iter().map(Choice::line).collect()
    }

    /// That of one whole device, or all if it is not known.
    pub fn line_of(&self, device: Option<Id>) -> String {
        let choice = self.0.iter().find(|choice| Some(choice.id) == device);
        choice.map_or_else(|| self.lines().join("; "), Choice::line)
    }
}

impl Choice {
    fn line(&self) -> String {
        let show = |DeviceName { platform, device, driver }: &DeviceName| {
            Printable(&format!("{device} ({platform} {driver})")).to_string()
        };
        match self.name == self.recorded {
            true if self.is_shared => {
                format!("{}, also in place of another like it", show(&self.name))
            }
            true => show(&self.name),
            false => format!("{}, in place of {}", show(&self.name), show(&self.recorded)),
        }
    }
}
