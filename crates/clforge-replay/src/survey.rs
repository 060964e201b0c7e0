//! A first reading of the script, which checks it and gathers what the run must know ahead.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use anyhow::{Result, bail, ensure};
use clforge::cl::Value;
use clforge::cl::schema::Role;
use clforge_trace::Process;
use clforge_trace::contents::{self, Data, DeviceName, PIECE_BYTES};
use rangemap::RangeSet;

use crate::data::{Reader, Relocation, WORD, digest, parts};
use crate::handover::Handovers;
use crate::report::{Obstacles, Remarks, Site};
use crate::script::{Arg, Call, Id, Omission, Place, Script, Step, freed, kind};

pub const PAGE: usize = 4096;
/// A pitch that an image does not use may be any number.
const MOST_GAP: usize = 1 << 30;
const SPIR_V_MAGIC: [u8; 4] = 0x0723_0203_u32.to_ne_bytes();

#[derive(Default)]
pub struct Survey {
    pub obstacles: Remarks,
    pub warnings: Remarks,
    /// The pages of the program's own memory that commands used.
    pub host: RangeSet<usize>,
    pub outlived: HashSet<Id>,
    /// The whole devices that were in a context, or whose parts were.
    pub devices: BTreeMap<Id, DeviceName>,
    /// For each command that did more than ask, its first call and the name that this was recorded under.
    pub commands: BTreeMap<String, (u64, String)>,
    /// For each set of flags, the first call that allocates SVM with it.
    pub svm: BTreeMap<u64, (u64, String)>,
    /// The names of the kernels that were made several at a time, which drivers do in any order.
    pub kernels: HashMap<Id, String>,
    /// Digests of the binaries that the program got from the driver, and loaded again.
    pub reloaded: HashSet<u64>,
    /// Calls that load a binary from elsewhere.
    pub foreign: Vec<(u64, String)>,
    /// Fine-grained allocations from which a buffer or an image was made.
    pub backing: HashSet<Id>,
    /// The numbers of the blocking writes that returned while a user event held them back.
    pub early_writes: HashSet<u64>,
    /// The serial numbers of the commands with outputs whose end no note tells of.
    pub unfinished: HashSet<u64>,
    pub has_user_events: bool,
    /// A callback or a blocking free tells the program that some memory is no longer in use.
    pub gets_memory_back: bool,
}

struct Surveyor {
    survey: Survey,
    reader: Reader,
    /// The places of the pieces that have been checked.
    checked: HashSet<u64>,
    bytes: Vec<u8>,
    allocations: HashMap<Id, usize>,
    relocation: Relocation,
    binaries: HashSet<u64>,
    /// Programs whose source includes a file.
    includers: HashSet<Id>,
    /// Allocations that the host may write at any moment, and the buffers and images that lie in them.
    fine_grained: HashSet<Id>,
    /// The numbers of the blocking writes that a user event is holding back.
    held_writes: HashSet<u64>,
    handovers: Handovers,
}

impl Survey {
    pub fn of(process: &Process, until: Option<u64>) -> Result<Self> {
        refuse_damage(process)?;
        ensure!(
            process.fact(contents::FACT).is_some(),
            "the trace has no contents; record it again with `clforge record --contents`"
        );
        ensure!(
            !process.is_filtered(),
            "the trace lacks some calls; record it again without --include and --exclude"
        );
        ensure!(
            process.fact("pointer_bytes") == Some(&WORD.to_string()),
            "the program's pointers had another size; use a clforge that was built for its processor"
        );
        let mut surveyor = Surveyor {
            survey: Self::default(),
            reader: Reader::open(process)?,
            checked: HashSet::new(),
            bytes: Vec::new(),
            allocations: HashMap::new(),
            relocation: Relocation::default(),
            binaries: HashSet::new(),
            includers: HashSet::new(),
            fine_grained: HashSet::new(),
            held_writes: HashSet::new(),
            handovers: Handovers::default(),
        };
        let mut script = Script::new(process, until);
        while let Some(step) = script.next() {
            if let Step::Call(call) = &step {
                for (handle, name) in &call.devices {
                    let device = script.book.root_device(*handle);
                    surveyor.survey.devices.extend(device.map(|device| (device, name.clone())));
                }
            }
            if let Err(damage) = surveyor.step(&step) {
                bail!("{damage}; copy the trace again, or record a new one");
            }
        }
        refuse_damage(process)?;
        Ok(Self { outlived: script.book.outlived, ..surveyor.survey })
    }

    pub fn refuse_obstacles(&self) -> Result<()> {
        let Some(first) = self.obstacles.first_call() else { return Ok(()) };
        Err(Obstacles { lines: self.obstacles.lines(), first }.into())
    }
}

pub fn refuse_damage(process: &Process) -> Result<()> {
    let warnings = process.warnings();
    let Some(damage) = warnings.iter().find(|it| !process.notices().contains(&it.message)) else {
        return Ok(());
    };
    let place = damage.offset.map(|offset| format!(" at byte {offset}")).unwrap_or_default();
    let (cause, remedy) = damage
        .message
        .split_once("; ")
        .unwrap_or((&damage.message, "copy it again, or record a new one"));
    let [cause, remedy] = [cause, remedy].map(clforge_trace::Printable);
    bail!("the trace is damaged{place} ({cause}); {remedy}")
}

impl Surveyor {
    fn step(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::Call(call) => {
                let has_outputs = call.spans.iter().any(|span| span.is_output);
                self.survey.unfinished.extend(has_outputs.then_some(call.serial));
                self.call(call)
            }
            Step::Finished { serial, outputs, .. } => {
                self.survey.unfinished.remove(serial);
                self.handovers.finish(*serial);
                outputs.iter().try_for_each(|(_, data)| self.check(data))
            }
            Step::Refilled(_, inputs) => inputs.iter().try_for_each(|(_, data)| self.check(data)),
            Step::Return(number, _) => {
                self.survey.early_writes.extend(self.held_writes.take(number));
                Ok(())
            }
            Step::Told(_, event) => {
                self.survey.gets_memory_back |= event.is_none();
                Ok(())
            }
        }
    }

    fn check(&mut self, data: &Data) -> Result<()> {
        let Data::Pieces(_, places) = data else { return Ok(()) };
        for (start, place) in (0..).step_by(PIECE_BYTES).zip(places) {
            if self.checked.insert(*place) {
                self.reader.read(data, start..start + 1, &mut self.bytes)?;
            }
        }
        Ok(())
    }

    fn call(&mut self, call: &Call) -> Result<()> {
        let (survey, site) = (&mut self.survey, call.site);
        match &call.omission {
            Some(Omission::Lookup) => return Ok(()),
            Some(Omission::Obstacle(cause)) => survey.obstacles.add(site, cause),
            Some(Omission::Harmless(cause)) => {
                let fate = match call.status {
                    Some(_) => "changed nothing",
                    None => "never returned in the recording",
                };
                survey.warnings.add(site, &format!("it {fate}, and is left out: {cause}"));
            }
            None if call.status.is_none() => {
                survey
                    .warnings
                    .add(site, "it never returned in the recording, so it may crash or hang");
            }
            None => {}
        }
        if call.omission.is_some() {
            return Ok(());
        }
        for (span, _) in
            call.spans.iter().zip(&call.places).filter(|it| matches!(it.1, Place::Host(_)))
        {
            let Range { start, mut end } = span.address..span.bounds().end;
            // A driver may copy all of a new image, with the gaps after its last row and its last slice.
            if call.made(kind::MEM).is_some() {
                let whole = span.layout.locate(span.layout.bytes()).start;
                end += whole.saturating_sub(span.layout.bounds().end).min(MOST_GAP);
            }
            survey.host.insert(start / PAGE * PAGE..end.next_multiple_of(PAGE));
        }
        survey.gets_memory_back |= call.is_blocking_free();
        survey.has_user_events |= call.role() == Some(Role::CreateUserEvent);
        if call.is_held && call.number("blocking_write").is_some_and(|blocking| blocking != 0) {
            self.held_writes.insert(site.number);
        }
        for number in &call.released {
            self.held_writes.remove(number);
        }
        if !call.has_failed {
            self.needs(call);
            self.code(call);
            self.fine_grained_memory(call);
            if self.handovers.enter(call) {
                let remark = "an earlier command had yet to put its data into a mapping, and the trace has what lay \
                              there before; later results can differ";
                self.survey.warnings.add(site, remark);
            }
        }
        self.contents(call)
    }

    fn needs(&mut self, call: &Call) {
        let (survey, Site { number, name }) = (&mut self.survey, call.site);
        let is_needed = call.role() != Some(Role::Query) && call.plain_queue_flags().is_none();
        if is_needed && !survey.commands.contains_key(&*call.command().name) {
            survey.commands.insert(call.command().name.to_string(), (number, name.to_owned()));
        }
        if call.role() == Some(Role::SharedAlloc)
            && let Some(Value::Constant(flags)) = call.record.arg("flags")
            && flags.type_name() == "cl_svm_mem_flags"
        {
            survey.svm.entry(flags.bits()).or_insert_with(|| (number, name.to_owned()));
        }
        if call.role() == Some(Role::CreateKernel) {
            let listed = call.made.iter().filter(|made| made.output.is_some());
            survey.kernels.extend(listed.map(|made| (made.id, String::new())));
        } else if let Some(name) = &call.kernel
            && let Some(known) =
                call.object(kind::KERNEL).and_then(|id| survey.kernels.get_mut(&id))
        {
            known.clone_from(name);
        }
    }

    fn code(&mut self, call: &Call) {
        self.binaries.extend(&call.binaries);
        for binary in call.arg("binaries").into_iter().flat_map(Arg::items).filter_map(Arg::bytes) {
            let digest = digest(binary);
            if self.binaries.contains(&digest) {
                self.survey.reloaded.insert(digest);
            } else if !binary.starts_with(&SPIR_V_MAGIC) {
                self.survey.foreign.push((call.site.number, call.site.name.to_owned()));
            }
        }
        let texts = call.arg("strings").into_iter().flat_map(Arg::items).filter_map(Arg::bytes);
        let texts = texts.map(|text| text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text));
        let mut lines = texts.flat_map(|text| text.split(|byte| matches!(byte, b'\n' | b'\r')));
        // The search of the wrapper's cache errs on the side of yes, and would warn of comments.
        let is_include = |line: &[u8]| {
            let directive = line.trim_ascii_start().strip_prefix(b"#");
            directive.is_some_and(|rest| rest.trim_ascii_start().starts_with(b"include"))
        };
        if lines.any(is_include) {
            self.includers.extend(call.made(kind::PROGRAM));
        }
        if call.role() == Some(Role::Build)
            && call.object(kind::PROGRAM).is_some_and(|id| self.includers.remove(&id))
            && call.number("num_input_headers").unwrap_or(0) == 0
        {
            let remark = "its source has `#include`; any file that it needs must be on this machine, since the trace has none";
            self.survey.warnings.add(call.site, remark);
        }
    }

    fn fine_grained_memory(&mut self, call: &Call) {
        let is_fine_grained = |id: &Id| self.fine_grained.contains(id);
        if let Some(object) = call.made(kind::MEM) {
            let host = call.arg("host_ptr").into_iter().flat_map(Arg::ids).find(is_fine_grained);
            let uses_host = host.is_some() && call.uses_host_ptr();
            let mut parents = call.args.iter().flat_map(Arg::ids).filter(|id| Some(*id) != host);
            if uses_host || parents.any(|id| is_fine_grained(&id)) {
                self.fine_grained.insert(object);
            }
            self.survey.backing.extend(host);
        } else if call.role() == Some(Role::Copy)
            && call.spans.is_empty()
            && call.object(kind::COMMAND_BUFFER).is_none()
            && call.object(kind::MEM).as_ref().is_some_and(is_fine_grained)
        {
            let remark = "its source lies in fine-grained memory, and the trace lacks what the host wrote there \
                          since the last launch, read or map";
            self.survey.warnings.add(call.site, remark);
        } else if !call.spans.is_empty() {
            // No other allocation is stored when it is made.
            self.fine_grained.extend(call.made(kind::ALLOCATION));
        }
    }

    fn contents(&mut self, call: &Call) -> Result<()> {
        let mut has_pointers = false;
        for span in &call.spans {
            let Some(data) = &span.data else { continue };
            self.check(data)?;
            // What a fresh allocation holds is left over from elsewhere.
            if !self.relocation.is_empty() && call.role() != Some(Role::SharedAlloc) {
                for part in parts(0..data.bytes(), span.bounds().start) {
                    self.reader.read(data, part, &mut self.bytes)?;
                    has_pointers |= self.relocation.apply(&mut self.bytes);
                }
            }
        }
        if has_pointers {
            let remark = "its data holds pointers to shared memory; those that are whole aligned words are moved, \
                          and others cannot be replayed";
            self.survey.warnings.add(call.site, remark);
        }
        if let (Some(id), Some((address, size))) = (call.made(kind::ALLOCATION), call.allocated()) {
            self.allocations.insert(id, address);
            self.relocation.insert(address, size, address);
        }
        let freed = freed(call).into_iter().filter_map(|id| self.allocations.remove(&id));
        freed.for_each(|address| self.relocation.remove(address, address));
        Ok(())
    }
}
