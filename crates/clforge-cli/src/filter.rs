//! `--include` and `--exclude`.

use anyhow::{Result, bail};
use clforge_capture::settings::Filter;

use crate::input::not_blank;

#[derive(clap::Args, Default)]
#[group(skip)]
pub struct Patterns {
    /// Keep only the commands that match, such as 'clEnqueue*' (may be repeated, or hold several with commas between)
    #[arg(long, value_name = "GLOB", value_delimiter = ',', value_parser = not_blank)]
    pub include: Vec<String>,
    /// Leave out the commands that match, such as 'clGet*Info' (may be repeated, or hold several with commas between)
    #[arg(long, value_name = "GLOB", value_delimiter = ',', value_parser = not_blank)]
    pub exclude: Vec<String>,
}

impl Patterns {
    /// Refuses a pattern that matches none of `commands`, since it is most likely misspelt.
    pub fn filter<'a>(&self, commands: impl Iterator<Item = &'a str> + Clone) -> Result<Filter> {
        let filter = Filter::new(&self.include.join(","), &self.exclude.join(","));
        if let Some(pattern) = filter.idle_pattern(commands) {
            bail!(
                "the pattern {pattern:?} matches no OpenCL command; write a whole name, or one like 'clEnqueue*'"
            );
        }
        Ok(filter)
    }
}
