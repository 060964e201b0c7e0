//! One emitter for each output. Each reads only the model, and none names a command.

mod api;
mod coverage;
mod docs;
mod mock;
mod package;
mod rust;
mod safe;
mod sys;
mod thapi;
mod tracer;

use std::path::Path;
use std::{panic, thread};

use crate::model::Model;
use crate::output::{Files, MARKER};
use crate::problem::Result;

const EMITTERS: &[fn(&Model) -> Files] = &[
    sys::emit,
    api::emit,
    api::emit_records,
    api::emit_schema,
    safe::emit,
    mock::emit,
    thapi::emit,
    coverage::emit,
    tracer::emit,
];

/// Everything under `generated/` but the model's own file, for the repository at `root`.
pub fn all(model: &Model, root: &Path) -> Result<Files> {
    let mut files = package::support_files(root)?;
    thread::scope(|scope| {
        let running: Vec<_> = EMITTERS.iter().map(|emit| scope.spawn(|| emit(model))).collect();
        for emitter in running {
            files.extend(emitter.join().unwrap_or_else(|payload| panic::resume_unwind(payload)));
        }
    });
    Ok(files)
}

/// The first line of a generated file, without its comment sign.
pub fn header(model: &Model) -> String {
    let [major, minor] = model.version();
    format!("{MARKER} from Khronos' registry of OpenCL {major}.{minor}. Do not edit.")
}
