//! The three forms of `clforge info` that are text.

use std::io::{Result, Write};

use anstyle::Style;
use clforge::cl::schema::GroupKind;
use clforge::cl::{ImageFormat, Value};
use clforge_trace::Printable;

use super::labels::{self, Unit};
use super::survey::{Answer, DeviceFacts, Formats, NO_PLATFORM, Property, Survey};

const BOLD: Style = Style::new().bold();
const VALUE_COLUMN: usize = 50;
const LINE_WIDTH: usize = 120;

pub fn tree(survey: &Survey, out: &mut impl Write) -> Result<()> {
    for platform in &survey.platforms {
        writeln!(out, "{BOLD}{}  {}{BOLD:#}", platform.index, name(&platform.properties))?;
        for (position, device) in platform.devices.iter().enumerate() {
            let branch = if position + 1 == platform.devices.len() { "`-" } else { "|-" };
            let name = name(&device.properties);
            writeln!(out, "{branch} {}:{}  {name}", platform.index, device.index)?;
        }
        platform.hint.iter().try_for_each(|hint| writeln!(out, "`- {}", Printable(hint)))?;
    }
    if survey.platforms.is_empty() {
        writeln!(out, "{NO_PLATFORM}")?;
    }
    Ok(())
}

pub fn raw(survey: &Survey, out: &mut impl Write) -> Result<()> {
    for platform in &survey.platforms {
        raw_properties(&platform.index.to_string(), &platform.properties, out)?;
        for device in &platform.devices {
            let owner = format!("{}:{}", platform.index, device.index);
            raw_properties(&owner, &device.properties, out)?;
            if let Some(Err(cause)) = &device.image_formats {
                raw_line(&owner, "image_formats", &failure(cause), out)?;
            }
            for Formats { image_type, access, formats } in formats_of(device) {
                let pair = |it: &ImageFormat| {
                    format!("{}:{}", it.image_channel_order, it.image_channel_data_type)
                };
                let list = shown(formats, |all| all.iter().map(pair).collect::<Vec<_>>().join(" "));
                raw_line(&owner, &format!("{image_type}:{access}"), &list, out)?;
            }
        }
    }
    if let Some(path) = &survey.loader_path {
        raw_line("loader", "path", &Printable(path).to_string(), out)?;
    }
    raw_properties("loader", &survey.loader, out)
}

fn raw_properties(owner: &str, properties: &[Property], out: &mut impl Write) -> Result<()> {
    properties.iter().try_for_each(|property| {
        let value = shown(&property.answer, plain);
        property.names.iter().try_for_each(|name| raw_line(owner, name, &value, out))
    })
}

fn raw_line(owner: &str, name: &str, value: &str, out: &mut impl Write) -> Result<()> {
    writeln!(out, "{}", format!("{owner:<6} {name:<56} {value}").trim_end())
}

pub fn grouped(survey: &Survey, out: &mut impl Write) -> Result<()> {
    for platform in &survey.platforms {
        writeln!(out, "{BOLD}Platform {}: {}{BOLD:#}", platform.index, name(&platform.properties))?;
        by_section(&platform.properties).into_iter().try_for_each(|it| property(it, out))?;
        platform.hint.iter().try_for_each(|hint| writeln!(out, "\n    {}", Printable(hint)))?;
        for device in &platform.devices {
            let name = name(&device.properties);
            writeln!(out, "\n{BOLD}Device {}:{}: {name}{BOLD:#}", platform.index, device.index)?;
            let section = |property: &Property| labels::section(property.names[0]);
            for group in by_section(&device.properties).chunk_by(|a, b| section(a) == section(b)) {
                writeln!(out, "  {BOLD}{:?}{BOLD:#}", section(group[0]))?;
                group.iter().try_for_each(|it| property(it, out))?;
            }
            image_formats(device, out)?;
        }
        writeln!(out)?;
    }
    if survey.platforms.is_empty() {
        writeln!(out, "{NO_PLATFORM}\n")?;
    }
    let path = survey.loader_path.as_deref().unwrap_or("unknown");
    writeln!(out, "{BOLD}Loader: {}{BOLD:#}", Printable(path))?;
    survey.loader.iter().try_for_each(|it| property(it, out))
}

fn by_section(properties: &[Property]) -> Vec<&Property> {
    let mut sorted: Vec<_> = properties.iter().collect();
    sorted.sort_by_key(|it| (labels::section(it.names[0]), labels::rank(it.names[0])));
    sorted
}

fn property(property: &Property, out: &mut impl Write) -> Result<()> {
    let name = property.names[0];
    let text = shown(&property.answer, |value| readable(value, labels::unit(name)));
    row(&labels::label(name), &text, out)
}

/// A long value goes on below itself.
fn row(label: &str, text: &str, out: &mut impl Write) -> Result<()> {
    let mut line = format!("    {label:<0$} ", VALUE_COLUMN - 6);
    let text = if text.trim().is_empty() { "none" } else { text };
    for word in text.split_whitespace() {
        if line.len() + word.len() >= LINE_WIDTH && line.len() >= VALUE_COLUMN {
            writeln!(out, "{line}")?;
            line = " ".repeat(VALUE_COLUMN - 1);
        }
        line = line + " " + word;
    }
    writeln!(out, "{line}")
}

/// Most kinds of image have the same formats, so each distinct list is shown once.
fn image_formats(device: &DeviceFacts, out: &mut impl Write) -> Result<()> {
    if let Some(Err(cause)) = &device.image_formats {
        return writeln!(out, "  {BOLD}Image formats{BOLD:#}\n    {}", failure(cause));
    }
    let short = |name: String| name.replace("CL_MEM_OBJECT_", "").replace("CL_MEM_", "");
    let mut rest: Vec<_> = formats_of(device).iter().collect();
    while let Some(&first) = rest.first() {
        let same: Vec<_> = rest.extract_if(.., |it| it.formats == first.formats).collect();
        writeln!(out, "  {BOLD}Image formats{BOLD:#}")?;
        for kind in same.chunk_by(|a, b| a.image_type == b.image_type) {
            let accesses: Vec<_> = kind.iter().map(|it| short(it.access.to_string())).collect();
            let label = format!("For {}", short(kind[0].image_type.to_string()));
            row(&label, &accesses.join(", "), out)?;
        }
        let mut formats = first.formats.clone().unwrap_or_default();
        formats.sort_by_key(|it| (it.image_channel_order.raw(), it.image_channel_data_type.raw()));
        if formats.is_empty() {
            row("Formats", &shown(&first.formats, |_| String::new()), out)?;
        }
        for order in formats.chunk_by(|a, b| a.image_channel_order == b.image_channel_order) {
            let types = order.iter().map(|it| it.image_channel_data_type.to_string());
            let types = types.collect::<Vec<_>>().join(", ").replace("CL_", "");
            row(&order[0].image_channel_order.to_string(), &types, out)?;
        }
    }
    Ok(())
}

fn formats_of(device: &DeviceFacts) -> &[Formats] {
    device.image_formats.as_ref().and_then(|answer| answer.as_deref().ok()).unwrap_or_default()
}

fn name(properties: &[Property]) -> String {
    let is_name = |it: &&Property| ["CL_PLATFORM_NAME", "CL_DEVICE_NAME"].contains(&it.names[0]);
    properties.iter().find(is_name).map(|it| shown(&it.answer, plain)).unwrap_or_default()
}

fn shown<T>(answer: &Answer<T>, show: impl Fn(&T) -> String) -> String {
    answer.as_ref().map_or_else(|cause| failure(cause), show)
}

fn failure(cause: &str) -> String {
    format!("<error: {}>", Printable(cause))
}

/// Text without quotes, and lists without brackets.
fn plain(value: &Value) -> String {
    match (value, value.get("name"), value.get("version")) {
        (_, Some(name), Some(version)) => format!("{}:{version}", plain(name)),
        (Value::Text(text), ..) => Printable(&text.to_string_lossy()).to_string(),
        (Value::List(items), ..) => items.iter().map(plain).collect::<Vec<_>>().join(" "),
        (Value::Bytes(bytes), ..) => bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
        _ => value.to_string(),
    }
}

fn readable(value: &Value, unit: Option<Unit>) -> String {
    match (value, unit) {
        (Value::Unsigned(number), Some(unit)) => unit.show(*number),
        (Value::List(items), Some(Unit::Suffix(suffix))) if !items.is_empty() => {
            format!("{} {suffix}", readable(value, None))
        }
        (Value::List(items), _) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        (Value::Constant(constant), _) => match (constant.group().kind, constant.bits()) {
            (GroupKind::Bool, 0) => "no".to_owned(),
            (GroupKind::Bool, 1) => "yes".to_owned(),
            (GroupKind::Flags, 0) => String::new(),
            _ => constant.to_string().replace(" |", ","),
        },
        (Value::Handle(0), _) => String::new(),
        (Value::Text(_), _) => plain(value).replace(';', "; "),
        _ => plain(value),
    }
}
