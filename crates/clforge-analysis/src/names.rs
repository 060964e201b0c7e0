//! How kernels and processes are named.

use std::borrow::Cow;

use clforge_trace::Process;

/// Undoes C++'s mangling. SYCL names a kernel after the type information of its class.
pub fn demangled(name: &str) -> Cow<'_, str> {
    let symbol = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name).ok()).flatten();
    let mut text = Bounded(String::new());
    match symbol.map(|symbol| symbol.structured_demangle(&mut text, &Default::default())) {
        Some(Ok(())) => text.0.trim_start_matches("typeinfo name for ").to_owned().into(),
        _ => name.into(),
    }
}

/// A short symbol can stand for a text of exponential length.
struct Bounded(String);

impl std::fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.push_str(text);
        if self.0.len() > 1 << 16 { Err(std::fmt::Error) } else { Ok(()) }
    }
}

/// The program's name, without its folder.
pub fn program_name(process: &Process) -> &str {
    process.command_line().next().and_then(|path| path.rsplit('/').next()).unwrap_or("process")
}

/// Such as `saxpy (rank 3, pid 4711 on node7)`.
pub fn process_name(process: &Process) -> String {
    let rank = process.rank().map(|rank| format!("rank {rank}, ")).unwrap_or_default();
    format!("{} ({rank}pid {} on {})", program_name(process), process.pid(), process.host())
}

/// A short name that means nothing to a file system or a shell.
pub fn file_name(text: &str) -> String {
    let words =
        text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("-");
    name.truncate(60);
    if name.is_empty() { "unnamed".to_owned() } else { name.trim_end_matches('-').to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_names_are_plain() {
        let names =
            ["Intel(R) Arc(TM)", "../../x", "-rf\n$(a)", "..", &"ab ".repeat(99)].map(file_name);
        assert_eq!(names[..4], ["Intel-R-Arc-TM", "x", "rf-a", "unnamed"]);
        assert_eq!(names[4], ["ab"; 20].join("-"));
    }

    #[test]
    fn demangles_only_what_is_mangled() {
        assert_eq!(demangled("_ZTSZ4mainE5saxpy"), "main::saxpy");
        assert_eq!(demangled("_Z5scaleIfEvPT_"), "void scale<float>(float*)");
        for plain in ["f", "saxpy", "_Zebra"] {
            assert_eq!(demangled(plain), plain);
        }
    }
}
