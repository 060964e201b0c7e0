//! What a kernel declares, and which arguments fit it.

use std::fmt;

use super::arg::Kind;
use super::element::BuiltIn;
use crate::cl::{self, KernelArgAddressQualifier as Space, KernelArgInfo, KernelArgTypeQualifier};
use crate::{Error, Result, invalid, quirks};

/// One parameter of a kernel.
#[derive(Debug)]
pub struct Param {
    index: u32,
    /// A driver need not tell this of a program that was not built from source.
    declared: Option<Declared>,
    accepted: Option<Kind>,
}

#[derive(Debug)]
struct Declared {
    name: String,
    type_name: String,
    space: Space,
    is_pipe: bool,
}

impl Param {
    pub fn of(kernel: &cl::Kernel, index: u32) -> Self {
        Self { index, declared: Declared::of(kernel, index).ok(), accepted: None }
    }

    /// Whether `kind` is the last that has passed the check.
    #[inline(always)]
    pub fn has_accepted(&self, kind: Kind) -> bool {
        self.accepted == Some(kind)
    }

    #[inline]
    pub fn check(&mut self, kernel: &cl::Kernel, kind: Kind) -> Result<()> {
        if self.has_accepted(kind) { Ok(()) } else { self.accept(kernel, kind) }
    }

    #[cold]
    fn accept(&mut self, kernel: &cl::Kernel, kind: Kind) -> Result<()> {
        if let Some(declared) = &self.declared {
            if !declared.takes(kind) {
                return Err(invalid(format!("it cannot take {kind}")));
            }
            if declared.is_mistaken(kernel, kind) {
                let why = "this driver mistakes a typedef of its type; write the type's own name";
                return Err(invalid(format!("it cannot take {kind}: {why}")));
            }
        }
        self.accepted = Some(kind);
        Ok(())
    }

    /// Names the kernel and this parameter in `error`.
    #[cold]
    pub fn blame(&self, kernel: &str, error: Error) -> Error {
        let declared = self.declared.as_ref().map(|declared| format!(" (`{declared}`)"));
        let (index, declared) = (self.index, declared.unwrap_or_default());
        error.about(format!("kernel `{kernel}`, argument {index}{declared}"))
    }
}

impl Declared {
    fn of(kernel: &cl::Kernel, index: u32) -> Result<Self> {
        let qualifiers = kernel.arg_info(index, KernelArgInfo::TYPE_QUALIFIER)?;
        Ok(Self {
            name: kernel.arg_info(index, KernelArgInfo::NAME)?,
            type_name: kernel.arg_info(index, KernelArgInfo::TYPE_NAME)?,
            space: kernel.arg_info(index, KernelArgInfo::ADDRESS_QUALIFIER)?,
            is_pipe: qualifiers.contains(KernelArgTypeQualifier::PIPE),
        })
    }

    /// Whether it hides an image or a sampler under a typedef, from a driver that needs the name.
    fn is_mistaken(&self, kernel: &cl::Kernel, kind: Kind) -> bool {
        let name = self.type_name.trim();
        let is_hidden = match kind {
            Kind::Image(_) => image_type(name).is_none(),
            Kind::Sampler => name != "sampler_t",
            _ => false,
        };
        is_hidden && quirks::mistakes_typedefs_of_objects(kernel)
    }

    /// A name that is not built in may be a typedef of anything, so it passes where its space fits.
    fn takes(&self, kind: Kind) -> bool {
        let name = self.type_name.trim();
        let pointee = name.strip_suffix('*').map(str::trim_end);
        let built_in = BuiltIn::parse(pointee.unwrap_or(name));
        let image = image_type(name);
        // Drivers disagree on the space of an object, so its name decides.
        let is_object = image.is_some() || self.is_pipe || name == "sampler_t";
        let is_in = |spaces: &[Space]| !is_object && spaces.contains(&self.space);
        let is_typedef = !is_object && pointee.is_none() && built_in.is_none();
        match kind {
            Kind::Value(of) => is_in(&[Space::PRIVATE]) && built_in.is_none_or(|it| of.is(it)),
            Kind::Bytes => is_in(&[Space::PRIVATE]),
            Kind::Null => is_in(&[Space::GLOBAL, Space::CONSTANT]),
            Kind::Global(of) => {
                is_in(&[Space::GLOBAL, Space::CONSTANT])
                    && built_in.is_none_or(|it| of.is_item_for(it))
            }
            Kind::Local(of) => {
                is_in(&[Space::LOCAL]) && built_in.is_none_or(|it| of.is_item_for(it))
            }
            Kind::Pipe(of) => self.is_pipe && built_in.is_none_or(|it| of.is(it)),
            Kind::Image(own) => image == Some(own) || is_typedef && self.space == Space::GLOBAL,
            Kind::Sampler => name == "sampler_t" || is_typedef && self.space == Space::PRIVATE,
        }
    }
}

fn image_type(name: &str) -> Option<cl::MemObjectType> {
    // Some drivers put the access qualifier first.
    let shape = name.rsplit(' ').next()?.strip_prefix("image")?.strip_suffix("_t")?;
    let shape = shape.replace("_depth", "").replace("_msaa", "");
    format!("CL_MEM_OBJECT_IMAGE{}", shape.to_uppercase()).parse().ok()
}

impl fmt::Display for Declared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let space = match self.space {
            _ if self.is_pipe => "pipe ",
            Space::GLOBAL if image_type(&self.type_name).is_none() => "global ",
            Space::CONSTANT => "constant ",
            Space::LOCAL => "local ",
            _ => "",
        };
        write!(f, "{space}{} {}", self.type_name, self.name)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(of) => write!(f, "a value of type `{}`", of.name()),
            Self::Bytes => f.write_str("plain bytes"),
            Self::Global(of) => write!(f, "global memory of `{}`", of.name()),
            Self::Null => f.write_str("a null pointer"),
            Self::Local(of) => write!(f, "local memory of `{}`", of.name()),
            Self::Image(kind) => write!(f, "a {kind}"),
            Self::Sampler => f.write_str("a sampler"),
            Self::Pipe(of) => write!(f, "a pipe of `{}`", of.name()),
        }
    }
}
