//! Where C puts the fields of a struct. Every OpenCL scalar is aligned to its size.

use super::{Element, Model, Shape};

pub struct Layout {
    pub size: u32,
    pub align: u32,
    pub offsets: Vec<u32>,
}

impl Model {
    pub fn layout(&self, name: &str, pointer_bits: u32) -> Layout {
        let mut layout = Layout { size: 0, align: 1, offsets: Vec::new() };
        let pad = |size: u32, align| size.checked_next_multiple_of(align).unwrap_or(u32::MAX);
        for field in self.fields(name) {
            let (size, align) = match &field.shape {
                Shape::Value(element) => self.size_and_align(element, pointer_bits),
                Shape::InlineText { capacity } => (*capacity, 1),
                _ => self.size_and_align(&Element::Address, pointer_bits),
            };
            let offset = pad(layout.size, align);
            layout.offsets.push(offset);
            layout.size = offset.saturating_add(size);
            layout.align = layout.align.max(align);
        }
        Layout { size: pad(layout.size, layout.align), ..layout }
    }

    pub fn size_and_align(&self, element: &Element, pointer_bits: u32) -> (u32, u32) {
        let bits = match element {
            Element::Number(number) => number.bits(pointer_bits),
            Element::Group(name) => self.groups[name].primitive.bits(pointer_bits),
            Element::Handle(_) | Element::Address => pointer_bits,
            Element::Struct(name) => {
                let Layout { size, align, .. } = self.layout(name, pointer_bits);
                return (size, align);
            }
        };
        (bits / 8, bits / 8)
    }
}
