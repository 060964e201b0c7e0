//! The real programs that are measured, if they are installed.

use std::fmt;

pub struct Program {
    pub name: &'static str,
    pub arguments: &'static [&'static str],
    /// It makes thousands of calls a second.
    pub calls_often: bool,
}

/// Left to itself, clpeak visits every platform, and fails on one without a device.
const ALL: [Program; 4] = [
    Program { name: "clblast_test_xaxpy", arguments: &["-q"], calls_often: true },
    Program { name: "clblast_test_xgemv", arguments: &["-q"], calls_often: true },
    Program {
        name: "clpeak",
        arguments: &["--kernel-latency", "-p", "0", "-d", "0"],
        calls_often: true,
    },
    Program {
        name: "clpeak",
        arguments: &["--compute-sp", "-p", "0", "-d", "0"],
        calls_often: false,
    },
];

pub fn installed() -> impl Iterator<Item = &'static Program> {
    ALL.iter().filter(|program| super::is_installed(program.name))
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.arguments.join(" "))
    }
}
