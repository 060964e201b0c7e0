//! Results for people.

use std::io::{Result, Write};

use anstyle::{AnsiColor, Style};
use clforge_devices::Test;
use clforge_trace::Printable;

use super::results::{self, Ending, Reporter, Results, Start, Subtest, Totals, Verdict};
use super::select::Batch;

const GOOD: Style = AnsiColor::Green.on_default();
const ODD: Style = AnsiColor::Yellow.on_default();
const BAD: Style = AnsiColor::Red.on_default().bold();
const QUIET: Style = Style::new().dimmed();

/// Each line is a name and a comment, so the list serves as a file for `--include-from`. It names no sub-test by its
/// number, which changes when others are added.
pub fn list(suite: &[Test], batches: &[Batch], verbose: bool, out: &mut impl Write) -> Result<()> {
    for Batch { test, subtests } in batches {
        let test = &suite[*test];
        if verbose || subtests.len() < test.subtests.len() {
            for &index in subtests {
                writeln!(out, "{:<72} # {index}", results::name(test, index))?;
            }
        } else {
            let count = (subtests.len() > 1).then(|| format!(" ({} sub-tests)", subtests.len()));
            writeln!(out, "{:<44} # {}{}", test.name, test.about, count.unwrap_or_default())?;
        }
    }
    Ok(())
}

pub struct Text {
    pub out: Box<dyn Write>,
    pub verbose: bool,
}

impl Text {
    fn subtest(&mut self, results: &Results, subtest: &Subtest) -> Result<()> {
        let (style, mark) = match subtest.verdict {
            Verdict::Passed { .. } => (GOOD, "ok"),
            Verdict::SecondTry(_) => (ODD, "flaky"),
            Verdict::Mended => (ODD, "mended"),
            Verdict::Skipped(_) => (QUIET, "skip"),
            Verdict::Expected { .. } => (ODD, "known"),
            Verdict::Failed(_) => (BAD, "FAIL"),
        };
        let remark = subtest.verdict.remark().unwrap_or_default();
        let mut lines = remark.lines();
        let first = lines.next().map(|line| format!(": {}", Printable(line))).unwrap_or_default();
        let indent = if self.verbose { "" } else { "       " };
        writeln!(self.out, "{indent}{style}{mark:<6}{style:#} {}{first}", results.name(subtest))?;
        if self.verbose || matches!(subtest.verdict, Verdict::Failed(_) | Verdict::SecondTry(_)) {
            lines.try_for_each(|line| writeln!(self.out, "{indent}       {}", Printable(line)))?;
            for line in subtest.output.replace('\t', "    ").lines() {
                writeln!(self.out, "{indent}       | {}", Printable(line))?;
            }
        }
        Ok(())
    }

    fn summary(&mut self, results: &Results) -> Result<()> {
        let totals = Totals::of(results);
        let (style, mark) = match totals.failed.is_empty() {
            true if totals.skipped == totals.count() => (QUIET, "skip"),
            true if totals.skipped + totals.expected == totals.count() => (ODD, "known"),
            true => (GOOD, "ok"),
            false => (BAD, "FAIL"),
        };
        let counts = totals.counts().into_iter().filter(|(count, _)| *count > 0);
        let counts: Vec<_> = counts.map(|(count, what)| format!("{count} {what}")).collect();
        let mut needs: Vec<&str> = Vec::new();
        for subtest in &results.subtests {
            if let Verdict::Skipped(reason) = &subtest.verdict
                && !needs.contains(&&**reason)
            {
                needs.push(reason);
            }
        }
        let needs = match needs.join("; ").replace("; needs ", "; ") {
            all if all.is_empty() => all,
            all => format!(" {QUIET}({}){QUIET:#}", Printable(&all)),
        };
        let name = results.in_round(&results.test.name);
        writeln!(self.out, "{style}{mark:<6}{style:#} {name:<36} {}{needs}", counts.join(", "))
    }
}

impl Reporter for Text {
    fn start(&mut self, start: &Start) -> Result<()> {
        for (label, value) in start.facts() {
            writeln!(self.out, "{:<10} {}", label + ":", Printable(&value))?;
        }
        writeln!(self.out)
    }

    fn test(&mut self, results: &Results) -> Result<()> {
        if !self.verbose {
            self.summary(results)?;
        }
        for subtest in &results.subtests {
            let is_plain = matches!(
                subtest.verdict,
                Verdict::Passed { figure: None } | Verdict::Skipped(_) | Verdict::Expected { .. }
            );
            if self.verbose || !is_plain {
                self.subtest(results, subtest)?;
            }
        }
        Ok(())
    }

    fn end(&mut self, ending: &Ending) -> Result<()> {
        writeln!(self.out)?;
        if !ending.totals.failed.is_empty() {
            writeln!(self.out, "Failed:")?;
            ending.totals.failed.iter().try_for_each(|name| writeln!(self.out, "    {name}"))?;
        }
        if let Some(coverage) = &ending.coverage {
            for (label, names) in coverage.lists().iter().filter(|_| self.verbose) {
                writeln!(self.out, "{label}: {names}")?;
            }
            writeln!(self.out, "{coverage}")?;
        }
        if ending.totals.expected > 0 && !self.verbose {
            writeln!(
                self.out,
                "Expected failures are known bugs of this driver; -v shows the evidence."
            )?;
        }
        let style = if ending.totals.failed.is_empty() { GOOD } else { BAD };
        writeln!(self.out, "{style}Total: {ending}{style:#}")
    }
}
