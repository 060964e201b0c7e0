//! What went wrong, where, and what to do about it.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// A file, and a line in it when one is to blame.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: Arc<Path>,
    pub line: Option<usize>,
}

impl Place {
    pub fn file(file: impl AsRef<Path>) -> Self {
        Self { file: file.as_ref().into(), line: None }
    }

    pub fn at(&self, line: usize) -> Self {
        Self { file: self.file.clone(), line: Some(line) }
    }

    pub fn problem(&self, cause: impl Into<String>, remedy: impl Into<String>) -> Problem {
        Problem { place: self.clone(), cause: cause.into(), remedy: remedy.into() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", Printable(&self.file.to_string_lossy()))?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

/// Finds line numbers from byte offsets.
pub struct Lines {
    file: Place,
    newlines: Vec<usize>,
}

impl Lines {
    pub fn new(file: Place, text: &str) -> Self {
        Self { file, newlines: text.match_indices('\n').map(|(offset, _)| offset).collect() }
    }

    pub fn place(&self, offset: usize) -> Place {
        self.file.at(self.newlines.partition_point(|&newline| newline < offset) + 1)
    }
}

/// One reason to stop.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub place: Place,
    pub cause: String,
    /// Lines after the first are printed as they are, so that they can be pasted.
    pub remedy: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "error: {}: {}", self.place, Printable(&self.cause))?;
        for (index, line) in self.remedy.lines().enumerate() {
            let lead = if index == 0 { "  remedy: " } else { "    " };
            write!(f, "\n{lead}{}", Printable(line))?;
        }
        Ok(())
    }
}

/// Problems are collected and reported together, so that one run gives the whole to-do list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Problems(pub Vec<Problem>);

pub type Result<T> = std::result::Result<T, Problems>;

impl Problems {
    pub fn push(&mut self, problem: Problem) {
        self.0.push(problem);
    }

    /// Keeps the problem, if there is one, and carries on.
    pub fn note<T>(&mut self, result: std::result::Result<T, impl Into<Problems>>) -> Option<T> {
        result.map_err(|problems| self.0.extend(problems.into().0)).ok()
    }

    /// Gives `value` if nothing went wrong.
    pub fn or<T>(mut self, value: T) -> Result<T> {
        if self.0.is_empty() {
            return Ok(value);
        }
        self.0.sort();
        self.0.dedup();
        Err(self)
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|problem| writeln!(f, "{problem}"))?;
        match self.0.len() {
            0 | 1 => Ok(()),
            count => writeln!(f, "{count} problems"),
        }
    }
}

impl std::error::Error for Problems {}

/// Escapes control characters, since messages quote their input.
pub struct Printable<'a>(pub &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| {
            if c.is_control() { write!(f, "{}", c.escape_default()) } else { write!(f, "{c}") }
        })
    }
}
