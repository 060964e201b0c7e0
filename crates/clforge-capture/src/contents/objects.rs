//! What has to be known of a program's objects in order to find its data.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_void;
use std::ptr::null_mut;

use clforge_sys::*;
use clforge_trace::contents::{DeviceName, Layout, Note, Span};

use super::known::Known;
use crate::memory::MAX_BYTES;
use crate::query::read_list;
use crate::quirks::{Quirks, name_of};
use crate::{Call, attach};

/// When the host may touch an SVM or USM allocation.
#[derive(Clone, Copy, PartialEq)]
pub enum Sharing {
    Never,
    WhileMapped,
    Always,
}

impl Sharing {
    pub fn of_flags(flags: cl_svm_mem_flags) -> Self {
        if flags & CL_MEM_SVM_FINE_GRAIN_BUFFER == 0 { Self::WhileMapped } else { Self::Always }
    }
}

/// Each table is by address. A new object at an old address takes over the entry.
#[derive(Default)]
pub(super) struct Objects {
    /// The contexts that have any.
    pub quirks: BTreeMap<usize, Quirks>,
    pub images: BTreeMap<usize, Image>,
    pub allocations: BTreeMap<usize, Allocation>,
    pub allocations_made: u64,
    /// The addresses of the allocations.
    pub by_number: BTreeMap<u64, usize>,
    /// The allocations that the host may touch at any moment.
    pub fine_grained: BTreeSet<usize>,
    /// Those of them in which a buffer lies, through which any kernel might reach them.
    pub backing: BTreeSet<usize>,
    /// The host memory of the objects that have a destructor callback.
    pub lent: BTreeMap<usize, Span>,
    pub kernels: BTreeMap<usize, Kernel>,
    /// By pointer and memory object, which is 0 for SVM. One region can be mapped several times.
    pub mappings: BTreeMap<(usize, usize), Vec<Mapping>>,
}

#[derive(Clone, Copy)]
pub(super) struct Image {
    pub pixel_bytes: usize,
    pub is_1d_array: bool,
}

impl Image {
    /// Most drivers step between the layers of a 1D array by the row pitch, not by the slice pitch. So what
    /// lies between the layers is needed too.
    pub fn with_gaps(self, layers: &Span, [row, slice]: [usize; 2]) -> Option<Span> {
        let length = layers.layout.bounds().end;
        let is_ambiguous = self.is_1d_array && slice > row && length > layers.layout.bytes();
        let layout = Layout::linear(0, length).filter(|_| is_ambiguous)?;
        Some(Span { address: layers.address, layout, is_output: false, data: None })
    }
}

pub(super) struct Allocation {
    pub whole: Span,
    pub sharing: Sharing,
    /// From 1, in the order in which they were made.
    pub number: u64,
    pub known: Option<Known>,
}

#[derive(Clone, Default)]
pub(super) struct Kernel {
    pub pointers: BTreeMap<u32, usize>,
    /// It may reach allocations that are not its arguments.
    pub is_indirect: bool,
}

pub(super) struct Mapping {
    pub span: Span,
    pub is_writable: bool,
}

impl Objects {
    pub fn allocation(&self, address: usize) -> Option<&Allocation> {
        let (_, allocation) = self.allocations.range(..=address).next_back()?;
        allocation.whole.bounds().contains(&address).then_some(allocation)
    }

    pub fn allocation_mut(&mut self, address: usize) -> Option<&mut Allocation> {
        let start = self.allocation(address)?.whole.address;
        self.allocations.get_mut(&start)
    }

    pub fn free(&mut self, address: usize) -> Option<Allocation> {
        self.fine_grained.remove(&address);
        self.backing.remove(&address);
        self.allocations.remove(&address).inspect(|it| _ = self.by_number.remove(&it.number))
    }

    fn insert(&mut self, whole: Span, sharing: Sharing) {
        let bounds = whole.bounds();
        self.free(bounds.start);
        // What was there before may have been freed while it was mapped.
        let stale = self.mappings.range((bounds.start, 0)..(bounds.end, 0)).map(|(key, _)| *key);
        Vec::from_iter(stale).iter().for_each(|key| _ = self.mappings.remove(key));
        self.fine_grained.extend((sharing == Sharing::Always).then_some(bounds.start));
        self.allocations_made += 1;
        let allocation = Allocation { whole, sharing, number: self.allocations_made, known: None };
        self.by_number.insert(allocation.number, bounds.start);
        self.allocations.insert(bounds.start, allocation);
    }

    /// The fine-grained allocations that a launch may use. Without a kernel it is that of a command buffer.
    pub fn reached_by(&self, kernel: Option<cl_kernel>) -> BTreeSet<usize> {
        let known = kernel.and_then(|kernel| self.kernels.get(&kernel.addr()));
        if kernel.is_none() || known.is_some_and(|known| known.is_indirect) {
            return self.fine_grained.clone();
        }
        let arguments =
            known.iter().flat_map(|known| known.pointers.values()).filter_map(|pointer| {
                let start = self.fine_grained.range(..=pointer).next_back()?;
                // An argument may point just past its end.
                (*pointer <= self.allocations[start].whole.bounds().end).then_some(start)
            });
        arguments.chain(&self.backing).copied().collect()
    }
}

pub(super) fn span<T>(pointer: *const T, layout: Option<Layout>) -> Option<Span> {
    let address = Some(pointer.expose_provenance()).filter(|address| *address != 0)?;
    Some(Span { address, layout: layout?, is_output: false, data: None })
}

impl Call {
    #[inline(always)]
    fn change_objects(&mut self, change: impl FnOnce(&mut Objects)) {
        if let Some(state) = self.contents() {
            change(&mut state.lock().objects);
        }
    }

    #[inline(always)]
    pub fn set_pointer(&mut self, kernel: cl_kernel, index: u32, pointer: usize) {
        self.change_objects(|objects| {
            objects.kernels.entry(kernel.addr()).or_default().pointers.insert(index, pointer);
        });
    }

    #[inline(always)]
    pub fn clear_pointer(&mut self, kernel: cl_kernel, index: u32) {
        self.change_objects(|objects| {
            objects.kernels.entry(kernel.addr()).and_modify(|it| _ = it.pointers.remove(&index));
        });
    }

    #[inline(always)]
    pub fn set_indirect(&mut self, kernel: cl_kernel) {
        self.change_objects(|objects| {
            objects.kernels.entry(kernel.addr()).or_default().is_indirect = true;
        });
    }

    pub fn made_kernel(&mut self, kernel: cl_kernel) {
        self.change_objects(|objects| _ = objects.kernels.remove(&kernel.addr()));
    }

    pub fn made_kernels(&mut self, kernels: *const cl_kernel, capacity: u32, count: *const u32) {
        self.each_output(kernels, capacity, count, Self::made_kernel);
    }

    pub fn cloned_kernel(&mut self, source: cl_kernel, clone: cl_kernel) {
        self.change_objects(|objects| {
            let state = objects.kernels.get(&source.addr()).cloned().unwrap_or_default();
            objects.kernels.insert(clone.addr(), state);
        });
    }

    /// What the memory holds at first is stored, so that replay can tell it from what the program puts there.
    pub fn allocated(&mut self, pointer: *mut c_void, size: usize, sharing: Sharing) {
        let Some(state) = self.contents() else { return };
        let Some(whole) = span(pointer, Layout::linear(0, size)) else { return };
        let state = &mut *state.lock();
        if sharing == Sharing::Always {
            let fresh = Span { data: self.take(&mut state.store, &whole), ..whole };
            self.note_contents(&Note::After(state.next_serial(), vec![fresh]));
        }
        state.objects.insert(whole, sharing);
    }

    #[inline(always)]
    pub fn made_buffer(&mut self, host: *const c_void, size: usize) {
        if self.contents().is_some() {
            self.made_from(Vec::from_iter(span(host, Layout::linear(0, size))));
        }
    }

    /// The pitches of the host memory that an image is made from.
    pub fn pitches_in(&mut self, description: *const cl_image_desc) -> [usize; 2] {
        let description = self.contents().and_then(|_| self.read(description));
        description.map_or([0; 2], |found| [found.image_row_pitch, found.image_slice_pitch])
    }

    /// # Safety
    /// The image must be valid.
    pub unsafe fn made_image(&mut self, image: cl_mem, host: *const c_void, pitches: [usize; 2]) {
        let Some(state) = self.contents() else { return };
        // SAFETY: the caller vouches for the image.
        let Some((facts, size)) = (unsafe { measure(image) }) else { return };
        state.lock().objects.images.insert(image.addr(), facts);
        let layout = Layout::pixels(facts.pixel_bytes, facts.is_1d_array, size, pitches);
        let Some(pixels) = span(host, layout) else { return };
        let with_gaps = facts.with_gaps(&pixels, pitches);
        self.made_from([pixels].into_iter().chain(with_gaps).collect());
    }

    #[inline(never)]
    fn made_from(&mut self, mut spans: Vec<Span>) {
        let Some(state) = self.contents().filter(|_| !spans.is_empty()) else { return };
        let state = &mut *state.lock();
        for span in &mut spans {
            state.objects.set_known(span.address, None);
            if let Some(allocation) = state.objects.allocation(span.address) {
                let start = allocation.whole.address;
                state.objects.backing.extend(state.objects.fine_grained.get(&start));
            }
            if state.objects.can_reach(span) {
                span.data = self.take(&mut state.store, span);
            }
        }
        self.note_contents(&Note::After(state.next_serial(), spans));
    }

    /// Notes the binaries that a program asks for. If it loads one again, replay can have another driver make it.
    ///
    /// # Safety
    /// The query must have succeeded.
    pub unsafe fn program_queried(&mut self, program: cl_program, name: u32, value: *mut c_void) {
        let is_wanted = name == CL_PROGRAM_BINARIES && self.contents().is_some();
        let query = attach::loader().and_then(|loader| loader.clGetProgramInfo);
        let Some(query) = query.filter(|_| is_wanted && !value.is_null()) else { return };
        // SAFETY: the program is valid, and each buffer has the size given.
        let ask = |name| move |a, b, c| unsafe { query(program, name, a, b, c) };
        let devices: Vec<cl_device_id> = read_list(ask(CL_PROGRAM_DEVICES)).unwrap_or_default();
        let sizes: Vec<usize> = read_list(ask(CL_PROGRAM_BINARY_SIZES)).unwrap_or_default();
        for (index, (device, size)) in devices.into_iter().zip(sizes).enumerate() {
            if let Some(binary) = self.read(value.cast::<*const u8>().wrapping_add(index))
                && (1..=MAX_BYTES).contains(&size)
                && !binary.is_null()
                && self.memory().is_readable(binary.addr(), size)
            {
                // SAFETY: it has just been found readable.
                let binary = unsafe { std::slice::from_raw_parts(binary, size) };
                self.note_answer(program.addr(), device, name, binary);
            }
        }
    }

    /// Names its devices, so that replay can look for the same.
    ///
    /// # Safety
    /// The context must be valid.
    pub unsafe fn made_context(&mut self, context: cl_context) {
        if let Some(state) = self.contents() {
            state.lock().objects.quirks.remove(&context.addr());
            // SAFETY: the caller vouches for the context.
            for (device, name) in unsafe { devices(context) }.unwrap_or_default() {
                let quirks = Quirks::of(&name);
                self.process().held.sweeper.heed(quirks);
                if quirks != Quirks::default() {
                    state.lock().objects.quirks.insert(context.addr(), quirks);
                }
                self.note_contents(&Note::Device(device.addr() as u64, name));
            }
        }
    }
}

impl Objects {
    /// Whether the host may read a span now.
    pub fn can_reach(&self, span: &Span) -> bool {
        match self.allocation(span.address).map(|it| (it.sharing, it.whole.bounds())) {
            None | Some((Sharing::Always, _)) => true,
            Some((Sharing::WhileMapped, whole)) => {
                let within = self.mappings.range((whole.start, 0)..(whole.end, 0));
                within.flat_map(|(_, mappings)| mappings).any(|it| it.span.overlaps(span))
            }
            Some((Sharing::Never, _)) => false,
        }
    }
}

/// An image's pixels, and their number in each dimension.
///
/// # Safety
/// The image must be valid.
unsafe fn measure(image: cl_mem) -> Option<(Image, [usize; 3])> {
    let loader = attach::loader()?;
    let (of_image, of_object) = (loader.clGetImageInfo?, loader.clGetMemObjectInfo?);
    let number = |name| {
        let mut value = 0_usize;
        // SAFETY: the caller vouches for the image, and the buffer has the size given.
        unsafe { of_image(image, name, size_of_val(&value), (&raw mut value).cast(), null_mut()) };
        value.max(1)
    };
    // SAFETY: as above.
    let kind = read_list::<cl_mem_object_type>(|size, value, size_ret| unsafe {
        of_object(image, CL_MEM_TYPE, size, value, size_ret)
    })?;
    let is_1d_array = kind == [CL_MEM_OBJECT_IMAGE1D_ARRAY];
    let [width, height, depth, layers] =
        [CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH, CL_IMAGE_ARRAY_SIZE].map(number);
    let size = match *kind.first()? {
        CL_MEM_OBJECT_IMAGE1D_ARRAY => [width, layers, 1],
        CL_MEM_OBJECT_IMAGE2D => [width, height, 1],
        CL_MEM_OBJECT_IMAGE2D_ARRAY => [width, height, layers],
        CL_MEM_OBJECT_IMAGE3D => [width, height, depth],
        _ => [width, 1, 1],
    };
    Some((Image { pixel_bytes: number(CL_IMAGE_ELEMENT_SIZE), is_1d_array }, size))
}

/// # Safety
/// The context must be valid.
unsafe fn devices(context: cl_context) -> Option<Vec<(cl_device_id, DeviceName)>> {
    let query = attach::loader()?.clGetContextInfo?;
    // SAFETY: the caller vouches for the context, the devices are its driver's, and the buffer has the size given.
    unsafe {
        let devices = read_list(|a, b, c| query(context, CL_CONTEXT_DEVICES, a, b, c))?;
        Some(devices.into_iter().filter_map(|device| Some((device, name_of(device)?))).collect())
    }
}
