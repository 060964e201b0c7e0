//! How kernels read images.

use crate::{AddressingMode, ErrorKind, FilterMode, Queue, Result, cl};

/// Says what a kernel reads between an image's pixels and beyond its edges.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "cl_sampler")]
pub struct Sampler(cl::Sampler);

impl Sampler {
    /// A sampler whose coordinates count pixels.
    pub fn new(queue: &Queue, addressing: AddressingMode, filter: FilterMode) -> Result<Self> {
        Self::create(queue, false, addressing, filter)
    }

    /// A sampler whose coordinates go from 0 to 1.
    pub fn normalized(
        queue: &Queue,
        addressing: AddressingMode,
        filter: FilterMode,
    ) -> Result<Self> {
        Self::create(queue, true, addressing, filter)
    }

    fn create(
        queue: &Queue,
        normalized: bool,
        addressing: AddressingMode,
        filter: FilterMode,
    ) -> Result<Self> {
        let properties = cl::SamplerProperties::new()
            .with_normalized_coords(normalized)
            .with_addressing_mode(addressing)
            .with_filter_mode(filter);
        match queue.context().create_sampler_with_properties(&properties) {
            Err(error) if error.kind() == ErrorKind::Unavailable => {
                queue.context().create_sampler(normalized, addressing, filter).map(Self)
            }
            created => created.map(Self),
        }
    }

    /// Takes a sampler that was made with [`cl`] or by another library.
    pub fn from_cl(sampler: cl::Sampler) -> Self {
        Self(sampler)
    }

    /// The handle, which has every command and gives the raw one.
    #[inline]
    pub fn as_cl(&self) -> &cl::Sampler {
        &self.0
    }
}
