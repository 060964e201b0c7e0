//! What a call does to the objects.

use clforge_api::schema::Role;
use clforge_sys::{CL_DEVICE_NAME, CL_KERNEL_NUM_ARGS, CL_MEM_USE_HOST_PTR};
use clforge_trace::Argument;

use super::objects::{Detail, Kernel, KernelArgument, Mapping, Objects};
use super::plan::{Kind, SHARED};
use super::{Step, image, word};

/// This comes before the call is shown, since a build's logs go by the names that it brings.
#[inline]
pub fn name_devices(step: &Step, objects: &mut Objects) {
    for answer in step.call.answers().filter(|answer| answer.name == CL_DEVICE_NAME) {
        objects.name_device(answer.device, answer.bytes);
    }
}

pub fn apply(step: &Step, objects: &mut Objects) {
    let plan = step.plan;
    if step.call.is_callback() {
        for input in &plan.inputs {
            lend(objects, step.handles(*input), input.kind, step.end_ns());
        }
        return;
    }
    match (plan.result, plan.result.and_then(|_| step.call.result())) {
        (Some(_), Some(0)) if step.builds() => {
            objects.empty_links.insert(step.call.tid(), (step.ordinal, step.end_ns()));
        }
        (Some(kind), Some(handle @ 1..)) => make(step, objects, handle, kind),
        _ => {}
    }
    if !step.call.succeeded() {
        return;
    }
    match step.call.command().role {
        Some(Role::Retain) => retain(step, objects),
        Some(Role::KernelArg | Role::KernelArgPointer) => set_argument(step, objects),
        Some(Role::Map | Role::SharedMap) => map(step, objects),
        Some(Role::Unmap | Role::SharedUnmap) => unmap(step, objects),
        Some(Role::Query) => lend_answer(step, objects),
        _ => None,
    };
    // Where a callback is given, the driver frees nothing and leaves that to it.
    if let Some(consumed) = plan.consumed.filter(|_| step.bits(plan.at.callback).unwrap_or(0) == 0)
    {
        step.handles(consumed)
            .for_each(|handle| objects.release(handle, consumed.kind, step.ordinal));
    }
    for made in &plan.made {
        step.handles(*made).for_each(|handle| make(step, objects, handle, made.kind));
    }
    for lent in &plan.lent {
        lend(objects, step.handles(*lent), lent.kind, u64::MAX);
    }
}

fn make(step: &Step, objects: &mut Objects, handle: u64, kind: Kind) {
    let kinds = objects.kinds;
    let detail = match kind {
        // A link that fails may still make a program, for the sake of its log.
        _ if step.call.has_failed() && !step.builds() => Detail::Husk,
        SHARED => allocation(step, objects, handle),
        _ if kind == kinds.memory => memory(step, objects),
        _ if kind == kinds.kernel => Detail::Kernel(kernel(step, objects, handle).into()),
        _ if kind == kinds.queue => {
            Detail::Queue { device: step.named_bits("device").unwrap_or(0) }
        }
        _ => Detail::None,
    };
    objects.add((handle, kind), step.origin(), step.end_ns(), detail);
}

fn allocation(step: &Step, objects: &mut Objects, address: u64) -> Detail {
    let bytes = step.bits(step.plan.at.size).unwrap_or(0);
    // SVM is asked for with flags or a type, and USM names its device unless it is the host's.
    let is_on_device =
        ["flags", "svm_type_index", "device"].iter().any(|it| step.named(it).is_some());
    if is_on_device {
        objects.device_ranges.insert(address, address.saturating_add(bytes));
    }
    Detail::Memory {
        bytes,
        pixel_bytes: 1,
        allocation: is_on_device.then(|| objects.allocate(bytes)),
    }
}

fn memory(step: &Step, objects: &mut Objects) -> Detail {
    let image = step.named("image_format").map(|_| image::Layout::of(&step.call.decode()));
    let pixel_bytes = image.as_ref().map_or(1, |image| image.pixel_bytes);
    let parent = image.as_ref().and_then(|image| image.parent).or(step.input(objects.kinds.memory));
    if let Some(parent) = parent {
        let allocation = match objects.get(parent, objects.kinds.memory).map(|it| &it.detail) {
            Some(Detail::Memory { allocation, .. }) => allocation.clone(),
            _ => None,
        };
        return Detail::Memory { bytes: 0, pixel_bytes, allocation };
    }
    let pipe =
        || step.named_bits("pipe_packet_size")?.checked_mul(step.named_bits("pipe_max_packets")?);
    let bytes =
        image.map(|image| image.bytes).or(step.bits(step.plan.at.size)).or_else(pipe).unwrap_or(0);
    let uses_host = step.named_bits("flags").is_some_and(|flags| flags & CL_MEM_USE_HOST_PTR != 0);
    let host = step.named_bits("host_ptr").filter(|_| uses_host);
    let lies_in_svm = host.and_then(|address| objects.allocation_around(address)).is_some();
    Detail::Memory {
        bytes,
        pixel_bytes,
        allocation: (!lies_in_svm).then(|| objects.allocate(bytes)),
    }
}

/// A clone starts with the arguments of its source.
fn kernel(step: &Step, objects: &Objects, handle: u64) -> Kernel {
    let source = step.input(objects.kinds.kernel).and_then(|source| objects.kernel(source));
    let mut counts = step.call.answers().filter(|answer| answer.name == CL_KERNEL_NUM_ARGS);
    let parameters =
        counts.find(|count| count.about == handle).map(|count| word(count.bytes) as u32);
    Kernel { parameters, ..source.cloned().unwrap_or_default() }
}

fn retain(step: &Step, objects: &mut Objects) -> Option<()> {
    let input = *step.plan.inputs.first()?;
    let object = objects.get_mut(step.handles(input).next()?, input.kind)?;
    object.references = object.references.saturating_add(1);
    Some(())
}

fn lend(objects: &mut Objects, handles: impl Iterator<Item = u64>, kind: Kind, until_ns: u64) {
    for handle in handles {
        if let Some(object) = objects.get_mut(handle, kind) {
            object.lent_until_ns = object.lent_until_ns.max(until_ns);
        }
    }
}

/// A queue's context, say, lives on after the program's last release, and the queue will tell its handle.
fn lend_answer(step: &Step, objects: &mut Objects) -> Option<()> {
    let name = step.bits(step.plan.at.info_name)?;
    let &(_, kind) = step.plan.lending_names.iter().find(|(known, _)| *known == name)?;
    lend(objects, step.words(step.plan.at.info), kind, u64::MAX);
    Some(())
}

fn set_argument(step: &Step, objects: &mut Objects) -> Option<()> {
    // Every setter has the kernel first, the index second, and the value last.
    let (kernel, index) = (step.bits(Some(0))?, step.bits(Some(1))?);
    let argument = match *step.args.last()? {
        Argument::Bits(address) => {
            let start = objects.allocation_around(address);
            let allocation = start.map(|start| (start, objects.identity(start, SHARED)));
            KernelArgument::Pointer { address, allocation }
        }
        Argument::Bytes(bytes) => step.object_argument(objects).unwrap_or_else(|| {
            let (mut start, kept) = ([0; 16], bytes.len().min(16));
            start[..kept].copy_from_slice(&bytes[..kept]);
            KernelArgument::Value { size: bytes.len() as u64, start }
        }),
        _ => KernelArgument::Null { size: step.bits(Some(2))? },
    };
    if let Detail::Kernel(kernel) = &mut objects.get_mut(kernel, objects.kinds.kernel)?.detail {
        kernel.arguments.insert(index as u32, argument);
    }
    Some(())
}

fn map(step: &Step, objects: &mut Objects) -> Option<()> {
    let memory = step.input(objects.kinds.memory).unwrap_or(0);
    let mapping = Mapping { made: step.origin(), memory, bytes: step.bytes(objects) };
    objects.mappings.entry(step.mapping_key(objects)?).or_default().push(mapping);
    Some(())
}

fn unmap(step: &Step, objects: &mut Objects) -> Option<()> {
    let key = step.mapping_key(objects)?;
    let mappings = objects.mappings.get_mut(&key)?;
    mappings.pop();
    if mappings.is_empty() {
        objects.mappings.remove(&key);
    }
    Some(())
}
