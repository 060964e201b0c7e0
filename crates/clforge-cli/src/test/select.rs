//! Names of tests, as the command line and files give them.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clforge_capture::settings::matches;
use clforge_devices::Test;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// `module`, `module.test`, or either with a range or a label in brackets.
pub struct Pattern {
    text: String,
    /// The file and the line, and what follows them in a message.
    origin: String,
    name: String,
    part: Part,
}

enum Part {
    Range(usize, usize),
    Label(String),
}

/// Sub-tests of one test, by their positions.
#[derive(Clone)]
pub struct Batch {
    pub test: usize,
    pub subtests: Vec<usize>,
}

impl Pattern {
    pub fn new(text: &str, origin: String) -> Result<Self> {
        let text = text.trim();
        let (name, part) = match text.split_once('[') {
            Some((name, rest)) => (name.trim(), rest.strip_suffix(']').and_then(Part::parse)),
            None => (text, Some(Part::Range(0, usize::MAX))),
        };
        let Some(part) = part.filter(|_| is_glob(name)) else {
            bail!(
                "{origin}{text:?} is not a name; write one name, such as buffer, buffer.fill, \
                 buffer.fill[2-5], buffer.fill[3-] or buffer.fill[4B]"
            );
        };
        Ok(Self { text: text.to_owned(), origin, name: name.to_owned(), part })
    }

    fn names(&self, test: &Test) -> bool {
        matches(&self.name, &test.name) || matches(&self.name, test.module())
    }

    pub fn matches(&self, test: &Test, subtest: usize) -> bool {
        self.names(test)
            && match &self.part {
                Part::Range(first, last) => (*first..=*last).contains(&subtest),
                Part::Label(label) => matches(label, &test.subtests[subtest]),
            }
    }

    /// A name that matches nothing is most likely misspelt.
    pub fn check(&self, suite: &[Test]) -> Result<()> {
        let (Self { text, origin, .. }, mut named) =
            (self, suite.iter().filter(|it| self.names(it)));
        let Some(first) = named.clone().next() else {
            bail!("{origin}{text:?} matches no test; `clforge test --list` shows them");
        };
        ensure!(
            named.any(|test| (0..test.subtests.len()).any(|subtest| self.matches(test, subtest))),
            "{origin}{text:?} matches no sub-test; {0} has 0 to {1}, which `clforge test --list -v {0}` shows",
            first.name,
            first.subtests.len() - 1
        );
        Ok(())
    }
}

impl Part {
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        if !text.chars().all(|letter| letter.is_ascii_digit() || "- ".contains(letter)) {
            return is_glob(text).then(|| Self::Label(text.to_owned()));
        }
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let number = |text: &str, or| if text.is_empty() { Some(or) } else { text.parse().ok() };
        let (first, last) = (number(first.trim(), 0)?, number(last.trim(), usize::MAX)?);
        (first <= last && !text.is_empty()).then_some(Self::Range(first, last))
    }
}

fn is_glob(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || "_.*?-".contains(it))
}

pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    let path = path.display();
    read.with_context(|| format!("cannot read {path}"))?;
    ensure!(
        bytes.len() as u64 <= MAX_FILE_BYTES,
        "{path} is over the limit of 1 MiB; is it the right file?"
    );
    // This follows a byte order mark. Names are ASCII, so other encodings can spoil only comments.
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// `must_name` refuses a file without names, which would otherwise choose everything.
pub fn gather(names: &[String], files: &[PathBuf], must_name: bool) -> Result<Vec<Pattern>> {
    let mut all =
        names.iter().map(|name| Pattern::new(name, String::new())).collect::<Result<Vec<_>>>()?;
    for path in files {
        let text = read_text(path)?.replace("\r\n", "\n");
        for (line, number) in text.split(['\n', '\r']).zip(1..) {
            let name = line.split_once('#').map_or(line, |(name, _comment)| name);
            if !name.trim().is_empty() {
                all.push(Pattern::new(name, format!("{}:{number}: ", path.display()))?);
            }
        }
    }
    match files.first() {
        Some(path) if must_name && all.is_empty() => {
            bail!("{} names no test; write one name on each line", path.display())
        }
        _ => Ok(all),
    }
}

/// In the suite's order, and each sub-test once.
pub fn choose(suite: &[Test], wanted: &[Pattern], excluded: &[Pattern]) -> Result<Vec<Batch>> {
    wanted.iter().chain(excluded).try_for_each(|pattern| pattern.check(suite))?;
    let batch = |(position, test): (usize, &Test)| {
        let [wanted_here, excluded_here] = [wanted, excluded]
            .map(|all| all.iter().filter(|it| it.names(test)).collect::<Vec<_>>());
        let is_chosen = |&subtest: &usize| {
            let any = |patterns: &[&Pattern]| patterns.iter().any(|it| it.matches(test, subtest));
            (wanted.is_empty() || any(&wanted_here)) && !any(&excluded_here)
        };
        Batch { test: position, subtests: (0..test.subtests.len()).filter(is_chosen).collect() }
    };
    let batches = suite.iter().enumerate().map(batch);
    let batches: Vec<_> = batches.filter(|batch| !batch.subtests.is_empty()).collect();
    ensure!(!batches.is_empty(), "every chosen test is also excluded, so there is nothing to run");
    Ok(batches)
}
