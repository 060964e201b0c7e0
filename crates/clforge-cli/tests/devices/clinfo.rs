//! Every property that `clinfo --raw` reports, against `clforge info --raw`.

use std::collections::{BTreeSet, HashMap};

use clforge_api::Version;
use clforge_test_support::{Driver, require, run, tool};

use crate::harness::clforge;

/// The driver, or all, and the name. `docs/devices.md` gives the reasons too.
const EXPLAINED: &[(Option<Driver>, &str)] = &[
    // A property of a kernel, which clinfo builds for the purpose.
    (None, "CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE"),
    // clinfo leaves out CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, which PoCL sets for doubles too.
    (Some(Driver::Pocl), "CL_DEVICE_DOUBLE_FP_CONFIG"),
    (Some(Driver::Pocl7), "CL_DEVICE_DOUBLE_FP_CONFIG"),
    // The extension is experimental. Bit 3 has lost its name since clinfo's release, and bit 4 has got one.
    (Some(Driver::Pocl), "CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR"),
    (Some(Driver::Pocl7), "CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR"),
];

/// A line is a name and its value, perhaps after a word that says whose they are.
fn properties(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter_map(|line| {
        let (before, _) = line.split_once("CL_")?;
        let rest = &line[before.len()..];
        (before.split_whitespace().count() <= 1).then(|| rest.split_once(' ').unwrap_or((rest, "")))
    })
}

/// The words of a value, in one notation for numbers, versions, flags and identifiers.
fn words(name: &str, value: &str) -> Vec<String> {
    let word = |word: &str| {
        let (label, last) = word.rsplit_once(':').unwrap_or(("", word));
        let hex = last.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
        let last = match hex {
            Some(bits) if name.contains("VERSION") || !label.is_empty() => {
                Version::from_raw(bits as u32).to_string()
            }
            Some(number) => number.to_string(),
            None if name.contains("UID") => last.replace('-', ""),
            None => last.to_owned(),
        };
        format!("{label}:{last}")
    };
    let all = value.split_whitespace().filter(|word| *word != "|").map(word);
    // clinfo leaves an empty set of flags blank, and has a name for an empty list.
    let mut all: Vec<_> = all.filter(|word| word != ":0" && word != ":CL_NONE").collect();
    if value.contains("CL_") {
        all.sort();
    }
    all
}

fn compare(driver: Driver) {
    // PoCL's memory size would follow what is free.
    let environment = require!(driver.environment()).with("POCL_MEMORY_LIMIT", "1");
    let theirs = run(environment.command(require!(tool("clinfo"))).arg("--raw")).stdout;
    let ours = run(&mut clforge(&environment, &["info", "--raw"])).stdout;
    let ours: HashMap<_, _> = properties(&ours).collect();

    let differs = |(name, value): &(&str, &str)| {
        ours.get(name).is_none_or(|our| words(name, our) != words(name, value))
    };
    let explained = EXPLAINED.iter().filter(|(on, _)| on.is_none_or(|on| on == driver));
    let explained: BTreeSet<_> = explained.map(|(_, name)| *name).collect();
    let unexplained: Vec<_> = properties(&theirs)
        .filter(|property| differs(property) && !explained.contains(property.0))
        .map(|(name, value)| {
            format!(
                "{name}: {:?}, but ours is {:?}",
                value.trim(),
                ours.get(name).map(|it| it.trim())
            )
        })
        .collect();
    assert!(unexplained.is_empty(), "on {driver}:\n{}", unexplained.join("\n"));
    assert!(properties(&theirs).count() > 75, "clinfo reported little on {driver}:\n{theirs}");
}

#[test]
fn each_property_of_clinfo_is_the_same_or_explained() {
    std::thread::scope(|scope| {
        for driver in Driver::ALL {
            let thread = std::thread::Builder::new().name(format!("clinfo on {driver}"));
            thread.spawn_scoped(scope, move || compare(driver)).unwrap();
        }
    });
}
