//! Commands and their parameters.

use serde::{Deserialize, Serialize};

use super::{
    CType, Direction, Element, Guard, Length, Origin, Ownership, Role, STATUS, Shape, is_default,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Command {
    pub origin: Origin,
    #[serde(default, skip_serializing_if = "is_default")]
    pub role: Option<Role>,
    /// What a caller must see to, beyond what the parameters show.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hazard: Option<String>,
    /// Its name is `return`.
    pub result: Param,
    pub params: Vec<Param>,
}

/// How long the driver may use what a parameter points to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lifetime {
    #[default]
    Call,
    /// Until the work that the call started has ended.
    Event,
    /// Until the object that the call made or changed is gone.
    Object,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Param {
    pub name: String,
    pub c_type: CType,
    pub shape: Shape,
    #[serde(default, skip_serializing_if = "is_default")]
    pub direction: Direction,
    #[serde(default, skip_serializing_if = "is_default")]
    pub ownership: Ownership,
    #[serde(default, skip_serializing_if = "is_default")]
    pub lifetime: Lifetime,
    /// A correct program may pass null. An array may always be null when its length is 0.
    #[serde(default, skip_serializing_if = "is_default")]
    pub nullable: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub guard: Option<Guard>,
}

impl Param {
    /// An input that the driver is done with when the call returns.
    pub fn is_copied(&self) -> bool {
        self.direction == Direction::In && self.lifetime == Lifetime::Call
    }

    /// It receives one error code.
    pub fn is_status(&self) -> bool {
        matches!(self.shape, Shape::One(_)) && self.shape.group() == Some(STATUS)
    }

    /// It receives the answer to a query.
    pub fn is_answer(&self) -> bool {
        matches!(self.shape, Shape::Selected { size: Some(Length::Returned { .. }), .. })
    }

    /// For a destructor callback, its parameter that is the object. It is told nothing else, and only once.
    pub fn destroyed(&self) -> Option<&Self> {
        let Shape::Callback { params, repeats: false, .. } = &self.shape else { return None };
        let [object, Self { shape: Shape::UserData, .. }] = &params[..] else { return None };
        let is_handle = matches!(object.shape, Shape::Value(Element::Handle(_)));
        (is_handle && self.lifetime == Lifetime::Object).then_some(object)
    }

    /// One handle of this type, which is never null.
    pub fn is_object(&self, handle: &str) -> bool {
        matches!(&self.shape, Shape::Value(Element::Handle(of)) if of == handle) && !self.nullable
    }
}

impl Command {
    pub fn param(&self, name: &str) -> Option<&Param> {
        self.params.iter().find(|param| param.name == name)
    }

    pub fn returns_status(&self) -> bool {
        self.result.shape.group() == Some(STATUS)
    }

    /// The parameter that receives the error code of a command that returns something else.
    pub fn status_param(&self) -> Option<&Param> {
        self.params.iter().find(|param| param.is_status())
    }

    /// The parameter that receives the event of an enqueued command.
    pub fn event_param(&self) -> Option<&Param> {
        let out = |param: &&Param| param.direction == Direction::Out;
        self.params.iter().filter(out).find(|param| param.shape.handle() == Some("cl_event"))
    }

    /// The parameter that makes the call wait for the command, which ends [`Lifetime::Event`].
    pub fn blocking_param(&self) -> Option<&Param> {
        self.params.iter().find(|param| param.name.starts_with("blocking"))
    }
}
