//! `cargo xtask update` and `api`: all or nothing, and no caller breaks.

use std::collections::HashSet;

use clforge_test_support::{require, root};
use toml::{Table, Value};

use crate::checkout::*;

/// Generated and released at v1.0.0, with `next` as v1.0.1.
fn released(next: &str) -> Checkout {
    let checkout = Checkout::small();
    checkout.write("mirror/v1.0.1/cl.xml", next);
    checkout.passes("gen");
    checkout.passes("api");
    checkout
}

#[test]
fn a_renamed_constant_and_a_renamed_field_keep_their_old_names() {
    let next = replaced(REGISTRY, "CL_WIDGET_SHINY", "CL_WIDGET_GLOSSY");
    let checkout = released(&replaced(&next, "<name>label<", "<name>caption<"));
    let said = checkout.passes("update v1.0.1").stdout;
    assert_has(&said, &["+ CL_WIDGET_GLOSSY", "Kept as deprecated", "0 dropped"]);
    assert_has(&checkout.read("registry/releases.toml"), &["default = \"v1.0.1\""]);

    let constants = checkout.read("generated/clforge-sys/src/constants/core.rs");
    let item = |name| {
        constants.split("\n\n").find(|item| item.contains(&format!("const {name}"))).unwrap()
    };
    assert!(item("CL_WIDGET_SHINY").contains("#[deprecated"));
    assert!(!item("CL_WIDGET_GLOSSY").contains("#[deprecated"));
    assert_has(&checkout.read("generated/clforge-sys/src/types/core.rs"), &["pub label:"]);
    checkout.passes("gen --check");
    checkout.passes("api --check");
}

#[test]
fn the_pin_of_a_converted_copy_gets_a_warning() {
    let warns = |next: &str| released(next).passes("update v1.0.1").stderr.contains("converted");
    let copies = [REGISTRY, &REGISTRY.replace('\n', "\r\n"), &format!("\u{feff}{REGISTRY}")];
    assert_eq!(copies.map(warns), [false, true, true]);
}

#[test]
fn so_do_the_parameters_of_a_callback() {
    let callback =
        "<param>void (*done)(cl_uint laps, void* user_data)</param><param>void* user_data</param>";
    let old =
        replaced(REGISTRY, "turns</name></param>", &format!("turns</name></param>{callback}"));
    let checkout = Checkout::small_with(&old);
    checkout.write(
        "mirror/v1.0.1/cl.xml",
        replaced(&old, "laps, void* user_data", "rounds, void* data"),
    );
    checkout.passes("gen");
    checkout.passes("api");
    assert_has(
        &checkout.passes("update v1.0.1").stdout,
        &["names", "clSpinWidgetEXT", "0 dropped"],
    );
}

#[test]
fn a_promoted_command_must_keep_the_facts_of_its_old_name() {
    let sections = [
        ("hazards.NAME = 'It wears.'", "the hazard"),
        ("roles.flush = ['NAME']", "the role"),
        ("params.NAME.angles = { lifetime = 'object', why = 'They stick.' }", "`lifetime`"),
        ("params.NAME.widget = { ownership = 'consumed', why = 'It breaks.' }", "`ownership`"),
        ("params.NAME.program = { guard = 'linked', why = 'It jams.' }", "`guard`"),
    ];
    let handle = "typedef struct _cl_program * <name>cl_program</name>;";
    let old =
        replaced(REGISTRY, "</types>", &format!("<type category='define'>{handle}</type></types>"));
    let old = replaced(
        &old,
        "turns</name></param>",
        "turns</name></param><param>cl_program program</param>",
    );
    let next = old.replace("WidgetEXT", "WidgetKHR").replace("cl_ext_spin", "cl_khr_spin");
    for (facts, lost) in sections {
        let checkout = Checkout::small_with(&old);
        checkout.write("mirror/v1.0.1/cl.xml", &next);
        checkout.write("registry/overlay/old.toml", facts.replace("NAME", "clSpinWidgetEXT"));
        checkout.passes("gen");
        checkout.passes("api");
        let turns = "params.clSpinWidgetKHR.turns = { length = 1, why = 'An output.' }";
        checkout.write("registry/overlay/turns.toml", turns);
        let update = "update v1.0.1 --accept-breaking";
        assert_has(&checkout.fails(update), &["cl.xml:", "clSpinWidgetKHR lacks", lost]);
        checkout.write("registry/overlay/new.toml", facts.replace("NAME", "clSpinWidgetKHR"));
        checkout.passes(update);
    }
}

#[test]
fn so_must_one_that_came_from_a_fragment() {
    let command = |vendor: &str| {
        format!(
            "<command><proto>cl_int clBreakWidget{vendor}</proto><param>cl_widget widget</param></command>"
        )
    };
    let extension = |vendor: &str| {
        let name = format!("cl_{}_break", vendor.to_lowercase());
        format!(
            "<extension name='{name}'><require><command name='clBreakWidget{vendor}'/></require></extension>"
        )
    };
    let next = replaced(REGISTRY, "</commands>", &(command("KHR") + "</commands>"));
    let checkout =
        released(&replaced(&next, "</extensions>", &(extension("KHR") + "</extensions>")));
    let (command, extension) = (command("ACME"), extension("ACME"));
    checkout.write(
        "registry/overlay/acme.xml",
        format!("<registry><commands>{command}</commands><extensions>{extension}</extensions></registry>"),
    );
    checkout.write("registry/overlay/acme.toml", "hazards.clBreakWidgetACME = 'It frees.'");
    assert_has(&checkout.fails("update v1.0.1"), &["clBreakWidgetKHR lacks the hazard"]);
}

#[test]
fn a_handle_may_get_a_new_name_of_which_the_old_is_a_typedef() {
    let typedefs = "struct _cl_gear * <name>cl_gear</name>;</type>\
                    <type category=\"define\">typedef <type>cl_gear</type> <name>cl_widget<";
    let checkout = released(&replaced(REGISTRY, "struct _cl_widget * <name>cl_widget<", typedefs));
    assert_has(&checkout.fails("update v1.0.1"), &["callers would break"]);
    let facts = "[types]\ncl_gear.type = 'cl_widget'\ncl_widget.type = 'struct _cl_widget*'";
    checkout.write("registry/overlay/gear.toml", facts);
    assert_has(&checkout.passes("update v1.0.1").stdout, &["0 dropped"]);

    let fragment = "<registry><commands><command><proto>cl_gear clCreateGearACME</proto>\
        <param>cl_platform_id platform</param><param>cl_int* errcode_ret</param></command></commands>\
        <extensions><extension name='cl_acme_gear'><require><command name='clCreateGearACME'/></require>\
        </extension></extensions></registry>";
    checkout.write("gear.xml", fragment);
    checkout.passes("gen --fragment gear.xml");
    let methods = checkout.tree("generated/clforge-safe/src/methods").into_values();
    let methods = String::from_iter(methods);
    assert_has(methods.split_once("fn create_gear_acme").unwrap().1, &["call.created(result)"]);
    assert!(!methods.contains("call.named(result)"));
}

#[test]
fn only_a_handle_can_become_another_name_for_one() {
    let checkout = Checkout::small();
    checkout.write("registry/overlay/flags.toml", "types.cl_widget_flags.type = 'cl_widget'");
    assert_has(&checkout.fails("gen"), &["`type` does not apply to cl_widget_flags"]);
}

#[test]
fn an_info_name_may_be_renamed_together_with_its_type() {
    let next = replaced(REGISTRY, "CL_WIDGET_FLAGS", "CL_WIDGET_TRAITS");
    let checkout = released(&replaced(&next, "cl_widget_flags", "cl_widget_traits"));
    let typed = "info.cl_widget_info.CL_WIDGET_TRAITS = 'cl_widget_traits'";
    checkout.write("registry/overlay/traits.toml", typed);
    checkout.passes("update v1.0.1 --accept-breaking");
}

#[test]
fn a_changed_signature_stops_the_update_and_changes_nothing() {
    let checkout =
        released(&replaced(REGISTRY, "<type>cl_ulong</type>* ", "<type>cl_uint</type>* "));
    let before = checkout.tree("");
    let said = checkout.fails("update v1.0.1");
    assert_has(&said, &["callers would break", "spin_widget_ext", "Nothing was changed"]);
    assert_eq!(differences(&checkout.tree(""), &before), [""; 0]);
    checkout.passes("update v1.0.1 --accept-breaking");
}

#[test]
fn another_name_for_the_same_integer_breaks_no_caller() {
    for (target, breaks) in [("cl_uint", false), ("cl_ulong", true)] {
        let typedef = format!(
            "<type category='define'>typedef {target} <name>cl_kind</name>;</type></types>"
        );
        let next = replaced(REGISTRY, "<member><type>cl_uint<", "<member><type>cl_kind<");
        let checkout = released(&replaced(&next, "</types>", &typedef));
        checkout.write("registry/overlay/kind.toml", "types.cl_kind.number = true");
        if breaks {
            assert_has(
                &checkout.fails("update v1.0.1"),
                &["clforge_sys::cl_widget_shape.r#type cl_uint"],
            );
        } else {
            assert_has(&checkout.passes("update v1.0.1").stdout, &["0 dropped"]);
        }
    }
}

#[test]
fn an_experimental_extension_may_change() {
    let experimental = replaced(REGISTRY, "supported=", "experimental=\"true\" supported=");
    let checkout = released(&experimental);
    checkout.passes("update v1.0.1 --accept-breaking");
    checkout.write(
        "mirror/v1.0.2/cl.xml",
        replaced(&experimental, "<type>cl_ulong</type>* ", "<type>cl_uint</type>* "),
    );
    assert_has(&checkout.passes("update v1.0.2").stdout, &["0 dropped"]);
    assert_has(&checkout.fails("update v1.0.0"), &["older than the default"]);
}

#[test]
fn a_changed_signature_outdates_the_compatible_revisions() {
    let at =
        |revision| replaced(REGISTRY, "\"1.0.0\"", &format!("'{revision}' experimental='true'"));
    let checkout = released(&at("0.9.1"));
    let since = |patch| {
        let entry = format!("{{ compatible_since = [0, 9, {patch}], why = 'A test.' }}");
        checkout.write("registry/overlay/spin.toml", format!("extensions.cl_ext_spin = {entry}"));
    };
    since(0);
    checkout.passes("update v1.0.1 --accept-breaking");
    let next = replaced(&at("0.9.3"), "<type>cl_ulong</type>* ", "<type>cl_uint</type>* ");
    checkout.write("mirror/v1.0.2/cl.xml", next);
    since(1);
    assert_has(&checkout.fails("update v1.0.2"), &["spin.toml:1:", "clSpinWidgetEXT has changed"]);
    since(2);
    checkout.passes("update v1.0.2");

    // Drivers keep their drafts of an extension that has become final.
    let last = replaced(REGISTRY, "<type>cl_ulong</type>* ", "<type>cl_uint</type>* ");
    checkout.write("mirror/v1.0.3/cl.xml", last);
    checkout.passes("update v1.0.3");
    let dense =
        |path| String::from_iter(checkout.tree(path).values().flat_map(|it| it.split_whitespace()));
    assert_has(&dense("generated/clforge-safe/src"), &["Some((Version::new(0,9,2),None))"]);
    assert_has(&dense("generated/clforge-tracer/src"), &["oldest:[0,9,2],newest:None"]);
}

#[test]
fn an_extension_that_becomes_final_must_say_which_drafts_are_compatible() {
    let checkout = released(&replaced(REGISTRY, "\"1.0.0\"", "'0.9.0' experimental='true'"));
    checkout.passes("update v1.0.1 --accept-breaking");
    checkout.write("mirror/v1.0.2/cl.xml", REGISTRY);
    let said = checkout.fails("update v1.0.2");
    assert_has(&said, &["cl_ext_spin has become final"]);
    let line = said.lines().find(|line| line.contains("compatible_since = [1, 0, 0]")).unwrap();
    checkout.write("registry/overlay/extensions.toml", format!("[extensions]\n{line}"));
    checkout.passes("update v1.0.2");
}

#[test]
fn a_promoted_type_must_keep_the_facts_of_its_old_name() {
    for (base, fact) in [("struct _NAME *", "exclusive"), ("cl_ulong", "number")] {
        let with = |registry: &str, name: &str| {
            let base = base.replace("NAME", name);
            let typedef = format!(
                "<type category='define'>typedef {base} <name>{name}</name>;</type></types>"
            );
            let listed = format!("<require><type name='{name}'/></require></extension>");
            replaced(&replaced(registry, "</types>", &typedef), "</extension>", &listed)
        };
        let old = with(REGISTRY, "cl_gear_ext");
        let checkout = Checkout::small_with(&old);
        checkout.write("mirror/v1.0.1/cl.xml", with(&old, "cl_gear"));
        checkout.write("registry/overlay/old.toml", format!("types.cl_gear_ext.{fact} = true"));
        checkout.passes("gen");
        checkout.passes("api");
        assert_has(&checkout.fails("update v1.0.1"), &[&format!("cl_gear lacks the `{fact}`")]);
        checkout.write("registry/overlay/new.toml", format!("types.cl_gear.{fact} = true"));
        checkout.passes("update v1.0.1");
    }
}

#[test]
fn the_api_check_sees_what_an_overlay_changes() {
    let checkout = released(REGISTRY);
    checkout.write(OVERLAY_PATH, replaced(OVERLAY, "char[]", "cl_uint"));
    assert_has(&checkout.fails("api --check"), &["callers would break", "NAME"]);
    assert_has(&checkout.fails("api"), &["callers would break"]);
}

#[test]
fn the_api_check_sees_the_crates_written_by_hand() {
    let checkout = released(REGISTRY);
    let library = "crates/clforge/src/lib.rs";
    checkout.write("crates/clforge/src/queue/mod.rs", "pub fn open(index: u32) {}");
    checkout.write(library, "mod queue; pub use queue::open; pub use clforge_safe as cl;");
    assert_has(&checkout.fails("api --check"), &["new: clforge::open fn(u32)", "new: clforge::cl"]);
    checkout.passes("api");
    checkout.write(library, "mod queue; pub use clforge_safe as cl;");
    assert_has(&checkout.fails("api --check"), &["callers would break", "clforge::open"]);
}

#[test]
fn the_api_check_sees_what_macros_supply() {
    let checkout = released(REGISTRY);
    let library = "macro_rules! flags { ($type:ident, $raw:ty) => { shown!($type); \
                   impl $type { pub fn all() -> impl Iterator<Item = Self> {} } } }\n\
                   pub struct Mode(u32); flags!(Mode, u32);";
    checkout.write("crates/clforge/src/lib.rs", library);
    checkout.passes("api");
    for (old, new) in [("shown!($type);", ""), ("= Self", "= u8"), ("Mode, u32", "Mode, u64")] {
        checkout.write("crates/clforge/src/lib.rs", replaced(library, old, new));
        assert_has(&checkout.fails("api --check"), &["callers would break"]);
    }
}

#[test]
fn the_api_check_sees_bounds_and_what_traits_ask_for() {
    let checkout = released(REGISTRY);
    let library = "pub struct Run<T>(T); impl<T: Copy> Run<T> { pub fn go() {} }\n\
                   impl Future for Run<u8> { type Output = u8; }\n\
                   pub trait Arg { fn size(); } pub enum Fault { Size { found: u8 } }";
    checkout.write("crates/clforge/src/lib.rs", library);
    checkout.passes("api");
    for (old, new) in [
        ("T: Copy", "T: Copy + Ord"),
        ("Output = u8", "Output = u16"),
        ("pub trait", "pub unsafe trait"),
        ("Arg {", "Arg: Send {"),
        ("fn size();", "fn size(); fn align();"),
        ("found", "seen"),
    ] {
        checkout.write("crates/clforge/src/lib.rs", replaced(library, old, new));
        assert_has(&checkout.fails("api"), &["callers would break"]);
    }
    checkout
        .write("crates/clforge/src/lib.rs", replaced(library, "size();", "size(); fn align() {}"));
    checkout.passes("api");
}

#[test]
fn wrapping_a_signature_over_lines_breaks_no_caller() {
    let checkout = released(REGISTRY);
    let library = "crates/clforge/src/lib.rs";
    checkout.write(library, "pub fn open<T>(name: Option<T>) where T: Send {}");
    checkout.passes("api");
    checkout.write(library, "pub fn open<T,>(name: Option<T,>,) where T: Send, {}");
    checkout.passes("api --check");
    checkout.write(library, "pub fn open<T>(name: Option<T>) where T: Send + Sync {}");
    assert_has(&checkout.fails("api --check"), &["callers would break", "clforge::open"]);
}

#[test]
fn a_group_that_only_a_label_names_is_not_promised() {
    let block = "<enums name=\"cl_spin.speed\"><enum value=\"1\" name=\"CL_SPIN_FAST\"/></enums>";
    let listed = "<command name=\"clSpinWidgetEXT\"/>";
    let next = replaced(REGISTRY, "<commands>", &format!("{block}<commands>"));
    let checkout =
        released(&replaced(&next, listed, &format!("{listed}<enum name=\"CL_SPIN_FAST\"/>")));
    checkout.passes("update v1.0.1");
    assert_has(&checkout.read("generated/clforge-api/src/groups/ext.rs"), &["struct SpinSpeed"]);
    let promised = checkout.read("registry/public-api.txt");
    assert_has(&promised, &["clforge_sys::CL_SPIN_FAST", "clforge_api::Status struct"]);
    assert!(!promised.contains("SpinSpeed"));
}

fn words(text: &str) -> HashSet<&str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').collect()
}

/// Removes every entry and list item that one of `names` heads, and groups left without members.
fn forget(table: &mut Table, names: &HashSet<&str>) {
    table.retain(|key, value| {
        match value {
            Value::Table(inner) => forget(inner, names),
            Value::Array(items) => {
                items.retain(|it| it.as_str().is_none_or(|it| !names.contains(it)))
            }
            _ => {}
        }
        let members = value.get("members").and_then(Value::as_array);
        !names.contains(key) && !members.is_some_and(Vec::is_empty)
    });
}

#[test]
fn a_rehearsal_from_3_0_19_lists_the_missing_facts_and_ends_at_the_real_model() {
    let checkout = require!(Checkout::real(&["v3.0.19", "v3.1.1"]));
    checkout.passes("gen --release v3.1.1 --out real");
    let [old, new] =
        ["v3.0.19", "v3.1.1"].map(|tag| checkout.read(&format!("mirror/{tag}/cl.xml")));
    let newer = &words(&new) - &words(&old);
    for (name, text) in tree(&root().join("registry/overlay")) {
        if name.ends_with(".xml") {
            std::fs::remove_file(checkout.path(&format!("registry/overlay/{name}"))).unwrap();
            continue;
        }
        let mut facts: Table = text.parse().unwrap();
        forget(&mut facts, &newer);
        checkout.write(&format!("registry/overlay/{name}"), facts.to_string());
    }
    let digest = xtask::source::sha256(old.as_bytes());
    let pins = format!("default = \"v3.0.19\"\n\n[releases]\n\"v3.0.19\" = \"{digest}\"\n");
    checkout.write("registry/releases.toml", pins);
    checkout.passes("gen");
    checkout.passes("api");

    let before = checkout.tree("");
    let to_do = [
        "info.cl_device_info.CL_DEVICE_UUID = \"TYPE\"",
        "params.clGetSVMSuggestedTypeIndexKHR.suggested_svm_type_index = { length = 1",
    ];
    assert_has(&checkout.fails("update v3.1.1"), &to_do);
    assert_eq!(differences(&checkout.tree(""), &before), [""; 0]);

    checkout.copy("registry/overlay");
    assert_has(&checkout.passes("update v3.1.1").stdout, &["CL_RESERVED0_IMG", "0 dropped"]);
    let mut changed = differences(&checkout.tree("generated"), &checkout.tree("real"));
    changed
        .retain(|name| !checkout.read(&format!("generated/{name}")).contains("CL_RESERVED0_IMG"));
    assert_eq!(changed, [""; 0]);
}
