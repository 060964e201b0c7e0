//! Lets go of an ended command's event at once. Its outputs wait for a call or a callback of the program's, whose
//! record takes the note.
//!
//! This has a lock of its own. If the driver's thread waited while data is stored, the program would find a command
//! ended that still holds its buffers.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use clforge_sys::{CL_COMPLETE, cl_int};
use clforge_trace::write::Mutex;

use super::event::Event;
use crate::ending::Listener;
use crate::process::Process;

#[derive(Default)]
pub(super) struct Prompt(Mutex<Commands>);

/// The pending commands, by serial number.
#[derive(Default)]
struct Commands {
    /// All of them: the callback must not return while the sweeper is still letting go of its event.
    events: BTreeMap<u64, Weak<Event>>,
    /// With their last statuses.
    let_go: BTreeMap<u64, cl_int>,
}

impl Prompt {
    /// It is due before the command is in the table.
    pub fn enter(&self, serial: u64, event: &Arc<Event>) {
        self.0.lock().events.insert(serial, Arc::downgrade(event));
    }

    /// It is due once the outputs have been stored or given up, so that no callback goes ahead without them.
    pub fn forget(&self, serial: u64) {
        let mut commands = self.0.lock();
        commands.events.remove(&serial);
        commands.let_go.remove(&serial);
    }

    pub fn let_go(&self, serial: u64, event: &Event, status: cl_int) {
        let mut commands = self.0.lock();
        if commands.events.contains_key(&serial) {
            commands.let_go.entry(serial).or_insert(status);
        }
        drop(commands);
        event.let_go(status);
    }

    pub fn unstored(&self) -> BTreeMap<u64, cl_int> {
        self.0.lock().let_go.clone()
    }
}

impl Listener for Prompt {
    fn ended(process: &Process, serial: u64, told: cl_int) {
        let Some(prompt) = process.contents.as_ref().map(|it| &it.prompt) else { return };
        let Some(event) = prompt.0.lock().events.get(&serial).and_then(Weak::upgrade) else {
            return;
        };
        // A forked child is also told of its parent's commands, which had the same numbers.
        if let status @ ..=CL_COMPLETE = event.status_in_its_callback(told) {
            prompt.let_go(serial, &event, status);
        }
    }
}
