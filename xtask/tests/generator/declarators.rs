//! Seeded properties of the parser of C declarations.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use xtask::c::{CType, Declaration, Define, Expression, parse_union};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(1000) }
}

fn name() -> impl Strategy<Value = Option<String>> {
    proptest::option::of("x[a-z0-9_]{0,6}")
}

/// A name behind up to three pointers.
fn plain() -> impl Strategy<Value = CType> {
    let base = "cl_[a-z]{1,6}|size_t|unsigned char|signed int|struct _cl_[a-z]{1,4}";
    (base, prop::collection::vec(any::<bool>(), 0..4)).prop_map(|(base, pointers)| {
        let point = |to, constant| CType::Pointer { to: Box::new(to), constant };
        pointers.into_iter().fold(CType::Named(base), point)
    })
}

fn declared(c_type: impl Strategy<Value = CType>) -> impl Strategy<Value = Declaration> {
    (name(), c_type).prop_map(|(name, c_type)| Declaration { name, c_type, extent: None })
}

fn declaration() -> impl Strategy<Value = Declaration> {
    let parameter = plain().prop_recursive(3, 12, 4, |inner| {
        (plain(), prop::collection::vec(declared(inner), 0..4)).prop_map(|(returns, params)| {
            CType::FunctionPointer { returns: Box::new(returns), params }
        })
    });
    let array = (plain(), proptest::option::of("[1-9][0-9]?|CL_[A-Z]{1,4}"))
        .prop_map(|(of, length)| CType::Array { of: Box::new(of), length });
    declared(prop_oneof![parameter, array])
}

/// Mostly tokens of C, so that a parser gets past the first.
fn noise() -> impl Strategy<Value = String> {
    let token =
        r"(const|struct|unsigned|void|union|typedef|#define|x|0x1F|1e500|<<|[-*(),;{}\[\]]|\PC) ?";
    prop::collection::vec(token, 0..24).prop_map(|tokens| tokens.concat())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_is_printed_parses_to_the_same(declaration in declaration()) {
        prop_assert_eq!(Declaration::parse(&declaration.to_string()), Ok(declaration));
    }

    #[test]
    fn spacing_changes_nothing(declaration in declaration(), space in "[ \t\r\n]{1,3}") {
        let pad = |c: char| if " *(),[]".contains(c) { format!("{space}{c}{space}") } else { c.into() };
        let text = String::from_iter(declaration.to_string().chars().map(pad));
        prop_assert_eq!(Declaration::parse(&text), Ok(declaration));
    }

    #[test]
    fn an_array_parameter_is_a_pointer(item in plain(), length in "[0-9]?") {
        let parsed = Declaration::parse_parameter(&format!("{item} items[{length}]")).unwrap();
        prop_assert_eq!(parsed.c_type.pointee(), Some(&item));
    }

    #[test]
    fn anything_else_is_refused_with_a_reason_or_is_stable(text in noise()) {
        let reasons = [parse_union(&text).err(), Expression::parse(&text).err(), Define::parse(&text).err()];
        prop_assert!(reasons.iter().flatten().all(|reason| !reason.is_empty()));
        if let Ok(parsed) = Declaration::parse(&text) {
            prop_assert_eq!(Declaration::parse(&parsed.to_string()), Ok(parsed));
        }
    }
}

#[test]
fn const_belongs_to_what_it_stands_beside() {
    let print = |text| Declaration::parse(text).unwrap().to_string();
    assert_eq!(print("char const * * strings"), "const char** strings");
    assert_eq!(print("void * const * const list"), "void* const* list");
    assert_eq!(print("void (CL_CALLBACK * notify)(void)"), "void (*notify)(void)");
}
