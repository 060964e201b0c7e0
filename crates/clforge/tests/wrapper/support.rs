//! What these tests share.

use std::fmt::Debug;
use std::path::Path;
use std::process::Command;

use clforge::{Buffer, ChannelOrder, ChannelType, Image, cl, cl::Mem};
use clforge::{Error, ErrorKind, Kernel, Queue, Result, UserEvent};
use clforge_mock::{Mock, Steer};
pub use clforge_test_support::eventually;
use clforge_test_support::{Driver, on_driver, on_each_driver, on_mock, rlib};

/// Counts up to `rounds` before it adds 1 to each element, which takes a while.
pub const SLOW: &str = "
kernel void slow(global uint *data, uint rounds) {
    volatile uint count = 0;
    while (count < rounds) count++;
    data[get_global_id(0)] += 1;
}";

pub fn on_pocl(body: impl FnOnce(Queue) -> Result<()>) {
    on_driver(Driver::Pocl, || finished(body));
}

pub fn everywhere(body: impl FnOnce(Queue, Driver) -> Result<()>) {
    on_each_driver(|driver| finished(|queue| body(queue, driver)));
}

/// A driver may crash if the process ends while it works.
pub fn finished(body: impl FnOnce(Queue) -> Result<()>) {
    let queue = Queue::open().unwrap();
    body(queue.clone()).unwrap();
    queue.finish().unwrap();
}

/// Afterwards nothing may be left, and nothing may have reached the mock that could crash a driver.
pub fn with_mock(steps: &[Steer], body: impl FnOnce(Mock) -> Result<()>) {
    on_mock(|library: &Path| {
        let mock = Mock::open(library);
        steps.iter().for_each(|step| mock.steer(step.clone()));
        body(mock).unwrap();
        assert_eq!((mock.live(), mock.faults()), (vec![], vec![]));
    });
}

/// The compiler, for a crate that uses this one.
pub fn rustc() -> Command {
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
    let library = rlib("clforge");
    rustc.arg("--edition=2024").arg(format!("--extern=clforge={}", library.display()));
    rustc.arg("-L").arg(library.parent().unwrap()).arg("-L").arg(library.with_file_name("deps"));
    rustc
}

/// Turns on the ways round a driver that CI lacks.
pub fn as_nvidia() -> Steer {
    Steer::Answer("CL_PLATFORM_NAME".into(), b"NVIDIA CUDA\0".into())
}

/// Makes the mock describe each memory object as an image of 8 by 8 pixels.
pub fn as_square(mock: Mock, channel: ChannelType, pixel_bytes: usize) {
    let format = [ChannelOrder::R.raw(), channel.raw()].map(u32::to_ne_bytes).concat();
    for (name, answer) in [
        ("CL_MEM_TYPE", &cl::MemObjectType::IMAGE2D.raw().to_ne_bytes()[..]),
        ("CL_IMAGE_FORMAT", &format),
        ("CL_IMAGE_ELEMENT_SIZE", &pixel_bytes.to_ne_bytes()),
        ("CL_IMAGE_WIDTH", &8_usize.to_ne_bytes()),
        ("CL_IMAGE_HEIGHT", &8_usize.to_ne_bytes()),
    ] {
        mock.steer(Steer::Answer(name.into(), answer.into()));
    }
}

/// Gives each of the mock's events this execution status.
pub fn set_status(mock: Mock, status: i32) {
    mock.steer(Steer::Answer(
        "CL_EVENT_COMMAND_EXECUTION_STATUS".into(),
        status.to_ne_bytes().into(),
    ));
}

/// The commands that the mock has received since it was last asked.
pub fn received(mock: Mock) -> Vec<String> {
    mock.take_received().iter().map(|it| it.call.name().to_owned()).collect()
}

pub fn kernel(queue: &Queue, source: &str) -> Result<Kernel> {
    let program = queue.build(source)?;
    program.kernel(&program.kernel_names()?[0])
}

pub fn bytes(queue: &Queue, len: usize) -> Result<Mem> {
    Buffer::<u8>::zeroed(queue, len)?.into_cl()
}

pub fn square(queue: &Queue) -> Result<Image<u32>> {
    Image::zeroed(queue, [8, 8], ChannelOrder::RGBA, ChannelType::UNORM_INT8)
}

/// Queues in one context, on two sub-devices if there are that many. The devices are never released.
pub fn on_sub_devices(queue: &Queue) -> Result<[Queue; 2]> {
    let equally = cl::DevicePartitionProperties::new().with_equally(1);
    let parts = queue.device().create_sub_devices(&equally)?.leak();
    let parts = &parts[..parts.len().min(2)];
    let context = cl::Context::create_context(&cl::ContextProperties::new(), parts, None)?;
    Ok([
        Queue::in_context(&context, &parts[0])?,
        Queue::in_context(&context, &parts[parts.len() - 1])?,
    ])
}

/// Holds the queue back until the result is dropped.
pub fn gate(queue: &Queue) -> Result<UserEvent> {
    let gate = UserEvent::new(queue.context())?;
    queue.wait_for(gate.event())?;
    Ok(gate)
}

#[track_caller]
pub fn fails(result: Result<impl Debug>, kind: ErrorKind, says: &[&str]) -> Error {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    says.iter().for_each(|part| assert!(error.to_string().contains(part), "{part:?} in {error}"));
    error
}

#[track_caller]
pub fn refused(result: Result<impl Debug>, says: &[&str]) {
    fails(result, ErrorKind::InvalidArgument, says);
}
