//! The real programs that are measured, if they are installed.

use std::fmt;

pub struct Program {
    pub name: &'static str,
    pub argument: &'static str,
    /// It makes thousands of calls a second.
    pub calls_often: bool,
}

const ALL: [Program; 4] = [
    Program { name: "clblast_test_xaxpy", argument: "-q", calls_often: true },
    Program { name: "clblast_test_xgemv", argument: "-q", calls_often: true },
    Program { name: "clpeak", argument: "--kernel-latency", calls_often: true },
    Program { name: "clpeak", argument: "--compute-sp", calls_often: false },
];

pub fn installed() -> impl Iterator<Item = &'static Program> {
    ALL.iter().filter(|program| super::is_installed(program.name))
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.argument)
    }
}
