//! From a call's records to its arguments, as its process's schema describes them.

use clforge_api::schema::{Direction, Param, Shape};
use clforge_api::{Constant, Value};

use super::{AnyCall, Outcome, RawCall};
use crate::format::run;
use crate::varint::take;

/// An argument as it was recorded: an input as it was before the call, an output as it was after.
///
/// A returned count or size is there even if the program gave null for it. [`RawCall::args_before`] tells that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Argument<'c> {
    /// A number, a constant, a handle, or a pointer that is never followed. A signed one is sign-extended.
    Bits(u64),
    /// A null pointer.
    Null,
    /// The address of an output that the call did not fill in.
    Unread(u64),
    /// The address of memory that could not be read, or whose length was absurd.
    Unreadable(u64),
    /// What the pointer led to, as C lays it out. A string lacks its NUL.
    Bytes(&'c [u8]),
}

impl<'c> Argument<'c> {
    /// The value of [`Argument::Bits`].
    pub fn bits(self) -> Option<u64> {
        if let Self::Bits(bits) = self { Some(bits) } else { None }
    }

    /// The value of [`Argument::Bytes`].
    pub fn bytes(self) -> Option<&'c [u8]> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }
}

/// What a small word borrows, since the record has only its first byte.
static SMALL_WORDS: [[u8; 8]; 256] = {
    let (mut words, mut word) = ([[0; 8]; 256], 0);
    while word < words.len() {
        words[word][0] = word as u8;
        word += 1;
    }
    words
};

/// What the pointers within an argument lead to, depth first.
type Targets<'c> = Vec<(u64, Option<&'c [u8]>)>;

#[inline(always)]
pub(super) fn take_run<'c>(body: &mut &'c [u8], targets: &mut Targets<'c>) -> Option<Argument<'c>> {
    match take(body)? {
        run::NESTED => take_nested(body, targets, 0),
        head => take_flat(head, body),
    }
}

#[inline(always)]
fn take_flat<'c>(head: u64, body: &mut &'c [u8]) -> Option<Argument<'c>> {
    Some(match head {
        run::NULL => Argument::Null,
        run::UNREAD => Argument::Unread(take(body)?),
        run::UNREADABLE => Argument::Unreadable(take(body)?),
        run::SMALL_WORD => Argument::Bytes(&SMALL_WORDS[usize::from(*body.split_off_first()?)]),
        _ => {
            Argument::Bytes(body.split_off(..usize::try_from(head.checked_sub(run::BYTES)?).ok()?)?)
        }
    })
}

#[inline(never)]
fn take_nested<'c>(
    body: &mut &'c [u8],
    targets: &mut Targets<'c>,
    depth: u32,
) -> Option<Argument<'c>> {
    let pointers = take_flat(take(body)?, body).filter(|_| depth < 8)?;
    for _ in 0..take(body)? {
        let place = targets.len();
        targets.push((take(body)?, None));
        targets[place].1 = match take(body)? {
            run::NESTED => take_nested(body, targets, depth + 1)?,
            head => take_flat(head, body)?,
        }
        .bytes();
    }
    Some(pointers)
}

/// Walks the two records of a call side by side.
struct Parser<'c> {
    inputs: &'c [u8],
    /// Nothing, if the call did not return.
    outputs: Option<&'c [u8]>,
    result: Option<u64>,
    targets: Targets<'c>,
}

impl<'c> Parser<'c> {
    #[inline(always)]
    fn next(&mut self, param: &Param) -> Option<Argument<'c>> {
        if !param.shape.is_followed() {
            return take(&mut self.inputs).map(Argument::Bits);
        }
        self.targets.clear();
        let before = take_run(&mut self.inputs, &mut self.targets)?;
        match &mut self.outputs {
            // The tracer gives a call a place for a count that the program did not ask for.
            Some(outputs) if param.direction == Direction::Out => {
                match take_run(outputs, &mut self.targets)? {
                    Argument::Unread(_) => Some(before),
                    after => Some(after),
                }
            }
            _ => Some(before),
        }
    }
}

impl<'t, 'c> RawCall<'t, 'c> {
    #[inline(always)]
    fn parser(&self) -> Parser<'c> {
        let mut outputs = self.status().map(|_| &self.lane.item.outputs[..]);
        let result = outputs.as_mut().and_then(|outputs| {
            take(outputs)?;
            self.process.dictionary.has_result(self.command).then(|| take(outputs))?
        });
        Parser { inputs: self.inputs(), outputs, result, targets: Vec::new() }
    }

    /// One argument for each parameter, without decoding or allocating. A damaged record ends early.
    #[inline]
    pub fn args(&self) -> impl Iterator<Item = Argument<'c>> + use<'t, 'c> {
        let mut parser = self.parser();
        self.command.params.iter().map_while(
            #[inline(always)]
            move |param| parser.next(param),
        )
    }

    /// As [`Self::args`], but with each output as it was passed: null, or its address.
    pub fn args_before(&self) -> impl Iterator<Item = Argument<'c>> + use<'t, 'c> {
        let mut parser = Parser { outputs: None, ..self.parser() };
        self.command.params.iter().map_while(move |param| parser.next(param))
    }

    /// An argument, by the C name of its parameter.
    pub fn arg(&self, name: &str) -> Option<Argument<'c>> {
        self.args().nth(self.command.position(name)?)
    }

    /// The handle or the pointer that it returned.
    #[inline]
    pub fn result(&self) -> Option<u64> {
        self.parser().result
    }

    /// The call with typed values, which can be printed, serialised, or turned into a [`Call`](super::Call).
    pub fn decode(&self) -> AnyCall<'t> {
        let (decoder, mut parser) = (self.process.decoder(), self.parser());
        let mut args: Vec<Value> = Vec::with_capacity(self.command.params.len());
        // A tag may come after the block that it describes.
        let mut postponed = Vec::new();
        for (position, param) in self.command.params.iter().enumerate() {
            args.push(match parser.next(param) {
                Some(Argument::Bits(bits)) => decoder.argument(param.shape, bits),
                Some(Argument::Null) => Value::Null,
                Some(Argument::Unread(address) | Argument::Unreadable(address)) => {
                    Value::Unread(address)
                }
                Some(Argument::Bytes(bytes))
                    if param.shape.selector().is_some_and(|by| by > position) =>
                {
                    postponed.push((
                        position,
                        param.shape,
                        bytes,
                        std::mem::take(&mut parser.targets),
                    ));
                    Value::Null
                }
                Some(Argument::Bytes(bytes)) => {
                    self.pointee(param.shape, &args, bytes, &parser.targets)
                }
                None => {
                    let message = format!("a call of {} has damaged arguments", self.name());
                    self.process.source.warn(None, message);
                    Value::Undecoded([][..].into())
                }
            });
        }
        for (position, shape, bytes, targets) in postponed {
            args[position] = self.pointee(shape, &args, bytes, &targets);
        }
        let mut call = AnyCall::new(self.command, args, self.start_ns());
        if let Outcome::Returned { status, duration_ns } = self.outcome() {
            let codes = self.process.dictionary.status_of(self.command);
            call.status = codes.map(|codes| Constant::new(codes, i64::from(status.raw()) as u64));
            call.result = parser.result.map(|bits| decoder.argument(self.command.result, bits));
            call.end_ns = Some(self.start_ns().saturating_add(duration_ns));
        }
        call
    }

    #[inline(always)]
    fn pointee(
        &self,
        shape: Shape,
        args: &[Value<'t>],
        bytes: &[u8],
        targets: &Targets,
    ) -> Value<'t> {
        let mut targets = targets.iter();
        let mut follow = |wanted| targets.find(|(address, _)| *address == wanted)?.1;
        self.process.decoder().pointee(
            shape,
            shape.selector().and_then(|by| args.get(by)),
            bytes,
            &mut follow,
        )
    }
}
