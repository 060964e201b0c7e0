//! Lines for people.

use std::fmt;
use std::io::{self, Write};

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use clforge_trace::{Execution, Outcome, Printable, RawCall, Trace};

use super::numbers::Numbers;
use super::recent::Recent;

const QUIET: Style = Style::new().dimmed();
const NAME: Style = Style::new().bold();
const WRONG: Style = AnsiColor::Red.on_default().bold();
const REMARK: Style = AnsiColor::Cyan.on_default();

/// At a terminal, unless `NO_COLOR` or `CLICOLOR_FORCE` says otherwise.
pub fn wants_colour(stream: &impl RawStream) -> bool {
    AutoStream::choice(stream) != ColorChoice::Never
}

pub struct Printer {
    /// While the program runs, a command may still end.
    pub is_running: bool,
    shows_context: bool,
    has_colour: bool,
    /// The process and thread of the last line, and how they were shown.
    context: (Option<(usize, u32)>, String),
    recent: Recent,
}

impl Printer {
    pub fn new(shows_context: bool, has_colour: bool) -> Self {
        let (context, recent) = ((None, String::new()), Recent::new());
        Self { is_running: false, shows_context, has_colour, context, recent }
    }

    fn styled(
        &self,
        style: Style,
        out: &mut Vec<u8>,
        write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
    ) -> io::Result<()> {
        if !self.has_colour {
            return write(out);
        }
        style.write_to(out)?;
        write(out)?;
        style.write_reset_to(out)
    }

    /// The first line, which gives the times of the others their meaning.
    pub fn span(&self, trace: &Trace, out: &mut Vec<u8>) -> io::Result<()> {
        let Some(start) = trace.started().and_then(|start| jiff::Timestamp::try_from(start).ok())
        else {
            return writeln!(out, "The trace spans no time");
        };
        let duration = std::time::Duration::from_nanos(trace.duration_ns());
        let end = start.checked_add(duration).unwrap_or(start);
        writeln!(
            out,
            "The trace spans {:.6} s, from {start:.6} to {end:.6}",
            duration.as_secs_f64()
        )
    }

    pub fn line(
        &mut self,
        call: &RawCall,
        numbers: Option<Numbers>,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let has_colour = self.has_colour;
        if let Some(numbers) = numbers {
            append(out, format_args!("{:>6} ", numbers.call))?;
        }
        self.start_of_line(call, out)?;
        self.recent.write(call, out, |out| signature(call, has_colour, out))?;
        self.remarks(call, numbers.and_then(|it| it.launch), out)?;
        out.push(b'\n');
        Ok(())
    }

    fn start_of_line(&mut self, call: &RawCall, out: &mut Vec<u8>) -> io::Result<()> {
        let (process, tid) = (call.process(), call.tid());
        if self.shows_context
            && self.context.0.replace((process.position(), tid)) != Some((process.position(), tid))
        {
            let rank = process.rank().map(|rank| format!(" rank {rank}")).unwrap_or_default();
            self.context.1 =
                format!("{}{rank} {}/{tid} ", Printable(process.host()), process.pid());
        }
        self.styled(QUIET, out, |out| {
            decimal::<9>(call.start_ns(), 3, out);
            match call.duration_ns() {
                Some(duration) => {
                    out.push(b' ');
                    decimal::<3>(duration, 7, out);
                    out.extend_from_slice(b" us ");
                }
                None => out.extend_from_slice(b"              - "),
            }
            out.write_all(self.context.1.as_bytes())
        })?;
        out.resize(out.len() + 2 * call.depth().min(16) as usize, b' ');
        Ok(())
    }

    fn remarks(&self, call: &RawCall, launch: Option<u64>, out: &mut Vec<u8>) -> io::Result<()> {
        let remark = |out: &mut Vec<u8>, text: fmt::Arguments| {
            self.styled(REMARK, out, |out| append(out, format_args!(" [{text}]")))
        };
        if let Some(launch) = launch {
            remark(out, format_args!("launch {launch}"))?;
        }
        if let Some(kernel) = call.kernel_name() {
            remark(out, format_args!("kernel {}", Printable(kernel)))?;
        }
        if call.outcome() == Outcome::Unknown {
            remark(out, format_args!("its end is missing from the trace"))?;
        }
        match call.execution() {
            Some(Execution::Timed(times)) => self.styled(REMARK, out, |out| {
                out.extend_from_slice(b" [device ");
                decimal::<3>(times.end_ns.saturating_sub(times.start_ns), 0, out);
                for (label, time) in [
                    (" us: queued ", times.queued_ns),
                    (", submit ", times.submit_ns),
                    (", start ", times.start_ns),
                    (", end ", times.end_ns),
                ] {
                    out.extend_from_slice(label.as_bytes());
                    decimal::<9>(time, 0, out);
                }
                out.write_all(b"]")
            }),
            Some(other) => match other.status() {
                Some(status) => remark(out, format_args!("device: {status}")),
                None if self.is_running => remark(out, format_args!("device: not ended yet")),
                None => remark(out, format_args!("device: not seen to end")),
            },
            None => Ok(()),
        }
    }
}

/// The name, the arguments and the result.
fn signature(call: &RawCall, has_colour: bool, out: &mut Vec<u8>) -> io::Result<()> {
    let mut decoded = call.decode();
    // A remark says it better than "did not return".
    if call.outcome() == Outcome::Unknown {
        decoded.end_ns = Some(call.start_ns());
    }
    let start = out.len();
    append(out, format_args!("{decoded}"))?;
    if has_colour {
        let style = if call.succeeded() { NAME } else { WRONG };
        let name = start..start + call.name().len();
        out.splice(name, format!("{style}{}{style:#}", call.name()).into_bytes());
    }
    Ok(())
}

fn append(out: &mut Vec<u8>, text: fmt::Arguments) -> io::Result<()> {
    fmt::write(&mut Append(out), text).map_err(io::Error::other)
}

/// A line is many short pieces, which this takes faster than `io::Write` does.
struct Append<'a>(&'a mut Vec<u8>);

impl fmt::Write for Append<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        match *text.as_bytes() {
            [only] => self.0.push(only),
            [first, second] => self.0.extend([first, second]),
            ref more => self.0.extend_from_slice(more),
        }
        Ok(())
    }
}

/// Writes `number` with its last `DECIMALS` digits after the point, and at least `width` places before it.
#[inline(always)]
fn decimal<const DECIMALS: usize>(mut number: u64, width: usize, out: &mut Vec<u8>) {
    const ROOM: usize = 24;
    // Twice the room, so that a copy of a fixed size can start anywhere in the first half.
    let (mut text, point) = ([b' '; 2 * ROOM], ROOM - DECIMALS - 1);
    let mut next_digit = || {
        let digit = b'0' + (number % 10) as u8;
        number /= 10;
        (digit, number > 0)
    };
    text[point + 1..ROOM].iter_mut().rev().for_each(|place| *place = next_digit().0);
    text[point] = b'.';
    let (mut start, mut has_more) = (point, true);
    while has_more {
        start -= 1;
        (text[start], has_more) = next_digit();
    }
    let start = start.min(point - width);
    let end = out.len() + ROOM - start;
    out.extend_from_slice(&text[start..start + ROOM]);
    out.truncate(end);
}

#[cfg(test)]
mod tests {
    #[test]
    fn decimals_are_as_the_standard_library_writes_them() {
        for number in [0, 7, 999, 1000, 123_456_789_012, u64::MAX] {
            let mut out = Vec::new();
            super::decimal::<3>(number, 7, &mut out);
            super::decimal::<9>(number, 0, &mut out);
            let (giga, kilo) = (1_000_000_000, 1000);
            let expected = format!(
                "{:7}.{:03}{}.{:09}",
                number / kilo,
                number % kilo,
                number / giga,
                number % giga
            );
            assert_eq!(String::from_utf8(out).unwrap(), expected);
        }
    }
}
