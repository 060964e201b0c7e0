//! The parameters of kernels that a program gets by loading its own binary again.
//!
//! Intel's runtime tells none for a program from a binary, but it does for the source that the binary came from.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use clforge::cl::ProgramInfo;

use super::kernel::Kernel;
use crate::data::digest;
use crate::play::Objects;
use crate::script::{Arg, Call, Id, kind};

#[derive(Default)]
pub struct Signatures<'t> {
    /// By the digest of the recorded binary, and of this driver's that may take its place.
    of_binaries: HashMap<u64, Rc<[Kernel<'t>]>>,
    pub(super) of_programs: HashMap<Id, Rc<[Kernel<'t>]>>,
}

impl<'t> Signatures<'t> {
    /// For a call that may have given the program binaries, of which it will load those in `reloaded`.
    pub fn collect(&mut self, call: &Call, live: &Objects, reloaded: &HashSet<u64>) -> Option<()> {
        call.binaries.iter().find(|digest| reloaded.contains(digest))?;
        let id = call.object(kind::PROGRAM)?;
        let program = live.program(id)?;
        let kernels = match self.of_programs.get(&id) {
            Some(inherited) => inherited.clone(),
            None => program.create_kernels_in_program().ok()?.iter().map(Kernel::of).collect(),
        };
        let own = program.info(ProgramInfo::BINARIES).ok()?;
        let digests = call.binaries.iter().copied().chain(own.iter().map(|binary| digest(binary)));
        self.of_binaries.extend(digests.map(|digest| (digest, kernels.clone())));
        Some(())
    }

    pub(super) fn load(&mut self, call: &Call) -> Option<()> {
        let binary = call.arg("binaries")?.items().find_map(Arg::bytes)?;
        let kernels = self.of_binaries.get(&digest(binary))?;
        self.of_programs.insert(call.made(kind::PROGRAM)?, kernels.clone());
        Some(())
    }

    /// Fills in what the driver has not told of a kernel that the call has made.
    pub(super) fn complete(&self, call: &Call, kernel: Kernel<'t>) -> Kernel<'t> {
        let is_bare = kernel.params.iter().all(|param| param.name.is_empty());
        let known = call.object(kind::PROGRAM).and_then(|id| self.of_programs.get(&id));
        let origin = known.and_then(|all| all.iter().find(|it| it.name == kernel.name));
        origin.filter(|_| is_bare).cloned().unwrap_or(kernel)
    }
}
