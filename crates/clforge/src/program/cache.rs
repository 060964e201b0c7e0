//! Binaries on disk, a file for each key.
//!
//! A file is a checksum of the rest, then the whole key, then each device's binary, all as fields
//! with a length in front. So neither damage nor two keys of one hash can give a wrong binary. It is
//! written under another name and renamed, so no reader sees a part of it.

use std::fs::{self, DirBuilder, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use crate::{Device, DeviceInfo, Error, ErrorKind, PlatformInfo, Result};

const FORMAT: &str = "clforge binaries 1";
/// A larger file is not read.
const MAX_SIZE: u64 = 1 << 30;

#[derive(Clone, Debug)]
pub struct Cache(PathBuf);

/// The place of one program's binaries, whether or not they are there.
pub struct Entry {
    path: PathBuf,
    key: Vec<u8>,
    devices: Vec<Device>,
}

impl Cache {
    pub fn open(folder: &Path) -> Result<Self> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let made = builder.recursive(true).create(folder).and_then(|()| check_closed(folder));
        let made = made.and_then(|()| path::absolute(folder));
        made.map(Self).map_err(|cause| {
            let folder = folder.display();
            let message =
                format!("cannot keep binaries in {folder}: {cause}; choose another folder");
            Error::new(ErrorKind::System, None, message)
        })
    }

    /// Gives nothing if the program depends on files.
    pub fn entry(&self, source: &str, options: &str, devices: &[Device]) -> Result<Option<Entry>> {
        let names_a_file = ["-include", "-imacros", "@"].iter().any(|it| options.contains(it));
        if includes_files(source) || names_a_file {
            return Ok(None);
        }
        let mut key = Vec::new();
        [FORMAT, source, options].iter().for_each(|text| put(&mut key, text.as_bytes()));
        for device in devices {
            let platform = device.info(DeviceInfo::PLATFORM)?;
            for name in [PlatformInfo::NAME, PlatformInfo::VERSION] {
                put(&mut key, platform.info(name)?.as_bytes());
            }
            for name in [DeviceInfo::NAME, DeviceInfo::VERSION, DeviceInfo::DRIVER_VERSION] {
                put(&mut key, device.info(name)?.as_bytes());
            }
        }
        let path = self.0.join(format!("{:016x}.clbin", hash(&key)));
        Ok(Some(Entry { path, key, devices: devices.to_vec() }))
    }
}

impl Entry {
    /// Gives nothing unless the file is whole and has this very key.
    pub fn load(&self) -> Option<Vec<(Device, Vec<u8>)>> {
        fs::metadata(&self.path).ok().filter(|file| file.is_file() && file.len() <= MAX_SIZE)?;
        let file = fs::read(&self.path).ok()?;
        let (checksum, mut rest) = file.split_first_chunk()?;
        if u64::from_le_bytes(*checksum) != hash(rest) || take(&mut rest)? != self.key {
            return None;
        }
        let binary = |device: &Device| Some((device.clone(), take(&mut rest)?.to_vec()));
        self.devices.iter().map(binary).collect()
    }

    /// A cache that cannot be written only costs time, so that is no error.
    pub fn store(&self, binaries: &[(Device, Vec<u8>)]) {
        let mut body = Vec::new();
        put(&mut body, &self.key);
        for device in &self.devices {
            match binaries.iter().find(|(own, binary)| own == device && !binary.is_empty()) {
                Some((_, binary)) => put(&mut body, binary),
                None => return,
            }
        }
        let staged =
            self.path.with_extension(format!("{:016x}.tmp", RandomState::new().hash_one(0)));
        let Ok(mut file) = File::create_new(&staged) else { return };
        let written =
            file.write_all(&hash(&body).to_le_bytes()).and_then(|()| file.write_all(&body));
        drop(file);
        if written.and_then(|()| fs::rename(&staged, &self.path)).is_err() {
            let _ = fs::remove_file(staged);
        }
    }
}

/// Whoever can add a file to the folder chooses the code that the driver runs.
fn check_closed(folder: &Path) -> io::Result<()> {
    let _permissions = fs::metadata(folder)?.permissions();
    #[cfg(unix)]
    if std::os::unix::fs::PermissionsExt::mode(&_permissions) & 0o002 != 0 {
        return Err(io::Error::other("every user can write to it"));
    }
    Ok(())
}

/// Errs on the side of yes. A launch is sound only for the source as it is now.
fn includes_files(source: &str) -> bool {
    let source = source.replace("??/", "\\").replace("??=", "#").replace("%:", "#");
    let joined: String = source.split('\\').map(str::trim_start).collect();
    let is_directive = |mut rest: &str| {
        while let Some(comment) = rest.trim_start().strip_prefix("/*") {
            rest = comment.split_once("*/").map_or("", |(_, after)| after);
        }
        ["include", "import", "embed"].iter().any(|name| rest.trim_start().starts_with(name))
    };
    joined.contains("__has_include")
        || joined.match_indices('#').any(|(at, _)| is_directive(&joined[at + 1..]))
}

fn put(out: &mut Vec<u8>, field: &[u8]) {
    out.extend((field.len() as u64).to_le_bytes());
    out.extend(field);
}

fn take<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u64::from_le_bytes(input.split_off(..8)?.try_into().ok()?);
    input.split_off(..usize::try_from(length).ok()?)
}

/// FNV-1a. The standard library's hash may change between releases of Rust.
fn hash(bytes: &[u8]) -> u64 {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, step)
}
