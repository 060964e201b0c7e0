//! One command that uses memory which the host can reach, from its call to its place among the pending.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use clforge_sys::*;
use clforge_trace::contents::{Layout, Note, Span};
use clforge_trace::write::Mutex;

use super::State;
use super::event::Event;
use super::objects::{Allocation, Mapping, Sharing, span};
use super::pending::{Blocked, Pending};
use crate::Call;

/// How much memory a pointer stands for, in the terms of the command's parameters.
#[derive(Clone, Copy)]
pub enum Extent {
    Bytes(usize),
    /// The origin may be null. If there is an image, the region counts its pixels.
    Region {
        origin: *const usize,
        region: *const usize,
        pitches: [usize; 2],
        image: cl_mem,
    },
}

pub struct Work {
    state: &'static Mutex<State>,
    serial: u64,
    spans: Vec<Span>,
    /// The positions of the spans whose contents the command takes.
    inputs: Vec<usize>,
    /// Memory that the command takes away from the host.
    withdrawn: Vec<Span>,
    /// The mapping that it ends, which lives on if the driver refuses.
    unmapped: Option<((usize, usize), Mapping)>,
    /// The spans are whole allocations, which the program and a kernel both write.
    is_launch: bool,
    /// The event, if nobody else wants it.
    event: cl_event,
}

impl Work {
    pub fn reads(&mut self, call: &mut Call, pointer: *const c_void, extent: Extent) {
        if let Some(span) = self.reachable(call, pointer, extent) {
            self.inputs.push(self.spans.len());
            self.spans.push(span);
            self.reads_gaps(extent);
        }
    }

    pub fn writes(&mut self, call: &mut Call, pointer: *const c_void, extent: Extent) {
        if let Some(span) = self.reachable(call, pointer, extent) {
            self.spans.push(Span { is_output: true, ..span });
            // A driver that puts the layers elsewhere leaves old bytes in the span.
            self.reads_gaps(extent);
        }
    }

    /// Without a kernel it stands for a command buffer, which may reach any allocation.
    pub fn launches(&mut self, kernel: Option<cl_kernel>) {
        let objects = &self.state.lock().objects;
        for start in objects.reached_by(kernel) {
            self.inputs.push(self.spans.len());
            self.spans.push(Span { is_output: true, ..objects.allocations[&start].whole.clone() });
        }
        self.is_launch = true;
    }

    /// The object is null for SVM.
    pub fn unmaps(&mut self, object: cl_mem, pointer: *const c_void) {
        let objects = &mut self.state.lock().objects;
        let key = (pointer.addr(), object.addr());
        let Some(mapping) = objects.mappings.get_mut(&key).and_then(Vec::pop) else { return };
        let (span, is_writable) = (mapping.span.clone(), mapping.is_writable);
        self.unmapped = Some((key, mapping));
        if objects.mappings[&key].is_empty() {
            objects.mappings.remove(&key);
        }
        objects.set_known(span.address, None);
        self.withdrawn.push(span.clone());
        if is_writable {
            self.inputs.push(self.spans.len());
            self.spans.push(span);
        }
    }

    pub fn frees(&mut self, pointer: *const c_void) {
        let allocation = self.state.lock().objects.free(pointer.addr());
        self.withdrawn.extend(allocation.map(|allocation| allocation.whole));
    }

    pub fn frees_each(&mut self, call: &mut Call, pointers: *const *mut c_void, count: usize) {
        let pointers = (0..count).map_while(|index| call.read(pointers.wrapping_add(index)));
        pointers.for_each(|pointer| self.frees(pointer));
    }

    /// For a call that has returned the mapping.
    pub fn mapped(
        &mut self,
        call: &mut Call,
        (object, pointer): (cl_mem, *const c_void),
        extent: Extent,
        flags: cl_map_flags,
    ) {
        let Some(span) = span(pointer, self.layout(call, extent)) else { return };
        let state = &mut *self.state.lock();
        let mapping = Mapping { span: span.clone(), is_writable: flags != CL_MAP_READ };
        state.objects.mappings.entry((pointer.addr(), object.addr())).or_default().push(mapping);
        // Old contents that nobody reads matter only to the search for stored pointers.
        let is_wanted =
            flags != CL_MAP_WRITE_INVALIDATE_REGION || !state.objects.allocations.is_empty();
        // The host writes fine-grained memory unseen, and its map brings nothing that was not there.
        let is_fine = |it: &Allocation| object.is_null() && it.sharing == Sharing::Always;
        let is_output = is_wanted && !state.objects.allocation(span.address).is_some_and(is_fine);
        self.serial = state.next_serial();
        self.spans = vec![Span { is_output, ..span }];
        call.note_contents(&Note::After(self.serial, self.spans.clone()));
    }

    /// Where the driver should put the event.
    #[inline(always)]
    pub fn event_place(work: &mut Option<Box<Self>>, place: *mut cl_event) -> *mut cl_event {
        match work {
            Some(work) if place.is_null() => &raw mut work.event,
            _ => place,
        }
    }

    /// For the span that was added last.
    fn reads_gaps(&mut self, extent: Extent) {
        if let Extent::Region { image, pitches, .. } = extent
            && let Some(image) = self.state.lock().objects.images.get(&image.addr()).copied()
            && let Some(whole) = self.spans.last().and_then(|span| image.with_gaps(span, pitches))
        {
            self.inputs.push(self.spans.len());
            self.spans.push(whole);
        }
    }

    fn reachable(&self, call: &mut Call, pointer: *const c_void, extent: Extent) -> Option<Span> {
        let span = span(pointer, self.layout(call, extent))?;
        let objects = &mut self.state.lock().objects;
        objects.set_known(span.address, None);
        objects.can_reach(&span).then_some(span)
    }

    fn layout(&self, call: &mut Call, extent: Extent) -> Option<Layout> {
        let (origin, region, pitches, image) = match extent {
            Extent::Bytes(size) => return Layout::linear(0, size),
            Extent::Region { origin, region, pitches, image } => (origin, region, pitches, image),
        };
        let size = call.read(region.cast())?;
        if image.is_null() {
            return Layout::new(call.read(origin.cast())?, size, pitches);
        }
        let image = *self.state.lock().objects.images.get(&image.addr())?;
        Layout::pixels(image.pixel_bytes, image.is_1d_array, size, pitches)
    }

    fn start(&mut self, call: &mut Call) {
        if self.spans.is_empty() && self.withdrawn.is_empty() {
            return;
        }
        // An earlier command may still be filling this memory.
        let touched = self.spans.iter().chain(&self.withdrawn);
        let running = call.settle(self.state, |pending| pending.filling(touched));

        let state = &mut *self.state.lock();
        let outputs = self.spans.iter().filter(|span| span.is_output);
        outputs.chain(&self.withdrawn).for_each(|lost| state.pending.give_up(lost));
        let mut noted = self.spans.clone();
        for &position in &self.inputs {
            let span = &mut self.spans[position];
            if !running.iter().any(|filled| filled.overlaps(span)) {
                span.data = call.take(&mut state.store, span);
            }
            if !(self.is_launch && call.is_known(&state.objects, span)) {
                noted[position].data.clone_from(&span.data);
            }
            if self.is_launch {
                state.objects.set_known(span.address, None);
            }
        }
        self.serial = state.next_serial();
        call.note_contents(&Note::Before(self.serial, noted));
        if !state.gates.is_empty() && self.leaves_inputs_alone() {
            let (spans, inputs) = (self.spans.clone(), self.inputs.clone());
            state.blocked.insert(self.serial, Blocked { spans, inputs });
        }
    }

    /// Whether it has inputs that may be stored again without knowing if it has started.
    fn leaves_inputs_alone(&self) -> bool {
        let is_filled = |input| self.spans.iter().any(|it| it.is_output && it.overlaps(input));
        !self.inputs.is_empty()
            && self.withdrawn.is_empty()
            && !self.inputs.iter().any(|position| is_filled(&self.spans[*position]))
    }
}

impl Call {
    /// Stores the inputs of the command that `describe` tells of.
    #[inline(always)]
    pub fn work(&mut self, describe: impl FnOnce(&mut Self, &mut Work)) -> Option<Box<Work>> {
        let mut work = new_work(self.contents()?);
        describe(self, &mut work);
        work.start(self);
        Some(work).filter(|work| !(work.is_launch && work.spans.is_empty()))
    }

    /// Follows the command, if the driver has taken it.
    ///
    /// # Safety
    /// If it has, the event at `place` must be valid.
    #[inline(never)]
    pub unsafe fn enqueued(&mut self, mut work: Box<Work>, status: i32, place: *mut cl_event) {
        if let Some(blocked) = work.state.lock().blocked.remove(&work.serial) {
            work.spans = blocked.spans;
        }
        if status != CL_SUCCESS {
            if let Some((key, mapping)) = work.unmapped {
                work.state.lock().objects.mappings.entry(key).or_default().push(mapping);
            }
            return;
        }
        let Some(event) = self.read(place) else { return };
        let held = self.process().held;
        // SAFETY: the caller vouches for the event, and one in `work` is nobody else's.
        let Some(event) = (unsafe { Event::hold(event, event != work.event, held) }) else {
            return;
        };
        let Work { state, serial, spans, inputs, is_launch, .. } = *work;
        let has_outputs = spans.iter().any(|span| span.is_output);
        if !has_outputs && (inputs.is_empty() || state.lock().gates.is_empty()) {
            return;
        }
        let read = inputs.is_empty().then(|| spans.clone());
        let event = Arc::new(event.with_its_quirks(state));
        let pending = Pending {
            lane: self.lane(&event),
            event: event.clone(),
            spans,
            inputs,
            is_awaited: is_launch,
            is_held_launch: false,
        };
        self.prompt().inspect(|prompt| prompt.enter(serial, &event));
        state.lock().pending.insert(serial, pending);
        event.let_go_promptly(serial);
        drop(event);
        if is_launch {
            // Once the program goes on, its own writes can no longer be told from the kernel's.
            let running = self.settle(state, |_| [serial].into());
            if let Some(pending) = state.lock().pending.get_mut(serial) {
                (pending.is_awaited, pending.is_held_launch) = (false, running.is_empty());
            }
        } else if let Some(spans) = read {
            self.store_backing(state, serial, spans);
        }
    }
}

#[inline(never)]
fn new_work(state: &'static Mutex<State>) -> Box<Work> {
    let (spans, inputs, withdrawn, unmapped) = Default::default();
    Box::new(Work {
        state,
        serial: 0,
        spans,
        inputs,
        withdrawn,
        unmapped,
        is_launch: false,
        event: null_mut(),
    })
}
