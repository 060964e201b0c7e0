//! Keeps the marks up with the calls. A command is taken to run when it is enqueued, or when the last user event that
//! holds it back is set.

use std::collections::HashMap;

use clforge::MemFlags;
use clforge::cl::schema::{Direction, Role, Shape};
use clforge::cl::{self, ImageInfo, MemInfo, MemObjectType, Value};
use clforge::sys::CL_MAP_WRITE_INVALIDATE_REGION;
use clforge_trace::contents::{Layout, Span};

use super::indirect::Indirect;
use super::kernel::{Argument, Kernel, channel_scalar};
use super::marks::{Mark, Part, Pixels, Source, View};
use super::signatures::Signatures;
use crate::play::Objects;
use crate::report::Site;
use crate::script::{Arg, Call, Id, Place, kind};

#[derive(Default)]
pub struct Ledger<'t> {
    objects: HashMap<Id, View<'t>>,
    allocations: HashMap<Id, View<'t>>,
    indirect: Indirect<'t>,
    mappings: HashMap<Id, Part<'t>>,
    pub kernels: HashMap<Id, Kernel<'t>>,
    pub signatures: Signatures<'t>,
    /// What each command buffer does when it is enqueued, and the mutable handle of each command.
    recordings: HashMap<Id, Vec<(Option<Id>, Effect<'t>)>>,
    /// What the commands that a user event is holding back will do, by the number of their call.
    held: HashMap<u64, Vec<(Site<'t>, Effect<'t>)>>,
}

#[derive(Clone)]
enum Effect<'t> {
    Launch(Kernel<'t>, u64),
    Transfer { from: Option<Part<'t>>, to: Part<'t> },
}

impl<'t> Ledger<'t> {
    pub fn forget(&mut self, id: Id) {
        self.objects.remove(&id);
        self.allocations.remove(&id);
        self.mappings.remove(&id);
        self.kernels.remove(&id);
        self.signatures.of_programs.remove(&id);
        self.recordings.remove(&id);
    }

    /// For a call that has succeeded. Gives nothing if it has no bearing on memory.
    pub fn enter(&mut self, call: &Call<'t>, live: &Objects) -> Option<()> {
        let (site, kernel) = (call.site, call.object(kind::KERNEL));
        match call.role() {
            Some(Role::Retain | Role::Release | Role::Query) => {}
            Some(Role::CreateKernel) => {
                let describe = |kernel: &_| self.signatures.complete(call, Kernel::of(kernel));
                let made = call.made.iter().map(|made| made.id);
                self.kernels
                    .extend(made.filter_map(|id| Some((id, live.with_kernel(id, describe)?))));
            }
            Some(Role::LoadCode) => self.signatures.load(call)?,
            Some(Role::CloneKernel) => {
                self.kernels.insert(call.made(kind::KERNEL)?, self.kernels.get(&kernel?)?.clone());
            }
            Some(Role::KernelArg | Role::KernelArgPointer) => {
                let argument =
                    self.argument(call.arg("arg_value")?, call.number("arg_size").unwrap_or(0));
                self.kernels
                    .get_mut(&kernel?)?
                    .args
                    .insert(call.number("arg_index")? as u32, argument);
            }
            Some(Role::KernelExecInfo) => self.kernels.get_mut(&kernel?)?.is_indirect = true,
            Some(Role::Launch) if call.object(kind::COMMAND_BUFFER).is_none() && !call.is_held => {
                self.kernels.get(&kernel?)?.launch(site, call.launch?, &self.indirect);
            }
            Some(Role::Launch) => {
                self.run(call, Effect::Launch(self.kernels.get(&kernel?)?.clone(), call.launch?));
            }
            Some(
                Role::Read
                | Role::Write
                | Role::Copy
                | Role::Fill
                | Role::SharedCopy
                | Role::SharedFill,
            ) => {
                let [from, to] = self.sides(call);
                self.run(call, Effect::Transfer { from, to: to? });
            }
            Some(Role::Map) => {
                let [from, _] = self.sides(call);
                self.mappings.insert(call.made(kind::MAPPING)?, from?);
            }
            Some(Role::Unmap) => {
                let Place::Within(mapping, _) = call.places.first()? else { return None };
                let to = self.mappings.get(mapping)?.clone();
                self.run(call, Effect::Transfer { from: None, to });
            }
            Some(role @ (Role::SharedAlloc | Role::SharedUnmap)) => {
                if role == Role::SharedAlloc {
                    let view = View::allocation(self.indirect.follower(call.allocated()?.1));
                    self.allocations.insert(call.made(kind::ALLOCATION)?, view);
                }
                let to = self.shared(*call.places.first()?, call.spans.first()?.layout)?;
                self.run(call, Effect::Transfer { from: None, to });
            }
            _ if call.made(kind::MEM).is_some() => self.made_object(call, live)?,
            _ if call.object(kind::COMMAND_BUFFER).is_some() => self.command_buffer(call)?,
            // A vendor's command may write any object that it is given. One with a list is taken for a migration.
            None if call.object(kind::QUEUE).is_some() => {
                let direct =
                    call.args.iter().filter(|arg| matches!(arg, Arg::Object(_))).flat_map(Arg::ids);
                direct
                    .filter_map(|id| self.objects.get(&id))
                    .for_each(|view| view.define(&Mark::by(site)));
            }
            _ => {}
        }
        Some(())
    }

    /// Where the output of a call that has been entered comes from, unless it is undefined.
    pub fn source(&self, call: &Call<'t>, span: &Span, place: Place) -> Option<Source<'t>> {
        let flags = call.number("map_flags").or(call.number("flags")).unwrap_or(0);
        if !span.is_output || flags as u64 & CL_MAP_WRITE_INVALIDATE_REGION != 0 {
            return None;
        }
        let [from, _] = self.sides(call);
        let part = self
            .shared(place, span.layout)
            .or(from)
            .filter(|part| part.1.bytes() == span.layout.bytes());
        Some(part.map_or_else(
            || Source::of_command(call.site, span.layout.bytes()),
            |part| part.source(),
        ))
    }

    fn argument(&self, value: &Arg, size: usize) -> Argument<'t> {
        let view =
            value.ids().first().and_then(|id| self.objects.get(id).or(self.allocations.get(id)));
        Argument { value: value.clone(), size, view: view.cloned() }
    }

    fn run(&mut self, call: &Call<'t>, effect: Effect<'t>) {
        match call.object(kind::COMMAND_BUFFER) {
            Some(id) => self
                .recordings
                .entry(id)
                .or_default()
                .push((call.made(kind::MUTABLE_COMMAND), effect)),
            None => self.enqueue(call, effect),
        }
    }

    fn enqueue(&mut self, call: &Call<'t>, effect: Effect<'t>) {
        match call.is_held {
            true => self.held.entry(call.site.number).or_default().push((call.site, effect)),
            false => self.apply(&effect, call.site),
        }
    }

    /// For the command of the call with this number, once it is no longer held back.
    pub fn release(&mut self, number: u64, is_cancelled: bool) {
        for (site, effect) in
            self.held.remove(&number).filter(|_| !is_cancelled).unwrap_or_default()
        {
            self.apply(&effect, site);
        }
    }

    fn apply(&self, effect: &Effect<'t>, site: Site<'t>) {
        match effect {
            Effect::Launch(kernel, number) => kernel.launch(site, *number, &self.indirect),
            Effect::Transfer { from: Some(from), to } => to.copy(from, site),
            Effect::Transfer { from: None, to } => to.fill(site),
        }
    }

    fn command_buffer(&mut self, call: &Call<'t>) -> Option<()> {
        let id = call.object(kind::COMMAND_BUFFER)?;
        if let Some(copy) = call.made(kind::COMMAND_BUFFER) {
            let copies = call.made.iter().filter(|made| made.kind == kind::MUTABLE_COMMAND);
            let copies: HashMap<_, _> = call.objects(kind::MUTABLE_COMMAND).zip(copies).collect();
            let mut commands = self.recordings.get(&id)?.clone();
            for (handle, _) in &mut commands {
                *handle = handle.and_then(|original| Some(copies.get(&original)?.id));
            }
            self.recordings.insert(copy, commands);
        }
        if call.command().enqueues() {
            for (_, effect) in self.recordings.get(&id)?.clone() {
                self.enqueue(call, effect);
            }
        }
        let Value::List(configs) = call.record.arg("configs")? else { return None };
        for (config, fields) in configs.iter().zip(call.arg("configs")?.items()) {
            let Some(Value::List(args)) = config.get("arg_list") else { continue };
            // The list is the first block among the fields, and has one value for each argument.
            let list = fields.items().find(|field| matches!(field, Arg::Block(_)))?;
            let values = list.items().skip(3).step_by(4);
            let index = |arg: &Value| Some(arg.get("arg_index")?.bits()? as u32);
            let changed: Vec<_> = args
                .iter()
                .zip(values)
                .filter_map(|(arg, it)| Some((index(arg)?, self.argument(it, 0))))
                .collect();
            let command = fields.ids().first().copied();
            let mut commands = self.recordings.get_mut(&id)?.iter_mut();
            if let Some((_, Effect::Launch(kernel, _))) = commands.find(|(own, _)| *own == command)
            {
                kernel.args.extend(changed);
            }
        }
        Some(())
    }

    fn made_object(&mut self, call: &Call<'t>, live: &Objects) -> Option<()> {
        let id = call.made(kind::MEM)?;
        let object = live.mem(id)?;
        let parent = call.args.iter().flat_map(Arg::ids).find_map(|id| self.objects.get(&id));
        let parent = match (parent, call.arg("host_ptr")) {
            (Some(parent), _) if parent.pixels.is_some() => Some((parent, 0)),
            (Some(parent), _) if call.object(kind::MEM).is_none() => Some((parent, 0)),
            (Some(parent), _) => Some((parent, object.info(MemInfo::OFFSET).ok()?)),
            (None, Some(Arg::Pointer(Place::Within(id, offset)))) if call.uses_host_ptr() => {
                self.allocations.get(id).map(|allocation| (allocation, *offset))
            }
            _ => None,
        };
        let mut view = match pixels(&object, parent.map(|(parent, _)| parent)) {
            Some((pixels, size)) => {
                let mut view = View::new("image", size, parent);
                view.pixels = Some(pixels);
                view
            }
            None => View::new("buffer", object.info(MemInfo::SIZE).ok()?, parent),
        };
        view.is_read_only = object.info(MemInfo::FLAGS).ok()?.contains(MemFlags::READ_ONLY);
        if call.spans.iter().any(|span| span.data.is_some()) {
            view.set(0..usize::MAX, Mark::by(call.site));
        } else if parent.is_none() && !call.spans.is_empty() {
            view.define(&Mark::by(call.site));
        }
        self.objects.insert(id, view);
        Some(())
    }

    fn shared(&self, place: Place, layout: Layout) -> Option<Part<'t>> {
        let Place::Within(id, offset) = place else { return None };
        Some(Part(self.allocations.get(&id)?.clone(), layout.moved(offset)?))
    }

    /// What a transfer reads and what it writes, unless that is the host's own memory.
    fn sides(&self, call: &Call) -> [Option<Part<'t>>; 2] {
        let mut sides = [None, None];
        // A copy between an image and a buffer has only the image's size.
        let mut bytes = call.number("size");
        let mut args: Vec<_> = call.command().params.iter().zip(&call.args).collect();
        args.sort_by_key(|(param, _)| !param.name.ends_with("image"));
        for (param, arg) in args {
            let (is_written, part) = match (arg, param.shape) {
                (Arg::Pointer(place), Shape::Memory(..)) => {
                    let span = call.spans.iter().zip(&call.places).find(|(_, own)| *own == place);
                    let layout =
                        span.map(|(span, _)| span.layout).or_else(|| Layout::linear(0, bytes?));
                    (
                        param.direction == Direction::Out,
                        layout.and_then(|it| self.shared(*place, it)),
                    )
                }
                (Arg::Object(id), _) => {
                    let Some(view) = self.objects.get(id) else { continue };
                    let prefix = ["src_", "dst_"].into_iter().find(|it| param.name.starts_with(it));
                    let layout = region(call, prefix.unwrap_or(""), view.pixels, bytes);
                    let is_written = prefix == Some("dst_")
                        || matches!(call.role(), Some(Role::Write | Role::Fill));
                    (is_written, layout.map(|layout| Part(view.clone(), layout)))
                }
                _ => continue,
            };
            bytes = bytes.or(part.as_ref().map(|part| part.1.bytes()));
            sides[usize::from(is_written)] = part;
        }
        sides
    }
}

/// The bytes of an object that a call uses, by the parameters whose names start with `prefix`.
fn region(
    call: &Call,
    prefix: &str,
    pixels: Option<Pixels>,
    bytes: Option<usize>,
) -> Option<Layout> {
    let triple = |name: &str| <[usize; 3]>::try_from(call.numbers(name)?).ok();
    let origin = triple(&format!("{prefix}origin")).or_else(|| triple("buffer_origin"));
    let Some((mut origin, mut size)) = origin.zip(triple("region")) else {
        return Layout::linear(call.number(&format!("{prefix}offset"))?, bytes?);
    };
    let prefix = if prefix.is_empty() { "buffer_" } else { prefix };
    let pitches = match pixels {
        Some(pixels) => {
            (origin[0], size[0]) =
                (origin[0].checked_mul(pixels.bytes)?, size[0].checked_mul(pixels.bytes)?);
            pixels.pitches
        }
        None => {
            ["row", "slice"].map(|name| call.number(&format!("{prefix}{name}_pitch")).unwrap_or(0))
        }
    };
    Layout::new(origin, size, pitches)
}

/// How an image's bytes are counted, and their number. The layers of a 1D array count as rows.
fn pixels(image: &cl::Mem, parent: Option<&View>) -> Option<(Pixels, usize)> {
    let kind = image.info(MemInfo::TYPE).ok()?;
    if matches!(kind, MemObjectType::BUFFER | MemObjectType::PIPE) {
        return None;
    }
    let side = |name| image.image_info(name).unwrap_or(0).max(1);
    let (bytes, layers) = (side(ImageInfo::ELEMENT_SIZE), side(ImageInfo::ARRAY_SIZE));
    let [rows, slices] = match kind {
        MemObjectType::IMAGE1D_ARRAY => [layers, 1],
        MemObjectType::IMAGE2D_ARRAY => [side(ImageInfo::HEIGHT), layers],
        MemObjectType::IMAGE3D => [side(ImageInfo::HEIGHT), side(ImageInfo::DEPTH)],
        MemObjectType::IMAGE2D => [side(ImageInfo::HEIGHT), 1],
        _ => [1, 1],
    };
    let tight = bytes * side(ImageInfo::WIDTH);
    let row = match parent {
        Some(View { pixels: Some(pixels), .. }) => pixels.pitches[0],
        Some(_) => side(ImageInfo::ROW_PITCH).max(tight),
        None => tight,
    };
    let scalar = channel_scalar(image.image_info(ImageInfo::FORMAT).ok()?.image_channel_data_type);
    // The levels of a mipmap count as more rows or slices.
    let has_levels = image.image_info(ImageInfo::NUM_MIP_LEVELS).is_ok_and(|levels| levels > 1);
    let size = if has_levels { usize::MAX } else { row * rows * slices };
    Some((Pixels { bytes, pitches: [row, row * rows], scalar }, size))
}
