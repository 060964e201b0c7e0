//! What a replay found.

use std::fmt;
use std::time::Duration;

use clforge_trace::Printable;

/// The outcome of one run.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub duration: Duration,
    /// Calls that were made.
    pub calls: u64,
    pub launches: u64,
    /// Calls that look for platforms, devices or functions, which replay chooses for itself.
    pub lookups: u64,
    /// Reads, maps and launches whose results were compared.
    pub results: u64,
    pub compared_bytes: u64,
    /// Bytes that were read although nothing had written them.
    pub undefined_bytes: u64,
    /// Values that differ within the tolerance.
    pub tolerated: u64,
    /// The first one.
    pub difference: Option<Difference>,
    pub warnings: Vec<String>,
}

/// It prints as several lines, and the first says where and what.
#[derive(Clone, Debug)]
pub struct Difference(pub(crate) Vec<String>);

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.0.iter().map(|line| Printable(line).to_string()).collect();
        f.write_str(&lines.join("\n  "))
    }
}

/// The error for a trace with calls that cannot be made. It prints what is left to do.
#[derive(Debug)]
pub struct Obstacles {
    /// Each names a call and a cause.
    pub lines: Vec<String>,
    pub(crate) first: u64,
}

impl fmt::Display for Obstacles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "call {} cannot be replayed, so nothing was run", self.first)?;
        match self.first - 1 {
            0 => Ok(()),
            before => write!(f, "; `replay --until {before}` stops before it"),
        }
    }
}

impl std::error::Error for Obstacles {}

/// A call, as messages name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Site<'t> {
    /// As `clforge print -n` shows it.
    pub number: u64,
    pub name: &'t str,
}

impl fmt::Display for Site<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "call {} ({})", self.number, self.name)
    }
}

/// Remarks on calls. One that recurs is listed once, and counted.
#[derive(Debug, Default)]
pub(crate) struct Remarks(Vec<Remark>);

#[derive(Debug)]
struct Remark {
    number: u64,
    name: String,
    text: String,
    repeats: u64,
}

impl Remarks {
    const MOST: usize = 20;

    pub fn add(&mut self, site: Site, text: &str) {
        let is_same = |known: &Remark| known.text == text && known.name == site.name;
        // One more after the listed ones counts the rest.
        let place = self.0.iter().position(is_same).unwrap_or(self.0.len().min(Self::MOST));
        let text = if place == Self::MOST { "and more, which is not listed" } else { text };
        match self.0.get_mut(place) {
            Some(known) => known.repeats += 1,
            None => self.0.push(Remark {
                number: site.number,
                name: site.name.to_owned(),
                text: text.to_owned(),
                repeats: 0,
            }),
        }
    }

    pub fn first_call(&self) -> Option<u64> {
        self.0.iter().map(|remark| remark.number).min()
    }

    pub fn lines(&self) -> Vec<String> {
        let mut remarks: Vec<_> = self.0.iter().collect();
        remarks.sort_by_key(|remark| remark.number);
        remarks.into_iter().map(Remark::line).collect()
    }

    /// Those that first came up in the call with this number.
    pub fn lines_of(&self, number: u64) -> Vec<String> {
        self.0.iter().filter(|remark| remark.number == number).map(Remark::line).collect()
    }
}

impl Remark {
    fn line(&self) -> String {
        let Self { number, name, text, repeats } = self;
        let others = if *repeats == 0 { String::new() } else { format!(" and {repeats} more") };
        format!("{}{others}: {}", Site { number: *number, name }, Printable(text))
    }
}
