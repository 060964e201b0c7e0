//! The files under generated/.

use clforge_test_support::{python_with, require, root, run};

use crate::checkout::*;

#[test]
fn they_are_what_the_default_release_gives() {
    let tag = xtask::source::Pins::load(&root()).unwrap().default_release().tag.clone();
    let checkout = require!(Checkout::real(&[&tag]));
    checkout.passes("gen --out empty");
    assert_eq!(differences(&checkout.tree("empty"), &tree(&root().join("generated"))), [""; 0]);
}

#[test]
fn the_model_alone_gives_them_too() {
    let checkout = require!(Checkout::real(&[]));
    checkout.copy("generated/model/opencl.yaml");
    assert_has(&checkout.passes("gen").stderr, &["cl.xml was not read"]);
    assert_eq!(differences(&checkout.tree("generated"), &tree(&root().join("generated"))), [""; 0]);
}

/// As PyYAML reads it, which takes more words for booleans and numbers than our own parser does.
fn through_python(python: &std::path::Path, name: &str) -> serde_json::Value {
    let script = "import json, sys, yaml; json.dump(yaml.safe_load(open(sys.argv[1])), sys.stdout)";
    let path = root().join("generated/model").join(name);
    let output = run(std::process::Command::new(python).args(["-c", script]).arg(&path));
    let loaded: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    let own: serde_json::Value = serde_norway::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert!(loaded == own, "PyYAML reads {name} in another way");
    loaded
}

#[test]
fn the_models_load_in_pyyaml_and_agree_with_each_other() {
    let python = require!(python_with("yaml"));
    let [model, thapi, infos] = ["opencl.yaml", "opencl_model.yaml", "opencl_infos.yaml"]
        .map(|name| through_python(&python, name));

    let commands = model["commands"].as_object().unwrap();
    assert!(commands.len() >= 252);
    for name in commands.keys() {
        for suffix in ["entry", "exit"] {
            let event = format!("lttng_ust_opencl:{name}_{suffix}");
            assert!(thapi["events"].get(&event).is_some(), "{event}");
        }
    }
    assert_eq!(thapi["enums"]["Error codes"]["type_name"], "cl_errcode");
    assert_eq!(thapi["enums"]["Error codes"]["values"]["CL_DEVICE_NOT_FOUND"], "-1");

    assert!(infos.get("cl_device_info").is_some());
    for (group, providers) in infos.as_object().unwrap() {
        for info in providers.as_object().unwrap().values().flat_map(|it| it.as_array().unwrap()) {
            let name = info["name"].as_str().unwrap();
            assert!(thapi["enums"][group]["values"][name].is_string(), "{name} of {group}");
        }
    }
}
