//! The writer of each byte of a buffer, an image or an allocation.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use clforge_trace::contents::Layout;
use rangemap::RangeMap;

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
    /// No transfer has given the bytes a value.
    pub may_be_undefined: bool,
}

impl Eq for Mark<'_> {}

impl<'t> Mark<'t> {
    pub fn by(site: Site<'t>) -> Self {
        Self {
            site,
            launch: None,
            earlier: None,
            scalar: None,
            is_triple: false,
            may_be_undefined: false,
        }
    }
}

/// How the pixels of an image are counted as bytes.
#[derive(Clone, Copy)]
pub struct Pixels {
    pub bytes: usize,
    pub pitches: [usize; 2],
    pub scalar: Option<Scalar>,
}

/// A memory object or an allocation. Those that share storage share their marks.
#[derive(Clone)]
pub struct View<'t> {
    marks: Rc<RefCell<RangeMap<usize, Mark<'t>>>>,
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
        let (marks, start) = parent
            .map(|(parent, offset)| (parent.marks.clone(), parent.start.saturating_add(offset)))
            .unwrap_or_default();
        Self { marks, start, size, noun, pixels: None, is_read_only: false }
    }

    fn in_storage(&self, range: Range<usize>) -> Option<Range<usize>> {
        let moved = |offset: usize| self.start.saturating_add(offset.min(self.size));
        Some(moved(range.start)..moved(range.end)).filter(|range| !range.is_empty())
    }

    pub fn set(&self, range: Range<usize>, mark: Mark<'t>) {
        if let Some(range) = self.in_storage(range) {
            self.marks.borrow_mut().insert(range, mark);
        }
    }

    /// Marks the bytes that have no writer yet.
    pub fn define(&self, mark: &Mark<'t>) {
        let (Some(all), marks) = (self.in_storage(0..self.size), &mut *self.marks.borrow_mut())
        else {
            return;
        };
        for gap in marks.gaps(&all).collect::<Vec<_>>() {
            marks.insert(gap, Mark { may_be_undefined: true, ..mark.clone() });
        }
    }

    /// For a kernel whose pointer starts at `offset`.
    pub fn launched(&self, offset: usize, launch: Rc<Launch<'t>>) {
        let declared = launch.param.as_ref().and_then(|param| param.scalar);
        let scalar = self.pixels.map_or(declared, |pixels| pixels.scalar);
        let is_triple = launch.param.as_ref().is_some_and(|param| param.is_triple());
        let new = Mark { scalar, is_triple, launch: Some(launch.clone()), ..Mark::by(launch.site) };
        self.define(&new);
        let (Some(range), marks) =
            (self.in_storage(offset..self.size), &mut *self.marks.borrow_mut())
        else {
            return;
        };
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
                may_be_undefined: old.may_be_undefined,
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
            self.0.marks.borrow_mut().remove(range);
        }
        for Stretch { indices, offset, mark } in source.stretches {
            let vector = 4 * mark.scalar.map_or(1, Scalar::size);
            for (index, run) in self.1.runs(indices.clone()) {
                let is_aligned = run.start.abs_diff(offset + (index - indices.start)) % vector == 0;
                self.0.set(
                    run,
                    Mark { site, is_triple: mark.is_triple && is_aligned, ..mark.clone() },
                );
            }
        }
    }

    pub fn source(&self) -> Source<'t> {
        let (Self(view, layout), mut stretches) = (self, Vec::new());
        for (index, run) in layout.runs(0..usize::MAX) {
            let Some(run) = view.in_storage(run) else { continue };
            stretches.extend(view.marks.borrow().overlapping(&run).map(|(at, mark)| {
                let [start, end] = [at.start.max(run.start), at.end.min(run.end)];
                let indices = index + (start - run.start)..index + (end - run.start);
                Stretch { indices, offset: start - view.start, mark: mark.clone() }
            }));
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
        let stretches = vec![Stretch { indices: 0..bytes, offset: 0, mark: Mark::by(site) }];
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
