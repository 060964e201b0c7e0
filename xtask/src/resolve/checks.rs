//! What a signature must keep to. Emitters rely on all of it without checking again.

use super::rules::{Kind, RETURN};
use crate::c::{CType, Parsed};
use crate::model::{Direction, Element, Length, Param, Part, Primitive, STATUS, Shape};

/// What a shape needs of a parameter that it names.
#[derive(Clone, Copy)]
enum Need {
    Integer,
    /// Passed by value, or an output.
    Pitch,
    ReturnedCount,
    Sizes,
    Triple,
    Handle,
    Struct,
    Selector,
    Selectors,
    UserData,
}

pub fn check(kind: Kind, param: &Param, siblings: &[Param]) -> Parsed<()> {
    check_place(kind, param)?;
    check_length(kind, param)?;
    check_query(param, siblings)?;
    match param.guard.map(|guard| guard.judge(param, siblings)) {
        Some(_) if kind != Kind::Command => {
            return Err("only a command's parameter has a guard".to_owned());
        }
        Some((false, what)) => return Err(format!("its guard is for {what}")),
        _ => {}
    }
    for (name, need) in needs(&param.shape) {
        let sibling = siblings.iter().find(|other| other.name == *name && name != RETURN);
        let sibling = sibling.ok_or_else(|| format!("there is no `{name}` beside it"))?;
        let (met, what) = need.judge(sibling);
        if !met {
            return Err(format!("`{name}` is not {what}"));
        }
    }
    Ok(())
}

/// Not every shape can stand everywhere.
fn check_place(kind: Kind, param: &Param) -> Parsed<()> {
    let is_address = matches!(param.shape, Shape::Memory { .. } | Shape::Opaque { .. });
    let writable = matches!(param.c_type, CType::Pointer { constant: false, .. });
    Err(match &param.shape {
        Shape::Value(Element::Struct(_)) if kind != Kind::Struct => {
            "a struct must be passed by pointer"
        }
        Shape::InlineText { .. } if kind != Kind::Struct => "only a struct can hold an array",
        Shape::Void | Shape::Value(_) if param.name == RETURN => return Ok(()),
        _ if param.name == RETURN && is_address => return Ok(()),
        _ if param.name == RETURN => "a returned pointer must be `memory` or `opaque`",
        Shape::Callback { .. } if kind != Kind::Command => "only a command can take a callback",
        _ if param.direction != Direction::In && !writable => "nothing can be written through it",
        _ => return Ok(()),
    }
    .to_owned())
}

fn check_length(kind: Kind, param: &Param) -> Parsed<()> {
    let is_memory = matches!(param.shape, Shape::Memory { .. });
    Err(match param.shape.length() {
        Some(Length::Fixed(0)) => "its length is 0",
        Some(Length::Region { .. } | Length::Image { .. } | Length::Planes { .. })
            if !is_memory =>
        {
            "only `memory` has the length of a region or an image"
        }
        Some(Length::Color { .. }) if !matches!(param.shape, Shape::Bytes { .. }) => {
            "only a `void*` has the length of a colour"
        }
        Some(Length::Returned { .. })
            if kind != Kind::Command || param.direction != Direction::Out =>
        {
            "only a command's output has a returned count"
        }
        _ => return Ok(()),
    }
    .to_owned())
}

/// A query is made twice, for the size and for the answer, and so can give nothing else.
fn check_query(param: &Param, siblings: &[Param]) -> Parsed<()> {
    let fits = |other: &Param| match &param.shape {
        _ if other.name == RETURN => other.shape.group() == Some(STATUS),
        Shape::Selected { size: Some(Length::Returned { capacity, count }), .. }
            if [capacity, count].contains(&&other.name) =>
        {
            other.shape.element() == Some(&Element::Number(Primitive::Usize))
        }
        _ => other == param || other.direction == Direction::In,
    };
    Err(match &param.shape {
        _ if param.is_answer() && !siblings.iter().all(fits) => {
            "a query must return a status, count in size_t, and have no other output"
        }
        Shape::Selected { part: Part::Input, .. } if !siblings.iter().any(Param::is_answer) => {
            "it is the input of a query, but nothing is the answer"
        }
        _ => return Ok(()),
    }
    .to_owned())
}

fn needs(shape: &Shape) -> Vec<(&String, Need)> {
    let mut needs = match shape {
        Shape::Texts { count, lengths } => {
            vec![(Some(count), Need::Integer), (lengths.as_ref(), Need::Sizes)]
        }
        Shape::Blobs { count, lengths } => {
            vec![(Some(count), Need::Integer), (Some(lengths), Need::Sizes)]
        }
        Shape::Selected { by, .. } => vec![(Some(by), Need::Selector)],
        Shape::SelectedArray { by, count } => {
            vec![(Some(by), Need::Selectors), (Some(count), Need::Integer)]
        }
        Shape::Callback { user_data, .. } => vec![(user_data.as_ref(), Need::UserData)],
        _ => Vec::new(),
    };
    needs.extend(match shape.length() {
        None | Some(Length::Fixed(_)) => Vec::new(),
        Some(Length::Param(count) | Length::Dimensions { dimensions: count }) => {
            vec![(Some(count), Need::Integer)]
        }
        Some(Length::Returned { capacity, count }) => {
            vec![(Some(capacity), Need::Integer), (Some(count), Need::ReturnedCount)]
        }
        Some(Length::Color { color_of }) => vec![(Some(color_of), Need::Handle)],
        Some(Length::Region { origin, region, row_pitch, slice_pitch, image }) => vec![
            (origin.as_ref(), Need::Triple),
            (Some(region), Need::Triple),
            (Some(row_pitch), Need::Pitch),
            (Some(slice_pitch), Need::Pitch),
            (image.as_ref(), Need::Handle),
        ],
        Some(Length::Image { format, description }) => {
            vec![(Some(format), Need::Struct), (Some(description), Need::Struct)]
        }
        Some(Length::Planes { format, width, height, row_pitch, depth, slice_pitch }) => {
            let numbers =
                [Some(width), Some(height), Some(row_pitch), depth.as_ref(), slice_pitch.as_ref()];
            numbers
                .map(|name| (name, Need::Integer))
                .into_iter()
                .chain([(Some(format), Need::Struct)])
                .collect()
        }
    });
    needs.into_iter().filter_map(|(name, need)| Some((name?, need))).collect()
}

impl Need {
    /// Whether `sibling` will do, and what would.
    fn judge(self, sibling: &Param) -> (bool, &'static str) {
        const SIZE: Element = Element::Number(Primitive::Usize);
        let shape = &sibling.shape;
        let is_integer = matches!(shape.element(), Some(Element::Number(it)) if !it.is_float());
        let (by_value, one) = (matches!(shape, Shape::Value(_)), matches!(shape, Shape::One(_)));
        match self {
            Self::Integer => (is_integer && by_value, "an integer"),
            Self::Pitch => (matches!(shape, Shape::Value(SIZE) | Shape::One(SIZE)), "a size_t"),
            Self::ReturnedCount => (
                is_integer && one && sibling.direction == Direction::Out,
                "an output of one integer",
            ),
            Self::Sizes => (matches!(shape, Shape::Array { of: SIZE, .. }), "an array of size_t"),
            Self::Triple => (
                *shape == Shape::Array { of: SIZE, length: Length::Fixed(3) },
                "an array of 3 size_t",
            ),
            Self::Handle => (by_value && shape.handle().is_some(), "a handle"),
            Self::Struct => {
                (matches!(shape, Shape::One(Element::Struct(_))), "a pointer to a struct")
            }
            Self::Selector => (by_value && shape.group().is_some(), "a constant of a group"),
            Self::Selectors => {
                (!by_value && shape.group().is_some(), "an array of a group's constants")
            }
            Self::UserData => (*shape == Shape::UserData, "the callback's `void*`"),
        }
    }
}
