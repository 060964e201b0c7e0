//! An update of a command buffer's launch may give sizes with a `work_dim` of zero, which means the launch's own.

use std::collections::BTreeMap;

use clforge_trace::write::Mutex;

use crate::process::Process;
use crate::{Call, Encoder};

/// By the launch's mutable handle.
pub type Dimensions = Mutex<BTreeMap<usize, u32>>;

impl Call {
    /// For a launch that has succeeded, and may have put its handle at `place`.
    pub fn note_dimensions<T>(&mut self, place: *const *mut T, dimensions: u32) {
        if let Some(launch) = self.read(place).filter(|_| self.recorded) {
            self.process().dimensions.lock().insert(launch.addr(), dimensions);
        }
    }

    /// For a call that has succeeded, and has given a copy of each of `count` commands. It is due whatever the
    /// filter, or a copy could keep the number of an earlier launch at its address.
    pub fn copy_dimensions<T>(
        &mut self,
        commands: *const *mut T,
        copies: *const *mut T,
        count: u32,
    ) {
        for index in 0..count as usize {
            let pair = [commands, copies].map(|list| self.read(list.wrapping_add(index)));
            let [Some(command), Some(copy)] = pair else { return };
            let mut known = self.process().dimensions.lock();
            match known.get(&command.addr()).copied() {
                Some(dimensions) => known.insert(copy.addr(), dimensions),
                None => known.remove(&copy.addr()),
            };
        }
    }
}

impl Encoder<'_, '_> {
    /// They stay unread if their number is not known, as when a filter has left the launch out.
    pub fn updated_sizes<T>(&mut self, sizes: *const usize, dimensions: u32, launch: *mut T) {
        let noted = || Process::started()?.dimensions.lock().get(&launch.addr()).copied();
        match Some(dimensions).filter(|given| *given > 0).or_else(noted) {
            Some(dimensions) => self.array(sizes, dimensions.min(3) as usize),
            None => self.unread(sizes),
        }
    }
}
