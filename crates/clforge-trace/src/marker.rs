//! The file with which `clforge record` claims a folder. Its first line has the command, for people.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

/// A rank's has its prefix.
pub const NAME: &str = "clforge.run";

const ID_LABEL: &str = "job: ";
const SIZE_LABEL: &str = "ranks: ";

/// What a launcher of ranks tells of their job.
#[derive(Debug, Default)]
pub struct Job {
    pub id: Option<String>,
    pub size: Option<u32>,
}

impl Job {
    /// A marker that is still being written tells nothing.
    pub fn of_marker(path: &Path) -> Self {
        // A pipe would never end.
        let text =
            path.is_file().then(|| fs::read_to_string(path).ok()).flatten().unwrap_or_default();
        let whole_lines = || text.split_inclusive('\n').filter_map(|it| it.strip_suffix('\n'));
        let entry = |label| whole_lines().find_map(|line| line.strip_prefix(label));
        let size = entry(SIZE_LABEL).and_then(|size| size.parse().ok());
        Self { id: entry(ID_LABEL).map(str::to_owned), size }
    }

    pub fn marker(&self, command: &[OsString]) -> String {
        let id = self.id.as_ref().map(|id| format!("{ID_LABEL}{id}\n"));
        let size = self.size.map(|size| format!("{SIZE_LABEL}{size}\n"));
        format!("{command:?}\n{}{}", id.unwrap_or_default(), size.unwrap_or_default())
    }

    /// Whether something that both know differs.
    pub fn is_not(&self, other: &Self) -> bool {
        self.size.zip(other.size).is_some_and(|(own, other)| own != other)
            || self.id.as_ref().zip(other.id.as_ref()).is_some_and(|(own, other)| own != other)
    }
}
