//! Finding a device.

use std::env;
use std::fmt::Write;

use crate::{Device, DeviceInfo, DeviceType, Error, ErrorKind, Platform, PlatformInfo, Result, cl};

const VARIABLE: &str = "CLFORGE_DEVICE";

const TYPES: [(&str, DeviceType); 3] =
    [("gpu", DeviceType::GPU), ("accelerator", DeviceType::ACCELERATOR), ("cpu", DeviceType::CPU)];

/// Each installed driver. Without any, the list is empty.
///
/// # Errors
/// If there is no OpenCL loader. The error says what to install.
pub fn platforms() -> Result<Vec<Platform>> {
    cl::platform_ids()
}

/// The devices of all platforms. A platform that fails to list its devices has none.
///
/// # Errors
/// As for [`platforms`].
pub fn devices() -> Result<Vec<Device>> {
    Ok(candidates()?.into_iter().map(|candidate| candidate.device).collect())
}

/// The device that `CLFORGE_DEVICE` [selects](find_device). Where that is unset or empty, it is the
/// first GPU, else the first accelerator, else the first device. One that claims several types, as
/// a simulator does, comes last.
///
/// # Errors
/// If there is no such device. The error lists those that there are.
pub fn default_device() -> Result<Device> {
    let selector = env::var_os(VARIABLE).unwrap_or_default();
    let selector = selector.to_string_lossy();
    if !selector.trim().is_empty() {
        return find_device(&selector).map_err(|error| error.about(VARIABLE));
    }
    let all = candidates()?;
    let available = all.iter().filter(|it| it.device.info(DeviceInfo::AVAILABLE).unwrap_or(false));
    let rank = |it: &&Candidate| TYPES.iter().take_while(|(_, wanted)| !it.is(*wanted)).count();
    let best = available.min_by_key(|it| (it.claims_several_types(), rank(it)));
    let best = best.map(|best| best.device.clone());
    best.ok_or_else(|| not_found("no OpenCL device is available", &all))
}

/// The first device that `selector` describes, whatever its case.
///
/// | Selector | Means |
/// |---|---|
/// | `gpu`, `cpu`, `accelerator` | A device of that type, and of no other if there is one |
/// | `1:0` | Device 0 of platform 1, as `clforge info -l` numbers them |
/// | `nvidia` | A device with this text in its platform's name, or else in its own, or else in that of the platform's vendor |
///
/// # Errors
/// If there is no such device. The error lists those that there are. An empty selector is refused
/// too, and so are one or two digits alone, which look like a position and would match a part of a name.
pub fn find_device(selector: &str) -> Result<Device> {
    let all = candidates()?;
    if selector.trim().is_empty() {
        return Err(not_found("an empty selector describes no device", &all));
    }
    if let Some(number) = lone_number(selector) {
        let problem =
            format!("{number} alone is no position: write PLATFORM:DEVICE, such as 0:{number}");
        return Err(not_found(&problem, &all));
    }
    let found = first_match(&all, selector);
    found.ok_or_else(|| not_found(&format!("no OpenCL device matches {selector:?}"), &all))
}

/// For the `clforge` program: as [`find_device`] within one platform, where a number alone is a position too.
#[doc(hidden)]
pub fn find_device_of(platform: Platform, selector: &str) -> Result<Option<Device>> {
    let mut own = candidates()?;
    own.retain(|it| it.platform == platform);
    Ok(match lone_number(selector) {
        Some(number) => own.get(number).map(|found| found.device.clone()),
        None => first_match(&own, selector),
    })
}

/// One or two digits. More are a part of a name, such as 4090.
#[doc(hidden)]
pub fn lone_number(selector: &str) -> Option<usize> {
    Some(selector.trim()).filter(|text| text.len() <= 2)?.parse().ok()
}

fn first_match(all: &[Candidate], selector: &str) -> Option<Device> {
    let text = selector.trim().to_lowercase();
    let position = text.split_once(':').and_then(|(p, d)| Some([p.parse().ok()?, d.parse().ok()?]));
    let wanted = TYPES.iter().find(|(name, _)| *name == text);
    // The best match has the lowest rank.
    let rank = |it: &Candidate| match (position, wanted) {
        (Some(position), _) => (it.position == position).then_some(0),
        (_, Some((_, wanted))) => it.is(*wanted).then(|| usize::from(it.claims_several_types())),
        _ => it.names().iter().position(|name| name.to_lowercase().contains(&text)),
    };
    let ranked = all.iter().filter_map(|it| Some((rank(it)?, &it.device)));
    ranked.min_by_key(|(rank, _)| *rank).map(|(_, device)| device.clone())
}

struct Candidate {
    position: [usize; 2],
    platform: Platform,
    device: Device,
}

impl Candidate {
    fn is(&self, wanted: DeviceType) -> bool {
        self.device.info(DeviceInfo::TYPE).is_ok_and(|actual| actual.contains(wanted))
    }

    /// Oclgrind claims them all.
    fn claims_several_types(&self) -> bool {
        TYPES.iter().filter(|(_, wanted)| self.is(*wanted)).count() > 1
    }

    /// The platform's comes first, since PoCL's device has the processor's maker in its name too.
    fn names(&self) -> [String; 3] {
        let [platform, vendor] =
            [PlatformInfo::NAME, PlatformInfo::VENDOR].map(|key| self.platform.info(key));
        [platform, self.device.info(DeviceInfo::NAME), vendor].map(Result::unwrap_or_default)
    }
}

fn candidates() -> Result<Vec<Candidate>> {
    let mut all = Vec::new();
    for (p, platform) in platforms()?.into_iter().enumerate() {
        let devices = platform.device_ids(DeviceType::ALL).unwrap_or_default();
        for (d, device) in devices.into_iter().enumerate() {
            all.push(Candidate { position: [p, d], platform, device });
        }
    }
    Ok(all)
}

fn not_found(problem: &str, all: &[Candidate]) -> Error {
    const POCL: &str = "PoCL for the CPU (on Debian, pocl-opencl-icd)";
    let remedy = match all {
        [] if platforms().is_ok_and(|platforms| !platforms.is_empty()) => {
            format!(
                "a driver is installed but lists none: see `clforge info` for what to check, or install {POCL}"
            )
        }
        [] => format!("install your vendor's driver, or {POCL}"),
        _ => "the devices are".to_owned(),
    };
    let mut message = format!("{problem}; {remedy}");
    for candidate in all {
        let ([p, d], [platform, device, _]) = (candidate.position, candidate.names());
        let _ = write!(message, "\n  {p}:{d}  {device} ({platform})");
    }
    Error::new(ErrorKind::Unavailable, None, message)
}
