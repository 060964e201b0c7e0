//! What a signature says about its parameters, by the conventions that Khronos follows.

use super::Resolver;
use crate::c::{CType, Declaration};
use crate::model::{
    Direction, Element, GroupKind, Length, Lifetime, Ownership, Role, STATUS, Space,
};
use crate::overlay::ParamFacts;
use crate::problem::Place;

/// A command's result is classified as a last parameter of this name.
pub const RETURN: &str = "return";

/// The parameters of a command or a callback, or the fields of a struct.
pub struct Signature<'a> {
    pub kind: Kind,
    pub owner: &'a str,
    pub role: Option<Role>,
    pub slots: Vec<Slot<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Command,
    Callback,
    Struct,
}

pub struct Slot<'a> {
    pub name: String,
    pub c_type: &'a CType,
    pub extent: Option<&'a str>,
    pub place: &'a Place,
}

impl<'a> Signature<'a> {
    pub fn new(
        kind: Kind,
        owner: &'a str,
        role: Option<Role>,
        declared: impl Iterator<Item = (&'a Declaration, &'a Place)>,
    ) -> Self {
        let slot = |(index, (declaration, place)): (usize, (&'a Declaration, _))| Slot {
            name: declaration.name.clone().unwrap_or_else(|| format!("arg{index}")),
            c_type: &declaration.c_type,
            extent: declaration.extent.as_deref(),
            place,
        };
        Self { kind, owner, role, slots: declared.enumerate().map(slot).collect() }
    }

    pub fn find(&self, name: &str) -> Option<&Slot<'a>> {
        self.slots.iter().find(|slot| slot.name == name)
    }

    /// What the overlay calls the entry for a slot.
    pub fn key(&self, slot: &str) -> String {
        let quote = if self.kind == Kind::Callback { "\"" } else { "" };
        format!("params.{quote}{}{quote}.{slot}", self.owner)
    }

    fn enqueues(&self) -> bool {
        self.find("event").is_some_and(|slot| slot.c_type.pointee().is_some())
    }

    /// The oldest enqueues give no event, and a vendor's may not either.
    pub fn runs_later(&self) -> bool {
        self.enqueues() || (self.kind == Kind::Command && self.owner.starts_with("clEnqueue"))
    }

    fn records(&self) -> bool {
        self.find("sync_point").is_some()
    }
}

impl Resolver<'_> {
    /// What the overlay says. An exception beats a convention for the name.
    pub(super) fn stated(&self, signature: &Signature, slot: &Slot) -> ParamFacts {
        let exceptions = self.overlay.params.get(signature.owner);
        let entries = [exceptions, Some(&self.overlay.conventions)];
        let entries = entries.into_iter().filter_map(|table| table?.get(&slot.name));
        let entries = entries.map(|entry| entry.facts.clone());
        // `event` is an output where it is a pointer, and just an object elsewhere.
        let entries =
            entries.filter(|facts| facts.length.is_none() || slot.c_type.pointee().is_some());
        entries.reduce(ParamFacts::or).unwrap_or_default()
    }

    /// An exception beats a declared size, that a convention, and that the rules.
    pub(super) fn facts(&self, signature: &Signature, index: usize) -> ParamFacts {
        let slot = &signature.slots[index];
        let mut facts = self.stated(signature, slot);
        let by_neighbours = by_neighbours(signature, index);
        // A block with a size of its own, such as a fill pattern, is not what the role is about.
        if is_untyped_pointer(slot.c_type) && by_neighbours.length.is_none() {
            facts = facts.or(by_role(signature, slot));
        }
        if self.outlasts_call(signature, slot, &facts) {
            facts.lifetime.get_or_insert(Lifetime::Event);
        }
        facts = facts.or(by_neighbours).or(self.by_type(signature, slot));
        if facts.memory.is_some() {
            facts = facts.or(for_memory(signature));
        }
        let exception = self.overlay.params.get(signature.owner).and_then(|it| it.get(&slot.name));
        if let (Some(extent), None) =
            (slot.extent, exception.and_then(|it| it.facts.length.as_ref()))
        {
            let declared = self.registry.array_length(extent).ok();
            // `things[1]` after a count is C's old way to write a list.
            if declared != Some(1) || matches!(facts.length, None | Some(Length::Fixed(_))) {
                facts.length = declared.map(Length::Fixed);
            }
        }
        facts
    }

    /// Whether a pointer may be what an enqueued command transfers, or fills when it runs.
    fn outlasts_call(&self, signature: &Signature, slot: &Slot, facts: &ParamFacts) -> bool {
        let CType::Pointer { to, constant } = slot.c_type else { return false };
        let blocks = signature.slots.iter().any(|slot| slot.name.starts_with("blocking"));
        let is_output = !constant && facts.direction != Some(Direction::In);
        let keys = to.name().and_then(|name| self.model.groups.get(name));
        let only_describes = matches!(self.element(to, None), Ok(Element::Handle(_)))
            || keys.is_some_and(|group| group.kind == GroupKind::Properties)
            || (*constant && to.is("char") && facts.length.is_none())
            || is_error_code(facts)
            || slot.name == "user_data";
        !only_describes && (blocks || (signature.runs_later() && is_output))
    }

    fn by_type(&self, signature: &Signature, slot: &Slot) -> ParamFacts {
        let mut facts = ParamFacts::default();
        let target = slot.c_type.pointee().unwrap_or(slot.c_type).name().unwrap_or_default();
        let output = matches!(slot.c_type, CType::Pointer { constant: false, .. });
        // A promoted handle or struct is another name for the old one.
        let element = self.element(&CType::named(target), None);

        if self.model.groups.get(target).is_some_and(|group| group.kind == GroupKind::Properties) {
            facts.nullable = Some(true);
        }
        if matches!(element, Ok(Element::Struct(_))) {
            facts.length = (!output).then_some(Length::Fixed(1));
        }
        if let Ok(Element::Handle(target)) = element {
            let makes = signature.owner.starts_with("clCreate") || target == "cl_event";
            // A wrong guess this way only leaks.
            let only_names = signature.owner.starts_with("clGet");
            if !only_names && (slot.name == RETURN || (output && makes)) {
                facts.ownership = Some(Ownership::Created);
            } else if signature.role == Some(Role::Release) {
                facts.ownership = Some(Ownership::Consumed);
            }
            // A command buffer already has its queues.
            facts.nullable = (signature.records() && target == "cl_command_queue").then_some(true);
        }
        if slot.name == RETURN && slot.c_type.is("cl_int") && !self.has_status_output(signature) {
            facts.holds = Some(STATUS.to_owned());
        }
        if let CType::FunctionPointer { .. } = slot.c_type {
            let brief = signature.enqueues() || signature.role == Some(Role::Build);
            facts.lifetime = Some(if brief { Lifetime::Event } else { Lifetime::Object });
            facts.nullable = Some(!signature.owner.starts_with("clSet"));
            // A wrong guess this way only leaks the closure.
            let tells_an_end = ["Destructor", "ReleaseCallback", "SetEventCallback"];
            facts.repeats =
                Some(!brief && !tells_an_end.iter().any(|word| signature.owner.contains(word)));
        }
        facts
    }

    pub(super) fn has_status_output(&self, signature: &Signature) -> bool {
        signature.slots.iter().any(|slot| is_error_code(&self.stated(signature, slot)))
    }
}

/// Whether an output is the call's own status, which is known when that returns.
pub(super) fn is_error_code(facts: &ParamFacts) -> bool {
    facts.holds.as_deref() == Some(STATUS) && facts.length == Some(Length::Fixed(1))
}

fn is_untyped_pointer(c_type: &CType) -> bool {
    c_type.pointee().is_some_and(|target| target.is("void"))
}

/// What the `void*` of a command with a role points to.
fn by_role(signature: &Signature, slot: &Slot) -> ParamFacts {
    let (space, ownership) = match signature.role {
        _ if slot.name == "user_data" => return ParamFacts::default(),
        Some(Role::Read | Role::Write) => (Space::Host, None),
        Some(Role::Map) => (Space::Mapped, Some(Ownership::Created)),
        Some(Role::Unmap) => (Space::Mapped, Some(Ownership::Consumed)),
        Some(Role::SharedAlloc) => (Space::Shared, Some(Ownership::Created)),
        Some(Role::SharedFree) => (Space::Shared, Some(Ownership::Consumed)),
        Some(Role::SharedCopy) => (Space::Any, None),
        Some(Role::SharedFill | Role::SharedMap | Role::SharedUnmap | Role::KernelArgPointer) => {
            (Space::Shared, None)
        }
        _ => return ParamFacts::default(),
    };
    let moves_data =
        matches!(signature.role, Some(Role::Read | Role::SharedCopy | Role::SharedFill));
    let direction = (!moves_data).then_some(Direction::In);
    let kept = signature.role == Some(Role::KernelArgPointer);
    let lifetime = kept.then_some(Lifetime::Object);
    ParamFacts { memory: Some(space), ownership, direction, lifetime, ..ParamFacts::default() }
}

/// Memory is `size` bytes long, and in use for as long as the command is.
fn for_memory(signature: &Signature) -> ParamFacts {
    let lifetime = match (signature.enqueues(), signature.records()) {
        (true, _) => Lifetime::Event,
        (_, true) => Lifetime::Object,
        _ => Lifetime::Call,
    };
    let length = signature.find("size").map(|size| Length::Param(size.name.clone()));
    ParamFacts { length, lifetime: Some(lifetime), ..ParamFacts::default() }
}

/// `num_things, things` and `thing_size, thing`, each perhaps followed by a returned count.
fn by_neighbours(signature: &Signature, index: usize) -> ParamFacts {
    let slot = &signature.slots[index];
    let CType::Pointer { to, constant } = slot.c_type else { return ParamFacts::default() };
    // The count before a string may be of anything.
    if *constant && to.is("char") {
        return ParamFacts::default();
    }
    let is_returned_count = |slot: &Slot| {
        let named = slot.name.starts_with("num_") || slot.name.ends_with("_size_ret");
        named && slot.c_type.pointee().is_some()
    };
    let optional_output =
        |length| ParamFacts { length: Some(length), nullable: Some(true), ..ParamFacts::default() };
    if is_returned_count(slot) {
        return optional_output(Length::Fixed(1));
    }

    let before = index.checked_sub(1).map(|before| &signature.slots[before]);
    let before = before.filter(|before| before.c_type.pointee().is_none());
    let count = if is_untyped_pointer(slot.c_type) {
        let same_stem = |size: &&Slot| {
            size.name.ends_with("_size")
                && size.name.split('_').next() == slot.name.split('_').next()
        };
        signature.find(&format!("{}_size", slot.name)).or(before.filter(same_stem))
    } else {
        before.filter(|count| count.name.starts_with("num_") || count.name == "count")
    };
    let Some(capacity) = count.map(|count| count.name.clone()) else {
        return ParamFacts::default();
    };
    match signature.slots.get(index + 1).filter(|after| !constant && is_returned_count(after)) {
        Some(after) => optional_output(Length::Returned { capacity, count: after.name.clone() }),
        None => ParamFacts { length: Some(Length::Param(capacity)), ..ParamFacts::default() },
    }
}
