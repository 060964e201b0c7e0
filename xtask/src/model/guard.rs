//! What the wrapper does for one parameter, because some driver crashes otherwise.

use serde::{Deserialize, Serialize};

use super::{Element, Length, Param, Primitive, Shape};

/// `docs/overlay.md` says what each does.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Guard {
    Linkable,
    Includable,
    Linked,
    BuiltIn,
    OwnContext,
    OwnDevices,
    SubRegion,
    NeverNull,
    Packets,
    Started,
}

impl Guard {
    /// The other parameter that the check needs.
    pub fn beside(self, params: &[Param]) -> Option<&Param> {
        params.iter().find(|other| match self {
            Self::Linkable => other.is_object("cl_context"),
            Self::BuiltIn => is_slice(other, "cl_device_id"),
            Self::OwnContext => other.is_object("cl_command_queue"),
            Self::OwnDevices => other.is_object("cl_program"),
            Self::SubRegion => other.is_object("cl_mem"),
            Self::Packets => is_u32(other) && other.name.ends_with("_size"),
            Self::Includable | Self::Linked | Self::NeverNull | Self::Started => false,
        })
    }

    /// Whether it can stand on `param`, and on what it can.
    pub fn judge(self, param: &Param, params: &[Param]) -> (bool, &'static str) {
        let has_other = self.beside(params).is_some();
        let (fits, what) = match self {
            Self::Linkable => {
                (is_slice(param, "cl_program") && has_other, "programs beside a context")
            }
            Self::Includable => (is_slice(param, "cl_program"), "programs"),
            Self::Linked => (param.is_object("cl_program"), "a program"),
            Self::BuiltIn => (param.shape == Shape::Text && has_other, "a string beside devices"),
            Self::OwnContext => (is_slice(param, "cl_event") && has_other, "events beside a queue"),
            Self::OwnDevices => {
                (is_slice(param, "cl_device_id") && has_other, "devices beside a program")
            }
            Self::SubRegion => (
                matches!(param.shape, Shape::Selected { .. }) && has_other,
                "a tagged block beside a buffer",
            ),
            Self::NeverNull => (matches!(param.shape, Shape::Properties(_)), "a property list"),
            Self::Packets => (is_u32(param) && has_other, "a cl_uint beside one that is a size"),
            Self::Started => (param.shape.group() == Some("cl_device_type"), "a type of device"),
        };
        (fits && param.is_copied(), what)
    }
}

fn is_u32(param: &Param) -> bool {
    param.shape == Shape::Value(Element::Number(Primitive::U32))
}

fn is_slice(param: &Param, handle: &str) -> bool {
    matches!(param.shape, Shape::Array { length: Length::Param(_), .. })
        && param.shape.handle() == Some(handle)
        && !param.nullable
        && param.is_copied()
}
