//! OpenCL for Rust: typed memory, checked launches and futures, on top of a method for every
//! command in Khronos' registry.
//!
//! ```no_run
//! use clforge::{Buffer, Queue};
//!
//! const SOURCE: &str = "kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }";
//!
//! let queue = Queue::open()?;
//! let mut twice = queue.build(SOURCE)?.kernel("twice")?;
//! let x = Buffer::from_slice(&queue, &[1.0f32, 2.0, 3.0])?;
//! // SAFETY: each work-item touches one element of `x`.
//! unsafe { twice.launch(&queue, x.len(), (&x,)) }?;
//! assert_eq!(x.to_vec()?, [2.0, 4.0, 6.0]);
//! # Ok::<(), clforge::Error>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | Choose a device | [`Queue::open`], [`devices`], [`find_device`] |
//! | Hold data | [`Buffer`], [`Image`], [`Svm`], [`Pipe`] |
//! | Build kernels | [`Queue::build`], [`Compiler`] |
//! | Run them | [`Kernel::launch`] |
//! | Overlap and time work | [`Event`], [`Pending`], [`scope`] |
//! | Call any other command | [`cl`]; search for its C name |
//!
//! A [`Queue`] runs its commands in order, and memory belongs to the queue that it was made on, so
//! there are no wait lists to get wrong. Offsets and lengths count elements. These types need
//! OpenCL 1.2; [`cl`] works from 1.0.
//!
//! | Feature | Adds |
//! |---|---|
//! | `experimental` | `CommandBuffer` and the other extensions that Khronos may still change. It is outside the promise of compatibility. |
//! | `serde` | `Serialize` and `Deserialize` for names, flags and structs |

#![warn(missing_docs, missing_debug_implementations)]

mod bounds;
mod buffer;
#[cfg(feature = "experimental")]
mod command_buffer;
mod device;
mod dims;
mod event;
mod image;
mod kernel;
mod mapped;
mod pending;
mod pipe;
mod program;
mod queue;
mod sampler;
mod scope;
mod svm;

pub use bytemuck::{Pod, Zeroable};
pub use clforge_safe as cl;
use clforge_safe::quirks;
pub use clforge_safe::{
    AddressingMode, BuildLog, ChannelOrder, ChannelType, Context, Device, DeviceInfo, DeviceType,
    Error, ErrorKind, FilterMode, MemFlags, Platform, PlatformInfo, Result, Status,
};
pub use clforge_sys as sys;

pub use self::buffer::{Buffer, Rect, SubBuffer};
#[cfg(feature = "experimental")]
pub use self::command_buffer::{CommandBuffer, Recording};
pub use self::device::{default_device, devices, find_device, platforms};
#[doc(hidden)]
pub use self::device::{find_device_of, lone_number};
pub use self::dims::Dims;
pub use self::event::{Event, EventFuture, Profile, UserEvent};
pub use self::image::Image;
pub use self::kernel::{Arg, Kernel, KernelArg, KernelArgs, Local, NdRange, Null};
pub use self::mapped::{Mapped, MappedMut};
pub use self::pending::Pending;
pub use self::pipe::Pipe;
pub use self::program::{Compiled, Compiler, Program};
pub use self::queue::Queue;
pub use self::sampler::Sampler;
pub use self::scope::{Scope, scope};
pub use self::svm::{Svm, SvmKind};

/// Refuses arguments before the driver sees them.
#[cold]
fn invalid(why: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, None, why)
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/guide.md")]
struct Guide;
