//! A tally for people.

use std::fmt;

use clforge_trace::Printable;

use super::{Group, Row, TABLES, Tables, Tally};
use crate::table;
use crate::units::{counted, rate, size, time};

/// How many rows of a table a brief tally shows.
const BRIEF_ROWS: usize = 5;

impl Row {
    fn cells(&self) -> Vec<String> {
        let shown =
            |value: Option<u64>, unit: fn(u64) -> String| value.map(unit).unwrap_or_default();
        vec![
            full_name(&self.name, self.shape.as_deref()),
            self.count.to_string(),
            shown(self.total_ns, time),
            self.share.map(|share| format!("{:.1}%", 100.0 * share)).unwrap_or_default(),
            shown(self.mean_ns, time),
            shown(self.min_ns, time),
            shown(self.max_ns, time),
            shown(self.bytes, size),
            shown(self.bytes_per_second, rate),
            shown((self.failures > 0).then_some(self.failures), |count| count.to_string()),
        ]
    }
}

pub(super) fn full_name(name: &str, shape: Option<&str>) -> String {
    shape.map_or_else(|| name.to_owned(), |shape| format!("{name} [{shape}]"))
}

fn write_rows(f: &mut fmt::Formatter<'_>, heading: &str, rows: &[Row], most: usize) -> fmt::Result {
    if rows.is_empty() {
        return Ok(());
    }
    let headings = [
        heading,
        "Count",
        "Total",
        "Share",
        "Mean",
        "Min",
        "Max",
        "Bytes",
        "Bandwidth",
        "Failures",
    ];
    let mut cells = vec![headings.map(str::to_owned).to_vec()];
    cells.extend(rows.iter().take(most).map(Row::cells));
    writeln!(f)?;
    table::write(f, &cells)?;
    if rows.len() > most { writeln!(f, "and {} more", rows.len() - most) } else { Ok(()) }
}

impl Tables {
    fn write(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for ((_, heading), rows) in TABLES.iter().zip(self.all()) {
            write_rows(f, heading, rows, usize::MAX)?;
        }
        match self.peak_memory_bytes {
            0 => Ok(()),
            bytes => writeln!(f, "\nPeak device memory of a process: {}", size(bytes)),
        }
    }
}

impl Group {
    fn title(&self) -> String {
        let numbered = |noun, number: Option<u32>| number.map(|number| format!("{noun} {number}"));
        let host = self.host.as_ref().map(|host| format!("host {}", Printable(host)));
        let parts = [
            numbered("rank", self.rank),
            host,
            self.process.map(|position| format!("process {position}")),
            numbered("pid", self.pid),
            numbered("thread", self.tid),
        ];
        let title = parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
        if title.is_empty() { "no rank".to_owned() } else { title }
    }
}

impl Tally {
    fn write_summary(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let failures: u64 = self.totals.calls.iter().map(|row| row.failures).sum();
        writeln!(
            f,
            "{} by {} in {}; {failures} failed",
            counted(self.call_count(), "call"),
            counted(self.process_count as u64, "process"),
            time(self.duration_ns)
        )
    }

    pub(super) fn write_caveats(&self, f: &mut fmt::Formatter<'_>, lead: &str) -> fmt::Result {
        self.caveats.iter().try_for_each(|caveat| writeln!(f, "\n{lead}{caveat}"))
    }

    /// Prints only the summary, the first rows of calls, kernels and transfers, and the caveats.
    #[doc(hidden)]
    pub fn brief(&self) -> impl fmt::Display {
        Brief(self)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_summary(f)?;
        if self.groups.is_empty() {
            self.totals.write(f)?;
        }
        for group in &self.groups {
            writeln!(f, "\n== {} ==", group.title())?;
            group.tables.write(f)?;
        }
        self.write_caveats(f, "")
    }
}

struct Brief<'a>(&'a Tally);

impl fmt::Display for Brief<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.write_summary(f)?;
        let tables = TABLES.iter().zip(self.0.totals.all());
        let mut shown =
            tables.filter(|((name, _), _)| ["calls", "kernels", "transfers"].contains(name));
        shown.try_for_each(|((_, heading), rows)| write_rows(f, heading, rows, BRIEF_ROWS))?;
        self.0.write_caveats(f, "")
    }
}
