//! Asks for every name in the generated tables that the version and the extensions provide.

use std::ffi::CStr;
use std::mem::MaybeUninit;

use clforge::cl::schema::{Content, Decoder, Element, Member, Part, SCHEMA};
use clforge::cl::{
    self, ContextProperties, Group, IcdlInfo, ImageFormat, MemObjectType, Undecoded, Value,
};
use clforge::{Context, Device, DeviceInfo, DeviceType, ErrorKind, MemFlags, Platform};
use clforge_devices::Offer;

use crate::device::Choice;

pub const NO_PLATFORM: &str = "There is no OpenCL platform. Install your GPU's driver, or PoCL \
    for the CPU (on Debian, pocl-opencl-icd). The loader finds drivers through the .icd files in \
    /etc/OpenCL/vendors, or in OCL_ICD_VENDORS if that is set.";

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    Names,
    Everything,
}

pub struct Survey {
    pub loader_path: Option<String>,
    pub loader: Vec<Property>,
    pub platforms: Vec<PlatformFacts>,
}

pub struct PlatformFacts {
    pub index: usize,
    pub properties: Vec<Property>,
    pub devices: Vec<DeviceFacts>,
    /// Why there is no device.
    pub hint: Option<String>,
}

pub struct DeviceFacts {
    pub index: usize,
    pub properties: Vec<Property>,
    /// `None` where they were not asked for.
    pub image_formats: Option<Answer<Vec<Formats>>>,
}

/// A failure is an error code's name, or else a sentence.
pub type Answer<T> = Result<T, String>;

pub struct Property {
    /// The aliases that are provided, and at least one.
    pub names: Vec<&'static str>,
    pub answer: Answer<Value<'static>>,
}

pub struct Formats {
    pub image_type: MemObjectType,
    pub access: MemFlags,
    pub formats: Answer<Vec<ImageFormat>>,
}

impl Survey {
    pub fn take(choice: &Choice, depth: Depth) -> anyhow::Result<Self> {
        let only_platform = choice.find_platform()?;
        let only_device = choice.device.as_ref().map(|_| choice.find_device()).transpose()?;
        let all = clforge::platforms()?;
        let chosen = all.iter().enumerate().filter_map(|(index, &platform)| {
            let is_chosen = only_platform.is_none_or(|only| only == platform);
            is_chosen.then(|| PlatformFacts::of(index, platform, only_device.as_ref(), depth))?
        });
        let first = all.first().filter(|_| depth == Depth::Everything);
        Ok(Self {
            platforms: chosen.collect(),
            loader: first.copied().map(loader_properties).unwrap_or_default(),
            loader_path: loader_path().filter(|_| depth == Depth::Everything),
        })
    }

    pub fn hints(&self) -> impl Iterator<Item = String> {
        let of_platforms = self.platforms.iter().filter_map(|platform| {
            Some(format!("Platform {}: {}", platform.index, platform.hint.as_ref()?))
        });
        self.platforms.is_empty().then(|| NO_PLATFORM.to_owned()).into_iter().chain(of_platforms)
    }
}

impl PlatformFacts {
    /// Gives nothing if `only` is a device of another platform.
    fn of(index: usize, platform: Platform, only: Option<&Device>, depth: Depth) -> Option<Self> {
        let listed = platform.device_ids(DeviceType::ALL);
        let chosen = listed.iter().flatten().enumerate();
        let devices: Vec<_> = chosen
            .filter(|(_, device)| only.is_none_or(|only| only == *device))
            .map(|(index, device)| DeviceFacts::of(index, platform, device, depth))
            .collect();
        if only.is_some() && devices.is_empty() {
            return None;
        }
        let hint = devices.is_empty().then(|| match listed {
            Ok(_) => why_no_device(&platform.info(cl::PlatformInfo::NAME).unwrap_or_default()),
            Err(error) => format!("It cannot list its devices: {error}."),
        });
        let offer = Offer::of_platform(platform);
        let wanted = |name: &Member| depth.wants(name, "CL_PLATFORM_NAME", &offer);
        let properties = properties(wanted, |name: cl::PlatformInfo| platform.info(name));
        Some(Self { index, properties, devices, hint })
    }
}

fn why_no_device(platform: &str) -> String {
    let remedy = match platform {
        "rusticl" => "Name a Mesa driver in RUSTICL_ENABLE, such as radeonsi, iris or llvmpipe",
        "Portable Computing Language" => {
            "PoCL needs a cache that you can write to: check HOME and XDG_CACHE_HOME, or set \
             POCL_CACHE_DIR. Check POCL_DEVICES too"
        }
        _ => {
            "Check that its hardware is there, that the kernel's driver is loaded, and that you \
              may open its files under /dev"
        }
    };
    format!("It has no device. {remedy}.")
}

impl DeviceFacts {
    fn of(index: usize, platform: Platform, device: &Device, depth: Depth) -> Self {
        let offer = Offer::of_device(platform, device);
        let wanted = |name: &Member| depth.wants(name, "CL_DEVICE_NAME", &offer);
        Self {
            index,
            properties: properties(wanted, |name| device_property(device, name)),
            image_formats: (depth == Depth::Everything)
                .then(|| image_formats(platform, device, &offer).map_err(cause)),
        }
    }
}

/// A number of the wrong width is a fault for `clforge test` to report. Its meaning is still plain.
fn device_property(device: &Device, name: DeviceInfo) -> cl::Result<Value<'static>> {
    device.info(name).or_else(|error| {
        let content = name.constant().group().content(name.bits(), Part::Value);
        let Some(Content::One(element @ (Element::Number(_) | Element::Group(_)))) = content else {
            return Err(error);
        };
        let bytes = device.info(Undecoded(name))?;
        let narrow = bytes[..].try_into().map(|four| u32::from_ne_bytes(four).into());
        let word = narrow.or(bytes[..].try_into().map(u64::from_ne_bytes)).map_err(|_| error)?;
        Ok(Decoder::native().word(element, word))
    })
}

impl Depth {
    fn wants(self, name: &Member, own_name: &str, offer: &Offer) -> bool {
        match self {
            Self::Names => name.name == own_name,
            Self::Everything => offer.provides(name),
        }
    }
}

fn properties<G: Group>(
    wanted: impl Fn(&Member) -> bool,
    ask: impl Fn(G) -> cl::Result<Value<'static>>,
) -> Vec<Property> {
    let all = SCHEMA.groups[G::ID as usize].members.chunk_by(|a, b| a.value == b.value);
    let property = |aliases: &'static [Member]| {
        let names: Vec<_> = aliases.iter().filter(|it| wanted(it)).map(|it| &*it.name).collect();
        let answer = (!names.is_empty()).then(|| ask(G::from_bits(aliases[0].value)))?;
        Some(Property { names, answer: answer.map_err(cause) })
    };
    all.filter_map(property).collect()
}

fn cause(error: cl::Error) -> String {
    error.status().map_or_else(|| error.to_string(), |status| status.to_string())
}

/// A loader says that it has its query only by giving an address for it.
fn loader_properties(platform: Platform) -> Vec<Property> {
    match platform.icd_loader_info_oclicd(IcdlInfo::NAME) {
        Err(error) if error.kind() == ErrorKind::Unavailable => Vec::new(),
        _ => properties(|_| true, |name: IcdlInfo| platform.icd_loader_info_oclicd(name)),
    }
}

/// The file that OpenCL's entry points come from.
pub fn loader_path() -> Option<String> {
    let function = clforge::sys::library().ok()?.clGetPlatformIDs?;
    let mut found = MaybeUninit::uninit();
    // SAFETY: `found` is read only once it is filled in, and the library is never unloaded.
    unsafe {
        (libc::dladdr(function as *const _, found.as_mut_ptr()) != 0)
            .then(|| CStr::from_ptr(found.assume_init().dli_fname).to_string_lossy().into_owned())
    }
}

fn image_formats(platform: Platform, device: &Device, offer: &Offer) -> cl::Result<Vec<Formats>> {
    if !device.info(DeviceInfo::IMAGE_SUPPORT)? {
        return Ok(Vec::new());
    }
    let of_platform = ContextProperties::new().with_platform(&platform);
    let context = Context::create_context(&of_platform, std::slice::from_ref(device), None)?;
    let is_old = |kind| [MemObjectType::IMAGE2D, MemObjectType::IMAGE3D].contains(kind);
    let kinds: Vec<_> = MemObjectType::known().collect();
    let kinds = kinds.iter().filter(|kind| kind.to_string().contains("IMAGE"));
    let mut accesses = vec![MemFlags::READ_ONLY, MemFlags::WRITE_ONLY, MemFlags::READ_WRITE];
    accesses.extend(offer.has("CL_VERSION_2_0").then_some(MemFlags::KERNEL_READ_AND_WRITE));
    let mut all = Vec::new();
    for &image_type in kinds.filter(|kind| is_old(kind) || offer.has("CL_VERSION_1_2")) {
        for &access in &accesses {
            let formats = context.supported_image_formats(access, image_type).map_err(cause);
            all.push(Formats { image_type, access, formats });
        }
    }
    Ok(all)
}
