//! The real programs that are measured, if they are installed.

use std::fmt;

pub struct Program {
    pub name: &'static str,
    argument: &'static str,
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

impl Program {
    /// Left to itself, clpeak visits every platform, and fails on one without a device.
    pub fn arguments(&self) -> Vec<&'static str> {
        let first_device: &[&str] =
            if self.name == "clpeak" { &["-p", "0", "-d", "0"] } else { &[] };
        [first_device, &[self.argument]].concat()
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.argument)
    }
}
