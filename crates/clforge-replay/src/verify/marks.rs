//! The writer of each byte of a buffer, an image or an allocation.

use std::cell::{RefCell, RefMut};
use std::ops::Range;
use std::rc::Rc;

use clforge_trace::contents::Layout;
use rangemap::{RangeMap, RangeSet};

use super::indirect::Follower;
use super::{Param, Scalar};
use crate::data::parts;
use crate::report::Site;

/// A kernel that was given memory in a way that lets it write.
#[derive(Debug, PartialEq)]
pub struct Launch<'t> {
    pub site: Site<'t>,
    pub number: u64,
    pub kernel: Rc<str>,
    /// Nothing, if the memory was no argument.
    pub param: Option<Rc<Param>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mark<'t> {
    /// The last command that put the bytes here.
    pub site: Site<'t>,
    /// The launch that made them, here or where they were copied from.
    pub launch: Option<Rc<Launch<'t>>>,
    /// The launch of another kernel before that one. A kernel need not write what it may write.
    pub earlier: Option<Rc<Launch<'t>>>,
    pub scalar: Option<Scalar>,
    /// The scalars are in vectors of three, which are aligned in the view.
    pub is_triple: bool,
}

impl Eq for Mark<'_> {}

impl<'t> Mark<'t> {
    pub fn by(site: Site<'t>) -> Self {
        Self { site, launch: None, earlier: None, scalar: None, is_triple: false }
    }
}

/// How the pixels of an image are counted as bytes.
#[derive(Clone, Copy)]
pub struct Pixels {
    pub bytes: usize,
    pub pitches: [usize; 2],
    pub scalar: Option<Scalar>,
}

#[derive(Default)]
struct Storage<'t> {
    marks: RangeMap<usize, Mark<'t>>,
    /// Marked bytes that no transfer has given a value. They are kept apart so that a launch leaves one mark, however
    /// many rows were written before it.
    doubtful: RangeSet<usize>,
    /// Only for an allocation.
    follower: Option<Follower<'t>>,
}

/// A memory object or an allocation. Those that share storage share their marks.
#[derive(Clone)]
pub struct View<'t> {
    /// Its marks may be behind, so they are reached through [`Self::storage`].
    storage: Rc<RefCell<Storage<'t>>>,
    start: usize,
    size: usize,
    pub noun: &'static str,
    pub pixels: Option<Pixels>,
    pub is_read_only: bool,
}

/// The bytes of a view that a command uses.
#[derive(Clone)]
pub struct Part<'t>(pub View<'t>, pub Layout);

/// Bytes of a result that have one writer and follow one another in their view.
pub struct Stretch<'t> {
    /// Their places in the result, which has no gaps.
    pub indices: Range<usize>,
    /// That of the first in the view.
    pub offset: usize,
    pub mark: Mark<'t>,
    /// No transfer has given the bytes a value.
    pub may_be_undefined: bool,
}

impl Stretch<'_> {
    pub fn offset_of(&self, index: usize) -> usize {
        self.offset + (index - self.indices.start)
    }
}

/// Where a result came from, at the time of its command. Bytes that nothing had written are in no stretch.
pub struct Source<'t> {
    pub noun: &'static str,
    pub pixels: Option<Pixels>,
    pub bytes: usize,
    pub stretches: Vec<Stretch<'t>>,
    part: Option<Part<'t>>,
}

impl<'t> View<'t> {
    /// It lies in its parent, at an offset, if it has one.
    pub fn new(noun: &'static str, size: usize, parent: Option<(&Self, usize)>) -> Self {
        let (storage, start) = parent
            .map(|(parent, offset)| (parent.storage.clone(), parent.start.saturating_add(offset)))
            .unwrap_or_default();
        Self { storage, start, size, noun, pixels: None, is_read_only: false }
    }

    pub fn allocation(follower: Follower<'t>) -> Self {
        let view = Self::new("allocation", follower.size, None);
        view.storage.borrow_mut().follower = Some(follower);
        view
    }

    /// With the marks of the indirect launches so far.
    fn storage(&self) -> RefMut<'_, Storage<'t>> {
        let behind =
            self.storage.borrow_mut().follower.as_mut().map(|it| (it.size, it.take_missed()));
        if let Some((size, missed)) = behind {
            let whole = Self { start: 0, size, pixels: None, ..self.clone() };
            missed.into_iter().for_each(|launch| whole.launched(0, launch));
        }
        self.storage.borrow_mut()
    }

    fn in_storage(&self, range: Range<usize>) -> Option<Range<usize>> {
        let moved = |offset: usize| self.start.saturating_add(offset.min(self.size));
        Some(moved(range.start)..moved(range.end)).filter(|range| !range.is_empty())
    }

    pub fn set(&self, range: Range<usize>, mark: Mark<'t>) {
        self.put(range, mark, false);
    }

    fn put(&self, range: Range<usize>, mark: Mark<'t>, may_be_undefined: bool) {
        let Some(range) = self.in_storage(range) else { return };
        let Storage { marks, doubtful, .. } = &mut *self.storage();
        marks.insert(range.clone(), mark);
        if may_be_undefined { doubtful.insert(range) } else { doubtful.remove(range) }
    }

    /// Marks the bytes that have no writer yet.
    pub fn define(&self, mark: &Mark<'t>) {
        let Some(all) = self.in_storage(0..self.size) else { return };
        let Storage { marks, doubtful, .. } = &mut *self.storage();
        for gap in marks.gaps(&all).collect::<Vec<_>>() {
            marks.insert(gap.clone(), mark.clone());
            doubtful.insert(gap);
        }
    }

    /// For a kernel whose pointer starts at `offset`.
    pub fn launched(&self, offset: usize, launch: Rc<Launch<'t>>) {
        let declared = launch.param.as_ref().and_then(|param| param.scalar);
        let scalar = self.pixels.map_or(declared, |pixels| pixels.scalar);
        let is_triple = launch.param.as_ref().is_some_and(|param| param.is_triple());
        let new = Mark { scalar, is_triple, launch: Some(launch.clone()), ..Mark::by(launch.site) };
        self.define(&new);
        let Some(range) = self.in_storage(offset..self.size) else { return };
        let marks = &mut self.storage().marks;
        let old: Vec<_> =
            marks.overlapping(&range).map(|(at, mark)| (at.clone(), mark.clone())).collect();
        for (at, old) in old {
            // This kernel may only read what an earlier one has put in a fourth lane.
            let has_fourth_lane = old.launch.is_some() && !old.is_triple && old.scalar == scalar;
            let mark = Mark {
                earlier: old.launch.filter(|old| old.kernel != launch.kernel).or(old.earlier),
                scalar: scalar.or(old.scalar.filter(|_| launch.param.is_none())),
                is_triple: (is_triple && !has_fourth_lane)
                    || (old.is_triple && launch.param.is_none()),
                ..new.clone()
            };
            marks.insert(at.start.max(range.start)..at.end.min(range.end), mark);
        }
    }
}

impl<'t> Part<'t> {
    pub fn fill(&self, site: Site<'t>) {
        self.1.runs(0..usize::MAX).for_each(|(_, run)| self.0.set(run, Mark::by(site)));
    }

    pub fn copy(&self, from: &Self, site: Site<'t>) {
        let source = from.source();
        for range in self.1.runs(0..usize::MAX).filter_map(|(_, run)| self.0.in_storage(run)) {
            self.0.storage().marks.remove(range);
        }
        for Stretch { indices, offset, mark, may_be_undefined } in source.stretches {
            let vector = 4 * mark.scalar.map_or(1, Scalar::size);
            for (index, run) in self.1.runs(indices.clone()) {
                let is_aligned = run.start.abs_diff(offset + (index - indices.start)) % vector == 0;
                let mark = Mark { site, is_triple: mark.is_triple && is_aligned, ..mark.clone() };
                self.0.put(run, mark, may_be_undefined);
            }
        }
    }

    pub fn source(&self) -> Source<'t> {
        let (Self(view, layout), mut stretches) = (self, Vec::new());
        let Storage { marks, doubtful, .. } = &*view.storage();
        for (index, run) in layout.runs(0..usize::MAX) {
            let Some(run) = view.in_storage(run) else { continue };
            for (at, mark) in marks.overlapping(&run) {
                let (mut start, end) = (at.start.max(run.start), at.end.min(run.end));
                while start < end {
                    let doubt =
                        doubtful.overlapping(start..end).next().unwrap_or(&(end..end)).clone();
                    let may_be_undefined = doubt.start <= start;
                    let next = if may_be_undefined { doubt.end.min(end) } else { doubt.start };
                    let indices = index + (start - run.start)..index + (next - run.start);
                    let (offset, mark) = (start - view.start, mark.clone());
                    stretches.push(Stretch { indices, offset, mark, may_be_undefined });
                    start = next;
                }
            }
        }
        Source {
            noun: view.noun,
            pixels: view.pixels,
            bytes: layout.bytes(),
            stretches,
            part: Some(self.clone()),
        }
    }
}

impl<'t> Source<'t> {
    /// For a result that comes from no memory of the device.
    pub fn of_command(site: Site<'t>, bytes: usize) -> Self {
        let mark = Mark::by(site);
        let stretches =
            vec![Stretch { indices: 0..bytes, offset: 0, mark, may_be_undefined: false }];
        Self { noun: "result", pixels: None, bytes, stretches, part: None }
    }

    /// For a command that starts only now.
    pub fn refresh(&mut self) {
        if let Some(part) = &self.part {
            *self = part.source();
        }
    }

    /// The indices to compare, of those that `keep` leaves, in parts that are small enough to hold.
    pub fn parts(
        &self,
        keep: impl Fn(Range<usize>) -> Vec<Range<usize>>,
    ) -> impl Iterator<Item = (&Stretch<'t>, Range<usize>)> {
        self.stretches.iter().flat_map(move |it| {
            let kept = keep(it.indices.clone()).into_iter();
            let split = |kept: Range<usize>| parts(kept.clone(), it.offset_of(kept.start));
            std::iter::repeat(it).zip(kept.flat_map(split))
        })
    }

    pub fn last_launch(&self) -> Option<u64> {
        self.stretches.iter().filter_map(|it| Some(it.mark.launch.as_ref()?.number)).max()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_bytes_that_a_transfer_has_written_are_sure_after_a_launch_and_a_copy() {
        let site = Site { number: 1, name: "" };
        let whole = || Part(View::new("buffer", 12, None), Layout::linear(0, 12).unwrap());
        let (first, second) = (whole(), whole());
        first.0.set(4..8, Mark::by(site));
        first.0.launched(0, Rc::new(Launch { site, number: 1, kernel: "k".into(), param: None }));
        second.copy(&first, site);
        second.0.set(10..12, Mark::by(site));
        let stretches = second.source().stretches.into_iter();
        let found: Vec<_> = stretches.map(|it| (it.indices, it.may_be_undefined)).collect();
        assert_eq!(found, [(0..4, true), (4..8, false), (8..10, true), (10..12, false)]);
    }
}
