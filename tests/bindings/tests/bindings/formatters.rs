//! Printing and parsing.

use std::fmt::Display;
use std::str::FromStr;

use clforge_api::schema::{GroupKind, SCHEMA};
use clforge_api::*;
use clforge_mock::with_every_group;
use clforge_sys as sys;
use proptest::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

#[track_caller]
fn prints(value: impl Display, expected: &str) {
    assert_eq!(value.to_string(), expected);
}

#[test]
fn flags_print_by_name() {
    prints(
        MemFlags::READ_ONLY | MemFlags::COPY_HOST_PTR,
        "CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR",
    );
    prints(MemFlags::empty(), "0");
    prints(KernelArgTypeQualifier::empty(), "CL_KERNEL_ARG_TYPE_NONE");
    prints(KernelArgTypeQualifier::from_raw(1), "CL_KERNEL_ARG_TYPE_CONST");
    prints(DeviceType::ALL, "CL_DEVICE_TYPE_ALL");
    prints(DeviceType::CPU | DeviceType::GPU, "CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU");
    prints(
        DeviceType::ALL | DeviceType::from_raw(1 << 60),
        "CL_DEVICE_TYPE_ALL | 0x1000000000000000",
    );
    prints(MemFlags::from_raw(1 | 1 << 62), "CL_MEM_READ_WRITE | 0x4000000000000000");
    prints(MemFlags::from_raw(1 << 62), "0x4000000000000000");
}

#[test]
fn flags_combine_as_sets() {
    let both = MemFlags::READ_ONLY | MemFlags::COPY_HOST_PTR;
    assert!(both.contains(MemFlags::READ_ONLY) && !MemFlags::READ_ONLY.contains(both));
    assert_eq!(both - MemFlags::READ_ONLY, MemFlags::COPY_HOST_PTR);
    assert!((both & MemFlags::WRITE_ONLY).is_empty());
}

#[test]
fn enums_print_by_their_oldest_name_or_as_numbers() {
    prints(Status::SUCCESS, "CL_SUCCESS");
    prints(Status::from_raw(-52), "CL_INVALID_KERNEL_ARGS");
    prints(Status::from_raw(-9999), "-9999");
    prints(ChannelOrder::from_raw(0x7777), "0x7777");
    prints(BuildStatus::from_raw(-1), "CL_BUILD_NONE");
    prints(ExecutionStatus::from_raw(0), "CL_COMPLETE");
    prints(Bool::from(true), "CL_TRUE");
    prints(Bool::from_raw(2), "0x2");
    prints(DeviceInfo::IL_VERSION_KHR, "CL_DEVICE_IL_VERSION");
    assert_eq!("CL_DEVICE_IL_VERSION_KHR".parse::<DeviceInfo>().unwrap(), DeviceInfo::IL_VERSION);
}

#[test]
fn versions_print_parse_and_sort_by_their_numbers() {
    prints(Version::from_raw(sys::CL_MAKE_VERSION(3, 1, 7)), "3.1.7");
    prints(Version::from_raw(0), "0.0.0");
    assert_eq!("2.1".parse(), Ok(Version::new(2, 1, 0)));
    assert!(Version::new(0, 9, 8) < Version::new(0, 10, 0));
    for bad in ["3", "1.2.3.4", "1024.0", "1.0.4096", "1.-1", "v3.0", "+3.0", ""] {
        assert!(bad.parse::<Version>().is_err(), "{bad}");
    }
}

#[test]
fn text_of_another_type_or_range_is_refused_by_name() {
    let error = "CL_RGBA\u{1b}".parse::<MemFlags>().unwrap_err();
    prints(error, r#""CL_RGBA\u{1b}" is not a value of cl_mem_flags"#);
    for bad in ["", "|", "CL_MEM_READ_ONLY |", "cl_mem_read_only", "-1", "0x", "0x+1", "+1"] {
        assert!(bad.parse::<MemFlags>().is_err(), "{bad}");
    }
    assert!("0x100000000".parse::<ChannelOrder>().is_err());
    assert!("CL_R | CL_A".parse::<ChannelOrder>().is_err());
    assert!("2147483648".parse::<Status>().is_err());
    assert_eq!(
        " 4|CL_MEM_COPY_HOST_PTR ".parse(),
        Ok(MemFlags::READ_ONLY | MemFlags::COPY_HOST_PTR)
    );
}

#[test]
fn structs_print_each_field_in_its_type() {
    let format = ImageFormat {
        image_channel_order: ChannelOrder::RGBA,
        image_channel_data_type: ChannelType::FLOAT,
    };
    prints(format, "{image_channel_order=CL_RGBA, image_channel_data_type=CL_FLOAT}");
    let full = [&0x40_1000_u32.to_ne_bytes()[..], &[b'x'; 64]].concat();
    let names = DeviceInfo::EXTENSIONS_WITH_VERSION.decode(&full).unwrap();
    prints(&names[0], &format!("{{version=1.1.0, name=\"{}\"}}", "x".repeat(64)));
}

#[test]
fn property_lists_print_each_value_in_its_keys_type() {
    let queue = |slots: &[u64]| PropertyList::<QueueProperty>::from_raw(slots);
    let slots =
        [sys::CL_QUEUE_PROPERTIES.into(), 2, sys::CL_QUEUE_SIZE.into(), 4096, 0x7777, 5, 0, 9];
    let expected = "{CL_QUEUE_PROPERTIES=CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_SIZE=4096, 0x7777=5}";
    prints(queue(&slots).unwrap(), expected);
    prints(queue(&[]).unwrap(), "{}");
    prints(queue(&[sys::CL_QUEUE_SIZE.into(), 0, 0]).unwrap(), "{CL_QUEUE_SIZE=0}");
    assert_eq!(queue(&[sys::CL_QUEUE_SIZE.into()]), None);
}

#[test]
fn a_property_that_is_given_twice_gets_two_keys_in_json() {
    let size = sys::CL_QUEUE_SIZE.into();
    let list = PropertyList::<QueueProperty>::from_raw(&[size, 1, size, 2, 0]).unwrap();
    let json = serde_json::json!({ "CL_QUEUE_SIZE": 1, "CL_QUEUE_SIZE#2": 2 });
    assert_eq!(serde_json::json!(list), json);
    assert_eq!(serde_json::from_value::<PropertyList<_>>(json).unwrap(), list);
}

#[test]
fn a_run_inside_a_property_list_ends_at_its_own_terminator() {
    let counts = [sys::CL_DEVICE_PARTITION_BY_COUNTS, 3, 1, 0, 0];
    let counts = PropertyList::<DevicePartitionProperty>::from_raw(&counts).unwrap();
    prints(counts, "{CL_DEVICE_PARTITION_BY_COUNTS=[3, 1]}");

    let names =
        [DevicePartitionPropertyExt::from_str("CL_DEVICE_PARTITION_BY_NAMES_EXT").unwrap().raw()];
    let names = [names[0], 0, 2, u64::MAX, 0];
    let names = PropertyList::<DevicePartitionPropertyExt>::from_raw(&names).unwrap();
    prints(names, "{CL_DEVICE_PARTITION_BY_NAMES_EXT=[0, 2]}");

    let key = |name: &str| name.parse::<SemaphorePropertyKhr>().unwrap().raw();
    let (devices, kind) =
        (key("CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR"), key("CL_SEMAPHORE_TYPE_KHR"));
    prints(
        PropertyList::<SemaphorePropertyKhr>::from_raw(&[devices, 0xa0, 0xb0, 0, kind, 1, 0])
            .unwrap(),
        "{CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR=[0xa0, 0xb0], \
         CL_SEMAPHORE_TYPE_KHR=CL_SEMAPHORE_TYPE_BINARY_KHR}",
    );
}

#[test]
fn a_run_with_a_slot_that_its_type_cannot_hold_comes_back_from_json() {
    type Partition = PropertyList<DevicePartitionProperty>;
    let counts = Partition::from_raw(&[sys::CL_DEVICE_PARTITION_BY_COUNTS, -1, 0, 0]).unwrap();
    let json = serde_json::to_string(&counts).unwrap();
    assert_eq!(serde_json::from_str::<Partition>(&json).unwrap(), counts);
}

#[test]
fn text_and_bytes_are_safe_to_print() {
    let text = Text::from(&b"\"a\\\n\x1b[0m\xff\xc3\xa9\xe2\x80\xae\xe2\x80\x8f"[..]);
    prints(text, r#""\"a\\\n\u{1b}[0m\xffé\u{202e}\u{200f}""#);
    prints(Bytes::from(&[1, 0xab][..]), "<01ab>");
    prints(Bytes::from(&[0; 65][..]), &format!("<{}... 65 bytes>", "00".repeat(64)));
}

#[test]
fn a_width_pads_the_whole_value() {
    let list = Value::List(vec![Value::Unsigned(1), Value::Null]);
    prints(format_args!("{list:>12}|"), "   [1, NULL]|");
    prints(format_args!("{:<8}|", handle::Mem(0xa0)), "0xa0    |");
    prints(format_args!("{:>5}|{:6}|", Text::from("a"), Address(0)), "  \"a\"|NULL  |");
    prints(format_args!("{:12}|{:>4}", Status::SUCCESS, Value::Signed(-1)), "CL_SUCCESS  |  -1");
    prints(format_args!("{:*^10.2}", Value::List(vec![Value::Float(1.234)])), "**[1.23]**");
    let region = BufferRegion { origin: 1, size: 2 };
    prints(format_args!("{region:20}|"), "{origin=1, size=2}  |");
}

fn round_trip<G>(bits: u64) -> String
where
    G: Group + FromStr<Err = ParseError> + Serialize + DeserializeOwned,
{
    let value = G::from_bits(bits);
    assert_eq!(value.to_string().parse(), Ok(value));
    assert_eq!(serde_json::from_value::<G>(serde_json::json!(value)).unwrap(), value);
    value.to_string()
}

type Print = fn(u64) -> String;
type Parse = fn(&str) -> Option<u64>;

fn groups() -> Vec<(&'static schema::Group, Print, Parse)> {
    macro_rules! each {
        ($($name:ident)*) => { vec![$((
            &SCHEMA.groups[$name::ID as usize],
            round_trip::<$name>,
            |text| text.parse::<$name>().ok().map(Group::bits),
        )),*] };
    }
    with_every_group!(each)
}

#[test]
fn every_name_parses_and_every_named_value_prints_as_a_name() {
    assert_eq!(groups().len(), SCHEMA.groups.len());
    for (group, round_trip, parse) in groups() {
        for member in group.members.iter() {
            assert_eq!(parse(&member.name), Some(member.value), "{}", member.name);
            let printed = round_trip(member.value);
            assert!(printed.starts_with("CL_") && !printed.contains('|'), "{printed}");
        }
        let mut bits = group.members.iter().filter(|member| member.value.is_power_of_two());
        if group.kind == GroupKind::Flags {
            let all = round_trip(bits.by_ref().fold(0, |all, bit| all | bit.value));
            assert!(!all.contains("0x"), "{all}");
        }
    }
}

fn bits() -> impl Strategy<Value = u64> {
    let sparse = any::<[u64; 3]>().prop_map(|[a, b, c]| a & b & c);
    prop_oneof![any::<u64>(), sparse, 0..0x5000_u64, (-2000..1_i64).prop_map(i64::cast_unsigned)]
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn any_value_of_any_group_parses_back(bits in bits()) {
        for (_, round_trip, _) in groups() {
            round_trip(bits);
        }
    }

    #[test]
    fn what_parses_prints_as_the_same_value(text in "[ |0-9xa-f.+-]{0,12}|\\PC{0,12}") {
        for (_, round_trip, parse) in groups() {
            if let Some(bits) = parse(&text) {
                prop_assert_eq!(parse(&round_trip(bits)), Some(bits));
            }
        }
    }

    #[test]
    fn any_property_list_survives_serde(slots in prop::collection::vec(
        prop_oneof![bits(), Just(0), Just(0x1093), Just(0x1094), Just(0x2051), Just(0x2053)], 0..9,
    )) {
        fn check<G: Group + From<u64>>(slots: &[u64]) {
            let Some(list) = PropertyList::<G>::from_raw(slots) else { return };
            let text = serde_json::to_string(&list).unwrap();
            assert_eq!(serde_json::from_str::<PropertyList<G>>(&text).unwrap(), list, "{text}");
        }
        check::<QueueProperty>(&slots);
        check::<MemProperty>(&slots);
        check::<SemaphorePropertyKhr>(&slots);
    }

    #[test]
    fn any_text_prints_on_one_line_without_controls(bytes: Vec<u8>) {
        prop_assert!(!Text::from(&*bytes).to_string().contains(char::is_control));
    }
}
