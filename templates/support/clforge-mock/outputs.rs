//! What a valid call does: it writes outputs, makes and releases objects, and plans callbacks.

use std::hint::black_box;

use clforge_api::Constant;
use clforge_api::schema::{
    Content, Direction, Element, Length, Ownership, Param, Part, Role, SCHEMA, Shape, Sibling,
    Space, id,
};
use clforge_sys as sys;
use clforge_sys::words::Word;

use crate::driver::{Call, function};
use crate::frame::{POINTER, STATUS, encode, selected, size, split};
use crate::samples::{COUNT, Samples};
use crate::signature::Moment;
use crate::tables::CALLBACKS;

/// The size of the largest pixel, by which a mapped image is laid out.
const PIXEL: usize = 16;

impl Call<'_> {
    /// Gives the result, unless that is an error code.
    pub fn carry_out(&mut self) -> Result<u64, i32> {
        // Lists and answers come first, since they can fail and they set the counts.
        let params = || self.command.params.iter().enumerate();
        let (lists, rest): (Vec<_>, Vec<_>) = params().partition(|(_, param)| {
            matches!(param.shape, Shape::Selected { .. } | Shape::Array(..))
        });
        for (at, param) in lists.into_iter().chain(rest) {
            match param.direction {
                Direction::Out => self.output(param, self.frame.words[at])?,
                _ => self.input(param, at),
            }
        }
        let result = self.result()?;
        for (at, param) in params().filter(|(at, _)| self.frame.words[*at] != 0) {
            let Shape::Callback(id) = param.shape else { continue };
            let due = (id as usize, self.frame.words[at], self.callback_words(id as usize, result));
            match (CALLBACKS[id as usize].moment, self.subject()) {
                (Moment::Destruction, Some(it)) => self.state.objects.get(it).destructors.push(due),
                _ => self.due.push(due),
            }
        }
        Ok(result)
    }

    fn input(&mut self, param: &Param, at: usize) {
        let (word, objects) = (self.frame.words[at], &mut self.state.objects);
        match (param.shape, param.ownership) {
            (Shape::Value(Element::Handle(_)), Ownership::Consumed) => {
                self.due.extend(objects.release(word));
            }
            (Shape::Value(Element::Handle(_)), _) if self.command.role == Some(Role::Retain) => {
                let object = objects.get(word);
                object.references = object.references.map(|count| count + 1);
            }
            (Shape::Memory(..), Ownership::Consumed) => objects.free(word),
            (Shape::Array(Element::Address, _), Ownership::Consumed) => {
                self.doomed = self.frame.items(at)
            }
            (Shape::Memory(Space::Host, Some(length)), _) if word != 0 => {
                // A memory checker sees this read.
                black_box(self.frame.bytes(word, self.frame.count(length)).to_vec());
            }
            _ => {}
        }
    }

    fn output(&mut self, param: &Param, address: u64) -> Result<(), i32> {
        let bytes = match param.shape {
            Shape::Selected { by, size: Some(Length::Returned { capacity, .. }), .. } => {
                return self.query(by, self.frame.word(capacity) as usize, address);
            }
            Shape::Array(_, Length::Returned { .. }) if address == 0 => {
                self.frame.returned = Some(COUNT);
                return Ok(());
            }
            _ if address == 0 => return Ok(()),
            Shape::Array(of, length) => {
                if let Length::Returned { .. } = length {
                    self.frame.returned = Some(COUNT);
                }
                (0..self.frame.count(length)).flat_map(|at| self.item(of, param, at)).collect()
            }
            Shape::One(of) => match self.role_of(param) {
                Some(value) => encode(value, size(of)),
                None => self.item(of, param, 0),
            },
            Shape::Memory(Space::Host, Some(length)) => {
                (0..self.frame.count(length)).map(|offset| offset as u8).collect()
            }
            _ => return Ok(()),
        };
        self.frame.write(address, &bytes);
        Ok(())
    }

    /// The value of an output that gives another's count, or a mapped image's pitch.
    fn role_of(&self, param: &Param) -> Option<u64> {
        let at = self.command.position(&param.name)? as Sibling;
        let mut shapes = self.frame.shapes.iter().chain([&self.command.result]);
        shapes.find_map(|shape| match *shape {
            Shape::Array(_, Length::Returned { count, .. })
            | Shape::Selected { size: Some(Length::Returned { count, .. }), .. } => {
                self.frame.returned.filter(|_| count == at)
            }
            Shape::Memory(_, Some(Length::Region { region, pitches, .. })) => {
                let axes = pitches.iter().position(|pitch| *pitch == at)? + 1;
                Some(PIXEL as u64 * self.frame.items(region.into())[..axes].iter().product::<u64>())
            }
            _ => None,
        })
    }

    fn item(&mut self, of: Element, param: &Param, index: usize) -> Vec<u8> {
        let owned = param.ownership == Ownership::Created;
        let subject = self.subject();
        let objects = &mut self.state.objects;
        let word = match of {
            STATUS => 0,
            Element::Handle(id::cl_platform_id) => objects.platforms[index],
            Element::Handle(id::cl_device_id) if !owned => objects.devices[self.platform][index],
            Element::Handle(kind) => objects.create(kind, self.platform, subject, owned),
            _ => {
                let seed = self.id + 10 * index + param.name.len();
                return Samples::new(seed as u64, &mut |_, _| 0).element(of);
            }
        };
        encode(word, size(of))
    }

    fn query(&mut self, by: Sibling, room: usize, address: u64) -> Result<(), i32> {
        let name = self.frame.selectors(by)[0];
        let answer = self.answer(name).ok_or(sys::CL_INVALID_VALUE)?;
        if address != 0 && room < answer.len() {
            return Err(sys::CL_INVALID_VALUE);
        }
        self.frame.returned = Some(answer.len() as u64);
        let (Content::Blobs(sizes), 1..) = (selected(name, Part::Value), address) else {
            self.frame.write(address, &answer);
            return Ok(());
        };
        let sizes = self.answer(Constant::new(name.group(), sizes)).unwrap_or_default();
        self.frame.blobs = split(&sizes, POINTER).collect();
        let blocks = split(self.frame.bytes(address, answer.len()), POINTER);
        for (index, (block, size)) in blocks.zip(&self.frame.blobs).enumerate() {
            self.frame.write(block, &vec![index as u8 + 1; *size as usize]);
        }
        Ok(())
    }

    fn result(&mut self) -> Result<u64, i32> {
        let subject = self.subject();
        Ok(match self.command.result {
            Shape::Value(Element::Handle(kind)) => {
                self.state.objects.create(kind, self.platform, subject, true)
            }
            Shape::Memory(_, Some(length)) => {
                let unit = if matches!(length, Length::Region { .. }) { PIXEL } else { 1 };
                let address =
                    self.state.objects.allocate(self.frame.count(length).saturating_mul(unit));
                Some(address).filter(|it| *it != 0).ok_or(sys::CL_INVALID_BUFFER_SIZE)?
            }
            _ if self.command.role == Some(Role::ExtensionLookup) => {
                let name = self.frame.text(self.frame.words[self.frame.words.len() - 1]);
                let hidden = self.state.hidden.iter().any(|hidden| hidden.as_bytes() == name);
                if hidden { 0 } else { function(self.platform, name) }
            }
            _ => 0,
        })
    }

    /// Each argument is the command's own of that shape, or else its result, or else made up.
    fn callback_words(&self, id: usize, result: u64) -> Vec<u64> {
        const REPORT: &std::ffi::CStr = c"a report from the mock";
        let shapes = [&self.command.result].into_iter().chain(&self.frame.shapes);
        let known = shapes.zip([&result].into_iter().chain(&self.frame.words));
        let find =
            |fits: &dyn Fn(&Shape) -> bool| known.clone().find(|it| fits(it.0)).map(|it| *it.1);
        let word = |param: &Param| match param.shape {
            Shape::Text | Shape::Bytes(_) => REPORT.as_ptr().word(),
            Shape::Array(of, _) => {
                find(&|shape| matches!(shape, Shape::Array(it, _) if *it == of)).unwrap_or(0)
            }
            Shape::Opaque => find(&|shape| matches!(shape, Shape::Bytes(_))).unwrap_or(0),
            shape => find(&|own| *own == shape).unwrap_or(REPORT.count_bytes() as u64),
        };
        SCHEMA.callbacks[id].params.iter().map(word).collect()
    }
}
