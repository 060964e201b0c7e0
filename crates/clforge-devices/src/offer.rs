//! What a platform or a device claims to have.

use clforge_safe::schema::Member;
use clforge_safe::{Device, DeviceInfo, Platform, PlatformInfo, Result, Version};

/// A version of OpenCL, and extensions.
pub struct Offer {
    version: Version,
    extensions: Vec<String>,
}

impl Offer {
    pub fn of_platform(platform: Platform) -> Self {
        Self::new(platform.info(PlatformInfo::VERSION), platform.info(PlatformInfo::EXTENSIONS))
    }

    /// A platform's extensions hold for all its devices, which need not repeat them.
    pub fn of_device(platform: Platform, device: &Device) -> Self {
        let mut offer =
            Self::new(device.info(DeviceInfo::VERSION), device.info(DeviceInfo::EXTENSIONS));
        offer.extensions.extend(Self::of_platform(platform).extensions);
        offer
    }

    /// A driver that cannot say is taken to have the least.
    fn new(version: Result<String>, extensions: Result<String>) -> Self {
        let version = version.unwrap_or_default();
        let version = version.split_whitespace().nth(1).and_then(|number| number.parse().ok());
        let extensions = extensions.unwrap_or_default();
        Self {
            version: version.unwrap_or(Version::new(1, 0, 0)),
            extensions: extensions.split_whitespace().map(str::to_owned).collect(),
        }
    }

    /// `provider` is a name from the registry: `CL_VERSION_2_1` or `cl_khr_fp64`.
    pub fn has(&self, provider: &str) -> bool {
        match version_of(provider) {
            Some(version) => version <= self.version,
            None => self.extensions.iter().any(|extension| extension == provider),
        }
    }

    /// Whether a query for this name should be answered.
    pub fn provides(&self, name: &Member) -> bool {
        name.providers.split(' ').any(|provider| self.has(provider))
    }
}

/// The version that a provider stands for, unless it is an extension.
pub fn version_of(provider: &str) -> Option<Version> {
    provider.strip_prefix("CL_VERSION_")?.replace('_', ".").parse().ok()
}

/// A provider as people name it.
pub fn readable(provider: &str) -> String {
    let version = version_of(provider).map(|it| format!("OpenCL {}.{}", it.major(), it.minor()));
    version.unwrap_or_else(|| provider.to_owned())
}
