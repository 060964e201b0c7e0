//! What `gen` writes for the small registry, and when.

use std::fs;

use clforge_test_support::{root, run_unchecked};

use crate::checkout::*;

const MODEL: &str = "model/opencl.yaml";

#[test]
fn the_small_registry_gives_the_expected_files() {
    let checkout = Checkout::small();
    let said = checkout.passes("gen").stdout;
    assert_has(&said, &["5 commands, 8 constants", "3 of 3 info names typed"]);
    let actual = checkout.tree("generated");
    let expected = tree(&root().join("xtask/tests/generator/small/expected"));
    assert!(expected.contains_key(MODEL));
    for (name, text) in &expected {
        assert!(actual[name] == *text, "{name} is not as expected, but:\n{}", actual[name]);
    }
}

#[test]
fn check_names_each_stale_file_and_changes_none() {
    let checkout = Checkout::small();
    checkout.passes("gen");
    let fresh = checkout.tree("generated");
    assert_has(&checkout.passes("gen --check").stdout, &["all up to date"]);

    checkout.write("generated/clforge-sys/src/old.rs", &fresh["clforge-sys/src/lib.rs"]);
    checkout.write("generated/coverage.md", format!("{}edited\n", fresh["coverage.md"]));
    fs::remove_file(checkout.path("generated/clforge-sys/src/ext.rs")).unwrap();
    let stale = checkout.tree("generated");
    let said = checkout.fails("gen --check");
    for (state, name) in [("orphaned", "old.rs"), ("changed", "coverage.md"), ("missing", "ext.rs")]
    {
        assert!(said.lines().any(|it| it.starts_with(state) && it.ends_with(name)), "{said}");
    }
    assert_eq!(checkout.tree("generated"), stale);

    assert_has(&checkout.passes("gen").stdout, &["2 written, 1 removed"]);
    assert_eq!(checkout.tree("generated"), fresh);
}

#[test]
fn a_registry_gives_the_same_crates_however_it_was_saved() {
    let checkout = Checkout::small();
    checkout.passes("gen");
    let declared = |encoding: &str| format!("\u{feff}{}", replaced(REGISTRY, "UTF-8", encoding));
    let utf16 =
        |unit: fn(u16) -> [u8; 2]| declared("UTF-16").encode_utf16().flat_map(unit).collect();
    let forms: [(&str, Vec<u8>); 8] = [
        ("CRLF", replaced(REGISTRY, "\n", "\r\n").into()),
        ("BOM", declared("UTF-8").into()),
        ("UTF-16LE", utf16(u16::to_le_bytes)),
        ("UTF-16BE", utf16(u16::to_be_bytes)),
        ("tabs", replaced(REGISTRY, "    ", "\t").into()),
        ("one line", String::from_iter(REGISTRY.lines().map(str::trim)).into()),
        ("a line for each tag", replaced(REGISTRY, "> <", ">\n  <").into()),
        ("single quotes", replaced(REGISTRY, "\"", "'").into()),
    ];
    for (form, bytes) in forms {
        checkout.write("saved.xml", bytes);
        checkout.passes("gen --registry saved.xml --out out");
        // The model holds the digest of the file.
        assert_eq!(
            differences(&checkout.tree("out"), &checkout.tree("generated")),
            [MODEL],
            "{form}"
        );
    }

    checkout.write(OVERLAY_PATH, format!("\u{feff}{}", replaced(OVERLAY, "\n", "\r\n")));
    checkout.passes("gen --check");
}

#[test]
fn without_the_registry_the_committed_model_serves_until_a_fact_changes() {
    let checkout = Checkout::small();
    checkout.passes("gen");
    fs::remove_dir_all(checkout.path("mirror")).unwrap();
    assert_has(&checkout.passes("gen --out out").stderr, &["cl.xml was not read"]);
    assert_eq!(checkout.tree("out"), checkout.tree("generated"));

    let in_ci = run_unchecked(checkout.command("gen --check").env("CI", "true"));
    assert!(!in_ci.status.success());
    assert_has(&in_ci.stderr, &["cl.xml of v1.0.0 cannot be had"]);

    checkout.write(OVERLAY_PATH, replaced(OVERLAY, "char[]", "cl_uint"));
    assert_has(&checkout.fails("gen"), &["the overlay has changed", "remedy:"]);

    checkout.write(OVERLAY_PATH, OVERLAY);
    let pins = checkout.read("registry/releases.toml");
    checkout.write("registry/releases.toml", replaced(&pins, "v1.0.0", "v1.0.1"));
    assert_has(&checkout.fails("gen"), &["not made from v1.0.1"]);
}

#[test]
fn a_reason_stays_text_in_every_output() {
    let checkout = Checkout::small();
    let reason = r#"a | b */ <script> \"c\": [d](e) \n ``` {{ f }}"#;
    let fact = format!("opaque = \"{reason}\"");
    checkout
        .write(OVERLAY_PATH, replaced(OVERLAY, "length = 1, why = \"An unmarked output.\"", &fact));
    checkout.passes("gen");
    let files = checkout.tree("generated");

    let model: serde_norway::Value = serde_norway::from_str(&files[MODEL]).unwrap();
    let turns = &model["commands"]["clSpinWidgetEXT"]["params"][3];
    let kept = r#"a | b */ <script> "c": [d](e) ``` {{ f }}"#;
    assert_eq!(turns["shape"]["opaque"]["why"], kept);
    assert_has(&files["coverage.md"], &[r"a \| b \*/ \<script\>"]);
    for (name, text) in files.iter().filter(|(name, _)| name.ends_with(".rs")) {
        syn::parse_file(text).unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}
