//! The programs whose traces are analysed, and ways to ask about those.

use clforge_test_support::{Driver, Missing, Output, run, run_unchecked};
use serde_json::Value;

use crate::harness::{Bench, CLFORGE, compile};

pub const SOURCE: &str = concat!(
    include_str!("programs/correct.c"),
    include_str!("programs/mistakes.c"),
    include_str!("programs/outputs.c")
);

impl Bench {
    /// The scenarios in `programs/`, with line numbers.
    pub fn with_scenarios(driver: Driver) -> Result<Self, Missing> {
        Ok(Self::new(compile(SOURCE, &["-g"])?, driver.environment()?, Vec::new()))
    }

    pub fn with_scenarios_on_toy() -> Result<Self, Missing> {
        let mut bench = Self::on_toy()?;
        bench.program = compile(SOURCE, &[])?;
        Ok(bench)
    }

    #[track_caller]
    pub fn clforge(&self, words: &[&str]) -> Output {
        run(self.command(CLFORGE).args(words))
    }

    pub fn clforge_unchecked(&self, words: &[&str]) -> Output {
        run_unchecked(self.command(CLFORGE).args(words))
    }

    /// Also makes sure that the exit status tells whether there are findings.
    #[track_caller]
    pub fn check(&self) -> Value {
        let output = self.clforge_unchecked(&["check", "trace", "--json"]);
        let check = json(&output.stdout);
        let is_empty = check["caveats"].to_string().contains("holds no calls");
        let code = if is_empty { 2 } else { (!list(&check["findings"]).is_empty()).into() };
        assert_eq!(output.status.code(), Some(code), "{output}");
        check
    }

    #[track_caller]
    pub fn tally(&self, options: &[&str]) -> Value {
        json(&self.clforge(&[&["tally", "trace", "--json"], options].concat()).stdout)
    }
}

#[track_caller]
pub fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error} in:\n{text:.3000}"))
}

#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

/// The row with this name.
#[track_caller]
pub fn row<'v>(rows: &'v Value, name: &str) -> &'v Value {
    let found = list(rows).iter().find(|row| row["name"] == name);
    found.unwrap_or_else(|| panic!("{name} is not in {rows:#}"))
}

pub fn kinds(findings: &Value) -> Vec<&str> {
    list(findings).iter().map(|finding| finding["kind"].as_str().unwrap()).collect()
}

pub fn sum(rows: &Value, field: &str) -> u64 {
    list(rows).iter().map(|row| row[field].as_u64().unwrap_or(0)).sum()
}
