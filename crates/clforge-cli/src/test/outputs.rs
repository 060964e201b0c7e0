//! The places that the results go to.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};

use super::results::Reporter;
use super::{Options, junit, teamcity, text};
use crate::output;

/// Each with the name of its place. The files come first, since the output may block.
pub struct Outputs(Vec<(String, Box<dyn Reporter>)>);

impl Outputs {
    pub fn open(options: &Options) -> Result<Self> {
        let files = || options.junit.iter().chain(&options.log);
        let inputs = [&options.include_from, &options.exclude_from].into_iter().flatten();
        for input in inputs.chain(&options.expected_failures) {
            ensure!(
                !files().any(|output| is_same_file(input, output)),
                "the results would replace {}, which this run reads; give them a file of their own",
                input.display()
            );
        }
        for path in files() {
            ensure!(
                !output::is_named_like_a_trace(path),
                "{} is named like a part of a trace; choose another name",
                path.display()
            );
        }
        let create = |path: &Path| {
            // Asked each time, since a new file has no identity until it is made.
            let both = options.junit.as_ref().zip(options.log.as_ref());
            ensure!(
                both.is_none_or(|(junit, log)| !is_same_file(junit, log)),
                "--junit and --log both name {}; give each its own file",
                path.display()
            );
            let _the_file_tells_why = path.parent().map(fs::create_dir_all);
            output::stream(path).unwrap_or_else(|| File::create(path)).map_err(|cause| {
                anyhow!("cannot write {}: {cause}; choose another place", path.display())
            })
        };
        let mut all: Vec<(_, Box<dyn Reporter>)> = Vec::new();
        if let Some(path) = &options.junit {
            all.push((path.display().to_string(), Box::new(junit::Junit::new(create(path)?))));
        }
        if let Some(path) = &options.log {
            let out = Box::new(anstream::StripStream::new(create(path)?));
            all.push((path.display().to_string(), Box::new(text::Text { out, verbose: true })));
        }
        let out: Box<dyn Write> = Box::new(anstream::stdout());
        let reporter: Box<dyn Reporter> = match options.teamcity {
            true => Box::new(teamcity::TeamCity(out)),
            false => Box::new(text::Text { out, verbose: options.verbose }),
        };
        all.push(("the output".to_owned(), reporter));
        Ok(Self(all))
    }

    /// Tells all of them, even if one fails, and gives the first error.
    pub fn tell(&mut self, what: impl Fn(&mut dyn Reporter) -> io::Result<()>) -> io::Result<()> {
        let mut told = Ok(());
        for (place, reporter) in &mut self.0 {
            told = told.and(what(&mut **reporter).map_err(|cause| {
                let message =
                    format!("cannot write the results to {place}: {cause}; make room there");
                io::Error::new(cause.kind(), message)
            }));
        }
        told
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    let identity = |path: &Path| {
        let file = path.metadata().ok().filter(Metadata::is_file)?;
        Some((file.dev(), file.ino()))
    };
    identity(one).is_some_and(|one| Some(one) == identity(other))
}
