//! From source, SPIR-V or binaries to a program.

use std::collections::HashSet;
use std::path::Path;

use super::Program;
use super::cache::{Cache, Entry};
use crate::cl::{self, ContextInfo};
use crate::{Context, Device, ErrorKind, Result, invalid, quirks};

/// Makes programs for all devices of a context. A failed step has the
/// [logs](crate::Error::build_logs) that their driver gives.
///
/// ```no_run
/// # fn run(queue: &clforge::Queue, source: &str) -> clforge::Result<()> {
/// let compiler = clforge::Compiler::new(queue.context()).options("-DTILE=16").cache("kernels")?;
/// let program = compiler.build(source)?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Compiler {
    context: Context,
    options: String,
    cache: Option<Cache>,
}

/// A part to [link](Compiler::link): [compiled](Compiler::compile) source, or a
/// [library](Compiler::link_library).
#[derive(Clone, Debug)]
pub struct Compiled(cl::Program);

impl Compiled {
    /// Takes a part that was made with [`cl`] or by another library.
    pub fn from_cl(program: cl::Program) -> Self {
        Self(program)
    }

    /// The handle, which has every command and gives the raw one.
    pub fn as_cl(&self) -> &cl::Program {
        &self.0
    }
}

impl Compiler {
    /// A compiler without options or cache.
    pub fn new(context: &Context) -> Self {
        Self { context: context.clone(), options: String::new(), cache: None }
    }

    /// Adds options, such as `-DTILE=16 -cl-fast-relaxed-math`. They may span lines.
    #[must_use]
    pub fn options(mut self, options: &str) -> Self {
        self.options = format!("{} {}", self.options, on_one_line(options)).trim().to_owned();
        self
    }

    /// Has [`build`](Self::build) keep binaries in `folder`, and use them again for the same source,
    /// options, devices and drivers. Processes may share the folder, and a damaged entry is built
    /// anew. Source that includes files is never cached, since those can change. Intel's runtime
    /// forgets a cached kernel's signature, so a [launch](crate::Kernel::launch) cannot check its types.
    ///
    /// Drivers run what they load, so the folder deserves the trust that the program's own file
    /// does. A new one is private to its owner. Nothing is ever removed from it.
    ///
    /// # Errors
    /// If the folder cannot be made, or on Unix if every user can write to it.
    pub fn cache(mut self, folder: impl AsRef<Path>) -> Result<Self> {
        self.cache = Some(Cache::open(folder.as_ref())?);
        Ok(self)
    }

    /// Compiles and links OpenCL C.
    #[doc(alias = "clBuildProgram")]
    pub fn build(&self, source: &str) -> Result<Program> {
        let entry = match &self.cache {
            Some(cache) => cache.entry(source, &self.options, &self.devices()?)?,
            None => None,
        };
        if let Some(program) = entry.as_ref().and_then(|entry| self.load(entry)) {
            return Ok(Program { was_cached: true, ..program });
        }
        let program = self.finish(self.parse(source)?)?;
        if let Some(entry) = entry
            && let Ok(binaries) = program.binaries()
        {
            entry.store(&binaries);
        }
        Ok(program)
    }

    fn load(&self, entry: &Entry) -> Option<Program> {
        // SAFETY: the cache holds only what these drivers made, in a folder that its user trusts, and the checksum
        // shows it whole.
        unsafe { self.build_binaries(&entry.load()?) }.ok()
    }

    /// Compiles OpenCL C that may `#include` the `headers`, each a name and its text. Of those
    /// with one name, the first counts.
    ///
    /// # Errors
    /// If a name is empty or ends in `/`.
    #[doc(alias = "clCompileProgram")]
    pub fn compile(&self, source: &str, headers: &[(&str, &str)]) -> Result<Compiled> {
        // Some drivers would take the last.
        let mut seen = HashSet::new();
        let (names, texts): (Vec<&str>, Vec<&str>) =
            headers.iter().copied().filter(|(name, _)| seen.insert(*name)).unzip();
        if let Some(name) = names.iter().find(|name| name.is_empty() || name.ends_with('/')) {
            return Err(invalid(format!(
                "the header {name:?} has no file name, and some drivers would crash"
            )));
        }
        // On Oclgrind an empty one cannot be told from a binary.
        let is_empty = |text: &str| text.trim_matches(['\u{feff}', '\0']).is_empty();
        let parse = |text: &str| self.parse(if is_empty(text) { "\n" } else { text });
        let headers = texts.into_iter().map(parse).collect::<Result<Vec<_>>>()?;
        let program = self.parse(source)?;
        program.compile_program(&[], &with_signatures(&self.options)?, &headers, &names, None)?;
        Ok(Compiled(program))
    }

    /// Links compiled source. The linker has its own `options`, such as `-cl-denorms-are-zero`,
    /// though PoCL refuses those for maths.
    ///
    /// # Errors
    /// If a part is of another context, or is given twice.
    #[doc(alias = "clLinkProgram")]
    pub fn link(&self, parts: &[&Compiled], options: &str) -> Result<Program> {
        self.join(parts, options).map(Program::from_cl)
    }

    /// Links as [`link`](Self::link) does, but into a part for later links. Intel's runtime forgets
    /// the signatures of its kernels, so a [launch](crate::Kernel::launch) cannot check their types.
    #[doc(alias = "create-library")]
    pub fn link_library(&self, parts: &[&Compiled], options: &str) -> Result<Compiled> {
        self.join(parts, &format!("-create-library {options}")).map(Compiled)
    }

    fn join(&self, parts: &[&Compiled], options: &str) -> Result<cl::Program> {
        let parts: Vec<cl::Program> = parts.iter().map(|part| part.0.clone()).collect();
        let mut options = on_one_line(options);
        if quirks::links_without_signatures(&self.context) {
            options = with_signatures(&options)?;
        }
        self.context.link_program(&[], &options, &parts, None)
    }

    /// Builds a SPIR-V module.
    ///
    /// # Safety
    /// The module must be well-formed, since drivers trust it.
    #[doc(alias = "clCreateProgramWithIL")]
    pub unsafe fn build_spirv(&self, module: &[u8]) -> Result<Program> {
        // SAFETY: the caller vouches for the module.
        self.finish(unsafe {
            match self.context.create_program_with_il(module) {
                Err(error) if error.kind() == ErrorKind::Unavailable => {
                    self.context.create_program_with_il_khr(module)
                }
                created => created,
            }
        }?)
    }

    /// Builds what [`Program::binaries`] gave. Empty binaries are left out.
    ///
    /// # Safety
    /// Each binary must be well-formed and meant for its device's driver, which trusts it.
    #[doc(alias = "clCreateProgramWithBinary")]
    pub unsafe fn build_binaries(
        &self,
        binaries: &[(Device, impl AsRef<[u8]>)],
    ) -> Result<Program> {
        let all = binaries.iter().map(|(device, binary)| (device.clone(), binary.as_ref()));
        let (devices, binaries): (Vec<_>, Vec<_>) =
            all.filter(|(_, binary)| !binary.is_empty()).unzip();
        // SAFETY: the caller vouches for the binaries.
        self.finish(unsafe { self.context.create_program_with_binary(&devices, &binaries) }?.0)
    }

    fn parse(&self, source: &str) -> Result<cl::Program> {
        if let Some((before, _)) = source.trim_end_matches('\0').split_once('\0') {
            let line = before.split('\n').count();
            return Err(invalid(format!(
                "most drivers would stop at the NUL in line {line} of the source; remove it"
            )));
        }
        // Drivers that put text before the source would find a byte order mark in its middle.
        self.context.create_program_with_source(&[source.trim_start_matches('\u{feff}')])
    }

    fn finish(&self, program: cl::Program) -> Result<Program> {
        program.build_program(&[], &with_signatures(&self.options)?, None)?;
        Ok(Program::from_cl(program))
    }

    fn devices(&self) -> Result<Vec<Device>> {
        self.context.info(ContextInfo::DEVICES)
    }
}

/// Without this option, some drivers do not tell a kernel's signature.
fn with_signatures(options: &str) -> Result<String> {
    // PoCL would crash.
    if let Some(last @ ("-D" | "-I")) = options.split_whitespace().next_back() {
        return Err(invalid(format!("the options end in {last}, which needs a value")));
    }
    Ok(format!("-cl-kernel-arg-info {options}").trim_end().to_owned())
}

/// Most drivers split options only at spaces, and some crash on a backslash that continues a line.
fn on_one_line(options: &str) -> String {
    let options = options.replace("\\\r\n", " ").replace("\\\n", " ");
    let mut is_quoted = false;
    let plain = |letter: char| {
        is_quoted ^= letter == '"';
        if letter.is_ascii_whitespace() && !is_quoted { ' ' } else { letter }
    };
    options.chars().map(plain).collect()
}
