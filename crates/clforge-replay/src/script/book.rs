//! Which object had which address at each moment of the recording.
//!
//! A driver hands out an address again as soon as it is free, perhaps to another thread. So an address loses its
//! meaning when a release begins, and gets a new one only when the call that made the object has returned.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use clforge::cl::Value;
use clforge::cl::schema::{Direction, Ownership, Role, Shape, Space};
use clforge::sys::{CL_MAP_READ, CL_QUEUE_ON_DEVICE_DEFAULT};

use super::{Arg, Call, Id, Made, Omission, Place, kind, lower, refuse};

#[derive(Default)]
pub struct Book<'t> {
    last_id: Id,
    objects: HashMap<u64, Object<'t>>,
    /// By address: the ID and the length.
    pub(super) allocations: BTreeMap<usize, (Id, usize)>,
    /// The address of each allocation.
    starts: HashMap<Id, usize>,
    /// By address and memory object. One region can be mapped several times.
    pub(super) mappings: BTreeMap<(usize, Id), Vec<Mapping>>,
    /// The keys of the mappings, with the memory object first.
    mapped: BTreeSet<(Id, usize)>,
    /// By command buffer and value.
    pub(super) sync_points: HashMap<(Id, u64), Id>,
    /// By the number of a call that has not returned yet.
    unbound: HashMap<u64, Vec<Binding<'t>>>,
    /// The device that each sub-device was cut from.
    parents: HashMap<Id, Id>,
    /// What lookups that failed have returned all the same.
    husks: HashSet<u64>,
    /// Objects that were used after the program's last release, as a callback's event may be.
    pub outlived: HashSet<Id>,
}

#[derive(Clone, Copy)]
struct Object<'t> {
    id: Id,
    kind: &'t str,
    /// Nothing, if its life does not depend on them.
    references: Option<u64>,
}

#[derive(Clone, Copy)]
pub(super) struct Mapping {
    pub id: Id,
    /// How much of it other commands may use as their host memory.
    pub usable: usize,
}

enum Binding<'t> {
    Object(u64, Object<'t>),
    Allocation(usize, (Id, usize)),
    Mapping((usize, Id), Mapping),
    SyncPoint((Id, u64), Id),
}

impl<'t> Book<'t> {
    fn new_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    /// Nothing makes a whole device, so one is entered when it is first seen.
    pub(super) fn find(&mut self, kind: &'t str, handle: u64) -> Option<Id> {
        if kind == kind::DEVICE && !self.objects.contains_key(&handle) {
            let device = Object { id: self.new_id(), kind, references: None };
            self.objects.insert(handle, device);
        }
        let object = self.objects.get(&handle).filter(|object| object.kind == kind)?;
        if object.references == Some(0) {
            self.outlived.insert(object.id);
        }
        Some(object.id)
    }

    pub(super) fn is_released(&self, handle: u64) -> bool {
        self.objects.get(&handle).is_some_and(|object| object.references == Some(0))
    }

    /// The whole device that a recorded handle stands for, or is a part of.
    pub fn root_device(&mut self, handle: u64) -> Option<Id> {
        self.find(kind::DEVICE, handle).map(|device| self.root_of(device))
    }

    pub fn root_of(&self, device: Id) -> Id {
        let parents = std::iter::successors(Some(device), |it| self.parents.get(it).copied());
        parents.last().unwrap_or(device)
    }

    /// Fills in the call's arguments and what it made, or why it cannot be made.
    pub(super) fn enter(&mut self, call: &mut Call<'t>) {
        if call.omission.is_some() {
            return;
        }
        // PoCL makes a context even if it has no device of the type, and programs release that.
        let result = call.record.result.as_ref().and_then(Value::bits);
        if let Some(handle @ 1..) = result.filter(|_| call.has_failed && refuse::is_lookup(call)) {
            self.husks.insert(handle);
        }
        let first = call.record.args.first().and_then(Value::bits);
        let is_husk = call.role() == Some(Role::Release)
            && first.is_some_and(|handle| self.husks.remove(&handle));
        if is_husk || refuse::is_lookup(call) {
            call.omission = Some(Omission::Lookup);
            return;
        }
        if let Err(cause) = refuse::check(call).and_then(|()| lower::arguments(self, call)) {
            let is_harmless = call.has_failed || call.status.is_none();
            let is_harmless = is_harmless || refuse::is_only_a_question(call);
            call.omission = Some(if is_harmless {
                Omission::Harmless(cause)
            } else {
                Omission::Obstacle(cause)
            });
        }
        if !call.has_failed && call.omission.is_none() {
            self.count(call);
            self.withdraw(call);
        }
        // The objects of a call that cannot be made are entered too, or each use would be another obstacle.
        self.make(call);
    }

    fn count(&mut self, call: &mut Call) {
        let Some(role @ (Role::Retain | Role::Release)) = call.role() else { return };
        let handle = call.record.args.first().and_then(Value::bits);
        let object = handle.and_then(|handle| self.objects.get_mut(&handle));
        let Some(Object { id, references: Some(references), .. }) = object else { return };
        match (role, references.checked_sub(1)) {
            (Role::Retain, _) => *references += 1,
            (_, Some(fewer)) => *references = fewer,
            (_, None) => {
                let cause = "the program had no reference left to release";
                call.omission = Some(Omission::Harmless(cause.into()));
            }
        }
        if *references == 0 && call.object(kind::MEM).is_some() {
            for &(id, address) in self.mapped.range((*id, 0)..=(*id, usize::MAX)) {
                let mappings = self.mappings.get_mut(&(address, id)).into_iter().flatten();
                mappings.for_each(|mapping| mapping.usable = 0);
            }
        }
    }

    /// Ends the mapping or the allocations that the call gives up.
    fn withdraw(&mut self, call: &Call) {
        if let Some(key) = unmapped(call, call.object(kind::MEM))
            && let Some(mappings) = self.mappings.get_mut(&key)
        {
            mappings.pop();
            if mappings.is_empty() {
                self.mappings.remove(&key);
                self.mapped.remove(&(key.1, key.0));
            }
        }
        for address in freed(call).iter().filter_map(|id| self.starts.remove(id)) {
            self.allocations.remove(&address);
        }
    }

    fn make(&mut self, call: &mut Call<'t>) {
        let mut bindings = Vec::new();
        let (command, result) = (call.command(), call.record.result.as_ref().and_then(Value::bits));
        if let Some(result) = result.filter(|result| *result != 0) {
            bindings.extend(self.make_result(call, result));
        }
        for (position, param) in command.params.iter().enumerate() {
            let is_sync_point = param.name == "sync_point";
            let kind = call.kind_of(param.shape).or(is_sync_point.then_some(kind::SYNC_POINT));
            let is_wanted = call.unwanted.get(position) == Some(&false) && !call.has_failed;
            let Some(kind) = kind.filter(|_| param.direction == Direction::Out && is_wanted) else {
                continue;
            };
            let values = match &call.record.args[position] {
                Value::List(values) => values.iter().map(Value::bits).collect(),
                value => vec![value.bits()],
            };
            for (index, value) in values.into_iter().enumerate() {
                let Some(value) = value else { continue };
                let (id, is_owned) = (self.new_id(), param.ownership == Ownership::Created);
                call.made.push(Made { id, kind, output: Some((position, index)), is_owned });
                if let (kind::DEVICE, Some(parent)) = (kind, call.object(kind::DEVICE)) {
                    self.parents.insert(id, parent);
                }
                bindings.push(match call.object(kind::COMMAND_BUFFER).filter(|_| is_sync_point) {
                    Some(buffer) => Binding::SyncPoint((buffer, value), id),
                    None => Binding::Object(
                        value,
                        Object { id, kind, references: is_owned.then_some(1) },
                    ),
                });
            }
        }
        if !bindings.is_empty() {
            self.unbound.insert(call.site.number, bindings);
        }
        // The linker's callback is given the program before the call returns.
        if call.role() == Some(Role::Build) {
            self.bind(call.site.number);
        }
    }

    fn make_result(&mut self, call: &mut Call<'t>, result: u64) -> Option<Binding<'t>> {
        // A device has one default queue, which a second creation retains.
        if call.role() == Some(Role::CreateQueue)
            && call.queue_flags() & CL_QUEUE_ON_DEVICE_DEFAULT != 0
            && let Some(Object { id, kind: kind::QUEUE, references: Some(references @ 1..) }) =
                self.objects.get_mut(&result)
        {
            *references += 1;
            call.made.push(Made { id: *id, kind: kind::QUEUE, output: None, is_owned: true });
            return None;
        }
        let (id, address) = (self.new_id(), result as usize);
        let (kind, binding) = match call.command().result {
            Shape::Memory(Space::Mapped, _) => {
                let is_writable = call.number("map_flags") != Some(CL_MAP_READ as usize);
                let usable = call.number("size").filter(|_| is_writable).unwrap_or(0);
                let key = (address, call.object(kind::MEM)?);
                (kind::MAPPING, Binding::Mapping(key, Mapping { id, usable }))
            }
            Shape::Memory(..) => {
                (kind::ALLOCATION, Binding::Allocation(address, (id, call.number("size")?)))
            }
            shape => {
                let kind = call.kind_of(shape)?;
                (kind, Binding::Object(result, Object { id, kind, references: Some(1) }))
            }
        };
        if !matches!(binding, Binding::Object(..)) {
            // Any further spans are allocations in which a mapped buffer may lie.
            let own = call.spans.first().map(|_| Place::Within(id, 0));
            let others = call.spans.iter().skip(1).map_while(|it| self.place(call, None, it).ok());
            call.places = own.into_iter().chain(others).collect();
        }
        call.made.push(Made { id, kind, output: None, is_owned: kind != kind::MAPPING });
        Some(binding)
    }

    /// Gives the addresses from a call their new meaning, and tells which objects had them before.
    pub(super) fn bind(&mut self, number: u64) -> Vec<Id> {
        let mut replaced = Vec::new();
        for binding in self.unbound.remove(&number).unwrap_or_default() {
            match binding {
                Binding::Object(handle, object) => {
                    self.husks.remove(&handle);
                    let old = self.objects.insert(handle, object);
                    replaced.extend(old.filter(|old| old.references == Some(0)).map(|old| old.id));
                }
                Binding::Allocation(address, new) => {
                    self.starts.insert(new.0, address);
                    self.allocations
                        .insert(address, new)
                        .and_then(|(old, _)| self.starts.remove(&old));
                }
                Binding::Mapping(key, new) => {
                    self.mapped.insert((key.1, key.0));
                    self.mappings.entry(key).or_default().push(new);
                }
                Binding::SyncPoint(key, new) => drop(self.sync_points.insert(key, new)),
            }
        }
        replaced
    }
}

/// The key of the mapping that a call ends.
pub(super) fn unmapped(call: &Call, object: Option<Id>) -> Option<(usize, Id)> {
    call.role().filter(|role| *role == Role::Unmap)?;
    Some((call.number("mapped_ptr")?, object?))
}

/// The allocations that a call frees. If it is given a callback, the program frees them there.
pub fn freed(call: &Call) -> Vec<Id> {
    if call.role() != Some(Role::SharedFree) || call.args.contains(&Arg::Callback) {
        return Vec::new();
    }
    let args = call.command().params.iter().zip(&call.args);
    let consumed = args.filter(|(param, _)| param.ownership == Ownership::Consumed);
    consumed.flat_map(|(_, arg)| arg.ids()).collect()
}
