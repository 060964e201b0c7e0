//! The checks that come before a call is read or carried out.

use clforge_api::schema::{
    Direction, Element, Id, Length, Ownership, Param, Role, SCHEMA, Shape, id,
};
use clforge_sys as sys;

use crate::driver::Call;
use crate::tables::COMMANDS;

/// An error code, and what a real driver would not have been bound to survive.
pub struct Refusal(pub i32, pub Option<String>);

impl Call<'_> {
    /// What is passed by value comes first, so that no pointer of a refused call is followed.
    pub fn check(&self) -> Result<(), Refusal> {
        self.check_provider()?;
        let params = || self.command.params.iter().enumerate();
        params().try_for_each(|(at, param)| self.check_value(param, self.frame.words[at]))?;
        for (at, param) in params().filter(|(_, param)| param.direction == Direction::In) {
            match param.shape {
                Shape::Array(Element::Handle(kind), _) => {
                    let check = |item| self.check_handle(param, kind, item);
                    self.frame.items(at).into_iter().try_for_each(check)?;
                }
                Shape::Array(Element::Address, _) if param.ownership == Ownership::Consumed => {
                    self.frame.items(at).into_iter().try_for_each(|it| self.check_freed(it))?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn check_provider(&self) -> Result<(), Refusal> {
        let (platform, provider) = (&self.state.platforms[self.platform], &self.command.provider);
        let present = match provider.strip_prefix("CL_VERSION_") {
            Some(version) => {
                version.split('_').map_while(|part| part.parse::<u32>().ok()).le(platform.version)
            }
            None => platform.extensions.iter().any(|(name, _)| name == provider),
        };
        // A loader needs the lookup on a platform of any version.
        if present || self.command.role == Some(Role::ExtensionLookup) {
            return Ok(());
        }
        Err(Refusal(sys::CL_INVALID_OPERATION, Some(format!("the platform lacks {provider}"))))
    }

    fn check_value(&self, param: &Param, word: u64) -> Result<(), Refusal> {
        let may_be_null = COMMANDS[self.id].nullable.contains(&&*param.name);
        let refuse = |status| Err(Refusal(status, None));
        match param.shape {
            Shape::Array(_, Length::Dimensions(at)) if !(1..=3).contains(&self.frame.word(at)) => {
                refuse(sys::CL_INVALID_WORK_DIMENSION)
            }
            _ if word == 0 && may_be_null => Ok(()),
            Shape::Value(Element::Handle(kind)) => self.check_handle(param, kind, word),
            Shape::Value(_) => Ok(()),
            Shape::Memory(..) if param.ownership == Ownership::Consumed => self.check_freed(word),
            _ if word != 0 => Ok(()),
            Shape::Array(_, Length::Param(count)) | Shape::Texts { count, .. }
                if self.frame.word(count) == 0 =>
            {
                Ok(())
            }
            _ if is_wait_list(param) => refuse(sys::CL_INVALID_EVENT_WAIT_LIST),
            _ => refuse(sys::CL_INVALID_VALUE),
        }
    }

    fn check_handle(&self, param: &Param, kind: Id, handle: u64) -> Result<(), Refusal> {
        let consumed = param.ownership == Ownership::Consumed;
        let fault = match self.state.objects.all.get(&handle) {
            None if handle == 0 => None,
            None => Some("is not an object"),
            Some(object) if object.kind != kind => Some("is an object of another type"),
            Some(object) if !object.is_alive() || consumed && object.references == Some(0) => {
                Some("was released")
            }
            Some(object) if object.platform != self.platform => Some("is of the other platform"),
            Some(_) => return Ok(()),
        };
        let fault = fault.map(|fault| format!("{} {handle:#x} {fault}", param.name));
        let status =
            if is_wait_list(param) { sys::CL_INVALID_EVENT_WAIT_LIST } else { invalid(kind) };
        Err(Refusal(status, fault))
    }

    fn check_freed(&self, address: u64) -> Result<(), Refusal> {
        if address == 0 || self.state.objects.is_allocated(address) {
            return Ok(());
        }
        Err(Refusal(sys::CL_INVALID_VALUE, Some(format!("{address:#x} is not allocated"))))
    }
}

fn is_wait_list(param: &Param) -> bool {
    param.name == "event_wait_list"
}

/// Each type's error code is named after it, as `CL_INVALID_MEM_OBJECT` is after `cl_mem`.
fn invalid(kind: Id) -> i32 {
    let name = SCHEMA.handles[kind as usize].to_uppercase().replace("CL_", "CL_INVALID_");
    let codes = &SCHEMA.groups[id::cl_status as usize];
    let code =
        codes.parse(name.trim_end_matches("_ID")).or_else(|| codes.parse(&(name + "_OBJECT")));
    code.map_or(sys::CL_INVALID_VALUE, |code| code as i32)
}
