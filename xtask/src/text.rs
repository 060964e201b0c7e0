//! Keeps text from a registry or an overlay as text in YAML and Markdown.

use std::fmt::{self, Write};

use crate::c::is_identifier;

/// Words that YAML 1.1, and so PyYAML and Ruby, read as booleans or as nothing.
const YAML_WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];

/// A YAML scalar that every reader takes for a string.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Yaml(pub String);

impl<T: Into<String>> From<T> for Yaml {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

impl fmt::Display for Yaml {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = &self.0;
        if is_identifier(text) && !YAML_WORDS.iter().any(|word| word.eq_ignore_ascii_case(text)) {
            return f.write_str(text);
        }
        f.write_char('"')?;
        for character in text.chars() {
            match character {
                '"' | '\\' => write!(f, "\\{character}")?,
                ' '..='~' => f.write_char(character)?,
                _ => write!(f, "\\U{:08X}", u32::from(character))?,
            }
        }
        f.write_char('"')
    }
}

/// Prose on one line, fit for a cell of a Markdown table.
pub fn markdown(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if "\\`*_[]<>|&~#!$".contains(character) {
            escaped.push('\\');
        }
        escaped.push(if character.is_control() { ' ' } else { character });
    }
    escaped
}

/// A code span on one line, fit for a cell of a Markdown table.
pub fn markdown_code(text: &str) -> String {
    let text = text.replace(char::is_control, " ").replace('`', "'").replace('|', "\\|");
    format!("`{text}`")
}
