//! Installs the missing system packages with apt, or names them where there is none.

use std::collections::BTreeSet;
use std::env;
use std::io::{self, IsTerminal};
use std::process::Command;

use super::packages::{CI_ONLY, EVERYWHERE, Package};
use crate::problem::{Place, Problem, Result};

/// Outside CI a failed installation is only a warning, since most tests can run without it.
pub(super) fn missing_packages(may_install: bool) -> Result<()> {
    let mut packages = [EVERYWHERE, if in_ci() { CI_ONLY } else { &[] }].concat();
    let Some(installed) = installed_by_apt() else {
        list("This is not Debian or Ubuntu. Install these, or some tests are skipped", &packages);
        return Ok(());
    };
    packages.retain(|(name, _)| !installed.contains(*name));
    if packages.is_empty() {
        return Ok(());
    }

    list("These system packages are missing", &packages);
    if may_install && user_agrees() {
        match install(&packages) {
            Ok(()) => return Ok(()),
            Err(problem) if in_ci() => return Err(problem.into()),
            Err(problem) => eprintln!("{problem}"),
        }
    }
    eprintln!("Going on without them.");
    Ok(())
}

fn in_ci() -> bool {
    env::var_os("CI").is_some_and(|value| !["", "0", "false"].iter().any(|no| value == *no))
}

fn list(heading: &str, packages: &[Package]) {
    let width = packages.iter().map(|(name, _)| name.len()).max().unwrap_or_default();
    eprintln!("{heading}:");
    for (name, purpose) in packages {
        eprintln!("  {name:width$}  {purpose}");
    }
}

fn installed_by_apt() -> Option<BTreeSet<String>> {
    let format = "--showformat=${db:Status-Status} ${Package}\n";
    let listing = stdout_of("dpkg-query", &["--show", format])?;
    let names = listing.lines().filter_map(|line| line.strip_prefix("installed "));
    let installed: BTreeSet<String> = names.map(str::to_owned).collect();
    // Other systems offer dpkg as a tool, but then it has installed nothing.
    installed.contains("apt").then_some(installed)
}

/// A script has nobody to ask, and starting this task is its consent.
fn user_agrees() -> bool {
    if !io::stdin().is_terminal() {
        return true;
    }
    eprint!("Install them with apt-get? [Y/n] ");
    let mut answer = String::new();
    let answered = io::stdin().read_line(&mut answer).is_ok_and(|length| length > 0);
    answered && ["", "y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}

fn install(packages: &[Package]) -> std::result::Result<(), Problem> {
    let is_root = stdout_of("id", &["-u"]).is_some_and(|user| user.trim() == "0");
    let sudo: &[&str] = match (is_root, io::stdin().is_terminal()) {
        (true, _) => &[],
        (false, true) => &["sudo"],
        (false, false) => &["sudo", "--non-interactive"],
    };
    let apt_get = |arguments: &[&str]| {
        let words = [sudo, &["apt-get"], arguments].concat();
        eprintln!("Running {}", words.join(" "));
        let mut command = Command::new(words[0]);
        match command.args(&words[1..]).env("DEBIAN_FRONTEND", "noninteractive").status() {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(format!("it ended with {status}")),
            Err(error) => Err(format!("{}: {error}", words[0])),
        }
    };

    // One broken source fails the update, though the others may have all that is needed.
    let _ = apt_get(&["update"]);
    let names: Vec<&str> = packages.iter().map(|(name, _)| *name).collect();
    apt_get(&[&["install", "--yes", "--no-install-recommends"], &names[..]].concat()).map_err(
        |cause| {
            let remedy = format!("run this as root:\napt-get install {}", names.join(" "));
            Place::file("apt-get").problem(format!("cannot install the packages: {cause}"), remedy)
        },
    )
}

fn stdout_of(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}
