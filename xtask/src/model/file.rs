//! `generated/model/opencl.yaml`: the model as a file, from which a clone without cl.xml generates.

use serde::{Deserialize, Serialize};
use serde_norway::with::singleton_map_recursive;

use super::Model;
use crate::problem::{Place, Result};
use crate::source::sha256;

pub const PATH: &str = "model/opencl.yaml";

const CHECKSUM: &str = "checksum: ";

/// What a model was made from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// The Khronos tag, if the registry was a pinned release.
    pub release: Option<String>,
    pub registry_sha256: String,
    pub overlay_sha256: String,
}

#[derive(Serialize, Deserialize)]
struct File<S, M> {
    source: S,
    #[serde(flatten)]
    model: M,
}

/// Enums are written as maps of one key, since YAML's tags need a loader that knows them.
pub fn write(header: &str, source: &Source, model: &Model) -> String {
    let mut body = Vec::new();
    let mut out = serde_norway::Serializer::new(&mut body);
    singleton_map_recursive::serialize(&File { source, model }, &mut out)
        .expect("it is plain data");
    drop(out);
    let body = String::from_utf8_lossy(&body);
    format!("# {header}\n{CHECKSUM}\"{}\"\n{body}", sha256(body.as_bytes()))
}

/// Emitters trust a model, so one that was changed after resolving is refused.
pub fn read(file: &Place, text: &str) -> Result<(Source, Model)> {
    let refuse = |cause: String| {
        file.problem(cause, "restore the file from git, or generate from cl.xml to remake it")
    };
    let text = text.replace("\r\n", "\n");
    let (checksum, body) =
        text.split_once(CHECKSUM).and_then(|(_, rest)| rest.split_once('\n')).unzip();
    let Some(body) =
        body.filter(|body| checksum == Some(&format!("\"{}\"", sha256(body.as_bytes()))))
    else {
        return Err(
            refuse("this model was edited or damaged: its checksum differs".to_owned()).into()
        );
    };
    let input = serde_norway::Deserializer::from_str(body);
    let File { source, model } = singleton_map_recursive::deserialize(input).map_err(|error| {
        refuse(format!("another version of the generator wrote this model: {error}"))
    })?;
    Ok((source, model))
}
