//! The schemas in a trace. The files of one run have the same, which is parsed once or not at all.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use clforge_api::schema::{self, Command, Element, Group, Param, SCHEMA, Schema, Shape};

use super::index::{Content, Index};
use super::sizes;
use super::source::Source;
use crate::format::tag;

#[derive(Debug)]
pub(super) struct Dictionary {
    pub schema: Cow<'static, Schema>,
    /// The group of error codes.
    status: Option<u32>,
    /// For each command, the position of its last list of sizes.
    last_sizes: Vec<Option<usize>>,
}

impl Dictionary {
    fn new(schema: Cow<'static, Schema>) -> Arc<Self> {
        let status = (0..)
            .zip(&*schema.groups)
            .find(|(_, group)| group.name == "cl_status")
            .map(|(id, _)| id);
        let last_sizes =
            schema.commands.iter().map(|command| command.params.iter().rposition(sizes::is_list));
        Arc::new(Self { last_sizes: last_sizes.collect(), schema, status })
    }

    /// For the tag of a command that has lists of sizes, its parameters up to the last of them.
    #[inline(always)]
    pub fn up_to_last_sizes(&self, tag: u32) -> Option<&[Param]> {
        let command = tag.checked_sub(tag::CALL)? as usize;
        let last = (*self.last_sizes.get(command)?)?;
        Some(&self.schema.commands[command].params[..=last])
    }

    fn is_status(&self, element: Element) -> bool {
        self.status.is_some_and(|status| element == Element::Group(status))
    }

    /// Whether the command returns something other than its status.
    #[inline]
    pub fn has_result(&self, command: &Command) -> bool {
        match command.result {
            Shape::Void => false,
            Shape::Value(element) => !self.is_status(element),
            _ => true,
        }
    }

    /// The group of error codes, if the command has one as its result or as an output.
    pub fn status_of(&self, command: &Command) -> Option<&Group> {
        let is_output = |shape| matches!(shape, Shape::One(element) if self.is_status(element));
        let has_status = matches!(command.result, Shape::Value(element) if self.is_status(element))
            || command.params.iter().any(|param| is_output(param.shape));
        self.schema.groups.get(self.status.filter(|_| has_status)? as usize)
    }
}

/// By checksum.
#[derive(Debug)]
pub(super) struct Schemas(HashMap<u32, Arc<Dictionary>>);

impl Default for Schemas {
    fn default() -> Self {
        Self(
            [(crc32fast::hash(schema::JSON.as_bytes()), Dictionary::new(Cow::Borrowed(&SCHEMA)))]
                .into(),
        )
    }
}

impl Schemas {
    /// The prologue has the checksum too, so a schema that is known from elsewhere replaces a damaged one.
    pub fn of(&mut self, index: &Index, source: &Source) -> Option<Arc<Dictionary>> {
        let in_block = index.schema.as_ref().and_then(|block| match block.content {
            Content::Whole(crc) => Some(crc),
            _ => None,
        });
        let crc = in_block.or(index.prologue.map(|prologue| prologue.schema_crc))?;
        if let Some(known) = self.0.get(&crc) {
            return Some(known.clone());
        }
        let block = index.schema.as_ref()?;
        let text = block.read(source, "schema")?;
        // Its names are printed as they are, and no C name needs more than this.
        let is_plain = text
            .iter()
            .all(|&byte| byte != b'\\' && (byte.is_ascii_graphic() || byte.is_ascii_whitespace()));
        match serde_json::from_slice(&text) {
            Ok(schema) if is_plain => {
                Some(self.0.entry(crc).or_insert(Dictionary::new(Cow::Owned(schema))).clone())
            }
            _ => {
                source.warn(block.offset, "the schema is damaged, or needs a newer clforge");
                None
            }
        }
    }
}
