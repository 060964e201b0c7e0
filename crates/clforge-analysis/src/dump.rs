//! What a program compiled, as files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use clforge_api::Value;
use clforge_api::schema::Role;
use clforge_sys::CL_BUILD_ERROR;
use clforge_trace::format::rank_prefix;
use clforge_trace::{Argument, Printable, Process, Trace};

use crate::builds::{self, Targets, outcomes, trimmed};
use crate::names::{demangled, file_name, program_name};
use crate::parallel::each_process;
use crate::units::counted;
use crate::walk::{Depth, Objects, Step, try_walk};

/// The listing names this many kernels of a program.
const MOST_KERNELS: usize = 4;
const SPIRV_MAGIC: u32 = 0x0723_0203;

/// The programs that were written out. It prints as a list.
#[derive(Clone, Debug)]
pub struct Dump(Vec<Program>);

#[derive(Clone, Debug)]
struct Program {
    folder: PathBuf,
    made_from: &'static str,
    builds: u64,
    failed_builds: BTreeSet<u64>,
    has_binary: bool,
    kernels: BTreeSet<String>,
    /// Of the last build.
    targets: Targets,
}

impl Dump {
    /// Writes each program's code, and the options, logs and binaries of its builds, under `folder`.
    ///
    /// No name has a process ID or a handle in it, so the dumps of two runs can be compared.
    ///
    /// # Errors
    /// Unless the folder is new or empty, and can be written.
    pub fn write(trace: &Trace, folder: impl AsRef<Path>) -> io::Result<Self> {
        let folder = folder.as_ref();
        crate::claim_folder(folder)?;
        let mut namesakes = BTreeMap::<String, u64>::new();
        let name = |process: &Process| {
            let name = rank_prefix(process.rank()) + &file_name(program_name(process));
            let number = namesakes.entry(name.to_lowercase()).or_default();
            *number += 1;
            folder.join(format!("{name}-{number}"))
        };
        let folders: Vec<PathBuf> = trace.processes().iter().map(name).collect();
        let written = each_process(trace, |process| {
            let folder = &folders[process.position()];
            let mut dumper = Dumper {
                folder,
                programs: Vec::new(),
                places: BTreeMap::new(),
                unnamed_kernels: BTreeMap::new(),
            };
            try_walk(process, Depth::Everything, |step, objects| dumper.watch(step, objects))?;
            Ok(dumper.programs)
        });
        Ok(Self(written.into_iter().collect::<io::Result<Vec<_>>>()?.concat()))
    }
}

struct Dumper<'a> {
    folder: &'a Path,
    programs: Vec<Program>,
    /// The position of each of those, by its identity.
    places: BTreeMap<u64, usize>,
    /// The same for kernels that were made together, by the end of that call and their handles. Their names come then.
    unnamed_kernels: BTreeMap<(u64, u64), usize>,
}

impl Dumper<'_> {
    fn watch(&mut self, step: &Step, objects: &Objects) -> io::Result<()> {
        while let Some(first) = self.unnamed_kernels.first_entry()
            && first.key().0 < step.call.start_ns()
        {
            let ((_, kernel), place) = first.remove_entry();
            let name = step.call.name_of_kernel(kernel);
            self.programs[place].kernels.extend(name.map(|name| demangled(name).into_owned()));
        }
        let makes_kernel = step.call.command().role == Some(Role::CreateKernel);
        let is_telling =
            step.makes_program(objects) || step.builds() || step.call.is_callback() || makes_kernel;
        let Some(identity) = is_telling.then(|| step.program(objects)).flatten() else {
            return Ok(());
        };
        let inputs = self.inputs(step, objects);
        let place = *self.places.entry(identity).or_insert_with(|| {
            self.programs.push(Program::new(self.folder.join(program_folder(self.programs.len()))));
            self.programs.len() - 1
        });
        let program = &mut self.programs[place];
        if step.makes_program(objects) {
            program.write_code(step)?;
        }
        if step.builds() {
            program.start_build(step, &inputs)?;
        }
        if let Some(name) = step.named("kernel_name").and_then(Argument::bytes)
            && step.call.succeeded()
        {
            program.kernels.insert(demangled(&String::from_utf8_lossy(name)).into_owned());
        }
        for made in step.plan.made.iter().filter(|_| makes_kernel) {
            self.unnamed_kernels
                .extend(step.handles(*made).map(|kernel| ((step.end_ns(), kernel), place)));
        }
        program.write_outcomes(step, objects)
    }

    /// A line for each program that a link takes in, or that a compilation may include.
    fn inputs(&self, step: &Step, objects: &Objects) -> String {
        let command = step.call.command();
        let list = command.position("input_programs").or(command.position("input_headers"));
        let Some(list) = list else { return String::new() };
        let call = step.call.decode();
        let names = match call.arg("header_include_names") {
            Some(Value::List(names)) => &names[..],
            _ => &[],
        };
        let line = |(index, handle)| {
            let place = self.places.get(&objects.identity(handle, objects.kinds.program));
            let folder = place.map_or_else(|| "unknown".to_owned(), |&it| program_folder(it));
            let name = names.get(index).map(|name: &Value| format!(" as {name}"));
            format!("{folder}{}\n", name.unwrap_or_default())
        };
        step.words(Some(list)).enumerate().map(line).collect()
    }
}

fn program_folder(place: usize) -> String {
    format!("program-{}", place + 1)
}

fn write(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join(name), bytes)
}

impl Program {
    fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            made_from: "code that the trace lacks",
            builds: 0,
            failed_builds: BTreeSet::new(),
            has_binary: false,
            kernels: BTreeSet::new(),
            targets: Targets(Vec::new()),
        }
    }

    fn write_code(&mut self, step: &Step) -> io::Result<()> {
        let (call, bytes) = (step.call.decode(), |name| step.named(name)?.bytes());
        if let Some(source) = builds::source(&call) {
            self.made_from = "source";
            write(&self.folder, "source.cl", &source)?;
        } else if let Some(il) = bytes("il") {
            self.made_from = "IL";
            let magics = [SPIRV_MAGIC.to_le_bytes(), SPIRV_MAGIC.to_be_bytes()];
            let is_spirv = magics.iter().any(|magic| il.starts_with(magic));
            write(&self.folder, if is_spirv { "il.spv" } else { "il.bin" }, il)?;
        } else if let Some(Value::List(binaries)) = call.arg("binaries") {
            self.made_from = "binaries";
            for (number, binary) in (1..).zip(binaries) {
                if let Value::Bytes(binary) = binary {
                    write(&self.folder, &format!("loaded-{number}.bin"), binary)?;
                }
            }
        } else if let Some(names) = bytes("kernel_names") {
            self.made_from = "built-in kernels";
            write(&self.folder, "built-in-kernels.txt", names)?;
        } else if step.builds() {
            self.made_from = "other programs";
        }
        Ok(())
    }

    fn build_folder(&self) -> PathBuf {
        self.folder.join(format!("build-{}", self.builds.max(1)))
    }

    fn start_build(&mut self, step: &Step, inputs: &str) -> io::Result<()> {
        self.builds += 1;
        self.targets = Targets::of(step);
        self.failed_builds.extend((!step.call.succeeded()).then_some(self.builds));
        if !inputs.is_empty() {
            write(&self.build_folder(), "inputs.txt", inputs.as_bytes())?;
        }
        write(&self.build_folder(), "options.txt", step.build_options())
    }

    fn write_outcomes(&mut self, step: &Step, objects: &Objects) -> io::Result<()> {
        for (number, outcome) in self.targets.among(&outcomes(step)) {
            let has_failed = outcome.status == Some(CL_BUILD_ERROR);
            self.failed_builds.extend(has_failed.then_some(self.builds));
            let binary = outcome.binary.filter(|binary| !binary.is_empty());
            self.has_binary |= binary.is_some();
            let device = file_name(objects.device_name(Some(outcome.device)));
            for (ending, bytes) in [("log", outcome.log.map(trimmed)), ("bin", binary)] {
                if let Some(bytes) = bytes {
                    write(&self.build_folder(), &format!("{number}-{device}.{ending}"), bytes)?;
                }
            }
        }
        Ok(())
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (folder, builds) = (self.folder.to_string_lossy(), counted(self.builds, "build"));
        write!(f, "{}: from {}, {builds}", Printable(&folder), self.made_from)?;
        if !self.failed_builds.is_empty() {
            write!(f, " ({} failed)", self.failed_builds.len())?;
        }
        for (index, kernel) in self.kernels.iter().take(MOST_KERNELS).enumerate() {
            write!(f, "{} {}", if index == 0 { ";" } else { "," }, Printable(kernel))?;
        }
        match self.kernels.len().saturating_sub(MOST_KERNELS) {
            0 => Ok(()),
            more => write!(f, " and {more} more"),
        }
    }
}

impl fmt::Display for Dump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|program| writeln!(f, "{program}"))?;
        let has_built = |program: &Program| program.builds > program.failed_builds.len() as u64;
        if self.0.is_empty() {
            writeln!(f, "The trace has no programs.")?;
        } else if self.0.iter().any(has_built) && !self.0.iter().any(|it| it.has_binary) {
            writeln!(f, "The trace has no built binaries; `clforge record --binaries` adds them.")?;
        }
        Ok(())
    }
}
