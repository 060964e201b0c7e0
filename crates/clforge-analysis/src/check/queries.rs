//! Queries that had the wrong room for their answers, and failures that are only a driver's way to say no.

use clforge_api::Status;
use clforge_api::schema::{Content, Element, Group, Member, SCHEMA, Shape};
use clforge_sys::{
    CL_KERNEL_GLOBAL_WORK_SIZE, CL_PROGRAM_BINARIES, CL_PROGRAM_BINARY_SIZES, CL_PROGRAM_BUILD_LOG,
    CL_PROGRAM_DEVICES, CL_PROGRAM_SOURCE,
};
use clforge_trace::Argument;

use super::FindingKind::{self, RoomForFewerDevices, ShortBuffer, WrongBinariesSize};
use super::ledger::Ledger;
use super::programs::Program;
use crate::units::counted;
use crate::walk::{Step, word};

/// A query for a name that the registry knows.
struct Query<'t> {
    group: &'t Group,
    member: &'t Member,
    room: u64,
    has_buffer: bool,
}

impl<'t> Query<'t> {
    fn of(step: &Step<'_, 't, '_>) -> Option<Self> {
        let at = &step.plan.at;
        let Shape::Value(Element::Group(id)) = step.call.command().params[at.info_name?].shape
        else {
            return None;
        };
        let group = step.call.process().schema().groups.get(id as usize)?;
        let member = group.member(step.bits(at.info_name)?)?;
        Some(Self {
            group,
            member,
            room: step.bits(at.info_size)?,
            has_buffer: step.arg(at.info)? != Argument::Null,
        })
    }

    /// Whether a driver may lack the name: it came with an extension, or after OpenCL 1.2.
    fn is_optional(&self) -> bool {
        let group = SCHEMA.groups.iter().find(|group| group.name == self.group.name);
        let member = group.and_then(|group| group.member(self.member.value));
        member.is_none_or(|member| !member.providers.contains("CL_VERSION_1_"))
    }
}

/// Whether it found why the call would fail.
pub fn watch(step: &Step, program: Option<&Program>, ledger: &mut Ledger) -> bool {
    let Some(query) = Query::of(step) else { return false };
    let found = program
        .and_then(|program| per_device(step, &query, program))
        .or_else(|| short(step, &query, program));
    found.map(|(kind, message)| ledger.note(kind, message, step.origin())).is_some()
}

/// The queries whose answers have a pointer or a size for each device of a program.
fn per_device(step: &Step, query: &Query, program: &Program) -> Option<(FindingKind, String)> {
    let (name, room, each) = (query.member.value as u32, query.room, step.word_bytes as u64);
    let devices = program.devices.len().max(program.binary_sizes.len()) as u64;
    if name == CL_PROGRAM_BINARIES {
        let asks_for_size =
            !query.has_buffer && step.arg(step.plan.at.info_size_ret) != Some(Argument::Null);
        let sizes = &program.binary_sizes;
        let is_a_binarys =
            sizes.contains(&room) || sizes.iter().copied().reduce(u64::wrapping_add) == Some(room);
        let mistake = match room {
            _ if asks_for_size => None,
            0 => Some("size 0"),
            _ if room == devices * each => None,
            _ if is_a_binarys => Some("the size of the binary"),
            _ => (room % each != 0).then_some("a size that no array of pointers has"),
        };
        if let Some(mistake) = mistake {
            let remedy = "give the size of an array with one pointer for each device";
            return Some((
                WrongBinariesSize,
                format!("CL_PROGRAM_BINARIES was asked for with {mistake}; {remedy}"),
            ));
        }
    }
    let is_per_device =
        [CL_PROGRAM_BINARIES, CL_PROGRAM_BINARY_SIZES, CL_PROGRAM_DEVICES].contains(&name);
    (is_per_device && query.has_buffer && (each..devices * each).contains(&room)).then(|| {
        let (name, fit) = (&query.member.name, room / each);
        (
            RoomForFewerDevices,
            format!("{name} was given room for {fit} of the program's {devices} devices"),
        )
    })
}

fn short(step: &Step, query: &Query, program: Option<&Program>) -> Option<(FindingKind, String)> {
    let status = step.call.status().filter(|_| query.has_buffer)?;
    let needed = match status {
        // Some drivers cut the answer and say nothing.
        Status::SUCCESS => {
            Some(word(step.arg(step.plan.at.info_size_ret)?.bytes()?)).filter(|_| query.room > 0)
        }
        // Only a custom device or a built-in kernel has it, so more room would seldom help.
        _ if query.member.value == u64::from(CL_KERNEL_GLOBAL_WORK_SIZE) => return None,
        Status::INVALID_VALUE => needed(step, query, program),
        _ => return None,
    };
    let is_short = match needed {
        Some(needed) => needed > query.room,
        None => status != Status::SUCCESS && !query.is_optional(),
    };
    is_short.then(|| {
        let needed = needed.map(|needed| format!(", which has {needed}")).unwrap_or_default();
        let (name, room) = (&query.member.name, counted(query.room, "byte"));
        (
            ShortBuffer,
            format!("a buffer of {room} is too small for {name}{needed}; ask for the size first"),
        )
    })
}

/// The size of an answer that the driver did not give.
fn needed(step: &Step, query: &Query, program: Option<&Program>) -> Option<u64> {
    let size_of = |element| step.call.process().decoder().size_of(element);
    let bytes = match (query.member.content?, query.member.value as u32) {
        (Content::One(element), _) => size_of(element)?,
        (Content::Fixed(element, count), _) => size_of(element)?.checked_mul(count as usize)?,
        (_, CL_PROGRAM_SOURCE) => program?.source_bytes? + 1,
        (_, CL_PROGRAM_BUILD_LOG) => {
            let asked = step.named_bits("device")?;
            program?.devices.iter().find(|(device, _)| *device == asked)?.1?
        }
        _ => return None,
    };
    Some(bytes as u64)
}

/// Whether a correct program would get this error, since there is no other way to learn what a driver lacks.
pub fn is_probe(step: &Step, status: Status) -> bool {
    [
        Status::DEVICE_NOT_FOUND,
        Status::PLATFORM_NOT_FOUND_KHR,
        Status::KERNEL_ARG_INFO_NOT_AVAILABLE,
    ]
    .contains(&status)
        || (status == Status::INVALID_VALUE
            && Query::of(step).map_or_else(|| is_unregistered(step), |query| query.is_optional()))
}

/// Whether it asks for a name that no query has, among the numbers that Khronos hands out to extensions.
fn is_unregistered(step: &Step) -> bool {
    let is_known = |name| {
        let groups = step.call.process().schema().groups.iter();
        groups.filter_map(|group| group.member(name)).any(|member| member.content.is_some())
    };
    step.bits(step.plan.at.info_name)
        .is_some_and(|name| (0x2000..0x5000).contains(&name) && !is_known(name))
}
