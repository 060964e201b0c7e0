//! What several subcommands take from their command lines.

use std::num::{IntErrorKind, NonZero};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::builder::{PathBufValueParser, TypedValueParser};
use clforge_trace::Trace;

use crate::messages;

/// Damage is a warning unless it leaves nothing, which must not pass for a program that made no call.
pub fn trace(path: &Path) -> Result<Trace> {
    let trace = Trace::open(path)?;
    if !trace.has_calls() && trace.is_damaged() {
        messages::warnings(&trace);
        bail!("{}: no call in it can be read; copy it again, or record a new one", path.display());
    }
    Ok(trace)
}

pub fn from_one<T: TryFrom<u64>>(text: &str) -> Result<T, &'static str> {
    const TOO_LARGE: &str = "give a smaller number";
    match text.parse::<NonZero<u64>>() {
        Ok(number) => number.get().try_into().map_err(|_| TOO_LARGE),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => Err(TOO_LARGE),
        Err(_) => Err("give a whole number, from 1"),
    }
}

/// An unset variable of the shell must not choose everything, or the first of all.
pub fn not_blank(text: &str) -> Result<String, &'static str> {
    match text.trim() {
        "" => Err("it is empty; give a value, or leave it out"),
        _ => Ok(text.to_owned()),
    }
}

/// For output that cannot go to standard output, which is what `-` means elsewhere.
pub fn not_dash() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| match path.as_os_str() == "-" {
        true => Err("standard output cannot take this; give a path"),
        false => Ok(path),
    })
}
