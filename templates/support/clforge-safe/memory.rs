//! Checks of a memory object's type, and of boxes within it. The specification leaves them to the
//! driver, but most omit some and then reach past the object.

use crate::call::Call;
use crate::extent::end;
use crate::{CommandQueueInfo, ImageInfo, Mem, MemInfo, MemObjectType, Result, Undecoded, quirks};

impl Call<'_> {
    pub fn is_a(self, mem: &Mem, wanted: MemObjectType) -> Result<()> {
        match mem.info(MemInfo::TYPE)? {
            kind if kind == wanted => self.own_memory(mem),
            kind => Err(self.invalid(&format!("it takes a {wanted}, not a {kind}"))),
        }
    }

    pub fn image_type(self, image: &Mem) -> Result<MemObjectType> {
        match image.info(MemInfo::TYPE)? {
            kind @ (MemObjectType::BUFFER | MemObjectType::PIPE) => {
                Err(self.invalid(&format!("it takes an image, not a {kind}")))
            }
            kind => self.survives_image().and_then(|()| self.own_memory(image)).map(|()| kind),
        }
    }

    fn own_memory(self, mem: &Mem) -> Result<()> {
        if let Some(queue) = self.queue().filter(|queue| quirks::mistakes_foreign_memory(*queue))
            && mem.info(MemInfo::CONTEXT)? != queue.info(CommandQueueInfo::CONTEXT)?
        {
            return Err(self.invalid("the memory object belongs to another context than the queue"));
        }
        Ok(())
    }

    pub fn within_image(
        self,
        image: &Mem,
        mut origin: [usize; 3],
        region: [usize; 3],
    ) -> Result<()> {
        let (width, height) = (ImageInfo::WIDTH, ImageInfo::HEIGHT);
        let sides: &[_] = match self.image_type(image)? {
            MemObjectType::IMAGE1D_ARRAY => &[width, ImageInfo::ARRAY_SIZE],
            MemObjectType::IMAGE2D => &[width, height],
            MemObjectType::IMAGE2D_ARRAY => &[width, height, ImageInfo::ARRAY_SIZE],
            MemObjectType::IMAGE3D => &[width, height, ImageInfo::DEPTH],
            _ => &[width],
        };
        if origin[0] > 0 {
            self.counts_pixels(image)?;
        }
        // With cl_khr_mipmap_image, the number after the coordinates is the level.
        let level = match origin.get_mut(sides.len()) {
            Some(level @ 1..) if *level < image.image_info(ImageInfo::NUM_MIP_LEVELS)? as usize => {
                std::mem::take(level) as u32
            }
            _ => 0,
        };
        let mut size = [1; 3];
        for (length, side) in size.iter_mut().zip(sides) {
            let halvings = if side.untyped() == ImageInfo::ARRAY_SIZE { 0 } else { level };
            *length = image.image_info(*side)?.unbounded_shr(halvings).max(1);
        }
        // NVIDIA's driver divides by the width.
        if region.contains(&0) {
            return Err(self.invalid(&format!("the region {region:?} is empty")));
        }
        if (0..3).all(|axis| origin[axis].saturating_add(region[axis]) <= size[axis]) {
            return Ok(());
        }
        Err(self.invalid(&format!("{region:?} at {origin:?} is not within an image of {size:?}")))
    }

    pub fn within_buffer(
        self,
        buffer: &Mem,
        origin: [usize; 3],
        region: [usize; 3],
        pitches: [usize; 2],
    ) -> Result<()> {
        self.reaches(buffer, end(origin, region, pitches, 1))
    }

    /// Whether `whole` can have a sub-buffer that ends at `end`. NVIDIA's driver makes any.
    pub fn has_part(self, whole: &Mem, end: usize) -> Result<()> {
        self.reaches(whole, Some(end))?;
        // Intel's runtime names a whole for a buffer in SVM too.
        let is_in_svm = || whole.info(MemInfo::USES_SVM_POINTER).unwrap_or(false);
        match whole_of(whole).filter(|_| !is_in_svm()) {
            Some(_) => Err(self.invalid("it takes a whole buffer, not a sub-buffer")),
            None => Ok(()),
        }
    }

    /// Refuses a copy between a buffer and its own part, which a driver need not check for overlap.
    pub fn apart(self, from: &Mem, to: &Mem) -> Result<()> {
        let is_part = |part: &Mem, whole: &Mem| whole_of(part) == Some(whole.raw().addr());
        if from != to && (is_part(from, to) || is_part(to, from)) {
            return Err(self.invalid("one buffer is a part of the other; copy within the whole"));
        }
        Ok(())
    }

    /// Whether `buffer` has room at `offset` for the pixels of a box in `image`, tightly packed.
    pub fn holds_pixels(
        self,
        buffer: &Mem,
        offset: usize,
        image: &Mem,
        region: [usize; 3],
    ) -> Result<()> {
        let pixel = self.pixel_bytes(image)?;
        self.reaches(buffer, end([offset, 0, 0], region, [0; 2], pixel))
    }

    pub fn pixel_bytes(self, image: &Mem) -> Result<usize> {
        /// RAW10 and RAW12. A driver may have them even where these crates come from an older registry.
        const PACKED: [u32; 2] = [0x10E3, 0x10E4];
        let bytes = image.image_info(ImageInfo::ELEMENT_SIZE)?;
        let channel = || image.image_info(ImageInfo::FORMAT).map(|it| it.image_channel_data_type);
        if bytes == 1 && PACKED.contains(&channel()?.raw()) {
            return Err(self.invalid("this format's pixels are larger than the driver says"));
        }
        Ok(bytes)
    }

    fn reaches(self, buffer: &Mem, end: Option<usize>) -> Result<()> {
        self.is_a(buffer, MemObjectType::BUFFER)?;
        self.fits(end, buffer.info(MemInfo::SIZE)?, "buffer")
    }
}

/// The address of the object that `part` lies in.
pub fn whole_of(part: &Mem) -> Option<usize> {
    // As bytes, since a whole that the program has released cannot always be retained.
    let name = Undecoded(MemInfo::ASSOCIATED_MEMOBJECT.untyped());
    // OpenCL 1.0 has neither parts nor the name.
    let bytes = part.info(name).ok()?.try_into().ok()?;
    Some(usize::from_ne_bytes(bytes)).filter(|address| *address != 0)
}
