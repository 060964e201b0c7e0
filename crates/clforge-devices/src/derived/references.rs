//! Retain and release, for each type of object.

use clforge_safe::Status;
use clforge_safe::schema::{Command, Element, Role, Shape, id};

use super::call::Call;
use super::commands;
use super::info::{Query, names};
use crate::check::{Outcome, Stop, equal};
use crate::written::sub_device;
use crate::{Rig, Test};

pub fn test() -> Test {
    let retains = commands().filter(|command| command.role == Some(Role::Retain));
    let about = "A retain adds one to the reference count, and a release takes it away";
    Test::each("references.count", about, retains.map(|it| (&it.name, it)), count)
}

/// The command with this role for the same type of object, preferably of the same extension.
pub fn partner(shape: Shape, provider: &str, role: Role) -> Outcome<&'static Command> {
    let fits = commands().filter(|it| it.role == Some(role) && it.params[0].shape == shape);
    let best = fits.min_by_key(|it| it.provider != provider || role == Role::Query);
    best.ok_or_else(|| Stop::Fail(format!("the registry has no {role:?} for {shape:?}")))
}

fn count(rig: &Rig, retain: &'static Command) -> Outcome {
    let shape = retain.params[0].shape;
    let mut call = Call::new(rig, retain)?;
    // A whole device is not counted.
    let is_device = shape == Shape::Value(Element::Handle(id::cl_device_id));
    let parts = is_device.then(|| sub_device::split(rig)).transpose()?;
    if let Some(parts) = &parts {
        call.words[0] = parts[0].raw() as u64;
    }
    let release = rig.needs(&partner(shape, &retain.provider, Role::Release)?.name)?;

    let command = partner(shape, &retain.provider, Role::Query)?;
    let name = names(command).find(|aliases| aliases[0].name.contains("_REFERENCE_COUNT"));
    let name = name.ok_or_else(|| Stop::Skip("needs a query for the count".to_owned()))?;
    let mut query = Query::new(rig, command, name)?;
    query.call.words[0] = call.words[0];
    let mut references = || {
        let mut count = 0_u32;
        let (status, _) = query.ask(Some(bytemuck::bytes_of_mut(&mut count)));
        equal("the query's status", status, Status::SUCCESS).map(|()| count)
    };

    let before = references()?;
    // SAFETY: the object is live.
    equal("the retain's status", unsafe { call.run() }.0, Status::SUCCESS)?;
    equal("the count after a retain", references()?, before + 1)?;
    // SAFETY: it gives up the reference that was just added.
    let status = Status::from_raw(unsafe { release.call(&call.words) } as i32);
    equal("the release's status", status, Status::SUCCESS)?;
    equal("the count after a release", references()?, before)
}
