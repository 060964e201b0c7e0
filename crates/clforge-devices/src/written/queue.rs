//! Contexts, queues and the loader's lookup.

use clforge_safe::*;

use super::event::{behind_a_gate, launch_after};
use crate::check::{Outcome, Stop, advanced, ensure, equal, numbers, same, skip_unless};
use crate::rig::{ADVANCE, COUNT};
use crate::{Rig, Test};

const PROFILING: CommandQueueProperties = CommandQueueProperties::PROFILING_ENABLE;

pub fn tests() -> Vec<Test> {
    let constructors = [
        "clCreateCommandQueue",
        "clCreateCommandQueueWithProperties",
        "clCreateCommandQueueWithPropertiesKHR",
    ];
    vec![
        Test::one("queue.context_from_type", "A context of a type has the device", from_type),
        Test::over("queue.create", "A queue has its properties, and works", constructors, create),
        Test::one("queue.set_property", "Profiling can be turned on later", set_property),
        Test::one("queue.out_of_order", "Events order an out-of-order queue", out_of_order),
        Test::one("queue.threads", "Four threads use a queue each, at once", threads).spoiling(),
        Test::one("queue.lookup", "The lookup finds what exists", lookup),
    ]
}

fn from_type(rig: &Rig) -> Outcome {
    let properties = ContextProperties::new().with_platform(&rig.platform);
    let kind = rig.device.info(DeviceInfo::TYPE)?;
    let context = Context::create_context_from_type(&properties, kind, None)?;
    ensure(context.info(ContextInfo::DEVICES)?.contains(&rig.device), "the device is not in it")
}

fn create(rig: &Rig, command: &str) -> Outcome {
    rig.needs(command)?;
    let (context, device) = (&rig.context, &rig.device);
    let queue = match command {
        "clCreateCommandQueue" => context.create_command_queue(device, PROFILING)?,
        "clCreateCommandQueueWithProperties" => {
            let properties = QueueProperties::new().with_properties(PROFILING);
            context.create_command_queue_with_properties(device, &properties)?
        }
        _ => {
            let properties = QueuePropertiesKhr::new().with_properties(PROFILING);
            context.create_command_queue_with_properties_khr(device, &properties)?
        }
    };
    equal("CL_QUEUE_PROPERTIES", queue.info(CommandQueueInfo::PROPERTIES)?, PROFILING)?;
    let buffer = rig.buffer(&[0_u8; 4])?;
    queue.write_buffer(&buffer, 0, &[1, 2, 3, 4], NoEvent::NOW)?;
    queue.finish()?;
    same("the buffer", &rig.read(&buffer)?, &[1_u8, 2, 3, 4])
}

fn set_property(rig: &Rig) -> Outcome {
    // SAFETY: the queue is this thread's, and its order does not change.
    let before = match unsafe { rig.queue.set_command_queue_property(PROFILING, true) } {
        // Any error is allowed.
        Err(_) if rig.offer.has("CL_VERSION_1_1") => {
            return Err(Stop::Skip("needs a command that is optional after OpenCL 1.0".to_owned()));
        }
        result => result?,
    };
    equal("the old properties", before, CommandQueueProperties::empty())?;
    equal("CL_QUEUE_PROPERTIES", rig.queue.info(CommandQueueInfo::PROPERTIES)?, PROFILING)
}

fn out_of_order(rig: &Rig) -> Outcome {
    let any_order = CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let has = rig.device.info(DeviceInfo::QUEUE_PROPERTIES)?.contains(any_order);
    skip_unless(has, "out-of-order queues")?;
    let (queue, data) = (rig.new_queue(any_order)?, numbers(COUNT, 1));
    // A first launch may take long to start, as if it were waiting.
    rig.check_advance(&rig.program(ADVANCE)?)?;
    let buffer = rig.buffer(&data)?;
    let kernels: Vec<_> =
        (2..10).map(|factor| rig.advance(&buffer, factor)).collect::<Outcome<_>>()?;
    behind_a_gate(rig, |gate| {
        kernels.iter().try_fold(gate.clone(), |last, kernel| launch_after(&queue, kernel, &last))
    })?;
    let expected = (2..10).fold(data, |data, factor| advanced(&data, factor));
    queue.finish()?;
    same("the buffer", &rig.read(&buffer)?, &expected)
}

fn threads(rig: &Rig) -> Outcome {
    rig.needs_provider("CL_VERSION_1_1")?;
    let work = |queue: &CommandQueue, buffer: &Mem, thread: u32| {
        (0..20).try_for_each(|round| {
            let (data, mut back) = (crate::check::noise(COUNT, 100 * thread + round), [0; COUNT]);
            queue.write_buffer(buffer, 0, &data, NoEvent::NOW)?;
            queue.read_buffer(buffer, 0, &mut back, NoEvent::NOW)?;
            same("a thread's buffer", &back, &data)
        })
    };
    std::thread::scope(|scope| {
        let start = |thread| -> Outcome<_> {
            let queue = rig.new_queue(CommandQueueProperties::empty())?;
            let buffer = rig.buffer(&[0_u8; COUNT])?;
            Ok(scope.spawn(move || work(&queue, &buffer, thread)))
        };
        let threads: Vec<_> = (0..4).map(start).collect::<Outcome<_>>()?;
        threads.into_iter().try_for_each(|thread| thread.join().expect("the work does not panic"))
    })
}

fn lookup(rig: &Rig) -> Outcome {
    // Either answer is allowed for an unknown name.
    const UNKNOWN: &str = "clNoSuchFunctionCLFORGE";
    extension_function_address(UNKNOWN)?;
    rig.needs("clGetExtensionFunctionAddressForPlatform")?;
    let is_found = |name| rig.platform.extension_function_address_for_platform(name);
    is_found(UNKNOWN)?;
    // An experimental extension of another revision has other functions.
    let is_offered = |command: &&schema::Command| {
        !command.provider.starts_with("CL_VERSION_")
            && command.role != Some(schema::Role::Loader)
            && command.name != super::usm::WITHDRAWN
            && rig.offer.has(&command.provider)
            && rig.other_revision(&command.provider).is_none()
    };
    let offered = schema::SCHEMA.commands.iter().filter(is_offered).map(|it| &*it.name);
    let missing: Vec<_> =
        offered.filter(|name| !is_found(name).is_ok_and(|it| !it.is_null())).collect();
    ensure(missing.is_empty(), format!("the lookup does not find {}", missing.join(", ")))
}
