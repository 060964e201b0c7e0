//! New commands, missing facts, and a vendor's additions.

use clforge_test_support::require;

use crate::checkout::*;

const FRAGMENT: &str = r#"<registry>
    <enums name="enums.2000" start="0x2000"><enum value="0x2000" name="CL_WIDGET_AGE_ACME"/></enums>
    <commands><command>
        <proto><type>cl_int</type> <name>clPolishWidgetACME</name></proto>
        <param><type>cl_widget</type> <name>widget</name></param>
        <param><type>cl_uint</type> <name>num_cloths</name></param>
        <param>const <type>cl_widget</type>* <name>cloths</name></param>
    </command></commands>
    <extensions><extension name="cl_acme_polish" revision="1.0.0" supported="opencl">
        <require><command name="clPolishWidgetACME"/></require>
    </extension></extensions>
</registry>"#;

/// With a pointer and an info name that no rule explains.
fn fragment_with_gaps() -> String {
    let gloss = "<param><type>cl_uint</type>* <name>gloss</name></param></command>";
    let age = "<require comment=\"cl_widget_info\"><enum name=\"CL_WIDGET_AGE_ACME\"/></require>";
    replaced(
        &replaced(FRAGMENT, "</command>", gloss),
        "</extension>",
        &format!("{age}</extension>"),
    )
}

#[test]
fn a_command_that_follows_the_conventions_appears_everywhere() {
    let checkout = Checkout::small();
    checkout.write("acme.xml", FRAGMENT);
    checkout.passes("gen --fragment acme.xml");
    let files = checkout.tree("generated");
    let outputs = [
        "clforge-sys",
        "clforge-api/src/records",
        "clforge-tracer/src",
        "clforge-safe/src/methods",
        "model/opencl.yaml",
        "model/opencl_model.yaml",
    ];
    for output in outputs {
        let mut texts = files.iter().filter(|(name, _)| name.starts_with(output));
        assert!(texts.any(|(_, text)| text.contains("clPolishWidgetACME")), "{output}");
    }
    let methods = &files["clforge-safe/src/methods/widget_extensions.rs"];
    assert_has(methods, &["pub fn polish_widget_acme(&self, cloths: &[Widget]) -> Result<()>"]);
}

#[test]
fn a_group_can_leave_out_its_own_members_and_included_ones() {
    let checkout = Checkout::small();
    let groups = "[groups]
        cl_finish = { type = 'cl_ulong', kind = 'flags', includes = ['cl_widget_flags'], except = ['CL_WIDGET_ROUND'] }
        cl_shape = { type = 'cl_ulong', kind = 'flags', labels = ['cl_widget_flags'], except = ['CL_WIDGET_SHINY'] }";
    checkout.write(OVERLAY_PATH, replaced(OVERLAY, "[groups]", groups));
    checkout.passes("gen");
    let model = checkout.read("generated/model/opencl.yaml");
    let members = |group: &str, next: &str| {
        let (_, from) = model.split_once(&format!(" {group}:\n")).unwrap();
        let (text, _) = from.split_once(&format!(" {next}:\n")).unwrap();
        text.lines().filter_map(|line| line.trim().strip_prefix("- name: ")).collect::<Vec<_>>()
    };
    assert_eq!(members("cl_finish", "cl_shape"), ["CL_WIDGET_SHINY"]);
    assert_eq!(members("cl_shape", "cl_status"), ["CL_WIDGET_ROUND"]);
}

#[test]
fn missing_facts_are_listed_together_with_lines_that_settle_them() {
    let checkout = Checkout::small();
    checkout.write("acme/acme.xml", fragment_with_gaps());
    let said = checkout.fails("gen --overlay acme");
    assert_has(&said, &["2 problems"]);

    let lines = Vec::from_iter(said.lines().filter_map(|line| line.strip_prefix("    ")));
    checkout.write("acme/facts.toml", replaced(&lines.join("\n"), "TYPE", "cl_ulong"));
    assert_has(&checkout.passes("gen --overlay acme").stdout, &["4 of 4 info names typed"]);
    assert_eq!(checkout.read(OVERLAY_PATH), OVERLAY);
}

#[test]
fn allow_opaque_generates_in_spite_of_them_and_lists_them() {
    let checkout = Checkout::small();
    checkout.write("acme.xml", fragment_with_gaps());
    let output = checkout.passes("gen --fragment acme.xml --allow-opaque");
    assert_has(&output.stderr, &["gloss", "CL_WIDGET_AGE_ACME"]);
    assert_has(&output.stdout, &["3 of 4 info names typed"]);
    let methods = checkout.read("generated/clforge-safe/src/methods/widget_extensions.rs");
    assert_has(&methods, &["pub unsafe fn polish_widget_acme"]);
}

#[test]
fn a_release_without_a_retain_is_not_taken_to_drop_a_reference() {
    let checkout = Checkout::small();
    checkout.write("acme/acme.xml", FRAGMENT.replace("clPolishWidget", "clReleaseCloths"));
    let said = checkout.fails("gen --overlay acme");
    let lines = Vec::from_iter(said.lines().filter_map(|line| line.strip_prefix("    ")));
    for (facts, flag) in [(String::new(), " --allow-opaque"), (lines.join("\n"), "")] {
        checkout.write("acme/facts.toml", facts);
        checkout.passes(&format!("gen --overlay acme{flag}"));
        let methods = checkout.read("generated/clforge-safe/src/methods/widget_extensions.rs");
        assert_has(&methods, &["pub unsafe fn release_cloths_acme"]);
        assert_eq!(
            checkout.read("generated/model/opencl.yaml").matches("role: release").count(),
            1
        );
    }
}

/// A command with these parameters after its widget, in place of the cloths.
fn fragment_with(params: &str) -> String {
    let (start, rest) = FRAGMENT.split_once("<param><type>cl_uint").unwrap();
    let (_, end) = rest.split_once("</command>").unwrap();
    format!("{start}<param>{}</param></command>{end}", params.replace(", ", "</param><param>"))
}

#[test]
fn a_count_that_no_pointer_uses_is_asked_about() {
    let cases = [
        ("const cl_widget_shape* shapes, cl_uint num_shapes", "num_shapes"),
        ("size_t shapeCount, const cl_widget_shape* shapes", "shapeCount"),
        ("cl_uint num_chars, const char* label", "num_chars"),
        ("const char* label, size_t cb", "cb"),
        ("cl_uint rank, cl_uint sides[3]", "rank"),
        ("cl_uint num_planes, size_t offsets[4]", "num_planes"),
        ("const cl_widget_shape* shapes, cl_uint plane_count", "plane_count"),
        ("size_t width, const cl_widget_shape* shapes", "width"),
        ("cl_uint count, const char** names, const cl_widget_shape* shapes", "count"),
        (
            "cl_uint num_cloths, const cl_widget* cloths, const cl_widget_shape* shapes",
            "num_cloths",
        ),
        ("cl_uint num_coats, const cl_widget* cloths, cl_uint num_cloths", "num_cloths"),
    ];
    let checkout = Checkout::small();
    for (params, count) in cases {
        checkout.write("acme/acme.xml", fragment_with(params));
        checkout.write("acme/facts.toml", "");
        let said = checkout.fails("gen --overlay acme");
        assert_has(&said, &["acme.xml:6", "nothing says whether"]);
        checkout.passes("gen --overlay acme --allow-opaque");
        let methods = checkout.read("generated/clforge-safe/src/methods/widget_extensions.rs");
        assert_has(&methods, &["pub unsafe fn polish_widget_acme"]);

        let lines = Vec::from_iter(said.lines().filter_map(|line| line.strip_prefix("    ")));
        checkout.write("acme/facts.toml", lines.join("\n"));
        checkout.passes("gen --overlay acme");
        assert_has(&checkout.read("generated/model/opencl.yaml"), &[&format!("length: {count}")]);
        let denial = lines.iter().find_map(|line| line.strip_prefix("# If it does not: "));
        checkout.write("acme/facts.toml", denial.unwrap());
        checkout.passes("gen --overlay acme");
    }
}

#[test]
fn an_entry_about_something_else_does_not_hide_a_count() {
    let shapes = "const cl_widget_shape* shapes, cl_uint num_shapes";
    let cases = [
        (shapes, "shapes = { nullable = true, why = 'A test.' }", "`num_shapes`"),
        (&format!("void* cookie, {shapes}"), "cookie = { opaque = 'A test.' }", "`num_shapes`"),
        (
            "cl_uint count, const char** labels, const size_t* sizes",
            "sizes = { length = 'count', why = 'A test.' }",
            "labels = { lengths = \"sizes\"",
        ),
        (
            "cl_uint count, const char** labels, const cl_uint* sizes",
            "sizes = { length = 'count', why = 'A test.' }",
            "labels = { lengths = \"sizes\"",
        ),
    ];
    let checkout = Checkout::small();
    for (params, entry, named) in cases {
        checkout.write("acme/acme.xml", fragment_with(params));
        checkout.write("acme/facts.toml", format!("params.clPolishWidgetACME.{entry}"));
        assert_has(&checkout.fails("gen --overlay acme"), &["nothing says whether", named]);
    }
}

#[test]
fn a_list_of_blocks_is_asked_for_their_lengths() {
    let checkout = Checkout::small();
    let params = "cl_uint count, const unsigned char** blocks, const size_t* sizes";
    checkout.write("acme/acme.xml", fragment_with(params));
    let line = r#"blocks = { length = "PARAMETER", lengths = "PARAMETER""#;
    assert_has(&checkout.fails("gen --overlay acme"), &["no `lengths` names", line]);
}

#[test]
fn a_build_may_call_back_only_once() {
    let checkout = Checkout::small();
    let callback = "void (*step)(cl_widget widget,void* user_data), void* user_data";
    checkout.write("acme/acme.xml", fragment_with(callback));
    let facts = "roles.build = ['clPolishWidgetACME']\n\
                 params.clPolishWidgetACME.step = { repeats = true, why = 'A test.' }";
    checkout.write("acme/facts.toml", facts);
    assert_has(&checkout.fails("gen --overlay acme"), &["call back only once"]);
}

#[test]
fn an_array_parameter_has_the_length_that_it_is_declared_with() {
    let checkout = Checkout::small();
    checkout.write("acme.xml", fragment_with("const size_t sides[CL_LABEL_SIZE]"));
    checkout.passes("gen --fragment acme.xml");
    let methods = checkout.read("generated/clforge-safe/src/methods/widget_extensions.rs");
    assert_has(&methods, &["sides: [usize; 8]"]);
}

#[test]
fn an_error_code_of_another_name_is_proposed_as_one() {
    let checkout = Checkout::small();
    let fragment = replaced(&fragment_with("cl_int* err"), "<type>cl_int<", "<type>cl_widget<");
    checkout.write("acme.xml", fragment);
    assert_has(&checkout.fails("gen --fragment acme.xml"), &[".err = { as = \"cl_status\""]);
}

#[test]
fn a_command_keeps_its_rust_name_when_another_vendor_adopts_it() {
    let checkout = Checkout::small();
    let fragment = FRAGMENT.replace("WidgetACME", "WidgetAcMe");
    checkout.write("acme/1.xml", fragment.replace("cl_acme", "cl_ext"));
    checkout.write("acme/2.xml", fragment);
    checkout.passes("gen --overlay acme");
    let methods = checkout.read("generated/clforge-safe/src/methods/widget_extensions.rs");
    assert_has(&methods, &["pub fn polish_widget_acme"]);
}

#[test]
fn a_role_must_suit_the_signature() {
    let checkout = Checkout::small();
    checkout.write("acme/acme.xml", FRAGMENT);
    let roles = "create_queue create_user_event create_kernel clone_kernel build set_user_event_status read write copy \
         fill map unmap shared_alloc shared_copy shared_fill shared_map kernel_arg kernel_arg_pointer";
    for role in roles.split(' ') {
        checkout.write("acme/facts.toml", format!("roles.{role} = ['clPolishWidgetACME']"));
        assert_has(
            &checkout.fails("gen --overlay acme"),
            &["facts.toml:1", "cannot have this role"],
        );
    }
}

#[test]
fn a_transfer_must_have_an_event_and_only_one_size() {
    let checkout = Checkout::small();
    checkout.write("acme/facts.toml", "roles.read = ['clPolishWidgetACME']");
    for (params, cause) in [
        ("size_t cb, void* ptr", "parameters named size"),
        ("size_t size, void* ptr", "give an event"),
        ("size_t size, cl_uint num_rows, void* ptr", "whether `num_rows`"),
    ] {
        checkout.write("acme/acme.xml", fragment_with(params));
        assert_has(&checkout.fails("gen --overlay acme"), &[cause]);
    }
}

#[test]
fn a_fragment_may_repeat_the_registry_but_not_contradict_it() {
    let checkout = Checkout::small();
    checkout.write("same.xml", REGISTRY);
    assert_has(&checkout.passes("gen --fragment same.xml").stdout, &["5 commands"]);
    checkout.write("other.xml", replaced(REGISTRY, "-7", "-8"));
    let said = checkout.fails("gen --fragment other.xml");
    assert_has(&said, &["other.xml:", "CL_INVALID_WIDGET is already defined"]);
}

#[test]
fn a_value_that_is_in_use_serves_only_for_another_name_of_the_same_type() {
    let checkout = Checkout::small();
    checkout.write("acme/acme.xml", replaced(FRAGMENT, "value=\"0x2000\"", "value=\"0x1000\""));
    let typed = |c_type| format!("info.cl_widget_info.CL_WIDGET_AGE_ACME = \"{c_type}\"");
    checkout.write("acme/facts.toml", typed("char[]"));
    checkout.passes("gen --overlay acme");
    checkout.write("acme/facts.toml", typed("cl_ulong"));
    let said = checkout.fails("gen --overlay acme");
    assert_has(&said, &["acme.xml:", "CL_WIDGET_AGE_ACME has the same value", "CL_WIDGET_NAME"]);
}

#[test]
fn an_extension_of_an_experimental_object_must_be_experimental() {
    let checkout = require!(Checkout::real(&["v3.1.1"]));
    checkout.write("acme.xml", replaced(FRAGMENT, "cl_widget", "cl_command_buffer_khr"));
    let said = checkout.fails("gen --fragment acme.xml");
    assert_has(&said, &["acme.xml:3:", "clReleaseCommandBufferKHR is experimental"]);
}

#[test]
fn a_count_is_suspected_in_a_typedef_and_before_an_optional_output() {
    let checkout = Checkout::small();
    let typedef =
        "<types><type category='define'>typedef cl_uint <name>cl_tally</name>;</type></types>";
    checkout.write("acme/facts.toml", "conventions.copy = { length = 1, nullable = true }");
    for params in [
        "cl_tally tally, const cl_widget_shape* shapes, cl_widget* copy",
        "cl_uint num_copies, cl_widget* copy",
    ] {
        let fragment =
            replaced(&fragment_with(params), "<commands>", &format!("{typedef}<commands>"));
        checkout.write("acme/acme.xml", fragment);
        assert_has(&checkout.fails("gen --overlay acme"), &["nothing says whether"]);
    }
}

#[test]
fn a_number_never_counts_the_error_code() {
    let checkout = Checkout::small();
    let fragment = fragment_with("cl_uint num_packets, cl_int* errcode_ret");
    checkout
        .write("acme.xml", replaced(&fragment, "<type>cl_int</type>", "<type>cl_widget</type>"));
    checkout.passes("gen --fragment acme.xml");
    let methods = checkout.read("generated/clforge-safe/src/methods/widget_extensions.rs");
    assert_has(&methods, &["num_packets: u32) -> Result<Widget>"]);
}

#[test]
fn a_query_of_another_form_can_only_be_opaque() {
    let checkout = Checkout::small();
    let query = |size| {
        format!(
            "cl_widget_info param_name, {size} param_value_size, void* param_value, {size}* param_value_size_ret"
        )
    };
    for params in [query("cl_uint"), query("size_t") + ", cl_uint* num_cloths"] {
        checkout.write("acme.xml", fragment_with(&params));
        assert_has(&checkout.fails("gen --fragment acme.xml"), &["a query must", "opaque = "]);
        checkout.passes("gen --fragment acme.xml --allow-opaque");
    }
}

#[test]
fn only_one_pair_counts_an_objects_references() {
    let checkout = Checkout::small();
    let names = ["clRetainWidgetMemoryACME", "clReleaseWidgetMemoryACME"];
    let commands = names.map(|it| {
        format!("<command><proto>cl_int {it}</proto><param>cl_widget widget</param></command>")
    });
    let listed = names.map(|it| format!("<command name='{it}'/>"));
    let fragment = replaced(FRAGMENT, "</commands>", &(commands.concat() + "</commands>"));
    checkout.write(
        "acme/acme.xml",
        replaced(&fragment, "</require>", &(listed.concat() + "</require>")),
    );
    assert_has(
        &checkout.fails("gen --overlay acme"),
        &["both clReleaseWidget and clReleaseWidgetM"],
    );
    checkout.write("acme/facts.toml", "hazards.clReleaseWidgetMemoryACME = 'It frees.'");
    checkout.passes("gen --overlay acme");
    assert_eq!(checkout.read("generated/model/opencl.yaml").matches("role: re").count(), 2);
}

#[test]
fn a_vendor_adds_to_a_group_without_taking_from_it() {
    let checkout = Checkout::small();
    let listed = "<require><enum name='CL_WIDGET_AGE_ACME'/></require></extension>";
    checkout.write("acme/acme.xml", replaced(FRAGMENT, "</extension>", listed));
    checkout.write("acme/facts.toml", "groups.cl_status.members = ['CL_WIDGET_AGE_ACME']");
    checkout.passes("gen --overlay acme");
    let groups = String::from_iter(checkout.tree("generated/clforge-api/src/groups").into_values());
    assert_has(&groups, &["const WIDGET_AGE_ACME", "const INVALID_WIDGET"]);
}

#[test]
fn a_disabled_extension_is_left_out() {
    let checkout = Checkout::small();
    checkout.write("acme.xml", replaced(&fragment_with_gaps(), "\"opencl\"", "'disabled'"));
    checkout.passes("gen --fragment acme.xml");
    assert!(!checkout.read("generated/model/opencl.yaml").to_lowercase().contains("acme"));
}

#[test]
fn facts_are_read_once_with_any_line_ending_and_a_file_that_is_passed_over_is_named() {
    let checkout = Checkout::small();
    checkout.write("acme/acme.xml", FRAGMENT);
    checkout.write("acme/facts.toml", "[hazards]\rclPolishWidgetACME = 'It wears.'\r");
    checkout.write("acme/more.toml.txt", "");
    let said = checkout.passes("gen --overlay acme/facts.toml --overlay acme").stderr;
    assert_has(&said, &["more.toml.txt is not read"]);
    assert_has(&checkout.read("generated/model/opencl.yaml"), &["It wears."]);
}

#[test]
fn an_enqueue_without_an_event_fills_its_outputs_later_too() {
    let checkout = Checkout::small();
    let fragment = fragment_with("cl_int* outcome").replace("clPolish", "clEnqueuePolish");
    checkout.write("acme/acme.xml", fragment);
    let entry =
        |facts| format!("params.clEnqueuePolishWidgetACME.outcome = {{ {facts}, why = 'W' }}");
    checkout.write("acme/facts.toml", entry("length = 1, as = 'cl_status'"));
    assert_has(&checkout.fails("gen --overlay acme"), &["two error codes"]);
    checkout.write("acme/facts.toml", entry("length = 1"));
    checkout.passes("gen --overlay acme");
    let methods = checkout.read("generated/clforge-safe/src/methods/widget_extensions.rs");
    assert_has(&methods, &["pub unsafe fn enqueue_polish_widget_acme"]);
}

#[test]
fn a_command_has_one_error_code() {
    let checkout = Checkout::small();
    checkout.write("acme/acme.xml", fragment_with("cl_int* outcome, cl_int* errcode_ret"));
    let outcome = "params.clPolishWidgetACME.outcome = { as = 'cl_status', length = 1, why = 'W' }";
    checkout.write("acme/facts.toml", outcome);
    assert_has(&checkout.fails("gen --overlay acme"), &["acme.xml", "two error codes"]);
}
