//! The answer to each info name: a sample of its type, unless programs rely on what it says.

use clforge_api::schema::{Content, Ownership, Part, id};
use clforge_api::{Constant, Version};
use clforge_sys as sys;

use crate::driver::Call;
use crate::frame::{POINTER, encode, selected, size};
use crate::samples::{COUNT, Resource, Samples};

impl Call<'_> {
    /// Gives nothing for a name that the registry lacks.
    pub fn answer(&self, name: Constant) -> Option<Vec<u8>> {
        let aliases = name.group().members.iter().filter(|member| member.value == name.bits());
        let own = |name: &str| self.state.own_answers.get(&(self.subject()?, name.to_owned()));
        let steered = |name: &str| own(name).or_else(|| self.state.answers.get(name));
        if let Some(bytes) = aliases.clone().find_map(|it| steered(&it.name)) {
            return Some(bytes.clone());
        }
        let content = selected(name, Part::Value);
        self.fact(name.name()?, content).or_else(|| Some(self.sample(name, content)))
    }

    fn fact(&self, name: &str, content: Content) -> Option<Vec<u8>> {
        let platform = &self.state.platforms[self.platform];
        let [major, minor] = platform.version;
        let text = |text: &str| Some([text.as_bytes(), b"\0"].concat());
        let number = |number: u64| match content {
            Content::One(of) => Some(encode(number, size(of))),
            _ => None,
        };
        let subject = self.subject().map(|subject| &self.state.objects.all[&subject]);
        match name.strip_prefix("CL_PLATFORM_").or(name.strip_prefix("CL_DEVICE_")).unwrap_or(name)
        {
            "ICD_SUFFIX_KHR" => text("MOCK"),
            "NAME" => text(&format!("Mock {}", self.platform)),
            "PROFILE" => text("FULL_PROFILE"),
            "VERSION" => text(&format!("OpenCL {major}.{minor} mock")),
            "NUMERIC_VERSION" => number(Version::new(major, minor, 0).raw().into()),
            "EXTENSIONS" => {
                text(&platform.extensions.iter().map(|it| &*it.0).collect::<Vec<_>>().join(" "))
            }
            "EXTENSIONS_WITH_VERSION" => {
                Some(platform.extensions.iter().flat_map(name_version).collect())
            }
            "TYPE" => number(sys::CL_DEVICE_TYPE_CPU),
            "MAX_WORK_ITEM_DIMENSIONS" => number(3),
            "MAX_WORK_ITEM_SIZES" => Some(encode(1024, POINTER).repeat(3)),
            "CL_MEM_TYPE" => number(sys::CL_MEM_OBJECT_BUFFER.into()),
            "CL_EVENT_COMMAND_EXECUTION_STATUS" => number(sys::CL_COMPLETE as u64),
            "CL_PROGRAM_BUILD_STATUS" => number(sys::CL_BUILD_SUCCESS as u64),
            _ if name.starts_with("CL_PROFILING_") => {
                let order = ["QUEUED", "SUBMIT", "START", "END", "COMPLETE"];
                number(1000 + 1000 * order.iter().position(|last| name.ends_with(last))? as u64)
            }
            _ if name.contains("_REFERENCE_COUNT") => {
                number(subject?.references.unwrap_or(1).into())
            }
            _ if name.ends_with("_NUM_DEVICES") => number(COUNT),
            _ => None,
        }
    }

    /// An object in it is what the subject was made from, else one of the platform's own, else null.
    fn sample(&self, name: Constant, content: Content) -> Vec<u8> {
        let objects = &self.state.objects;
        let mut devices = objects.devices[self.platform].into_iter().cycle();
        let is_one = matches!(content, Content::One(_));
        let mut related = |resource, _: Ownership| {
            let Resource::Object(kind) = resource else { return 0 };
            let subject = self.subject().filter(|_| is_one);
            let is_own_kind = subject.is_some_and(|subject| objects.all[&subject].kind == kind);
            subject.and_then(|subject| objects.ancestor(subject, kind)).unwrap_or(match kind {
                _ if is_own_kind => 0,
                id::cl_platform_id => objects.platforms[self.platform],
                id::cl_device_id => devices.next().unwrap_or_default(),
                _ => 0,
            })
        };
        Samples::new(name.bits() & 0xffff, &mut related).content(content)
    }
}

fn name_version((name, [major, minor, patch]): &(String, [u32; 3])) -> Vec<u8> {
    let mut bytes = Version::new(*major, *minor, *patch).raw().to_ne_bytes().to_vec();
    bytes.extend(name.bytes().take(sys::CL_NAME_VERSION_MAX_NAME_SIZE - 1));
    bytes.resize(size_of::<sys::cl_name_version>(), 0);
    bytes
}
