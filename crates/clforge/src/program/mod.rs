//! Programs, and the ways to make one.

mod cache;
mod compiler;

pub use self::compiler::{Compiled, Compiler};
use crate::cl::{self, ProgramBuildInfo, ProgramInfo};
use crate::{Device, Error, ErrorKind, Kernel, Result, Status};

/// Kernels that are ready to run. [`Queue::build`](crate::Queue::build) and [`Compiler`] make one.
#[derive(Clone, Debug)]
#[doc(alias = "cl_program")]
pub struct Program {
    program: cl::Program,
    was_cached: bool,
}

impl Program {
    /// Takes a program that was built with [`cl`] or by another library.
    pub fn from_cl(program: cl::Program) -> Self {
        Self { program, was_cached: false }
    }

    /// The handle, which has every command and gives the raw one.
    pub fn as_cl(&self) -> &cl::Program {
        &self.program
    }

    /// The kernel of this name.
    ///
    /// # Errors
    /// If there is none. The error lists those that there are.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        match self.program.create_kernel(name) {
            Err(error) if error.status() == Some(Status::INVALID_KERNEL_NAME) => {
                let names = self.kernel_names().unwrap_or_default();
                Err(error.about(format!("the program has {names:?}, but no {name:?}")))
            }
            created => Kernel::from_cl(created?),
        }
    }

    /// The names of its kernels.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        // Intel's runtime refuses to give an empty list, and NVIDIA's driver crashes.
        if self.program.info(ProgramInfo::NUM_KERNELS).is_ok_and(|count| count == 0) {
            return Ok(Vec::new());
        }
        let names = self.program.info(ProgramInfo::KERNEL_NAMES)?;
        Ok(names.split(';').filter(|name| !name.is_empty()).map(str::to_owned).collect())
    }

    /// What the compiler said for `device`, such as warnings.
    pub fn log(&self, device: &Device) -> Result<String> {
        self.program.build_info(device, ProgramBuildInfo::LOG)
    }

    /// Each device with its binary, which is empty if the program was not built for it.
    ///
    /// # Errors
    /// If the driver leaves out the empty ones, as PoCL 3.1 does.
    pub fn binaries(&self) -> Result<Vec<(Device, Vec<u8>)>> {
        let devices = self.program.info(ProgramInfo::DEVICES)?;
        let binaries = self.program.info(ProgramInfo::BINARIES)?;
        if binaries.len() != devices.len() {
            let why = "the driver does not say which device each binary is for; build for all";
            return Err(Error::new(ErrorKind::InvalidAnswer, Some("clGetProgramInfo"), why));
        }
        Ok(devices.into_iter().zip(binaries).collect())
    }

    /// Whether it came from the [cache](Compiler::cache), and not from the compiler.
    pub fn was_cached(&self) -> bool {
        self.was_cached
    }
}
