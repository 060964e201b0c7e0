//! A launch's arguments, and copies of its memory from before and after.
//!
//! The copies are enqueued around the launch, since it may be waiting for a user event that a later call sets.

use std::collections::HashSet;
use std::mem::ManuallyDrop;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use clforge::cl::{
    self, CommandQueueInfo, ContextInfo, ImageInfo, MemInfo, MemObjectType, NoEvent, SamplerInfo,
    schema,
};
use clforge::sys::CL_COMPLETE;
use clforge::{AddressingMode, FilterMode, MemFlags};

use super::recipe::{Recipe, Recipes};
use crate::play::{Objects, Player, status};
use crate::script::{Arg, Call, Id, Place, kind};
use crate::verify::{Param, Scalar, channel_scalar};

const USM: &str = "cl_intel_unified_shared_memory";

pub struct Snapshot {
    pub launch: u64,
    pub kernel: String,
    pub recipe: Recipe,
    /// The global offset, the global size and the local size.
    pub range: [Option<Vec<usize>>; 3],
    pub args: Vec<(Rc<Param>, Value)>,
    pub memory: Vec<Memory>,
    queue: cl::CommandQueue,
    /// Intel's runtime refuses a context that only a queue keeps alive.
    context: cl::Context,
    /// The events that the program made the launch wait for.
    awaited: Vec<cl::Event>,
    /// Those of the copies and of the launch. Each waits for the one before it.
    chain: Vec<cl::Event>,
    /// The queue's comes first. PoCL 3.1 and Intel's runtime free a sub-device that only a context keeps alive.
    devices: Vec<cl::Device>,
    /// Without any, a buffer that lies in USM can stay a buffer, and the project needs no SVM.
    has_pointers: bool,
    /// Those among its memory.
    pub allocations: HashSet<Id>,
    /// It has every allocation, since the kernel may follow pointers.
    reaches_all: bool,
}

pub enum Value {
    Bytes(Vec<u8>),
    Local(usize),
    Null,
    Sampler {
        is_normalized: bool,
        addressing: AddressingMode,
        filter: FilterMode,
    },
    /// A position in the snapshot's memory, and the origin and the size of a sub-buffer.
    Object(usize, Option<[usize; 2]>),
    /// A position in the snapshot's memory, and an offset.
    Pointer(usize, usize),
}

pub struct Memory {
    /// The first parameter that stands for it, or else the first that may write it.
    pub param: Option<Rc<Param>>,
    pub is_written: bool,
    pub scalar: Option<Scalar>,
    pub bytes: usize,
    pub storage: Storage,
    copies: Vec<Staging>,
}

#[derive(PartialEq)]
pub enum Storage {
    Buffer(cl::Mem),
    Image(cl::Mem, Shape),
    Shared { address: usize, is_usm: bool },
}

#[derive(PartialEq)]
pub struct Shape {
    pub kind: MemObjectType,
    pub format: cl::ImageFormat,
    pub pixel_bytes: usize,
    /// The width, the height, the depth and the layers. Those that it does not have are 0.
    pub sides: [usize; 4],
}

enum Staging {
    /// The host may not be allowed to read the original.
    Device(cl::Mem),
    /// It is freed only once the command that fills it is known to have ended.
    Host(ManuallyDrop<Vec<u8>>),
}

impl Snapshot {
    pub fn has_output(&self) -> bool {
        self.memory.iter().any(|memory| memory.is_written)
    }

    pub fn before(call: &Call, player: &Player, recipes: &Recipes) -> Result<Self> {
        let objects = &player.objects;
        let id = call.object(kind::KERNEL).context("its arguments are not in the trace")?;
        let kernel = player.ledger.as_ref().and_then(|ledger| ledger.kernels.get(&id));
        let queue = call.object(kind::QUEUE).and_then(|queue| objects.queue(queue));
        let (kernel, queue) = kernel.zip(queue).context("its kernel or its queue is gone")?;
        if call.arg("global_work_size").is_none() && takes_a_free_number(call) {
            bail!("its command gives the range in a way of its own");
        }
        let one = || call.arg("global_work_size").is_none().then(|| vec![1]);
        let [offset, global, local] = ["global_work_offset", "global_work_size", "local_work_size"]
            .map(|name| call.numbers(name));
        let context = queue.info(CommandQueueInfo::CONTEXT)?;
        let mut devices = vec![queue.info(CommandQueueInfo::DEVICE)?];
        devices.extend(context.info(ContextInfo::DEVICES)?);
        let mut this = Self {
            launch: call.launch.unwrap_or_default(),
            kernel: kernel.name.to_string(),
            recipe: recipes.get(id).context("its kernel is built into the device")?.clone(),
            range: [offset, global.or_else(one), local.or_else(one)],
            args: Vec::new(),
            memory: Vec::new(),
            queue,
            context,
            awaited: call.objects(kind::EVENT).filter_map(|id| objects.event(id)).collect(),
            chain: Vec::new(),
            devices,
            has_pointers: kernel.is_indirect
                || kernel.args.values().any(|arg| match &arg.value {
                    Arg::Data(bytes) => objects.relocation.apply(&mut bytes.clone()),
                    other => matches!(other, Arg::Pointer(_)),
                }),
            allocations: HashSet::new(),
            reaches_all: kernel.is_indirect,
        };
        for param in &kernel.params {
            let about = || format!("argument {}", param.index);
            let arg = kernel.args.get(&param.index).context("it is not set").with_context(about)?;
            let mut value = this.value(&arg.value, arg.size, param, objects).with_context(about)?;
            if let Value::Bytes(bytes) = &mut value {
                this.reaches_all |= objects.relocation.apply(bytes);
            } else if let Value::Object(position, _) | Value::Pointer(position, _) = value {
                let (memory, is_written) = (&mut this.memory[position], kernel.may_write(param));
                if memory.param.is_none() || (is_written && !memory.is_written) {
                    (memory.param, memory.is_written) = (Some(param.clone()), is_written);
                    if !matches!(memory.storage, Storage::Image(..)) {
                        memory.scalar = param.scalar;
                    }
                }
            }
            this.args.push((param.clone(), value));
        }
        let reaches_all = this.reaches_all;
        for id in objects.allocations().filter(|_| reaches_all) {
            if let Some(position) = this.allocation(id, objects) {
                this.memory[position].is_written = true;
            }
        }
        this.copy(|_| true)?;
        Ok(this)
    }

    /// Whether it has memory that the launch may never touch, and so others may.
    pub fn exceeds_the_arguments(&self) -> bool {
        self.reaches_all || self.args.iter().any(|(_, it)| matches!(it, Value::Object(_, Some(_))))
    }

    /// For the event of the launch.
    pub fn after(&mut self, launch: cl::Event) -> Result<()> {
        self.chain.push(launch);
        self.copy(|memory| memory.is_written)
    }

    fn copy(&mut self, is_wanted: fn(&Memory) -> bool) -> Result<()> {
        for position in 0..self.memory.len() {
            if is_wanted(&self.memory[position]) {
                let events = self.wait_list().to_vec();
                self.chain.push(self.memory[position].copy(&self.queue, &events)?);
            }
        }
        Ok(())
    }

    /// What the next command must wait for.
    pub fn wait_list(&self) -> &[cl::Event] {
        self.end().map_or(&self.awaited, std::slice::from_ref)
    }

    pub fn end(&self) -> Option<&cl::Event> {
        self.chain.last()
    }

    pub fn is_complete(&self) -> bool {
        self.chain.iter().all(|event| status(event) == CL_COMPLETE)
    }

    /// Gives each memory's position and its contents, from before and then from after. It must be complete.
    pub fn contents(
        &mut self,
        mut take: impl FnMut(usize, bool, &[u8]) -> Result<()>,
    ) -> Result<()> {
        // The launch's own queue may be waiting for a user event by now.
        let queue = clforge::Queue::in_context(&self.context, &self.devices[0])?;
        for (position, memory) in self.memory.iter_mut().enumerate() {
            for (copy, is_after) in memory.copies.drain(..).zip([false, true]) {
                let bytes = match copy {
                    Staging::Host(bytes) => ManuallyDrop::into_inner(bytes),
                    Staging::Device(buffer) => {
                        let mut bytes = vec![0; memory.bytes];
                        queue.as_cl().read_buffer(&buffer, 0, &mut bytes, NoEvent::NOW)?;
                        bytes
                    }
                };
                take(position, is_after, &bytes)?;
            }
        }
        Ok(())
    }

    fn value(&mut self, arg: &Arg, size: usize, param: &Param, objects: &Objects) -> Result<Value> {
        let gone = "the program had released or freed it";
        Ok(match (arg, arg.ids().first()) {
            (&Arg::Pointer(Place::Within(id, offset)), _) => {
                Value::Pointer(self.allocation(id, objects).context(gone)?, offset)
            }
            (_, Some(&id)) => match (objects.mem(id), objects.sampler(id)) {
                (Some(object), _) => self.object(object, objects)?,
                (_, Some(sampler)) => Value::Sampler {
                    is_normalized: sampler.info(SamplerInfo::NORMALIZED_COORDS)?,
                    addressing: sampler.info(SamplerInfo::ADDRESSING_MODE)?,
                    filter: sampler.info(SamplerInfo::FILTER_MODE)?,
                },
                _ if objects.get(id).is_some() => bail!("it is a queue on the device"),
                _ => bail!(gone),
            },
            (Arg::Data(bytes), _) => Value::Bytes(bytes.clone()),
            // Without a signature, a null of a pointer's size is taken for a buffer.
            _ if param.is_local || ![0, size_of::<usize>()].contains(&size) => Value::Local(size),
            _ => Value::Null,
        })
    }

    fn object(&mut self, object: cl::Mem, objects: &Objects) -> Result<Value> {
        let kind = object.info(MemInfo::TYPE)?;
        if kind == MemObjectType::PIPE {
            bail!("it is a pipe, whose contents the host cannot read");
        }
        if kind == MemObjectType::BUFFER {
            // Another argument may point into the same allocation.
            if let Some((id, offset)) = place_in_allocation(&object, objects, self.has_pointers)?
                && let Some(position) = self.allocation(id, objects)
            {
                return Ok(Value::Pointer(position, offset));
            }
            // Sub-buffers may overlap, so they stay parts of one buffer.
            let whole = object.info(MemInfo::ASSOCIATED_MEMOBJECT).context(
                "the driver does not give the buffer that it is a part of; extract on another device",
            )?;
            let part = [object.info(MemInfo::OFFSET)?, object.info(MemInfo::SIZE)?];
            let (part, whole) = (whole.is_some().then_some(part), whole.unwrap_or(object));
            return Ok(Value::Object(
                self.add(whole.info(MemInfo::SIZE)?, Storage::Buffer(whole)),
                part,
            ));
        }
        let side = |name, kinds: &[MemObjectType]| match kinds.contains(&kind) {
            true => object.image_info(name),
            false => Ok(0),
        };
        let sides = [
            object.image_info(ImageInfo::WIDTH)?,
            side(
                ImageInfo::HEIGHT,
                &[MemObjectType::IMAGE2D, MemObjectType::IMAGE2D_ARRAY, MemObjectType::IMAGE3D],
            )?,
            side(ImageInfo::DEPTH, &[MemObjectType::IMAGE3D])?,
            side(
                ImageInfo::ARRAY_SIZE,
                &[MemObjectType::IMAGE1D_ARRAY, MemObjectType::IMAGE2D_ARRAY],
            )?,
        ];
        let (format, pixel_bytes) =
            (object.image_info(ImageInfo::FORMAT)?, object.image_info(ImageInfo::ELEMENT_SIZE)?);
        let shape = Shape { kind, format, pixel_bytes, sides };
        let bytes = pixel_bytes * shape.region().iter().product::<usize>();
        let position = self.add(bytes, Storage::Image(object, shape));
        self.memory[position].scalar = channel_scalar(format.image_channel_data_type);
        Ok(Value::Object(position, None))
    }

    /// Nothing, if it is not in the launch's context.
    fn allocation(&mut self, id: Id, objects: &Objects) -> Option<usize> {
        let live = objects.get(id)?;
        let allocation =
            live.allocation.as_ref().filter(|allocation| allocation.context == self.context)?;
        let is_usm = allocation.provider == USM;
        self.allocations.insert(id);
        Some(self.add(allocation.size, Storage::Shared { address: live.value as usize, is_usm }))
    }

    fn add(&mut self, bytes: usize, storage: Storage) -> usize {
        self.memory.iter().position(|known| known.storage == storage).unwrap_or_else(|| {
            let (param, is_written, scalar, copies) = Default::default();
            self.memory.push(Memory { param, is_written, scalar, bytes, storage, copies });
            self.memory.len() - 1
        })
    }
}

/// Whether it has a number that counts none of its lists. A task has none.
fn takes_a_free_number(call: &Call) -> bool {
    use schema::{Element, Length, Shape};
    let shapes = || call.command().params.iter().map(|param| param.shape);
    let is_count =
        |at| shapes().any(|it| matches!(it, Shape::Array(_, Length::Param(count)) if count == at));
    (0..)
        .zip(shapes())
        .any(|(at, it)| matches!(it, Shape::Value(Element::Number(_))) && !is_count(at))
}

/// The allocation that a buffer lies in, and its offset there.
fn place_in_allocation(
    buffer: &cl::Mem,
    objects: &Objects,
    usm_counts: bool,
) -> Result<Option<(Id, usize)>> {
    let address = buffer.info(MemInfo::HOST_PTR)?.0;
    Ok(objects.allocations().find_map(|id| {
        let live = objects.get(id)?;
        let (allocation, offset) = (live.allocation.as_ref()?, address.checked_sub(live.value)?);
        ((usm_counts || allocation.provider != USM) && offset < allocation.size as u64)
            .then_some((id, offset as usize))
    }))
}

impl Shape {
    fn region(&self) -> [usize; 3] {
        let mut sides = self.sides.into_iter().filter(|side| *side > 0);
        [(); 3].map(|()| sides.next().unwrap_or(1))
    }
}

impl Memory {
    fn copy(&mut self, queue: &cl::CommandQueue, after: &[cl::Event]) -> Result<cl::Event> {
        let context = queue.info(CommandQueueInfo::CONTEXT)?;
        // SAFETY: there is no host memory.
        let spare = || unsafe {
            context.create_buffer(MemFlags::READ_WRITE, self.bytes, std::ptr::null_mut())
        };
        let (event, copy) = match &self.storage {
            Storage::Buffer(buffer) => {
                let copy = spare()?;
                (
                    queue.enqueue_copy_buffer(buffer, &copy, 0, 0, self.bytes, after)?,
                    Staging::Device(copy),
                )
            }
            Storage::Image(image, shape) => {
                let (copy, region) = (spare()?, shape.region());
                let copied =
                    queue.enqueue_copy_image_to_buffer(image, &copy, [0; 3], region, 0, after);
                let event = match copied {
                    // PoCL cannot copy some images. If one lies in a buffer, that has the same bytes.
                    Err(error) if error.kind() == cl::ErrorKind::Unavailable => {
                        let buffer = image.image_info(ImageInfo::BUFFER)?.context(
                            "this driver would crash on copying its image; choose another with -d",
                        )?;
                        queue.enqueue_copy_buffer(&buffer, &copy, 0, 0, self.bytes, after)?
                    }
                    copied => copied?,
                };
                (event, Staging::Device(copy))
            }
            &Storage::Shared { address, is_usm } => {
                let mut copy = ManuallyDrop::new(vec![0_u8; self.bytes]);
                let (to, from) =
                    (copy.as_mut_ptr().cast(), std::ptr::with_exposed_provenance(address));
                // SAFETY: both have this size. The copy outlives the command, and the caller keeps the allocation.
                let event = unsafe {
                    match is_usm {
                        true => queue.enqueue_memcpy_intel(false, to, from, self.bytes, after),
                        false => queue.enqueue_svm_memcpy(false, to, from, self.bytes, after),
                    }
                }?;
                (event, Staging::Host(copy))
            }
        };
        self.copies.push(copy);
        Ok(event)
    }
}
