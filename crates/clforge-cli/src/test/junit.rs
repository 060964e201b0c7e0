//! JUnit XML, with Maven Surefire's element for a pass on the second try.

use std::fs::File;
use std::io::{Result, Write};

use super::results::{Ending, Reporter, Results, Start, Verdict};

/// The totals come first in the file, so it is written when the run ends.
pub struct Junit {
    file: File,
    properties: Vec<(String, String)>,
    cases: Vec<u8>,
}

impl Junit {
    pub fn new(file: File) -> Self {
        Self { file, properties: Vec::new(), cases: Vec::new() }
    }
}

/// For attributes and for text. XML cannot hold most control characters, even as references.
fn escape(text: &str) -> String {
    let letter = |letter: char| match letter {
        '&' | '<' | '>' | '"' | '\n' | '\r' | '\t' => format!("&#{};", u32::from(letter)),
        '\u{fffe}' | '\u{ffff}' => letter.escape_default().to_string(),
        _ if letter.is_control() => letter.escape_default().to_string(),
        _ => letter.to_string(),
    };
    text.chars().map(letter).collect()
}

impl Reporter for Junit {
    fn start(&mut self, start: &Start) -> Result<()> {
        self.properties = start.facts();
        Ok(())
    }

    fn test(&mut self, results: &Results) -> Result<()> {
        let (out, module) = (&mut self.cases, escape(results.test.module()));
        for subtest in &results.subtests {
            let (name, time) = (escape(&results.name(subtest)), subtest.duration.as_secs_f64());
            write!(out, r#"    <testcase classname="{module}" name="{name}" time="{time:.3}">"#)?;
            let remark = escape(&subtest.verdict.remark().unwrap_or_default());
            match subtest.verdict {
                Verdict::Failed(_) => {
                    write!(out, r#"<failure message="{remark}">{remark}</failure>"#)?
                }
                Verdict::SecondTry(_) => {
                    write!(out, r#"<flakyFailure type="failure" message="{remark}"/>"#)?
                }
                Verdict::Skipped(_) | Verdict::Expected { .. } => {
                    write!(out, r#"<skipped message="{remark}"/>"#)?;
                }
                _ if !remark.is_empty() => write!(out, "<system-out>{remark}</system-out>")?,
                _ => {}
            }
            if !subtest.output.is_empty() {
                write!(out, "<system-err>{}</system-err>", escape(&subtest.output))?;
            }
            writeln!(out, "</testcase>")?;
        }
        Ok(())
    }

    fn end(&mut self, Ending { totals, not_run, coverage, duration }: &Ending) -> Result<()> {
        // A reader that sees only this file must not take a part of a run for a pass.
        let errors = u64::from(*not_run > 0);
        if errors > 0 {
            let error = format!(r#"<error message="the run was cut short: {not_run} not run"/>"#);
            writeln!(
                self.cases,
                r#"    <testcase classname="clforge" name="run">{error}</testcase>"#
            )?;
        }
        let lists = coverage.iter().flat_map(|coverage| coverage.lists());
        self.properties.extend(lists.map(|(label, names)| (label.to_owned(), names)));
        let counts = format!(
            r#"tests="{}" failures="{}" errors="{errors}" skipped="{}" time="{:.3}""#,
            totals.count() + errors,
            totals.failed.len(),
            totals.skipped + totals.expected,
            duration.as_secs_f64()
        );
        let out = &mut self.file;
        writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        writeln!(
            out,
            "<testsuites {counts}>\n  <testsuite name=\"clforge\" {counts}>\n    <properties>"
        )?;
        for (name, value) in &self.properties {
            writeln!(
                out,
                r#"      <property name="{}" value="{}"/>"#,
                escape(name),
                escape(value)
            )?;
        }
        writeln!(out, "    </properties>")?;
        out.write_all(&self.cases)?;
        writeln!(out, "  </testsuite>\n</testsuites>")
    }
}
