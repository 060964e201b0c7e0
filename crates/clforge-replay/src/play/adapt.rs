//! The changes that let a call work on other devices, and tell more.

use std::collections::{BTreeMap, HashMap, HashSet};

use clforge::cl::schema::{Length, Role, Shape};
use clforge::cl::{ProgramBuildInfo, ProgramInfo, Value};
use clforge::{Device, DeviceInfo, Platform};

use super::objects::Objects;
use crate::data::digest;
use crate::script::{Arg, Call, kind};
use crate::target::entry;

/// Where several recorded devices have become one, a list names it once. Arrays that go with the list follow.
pub fn merge_devices(call: &mut Call, objects: &Objects) -> Option<()> {
    let params = &call.command().params;
    let count_of = |shape| match shape {
        Shape::Array(_, Length::Param(count)) | Shape::Blobs { count, .. } => {
            Some(usize::from(count))
        }
        _ => None,
    };
    let (list, count) = params.iter().zip(&call.args).find_map(|(param, arg)| {
        (call.kind_of(param.shape)? == kind::DEVICE).then_some((arg, count_of(param.shape)?))
    })?;
    // The program may have named a device twice itself, which some drivers refuse.
    let mut recorded = HashSet::new();
    if call.has_failed && !list.ids().into_iter().all(|id| recorded.insert(id)) {
        return None;
    }
    let mut seen = HashSet::new();
    let live = |item: &Arg| Some(objects.get(*item.ids().first()?)?.value);
    let is_first: Vec<bool> =
        list.items().map(|item| live(item).is_none_or(|it| seen.insert(it))).collect();
    if is_first.contains(&false) {
        *call.args.get_mut(count)? = Arg::Word(is_first.iter().filter(|it| **it).count() as u64);
        for (param, arg) in params.iter().zip(&mut call.args) {
            if let (Arg::Block(items), true) = (arg, count_of(param.shape) == Some(count)) {
                let mut is_first = is_first.iter();
                items.retain(|_| is_first.next() == Some(&true));
            }
        }
    }
    Some(())
}

/// For a platform that lacks the command with a list of properties. The older one has flags in its place.
pub fn make_queue_as_in_1_2(call: &mut Call, platform: Platform) -> Option<()> {
    let flags = call.plain_queue_flags()?;
    entry(&call.command().name)?.1.on(platform).err()?;
    let position = call.command().position("properties")?;
    call.record.command =
        call.schema.commands.iter().find(|it| it.name == "clCreateCommandQueue")?;
    (call.record.args[position], call.args[position]) = (Value::Unsigned(flags), Arg::Word(flags));
    Some(())
}

/// Without this option, some drivers do not tell the types of a kernel's parameters.
pub fn keep_signatures(call: &mut Call) -> Option<()> {
    let is_linker = call.made(kind::PROGRAM).is_some();
    call.role().filter(|role| *role == Role::Build && !is_linker && !call.has_failed)?;
    let position = call.command().position("options")?;
    let options = call.args[position].bytes().unwrap_or_default();
    call.args[position] = Arg::Bytes([b"-cl-kernel-arg-info ", options].concat());
    Some(())
}

/// What this driver gave in place of the binaries that the program asked for, by the digests of those and then by
/// device. Devices may differ here although the recorded ones had the same binary.
#[derive(Default)]
pub struct Binaries(HashMap<u64, BTreeMap<u64, Vec<u8>>>);

impl Binaries {
    pub fn collect(&mut self, call: &Call, objects: &Objects, wanted: &HashSet<u64>) -> Option<()> {
        call.binaries.iter().find(|digest| wanted.contains(digest))?;
        let program = objects.program(call.object(kind::PROGRAM)?)?;
        let devices = program.info(ProgramInfo::DEVICES).ok()?;
        let handles = devices.iter().map(|device| device.raw().addr() as u64);
        let mut own: Vec<_> = handles.zip(program.info(ProgramInfo::BINARIES).ok()?).collect();
        own.retain(|(_, binary)| !binary.is_empty());
        for digest in &call.binaries {
            self.0.entry(*digest).or_default().extend(own.clone());
        }
        Some(())
    }

    pub fn substitute(&self, call: &mut Call, objects: &Objects) -> Option<()> {
        let devices: Vec<_> = call.objects(kind::DEVICE).collect();
        let [binaries, lengths] = ["binaries", "lengths"].map(|name| call.command().position(name));
        let Ok([Arg::Block(binaries), Arg::Block(lengths)]) =
            call.args.get_disjoint_mut([binaries?, lengths?])
        else {
            return None;
        };
        for (((_, binary), (_, length)), device) in binaries.iter_mut().zip(lengths).zip(devices) {
            if let Some(all) = binary.bytes().and_then(|recorded| self.0.get(&digest(recorded)))
                && let Some(own) = all.get(&objects.get(device)?.value).or(all.values().next())
            {
                (*binary, *length) = (Arg::Bytes(own.clone()), Arg::Word(own.len() as u64));
            }
        }
        Some(())
    }
}

/// The lines of the logs of the program that a call builds.
pub fn build_log(call: &Call, objects: &Objects) -> Option<Vec<String>> {
    const MOST_LINES: usize = 40;
    call.role().filter(|role| *role == Role::Build)?;
    let program = objects.program(call.made(kind::PROGRAM).or(call.object(kind::PROGRAM))?)?;
    let log = |device: Device| {
        let log = program.build_info(&device, ProgramBuildInfo::LOG).unwrap_or_default();
        let heading = format!("the log for {}:", device.info(DeviceInfo::NAME).unwrap_or_default());
        [heading]
            .into_iter()
            .chain(log.lines().take(MOST_LINES).map(str::to_owned))
            .collect::<Vec<_>>()
    };
    Some(program.info(ProgramInfo::DEVICES).ok()?.into_iter().flat_map(log).collect())
}
