//! `--platform` and `--device`.

use anyhow::{Context, Result, anyhow};
use clap::ValueHint;
use clforge::{Device, DeviceInfo, DeviceType, Platform, PlatformInfo};
use serde::{Deserialize, Serialize};

use crate::input::not_blank;

#[derive(clap::Args, Clone, Default, Deserialize, Serialize)]
#[group(skip)]
pub struct Choice {
    /// A platform: its number in `clforge info -l`, or a part of its name or its vendor's
    #[arg(short, long, value_name = "PLATFORM", value_parser = not_blank, value_hint = ValueHint::Other)]
    pub platform: Option<String>,
    /// A device: PLATFORM:DEVICE as `clforge info -l` numbers them, a number within the platform,
    /// gpu, cpu, accelerator, or a part of its name, its platform's or its vendor's
    #[arg(short, long, value_name = "DEVICE", value_parser = not_blank, value_hint = ValueHint::Other)]
    pub device: Option<String>,
}

impl Choice {
    /// By an option, or by the variable.
    pub fn is_made(&self) -> bool {
        let variable = std::env::var_os("CLFORGE_DEVICE").unwrap_or_default();
        self.platform.is_some()
            || self.device.is_some()
            || !variable.to_string_lossy().trim().is_empty()
    }

    /// The platform that `--platform` names, if it was given.
    pub fn find_platform(&self) -> Result<Option<Platform>> {
        let Some(selector) = &self.platform else { return Ok(None) };
        let platforms = clforge::platforms()?;
        let text = selector.trim().to_lowercase();
        let names = |platform: &Platform| {
            [PlatformInfo::NAME, PlatformInfo::VENDOR]
                .map(|key| platform.info(key).unwrap_or_default())
        };
        let found = match text.parse::<usize>() {
            Ok(index) => platforms.get(index),
            Err(_) => platforms
                .iter()
                .find(|it| names(it).iter().any(|name| name.to_lowercase().contains(&text))),
        };
        let all = platforms.iter().map(names).map(|[name, vendor]| format!("{name} ({vendor})"));
        found.map(|found| Some(*found)).ok_or_else(|| no_match("platform", selector, all))
    }

    /// Without either option it is [`clforge::default_device`].
    pub fn find_device(&self) -> Result<Device> {
        match (self.find_platform()?, self.device.as_deref()) {
            (Some(platform), selector) => within(platform, selector),
            (None, None) => clforge::default_device().map_err(on_one_line),
            (None, Some(number)) if clforge::lone_number(number).is_some() => {
                let usual = clforge::default_device().map_err(on_one_line)?;
                within(usual.info(DeviceInfo::PLATFORM)?, Some(number))
            }
            (None, Some(selector)) => clforge::find_device(selector).map_err(on_one_line),
        }
    }
}

fn within(platform: Platform, selector: Option<&str>) -> Result<Device> {
    let devices = platform.device_ids(DeviceType::ALL)?;
    let Some(selector) = selector else {
        return devices.into_iter().next().context(
            "that platform has no device; `clforge info -l` says what to check, and shows the others",
        );
    };
    let names = devices.iter().map(|device| device.info(DeviceInfo::NAME).unwrap_or_default());
    let found = clforge::find_device_of(platform, selector)?;
    found.ok_or_else(|| no_match("device of that platform", selector, names))
}

fn no_match(what: &str, selector: &str, all: impl Iterator<Item = String>) -> anyhow::Error {
    let all: Vec<_> = all.enumerate().map(|(index, name)| format!("{index} {name}")).collect();
    match all.is_empty() {
        true => anyhow!("no {what} matches {selector:?}, since there is none; see `clforge info`"),
        false => anyhow!("no {what} matches {selector:?}; there are: {}", all.join(", ")),
    }
}

/// The library gives each device a line, and a message on standard error is one line.
fn on_one_line(error: clforge::Error) -> anyhow::Error {
    let text = error.to_string().replacen("\n  ", ": ", 1);
    anyhow!(text.replace("\n  ", ", ").replace("  ", " "))
}
