//! A C compiler holds the compiled `clforge-sys` against Khronos' headers.

mod facts;

use std::collections::{BTreeSet, HashSet};
use std::fs;

use clforge_api::schema::SCHEMA;
use clforge_test_support::{Missing, opencl_c_compiler, require, run};

use self::facts::Fact;

const PRELUDE: &str = include_str!("prelude.c");

/// Where Debian 12's headers, of 2023-02-06, differ from today's registry.
const DIFFERENCES: &[(&str, &[&str])] = &[
    ("OpenCL 3.1 added a slot", &["cl_icd_dispatch"]),
    (
        "cl_khr_command_buffer 0.9.5 gave the recording commands a list of properties",
        &[
            "clCommandBarrierWithWaitListKHR",
            "clCommandCopyBufferKHR",
            "clCommandCopyBufferRectKHR",
            "clCommandCopyBufferToImageKHR",
            "clCommandCopyImageKHR",
            "clCommandCopyImageToBufferKHR",
            "clCommandFillBufferKHR",
            "clCommandFillImageKHR",
        ],
    ),
    (
        "cl_khr_command_buffer_mutable_dispatch 0.9.2 replaced a linked list by arrays",
        &[
            "CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR",
            "cl_mutable_dispatch_config_khr",
            "clUpdateMutableCommandsKHR",
        ],
    ),
    (
        "C shifts these into the sign bit of an int; the bits are the same",
        &[
            "CL_AVC_ME_SKIP_BLOCK_8x8_3_BACKWARD_ENABLE_INTEL",
            "CL_AVC_ME_SKIP_BLOCK_8x8_BACKWARD_ENABLE_INTEL",
            "CL_AVC_ME_SKIP_BLOCK_8x8_DUAL_ENABLE_INTEL",
        ],
    ),
    ("OpenGL's own pointer is untyped here", &["cl_GLsync", "clCreateEventFromGLsyncKHR"]),
];

#[test]
fn c_agrees_on_every_type_constant_signature_and_slot() {
    let compiler = require!(opencl_c_compiler());
    let others = tempfile::tempdir().unwrap();
    fs::create_dir(others.path().join("va")).unwrap();
    for header in ["d3d9.h", "d3d10.h", "d3d11.h", "va/va.h"] {
        fs::write(others.path().join(header), "").unwrap();
    }
    let include = format!("-I{}", others.path().display());

    let headers = compiler.compile(PRELUDE, &[&include, "-E", "-dD"]);
    let headers = fs::read_to_string(headers.path()).unwrap();
    // The dispatch table has a slot, and nothing else, named after some commands of Windows.
    let is_declared =
        |name| headers.contains(&format!("{name}(")) || headers.contains(&format!("{name} ("));
    let known: HashSet<_> = headers.split(|c: char| !c.is_alphanumeric() && c != '_').collect();

    let mut facts: Vec<Fact> = Vec::new();
    let mut different = BTreeSet::new();
    let mut report = String::new();
    for (kind, all, at_least) in [
        ("constants", facts::constants(), 1100),
        ("macros", facts::macros(), 48),
        ("types", facts::types(), 600),
        ("structs", facts::structs(), 140),
        ("functions", facts::functions(), 290),
        ("slots", facts::slots(), 149),
    ] {
        let (total, before) = (all.len(), facts.len());
        for fact in all.into_iter().filter(|fact| known.contains(fact.name)) {
            if fact.expression.contains(&format!("&{}", fact.name)) && !is_declared(fact.name) {
                continue;
            }
            match fact.member.filter(|member| !known.contains(member)) {
                Some(member) => {
                    report += &format!("{}: C lacks {member}\n", fact.name);
                    different.insert(fact.name);
                }
                None => facts.push(fact),
            }
        }
        let compared = facts.len() - before;
        println!("{kind}: {compared} of {total} facts compared");
        assert!(compared >= at_least, "only {compared} facts about {kind} were compared");
    }

    let body: String = facts.iter().map(|fact| format!("SHOW({})\n", fact.expression)).collect();
    let source = format!("{PRELUDE}\nint main(void) {{\n{body}return 0;\n}}");
    let printed = run(&mut compiler.compile(&source, &[&include, "-w"]).command()).stdout;
    assert_eq!(printed.lines().count(), facts.len());
    for (Fact { name, expression, value, .. }, in_c) in facts.iter().zip(printed.lines()) {
        if in_c != value.to_string() {
            report += &format!("{name}: {expression} is {in_c} in C, and {value} in Rust\n");
            different.insert(name);
        }
    }

    let different: BTreeSet<_> = different.iter().map(|it| it.trim_end_matches("_fn")).collect();
    let expected: BTreeSet<_> = DIFFERENCES.iter().flat_map(|it| it.1).copied().collect();
    let unexpected: Vec<_> = different.difference(&expected).collect();
    assert!(unexpected.is_empty(), "{unexpected:?} differ:\n{report}");
    // The next release of the headers brought this name.
    if known.contains("cl_khr_command_buffer_multi_device") {
        return Missing::new("the headers are newer than the list of their differences").skip();
    }
    let stale: Vec<_> = expected.difference(&different).collect();
    assert!(stale.is_empty(), "{stale:?} no longer differ");
}

#[test]
fn the_schema_has_the_layouts_of_the_compiled_structs() {
    let wide = usize::from(size_of::<usize>() == 8);
    let mut stated = BTreeSet::new();
    for it in SCHEMA.structs.iter() {
        stated.insert((format!("sizeof({})", it.name), it.size[wide].into()));
        stated.extend(it.fields.iter().map(|field| {
            (format!("offsetof({}, {})", it.name, field.name), field.offset[wide].into())
        }));
    }
    let compiled = facts::structs().into_iter().map(|fact| (fact.expression, fact.value));
    let compiled = compiled.filter(|(expression, _)| !expression.starts_with('_'));
    assert_eq!(stated, compiled.collect());
}
