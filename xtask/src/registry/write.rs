//! Writes some of a registry's items as a fragment. It holds their facts, and none of the prose.

use std::collections::HashSet;

use quick_xml::escape::escape;

use super::{Command, Definition, Provider, Registry};
use crate::c::{Declaration, Expression};

impl Registry {
    /// What goes inside `<registry>`, for the types, constants, macros and commands in `names`.
    pub fn fragment(&self, names: &HashSet<&str>) -> Vec<String> {
        let wanted = |name: &String| names.contains(name.as_str());
        let types = self.types.iter().filter(|(name, _)| wanted(name));
        let mut types: Vec<_> =
            types.flat_map(|(name, it)| declare(name, &it.definition)).collect();
        for (name, declared) in self.macros.iter().filter(|(name, _)| wanted(name)) {
            let params = declared.params.join(", ");
            types.push(define(&format!("#define {name}({params}) {}", declared.body)));
        }

        let mut lines = Vec::new();
        let mut in_blocks = HashSet::new();
        for block in &self.blocks {
            let members = block.constants.iter().filter(|it| wanted(it) && in_blocks.insert(*it));
            let members = members.filter_map(|name| {
                let value = self.constants.get(name)?.value.to_string();
                Some(format!(r#"<enum name="{}" value="{}"/>"#, escape(name), escape(value)))
            });
            let bitmask = if block.bitmask { r#" type="bitmask""# } else { "" };
            let range = if block.range { r#" start="0""# } else { "" };
            let attributes = format!("{}{bitmask}{range}", attribute("name", &block.name));
            lines.extend(element("enums", &attributes, members.collect()));
        }
        let defined = self.constants.iter().filter(|(it, _)| wanted(it) && !in_blocks.contains(it));
        types.extend(defined.map(|(name, constant)| define_constant(name, &constant.value)));
        lines.splice(..0, element("types", "", types));

        let commands = self.commands.iter().filter(|(name, _)| wanted(name));
        lines.extend(element("commands", "", commands.flat_map(command).collect()));
        let mut extensions = Vec::new();
        for (name, provider) in &self.providers {
            let list = if provider.version.is_some() { &mut lines } else { &mut extensions };
            list.extend(self.provider(name, provider, names));
        }
        lines.extend(element("extensions", "", extensions));
        lines
    }

    fn provider(&self, name: &str, provider: &Provider, names: &HashSet<&str>) -> Vec<String> {
        let item = |name: &String| {
            let tag = match name {
                _ if self.commands.contains_key(name) => "command",
                _ if self.constants.contains_key(name) => "enum",
                _ => "type",
            };
            format!("<{tag}{}/>", attribute("name", name))
        };
        let requires = provider.requires.iter().flat_map(|require| {
            let wanted = require.names.iter().filter(|(name, _)| names.contains(name.as_str()));
            let items = wanted.map(|(name, _)| item(name)).collect();
            element("require", &attribute("comment", &require.label), items)
        });
        let optional = [
            ("number", provider.version.as_deref()),
            ("revision", provider.revision.as_deref()),
            ("experimental", provider.experimental.then_some("true")),
        ];
        let present = optional.into_iter().filter_map(|(key, value)| Some(attribute(key, value?)));
        let attributes: String = [attribute("name", name)].into_iter().chain(present).collect();
        let tag = if provider.version.is_some() { "feature" } else { "extension" };
        element(tag, &attributes, requires.collect())
    }
}

fn declare(name: &str, definition: &Definition) -> Vec<String> {
    match definition {
        Definition::Foreign => vec![format!("<type{}/>", attribute("name", name))],
        Definition::Typedef(target) => {
            let declared =
                Declaration { name: Some(name.to_owned()), c_type: target.clone(), extent: None };
            vec![define(&format!("typedef {declared};"))]
        }
        Definition::Struct(members) => {
            let members = members.iter().map(|it| text("member", &Declaration::member(it)));
            let attributes = attribute("category", "struct") + &attribute("name", name);
            element("type", &attributes, members.collect())
        }
    }
}

fn define_constant(name: &str, value: &Expression) -> String {
    define(&match value {
        Expression::ByPointerWidth(narrow, wide) => format!(
            "#if INTPTR_MAX == INT32_MAX #define {name} {narrow} #else #define {name} {wide} #endif"
        ),
        _ => format!("#define {name} {value}"),
    })
}

fn command((name, command): (&String, &Command)) -> Vec<String> {
    let proto = text("proto", &format!("{} {name}", command.returns));
    let params = command.declarations().map(|param| text("param", &param.to_string()));
    element("command", "", [proto].into_iter().chain(params).collect())
}

fn define(c_text: &str) -> String {
    format!(r#"<type category="define">{}</type>"#, escape(c_text))
}

fn text(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>", escape(text))
}

fn attribute(name: &str, value: &str) -> String {
    format!(r#" {name}="{}""#, escape(value))
}

/// An element without children is left out.
fn element(tag: &str, attributes: &str, children: Vec<String>) -> Vec<String> {
    if children.is_empty() {
        return children;
    }
    let children = children.into_iter().map(|line| format!("    {line}"));
    let open = [format!("<{tag}{attributes}>")].into_iter();
    open.chain(children).chain([format!("</{tag}>")]).collect()
}
