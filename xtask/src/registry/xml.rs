//! Turns the bytes of an XML file into a tree that remembers its lines.

use std::borrow::Cow;

use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::problem::{Lines, Place, Problem};
use crate::source::decode;

/// Khronos' registry nests five deep and gives no element more than eight attributes.
const MAX_DEPTH: usize = 32;
const MAX_ATTRIBUTES: usize = 64;

pub const WHAT_TO_GIVE: &str = "give xml/cl.xml of KhronosGroup/OpenCL-Docs, \
    or as a fragment a <registry> like docs/vendor-example/pocl.xml";

const REPAIR: &str = "repair the XML there, or get a fresh copy of cl.xml";

pub struct Element {
    pub name: String,
    pub attributes: Vec<(String, String)>,
    pub children: Vec<Element>,
    /// The text of this element and of its children, without that of `<comment>` children.
    pub text: String,
    pub place: Place,
}

impl Element {
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.trim())
    }

    pub fn child(&self, name: &str) -> Option<&Element> {
        self.children.iter().find(|child| child.name == name)
    }
}

pub fn parse(file: &Place, bytes: &[u8]) -> Result<Element, Problem> {
    // Every fact in a registry is ASCII, so a lossy reading of other encodings loses only prose.
    let text = &*decode(bytes);
    let lines = Lines::new(file.clone(), text);
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;

    let mut open: Vec<Element> = Vec::new();
    let mut root = None;
    loop {
        let start = reader.buffer_position() as usize;
        let refuse = |cause: String| lines.place(start).problem(cause, REPAIR);
        let event = reader.read_event().map_err(|error| {
            let place = lines.place(reader.error_position() as usize);
            place.problem(format!("malformed XML: {error}"), REPAIR)
        })?;
        let characters = match event {
            Event::Start(_) if open.len() == MAX_DEPTH => {
                return Err(refuse(format!("elements nest deeper than the limit of {MAX_DEPTH}")));
            }
            Event::Start(_) if root.is_some() => {
                return Err(refuse("an element follows the end of the document".to_owned()));
            }
            Event::Start(tag) => {
                open.push(element(&tag, lines.place(start)).map_err(refuse)?);
                continue;
            }
            Event::End(_) => {
                let closed = open.pop();
                match (open.last_mut(), closed) {
                    (Some(parent), Some(child)) => adopt(parent, child),
                    (_, closed) => root = closed,
                }
                continue;
            }
            Event::Text(text) => text.xml10_content(),
            Event::CData(text) => text.xml10_content(),
            Event::GeneralRef(reference) => entity(&reference).map_err(refuse)?,
            Event::Eof => return finish(open.last(), root, lines.place(start)),
            _ => continue,
        };
        match open.last_mut() {
            Some(parent) => parent.text.push_str(&characters),
            None if characters.trim().is_empty() => {}
            None if root.is_some() => return Err(refuse("text follows the document".to_owned())),
            None => return Err(not_xml(lines.place(start))),
        }
    }
}

fn finish(open: Option<&Element>, root: Option<Element>, end: Place) -> Result<Element, Problem> {
    let Some(Element { name, place, .. }) = open else { return root.ok_or_else(|| not_xml(end)) };
    let line = place.line.unwrap_or_default();
    Err(end.problem(
        format!("the file ends inside the <{name}> of line {line}, so it was cut short"),
        "download or copy it again",
    ))
}

fn not_xml(place: Place) -> Problem {
    place.problem("this is not an XML file", WHAT_TO_GIVE)
}

fn adopt(parent: &mut Element, child: Element) {
    // Spaces keep `<type>char</type><name>x</name>` apart.
    if child.name != "comment" && child.children.is_empty() && !child.text.is_empty() {
        parent.text.extend([" ", &child.text, " "]);
    }
    parent.children.push(child);
}

fn element(tag: &BytesStart, place: Place) -> Result<Element, String> {
    let mut attributes = Vec::new();
    for attribute in tag.attributes() {
        if attributes.len() == MAX_ATTRIBUTES {
            return Err(format!(
                "an element has more than the limit of {MAX_ATTRIBUTES} attributes"
            ));
        }
        let attribute = attribute.map_err(|error| format!("malformed XML: {error}"))?;
        let value = attribute.normalized_value(XmlVersion::Implicit1_0);
        let value = value.map_err(|error| format!("malformed XML: {error}"))?;
        attributes.push((attribute.key.0.to_owned(), value.into_owned()));
    }
    let name = tag.name().0.to_owned();
    Ok(Element { name, attributes, children: Vec::new(), text: String::new(), place })
}

fn entity(reference: &BytesRef) -> Result<Cow<'static, str>, String> {
    if let Ok(Some(character)) = reference.resolve_char_ref() {
        return Ok(character.to_string().into());
    }
    let name = reference.xml10_content();
    let known = resolve_predefined_entity(&name).map(Cow::from);
    known.ok_or_else(|| format!("`&{name};` is not one of XML's own entities"))
}
