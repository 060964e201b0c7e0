//! The type that a key fixes at compile time is the one that its name has at run time.

use std::fmt::Debug;

use clforge_api::schema::GroupKind;
use clforge_api::*;
use clforge_mock::{with_every_key, with_every_struct};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

/// Rust has plainer types for a few kinds of value.
fn plain(value: Value) -> Json {
    match value {
        Value::Constant(it) if it.group().kind == GroupKind::Bool => json!(it.bits() != 0),
        Value::Bytes(bytes) => json!(*bytes),
        Value::Text(text) => json!(text.to_string_lossy()),
        Value::List(items) => items.into_iter().map(plain).collect(),
        Value::Struct(fields) => {
            let field = |it| if let Value::Text(_) = it { plain(it) } else { json!(it) };
            fields.into_iter().map(|(name, it)| (name, field(it))).collect()
        }
        other => json!(other),
    }
}

fn pattern(size: usize) -> Vec<u8> {
    (0..size).map(|at| (at * 37 + size) as u8).collect()
}

fn agree<G: Group, T: FromBytes + Serialize, I: ?Sized>(
    key: Key<G, T, I>,
    dynamic: fn(G, &[u8]) -> Result<Value<'static>, DecodeError>,
) {
    let typed = |bytes: &[u8]| key.decode(bytes).map(|value| json!(value));
    compare(&key.to_string(), &typed, &|bytes| dynamic(key.untyped(), bytes).map(plain));
}

type Decode<'a> = &'a dyn Fn(&[u8]) -> Result<Json, DecodeError>;

fn compare(name: &str, typed: Decode, dynamic: Decode) {
    let mut accepted = 0;
    for bytes in (0..=180).flat_map(|size| [pattern(size), vec![0; size]]) {
        assert_eq!(typed(&bytes), dynamic(&bytes), "{name} with {} bytes", bytes.len());
        accepted += usize::from(!bytes.is_empty() && typed(&bytes).is_ok());
    }
    assert!(accepted > 0, "{name} took no bytes at all");
}

#[test]
fn every_key_takes_the_sizes_and_gives_the_values_that_its_name_does() {
    macro_rules! each {
        ($($group:ident($($key:ident)*))*) => { $($(agree($group::$key, $group::decode);)*)* };
    }
    with_every_key!(each);
}

#[test]
fn wrong_sizes_and_unknown_names_are_errors() {
    let short = DeviceInfo::MAX_MEM_ALLOC_SIZE.decode(&[0; 4]).unwrap_err();
    assert_eq!(short.to_string(), "a value of 4 bytes does not fit its type");
    assert!(DeviceInfo::MAX_COMPUTE_UNITS.decode(&[0; 8]).is_err());
    assert_eq!(DeviceInfo::from_raw(0x7777).decode(&[0; 4]), Err(DecodeError::UnknownName));
}

#[test]
fn a_log_keeps_what_follows_a_nul_or_bad_utf8() {
    let log = ProgramBuildInfo::LOG.decode(b"one\0two \xff three\0\0").unwrap();
    assert_eq!(log, "one\0two \u{fffd} three");
}

#[test]
fn an_array_of_strings_is_followed_only_on_request() {
    let name = DeviceInfo::SPIRV_EXTENSIONS.untyped();
    let address = c"SPV_KHR_x".as_ptr().expose_provenance();
    let bytes = [address, 0].map(usize::to_ne_bytes).concat();
    assert_eq!(name.decode(&bytes).unwrap().to_string(), format!("[&{address:#x}, NULL]"));
    // SAFETY: each pointer is a string or null.
    assert_eq!(unsafe { name.decode_deep(&bytes) }.unwrap().to_string(), "[\"SPV_KHR_x\", NULL]");
}

#[test]
fn every_struct_prints_its_fields_and_survives_serde() {
    fn check<T: Default + ToString + Debug + PartialEq + Serialize + DeserializeOwned>(
        fields: &[&str],
    ) {
        let (value, text) = (T::default(), T::default().to_string());
        for field in fields {
            assert!(text.contains(&format!("{}=", field.trim_start_matches("r#"))), "{text}");
        }
        assert_eq!(serde_json::from_value::<T>(json!(value)).unwrap(), value);
    }
    macro_rules! each {
        ($($c_name:ident $name:ident($($field:ident)*))*) => {
            $(check::<$name>(&[$(stringify!($field)),*]);)*
        };
    }
    with_every_struct!(each);
}
