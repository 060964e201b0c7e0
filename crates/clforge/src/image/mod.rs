//! Typed images.

mod buffer;
mod copy;
mod fill;

use std::marker::PhantomData;
use std::{fmt, ptr};

use bytemuck::{cast_slice, cast_slice_mut};

use crate::cl::{self, ImageDesc, ImageFormat, ImageInfo, MemInfo, MemObjectType, NoEvent};
use crate::{ChannelOrder, ChannelType, DeviceInfo, Dims, Error, ErrorKind, MemFlags, Pod};
use crate::{Queue, Result, Status, invalid};

const PACKED_RGB: [ChannelType; 3] =
    [ChannelType::UNORM_SHORT_565, ChannelType::UNORM_SHORT_555, ChannelType::UNORM_INT_101010];

/// An image on the device, which belongs to one [`Queue`]. The host sees each pixel as a `P`, such
/// as `[u8; 4]` for `RGBA` and `UNORM_INT8`.
///
/// The last dimension of an array of images counts its layers. Making an image waits for the queue.
///
/// In a format that the device can only read, as sRGB often is, kernels may not write it.
pub struct Image<P: Pod> {
    mem: cl::Mem,
    queue: Queue,
    kind: MemObjectType,
    size: Dims,
    pixel: PhantomData<P>,
}

impl<P: Pod> Image<P> {
    /// An image of zeroes, with as many dimensions as `size` has.
    ///
    /// # Errors
    /// If the device lacks the format, or a `P` is not the size of its pixels.
    pub fn zeroed(
        queue: &Queue,
        size: impl Into<Dims>,
        order: ChannelOrder,
        channel: ChannelType,
    ) -> Result<Self> {
        let size = size.into();
        let kinds = [MemObjectType::IMAGE1D, MemObjectType::IMAGE2D, MemObjectType::IMAGE3D];
        Self::create(queue, kinds[size.as_slice().len() - 1], size, order, channel)
    }

    /// An array of images of zeroes, of `[width, layers]` or `[width, height, layers]`.
    pub fn zeroed_array(
        queue: &Queue,
        size: impl Into<Dims>,
        order: ChannelOrder,
        channel: ChannelType,
    ) -> Result<Self> {
        let size = size.into();
        let kind = match size.as_slice() {
            [_, _] => MemObjectType::IMAGE1D_ARRAY,
            [_, _, _] => MemObjectType::IMAGE2D_ARRAY,
            _ => return Err(invalid("the size of an array of images must end with its layers")),
        };
        Self::create(queue, kind, size, order, channel)
    }

    /// An image with a copy of `pixels`, row after row.
    pub fn from_pixels(
        queue: &Queue,
        size: impl Into<Dims>,
        order: ChannelOrder,
        channel: ChannelType,
        pixels: &[P],
    ) -> Result<Self> {
        let image = Self::zeroed(queue, size, order, channel)?;
        image.write(0, image.size, pixels)?;
        Ok(image)
    }

    fn create(
        queue: &Queue,
        kind: MemObjectType,
        size: Dims,
        order: ChannelOrder,
        channel: ChannelType,
    ) -> Result<Self> {
        let format = ImageFormat { image_channel_order: order, image_channel_data_type: channel };
        let image = Self::unfilled(queue, kind, size, format)?;
        image.fill_bits([[0; 3], image.size.region()], [0; 4])?;
        // Through `as_cl` any queue can read it, even before the fill.
        queue.finish()?;
        Ok(image)
    }

    /// Its pixels must be written before anything reads them.
    fn unfilled(
        queue: &Queue,
        kind: MemObjectType,
        size: Dims,
        format: ImageFormat,
    ) -> Result<Self> {
        if !queue.device().info(DeviceInfo::IMAGE_SUPPORT)? {
            return Err(Error::new(ErrorKind::Unavailable, None, "the device has no images"));
        }
        if size.volume() == 0 || size.volume().saturating_mul(size_of::<P>()) > isize::MAX as usize
        {
            return Err(invalid(format!("no image can have a size of {:?}", size.as_slice())));
        }
        let [image_width, second, third] = size.origin();
        let [image_height, image_depth, image_array_size] = match kind {
            MemObjectType::IMAGE1D_ARRAY => [0, 0, second],
            MemObjectType::IMAGE2D_ARRAY => [second, 0, third],
            _ => [second, third, 0],
        };
        let ImageFormat { image_channel_order: order, image_channel_data_type: channel } = format;
        // Oclgrind makes such an image, but does not fill it.
        if PACKED_RGB.contains(&channel)
            && ![ChannelOrder::RGB, ChannelOrder::RGBx].contains(&order)
        {
            return Err(invalid(format!(
                "{channel} packs red, green and blue, so it cannot be {order}"
            )));
        }
        let description = ImageDesc {
            image_type: kind,
            image_width,
            image_height,
            image_depth,
            image_array_size,
            ..ImageDesc::default()
        };
        // SAFETY: there is no host memory, and the description names no object.
        let create = |flags| unsafe {
            queue.context().create_image(flags, &format, &description, ptr::null_mut())
        };
        let mem = create(MemFlags::READ_WRITE).or_else(|error| match error.status() {
            Some(Status::IMAGE_FORMAT_NOT_SUPPORTED) => create(MemFlags::READ_ONLY),
            _ => Err(error),
        });
        Self::from_cl(queue, mem.map_err(|error| error.about(format))?)
    }

    /// Takes an image that was made with [`cl`] or by another library.
    ///
    /// # Errors
    /// Unless it is an image of the queue's context whose pixels are the size of a `P`.
    pub fn from_cl(queue: &Queue, mem: cl::Mem) -> Result<Self> {
        let kind = mem.info(MemInfo::TYPE)?;
        let side = |name| mem.image_info(name);
        let (width, height) = (ImageInfo::WIDTH, ImageInfo::HEIGHT);
        let size = match kind {
            MemObjectType::IMAGE1D | MemObjectType::IMAGE1D_BUFFER => side(width)?.into(),
            MemObjectType::IMAGE1D_ARRAY => [side(width)?, side(ImageInfo::ARRAY_SIZE)?].into(),
            MemObjectType::IMAGE2D => [side(width)?, side(height)?].into(),
            MemObjectType::IMAGE2D_ARRAY => {
                [side(width)?, side(height)?, side(ImageInfo::ARRAY_SIZE)?].into()
            }
            MemObjectType::IMAGE3D => [side(width)?, side(height)?, side(ImageInfo::DEPTH)?].into(),
            _ => return Err(invalid(format!("{kind} is not an image"))),
        };
        if mem.info(MemInfo::CONTEXT)? != *queue.context() {
            return Err(invalid("the image belongs to another context than the queue"));
        }
        let (pixel, own) = (side(ImageInfo::ELEMENT_SIZE)?, size_of::<P>());
        if pixel != own {
            let name = std::any::type_name::<P>();
            return Err(invalid(format!("a pixel has {pixel} bytes, but a `{name}` has {own}")));
        }
        Ok(Self { mem, queue: queue.clone(), kind, size, pixel: PhantomData })
    }

    /// The handle, which has every command and gives the raw one.
    #[inline]
    pub fn as_cl(&self) -> &cl::Mem {
        &self.mem
    }

    /// Its size in pixels.
    pub fn size(&self) -> Dims {
        self.size
    }

    /// The queue that it belongs to.
    #[inline]
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// Waits for the queue, and gives all pixels, row after row.
    pub fn to_vec(&self) -> Result<Vec<P>> {
        let mut pixels = bytemuck::zeroed_vec(self.size.volume());
        self.read(0, self.size, &mut pixels)?;
        Ok(pixels)
    }

    /// Waits for the queue, and copies the box of `size` at `origin` to `to`, which has just its pixels.
    pub fn read(&self, origin: impl Into<Dims>, size: impl Into<Dims>, to: &mut [P]) -> Result<()> {
        let [origin, region] = self.place(origin.into(), size.into(), Some(to.len()))?;
        if to.is_empty() {
            return Ok(());
        }
        let to = cast_slice_mut(to);
        self.queue.as_cl().read_image(&self.mem, origin, region, 0, 0, to, NoEvent::NOW)
    }

    /// Copies `from`, which has just its pixels, to the box of `size` at `origin`. It may wait for
    /// the queue.
    pub fn write(&self, origin: impl Into<Dims>, size: impl Into<Dims>, from: &[P]) -> Result<()> {
        let [origin, region] = self.place(origin.into(), size.into(), Some(from.len()))?;
        if from.is_empty() {
            return Ok(());
        }
        let from = cast_slice(from);
        self.queue.as_cl().write_image(&self.mem, origin, region, 0, 0, from, NoEvent::NOW)
    }

    fn place(&self, origin: Dims, size: Dims, pixels: Option<usize>) -> Result<[[usize; 3]; 2]> {
        let (at, sides, whole) = (origin.as_slice(), size.as_slice(), self.size.as_slice());
        if !size.fits(origin.origin(), self.size) {
            return Err(invalid(format!("a box of {sides:?} at {at:?} is not within {whole:?}")));
        }
        if let Some(pixels) = pixels.filter(|pixels| *pixels != size.volume()) {
            return Err(invalid(format!("a box of {sides:?} does not have {pixels} pixels")));
        }
        Ok([origin.origin(), size.region()])
    }

    pub(crate) fn kind(&self) -> MemObjectType {
        self.kind
    }
}

impl<P: Pod> fmt::Debug for Image<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Image<{}>({:?})", std::any::type_name::<P>(), self.size.as_slice())
    }
}
