//! The results, as Markdown that can be pasted into the docs.

use std::fmt;

const HEADINGS: [&str; 4] = ["Measure", "Of", "Result", "Compared"];

#[derive(Default)]
pub struct Table(Vec<[String; 4]>);

impl Table {
    /// `result` has its unit. `compared` is a ratio to something else in this run, or empty.
    pub fn row(&mut self, measure: &str, of: &str, result: String, compared: String) {
        self.0.push([measure.to_owned(), of.to_owned(), result, compared]);
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = vec![HEADINGS, ["---", "---", "--:", "---"]];
        let mut above = "";
        for [measure, of, result, compared] in &self.0 {
            let repeats = std::mem::replace(&mut above, measure) == measure;
            rows.push([if repeats { "" } else { measure }, of, result, compared]);
        }
        let width =
            |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let [first, second, third, fourth] = [0, 1, 2, 3].map(width);
        rows.iter().try_for_each(|[measure, of, result, compared]| {
            writeln!(
                f,
                "| {measure:first$} | {of:second$} | {result:>third$} | {compared:fourth$} |"
            )
        })
    }
}
