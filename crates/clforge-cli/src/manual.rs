//! Shell completions and man pages, made from the command line's own description.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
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
    io::stdout().write_all(&script).map_err(crate::report::unwritten)?;
    Ok(ExitCode::SUCCESS)
}

pub fn man_pages(ManPages { folder }: &ManPages) -> Result<ExitCode> {
    let mut whole = Subcommand::command().disable_help_subcommand(true);
    whole.build();
    let mut pages = whole.get_subcommands().filter(|it| !it.is_hide_set()).chain([&whole]);
    let write = |command: &clap::Command| {
        let source = concat!("clforge ", env!("CARGO_PKG_VERSION"));
        clap_mangen::Man::new(command.clone()).source(source).generate_to(folder).map(drop)
    };
    fs::create_dir_all(folder)
        .and_then(|()| pages.try_for_each(write))
        .with_context(|| format!("cannot write man pages into {}", folder.display()))?;
    Ok(ExitCode::SUCCESS)
}
