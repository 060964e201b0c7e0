//! What a timeline says about a command on its device.

use std::fmt;

use clforge_api::schema::Schema;
use clforge_trace::DeviceTimes;

use crate::units::{size, time};
use crate::walk::{Detail, KernelArgument, Objects, Step, Work, kind_name};

/// Labels and values, for people.
pub fn of_work(
    step: &Step,
    objects: &Objects,
    work: Work,
    times: &DeviceTimes,
) -> Vec<(String, String)> {
    let mut facts = vec![("enqueued by".to_owned(), step.call.name().to_owned())];
    let mut add = |label: &str, value: &dyn fmt::Display| {
        facts.push((label.to_owned(), value.to_string()));
    };
    add("queued to submit", &time(times.submit_ns.saturating_sub(times.queued_ns)));
    add("submit to start", &time(times.start_ns.saturating_sub(times.submit_ns)));
    match work {
        Work::Kernel(_) => facts.extend(of_launch(step, objects)),
        Work::Transfer(_, Some(bytes)) => add("bytes", &bytes),
        Work::Transfer(_, None) | Work::Other(_) => {}
    }
    facts
}

/// A kernel's shape and arguments.
pub fn of_launch(step: &Step, objects: &Objects) -> Vec<(String, String)> {
    let kernel = step.bits(step.plan.at.kernel).and_then(|kernel| objects.kernel(kernel));
    let arguments = kernel.iter().flat_map(|kernel| &kernel.arguments);
    let schema = step.call.process().schema();
    let arguments =
        arguments.map(|(index, it)| (format!("argument {index}"), describe(it, schema, objects)));
    [("shape".to_owned(), step.launch_shape().to_string())].into_iter().chain(arguments).collect()
}

fn describe(argument: &KernelArgument, schema: &Schema, objects: &Objects) -> String {
    match *argument {
        KernelArgument::Null { size } => format!("NULL, with size {size}"),
        KernelArgument::Pointer { address, .. } => format!("{address:#x}"),
        KernelArgument::Object { handle, kind, made } => {
            let noun = kind_name(schema, kind);
            match objects
                .get(handle, kind)
                .filter(|it| it.made.ordinal == made)
                .map(|it| &it.detail)
            {
                Some(Detail::Memory { bytes: bytes @ 1.., .. }) => {
                    format!("{noun} {handle:#x}, {}", size(*bytes))
                }
                _ => format!("{noun} {handle:#x}"),
            }
        }
        KernelArgument::Value { size, ref start } => match start.get(..size as usize) {
            Some(whole) => clforge_api::Bytes::from(whole).to_string(),
            None => format!("{}... ({size} bytes)", clforge_api::Bytes::from(&start[..])),
        },
    }
}
