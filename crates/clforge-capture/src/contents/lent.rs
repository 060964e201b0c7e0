//! Host memory that the program has lent to a buffer or an image, and may free in its destructor callback.

use clforge_sys::*;
use clforge_trace::contents::{Layout, Note, Span};

use super::objects::span;
use crate::query::read_list;
use crate::{Call, attach};

impl Call {
    /// For an object that is getting a destructor callback, in which the driver can no longer be asked about it.
    ///
    /// # Safety
    /// The object must be one that the program may pass to the driver.
    pub unsafe fn watch_memory(&mut self, object: cl_mem) {
        let Some(state) = self.contents() else { return };
        // SAFETY: the caller vouches for the object.
        let Some(memory) = (unsafe { lent_to(object) }) else { return };
        let objects = &mut state.lock().objects;
        // The free of an allocation is a call of its own.
        if objects.allocation(memory.address).is_none() {
            objects.lent.insert(object.addr(), memory);
        }
    }

    /// It is due before the program's destructor callback. A result that is still in the memory is given up, or
    /// another thread could be copying it while it is freed.
    pub fn memory_given_back(&mut self, object: cl_mem) {
        let Some(state) = self.contents() else { return };
        let state = &mut *state.lock();
        let Some(memory) = state.objects.lent.remove(&object.addr()) else { return };
        // They stay pending, since the driver may be holding the locks of their events.
        for serial in state.pending.filling([&memory]) {
            self.note_contents(&Note::Finished(serial, Vec::new()));
        }
        state.pending.give_up(&memory);
    }
}

/// Nothing for a part of another object, whose memory outlives it.
///
/// # Safety
/// The object must be valid.
unsafe fn lent_to(object: cl_mem) -> Option<Span> {
    let query = attach::loader()?.clGetMemObjectInfo?;
    // SAFETY: the caller vouches for the object, and the buffer has the size given.
    let ask = |name| read_list::<usize>(|a, b, c| unsafe { query(object, name, a, b, c) })?.pop();
    let host = ask(CL_MEM_HOST_PTR).filter(|_| ask(CL_MEM_ASSOCIATED_MEMOBJECT) == Some(0))?;
    span(std::ptr::with_exposed_provenance::<u8>(host), Layout::linear(0, ask(CL_MEM_SIZE)?))
}
