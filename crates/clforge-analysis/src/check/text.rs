//! Findings for people.

use std::fmt;

use clforge_trace::Printable;

use super::{Check, Finding, FindingKind, Occurrence, Site};
use crate::units::{counted, size};

/// A finding shows this many of its calls, and advice one.
const MOST_SHOWN: usize = 5;

impl Site {
    fn write(&self, f: &mut fmt::Formatter<'_>, lead: &str) -> fmt::Result {
        let (seconds, rank) =
            (self.start_ns as f64 / 1e9, self.rank.map(|rank| format!("rank {rank}, ")));
        let text = Printable(&self.text);
        writeln!(
            f,
            "{lead}{text}  [{seconds:.6} s, {}thread {}]",
            rank.unwrap_or_default(),
            self.tid
        )?;
        self.place().map_or(Ok(()), |place| writeln!(f, "      at {}", Printable(&place)))
    }
}

impl Occurrence {
    /// One call can leak several objects.
    fn reads_like(&self, other: &Self) -> bool {
        let calls =
            |it: &Self| (it.site.process, it.site.call, it.made_by.as_ref().map(|it| it.call));
        calls(self) == calls(other)
    }

    fn write(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.site.write(f, "  ")?;
        let related = [("    made by ", &self.made_by), ("    released by ", &self.released_by)];
        related
            .into_iter()
            .try_for_each(|(lead, site)| site.iter().try_for_each(|site| site.write(f, lead)))
    }
}

/// As in JSON, such as `use_after_release`.
impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, Printable(&self.message))?;
        let times = (self.count > 1).then(|| counted(self.count, "time"));
        let amounts: Vec<_> = times.into_iter().chain(self.bytes.map(size)).collect();
        if amounts.is_empty() {
            writeln!(f)?
        } else {
            writeln!(f, " ({})", amounts.join(", "))?
        }
        let shown =
            &self.calls[..self.calls.len().min(if self.kind.is_advice() { 1 } else { MOST_SHOWN })];
        for alike in shown.chunk_by(Occurrence::reads_like) {
            alike[0].write(f)?;
        }
        if self.count > shown.len() as u64 && !self.kind.is_advice() {
            writeln!(f, "  and {} more", self.count - shown.len() as u64)?;
        }
        let mut lines = self.log.iter().flat_map(|log| log.lines());
        lines.try_for_each(|line| writeln!(f, "  | {}", Printable(&line.replace('\t', "    "))))
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings.iter().try_for_each(|finding| writeln!(f, "{finding}"))?;
        if !self.advice.is_empty() {
            writeln!(f, "Advice, which does not fail the check:\n")?;
            self.advice.iter().try_for_each(|advice| writeln!(f, "{advice}"))?;
        }
        self.caveats.iter().try_for_each(|caveat| writeln!(f, "{}", Printable(caveat)))?;
        match self.findings.len() {
            0 => writeln!(f, "No findings."),
            count => writeln!(f, "{}.", counted(count as u64, "finding")),
        }
    }
}
