//! The example `properties`, against clinfo.

use std::collections::HashMap;

use clforge_api::schema::SCHEMA;
use clforge_test_support::{Driver, Environment, example, require, run, run_unchecked, tool};

fn properties(line: &str) -> Option<(&str, &str)> {
    let line = line.strip_prefix("[POCL/0]").unwrap_or(line).trim_start();
    let (name, value) = line.split_once(' ').filter(|_| line.starts_with("CL_"))?;
    Some((name, value.trim()))
}

#[test]
fn it_prints_every_property_that_clinfo_does() {
    // PoCL's memory size would follow what is free.
    let pocl = require!(Driver::Pocl.environment()).with("POCL_MEMORY_LIMIT", "1");
    let theirs = run(pocl.command(require!(tool("clinfo"))).arg("--raw")).stdout;
    let ours = run(&mut pocl.command(example("clforge-test-bindings", "properties"))).stdout;
    assert!(
        ours.starts_with("Platform 0\n") && ours.contains("\nPlatform 0, device 0\n"),
        "{ours}"
    );
    let ours: HashMap<_, _> = ours.lines().filter_map(properties).collect();

    let mut compared = 0;
    for (name, value) in theirs.lines().filter_map(properties) {
        let Some(group) = SCHEMA.groups.iter().find(|group| {
            ["cl_platform_info", "cl_device_info"].contains(&&*group.name)
                && group.parse(name).is_some()
        }) else {
            assert!(!name.starts_with("CL_DEVICE") && !name.starts_with("CL_PLATFORM"), "{name}");
            continue;
        };
        let alias = &group.member(group.parse(name).unwrap()).unwrap().name;
        let our = ours.get(&**alias).unwrap_or_else(|| panic!("{name} is not printed"));
        // The tests of `clforge info` compare the other kinds of value.
        if value.parse::<u64>().is_ok() {
            assert_eq!(*our, value, "{name}");
            compared += 1;
        }
    }
    assert!(compared > 50, "only {compared} properties were compared");
    assert_eq!(ours["CL_DEVICE_TYPE"], "CL_DEVICE_TYPE_CPU");
}

#[test]
fn without_a_driver_it_says_what_to_install() {
    let nothing = Environment::with_drivers(&[] as &[&str]);
    let output =
        run_unchecked(&mut nothing.command(example("clforge-test-bindings", "properties")));
    assert_eq!(output.status.code(), Some(1));
    assert!(output.stderr.contains("install"), "{output}");
}
