//! `clforge info --json`.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::survey::{Answer, DeviceFacts, Formats, PlatformFacts, Property, Survey};

impl Serialize for Survey {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut map = out.serialize_map(None)?;
        map.serialize_entry("platforms", &self.platforms)?;
        if let Some(path) = &self.loader_path {
            map.serialize_entry("loader", &Loader(path, &self.loader))?;
        }
        map.end()
    }
}

struct Loader<'a>(&'a str, &'a [Property]);

impl Serialize for Loader<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        object(out, ("path", self.0), self.1)?.end()
    }
}

impl Serialize for PlatformFacts {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut map = object(out, ("index", self.index), &self.properties)?;
        map.serialize_entry("devices", &self.devices)?;
        map.end()
    }
}

impl Serialize for DeviceFacts {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut map = object(out, ("index", self.index), &self.properties)?;
        if let Some(formats) = &self.image_formats {
            map.serialize_entry("image_formats", &OrError(formats))?;
        }
        map.end()
    }
}

impl Serialize for Formats {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut map = out.serialize_map(None)?;
        map.serialize_entry("image_type", &self.image_type)?;
        map.serialize_entry("flags", &self.access)?;
        map.serialize_entry("formats", &OrError(&self.formats))?;
        map.end()
    }
}

/// Starts an object with one entry, and then each property under each of its names.
fn object<S: Serializer>(
    out: S,
    (key, value): (&str, impl Serialize),
    properties: &[Property],
) -> Result<S::SerializeMap, S::Error> {
    let mut map = out.serialize_map(None)?;
    map.serialize_entry(key, &value)?;
    for property in properties {
        for name in &property.names {
            map.serialize_entry(name, &OrError(&property.answer))?;
        }
    }
    Ok(map)
}

struct OrError<'a, T>(&'a Answer<T>);

impl<T: Serialize> Serialize for OrError<'_, T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Ok(value) => value.serialize(out),
            Err(cause) => out.collect_map([("error", cause)]),
        }
    }
}
