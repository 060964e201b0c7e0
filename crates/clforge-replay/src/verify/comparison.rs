//! Compares one result with the recording, and words the difference.

use super::kernel::pointee;
use super::marks::{Launch, Mark, Pixels, Source, Stretch};
use super::numbers::{Scalar, Tally, Tolerance};
use super::{assumptions, unwritten};
use crate::Options;
use crate::report::{Difference, Report, Site};

pub struct Comparison<'a, 't> {
    options: &'a Options,
    source: &'a Source<'t>,
    tally: Tally,
    bytes: usize,
    filler: Option<u8>,
    /// Those of the `bytes` that differ, and still hold the filler.
    pub unwritten: usize,
    /// The stretch and the type of the first value that differs.
    first: Option<(&'a Stretch<'t>, Scalar)>,
}

impl<'a, 't> Comparison<'a, 't> {
    pub fn new(options: &'a Options, source: &'a Source<'t>, filler: Option<u8>) -> Self {
        Self {
            options,
            source,
            tally: Tally::default(),
            bytes: 0,
            filler,
            unwritten: 0,
            first: None,
        }
    }

    /// For the bytes of a stretch from this index on.
    pub fn add(
        &mut self,
        stretch: &'a Stretch<'t>,
        index: usize,
        expected: &mut [u8],
        actual: &[u8],
    ) {
        let (mark, offset) = (&stretch.mark, stretch.offset_of(index));
        // What the host has put there is the same on any device.
        let settled =
            mark.launch.as_deref().map_or(mark.scalar, |Launch { kernel, param, .. }| {
                assumptions::settle(
                    &self.options.assumptions,
                    mark.scalar,
                    kernel,
                    param.as_deref(),
                )
            });
        let of_image = self.source.pixels.and_then(|pixels| pixels.scalar);
        let scalar = of_image.or(settled).unwrap_or(Scalar::Bits);
        let scalar =
            if offset.is_multiple_of(scalar.size()) { scalar } else { Scalar::Unsigned(1) };
        let is_triple = mark.is_triple && mark.scalar == Some(scalar);
        if let Some(filler) = self.filler.filter(|_| stretch.may_be_undefined && expected != actual)
        {
            let size = scalar.size();
            let values = (offset / size..).zip(expected.chunks_mut(size).zip(actual.chunks(size)));
            for (_, (expected, actual)) in values.filter(|(at, _)| !is_triple || at % 4 != 3) {
                self.unwritten += unwritten::excuse(filler, expected, actual);
            }
        }
        let (tolerance, pair) = (self.options.tolerance, [&*expected, actual]);
        if is_triple {
            self.bytes += self.tally.add_triples(scalar, tolerance, offset, pair);
        } else {
            self.tally.add(scalar, tolerance, offset, pair);
            self.bytes += expected.len();
        }
        if self.tally.first.is_some() {
            self.first.get_or_insert((stretch, scalar));
        }
    }

    pub fn conclude(self, site: Site, report: &mut Report) -> Option<Difference> {
        let Self { source, tally, .. } = &self;
        let compared = self.bytes - self.unwritten;
        report.results += u64::from(compared > 0);
        report.compared_bytes += compared as u64;
        report.undefined_bytes += (source.bytes - compared) as u64;
        report.tolerated += tally.tolerated;
        let ((Stretch { mark, may_be_undefined, .. }, scalar), (offset, recorded, replayed)) =
            self.first.zip(tally.first.as_ref())?;
        let place = match source.pixels {
            Some(Pixels { bytes, pitches: [row, slice], .. }) => {
                format!(
                    "pixel [{}, {}, {}]",
                    offset % row / bytes,
                    offset % slice / row,
                    offset / slice
                )
            }
            None => format!("element {}", offset / scalar.size()),
        };
        let mut lines = vec![format!(
            "{site} differs at offset {offset} of its {} ({place}): recorded {recorded}, replayed {replayed}",
            source.noun
        )];
        lines.extend(blame(mark));
        let Tolerance { relative, absolute } = tally.largest;
        lines.push(format!("{} of {} values differ", tally.differing, tally.values));
        if absolute > 0.0 {
            lines.push(format!("the largest difference is {absolute:.2e}, and the largest relative one {relative:.2e}"));
        }
        lines.extend(mark.launch.as_ref().and_then(|launch| self.advise_on_type(launch, scalar)));
        let looks_like_rounding = absolute > 0.0 && relative < 0.5;
        if *may_be_undefined && !looks_like_rounding {
            let consequence = match (source.noun, self.filler) {
                ("buffer", Some(_)) => "which matters only if a kernel read it before writing it",
                ("buffer", None) => {
                    "so a value that no kernel wrote is undefined; `replay --skip-unwritten` leaves those out"
                }
                _ => "so a value that no kernel wrote is undefined",
            };
            lines.push(format!("the memory began without contents, {consequence}"));
        }
        Some(Difference(lines))
    }

    fn advise_on_type(&self, launch: &Launch, scalar: Scalar) -> Option<String> {
        let Launch { kernel, param, .. } = launch;
        let param = param.as_deref().filter(|param| !param.type_name.is_empty());
        if scalar == Scalar::Bits {
            let declared = param.map(|it| format!(" `{}`", it.type_name)).unwrap_or_default();
            let name = param.map_or(kernel.to_string(), |it| pointee(&it.type_name));
            return Some(format!(
                "its type{declared} is not known; for a tolerance to apply, give it, as in --assume '{name}=float'"
            ));
        }
        let Options { assumptions, tolerance, .. } = self.options;
        let settled = assumptions::settle(assumptions, param?.scalar, kernel, param);
        (*tolerance != Tolerance::default() && settled.is_some_and(assumptions::is_byte)).then(|| {
            format!(
                "if the kernel casts its bytes to floats, --assume '{kernel}=float' lets the tolerance apply; \
                 for real bytes that would hide differences"
            )
        })
    }
}

fn blame(mark: &Mark) -> Vec<String> {
    let describe = |Launch { site, number, kernel, param }: &Launch| {
        let through = match param {
            Some(param) if param.name.is_empty() => format!("argument {}", param.index),
            Some(param) => format!("argument {}, `{}`", param.index, param.name),
            None => "a pointer in memory".to_owned(),
        };
        let kernel = clforge_analysis::demangled(kernel);
        format!("kernel `{kernel}` through {through}, in launch {number} (call {})", site.number)
    };
    let Some(launch) = &mark.launch else { return vec![format!("last written by {}", mark.site)] };
    let copied = (mark.site != launch.site).then(|| format!("copied here by {}", mark.site));
    let earlier =
        mark.earlier.as_ref().map(|earlier| format!("before that, by {}", describe(earlier)));
    [format!("last written by {}", describe(launch))]
        .into_iter()
        .chain(earlier)
        .chain(copied)
        .collect()
}
