//! The text that tells a reader how the events are laid out.

use std::time::Duration;

use super::layout::{Field, Integer, Layout, Type};
use super::{FIRST_CALL_ID, PROFILING_ID, RESULTS_ID};

const PREAMBLE: &str = r#"/* CTF 1.8 */

typealias integer { size = 32; align = 8; signed = false; } := uint32_t;
typealias integer { size = 32; align = 8; signed = true; } := int32_t;
typealias integer { size = 64; align = 8; signed = false; } := uint64_t;
typealias integer { size = 64; align = 8; signed = false; base = 16; } := handle_t;
typealias integer { size = 8; align = 8; signed = false; encoding = UTF8; } := text_t;

trace {
    major = 1;
    minor = 8;
    byte_order = le;
    packet.header := struct { uint32_t magic; };
};
"#;

const STREAM: &str = r#"
typealias integer { size = 64; align = 8; signed = false; map = clock.monotonic.value; } := timestamp_t;

stream {
    packet.context := struct {
        timestamp_t timestamp_begin;
        timestamp_t timestamp_end;
        uint64_t content_size;
        uint64_t packet_size;
    };
    event.header := struct { uint32_t id; timestamp_t timestamp; };
    event.context := struct { int32_t _vpid; int32_t _vtid; };
};
"#;

pub fn text(host: &str, since_1970: Duration, layouts: &[Layout]) -> String {
    let host = host.replace(|letter: char| letter.is_control() || "\"\\".contains(letter), "_");
    let (seconds, nanoseconds) = (since_1970.as_secs(), since_1970.subsec_nanos());
    let mut text = format!(
        r#"{PREAMBLE}
env {{
    hostname = "{host}";
    domain = "ust";
    tracer_name = "clforge";
}};

clock {{
    name = monotonic;
    freq = 1000000000;
    offset_s = {seconds};
    offset = {nanoseconds};
    absolute = true;
}};
{STREAM}"#
    );
    text.extend(profiling());
    for (layout, entry_id) in layouts.iter().zip((FIRST_CALL_ID..).step_by(2)) {
        let name = identifier(layout.name);
        for (id, suffix, fields) in
            [(entry_id, "entry", &layout.entry), (entry_id + 1, "exit", &layout.exit)]
        {
            text += &event(
                id,
                &format!("lttng_ust_opencl:{name}_{suffix}"),
                fields.iter().flat_map(declarations),
            );
        }
    }
    text
}

fn profiling() -> [String; 2] {
    let started = ["int32_t _status", "handle_t _event"].map(String::from);
    let outcome = ["handle_t _event", "int32_t _event_command_exec_status"].map(String::from);
    let times = ["queued", "submit", "start", "end"]
        .map(|time| [format!("int32_t _{time}_status"), format!("uint64_t _{time}")]);
    let results = outcome.into_iter().chain(times.into_iter().flatten());
    [
        event(PROFILING_ID, "lttng_ust_opencl_profiling:event_profiling", started),
        event(RESULTS_ID, "lttng_ust_opencl_profiling:event_profiling_results", results),
    ]
}

fn event(id: u32, name: &str, fields: impl IntoIterator<Item = String>) -> String {
    let fields: String = fields.into_iter().map(|field| format!("        {field};\n")).collect();
    format!(
        "\nevent {{\n    name = \"{name}\";\n    id = {id};\n    fields := struct {{\n{fields}    }};\n}};\n"
    )
}

/// A reader takes one underscore off each name, which keeps `event` and the like apart from keywords.
fn declarations(field: &Field) -> Vec<String> {
    let name = identifier(&field.name);
    let sequence = |of: &str| {
        vec![format!("uint32_t __{name}_length"), format!("{of} _{name}[__{name}_length]")]
    };
    match field.type_ {
        Type::Integer(of) => vec![format!("{} _{name}", integer(of))],
        Type::Array(of, count) => vec![format!("{} _{name}[{count}]", integer(of))],
        Type::Sequence(of) => sequence(&integer(of)),
        Type::Block => sequence("text_t"),
        Type::String => vec![format!("string _{name}")],
    }
}

fn integer(Integer { bytes, is_signed, is_hex }: Integer) -> String {
    let (bits, base) = (8 * bytes, if is_hex { 16 } else { 10 });
    format!("integer {{ size = {bits}; align = 8; signed = {is_signed}; base = {base}; }}")
}

/// Names come from the trace's own schema, which may be anything.
fn identifier(name: &str) -> String {
    name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
}
