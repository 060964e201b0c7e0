//! `opencl_infos.yaml`: the type of each info name, by version or extension.

use askama::Template;
use indexmap::IndexMap;

use super::events::spelling;
use crate::emit::header;
use crate::model::{CType, Content, Group, GroupKind, Model, Payload};
use crate::text::Yaml;

/// Stands for the provider of a name that has none.
const NO_PROVIDER: &str = "unassigned";

#[derive(Template)]
#[template(path = "opencl_infos.yaml.askama", escape = "none")]
struct Infos {
    header: String,
    types: Vec<(Yaml, IndexMap<Yaml, Vec<Info>>)>,
}

struct Info {
    name: Yaml,
    value: Type,
    input: Option<Type>,
}

struct Type {
    name: Yaml,
    /// Those of `string`, `pointer` and `array` that are true.
    flags: Vec<&'static str>,
}

pub fn render(model: &Model) -> String {
    let queries = model.groups.iter().filter(|(_, group)| group.kind == GroupKind::Info);
    let types = queries.map(|(name, group)| (name.into(), by_provider(model, group)));
    Infos { header: header(model), types: types.collect() }.to_string()
}

fn by_provider(model: &Model, group: &Group) -> IndexMap<Yaml, Vec<Info>> {
    let mut providers: IndexMap<Yaml, Vec<Info>> = IndexMap::new();
    for member in &group.members {
        let origin = &model.constants[&member.name].origin;
        let provider = match model.core_since(origin) {
            Some([major, minor]) => format!("{major}_{minor}"),
            None => origin.providers.first().map_or(NO_PROVIDER, String::as_str).to_owned(),
        };
        let input = member.input.as_ref().map(describe);
        let info = member.payload.as_ref().map(describe).map(|value| Info {
            name: member.name.as_str().into(),
            value,
            input,
        });
        providers.entry(provider.into()).or_default().extend(info);
    }
    providers
}

fn describe(Payload { c_type, content, .. }: &Payload) -> Type {
    let (item, array) = match (c_type, content) {
        (None, _) | (_, Content::Bytes) => (&CType::named("cl_uchar"), true),
        (Some(CType::Array { of, .. }), _) => (&**of, true),
        (Some(whole), _) => (whole, false),
    };
    let (name, pointer) = spelling(item);
    let string = *content == Content::Text;
    let flags = [("string", string), ("pointer", pointer), ("array", array && !string)];
    let flags = flags.into_iter().filter_map(|(flag, set)| set.then_some(flag));
    Type { name: name.into(), flags: flags.collect() }
}
