//! A trace may be damaged anywhere, its schema included. Decoding then gives less, and never panics.

use std::borrow::Cow;

use clforge_api::records::{AnyCall, Call};
use clforge_api::schema::*;
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value as Json, json};

/// Decodes, prints and retypes each parameter with the same bytes, which every pointer leads to.
fn decode(schema: &Schema, command: &Command, wide: bool, word: u64, bytes: &[u8]) {
    let decoder = Decoder::new(schema, wide);
    let mut budget = 0..64;
    let mut follow = |address: u64| budget.next().and(bytes.get(address as usize % 16..));
    let mut args = Vec::new();
    for param in command.params.iter() {
        let selector = param.shape.selector().and_then(|by| args.get(by));
        args.push(match param.shape.is_followed() {
            true => decoder.pointee(param.shape, selector, bytes, &mut follow),
            false => decoder.argument(param.shape, word),
        });
    }
    let call = AnyCall::new(command, args, 0);
    assert!(call.to_string().starts_with(&*command.name));
    assert!(serde_json::to_string(&call).is_ok());
    if let Ok(record) = Call::try_from(&call) {
        assert_eq!(record.to_any().name(), call.name());
    }
}

fn numbers<'j>(json: &'j mut Json, found: &mut Vec<&'j mut Json>) {
    match json {
        Json::Number(_) => found.push(json),
        Json::Array(items) => items.iter_mut().for_each(|item| numbers(item, found)),
        Json::Object(fields) => fields.values_mut().for_each(|field| numbers(field, found)),
        _ => {}
    }
}

/// Sizes of structs and of arrays of pointers are likelier than others.
fn block() -> impl Strategy<Value = Vec<u8>> {
    let sizes = prop_oneof![0..200_usize, (0..20_usize).prop_map(|words| 8 * words)];
    sizes.prop_flat_map(|size| prop::collection::vec(prop_oneof![Just(0), any::<u8>()], size))
}

proptest! {
    #![proptest_config(crate::seeded(40))]

    #[test]
    fn any_bytes_decode(bytes in block(), word: u64, wide: bool) {
        for command in SCHEMA.commands.iter().chain(&*SCHEMA.callbacks) {
            decode(&SCHEMA, command, wide, word, &bytes);
        }
        let members = SCHEMA.groups.iter().flat_map(|group| group.members.iter());
        for content in members.filter_map(|member| member.content) {
            let value = Decoder::new(&SCHEMA, wide).content(content, &bytes, &mut |_| None);
            prop_assert!(value.is_none_or(|value| !value.to_string().is_empty()));
        }
    }

    #[test]
    fn a_damaged_schema_decodes(
        changes in prop::collection::vec((any::<Index>(), prop_oneof![0..20_u8, Just(255)]), 2000),
        bytes in block(),
        word in 0..0x1100_u64,
        wide: bool,
    ) {
        let (mut json, mut found) = (json!(SCHEMA), Vec::new());
        numbers(&mut json, &mut found);
        for (index, number) in changes {
            **index.get_mut(&mut found) = number.into();
        }
        let schema: Schema = serde_json::from_value(json).unwrap();
        for command in schema.commands.iter() {
            decode(&schema, command, wide, word, &bytes);
        }
        for id in 0..schema.structs.len() as Id {
            let (decoder, element) = (Decoder::new(&schema, wide), Element::Struct(id));
            let whole = vec![1; decoder.size_of(element).unwrap_or(0)];
            decoder.content(Content::One(element), &whole, &mut |_| None);
        }
    }
}

#[test]
fn a_struct_that_holds_or_points_to_itself_ends() {
    let own = Element::Struct(0);
    for shape in [Shape::Value(own), Shape::One(own)] {
        let fields = vec![Field { name: "next".into(), offset: [0, 0], shape }].into();
        let structs = Cow::Owned(vec![Struct { name: "loop".into(), size: [8, 8], fields }]);
        let schema = Schema { structs, ..SCHEMA.clone() };
        let bytes = [1; 8];
        let value = Decoder::new(&schema, true)
            .pointee(Shape::One(own), None, &bytes, &mut |_| Some(&bytes));
        assert!(value.to_string().contains("<0101010101010101>"), "{value}");
    }
}

#[test]
fn a_trace_of_a_32_bit_program_decodes_by_its_own_sizes() {
    let bytes = [16_u32, 32].map(u32::to_ne_bytes).concat();
    let region = Content::One(Element::Struct(id::cl_buffer_region));
    let value = Decoder::new(&SCHEMA, false).content(region, &bytes, &mut |_| None);
    assert_eq!(value.unwrap().to_string(), "{origin=16, size=32}");
    assert_eq!(Decoder::new(&SCHEMA, true).content(region, &bytes, &mut |_| None), None);
}
