//! Shared virtual memory.

use std::ffi::c_void;
use std::sync::mpsc::channel;
use std::{ptr, slice};

use clforge_safe::*;

use super::callback::{heard, unheard};
use super::event::behind_a_gate;
use crate::check::{Outcome, PATTERN, advanced, numbers, same, skip_unless};
use crate::rig::{ADVANCE, COUNT, advance_in, bind};
use crate::{Rig, Test};

pub const SIZE: usize = 4 * COUNT;
const NOW: NoEvent = NoEvent::NOW;

const INDIRECT: &str = "kernel void follow(ulong address) { *(global uint *)address += 1; }";

pub fn tests() -> Vec<Test> {
    let grains = [("coarse", false), ("fine", true)];
    vec![
        Test::each("svm.kernel", "The host and a kernel share an allocation", grains, kernel),
        Test::one("svm.fill_copy", "A fill, a copy and a migration", fill_copy),
        Test::one("svm.indirect", "A kernel reaches memory that is not an argument", indirect),
        Test::one(
            "svm.enqueued_free",
            "The queue hands an allocation to a callback",
            enqueued_free,
        ),
    ]
}

/// `SIZE` bytes, which are freed when the queue has ended its work.
pub struct Allocation<'r>(pub *mut c_void, &'r Rig);

impl<'r> Allocation<'r> {
    pub fn new(rig: &'r Rig, is_fine: bool) -> Outcome<Self> {
        rig.needs("clSVMAlloc")?;
        let (ability, flags, name) = match is_fine {
            true => (
                DeviceSvmCapabilities::FINE_GRAIN_BUFFER,
                SvmMemFlags::SVM_FINE_GRAIN_BUFFER,
                "fine-grained SVM",
            ),
            false => (DeviceSvmCapabilities::COARSE_GRAIN_BUFFER, SvmMemFlags::empty(), "SVM"),
        };
        skip_unless(rig.device.info(DeviceInfo::SVM_CAPABILITIES)?.contains(ability), name)?;
        Ok(Self(rig.context.svm_alloc(SvmMemFlags::READ_WRITE | flags, SIZE, 0)?.as_ptr(), rig))
    }

    /// Uses the numbers while they are mapped.
    pub fn mapped<T>(&self, work: impl FnOnce(&mut [u32]) -> T) -> Result<T> {
        let queue = &self.1.queue;
        // SAFETY: the allocation has that size, and is used only while it is mapped.
        unsafe {
            queue.enqueue_svm_map(true, MapFlags::READ | MapFlags::WRITE, self.0, SIZE, NOW)?;
            let result = work(slice::from_raw_parts_mut(self.0.cast(), COUNT));
            queue.enqueue_svm_unmap(self.0, NOW).map(|()| result)
        }
    }
}

impl Drop for Allocation<'_> {
    fn drop(&mut self) {
        // SAFETY: nothing uses it once the queue has finished.
        let _leaks =
            self.1.queue.finish().and_then(|()| unsafe { self.1.context.svm_free(self.0) });
    }
}

fn kernel(rig: &Rig, is_fine: bool) -> Outcome {
    let (memory, data) = (Allocation::new(rig, is_fine)?, numbers(COUNT, 1));
    memory.mapped(|numbers| numbers.copy_from_slice(&data))?;
    let mut kernel = advance_in(&rig.program(ADVANCE)?, None, 3)?;
    // SAFETY: there is a number for each work-item.
    unsafe {
        kernel.set_kernel_arg_svm_pointer(0, memory.0)?;
        rig.launch(&kernel, COUNT)?;
    }
    let check = |numbers: &[u32]| same("the allocation", numbers, &advanced(&data, 3));
    if !is_fine {
        return memory.mapped(|numbers| check(numbers))?;
    }
    rig.queue.finish()?;
    // SAFETY: fine-grained memory needs no map once the kernel has ended.
    check(unsafe { slice::from_raw_parts(memory.0.cast(), COUNT) })
}

fn fill_copy(rig: &Rig) -> Outcome {
    let (memory, mut expected) = (Allocation::new(rig, false)?, numbers(COUNT, 1));
    // SAFETY: all stay within `SIZE` bytes, and the copy from the host blocks.
    unsafe {
        rig.queue.enqueue_svm_memcpy(true, memory.0, expected.as_ptr().cast(), SIZE, NOW)?;
        rig.queue.enqueue_svm_mem_fill(memory.0.byte_add(64), &PATTERN.to_ne_bytes(), 128, NOW)?;
        if rig.offer.has("CL_VERSION_2_1") {
            rig.queue.enqueue_svm_migrate_mem(
                &[memory.0],
                Some(&[SIZE]),
                MemMigrationFlags::HOST,
                NOW,
            )?;
        }
    }
    expected[16..48].fill(PATTERN);
    memory.mapped(|numbers| same("the allocation", numbers, &expected))?
}

fn indirect(rig: &Rig) -> Outcome {
    let memory = Allocation::new(rig, false)?;
    memory.mapped(|numbers| numbers[0] = 41)?;
    let mut kernel = rig.program(INDIRECT)?.create_kernel("follow")?;
    let address = memory.0 as u64;
    // SAFETY: the one work-item touches the first number of an allocation that it was told of.
    unsafe {
        bind(&mut kernel, &[ArgValue::Bytes(&address.to_ne_bytes())])?;
        kernel.set_kernel_exec_info(KernelExecInfo::SVM_PTRS, &vec![Address(address)])?;
        rig.launch(&kernel, 1)?;
    }
    memory.mapped(|numbers| same("the allocation", &numbers[..1], &[42]))?
}

fn enqueued_free(rig: &Rig) -> Outcome {
    let (memory, (sender, called)) = (Allocation::new(rig, false)?, channel());
    let free = move |all: &[*mut c_void]| {
        sender.send(Vec::from_iter(all.iter().map(|it| it.addr()))).unwrap_or_default();
    };
    // It is changed at once, so a driver must copy it.
    let list = vec![memory.0].leak();
    behind_a_gate(rig, |gate| {
        // SAFETY: the list is never freed, and a driver that reads it late only hands it to the callback. With that
        // the driver frees nothing, and `memory` does so later.
        let event = unsafe { rig.queue.enqueue_svm_free(list, Some(Box::new(free)), gate) }?;
        list.fill(ptr::null_mut());
        unheard(&called).map(|()| event)
    })?;
    rig.queue.finish()?;
    same("the callback's list", &heard(&called)?, &[memory.0.addr()])
}
