//! The `main.rs` of an extracted project. Text from the trace gets there only as an escaped literal or comment.

use anyhow::{Result, bail};

use super::recipe::{self, Recipe};
use super::snapshot::{Shape, Snapshot, Storage, Value};
use crate::Options;
use crate::verify::{Param, Scalar, assumptions};

#[derive(Default)]
pub struct Code {
    pub main: String,
    /// The kernel's code, by file name.
    pub files: Vec<(String, Vec<u8>)>,
}

/// Appends a line to the body of `main`.
macro_rules! put {
    ($code:expr, $($format:tt)*) => {
        $code.main += &format!("    {}\n", format_args!($($format)*))
    };
}

/// The name of a memory's variable, and of its files.
pub fn variable(snapshot: &Snapshot, position: usize) -> String {
    match &snapshot.memory[position].param {
        Some(param) => format!("arg{}", param.index),
        None => format!("shared{position}"),
    }
}

impl Code {
    pub fn of(snapshot: &Snapshot, options: &Options, device: &str) -> Result<Self> {
        let (launch, kernel) = (snapshot.launch, &snapshot.kernel);
        let mut code = Self::default();
        code.program(&snapshot.recipe)?;
        put!(code, "let mut kernel = program.create_kernel({kernel:?})?;\n");
        code.memory(snapshot);
        code.launch(snapshot);
        let (verdict, data) = if !snapshot.has_output() {
            put!(code, "println!(\"the launch has ended\");");
            put!(code, "Ok(ExitCode::SUCCESS)");
            ("runs it, and compares nothing", "inputs")
        } else {
            code.checks(snapshot, options);
            ("exits with 1 unless the output is as expected", "expected output")
        };
        code.main = format!(
            "//! Launch {launch} of a recorded program: the kernel {kernel:?}, with its arguments as they were.\n\
             //!\n\
             //! `cargo run` {verdict}. `CLFORGE_DEVICE` chooses the device.\n\
             //! The {data} came from {device:?}.\n\n\
             #![allow(dead_code)]\n\n\
             mod numbers;\n\
             mod support;\n\n\
             use std::process::ExitCode;\n\n\
             use clforge::cl;\n\n\
             const TOLERANCE: numbers::Tolerance = numbers::{:?};\n\n\
             fn main() -> support::Result<ExitCode> {{\n    \
             let queue = clforge::Queue::open()?;\n\
             {}}}\n",
            options.tolerance, code.main
        );
        Ok(code)
    }

    /// Gives the expression that includes a new file.
    fn include(&mut self, code: &recipe::Code) -> Result<String> {
        let (kind, extension, bytes) = match code {
            recipe::Code::Source(text) => ("str", "cl", as_utf8(text).into_bytes()),
            recipe::Code::Il(bytes) => ("bytes", "spv", bytes.clone()),
            recipe::Code::Binary(bytes) => ("bytes", "bin", bytes.clone()),
            recipe::Code::Linked(_) => bail!("one of its headers is no source"),
        };
        let number = Some(self.files.len() + 1).filter(|number| *number > 1);
        let name =
            format!("kernel{}.{extension}", number.map(|it| it.to_string()).unwrap_or_default());
        let expression = format!("include_{kind}!(\"../{name}\")");
        self.files.push((name, bytes));
        Ok(expression)
    }

    fn program(&mut self, recipe: &Recipe) -> Result<()> {
        put!(self, "let context = queue.context();");
        // The program reloaded a compiled object or a library, and built that.
        if !recipe.headers.is_empty()
            || recipe.options.split_whitespace().any(|it| it == "-create-library")
        {
            let mut linked = recipe.clone();
            linked.code = recipe::Code::Linked(vec![recipe.clone()]).into();
            linked.options.clear();
            return self.make(&linked, "program");
        }
        self.make(recipe, "program")?;
        if !matches!(*recipe.code, recipe::Code::Linked(_)) {
            put!(self, "program.build_program(&[], {:?}, None)?;", recipe.options);
        }
        Ok(())
    }

    /// Makes a program under this name, and links it if it has parts.
    fn make(&mut self, recipe: &Recipe, name: &str) -> Result<()> {
        let recipe::Code::Linked(parts) = &*recipe.code else { return self.load(recipe, name) };
        let names: Vec<_> = (0..parts.len()).map(|index| format!("{name}_{index}")).collect();
        for (part, name) in parts.iter().zip(&names) {
            self.make(part, name)?;
            if matches!(*part.code, recipe::Code::Source(_) | recipe::Code::Il(_)) {
                let headers: Vec<_> =
                    (0..part.headers.len()).map(|at| format!("{name}_header{at}")).collect();
                part.headers
                    .iter()
                    .zip(&headers)
                    .try_for_each(|((_, it), name)| self.load(it, name))?;
                let paths: Vec<_> = part.headers.iter().map(|(path, _)| path).collect();
                let (options, headers) = (&part.options, headers.join(", "));
                put!(
                    self,
                    "{name}.compile_program(&[], {options:?}, &[{headers}], &{paths:?}, None)?;"
                );
            }
        }
        let (options, names) = (&recipe.options, names.join(", "));
        put!(self, "let {name} = context.link_program(&[], {options:?}, &[{names}], None)?;");
        Ok(())
    }

    fn load(&mut self, recipe: &Recipe, name: &str) -> Result<()> {
        let file = self.include(&recipe.code)?;
        let call = match *recipe.code {
            recipe::Code::Source(_) => format!("context.create_program_with_source(&[{file}])?"),
            recipe::Code::Il(_) => format!("unsafe {{ context.create_program_with_il({file}) }}?"),
            _ => format!(
                "unsafe {{ context.create_program_with_binary(&[queue.device().clone()], &[{file}]) }}?.0"
            ),
        };
        if call.starts_with("unsafe") {
            put!(self, "// SAFETY: the recorded program gave its driver the same code.");
        }
        put!(self, "let {name} = {call};");
        for (id, value) in &recipe.constants {
            put!(self, "{name}.set_program_specialization_constant({id}, &{value:?})?;");
        }
        Ok(())
    }

    fn memory(&mut self, snapshot: &Snapshot) {
        let all =
            snapshot.memory.iter().enumerate().map(|(at, memory)| (variable(snapshot, at), memory));
        let mut moves = Vec::new();
        for (name, memory) in all.clone() {
            if let Storage::Shared { address, .. } = memory.storage {
                let (kind, bytes) = ("clforge::SvmKind::CoarseGrained", memory.bytes);
                put!(self, "let {name} = clforge::Svm::<u8>::zeroed(&queue, {kind}, {bytes})?;");
                moves.push(format!(
                    "support::Move {{ from: {address:#x}, bytes: {bytes}, to: {name}.as_ptr() }}"
                ));
            }
        }
        if !moves.is_empty() {
            put!(self, "let moves = [\n        {},\n    ];", moves.join(",\n        "));
        }
        for (name, memory) in all {
            let data = load(snapshot, &name, "in");
            match &memory.storage {
                Storage::Shared { .. } => put!(self, "{name}.write(0, {data})?;"),
                Storage::Buffer(_) => {
                    put!(self, "let {name} = clforge::Buffer::from_slice(&queue, {data})?;")
                }
                Storage::Image(_, Shape { kind, format, pixel_bytes, sides }) => {
                    let (order, channel) =
                        (format.image_channel_order, format.image_channel_data_type);
                    put!(self, "let format = [\"{kind}\", \"{order}\", \"{channel}\"];");
                    put!(
                        self,
                        "let {name} = support::image::<{pixel_bytes}>(&queue, format, {sides:?}, {data})?;"
                    );
                }
            }
        }
        for (Param { index, .. }, value) in
            snapshot.args.iter().map(|(param, value)| (&**param, value))
        {
            match value {
                &Value::Object(whole, Some([origin, size])) => {
                    let whole = variable(snapshot, whole);
                    put!(
                        self,
                        "let part{index} = {whole}.sub_buffer({origin}..{})?;",
                        origin + size
                    );
                }
                Value::Sampler { is_normalized, addressing, filter } => {
                    let modes = format!("\"{addressing}\".parse()?, \"{filter}\".parse()?");
                    put!(
                        self,
                        "let sampler{index} = context.create_sampler({is_normalized}, {modes})?;"
                    );
                }
                _ => {}
            }
        }
    }

    fn launch(&mut self, snapshot: &Snapshot) {
        self.main.push('\n');
        put!(self, "// SAFETY: these are the arguments that the recorded program gave the kernel.");
        put!(self, "unsafe {{");
        for (param, value) in &snapshot.args {
            let index = param.index;
            let plain = |value: String| format!("set_kernel_arg({index}, cl::ArgValue::{value})");
            let call = match value {
                Value::Bytes(bytes) => {
                    plain(format!("Bytes(&{})", literal(snapshot, param, bytes)))
                }
                Value::Local(size) => plain(format!("Local({size})")),
                Value::Null => plain("Mem(None)".to_owned()),
                Value::Sampler { .. } => plain(format!("Sampler(&sampler{index})")),
                Value::Object(_, Some(_)) => plain(format!("Mem(Some(part{index}.as_cl()))")),
                Value::Object(at, None) => {
                    plain(format!("Mem(Some({}.as_cl()))", variable(snapshot, *at)))
                }
                Value::Pointer(at, offset) => {
                    let name = variable(snapshot, *at);
                    format!(
                        "set_kernel_arg_svm_pointer({index}, {name}.as_ptr().add({offset}).cast())"
                    )
                }
            };
            if !param.name.is_empty() {
                put!(
                    self,
                    "    // {} {}",
                    param.type_name.escape_debug(),
                    param.name.escape_debug()
                );
            }
            put!(self, "    kernel.{call}?;");
        }
        if shared_count(snapshot) > 0 {
            put!(
                self,
                "    let all = moves.iter().map(|it| cl::Address(it.to.expose_provenance() as u64));"
            );
            put!(
                self,
                "    kernel.set_kernel_exec_info(cl::KernelExecInfo::SVM_PTRS, &all.collect())?;"
            );
        }
        let [offset, global, local] = snapshot.range.clone();
        let dimensions = offset.as_ref().or(local.as_ref()).map_or(1, Vec::len);
        let [offset, local] = [offset, local]
            .map(|it| it.map_or("None".to_owned(), |it| format!("Some(&{it:?}[..])")));
        put!(
            self,
            "    let (offset, global, local) = ({offset}, &{:?}, {local});",
            global.unwrap_or(vec![0; dimensions])
        );
        put!(
            self,
            "    queue.as_cl().enqueue_nd_range_kernel(&kernel, offset, global, local, cl::NoEvent::NOW)?;"
        );
        put!(self, "}}");
        put!(self, "queue.finish()?;\n");
    }

    fn checks(&mut self, snapshot: &Snapshot, options: &Options) {
        put!(self, "let agreements = [");
        for (position, memory) in snapshot.memory.iter().enumerate().filter(|(_, it)| it.is_written)
        {
            let name = variable(snapshot, position);
            let what = match &memory.param {
                Some(param) if !param.name.is_empty() => format!("{name} (`{}`)", param.name),
                _ => name.clone(),
            };
            let is_image = matches!(memory.storage, Storage::Image(..));
            let (kernel, param) = (&snapshot.kernel, memory.param.as_deref());
            let settled = assumptions::settle(&options.assumptions, memory.scalar, kernel, param);
            let scalar = memory.scalar.filter(|_| is_image).or(settled).unwrap_or(Scalar::Bits);
            let is_triple = memory.scalar == Some(scalar) && holds_triples(snapshot, position);
            let flat = if is_image { ".concat()" } else { "" };
            put!(self, "    support::check(");
            put!(self, "        {what:?},");
            put!(self, "        numbers::Scalar::{scalar:?},");
            put!(self, "        {is_triple},");
            put!(self, "        TOLERANCE,");
            put!(self, "        [{}, &{name}.to_vec()?{flat}],", load(snapshot, &name, "expected"));
            put!(self, "    ),");
        }
        put!(self, "];");
        put!(
            self,
            "Ok(if agreements.contains(&false) {{ ExitCode::FAILURE }} else {{ ExitCode::SUCCESS }})"
        );
    }
}

/// Whether the kernel writes a memory only as vectors of three, of one width.
fn holds_triples(snapshot: &Snapshot, position: usize) -> bool {
    let mut writers = snapshot
        .args
        .iter()
        .filter(|(param, value)| {
            !param.is_constant
                && matches!(value, Value::Object(at, _) | Value::Pointer(at, _) if *at == position)
        })
        .peekable();
    let width = snapshot.memory[position].scalar.map(Scalar::size);
    writers.peek().is_some()
        && writers.all(|(param, _)| param.is_triple() && param.scalar.map(Scalar::size) == width)
}

fn shared_count(snapshot: &Snapshot) -> usize {
    snapshot.memory.iter().filter(|memory| matches!(memory.storage, Storage::Shared { .. })).count()
}

fn load(snapshot: &Snapshot, name: &str, extension: &str) -> String {
    let moves = if shared_count(snapshot) > 0 { "moves" } else { "[]" };
    format!("&support::load(\"{name}.{extension}\", &{moves})?")
}

/// An expression for the bytes of a value: a number where that is exact.
fn literal(snapshot: &Snapshot, param: &Param, bytes: &[u8]) -> String {
    let is_pointer = |word: &[u8; 8]| {
        snapshot.memory.iter().any(|memory| match memory.storage {
            Storage::Shared { address, .. } => {
                usize::from_ne_bytes(*word).wrapping_sub(address) <= memory.bytes
            }
            _ => false,
        })
    };
    if bytes.as_chunks().0.iter().any(is_pointer) {
        return format!("support::moved(vec!{bytes:?}, &moves)");
    }
    let scalar = param
        .scalar
        .filter(|scalar| scalar.size() == bytes.len() && !param.type_name.contains('*'));
    let (bits, width) = (Scalar::bits(bytes), 8 * bytes.len());
    let (letter, scalar) = match scalar {
        Some(scalar @ Scalar::Float(4 | 8)) if scalar.real(bits).is_some_and(f64::is_finite) => {
            ('f', scalar)
        }
        Some(scalar @ Scalar::Signed(_)) => ('i', scalar),
        Some(scalar @ Scalar::Unsigned(_)) => ('u', scalar),
        _ => return format!("{bytes:?}"),
    };
    format!("{letter}{width}::to_ne_bytes({})", scalar.show(bits))
}

/// Other bytes become C's octal escapes, which mean the same in a literal and nothing in a comment.
fn as_utf8(source: &[u8]) -> String {
    let mut text = String::new();
    for chunk in source.utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|byte| format!("\\{byte:o}")));
    }
    text
}
