//! Enqueued frees that a user event may be holding back, so that their blocks can still be used.
//!
//! Which commands wait for which is not followed: any user event that is older than a free and not yet set will do.

use std::collections::BTreeSet;

use clforge_api::schema::Role;

use super::Skip;
use crate::walk::{Object, Objects, Step};

#[derive(Default)]
pub struct HeldFrees {
    /// The ordinals of the calls that made them.
    unset_events: BTreeSet<u64>,
    /// The ordinals of the enqueues that are later than the first of those.
    frees: BTreeSet<u64>,
    has_excused: bool,
}

impl HeldFrees {
    pub fn follow(&mut self, step: &Step, objects: &Objects) {
        match step.call.command().role.filter(|_| step.call.succeeded()) {
            Some(Role::CreateUserEvent) => drop(self.unset_events.insert(step.ordinal)),
            Some(Role::SetUserEventStatus) => {
                for &input in &step.plan.inputs {
                    for event in step.handles(input) {
                        self.unset_events.remove(&objects.identity(event, input.kind));
                    }
                }
                self.frees = self.frees.split_off(self.unset_events.first().unwrap_or(&u64::MAX));
            }
            Some(Role::SharedFree) if step.plan.enqueues && !self.unset_events.is_empty() => {
                self.frees.insert(step.ordinal);
            }
            _ => {}
        }
    }

    /// Whether a use of this freed block is let pass.
    pub fn excuses(&mut self, block: &Object) -> bool {
        let may_be_held = self.frees.contains(&block.released_by);
        self.has_excused |= may_be_held;
        may_be_held
    }

    pub fn skipped(&self) -> Option<Skip> {
        self.has_excused.then_some((
            "the use of SVM after its free was enqueued",
            "a user event may have held the free back",
        ))
    }
}
