//! The log, JUnit XML and TeamCity's messages.

use std::fs;

use clforge_mock::Steer;
use clforge_test_support::{Environment, python_with, require, run};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{
    assert_refused, assert_says, clforge, file, mock, test, text_answer, verdicts,
};
use crate::running::flaky;

/// One passes, one fails with the text in its message, and one is skipped.
const NAMES: [&str; 3] =
    ["info.clGetDeviceInfo[CL_DEVICE_NAME]", "program.source", "info.*[CL_QUEUE_SIZE]"];

/// Its elements as nested lists of a tag, the attributes and the children.
const PARSE: &str = "import json, sys, xml.etree.ElementTree as tree
def plain(e): return [e.tag, e.attrib, [plain(child) for child in e]]
print(json.dumps(plain(tree.parse(sys.argv[1]).getroot())))";

fn awkward() -> Environment {
    let text = "<a&b> \"c\" 'd' [e]|\x1b\u{ffff}é😀";
    let on = Steer::Answer("CL_DEVICE_COMPILER_AVAILABLE".into(), 1_u32.to_ne_bytes().into());
    mock(&[on, text_answer("CL_DEVICE_NAME", text), text_answer("CL_PROGRAM_SOURCE", "]]><'\n")])
}

#[test]
fn junit_is_well_formed_and_keeps_text_as_text() {
    let (folder, python) =
        (TempDir::new().unwrap(), require!(python_with("xml.etree.ElementTree")));
    let path = file(&folder, "results.xml", "old");
    let suite_of = |environment: &Environment, options: &[&str]| {
        test(environment, &[options, &["--junit", &path]].concat());
        let parsed = run(Environment::default().command(&python).args(["-c", PARSE, &path]));
        serde_json::from_str::<Value>(&parsed.stdout).unwrap()[2][0].take()
    };
    let suite = suite_of(&awkward(), &NAMES);
    assert_eq!(["tests", "failures", "skipped"].map(|count| &suite[1][count]), ["3", "1", "1"]);
    let [properties, passed, skipped, failed] = [0, 1, 2, 3].map(|at| &suite[2][at]);
    let device = properties[2].as_array().unwrap().iter().find(|it| it[1]["name"] == "Device");
    assert_says(
        device.unwrap()[1]["value"].as_str().unwrap(),
        &[r#"<a&b> "c" 'd' [e]|\u{1b}\u{ffff}é😀"#],
    );
    assert_eq!((&passed[1]["name"], &passed[2]), (&json!(NAMES[0]), &json!([])));
    assert_eq!(skipped[2], json!([["skipped", {"message": "needs a queue on the device"}, []]]));
    assert_eq!((&failed[1]["classname"], &failed[2][0][0]), (&json!("program"), &json!("failure")));
    assert_says(failed[2][0][1]["message"].as_str().unwrap(), &[r#"is "]]><'\n", not"#]);

    let (environment, _shim) = require!(flaky(&folder));
    let suite =
        suite_of(&environment, &["arguments.valid[clEnqueueMarker]", "--rerun", "--no-trace"]);
    assert_eq!(
        (&suite[1]["failures"], &suite[2][1][2][0][0]),
        (&json!("0"), &json!("flakyFailure"))
    );
}

#[test]
fn teamcity_messages_are_escaped() {
    let output = test(&awkward(), &[&NAMES[..], &["--teamcity"]].concat());
    assert_eq!(output.status.code(), Some(1));
    let is_message =
        |line: &str| line.starts_with("##teamcity[") && line.ends_with("']") && line.is_ascii();
    assert!(output.stdout.lines().all(is_message), "{output}");
    let parts = [
        "<a&b> \"c\" |'d|' |[e|]|||0x001b|0xffff|0x00e9|0xd83d|0xde00",
        "##teamcity[testStarted name='info.clGetDeviceInfo|[CL_DEVICE_NAME|]'] ##teamcity[testFinished",
        "##teamcity[testIgnored name='info.clGetCommandQueueInfo|[CL_QUEUE_SIZE|]' message='needs a",
        "##teamcity[testFailed name='program.source' message='CL_PROGRAM_SOURCE is \"|]|]><|'",
        "##teamcity[testSuiteFinished name='clforge']",
    ];
    assert_says(&output.stdout, &parts);
}

#[test]
fn the_log_has_every_sub_test_and_no_escape_sequence() {
    let folder = TempDir::new().unwrap();
    let path = format!("{}/new/run.log", folder.path().display());
    let output =
        test(&awkward().with("CLICOLOR_FORCE", "1"), &[&NAMES[..], &["--log", &path]].concat());
    let log = fs::read_to_string(&path).unwrap();
    assert!(output.stdout.contains("\x1b[") && !log.contains('\x1b'), "{output}{log}");
    assert_eq!(
        verdicts(&log).iter().map(|(mark, _)| *mark).collect::<Vec<_>>(),
        ["ok", "skip", "FAIL"]
    );
    assert_says(&log, &[r"[e]|\u{1b}", "Total: 1 passed, 1 failed, 1 skipped"]);
    let nowhere = format!("{path}/inside");
    assert_refused(
        &test(&awkward(), &["rect", "--log", &nowhere]),
        &["cannot write", "run.log/inside"],
    );
}

#[test]
fn a_log_adds_to_a_stream_that_is_open_already() {
    let folder = TempDir::new().unwrap();
    let path = file(&folder, "ci.log", "kept\n");
    let mut command = clforge(&mock(&[]), &["test", "rect", "--log", "/dev/stderr"]);
    command.stderr(fs::File::options().append(true).open(&path).unwrap()).output().unwrap();
    assert_says(&fs::read_to_string(path).unwrap(), &["kept Program:", "Total:"]);
}

#[test]
fn results_replace_no_input_and_a_full_place_is_named() {
    let folder = TempDir::new().unwrap();
    let path = file(&folder, "list", "# nothing");
    for [input, output] in [["--exclude-from", "--log"], ["--expected-failures", "--junit"]] {
        let refused = test(&mock(&[]), &["rect", input, &path, output, &path]);
        assert_refused(&refused, &["the results would replace", &path]);
        assert_eq!(fs::read_to_string(&path).unwrap(), "# nothing");
    }
    let full = test(&mock(&[]), &["rect", "--junit", "/dev/full"]);
    assert!(full.stderr.contains("cannot write the results to /dev/full:"), "{full}");
    assert_says(&full.stdout, &["Total:"]);
    let trace = file(&folder, "1.clt", "calls");
    assert_refused(&test(&mock(&[]), &["rect", "--log", &trace]), &["a part of a trace"]);
    assert_eq!(fs::read_to_string(&trace).unwrap(), "calls");
    let no_folder = test(&mock(&[]).with("TMPDIR", &path), &["rect", "--no-trace"]);
    assert_refused(&no_folder, &[&path, "set TMPDIR"]);
}

#[test]
fn a_run_that_cannot_start_empties_its_report_and_a_typo_does_not() {
    let folder = TempDir::new().unwrap();
    let path = file(&folder, "results.xml", "old");
    let alias = |name| format!("{}/./{name}", folder.path().display());
    for (options, message, left) in [
        (&["bufer"][..], "matches no test", "old"),
        (&["--log", &alias("results.xml")], "--junit and --log both name", "old"),
        (&["-d", "gpu"], "no OpenCL device matches", ""),
    ] {
        assert_refused(&test(&mock(&[]), &[options, &["--junit", &path]].concat()), &[message]);
        assert_eq!(fs::read_to_string(&path).unwrap(), left);
    }
    let new = alias("new");
    assert_refused(&test(&mock(&[]), &["rect", "--junit", &new, "--log", &new]), &["both name"]);
}
