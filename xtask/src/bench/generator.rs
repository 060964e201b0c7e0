//! How the generator's time and memory grow with the registry.

use std::collections::HashSet;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use toml::Value;

use super::{Bench, Table};
use crate::overlay::{self, Additions, Overlay};
use crate::problem::{Place, Problems, Result};
use crate::registry::Registry;
use crate::source::{self, Pins, decode};

const SCALE: usize = 10;

pub fn run(bench: &Bench, table: &mut Table) -> Result<()> {
    let copies = bench.scratch.path().join("copies");
    write_copies(bench.root, &copies)?;
    let generate = |is_large: &bool| {
        let out = bench.scratch.path().join("generated");
        let _ = fs::remove_dir_all(&out);
        let mut xtask = Command::new(env::current_exe()?);
        xtask.args(["gen", "--offline", "--out"]).arg(out);
        measure(if *is_large { xtask.arg("--overlay").arg(&copies) } else { &mut xtask })
    };
    let measured = |part: fn((f64, f64)) -> f64| {
        let measure = |is_large: &bool| generate(is_large).map(part).map_err(failed(&copies));
        bench.turns(&[false, true], measure).map(|turns| turns.best())
    };
    for (measure, unit, values) in [
        ("Time of gen", "s", measured(|(seconds, _)| seconds)?),
        ("Peak memory of gen", "MiB", measured(|(_, mib)| mib)?),
    ] {
        table.row(measure, "the real registry", format!("{:.2} {unit}", values[0]), String::new());
        let (result, ratio) = (format!("{:.2} {unit}", values[1]), values[1] / values[0]);
        table.row(measure, &format!("{SCALE} times its size"), result, format!("{ratio:.1} times"));
    }
    Ok(())
}

fn failed(path: &Path) -> impl Fn(io::Error) -> Problems {
    move |error| {
        Place::file(path).problem(error.to_string(), "see the messages above, if any").into()
    }
}

/// Seconds, and the most resident memory in MiB as Linux counts it.
fn measure(command: &mut Command) -> io::Result<(f64, f64)> {
    let start = Instant::now();
    let mut child = command.stdout(Stdio::null()).spawn()?;
    let mut peak = f64::NAN;
    while child.try_wait()?.is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        peak = kib.and_then(|kib| kib.trim().parse::<f64>().ok()).map_or(peak, |kib| kib / 1024.0);
        thread::sleep(Duration::from_millis(5));
    }
    match child.wait()?.success() {
        true => Ok((start.elapsed().as_secs_f64(), peak)),
        false => Err(io::Error::other("the generator failed")),
    }
}

/// Renamed copies of cl.xml and of the overlay, as if each were one vendor's.
fn write_copies(root: &Path, folder: &Path) -> Result<()> {
    let pins = Pins::load(root)?;
    let xml = source::release(root, &pins, &pins.default_release().tag, true)?;
    let files = overlay::read(root, &Additions::default())?;
    let (registry, overlay) = (Registry::read(&xml)?, Overlay::new(&files)?);

    // The core's types stay shared, so that their groups and methods grow too.
    let versions = registry.providers.values().filter(|provider| provider.version.is_some());
    let core: HashSet<&str> = versions.flat_map(|provider| provider.names()).collect();
    let provided = registry.providers.values().flat_map(|provider| provider.names());
    let provided: HashSet<&str> = provided.collect();
    let is_copied = |name: &&str| match registry.types.contains_key(*name) {
        true => {
            let has_facts = overlay.groups.get(name).is_some() || *name == "cl_icd_dispatch";
            name.starts_with("cl_") && provided.contains(name) && !core.contains(name) && !has_facts
        }
        false => !name.contains("_MAX_NAME_SIZE"),
    };
    let copied: HashSet<&str> = registry.names().map(String::as_str).filter(is_copied).collect();

    fs::create_dir_all(folder).map_err(failed(folder))?;
    for copy in 1..SCALE {
        let rename = |text: &str| {
            replace_words(text, |word| match word.trim_start_matches('_') {
                name if registry.providers.contains_key(name) => {
                    Some(format!("cl_x{copy}_{}", &name[3..]))
                }
                name if !copied.contains(name) => None,
                name if registry.commands.contains_key(name) => Some(format!("{word}X{copy}")),
                name if registry.types.contains_key(name) => Some(format!("{word}_x{copy}")),
                _ => Some(format!("{word}_X{copy}")),
            })
        };
        let fragment = rename(&decode(&xml.bytes))
            .replace("<feature api=", "<extensions><extension supported=")
            .replace(" number=\"", " ratified=\"")
            .replace("</feature>", "</extension></extensions>");
        fs::write(folder.join(format!("{copy}.xml")), fragment).map_err(failed(folder))?;
        for (index, file) in files.iter().filter(|file| !file.is_fragment).enumerate() {
            let text = decode(&file.bytes);
            let parse = |text: &str| text.parse::<toml::Table>().expect("the overlay has read it");
            let mut facts = parse(&rename(&text));
            keep_new(&mut facts, &parse(&text), false);
            facts.insert("former".to_owned(), true.into());
            let path = folder.join(format!("{copy}-{index}.toml"));
            fs::write(path, facts.to_string()).map_err(failed(folder))?;
        }
    }
    Ok(())
}

fn replace_words(text: &str, new_name: impl Fn(&str) -> Option<String>) -> String {
    let ends_word = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let replace = |part: &str| {
        let (word, end) = part.split_at(part.find(ends_word).unwrap_or(part.len()));
        new_name(word).unwrap_or_else(|| word.to_owned()) + end
    };
    text.split_inclusive(ends_word).map(replace).collect()
}

/// Drops the entries whose names the original has too.
fn keep_new(copy: &mut toml::Table, original: &toml::Table, is_roles: bool) {
    copy.retain(|key, value| match (value, original.get(key)) {
        (_, None) => true,
        (Value::Table(inner), Some(Value::Table(original))) => {
            keep_new(inner, original, key == "roles");
            !inner.is_empty()
        }
        // Only a role's list of commands is new under an old name.
        (Value::Array(_), _) => is_roles,
        _ => false,
    });
}
