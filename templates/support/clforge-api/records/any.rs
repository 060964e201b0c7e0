//! A call of any command, under any schema. Every record prints and serialises through it.

use std::error::Error;
use std::fmt;

use crate::schema::{Command, Element, Id, SCHEMA, Shape, id};
use crate::{Constant, Status, Value, retype, value};

/// One call, with its arguments as dynamic values.
///
/// It prints as `clFlush(command_queue=0x5581d3a0) = CL_SUCCESS`.
#[derive(Clone)]
#[non_exhaustive]
pub struct AnyCall<'s> {
    #[doc(hidden)]
    pub command: &'s Command,
    /// One value for each parameter: an input as it was before the call, an output as it was after.
    /// A trace has a returned count or size even where the program gave null for it.
    pub args: Vec<Value<'s>>,
    /// The handle or the pointer that it returned, if it returns one.
    pub result: Option<Value<'s>>,
    /// Its error code, if it has one.
    pub status: Option<Constant<'s>>,
    /// When it was entered, in nanoseconds.
    pub start_ns: u64,
    /// When it returned, if it did.
    pub end_ns: Option<u64>,
}

/// A call that has no record type here: the command is unknown, it is experimental and that
/// feature is off, or its parameters have changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoRecord {
    pub(crate) command: String,
}

impl<'s> AnyCall<'s> {
    #[doc(hidden)]
    pub fn new(command: &'s Command, args: Vec<Value<'s>>, start_ns: u64) -> Self {
        Self { command, args, result: None, status: None, start_ns, end_ns: None }
    }

    /// The command's C name.
    pub fn name(&self) -> &'s str {
        &self.command.name
    }

    /// An argument, by the C name of its parameter.
    pub fn arg(&self, name: &str) -> Option<&Value<'s>> {
        self.args.get(self.command.position(name)?)
    }

    /// The C name of each parameter, with its argument.
    pub fn named_args(&self) -> impl Iterator<Item = (&'s str, &Value<'s>)> {
        self.command.params.iter().map(|param| &*param.name).zip(&self.args)
    }

    /// How long it took, if it returned.
    pub fn duration_ns(&self) -> Option<u64> {
        Some(self.end_ns?.saturating_sub(self.start_ns))
    }

    /// The same call under the built-in schema, with the position of its command there.
    pub(crate) fn retyped(&self) -> Option<(Id, AnyCall<'static>)> {
        let (id, command) = (0..).zip(&*SCHEMA.commands).find(|(_, it)| it.name == self.name())?;
        let mut call = AnyCall::built_in(command, |name| self.arg(name))?;
        call.set_outcome(self.result.as_ref(), self.status.map(Value::Constant).as_ref())?;
        Some((id, AnyCall { start_ns: self.start_ns, end_ns: self.end_ns, ..call }))
    }
}

impl AnyCall<'static> {
    pub(crate) fn built_in<'v, 's: 'v>(
        command: &'static Command,
        arg: impl Fn(&str) -> Option<&'v Value<'s>>,
    ) -> Option<Self> {
        let shapes = command.params.iter().map(|param| (&*param.name, param.shape));
        Some(Self::new(command, retype::siblings(shapes, arg)?, 0))
    }

    pub(crate) fn set_outcome(
        &mut self,
        result: Option<&Value>,
        status: Option<&Value>,
    ) -> Option<()> {
        if let Some(result) = result.filter(|_| has_result(self.command)) {
            self.result = Some(retype::shape(result, self.command.result, None)?);
        }
        if let Some(status) = status {
            let bits = retype::element(status, Element::Group(id::cl_status))?.bits()?;
            self.status = Some(crate::Group::constant(Status::from_raw(bits as i32)));
        }
        Some(())
    }
}

fn has_result(command: &Command) -> bool {
    ![Shape::Void, Shape::Value(Element::Group(id::cl_status))].contains(&command.result)
}

/// Commands are compared by name, since each schema numbers their types in its own way.
impl PartialEq for AnyCall<'_> {
    fn eq(&self, other: &Self) -> bool {
        (self.name(), self.start_ns, self.end_ns) == (other.name(), other.start_ns, other.end_ns)
            && (&self.args, &self.result, self.status) == (&other.args, &other.result, other.status)
    }
}

impl fmt::Debug for AnyCall<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AnyCall")
            .field("name", &self.name())
            .field("args", &self.args)
            .field("result", &self.result)
            .field("status", &self.status)
            .field("start_ns", &self.start_ns)
            .field("end_ns", &self.end_ns)
            .finish()
    }
}

impl fmt::Display for AnyCall<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        pad_whole!(self, f);
        f.write_str(self.name())?;
        value::pairs(f, ["(", ")"], self.named_args())?;
        if self.end_ns.is_none() {
            return f.write_str(" did not return");
        }
        let status = self.status.map(Value::Constant);
        [" = ", " "].into_iter().zip(self.result.iter().chain(&status)).try_for_each(
            |(lead, value)| {
                f.write_str(lead)?;
                value.fmt(f)
            },
        )
    }
}

impl fmt::Display for NoRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "this call of {:?} fits no record type of this release", self.command)
    }
}

impl Error for NoRecord {}
