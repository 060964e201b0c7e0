//! Compiles C programs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use tempfile::TempDir;

use crate::find::path_in;
use crate::{Missing, run};

/// A C compiler that is known to work.
#[derive(Clone, Debug)]
pub struct Compiler {
    program: PathBuf,
    flags: &'static [&'static str],
}

/// `$CC`, or else `cc`.
pub fn c_compiler() -> Result<Compiler, Missing> {
    static FOUND: LazyLock<Option<Compiler>> =
        LazyLock::new(|| Compiler::probe(&[], "#include <stdio.h>\nint main(void) { return 0; }"));
    FOUND.clone().ok_or_else(|| Missing::new("no C compiler works; install gcc, or set CC"))
}

/// A compiler that finds Khronos' headers, and links with the system's OpenCL loader.
pub fn opencl_c_compiler() -> Result<Compiler, Missing> {
    static FOUND: LazyLock<Option<Compiler>> = LazyLock::new(|| {
        let source = "#include <CL/cl.h>\nint main(void) { return clFinish(0); }";
        Compiler::probe(&["-DCL_TARGET_OPENCL_VERSION=300", "-lOpenCL"], source)
    });
    FOUND.clone().ok_or_else(|| {
        c_compiler().err().unwrap_or_else(|| {
            Missing::new("C programs cannot use OpenCL; on Debian, install ocl-icd-opencl-dev")
        })
    })
}

impl Compiler {
    /// Compiles and links the text `source`, and panics with the diagnostics if that fails.
    ///
    /// With `-shared` and `-fPIC` among the `flags`, the result is a library.
    #[track_caller]
    pub fn compile(&self, source: &str, flags: &[&str]) -> Program {
        let (mut command, program) = self.prepare(source);
        run(command.args(flags));
        program
    }

    fn probe(flags: &'static [&'static str], source: &str) -> Option<Self> {
        let compiler = Self { program: path_in("CC").unwrap_or("cc".into()), flags };
        let (mut command, _program) = compiler.prepare(source);
        command.output().ok()?.status.success().then_some(compiler)
    }

    fn prepare(&self, source: &str) -> (Command, Program) {
        let folder = TempDir::new().expect("cannot make a temporary folder");
        let source_path = folder.path().join("program.c");
        fs::write(&source_path, source).expect("cannot write the C source");
        let path = source_path.with_extension(env::consts::EXE_EXTENSION);
        let mut command = Command::new(&self.program);
        command.arg(source_path).arg("-o").arg(&path).args(self.flags);
        (command, Program { path, _folder: folder })
    }
}

/// A compiled program, which is deleted when this is dropped.
#[derive(Debug)]
pub struct Program {
    path: PathBuf,
    _folder: TempDir,
}

impl Program {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn command(&self) -> Command {
        Command::new(&self.path)
    }
}
