//! What holds for the command line as a whole. None of it needs a driver.

use std::fs::File;

use clforge_test_support::{run, run_unchecked};
use tempfile::TempDir;

use crate::harness::{assert_refused, assert_says, clforge, no_driver};

#[test]
fn an_empty_choice_is_refused_and_a_dash_names_no_file() {
    let folder = TempDir::new().unwrap();
    let (empty, dash) = ("it is empty", "standard output cannot take");
    for (words, message) in [
        (&["print", "trace", "--include", ""][..], empty),
        (&["record", "--exclude", "clFlush, ", "true"], empty),
        (&["info", "-d", ""], empty),
        (&["test", "-p", " "], empty),
        (&["test", "--junit", "-"], dash),
        (&["test", "--log", "-"], dash),
        (&["record", "-o", "-", "true"], dash),
        (&["extract", "trace", "--launch", "1", "-o", "-"], dash),
    ] {
        let output = run_unchecked(clforge(&no_driver(), words).current_dir(&folder));
        assert_refused(&output, &[message]);
    }
}

#[test]
fn completions_offer_nothing_that_is_hidden() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = run(&mut clforge(&no_driver(), &["completions", shell])).stdout;
        assert_says(&script, &["junit", "version"]);
        assert!(!script.contains("worker") && !script.contains("man-pages"), "{shell}");
    }
}

#[test]
fn a_typo_suggests_nothing_that_is_hidden() {
    let answer = |word| run_unchecked(&mut clforge(&no_driver(), &[word]));
    assert_refused(&answer("recrod"), &["'record'"]);
    let output = answer("work");
    assert_refused(&output, &["unrecognized subcommand 'work'"]);
    assert!(!output.stderr.contains("worker"), "{output}");
}

#[test]
fn a_full_output_is_named() {
    for words in [["completions", "bash"], ["test", "--list"], ["test", "--help"]] {
        let full = File::options().write(true).open("/dev/full").unwrap();
        let output = clforge(&no_driver(), &words).stdout(full).output().unwrap();
        assert_says(&String::from_utf8_lossy(&output.stderr), &["cannot write the output"]);
    }
}
