//! Shell completions and man pages, made from the command line's own description.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;

use crate::Subcommand;

#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
pub struct ManPages {
    folder: PathBuf,
}

/// clap offers what is hidden too, in completions and after a typo, and a command cannot lose a subcommand.
pub fn shown_command() -> clap::Command {
    let whole = Subcommand::command();
    let shown = whole.get_subcommands().filter(|it| !it.is_hide_set());
    clap::Command::new("clforge")
        .version(env!("CARGO_PKG_VERSION"))
        .subcommands(shown)
        .subcommand_required(true)
}

pub fn completions(options: &Completions) -> Result<ExitCode> {
    // Writing straight to a closed pipe would panic.
    let mut script = Vec::new();
    clap_complete::generate(options.shell, &mut shown_command(), "clforge", &mut script);
    io::stdout().write_all(&script).map_err(crate::messages::unwritten)?;
    Ok(ExitCode::SUCCESS)
}

pub fn man_pages(ManPages { folder }: &ManPages) -> Result<ExitCode> {
    let mut whole = Subcommand::command().disable_help_subcommand(true);
    whole.build();
    let mut pages = whole.get_subcommands().filter(|it| !it.is_hide_set()).chain([&whole]);
    fs::create_dir_all(folder)
        .and_then(|()| pages.try_for_each(|command| write_page(command, folder)))
        .with_context(|| format!("cannot write man pages into {}", folder.display()))?;
    Ok(ExitCode::SUCCESS)
}

fn write_page(command: &clap::Command, folder: &Path) -> io::Result<()> {
    let source = concat!("clforge ", env!("CARGO_PKG_VERSION"));
    let man = clap_mangen::Man::new(command.clone()).source(source);
    let mut page = Vec::new();
    man.render(&mut page)?;
    // The page's own synopsis leaves out the values that options take.
    let usage = command.clone().render_usage().to_string().replace('-', r"\-");
    let page = String::from_utf8_lossy(&page);
    let mut lines: Vec<&str> = page.lines().collect();
    if let Some(heading) = lines.iter().position(|line| *line == ".SH SYNOPSIS") {
        lines[heading + 1] = usage.trim_start_matches("Usage: ");
    }
    fs::write(folder.join(man.get_filename()), lines.join("\n") + "\n")
}
