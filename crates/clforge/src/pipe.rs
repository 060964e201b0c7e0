//! Typed pipes.

use std::fmt;
use std::marker::PhantomData;

use crate::cl::{MemInfo, MemObjectType, PipeInfo};
use crate::{DeviceInfo, Error, ErrorKind, MemFlags, Pod, Queue, Result, bounds, cl, invalid};

/// A queue of `T` that one kernel writes and another reads. The host cannot see into it.
pub struct Pipe<T: Pod> {
    mem: cl::Mem,
    queue: Queue,
    packet: PhantomData<T>,
}

impl<T: Pod> Pipe<T> {
    /// An empty pipe with room for `capacity` packets.
    ///
    /// # Errors
    /// If the device has no pipes, or the packets would take more than 2 GiB.
    pub fn new(queue: &Queue, capacity: usize) -> Result<Self> {
        let largest = queue.device().info(DeviceInfo::PIPE_MAX_PACKET_SIZE).unwrap_or(0);
        if largest == 0 {
            return Err(Error::new(ErrorKind::Unavailable, None, "the device has no pipes"));
        }
        let size = u32::try_from(bounds::allocation::<T>(1)?).ok().filter(|size| *size <= largest);
        let size =
            size.ok_or_else(|| invalid(format!("a packet may have {largest} bytes at most")))?;
        let capacity = u32::try_from(capacity)
            .map_err(|_| invalid(format!("{capacity} packets exceed 2 GiB")))?;
        let flags = MemFlags::READ_WRITE | MemFlags::HOST_NO_ACCESS;
        let mem = queue.context().create_pipe(flags, size, capacity, &cl::PipeProperties::new())?;
        Ok(Self { mem, queue: queue.clone(), packet: PhantomData })
    }

    /// Takes a pipe that was made with [`cl`] or by another library.
    ///
    /// # Errors
    /// Unless it is a pipe of the queue's context whose packets are the size of a `T`.
    pub fn from_cl(queue: &Queue, mem: cl::Mem) -> Result<Self> {
        let size = size_of::<T>();
        if mem.info(MemInfo::TYPE)? != MemObjectType::PIPE
            || mem.info(MemInfo::CONTEXT)? != *queue.context()
            || mem.pipe_info(PipeInfo::PACKET_SIZE)? as usize != size
        {
            return Err(invalid(format!(
                "it is not a pipe of {size}-byte packets in the queue's context"
            )));
        }
        Ok(Self { mem, queue: queue.clone(), packet: PhantomData })
    }

    /// The handle, which has every command and gives the raw one.
    #[inline]
    pub fn as_cl(&self) -> &cl::Mem {
        &self.mem
    }

    /// The queue that it belongs to.
    #[inline]
    pub fn queue(&self) -> &Queue {
        &self.queue
    }
}

impl<T: Pod> fmt::Debug for Pipe<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pipe<{}>", std::any::type_name::<T>())
    }
}
