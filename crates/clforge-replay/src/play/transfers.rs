//! Commands that use host memory: their inputs are put in place, and their outputs compared.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use anyhow::Result;
use clforge::Status;
use clforge::cl;
use clforge::sys::CL_COMPLETE;
use clforge_trace::contents::{Data, Overlaps, Span};
use rangemap::RangeSet;

use super::{Player, waiting};
use crate::data::parts;
use crate::report::{Difference, Site};
use crate::script::{Arg, Call, Place};
use crate::verify::{Comparison, Source};

/// The commands that may not have ended, by serial number.
#[derive(Default)]
pub struct Transfers<'t> {
    pending: BTreeMap<u64, Pending<'t>>,
    /// The spans of those that have an output.
    fillers: Overlaps,
    /// The spans of the rest. Many may be writes of the same data.
    takers: Overlaps,
    /// How many were left when those that had ended were last sorted out.
    kept: usize,
    /// The serial numbers of those that a user event is holding back, by the number of their call.
    held: HashMap<u64, u64>,
}

struct Pending<'t> {
    site: Site<'t>,
    event: cl::Event,
    /// An output has a source if it is to be compared.
    spans: Vec<(Span, Place, Option<Source<'t>>)>,
}

impl Pending<'_> {
    fn has_output(&self) -> bool {
        self.spans.iter().any(|(span, ..)| span.is_output)
    }
}

impl<'t> Transfers<'t> {
    fn insert(&mut self, serial: u64, pending: Pending<'t>) {
        // Only a damaged trace has a number twice.
        self.remove(serial);
        let index = if pending.has_output() { &mut self.fillers } else { &mut self.takers };
        pending.spans.iter().for_each(|(span, ..)| index.insert(span.bounds(), serial));
        self.pending.insert(serial, pending);
        // No note tells of the end of a command without outputs.
        if self.pending.len() > 2 * self.kept + 16 {
            let is_over =
                |it: &Pending| !it.has_output() && waiting::status(&it.event) <= CL_COMPLETE;
            let over = self.pending.iter().filter(|(_, it)| is_over(it)).map(|(serial, _)| *serial);
            Vec::from_iter(over).into_iter().for_each(|serial| drop(self.remove(serial)));
            self.kept = self.pending.len();
        }
    }

    fn remove(&mut self, serial: u64) -> Option<Pending<'t>> {
        let pending = self.pending.remove(&serial)?;
        let index = if pending.has_output() { &mut self.fillers } else { &mut self.takers };
        pending.spans.iter().for_each(|(span, ..)| index.remove(span.bounds(), serial));
        Some(pending)
    }

    /// The calls whose results are still to be compared.
    pub fn uncompared(&self) -> impl Iterator<Item = Site<'t>> {
        let has_result = |it: &&Pending| it.spans.iter().any(|(.., source)| source.is_some());
        self.pending.values().filter(has_result).map(|pending| pending.site)
    }

    /// A command that was held back reads what has been written meanwhile.
    pub fn release(&mut self, number: u64) {
        if let Some(pending) = self.held.remove(&number).and_then(|it| self.pending.get_mut(&it)) {
            pending.spans.iter_mut().filter_map(|(.., it)| it.as_mut()).for_each(Source::refresh);
        }
    }
}

pub const NO_RESULT: &str = "its result is not compared, since it failed, or the program never waited for it, or first reused or unmapped its memory";

/// Where the bytes with these indices lay in the recording, each run after the index of its first.
fn addresses(span: &Span, indices: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
    let at = |offset| span.address.saturating_add(offset);
    span.layout.runs(indices).map(move |(index, run)| (index, at(run.start)..at(run.end)))
}

/// Those of the indices whose bytes lay at none of these addresses.
fn outside(stale: &RangeSet<usize>, span: &Span, indices: Range<usize>) -> Vec<Range<usize>> {
    if stale.is_empty() {
        return vec![indices];
    }
    let mut left = Vec::new();
    for (first, run) in addresses(span, indices) {
        let index = |address| first + (address - run.start);
        left.extend(stale.gaps(&run).map(|gap| index(gap.start)..index(gap.end)));
    }
    left
}

impl<'t> Player<'t> {
    /// Puts the data of a call's spans in place.
    pub(super) fn store_inputs(&mut self, call: &Call) -> Result<()> {
        let mut spans = call.spans.iter().zip(&call.places);
        let is_backing = |(span, place): (&Span, &Place)| {
            let is_own = span.is_output || call.args.contains(&Arg::Pointer(*place));
            !is_own
                && matches!(place, Place::Within(id, _) if self.replay.survey.backing.contains(id))
        };
        // It was stored after the command, so earlier ones that use it through a buffer had ended.
        if spans.clone().skip(1).any(is_backing) {
            self.waiting.drain();
        }
        spans.try_for_each(|(span, place)| {
            span.data.iter().try_for_each(|it| self.store(span, *place, it))
        })
    }

    fn store(&mut self, span: &Span, place: Place, data: &Data) -> Result<()> {
        let Some(window) = self.mirror.window(&self.objects, place, span.layout) else {
            return Ok(());
        };
        // The recorded driver may have been done with this memory sooner than this one is.
        for serial in self.users(&self.transfers.fillers, span) {
            let user = &self.transfers.pending[&serial];
            self.waiting.wait(&user.event, user.site)?;
        }
        let mut is_in_use = self.users(&self.transfers.takers, span).next().is_some();
        let (mut bytes, mut present) = (Vec::new(), Vec::new());
        let stale = self.still_to_be_filled(span, place);
        for part in parts(0..data.bytes(), span.bounds().start) {
            self.reader.read(data, part.clone(), &mut bytes)?;
            self.objects.relocation.apply(&mut bytes);
            if is_in_use {
                // SAFETY: the program could read the span at this point, and the script has checked its bounds.
                unsafe { window.read(part.clone(), &mut present) };
                if present == bytes {
                    continue;
                }
                for serial in Vec::from_iter(self.users(&self.transfers.takers, span)) {
                    if let Some(user) = self.transfers.remove(serial) {
                        self.waiting.wait(&user.event, user.site)?;
                    }
                }
                is_in_use = false;
            }
            for fresh in outside(&stale, span, part.clone()) {
                let bytes = &bytes[fresh.start - part.start..][..fresh.len()];
                // SAFETY: as above, and the commands that were using it have ended or cannot start.
                unsafe { window.write(fresh.start, bytes) };
            }
        }
        Ok(())
    }

    /// The commands of an index that use the span's memory, and that no user event may be holding back.
    fn users(&self, index: &Overlaps, span: &Span) -> impl Iterator<Item = u64> {
        let number = |serial: &u64| self.transfers.pending[serial].site.number;
        index.find(span.bounds()).filter(move |serial| !self.waiting.may_hold(number(serial)))
    }

    /// The recorded addresses that commands were free to fill, and had not been seen to. The tracer found old data
    /// there, while here the results may have come.
    fn still_to_be_filled(&self, span: &Span, place: Place) -> RangeSet<usize> {
        let Transfers { pending, held, fillers, .. } = &self.transfers;
        let is_free = |serial: &u64| {
            !held.contains_key(&pending[serial].site.number)
                && !self.replay.survey.unfinished.contains(serial)
        };
        let owner = |place| if let Place::Within(id, _) = place { Some(id) } else { None };
        let free: BTreeSet<u64> = fillers.find(span.bounds()).filter(is_free).collect();
        free.iter()
            .flat_map(|serial| &pending[serial].spans)
            .filter(|(it, at, _)| it.is_output && it.overlaps(span) && owner(*at) == owner(place))
            .flat_map(|(it, ..)| addresses(it, 0..it.layout.bytes()).map(|(_, run)| run))
            .collect()
    }

    pub(super) fn follow(&mut self, call: &Call<'t>, event: cl::Event) {
        let spans = call.spans.iter().zip(&call.places).map(|(span, place)| {
            let source = self.ledger.as_ref().and_then(|ledger| ledger.source(call, span, *place));
            (Span { data: None, ..*span }, *place, source)
        });
        let pending = Pending { site: call.site, event, spans: spans.collect() };
        self.transfers.held.extend(call.is_held.then_some((call.site.number, call.serial)));
        self.transfers.insert(call.serial, pending);
    }

    pub(super) fn refill(&mut self, serial: u64, inputs: &[(usize, Data)]) -> Result<()> {
        for (position, data) in inputs {
            let pending = self.transfers.pending.get(&serial);
            if let Some((span, place, _)) = pending.and_then(|it| it.spans.get(*position))
                && data.bytes() == span.layout.bytes()
            {
                self.store(&span.clone(), *place, data)?;
            }
        }
        Ok(())
    }

    pub(super) fn finished(
        &mut self,
        serial: u64,
        outputs: &[(usize, Data)],
        is_late: bool,
    ) -> Result<()> {
        let Some(Pending { site, event, spans }) = self.transfers.remove(serial) else {
            return Ok(());
        };
        if is_late && self.waiting.may_hold(site.number) {
            self.remarks.add(site, "its result is not compared, since a later call lets it start");
            return Ok(());
        }
        let status = self.waiting.wait(&event, site)?;
        if status < CL_COMPLETE && !outputs.is_empty() {
            let status = Status::from_raw(status);
            self.differ(Difference(vec![format!("{site} ended with {status}, but had succeeded")]));
            return Ok(());
        }
        for (position, (span, place, source)) in spans.into_iter().enumerate() {
            let Some(source) = source else { continue };
            let data = outputs
                .iter()
                .find(|(at, data)| *at == position && data.bytes() == span.layout.bytes());
            let Some(((_, data), window)) =
                data.zip(self.mirror.window(&self.objects, place, span.layout))
            else {
                self.remarks.add(site, NO_RESULT);
                continue;
            };
            let mut comparison = Comparison::new(&self.replay.options, &source, self.filler);
            let (mut expected, mut actual) = (Vec::new(), Vec::new());
            // In the program's own memory, a result holds only what its command wrote.
            let stale = match place {
                Place::Host(_) => RangeSet::new(),
                Place::Within(..) => self.still_to_be_filled(&span, place),
            };
            for (stretch, part) in source.parts(|indices| outside(&stale, &span, indices)) {
                self.reader.read(data, part.clone(), &mut expected)?;
                // SAFETY: the command that filled the span has ended, and the tracer read it at this point.
                unsafe { window.read(part.clone(), &mut actual) };
                if expected != actual {
                    self.objects.relocation.follow(&mut expected, &actual);
                }
                comparison.add(stretch, part.start, &mut expected, &actual);
            }
            let has_unwritten = comparison.unwritten > 0;
            self.checked_launch = self.checked_launch.max(source.last_launch());
            if let Some(difference) = comparison.conclude(site, &mut self.report) {
                self.differ(difference);
            } else if has_unwritten {
                // Not beside a difference, where a wrong value may equal the filler by chance.
                self.remarks.add(site, "bytes that no kernel wrote in the replay are left out");
            }
        }
        Ok(())
    }
}
