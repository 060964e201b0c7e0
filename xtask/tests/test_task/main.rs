//! Runs `cargo xtask test` on a machine where every tool is a fake that logs its calls.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use clforge_test_support::root;
use tempfile::TempDir;

const XTASK: &str = env!("CARGO_BIN_EXE_xtask");
const CARGO_TEST: &str = "cargo test --workspace --all-features --no-fail-fast";
const INSTALL: &str = "apt-get install --yes --no-install-recommends ";

/// Debian with gcc installed and PoCL removed, used by root.
struct Machine {
    folder: TempDir,
    variables: Vec<(&'static str, String)>,
}

struct Outcome {
    success: bool,
    text: String,
    calls: Vec<String>,
}

impl Machine {
    fn new() -> Self {
        let machine = Self { folder: TempDir::new().unwrap(), variables: Vec::new() };
        for folder in ["bin", "checkout/registry", "checkout/xtask"] {
            fs::create_dir_all(machine.path(folder)).unwrap();
        }
        fs::write(machine.path("checkout/registry/releases.toml"), "").unwrap();
        let fake = root().join("xtask/tests/test_task/fake_tool.sh");
        for tool in ["apt-get", "cargo", "dpkg-query", "id", "sudo"] {
            symlink(&fake, machine.path("bin").join(tool)).unwrap();
        }
        machine
            .with("FAKE_USER", "0")
            .with("FAKE_PACKAGES", "installed apt\ninstalled gcc\nconfig-files pocl-opencl-icd")
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    fn with(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.to_owned()));
        self
    }

    fn without(self, file: &str) -> Self {
        fs::remove_file(self.path(file)).unwrap();
        self
    }

    fn test(&self, arguments: &[&str]) -> Outcome {
        self.run(Command::new(XTASK).arg("test").args(arguments).stdin(Stdio::null()))
    }

    fn run(&self, command: &mut Command) -> Outcome {
        fs::write(self.path("log"), "").unwrap();
        let output = command
            .current_dir(self.path("bin"))
            .env_clear()
            .env("PATH", self.path("bin"))
            .env("CARGO_MANIFEST_DIR", self.path("checkout/xtask"))
            .env("FAKE_LOG", self.path("log"))
            .envs(self.variables.clone())
            .output()
            .unwrap();
        Outcome {
            success: output.status.success(),
            text: String::from_utf8([output.stderr, output.stdout].concat()).unwrap(),
            calls: fs::read_to_string(self.path("log")).unwrap().lines().map(Into::into).collect(),
        }
    }
}

impl Outcome {
    #[track_caller]
    fn says(&self, part: &str) -> &Self {
        assert!(self.text.contains(part), "`{part}` is not in: {}", self.text);
        self
    }

    fn installed(&self) -> Vec<&str> {
        let lists = self.calls.iter().filter_map(|call| call.split_once(INSTALL));
        lists.flat_map(|(_, names)| names.split(' ')).collect()
    }
}

#[test]
fn only_the_missing_packages_are_named_and_installed() {
    let outcome = Machine::new().test(&[]);
    assert!(outcome.says("are missing").says("PoCL, an OpenCL driver").success);
    assert_eq!([&outcome.calls[0], &outcome.calls[2]], ["apt-get update", CARGO_TEST]);
    let installed = outcome.installed();
    assert!(installed.contains(&"pocl-opencl-icd") && installed.contains(&"python3-yaml"));
    assert!(!installed.contains(&"gcc") && !installed.contains(&"oclgrind"));
}

#[test]
fn a_complete_machine_is_left_alone() {
    let first = Machine::new().test(&[]);
    let all = format!("installed apt\ninstalled gcc\ninstalled {}", {
        first.installed().join("\ninstalled ")
    });
    let second = Machine::new().with("FAKE_PACKAGES", &all).test(&[]);
    assert_eq!(second.calls, [CARGO_TEST]);
    assert!(!second.text.contains("missing"));
}

#[test]
fn ci_installs_the_further_drivers_too() {
    assert!(Machine::new().with("CI", "true").test(&[]).installed().contains(&"oclgrind"));
    assert!(!Machine::new().with("CI", "false").test(&[]).installed().contains(&"oclgrind"));
}

#[test]
fn another_user_goes_through_sudo_or_is_told_what_to_run() {
    let machine = Machine::new().with("FAKE_USER", "1000");
    assert!(machine.test(&[]).calls[1].starts_with("sudo --non-interactive apt-get install"));
    let outcome = machine.without("bin/sudo").test(&[]);
    assert_eq!(outcome.says("as root:\n    apt-get install libc6-dev").calls, [CARGO_TEST]);
}

#[test]
fn other_systems_get_the_names() {
    let no_dpkg = Machine::new().without("bin/dpkg-query");
    for machine in [no_dpkg, Machine::new().with("FAKE_PACKAGES", "")] {
        let outcome = machine.test(&[]);
        assert_eq!(outcome.says("not Debian or Ubuntu").says("a C compiler").calls, [CARGO_TEST]);
    }
}

#[test]
fn installing_can_be_turned_off() {
    assert_eq!(Machine::new().test(&["--no-install"]).says("python3-yaml").calls, [CARGO_TEST]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_user_at_a_terminal_is_asked_first() {
    let script = clforge_test_support::require!(clforge_test_support::tool("script"));
    let machine = Machine::new().with("FAKE_USER", "1000").with("XTASK", XTASK);
    let end_of_input = "\u{4}";
    for (answer, agrees) in [("\n", true), ("Yes\n", true), ("n\n", false), (end_of_input, false)] {
        fs::write(machine.path("keys"), answer).unwrap();
        let mut terminal = Command::new(&script);
        terminal.args(["--quiet", "--command", "\"$XTASK\" test", "/dev/null"]);
        let outcome = machine.run(terminal.stdin(fs::File::open(machine.path("keys")).unwrap()));
        let first_call = if agrees { "sudo apt-get update" } else { CARGO_TEST };
        assert_eq!(outcome.says("[Y/n]").calls[0], first_call, "after {answer:?}");
    }
}

#[test]
fn a_failed_installation_stops_only_ci() {
    let stale = Machine::new().with("CI", "true").with("FAKE_FAILURE", "apt-get update").test(&[]);
    assert!(stale.success && !stale.installed().is_empty());

    let machine = Machine::new().with("FAKE_FAILURE", "apt-get install");
    assert!(machine.test(&[]).says("cannot install").says("cargo ran").success);
    let in_ci = machine.with("CI", "true").test(&[]);
    assert!(!in_ci.says("cannot install").success && !in_ci.text.contains("cargo ran"));
}

#[test]
fn further_arguments_go_to_cargo() {
    let machine = Machine::new();
    let last_call = |arguments: &[&str]| machine.test(arguments).calls.pop().unwrap();
    for arguments in [&["--lib", "name"][..], &["--", "--exact"], &["name", "--", "-p", "--", "x"]]
    {
        assert_eq!(last_call(arguments), format!("{CARGO_TEST} {}", arguments.join(" ")));
    }
    assert_eq!(
        last_call(&["-p", "xtask", "--all-features"]),
        "cargo test --no-fail-fast -p xtask --all-features"
    );
    machine.test(&["--package=xtask"]).says("workspace=,");
}

#[test]
fn cargo_runs_in_the_checkout_that_started_the_task() {
    let machine = Machine::new();
    let checkout = machine.path("checkout");
    machine.test(&[]).says(&format!("ran in {}, workspace=1, manifest=.", checkout.display()));
    let lost = machine.without("checkout/registry/releases.toml").test(&[]);
    assert!(!lost.says("inside a checkout of clforge").success);
}

#[test]
fn the_run_ends_with_the_skips_even_when_a_test_failed() {
    assert!(Machine::new().test(&[]).text.ends_with("No test was skipped.\n"));
    let outcome = Machine::new()
        .with("FAKE_SKIPS", "b\tno PoCL\na\tno PoCL\nb\tno cl.xml\nb\tno PoCL\n")
        .with("FAKE_FAILURE", "cargo test")
        .test(&[]);
    assert!(!outcome.success);
    assert!(outcome.text.ends_with(
        "2 tests were skipped, in whole or in part:\n  no PoCL\n    a\n    b\n  no cl.xml\n    b\n"
    ));
}
