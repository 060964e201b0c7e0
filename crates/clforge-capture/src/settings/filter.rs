//! Which commands are recorded.

use std::ffi::CString;

use super::{EXCLUDE, INCLUDE, variable};

/// Chooses commands by shell patterns.
#[derive(Debug, Default)]
pub struct Filter {
    include: Vec<String>,
    exclude: Vec<String>,
}

impl Filter {
    /// Each is a list of patterns with commas between them.
    pub fn new(include: &str, exclude: &str) -> Self {
        let split = |list: &str| {
            list.split(',')
                .map(str::trim)
                .filter(|pattern| !pattern.is_empty())
                .map(str::to_owned)
                .collect()
        };
        Self { include: split(include), exclude: split(exclude) }
    }

    pub(crate) fn from_environment() -> Self {
        let [include, exclude] = [INCLUDE, EXCLUDE].map(|name| variable(name).unwrap_or_default());
        Self::new(&include.to_string_lossy(), &exclude.to_string_lossy())
    }

    pub fn admits(&self, name: &str) -> bool {
        let any = |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern, name));
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }

    /// A pattern that matches none of `names`, and so is likely misspelt.
    pub fn idle_pattern<'a>(&self, names: impl Iterator<Item = &'a str> + Clone) -> Option<&str> {
        let mut patterns = self.include.iter().chain(&self.exclude).map(String::as_str);
        patterns.find(|pattern| !names.clone().any(|name| matches(pattern, name)))
    }
}

/// As the shell matches a file's name.
pub fn matches(pattern: &str, name: &str) -> bool {
    let (Ok(pattern), Ok(name)) = (CString::new(pattern), CString::new(name)) else { return false };
    // SAFETY: both are C strings.
    unsafe { libc::fnmatch(pattern.as_ptr(), name.as_ptr(), 0) == 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exclusion_wins_over_inclusion() {
        let filter = Filter::new("clEnqueue*, clF[il]*", "*Read*");
        let names =
            ["clEnqueueTask", "clEnqueueReadBuffer", "clFinish", "clFlush", "clRetainEvent"];
        assert_eq!(names.map(|name| filter.admits(name)), [true, false, true, true, false]);
        assert_eq!(filter.idle_pattern(names.into_iter()), None);
        assert_eq!(filter.idle_pattern(names[..2].iter().copied()), Some("clF[il]*"));
        assert!(Filter::new("", " ,").admits("clFinish"));
    }
}
