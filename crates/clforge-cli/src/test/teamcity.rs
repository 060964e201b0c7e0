//! TeamCity's service messages.

use std::io::{Result, Write};

use super::results::{Ending, Reporter, Results, Start, Verdict};

const SUITE: (&str, &str) = ("name", "clforge");

pub struct TeamCity(pub Box<dyn Write>);

impl TeamCity {
    fn say(&mut self, kind: &str, attributes: &[(&str, &str)]) -> Result<()> {
        let pairs = attributes.iter().map(|(key, value)| format!(" {key}='{}'", escape(value)));
        writeln!(self.0, "##teamcity[{kind}{}]", pairs.collect::<String>())
    }
}

fn escape(text: &str) -> String {
    let unit = |unit: u16| match u8::try_from(unit).map(char::from) {
        Ok('\n') => "|n".to_owned(),
        Ok('\r') => "|r".to_owned(),
        Ok(special @ ('|' | '\'' | '[' | ']')) => format!("|{special}"),
        Ok(plain @ ' '..='~') => plain.to_string(),
        _ => format!("|0x{unit:04x}"),
    };
    text.encode_utf16().map(unit).collect()
}

impl Reporter for TeamCity {
    fn start(&mut self, start: &Start) -> Result<()> {
        for (label, value) in start.facts() {
            self.say("message", &[("text", &format!("{label}: {value}"))])?;
        }
        self.say("testSuiteStarted", &[SUITE])
    }

    /// A test's messages come together when it has ended, so parallel tests need no flows.
    fn test(&mut self, results: &Results) -> Result<()> {
        for subtest in &results.subtests {
            let (name, remark) = (results.name(subtest), subtest.verdict.remark());
            let name = ("name", &*name);
            self.say("testStarted", &[name])?;
            if !subtest.output.is_empty() {
                self.say("testStdErr", &[name, ("out", &subtest.output)])?;
            }
            let (kind, key) = match subtest.verdict {
                Verdict::Failed(_) => ("testFailed", "message"),
                Verdict::Skipped(_) | Verdict::Expected { .. } => ("testIgnored", "message"),
                _ => ("testStdOut", "out"),
            };
            remark.iter().try_for_each(|remark| self.say(kind, &[name, (key, remark)]))?;
            self.say(
                "testFinished",
                &[name, ("duration", &subtest.duration.as_millis().to_string())],
            )?;
        }
        Ok(())
    }

    fn end(&mut self, ending: &Ending) -> Result<()> {
        self.say("testSuiteFinished", &[SUITE])?;
        if let Some(coverage) = &ending.coverage {
            self.say("message", &[("text", &coverage.to_string())])?;
        }
        self.say("message", &[("text", &format!("Total: {ending}"))])
    }
}
