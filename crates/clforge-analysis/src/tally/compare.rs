//! What changed between two runs.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::text::full_name;
use super::{Row, TABLES, Tally};
use crate::table;
use crate::units::{size, time};

/// Two tallies side by side. It prints as tables, and serialises as `clforge tally --baseline --json` does.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The run in question.
    #[serde(flatten)]
    pub current: Tally,
    /// The run that it is measured against.
    pub baseline: Tally,
    /// Table by table, the greatest change in time first. Rows that are alike in both runs are left out.
    pub changes: Vec<Change>,
}

/// One row in both runs. Where a run lacks the row, its numbers are zero. A time or a size that is not known is empty.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The field of [`Tables`](super::Tables) that has the row.
    pub table: String,
    /// As in [`Row`].
    pub name: String,
    /// As in [`Row`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shape: Option<String>,
    /// The count in the baseline.
    pub baseline_count: u64,
    /// The count now.
    pub count: u64,
    /// The failures in the baseline.
    pub baseline_failures: u64,
    /// The failures now.
    pub failures: u64,
    /// The time in the baseline.
    pub baseline_total_ns: Option<u64>,
    /// The time now.
    pub total_ns: Option<u64>,
    /// The bytes moved in the baseline.
    pub baseline_bytes: Option<u64>,
    /// The bytes moved now.
    pub bytes: Option<u64>,
}

impl Tally {
    /// Compares the totals of two runs.
    pub fn compare(self, baseline: Tally) -> Comparison {
        let tables = TABLES.iter().zip(baseline.totals.all()).zip(self.totals.all());
        let changes =
            tables.flat_map(|(((table, _), old), new)| changes(table, old, new)).collect();
        Comparison { current: self, baseline, changes }
    }
}

/// The numbers of a row in one run.
#[derive(Clone, Copy)]
struct Side {
    count: u64,
    failures: u64,
    total_ns: Option<u64>,
    bytes: Option<u64>,
}

impl Side {
    fn of(row: &Row) -> Self {
        Self { count: row.count, failures: row.failures, total_ns: row.total_ns, bytes: row.bytes }
    }

    /// For a run that lacks the row.
    fn zeroed(self) -> Self {
        let zero = |number: Option<u64>| number.and(Some(0));
        Self { count: 0, failures: 0, total_ns: zero(self.total_ns), bytes: zero(self.bytes) }
    }

    fn differs_from(&self, other: &Self) -> bool {
        (self.count, self.failures) != (other.count, other.failures)
            || distance(self.total_ns, other.total_ns) > 0
            || distance(self.bytes, other.bytes) > 0
    }
}

/// A number that one run does not know has not changed.
fn distance(old: Option<u64>, new: Option<u64>) -> u64 {
    old.zip(new).map_or(0, |(old, new)| old.abs_diff(new))
}

fn changes(table: &str, old: &[Row], new: &[Row]) -> Vec<Change> {
    let mut pairs = BTreeMap::new();
    for (run, rows) in [old, new].into_iter().enumerate() {
        for row in rows {
            let side = Side::of(row);
            pairs.entry((&row.name, &row.shape)).or_insert([side.zeroed(); 2])[run] = side;
        }
    }
    pairs.retain(|_, [old, new]| old.differs_from(new));
    let changes = pairs.into_iter().map(|((name, shape), [old, new])| Change {
        table: table.to_owned(),
        name: name.clone(),
        shape: shape.clone(),
        baseline_count: old.count,
        count: new.count,
        baseline_failures: old.failures,
        failures: new.failures,
        baseline_total_ns: old.total_ns,
        total_ns: new.total_ns,
        baseline_bytes: old.bytes,
        bytes: new.bytes,
    });
    let mut changes: Vec<_> = changes.collect();
    changes.sort_by_key(|change| Reverse(distance(change.baseline_total_ns, change.total_ns)));
    changes
}

/// Such as `12 -> 15`.
fn from_to(old: u64, new: u64, unit: fn(u64) -> String) -> String {
    match (old, new) {
        (0, 0) => String::new(),
        _ if old == new => unit(new),
        _ => format!("{} -> {}", unit(old), unit(new)),
    }
}

impl Change {
    fn cells(&self) -> Vec<String> {
        let (old, new) = self.baseline_total_ns.zip(self.total_ns).unwrap_or_default();
        let (old_bytes, new_bytes) = self.baseline_bytes.zip(self.bytes).unwrap_or_default();
        let plain = |count: u64| count.to_string();
        let sign = if new < old { '-' } else { '+' };
        vec![
            full_name(&self.name, self.shape.as_deref()),
            from_to(self.baseline_count, self.count, plain),
            from_to(old, new, time),
            if old == new { String::new() } else { format!("{sign}{}", time(new.abs_diff(old))) },
            match (self.baseline_count, self.count) {
                (0, _) => "new".to_owned(),
                (_, 0) => "gone".to_owned(),
                _ if old == 0 || new == 0 => String::new(),
                _ => format!("{:+.1}%", 100.0 * (new as f64 / old as f64 - 1.0)),
            },
            from_to(old_bytes, new_bytes, size),
            from_to(self.baseline_failures, self.failures, plain),
        ]
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (old, new) = (&self.baseline, &self.current);
        let peaks = [old, new].map(|tally| tally.totals.peak_memory_bytes);
        for (what, change) in [
            ("Calls", from_to(old.call_count(), new.call_count(), |count| count.to_string())),
            ("Duration", from_to(old.duration_ns, new.duration_ns, time)),
            ("Peak device memory of a process", from_to(peaks[0], peaks[1], size)),
        ] {
            if !change.is_empty() {
                writeln!(f, "{what}: {change}")?;
            }
        }
        if self.changes.is_empty() {
            writeln!(f, "\nNo row has changed.")?;
        }
        for (table, heading) in TABLES {
            let headings = [heading, "Count", "Total", "Difference", "Change", "Bytes", "Failures"];
            let mut cells = vec![headings.map(str::to_owned).to_vec()];
            cells.extend(
                self.changes.iter().filter(|change| change.table == table).map(Change::cells),
            );
            if cells.len() > 1 {
                writeln!(f)?;
                table::write(f, &cells)?;
            }
        }
        old.write_caveats(f, "The baseline: ")?;
        new.write_caveats(f, "This run: ")
    }
}
