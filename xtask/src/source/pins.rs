//! The pinned releases in `registry/releases.toml`.

use std::fs;
use std::ops::Range;
use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;
use toml::Spanned;

use crate::problem::{Lines, Place, Problems, Result};

/// A git tag of KhronosGroup/OpenCL-Docs, and the digest of its `xml/cl.xml`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pin {
    pub tag: String,
    pub sha256: String,
}

/// Every pinned release, oldest first.
#[derive(Clone, Debug)]
pub struct Pins {
    file: Place,
    text: String,
    /// Where the text names the default release.
    default_span: Range<usize>,
    default: Pin,
    oldest_described: Option<String>,
    releases: Vec<Pin>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PinFile {
    default: Spanned<String>,
    oldest_described: Option<String>,
    releases: IndexMap<String, Spanned<String>>,
}

impl Pins {
    /// Reads the pins of the repository at `root`.
    pub fn load(root: &Path) -> Result<Self> {
        let path = root.join("registry/releases.toml");
        let file = Place::file(&path);
        let text = fs::read_to_string(&path).map_err(|error| {
            file.problem(format!("cannot read the pins: {error}"), "restore the file from git")
        })?;
        Self::parse(file, &text)
    }

    pub(super) fn parse(file: Place, text: &str) -> Result<Self> {
        let lines = Lines::new(file.clone(), text);
        let parsed: PinFile = toml::from_str(text).map_err(|error| {
            let place = error.span().map_or_else(|| file.clone(), |span| lines.place(span.start));
            let layout = "write the file in this form:\n\
                          default = \"TAG\"\n[releases]\n\"TAG\" = \"SHA-256\"";
            place.problem(error.message(), layout)
        })?;

        let mut problems = Problems::default();
        let mut releases = Vec::new();
        for (tag, digest) in parsed.releases {
            let place = lines.place(digest.span().start);
            let sha256 = digest.into_inner().to_ascii_lowercase();
            if !is_tag(&tag) {
                problems.push(place.problem(
                    format!("`{tag}` is not a release tag"),
                    "start with a letter or digit, and go on with those, `.`, `-` and `_`",
                ));
            }
            if sha256.len() != 64 || !sha256.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                problems.push(place.problem(
                    format!("the digest of {tag} is not 64 hexadecimal digits"),
                    "paste what `sha256sum cl.xml` prints",
                ));
            }
            releases.push(Pin { tag, sha256 });
        }

        let wanted = parsed.default.get_ref();
        let Some(default) = releases.iter().find(|pin| pin.tag == *wanted).cloned() else {
            problems.push(lines.place(parsed.default.span().start).problem(
                format!("the default release `{wanted}` is not pinned"),
                "add it under [releases], or name a tag that is there",
            ));
            return Err(problems);
        };
        let (text, default_span) = (text.to_owned(), parsed.default.span());
        let oldest_described = parsed.oldest_described;
        problems.or(Self { file, text, default_span, default, oldest_described, releases })
    }

    /// These pins with `pin` as the default release, and as the newest if it is not yet among them.
    pub fn with_default(&self, Pin { tag, sha256 }: &Pin) -> Result<Self> {
        let mut text = self.text.clone();
        text.replace_range(self.default_span.clone(), &format!("\"{tag}\""));
        if self.find(tag).is_err() {
            let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
            text = format!("{}{newline}\"{tag}\" = \"{sha256}\"{newline}", text.trim_end());
        }
        Self::parse(self.file.clone(), &text)
    }

    /// The file's path and its text.
    pub fn file(&self) -> (&Path, &str) {
        (&self.file.file, &self.text)
    }

    /// The release that `generated/` is made from.
    pub fn default_release(&self) -> &Pin {
        &self.default
    }

    /// The first release for which the overlay has every fact.
    pub fn oldest_described(&self) -> Option<&str> {
        self.oldest_described.as_deref()
    }

    /// Whether both are pinned, and `tag` came out first.
    pub fn is_older(&self, tag: &str, other: &str) -> bool {
        let position = |tag| self.releases.iter().position(|pin| pin.tag == tag);
        position(tag).zip(position(other)).is_some_and(|(first, second)| first < second)
    }

    pub fn find(&self, tag: &str) -> Result<&Pin> {
        self.releases.iter().find(|pin| pin.tag == tag).ok_or_else(|| {
            let tags: Vec<&str> = self.releases.iter().map(|pin| pin.tag.as_str()).collect();
            let remedy = format!("use `--registry FILE`, or one of {}", tags.join(", "));
            self.file.problem(format!("the release `{tag}` is not pinned"), remedy).into()
        })
    }

    /// Some releases left cl.xml as it was. Among those the default wins, then the newest.
    pub fn with_digest(&self, sha256: &str) -> Option<&Pin> {
        self.releases.iter().chain([&self.default]).rfind(|pin| pin.sha256 == sha256)
    }
}

/// A tag becomes one component of a path and of a URL.
pub fn is_tag(tag: &str) -> bool {
    tag.starts_with(|c: char| c.is_ascii_alphanumeric())
        && tag.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_'))
}
