//! The drivers' known bugs.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use clforge_capture::settings::matches;
use clforge_devices::{EXPECTED_FAILURES, Test};
use serde::Deserialize;

use super::select::{Pattern, read_text};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct List {
    #[serde(default)]
    failure: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// Patterns for the summary's "Driver".
    drivers: Vec<String>,
    tests: Vec<String>,
    /// A part of the failure's message, so that the entry hides no other failure.
    message: String,
    pub evidence: String,
    /// Whether the tests may also pass.
    #[serde(default)]
    pub sometimes: bool,
}

pub struct Expected(Vec<(Entry, Vec<Pattern>)>);

impl Expected {
    pub fn load(path: Option<&Path>, suite: &[Test]) -> Result<Self> {
        let text = path.map_or(Ok(EXPECTED_FAILURES.to_owned()), read_text)?;
        let file = path.map_or("the built-in list".into(), Path::to_string_lossy);
        let list: List = toml::from_str(&text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            anyhow!("{file}:{}: {}", 1 + before.matches('\n').count(), error.message())
        })?;
        let entry = |(entry, number): (Entry, usize)| {
            let patterns =
                entry.patterns(suite).with_context(|| format!("{file}, failure {number}"))?;
            Ok((entry, patterns))
        };
        list.failure.into_iter().zip(1..).map(entry).collect::<Result<_>>().map(Self)
    }

    pub fn keep_driver(&mut self, driver: &str) {
        let names = |pattern: &String| matches(pattern.trim(), driver);
        self.0.retain(|(entry, _)| entry.drivers.iter().any(names));
    }

    /// The entries that list a sub-test.
    pub fn of(&self, test: &Test, subtest: usize) -> impl Iterator<Item = &Entry> {
        let lists = move |patterns: &[Pattern]| patterns.iter().any(|it| it.matches(test, subtest));
        self.0.iter().filter(move |(_, patterns)| lists(patterns)).map(|(entry, _)| entry)
    }
}

impl Entry {
    fn patterns(&self, suite: &[Test]) -> Result<Vec<Pattern>> {
        let is_blank = |text: &String| text.trim().is_empty();
        let texts = [&self.message, &self.evidence].into_iter().chain(&self.drivers);
        ensure!(
            !(self.drivers.is_empty() || self.tests.is_empty() || { texts }.any(is_blank)),
            "none of drivers, tests, message and evidence may be empty"
        );
        let pattern = |name: &String| {
            Pattern::new(name, String::new()).and_then(|it| it.check(suite).map(|()| it))
        };
        self.tests.iter().map(pattern).collect()
    }

    pub fn explains(&self, message: &str) -> bool {
        message.contains(&self.message)
    }
}
