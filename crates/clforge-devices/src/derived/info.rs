//! Each info query's size and value, against the type that the tables give its name.

use clforge_safe::schema::{
    Command, Content, Decoder, Element, GroupKind, Length, Member, Part, SCHEMA, Shape, id,
};
use clforge_safe::{Status, Value};

use super::call::Call;
use super::is_core;
use super::plan::SIDE;
use crate::check::{Outcome, Stop, ensure, equal, skip_unless};
use crate::{Offer, Rig, Test};

/// Parts of names that the suite's plain objects need not answer, and the objects that must.
const OTHER_OBJECTS: &[(&str, &str)] = &[
    ("CL_QUEUE_SIZE", "a queue on the device"),
    ("CL_KERNEL_GLOBAL_WORK_SIZE", "a built-in kernel"),
    ("CL_SAMPLER_MIP_ CL_SAMPLER_LOD_", "a sampler for mipmaps"),
    ("CL_MEM_DEVICE_ADDRESS_EXT", "a buffer with a device address"),
    ("CL_GL_ _GL_CONTEXT _D3D _DX9_ _VA_API_ CL_EGL_", "an object of a graphics API"),
];

/// The bytes after an answer that must stay as they were.
const GUARD: usize = 16;

pub fn test(command: &'static Command) -> Test {
    let about = format!("The size and the value that {} gives for each name", command.name);
    let rows = names(command).map(|aliases| (&aliases[0].name, aliases));
    Test::each(&format!("info.{}", command.name), &about, rows, move |rig, aliases| {
        let mut query = Query::new(rig, command, aliases)?;
        // What an experimental extension's names mean changes with its revision.
        query.check().map_err(|stop| match (stop, rig.other_revision(query.name.providers)) {
            (Stop::Fail(_), Some(reason)) => Stop::Skip(reason),
            (stop, _) => stop,
        })
    })
}

/// Each name of a query, with its aliases. An extension's twin of a core query takes only its own.
pub fn names(command: &'static Command) -> impl Iterator<Item = &'static [Member]> {
    let group = command.params.iter().find_map(|param| match param.shape {
        Shape::Value(Element::Group(id)) => {
            Some(&SCHEMA.groups[id as usize]).filter(|group| group.kind == GroupKind::Info)
        }
        _ => None,
    });
    let members = group.map_or(&[][..], |group| &group.members);
    let is_twin = !is_core(command) && members.iter().any(|it| it.providers.contains("CL_VERSION"));
    let is_own = move |name: &Member| !is_twin || name.providers.contains(&*command.provider);
    let all = members.chunk_by(|a, b| a.value == b.value);
    all.filter(move |aliases| aliases.iter().any(|it| !it.providers.is_empty() && is_own(it)))
}

/// A call that asks for one name.
pub struct Query<'r> {
    pub call: Call<'r>,
    name: &'static Member,
    /// The positions of the name, the room, the value and the place for its size.
    pub at: [usize; 4],
}

impl<'r> Query<'r> {
    pub fn new(
        rig: &'r Rig,
        command: &'static Command,
        aliases: &'static [Member],
    ) -> Outcome<Self> {
        rig.needs(&command.name)?;
        let name = provided(rig, command, aliases)?;
        for (parts, object) in OTHER_OBJECTS {
            skip_unless(!parts.split(' ').any(|part| name.name.contains(part)), object)?;
        }
        let mut call = Call::new(rig, command)?;
        let mut at = None;
        for (position, param) in command.params.iter().enumerate() {
            let Shape::Selected { by, size: Some(size), part } = param.shape else { continue };
            match (part, size, name.input) {
                (Part::Value, Length::Returned { capacity, count }, _) => {
                    at = Some([by.into(), capacity.into(), position, count.into()]);
                }
                (Part::Input, Length::Param(size), Some(input)) => {
                    let number = if matches!(input, Content::One(_)) { 1 } else { SIDE };
                    call.words[position] = call.place(number);
                    call.words[usize::from(size)] = size_of::<usize>() as u64;
                }
                _ => {}
            }
        }
        let at = at.ok_or_else(|| Stop::Fail(format!("{} has no answer", command.name)))?;
        call.words[at[0]] = name.value;
        Ok(Self { call, name, at })
    }

    /// For any name that the device must answer with a value of a fixed size, or else with text.
    pub fn any(rig: &'r Rig, command: &'static Command) -> Outcome<Self> {
        let is_plain = |aliases: &&[Member]| {
            matches!(aliases[0].content, Some(Content::One(_) | Content::Text))
        };
        let mut attempts = names(command).filter(is_plain).map(|it| Self::new(rig, command, it));
        let first = attempts.next().unwrap_or(Err(Stop::Skip("needs a plain name".to_owned())));
        first.or_else(|stop| attempts.find_map(Result::ok).ok_or(stop))
    }

    /// Gives the status and the size that the driver reports.
    pub fn ask(&mut self, room: Option<&mut [u8]>) -> (Status, usize) {
        let [_, capacity, value, count] = self.at;
        let mut size = usize::MAX;
        self.call.words[capacity] = room.as_ref().map_or(0, |room| room.len() as u64);
        self.call.words[value] = room.map_or(0, |room| room.as_mut_ptr() as u64);
        self.call.words[count] = (&raw mut size) as u64;
        // SAFETY: the room is as large as the driver is told.
        let (status, _) = unsafe { self.call.run() };
        (status, size)
    }

    pub fn measure(&mut self) -> Outcome<usize> {
        let (status, size) = self.ask(None);
        self.call.expect(status, Status::SUCCESS)?;
        ensure(size != usize::MAX, "the size is not reported")?;
        ensure(size < 1 << 28, format!("the size is {size} bytes"))?;
        Ok(size)
    }

    /// Asks with room that is filled with `filler`.
    fn fetch(&mut self, size: usize, filler: u8) -> Outcome<Vec<u8>> {
        let mut words = vec![u64::from_ne_bytes([filler; 8]); (size + GUARD).div_ceil(8)];
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut words);
        let (status, reported) = self.ask(Some(&mut bytes[..size]));
        self.call.expect(status, Status::SUCCESS)?;
        ensure(bytes[size..].iter().all(|it| *it == filler), "bytes after the room were written")?;
        equal("the size that comes with the value", reported, size)?;
        Ok(bytes[..size].to_vec())
    }

    fn check(&mut self) -> Outcome {
        let content = self.name.content.ok_or(Stop::Fail("the name has no type".to_owned()))?;
        let size = match (content, self.name.input) {
            // Such a list is as long as the room for it.
            (Content::List(_), Some(_)) => 3 * size_of::<usize>(),
            _ => self.measure()?,
        };
        if let Content::Blobs(_) = content {
            return equal("the size for one device", size, size_of::<usize>());
        }
        let bytes = if size == 0 { Vec::new() } else { self.fetch(size, 0xa5)? };
        let value = Decoder::native().content(content, &bytes, &mut |_| None);
        let value = value.ok_or_else(|| Stop::Fail(wrong_size(content, size)))?;
        match content {
            Content::Text => {
                let end = bytes.iter().position(|byte| *byte == 0).map(|nul| nul + 1);
                let end = end.ok_or_else(|| Stop::Fail("the text has no NUL".to_owned()))?;
                equal("the size of the text with its NUL", size, end)
            }
            Content::One(element) if !matches!(element, Element::Struct(_)) => {
                let again = self.fetch(size, 0x5a)?;
                let is_left = bytes.iter().zip(again).any(|pair| pair == (&0xa5, 0x5a));
                ensure(!is_left, "a part of the value is not written")?;
                self.check_value(&value, content)
            }
            _ => self.check_value(&value, content),
        }
    }

    fn check_value(&self, value: &Value, content: Content) -> Outcome {
        let rig = self.call.rig;
        let mut inner: Box<dyn Iterator<Item = &Value>> = match value {
            Value::List(items) => Box::new(items.iter()),
            Value::Struct(fields) => Box::new(fields.iter().map(|(_, field)| field)),
            Value::Properties(entries) => Box::new(entries.iter().map(|(_, value)| value)),
            Value::Constant(constant) => {
                let is_known = match constant.group().kind {
                    GroupKind::Version => true,
                    GroupKind::Flags => !constant.to_string().contains("0x"),
                    GroupKind::Bool => constant.bits() <= 1,
                    // A list that is empty may be written as one zero.
                    _ => {
                        constant.name().is_some()
                            || (constant.bits() == 0 && !matches!(content, Content::One(_)))
                    }
                };
                return ensure(is_known, format!("{constant} is no {}", constant.type_name()));
            }
            &Value::Handle(handle) => {
                let (Content::One(Element::Handle(kind)) | Content::List(Element::Handle(kind))) =
                    content
                else {
                    return Ok(());
                };
                let is_own = match kind {
                    id::cl_platform_id => handle == rig.platform.raw() as u64,
                    id::cl_context => handle == rig.context.raw() as u64,
                    id::cl_device_id => {
                        handle == rig.device.raw() as u64
                            || (handle == 0 && self.name.name.contains("PARENT"))
                    }
                    _ => true,
                };
                return ensure(is_own, format!("{value} is not the test's own object"));
            }
            _ => return Ok(()),
        };
        inner.try_for_each(|item| self.check_value(item, content))
    }
}

/// The alias that the device claims to have.
fn provided(rig: &Rig, command: &Command, aliases: &'static [Member]) -> Outcome<&'static Member> {
    let is_platforms = command.params[0].shape == Shape::Value(Element::Handle(id::cl_platform_id));
    let of_platform = is_platforms.then(|| Offer::of_platform(rig.platform));
    let offer = of_platform.as_ref().unwrap_or(&rig.offer);
    let is_provided = |name: &&Member| offer.provides(name) || name.providers == command.provider;
    aliases.iter().find(is_provided).ok_or_else(|| {
        let providers: Vec<_> = aliases.iter().flat_map(|it| it.providers.split(' ')).collect();
        let providers: Vec<_> = providers.into_iter().map(crate::offer::readable).collect();
        Stop::Skip(format!("needs {}", providers.join(" or ")))
    })
}

fn wrong_size(content: Content, size: usize) -> String {
    let of = |element| Decoder::native().size_of(element).unwrap_or_default();
    match content {
        Content::One(element) => format!("the size is {size}, not {}", of(element)),
        Content::Fixed(it, count) => format!("the size is {size}, not {}", of(it) * count as usize),
        Content::List(it) => format!("the size is {size}, not a multiple of {}", of(it)),
        _ => format!("the size is {size}, which does not fit the type"),
    }
}
