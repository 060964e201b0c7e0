//! The OpenCL drivers for the CPU, and the environments that select them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use tempfile::NamedTempFile;

use crate::find::path_in;
use crate::{Environment, Missing, root};

/// A driver that needs no GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Driver {
    /// The system's PoCL, which is 3.1 on Debian 12. `cargo xtask test` installs it.
    Pocl,
    /// Mesa's driver, on llvmpipe.
    Rusticl,
    /// A simulator that checks each call and memory access.
    Oclgrind,
    /// PoCL 7 from conda-forge, in `$CLFORGE_POCL7_PREFIX` or else `.drivers/pocl7`.
    Pocl7,
    /// Intel's CPU runtime from conda-forge, in `$CLFORGE_INTEL_PREFIX` or else `.drivers/intel`.
    Intel,
}

impl Driver {
    pub const ALL: [Self; 5] =
        [Self::Pocl, Self::Rusticl, Self::Oclgrind, Self::Pocl7, Self::Intel];

    /// The environment in which the loader finds this driver and no other.
    pub fn environment(self) -> Result<Environment, Missing> {
        let environment = Environment::with_drivers(&[self.library()?]);
        Ok(match self {
            Self::Rusticl => environment.with("RUSTICL_ENABLE", "llvmpipe"),
            _ => environment,
        })
    }

    /// The driver's library, as an `.icd` file would name it.
    pub fn library(self) -> Result<PathBuf, Missing> {
        let system = |library: Option<PathBuf>, package: &str| {
            let reason = format!("the driver {self} is missing; on Debian, install {package}");
            library.ok_or_else(|| Missing::new(reason))
        };
        match self {
            Self::Pocl => system(registered(Path::new("/"), "pocl"), "pocl-opencl-icd"),
            Self::Rusticl => system(registered(Path::new("/"), "rusticl"), "mesa-opencl-icd"),
            Self::Oclgrind => system(oclgrind(), "oclgrind"),
            Self::Pocl7 => self.in_conda_prefix("pocl", "pocl-cpu=7.1"),
            Self::Intel => self.in_conda_prefix("intel", "intel-opencl-rt"),
        }
    }

    fn in_conda_prefix(self, vendor: &str, package: &str) -> Result<PathBuf, Missing> {
        let variable = format!("CLFORGE_{}_PREFIX", self.to_string().to_uppercase());
        let prefix = path_in(&variable).unwrap_or_else(|| root().join(format!(".drivers/{self}")));
        registered(&prefix, vendor).ok_or_else(|| {
            Missing::new(format!(
                "the driver {self} is missing; run `micromamba create -p {} -c conda-forge \
                 {package}`, or set {variable} to a prefix that has it",
                prefix.display()
            ))
        })
    }
}

/// The variant's name in lower case.
impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Environment {
    /// The environment in which the loader finds exactly these driver libraries, and no layer.
    pub fn with_drivers(libraries: &[impl AsRef<Path>]) -> Self {
        let libraries: Vec<&Path> = libraries.iter().map(AsRef::as_ref).collect();
        let vendors = vendors_folder(&libraries).expect("cannot write an .icd file");
        Self::default()
            // NVIDIA's loader puts no slash between this and a file's name.
            .with("OCL_ICD_VENDORS", vendors.join(""))
            .without("OCL_ICD_FILENAMES")
            .without("OPENCL_LAYERS")
    }
}

/// Khronos' loader takes only a folder. It is named after its content, so that tests can share it
/// and no command outlives it.
fn vendors_folder(libraries: &[&Path]) -> io::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    libraries.hash(&mut hasher);
    let folder = root().join(format!("target/opencl-vendors/{:016x}", hasher.finish()));
    fs::create_dir_all(&folder)?;
    for (index, library) in libraries.iter().enumerate() {
        let icd = folder.join(format!("{index}.icd"));
        if !icd.exists() {
            let staged = NamedTempFile::new_in(&folder)?;
            fs::write(&staged, [library.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
            staged.persist(icd)?;
        }
    }
    Ok(folder)
}

/// The library in the `.icd` file whose name starts with `vendor`.
fn registered(prefix: &Path, vendor: &str) -> Option<PathBuf> {
    let mut files = fs::read_dir(prefix.join("etc/OpenCL/vendors")).ok()?.flatten();
    let icd = files.find(|file| {
        file.file_name()
            .to_str()
            .is_some_and(|name| name.starts_with(vendor) && name.ends_with(".icd"))
    })?;
    let library = PathBuf::from(fs::read_to_string(icd.path()).ok()?.trim());
    // A package that is removed but not purged leaves its .icd file behind.
    let is_there = library.is_file() || library_folders().any(|dir| dir.join(&library).is_file());
    is_there.then_some(library)
}

/// Oclgrind registers no `.icd` file.
fn oclgrind() -> Option<PathBuf> {
    let folders = library_folders().flat_map(|folder| [folder.join("oclgrind"), folder]);
    folders.map(|folder| folder.join("liboclgrind-rt-icd.so")).find(|path| path.is_file())
}

fn library_folders() -> impl Iterator<Item = PathBuf> {
    let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    [&multiarch, "/usr/lib", "/usr/lib64", "/usr/local/lib"].map(PathBuf::from).into_iter()
}
