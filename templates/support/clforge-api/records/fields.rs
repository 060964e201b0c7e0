//! Between a record's fields and a dynamic call. With `dyn`, this is compiled once and not for each command.

use super::AnyCall;
use crate::convert::Convert;
use crate::schema::{Id, SCHEMA};
use crate::{Group, Status, Value};

pub(crate) trait Field {
    fn get(&self) -> Value<'static>;

    fn set(&mut self, value: Value<'static>) -> Option<()>;
}

impl<T: Convert> Field for T {
    fn get(&self) -> Value<'static> {
        self.to_value()
    }

    fn set(&mut self, value: Value<'static>) -> Option<()> {
        T::from_value(value).map(|value| *self = value)
    }
}

impl AnyCall<'static> {
    pub(crate) fn from_fields(id: Id, args: &[&dyn Field], status: Option<Status>) -> Self {
        let args = args.iter().map(|field| field.get()).collect();
        let status = status.map(Group::constant);
        Self { status, ..Self::new(&SCHEMA.commands[id as usize], args, 0) }
    }

    pub(crate) fn move_to_fields(
        &mut self,
        args: &mut [&mut dyn Field],
        status: &mut Option<Status>,
    ) -> Option<()> {
        *status = self.status.map(|status| Status::from_bits(status.bits()));
        let mut values = self.args.drain(..);
        args.iter_mut().try_for_each(|field| field.set(values.next()?))
    }
}
