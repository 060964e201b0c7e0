//! `clforge report`, in a browser.

use std::fs;

use clforge_test_support::{Driver, require};
use serde_json::Value;

use crate::browser::Browser;
use crate::harness::{Bench, assert_has};
use crate::support::{json, list, sum};

/// The width of the timeline's labels, and the middle of its first thread and of the row below that.
const LABELS: f64 = 170.0;
const ROWS: [f64; 2] = [60.0, 84.0];

impl Bench {
    /// Writes `report.html`, and gives the value that its scripts draw.
    pub fn report_data(&self, options: &[&str]) -> Value {
        self.clforge(&[&["report", "trace", "-o", "report.html"], options].concat());
        let page = fs::read_to_string(self.path("report.html")).unwrap();
        json(page.split_once(r#"id="data">"#).unwrap().1.split_once("</script>").unwrap().0)
    }
}

impl Browser {
    /// Goes to the next slice of that name, and gives its details.
    fn find(&mut self, name: &str) -> String {
        self.enter("#find", name);
        self.text("#details")
    }

    /// A point in the timeline, at a part of its width.
    fn point(&mut self, part: f64, y: f64) -> [f64; 2] {
        let [left, top, width, _] = self.place("#timeline");
        [left + LABELS + part * (width - LABELS), top + y]
    }

    fn column(&mut self, table: &str, number: u32) -> Vec<String> {
        let cells =
            format!("[...document.querySelectorAll('#{table} tbody tr > :nth-child({number})')]");
        serde_json::from_value(self.evaluate(&format!("{cells}.map((cell) => cell.textContent)")))
            .unwrap()
    }
}

#[test]
fn a_page_to_read_sort_zoom_and_click() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&["--device-timing"], &["work", "5", "<i>word</i>"]);
    bench.report_data(&[]);
    let (mut page, tally) = (require!(Browser::open(&bench.path("report.html"))), bench.tally(&[]));
    let calls = sum(&tally["calls"], "count");
    assert_has(
        &page.text("#summary"),
        &[&format!("Calls{calls}"), "work 5 <i>word</i>", "32.0 KiB"],
    );
    assert_has(&page.text("#findings"), &["No findings.", "clCreateCommandQueue is deprecated"]);
    assert_has(&page.text("#aggregation"), &[&format!("All {} calls", calls + 1)]);

    let mut names: Vec<_> =
        list(&tally["calls"]).iter().map(|row| row["name"].as_str().unwrap()).collect();
    assert_eq!(page.column("calls", 1), names);
    page.click("#calls thead th:nth-child(1) button");
    names.sort_by_key(|name| name.to_lowercase());
    assert_eq!(page.column("calls", 1), names);
    for is_rising in [false, true] {
        page.click("#calls thead th:nth-child(2) button");
        let counts: Vec<u64> =
            page.column("calls", 2).iter().map(|it| it.parse().unwrap()).collect();
        assert!(counts.is_sorted_by(|a, b| if is_rising { a <= b } else { a >= b }), "{counts:?}");
    }

    // Markup stays text.
    assert_has(
        &page.find("clCreateProgramWithSource"),
        &["</script><img src=x onerror=", "<!-- */\nkernel void twice"],
    );
    assert_has(&page.find("clBuildProgram"), &["-DMARKUP=</script><b>bold</b>", "CL_SUCCESS"]);
    assert_eq!(page.evaluate("document.querySelectorAll('img, i, #details b').length"), 0);
    assert_eq!(page.evaluate("document.title"), "program – clforge report");

    assert_has(&page.find("thrice"), &["main::thrice", "on queue 0x", "4096 / 16", "16.0 KiB"]);
    page.click("#details button");
    assert_has(
        &page.text("#details"),
        &["clEnqueueNDRangeKernel", "global_work_size[4096]", "Show its execution: main::thrice"],
    );
    page.click("#details button");
    assert_eq!(page.text("#details h3"), "main::thrice");

    // What was found fills the middle third, so the one buffer's making has the other's beside it.
    let first = page.find("clCreateBuffer");
    let second = page.find("clCreateBuffer");
    assert_ne!(first, second);
    page.find("clCreateBuffer");
    let [middle, beside] = [0.5, 0.8].map(|part| page.point(part, ROWS[0]));
    page.evaluate("document.querySelector('#details').replaceChildren()");
    page.click_at(middle);
    assert_eq!(page.text("#details"), first);
    let painted = |page: &mut Browser, y: f64| {
        let pixel = format!(
            "timeline.getContext('2d').getImageData((timeline.width + {LABELS}) / 2, {y}, 1, 1)"
        );
        page.evaluate(&format!("{pixel}.data[3]")) == 255
    };
    assert_eq!(ROWS.map(|y| painted(&mut page, y - 7.0)), [true, false]);

    let range = |page: &mut Browser| {
        page.text("#range").split(" from ").map(str::to_owned).collect::<Vec<_>>()
    };
    let before = range(&mut page);
    page.drag(middle, beside);
    let moved = range(&mut page);
    assert!(moved[0] == before[0] && moved[1] < before[1], "{before:?} {moved:?}");
    page.wheel(middle, -200.0);
    page.evaluate("new Promise(requestAnimationFrame)");
    assert_ne!(range(&mut page)[0], moved[0]);
    page.click("#fit");
    let whole = range(&mut page);
    assert_eq!(whole[1], "0.000000000 s");
    // The button still has the focus.
    page.press("KeyW");
    assert_ne!(range(&mut page), whole);
    page.click("#fit");
    page.click("#find");
    page.press("KeyW");
    assert_eq!(range(&mut page), whole);
    page.assert_quiet();
}

#[test]
fn a_finding_has_its_log_and_leads_to_its_call() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["bad_source", "neither"]);
    bench.report_data(&[]);
    let mut page = require!(Browser::open(&bench.path("report.html")));
    page.click("#findings summary");
    assert_has(&page.text("#findings .log"), &["undeclared_name"]);
    page.click("#findings pre button");
    assert_has(&page.text("#details"), &["clBuildProgram", "CL_BUILD_PROGRAM_FAILURE"]);
    page.assert_quiet();
}

#[test]
fn the_call_in_which_a_program_died_can_be_seen_and_has_no_duration() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record_unchecked(&[], &["killed"]);
    let data = bench.report_data(&[]);
    let mut page = require!(Browser::open(&bench.path("report.html")));
    page.click("#findings summary");
    page.click("#findings pre button");
    let number = &data["check"]["findings"][0]["calls"][0]["call"];
    let details = page.text("#details");
    assert_has(
        &details,
        &["clBuildProgramwithout an end from", &format!("call {number} of program")],
    );
    assert!(data["survey"]["to_ns"].as_u64() > data["tally"]["duration_ns"].as_u64());
    page.assert_quiet();
}

#[test]
fn a_rare_error_is_not_merged_with_a_frequent_one() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["rare_error"]);
    let process = &bench.report_data(&[])["processes"][0];
    assert!(process["merged_calls"].as_u64().unwrap() > 30_000);
    assert_has(&process["texts"].to_string(), &["CL_INVALID_ARG_SIZE", "\"failed\""]);
}

#[test]
fn a_million_calls_are_merged_and_the_page_says_so() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&["--device-timing"], &["many", "1000000"]);
    let data = bench.report_data(&[]);
    assert!(fs::metadata(bench.path("report.html")).unwrap().len() < 5 << 20);
    let process = &data["processes"][0];
    let slices = list(&process["threads"][0]["lanes"][0]);
    let in_slices: u64 = slices.iter().map(|slice| slice[3].as_u64().unwrap().max(1)).sum();
    assert_eq!(in_slices, sum(&data["tally"]["calls"], "count"));
    assert!(process["merged_calls"].as_u64().unwrap() > 950_000);

    let mut page = require!(Browser::open(&bench.path("report.html")));
    assert_has(&page.text("#aggregation"), &["are shown singly: those that took", "are merged"]);
    assert_has(&page.text("#calls"), &["clSetKernelArg1,000,000"]);
    assert_has(&page.find("twice"), &["1048576 / auto", "Show its enqueue"]);
    page.click("#findings summary");
    page.click("#findings pre button");
    assert_has(&page.text("#details"), &["CL_INVALID_BUFFER_SIZE"]);
    page.assert_quiet();

    let stretch = slices.iter().max_by_key(|slice| slice[3].as_u64()).unwrap();
    let [start, duration, merged] = [0, 1, 3].map(|field| stretch[field].as_u64().unwrap());
    let [from, to] = [start, start + duration].map(|time| format!("{:.9}", time as f64 / 1e9));
    let part = &bench.report_data(&["--from", &from, "--to", &to])["processes"][0];
    assert_eq!([&part["single_calls"], &part["merged_calls"]], [merged, 0]);
    for wrong in [
        &["--from", "2", "--to", "1"][..],
        &["--from", "1e6"],
        &["--from=-1"],
        &["--to", "NaN"],
        &["--to", "1e30"],
    ] {
        let refused = bench.clforge_unchecked(&[&["report", "trace", "-o", "x"], wrong].concat());
        assert_eq!(refused.status.code(), Some(2), "{refused}");
    }
}
