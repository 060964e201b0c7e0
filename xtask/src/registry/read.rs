//! Fills a [`Registry`] from a tree that has passed the grammar.

use indexmap::IndexMap;

use super::xml::Element;
use super::{Block, Command, Constant, Definition, Macro, Provider, Registry, Require, Type};
use crate::c::{self, Declaration, Define, Expression, Parsed};
use crate::problem::{Place, Problem, Problems, Result};

type Step<T = ()> = std::result::Result<T, Problem>;

pub fn registry(root: &Element) -> Result<Registry> {
    let retired_by = root.attribute("retired_by").map(str::to_owned);
    let mut registry = Registry { retired_by, ..Registry::default() };
    let mut problems = Problems::default();
    for section in &root.children {
        for element in section.children.iter().filter(|child| child.name != "comment") {
            problems.note(match (section.name.as_str(), element.name.as_str()) {
                ("types", _) => registry.add_type(element),
                ("enums", "enum") => registry.add_constant(element),
                ("commands", _) => registry.add_command(element),
                ("extensions", _) => registry.add_provider(element),
                _ => Ok(()),
            });
        }
        match section.name.as_str() {
            "enums" => registry.blocks.push(block(section)),
            "feature" => _ = problems.note(registry.add_provider(section)),
            _ => {}
        }
    }
    let extensions = named(root, "extensions").flat_map(|section| named(section, "extension"));
    for disabled in extensions.filter(|it| it.attribute("supported") == Some("disabled")) {
        registry.disable(disabled.attribute("name").unwrap_or_default());
    }
    problems.or(registry)
}

impl Registry {
    /// What it lists goes with it, unless something else lists that too.
    fn disable(&mut self, extension: &str) {
        let Some(disabled) = self.providers.shift_remove(extension) else { return };
        for name in disabled.names() {
            if !self.providers.values().any(|other| other.names().any(|own| own == name)) {
                self.commands.shift_remove(name);
                self.types.shift_remove(name);
                self.macros.shift_remove(name);
                self.constants.shift_remove(name);
                self.blocks.iter_mut().for_each(|block| block.constants.retain(|it| it != name));
            }
        }
    }

    fn add_type(&mut self, element: &Element) -> Step {
        let place = element.place.clone();
        let (name, definition) = match element.attribute("category") {
            Some("basetype") => return Ok(()),
            // Headers are listed among the types too, with their `#include` line as text.
            Some("include") | None if !element.text.trim().is_empty() => return Ok(()),
            Some("include") | None => match required(element, "name")? {
                name if c::Primitive::from_c(name).is_some() || name == "void" => return Ok(()),
                name => (name.to_owned(), Definition::Foreign),
            },
            Some("struct") => {
                let members = named(element, "member").map(member).collect::<Step<_>>()?;
                (required(element, "name")?.to_owned(), Definition::Struct(members))
            }
            Some("define") => match parse(element, &element.text, Define::parse)? {
                Define::Typedef { name, target } => (name, Definition::Typedef(target)),
                Define::Constant { name, value } => {
                    return insert(&mut self.constants, name, element, Constant { place, value });
                }
                Define::Function { name, params, body } => {
                    return insert(&mut self.macros, name, element, Macro { place, params, body });
                }
            },
            Some(other) => {
                let remedy = "use `define`, `struct`, `basetype` or `include`";
                return Err(place.problem(format!("unknown category of type `{other}`"), remedy));
            }
        };
        insert(&mut self.types, name, element, Type { place, definition })
    }

    fn add_constant(&mut self, element: &Element) -> Step {
        let name = required(element, "name")?;
        let place = element.place.clone();
        let text = match (element.attribute("value"), element.attribute("bitpos")) {
            (Some(value), None) => value.to_owned(),
            (None, Some(position)) => format!("1ULL << ({position})"),
            _ => {
                let cause = format!("{name} does not have exactly one of `value` and `bitpos`");
                return Err(place.problem(cause, "give it one of them"));
            }
        };
        let value = parse(element, &text, Expression::parse)?;
        // Old releases repeat a few constants, and hold a number for later under a made-up name.
        let repeated = self.constants.get(name).is_some_and(|known| known.value == value);
        if repeated || name.starts_with("Reserved for ") {
            return Ok(());
        }
        insert(&mut self.constants, name.to_owned(), element, Constant { place, value })
    }

    fn add_command(&mut self, element: &Element) -> Step {
        let place = element.place.clone();
        let unnamed = || {
            let remedy = "start it with <proto><type>cl_int</type> <name>clName</name></proto>";
            element.place.problem("a command has no name", remedy)
        };
        let proto = element.child("proto").ok_or_else(unnamed)?;
        let Declaration { name, c_type: returns, .. } =
            parse(proto, &proto.text, Declaration::parse)?;
        let mut params = Vec::new();
        for param in named(element, "param") {
            let declaration = parse(param, &param.text, Declaration::parse_parameter)?;
            if !declaration.is_void() {
                params.push((declaration, param.place.clone()));
            }
        }
        let name = name.ok_or_else(unnamed)?;
        insert(&mut self.commands, name, element, Command { place, returns, params })
    }

    fn add_provider(&mut self, element: &Element) -> Step {
        let version = (element.name == "feature").then(|| required(element, "number"));
        let flagged = |name| match element.attribute(name).unwrap_or("false") {
            "true" => Ok(true),
            "false" => Ok(false),
            other => {
                Err(element.place.problem(format!("`{name}` is `{other}`"), "write true or false"))
            }
        };
        let mut provider = Provider {
            place: element.place.clone(),
            version: version.transpose()?.map(str::to_owned),
            revision: element.attribute("revision").map(str::to_owned),
            experimental: flagged("experimental")? || flagged("provisional")?,
            requires: Vec::new(),
        };
        add_requires(element, &mut provider.requires)?;
        insert(&mut self.providers, required(element, "name")?.to_owned(), element, provider)
    }
}

fn add_requires(parent: &Element, requires: &mut Vec<Require>) -> Step {
    for element in named(parent, "require") {
        let items = ["type", "enum", "command"].into_iter().flat_map(|kind| named(element, kind));
        let name = |item: &Element| Ok((required(item, "name")?.to_owned(), item.place.clone()));
        let label = element.attribute("comment").unwrap_or_default().to_owned();
        requires.push(Require { label, names: items.map(name).collect::<Step<_>>()? });
        add_requires(element, requires)?;
    }
    Ok(())
}

fn block(element: &Element) -> Block {
    let names = named(element, "enum").filter_map(|constant| constant.attribute("name"));
    Block {
        place: element.place.clone(),
        name: element.attribute("name").unwrap_or_default().to_owned(),
        bitmask: element.attribute("type") == Some("bitmask"),
        range: element.attribute("start").is_some(),
        constants: names.map(str::to_owned).collect(),
    }
}

fn member(element: &Element) -> Step<Vec<Declaration>> {
    if element.text.contains('{') {
        parse(element, &element.text, c::parse_union)
    } else {
        Ok(vec![parse(element, &element.text, Declaration::parse)?])
    }
}

fn named<'a>(parent: &'a Element, name: &'a str) -> impl Iterator<Item = &'a Element> {
    parent.children.iter().filter(move |child| child.name == name)
}

fn required<'a>(element: &'a Element, attribute: &str) -> Step<&'a str> {
    element.attribute(attribute).ok_or_else(|| {
        let cause = format!("<{}> lacks the attribute `{attribute}`", element.name);
        element.place.problem(cause, format!("add {attribute}=\"...\""))
    })
}

fn parse<T>(element: &Element, text: &str, parser: fn(&str) -> Parsed<T>) -> Step<T> {
    parser(text).map_err(|cause| unreadable(&element.place, text, &cause))
}

fn unreadable(place: &Place, text: &str, cause: &str) -> Problem {
    let words: Vec<&str> = text.split_whitespace().collect();
    let excerpt: String = words.join(" ").chars().take(80).collect();
    place.problem(format!("cannot read `{excerpt}` as C: {cause}"), "correct the C text")
}

fn insert<T>(items: &mut IndexMap<String, T>, name: String, element: &Element, item: T) -> Step {
    if items.contains_key(&name) {
        let remedy = "remove or rename one of the two";
        return Err(element.place.problem(format!("{name} is defined twice"), remedy));
    }
    items.insert(name, item);
    Ok(())
}
