//! Widens a call's packed sizes to C's layout, so that its arguments can all borrow from its record.

use clforge_api::schema::{Element, Param, Primitive, Shape};

use super::arguments::take_run;
use crate::format::run;
use crate::varint::{pack, take};

type Sizes = [[u8; 8]; run::MOST_SIZES];

pub(super) fn is_list(param: &Param) -> bool {
    matches!(param.shape, Shape::Array(Element::Number(Primitive::Usize), _))
}

/// `params` are those that `body` starts with. From any damage on, it stays as it is.
#[inline(never)]
pub(super) fn widen(params: &[Param], body: &mut Vec<u8>, scratch: &mut Vec<u8>) {
    scratch.clear();
    let (mut rest, mut uncopied) = (&body[..], &body[..]);
    for param in params {
        let before = &uncopied[..uncopied.len() - rest.len()];
        if is_list(param)
            && let Some((sizes, count, after)) = split_packed(rest)
        {
            scratch.extend_from_slice(before);
            scratch.push(pack(run::BYTES + 8 * count as u64, 1) as u8);
            scratch.extend_from_slice(sizes[..count].as_flattened());
            (rest, uncopied) = (after, after);
        } else if skip(param, &mut rest).is_none() {
            break;
        }
    }
    scratch.extend_from_slice(uncopied);
    std::mem::swap(body, scratch);
}

/// The sizes, how many of them count, and what follows their run.
fn split_packed(mut body: &[u8]) -> Option<(Sizes, usize, &[u8])> {
    let count = usize::try_from(take(&mut body)?.checked_sub(run::SIZES)? + 1).ok()?;
    let mut sizes = Sizes::default();
    for size in sizes.get_mut(..count)? {
        *size = take(&mut body)?.to_le_bytes();
    }
    Some((sizes, count, body))
}

fn skip(param: &Param, body: &mut &[u8]) -> Option<()> {
    match param.shape.is_followed() {
        true => take_run(body, &mut Vec::new()).map(drop),
        false => take(body).map(drop),
    }
}
