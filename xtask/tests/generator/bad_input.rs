//! Each mistake gets its file, its line, its cause and a remedy, and leaves the old output whole.

use crate::checkout::*;

/// What to replace, with what, what the blamed line then has, and the cause.
type Mistake<'a> = (&'a str, &'a str, &'a str, &'a str);

#[track_caller]
fn assert_each_refused(file: &str, text: &str, line: &str, mistakes: &[Mistake]) {
    let checkout = Checkout::small();
    checkout.passes("gen");
    let before = checkout.tree("generated");
    for (old, new, blamed, cause) in mistakes {
        let text = replaced(text, old, new);
        checkout.write(file, &text);
        assert_has(&checkout.fails(line), &[&place(file, &text, blamed), cause, "remedy: "]);
        assert_eq!(checkout.tree("generated"), before);
    }
}

#[test]
fn mistakes_in_a_registry() {
    let deep = format!("{}<types>", "<a>".repeat(100_000));
    let stars = format!("{} <name>turns", "*".repeat(100_000));
    let brackets = format!("{0}4{1}", "(".repeat(100_000), ")".repeat(100_000));
    let many = String::from_iter((4..17).map(|index| format!("</param><param>cl_uint p{index}")));
    let many = format!("<name>turns</name>{many}");
    let aligned = "<type category='define'>typedef uint32_t <name>cl_wide</name> __attribute__((aligned(16)));</type></types>";
    let mistakes = [
        ("<name>turns</name>", &*many, "p16", "over 16 parameters"),
        ("</types>", "</typse>", "typse", "malformed XML"),
        ("</extensions>\n</registry>\n", "<cut", "<cut", "malformed XML"),
        ("</extensions>\n</registry>\n", "<!-- cut -->", "cut", "cut short"),
        ("</types>", aligned, "aligned(16)", "the only alignment"),
        ("api=\"opencl\"", "api=\"gl\"", "api=", "the API `gl`"),
        ("<commands>", "<commands><novelty/>", "novelty", "unknown element <novelty>"),
        ("bitpos=\"40\"", "bitpos=\"40\" alias=\"X\"", "alias", "unknown attribute `alias`"),
        ("bitpos=\"40\"", "bitpos=\"400\"", "400", "CL_WIDGET_SHINY"),
        ("(4 + 4)", "(4 +)", "(4 +)", "cannot read `(4 +)` as C"),
        ("(4 + 4)", "CL_LABEL_SIZE", "value=\"CL_LABEL", "CL_LABEL_SIZE"),
        ("(4 + 4)", &brackets, "(((", "limit"),
        ("(4 + 4)", "&secret;", "&secret;", "malformed XML"),
        ("<types>", &deep, "<a>", "deeper than the limit"),
        ("* <name>turns", &stars, "***", "limit"),
        ("<type>cl_ulong</type>* ", "<type>cl_nothing</type>* ", "cl_nothing", "cl_nothing"),
        ("struct _cl_widget ", "struct _cl_platform_id ", "<name>cl_widget<", "types.NEWER"),
        ("supported=", "experimental='yes' supported=", "'yes'", "`experimental` is `yes`"),
        ("<name>angles<", "<name>a\"); b<", "a\"); b", "cannot read"),
    ];
    assert_each_refused("cl.xml", REGISTRY, "gen --registry cl.xml", &mistakes);
}

#[test]
fn mistakes_in_an_overlay() {
    let mistakes = [
        ("[conventions]", "[conventions", "[conventions", "expected `]`"),
        ("[conventions]", "[habits]", "habits", "unknown field `habits`"),
        ("length = 1, why", "lenght = 1, why", "lenght", "unknown field `lenght`"),
        (", why = \"An unmarked output.\"", "", "turns", "gives no reason"),
        ("length = 1, why", "length = \"count\", why", "turns", "count"),
        ("\"char[]\"", "\"char[\"", "char[", "expected"),
        ("\"char[]\"", "\"cl_text\"", "cl_text", "cl_text"),
        ("\nturns =", "\nnum_angles = { opaque = \"W\" }\nturns =", "num_angles", "a pointer"),
        ("length = 1, why", "length = 1, guard = \"linked\", why", "turns", "is for a program"),
        (
            "\"clGetWidgetInfo\"",
            "\"clGetWidgetInfo\", 'clSpinWidgetEXT'",
            "dispatch",
            "not in the core",
        ),
        (
            "[groups]",
            "extensions.cl_ext_spin = { compatible_since = [2, 0, 0], why = 'W' }\n[groups]",
            "cl_ext_spin",
            "after the revision",
        ),
        ("\nturns =", "\nspare = { length = 1, why = \"W\" }\nturns =", "spare", "matches nothing"),
        (
            "labels =",
            "except = ['CL_WIDGET_ROUND'], labels =",
            "cl_status",
            "no member of cl_status",
        ),
        ("labels =", "includes = ['cl_status'], labels =", "cl_status", "includes groups itself"),
        (
            "labels =",
            "prefix = 'CL_INVALID', labels =",
            "cl_status",
            "`CL_INVALID` matches nothing",
        ),
    ];
    assert_each_refused(OVERLAY_PATH, OVERLAY, "gen", &mistakes);
}

#[test]
fn fields_that_do_not_apply() {
    let cases = [
        ("params.clCreateWidget.shape", "repeats = true, why = 'W'"),
        ("params.clCreateWidget.shape", "lengths = 'flags', why = 'W'"),
        ("params.clCreateWidget.shape", "part = 'input', why = 'W'"),
        ("params.clCreateWidget.shape", "length = 1, opaque = 'W'"),
        ("params.clCreateWidget.shape", "memory = 'host', opaque = 'W'"),
        ("params.clCreateWidget.shape", "selected_by = 'flags', opaque = 'W'"),
        ("params.clCreateWidget.flags", "nullable = true, why = 'W'"),
        ("params.clCreateWidget.return", "direction = 'in', why = 'W'"),
        ("params.clCreateWidget.return", "lifetime = 'object', why = 'W'"),
        ("params.clGetWidgetInfo.param_value", "as = 'cl_status', why = 'W'"),
        ("params.cl_widget_shape.type", "lifetime = 'object', why = 'W'"),
        ("params.cl_widget_shape.type", "ownership = 'consumed', why = 'W'"),
        ("types.cl_widget_flags", "exclusive = true"),
        ("types.cl_widget_flags", "type = 'cl_uint'"),
        ("types.cl_widget", "number = true"),
    ];
    let checkout = Checkout::small();
    for (key, facts) in cases {
        checkout.write("acme/facts.toml", format!("{key} = {{ {facts} }}"));
        let cause = format!("`{}` does not apply to", facts.split(' ').next().unwrap());
        assert_has(&checkout.fails("gen --overlay acme"), &["facts.toml:1", &cause, "remedy: "]);
    }
}

#[test]
fn an_answer_that_holds_a_pointer() {
    let checkout = Checkout::small();
    checkout.write(
        "cl.xml",
        replaced(REGISTRY, "<type>cl_uint</type> <name>type", "const char* <name>type"),
    );
    let overlay = replaced(OVERLAY, "char[]", "cl_widget_shape");
    checkout.write(OVERLAY_PATH, &overlay);
    let blamed = place(OVERLAY_PATH, &overlay, "cl_widget_shape");
    assert_has(&checkout.fails("gen --registry cl.xml"), &[&blamed, "holds pointers"]);
    checkout
        .write(OVERLAY_PATH, overlay + "[params.cl_widget_shape]\ntype = { opaque = 'A name.' }");
    checkout.passes("gen --registry cl.xml");
}

#[test]
fn names_that_would_collide_in_rust() {
    let checkout = Checkout::small();
    let twin =
        "<command><proto><type>cl_int</type> <name>clSpin_WidgetEXT</name></proto></command>";
    let text = replaced(REGISTRY, "</commands>", &format!("{twin}</commands>"));
    let listed = "<command name=\"clSpinWidgetEXT\"/>";
    let text = replaced(&text, listed, &format!("{listed}<command name=\"clSpin_WidgetEXT\"/>"));
    checkout.write("cl.xml", text);
    assert_has(&checkout.fails("gen --registry cl.xml"), &["clSpinWidgetEXT", "clSpin_WidgetEXT"]);
    checkout.write("cl.xml", replaced(REGISTRY, "<name>angles<", "<name>Turns<"));
    assert_has(&checkout.fails("gen --registry cl.xml"), &["Turns and turns", "would both be"]);

    let typedef = |base: &str, name: &str| {
        format!("<type category=\"define\">typedef <type>{base}</type> <name>{name}</name>;</type>")
    };
    let keys = typedef("cl_ulong", "cl_properties") + &typedef("cl_properties", "cl_gear_property");
    for (types, collision) in [
        (typedef("cl_uint", "cl_wait_list"), "a part of clforge and cl_wait_list"),
        (typedef("cl_uint", "cl_platform"), "cl_platform_id and cl_platform"),
        (keys + &typedef("cl_uint", "cl_gear_properties"), "the builder of cl_gear_property and"),
    ] {
        checkout.write("cl.xml", replaced(REGISTRY, "</types>", &format!("{types}</types>")));
        assert_has(&checkout.fails("gen --registry cl.xml"), &[collision, "would both be"]);
    }
}

#[test]
fn files_that_are_no_registry() {
    let checkout = Checkout::small();
    let cases: [(&[u8], &str); 4] = [
        (b"", "not an XML file"),
        (b"\x7fELF\x02\x01\x01\xff\xfe", "not an XML file"),
        (b"<html><body>404</body></html>", "a <html>, not a <registry>"),
        (b"<registry/>", "no commands"),
    ];
    for (bytes, cause) in cases {
        checkout.write("cl.xml", bytes);
        assert_has(&checkout.fails("gen --registry cl.xml"), &["cl.xml", cause, "remedy: "]);
    }
    assert!(!checkout.path("generated").exists());
}

#[test]
fn a_fragment_without_a_registry_around_it_is_shown_an_example() {
    let checkout = Checkout::small();
    for text in ["", "<extension name='cl_acme_x'/>"] {
        checkout.write("acme.xml", text);
        assert_has(&checkout.fails("gen --fragment acme.xml"), &["acme.xml", "vendor-example"]);
    }
}

#[test]
fn a_wrong_digest_and_an_unknown_release() {
    let checkout = Checkout::small();
    assert_has(&checkout.fails("gen --release v9.9"), &["v9.9", "releases.toml", "remedy: "]);
    checkout.write("mirror/v1.0.0/cl.xml", replaced(REGISTRY, "-7", "-8"));
    assert_has(&checkout.fails("gen"), &["mirror/v1.0.0/cl.xml", "SHA-256", "remedy: "]);
}
