//! One HTML page with everything in it.
//!
//! `survey` decides which calls are shown singly, `timeline` gathers them and merges the rest, and the scripts in
//! `page/` draw all of it from one JSON value. Text from the trace reaches the page only through that value.

mod survey;
mod timeline;
mod track;

use std::io::{self, Write};
use std::time::UNIX_EPOCH;

use clforge_trace::Trace;
use serde::Serialize;

use self::survey::Survey;
use self::timeline::Timeline;
use crate::parallel::each_process;
use crate::{Check, Tally, TallyOptions};

/// A finding shows this many of its calls.
const MOST_OCCURRENCES: usize = 5;

/// Each needs only those before it.
const SCRIPTS: [&str; 6] = [
    include_str!("page/common.js"),
    include_str!("page/rows.js"),
    include_str!("page/paint.js"),
    include_str!("page/timeline.js"),
    include_str!("page/sections.js"),
    include_str!("page/main.js"),
];

/// The part of a trace that a report's timeline shows. The summary, the findings and the tallies are of the whole.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ReportOptions {
    /// Nanoseconds since the trace began.
    pub from_ns: u64,
    /// Likewise. The default is its end.
    pub to_ns: Option<u64>,
}

#[derive(Serialize)]
struct Page {
    started_ms: Option<u128>,
    warnings: Vec<String>,
    tally: Tally,
    check: Check,
    survey: Survey,
    processes: Vec<Timeline>,
}

/// Writes a page that works offline, with a summary, the findings, the tallies and a timeline.
///
/// Its size has a bound: of a long trace, it shows the longest and the first calls singly and merges the others.
pub fn write_report(trace: &Trace, options: &ReportOptions, mut out: impl Write) -> io::Result<()> {
    let (tally, mut check) = (Tally::of(trace, &TallyOptions::default()), Check::of(trace));
    for finding in check.findings.iter_mut().chain(&mut check.advice) {
        finding.calls.truncate(MOST_OCCURRENCES);
    }
    let survey = Survey::of(trace, options);
    let processes = each_process(trace, |process| Timeline::of(process, &survey));
    let started = trace.started().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let warnings = trace.warnings().iter().map(ToString::to_string).collect();
    let page = Page {
        started_ms: started.map(|it| it.as_millis()),
        warnings,
        tally,
        check,
        survey,
        processes,
    };
    // Without this character, no text can end its element or open a comment.
    let data = serde_json::to_string(&page)?.replace('<', r"\u003c");
    // Joined into one module, the scripts need not import each other.
    let lines =
        SCRIPTS.iter().flat_map(|script| script.lines()).filter(|it| !it.starts_with("import "));
    let script = lines.collect::<Vec<_>>().join("\n");
    write!(
        out,
        "{}<style>\n{}</style>\n<script type=\"application/json\" id=\"data\">{data}</script>\n\
         <script type=\"module\">\n{script}\n</script>\n",
        include_str!("page/page.html"),
        include_str!("page/page.css"),
    )?;
    out.flush()
}
