//! The work-items of a launch.

use crate::{Dims, Result, invalid};

/// The offset, the global size and the local size, as OpenCL takes them.
pub(super) type Parts<'a> = (Option<&'a [usize]>, &'a [usize], Option<&'a [usize]>);

/// The work-items of a launch. A plain `1024` or `[width, height]` converts to one.
///
/// ```
/// let range = clforge::NdRange::new([640, 480]).local([16, 16]).offset([0, 480]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NdRange {
    pub(crate) global: Dims,
    pub(crate) local: Option<Dims>,
    pub(crate) offset: Option<Dims>,
}

impl NdRange {
    /// This many work-items, in groups that the driver chooses.
    #[inline]
    pub fn new(global: impl Into<Dims>) -> Self {
        Self { global: global.into(), local: None, offset: None }
    }

    /// Sets the size of a work-group.
    #[inline]
    #[must_use]
    pub fn local(self, local: impl Into<Dims>) -> Self {
        Self { local: Some(local.into()), ..self }
    }

    /// Sets the global ID of the first work-item.
    #[inline]
    #[must_use]
    pub fn offset(self, offset: impl Into<Dims>) -> Self {
        Self { offset: Some(offset.into()), ..self }
    }

    /// Drivers before OpenCL 2.1 refuse to launch nothing.
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.global.as_slice().contains(&0)
    }

    /// They are of one length. Refuses empty groups, since a driver may divide by their size.
    #[inline]
    pub(crate) fn parts(&self) -> Result<Parts<'_>> {
        let [offset, local] = [&self.offset, &self.local].map(|it| it.as_ref().map(Dims::as_slice));
        let global = self.global.as_slice();
        let differs = |part: Option<&[usize]>| part.is_some_and(|part| part.len() != global.len());
        if differs(offset) || differs(local) {
            return Err(invalid(
                "the range's sizes and offset differ in their number of dimensions",
            ));
        }
        if local.is_some_and(|local| local.contains(&0)) {
            return Err(invalid("a work-group cannot have a size of 0"));
        }
        Ok((offset, global, local))
    }
}

impl<D: Into<Dims>> From<D> for NdRange {
    #[inline]
    fn from(global: D) -> Self {
        Self::new(global)
    }
}
