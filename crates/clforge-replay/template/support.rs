//! Loads the files in `data`, and compares results with them.

use std::error::Error;
use std::path::Path;

use clforge::cl::{ImageDesc, ImageFormat, MemObjectType, handle};
use clforge::{Buffer, Image, MemFlags, Queue};

use crate::numbers::{Scalar, Tally, Tolerance};

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// An allocation that had another address when the data was taken.
pub struct Move {
    pub from: usize,
    pub bytes: usize,
    pub to: *mut u8,
}

/// Moves each aligned word that points into an allocation.
pub fn moved(mut bytes: Vec<u8>, moves: &[Move]) -> Vec<u8> {
    for word in bytes.as_chunks_mut().0 {
        let address = usize::from_ne_bytes(*word);
        let below = moves.iter().filter(|it| it.from <= address).max_by_key(|it| it.from);
        if let Some(found) = below.filter(|it| address - it.from <= it.bytes) {
            *word = (found.to.expose_provenance() + (address - found.from)).to_ne_bytes();
        }
    }
    bytes
}

pub fn load(name: &str, moves: &[Move]) -> Result<Vec<u8>> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("data").join(name);
    let bytes = std::fs::read(&path).map_err(|cause| format!("{}: {cause}", path.display()))?;
    Ok(moved(bytes, moves))
}

/// An image whose pixels have `N` bytes. The names are those of its type, channel order and channel type.
pub fn image<const N: usize>(
    queue: &Queue,
    [kind, order, channel]: [&str; 3],
    [image_width, image_height, image_depth, image_array_size]: [usize; 4],
    bytes: &[u8],
) -> Result<Image<[u8; N]>> {
    let format = ImageFormat {
        image_channel_order: order.parse()?,
        image_channel_data_type: channel.parse()?,
    };
    let image_type = kind.parse()?;
    let storage = match image_type {
        MemObjectType::IMAGE1D_BUFFER => Some(Buffer::from_slice(queue, bytes)?.into_cl()?),
        _ => None,
    };
    let description = ImageDesc {
        image_type,
        image_width,
        image_height,
        image_depth,
        image_array_size,
        buffer: storage.as_ref().map(|it| handle::Mem::from_raw(it.raw())).unwrap_or_default(),
        ..ImageDesc::default()
    };
    let no_host = std::ptr::null_mut();
    // SAFETY: there is no host memory, and the buffer is live.
    let create =
        |flags| unsafe { queue.context().create_image(flags, &format, &description, no_host) };
    // A device may have a format for only one direction, as Intel's has sRGB.
    let object = create(MemFlags::READ_WRITE)
        .or_else(|_| create(MemFlags::READ_ONLY))
        .or_else(|_| create(MemFlags::WRITE_ONLY))?;
    let image = Image::from_cl(queue, object)?;
    if storage.is_none() {
        image.write(0, image.size(), bytes.as_chunks().0)?;
    }
    Ok(image)
}

/// Says how a result compares, and tells whether it agrees. In vectors of three, the fourth lane is left out.
pub fn check(
    what: &str,
    scalar: Scalar,
    is_triple: bool,
    tolerance: Tolerance,
    pair: [&[u8]; 2],
) -> bool {
    let [expected, actual] = pair.map(<[u8]>::len);
    if expected != actual {
        println!("{what} has {actual} bytes, but {expected} are expected");
        return false;
    }
    let mut tally = Tally::default();
    match is_triple {
        true => _ = tally.add_triples(scalar, tolerance, 0, pair),
        false => tally.add(scalar, tolerance, 0, pair),
    }
    let Tally { values, differing, first, .. } = tally;
    match &first {
        None => println!("{what} is as expected"),
        Some((offset, expected, actual)) => println!(
            "{what} differs in {differing} of {values} values, first at offset {offset}: \
             expected {expected}, got {actual}"
        ),
    }
    first.is_none()
}
