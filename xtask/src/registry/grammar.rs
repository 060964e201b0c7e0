//! Which elements and attributes a registry may have. Anything else could hold a fact that would
//! be lost in silence, so it stops generation.

use super::xml::{Element, WHAT_TO_GIVE};
use crate::problem::{Problem, Problems, Result};
use crate::source::is_tag;

/// Parent, element, and its attributes apart from `comment`.
const GRAMMAR: &[(&str, &str, &[&str])] = &[
    ("registry", "types", &[]),
    ("types", "type", &["category", "name", "requires"]),
    ("type", "name", &[]),
    ("type", "type", &[]),
    ("type", "member", &[]),
    ("member", "type", &[]),
    ("member", "name", &[]),
    ("member", "enum", &[]),
    // Old releases misspell one `comment`.
    ("registry", "enums", &["name", "type", "start", "end", "vendor", "commant"]),
    ("enums", "enum", &["name", "value", "bitpos"]),
    ("enums", "unused", &["start", "end", "vendor"]),
    ("registry", "commands", &[]),
    ("commands", "command", &["prefix", "suffix"]),
    ("command", "proto", &[]),
    ("command", "param", &[]),
    ("proto", "type", &[]),
    ("proto", "name", &[]),
    ("param", "type", &[]),
    ("param", "name", &[]),
    ("registry", "feature", &["api", "name", "number", "depends"]),
    ("registry", "extensions", &[]),
    ("extensions", "extension", EXTENSION),
    ("feature", "require", REQUIRE),
    ("extension", "require", REQUIRE),
    ("require", "require", REQUIRE),
    ("require", "type", &["name"]),
    ("require", "enum", &["name"]),
    ("require", "command", &["name", "requires"]),
];

const REQUIRE: &[&str] = &["condition", "depends", "feature"];
const EXTENSION: &[&str] = &[
    "name",
    "revision",
    "supported",
    "ratified",
    "depends",
    "requires",
    "condition",
    "experimental",
    "provisional",
    "promotedto",
    "obsoletedby",
    "deprecatedby",
];

pub fn check(root: &Element) -> Result<()> {
    check_is_opencl(root)?;
    let mut problems = Problems::default();
    check_children(root, &mut problems);
    problems.or(())
}

/// Khronos' other registries have the same root, and would give thousands of lesser errors.
fn check_is_opencl(root: &Element) -> std::result::Result<(), Problem> {
    if root.name != "registry" {
        let cause = format!("the document is a <{}>, not a <registry>", root.name);
        return Err(root.place.problem(cause, WHAT_TO_GIVE));
    }
    if root.attribute("retired_by").is_some_and(|release| !is_tag(release)) {
        return Err(root
            .place
            .problem("`retired_by` is not a release tag", "write it like v3.1.1"));
    }
    let features = root.children.iter().filter(|child| child.name == "feature");
    for (feature, api) in features.filter_map(|feature| Some((feature, feature.attribute("api")?)))
    {
        if api != "opencl" {
            let cause = format!("this registry describes the API `{api}`, not OpenCL");
            return Err(feature.place.problem(cause, WHAT_TO_GIVE));
        }
    }
    Ok(())
}

fn check_children(parent: &Element, problems: &mut Problems) {
    let remedy = "correct it; if Khronos added it, describe it in xtask/src/registry/grammar.rs";
    for child in parent.children.iter().filter(|child| child.name != "comment") {
        let rule = GRAMMAR.iter().find(|rule| rule.0 == parent.name && rule.1 == child.name);
        let Some((_, _, attributes)) = rule else {
            let cause = format!("unknown element <{}> in <{}>", child.name, parent.name);
            problems.push(child.place.problem(cause, remedy));
            continue;
        };
        for (name, _) in &child.attributes {
            if name != "comment" && !attributes.contains(&name.as_str()) {
                let cause = format!("unknown attribute `{name}` on <{}>", child.name);
                problems.push(child.place.problem(cause, remedy));
            }
        }
        check_children(child, problems);
    }
}
