//! The whole suite on each real driver, traced and untraced. With `--nocapture` it prints the table
//! of `docs/devices.md`.

use std::collections::BTreeSet;

use clforge_test_support::{Driver, Environment, Missing, require, run, run_unchecked};
use tempfile::TempDir;

use crate::harness::{assert_says, clforge, verdicts};

/// The releases whose bugs the built-in list has.
fn listed_release(driver: Driver) -> &'static str {
    match driver {
        Driver::Pocl => "Portable Computing Language 3.1+debian",
        Driver::Rusticl => "rusticl 22.3.",
        Driver::Oclgrind => "Oclgrind Oclgrind 21.10",
        Driver::Pocl7 => "Portable Computing Language 7.1",
        Driver::Intel => "Intel(R) OpenCL 2026.22.",
    }
}

fn after<'a>(text: &'a str, label: &str) -> &'a str {
    let line = text.lines().find_map(|line| line.strip_prefix(label));
    line.unwrap_or_else(|| panic!("{label:?} is not in:\n{text:.2000}")).trim()
}

/// `clforge test`, under `clforge record` if there are options for that.
fn run_suite(environment: &Environment, record: &[&str], names: &[&str]) -> String {
    let folder = TempDir::new().unwrap();
    let launcher =
        [&["record", "-q"], record, &["--", env!("CARGO_BIN_EXE_clforge"), "test"]].concat();
    let start = if record.is_empty() { &["test", "--no-trace"][..] } else { &launcher };
    let mut command = clforge(environment, start);
    let output = run_unchecked(
        command.args(["-v", "--timeout", "60", "--rerun"]).args(names).current_dir(folder.path()),
    );
    assert!(matches!(output.status.code(), Some(0 | 1)), "{output}");
    output.stdout
}

/// Gives the text of the traced run.
fn on(driver: Driver) -> Result<String, Missing> {
    let environment = driver.environment()?;
    let [untraced, traced] =
        [&[][..], &["--device-timing"]].map(|it| run_suite(&environment, it, &[]));
    let release = after(&traced, "Driver:");
    if !release.starts_with(listed_release(driver)) {
        return Err(Missing::new(format!(
            "the bugs of {release} are not known; `clforge test` shows them"
        )));
    }
    for (text, how) in [(&untraced, "untraced"), (&traced, "traced")] {
        // Oclgrind tells of a kernel's bad access only in what it prints.
        let starts = ["FAIL", "mended", "       | Invalid "];
        let bad: Vec<_> =
            text.lines().filter(|line| starts.iter().any(|it| line.starts_with(it))).collect();
        assert!(bad.is_empty(), "on {driver}, {how}:\n{}", bad.join("\n"));
    }
    let [skipped_untraced, skipped_traced] = [&untraced, &traced].map(|text| {
        verdicts(text).into_iter().filter(|(mark, _)| *mark == "skip").collect::<Vec<_>>()
    });
    assert_eq!(skipped_untraced, skipped_traced, "on {driver}");
    assert!(count(&traced, "ok") > 450, "on {driver}: {}", after(&traced, "Total:"));
    assert_says(&traced, &[" GB/s ok speed.launch: ", " us"]);
    Ok(traced)
}

fn count(text: &str, mark: &str) -> usize {
    verdicts(text).iter().filter(|(other, _)| *other == mark).count()
}

#[test]
fn it_passes_on_every_driver_and_covers_the_api() {
    const LABELS: [&str; 2] = ["Core commands that ran:", "Extension commands that ran:"];
    let runs =
        Driver::ALL.into_iter().filter_map(|it| on(it).map_err(|missing| missing.skip()).ok());
    let runs: Vec<_> = runs.collect();

    println!("| Driver | Passed | Known bugs | Skipped | Core commands | Extension commands |");
    println!("|---|--:|--:|--:|--:|--:|");
    for text in &runs {
        let [passed, known, skipped] = ["ok", "known", "skip"].map(|mark| count(text, mark));
        let [core, extension] = LABELS.map(|label| after(text, label).split_whitespace().count());
        println!(
            "| {} | {passed} | {known} | {skipped} | {core} | {extension} |",
            after(text, "Driver:")
        );
    }
    let [core, extension] = LABELS.map(|label| {
        runs.iter()
            .flat_map(|text| after(text, label).split_whitespace())
            .collect::<BTreeSet<_>>()
            .len()
    });
    println!("| Together | | | | {core} | {extension} |");
    if runs.len() == Driver::ALL.len() {
        assert!(
            core >= 105 && extension >= 30,
            "{core} core and {extension} extension commands ran"
        );
    }
}

/// The tracer's stand-in has the command that Debian's loader lacks, and the driver's slot for it is null.
#[test]
fn a_slot_that_the_driver_leaves_null_is_not_called() {
    let environment = require!(Driver::Intel.environment());
    let text = run_suite(
        &environment,
        &["--attach", "preload"],
        &["*[clGetKernelSuggestedLocalWorkSize*]"],
    );
    assert_says(&text, &["this OpenCL 3.1 platform", "1 passed, 0 failed, 0 skipped, 5 failed as"]);
}

#[test]
fn it_attaches_its_own_tracer() {
    let environment = require!(Driver::Pocl.environment());
    let text = run(&mut clforge(&environment, &["test", "-v", "buffer.fill[0]"])).stdout;
    assert_says(after(&text, "Core commands that ran:"), &["clEnqueueFillBuffer"]);
    assert_says(after(&text, "Core commands that did not run:"), &["clEnqueueCopyBuffer"]);
}
