//! `cargo xtask diff`, on Khronos' history and on edits of the small registry.

use clforge_test_support::{require, root};
use serde_json::Value;

use crate::checkout::*;

fn changes(checkout: &Checkout, sides: &str) -> Vec<Value> {
    let printed = checkout.passes(&format!("diff {sides} --format json")).stdout;
    serde_json::from_str::<Value>(&printed).unwrap()["changes"].as_array().unwrap().clone()
}

fn select<'a>(changes: &'a [Value], kind: &str, change: &str) -> Vec<&'a Value> {
    changes.iter().filter(|it| it["kind"] == kind && it["change"] == change).collect()
}

fn names<'a>(changes: &[&'a Value]) -> Vec<&'a str> {
    changes.iter().map(|it| it["name"].as_str().unwrap()).collect()
}

#[test]
fn every_release_can_be_compared_and_none_removed_a_command() {
    let pins: toml::Table =
        std::fs::read_to_string(root().join("registry/releases.toml")).unwrap().parse().unwrap();
    let tags = Vec::from_iter(pins["releases"].as_table().unwrap().keys().map(String::as_str));
    assert!(tags.len() >= 21);
    let checkout = require!(Checkout::real(&tags));
    let mut added = 0;
    for pair in tags.windows(2) {
        let changes = changes(&checkout, &pair.join(" "));
        assert_eq!(names(&select(&changes, "command", "removed")), [""; 0], "{pair:?}");
        added += select(&changes, "command", "added").len();
    }
    let at_once = changes(&checkout, &format!("{} {}", tags[0], tags[tags.len() - 1]));
    assert!(added > 0 && added == select(&at_once, "command", "added").len());
}

#[test]
fn twelve_command_buffer_signatures_changed_in_3_0_17() {
    let checkout = require!(Checkout::real(&["v3.0.16", "v3.0.17"]));
    let changes = changes(&checkout, "v3.0.16 v3.0.17");
    let changed = select(&changes, "command", "changed");
    assert_eq!(changed.len(), 12, "{:?}", names(&changed));
    assert!(names(&changed).iter().all(|name| name.contains("Command") && name.ends_with("KHR")));
    assert!(changed.iter().all(|it| it["experimental"] == true && it["breaks_rust"] == true));
    let renamed_a_type = Vec::from_iter(changed.into_iter().filter(|it| it["breaks_abi"] == false));
    assert_eq!(names(&renamed_a_type), ["clCommandNDRangeKernelKHR"]);
}

#[test]
fn seven_commands_came_between_3_0_19_and_3_1_1() {
    let checkout = require!(Checkout::real(&["v3.0.19", "v3.1.1"]));
    let added = [
        "clDeinitLayer",
        "clGetKernelSuggestedLocalWorkSize",
        "clGetSVMPointerInfoKHR",
        "clGetSVMSuggestedTypeIndexKHR",
        "clInitLayerWithProperties",
        "clSVMAllocWithPropertiesKHR",
        "clSVMFreeWithPropertiesKHR",
    ];
    assert_eq!(names(&select(&changes(&checkout, "v3.0.19 v3.1.1"), "command", "added")), added);
    for format in ["text", "markdown"] {
        let printed = checkout.passes(&format!("diff v3.0.19 v3.1.1 --format {format}")).stdout;
        assert_has(&printed, &added);
        assert_has(&printed, &["7 added", "0.9.7 to 0.9.8"]);
    }
}

#[test]
fn each_edit_is_marked_with_what_it_breaks() {
    let checkout = Checkout::small();
    let member = "<member><type>cl_uint</type> <name>type";
    let edits = [
        ("0x1002", "0x1003", "CL_WIDGET_PLATFORM", [true, false]),
        ("<type>cl_ulong</type>* ", "<type>cl_uint</type>* ", "clSpinWidgetEXT", [true, true]),
        (member, "<member><type>cl_ulong</type> <name>type", "cl_widget_shape", [true, true]),
        (member, "<member><type>cl_uint</type> <name>kind", "cl_widget_shape", [false, true]),
        ("(4 + 4)", "16", "cl_widget_shape", [true, true]),
        ("revision=\"1.0.0\"", "revision=\"1.0.1\"", "cl_ext_spin", [false, false]),
        ("CL_WIDGET_SHINY", "CL_WIDGET_GLOSSY", "CL_WIDGET_SHINY", [false, true]),
    ];
    for (old, new, name, breaks) in edits {
        checkout.write("new.xml", replaced(REGISTRY, old, new));
        let changes = changes(&checkout, "v1.0.0 new.xml");
        let change = changes.iter().find(|it| it["name"] == name);
        let change = change.unwrap_or_else(|| panic!("{new}: {changes:?}"));
        assert_eq!([&change["breaks_abi"], &change["breaks_rust"]], breaks, "{change}");
    }
    checkout.write("new.xml", replaced(REGISTRY, "(4 + 4)", "8"));
    assert_has(&checkout.passes("diff v1.0.0 new.xml").stdout, &["No changes."]);
    assert_has(&checkout.fails("diff v1.0.0 absent.xml"), &["absent.xml", "remedy: "]);
    assert_has(&checkout.fails("diff 1.0.0 new.xml"), &["write v1.0.0"]);
}
