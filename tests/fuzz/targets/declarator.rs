//! Reads the input as each kind of C that a registry holds.

#![no_main]

use xtask::c::{Declaration, Define, Expression, parse_union};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = (parse_union(text), Define::parse(text), Expression::parse(text));
    for parse in [Declaration::parse, Declaration::parse_parameter] {
        if let Ok(parsed) = parse(text) {
            assert_eq!(parse(&parsed.to_string()), Ok(parsed));
        }
    }
});
