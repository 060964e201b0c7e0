//! The numbers by which the other subcommands name a call.

use clforge_api::schema::Role;
use clforge_trace::RawCall;

/// Both count within a process, from 1.
#[derive(Clone, Copy)]
pub struct Numbers {
    pub call: u64,
    pub launch: Option<u64>,
}

/// Of one process, so far.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub calls: u64,
    launches: u64,
}

impl Counts {
    pub fn next(&mut self, call: &RawCall) -> Numbers {
        let is_launch = call.command().role == Some(Role::Launch);
        self.calls += 1;
        self.launches += u64::from(is_launch);
        Numbers { call: self.calls, launch: is_launch.then_some(self.launches) }
    }
}
