//! What a run finds, as each kind of report gets it.

use std::time::Duration;
use std::{fmt, io};

use clforge_devices::Test;

use super::coverage::Coverage;
use super::worker::System;

pub trait Reporter {
    fn start(&mut self, start: &Start) -> io::Result<()>;
    fn test(&mut self, results: &Results) -> io::Result<()>;
    fn end(&mut self, ending: &Ending) -> io::Result<()>;
}

pub struct Start {
    pub system: System,
    pub seed: Option<u64>,
    pub subtests: u64,
}

/// One test in one round.
pub struct Results<'a> {
    pub test: &'a Test,
    /// `None` if there is only one.
    pub round: Option<u32>,
    pub subtests: Vec<Subtest>,
}

pub struct Subtest {
    pub index: usize,
    pub verdict: Verdict,
    /// What the driver printed.
    pub output: String,
    pub duration: Duration,
}

pub enum Verdict {
    Passed {
        figure: Option<String>,
    },
    /// It passed, after a failure with this message.
    SecondTry(String),
    /// It passed, though it is listed as an expected failure.
    Mended,
    Skipped(String),
    Expected {
        message: String,
        evidence: String,
    },
    Failed(String),
}

pub struct Ending {
    pub totals: Totals,
    /// The sub-tests that an interrupt left.
    pub not_run: u64,
    pub coverage: Option<Coverage>,
    pub duration: Duration,
}

#[derive(Default)]
pub struct Totals {
    pub passed: u64,
    pub second_try: u64,
    pub mended: u64,
    pub skipped: u64,
    pub expected: u64,
    /// Their names.
    pub failed: Vec<String>,
}

impl Start {
    pub fn facts(&self) -> Vec<(String, String)> {
        let count = ("Sub-tests".to_owned(), self.subtests.to_string());
        let seed = self.seed.map(|seed| ("Seed".to_owned(), seed.to_string()));
        self.system.facts.iter().cloned().chain([count]).chain(seed).collect()
    }
}

/// The name that chooses this sub-test and no other.
pub fn name(test: &Test, subtest: usize) -> String {
    match &*test.subtests[subtest] {
        "" => test.name.clone(),
        label => format!("{}[{label}]", test.name),
    }
}

impl Results<'_> {
    pub fn in_round(&self, name: &str) -> String {
        self.round.map_or_else(|| name.to_owned(), |round| format!("{name} (round {round})"))
    }

    pub fn name(&self, subtest: &Subtest) -> String {
        self.in_round(&name(self.test, subtest.index))
    }
}

impl Verdict {
    /// All that there is to say besides the verdict itself.
    pub fn remark(&self) -> Option<String> {
        match self {
            Self::Passed { figure } => figure.clone(),
            Self::SecondTry(message) => Some(format!("passed on the second try, after: {message}")),
            Self::Mended => Some("passed, though it is listed as an expected failure".to_owned()),
            Self::Skipped(message) | Self::Failed(message) => Some(message.clone()),
            Self::Expected { message, evidence } => {
                Some(format!("expected failure: {message}\n{}", evidence.trim()))
            }
        }
    }
}

impl Totals {
    pub fn of(results: &Results) -> Self {
        let mut totals = Self::default();
        totals.add(results);
        totals
    }

    pub fn add(&mut self, results: &Results) {
        for subtest in &results.subtests {
            match subtest.verdict {
                Verdict::Passed { .. } => self.passed += 1,
                Verdict::SecondTry(_) => self.second_try += 1,
                Verdict::Mended => self.mended += 1,
                Verdict::Skipped(_) => self.skipped += 1,
                Verdict::Expected { .. } => self.expected += 1,
                Verdict::Failed(_) => self.failed.push(results.name(subtest)),
            }
        }
    }

    pub fn counts(&self) -> [(u64, &'static str); 6] {
        [
            (self.passed, "passed"),
            (self.failed.len() as u64, "failed"),
            (self.skipped, "skipped"),
            (self.expected, "failed as expected"),
            (self.second_try, "passed on the second try"),
            (self.mended, "passed though expected to fail"),
        ]
    }

    pub fn count(&self) -> u64 {
        self.counts().iter().map(|(count, _)| count).sum()
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = self.totals.counts().into_iter().chain([(self.not_run, "not run")]);
        for (position, (count, what)) in counts.enumerate() {
            if position < 3 || count > 0 {
                write!(f, "{count} {what}, ")?;
            }
        }
        write!(f, "in {:.1} s", self.duration.as_secs_f64())
    }
}
