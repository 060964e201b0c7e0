//! Lines for scripts: a call's own JSON form, with what the trace adds to it.

use std::io;

use clforge_api::Status;
use clforge_trace::{Execution, RawCall};
use serde_json::json;

use super::numbers::Numbers;

#[derive(Default)]
pub struct Printer {
    /// The process and thread of the last line, and their fields.
    context: (Option<(usize, u32)>, String),
}

impl Printer {
    pub fn line(&mut self, call: &RawCall, numbers: Numbers, out: &mut Vec<u8>) -> io::Result<()> {
        let (process, tid) = (call.process(), call.tid());
        if self.context.0.replace((process.position(), tid)) != Some((process.position(), tid)) {
            self.context.1 = format!(
                r#","process":{},"host":{},"rank":{},"pid":{},"tid":{tid}"#,
                process.position(),
                json!(process.host()),
                json!(process.rank()),
                process.pid()
            );
        }
        serde_json::to_writer(&mut *out, &call.decode())?;
        // Opens the object again.
        out.pop();
        field("failed", &call.failed(), out)?;
        out.extend_from_slice(self.context.1.as_bytes());
        field("call", &numbers.call, out)?;
        if let Some(launch) = numbers.launch {
            field("launch", &launch, out)?;
            field("kernel_name", &call.kernel_name(), out)?;
        }
        if call.is_callback() {
            field("callback", &true, out)?;
        }
        if call.depth() > 0 {
            field("depth", &call.depth(), out)?;
        }
        if let Some(execution) = call.execution() {
            field("execution", &OnDevice::from(execution), out)?;
        }
        out.extend_from_slice(b"}\n");
        Ok(())
    }
}

fn field(name: &str, value: &impl serde::Serialize, out: &mut Vec<u8>) -> io::Result<()> {
    out.extend([",\"", name, "\":"].into_iter().flat_map(str::bytes));
    Ok(serde_json::to_writer(out, value)?)
}

/// All is null for a command that was not seen to end.
#[derive(Default, serde::Serialize)]
struct OnDevice {
    status: Option<Status>,
    queued_ns: Option<u64>,
    submit_ns: Option<u64>,
    start_ns: Option<u64>,
    end_ns: Option<u64>,
}

impl From<Execution> for OnDevice {
    fn from(execution: Execution) -> Self {
        let status = execution.status();
        match execution {
            Execution::Timed(times) => Self {
                status,
                queued_ns: Some(times.queued_ns),
                submit_ns: Some(times.submit_ns),
                start_ns: Some(times.start_ns),
                end_ns: Some(times.end_ns),
            },
            _ => Self { status, ..Self::default() },
        }
    }
}
