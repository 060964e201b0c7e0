//! A test and its sub-tests.

use crate::Rig;
use crate::check::Outcome;

type Body = Box<dyn Fn(&Rig, usize) -> Outcome + Send + Sync>;

pub struct Test {
    /// `module.test`.
    pub name: String,
    /// What it checks.
    pub about: String,
    /// A label for each sub-test, never a number. A test that has none has one empty label.
    pub subtests: Vec<String>,
    /// Whether a driver's fault here may show only later, so that no other test should follow in
    /// the same process.
    pub may_spoil: bool,
    pub(crate) body: Body,
}

impl Test {
    pub(crate) fn one(name: &str, about: &str, body: fn(&Rig) -> Outcome) -> Self {
        Self::each(name, about, [("", ())], move |rig, ()| body(rig))
    }

    /// A sub-test for each label, which gets the value beside it.
    pub(crate) fn each<T: Copy + Send + Sync + 'static>(
        name: &str,
        about: &str,
        rows: impl IntoIterator<Item = (impl ToString, T)>,
        body: impl Fn(&Rig, T) -> Outcome + Send + Sync + 'static,
    ) -> Self {
        let (subtests, values): (_, Vec<T>) =
            rows.into_iter().map(|(label, value)| (label.to_string(), value)).unzip();
        let body = Box::new(move |rig: &Rig, index: usize| body(rig, values[index]));
        Self { name: name.to_owned(), about: about.to_owned(), subtests, may_spoil: false, body }
    }

    /// A sub-test for each value, which is its own label.
    pub(crate) fn over<T: Copy + ToString + Send + Sync + 'static>(
        name: &str,
        about: &str,
        values: impl IntoIterator<Item = T>,
        body: fn(&Rig, T) -> Outcome,
    ) -> Self {
        Self::each(name, about, values.into_iter().map(|value| (value, value)), body)
    }

    pub(crate) fn spoiling(self) -> Self {
        Self { may_spoil: true, ..self }
    }

    pub fn module(&self) -> &str {
        self.name.split_once('.').map_or(&self.name, |(module, _)| module)
    }
}
